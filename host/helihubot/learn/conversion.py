"""The integer model that answers as given weights do, such as a fitted estimator's."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from helihubot.data.names import columns_for
from helihubot.data.table import Table
from helihubot.errors import DataError, ModelError
from helihubot.learn.arrays import as_readings, as_table, complete_rows, thinned, with_numbers
from helihubot.learn.inputs.examples import check_limits, named_ranges
from helihubot.learn.inputs.glitches import sound_readings
from helihubot.learn.rules import Floats, Indices, net_inputs, winners
from helihubot.model.features import encode
from helihubot.model.inference import leads
from helihubot.model.kind import SMALL_INT
from helihubot.model.model import Model
from helihubot.model.parameters import Label, Sensor
from helihubot.model.proof import largest_intermediate
from helihubot.model.quantise import quantise, quantise_estimator
from helihubot.model.ranges import finer, refusing
from helihubot.model.stages.range_check import MAX_PLACES
from helihubot.model.stages.stage import HALF_SMALL_INT
from helihubot.shared.perceptron_fixed import MAX_FIXED

# Steps of a pipeline that only shift, scale, mix or pick columns, and so fold into the weights.
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
_AFFINE = (*_SCALERS, "PCA", "TruncatedSVD", "SelectKBest", "VarianceThreshold")
# Their net inputs are logarithms of odds, so the model keeps their probabilities.
_LOG_ODDS = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis")
_MOST_DIFFERENT = 0.002  # The share of rows that rounding may move across a boundary.
_MOST_ERROR = 0.005  # That rounding may add to a number, as a share of its range.
_LINEAR = "Use a linear model, such as Perceptron, LogisticRegression, LinearSVC or Ridge."
_TAME = "Leave far outliers out of X, or fit it with more regularisation."

# Readings and weights share 30 bits. These count the steps across a sensor's accepted range,
# which is thrice its span: as many as training gives it, and the most that leave weights 9 bits.
_ENOUGH_STEPS, _MOST_STEPS = 3000, 2**21
_STEPS_TO_KEEP_DIGITS = 2**18  # A 16-bit converter's. Up to here, no written digit is lost.
_MORE_PLACES = (0, 1, -1, 2)  # Tried in turn, until no row is answered differently.
_MOST_DECIMALS = 8  # Longer numbers were computed, not written.
_FIRST_LOOK = 1000
_MOST_NUDGES = 30  # Each takes a pass over the close calls, and moves the boundary a little.


Ranges = Mapping[str, tuple[float, float]] | None


def convert(estimator: Any, X: ArrayLike, *, ranges: Ranges = None) -> Model:
    """The integer model of a fitted `Perceptron`, `Adaline` or linear model of scikit-learn.

    It may stand behind scalers in a `Pipeline`. `X` holds typical raw readings, such as the
    training rows. They set each sensor's step and accepted range, unless `ranges` states it as
    {sensor: (low, high)}, and the model is compared with the estimator on all of them. A
    regressor's numbers are kept within those that it gives for `X`.
    """
    *steps, last = _steps(estimator)
    _check_last(last)
    for step in steps:
        _check_step(step)
    X, names = _in_fitted_order(estimator, X)
    classifies = hasattr(last, "classes_")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        readings = as_readings(X)
        if not complete_rows(readings).all():
            raise DataError("X holds NaN or infinity. Leave those rows out.")
        sums = estimator.decision_function if classifies else estimator.predict
        weights, answers = _weights(last, sums, readings), np.asarray(estimator.predict(readings))
    table, _ = as_table(X, np.zeros(len(readings), int), None, None)
    table = replace(table, sensors=names or table.sensors)
    model, cautions = (_classifier if classifies else _regressor)(
        last, weights, table, answers, ranges
    )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return model


def _regressor(
    regressor: Any, weights: Floats, table: Table, numbers: Floats, ranges: Ranges
) -> tuple[Model, list[str]]:
    table = with_numbers(table, numbers)
    check_limits(table, one_class=True)
    which, choices, cautions = _sensor_choices(table, ranges)
    values, numbers = table.values[which], numbers.reshape(len(numbers), -1)[which]
    if not (spans := np.ptp(numbers, axis=0)).all():
        remedy = "Give an X that varies, or fit it with less regularisation."
        raise _refusal(regressor, "it gives every row of X the same number", remedy)
    tried = []
    for sensors in choices:
        sensors = tuple(map(finer, sensors))
        centres, slopes, biases = _in_steps(weights, sensors)
        model = quantise_estimator(
            sensors=sensors,
            names=table.number_names,
            ranges=list(zip(numbers.min(axis=0), numbers.max(axis=0), strict=True)),
            centres=centres,
            weights=np.column_stack([biases, slopes]),
            ramp_weights=np.zeros((0, len(weights))),
        )
        errors = np.abs(model.predict(values).reshape(numbers.shape) - numbers) / spans
        tried.append((float(errors.max()), model))
        if tried[-1][0] <= _MOST_ERROR / 10:
            break
    error, model = min(tried, key=lambda attempt: attempt[0])
    if not error <= _MOST_ERROR:
        problem = f"rounding to integers moves its numbers by {error:.1%} of their range"
        raise _refusal(regressor, problem, _TAME)
    return model, cautions


def _classifier(
    classifier: Any, weights: Floats, table: Table, answers: Any, ranges: Ranges
) -> tuple[Model, list[str]]:
    if answers.ndim != 1:
        raise _refusal(classifier, "it gives a row several labels", "Fit it to one label a row.")
    classes = np.asarray(classifier.classes_)
    order = classes.argsort()
    table = replace(
        table,
        classes=tuple(map(str, classes.tolist())),
        targets=order[np.searchsorted(classes[order], answers)].astype(np.int32),
    )
    labels = tuple(x if isinstance(x, str | int | float) else str(x) for x in classes.tolist())
    # At a net input of exactly 0, scikit-learn answers the first class; the textbook the second.
    strict = any(kind.__name__ == "LinearClassifierMixin" for kind in type(classifier).__mro__)
    strict &= not hasattr(classifier, "kernel")
    model, different, cautions = integer_model(
        weights, table, labels, table.targets, ranges, strict=strict
    )
    if different:
        problem = f"rounding to integers changes its answer to {different:,} of {len(answers):,}"
        if different > max(1, _MOST_DIFFERENT * len(answers)):
            raise _refusal(classifier, f"{problem} rows", _TAME)
        cautions.append(f"{type(classifier).__name__}: {problem} rows, which lie at a boundary")
    if type(classifier).__name__ in _LOG_ODDS:
        doubling = int(np.clip(model.scale * math.log(2), 2, HALF_SMALL_INT))
        model = replace(model, doubling_lead=doubling)
    return model, cautions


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
        remedy = f"Before the last step, use only {', '.join(_AFFINE)}."
        raise _refusal(step, "this step cannot be folded into the weights", remedy)
    if getattr(step, "clip", False):
        raise _refusal(step, "clipping cannot be folded into the weights", "Use clip=False.")


def _check_last(last: Any) -> None:
    if isinstance(last, type) or not hasattr(last, "fit"):
        raise _refusal(last, "it is no estimator", "Pass what `fit` returned.")
    if not any(name.endswith("_") and not name.startswith("_") for name in vars(last)):
        raise _refusal(last, "it is not fitted", "Call its `fit` first.")
    if (kernel := getattr(last, "kernel", "linear")) != "linear":
        raise _refusal(last, f"its {kernel} kernel is not linear", _LINEAR)
    name, classes = type(last).__name__, getattr(last, "classes_", ())
    if name == "OneVsOneClassifier" or (hasattr(last, "kernel") and len(classes) > 2):
        raise _refusal(last, "it votes one against one, not by a neuron a class", _LINEAR)
    sums = "decision_function" if len(classes) else "predict"
    if name in ("OneVsRestClassifier", "MultiOutputRegressor"):
        for member in last.estimators_:
            _check_last(member)
    elif not (hasattr(last, "coef_") and hasattr(last, sums)):
        raise _refusal(last, "it does not answer by weighted sums of the readings", _LINEAR)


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


def _weights(last: Any, sums: Callable[[Floats], ArrayLike], readings: Floats) -> Floats:
    """Each neuron's bias and weights on raw readings, found by moving one sensor at a time."""

    def z(rows: Floats) -> Floats:
        return np.asarray(sums(rows), float).reshape(len(rows), -1)

    start, span = readings[0], np.ptp(readings, axis=0)
    span = np.where(span > 0, span, np.maximum(np.abs(start), 1))
    probed = z(np.vstack([start, start + np.diag(span)]))
    slopes = (probed[1:] - probed[0]).T / span
    weights = np.column_stack([probed[0] - slopes @ start, slopes])
    real = z(readings)
    if not np.abs(net_inputs(weights, readings) - real).max() <= 1e-5 * np.abs(real).max() + 1e-12:
        raise _refusal(last, "its net inputs are not linear in X", _LINEAR)
    return weights


