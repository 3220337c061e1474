"""`train --recall`: raises a class's bias until enough of its held-out examples are found."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing, match_names
from helihubot.errors import DataError
from helihubot.learn.fitting import to_model
from helihubot.learn.inputs.examples import Examples
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats
from helihubot.learn.validation.cross_validation import Fitted, HeldOut, answers_of
from helihubot.learn.validation.results import Finding, RecallTrade
from helihubot.learn.validation.scores import Evaluation
from helihubot.model.inference import leads
from helihubot.model.model import Model
from helihubot.shared.perceptron_net import UNKNOWN

# The share to find, by class.
Shares = Mapping[int, float]

_SHARES = (0.8, 0.9, 0.95, 0.99)
_ROUNDS = 50  # Raising one class takes examples from another, which then has to rise again.
_EPSILON = 1e-6
_SHORT_OF_IT = 0.03
# A class is weak below the first recall if it overlaps another, and else below the second.
_OVERLAPPING_RECALL, _WEAK_RECALL = 0.8, 0.5


def wanted_shares(classes: tuple[str, ...], options: Options) -> Shares:
    asked = {str(label): share for label, share in (options.recall or {}).items()}
    shares = {}
    for (label, share), found in zip(asked.items(), match_names(list(asked), classes), strict=True):
        if found is None:
            raise DataError(
                f"--recall names {label!r}, but the classes are {listing(classes, 32)}."
            )
        shares[found] = share
    return shares


def with_recall(
    fitted: Fitted, examples: Examples, held: HeldOut | None, options: Options
) -> Model:
    if held is None:
        raise DataError(
            f"--recall needs held-out {examples.noun}, and there are too few. Add more."
        )
    classes, rows = examples.table.classes, np.sort(held.examples)
    shares, margin = wanted_shares(classes, options), options.min_margin
    if (shifts := _shifts(held, shares, margin)) is not None:
        # The final model's net inputs have a scale of their own, and its hits on rows that it has
        # learned say little. So it is made to give each label as often as the folds had to.
        given = (held.scores + shifts)[held.answers != UNKNOWN]
        given = given[leads(given) >= margin].argmax(axis=1)
        quotas = {k: int(np.count_nonzero(given == k)) for k in shares if shifts[k]}
        answers, scores = answers_of(fitted.model, examples, rows, rows)
        scores, targets = scores[answers != UNKNOWN], examples.targets[rows][answers != UNKNOWN]
        needs = [(k, scores, count) for k, count in quotas.items()]
        needs += [(k, own := scores[targets == k], int(len(own) * x)) for k, x in shares.items()]
        shifts = _least_shifts(needs, len(classes), margin)
    if shifts is None:
        raise DataError(
            "no threshold finds those shares of all these classes at once, since they overlap. "
            "Give --recall only for the class that must not be missed, or lower the shares."
        )
    weights = fitted.neurons.weights.astype(float)
    weights[:, 0] += shifts if len(classes) > 2 else shifts[1] - shifts[0]
    neurons = fitted.neurons._replace(weights=weights)
    return to_model(neurons, examples, fitted.model.labels, options.min_margin)


def shifted_by_others(held: HeldOut, shares: Shares, min_margin: float) -> HeldOut:
    """Each fold's answers with the thresholds that the other folds set."""
    scores = held.scores.copy()
    for fold in np.unique(held.folds):
        shifts = _shifts(held, shares, min_margin, held.folds != fold)
        scores[held.folds == fold] += 0 if shifts is None else shifts
    answers = np.where(held.answers == UNKNOWN, UNKNOWN, scores.argmax(axis=1)).astype(np.int8)
    return held._replace(answers=answers, scores=scores) if shares else held


def recall_trades(held: HeldOut, examples: Examples, options: Options) -> Iterator[RecallTrade]:
    """What each setting costs, for the classes in --recall, or else for those that overlap."""
    asked = wanted_shares(examples.table.classes, options)
    for target in asked or _overlapping(held.evaluation(examples)):
        others = {k: share for k, share in asked.items() if k != target}
        for share in (None, *sorted({*_SHARES, asked.get(target, _SHARES[0])})):
            shares = others | ({target: share} if share else {})
            moved = shifted_by_others(held, shares, options.min_margin)
            scores = moved.evaluation(examples, options.min_margin)
            found, counts = scores.confusion[:, target], scores.counts
            yield RecallTrade(
                label=examples.table.classes[target],
                share=share,
                in_force=share == asked.get(target),
                recall=float(found[target] / max(1, counts[target])),
                false_alarms=float((found.sum() - found[target]) / (scores.rows - counts[target])),
                accuracy=scores.accuracy,
            )


