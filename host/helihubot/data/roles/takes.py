"""Rows in time: their order, where takes begin, when each was read, and how many a second."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.cells import DATE_TIME
from helihubot.data.formats.sheet import Cells, Sheet
from helihubot.data.formats.text_layout import Skip
from helihubot.data.names import words
from helihubot.data.roles.columns import Column
from helihubot.data.roles.labels import encode
from helihubot.data.roles.non_sensors import SECONDS_PER_UNIT, Role, hinted_role, unix_unit
from helihubot.data.table import Table

_DAY_S = 86_400
_TIME_OF_DAY = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,:]([0-9]+))?)?"
# A pause ends a take if it lasts this many usual steps, and longer than a busy laptop may stall.
_PAUSE_STEPS = 10
_SHORTEST_PAUSE_S = 2.0
_FEWEST_TICKS = 5  # Fewer steps of a clock may be a sensor by chance, and show no usual step.
# Shuffled rows leave runs of one take that are shorter than this on average.
_SHUFFLED_RUN_ROWS = 4
_SLICE_ROWS = 1 << 16
_RARE_SHARE = 0.4  # Clear of a half, which is a mark after every second row.
_SAMPLE_ROWS = 100  # From each end.


def starts_in_files(sheets: Sequence[Sheet]) -> NDArray[np.bool_]:
    """Mark each file's first row, and each row after a line of text or a blank one."""
    parts = []
    for sheet in sheets:
        starts = np.zeros(sheet.rows + 1, np.bool_)
        for why in (Skip.BLANK, Skip.SEPARATORS, Skip.TEXT):
            if sheet.skipped[why]:
                starts[sheet.rows_after([*sheet.skipped[why]])] = True
        # Double spacing, or a message after every reading.
        if np.count_nonzero(starts[1:-1]) > max(2, (sheet.rows - 1) * _RARE_SHARE):
            starts[:] = False
        starts[0] = True
        if sheet.is_example and not np.diff(sheet.lines).all():  # Each line was a whole signal.
            starts[1:-1] = np.diff(sheet.lines) != 0
        parts.append(starts[:-1])
    return np.concatenate(parts)


def find_takes(
    sheets: Sequence[Sheet], roles: Mapping[Column, Role], starts: NDArray[np.bool_]
) -> Table:
    """A table that lacks only readings and labels: where, when and by whom each row was made."""
    files = np.repeat(np.arange(len(sheets), dtype=np.int32), [sheet.rows for sheet in sheets])
    marked = [column for column, role in roles.items() if role is Role.TAKE]
    people = [column for column, role in roles.items() if role is Role.PERSON][:1]
    marks = _marks([*marked, *people], files) if marked or people else None
    starts = starts.copy() if marks is None else _with_changes(starts, marks, files)
    times = find_times(sheets, [x for x, role in roles.items() if role is Role.CLOCK], starts)
    steps = np.zeros(len(files) - 1) if times is None else np.diff(times)
    if len(ticks := steps[~starts[1:] & (steps > 0)]) >= _FEWEST_TICKS:
        pause_s = max(_SHORTEST_PAUSE_S, _PAUSE_STEPS * np.quantile(ticks, 0.75, method="higher"))
        starts[1:] |= (steps < 0) | (steps > pause_s)
    takes, firsts, joined = np.cumsum(starts, dtype=np.int32) - 1, np.flatnonzero(starts), None
    if marked and marks is not None:  # Stretches with one mark are one take. No mark joins none.
        is_bare = np.all([column.series.is_null().gather(firsts) for column in marked], axis=0)
        keys = np.where(is_bare, -1 - firsts, marks[firsts])
        _, earliest, which = np.unique(keys, return_index=True, return_inverse=True)
        joined = earliest.argsort().argsort().astype(np.int32)[which][takes]
        firsts = firsts[np.sort(earliest)]
    persons = encode(people[0]) if people else None
    paths = np.array([sheet.path for sheet in sheets], object)
    return replace(
        Table(np.empty((len(takes), 0)), (), (), np.full_like(takes, -1), takes, times),
        joined_takes=joined,
        persons=persons.targets if persons else None,
        person_names=persons.classes if persons else (),
        lines=np.concatenate([sheet.lines for sheet in sheets]),
        origins=(np.arange(len(firsts)) + 1, paths[files[firsts]]),
    )


def _marks(columns: list[Column], files: NDArray[np.int32]) -> NDArray[np.int64]:
    """For each row a number, which only rows of one file with the same cells share."""
    cells = [encode(column).targets if column.is_text else column.series for column in columns]
    frame = pl.DataFrame({str(at): part for at, part in enumerate([files, *cells])})
    return np.asarray(frame.hash_rows().to_numpy() >> 1, np.int64)


