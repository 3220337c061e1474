"""From files and folders to one table: bytes, sheets, roles. What the user says comes first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from helihubot.data.folders import Paths, read_sheets
from helihubot.data.formats.sheet import AXES_HINT, ReadRequest, Sheet, too_many_sensors
from helihubot.data.formats.signals import unfold
from helihubot.data.mending import renamed, without_takes
from helihubot.data.names import (
    default_names,
    has_names,
    is_label_name,
    listing,
    match_names,
)
from helihubot.data.roles.columns import Column, align, find_columns
from helihubot.data.roles.joining import join_sensor_files
from helihubot.data.roles.labels import (
    BY_PATH,
    Labels,
    choose_labels,
    estimate_hint,
    from_column,
    from_headings,
    from_option,
    from_paths,
)
from helihubot.data.roles.non_sensors import Role, confirmed_role, counting_role, find_non_sensors
from helihubot.data.roles.path_labels import suspect_splits
from helihubot.data.roles.takes import (
    find_rate,
    find_timing,
    is_newest_first,
    starts_in_files,
)
from helihubot.data.skipped_lines import Losses, check_units, count_skipped, row_for_each_line
from helihubot.data.strays import without_joined_copies, without_summaries
from helihubot.data.table import Table
from helihubot.errors import DataError, UsageError
from helihubot.limits import MAX_CLASSES, MAX_OUTPUTS, MAX_ROWS, MAX_SENSORS

_COPY_ROWS = 1 << 12  # Columns become rows far quicker within the cache.
_FEWEST_ROWS_IN_A_MOTION = 8  # Fewer are repeated readings of one thing, and fill no window.
_NOT_UTF8 = "is not UTF-8 text. Save the file as CSV UTF-8."


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name, or by their number from 1."""

    label: str | None = None
    label_from: Literal["file", "folder", "heading"] | None = None
    sensors: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    # Numbers to learn, in the place of a label.
    estimate: tuple[str, ...] = ()
    skip_takes: tuple[int, ...] = ()
    # Pairs of a class and its new name.
    rename: tuple[tuple[str, str], ...] = ()
    # How many axes a signal has, if each line holds a whole one.
    axes: int = 0


