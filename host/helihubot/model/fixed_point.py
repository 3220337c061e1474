"""Floats to fixed point on the laptop, rounded as the board rounds their decimal text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.model.parts import Sensor
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING


def to_steps(reading: float, power: float, places: int) -> int:
    """`reading` × 10 ** `places`, where `power` is 10 ** abs(`places`); or NO_READING."""
    size = abs(reading)
    scaled = size * power if places >= 0 else size / power
    if not scaled < MAX_FIXED + 1:
        return NO_READING
    steps = int(scaled + 0.5)
    if abs(scaled - steps) > 0.499999:
        # The product is inexact, but the float of the tie's decimal text can be had exactly.
        steps = int(scaled)
        tie = (steps + 0.5) / power if places >= 0 else (steps + 0.5) * power
        steps += size >= tie
    if steps > MAX_FIXED:
        return NO_READING
    return -steps if reading < 0 else steps


def steps_of(reading: float, places: int) -> int:
    return to_steps(float(reading), 10.0 ** abs(places), places)


def scaling(sensors: Sequence[Sensor]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The `powers` and `places` that `encode_row` takes."""
    places = np.array([sensor.places for sensor in sensors], np.int64)
    return np.array([float(10 ** abs(sensor.places)) for sensor in sensors]), places


def encode_row(
    readings: NDArray[np.float64],
    powers: NDArray[np.float64],
    places: NDArray[np.int64],
    fixed: NDArray[np.int32],
) -> None:
    whole = True
    for j in range(len(places)):
        steps = to_steps(readings[j], powers[j], places[j])
        fixed[j] = steps
        whole &= steps != NO_READING
    if not whole:
        for j in range(len(places)):
            fixed[j] = NO_READING


@compiled_in_place
def _encode_rows(
    values: NDArray[np.float64],
    powers: NDArray[np.float64],
    places: NDArray[np.int64],
    fixed: NDArray[np.int32],
) -> None:
    for row in range(len(values)):
        encode_row(values[row], powers, places, fixed[row])


def encode(values: NDArray[np.float64], sensors: Sequence[Sensor]) -> NDArray[np.int32]:
    """Rows of readings in fixed point, neither range-checked nor clamped."""
    fixed = np.empty(values.shape, np.int32)
    _encode_rows(values, *scaling(sensors), fixed)
    return fixed
