"""The neuron and its three learning rules, and the loop that applies them epoch after epoch.

Read `net_input`, `step`, `update` and then `rosenblatt_epoch`, which holds Δw = η(y − ŷ)x.

`weights` has a row for each neuron: the bias w₀, then a weight for each input. `targets` numbers
the classes from 0. Two classes share one neuron, as y = −1 and y = +1. More have a neuron each,
whose y is +1 for its own class, and whose ŷ is +1 when its net input is the largest.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from helihubot.errors import DataError
from helihubot.jit import compiled_in_place, compiled_sums

Floats = NDArray[Any]
Indices = NDArray[np.int32]
Rule = Literal["rosenblatt", "averaged", "adaline"]
DEFAULT_ETA = 0.1
# A class is repeated until it has this share of the commonest one's examples, or this often.
# Equal shares would make a rare class the answer far more often than it is true.
_RARE = 1 / 8
_MOST_REPEATS = 16
_DECAYING_ROWS = 750  # Beyond, λ stays as it is, so that more rows outweigh it.

# Rows of inputs, their classes, and the order in which to take them.
Batch = tuple[Floats, Indices, Indices]
# η, or a function that gives it for a batch's rows and the epoch's number.
Rate = float | Callable[[Floats, int], float]

UNTRAINED_COST = 0.5  # Adaline's, with all weights at zero.
_DIVERGED = 10  # Row by row the cost wavers, but never to this many times where it began.


def net_input(w: Floats, x: Floats) -> Any:
    """z = w₀ + Σ wⱼ·xⱼ"""
    z = w[0]
    for j in range(len(x)):
        z += w[1 + j] * x[j]
    return z


def step(z: float) -> int:
    return 1 if z >= 0 else -1


def update(w: Floats, size: float, x: Floats) -> None:
    """Δw₀ = size and Δwⱼ = size·xⱼ"""
    change = w.dtype.type(size)
    w[0] += change
    for j in range(len(x)):
        w[1 + j] += change * x[j]


@compiled_sums
def rosenblatt_epoch(
    X: Floats, targets: Indices, order: Indices, weights: Floats, eta: float
) -> int:
    """Rosenblatt's rule, Δw = η(y − ŷ)x. Returns the number of mistakes."""
    mistakes = 0
    for row in order:
        x, target = X[row], targets[row]
        if len(weights) == 1:
            y = 2 * target - 1
            y_hat = step(net_input(weights[0], x))
            if y != y_hat:
                update(weights[0], eta * (y - y_hat), x)  # Δw = η(y − ŷ)x
                mistakes += 1
        else:
            winner, _ = strongest(weights, x, -1)
            if winner != target:  # y − ŷ is +2 for one neuron, −2 for another and 0 for the rest.
                update(weights[target], 2 * eta, x)
                update(weights[winner], -2 * eta, x)
                mistakes += 1
    return mistakes


def strongest(weights: Floats, x: Floats, passed_over: int) -> tuple[int, float]:
    """The neuron with the largest net input, the first on a tie, and that net input."""
    best, largest = 0, -np.inf
    for neuron in range(len(weights)):
        z = net_input(weights[neuron], x) if neuron != passed_over else -np.inf
        if z > largest:
            best, largest = neuron, z
    return best, largest


@compiled_sums
def averaged_epoch(
    X: Floats,
    targets: Indices,
    order: Indices,
    weights: Floats,
    eta: float,
    wanted_lead: float,
    total: Floats,
) -> int:
    """Rosenblatt's update, also made when the right class leads by `wanted_lead` or less.

    Adds the weights after each row to `total`, for their average. Returns the number of mistakes.
    """
    rows_left = len(order)
    for neuron in range(len(weights)):
        for j in range(weights.shape[1]):
            total[neuron, j] += rows_left * weights[neuron, j]
    mistakes = 0
    for row in order:
        x, target = X[row], targets[row]
        if len(weights) == 1:
            y = 2 * target - 1
            z = net_input(weights[0], x)
            mistakes += step(z) != y
            if y * z <= wanted_lead:
                update(weights[0], 2 * eta * y, x)
                update(total[0], 2 * eta * y * rows_left, x)
        else:
            rival, rival_z = strongest(weights, x, target)
            lead = net_input(weights[target], x) - rival_z
            mistakes += lead < 0 or (lead == 0 and rival < target)
            if lead <= wanted_lead:
                update(weights[target], 2 * eta, x)
                update(weights[rival], -2 * eta, x)
                update(total[target], 2 * eta * rows_left, x)
                update(total[rival], -2 * eta * rows_left, x)
        rows_left -= 1
    return mistakes


@compiled_sums
def adaline_epoch(
    X: Floats, targets: Indices, order: Indices, weights: Floats, eta: float
) -> float:
    """Widrow and Hoff's rule, Δw = η(y − z)x. Returns the cost: the mean of ½(y − z)²."""
    cost = 0.0
    for row in order:
        for neuron in range(len(weights)):
            own_class = 1 if len(weights) == 1 else neuron
            y = 1 if targets[row] == own_class else -1
            error = y - net_input(weights[neuron], X[row])
            update(weights[neuron], eta * error, X[row])
            cost += error * error / 2
    return cost / (len(order) * len(weights))


