"""Finds stretches of rows that were copied, as when a log is pasted or saved twice."""

import numpy as np
from numpy.typing import NDArray

# A copy holds at least this many different rows. Coarse sensors repeat fewer by chance.
_SHORTEST = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def copied_rows(fixed: NDArray[np.int32]) -> NDArray[np.bool_]:
    """For each row, whether it is part of a stretch that repeats an earlier one."""
    factors = np.random.default_rng(0).integers(2**64, size=fixed.shape[1], dtype=np.uint64)
    rows = np.einsum("ij,j->i", fixed.view(np.uint32), factors)
    changed = np.r_[True, rows[1:] != rows[:-1]]  # A robot at rest repeats its row: count it once.
    rows = rows[changed]
    if len(rows) < 2 * _SHORTEST or _all_differ(_hash_stretches(rows)):
        return np.zeros(len(fixed), bool)

    stretches = _hash_stretches(rows)
    _, firsts, kinds = np.unique(stretches, return_index=True, return_inverse=True)
    distance = np.arange(len(stretches)) - firsts[kinds]
    # One copy lies at one distance from its original all along.
    starts = np.flatnonzero(np.diff(distance, prepend=-1))
    ends = np.r_[starts[1:], len(distance)] + _SHORTEST - 1
    repeats = distance[starts] > 0
    starts, ends = starts[repeats], ends[repeats]
    copied = np.zeros(len(rows), bool)
    for start, end in zip(*_varied(rows, starts, ends), strict=True):
        copied[start:end] = True
    return np.asarray(copied[np.cumsum(changed) - 1])


def _hash_stretches(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash of each row together with those that follow it."""
    count = len(rows) - _SHORTEST + 1
    hashes = rows[:count].copy()
    for later in range(1, _SHORTEST):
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
    varied = np.bincount(keys >> 32, minlength=len(starts)) >= _SHORTEST
    return starts[varied], ends[varied]