def read_table(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    sensors: Sequence[str] | None = None,
    classes: Sequence[str] = (),
    labelled: bool = True,
) -> Table:
    """Read files and folders; `-` is standard input.

    With a model's `sensors` the columns are matched to them, and come in their order; its
    `classes` help to find the label. With `labelled=False` a label is neither needed nor checked,
    and a model gets a row of NaN for each row that is empty or garbled. Nor does it then need the
    columns of `options.estimate`.
    """
    options = options or ReadOptions()
    if options.label and options.label_from:
        raise UsageError("--label and --label-from both say where the label is. Give one.")
    if options.estimate and (options.label or options.label_from or options.rename):
        raise UsageError("a number is estimated without classes. Leave out --label and --rename.")
    if len(options.estimate) > MAX_OUTPUTS:
        raise UsageError(f"--estimate is past the limit of {MAX_OUTPUTS} columns. Name fewer.")
    wanted = options.sensors or (*(sensors or ()),)
    request = ReadRequest(options.label, MAX_ROWS, wanted, len(options.ignore), options.axes)
    found, file_notes = read_sheets(paths, request, for_model=sensors is not None)
    if options.axes:
        kept = [*filter(None, [options.label]), *options.ignore, *options.estimate]
        found = [unfold(sheet, options.axes, kept) for sheet in found]
    else:
        found = [without_summaries(sheet) if sheet.layout else sheet for sheet in found]
    found, join_notes = join_sensor_files(found)
    found, copy_notes = without_joined_copies(found)
    sheets = [x.select(np.arange(x.rows)[::-1]) if is_newest_first(x) else x for x in found]
    losses = [Losses(sheet, is_settled=bool(wanted)) for sheet in sheets]
    assigner = _Assigner(sheets, options, needs_numbers=labelled or sensors is None)
    if sensors is not None:
        assigner.match_model(sensors, classes)
    labels, notes = None, []
    if (labelled or sensors is None) and not options.estimate:
        try:
            labels, notes = assigner.find_labels(classes)
        except DataError as error:
            if labelled or options.label:
                raise
            notes = [f"Without labels, only `train --anomaly` can use this: {error}"]
    timing = find_timing(sheets, assigner.by_name, assigner.starts)
    chosen, names = assigner.choose_sensors(labels, timing.takes), (*(sensors or ()),)
    if sensors is None:
        chosen, names = assigner.name_sensors(labels)
        notes += assigner.left_out()
    check_units(sheets, [column.title for column in chosen])
    values = _gather(chosen)
    targets = labels.targets if labels else None
    file_notes += [*(note for sheet in sheets for note in sheet.notes), *join_notes, *copy_notes]
    if backwards := [sheet.path for sheet in sheets if sheet.is_turned]:
        file_notes.append(
            f"The newest row stands first in {listing(backwards, 3)}. The rows are read in time "
            "order."
        )
    table = Table(
        values=values,
        sensors=names,
        classes=labels.classes if labels else (),
        targets=np.full(len(values), -1, np.int32) if targets is None else targets,
        wants_window=all(sheet.is_example for sheet in sheets)
        and len(values) >= _FEWEST_ROWS_IN_A_MOTION * len(sheets),
        numbers=_gather(assigner.numbers) if assigner.numbers else None,
        number_names=tuple(column.title for column in assigner.numbers),
        lines=np.concatenate([sheet.lines for sheet in sheets]),
        **timing._asdict(),
    )
    skipped, lost = count_skipped(losses, table, labels, needs_readings=labelled)
    table = replace(table, skipped=skipped, notes=(*file_notes, *notes, *lost))
    if sensors is not None and not labelled:
        table = row_for_each_line(table, sheets)
    if options.skip_takes:
        table = without_takes(table, options.skip_takes)
    return replace(table, rate_hz=find_rate(table.takes, table.times))


def _gather(columns: list[Column]) -> NDArray[np.float64]:
    values = np.empty((len(columns[0].numbers), len(columns)))
    for first in range(0, len(values), _COPY_ROWS):
        rows = slice(first, first + _COPY_ROWS)
        np.stack([column.numbers[rows] for column in columns], axis=1, out=values[rows])
    return values


