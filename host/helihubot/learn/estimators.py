"""`Perceptron` and `Adaline`: the bare rules with scikit-learn's interface, without needing it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot.errors import DataError
from helihubot.learn import rules
from helihubot.learn.arrays import as_labels, as_readings, complete_rows, thinned
from helihubot.learn.options import check_eta, check_whole
from helihubot.learn.rules import (
    UNTRAINED_COST,
    Batch,
    Floats,
    Indices,
    Rate,
    Trainer,
    check_cost,
    net_inputs,
    shuffled,
    squared_norms,
)
from helihubot.limits import MAX_CLASSES
from helihubot.model.parameters import neuron_count

Self = TypeVar("Self", bound="Estimator")

_RANDOM_START = 0.01  # The standard deviation of random starting weights: below a usual update.
_BATCH_RATE = 1.5  # Adaline's cost falls steadily at any rate below 2 over its largest curvature.
_LABELS_TO_SORT = 1000
_OUTLIER_COST = 1000  # A part with an outlier may cost this many times more, at no fault of eta's.


class NotFittedError(DataError, AttributeError):
    """`predict` came before `fit`."""


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(ABC):
    epochs: int
    init: Literal["zero", "random"] = "zero"
    seed: int = 0

    @abstractmethod
    def _check_options(self) -> None: ...

    @abstractmethod
    def _begin(self) -> None:
        """Forget earlier training."""

    @abstractmethod
    def _learn(self, X: Floats, targets: Indices, epochs: int, *, whole: bool) -> Iterator[Floats]:
        """Go on training, on the `whole` data or a part. Yield the weights after each epoch."""

    def fit(self: Self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the start, for `epochs` passes over the rows."""
        self._check_options()
        readings = _finite(X)
        labels = as_labels(y, len(readings))
        self._start(_classes_of(labels), readings.shape[1])
        self._keep(self._learn(readings, self._targets(labels), self.epochs, whole=True))
        return self

    def partial_fit(
        self: Self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None
    ) -> Self:
        """Go on learning for one pass. The first call needs `classes` if `y` lacks any."""
        self._check_options()
        readings = _finite(X)
        labels = as_labels(y, len(readings))
        if not hasattr(self, "coef_"):
            self._start(np.unique(labels if classes is None else classes), readings.shape[1])
        self._check_width(readings)
        if not (known := np.isin(labels, self.classes_)).all():
            raise DataError(
                f"the label {labels[~known][0]} is new. Name all labels in `classes` "
                "at the first call of partial_fit."
            )
        self._keep(self._learn(readings, self._targets(labels), 1, whole=False))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The net inputs: one for each row with two classes, else rows × classes."""
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet. Call fit first.")
        readings = _finite(X)
        self._check_width(readings)
        z = net_inputs(np.column_stack([self.intercept_, self.coef_]), readings)
        return z[:, 0] if z.shape[1] == 1 else z

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        z = self.decision_function(X)
        return self.classes_.take(rules.winners(z.reshape(len(z), -1)))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of rows that `predict` gets right."""
        answers = self.predict(X)
        return float(np.mean(answers == as_labels(y, len(answers))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def set_params(self: Self, **options: Any) -> Self:
        known = self.get_params()
        for name, value in options.items():
            if name not in known:
                raise DataError(f"{name!r} is no option. The options are {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = {option.name: option.default for option in fields(self)}
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k])
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # Only it ever calls this.

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _start(self, classes: NDArray[Any], width: int) -> None:
        if len(classes) < 2:
            raise DataError("the labels hold only one class. Learning needs two or more.")
        if classes.dtype.kind == "f" and len(classes) > MAX_CLASSES and (classes % 1).any():
            raise DataError("y holds continuous measurements. Pass a class label for each row.")
        check_whole("epochs", self.epochs, 1)
        if self.init not in ("zero", "random"):
            raise DataError(f'init must be "zero" or "random", not {self.init!r}.')
        vars(self).pop("coef_", None)  # If this training fails, nothing stale may answer.
        self.classes_: NDArray[Any] = classes
        self.n_features_in_: int = width
        self._random = np.random.default_rng(self.seed)
        shape = neuron_count(len(classes)), 1 + width
        self._trainer = Trainer(np.zeros(shape))
        if self.init == "random":
            self._trainer.weights += self._random.normal(0, _RANDOM_START, shape)
        self.weights_: list[Floats] = []
        self._begin()

    def _targets(self, labels: NDArray[Any]) -> Indices:
        if len(self.classes_) == 2:
            return np.asarray(labels == self.classes_[1], np.int32)
        return np.searchsorted(self.classes_, labels).astype(np.int32)

    def _epochs(
        self, X: Floats, targets: Indices, count: int, shuffle: bool
    ) -> Iterator[list[Batch]]:
        rows = np.arange(len(X), dtype=np.int32)
        for _ in range(count):
            yield [(X, targets, shuffled(rows, self._random) if shuffle else rows)]

    def _keep(self, epochs: Iterator[Floats]) -> None:
        self.weights_ += map(np.copy, epochs)
        if not np.isfinite(weights := self.weights_[-1]).all():
            raise DataError("the weights overflowed. Scale the readings down, or standardise them.")
        self.intercept_: Floats = weights[:, 0].copy()
        self.coef_: Floats = weights[:, 1:].copy()

    def _check_width(self, readings: Floats) -> None:
        if readings.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {readings.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Pass the columns that it learned from."
            )


@dataclass(kw_only=True, eq=False, repr=False)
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
    is −1), and for each epoch `errors_`, its mistakes, and `weights_`, with the bias first.
    """

    rule: Literal["rosenblatt", "averaged"] = "rosenblatt"
    eta: float = rules.DEFAULT_ETA
    epochs: int = 10
    margin: float = 1.0
    shuffle: bool | None = None

    def _check_options(self) -> None:
        if self.rule not in ("rosenblatt", "averaged"):
            raise DataError(f'rule must be "rosenblatt" or "averaged", not {self.rule!r}.')
        check_eta(self.eta)
        if not 0 <= self.margin < math.inf:
            raise DataError(f"margin must be 0 or more, not {self.margin!r}.")

    def _begin(self) -> None:
        self.errors_: list[int] = []
        self._rows_seen, self._norms_seen = 0, 0.0

    def _learn(self, X: Floats, targets: Indices, epochs: int, *, whole: bool) -> Iterator[Floats]:
        lead = 0.0
        if self.rule == "averaged":
            self._rows_seen += epochs * len(X)
            self._norms_seen += epochs * squared_norms(X).sum()
            lead = rules.wanted_lead(self.margin, self.eta, self._norms_seen / self._rows_seen)
        shuffle = self.rule == "averaged" if self.shuffle is None else self.shuffle
        passes = self._epochs(X, targets, epochs, shuffle)
        for mistakes in self._trainer.run(self.rule, passes, self.eta, lead):
            self.errors_.append(int(mistakes))
            yield self._trainer.result(self.rule)


@dataclass(kw_only=True, eq=False, repr=False)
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
    is −1), and for each epoch `cost_`, the mean of ½(y − z)², and `weights_`, with the bias first.
    """

    eta: float | Literal["auto"] = "auto"
    epochs: int = 50
    batch: bool = True
    shuffle: bool = True

    def _check_options(self) -> None:
        if self.eta != "auto":
            check_eta(self.eta)

    def _begin(self) -> None:
        self.cost_: list[float] = []
        self._safe_rate = np.inf

    def _learn(self, X: Floats, targets: Indices, epochs: int, *, whole: bool) -> Iterator[Floats]:
        weights = self._trainer.weights
        if self.eta != "auto":
            for _ in self._run(X, targets, epochs, self.eta):
                self._check_convergence(float(self.eta), whole)
                yield weights
        elif whole:
            mean, spread = X.mean(axis=0), X.std(axis=0)
            spread[np.ptp(X, axis=0) == 0] = np.inf
            standard = (X - mean) / spread
            for _ in self._run(standard, targets, epochs, self._auto_rate(standard)):
                slopes = weights[:, 1:] / spread
                yield (raw := np.column_stack([weights[:, 0] - slopes @ mean, slopes]))
            weights[:] = raw
        else:
            # A part says too little about each sensor's spread. Keep to a rate that all parts bear.
            norms = squared_norms(X)
            self._safe_rate = min(self._safe_rate, 1 / (norms.sum() if self.batch else norms.max()))
            yield from self._run(X, targets, epochs, self._safe_rate)

    def _run(self, X: Floats, targets: Indices, epochs: int, eta: Rate) -> Iterator[Floats]:
        passes = self._epochs(X, targets, epochs, self.shuffle and not self.batch)
        for cost in self._trainer.run("batch adaline" if self.batch else "adaline", passes, eta):
            self.cost_.append(cost)
            yield self._trainer.weights

    def _auto_rate(self, standard: Floats) -> Rate:
        if self.batch:
            curvature = float(np.linalg.eigvalsh(standard.T @ standard)[-1])
            return _BATCH_RATE / max(len(standard), curvature)
        largest = squared_norms(standard).max()
        return lambda _, epoch: rules.falling_rate(largest, epoch / self.epochs)

    def _check_convergence(self, eta: float, whole: bool) -> None:
        # In batches of the same rows, any rise of the cost beyond rounding goes on without end.
        rose = whole and self.batch and self.cost_[-1] > min(self.cost_) * (1 + 1e-6) + 1e-12
        # A random start on large readings is not the rate's fault.
        start = max(UNTRAINED_COST, self.cost_[0] if self.init == "random" else 0)
        check_cost(self.cost_[-1], eta, start if whole else _OUTLIER_COST * start, rose)


def _classes_of(labels: NDArray[Any]) -> NDArray[Any]:
    """Sorting them all would take as long as an epoch, and a sample has nearly every class."""
    seen = np.unique(thinned(labels, _LABELS_TO_SORT))
    return np.union1d(seen, labels[~np.isin(labels, seen, kind="sort")])


def _finite(X: ArrayLike) -> Floats:
    readings = np.ascontiguousarray(as_readings(X))
    if not complete_rows(readings).all():
        raise DataError("X holds NaN or infinity. Leave those rows out.")
    return readings
