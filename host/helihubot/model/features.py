"""From readings to a model's inputs on the laptop: fixed point, range check and window.

`windows` are fixed-point readings, indexed by window, sensor and time, oldest first.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import argument_names, compiled_in_place, written
from helihubot.model.inputs import KINDS, all_inputs
from helihubot.model.kind import Routine, part_edges
from helihubot.model.loop import as_array
from helihubot.model.parameters import Input, Sensor, Window, sensors_read
from helihubot.model.patterns import PATTERN, positions
from helihubot.model.program import Buffer, function_source
from helihubot.model.tables import plan_for
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING
from helihubot.shared.perceptron_patterns import NEWEST_TAP
from helihubot.shared.perceptron_window import END, LONGEST_GAP, SIZE, new_window, push

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.int32]

# Patterns are counted in so many windows side by side, which vector instructions do at once.
_LANES = 64


def to_steps(reading: float, up: float, down: float) -> int:
    """`reading` × `up` / `down`, of which one is a power of ten and the other 1; or NO_READING.

    It is rounded as the board rounds the reading's decimal text.
    """
    size = abs(reading)
    scaled = size * (up / down)
    below = int(scaled if scaled < NO_READING else NO_READING)
    # The product is inexact, but the float of the tie's decimal text can be had exactly.
    steps = below + (size >= (below + 0.5) * down / up)
    signed = -steps if reading < 0 else steps
    return signed if steps <= MAX_FIXED else NO_READING


def _up_and_down(places: int) -> tuple[float, float]:
    return float(10 ** max(places, 0)), float(10 ** max(-places, 0))


def steps_of(reading: float, places: int) -> int:
    return to_steps(float(reading), *_up_and_down(places))


def scaling(sensors: Sequence[Sensor]) -> tuple[Floats, Floats]:
    """The `ups` and `downs` that `encode_row` takes."""
    ups, downs = np.array([_up_and_down(sensor.places) for sensor in sensors]).T.copy()
    return ups, downs


def encode_row(readings: Floats, ups: Floats, downs: Floats, fixed: Integers) -> None:
    largest = 0
    for j in range(len(ups)):
        steps = to_steps(readings[j], ups[j], downs[j])
        fixed[j] = steps
        largest = max(largest, steps)
    if largest == NO_READING:
        for j in range(len(ups)):
            fixed[j] = NO_READING


@compiled_in_place
def _encode_rows(values: Floats, ups: Floats, downs: Floats, fixed: Integers) -> None:
    for row in range(len(values)):
        encode_row(values[row], ups, downs, fixed[row])


def encode(values: Floats, sensors: Sequence[Sensor]) -> Integers:
    """Rows of readings in fixed point, neither range-checked nor clamped."""
    fixed = np.empty(values.shape, np.int32)
    _encode_rows(values, *scaling(sensors), fixed)
    return fixed


def refused(fixed: Integers, sensors: Sequence[Sensor]) -> Flags:
    """For each row, whether a reading lies outside its sensor's accepted range."""
    low, high = np.array([(sensor.low, sensor.high) for sensor in sensors]).T
    return np.asarray(((fixed < low) | (fixed > high)).any(axis=1))


def bridged(bad: Flags, takes: NDArray[np.integer], window: Window) -> Flags:
    """Those of the bad rows for which the board takes the last good one."""
    rows, flags = np.flatnonzero(bad), np.zeros(len(bad), bool)
    first = np.searchsorted(takes, takes[rows])
    count = 1 + np.arange(len(rows)) - rows.searchsorted(np.maximum(rows + 1 - window.size, first))
    good = last_good(bad)[rows]
    flags[rows] = (good >= np.maximum(first, rows - LONGEST_GAP)) & (count <= window.max_bridged)
    return flags


def last_good(bad: Flags) -> NDArray[np.intp]:
    """For each row: itself, the last good one before it, or -1."""
    return np.maximum.accumulate(np.where(bad, -1, np.arange(len(bad))))


