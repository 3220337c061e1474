"""The window's statistics for training, by the board's own arithmetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.model.parts import Sensor, Window
from helihubot.model.tables import window_gates
from helihubot.shared.perceptron_net import admit
from helihubot.shared.perceptron_window import (
    DUE,
    RINGS,
    STATISTICS,
    new_window,
    push,
    restart,
    summarise,
)


def empty_window(window: Window, sensors: Sequence[Sensor]) -> NDArray[np.int32]:
    state: Any = np.zeros(RINGS + len(sensors) * (1 + window.size), np.int32)
    new_window(window.size, window.hop, tuple(map(window.shift, sensors)), state)
    return state  # type: ignore[no-any-return]


def window_features(
    fixed: NDArray[np.int32], takes: NDArray[np.int32], sensors: Sequence[Sensor], window: Window
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Each due window's statistics, in the order of `all_inputs`, and the row at which it ends.

    A window never spans two takes, and one that holds a refused reading is left out.
    """
    starts = np.flatnonzero(np.r_[True, takes[1:] != takes[:-1], True])
    most = int(((np.diff(starts) - window.size) // window.hop + 1).clip(min=0).sum())
    features = np.empty((most, len(sensors) * len(STATISTICS)), np.int32)
    ends = np.empty(most, np.int64)
    gates = np.array(window_gates(sensors, range(len(sensors))), np.int32)
    x = np.zeros(1 + len(sensors), np.int32)
    count = _slide(fixed, starts, gates, x, empty_window(window, sensors), features, ends)
    return features[:count], ends[:count]


@compiled_in_place
def _slide(
    fixed: Any, starts: Any, gates: Any, x: Any, window: Any, features: Any, ends: Any
) -> int:
    count = 0
    for take in range(len(starts) - 1):
        restart(window)
        for row in range(starts[take], starts[take + 1]):
            if push(window, x, admit(fixed[row], gates, x)) == DUE:
                summarise(window, features[count])
                ends[count] = row
                count += 1
    return count
