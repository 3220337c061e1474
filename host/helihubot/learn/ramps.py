"""Fits numbers: Adaline's cost with weight decay, for a straight line or one that ramps bend.

    y = w·x + Σ v × max(0, u·x)

Inputs and numbers are standardised here, and x[0] is the bias's constant 1.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.rules import Floats

# Each from the weakest to the strongest. The line's first one moves no weight by a visible digit.
LINE_DECAYS = (1e-7, 1e-4, 1e-3, 1e-2, 0.1, 1.0)
RAMP_DECAYS = (3e-5, 2e-4, 1e-3, 4e-3, 0.015)
# Ramps settle in this much decay, and show which of their weights they can spare.
_FIRST_DECAY = 3e-4
# Of L-BFGS for each decay, from where the last one ended. Twice as many gain 0.002 of R².
_ITERATIONS = 150
_ROUNDED_CORNER = 1e-4  # |u| as √(u² + this), since L-BFGS needs a slope everywhere.
_COST_OF_STEEPNESS = 0.2  # Enough to hold a slope within a few percent of its limit.
_WEIGHTS_A_RAMP = 3  # What its test and its own product cost the board.
_IDLE = 1e-3  # A ramp that moves no number by more of its spread has decayed away.


class Net(NamedTuple):
    # Inputs × outputs, then inputs × ramps, side by side.
    weights: Floats
    # Ramps × outputs.
    ramp_weights: Floats

    def outputs(self, X: Floats) -> Floats:
        z, count = X @ self.weights, self.ramp_weights.shape[1]
        return np.asarray(z[:, :count] + np.maximum(z[:, count:], 0) @ self.ramp_weights)

    def without_idle(self, X: Floats) -> "Net":
        """What the idle ramps add on average goes to the bias."""
        count = self.ramp_weights.shape[1]
        ramps = np.maximum(X @ self.weights[:, count:], 0)
        busy = ramps.std(axis=0) * np.abs(self.ramp_weights).max(axis=1) > _IDLE
        weights = self.weights[:, np.r_[[True] * count, busy]]
        weights[0, :count] += ramps.mean(axis=0)[~busy] @ self.ramp_weights[~busy]
        return Net(weights, self.ramp_weights[busy])


def line(xx: Floats, xy: Floats, decay: float) -> Net:
    """Where Δw = η(Σ(y − z)x − λw) ends, from the sums of x·xᵀ and x·yᵀ. The bias is spared."""
    penalties = np.r_[0, np.full(len(xx) - 1, decay * xx[0, 0])]
    return Net(np.linalg.solve(xx + np.diag(penalties), xy), np.zeros((0, xy.shape[1])))


def bent_lines(
    X: Floats, Y: Floats, ramps: int, most_weights: int, steepest: Floats, seed: int
) -> Iterator[Net]:
    """One for each of `RAMP_DECAYS`. `steepest` limits each output's slope along each input."""
    net, outputs = _first_guess(X, Y.shape[1], ramps, seed), Y.shape[1]
    free = np.ones(net.weights.shape, bool)
    net = _descend(net, X, Y, _FIRST_DECAY, free, steepest)
    free[1:, outputs:] = _worth_keeping(net, most_weights)
    for decay in RAMP_DECAYS:
        yield (net := _descend(net, X, Y, decay, free, steepest))


