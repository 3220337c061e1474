"""Tells a sensor's rare dropouts and glitches from the readings of a rare class.

A glitch is a rare reading that the range of the other readings would refuse, and that no class
accounts for. So the range grows from the middle of the readings for as long as it finds more.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import thinned
from helihubot.learn.rules import Floats
from helihubot.model.parameters import Sensor, Window
from helihubot.model.ranges import (
    fit_sensors,
    levels_of,
    nearest_to_zero,
    refusing,
    sorted_samples,
    well_clear_of_zero,
)

_FEWEST_ROWS = 12  # Among fewer, any reading may be the one that sets the range.
_ROWS_TO_LOOK_AT = 4096
_HANDFUL = 6  # So many outliers count as rare, however short the recording.
# So many rows beside a gap, within its own width, show that it is no chance. Zeros that only one
# class has may well be readings, so they take more.
_CROWD, _CROWD_FOR_ONE_CLASS = 4, 30
# A fault repeats a few codes, and may be this common. Readings that vary must be much rarer.
_MOST_CODES, _SHARE_OF_CODES, _SHARE_OF_OTHERS = 3, 0.05, 0.002
_NO_ECHO = (0, -1, -2)  # What drivers return for a failed reading.
_FULL_SCALE = (1023, 4095, 65535)  # Of converters with 10, 12 and 16 bits.
# With fewer different readings, as from a switch, their span says little about the next one.
_FEWEST_LEVELS, _SPANS_WITH_FEW_LEVELS = 10, 100
_TAIL_REACH = 8  # Where levels thin out, the next may lie this many widths of the last few away.
# A gap above zero marks dropouts if it is most of the way to the readings, and shows in their span.
_WIDE_GAP, _FINE_GAP = 0.6, 1 / 500
_MOSTLY = 0.8  # Glitches strike any class, so outliers that lie this much in one are readings.
# Knocks are real if a class has this many, in this share of its windows. They take this many
# different readings, or else are this many times rarer in another class.
_FEWEST_KNOCKS, _SHARE_KNOCKED, _KINDS_OF_KNOCK, _RARER_ELSEWHERE = 5, 0.25, 3, 8
_RARE_CLASS = 0.01  # Of all rows. Clamps are set by quantiles, which would pass it over.
_RESTING = 0.3  # A sensor that reads zero in this share of the rows rests there.


class SoundReadings(NamedTuple):
    # With ranges that no glitch has set.
    sensors: tuple[Sensor, ...]
    # For each row of the table, whether it is usable and has no glitch.
    rows: NDArray[np.bool_]
    glitched_sensors: frozenset[int]
    cautions: list[str]


def sound_readings(
    table: Table,
    usable: NDArray[np.bool_],
    ranges: Mapping[str, tuple[float, float]],
    window: Window | None = None,
    *,
    as_given: bool = False,
) -> SoundReadings:
    """Where every new model gets its ranges. A range that the user states decides what is real.

    `as_given` is for weights that were fitted to every row: no sound reading is then clamped.
    """
    which = slice(None) if usable.all() else usable  # Spares copies of big data.
    values, targets = table.values[which], table.targets[which]
    bounds = _glitch_limits(values, targets, window.size if window else 1)
    sound, glitches = usable.copy(), {}
    for j, (name, (below, above)) in enumerate(zip(table.sensors, bounds, strict=True)):
        if name not in ranges and np.isfinite([below, above]).any():
            column = table.values[:, j]
            glitched = usable & ((column <= below) | (column >= above))
            sound &= ~glitched
            glitches[j] = np.unique(column[glitched])
    if not sound.any():
        raise DataError("every row has a dropout or glitch. Mend the rows, or state --range.")
    cautions = []
    if glitches:
        values, targets = table.values[sound], table.targets[sound]
        note = _glitch_note(table, glitches, int(usable.sum()) - len(values))
        cautions.append(
            f"{'The model refuses' if as_given else 'Found' if window else 'Left out'} {note}"
        )
    rare = np.bincount(targets) < _RARE_CLASS * len(targets)
    unclamped = values if as_given else values[rare[targets]]
    sensors = list(fit_sensors(values, table.sensors, ranges, window, unclamped))
    for j in glitches:
        sensors[j] = refusing(sensors[j], *bounds[j])
    for sensor, column in zip(sensors, values.T, strict=True):
        if not sensor.stated and _SHARE_OF_CODES < (share := _share_of_failures(column)) < _RESTING:
            cautions.append(
                f"{sensor.name!r} drops to zero or below in {share:.0%} of the rows, which is too "
                "often to leave out, so a dead sensor would be accepted. If those are failed "
                "readings, state the sensor's range with --range."
            )
    return SoundReadings(tuple(sensors), sound, frozenset(glitches), cautions)


def _glitch_note(table: Table, glitches: Mapping[int, Floats], count: int) -> str:
    where = []
    for j, readings in glitches.items():
        shown = ", ".join(f"{x:.10g}" for x in readings[:3]) + ", ..." * (len(readings) > 3)
        where.append(f"{table.sensors[j]!r} at {shown}")
    more = f"; {len(where) - 3} more sensors" if len(where) > 3 else ""
    return (
        f"{count:,} {'row' if count == 1 else 'rows'} with a dropout or glitch "
        f"({'; '.join(where[:3])}{more}). Such readings lie outside the accepted range. "
        "If they are real, state the sensor's range with --range."
    )


def _glitch_limits(
    values: Floats, targets: NDArray[np.int32], window_size: int
) -> list[tuple[float, float]]:
    """For each sensor, its nearest glitch below and above the real readings, or infinity."""
    limits = [(-math.inf, math.inf)] * values.shape[1]
    if len(values) >= _FEWEST_ROWS:
        for j, sample in enumerate(sorted_samples(values)):
            if _usual(sample, *_middle(sample), _CROWD) != (sample[0], sample[-1]):
                limits[j] = _limits(np.ascontiguousarray(values[:, j]), targets, window_size)
    return limits


def _share_of_failures(column: Floats) -> float:
    """The share of readings that look like dropouts, however many they are."""
    ordered = np.sort(thinned(column, _ROWS_TO_LOOK_AT))
    levels = levels_of(ordered)
    count = _dropouts(ordered, levels, 3 * _CROWD)
    return float(np.mean(ordered < levels[count])) if levels[0] in _NO_ECHO else 0.0


def _limits(column: Floats, targets: NDArray[np.int32], window_size: int) -> tuple[float, float]:
    ordered = np.sort(column)
    real = _middle(ordered)
    crowd = _CROWD if len(np.unique(targets[column <= 0])) > 1 else _CROWD_FOR_ONE_CLASS
    while True:
        least, most = _usual(ordered, *real, crowd)
        below, above = np.flatnonzero(column < least), np.flatnonzero(column > most)
        found = [x for rows in (below, above) for x in _real(rows, column, targets, window_size)]
        if not found:
            return column[below].max(initial=-math.inf), column[above].min(initial=math.inf)
        real = min(least, *found), max(most, *found)


def _middle(ordered: Floats) -> tuple[float, float]:
    rare = max(int(len(ordered) * _SHARE_OF_CODES), min(_HANDFUL, len(ordered) // 6))
    return ordered[rare], ordered[-1 - rare]


def _usual(ordered: Floats, least: float, most: float, crowd: int) -> tuple[float, float]:
    """The least and the most of the readings that follow on from those between these two."""
    levels = levels_of(ordered)
    first, last = levels.searchsorted([least, most])
    if first == last:  # A sensor that mostly rests at one value has no span to judge by.
        return levels[0], levels[-1]
    bottom = min(first, _dropouts(ordered, levels, crowd))
    top = max(last, len(levels) - 1 - _stuck_high(levels))
    while True:
        inside = levels[first : last + 1]
        down, up = _reach(inside), _reach(inside[::-1])
        grown = (
            max(bottom, levels.searchsorted(inside[0] - down)),
            min(top, levels.searchsorted(inside[-1] + up, "right") - 1),
        )
        if grown == (first, last):
            return levels[first], levels[last]
        first, last = grown


def _reach(levels: Floats) -> float:
    """How far beyond the first of these levels the next may lie: further where they thin out."""
    span = abs(float(levels[-1]) - float(levels[0]))
    if len(levels) < _FEWEST_LEVELS:
        return _SPANS_WITH_FEW_LEVELS * span
    return max(span, _TAIL_REACH * abs(float(levels[_FEWEST_LEVELS - 1]) - float(levels[0])))


def _dropouts(ordered: Floats, levels: Floats, crowd: int) -> int:
    """How many of the lowest levels lie at or near zero, cut off from the rest."""
    for count in range(min(_HANDFUL, len(levels) - 3), 0, -1):
        low, rest = levels[:count], levels[count:]
        if rest[0] <= 0:
            continue
        if low[-1] < nearest_to_zero(rest) and well_clear_of_zero(rest):
            return count
        span = ordered[len(ordered) * 9 // 10] - rest[0]
        if low[-1] in _NO_ECHO and np.isin(low[low > -span], _NO_ECHO).all():
            gap = rest[0] - np.diff(rest).min()
            failed, beside = ordered.searchsorted([rest[0], rest[0] + gap])
            # Few rows leave gaps by chance, but a finely divided sensor seldom hits a code so.
            unlikely = failed <= _HANDFUL and gap > max(_WIDE_GAP * rest[0], _FINE_GAP * span)
            if unlikely or (gap > _WIDE_GAP * rest[0] and beside - failed >= crowd):
                return count
    return 0


def _stuck_high(levels: Floats) -> bool:
    """Whether the highest level is a converter's full scale, cut off from the rest."""
    if levels[-1] not in _FULL_SCALE or len(levels) <= _FEWEST_LEVELS:
        return False
    return well_clear_of_zero(levels[-1] - levels[-2:-6:-1])