def adaline_batch_epoch(X: Floats, targets: Indices, weights: Floats, eta: float) -> float:
    """The same rule summed over all rows before the weights move, Δw = η Σ(y − z)x."""
    own_classes = [1] if len(weights) == 1 else np.arange(len(weights))
    with np.errstate(over="ignore", invalid="ignore"):  # The caller reports divergence.
        errors = np.where(targets[:, None] == own_classes, 1, -1) - net_inputs(weights, X)
        weights[:, 0] += eta * errors.sum(axis=0)
        weights[:, 1:] += eta * errors.T @ X
        return float(np.mean(errors**2) / 2)


def adaline_limit(
    batches: Iterable[tuple[Floats, Indices]], neurons: int, decay: float
) -> tuple[Floats, float]:
    """Where Δw = η(Σ(y − z)x − λw) ends, which is ridge regression; and the cost there."""
    own_classes = [1] if neurons == 1 else np.arange(neurons)
    xx: Any = 0.0
    xy: Any = 0.0
    for X, targets in batches:
        X = np.column_stack([np.ones(len(X), np.float32), X])
        y = np.where(targets[:, None] == own_classes, np.float32(1), np.float32(-1))
        xx, xy = xx + (X.T @ X).astype(float), xy + (X.T @ y).astype(float)
    rows = xx[0, 0]
    penalties = np.r_[0, np.full(len(xx) - 1, total_decay(decay, rows))]  # The bias is spared.
    weights = np.linalg.solve(xx + np.diag(penalties), xy)
    return weights.T.copy(), (1 + np.vdot(weights, xx @ weights - 2 * xy) / (rows * neurons)) / 2


def total_decay(decay: float, rows: float) -> float:
    """λ, from the weight decay for each row."""
    return float(decay * min(rows, _DECAYING_ROWS))


def net_inputs(weights: Floats, X: Floats) -> Floats:
    """Rows × neurons."""
    z: Floats = X @ weights[:, 1:].T
    z += weights[:, 0]
    return z


def winners(z: Floats) -> Indices:
    """The class that each row of net inputs answers."""
    return np.asarray(z[:, 0] >= 0 if z.shape[1] == 1 else z.argmax(axis=1), np.int32)


def squared_norms(X: Floats) -> Floats:
    """‖x‖² of each row, with the constant input of w₀."""
    norms: Floats = np.einsum("ij,ij->i", X, X) + 1
    return norms


def wanted_lead(margin: float, eta: float, mean_squared_norm: float) -> float:
    """A margin counts in updates: one update moves its row's net input by 2η‖x‖²."""
    return float(margin * 2 * eta * mean_squared_norm)


def falling_rate(largest_squared_norm: float, progress: float) -> float:
    """A rate for `adaline_epoch` that overshoots on no row, and settles as `progress` nears 1."""
    return float((1 - progress) ** 2 / largest_squared_norm)


def repeats_by_class(targets: Indices, classes: int) -> NDArray[np.intp]:
    """How often each class's examples count, so that a rare class is not drowned."""
    counts = np.bincount(targets, minlength=classes).clip(min=1)
    return np.asarray(np.rint(_RARE * counts.max() / counts).clip(1, _MOST_REPEATS), np.intp)


class Trainer:
    """Changes `weights` in place. Each `run` carries on from the one before."""

    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self._total, self._rows_in_total = np.zeros(weights.shape), 0

    def run(
        self,
        rule: Rule | Literal["batch adaline"],
        epochs: Iterable[Iterable[Batch]],
        eta: Rate,
        lead: float = 0.0,
    ) -> Iterator[float]:
        """Train, and yield after each epoch its mistakes, or Adaline's mean cost."""
        w = self.weights
        for epoch, batches in enumerate(epochs):
            mistakes, cost, rows = 0, 0.0, 0
            for X, targets, order in batches:
                rate = float(eta(X, epoch) if callable(eta) else eta)
                if rule == "rosenblatt":
                    mistakes += rosenblatt_epoch(X, targets, order, w, rate)
                elif rule == "averaged":
                    mistakes += averaged_epoch(X, targets, order, w, rate, lead, self._total)
                    self._rows_in_total += len(order)
                elif rule == "adaline":
                    cost += len(order) * adaline_epoch(X, targets, order, w, rate)
                else:
                    cost += len(order) * adaline_batch_epoch(X, targets, w, rate)
                rows += len(order)
            yield cost / rows if rule.endswith("adaline") else mistakes

    def result(self, rule: Rule) -> Floats:
        """The weights to answer with."""
        if rule == "averaged":
            return (self._total / self._rows_in_total).astype(self.weights.dtype)
        return self.weights


def check_cost(cost: float, eta: float, start: float = UNTRAINED_COST, rose: bool = False) -> None:
    """Refuse a rate at which Adaline diverges. `rose` says that the caller has seen it do so."""
    if rose or not (math.isfinite(cost) and cost <= _DIVERGED * start):
        raise DataError(
            f"Adaline diverges at eta={eta:g}: its cost grows instead of falling. "
            "Lower eta, or leave it out to have a safe rate chosen."
        )


def shuffled(rows: Indices, random: np.random.Generator) -> Indices:
    """NumPy's own shuffle takes longer than the epoch does."""
    order = rows.copy()
    _fisher_yates(order, random.integers(2**32, size=len(rows), dtype=np.uint32))
    return order


@compiled_in_place
def _fisher_yates(order: Indices, draws: NDArray[np.uint32]) -> None:
    for last in range(1, len(order)):
        other = np.int64(draws[last]) * (last + 1) >> 32
        order[last], order[other] = order[other], order[last]
