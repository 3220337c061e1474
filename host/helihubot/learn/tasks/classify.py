"""Plain `train`: chooses and fits a classifier, and finds out how far it can be trusted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.inputs.copies import USUAL_TILT, triples, widest_tilt
from helihubot.learn.inputs.examples import Examples, examples_of
from helihubot.learn.options import Options
from helihubot.learn.tasks.classification import Classification
from helihubot.learn.tasks.task import Task, Training
from helihubot.learn.validation.advice import take_sensor_advice, window_advice
from helihubot.learn.validation.calibration import calibrated
from helihubot.learn.validation.corrections import find_corrections, score_corrections
from helihubot.learn.validation.cross_validation import CrossValidation, Fitted, HeldOut, Progress
from helihubot.learn.validation.diagnostics import beats_guessing, diagnose, why_not_held_out
from helihubot.learn.validation.evaluation import evaluate, take_results
from helihubot.learn.validation.folds import Folds
from helihubot.learn.validation.recall import (
    recall_findings,
    recall_trades,
    shifted_by_others,
    wanted_shares,
    with_recall,
)
from helihubot.learn.validation.results import Candidate, Curve, Turned
from helihubot.learn.validation.scores import TakeResult
from helihubot.learn.validation.selection import Score
from helihubot.learn.validation.suspect_takes import (
    Suspect,
    pardoning,
    suspect_finding,
    suspect_takes,
)
from helihubot.learn.validation.window_length import (
    best_length,
    held_out_by_own_length,
    validations,
)
from helihubot.model.lessons import made_teachable
from helihubot.model.model import Model
from helihubot.model.parameters import Label
from helihubot.sections import counted

_ADVISING = "Looking for better options"


def fit(table: Table, labels: tuple[Label, ...], options: Options, progress: Progress) -> Training:
    return fit_and_score(validations(table, labels, options, progress), options, progress)


def fit_unscored(
    table: Table, labels: tuple[Label, ...], options: Options, progress: Progress
) -> Training:
    cv = best_length(validations(table, labels, options, progress))
    corrections = find_corrections(cv)
    fitted = (corrections.cv if corrections else cv).fit_all()
    model = _finished(fitted, cv, cv.predict() if options.recall else None, options)
    return Training(model=model, cautions=cv.examples.cautions)


def fit_and_score(
    cvs: list[CrossValidation], options: Options, progress: Progress
) -> Classification:
    """`cvs` has one for each length of window to choose from."""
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
    seen_once = why_not_held_out(examples, folds)
    findings = list(diagnose(examples, folds, held, seen_once))
    guessing = any(x.kind == "guessing" for x in findings)
    # With events, the last class is only dealt out to the takes.
    labelled = len(examples.table.classes) - options.events
    if suspects := suspect_takes(cv, held, labelled) if held else []:
        findings.append(suspect_finding(suspects, examples))

    def score(variant: Table, settings: Options) -> float | None:
        try:
            trial = examples_of(variant, settings)
        except DataError:  # Missing readings can leave a class without a window.
            return None
        attempt = CrossValidation(trial, variant.classes, settings, lambda _: progress(_ADVISING))
        result = attempt.predict()
        if result is None or (
            trial.window != examples.window and not beats_guessing(trial, result)
        ):
            return None
        return result.evaluation(trial, settings.min_margin).accuracy

    if held:
        findings += take_sensor_advice(examples, options, fitted.model, score)
    # Within one sitting a window only learns the sitting better.
    if held and not seen_once and not options.events:
        findings += window_advice(examples, options, held.evaluation(examples).accuracy, score)
    if copies := len(examples) - len(folds.originals):
        notes.append(f"Not scored, as repeats of earlier ones: {copies:,} of the {examples.noun}.")
    chosen, trades = _candidate(fitted.chosen, fitted), []
    if scored and not options.events and (shares or not guessing):
        trades = list(recall_trades(scored, examples, options))
        scored = shifted_by_others(scored, shares, options.min_margin)
        judged = pardoning(suspects, held) if held and suspects and not shares else scored
        findings += recall_findings(judged, examples, options)
    return Classification(
        model=_finished(fitted, cv, held, options),
        examples=examples.table,
        noun=examples.noun.removesuffix("s"),
        cautions=examples.cautions,
        recall_trades=tuple(trades),
        rows=len(examples),
        chosen=chosen,
        candidates=tuple(_candidate(x, fitted) for x in fitted.tried) if held else (),
        curve=Curve("cost" if chosen.rule == "adaline" else "mistakes", fitted.neurons.curve),
        held_out=scored.evaluation(examples, options.min_margin) if scored else None,
        holdout=_describe_holdout(examples, folds, scored, bool(seen_once), labelled),
        turned=_turned(cv, fitted, options, labelled) if held else None,
        margins=tuple(scored.margin_trades(options.min_margin)) if scored else (),
        min_margin=options.min_margin,
        findings=tuple(findings),
        notes=(*notes, *_added_units(fitted.model, options)),
        takes=tuple(_take_results(examples, held, suspects)) if held else (),
        added_takes=score_corrections(corrections) if corrections else None,
    )


def _finished(fitted: Fitted, cv: CrossValidation, held: HeldOut | None, options: Options) -> Model:
    model, table = fitted.model, cv.examples.table
    if options.recall:
        model = with_recall(fitted, cv.examples, held, options)
    if cv.folds.count:
        model = calibrated(model, fitted.model, fitted.chosen.z, fitted.chosen.accuracy)
    if options.teachable:
        model = made_teachable(model, table.values, table.targets, table.takes)
    return model


def _turned(cv: CrossValidation, fitted: Fitted, options: Options, labelled: int) -> Turned | None:
    names, features = cv.examples.table.sensors, fitted.chosen.params.features
    if not (cv.examples.window and triples(names)):
        return None
    degrees = widest_tilt(names, options) or USUAL_TILT
    return Turned(degrees, cv.turned_accuracy(degrees, labelled), features.tilt if features else 0)


def _take_results(
    examples: Examples, held: HeldOut, suspects: list[Suspect]
) -> Iterator[TakeResult]:
    table, takes = examples.table, examples.takes_of(held.examples)
    doubts = {table.take_list[x.take].number: table.classes[x.looks_like] for x in suspects}
    for x in take_results(table, takes, held.targets, held.answers, table.classes):
        yield replace(x, looks_like=doubts.get(x.take))


def _added_units(model: Model, options: Options) -> Iterator[str]:
    """Whoever asks for Rosenblatt's rule may expect a single straight line."""
    if options.rule == "rosenblatt" and options.units == "auto" and model.units:
        yield (
            f"Training added {counted(len(model.units), 'step unit')} as inputs for Rosenblatt's "
            "rule, so this model can part classes that no straight line does, as in XOR. For the "
            "plain perceptron use --textbook; --units 0 only leaves the units out."
        )