def _real(
    rows: NDArray[np.intp], column: Floats, targets: NDArray[np.int32], window_size: int
) -> list[float]:
    """Typical real readings among these outlying rows; none if all are glitches."""
    if not len(rows):
        return []
    readings, classes = column[rows], targets[rows]
    levels, counts = np.unique(readings, return_counts=True)
    codes = levels[counts.argsort()[-_MOST_CODES:]]
    varied = readings[~np.isin(readings, codes)]
    if len(varied) > max(_HANDFUL, len(column) * _SHARE_OF_OTHERS):
        return [_median(varied)]

    sizes = np.bincount(targets)
    hits = np.bincount(classes, minlength=len(sizes))
    # The share of each class's examples that hold such a row.
    apart = np.diff(rows, prepend=-window_size - 1)
    shares = np.bincount(classes, apart.clip(max=window_size), len(sizes)) / sizes.clip(min=1)
    real = []
    for target in np.flatnonzero(hits):
        own = readings[classes == target]
        kinds, events = len(np.unique(own)), np.count_nonzero(apart[classes == target] > 1)
        lives_there = 2 * hits[target] >= sizes[target]
        alone_there = kinds > _HANDFUL and hits[target] >= _MOSTLY * len(rows)
        # A knock is one row in a window. If it always reads the same, other classes must lack it.
        knocks = events >= _FEWEST_KNOCKS and shares[target] >= _SHARE_KNOCKED
        lacked = events > _HANDFUL and _RARER_ELSEWHERE * shares.min() < shares[target]
        telling = (kinds >= _KINDS_OF_KNOCK or lacked) and _median(own) not in _NO_ECHO
        if lives_there or alone_there or (knocks and telling):
            real.append(_median(own))
    return real


def _median(readings: Floats) -> float:
    """One of the readings, never the mean of two."""
    return float(np.sort(readings)[(len(readings) - 1) // 2])
