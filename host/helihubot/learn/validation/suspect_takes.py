"""Names the takes that look like another class than their label says.

Being wrong when held out is not enough, since some takes always are. A take is named if its net
inputs are those of another class's takes, by more than the takes of both classes scatter.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.inputs.examples import Examples
from helihubot.learn.rules import Floats
from helihubot.learn.validation.cross_validation import CrossValidation, HeldOut, answers_of
from helihubot.learn.validation.results import Finding
from helihubot.limits import MAX_CLASSES

# Log odds. Even if one take in fifteen is mislabelled, a named one is more likely so than not.
_EVIDENCE = 3.0
_WORTH_A_REFIT = 1.0  # Of the takes with less, a refit brings next to none up to the evidence.
_MOST_NAMED = 5


class Suspect(NamedTuple):
    take: int  # As in `Table.groups`.
    target: int
    looks_like: int
    log_odds: float
    # Which of the held-out examples.
    own: NDArray[np.intp]


def suspect_takes(cv: CrossValidation, held: HeldOut, classes: int) -> list[Suspect]:
    """Among the first `classes`, clearest first. Each label of a take is judged alone."""
    examples, takes = cv.examples, cv.examples.takes_of(held.examples)
    found = list(_outvoted(held.scores[:, :classes], held.targets, takes))
    # A wrong label also spoils the answers to sound takes, so ask again without all in doubt.
    if len(found) > 1 and max(x.log_odds for x in found) > _WORTH_A_REFIT:
        doubted = np.concatenate([x.own for x in found])
        scores, firsts = held.scores.copy(), {x[:2] for x in found}
        for fold in np.unique(held.folds[doubted]):
            seen, own = cv.folds.training(fold), held.folds == fold
            sound = seen[~np.isin(examples.takes_of(seen), takes[doubted])]
            if len(sound) < len(seen) and len(np.unique(examples.targets[sound])) > 1:
                scores[own] = answers_of(cv.fit(sound), examples, sound, held.examples[own])[1]
        again = _outvoted(scores[:, :classes], held.targets, takes)
        found = [x for x in again if x[:2] in firsts]
    return sorted((x for x in found if x.log_odds > _EVIDENCE), key=lambda x: -x.log_odds)


def _outvoted(
    scores: Floats, labels: NDArray[np.int32], takes: NDArray[np.int32]
) -> Iterator[Suspect]:
    """The takes in which one other class wins most examples."""
    pairs, parts = np.unique(takes.astype(np.int64) * MAX_CLASSES + labels, return_inverse=True)
    groups, targets = np.divmod(pairs, MAX_CLASSES)
    sizes, votes = np.bincount(parts), np.zeros((len(pairs), scores.shape[1]))
    np.add.at(votes, (parts, scores.argmax(axis=1)), 1)
    means = np.stack([np.bincount(parts, column) / sizes for column in scores.T], axis=1)
    winners = votes.argmax(axis=1)
    outvoted = (winners != targets) & (2 * votes.max(axis=1) > sizes)
    for k in np.flatnonzero(outvoted & (targets < scores.shape[1])):
        leads, others = means[:, winners[k]] - means[:, targets[k]], groups != groups[k]
        sides = [leads[others & (targets == target)] for target in (targets[k], winners[k])]
        if not all(map(len, sides)) or sum(map(len, sides)) < 3:
            continue  # Nothing shows how takes scatter.
        # The likelihood ratio of two normal distributions, estimated so that outliers count little.
        low, high = map(np.median, sides)
        deviation = np.abs(np.r_[sides[0] - low, sides[1] - high]).mean() * math.sqrt(math.pi / 2)
        odds = max(high - low, 0) * (leads[k] - (low + high) / 2) / max(deviation**2, 1e-12)
        yield Suspect(groups[k], targets[k], winners[k], odds, np.flatnonzero(parts == k))


def pardoning(suspects: list[Suspect], held: HeldOut) -> HeldOut:
    """As if those takes had the labels that they look like, lest they pass for an overlap."""
    targets = held.targets.copy()
    for x in suspects:
        targets[x.own] = x.looks_like
    return held._replace(targets=targets)


def suspect_finding(suspects: list[Suspect], examples: Examples) -> Finding:
    table, sentences = examples.table, []
    for x in suspects[:_MOST_NAMED]:
        rows = np.flatnonzero((table.groups == x.take) & (table.targets == x.target))
        take = table.select(rows).take_list[x.take]
        place = f"{take.file or 'the data'}, lines {take.first_line:,} to {take.last_line:,}"
        sentences.append(
            f"Take {take.number} ({place}) is labelled {table.classes[x.target]!r} but looks like "
            f"{table.classes[x.looks_like]!r}."
        )
    if more := len(suspects[_MOST_NAMED:]):
        sentences.append(f"The report and --json name {more:,} more.")
    # No command to copy: only the user knows the label, and skipping a right one does harm.
    sentences.append(
        "`inspect DATA --report FILE.html` draws the takes. Mend a wrong label, or leave its take "
        "out with --skip-takes. If it is right, as from a new place or person, keep it and record "
        "more like it."
    )
    return Finding("suspect_takes", " ".join(sentences))
