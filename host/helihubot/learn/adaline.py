"""Adaline as an estimator. Its rules are in `rules`."""

from typing import Literal

import numpy as np

from helihubot.learn import rules
from helihubot.learn.estimator import Estimator
from helihubot.learn.rules import Floats, Indices


class Adaline(Estimator):
    """A neuron that learns from its net input instead of its output: Δw = η(y − z)x.

    eta:     the learning rate η, applied to the readings as they are. The default, "auto",
             converges whatever their scale: `fit` then standardises them while it learns.
    epochs:  passes over the rows.
    batch:   True sums the changes over all rows before each update; False updates after each row.
    shuffle: without `batch`, whether each epoch takes the rows in a new order.
    init:    "zero", or "random" for small starting weights.
    seed:    for shuffling and for the random start.

    After `fit`: `coef_` (neurons × sensors), `intercept_`, `classes_` (sorted; of two, the first
    is −1) and `cost_`, the mean of ½(y − z)² in each epoch.
    """

    def __init__(
        self,
        *,
        eta: float | Literal["auto"] = "auto",
        epochs: int = 50,
        batch: bool = True,
        shuffle: bool = True,
        init: Literal["zero", "random"] = "zero",
        seed: int = 0,
    ) -> None:
        self.eta = eta
        self.epochs = epochs
        self.batch = batch
        self.shuffle = shuffle
        self.init = init
        self.seed = seed

    def _check_options(self) -> None:
        if self.eta != "auto":
            rules.check_eta(self.eta)

    def _begin(self) -> None:
        self.cost_: list[float] = []
        self._safe_rate = np.inf

    def _learn(self, X: Floats, targets: Indices, epochs: int, *, whole: bool) -> Floats:
        if self.eta != "auto":
            for _ in range(epochs):
                self._epoch(X, targets, float(self.eta))
                self._check_convergence(float(self.eta), whole)
        elif whole:
            self._learn_standardised(X, targets, epochs)
        else:
            # A part says too little about each sensor's spread. Keep to a rate that all parts bear.
            norms = rules.squared_norms(X)
            self._safe_rate = min(self._safe_rate, 1 / (norms.sum() if self.batch else norms.max()))
            self._epoch(X, targets, float(self._safe_rate))
        return self._weights

    def _learn_standardised(self, X: Floats, targets: Indices, epochs: int) -> None:
        mean, spread = X.mean(axis=0), X.std(axis=0)
        spread[np.ptp(X, axis=0) == 0] = np.inf
        standard = (X - mean) / spread
        if self.batch:
            # The cost falls steadily at any rate below 2 over its largest curvature.
            rates = [1.5 / max(len(X), np.linalg.eigvalsh(standard.T @ standard)[-1])] * epochs
        else:
            largest = rules.squared_norms(standard).max()
            rates = [rules.falling_rate(largest, epoch / epochs) for epoch in range(epochs)]
        for rate in rates:
            self._epoch(standard, targets, rate)
        self._weights[:, 1:] /= spread
        self._weights[:, 0] -= self._weights[:, 1:] @ mean

    def _epoch(self, X: Floats, targets: Indices, eta: float) -> None:
        if self.batch:
            cost = rules.adaline_batch_epoch(X, targets, self._weights, eta)
        else:
            order = self._order(len(X), self.shuffle)
            cost = rules.adaline_epoch(X, targets, order, self._weights, eta)
        self.cost_.append(cost)

    def _check_convergence(self, eta: float, whole: bool) -> None:
        # In batches of the same rows, any rise of the cost goes on without end.
        rose = whole and self.batch and self.cost_[-1] > min(self.cost_) * (1 + 1e-6) + 1e-12
        # Neither a random start on large readings nor a part with an outlier is the rate's fault.
        start = max(rules.UNTRAINED_COST, self.cost_[0] if self.init == "random" else 0)
        if rose or rules.has_diverged(self.cost_[-1], start if whole else 1000 * start):
            raise rules.diverged(eta)