def window_features(
    fixed: Integers,
    takes: Integers,
    sensors: Sequence[Sensor],
    window: Window,
    inputs: Sequence[Input] | None = None,
) -> tuple[Integers, NDArray[np.int64]]:
    """Each due window's `inputs` (by default `all_inputs`), and the row at which it ends.

    A window never spans two takes. One in which those inputs read a refused reading is left out.
    """
    inputs = inputs or all_inputs(len(sensors), window)
    plan, read = plan_for(inputs, sensors, window), list(sensors_read(inputs))
    starts = np.r_[0, np.flatnonzero(takes[1:] != takes[:-1]) + 1, len(takes)]
    counts = ((np.diff(starts) - window.size) // window.hop + 1).clip(min=0)
    firsts = starts[:-1] + window.size - 1 - window.hop * (counts.cumsum() - counts)
    ends = firsts.repeat(counts) + window.hop * np.arange(counts.sum())
    fixed, sensors = fixed[:, read], [sensors[j] for j in read]
    bad = np.flatnonzero(refused(fixed, sensors))
    ends = ends[bad.searchsorted(ends + 1) == bad.searchsorted(ends + 1 - window.size)]
    rows = np.pad(_levels(fixed[:, :, None], sensors)[:, :, 0], ((0, 0), (1, 0)))
    values = np.empty((len(ends), plan.width), np.int32)
    for routine, jobs, words in plan.calls:
        fields = new_window(window.size, window.hop, len(read))
        arrays = Buffer(fields[END], tuple(fields)), jobs, Buffer(words)
        _sliding(routine)(rows, ends, *map(as_array, arrays), values)
    return values.take(plan.columns, axis=1), ends


@cache
def _sliding(routine: Routine) -> Callable[..., None]:
    """Each routine is compiled alone, so that training waits only for those that it tries."""
    functions = {x.__name__: x for x in (routine.each_reading, routine.when_due) if x}
    *each, due = (f"{name}({', '.join(argument_names(x))})" for name, x in functions.items())
    body = [
        "for k in range(len(ends)):",
        "    for row in range(max(ends[k] - window[SIZE], ends[k - 1] if k else -1), ends[k]):",
        *(f"        {line}" for line in ("push(window, rows[row + 1], 1)", *each)),
        "    values = results[k]",
        f"    {due}",
    ]
    source = function_source("slide", "rows, ends, window, jobs, state, results", body)
    return compiled_in_place(written(source, {**functions, "push": push, "SIZE": SIZE}))


def pool_features(
    windows: Integers, sensors: Sequence[Sensor], inputs: Sequence[Input]
) -> Integers:
    """Thousands of candidate inputs at once: a row for each window, and a column for each input."""
    levels = _levels(windows, sensors)
    features = np.empty((len(levels), len(inputs)), np.int32)
    is_pattern = np.array([KINDS[x.statistic] is PATTERN for x in inputs], bool)
    for fill, chosen in ((_fill_patterns, is_pattern), (_fill_others, ~is_pattern)):
        if len(columns := np.flatnonzero(chosen)):
            fill(levels, sensors, [inputs[j] for j in columns.tolist()], columns, features)
    return features


def pattern_responses(
    windows: Integers, sensors: Sequence[Sensor], patterns: Sequence[Input]
) -> list[Integers]:
    """What each pattern compares with its threshold, all along the window of the same index."""
    responses = []
    for levels, x in zip(_levels(windows, sensors), patterns, strict=True):
        signal, count = levels[x.sensor] + x.factor * levels[x.sensors[-1]], len(levels[0])
        starts = x.step * np.arange(NEWEST_TAP + 1)
        taps = signal[starts[:, None] + np.arange(positions(x, count))]
        responses.append((3 * taps[list(x.taps)].sum(axis=0) - taps.sum(axis=0)).astype(np.int32))
    return responses


def _levels(windows: Integers, sensors: Sequence[Sensor]) -> Integers:
    low, high = np.array([(s.clamp_low, s.clamp_high) for s in sensors], np.int32).T[:, :, None]
    return np.ascontiguousarray(np.clip(windows, low, high) - low, np.int32)


def _fill_others(
    levels: Integers, sensors: Sequence[Sensor], inputs: list[Input], columns: Any, features: Any
) -> None:
    count, _, size = levels.shape
    lows = np.array([x.clamp_low for x in sensors], np.int32)
    fixed = np.add(levels.swapaxes(1, 2), lows, order="C").reshape(-1, len(sensors))
    takes = np.arange(count, dtype=np.int32).repeat(size)
    features[:, columns] = window_features(fixed, takes, sensors, Window(size, size), inputs)[0]


def _fill_patterns(
    levels: Integers, sensors: Sequence[Sensor], inputs: list[Input], columns: Any, features: Any
) -> None:
    size = levels.shape[2]
    rows = [
        (
            *(x.sensor, x.sensors[-1], x.factor, x.step, *x.taps, x.threshold),
            *(*part_edges(x, positions(x, size)), column),
        )
        for x, column in zip(inputs, columns.tolist(), strict=True)
    ]
    table = np.array(sorted(rows), np.int32)
    scratch = tuple(np.zeros((size, _LANES), np.int32) for _ in range(4))
    _count_patterns(levels, table, scratch, features)


@compiled_in_place
def _count_patterns(levels: Any, table: Any, scratch: Any, features: Any) -> None:
    """The table is sorted, so neighbours share their signal, their sums of nine or their filter."""
    signal, totals, responses, counts = scratch
    size = levels.shape[2]
    for first in range(0, len(levels), _LANES):
        lanes = min(_LANES, len(levels) - first)
        for p in range(len(table)):
            sensor, other, factor, step, a, b, c, threshold, start, end, column = table[p]
            shared = 0
            while p and shared < 7 and table[p, shared] == table[p - 1, shared]:
                shared += 1
            if shared < 3:
                for n in range(lanes):
                    for t in range(size):
                        signal[t, n] = (
                            levels[first + n, sensor, t] + factor * levels[first + n, other, t]
                        )
            if shared < 4:
                for t in range(size - NEWEST_TAP * step):
                    for n in range(_LANES):
                        totals[t, n] = 0
                    for tap in range(NEWEST_TAP + 1):
                        _add(totals[t], signal[t + tap * step])
            if shared < 7:
                for t in range(size - NEWEST_TAP * step):
                    taps = signal[t + a * step], signal[t + b * step], signal[t + c * step]
                    _respond(responses[t], taps, totals[t])
            for n in range(_LANES):
                counts[0, n] = 0
            for t in range(start, end):
                _count(counts[0], responses[t], threshold)
            for n in range(lanes):
                features[first + n, column] = counts[0, n]


def _add(totals: Any, signal: Any) -> None:
    for n in range(len(totals)):
        totals[n] += signal[n]


def _respond(responses: Any, taps: Any, totals: Any) -> None:
    a, b, c = taps
    for n in range(len(responses)):
        responses[n] = 3 * (a[n] + b[n] + c[n]) - totals[n]


def _count(counts: Any, responses: Any, threshold: Any) -> None:
    for n in range(len(counts)):
        counts[n] += responses[n] > threshold
