"""Accounting for each line that gave no usable row, and refusing a file that lost too many."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from helihubot.data.formats.cells import is_missing, quoted
from helihubot.data.formats.sheet import Sheet, Stray
from helihubot.data.formats.text_fields import split_line
from helihubot.data.formats.text_file import MOST_LOST_SHARE
from helihubot.data.formats.text_layout import RECURRING_LINES, Skip
from helihubot.data.names import listing, loose
from helihubot.data.roles.labels import Labels
from helihubot.data.table import Table
from helihubot.errors import DataError

_ALLOWED_LOST_LINES = 3
_ALLOWED_TEXT_LINES = 20
_MOST_FILES_NOTED = 10
_MOST_RANGES_NOTED = 20
_BARE_SEPARATORS = "only separators, read as a row with no readings"


def check_units(sheets: Sequence[Sheet], titles: Sequence[str]) -> None:
    """Refuse a sensor whose values come in two units, in one file or across several."""
    for title in titles:
        found: dict[str, str] = {}
        for sheet in sheets:
            for unit, line in sheet.units.get(title, {}).items():
                found.setdefault(unit, f"{quoted(line)} in {sheet.path}")
        if len(found) > 1:
            raise DataError(
                f"{title} is in both {' and '.join(list(found)[:2])}: "
                f"{' and '.join(list(found.values())[:2])}. Give it in one unit, or leave it out "
                f"with --ignore {title}. If those are classes, name their column with --label."
            )


def count_skipped(
    sheets: Sequence[Sheet],
    values: NDArray[np.float64],
    sensors: Sequence[str],
    labels: Labels | None,
    needs_readings: bool,
) -> tuple[int, list[str]]:
    """How many lines are lost, and notes on which. Without `labels` no row needs a label."""
    total, start = 0, 0
    notes: list[tuple[str, int]] = []
    for sheet in sheets:
        rows = slice(start, start + sheet.rows)
        start = rows.stop
        incomplete = _incomplete(values[rows])
        lost = _lost_lines(sheet, labels)
        lost["a reading is empty or no finite number"] = sheet.in_file(
            sheet.lines[incomplete].tolist()
        )
        if labels:
            unlabelled = (labels.targets[rows] < 0) & ~incomplete
            lost["no whole label"] = sheet.in_file(sheet.lines[unlabelled].tolist())
            _refuse_lost_class(sheet, labels)
        gaps = int(np.count_nonzero(incomplete)) if needs_readings else 0
        _refuse_if_much(sheet, gaps, values[rows], sensors, lost)
        if count := sum(map(len, lost.values())):
            total += count
            notes.append(
                (f"{sheet.path}: {_lines(count)} without a usable row: {_why(lost)}.", count)
            )
    if labels and needs_readings and total:
        _refuse_class_without_readings(values, sensors, labels)
    shown = [note for note, _ in notes[:_MOST_FILES_NOTED]]
    if rest := notes[_MOST_FILES_NOTED:]:
        shown.append(
            f"{_lines(sum(count for _, count in rest))} more in {len(rest):,} other files."
        )
    return total, shown


def row_for_each_line(table: Table, sheets: Sequence[Sheet]) -> Table:
    """Put back empty and garbled rows as missing readings, so that answers stay in step."""
    parts, start, sizes = [], 0, []
    for sheet in sheets:
        # What is cut off at either end of a log was never one of its rows.
        first, last = sheet.lines[[0, -1]]
        garbled = [line for line in sheet.skipped[Skip.DAMAGED] if first < line < last]
        parts.append(start + np.searchsorted(sheet.lines, sheet.skipped[Skip.SEPARATORS] + garbled))
        start += sheet.rows
        sizes.append(sheet.rows + len(parts[-1]))
    if any(sheet.turned_at for sheet in sheets):
        files = zip(np.split(np.arange(sum(sizes)), np.cumsum(sizes)), sheets, strict=False)
        order = np.concatenate([rows[::-1] if sheet.turned_at else rows for rows, sheet in files])
        table = replace(table, file_order=order)
    places = np.concatenate(parts)
    if not len(places):
        return table
    before = np.maximum(places - 1, 0)
    notes = [
        f"{sheet.path}: {_why({_BARE_SEPARATORS: lines})}."
        for sheet in sheets
        if (lines := sheet.in_file(sheet.skipped[Skip.SEPARATORS]))
    ]
    return replace(
        table,
        notes=(*table.notes, *notes[:_MOST_FILES_NOTED]),
        values=np.insert(table.values, places, np.nan, axis=0),
        targets=np.insert(table.targets, places, -1),
        takes=np.insert(table.takes, places, table.takes[before]),
        joined_takes=np.insert(table.groups, places, table.groups[before]),
        times=None if table.times is None else np.insert(table.times, places, np.nan),
    )


def _lost_lines(sheet: Sheet, labels: Labels | None) -> dict[str, list[int]]:
    kinds = [stray for stray in sheet.strays if stray.is_kind(sheet.rows)]
    others = {line for stray in kinds for line in stray.lines}
    used = sheet.headings.items() if labels and not labels.column else ()
    titles = [line for line, text in used if labels and text in labels.classes]
    known = {*others, *sheet.in_file(titles)}
    lost = {
        why: [line for line in sheet.in_file(sheet.skipped[kind]) if line not in known]
        for why, kind in (("text", Skip.TEXT), ("cut off or garbled", Skip.DAMAGED))
    }
    if kinds:
        example = max(kinds, key=lambda stray: len(stray.lines)).example
        lost[f"another kind of line, such as {quoted(example)}"] = sorted(others)
    return lost


def _refuse_lost_class(sheet: Sheet, labels: Labels) -> None:
    ends = sheet.lines[[0, -1]].tolist()
    for stray in sheet.strays if labels.column else ():
        for label, lines in stray.labels.items():
            is_banner = len(lines) < RECURRING_LINES and lines[-1] < min(sheet.in_file(ends))
            if not is_banner and _is_other_class(label, len(lines), stray, labels):
                raise DataError(
                    f"{sheet.path}: {label} may be a class, but none of its lines is like the "
                    f"rows: {_why({f'shaped like {quoted(stray.example)}': lines})}. Give them all "
                    "the readings, or delete them. Where values have names, --sensors chooses "
                    "those that every class has."
                )


def _is_other_class(label: str, count: int, stray: Stray, labels: Labels) -> bool:
    recurs = count >= RECURRING_LINES
    if (codes := labels.numbers()) is not None:
        is_code = label.isdecimal() and float(label) not in codes
        return is_code and recurs and len(stray.labels) == 1
    classes, fields = [loose(name) for name in labels.classes], split_line(stray.example)
    if not re.fullmatch(r"[^\W\d][\w -]*", label) or is_missing(label) or loose(label) in classes:
        return False
    if len(stray.labels) == 1 and any(loose(cell) in classes for cell in fields.cells):
        return False  # A remark beside a known label.
    is_piece = any(loose(label) in name or name in loose(label) for name in classes)
    return recurs or (not is_piece and count + fields.count_numbers() > 2)


def _refuse_class_without_readings(
    values: NDArray[np.float64], sensors: Sequence[str], labels: Labels
) -> None:
    whole = np.bincount(labels.targets[~_incomplete(values)] + 1, minlength=len(labels.classes) + 1)
    for index in np.flatnonzero((whole[1:] == 0) & (labels.counts() > 0)):
        missing = np.isnan(values[labels.targets == index]).any(axis=0)
        raise DataError(
            f"every row of the class {labels.classes[index]} lacks a reading, so it would be lost. "
            f"Mend or delete those rows, or leave out {listing(list(compress(sensors, missing)))} "
            "with --ignore."
        )


def _incomplete(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    if not np.isnan(values.max()):
        return np.zeros(len(values), np.bool_)
    incomplete: NDArray[np.bool_] = np.isnan(values.max(axis=1))
    return incomplete


def _refuse_if_much(
    sheet: Sheet,
    gaps: int,
    values: NDArray[np.float64],
    sensors: Sequence[str],
    lost: dict[str, list[int]],
) -> None:
    damaged = len(sheet.skipped[Skip.DAMAGED])
    messages = _count_stray_text(sheet)
    unread = damaged + gaps + messages
    whole = sheet.rows - gaps
    if whole and unread <= max(_ALLOWED_LOST_LINES, (whole + unread) * MOST_LOST_SHARE):
        return
    remedy = "Mend or delete those lines: each row needs all its readings on one line."
    if any(len(stray.lines) * 2 > unread for stray in sheet.strays):
        remedy = "Give each kind of line a file of its own, or print all readings on one line."
    if gaps > damaged:
        missing = np.isnan(values).sum(axis=0)
        worst = [name for name, count in zip(sensors, missing, strict=True) if count * 2 > gaps]
        remedy += f" Or leave out {listing(worst)} with --ignore." if worst else ""
    raise DataError(
        f"{sheet.path}: {unread:,} of {whole + unread:,} lines cannot be read, which is too many "
        f"to go on with the rest: {_why(lost)}. {remedy}"
    )


def _count_stray_text(sheet: Sheet) -> int:
    """Lines of text among the rows, if they are too many to be titles or reports of a reset."""
    judged = {line for stray in sheet.strays if stray.is_whole for line in stray.lines}
    below = [line for line in sheet.skipped[Skip.TEXT] if line > sheet.lines[0]]
    count = len({*sheet.in_file(below)} - judged)
    if count <= max(_ALLOWED_TEXT_LINES, sheet.rows * 2 / 3):
        return 0
    # One message after every reading is just how that program prints.
    spacing = np.diff(sheet.lines)
    return 0 if count <= sheet.rows and (spacing > 1).all() else count


def _lines(count: int) -> str:
    return "1 line" if count == 1 else f"{count:,} lines"


def _why(lost: dict[str, list[int]]) -> str:
    return "; ".join(
        f"{'line' if len(lines) == 1 else 'lines'} {_ranges(lines)} ({why})"
        for why, lines in lost.items()
        if lines
    )


def _ranges(lines: list[int]) -> str:
    numbers = np.array(lines)
    firsts = numbers[np.diff(numbers, prepend=-1) != 1][:_MOST_RANGES_NOTED]
    lasts = numbers[np.diff(numbers, append=-1) != 1]
    runs = [str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=False)]
    more = np.count_nonzero(numbers > lasts[len(runs) - 1])
    return ", ".join(runs) + (f" and {more:,} more" if more else "")