class _Assigner:
    def __init__(self, sheets: list[Sheet], options: ReadOptions, needs_numbers: bool) -> None:
        self._sheets, self._options = sheets, options
        self.starts = starts = starts_in_files(sheets)
        self._columns = columns = align(sheets)
        self._label = find_columns([options.label] if options.label else [], columns, "--label")
        ignored = find_columns(options.ignore, columns, "--ignore")
        given = find_columns(options.sensors, columns, "--sensors")
        self._chosen = [column for column in given if column not in ignored]
        if set(self._label) & set(given):
            raise UsageError(f"{self._label[0].title} cannot be both --label and among --sensors.")
        places = match_names(options.estimate, [column.title for column in columns])
        self.numbers = [columns[place] for place in places if place is not None]
        if needs_numbers:
            self.numbers = find_columns(options.estimate, columns, "--estimate")
        for column in self.numbers if needs_numbers else ():
            column.require_in_every_file("Leave out that file.")
            if column in given:
                raise UsageError(f"{column.title} cannot be both estimated and among --sensors.")
            if np.isnan(column.numbers).all():
                raise DataError(f"--estimate: the column {column.title} holds no numbers.")
        self.by_name = {
            column: role
            for column in columns
            if (role := confirmed_role(column, starts))
            and not (role is Role.PERSON and column in (*self._label, *given, *self.numbers))
        }
        self._roles = {column: Role.EMPTY for column in columns if column.is_empty} | self.by_name
        self._roles |= dict.fromkeys(ignored, Role.IGNORED)
        self._label += self.numbers
        for column in (*self._label, *given):
            if self.by_name.get(column) is Role.MODEL_OUTPUT:
                raise DataError(f"{column.title} is a model's own output. Choose another column.")

    def match_model(self, sensors: Sequence[str], classes: Sequence[str]) -> None:
        """The columns of --sensors go by name if they have the model's names, else in order."""
        if not self._chosen:
            columns = [column for column in self._columns if column not in self._label]
            self._chosen = _match_model(sensors, columns, self._roles, classes, self.starts)
        elif len(self._chosen) == len(sensors):
            self._chosen = _by_name(sensors, self._chosen) or self._chosen
        else:
            raise DataError(
                f"--sensors names {len(self._chosen)} columns, but the model takes "
                f"{len(sensors)}: {listing(sensors, 30)}."
            )

    def find_labels(self, classes: Sequence[str]) -> tuple[Labels, list[str]]:
        """With notes on them."""
        known = [*classes, *(old for old, _ in self._options.rename)]
        if self._options.label_from == "heading":
            labels = from_headings(self._sheets, known)
        elif self._options.label_from:
            labels = from_paths(self._sheets, int(self._options.label_from == "folder"), known)
        elif self._label:
            labels = from_option(self._label[0], known)
        else:
            labels = choose_labels(self._sheets, self._undecided(), known)
        if labels.column:
            labels.column.require_in_every_file("Add it there, or use --label-from file.")
        if not labels.classes:
            raise DataError(
                f"there are no labels in {labels.origin}. Fill them in, or see --label."
            )
        labels, notes = renamed(labels, self._options.rename, for_model=bool(classes))
        if labels.origin.startswith(BY_PATH) and (doubt := suspect_splits(labels.classes, classes)):
            if not self._options.label_from:
                raise DataError(f"{doubt}; or, to keep it as a class, give --label-from.")
            notes.append(f"{doubt}, unless it is a class.")
        if len(labels.classes) > MAX_CLASSES:
            raise DataError(
                f"{len(labels.classes)} classes in {labels.origin} ({listing(labels.classes, 4)}) "
                f"are past the limit of {MAX_CLASSES} classes. Join some with --rename, or see "
                f"--label. {estimate_hint(labels.column)}".rstrip()
            )
        if garbled := [label for label in labels.classes if "\ufffd" in label]:
            raise DataError(f"{self._sheets[0].path}: the label {garbled[0]} {_NOT_UTF8}")
        return labels, [*labels.describe(), *notes]

    def choose_sensors(self, labels: Labels | None, takes: NDArray[np.int32]) -> list[Column]:
        self._label = [labels.column] if labels and labels.column else self._label
        if self._chosen:
            others = (column for column in self._columns if column.name or not column.is_empty)
            self._roles = dict.fromkeys(others, Role.NOT_CHOSEN) | self.by_name
        else:
            self._roles |= dict.fromkeys(labels.flags if labels else (), Role.LABEL_COPY)
            clocks = [column for column, role in self.by_name.items() if role is Role.CLOCK]
            starts = np.diff(takes, prepend=-1) != 0
            self._roles |= find_non_sensors(self._undecided(), labels, clocks, starts)
            self._chosen = self._undecided()
        if not self._chosen:
            raise DataError(
                f"{self._sheets[0].path}: no column is left to be a sensor. "
                + " ".join(self.left_out())
            )
        if len(self._chosen) > MAX_SENSORS:
            raise too_many_sensors(len(self._chosen))
        for column in self._chosen:
            column.require_in_every_file("Leave out that file, or the column with --ignore.")
            if self._options.sensors and column.is_text and np.isnan(column.numbers).all():
                raise DataError(f"{column.title} holds text, so it cannot be a sensor.")
        return self._chosen

    def name_sensors(self, labels: Labels | None) -> tuple[list[Column], tuple[str, ...]]:
        """In file order, since the robot hands the model its readings as it printed them."""
        numeric = [column for column in self._columns if not column.is_empty and not column.is_text]
        while numeric and numeric[-1] in self._label:
            numeric.pop()
        for column in self._chosen:
            if "\ufffd" in column.name:
                raise DataError(f"{self._sheets[0].path}: the name {column.name} {_NOT_UTF8}")
        chosen = [column for column in self._columns if column in self._chosen]
        # Bare columns are x1, x2, ... if they are all the numbers; else column3 tells the place.
        if self._chosen == numeric and not any(column.name for column in chosen):
            return chosen, default_names(len(chosen))
        return chosen, tuple(column.title for column in chosen)

    def left_out(self) -> list[str]:
        titles: dict[Role, list[str]] = {}
        for column in self._columns:
            role = None if column in (*self._chosen, *self._label) else self._roles.get(column)
            if role and (column.name or role is not Role.EMPTY):
                titles.setdefault(role, []).append(column.title)
        parts = [f"{listing(names, 12)} ({role.value})" for role, names in titles.items()]
        if any(sheet.stamps is not None for sheet in self._sheets):
            parts.append("the terminal's timestamps (a clock)")
        hint = "" if self._options.sensors else " --sensors overrides this."
        return [f"Columns left out: {'; '.join(parts)}.{hint}"] if parts else []

    def _undecided(self) -> list[Column]:
        decided = {*self._roles, *self._chosen, *self._label}
        return [column for column in self._columns if column not in decided]