def _with_changes(
    starts: NDArray[np.bool_], marks: NDArray[np.int64], files: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Where takes are strewn all over a file, two rows of one are side by side only by chance."""
    starts = np.logical_or(starts, np.diff(marks, prepend=-1))
    stretches, firsts = np.bincount(files[starts]), np.unique(marks[starts], return_index=True)[1]
    is_choppy = stretches * _SHUFFLED_RUN_ROWS > np.bincount(files)
    starts |= (is_choppy & (stretches > 2 * np.bincount(files[starts][firsts])))[files]
    return starts


def find_rate(takes: NDArray[np.int32], times: NDArray[np.float64] | None) -> float | None:
    if times is None:
        return None
    steps = np.diff(times)
    steps = steps[(takes[1:] == takes[:-1]) & np.isfinite(steps)]
    is_known = np.count_nonzero(steps > 0) >= _FEWEST_TICKS
    return float(f"{len(steps) / steps.sum():.6g}") if is_known else None


def find_times(
    sheets: Sequence[Sheet], clocks: list[Column], starts: NDArray[np.bool_]
) -> NDArray[np.float64] | None:
    """The first clock that runs forwards in a known unit. The board's goes before the laptop's."""
    # Time since the start is the finer: a float keeps only microseconds of a Unix time.
    clocks = sorted(clocks, key=lambda x: 2 if x.is_text else bool(unix_unit(x.numbers[0])))
    sources = [column.series if column.is_text else column for column in clocks]
    stamps = [sheet.stamps for sheet in sheets if sheet.stamps is not None]
    for source in [*sources, pl.concat(stamps)] if len(stamps) == len(sheets) else sources:
        times = _in_seconds(source) if isinstance(source, Column) else _time_of_day(source)
        steps = np.zeros(0) if times is None else np.diff(times)[~starts[1:]]
        if 0 < np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) * 5:
            return times
    return None


def _in_seconds(column: Column) -> NDArray[np.float64] | None:
    """None where the unit is unknown: a guessed rate would raise false alarms on the robot."""
    values, name = column.numbers, words(column.name)
    for word in name:
        if word in SECONDS_PER_UNIT:
            return values * SECONDS_PER_UNIT[word]
    steps = np.diff(values)
    if not len(steps := steps[steps > 0]):
        return None
    if "ticks" not in name and (unit := unix_unit(np.nanmin(values))):
        return values * unit
    if name == ["timestamp"] and 1 <= np.median(steps) < 1000:  # Edge Impulse counts milliseconds.
        return values * 1e-3
    is_in_seconds = np.median(steps) < 1 and name[0] in ("time", "timestamp", "t", "zeit")
    return values.copy() if is_in_seconds else None


def _time_of_day(moments: pl.Series) -> NDArray[np.float64]:
    """Seconds from the first midnight. Dates are passed over, since their order is unclear."""
    # In slices, since the extracted text takes several times the memory of the result.
    slices = (moments.slice(first, _SLICE_ROWS) for first in range(0, len(moments), _SLICE_ROWS))
    times = np.concatenate([_seconds_of_day(part) for part in slices])
    return times + np.cumsum(np.diff(times, prepend=np.nan) < -_DAY_S * 0.75) * _DAY_S


def _seconds_of_day(moments: pl.Series) -> NDArray[np.float64]:
    parts = moments.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    digits = parts.with_columns(
        pl.col("3").fill_null("0"), ("0." + pl.col("4")).fill_null("0").alias("4")
    )
    return np.asarray(digits.cast(pl.Float64).to_numpy() @ [3600, 60, 1, 1])


def is_newest_first(sheet: Sheet) -> bool:
    """Whether some clock runs backwards, and none forwards."""
    stamps = [] if sheet.stamps is None else [("", sheet.stamps)]
    named = [*zip(sheet.names, sheet.columns, strict=True), *stamps]
    ways = []
    for cells in (cells for name, cells in named if _is_clock(name, cells)):
        ends = cells[:_SAMPLE_ROWS], cells[_SAMPLE_ROWS:][-_SAMPLE_ROWS:]
        steps = [step for end in ends for step in pairwise(_moments(end))]
        ways.append((sum(a < b for a, b in steps), sum(a > b for a, b in steps)))
    is_backwards = any(falls >= max(_FEWEST_TICKS - 1, rises * 10) for rises, falls in ways)
    return is_backwards and all(rises <= falls for rises, falls in ways)


def _is_clock(name: str, cells: Cells) -> bool:
    if isinstance(cells, pl.Series):
        return bool(DATE_TIME.search(cells[0] or ""))
    return hinted_role(name) is Role.CLOCK if name else unix_unit(cells[0]) is not None


def _moments(cells: Cells) -> list[list[float]]:
    """Values that compare as the times do. Within a day that holds for any order of the date."""
    if isinstance(cells, np.ndarray):
        return [[value] for value in cells.tolist()]
    fields = r"(?<=:)[0-9]{2}\.[0-9]+|[0-9]+"
    return [list(map(float, re.findall(fields, cell))) for cell in cells.to_list() if cell]
