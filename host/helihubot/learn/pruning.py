"""Ranks inputs and units by how much the neurons would miss them."""

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.rules import Floats, leads, net_inputs

_RIDGE = 0.01


def by_importance(X: Floats, weights: Floats, spared: int = 0) -> NDArray[np.intp]:
    """The columns of `X`, the most important first. The last `spared` of them go before all.

    This takes away, one at a time, the column whose part in the net inputs the others can best take
    over. Of two columns that say the same, one therefore goes early and the other stays.
    """
    # Close calls count most: elsewhere the net inputs may move without changing an answer.
    closeness = np.exp(-leads(net_inputs(weights, X))).astype(np.float32)
    weighted = (X - closeness @ X / closeness.sum()) * np.sqrt(closeness)[:, None]
    overlap = (weighted.T @ weighted).astype(float) / closeness.sum()
    inverse = np.linalg.inv(overlap + _RIDGE * np.eye(len(overlap)))
    w = weights[:, 1:].astype(float)
    left = list(range(X.shape[1] - spared))
    dropped = []
    while left:
        losses = (w[:, left] ** 2).sum(axis=0) / inverse[left, left]
        column = left.pop(int(losses.argmin()))
        dropped.append(column)
        takeover = inverse[column] / inverse[column, column]
        w -= np.outer(w[:, column], takeover)
        inverse -= np.outer(inverse[column], takeover)
    return np.array([*range(X.shape[1] - spared, X.shape[1]), *reversed(dropped)], np.intp)
