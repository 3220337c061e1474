"""Splits examples into folds so that no held-out example has a near copy in training."""

import copy

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.arrays import runs_of, thinned
from helihubot.learn.inputs.examples import Examples, Rows, any_in_window
from helihubot.learn.options import Options
from helihubot.limits import MAX_CLASSES

FOLDS = 5
# A take with more of a class than this cannot be held out whole: too little would be left.
MOST_OF_A_CLASS = 0.8
# Units are searched, and candidates compared, on at most about this many examples.
_SAMPLE_FOR_UNITS = 20_000
_SAMPLE_FOR_WEIGHTS = 10_000
_SAMPLE_PER_CLASS = 200
# With very many inputs the sample is smaller, to bound time and memory.
_SAMPLE_CELLS, _LEAST_SAMPLE = 2_000_000, 4000
# With fewer examples, holding some out would say nothing.
_FEWEST_TO_HOLD_OUT = 10

# A copy holds at least this many different rows. Coarse sensors repeat fewer by chance.
_SHORTEST_COPY = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Equal rows are copies if chance gives a row fewer equals than this.
_BY_CHANCE = 0.1
_FEWEST_DIFFERENT = 10
_ROWS_TO_LOOK_AT = 5000


class Folds:
    """Which examples are held out together, and which may be learned from meanwhile."""

    def __init__(self, examples: Examples, options: Options) -> None:
        self._examples = examples
        copies = any_in_window(copied_rows(examples.fixed), examples.ends, examples.span)
        # For each example, the first that it is equal to. The two never part.
        self._firsts = None if examples.window else first_equals(examples.inputs, examples.targets)
        if self._firsts is not None:  # In another take it could not follow without splitting that.
            takes = examples.takes_of(slice(None))
            copies |= takes != takes[self._firsts]
        # A copy under a label of its own is all that this class has.
        originals = np.bincount(examples.targets[~copies], minlength=len(examples.table.classes))
        copies &= (originals > 0)[examples.targets]
        self.originals = np.flatnonzero(~copies).astype(np.int32)
        # Each example's fold; -1 for a copy, which only joins the final fit.
        self.numbers = np.full(len(examples), -1, np.int8)
        self.numbers[self.originals], self.whole_takes = self._split(self.originals)
        self.sample = self._sample(options)
        # 0 if there are too few examples to hold any out.
        self.count = self._count()

    def different(self, rows: Rows) -> Rows:
        """`rows` less each one that is a copy of another among them."""
        if self._firsts is None:
            return rows
        return rows[np.sort(np.unique(self._firsts[rows], return_index=True)[1])]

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
        rows = self.sample[self.numbers[self.sample] != fold]
        return self._apart(rows, self.held_out(fold)) if self._examples.window else rows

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
        if self._firsts is not None:
            cut = self.originals[takes >= first]
            other.numbers[cut] = other.numbers[self._firsts[cut]]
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
        if self._firsts is None:
            return self._split_different(rows)
        different = self.different(rows)
        folds = np.zeros(len(self._examples), np.int8)
        folds[self._firsts[different]], whole_takes = self._split_different(different)
        return folds[self._firsts[rows]], whole_takes

    def _split_different(self, rows: Rows) -> tuple[NDArray[np.int8], bool]:
        examples = self._examples
        which = rows if len(rows) < len(examples) else slice(None)  # Spares copies of big data.
        ends, hop = examples.ends[which], examples.window.hop if examples.window else None
        return _assign(examples.targets[which], examples.table.groups[ends], ends, hop)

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
    cut = np.isin(pair_takes, pair_takes[shares > MOST_OF_A_CLASS])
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