def _match_model(
    sensors: Sequence[str],
    columns: list[Column],
    roles: dict[Column, Role],
    classes: Sequence[str],
    starts: NDArray[np.bool_],
) -> list[Column]:
    """The column for each of a model's sensors: by name where both sides have names."""
    usable = [column for column in columns if roles.get(column) is not Role.IGNORED]
    spare = [
        column
        for column in usable
        if roles.get(column) in (None, Role.EMPTY)
        and not column.is_text
        and not is_label_name(column.name)
    ]
    if found := _by_name(sensors, [column for column in usable if column.name]):
        return found
    path = columns[0].sheets[0].path
    if has_names(sensors) and has_names([column.name for column in spare]):
        if found := _by_name(sensors, usable):
            return found
        titles = [column.title for column in usable]
        places = match_names(sensors, titles)
        absent = [name for name, place in zip(sensors, places, strict=True) if place is None]
        raise DataError(
            f"{path} lacks the model's sensors {listing(absent)}; it has {listing(titles, 30)}. "
            "Rename the columns, or give them in the model's order with --sensors."
        )
    if found := _by_count(len(sensors), spare, classes, starts) or _by_place(sensors, spare):
        return found
    raise DataError(
        f"the model takes {len(sensors)} sensors ({listing(sensors)}), but {path} has "
        f"{sum(not column.is_empty for column in spare)} columns of numbers. "
        "Check the file, or choose columns with --sensors."
        + f" {AXES_HINT}"
        * (len(spare) >= _FEWEST_ROWS_IN_A_MOTION * len(sensors))
    )


def _by_name(sensors: Sequence[str], columns: list[Column]) -> list[Column]:
    places = match_names(sensors, [column.title for column in columns])
    return [] if None in places else [columns[place] for place in places if place is not None]


def _by_place(sensors: Sequence[str], columns: list[Column]) -> list[Column]:
    by_place = {f"column{column.position}": column for column in columns}
    if all(re.fullmatch(r"column\d+", name) and name in by_place for name in sensors):
        return [by_place[name] for name in sensors]
    return []


def _by_count(
    count: int, columns: list[Column], classes: Sequence[str], starts: NDArray[np.bool_]
) -> list[Column]:
    """Set aside what is no sensor, the surest first, until as many columns are left as needed."""
    while len(columns) > count and columns[-1].is_empty:
        columns = columns[:-1]
    if len(columns) > count:
        labels = from_column(columns[-1], classes)
        if labels and any(label in classes for label in labels.classes):
            values = labels.numbers() or []
            if all(value.is_integer() for value in values) or set(labels.classes) <= set(classes):
                columns = columns[:-1]
    if len(columns) > count:
        columns = [column for column in columns if not column.is_empty]
    if len(columns) > count:
        columns = [column for column in columns if not counting_role(column, starts)]
    return columns if len(columns) == count else []
