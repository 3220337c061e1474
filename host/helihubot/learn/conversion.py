"""`convert`: the integer model of a linear classifier that was fitted elsewhere."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from helihubot.data.names import columns_for
from helihubot.errors import DataError, ModelError
from helihubot.learn.arrays import as_readings, as_table, complete_rows
from helihubot.learn.rounding import integer_model
from helihubot.learn.rules import Floats, net_inputs
from helihubot.model.model import Model

# Steps of a pipeline that only shift, scale, mix or pick columns, and so fold into the weights.
_AFFINE = (
    "StandardScaler",
    "MinMaxScaler",
    "MaxAbsScaler",
    "RobustScaler",
    "PCA",
    "TruncatedSVD",
    "SelectKBest",
    "VarianceThreshold",
)
_MOST_DIFFERENT = 0.002  # The share of rows that rounding may move across a boundary.
_LINEAR = "Use a linear classifier, such as Perceptron, LogisticRegression or LinearSVC."


def convert(
    estimator: Any, X: ArrayLike, *, ranges: Mapping[str, tuple[float, float]] | None = None
) -> Model:
    """The integer model of a fitted `Perceptron`, `Adaline` or scikit-learn linear classifier.

    It may stand behind scalers in a `Pipeline`. `X` holds typical raw readings, such as the
    training rows. They set each sensor's step and accepted range, unless `ranges` states it as
    {sensor: (low, high)}, and the model is compared with the estimator on all of them.
    """
    *steps, classifier = _steps(estimator)
    _check_classifier(classifier)
    for step in steps:
        _check_step(step)
    X, names = _in_fitted_order(estimator, X)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        readings = as_readings(X)
        if not complete_rows(readings).all():
            raise DataError("X holds NaN or infinity. Leave those rows out.")
        weights = _weights(estimator, readings)
        answers = np.asarray(estimator.predict(readings))
    if answers.ndim != 1:
        raise _refusal(classifier, "it gives a row several labels", "Fit it to one label a row.")

    table, _ = as_table(X, answers, None, None)
    classes = np.asarray(classifier.classes_)
    order = classes.argsort()
    table = replace(
        table,
        sensors=names or table.sensors,
        classes=tuple(map(str, classes.tolist())),
        targets=order[np.searchsorted(classes[order], answers)].astype(np.int32),
    )
    labels = tuple(x if isinstance(x, str | int | float) else str(x) for x in _plain(classes))
    # At a net input of exactly 0, scikit-learn answers the first class; the textbook the second.
    strict = any(kind.__name__ == "LinearClassifierMixin" for kind in type(classifier).__mro__)
    strict &= not hasattr(classifier, "kernel")
    model, different, cautions = integer_model(
        weights, table, labels, table.targets, ranges, strict=strict
    )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    if different:
        problem = f"rounding to integers changes its answer to {different:,} of {len(readings):,}"
        if different > max(1, _MOST_DIFFERENT * len(readings)):
            remedy = "Leave far outliers out of X, or fit it with more regularisation."
            raise _refusal(classifier, f"{problem} rows", remedy)
        message = f"{type(classifier).__name__}: {problem} rows, which lie at a boundary"
        warnings.warn(message, stacklevel=2)
    return model


def _plain(classes: Any) -> list[object]:
    return [x.item() if isinstance(x, np.generic) else x for x in classes]


def _refusal(part: object, cause: str, remedy: str) -> ModelError:
    return ModelError(f"cannot convert {type(part).__name__}: {cause}. {remedy}")


def _steps(estimator: Any) -> list[Any]:
    """What the readings pass through, with searches and nested pipelines opened."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not hasattr(estimator, "named_steps"):
        return [estimator]
    kept = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in kept for inner in _steps(step)] or [estimator]


def _check_step(step: Any) -> None:
    kind = type(step)
    if not (kind.__module__.startswith("sklearn.") and kind.__name__ in _AFFINE):
        remedy = f"Before the classifier, use only {', '.join(_AFFINE)}."
        raise _refusal(step, "this step cannot be folded into the weights", remedy)
    if getattr(step, "clip", False):
        raise _refusal(step, "clipping cannot be folded into the weights", "Use clip=False.")


def _check_classifier(classifier: Any) -> None:
    if isinstance(classifier, type) or not hasattr(classifier, "fit"):
        raise _refusal(classifier, "it is no estimator", "Pass what `fit` returned.")
    if not any(name.endswith("_") and not name.startswith("_") for name in vars(classifier)):
        raise _refusal(classifier, "it is not fitted", "Call its `fit` first.")
    if not hasattr(classifier, "classes_"):
        what = "a regressor" if hasattr(classifier, "coef_") else "no classifier"
        raise _refusal(classifier, f"it is {what}, and has no classes", _LINEAR)
    if (kernel := getattr(classifier, "kernel", "linear")) != "linear":
        raise _refusal(classifier, f"its {kernel} kernel is not linear", _LINEAR)
    if type(classifier).__name__ == "OneVsOneClassifier" or (
        hasattr(classifier, "kernel") and len(classifier.classes_) > 2
    ):
        raise _refusal(classifier, "it votes one against one, not by a neuron a class", _LINEAR)
    if type(classifier).__name__ == "OneVsRestClassifier":
        for member in classifier.estimators_:
            _check_classifier(member)
    elif not (hasattr(classifier, "coef_") and hasattr(classifier, "decision_function")):
        raise _refusal(classifier, "it does not decide by weighted sums of the readings", _LINEAR)


def _in_fitted_order(estimator: Any, X: Any) -> tuple[Any, tuple[str, ...]]:
    """`X` with its columns as the estimator knows them, and their names if it knows any."""
    names = tuple(map(str, getattr(estimator, "feature_names_in_", ())))
    columns = list(getattr(X, "columns", ()))
    if names and any(isinstance(column, str) for column in columns):
        X = X[[columns[j] for j in columns_for(names, list(map(str, columns)))]]
    width = as_readings(X).shape[1]
    if width != (fitted := getattr(estimator, "n_features_in_", width)):
        raise DataError(
            f"X has {width} columns, but the estimator was fitted on {fitted}. "
            "Pass the raw readings that it learned from."
        )
    return X, names


def _weights(estimator: Any, readings: Floats) -> Floats:
    """Each neuron's bias and weights on raw readings, found by moving one sensor at a time."""

    def z(rows: Floats) -> Floats:
        return np.asarray(estimator.decision_function(rows), float).reshape(len(rows), -1)

    start, span = readings[0], np.ptp(readings, axis=0)
    span = np.where(span > 0, span, np.maximum(np.abs(start), 1))
    probed = z(np.vstack([start, start + np.diag(span)]))
    slopes = (probed[1:] - probed[0]).T / span
    weights = np.column_stack([probed[0] - slopes @ start, slopes])
    real = z(readings)
    if not np.abs(net_inputs(weights, readings) - real).max() <= 1e-5 * np.abs(real).max() + 1e-12:
        raise _refusal(_steps(estimator)[-1], "its net inputs are not linear in X", _LINEAR)
    return weights
