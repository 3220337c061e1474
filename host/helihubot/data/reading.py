"""From files and folders to one table: bytes, sheets, roles. What the user says comes first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from helihubot.data.folders import Paths, read_sheets
from helihubot.data.formats.sheet import AXES_HINT, ReadRequest, Sheet, too_many_sensors
from helihubot.data.formats.signals import unfold
from helihubot.data.mending import without_takes
from helihubot.data.names import default_names, has_names, is_label_name, listing, match_names
from helihubot.data.roles.columns import Column, align, find_columns
from helihubot.data.roles.joining import join_sensor_files
from helihubot.data.roles.labels import NOT_UTF8, Labels, find_labels, from_column
from helihubot.data.roles.non_sensors import (
    Role,
    confirmed_role,
    counting_role,
    find_non_sensors,
    is_swept,
)
from helihubot.data.roles.takes import find_rate, find_takes, is_newest_first, starts_in_files
from helihubot.data.skipped_lines import Losses, check_units, count_skipped, row_for_each_line
from helihubot.data.strays import without_joined_copies, without_summaries
from helihubot.data.table import Table
from helihubot.errors import DataError, UsageError
from helihubot.limits import MAX_OUTPUTS, MAX_ROWS, MAX_SENSORS

_COPY_ROWS = 1 << 12  # Columns become rows far quicker within the cache.
_FEWEST_ROWS_IN_A_MOTION = 8  # Fewer are repeated readings of one thing, and fill no window.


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

    def __post_init__(self) -> None:
        if sum(map(bool, (self.label, self.label_from, self.estimate))) > 1:
            raise UsageError(
                "--label, --label-from and --estimate each say what to learn. Give one."
            )
        if len(self.estimate) > MAX_OUTPUTS:
            raise UsageError(f"--estimate is past the limit of {MAX_OUTPUTS} columns. Name fewer.")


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
    sheets, notes = _read_sheets(paths, options, sensors)
    losses = [Losses(sheet, is_settled=bool(options.sensors or sensors)) for sheet in sheets]
    is_for_answers = sensors is not None and not labelled
    roles = _Roles(sheets, options, needs_numbers=not is_for_answers)
    if sensors is not None:
        roles.match_model(sensors, classes)
    labels = None
    try:
        if not (is_for_answers or options.estimate):
            labels = roles.find_labels(classes)
            notes += labels.describe()
    except DataError as error:
        if labelled or options.label:
            raise
        notes.append(f"Without labels, only `train --anomaly` can use this: {error}")
    table = find_takes(sheets, roles.confirmed, roles.starts)
    chosen, names = roles.choose_sensors(labels, table.takes), (*(sensors or ()),)
    if sensors is None:
        chosen, names = roles.name_sensors()
        notes += roles.left_out()
    check_units(sheets, [column.title for column in chosen])
    is_long = len(table.takes) >= _FEWEST_ROWS_IN_A_MOTION * len(sheets)
    table = replace(
        table,
        values=_gather(chosen),
        sensors=names,
        classes=labels.classes if labels else (),
        targets=labels.targets if labels else table.targets,
        wants_window=is_long and all(sheet.is_example for sheet in sheets),
        numbers=_gather(roles.numbers) if roles.numbers else None,
        number_names=tuple(column.title for column in roles.numbers),
    )
    skipped, lost = count_skipped(losses, table, labels, needs_readings=labelled)
    table = replace(table, skipped=skipped, notes=(*notes, *lost))
    if is_for_answers:
        table = row_for_each_line(table, sheets)
    if options.skip_takes:
        table = without_takes(table, options.skip_takes)
    return replace(table, rate_hz=find_rate(table.takes, table.times))


def _read_sheets(
    paths: Paths, options: ReadOptions, sensors: Sequence[str] | None
) -> tuple[list[Sheet], list[str]]:
    """Each recording once, a row a reading and in time order, with notes on what that took."""
    wanted = options.sensors or (*(sensors or ()),)
    request = ReadRequest(options.label, MAX_ROWS, wanted, len(options.ignore), options.axes)
    sheets, notes = read_sheets(paths, request, for_model=sensors is not None)
    kept = [*filter(None, [options.label]), *options.ignore, *options.estimate]
    sheets = [
        unfold(x, options.axes, kept) if options.axes else without_summaries(x) for x in sheets
    ]
    notes += [note for sheet in sheets for note in sheet.notes]
    sheets = without_joined_copies(join_sensor_files(sheets, notes), notes)
    sheets = [x.select(np.arange(x.rows)[::-1]) if is_newest_first(x) else x for x in sheets]
    if turned := listing([sheet.path for sheet in sheets if sheet.is_turned], 3):
        notes.append(f"The newest row stands first in {turned}. The rows are read in time order.")
    return sheets, notes


def _gather(columns: list[Column]) -> NDArray[np.float64]:
    values = np.empty((len(columns[0].numbers), len(columns)))
    for first in range(0, len(values), _COPY_ROWS):
        rows = slice(first, first + _COPY_ROWS)
        np.stack([column.numbers[rows] for column in columns], axis=1, out=values[rows])
    return values


class _Roles:
    """Which columns are the label, the sensors and neither."""

    def __init__(self, sheets: list[Sheet], options: ReadOptions, needs_numbers: bool) -> None:
        self._sheets, self._options = sheets, options
        self.starts, self._columns = starts_in_files(sheets), (columns := align(sheets))
        self.numbers = _by_name(options.estimate, columns)
        if needs_numbers:
            self.numbers = find_columns(options.estimate, columns, "--estimate")
        label = find_columns([options.label] if options.label else [], columns, "--label")
        ignored = find_columns(options.ignore, columns, "--ignore")
        given = find_columns(options.sensors, columns, "--sensors")
        self._targets, self._chosen = (
            [*label, *self.numbers],
            [x for x in given if x not in ignored],
        )
        self.confirmed = {x: role for x in columns if (role := confirmed_role(x, self.starts))}
        for column in (*self._targets, *given):
            if column in given and column in self._targets:
                raise UsageError(f"{column.title} cannot be both learned and among --sensors.")
            if self.confirmed.get(column) is Role.MODEL_OUTPUT:
                raise DataError(f"{column.title} is a model's own output. Choose another column.")
            if self.confirmed.get(column) is Role.PERSON:
                del self.confirmed[column]
        for column in (*self.numbers * needs_numbers, *self._chosen):
            column.require_in_every_file("Leave out that file.")
            if (column.is_text or column in self.numbers) and np.isnan(column.numbers).all():
                raise DataError(f"the column {column.title} holds no numbers. Choose another.")
        self._roles = {column: Role.EMPTY for column in columns if column.is_empty} | self.confirmed
        self._roles |= dict.fromkeys(ignored, Role.IGNORED)

    def match_model(self, sensors: Sequence[str], classes: Sequence[str]) -> None:
        """The columns of --sensors go by name if they have the model's names, else in order."""
        if not self._chosen:
            self._chosen = self._find_sensors_of(sensors, classes)
        elif len(self._chosen) == len(sensors):
            self._chosen = _by_name(sensors, self._chosen) or self._chosen
        else:
            raise DataError(
                f"--sensors names {len(self._chosen)} columns, but the model takes "
                f"{len(sensors)}: {listing(sensors, 30)}."
            )

    def _find_sensors_of(self, sensors: Sequence[str], classes: Sequence[str]) -> list[Column]:
        """By name where both sides have names, else by their count or their places."""
        columns = [column for column in self._columns if column not in self._targets]
        usable = [column for column in columns if self._roles.get(column) is not Role.IGNORED]
        spare = [x for x in usable if self._roles.get(x) in (None, Role.EMPTY) and not x.is_text]
        spare = [column for column in spare if not is_label_name(column.name)]
        path, titles = self._sheets[0].path, [column.title for column in usable]
        are_named = has_names(sensors) and has_names([column.name for column in spare])
        if found := _by_name(sensors, [column for column in usable if column.name or are_named]):
            return found
        if are_named:
            absent = [name for name in sensors if not _by_name([name], usable)]
            raise DataError(
                f"{path} lacks the model's sensors {listing(absent)}; it has {listing(titles, 30)}."
                " Rename the columns, or give them in the model's order with --sensors."
            )
        places = {f"column{column.position}": column for column in spare}
        by_place = [places[name] for name in sensors] if {*sensors} <= places.keys() else []
        if found := _by_count(len(sensors), spare, classes, self.starts) or by_place:
            return found
        hint = f" {AXES_HINT}" if len(spare) >= _FEWEST_ROWS_IN_A_MOTION * len(sensors) else ""
        raise DataError(
            f"the model takes {len(sensors)} sensors ({listing(sensors)}), but {path} has "
            f"{sum(not column.is_empty for column in spare)} columns of numbers. "
            f"Check the file, or choose columns with --sensors.{hint}"
        )

    def find_labels(self, classes: Sequence[str]) -> Labels:
        source = self._targets[0] if self._targets else self._options.label_from
        labels = find_labels(self._sheets, source, self._undecided(), classes, self._options.rename)
        self._targets = [labels.column] if labels.column else []
        self._roles |= dict.fromkeys(labels.flags, Role.LABEL_COPY)
        return labels

    def choose_sensors(self, labels: Labels | None, takes: NDArray[np.int32]) -> list[Column]:
        if self._chosen:
            others = (column for column in self._columns if column.name or not column.is_empty)
            self._roles = dict.fromkeys(others, Role.NOT_CHOSEN) | self.confirmed
        else:
            clocks = [column for column, role in self.confirmed.items() if role is Role.CLOCK]
            starts = np.diff(takes, prepend=-1) != 0
            doubted = [x for x in self._undecided() if not is_swept(x, self.numbers)]
            self._roles |= find_non_sensors(doubted, labels, clocks, starts)
            self._chosen = self._undecided()
        if not self._chosen:
            why = " ".join(self.left_out())
            raise DataError(f"{self._sheets[0].path}: no column is left to be a sensor. {why}")
        if len(self._chosen) > MAX_SENSORS:
            raise too_many_sensors(len(self._chosen))
        for column in self._chosen:
            column.require_in_every_file("Leave out that file, or the column with --ignore.")
        return self._chosen

    def name_sensors(self) -> tuple[list[Column], tuple[str, ...]]:
        """In file order, since the robot hands the model its readings as it printed them."""
        numeric = [column for column in self._columns if not column.is_empty and not column.is_text]
        while numeric and numeric[-1] in self._targets:
            numeric.pop()
        for column in self._chosen:
            if "\ufffd" in column.name:
                raise DataError(f"{self._sheets[0].path}: the name {column.name} {NOT_UTF8}")
        chosen = [column for column in self._columns if column in self._chosen]
        # Bare columns are x1, x2, ... if they are all the numbers; else column3 tells the place.
        if self._chosen == numeric and not any(column.name for column in chosen):
            return chosen, default_names(len(chosen))
        return chosen, tuple(column.title for column in chosen)

    def left_out(self) -> list[str]:
        titles: dict[Role, list[str]] = {}
        for column in self._columns:
            role = None if column in (*self._chosen, *self._targets) else self._roles.get(column)
            if role and (column.name or role is not Role.EMPTY):
                titles.setdefault(role, []).append(column.title)
        parts = [f"{listing(names, 12)} ({role.value})" for role, names in titles.items()]
        if any(sheet.stamps is not None for sheet in self._sheets):
            parts.append("the terminal's timestamps (a clock)")
        hint = "" if self._options.sensors else " --sensors overrides this."
        return [f"Columns left out: {'; '.join(parts)}.{hint}"] if parts else []

    def _undecided(self) -> list[Column]:
        decided = {*self._roles, *self._chosen, *self._targets}
        return [column for column in self._columns if column not in decided]


def _by_name(sensors: Sequence[str], columns: list[Column]) -> list[Column]:
    places = match_names(sensors, [column.title for column in columns])
    return [] if None in places else [columns[place] for place in places if place is not None]


def _by_count(
    count: int, columns: list[Column], classes: Sequence[str], starts: NDArray[np.bool_]
) -> list[Column]:
    """Set aside what is no sensor, the surest first, until as many columns are left as needed."""
    while len(columns) > count and columns[-1].is_empty:
        columns = columns[:-1]
    if len(columns) > count and (labels := from_column(columns[-1], classes)):
        known, are_whole = {*labels.classes} & {*classes}, "." not in "".join(labels.classes)
        columns = columns[: -1 if known and (are_whole or known == {*labels.classes}) else None]
    if len(columns) > count:
        columns = [column for column in columns if not column.is_empty]
    if len(columns) > count:
        columns = [column for column in columns if not counting_role(column, starts)]
    return columns if len(columns) == count else []