def integer_model(
    weights: Floats,
    table: Table,
    labels: tuple[Label, ...],
    answers: Indices,
    ranges: Ranges,
    *,
    strict: bool = False,
) -> tuple[Model, int, list[str]]:
    """The model, in how many sound rows it does not give `answers`, and cautions on the others.

    `weights` has a row for each neuron: its bias, then a weight for each raw reading. If `strict`,
    a single neuron fires above 0, and not at 0.
    """
    check_limits(table)
    if not np.isfinite(weights).all():
        raise ModelError("the weights are not finite. Scale the readings down, and fit again.")
    which, choices, cautions = _sensor_choices(table, ranges)
    table = replace(table, values=table.values[which], targets=answers[which])

    @cache
    def different(model: Model) -> int:
        return int(np.count_nonzero(model.answers(table.values).classes != table.targets))

    tried = []
    for sensors in choices:
        model = _rounded(weights, sensors, labels, table.rate_hz, strict)
        if different(model):
            model = _nudged(model, table)
        tried.append((model, different(model), cautions))
        if not tried[-1][1]:
            break
    return min(tried, key=lambda attempt: attempt[1])


def _sensor_choices(
    table: Table, ranges: Ranges
) -> tuple[Any, Iterator[tuple[Sensor, ...]], list[str]]:
    """An index of the sound rows, the sensors in each size of step to try, and cautions."""
    stated, everything = named_ranges(ranges or {}, table.sensors), np.ones(len(table.values), bool)
    fitted, sound, _, cautions = sound_readings(table, everything, stated, as_given=True)
    which = slice(None) if sound.all() else sound  # Spares copies of big data.
    spans = [(float(x.min()), float(x.max()), decimal_places(x)) for x in table.values[which].T]
    pairs = list(zip(fitted, spans, strict=True))
    choices = (
        tuple(_sensor(x, stated.get(x.name), *span, more) for x, span in pairs)
        for more in _MORE_PLACES
    )
    return which, choices, cautions


