"""Notices last takes that the model gets wrong without them, as it does a take of corrections.

Held out whole, such a take is wrong for every candidate, so none gains by being able to learn it.
The final choice therefore holds it out in parts. It cannot be told from a take in a new place, so
the held-out accuracy still counts it as unseen.
"""

from typing import NamedTuple

import numpy as np

from helihubot.learn.inputs.examples import Rows
from helihubot.learn.validation.cross_validation import CrossValidation, answers_of
from helihubot.learn.validation.results import AddedTakes

_MOST_ADDED = 0.4  # Of all examples.
_FEWEST_ADDED = 5
_SOUND = 0.8  # The accuracy on the earlier takes, below which a weak take is nothing special.
_CLEARLY_WORSE = 0.2


class Corrections(NamedTuple):
    first_take: int
    accuracy_without: float
    # Holds the added takes out in parts.
    cv: CrossValidation


def find_corrections(cv: CrossValidation) -> Corrections | None:
    examples, sample = cv.examples, cv.folds.sample
    takes = examples.takes_of(slice(None))
    if not cv.folds.count or cv.folds.whole_people or not len(late := _late_takes(cv, takes)):
        return None

    def rights(seen: Rows, unseen: Rows) -> Rows:
        answers, _ = answers_of(cv.fit(seen), examples, seen, unseen)
        return np.asarray(unseen[answers == examples.targets[unseen]])

    def cross_validated_rights(chosen: Rows) -> Rows:
        folds = cv.folds.numbers[chosen]
        parts = [rights(cv.folds.training(x), chosen[folds == x]) for x in np.unique(folds)]
        return np.concatenate(parts)

    last = sample[takes[sample] == late[-1]]
    fine = (1 - _CLEARLY_WORSE) * len(last)
    if cv.folds.whole_takes and len(cross_validated_rights(last)) > fine:
        return None  # The usual case, settled with one fit.
    right = np.zeros(len(examples), bool)
    right[cross_validated_rights(sample)] = True
    sizes, scores = np.bincount(takes[sample]), np.bincount(takes[sample], right[sample])
    usual = right[sample[takes[sample] < late[0]]].mean()
    if cv.folds.whole_takes:  # Else the folds cut these takes up, and so say nothing of them.
        sound = late[scores[late] > (usual - _CLEARLY_WORSE) * sizes[late]]
        late = late[late > sound.max(initial=-1)]
    if usual < _SOUND or sizes[late].sum() < _FEWEST_ADDED:
        return None
    earlier, added = sample[takes[sample] < late[0]], sample[takes[sample] >= late[0]]
    without = len(rights(earlier, added)) / len(added)
    if without > usual - _CLEARLY_WORSE:
        return None
    first = int(late[0])
    return Corrections(first, without, cv.with_folds(cv.folds.cutting_takes_from(first)))


def score_corrections(corrections: Corrections) -> AddedTakes | None:
    examples, held = corrections.cv.examples, corrections.cv.predict()
    if held is None:
        return None
    takes = examples.takes_of(held.examples)
    right, added = held.answers == held.targets, takes >= corrections.first_take
    if not added.any():
        return None
    return AddedTakes(
        first=examples.table.take_list[corrections.first_take].number,
        last=examples.table.take_list[takes.max()].number,
        accuracy_without=corrections.accuracy_without,
        accuracy_with=float(right[added].mean()),
        accuracy_of_earlier=float(right[~added].mean()),
    )


def _late_takes(cv: CrossValidation, takes: Rows) -> Rows:
    """The takes that may be corrections: they come last, and after a take of every class."""
    sizes = np.bincount(takes)
    sampled, targets = takes[cv.folds.sample], cv.examples.targets[cv.folds.sample]
    complete = max(sampled[targets == target].min() for target in np.unique(targets))
    late = np.flatnonzero(sizes[::-1].cumsum()[::-1] <= _MOST_ADDED * len(takes))
    return np.asarray(np.intersect1d(late[late > complete], sampled))
