"""What `Perceptron` and `Adaline` have in common: scikit-learn's interface, without needing it."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot.errors import DataError
from helihubot.learn.arrays import as_labels, as_readings, complete_rows
from helihubot.learn.rules import Floats, Indices, net_inputs, neuron_count
from helihubot.learn.shuffling import shuffled
from helihubot.limits import MAX_CLASSES

Self = TypeVar("Self", bound="Estimator")


class NotFittedError(DataError, AttributeError):
    """`predict` came before `fit`."""


class Estimator(ABC):
    epochs: int
    init: str
    seed: int
    classes_: NDArray[Any]
    n_features_in_: int

    @abstractmethod
    def _check_options(self) -> None: ...

    @abstractmethod
    def _begin(self) -> None:
        """Forget earlier training. `_weights` holds the starting weights."""

    @abstractmethod
    def _learn(self, X: Floats, targets: Indices, epochs: int, *, whole: bool) -> Floats:
        """Go on training, on the `whole` data or a part. Return the weights to predict with."""

    def fit(self: Self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the start, for `epochs` passes over the rows."""
        self._check_options()
        readings = _finite(X)
        labels = as_labels(y, len(readings))
        self._start(np.unique(labels), readings.shape[1])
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
        return self.classes_.take(z >= 0 if z.ndim == 1 else z.argmax(axis=1))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of rows that `predict` gets right."""
        answers = self.predict(X)
        return float(np.mean(answers == as_labels(y, len(answers))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **options: Any) -> Self:
        known = self.get_params()
        for name, value in options.items():
            if name not in known:
                raise DataError(f"{name!r} is no option. The options are {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k].default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # Only it ever calls this.

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _start(self, classes: NDArray[Any], width: int) -> None:
        if len(classes) < 2:
            raise DataError("the labels hold only one class. Learning needs two or more.")
        if classes.dtype.kind == "f" and len(classes) > MAX_CLASSES and (classes % 1).any():
            raise DataError("y holds continuous measurements. Pass a class label for each row.")
        if not isinstance(self.epochs, int | np.integer) or self.epochs < 1:
            raise DataError(f"epochs must be a whole number from 1 up, not {self.epochs!r}.")
        if self.init not in ("zero", "random"):
            raise DataError(f'init must be "zero" or "random", not {self.init!r}.')
        vars(self).pop("coef_", None)  # If this training fails, nothing stale may answer.
        self.classes_, self.n_features_in_ = classes, width
        self._random = np.random.default_rng(self.seed)
        shape = neuron_count(len(classes)), 1 + width
        self._weights: Floats = (
            self._random.normal(0, 0.01, shape) if self.init == "random" else np.zeros(shape)
        )
        self._begin()

    def _targets(self, labels: NDArray[Any]) -> Indices:
        if len(self.classes_) == 2:
            return np.asarray(labels == self.classes_[1], np.int32)
        return np.searchsorted(self.classes_, labels).astype(np.int32)

    def _order(self, rows: int, shuffle: bool) -> Indices:
        order = np.arange(rows, dtype=np.int32)
        return shuffled(order, self._random) if shuffle else order

    def _keep(self, weights: Floats) -> None:
        if not np.isfinite(weights).all():
            raise DataError("the weights overflowed. Scale the readings down, or standardise them.")
        self.intercept_: Floats = weights[:, 0].copy()
        self.coef_: Floats = weights[:, 1:].copy()

    def _check_width(self, readings: Floats) -> None:
        if readings.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {readings.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Pass the columns that it learned from."
            )


def _finite(X: ArrayLike) -> Floats:
    readings = np.ascontiguousarray(as_readings(X))
    if not complete_rows(readings).all():
        raise DataError("X holds NaN or infinity. Leave those rows out.")
    return readings
