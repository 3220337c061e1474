"""Teaches a window model to refuse a movement that is unlike those of the class that it names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.arrays import thinned
from helihubot.learn.novelty import Drift, fit_novelty
from helihubot.learn.rules import Floats
from helihubot.limits import MAX_WINDOW_INPUTS
from helihubot.model.features import Integers, pattern_responses, pool_features
from helihubot.model.inputs import all_inputs, fits, input_scale, part_inputs
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Novelty, Sensor, Window
from helihubot.shared.perceptron_novelty import BEYOND

# Of the detector's threshold. What is too small to be a movement must not make one unfamiliar.
# The level also changes with the grip.
_TREMOR, _GRIP, _LEVELS = 0.15, 0.6, ("mean", "min", "max")
# The furthest of the taught movements are slips, which would let any movement pass for familiar.
# So the limit is a multiple of the distance that this share of them passes.
_FURTHEST_SHARE, _ROOM_BEYOND, _LEAST_LIMIT = 0.1, 5, 1200
_ENOUGH_MOVEMENTS = 120  # Fewer show less of how gestures vary, and get more room.

# Waving shows as more crests and troughs than usual, of widths that are these shares of the window.
_CREST, _WINDOW_IN_STEPS, _USUAL = (3, 4, 5), (112, 56, 28), (0.05, 0.95)
_LEAST_CREST = 3  # Half a threshold high. A lower one may be a tremor.
_MOST_WINDOWS = 500
_MOST_BEYOND_STATISTICS = 96


class _DriftWithTremor(Drift):
    def __init__(self, model: Model, inputs: list[Input], windows: Integers) -> None:
        assert model.events
        readings = windows.swapaxes(1, 2).reshape(-1, len(model.sensors))
        super().__init__(inputs, model.sensors, model.window, readings)
        heights = list(map(Sensor.reading, model.sensors, model.events.thresholds))
        steps = [0 if x.taps else heights[x.sensor] / input_scale(model, x).step for x in inputs]
        self._tremors = (
            np.array([_GRIP if x.statistic in _LEVELS else _TREMOR for x in inputs]) * steps
        )

    def around(self, centres: Floats) -> Floats:
        return np.asarray(np.maximum(super().around(centres), self._tremors))


def with_novelty(
    model: Model, windows: Integers, folds: NDArray[np.integer], targets: Integers
) -> Model:
    """`windows` are in fixed point, by movement, sensor and time."""
    sensors, window = model.sensors, model.window
    assert window and model.events
    known, plain = [replace(x, centre=0) for x in model.inputs], all_inputs(len(sensors), window)
    inputs = novelty_inputs(sensors, window, windows, model.events.thresholds)
    room = MAX_WINDOW_INPUTS - len(set(known) - set(plain))
    inputs = inputs[: len(plain) + room]
    values, drift = (
        pool_features(windows, sensors, inputs),
        _DriftWithTremor(model, inputs, windows),
    )
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in set(folds) - {-1}]
    found = fit_novelty(values[None], targets, splits, drift)
    usual = np.quantile(found.held_out[0, folds >= 0], 1 - _FURTHEST_SHARE)
    factor = _ROOM_BEYOND * max(1, _ENOUGH_MOVEMENTS / len(values)) ** 0.5
    limit = min(max(int(factor * usual), _LEAST_LIMIT), BEYOND - 1)
    added = [x for x in inputs if x not in known]
    return replace(
        model,
        inputs=(*model.inputs, *added),
        weights=tuple((*row, *[0] * len(added)) for row in model.weights),
        novelty=Novelty(tuple(map((known + added).index, inputs)), found.prototypes, limit),
    )


def novelty_inputs(
    sensors: Sequence[Sensor],
    window: Window,
    windows: NDArray[np.int32] | None = None,
    thresholds: Sequence[int] = (),
) -> list[Input]:
    """Size, order and pace. Without `windows` and the detector's `thresholds`, only their cost."""
    parts = [x for x in part_inputs(len(sensors), window) if x.statistic == "part_mean"]
    finest = max((x.parts for x in parts), default=0)
    further = [x for x in parts if x.parts == finest]
    steps = sorted({max(1, round(window.size / n)) for n in _WINDOW_IN_STEPS if window.size > 8})
    for j, step in product(range(len(sensors)), steps):
        crest, low, high = Input(j, "pattern", taps=_CREST, step=step), -1, 1
        if windows is not None:
            some, least = thinned(windows, _MOST_WINDOWS), _LEAST_CREST * thresholds[j]
            low, high = np.quantile(pattern_responses(some, sensors, [crest] * len(some)), _USUAL)
            low, high = min(int(low), -least), max(int(high), least)
        further += replace(crest, threshold=low), replace(crest, threshold=high)
    further = [x for x in further if fits(x, sensors, window)][:_MOST_BEYOND_STATISTICS]
    return all_inputs(len(sensors), window) + further
