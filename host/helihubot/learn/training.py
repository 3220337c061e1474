"""From labelled readings to an integer model, and to figures on how far it can be trusted."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.anomaly import HEALTHY, train_watch
from helihubot.learn.arrays import as_table, complete_rows
from helihubot.learn.events.gestures import Gestures
from helihubot.learn.inputs.examples import Examples, examples_of
from helihubot.learn.options import Options
from helihubot.learn.textbook import train_textbook
from helihubot.learn.validation.advice import take_sensor_advice, window_advice
from helihubot.learn.validation.corrections import find_corrections, score_corrections
from helihubot.learn.validation.cross_validation import CrossValidation, Fitted, HeldOut, Progress
from helihubot.learn.validation.diagnostics import beats_guessing, diagnose, why_not_held_out
from helihubot.learn.validation.folds import Folds
from helihubot.learn.validation.recall import (
    recall_findings,
    recall_trades,
    shifted_by_others,
    wanted_shares,
    with_recall,
)
from helihubot.learn.validation.results import Candidate, Curve, Training
from helihubot.learn.validation.selection import Score
from helihubot.learn.validation.window_length import (
    best_length,
    held_out_by_own_length,
    validations,
)
from helihubot.model.lessons import made_teachable
from helihubot.model.model import Model
from helihubot.model.parameters import Label

# The matrix products are small: more threads would spend their time waiting for each other.
_one_thread = partial(threadpool_limits, 1, "blas")
_ADVISING = "Looking for better options"


def train(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    takes: ArrayLike | None = None,
    rate_hz: float | None = None,
    textbook: bool = False,
    **options: Any,
) -> Model:
    """Choose and fit a perceptron as the `train` command does, and return the integer model.

    `X` is rows × sensors in time order; a data frame's columns name the sensors. `y` has a label
    for each row. Rows with the same value in `takes` are one recording. The options are the fields
    of `Options`: `ranges` is {sensor: (low, high)}, and `recall` is {label: share}.
    `textbook=True` is the plain rule on the raw rows. `anomaly=True` learns from healthy rows
    alone, and needs no `y`.
    """
    if y is None:
        if not options.get("anomaly"):
            raise DataError("training needs `y`, a label for each row, unless anomaly=True.")
        y = np.full(len(X), HEALTHY)  # type: ignore[arg-type]
    table, labels = _table_of(X, y, takes, rate_hz)
    if textbook:
        run = train_textbook(table, labels, **options)
        _warn(run.notes)
        return run.model
    with _one_thread():
        if (settings := Options(**options)).anomaly:
            watch = train_watch(table, labels, settings)
            _warn(watch.cautions)
            return watch.model
        if settings.events:
            return _train_events(table, labels, settings, _silent).model
        cv = best_length(validations(table, labels, settings, _silent))
        _warn(cv.examples.cautions)
        corrections = find_corrections(cv)
        fitted = (corrections.cv if corrections else cv).fit_all()
        return _finished(fitted, cv.examples, cv.predict() if settings.recall else None, settings)


def train_and_score(
    X: ArrayLike,
    y: ArrayLike,
    *,
    takes: ArrayLike | None = None,
    rate_hz: float | None = None,
    **options: Any,
) -> Training:
    """`train`, with the accuracy and all else that the command prints."""
    if options.pop("textbook", False):
        raise DataError("the textbook rule holds nothing out, so it has no score. Call train.")
    if options.get("anomaly"):
        raise DataError("healthy rows alone give no accuracy. Call train.")
    (table, labels), settings = _table_of(X, y, takes, rate_hz), Options(**options)
    with _one_thread():
        if settings.events:
            return _train_events(table, labels, settings, _silent)
        cvs = validations(table, labels, settings, _silent)
        _warn(cvs[0].examples.cautions)
        return _train(cvs, settings, _silent)


def _silent(stage: str) -> None:
    pass


def train_table(
    table: Table, options: Options | None = None, *, progress: Progress = _silent
) -> Training:
    """What the command runs. `progress` often hears of the stage."""
    options = options or Options()
    with _one_thread():
        if options.events:
            return _train_events(table, table.classes, options, progress)
        return _train(validations(table, table.classes, options, progress), options, progress)


def _train_events(
    table: Table, labels: tuple[Label, ...], options: Options, progress: Progress
) -> Training:
    gestures = Gestures(table, labels, options, progress)
    return gestures.finish(_train([gestures.cv], gestures.options, progress))


def _train(cvs: list[CrossValidation], options: Options, progress: Progress) -> Training:
    shares = wanted_shares(cvs[0].examples.table.classes, options)
    cv = best_length(cvs)
    examples, folds, held = cv.examples, cv.folds, cv.predict()
    # The best of several lengths is flattered by that, so each fold chooses its own.
    scored = held_out_by_own_length(cvs) if len(cvs) > 1 else held
    notes = list(examples.notes)
    if options.window == "auto":
        lengths = ", ".join(str(x.examples.span) for x in cvs)
        notes.append(f"Chose a window of {examples.span} readings, of these lengths: {lengths}.")
        options = replace(options, window=examples.span)
    corrections = find_corrections(cv)
    fitted = (corrections.cv if corrections else cv).fit_all()
    seen_once = why_not_held_out(examples, folds.originals)
    findings = list(diagnose(examples, folds, held, seen_once))

    def score(variant: Table, settings: Options) -> float | None:
        trial = examples_of(variant, settings)
        attempt = CrossValidation(trial, variant.classes, settings, lambda _: progress(_ADVISING))
        result = attempt.predict()
        if result is None or (
            trial.window != examples.window and not beats_guessing(trial, attempt.folds, result)
        ):
            return None
        return result.evaluation(trial, settings.min_margin).accuracy

    if held:
        findings += take_sensor_advice(examples, options, fitted.model, score)
    # Within one sitting a window only learns the sitting better.
    if held and not seen_once and not options.events:
        findings += window_advice(examples, options, held.evaluation(examples).accuracy, score)
    if copies := len(examples) - len(folds.originals):
        notes.append(f"{copies:,} {examples.noun} repeat earlier ones and were not scored.")
    if equal := len(folds.originals) - len(folds.different(folds.originals)):
        notes.append(f"{equal:,} rows equal an earlier one, and were kept in its fold.")
    chosen, trades = _candidate(fitted.chosen, fitted), []
    if (
        scored
        and not options.events
        and (shares or not any(x.kind == "guessing" for x in findings))
    ):
        trades = list(recall_trades(scored, examples, options))
        scored = shifted_by_others(scored, shares, options.min_margin)
        findings += recall_findings(scored, examples, options)
    return Training(
        model=_finished(fitted, examples, held, options),
        recall_trades=tuple(trades),
        rows=len(examples),
        chosen=chosen,
        candidates=tuple(_candidate(x, fitted) for x in fitted.tried) if held else (),
        curve=Curve("cost" if chosen.rule == "adaline" else "mistakes", fitted.neurons.curve),
        held_out=scored.evaluation(examples, options.min_margin) if scored else None,
        holdout=_describe_holdout(examples, folds, bool(seen_once)),
        margins=tuple(scored.margin_trades(options.min_margin)) if scored else (),
        min_margin=options.min_margin,
        findings=tuple(findings),
        notes=tuple(notes),
        added_takes=score_corrections(corrections) if corrections else None,
    )


def _finished(fitted: Fitted, examples: Examples, held: HeldOut | None, options: Options) -> Model:
    if options.teachable:
        table = examples.table
        return made_teachable(fitted.model, table.values, table.targets, table.takes)
    return with_recall(fitted, examples, held, options) if options.recall else fitted.model


def _table_of(
    X: ArrayLike, y: ArrayLike, takes: ArrayLike | None, rate_hz: float | None
) -> tuple[Table, tuple[Label, ...]]:
    table, labels = as_table(X, y, takes, rate_hz)
    if lacking := np.count_nonzero((table.targets < 0) | ~complete_rows(table.values)):
        warnings.warn(f"left out {lacking:,} rows that lack a reading or a label", stacklevel=3)
    return table, labels


def _warn(cautions: tuple[str, ...]) -> None:
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)


def _candidate(score: Score, fitted: Fitted) -> Candidate:
    units = len(fitted.model.units) if score.params == fitted.chosen.params else score.units
    return Candidate(
        score.params.rule, score.params.margin, units, score.accuracy, bool(score.params.decay)
    )


def _describe_holdout(examples: Examples, folds: Folds, one_sitting: bool) -> str:
    if not folds.count:
        return f"There are too few {examples.noun} to hold any out."
    parts = "whole takes" if folds.whole_takes else "contiguous stretches within each class"
    sentence = (
        f"{'Split one sitting into' if one_sitting else 'Held out'} {parts}, in "
        f"{folds.count} folds, each scored by an integer model that was chosen and fitted "
        "without it"
    )
    if len(folds.sample) < len(folds.originals):
        sentence += f", on a sample of {len(folds.sample):,} {examples.noun}"
    return sentence + "."
