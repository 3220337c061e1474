"""Accounting for each line that gave no usable row, and refusing a file that lost too many."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.formats.cells import is_missing, quoted
from helihubot.data.formats.sheet import Sheet
from helihubot.data.formats.text_fields import Fields, is_noise, split_line
from helihubot.data.formats.text_layout import RECURRING_LINES, Layout, Skip
from helihubot.data.formats.text_rows import two_units
from helihubot.data.names import listing, loose
from helihubot.data.roles.labels import Labels
from helihubot.data.table import Table
from helihubot.errors import DataError

# Past this share, what is left of a file is no longer the recording that the user meant.
_MOST_LOST_SHARE = 0.2
_ALLOWED_TEXT_LINES = 20  # What an ESP32 prints at one reset.
_MOST_FILES_NOTED, _MOST_RANGES_NOTED = 10, 20  # The notes must fit on a screen.


class _Strays(NamedTuple):
    """The lines of one shape that hold numbers and are no rows."""

    example: str
    # Whether they were printed so, and are no pieces of rows.
    is_whole: bool
    lines: dict[int, Fields]


class Losses:
    """What one file lost. Raises DataError where it is open which kind of line the user means.

    That `is_settled` if sensors were asked for: lines without them are then of no interest.
    """

    def __init__(self, sheet: Sheet, is_settled: bool) -> None:
        self.sheet = sheet
        self._strays = _sort_strays(sheet, sheet.layout) if sheet.layout else []
        self._kinds = [strays for strays in self._strays if strays.is_whole]
        self._whole = {line for strays in self._kinds for line in strays.lines}
        if is_settled:
            self._strays = [x for x in self._strays if min(x.lines) in sheet.skipped[Skip.DAMAGED]]
        elif self._kinds and sheet.layout:
            self._refuse_two_kinds(sheet.layout)

    def _refuse_two_kinds(self, layout: Layout) -> None:
        sheet, strays = self.sheet, max(self._kinds, key=lambda strays: len(strays.lines))
        fields = next(iter(strays.lines.values()))
        shared = layout.keys & {*fields.names}
        columns = enumerate(zip(layout.names, layout.is_text, strict=True), 1)
        sensors = [name or str(place) for place, (name, is_text) in columns if not is_text]
        # Rows that have further names would be lost for no fault of theirs, however few they are.
        has_more = shared and layout.has_more(fields) and len(strays.lines) >= RECURRING_LINES
        if has_more or _is_much(len(self._whole), sheet.rows):
            raise DataError(
                f"{sheet.path}: "
                f"{'the names vary from row to row' if shared else 'it has two kinds of line'}: "
                f"{quoted(layout.examples[0])} ({sheet.rows:,} in all) and "
                f"{quoted(strays.example)} ({len(strays.lines):,} in all, from line "
                f"{min(strays.lines)}). Print all readings on every line, or read only the lines "
                f"that have some --sensors; the first has {listing(sensors, 30)}."
            )

    def list_lines(self, gaps: NDArray[np.bool_], labels: Labels | None) -> dict[str, list[int]]:
        """By the reason. `gaps` and `labels` are of this file's rows."""
        sheet, known = self.sheet, self._whole
        if labels and not labels.column:
            known = known | {line for line, x in sheet.headings.items() if x in labels.classes}
        lost = {
            why: [line for line in sheet.skipped[kind] if line not in known]
            for why, kind in (("text", Skip.TEXT), ("cut off or garbled", Skip.DAMAGED))
        }
        if self._kinds:
            example = max(self._kinds, key=lambda strays: len(strays.lines)).example
            lost[f"another kind of line, such as {quoted(example)}"] = [*self._whole]
        lost["a reading is empty or no finite number"] = [*{*sheet.lines[gaps].tolist()}]
        if labels:
            lost["no whole label"] = [*{*sheet.lines[(labels.targets < 0) & ~gaps].tolist()}]
            for strays in self._strays:
                self._refuse_lost_class(strays, labels)
        return lost

    def _refuse_lost_class(self, strays: _Strays, labels: Labels) -> None:
        sheet, found = self.sheet, dict[str, list[int]]()
        for line, fields in strays.lines.items() if labels.column else ():
            found.setdefault(_label_in(fields, sheet, labels), []).append(line)
        classes, codes = [loose(name) for name in labels.classes], labels.numbers()
        for label, lines in found.items():
            fields, recurs = strays.lines[lines[0]], len(lines) >= RECURRING_LINES
            if codes is not None:
                is_new = label.isdecimal() and float(label) not in codes and len(found) == 1
            else:  # A word beside a known label is a remark.
                is_new = bool(re.fullmatch(r"[^\W\d][\w -]*", label)) and not is_missing(label)
                is_new &= not any(loose(cell) in classes for cell in fields.cells)
            is_piece = any(loose(label) in name or name in loose(label) for name in classes)
            is_like_row = codes is None and not is_piece and len(lines) + fields.count_numbers() > 2
            if is_new and (recurs or (is_like_row and lines[-1] > sheet.lines.min())):
                raise DataError(
                    f"{sheet.path}: {label} may be a class, but none of its lines is like the "
                    f"rows: {_why({f'shaped like {quoted(strays.example)}': lines})}. Give them "
                    "all the readings, or delete them. Where values have names, --sensors chooses "
                    "those that every class has."
                )

    def refuse_if_much(self, gaps: int, lost: dict[str, list[int]], dead: list[str]) -> None:
        """`gaps` rows lack a reading, most of them of the `dead` sensors."""
        sheet, top = self.sheet, self.sheet.lines.min()
        messages = sum(line > top and line not in self._whole for line in sheet.skipped[Skip.TEXT])
        # Titles and reports of a reset are no loss, nor is one message after every reading.
        is_chatty = messages <= sheet.rows and (abs(np.diff(sheet.lines)) > 1).all()
        if is_chatty or messages <= max(_ALLOWED_TEXT_LINES, sheet.rows * 2 / 3):
            messages = 0
        unread, whole = len(sheet.skipped[Skip.DAMAGED]) + gaps + messages, sheet.rows - gaps
        if not whole or _is_much(unread, whole):
            remedy = "Mend or delete those lines: each row needs all its readings on one line."
            if dead:
                remedy += f" Or leave out {listing(dead)} with --ignore."
            elif any(len(strays.lines) * 2 > unread for strays in self._strays):
                remedy += " Where values have names, --sensors chooses those that all lines have."
            raise DataError(
                f"{sheet.path}: {unread:,} of {whole + unread:,} lines cannot be read, which is "
                f"too many to go on with the rest: {_why(lost)}. {remedy}"
            )


