"""Copies of windows as another day would give them: at another pace, and with the sensor turned.

Windows are windows × sensors × readings, in fixed point.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.errors import DataError
from helihubot.learn.options import Options
from helihubot.model.parameters import Sensor

Windows = NDArray[np.int32]
Rotations = NDArray[np.float64]

# In degrees: about as far as a strap slips, or as two people's grips differ.
USUAL_TILT = 30
_MOST_SHIFT = 0.1  # Of the window.
_MOST_STRETCH = 1.16


def warped(windows: Windows, random: np.random.Generator) -> Windows:
    """A shifted and stretched copy of each, made of that window's readings alone."""
    count, _, size = windows.shape
    middle = (size - 1) / 2
    paces = _MOST_STRETCH ** random.uniform(-1, 1, (count, 1, 1))
    shifts = size * random.uniform(-_MOST_SHIFT, _MOST_SHIFT, (count, 1, 1))
    times = (middle + shifts + paces * (np.arange(size) - middle)).clip(0, size - 1)
    # The nearest reading, since one between two would have less noise than any real one.
    return np.take_along_axis(windows, np.rint(times).astype(np.intp), axis=2)


def triples(names: Sequence[str]) -> list[list[int]]:
    """Where x, y and z of each instrument stand: names that differ in that letter alone."""
    where = {name.casefold(): j for j, name in enumerate(names)}
    found: list[list[int]] = []
    for name in where:
        for at in (k for k, letter in enumerate(name) if letter == "x"):
            own = [where.get(name[:at] + axis + name[at + 1 :], -1) for axis in "xyz"]
            if min(own) >= 0 and not any({*own} & {*other} for other in found):
                found.append(own)
    return found


def widest_tilt(names: Sequence[str], options: Options, usual: float = USUAL_TILT) -> float:
    """The tilt that was asked for, or else the `usual` one if these sensors can be turned."""
    if options.tilt == "auto":
        return usual if triples(names) else 0
    if options.tilt and not triples(names):
        raise DataError(
            f"--tilt turns sensors that are named as x, y and z, such as ax, ay and az, but these "
            f"are {listing(names)}. Rename the columns, or leave --tilt out."
        )
    return options.tilt


def rotations(degrees: NDArray[np.float64], random: np.random.Generator) -> Rotations:
    """A 3 × 3 matrix for each angle, about an axis of its own, by Rodrigues' formula."""
    axes = random.normal(size=(len(degrees), 1, 3))
    cross = np.cross(np.eye(3), axes / np.linalg.norm(axes, axis=2, keepdims=True))
    angles = np.radians(degrees)[:, None, None]
    return np.asarray(np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross)


def turned(windows: Windows, sensors: Sequence[Sensor], turns: Rotations) -> Windows:
    """Each window under its own matrix. All instruments sit on one board, and turn together."""
    result = windows.copy()
    for axes in triples([x.name for x in sensors]):
        places, low, high = np.array([(x.places, x.low, x.high) for x in sensors])[axes].T
        in_steps = turns * 10.0 ** (places[:, None] - places)
        result[:, axes] = np.rint(in_steps @ windows[:, axes]).clip(low[:, None], high[:, None])
    return result
