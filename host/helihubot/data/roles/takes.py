"""Rows in time: their order, where takes begin, when each was read, and how many a second."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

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


class Timing(NamedTuple):
    """As the fields of `Table`."""

    takes: NDArray[np.int32]
    joined_takes: NDArray[np.int32] | None
    times: NDArray[np.float64] | None
    origins: tuple[NDArray[np.intp], NDArray[np.object_]]
    persons: NDArray[np.int32] | None = None
    person_names: tuple[str, ...] = ()


def find_timing(
    sheets: Sequence[Sheet], roles: Mapping[Column, Role], starts: NDArray[np.bool_]
) -> Timing:
    starts = starts.copy()
    file_starts = np.cumsum([0, *(sheet.rows for sheet in sheets)])
    marked = [column for column, role in roles.items() if role is Role.TAKE]
    people = [column for column, role in roles.items() if role is Role.PERSON][:1]
    marks = [column.series.alias(str(at)) for at, column in enumerate([*marked, *people])]
    for series in marks:
        starts |= series.ne_missing(series.shift()).to_numpy()
    if marks:
        _break_shuffled_files(marks, file_starts, starts)
    clocks = [column for column, role in roles.items() if role is Role.CLOCK]
    times = find_times(sheets, clocks, starts)
    if times is not None:
        steps = np.diff(times)
        within = ~starts[1:] & np.isfinite(steps)
        ticks = steps[within & (steps > 0)]
        if len(ticks) >= _FEWEST_TICKS:
            ticks.sort()
            pause_s = max(_SHORTEST_PAUSE_S, _PAUSE_STEPS * ticks[len(ticks) * 3 // 4])
            starts[1:] |= (steps < 0) | (steps > pause_s)
    takes = np.cumsum(starts, dtype=np.int32)
    takes -= 1
    joined = _join_stretches(marks, file_starts, starts)[takes] if marked else None
    firsts = np.flatnonzero(starts)
    if joined is not None:
        firsts = firsts[np.unique(joined[firsts], return_index=True)[1]]
    files = np.array([sheet.path for sheet in sheets], object)
    origins = np.arange(len(firsts)) + 1, files[np.searchsorted(file_starts, firsts, "right") - 1]
    if not people:
        return Timing(takes, joined, times, origins)
    persons = encode(people[0])
    return Timing(takes, joined, times, origins, persons.targets, persons.classes)


def find_rate(takes: NDArray[np.int32], times: NDArray[np.float64] | None) -> float | None:
    if times is None:
        return None
    steps = np.diff(times)
    steps = steps[(takes[1:] == takes[:-1]) & np.isfinite(steps)]
    is_known = np.count_nonzero(steps > 0) >= _FEWEST_TICKS
    return float(f"{len(steps) / steps.sum():.6g}") if is_known else None


def _break_shuffled_files(
    marks: list[pl.Series], file_starts: NDArray[np.int64], starts: NDArray[np.bool_]
) -> None:
    """Where takes are strewn all over a file, two rows of one are side by side only by chance."""
    for first, end in pairwise(file_starts.tolist()):
        stretches = np.count_nonzero(starts[first:end])
        if stretches * _SHUFFLED_RUN_ROWS > end - first:
            takes = pl.DataFrame([series[first:end] for series in marks]).n_unique()
            starts[first:end] |= stretches > 2 * takes


def _join_stretches(
    marks: list[pl.Series], file_starts: NDArray[np.int64], starts: NDArray[np.bool_]
) -> NDArray[np.int32]:
    """Each stretch's take: those with the same marks in the same file are one."""
    firsts = np.flatnonzero(starts)
    keys = pl.DataFrame([series.gather(firsts) for series in marks])
    unmarked = keys.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    # A stretch without a mark joins no other, as if it were a file of its own.
    files = np.where(unmarked, -firsts, np.searchsorted(file_starts, firsts, "right"))
    keys = keys.with_columns(file=files)
    earliest = pl.col("index").min().over(keys.columns)
    ranks = keys.with_row_index().select(earliest.rank("dense")).to_series()
    return ranks.to_numpy().astype(np.int32) - 1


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
        if np.count_nonzero(steps > 0) >= max(1, np.count_nonzero(steps < 0) * 5):
            return times
    return None


def _in_seconds(column: Column) -> NDArray[np.float64] | None:
    """None where the unit is unknown: a guessed rate would raise false alarms on the robot."""
    values, name = column.numbers, words(column.name)
    for word in name:
        if word in SECONDS_PER_UNIT:
            return values * SECONDS_PER_UNIT[word]
    steps = np.diff(values)
    steps = steps[steps > 0]
    if not len(steps):
        return None
    if "ticks" not in name and (unit := unix_unit(np.nanmin(values))):
        return values * unit
    step = float(np.median(steps))
    if name == ["timestamp"] and 1 <= step < 1000:  # Edge Impulse counts milliseconds.
        return values * 1e-3
    return values.copy() if step < 1 and name[0] in ("time", "timestamp", "t", "zeit") else None


def _time_of_day(moments: pl.Series) -> NDArray[np.float64]:
    """Seconds from the first midnight. Dates are passed over, since their order is unclear."""
    # In slices, since the extracted text takes several times the memory of the result.
    slices = (moments.slice(first, _SLICE_ROWS) for first in range(0, len(moments), _SLICE_ROWS))
    times = np.concatenate([_seconds_of_day(part) for part in slices])
    midnights = np.flatnonzero(np.diff(times) < -_DAY_S * 0.75)
    if len(midnights):
        times += np.searchsorted(midnights, np.arange(len(times))) * _DAY_S
    return times


def _seconds_of_day(moments: pl.Series) -> NDArray[np.float64]:
    hours, minutes, seconds, fraction = moments.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    times: NDArray[np.float64] = (
        hours.cast(pl.Float64) * 3600
        + minutes.cast(pl.Float64) * 60
        + seconds.cast(pl.Float64).fill_null(0)
        + ("0." + fraction).cast(pl.Float64).fill_null(0)
    ).to_numpy()
    return times


def is_newest_first(sheet: Sheet) -> bool:
    """Whether some clock runs backwards, and none forwards."""
    stamps = [] if sheet.stamps is None else [("", sheet.stamps)]
    named = [*zip(sheet.names, sheet.columns, strict=True), *stamps]
    backwards = False
    for cells in (cells for name, cells in named if _is_clock(name, cells)):
        steps = [*pairwise(_moments(cells[:_SAMPLE_ROWS]))]
        if sum(a < b for a, b in steps) * 2 > len(steps):
            return False
        steps += pairwise(_moments(cells[_SAMPLE_ROWS:][-_SAMPLE_ROWS:]))
        rises, falls = sum(a < b for a, b in steps), sum(a > b for a, b in steps)
        if rises > falls:
            return False
        backwards |= falls >= max(_FEWEST_TICKS - 1, rises * 10)
    return backwards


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
