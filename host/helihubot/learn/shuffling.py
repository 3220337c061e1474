"""Shuffles the rows for an epoch. NumPy's own shuffle takes longer than the epoch does."""

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.learn.rules import Indices


def shuffled(rows: Indices, random: np.random.Generator) -> Indices:
    order = rows.copy()
    _fisher_yates(order, random.integers(2**32, size=len(rows), dtype=np.uint32))
    return order


@compiled_in_place
def _fisher_yates(order: Indices, draws: NDArray[np.uint32]) -> None:
    for last in range(1, len(order)):
        other = np.int64(draws[last]) * (last + 1) >> 32
        order[last], order[other] = order[other], order[last]
