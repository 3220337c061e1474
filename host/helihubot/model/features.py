"""From readings to a model's inputs on the laptop: fixed point, range check and window."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.model.inputs import all_inputs
from helihubot.model.loop import loop_of
from helihubot.model.parameters import Input, Sensor, Window, sensors_read
from helihubot.model.stages.range_check import RangeCheck, entry_arrays
from helihubot.model.stages.window import SlidingWindow, window_arrays
from helihubot.model.tables import plan_for, window_gates
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING
from helihubot.shared.perceptron_window import DUE, restart

_LOOP = loop_of([RangeCheck, SlidingWindow], windowed=True)
_take_row = _LOOP.take_row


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


def scaling(sensors: Sequence[Sensor]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The `ups` and `downs` that `encode_row` takes."""
    ups, downs = np.array([_up_and_down(sensor.places) for sensor in sensors]).T.copy()
    return ups, downs


def encode_row(
    readings: NDArray[np.float64],
    ups: NDArray[np.float64],
    downs: NDArray[np.float64],
    fixed: NDArray[np.int32],
) -> None:
    largest = 0
    for j in range(len(ups)):
        steps = to_steps(readings[j], ups[j], downs[j])
        fixed[j] = steps
        largest = max(largest, steps)
    if largest == NO_READING:
        for j in range(len(ups)):
            fixed[j] = NO_READING


@compiled_in_place
def _encode_rows(
    values: NDArray[np.float64],
    ups: NDArray[np.float64],
    downs: NDArray[np.float64],
    fixed: NDArray[np.int32],
) -> None:
    for row in range(len(values)):
        encode_row(values[row], ups, downs, fixed[row])


def encode(values: NDArray[np.float64], sensors: Sequence[Sensor]) -> NDArray[np.int32]:
    """Rows of readings in fixed point, neither range-checked nor clamped."""
    fixed = np.empty(values.shape, np.int32)
    _encode_rows(values, *scaling(sensors), fixed)
    return fixed


def refused(fixed: NDArray[np.int32], sensors: Sequence[Sensor]) -> NDArray[np.bool_]:
    """For each row, whether a reading lies outside its sensor's accepted range."""
    low, high = np.array([(sensor.low, sensor.high) for sensor in sensors]).T
    return np.asarray(((fixed < low) | (fixed > high)).any(axis=1))


def window_features(
    fixed: NDArray[np.int32],
    takes: NDArray[np.int32],
    sensors: Sequence[Sensor],
    window: Window,
    inputs: Sequence[Input] | None = None,
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Each due window's `inputs` (by default `all_inputs`), and the row at which it ends.

    A window never spans two takes. One in which those inputs read a refused reading is left out.
    """
    inputs = inputs or all_inputs(len(sensors), window)
    plan, read = plan_for(inputs, sensors, window), sensors_read(inputs)
    starts = np.r_[0, np.flatnonzero(takes[1:] != takes[:-1]) + 1, len(takes)]
    most = int(((np.diff(starts) - window.size) // window.hop + 1).clip(min=0).sum())
    features, ends = np.empty((most, len(inputs)), np.int32), np.empty(most, np.int64)
    gates = window_gates(sensors, read)
    arrays = _LOOP.arrays(entry_arrays(gates) | window_arrays(inputs, sensors, window))
    work = tuple(arrays.values()), arrays["window"], arrays["values"], np.array(plan.columns)
    count = _slide(fixed, starts, work, features, ends)
    return features[:count], ends[:count]


@compiled_in_place
def _slide(fixed: Any, starts: Any, work: Any, features: Any, ends: Any) -> int:
    arrays, window, values, columns = work
    count = 0
    for take in range(len(starts) - 1):
        restart(window)
        for row in range(starts[take], starts[take + 1]):
            if _take_row(fixed[row], arrays) == DUE:
                for j in range(len(columns)):
                    features[count, j] = values[columns[j]]
                ends[count] = row
                count += 1
    return count
