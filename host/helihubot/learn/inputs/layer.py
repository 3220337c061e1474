"""What the neurons see: standardised inputs, then step units; and which of them matter most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.learn.rules import Floats, Indices, net_inputs
from helihubot.model.inference import leads
from helihubot.model.parameters import MAX_TESTS, Test, Unit

# A timeout inside a stated range is a real reading, but must neither set its input's scale nor undo
# all other updates. It lies this many widths beyond the middle 80% of every class.
_OUTLIER = 5
_FAR_IN_ONE, _FAR_IN_ALL = 6, 3  # Standard deviations, in one input and in all the others.
_CELLS_AT_ONCE = 2**17  # These stay in the processor's cache while they are turned round.

# Units × MAX_TESTS × the fields of `Test`.
Tests = NDArray[np.int32]

# What fills the places of a unit that has fewer tests: every input passes it.
NO_TEST = (0, 0, 2**31 - 1)

_RIDGE = 0.01  # Keeps the covariance invertible where two columns are equal.
# The comparison takes cubic time. Columns past this many are ranked by their own part alone.
_MOST_COMPARED = 256


@dataclass(frozen=True)
class Layer:
    # Whole numbers near the mean of every input, which keep the rest exact in single precision.
    centres: NDArray[np.int32]
    # The inputs that have weights.
    columns: NDArray[np.intp]
    units: tuple[Unit, ...]
    tests: Tests
    # For each of those inputs less its centre, then each unit: output = (value − mean) × gain.
    means: NDArray[np.float32]
    gains: NDArray[np.float32]

    @classmethod
    def standardising(cls, inputs: NDArray[np.int32], targets: Indices) -> "Layer":
        values = _winsorised(np.ascontiguousarray(inputs.T), targets)
        means, spreads = values.mean(axis=1), values.std(axis=1)
        centres = np.rint(means).astype(np.int32)
        varying = np.flatnonzero(spreads)
        rests, gains = (means - centres)[varying], 1 / spreads[varying]
        scales = rests.astype(np.float32), gains.astype(np.float32)
        return cls(centres, varying, (), tests_of(()), *scales)

    @property
    def width(self) -> int:
        return len(self.means)

    def with_units(self, units: Sequence[Unit], inputs: NDArray[np.int32]) -> "Layer":
        tests = tests_of(units)
        shares = fires(tests, np.ascontiguousarray(inputs.T)).mean(axis=1)
        return replace(
            self,
            units=(*self.units, *units),
            tests=np.concatenate([self.tests, tests]),
            means=np.concatenate([self.means, shares], dtype=np.float32),
            gains=np.concatenate([self.gains, np.ones(len(units))], dtype=np.float32),
        )

    def keeping(self, outputs: NDArray[np.intp]) -> "Layer":
        """The layer with only these outputs, given in rising order."""
        first_unit = len(self.columns)
        columns = self.columns[outputs[outputs < first_unit]]
        kept = outputs[outputs >= first_unit] - first_unit
        units, tests = tuple(self.units[at] for at in kept.tolist()), self.tests[kept]
        return Layer(self.centres, columns, units, tests, self.means[outputs], self.gains[outputs])

    def outputs(self, inputs: NDArray[np.int32]) -> NDArray[np.float32]:
        """Examples × `width`. Outliers are shortened, and keep their direction."""
        result = np.empty((len(inputs), self.width), np.float32)
        longest = _FAR_IN_ONE**2 + _FAR_IN_ALL**2 * self.width
        # An odd number, since rows that lie a power of two apart compete for the cache.
        rows = _CELLS_AT_ONCE // max(self.width, inputs.shape[1]) | 1
        for start in range(0, len(inputs), rows):
            columns = np.ascontiguousarray(inputs[start : start + rows].T)
            block = np.empty((self.width, columns.shape[1]), np.float32)
            block[: len(self.columns)] = columns[self.columns] - self.centres[self.columns, None]
            block[len(self.columns) :] = fires(self.tests, columns)
            block -= self.means[:, None]
            block *= self.gains[:, None]
            lengths = np.einsum("ij,ij->j", block, block)
            far = np.flatnonzero(lengths > longest)
            block[:, far] *= np.sqrt(longest / lengths[far])
            result[start : start + rows] = block.T
        return result

    def unfold(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The same neurons over raw values: w₀, weights of centred inputs, weights of units."""
        raw = weights[:, 1:].astype(float) * self.gains
        slopes = np.zeros((len(weights), len(self.centres)))
        slopes[:, self.columns] = raw[:, : len(self.columns)]
        return weights[:, 0] - raw @ self.means, slopes, raw[:, len(self.columns) :]