def _is_much(lost: int, kept: int) -> bool:
    """However short a log, it may be cut at both ends and once between."""
    return lost > max(RECURRING_LINES, (lost + kept) * _MOST_LOST_SHARE)


def _sort_strays(sheet: Sheet, layout: Layout) -> list[_Strays]:
    shapes: dict[object, _Strays] = {}
    for why in (Skip.DAMAGED, Skip.TEXT):
        for number, line in sheet.skipped[why].items():
            if not re.search(r"\d", line) or is_noise(line):
                continue
            fields = split_line(line, first_name=layout.first_name)
            is_whole = layout.is_other_kind(fields) or layout.has_more(fields) or line[-1] == "}"
            if fields.count_numbers() and (is_whole or why is Skip.DAMAGED):
                shape = (*filter(None, fields.names), len(fields.cells))
                shapes.setdefault(shape, _Strays(line, is_whole, {})).lines[number] = fields
    return [*shapes.values()]


def _label_in(fields: Fields, sheet: Sheet, labels: Labels) -> str:
    """The cell that stands where the rows have their label, counted from the nearer end."""
    assert labels.column and sheet.layout
    named, width = dict(zip(fields.names, fields.cells, strict=False)), len(sheet.names)
    if labels.column.name and any(named):
        return named.get(labels.column.name, "")
    at = labels.column.position - 1 - (width if labels.column.position * 2 > width else 0)
    if not -len(fields.cells) <= at < len(fields.cells) or (fields.names and fields.names[at]):
        return ""
    # What a cut leaves of a name or a unit is no label.
    word = re.escape(fields.cells[at].partition(" ")[0])
    is_piece = sheet.layout.keys and re.search(rf"\b{word}", sheet.layout.examples[0])
    return "" if is_piece else fields.cells[at]


