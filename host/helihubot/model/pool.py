"""Thousands of candidate inputs over many windows, in the board's integers.

`windows` are fixed-point readings, indexed by window, sensor and time, oldest first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.model.features import window_features
from helihubot.model.inputs import KINDS
from helihubot.model.kind import part_edges
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.model.patterns import PATTERN, positions
from helihubot.shared.perceptron_patterns import NEWEST_TAP

Integers = NDArray[np.int32]

# Patterns are counted in so many windows side by side, which vector instructions do at once.
_LANES = 64


def pool_features(
    windows: Integers, sensors: Sequence[Sensor], inputs: Sequence[Input]
) -> Integers:
    """A row for each window, and a column for each input."""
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
