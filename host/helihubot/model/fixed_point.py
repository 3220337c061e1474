"""Floats to fixed point on the laptop, rounded as the board rounds their decimal text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.model.parts import Sensor
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING


def to_steps(reading: float, up: float, down: float) -> int:
    """`reading` × `up` / `down`, of which one is a power of ten and the other 1; or NO_READING."""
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