def first_equals(fixed: NDArray[np.int32], targets: NDArray[np.int32]) -> NDArray[np.int32] | None:
    """For each row, the first of its class that it copies, or itself. None if there is no copy.

    Rows that are equal by nature are no copies: the robot will meet those very rows again.
    """
    if _all_differ(_hash_rows(fixed)):
        return None
    hashes = _hash_rows(fixed)
    sample = thinned(fixed, _ROWS_TO_LOOK_AT)
    if len(np.unique(sample, axis=0)) < _FEWEST_DIFFERENT:
        return None
    steps = np.array([_step(readings) for readings in sample.T])
    least, most = fixed.min(axis=0), fixed.max(axis=0)
    equals = np.arange(len(fixed), dtype=np.int32)
    for target in np.flatnonzero(np.bincount(targets)):
        own = np.flatnonzero(targets == target)
        _, firsts, kinds, counts = np.unique(hashes[own], True, True, True)
        rows = fixed[own[firsts]]
        if counts.max() > 1 and not _is_coarse(rows, steps):
            # Every sensor at its stop, as with nothing in sight; or the class's usual reading.
            natural = ((rows == least) | (rows == most)).all(axis=1) | (2 * counts >= len(own))
            equals[own] = np.where(natural[kinds], own, own[firsts[kinds]])
    return equals if (equals != np.arange(len(fixed))).any() else None


def _step(readings: NDArray[np.int32]) -> float:
    """The distance between a sensor's levels. Rounding may bring a few of them closer."""
    gaps = np.diff(np.unique(readings))
    return float(np.quantile(gaps.astype(float), 0.1)) if len(gaps) else 1.0


def _is_coarse(different: NDArray[np.int32], steps: NDArray[np.float64]) -> bool:
    """Whether these rows leave so little room that chance would make some equal."""
    sample = thinned(different, _ROWS_TO_LOOK_AT)
    equals, pairs = float(len(different)), max(1, len(sample) * (len(sample) - 1))
    for readings, step in zip(sample.T, steps, strict=True):
        counts = np.unique_counts(readings).counts
        equals *= max((counts * (counts - 1)).sum() / pairs, step / (np.ptp(readings) + step))
    return equals >= _BY_CHANCE


def copied_rows(fixed: NDArray[np.int32]) -> NDArray[np.bool_]:
    """For each row, whether it is part of a stretch that repeats an earlier one."""
    rows = _hash_rows(fixed)
    changed = np.r_[True, rows[1:] != rows[:-1]]  # A robot at rest repeats its row: count it once.
    rows = rows[changed]
    if len(rows) < 2 * _SHORTEST_COPY or _all_differ(_hash_stretches(rows)):
        return np.zeros(len(fixed), bool)

    stretches = _hash_stretches(rows)
    _, firsts, kinds = np.unique(stretches, return_index=True, return_inverse=True)
    distance = np.arange(len(stretches)) - firsts[kinds]
    # One copy lies at one distance from its original all along.
    starts = np.flatnonzero(np.diff(distance, prepend=-1))
    ends = np.r_[starts[1:], len(distance)] + _SHORTEST_COPY - 1
    repeats = distance[starts] > 0
    starts, ends = starts[repeats], ends[repeats]
    copied = np.zeros(len(rows), bool)
    for start, end in zip(*_varied(rows, starts, ends), strict=True):
        copied[start:end] = True
    return np.asarray(copied[np.cumsum(changed) - 1])


def _hash_rows(fixed: NDArray[np.int32]) -> NDArray[np.uint64]:
    factors = np.random.default_rng(0).integers(2**64, size=fixed.shape[1], dtype=np.uint64)
    return np.asarray(np.einsum("ij,j->i", fixed.view(np.uint32), factors))


def _hash_stretches(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash of each row together with those that follow it."""
    count = len(rows) - _SHORTEST_COPY + 1
    hashes = rows[:count].copy()
    for later in range(1, _SHORTEST_COPY):
        hashes *= _MIXER
        hashes += rows[later : later + count]
    return hashes


def _all_differ(hashes: NDArray[np.uint64]) -> bool:
    hashes.sort()  # In place, since this runs while memory use is at its peak.
    return bool((hashes[1:] != hashes[:-1]).all())


def _varied(
    rows: NDArray[np.uint64], starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The stretches that hold enough different rows."""
    lengths = ends - starts
    stretch = np.repeat(np.arange(len(starts)), lengths)
    members = rows[np.arange(lengths.sum()) + np.repeat(ends - lengths.cumsum(), lengths)]
    # The stretch's number goes in the high bits of a key, and a hash of the row in the low ones.
    keys = np.unique(stretch << 32 | (members >> 32).astype(np.int64))
    varied = np.bincount(keys >> 32, minlength=len(starts)) >= _SHORTEST_COPY
    return starts[varied], ends[varied]