def _overlapping(scores: Evaluation) -> dict[int, int]:
    """The weakest class whose misses mostly get other labels, and the one that takes most."""
    classes, counts = range(len(scores.labels)), scores.counts
    recalls = np.where(counts > 0, scores.confusion.diagonal() / counts.clip(min=1), 1)
    for target in sorted(classes, key=recalls.__getitem__):
        *mistaken, unknown = scores.confusion[target] * np.not_equal([*classes, -1], target)
        if recalls[target] < _OVERLAPPING_RECALL and sum(mistaken) > unknown:
            return {target: int(np.argmax(mistaken))}
    return {}


def recall_findings(held: HeldOut, examples: Examples, options: Options) -> Iterator[Finding]:
    """`held` has the thresholds in force."""
    scores, classes = held.evaluation(examples, options.min_margin), examples.table.classes
    asked = wanted_shares(classes, options)
    for target, share in asked.items():
        count, found = scores.counts[target], scores.recalls[classes[target]] or 0
        if count * (1 - share) < share:
            yield Finding(
                "recall",
                f"{count:,} held-out {examples.noun} of {classes[target]!r} are too few to promise "
                f"a recall of {share:g}. Record at least {math.ceil(3 / (1 - share)):,}.",
            )
        elif found < share - _SHORT_OF_IT:
            yield Finding(
                "recall",
                f"Only {found:.1%} of the held-out {examples.noun} of {classes[target]!r} were "
                f"found, not {share:.1%}: its recordings differ, or readings were refused. Ask "
                "for a higher share, or record more takes.",
            )
    if not asked:
        yield from _weak_classes(held.evaluation(examples), examples.noun, options)


def _weak_classes(scores: Evaluation, noun: str, options: Options) -> Iterator[Finding]:
    # No command, since any share costs accuracy, and only the user knows what a miss costs.
    hint = " If it must not be missed, --details shows what --recall would cost."
    recalls = {label: recall for label, recall in scores.recalls.items() if recall is not None}
    for target, other in _overlapping(scores).items():
        label = scores.labels[target]
        yield Finding(
            "overlap",
            f"{label!r} overlaps {scores.labels[other]!r}, and {1 - recalls.pop(label):.0%} of its "
            f"{noun} are missed. Another sensor may tell them apart."
            + hint
            * (not options.teachable),
        )
    if weak := [label for label, recall in recalls.items() if recall < _WEAK_RECALL]:
        yield Finding(
            "weak_class",
            f"Most scored {noun} of {listing(weak)} get a wrong answer. "
            "Record more of them, or add a sensor that tells them apart.",
        )


def _shifts(
    held: HeldOut, shares: Shares, min_margin: float, among: NDArray[np.bool_] | bool = True
) -> Floats | None:
    needs = []
    for target, share in shares.items():
        own = (held.targets == target) & among
        scores = held.scores[own & (held.answers != UNKNOWN)]
        due = own.sum() * (1 + held.refused[target] / max(1, (held.targets == target).sum()))
        # If refused readings alone put the share out of reach, it is taken of the others.
        total = round(due) if len(scores) >= share * due else len(scores)
        # A fresh example is as likely to fall into any of the gaps between these.
        needs.append((target, scores, math.ceil((total + 1) * share)))
    return _least_shifts(needs, held.scores.shape[1], min_margin)


def _least_shifts(
    needs: Sequence[tuple[int, Floats, int]], classes: int, min_margin: float
) -> Floats | None:
    """The least to add to each class's net input. None if the needs contradict each other.

    A need is a class, rows of net inputs, and how many of those it has to win.
    """
    shifts = np.zeros(classes)
    for _ in range(_ROUNDS):
        before = shifts.copy()
        for target, scores, wanted in needs:
            if count := min(wanted, len(scores)):
                rivals = np.delete(scores + shifts, target, axis=1).max(axis=1)
                lacking = np.sort(rivals + min_margin - scores[:, target])[count - 1]
                shifts[target] = max(shifts[target], lacking + _EPSILON)
        if (shifts == before).all():
            return shifts
    return None