def check_units(sheets: Sequence[Sheet], titles: Sequence[str]) -> None:
    """Refuse a sensor whose values come in two units, in one file or across several."""
    for title in titles:
        found: dict[str, str] = {}
        for sheet in sheets:
            for unit, line in sheet.units.get(title, {}).items():
                found.setdefault(unit, f"{quoted(line)} in {sheet.path}")
        if len(found) > 1:
            remedy = f", or use --ignore {title}. If those are classes, name them with --label"
            raise two_units(title, found, remedy)


def count_skipped(
    losses: Sequence[Losses], table: Table, labels: Labels | None, needs_readings: bool
) -> tuple[int, list[str]]:
    """How many lines are lost, and notes on which. Without `labels` no row needs a label."""
    gaps = np.zeros(len(table.values), np.bool_)
    if np.isnan(table.values.max()):  # Far quicker than by rows.
        gaps = np.isnan(table.values.max(axis=1))
    notes, rows = list[tuple[str, int]](), slice(0, 0)
    for loss in losses:
        rows = slice(rows.stop, rows.stop + loss.sheet.rows)
        lost = loss.list_lines(gaps[rows], labels and replace(labels, targets=labels.targets[rows]))
        missing = np.isnan(table.values[rows][gaps[rows] & needs_readings])
        dead = compress(table.sensors, missing.sum(axis=0) * 2 > len(missing))
        loss.refuse_if_much(len(missing), lost, list(dead))
        if count := sum(map(len, lost.values())):
            lines = "1 line" if count == 1 else f"{count:,} lines"
            notes.append((f"{loss.sheet.path}: {lines} without a usable row: {_why(lost)}.", count))
    for index, label in enumerate(table.classes) if needs_readings and gaps.any() else ():
        if (own := table.targets == index).any() and gaps[own].all():
            dead = compress(table.sensors, np.isnan(table.values[own]).any(axis=0))
            raise DataError(
                f"every row of the class {label} lacks a reading, so it would be lost. Mend or "
                f"delete those rows, or leave out {listing(list(dead))} with --ignore."
            )
    shown, counts = [note for note, _ in notes[:_MOST_FILES_NOTED]], [n for _, n in notes]
    if rest := counts[_MOST_FILES_NOTED:]:
        shown.append(f"{sum(rest):,} more lines in {len(rest):,} other files.")
    return sum(counts), shown


def row_for_each_line(table: Table, sheets: Sequence[Sheet]) -> Table:
    """Put back empty and garbled rows as missing readings, so that answers stay in step."""
    places, order, notes, start = [], list[NDArray[np.intp]](), [], 0
    for sheet in sheets:
        # What is cut off at either end of a log was never one of its rows.
        first, last = sorted(sheet.lines[[0, -1]])
        garbled = [line for line in sheet.skipped[Skip.DAMAGED] if first < line < last]
        places.append(start + sheet.rows_after([*sheet.skipped[Skip.SEPARATORS], *garbled]))
        rows = np.arange(sheet.rows + len(places[-1])) + (order[-1].max() + 1 if order else 0)
        order.append(rows[::-1] if sheet.is_turned else rows)
        start += sheet.rows
        if empty := [*sheet.skipped[Skip.SEPARATORS]]:
            why = _why({"only separators, read as a row with no readings": empty})
            notes.append(f"{sheet.path}: {why}.")
    if any(sheet.is_turned for sheet in sheets):
        table = replace(table, file_order=np.concatenate(order))
    if not len(at := np.sort(np.concatenate(places))):
        return table
    table = table.select(np.insert(np.arange(start), at, np.maximum(at - 1, 0)))
    added = at + np.arange(len(at))
    table.values[added], table.targets[added] = np.nan, -1
    if table.times is not None:
        table.times[added] = np.nan
    return replace(table, notes=(*table.notes, *notes[:_MOST_FILES_NOTED]))


def _why(lost: dict[str, list[int]]) -> str:
    return "; ".join(
        f"{'line' if len(lines) == 1 else 'lines'} {_ranges(lines)} ({why})"
        for why, lines in lost.items()
        if lines
    )


def _ranges(lines: Iterable[int]) -> str:
    numbers = np.array(sorted(lines))
    firsts = numbers[np.diff(numbers, prepend=-1) != 1][:_MOST_RANGES_NOTED]
    lasts = numbers[np.diff(numbers, append=-1) != 1]
    runs = [str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=False)]
    more = np.count_nonzero(numbers > lasts[len(runs) - 1])
    return ", ".join(runs) + (f" and {more:,} more" if more else "")
