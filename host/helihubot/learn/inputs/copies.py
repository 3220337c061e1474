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
from helihubot.shared.perceptron_fixed import MAX_FIXED

Windows = NDArray[np.int32]
Rotations = NDArray[np.float64]

# In degrees: about as far as a strap slips, or as two people's grips differ.
USUAL_TILT = 30
_MOST_SHIFT = 0.1  # Of the window.
# Wider limits blur the classes that differ by pace or by strength alone.
_MOST_STRETCH, _MOST_GAIN = 1.16, 1.2
# Gestures do not, and people differ more. These name more of them, at a fifth of the false events.
_FOR_GESTURES = 1.25, 1.7


def warped(windows: Windows, random: np.random.Generator, gestures: bool = False) -> Windows:
    """A shifted, stretched and scaled copy of each, made of that window's readings alone."""
    count, _, size = windows.shape
    stretch, strength = _FOR_GESTURES if gestures else (_MOST_STRETCH, _MOST_GAIN)
    middle, (pace, shift, gain) = (size - 1) / 2, random.uniform(-1, 1, (3, count, 1, 1))
    times = middle + size * _MOST_SHIFT * shift + stretch**pace * (np.arange(size) - middle)
    # The nearest reading, since one between two would have less noise than any real one.
    taken = np.take_along_axis(windows, np.rint(times.clip(0, size - 1)).astype(np.intp), axis=2)
    levels = taken.mean(axis=2, keepdims=True)  # A stronger movement leaves gravity as it is.
    return np.asarray(np.rint(levels + (taken - levels) * strength**gain), np.int32)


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


def reaches(
    names: Sequence[str], readings: NDArray[np.float64], among: NDArray[np.bool_], tilt: float
) -> list[float]:
    """For each sensor, the most that a tilt can move its reading, `among` these rows."""
    found = np.zeros(len(names))
    for axes in triples(names) if tilt else ():
        longest = np.linalg.norm(readings[:, axes][among], axis=1).max()
        found[axes] = 2 * np.sin(np.radians(tilt) / 2) * longest
    return list(found)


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
        places = np.array([sensors[j].places for j in axes])
        in_steps = turns * 10.0 ** (places[:, None] - places)
        result[:, axes] = np.rint(in_steps @ windows[:, axes]).clip(-MAX_FIXED, MAX_FIXED)
    return result