def _winsorised(columns: NDArray[np.int32], targets: Indices) -> Floats:
    by_class = (np.sort(columns[:, targets == x]) for x in np.flatnonzero(np.bincount(targets)))
    middles = np.hstack([x[:, [x.shape[1] // 10, -1 - x.shape[1] // 10]] for x in by_class])
    low, high = middles.min(axis=1, keepdims=True), middles.max(axis=1, keepdims=True)
    room = np.where(high > low, _OUTLIER * (high - low.astype(float)), np.inf)
    return np.asarray(columns.clip(low - room, high + room))


def tests_of(units: Sequence[Unit]) -> Tests:
    tests = chain.from_iterable(unit + (NO_TEST,) * (MAX_TESTS - len(unit)) for unit in units)
    return np.fromiter(chain.from_iterable(tests), np.int32).reshape(-1, MAX_TESTS, len(NO_TEST))


def unit_of(tests: Tests) -> Unit:
    real = (test for test in sorted(tests.tolist()) if tuple(test) != NO_TEST)
    return tuple(Test(column, bool(above), threshold) for column, above, threshold in real)


def fires(tests: Tests, columns: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Units × examples: whether all tests hold. `columns` is inputs × examples."""
    fired = np.empty((len(tests), columns.shape[1]), bool)
    if len(tests):
        _fire_all(tests, columns, fired)
    return fired


@compiled_in_place
def _fire_all(tests: Tests, columns: NDArray[np.int32], fired: NDArray[np.bool_]) -> None:
    for unit in range(len(tests)):
        fire(tests[unit], columns, fired[unit])


def fire(tests: Tests, columns: NDArray[np.int32], fired: NDArray[np.bool_]) -> None:
    """One unit, for compiled code."""
    for row in range(len(fired)):
        fired[row] = True
    for at in range(len(tests)):
        values, above, threshold = columns[tests[at, 0]], tests[at, 1] != 0, tests[at, 2]
        for row in range(len(fired)):
            fired[row] &= (values[row] > threshold) == above


def by_importance(X: Floats, weights: Floats, spared: int = 0) -> NDArray[np.intp]:
    """The columns of `X`, the most important first. The last `spared` of them go before all.

    This takes away, one at a time, the column whose part in the net inputs the others can best take
    over. Of two columns that say the same, one therefore goes early and the other stays.
    """
    if not X.shape[1]:
        return np.zeros(0, np.intp)
    # Close calls count most: elsewhere the net inputs may move without changing an answer.
    closeness = np.exp(-leads(net_inputs(weights, X))).astype(np.float32)
    weighted = (X - closeness @ X / closeness.sum()) * np.sqrt(closeness / closeness.sum())[:, None]
    parts = (weights[:, 1:] ** 2).sum(axis=0) * (weighted**2).sum(axis=0)
    parts[len(parts) - spared :] = np.inf
    compared, slight = np.split(np.argsort(-parts, kind="stable"), [_MOST_COMPARED])

    weighted = weighted[:, compared]
    inverse = np.linalg.inv(weighted.T @ weighted + _RIDGE * np.eye(len(compared)))
    w, remaining, dropped = weights[:, 1 + compared].astype(float), np.arange(len(compared)), []
    for _ in compared[spared:]:  # Optimal Brain Surgeon (Hassibi and Stork 1993).
        losses = np.einsum("ij,ij->j", w, w)[remaining] / inverse.diagonal()[remaining]
        column = remaining[spared + losses[spared:].argmin()]
        shares = inverse[column] / inverse[column, column]
        w -= w[:, column, None] * shares
        inverse -= inverse[:, column, None] * shares
        remaining = remaining[remaining != column]
        dropped.append(column)
    return np.concatenate([compared[[*remaining, *reversed(dropped)]], slight])
