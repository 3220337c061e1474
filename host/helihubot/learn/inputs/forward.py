"""Forward selection: takes, one at a time, the input that lowers Adaline's cost the most."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.rules import Floats, Indices, total_decay

# Choosing under more decay than the fit favours inputs that are strong on their own, which last.
_MORE_DECAY = 2.5
# An input that costs ten times as much must gain this many times more. It is short of ten,
# because most of a high price is for arithmetic that later inputs share.
_GAIN_FOR_TENFOLD_PRICE = 2.5
# Each round compares so many inputs with each other and takes a few, which spares passes over X.
_SHORTLIST, _PER_ROUND = 200, 32


class Prices(NamedTuple):
    """For each column: its group, which shares arithmetic, and its price as the first of that group
    and as a later one. A column with an infinite price is passed over.
    """

    groups: NDArray[np.intp]
    first: Floats
    later: Floats


def forward_selection(
    X: Floats,
    targets: Indices,
    prices: Prices,
    count: int,
    decay: float,
    buy: Callable[[int], bool],
) -> list[int]:
    """Up to `count` columns of `X`, in the order in which they were taken.

    `buy` is asked before each is taken. If it refuses, the rest of that group is out too.
    """
    rows = len(X)
    Y = np.eye(targets.max() + 1, dtype=np.float32)[targets]
    means = np.ones(rows, np.float32) @ X / rows
    variances = np.einsum("ij,ij->j", X, X) / rows - means**2
    varying = variances > 1e-5 * means**2
    gains = np.where(varying, variances, np.inf) ** -0.5
    groups, power = prices.groups, -math.log10(_GAIN_FOR_TENFOLD_PRICE)
    worth, later_worth = varying * prices.first**power, prices.later**power
    # For each standardised column, less what those taken explain of it: its products with the
    # targets, and its squared length. `factor` is the Cholesky factor that takes that part out.
    products = (X.T @ (Y - Y.mean(axis=0))) * gains[:, None]
    lengths = np.full(len(gains), rows + _MORE_DECAY * total_decay(decay, rows), np.float32)
    factor = np.zeros((count, len(gains)), np.float32)
    taken: list[int] = []
    opened: set[int] = set()  # The groups of those taken.

    def pick(short: NDArray[np.intp], gram: Floats, most: int) -> tuple[list[int], Floats]:
        own_products, own_lengths = products[short], lengths[short]
        own_worth, own_groups = worth[short], groups[short]
        picked: list[int] = []
        own_factor = np.zeros((most, len(short)), np.float32)
        while len(picked) < most:
            scores = _explained(own_products, own_lengths) * own_worth
            if scores[j := int(scores.argmax())] <= 0:
                break
            if not buy(int(short[j])):
                worth[groups == own_groups[j]] = own_worth[own_groups == own_groups[j]] = 0
                continue
            if (group := int(own_groups[j])) not in opened:
                opened.add(group)
                np.copyto(worth, later_worth, where=(groups == group) & (worth > 0))
                own_worth = worth[short]
            worth[short[j]] = own_worth[j] = 0
            root = np.sqrt(own_lengths[j])
            row = own_factor[len(picked)] = (gram[j] - own_factor[:, j] @ own_factor) / root
            own_products -= row[:, None] * (own_products[j] / root)
            own_lengths -= row * row
            own_lengths[j], own_factor[len(picked), j] = np.inf, root
            picked.append(j)
        return picked, np.tril(own_factor[: len(picked), picked].T)

    while len(taken) < count:
        scores = _explained(products, lengths) * worth
        if scores.max() <= 0:
            break
        short = np.argpartition(-scores, min(_SHORTLIST, len(scores) - 1))[:_SHORTLIST]
        short = np.sort(short[scores[short] > 0])
        S, before = (X.take(short, axis=1) - means[short]) * gains[short], factor[: len(taken)]
        shared = before[:, short]
        at, lower = pick(short, S.T @ S - shared.T @ shared, min(_PER_ROUND, count - len(taken)))
        new: list[int] = short[at].tolist()
        if len(taken) + len(new) == count:
            return taken + new
        inverse = np.linalg.inv(lower)
        added = inverse @ ((S[:, at].T @ X) * gains - before[:, new].T @ before)
        products -= added.T @ (inverse @ products[new])
        lengths -= np.einsum("ij,ij->j", added, added)
        lengths[new] = np.inf
        factor[len(taken) : len(taken) + len(new)] = added
        taken += new
    return taken


def _explained(products: Floats, lengths: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", products, products) / lengths)