def _first_guess(X: Floats, outputs: int, ramps: int, seed: int) -> Net:
    """Each ramp bends at some row. Half look at one input alone, as a sensor's own curve needs."""
    random, inputs = np.random.default_rng(seed), X.shape[1] - 1
    slopes = random.normal(size=(inputs, ramps)) / np.sqrt(inputs)
    alone = np.arange(ramps // 2)
    slopes[:, alone] = 0
    slopes[alone % inputs, alone] = random.choice([-1, 1], len(alone))
    biases = -np.einsum("ij,ji->i", X[random.integers(len(X), size=ramps), 1:], slopes)
    weights = np.c_[np.zeros((1 + inputs, outputs)), np.vstack([biases, slopes])]
    return Net(weights, random.normal(size=(ramps, outputs)) / ramps)


def _worth_keeping(net: Net, most_weights: int) -> NDArray[np.bool_]:
    """Inputs × ramps: the weights that move the numbers most, as many as the board has time for."""
    ramps, outputs = net.ramp_weights.shape
    sizes = np.abs(net.weights[1:, outputs:]) * np.linalg.norm(net.ramp_weights, axis=1)
    order, costs = np.argsort(-sizes, axis=None), np.ones(sizes.size)
    costs[np.unique(order % ramps, return_index=True)[1]] += _WEIGHTS_A_RAMP + outputs - 1
    kept = np.zeros(sizes.shape, bool)
    kept.flat[order[costs.cumsum() <= most_weights]] = True
    return kept


def _descend(
    start: Net, X: Floats, Y: Floats, decay: float, free: NDArray[np.bool_], steepest: Floats
) -> Net:
    from scipy.optimize import minimize  # Half a second that a classifier need not wait.

    def net_of(flat: Floats) -> Net:
        weights, ramp_weights = np.split(flat.astype(np.float32), [free.size])
        return Net(weights.reshape(free.shape), ramp_weights.reshape(start.ramp_weights.shape))

    def cost(flat: Floats) -> tuple[float, Floats]:
        net = net_of(flat)
        terms: Any = _squared_error(net, X, Y), _decay(net, decay), _steepness(net, steepest)
        total, by_weight, by_ramp = (sum(term[k] for term in terms) for k in range(3))
        return total, np.concatenate([by_weight * free, by_ramp], axis=None, dtype=float)

    first = np.concatenate([start.weights * free, start.ramp_weights], axis=None)
    options = {"maxiter": _ITERATIONS, "ftol": 0}
    return net_of(minimize(cost, first, jac=True, method="L-BFGS-B", options=options).x)


# A part of the cost, and its gradient for each of a net's two arrays.
Term = tuple[float, Floats, Floats]


def _squared_error(net: Net, X: Floats, Y: Floats) -> Term:
    outputs, z = Y.shape[1], net.weights.T @ X.T
    ramps = np.maximum(z[outputs:], 0)
    errors = z[:outputs] + net.ramp_weights.T @ ramps - Y.T
    z[:outputs], z[outputs:] = errors, np.dot(net.ramp_weights, errors) * (ramps > 0)
    rows = len(X)
    return float(np.vdot(errors, errors)) / 2 / rows, (z @ X).T / rows, ramps @ errors.T / rows


def _decay(net: Net, decay: float) -> Term:
    """A ramp pays for the sum of its weights' sizes, so it keeps few, and the board saves time."""
    outputs, gradient = net.ramp_weights.shape[1], np.zeros_like(net.weights)
    straight, slopes = net.weights[1:, :outputs], net.weights[1:, outputs:]
    sizes = np.sqrt(slopes**2 + _ROUNDED_CORNER)
    sums = sizes.sum(axis=0)
    gradient[1:] = np.c_[straight, sums * slopes / sizes / 2]
    squares = np.sum(straight**2) + np.sum(sums**2) / 2 + np.sum(net.ramp_weights**2)
    return decay * float(squares) / 2, decay * gradient, decay * net.ramp_weights


def _steepness(net: Net, steepest: Floats) -> Term:
    """No slope is steeper than with just those ramps on that rise, or just those that fall."""
    outputs, by_weight = net.ramp_weights.shape[1], np.zeros_like(net.weights)
    straight, slopes = net.weights[1:, :outputs], net.weights[1:, outputs:, None]
    signs = np.array([1, -1])[:, None, None]
    parts = slopes * net.ramp_weights  # Inputs × ramps × outputs.
    on = signs[..., None] * parts > 0
    excess = np.maximum(signs * (straight + (parts * on).sum(axis=2)) / steepest - 1, 0)
    pull = _COST_OF_STEEPNESS * signs * excess / steepest
    by_part = (on * pull[:, :, None]).sum(axis=0)
    by_weight[1:] = np.c_[pull.sum(axis=0), (by_part * net.ramp_weights).sum(axis=2)]
    return _COST_OF_STEEPNESS * float(np.sum(excess**2)) / 2, by_weight, (by_part * slopes).sum(0)
