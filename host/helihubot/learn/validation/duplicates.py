"""Finds examples that repeat earlier ones, as in a log pasted twice or a class that was resampled.

Held out, they would be answered from memory. Rows that are equal by nature are no duplicates: the
robot will meet those very rows again.
"""

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.examples import Examples, any_in_window

# A copied stretch holds at least this many different rows. Coarse sensors repeat fewer by chance.
_SHORTEST_COPY = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BY_CHANCE = 0.1  # The equals that chance may give a row, so nine in ten that are found are real.
_FEWEST_DIFFERENT = 10  # With fewer, the sensors are switches.
_ROWS_TO_LOOK_AT = 5000


def duplicates(examples: Examples) -> NDArray[np.bool_]:
    """For each example, whether it repeats an earlier one."""
    found = any_in_window(copied_rows(examples.fixed), examples.ends, examples.span)
    if not examples.window:
        found |= _equal_rows(examples.inputs, examples.targets)
    # A copy under a label of its own is all that this class has.
    originals = np.bincount(examples.targets[~found], minlength=len(examples.table.classes))
    return np.asarray(found & (originals > 0)[examples.targets])


def _equal_rows(fixed: NDArray[np.int32], targets: NDArray[np.int32]) -> NDArray[np.bool_]:
    """For each row, whether it copies an earlier one of its class."""
    found, sample = np.zeros(len(fixed), bool), thinned(fixed, _ROWS_TO_LOOK_AT)
    if _all_differ(_hash_rows(fixed)) or len(np.unique(sample, axis=0)) < _FEWEST_DIFFERENT:
        return found
    hashes, steps = _hash_rows(fixed), np.array([_step(readings) for readings in sample.T])
    least, most = fixed.min(axis=0), fixed.max(axis=0)
    for target in np.flatnonzero(np.bincount(targets)):
        own = np.flatnonzero(targets == target)
        _, firsts, kinds, counts = np.unique(hashes[own], True, True, True)
        rows = fixed[own[firsts]]
        if counts.max() > 1 and not _is_coarse(rows, steps):
            # Every sensor at its stop, as with nothing in sight; or the class's usual reading.
            natural = ((rows == least) | (rows == most)).all(axis=1) | (2 * counts >= len(own))
            found[own] = ~natural[kinds] & (own != own[firsts[kinds]])
    return found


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
