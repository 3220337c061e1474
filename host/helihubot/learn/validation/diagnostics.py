"""Says when an accuracy cannot be trusted: too little data, one sitting, or a mere guess.

What tells apart a class that was recorded only once may be the place or the hour, and its held-out
rows share both.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.learn.arrays import runs_of, thinned
from helihubot.learn.inputs.examples import Examples, Rows
from helihubot.learn.rules import Floats
from helihubot.learn.validation.cross_validation import HeldOut
from helihubot.learn.validation.folds import Folds, mostly_in_one
from helihubot.learn.validation.results import Finding

# With fewer, one mistake moves a recall by ten points, or an accuracy by over two.
_FEWEST_PER_CLASS, _FEWEST_IN_ALL = 10, 40
_MORE = "Record at least 50 of each class."
# To beat guessing, the mean recall must lie this many standard errors above it, and this far.
_BEYOND_CHANCE, _LEAST_GAIN = 2.5, 0.02
# A sensor is slow if its step from one row to the next is, squared, under this share of the
# distance between unrelated rows. A seam between takes that is as small is no break.
_SLOW = 0.1
_SMOOTH_SEAMS = 0.75  # Of all seams: a sitting that was cut up may have had a few real pauses.
# Rows are in time order if a sensor correlates this well with its reading one row before.
SLOW_AUTOCORRELATION = 0.8
_LONGEST_PERIOD = 16  # Rows. A slower wave is already like its last reading.
# By the clock, a take that starts within this many usual steps carries on from the one before.
_NO_PAUSE = 3
ROWS_TO_LOOK_AT = 50_000


def diagnose(
    examples: Examples, folds: Folds, held: HeldOut | None, seen_once: str
) -> Iterator[Finding]:
    """`seen_once` says why the figure is not held out, if it is not."""
    if why := _too_small(examples, folds, held is not None, bool(seen_once)):
        yield Finding("too_small", f"The data is too small to judge the model {why}")
    if held is None:
        return
    if seen_once:
        yield Finding(
            "one_sitting",
            f"{seen_once} The figure therefore comes from the same sitting that the model learned, "
            "and can be high even if the sensors tell nothing about the classes. Record at least "
            "three takes of each class, at different times and places, and train again.",
        )
    elif once := _those_have(folds.of_one_person, examples.table.classes):
        yield Finding(
            "one_person",
            f"{once} nearly all rows from one person, so the figure is for that person. Others "
            "often get far less. If they will use it, record three people or more, with --person.",
        )
    if not beats_guessing(examples, held, bool(seen_once)):
        yield Finding(
            "guessing",
            "The model is no better than guessing, as far as this much data can show. Check the "
            "labels, and that the sensors can tell the classes apart, or record more takes.",
        )


def autocorrelation(series: Floats) -> float:
    """How much each value resembles the one before: 0 for noise, near 1 for slow drift."""
    centred = series - series.mean()
    energy = (centred**2).sum()
    return float((centred[1:] * centred[:-1]).sum() / energy) if energy else 0.0


def _too_small(examples: Examples, folds: Folds, scored: bool, one_sitting: bool) -> str:
    """The end of a sentence on what is too scarce; empty if nothing is."""
    counts = separate_examples(examples, folds.originals)
    what = "different rows" if len(folds.originals) < len(examples) else "rows"
    if examples.window:
        what = "windows that do not overlap"
    scarce = [examples.table.classes[c] for c in np.flatnonzero(counts < _FEWEST_PER_CLASS)]
    if not scored or counts.sum() < _FEWEST_IN_ALL or len(scarce) >= len(counts) - 1:
        return f"by: it has {counts.sum():,} {what}, and its rarest class {counts.min():,}. {_MORE}"
    if scarce:
        return f"on {listing(scarce)}, with fewer than {_FEWEST_PER_CLASS} {what}. {_MORE}"
    if not one_sitting and (twice := _seen_twice(examples, folds.originals)):
        return (
            f"on {listing(twice)}: two recordings of a class may agree by luck. "
            "Record at least three, at different times and places."
        )
    return ""


def separate_examples(examples: Examples, chosen: Rows) -> NDArray[np.intp]:
    """For each class, the most of its chosen examples that share no row."""
    targets, ends = examples.targets[chosen], examples.ends[chosen]
    if not examples.window:
        return np.bincount(targets, minlength=len(examples.table.classes))
    hop = examples.window.hop
    starts, lengths = runs_of(targets, examples.table.takes[ends], np.diff(ends) != hop)
    in_runs = np.ceil(lengths / math.ceil(examples.span / hop))
    return np.bincount(targets[starts], in_runs).astype(np.intp)


def beats_guessing(examples: Examples, held: HeldOut, one_sitting: bool = False) -> bool:
    """Any guess has a mean recall of 1 / classes, however rare some of them are."""
    order = held.examples.argsort()
    scored, rights = held.examples[order], (held.answers == held.targets)[order]
    targets, visits = examples.targets[scored], _visits_of(examples, scored)
    classes = np.unique(targets)
    chance = 1 / len(classes)
    recalls, variance = [], 0.0
    for own in (targets == target for target in classes):
        right = rights[own]
        independent = _effective_size(right.astype(float))
        if not one_sitting:
            readings = examples.table.values[examples.ends[scored[own]][:, None], held.sensors]
            independent = min(independent, _effective_size_of_visits(right, visits[own], readings))
        recall = (right.mean() * independent + chance) / (independent + 1)
        variance += recall * (1 - recall) / independent
        recalls.append(right.mean())
    error = math.sqrt(variance) / len(classes)
    return bool(np.mean(recalls) > chance + max(_LEAST_GAIN, _BEYOND_CHANCE * error))


def _effective_size(series: Floats) -> float:
    """How many independent values a series is worth: fewer, the more neighbours are alike."""
    alike = max(0.0, autocorrelation(series))
    return max(1.0, len(series) * (1 - alike) / (1 + alike))


def _effective_size_of_visits(right: NDArray[np.bool_], visits: Rows, readings: Floats) -> float:
    """A visit counts as one example if it is right or wrong as a whole, or its sensors creep."""
    visits = np.unique(visits, return_inverse=True)[1]
    count, recall = int(visits.max()) + 1, right.mean()
    worth = max(map(_effective_size, readings.T), default=float(len(right)))
    if scatter := (np.bincount(visits, right - recall) ** 2).sum() * count / max(1, count - 1):
        worth = min(worth, recall * (1 - recall) * len(right) ** 2 / scatter)
    return max(count, worth)


def why_not_held_out(examples: Examples, folds: Folds) -> str:
    """A sentence on what was recorded only once, or nothing if each class was seen afresh."""
    table, visits = examples.table, _visits_of(examples, folds.originals)
    once = _those_have(mostly_in_one(visits, examples.targets[folds.originals]), table.classes)
    if table.groups.any():
        if once:
            return f"{once} only one take, or nearly all rows in one."
        if not folds.whole_people and _follow_on(examples):
            return "The takes carry on from each other without a break, as one sitting cut up does."
        return ""
    if once and _is_a_log(examples):
        return f"{once} only one unbroken stretch of readings, or nearly all rows in one."
    return ""


def _visits_of(examples: Examples, chosen: Rows) -> Rows:
    """Each chosen example's take or, in a single recording, its unbroken run of one label."""
    if examples.table.groups.any():
        return examples.takes_of(chosen)
    targets = examples.targets[chosen]
    return np.cumsum(np.diff(targets, prepend=targets[:1]) != 0, dtype=np.int32)


