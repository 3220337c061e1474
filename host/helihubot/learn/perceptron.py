"""The perceptron as an estimator, on readings as they are given. Its rules are in `rules`."""

import math
from typing import Literal

import numpy as np

from helihubot.errors import DataError
from helihubot.learn import rules
from helihubot.learn.estimator import Estimator
from helihubot.learn.rules import Floats, Indices


class Perceptron(Estimator):
    """A neuron with output +1 if z = w₀ + Σ wⱼ·xⱼ ≥ 0, else −1, that learns by Δw = η(y − ŷ)x.

    rule:    "rosenblatt" updates on each mistake. "averaged" also updates on close calls and
             answers with the average of all its weights, which suits classes that overlap.
    eta:     the learning rate η, above 0 and at most 1.
    epochs:  passes over the rows.
    margin:  for "averaged", the lead below which a call is close, counted in typical updates.
    shuffle: whether each epoch takes the rows in a new order; by default only for "averaged".
    init:    "zero", or "random" for small starting weights.
    seed:    for shuffling and for the random start.

    After `fit`: `coef_` (neurons × sensors), `intercept_`, `classes_` (sorted; of two, the first
    is −1) and `errors_`, the mistakes in each epoch.
    """

    def __init__(
        self,
        *,
        rule: Literal["rosenblatt", "averaged"] = "rosenblatt",
        eta: float = 0.1,
        epochs: int = 10,
        margin: float = 1.0,
        shuffle: bool | None = None,
        init: Literal["zero", "random"] = "zero",
        seed: int = 0,
    ) -> None:
        self.rule = rule
        self.eta = eta
        self.epochs = epochs
        self.margin = margin
        self.shuffle = shuffle
        self.init = init
        self.seed = seed

    def _check_options(self) -> None:
        if self.rule not in ("rosenblatt", "averaged"):
            raise DataError(f'rule must be "rosenblatt" or "averaged", not {self.rule!r}.')
        rules.check_eta(self.eta)
        if not 0 <= self.margin < math.inf:
            raise DataError(f"margin must be 0 or more, not {self.margin!r}.")

    def _begin(self) -> None:
        self.errors_: list[int] = []
        self._total = np.zeros_like(self._weights)
        self._rows_seen = 0
        self._norms_seen = 0.0

    def _learn(self, X: Floats, targets: Indices, epochs: int, *, whole: bool) -> Floats:
        weights, eta = self._weights, float(self.eta)
        shuffle = self.rule == "averaged" if self.shuffle is None else self.shuffle
        orders = (self._order(len(X), shuffle) for _ in range(epochs))
        if self.rule == "rosenblatt":
            for order in orders:
                self.errors_.append(rules.rosenblatt_epoch(X, targets, order, weights, eta))
            return weights

        self._rows_seen += epochs * len(X)
        self._norms_seen += epochs * rules.squared_norms(X).sum()
        lead = rules.wanted_lead(self.margin, eta, self._norms_seen / self._rows_seen)
        for order in orders:
            mistakes = rules.averaged_epoch(X, targets, order, weights, eta, lead, self._total)
            self.errors_.append(mistakes)
        return self._total / self._rows_seen