def _candidate(score: Score, fitted: Fitted) -> Candidate:
    units = len(fitted.model.units) if score.params == fitted.chosen.params else score.units
    return Candidate(
        score.params.rule, score.params.margin, units, score.accuracy, bool(score.params.decay)
    )


def _describe_holdout(
    examples: Examples, folds: Folds, held: HeldOut | None, one_sitting: bool, labelled: int
) -> str:
    if held is None:
        return f"There are too few {examples.noun} to hold any out."
    parts = "whole takes" if folds.whole_takes else "contiguous stretches within each class"
    parts = "whole people" if folds.whole_people else parts
    sentence = (
        f"{'Split one sitting into' if one_sitting else 'Held out'} {parts}, in "
        f"{folds.count} folds, each scored by an integer model that was chosen and fitted "
        "without it"
    )
    if len(folds.sample) < len(folds.originals):
        sentence += f", on a sample of {len(folds.sample):,} {examples.noun}"
    if folds.whole_people:  # The next person may be as far from the mean as these are.
        own = held.folds[held.targets < labelled]
        right = (held.answers == held.targets)[held.targets < labelled]
        shares = [right[own == fold].mean() for fold in np.unique(own)]
        sentence += f". The folds got from {min(shares):.0%} to {max(shares):.0%}"
    return sentence + "."


CLASSIFY = Task(fit=fit, fit_unscored=fit_unscored, evaluate=evaluate, made=lambda model: True)