def _seen_twice(examples: Examples, originals: Rows) -> list[str]:
    """The classes with just two visits, which may agree by luck."""
    visits, targets = _visits_of(examples, originals), examples.targets[originals]
    twice = [
        label
        for target, label in enumerate(examples.table.classes)
        if np.count_nonzero(np.bincount(visits[targets == target])) == 2
    ]
    return twice if twice and _is_a_log(examples) else []


def _those_have(targets: list[int], classes: tuple[str, ...]) -> str:
    """The start of a sentence on these classes; empty without any."""
    if len(targets) == len(classes):
        return "Each class has"
    names = listing([classes[k] for k in targets])
    return f"{names} {'has' if len(targets) == 1 else 'each have'}" if targets else ""


def _is_a_log(examples: Examples) -> bool:
    """Whether the rows are in time order, and not separate samples that are sorted by class.

    The table alone decides, so that rows and windows of the same data get the same verdict.
    """
    table = examples.table
    if table.times is not None or table.groups.any():
        return True
    follows = np.zeros(table.values.shape[1], int)
    for target in range(len(table.classes)):
        readings = table.values[np.flatnonzero(table.targets == target)[:ROWS_TO_LOOK_AT]]
        readings = readings[np.isfinite(readings).all(axis=1)]
        if len(readings) > 1:
            # A slow sensor is like its last reading, and a vibration like one a period ago.
            lags = range(1, max(2, min(_LONGEST_PERIOD, len(readings) // 4)))
            steps = [((readings[lag:] - readings[:-lag]) ** 2).mean(axis=0) for lag in lags]
            follows += np.min(steps, axis=0) < 2 * (1 - SLOW_AUTOCORRELATION) * readings.var(axis=0)
    return bool(2 * follows.max() > len(table.classes))


def _follow_on(examples: Examples) -> bool:
    """Whether most takes start where the one before ended, by the clock or by the readings."""
    table = examples.table
    new_take = table.groups[1:] != table.groups[:-1]
    if new_take.mean() > 0.5:  # Rows in no order have no seams to look at.
        return False
    if table.times is not None:
        steps = np.diff(table.times)
        if len(ticks := steps[~new_take & (steps > 0)]):
            gaps = steps[new_take]
            if np.mean(gaps >= 0) >= _SMOOTH_SEAMS:  # Else each take has a clock of its own.
                usual = np.median(ticks[:ROWS_TO_LOOK_AT])
                return bool(np.mean((gaps >= 0) & (gaps <= _NO_PAUSE * usual)) >= _SMOOTH_SEAMS)

    firsts = np.flatnonzero(np.r_[True, new_take])
    starts, stops = table.values[firsts], table.values[np.r_[firsts[1:], len(table.values)] - 1]
    classes = table.targets[firsts]
    if np.count_nonzero(classes[1:] == classes[:-1]) < 2:
        classes = np.zeros_like(classes)  # The classes take turns, so every seam joins two.
    seams = np.flatnonzero(classes[1:] == classes[:-1])
    unrelated = _unrelated_distances(starts, stops, classes)
    inside = thinned(np.flatnonzero(~new_take), ROWS_TO_LOOK_AT)
    steps = np.nan_to_num(table.values[inside + 1] - table.values[inside]) ** 2
    slow = steps.mean(axis=0) < _SLOW * unrelated
    if not slow.any():
        return False
    jumps = (starts[seams + 1] - stops[seams])[:, slow] ** 2 / unrelated[slow]
    return bool(np.mean(np.median(jumps, axis=1) < _SLOW) >= _SMOOTH_SEAMS)


def _unrelated_distances(starts: Floats, stops: Floats, classes: NDArray[np.int32]) -> Floats:
    """Per sensor, the mean squared distance from a take's end to the start of any of its class."""
    total = np.zeros(starts.shape[1])
    whole = np.isfinite(starts + stops).all(axis=1)
    for target in np.unique(classes[whole]):
        own = whole & (classes == target)
        first, last = starts[own], stops[own]
        total += own.sum() * (first.var(0) + last.var(0) + (first.mean(0) - last.mean(0)) ** 2)
    return np.asarray(total / max(1, whole.sum()))