def decimal_places(values: Floats) -> int | None:
    """How many places these numbers were written with; None if they are no short decimals."""
    parts = thinned(values, _FIRST_LOOK), values  # A few rows rule most counts out.
    counts = range(_MOST_DECIMALS + 1)
    return next((n for n in counts if all((x.round(n) == x).all() for x in parts)), None)


def _sensor(
    fitted: Sensor,
    stated: tuple[float, float] | None,
    least: float,
    most: float,
    written: int | None,
    more_places: int,
) -> Sensor:
    """`fitted` in finer steps and without clamping, since either would move the boundary.

    Its readings run from `least` to `most`, and were `written` with so many places.
    """
    low, high = stated or (fitted.reading(fitted.low), fitted.reading(fitted.high))
    if stated and not low <= least <= most <= high:
        raise DataError(
            f"{fitted.name!r} reads {least:g} to {most:g}, which is not within its stated range. "
            "Widen the range, or leave those rows out."
        )
    low, high = min(low, least), max(high, most)
    size = max(-low, high) or 1
    width = high - low or size
    places = max(fitted.places, math.ceil(math.log10(_ENOUGH_STEPS / width)))
    if written is not None and width * 10**written <= _STEPS_TO_KEEP_DIGITS:
        places = max(places, written)
    finest = math.floor(math.log10(min(_MOST_STEPS / width, (MAX_FIXED - 1) / size)))
    places = max(-MAX_PLACES, min(places + more_places, finest, MAX_PLACES))
    rough = replace(fitted, places=places)
    [bottom], [top] = encode(np.array([[low], [high]]), [rough]).tolist()
    sensor = replace(rough, low=bottom, high=top, clamp_low=bottom, clamp_high=top)
    # In coarser steps, the range could round onto the glitch just outside it.
    outside = fitted.reading(fitted.low - 1), fitted.reading(fitted.high + 1)
    return refusing(sensor, *outside) if places < fitted.places and not stated else sensor


