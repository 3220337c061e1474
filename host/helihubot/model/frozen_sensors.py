"""Learns from the training readings how long a sensor may stand still before it is frozen."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.model.parameters import Parameters, Sensor
from helihubot.model.tables import empty_runs
from helihubot.shared.perceptron_fixed import NO_READING
from helihubot.shared.perceptron_runs import ALL, FROZEN, NONE, count_runs, forget_runs

Flags = NDArray[np.bool_]
Model = TypeVar("Model", bound=Parameters)

# A shorter run may be chance, even if it fills a short window.
_SHORTEST_REST = 16
# The share of readings that may lie beyond the level at which a sensor saturates.
_BEYOND_SATURATION = 0.001
# A sensor is frozen after so many times its longest run in training, plus some readings.
_USUAL_FACTOR, _LEAST_FACTOR, _SLACK = 3, 2, 5


def with_run_limits(
    model: Model, fixed: NDArray[np.int32], takes: NDArray[np.integer], seen: Flags | None = None
) -> Model:
    """`model`, refusing runs of equal readings unlike any among the `seen` rows of `fixed`."""
    if not model.window:
        return model
    size = model.window.size
    kept = np.ones(len(fixed), bool) if seen is None else seen.copy()
    for j in model.checked_sensors:
        kept &= (model.sensors[j].low <= fixed[:, j]) & (fixed[:, j] <= model.sensors[j].high)
    rows = np.flatnonzero(kept)
    if len(rows) < size:
        return model
    breaks = np.r_[True, (np.diff(rows) > 1) | (np.diff(takes[rows]) != 0), True]
    sensors, row_changes = list(model.sensors), breaks.copy()
    for j, sensor in enumerate(model.sensors):
        column = fixed[rows, j]
        changes = breaks | np.r_[True, column[1:] != column[:-1], True]
        row_changes |= changes
        if j in model.checked_sensors:
            sensors[j] = _with_limit(sensor, column, changes, breaks, size)
    lengths, rests = _runs(row_changes, breaks, size)
    max_row_run = 0 if rests.any() else _limit(int(lengths.max()), size)
    return replace(model, sensors=tuple(sensors), max_row_run=max_row_run)


def frozen_rows(model: Parameters, fixed: NDArray[np.int32], takes: NDArray[np.integer]) -> Flags:
    """Rows × sensors: those that the board would name as frozen. A missing row has none."""
    culprits = np.full(len(fixed), NONE, np.int32)
    if runs := empty_runs(model):
        _find_frozen(fixed, takes, np.array(runs, np.int32), culprits)
    culprits[fixed[:, 0] == NO_READING] = NONE
    return np.asarray((culprits[:, None] == np.arange(fixed.shape[1])) | (culprits == ALL)[:, None])


@compiled_in_place
def _find_frozen(fixed: Any, takes: Any, runs: Any, culprits: Any) -> None:
    for row in range(len(fixed)):
        if row and takes[row] != takes[row - 1]:
            forget_runs(runs)
        count_runs(runs, fixed[row])
        culprits[row] = runs[FROZEN]


def _runs(changes: Flags, breaks: Flags, size: int) -> tuple[NDArray[np.intp], Flags]:
    """Each run's length, and whether it is a rest: one that the model has learned to answer."""
    edges = np.flatnonzero(changes)
    lengths = np.diff(edges)
    whole_take = breaks[edges[:-1]] & breaks[edges[1:]]
    return lengths, (lengths >= size) & (whole_take | (lengths >= _SHORTEST_REST))


def _with_limit(
    sensor: Sensor, column: NDArray[np.int32], changes: Flags, breaks: Flags, size: int
) -> Sensor:
    lengths, rests = _runs(changes, breaks, size)
    rests_low = rests_high = None
    if rests.any():
        levels = column[changes[:-1]]
        bottom, top = np.quantile(column, [_BEYOND_SATURATION, 1 - _BEYOND_SATURATION])
        between = np.ones(len(levels), bool)
        if len(low := levels[rests & (levels <= bottom)]):
            rests_low = int(low.max())
            between &= levels > rests_low
        if len(high := levels[rests & (levels >= top)]):
            rests_high = int(high.min())
            between &= levels < rests_high
        # It rests at other levels too, or was hardly seen at any other: it may rest anywhere.
        if rests[between].any() or np.count_nonzero(between) < max(size, _SHORTEST_REST):
            return sensor
        lengths = lengths[between]
    max_run = _limit(int(lengths.max()), size)
    return replace(sensor, max_run=max_run, rests_low=rests_low, rests_high=rests_high)


def _limit(longest: int, size: int) -> int:
    """The usual limit; or down to the least, if then no frozen window gets an answer."""
    usual, least = _USUAL_FACTOR * longest + _SLACK, _LEAST_FACTOR * longest + _SLACK
    return size - 1 if least < size <= usual else usual
