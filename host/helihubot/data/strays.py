"""What stands among the recordings and is none: a program, a sum below a table, a joined copy."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.sheet import Sheet
from helihubot.data.formats.text_layout import Skip
from helihubot.data.names import listing

Floats = NDArray[np.float64]

_MOST_SUMMARY_ROWS = _FEWEST_ROWS = 8
_FEWEST_VALUES = 4
_SUMMARIES = (np.mean, np.sum, np.median, np.min, np.max, np.std, lambda x: x.std(ddof=1), len)
# For a formula that was saved without its result, or that covers only some of the rows.
_SUMMARY_WORD = re.compile(r"(?i)(?:mean|average|avg|median|sum|total|mittelwert|summe)\W*")
_COPIED_SHARE = 0.9  # The rest of such a file is what its parts lost at their ends.


def without_summaries(sheet: Sheet) -> Sheet:
    """Last rows that are set apart, and hold the mean or the like of those above, become text."""
    end = sheet.rows
    while end > max(_FEWEST_ROWS, sheet.rows - _MOST_SUMMARY_ROWS) and _title(sheet, end - 1):
        end -= 1
    titles = {row: _title(sheet, row) for row in range(end, sheet.rows) if sheet.layout}
    # Without a word of its own, a row that lacks a reading may well be at the least or the most.
    if not any(
        _SUMMARY_WORD.fullmatch(title) or _sums_up(sheet, end, row, 2 if title == "?" else None)
        for row, title in titles.items()
    ):
        return sheet
    first = next(x for x in titles if _SUMMARY_WORD.fullmatch(titles[x]) or _sums_up(sheet, end, x))
    text = {int(sheet.lines[row]): f"({title})" for row, title in titles.items() if row >= first}
    skipped = sheet.skipped | {Skip.TEXT: sheet.skipped[Skip.TEXT] | text}
    return replace(sheet.select(np.arange(first)), skipped=skipped)


def _title(sheet: Sheet, row: int) -> str:
    """What sets a row apart: a word of its own, or "?" for no number in the first column."""
    top = max(0, row - 100)
    for cells in (cells for cells in sheet.columns if isinstance(cells, pl.Series)):
        if (word := cells[row]) and not re.search(r"\d", word) and word not in cells[top:row]:
            return str(word).strip()
    first = sheet.columns[0]
    return "?" * bool(isinstance(first, np.ndarray) and np.isnan(first[row]) > np.isnan(first[top]))


def _sums_up(sheet: Sheet, end: int, row: int, kinds: int | None = None) -> bool:
    """Whether a row holds one of the first `kinds` of summary of the rows up to `end`."""
    numeric = [x for x in sheet.columns if isinstance(x, np.ndarray) and not np.isnan(x[row])]
    # A switch is at its least or its most in every row.
    varied = [x for x in numeric if len(np.unique(x[: min(end, 100)])) >= _FEWEST_VALUES]
    return bool(varied) and any(
        all(_rounds_to(float(summary(x[:end][~np.isnan(x[:end])])), x[row]) for x in varied)
        for summary in _SUMMARIES[:kinds]
    )


def _rounds_to(exact: float, shown: float) -> bool:
    return bool(abs(exact - shown) <= 0.51 / 10 ** len(f"{shown:.4f}".rstrip("0").split(".")[1]))


def without_joined_copies(sheets: list[Sheet], notes: list[str]) -> list[Sheet]:
    """A file that only strings others together would hide their takes, and count them twice."""
    sizes = sorted(sheet.rows for sheet in sheets)
    if len(sizes) < 3 or sizes[-1] < (sizes[0] + sizes[1]) * _COPIED_SHARE:
        return sheets
    sums = _row_sums(sheets)
    by_start: dict[float, list[Floats]] = {}
    for part in (part for part in sums if len({*part[:100]}) >= _FEWEST_VALUES):
        by_start.setdefault(part[0], []).append(part)
    firsts, kept, copies = np.sort([*by_start, np.inf]), [], []
    for sheet, own in zip(sheets, sums, strict=True):
        is_copied, parts = np.zeros(sheet.rows, np.bool_), set[bytes]()
        for row in np.flatnonzero(firsts[np.searchsorted(firsts, own)] == own):
            for part in () if is_copied[row] else by_start[own[row]]:
                if len(part) < len(own) and np.array_equal(own[row : row + len(part)], part):
                    is_copied[row : row + len(part)] = True
                    parts.add(part.tobytes())
        if len(parts) < 2 or is_copied.mean() < 0.5:
            kept.append(sheet)
            continue
        copies.append(sheet.path)
        if is_copied.mean() < _COPIED_SHARE:
            kept.append(sheet.select(np.flatnonzero(~is_copied)))
    if copies:
        notes.append(f"Passed over the rows that only repeat other files, in {listing(copies)}.")
    return kept


def _row_sums(sheets: Sequence[Sheet]) -> list[Floats]:
    """A number for each row, of the readings that all files have. Clocks may be counted anew."""
    are_named = all(any(sheet.names) for sheet in sheets)
    tables = [dict(zip(x.names if are_named else count(), x.columns, strict=False)) for x in sheets]
    shared = [
        key
        for key in tables[0]
        if all(isinstance(table.get(key), np.ndarray) for table in tables)
        and any((np.diff(table[key][:100]) < 0).any() for table in tables)
    ]
    with np.errstate(all="ignore"):
        return [
            np.nan_to_num(sum((table[key] for key in shared[:3]), np.zeros(sheet.rows)))
            for sheet, table in zip(sheets, tables, strict=True)
        ]