def _in_steps(weights: Floats, sensors: tuple[Sensor, ...]) -> tuple[Floats, Floats, Floats]:
    """The centres, and the slopes and biases for fixed-point readings less those."""
    centres = np.array([(x.low + x.high) // 2 for x in sensors])
    slopes = weights[:, 1:] * [x.reading(1) for x in sensors]
    return centres, slopes, weights[:, 0] + slopes @ centres


def _rounded(
    weights: Floats,
    sensors: tuple[Sensor, ...],
    labels: tuple[Label, ...],
    rate_hz: float | None,
    strict: bool,
) -> Model:
    centres, slopes, biases = _in_steps(weights, sensors)
    model = quantise(
        sensors=sensors,
        labels=labels,
        centres=centres,
        coef=slopes,
        intercept=biases,
        rate_hz=rate_hz,
        as_given=True,
    )
    (bias, *rest), *others = model.weights
    return replace(model, weights=((bias - 1, *rest),)) if strict and not others else model


def _nudged(model: Model, table: Table) -> Model:
    """Rosenblatt's rule in the weights' last digit, which also settles ties as floats did."""
    factor = max(SMALL_INT // 2 // max(largest_intermediate(model), 1), 1)
    whole = np.array(model.weights, float) * factor
    centres = [x.centre for x in model.inputs]
    reaches = np.r_[1, np.subtract([x.high for x in model.sensors], centres).clip(min=1)]
    x = np.subtract(encode(table.values, model.sensors), centres, dtype=float)
    z = net_inputs(whole, x)
    # A nudge changes two neurons by at most 1 a weight, so rows that lead by enough stay right.
    most_moved = 2 * _MOST_NUDGES * (1 + sum(map(np.abs, x.T)))
    at_stake = (winners(z) != table.targets) | (leads(z) <= most_moved)
    x, targets = x[at_stake], table.targets[at_stake]
    neurons = np.eye(len(model.labels))[:, -len(whole) :]  # Of each class. The first may have none.
    best, fewest = whole, len(x) + 1
    for _ in range(_MOST_NUDGES):
        answers = winners(net_inputs(whole, x))
        wrong = np.flatnonzero(answers != targets)
        if len(wrong) < fewest:
            best, fewest = whole, len(wrong)
        if not len(wrong):
            break
        row = wrong[0]
        change = np.r_[1, np.rint(x[row] / np.abs(x[row]).max(initial=1))]
        whole = whole + np.outer(neurons[targets[row]] - neurons[answers[row]], change)
        if (np.abs(whole) @ reaches).max() > SMALL_INT:
            break
    rows = tuple(map(tuple, best.astype(int).tolist()))
    return replace(model, weights=rows, scale=model.scale * factor)
