"""Says when an accuracy cannot be trusted."""

import math
from collections.abc import Iterator

import numpy as np

from helihubot.data.names import listing
from helihubot.learn.examples import Examples
from helihubot.learn.procedure import Procedure
from helihubot.learn.results import Evaluation, Finding
from helihubot.learn.rules import Floats
from helihubot.learn.scoring import HeldOut
from helihubot.model.integer import Model

_FEWEST_PER_CLASS = 10
_FEWEST_IN_ALL = 40
# To beat guessing, the mean recall must lie this many standard errors above it.
_BEYOND_CHANCE = 2.5
_WEAK_RECALL = 0.5
_SLOW = 0.9


def verdicts(procedure: Procedure, model: Model, held: HeldOut | None) -> Iterator[Finding]:
    yield from _too_small(procedure, model, scored=held is not None)
    if held is None:
        return
    evaluation = held.evaluation(procedure.examples, 0.0)
    if not _beats_guessing(held, evaluation):
        yield Finding(
            "guessing",
            "The model is no better than guessing on held-out data, as far as this much data can "
            "show. Check the labels, and that the sensors can tell the classes apart.",
        )
    elif weak := [x for x, r in evaluation.recalls.items() if r is not None and r < _WEAK_RECALL]:
        yield Finding(
            "weak_class",
            f"Most held-out {procedure.examples.noun} of {listing(weak)} get a wrong answer. "
            "Record more of them, or add a sensor that tells them apart.",
        )


def persistence(series: Floats) -> float:
    """How much each value resembles the one before: 0 for noise, near 1 for slow drift."""
    centred = series - series.mean()
    energy = (centred**2).sum()
    return float((centred[1:] * centred[:-1]).sum() / energy) if energy else 0.0


def _too_small(procedure: Procedure, model: Model, scored: bool) -> Iterator[Finding]:
    examples = procedure.examples
    counts = np.bincount(examples.targets[procedure.originals])
    what = "rows"
    if examples.window:
        counts = np.ceil(counts * min(1, examples.window.hop / examples.span)).astype(int)
        what = "windows that do not overlap"
    scarce = [examples.table.classes[c] for c in np.flatnonzero(counts < _FEWEST_PER_CLASS)]
    if not scored or counts.sum() < _FEWEST_IN_ALL or len(scarce) >= len(counts) - 1:
        yield Finding(
            "too_small",
            f"The data is too small to judge the model by: it has {counts.sum():,} {what}, and its "
            f"rarest class {counts.min():,}. Record at least 50 of each class.",
        )
    elif scarce:
        yield Finding(
            "too_small",
            f"The data is too small to judge the model on {listing(scarce)}, with fewer than "
            f"{_FEWEST_PER_CLASS} {what}. Record at least 50 of each class.",
        )
    elif _seen_once(examples, model):
        yield Finding(
            "too_small",
            "The data is too small to judge the model by: each class is one unbroken stretch of "
            "slowly changing readings, so held-out rows resemble the rest whatever the labels "
            "mean. Record each class again in separate takes.",
        )


def _seen_once(examples: Examples, model: Model) -> bool:
    if examples.window or examples.table.takes[-1] >= len(model.labels):
        return False
    starts = np.flatnonzero(np.diff(examples.targets, prepend=-1))
    if len(starts) > len(model.labels):
        return False
    runs = np.split(examples.inputs, starts[1:])
    return all(persistence(run[:, j]) > _SLOW for run in runs for j in model.used_sensors)


def _beats_guessing(held: HeldOut, evaluation: Evaluation) -> bool:
    """Any guess has a mean recall of 1 / classes, however rare some of them are."""
    recalls = [recall for recall in evaluation.recalls.values() if recall is not None]
    chance = 1 / len(recalls)
    variance = 0.0
    for target in np.flatnonzero(evaluation.counts):
        right = (held.answers == target)[held.targets == target]
        # Neighbours that are right or wrong together count as fewer examples.
        alike = max(0.0, persistence(right.astype(float)))
        independent = max(1.0, len(right) * (1 - alike) / (1 + alike))
        recall = (right.mean() * independent + chance) / (independent + 1)
        variance += recall * (1 - recall) / independent
    error = math.sqrt(variance) / len(recalls)
    return bool(np.mean(recalls) > chance + max(0.02, _BEYOND_CHANCE * error))
