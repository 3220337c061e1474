"""From labelled readings to an integer model, and to figures on how far it can be trusted."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from helihubot.data.table import Table
from helihubot.learn.advice import take_sensor_advice, window_advice
from helihubot.learn.arrays import as_table, complete_rows
from helihubot.learn.examples import examples_of
from helihubot.learn.findings import verdicts
from helihubot.learn.options import Options
from helihubot.learn.procedure import Fitted, Procedure, Progress
from helihubot.learn.results import Candidate, Training
from helihubot.learn.scoring import cross_validate
from helihubot.model.integer import Model
from helihubot.model.parts import Label


def train(
    X: ArrayLike,
    y: ArrayLike,
    *,
    takes: ArrayLike | None = None,
    rate_hz: float | None = None,
    **options: Any,
) -> Model:
    """Choose and fit a perceptron as the `train` command does, and return the integer model.

    `X` is rows × sensors in time order; a data frame's columns name the sensors. `y` has a label
    for each row. `takes` changes value wherever a new recording starts. The options are `rule`,
    `units`, `epochs`, `eta`, `window`, `hop`, `ranges` ({sensor: (low, high)}), `min_margin` and
    `seed`.
    """
    settings = Options(**options)
    table, labels = _table_of(X, y, takes, rate_hz)
    with _one_thread():
        return Procedure(examples_of(table, settings), labels, settings, _silent).fit_all().model


def train_and_score(
    X: ArrayLike,
    y: ArrayLike,
    *,
    takes: ArrayLike | None = None,
    rate_hz: float | None = None,
    **options: Any,
) -> Training:
    """`train`, with the held-out accuracy and all else that the command prints."""
    settings = Options(**options)
    table, labels = _table_of(X, y, takes, rate_hz)
    return train_table(table, settings, labels=labels)


def _silent(stage: str) -> None:
    pass


def train_table(
    table: Table,
    options: Options | None = None,
    *,
    labels: tuple[Label, ...] | None = None,
    progress: Progress = _silent,
) -> Training:
    """`labels` stand in the model for the table's classes. `progress` often hears of the stage."""
    with _one_thread():
        return _train_table(table, options or Options(), labels or table.classes, progress)


def _one_thread() -> Any:
    """The matrix products are small: more threads would spend their time waiting for each other."""
    return threadpool_limits(1, "blas")


def _train_table(
    table: Table, options: Options, labels: tuple[Label, ...], progress: Progress
) -> Training:
    examples = examples_of(table, options)
    procedure = Procedure(examples, labels, options, progress)
    held = cross_validate(procedure)
    fitted = procedure.fit_all()
    findings = list(verdicts(procedure, fitted.model, held))

    def announce(stage: str) -> None:
        progress("Looking for better options")

    def score(variant: Table, settings: Options) -> float | None:
        trial = examples_of(variant, settings)
        result = cross_validate(Procedure(trial, variant.classes, settings, announce))
        return result.evaluation(trial, settings.min_margin).accuracy if result else None

    if held:
        findings += take_sensor_advice(examples, options, fitted.model, score)
        findings += window_advice(examples, options, held.evaluation(examples, 0).accuracy, score)
    notes = list(examples.notes)
    if copies := len(examples) - len(procedure.originals):
        notes.append(f"{copies:,} {examples.noun} repeat earlier stretches and were not held out.")
    return Training(
        model=fitted.model,
        rows=len(examples),
        chosen=_chosen(fitted),
        candidates=_candidates(fitted) if held else (),
        curve=fitted.neurons.curve,
        held_out=held.evaluation(examples, options.min_margin) if held else None,
        holdout=_describe_holdout(procedure),
        margins=held.margin_trades(options.min_margin) if held else (),
        min_margin=options.min_margin,
        findings=tuple(findings),
        notes=tuple(notes),
    )


def _table_of(
    X: ArrayLike, y: ArrayLike, takes: ArrayLike | None, rate_hz: float | None
) -> tuple[Table, tuple[Label, ...]]:
    table, labels = as_table(X, y, takes, rate_hz)
    if lacking := np.count_nonzero((table.targets < 0) | ~complete_rows(table.values)):
        warnings.warn(f"left out {lacking:,} rows that lack a reading or a label", stacklevel=3)
    return table, labels


def _chosen(fitted: Fitted) -> Candidate:
    score = next(x.accuracy for x in fitted.outcomes if x.recipe == fitted.recipe)
    return Candidate(fitted.recipe.rule, fitted.recipe.margin, len(fitted.model.units), score)


def _candidates(fitted: Fitted) -> tuple[Candidate, ...]:
    return tuple(
        _chosen(fitted)
        if outcome.recipe == fitted.recipe
        else Candidate(outcome.recipe.rule, outcome.recipe.margin, outcome.units, outcome.accuracy)
        for outcome in fitted.outcomes
    )


def _describe_holdout(procedure: Procedure) -> str:
    examples = procedure.examples
    if not procedure.fold_count:
        return f"There are too few {examples.noun} to hold any out."
    parts = "whole takes" if procedure.whole_takes else "contiguous stretches within each class"
    sentence = (
        f"Held out {parts}, in {procedure.fold_count} folds, each scored by an integer model that "
        "was chosen and fitted without it"
    )
    if len(procedure.sample) < len(procedure.originals):
        sentence += f", on a sample of {len(procedure.sample):,} {examples.noun}"
    return sentence + "."
