"""Splits examples into folds so that no held-out example has a near copy in training."""

import copy

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.arrays import runs_of
from helihubot.learn.inputs.examples import Examples, Rows
from helihubot.learn.options import Options
from helihubot.learn.validation.duplicates import duplicates
from helihubot.limits import MAX_CLASSES

FOLDS = 5
# A take with more of a class than this cannot be held out whole: too little would be left.
_MOST_OF_A_CLASS = 0.8
# Candidates are compared on a sample. So many examples fix an accuracy to about a third of a point;
# weights alone need half as many as the thresholds of units do.
_SAMPLE_FOR_UNITS, _SAMPLE_FOR_WEIGHTS = 20_000, 10_000
_SAMPLE_PER_CLASS = 200  # Lest a rare class drop out of it.
# With very many inputs the sample is smaller, to bound time and memory.
_SAMPLE_CELLS, _LEAST_SAMPLE = 2_000_000, 4000
# With fewer examples, holding some out would say nothing.
_FEWEST_TO_HOLD_OUT = 10


class Folds:
    """Which examples are held out together, and which may be learned from meanwhile."""

    def __init__(self, examples: Examples, options: Options) -> None:
        self._examples = examples
        self.originals = np.flatnonzero(~duplicates(examples)).astype(np.int32)
        # Each example's fold; -1 for a duplicate, which only joins the final fit.
        self.numbers = np.full(len(examples), -1, np.int8)
        self.numbers[self.originals], self.whole_takes = self._split(self.originals)
        # The classes that nearly all come from one person, if the data names people.
        self.of_one_person = self._of_one_person(self.originals)
        self.whole_people = examples.table.persons is not None and not self.of_one_person
        self.sample = self._sample(options)
        # 0 if there are too few examples to hold any out.
        self.count = self._count()

    def held_out(self, fold: int) -> Rows:
        return np.flatnonzero(self.numbers == fold).astype(np.int32)

    def left_out(self, fold: int) -> Rows:
        """Those of `Examples.left_out` that lie among this fold's examples."""
        ends, left_out = self._examples.ends, self._examples.left_out
        after = ends.searchsorted(left_out).clip(max=len(ends) - 1)
        before = (after - 1).clip(min=0)
        nearest = np.where(left_out - ends[before] < ends[after] - left_out, before, after)
        return left_out.compress(self.numbers[nearest] == fold)

    def training(self, fold: int) -> Rows:
        """The part of the sample that may be learned from while `fold` is held out."""
        return self._apart(self.sample[self.numbers[self.sample] != fold], self.held_out(fold))

    def splits(self, rows: Rows) -> list[tuple[Rows, Rows]]:
        """Pairs of training and validation examples, for a choice that sees only `rows`."""
        numbers = self.numbers[rows]
        if len(rows) < len(self.sample) and len(np.unique(numbers)) < 2:
            numbers = self._split(rows)[0]  # Of two folds one is held out, so cut up the other.
        splits = [(rows[numbers != fold], rows[numbers == fold]) for fold in np.unique(numbers)]
        splits = [(self._apart(seen, unseen), unseen) for seen, unseen in splits]
        splits = [(seen, unseen) for seen, unseen in splits if self._can_learn(seen)]
        if not splits or len(self.originals) < _FEWEST_TO_HOLD_OUT:
            return [(rows, rows)]  # All that is left to ask is which candidate fits at all.
        return splits

    def cutting_takes_from(self, first: int) -> "Folds":
        """The same, but each take from `first` on is held out in stretches and not whole."""
        other, takes = copy.copy(self), self._examples.takes_of(self.originals)
        other.numbers = self.numbers.copy()
        for take in np.unique(takes[takes >= first]):
            own = self.originals[takes == take]
            other.numbers[own] = np.arange(len(own)) * self.count // len(own)
        other.count = other._count()
        return other

    def _count(self) -> int:
        if len(self.originals) < _FEWEST_TO_HOLD_OUT:
            return 0
        count = int(self.numbers.max()) + 1
        usable = all(x in self.numbers and self._can_learn(self.training(x)) for x in range(count))
        return count if usable else 0

    def _apart(self, rows: Rows, held: Rows) -> Rows:
        """`rows` less the windows that share a row with a held-out one."""
        if not self._examples.window:
            return rows
        ends, span = self._examples.ends, self._examples.span
        nearest = np.searchsorted(ends[held], ends[rows] - span, side="right")
        return rows.compress(np.r_[ends[held], np.iinfo(np.intp).max][nearest] >= ends[rows] + span)

    def _split(self, rows: Rows) -> tuple[NDArray[np.int8], bool]:
        examples = self._examples
        which = rows if len(rows) < len(examples) else slice(None)  # Spares copies of big data.
        ends, hop = examples.ends[which], examples.window.hop if examples.window else None
        targets, groups = examples.targets[which], examples.table.groups[ends]
        if examples.table.persons is not None:  # All that one person recorded counts as one take.
            persons, alone = examples.table.persons[ends] + 1, self._of_one_person(rows)
            groups = np.where(np.isin(targets, alone), persons.max() + 1 + groups, persons)
        return _assign(targets, groups, ends, hop)

    def _of_one_person(self, rows: Rows) -> list[int]:
        persons, ends = self._examples.table.persons, self._examples.ends[rows]
        if persons is None:
            return []
        return mostly_in_one(persons[ends] + 1, self._examples.targets[rows])

    def _can_learn(self, rows: Rows) -> bool:
        alone = len(self._examples.table.classes) == 1
        return len(rows) > 0 and (alone or bool(np.ptp(self._examples.targets[rows])))

    def _sample(self, options: Options) -> Rows:
        rows = self.originals
        most = _SAMPLE_FOR_WEIGHTS if options.units == 0 else _SAMPLE_FOR_UNITS
        most = min(most, max(_LEAST_SAMPLE, _SAMPLE_CELLS // self._examples.inputs.shape[1]))
        if len(rows) <= most:
            return rows
        targets = self._examples.targets[rows]
        chances = np.maximum(most / len(rows), _SAMPLE_PER_CLASS / np.bincount(targets))
        draws = np.random.default_rng(options.seed).random(len(rows), np.float32)
        return rows[draws < chances.astype(np.float32).take(targets)]


def mostly_in_one(parts: Rows, targets: NDArray[np.int32]) -> list[int]:
    """The classes of which one part holds too much to be held out."""
    counts = ((k, np.bincount(parts[targets == k])) for k in np.flatnonzero(np.bincount(targets)))
    return [int(k) for k, own in counts if own.max() > _MOST_OF_A_CLASS * own.sum()]


def _assign(
    targets: NDArray[np.int32], takes: NDArray[np.int32], ends: Rows, hop: int | None
) -> tuple[NDArray[np.int8], bool]:
    """Hold out whole takes where the classes have several, else stretches within each class.

    Returns each example's fold, numbered from 0 without gaps, and whether takes stayed whole.
    """
    starts, lengths = runs_of(targets, takes, np.diff(ends) > hop if hop else False)
    run_pairs = takes[starts] * MAX_CLASSES + targets[starts]  # The take and class, as one number.
    pairs = np.unique(run_pairs)
    pair_of_run = np.searchsorted(pairs, run_pairs).astype(np.int32)
    pair_takes, pair_targets = np.divmod(pairs, MAX_CLASSES)
    sizes = np.bincount(pair_of_run, lengths)
    shares = sizes / np.bincount(pair_targets, sizes)[pair_targets]
    cut = np.isin(pair_takes, pair_takes[shares > _MOST_OF_A_CLASS])
    if cut.any() and len(pairs) < 2 * len(np.unique(pair_targets)):
        # Most classes have one take. Held out whole, the main take of a class that has gained a
        # few corrections would have to be learned from those alone.
        cut[:] = True

    fewest_takes = np.unique_counts(pair_targets).counts.min()
    count = FOLDS if cut.any() else min(FOLDS, fewest_takes)
    pair_folds = np.zeros(len(pairs), np.int8)
    if not cut.all():
        pair_folds[~cut] = _assign_takes(pair_takes[~cut], pair_targets[~cut], shares[~cut], count)
    numbers = np.repeat(pair_folds[pair_of_run], lengths)
    for pair in np.flatnonzero(cut):
        own = pair_of_run == pair
        np.place(numbers, np.repeat(own, lengths), _stretches(lengths.compress(own)))
    for fold in reversed(range(count)):
        if fold not in numbers:
            numbers -= numbers > fold
    return numbers, not cut.any()


def _stretches(lengths: NDArray[np.int32]) -> NDArray[np.int8]:
    """Cut runs of these lengths into contiguous folds; between runs, if none is too long."""
    total = lengths.sum()
    if lengths.max() > 2 * total / FOLDS:
        return np.asarray(np.arange(total) * FOLDS // total, np.int8)
    middles = lengths.cumsum() - lengths / 2
    return np.repeat((middles * FOLDS / total).astype(np.int8), lengths)


def _assign_takes(
    takes: NDArray[np.int32], targets: NDArray[np.int32], shares: NDArray[np.float64], count: int
) -> NDArray[np.int8]:
    """A fold for each share that a take has of a class. Each take gets one fold."""
    take_of = np.unique(takes, return_inverse=True)[1]
    by_share = np.lexsort((shares, take_of))
    main_class = targets[by_share[np.r_[np.diff(take_of[by_share]) > 0, True]]]
    # Takes that follow each other may be one recording with pauses, so they stay together.
    bundles = np.empty(len(main_class), np.intp)
    for target in np.unique(main_class):
        members = np.flatnonzero(main_class == target)
        bundles[members] = target * count + np.arange(len(members)) * count // len(members)

    loads = np.zeros((bundles.max() + 1, targets.max() + 1))
    np.add.at(loads, (bundles[take_of], targets), shares)
    filled = np.zeros((count, loads.shape[1]))
    folds = np.zeros(len(loads), np.int8)
    for bundle, load in enumerate(loads):
        folds[bundle] = np.lexsort((filled.sum(axis=1), filled @ load))[0]
        filled[folds[bundle]] += load
    return folds[bundles[take_of]]
