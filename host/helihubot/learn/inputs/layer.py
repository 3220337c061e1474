"""What the neurons see: standardised inputs, then step units; and which of them matter most."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_in_place
from helihubot.learn.rules import Floats, Indices, net_inputs
from helihubot.model.inference import leads
from helihubot.model.parameters import MAX_TESTS, Test, Unit

# An example is far out at these standard deviations in one input and in all the others.
_FAR_IN_ONE, _FAR_IN_ALL = 6, 3
_SPIKE = 5  # In widths of the range that holds the middle 80% of every class.
_CELLS_AT_ONCE = 2**17  # These stay in the processor's cache while they are turned round.

# Units × MAX_TESTS × the fields of `Test`.
Tests = NDArray[np.int32]

# What fills the places of a unit that has fewer tests: every input passes it.
NO_TEST = (0, 0, 2**31 - 1)

_RIDGE = 0.01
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
        values = _without_spikes(np.ascontiguousarray(inputs.T), targets)
        means, spreads = values.mean(axis=1), values.std(axis=1)
        centres = np.rint(means).astype(np.int32)
        varying = np.flatnonzero(spreads)
        rests, gains = (means - centres)[varying], 1 / spreads[varying]
        scales = rests.astype(np.float32), gains.astype(np.float32)
        return cls(centres, varying, (), tests_of(()), *scales)

    @property
    def width(self) -> int:
        return len(self.means)

    @property
    def used_inputs(self) -> set[int]:
        return {test.input for unit in self.units for test in unit}.union(self.columns.tolist())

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

    def reading_only(self, allowed: Collection[int], inputs: NDArray[np.int32]) -> "Layer":
        """The layer without the other inputs, and without its units' tests of them."""
        shortened = (tuple(test for test in unit if test.input in allowed) for unit in self.units)
        plain = self.keeping(np.flatnonzero([column in allowed for column in self.columns]))
        return plain.with_units(list(dict.fromkeys(filter(None, shortened))), inputs)

    def outputs(self, inputs: NDArray[np.int32], *, clip_norm: bool = False) -> NDArray[np.float32]:
        """Examples × `width`. For learning, `clip_norm` shortens those that lie very far out.

        They keep their direction, but one update on them no longer undoes all the others.
        """
        result = np.empty((len(inputs), self.width), np.float32)
        # An odd number, since rows that lie a power of two apart compete for the cache.
        rows = _CELLS_AT_ONCE // max(self.width, inputs.shape[1]) | 1
        for start in range(0, len(inputs), rows):
            columns = np.ascontiguousarray(inputs[start : start + rows].T)
            block = np.empty((self.width, columns.shape[1]), np.float32)
            block[: len(self.columns)] = columns[self.columns] - self.centres[self.columns, None]
            block[len(self.columns) :] = fires(self.tests, columns)
            block -= self.means[:, None]
            block *= self.gains[:, None]
            if clip_norm:
                lengths = np.einsum("ij,ij->j", block, block)
                longest = _FAR_IN_ONE**2 + _FAR_IN_ALL**2 * self.width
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


def _without_spikes(columns: NDArray[np.int32], targets: Indices) -> Floats:
    """Clip what is far out for every class, such as a timeout, lest it set an input's scale."""
    lows, highs = [], []
    for target in np.flatnonzero(np.bincount(targets)):
        ordered = np.sort(columns.compress(targets == target, axis=1))
        tenth = ordered.shape[1] // 10
        lows.append(ordered[:, tenth])
        highs.append(ordered[:, -1 - tenth])
    low, high = (np.array(bounds, float)[..., None] for bounds in (lows, highs))
    low, high = low.min(axis=0), high.max(axis=0)
    room = np.where(high > low, _SPIKE * (high - low), np.inf)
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
    order = np.arange(len(compared))
    _eliminate(np.ascontiguousarray(weights[:, 1 + compared], float), inverse, order[spared:])
    return np.concatenate([compared[order], slight])


@compiled_in_place
def _eliminate(w: Floats, inverse: Floats, order: NDArray[np.intp]) -> None:
    """Move the least missed column to the end of `order`, and go on with those before it."""
    for last in range(len(order) - 1, 0, -1):
        least, least_loss = 0, np.inf
        for at in range(last + 1):
            loss = 0.0
            for neuron in range(len(w)):
                loss += w[neuron, order[at]] * w[neuron, order[at]]
            loss /= inverse[order[at], order[at]]
            if loss < least_loss:
                least, least_loss = at, loss
        column = order[least]
        for at in range(least, last):
            order[at] = order[at + 1]
        order[last] = column
        shares, pivot = inverse[column], inverse[column, column]
        for neuron in range(len(w)):
            _take_over(w[neuron], shares, w[neuron, column] / pivot)
        for other in order[:last]:
            _take_over(inverse[other], shares, shares[other] / pivot)


def _take_over(row: Floats, shares: Floats, amount: float) -> None:
    for j in range(len(row)):
        row[j] -= amount * shares[j]


def inputs_by_effect(layer: Layer, weights: Floats, inputs: NDArray[np.int32]) -> list[int]:
    """The inputs in use, by how far their weights and tests move the net inputs, furthest first."""
    strengths = np.linalg.norm(weights[:, 1:], axis=0)
    effects = np.zeros(inputs.shape[1])
    effects[layer.columns] = strengths[: len(layer.columns)]
    columns = np.ascontiguousarray(inputs.T)
    fired = fires(layer.tests, columns)
    for at in range(layer.tests.shape[1]):
        fewer = layer.tests.copy()
        fewer[:, at] = NO_TEST
        changed = (fires(fewer, columns) != fired).mean(axis=1)
        moves = strengths[len(layer.columns) :] * np.sqrt(changed * (1 - changed))
        np.add.at(effects, layer.tests[:, at, 0], moves)
    return sorted(layer.used_inputs, key=lambda column: -effects[column])
