"""Searches the data for step units, by gradient boosting.

Each round grows a small tree on the residuals of the units so far, and keeps its most telling nodes
as units. The boosted net inputs are thrown away: the model's weights come from a learning rule.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import compiled_sums
from helihubot.learn.inputs.examples import Rows
from helihubot.learn.inputs.layer import NO_TEST, Tests, fire, fires, unit_of
from helihubot.learn.rules import Floats
from helihubot.model.parameters import MAX_TESTS, Unit, neuron_labels

MOST_EXAMPLES = 2**16  # Their ranks are held in 16 bits.

_UNITS_PER_TREE = 3  # One does as well, but takes thrice the trees.
# Each tree sees only some rows and inputs, and each unit's step is shrunk. That gives many
# different units whose errors cancel, as those of a forest's trees do. Accuracy hardly changes
# at half or twice these shares.
_SHARE_OF_ROWS = 0.5
_FEWEST_ROWS, _MOST_ROWS = 20, 2000
_SHARE_OF_INPUTS = 0.3
_SHRINKAGE = 0.3
_LEAST_HESSIAN = 0.05  # Rows that are already right keep some say in where a threshold goes.
_L2_PENALTY = 1.0  # Added to each side's hessian, so that a few rows cannot claim a large gain.
_BINS = 64  # For growing trees. The units that are kept get exact thresholds.
_IDLE_GAIN = 0.2  # A test that adds less to its unit's gain only trims off a stray row.
_ROUNDING = 1e-4  # Gains this close are the same, summed in another order.
_PATIENCE = 30  # Units in a row that were found before, after which the search ends.


def search_units(
    columns: NDArray[np.int32], targets: NDArray[np.int32], classes: int, seed: int
) -> Iterator[Unit]:
    """Yield different units, the most telling first."""
    booster = _Booster(columns, targets, classes, np.random.default_rng(seed))
    seen: set[bytes] = set()
    in_vain = 0
    while in_vain < _PATIENCE:
        in_vain += 1
        for tests, fired in booster.round():
            pattern = np.packbits(fired ^ fired[0]).tobytes()  # A unit's opposite adds nothing.
            if pattern not in seen and any(pattern):
                seen.add(pattern)
                in_vain = 0
                yield unit_of(tests)


class _Data(NamedTuple):
    """What the compiled steps share. The last axis runs over the examples, unless it says not."""

    columns: NDArray[np.int32]
    ordered: NDArray[np.int32]
    ranks: NDArray[np.uint16]
    # For each neuron: its net inputs, and 1 where the example is of its class.
    z: Floats
    one_hot: Floats
    # An error for each neuron, then the hessian; the same with a row for each example; their sums.
    residuals: Floats
    by_example: Floats
    totals: Floats
    # Scratch space.
    bins: Floats
    rows: Rows
    inside: Floats


class _Booster:
    def __init__(
        self,
        columns: NDArray[np.int32],
        targets: NDArray[np.int32],
        classes: int,
        random: np.random.Generator,
    ) -> None:
        self._random = random
        self._varying = np.flatnonzero(np.ptp(columns, axis=1)).astype(np.int32)
        examples, ordered = len(targets), np.sort(columns)
        self._coarseness = ((examples - 1) // _BINS).bit_length()
        own = np.array(neuron_labels(range(classes)))
        log_counts = np.log(np.bincount(targets, minlength=classes) + 1, dtype=np.float32)
        self._data = _Data(
            columns,
            ordered,
            ranks=np.array(list(map(np.searchsorted, ordered, columns)), np.uint16),
            z=(log_counts - log_counts[0])[own, None].repeat(examples, axis=1),
            one_hot=(targets == own[:, None]).astype(np.float32),
            residuals=np.empty((len(own) + 1, examples), np.float32),
            by_example=np.empty((examples, len(own) + 1), np.float32),
            totals=np.empty(len(own) + 1, np.float32),
            bins=np.empty((examples + 3, len(own) + 1), np.float32),
            rows=np.empty(examples, np.intp),
            inside=np.empty(len(own) + 1, np.float32),
        )
        self._find_residuals()

    def round(self) -> Iterator[tuple[Tests, NDArray[np.bool_]]]:
        nodes = self._grow_tree()
        firing, unused = fires(nodes, self._data.columns), np.ones(len(nodes), bool)
        for _ in range(min(_UNITS_PER_TREE, len(nodes))):
            best = _take_best(self._data, nodes, firing, unused)
            self._find_residuals()
            yield nodes[best], firing[best]

    def _grow_tree(self) -> Tests:
        examples = self._data.columns.shape[1]
        wanted = min(max(examples * _SHARE_OF_ROWS, _FEWEST_ROWS), _MOST_ROWS)
        sample = np.flatnonzero(self._random.random(examples) < wanted / examples)
        offered = max(2, round(len(self._varying) * _SHARE_OF_INPUTS))
        nodes: list[int] = []
        growing: list[tuple[tuple[int, ...], int, Rows]] = [((), MAX_TESTS - 1, sample)]
        while growing:
            path, room, rows = growing.pop()
            columns = self._varying.copy()
            self._random.shuffle(columns)
            column, threshold, cut = _divide(self._data, columns[:offered], rows, self._coarseness)
            for above, part in enumerate((rows[:cut], rows[cut:]) if column >= 0 else ()):
                longer = (*path, column, above, threshold)
                nodes += longer + NO_TEST * room
                if room:
                    growing.append((longer, room - 1, part))
        return np.array(nodes, np.int32).reshape(-1, MAX_TESTS, len(NO_TEST))

    def _find_residuals(self) -> None:
        z = self._data.z  # NumPy's exponentials are several times as quick as Numba's.
        if len(z) == 1:
            probabilities = 0.5 + 0.5 * np.tanh(z / 2)
        else:
            probabilities = np.exp(z - z.max(axis=0))
            probabilities /= probabilities.sum(axis=0)
        _set_residuals(self._data, probabilities)


@compiled_sums
def _set_residuals(data: _Data, probabilities: Floats) -> None:
    neurons, examples = probabilities.shape
    hessians = data.residuals[neurons]
    for row in range(examples):
        hessians[row] = _LEAST_HESSIAN / neurons
    for k in range(neurons):
        for row in range(examples):
            p = probabilities[k, row]
            data.residuals[k, row] = data.one_hot[k, row] - p
            hessians[row] += p * (1.0 - p) / neurons
    for k in range(neurons + 1):
        total = 0.0
        for row in range(examples):
            data.by_example[row, k] = data.residuals[k, row]
            total += data.residuals[k, row]
        data.totals[k] = total


@compiled_sums
def _divide(data: _Data, columns: Rows, rows: Rows, coarseness: int) -> tuple[int, int, int]:
    """The best column, or -1; its threshold; and how many `rows` are below. Those are put first."""
    column, _, upper_bin = _best_split(data, columns, rows, coarseness)
    if column < 0:
        return column, 0, 0
    cut, below, above = 0, -(2**31), 2**31
    for at in range(len(rows)):
        row = rows[at]
        if data.ranks[column, row] >> coarseness < upper_bin:
            below = max(below, data.columns[column, row])
            rows[at], rows[cut] = rows[cut], row
            cut += 1
        else:
            above = min(above, data.columns[column, row])
    return column, _middle(below, above), cut


@compiled_sums
def _take_best(
    data: _Data, nodes: Tests, firing: NDArray[np.bool_], unused: NDArray[np.bool_]
) -> int:
    """Refine the most telling unused node in place, take a step on it, and return its number."""
    best, best_gain = 0, -1.0
    for node in range(len(nodes)):
        gain = _gain(data, firing[node]) if unused[node] else -1.0
        if gain > best_gain:
            best, best_gain = node, gain
    unused[best] = False
    _refine(data, nodes[best], firing[best], best_gain)
    fire(nodes[best], data.columns, firing[best])
    _newton_step(data, firing[best])
    return best


def _refine(data: _Data, tests: Tests, fired: NDArray[np.bool_], gain: float) -> None:
    """Set each threshold exactly, on all rows that the other tests pass; drop idle tests.

    Where a robot follows thresholds, this halves the mistakes.
    """
    count = dropped = 0
    while count < len(tests) and tests[count, 2] != NO_TEST[2]:
        count += 1
    for at in range(count):
        test = tests[at]
        column, above, threshold = test[0], test[1], test[2]
        test[1], test[2] = NO_TEST[1], NO_TEST[2]
        fire(tests, data.columns, fired)
        when_dropped, passed = _gain(data, fired), 0
        for row in range(len(fired)):
            data.rows[passed] = row
            passed += fired[row]
        found, low, high = _best_split(data, test[:1], data.rows[:passed], 0)
        moved = threshold
        if found >= 0:
            moved = _middle(data.ordered[column, low], data.ordered[column, high])
        test[1], test[2] = above, moved
        fire(tests, data.columns, fired)
        when_moved = _gain(data, fired)
        if when_moved >= gain * (1 - _ROUNDING):
            gain = when_moved
        else:
            test[2] = threshold
        if count - dropped > 1 and when_dropped >= gain - _IDLE_GAIN:
            test[0], test[1], test[2] = NO_TEST
            gain, dropped = when_dropped, dropped + 1


def _gain(data: _Data, fired: NDArray[np.bool_]) -> float:
    """How far one Newton step on a unit would lower the search's logistic loss."""
    _sum_inside(data, fired)
    return _gain_of(data.inside, data.totals)


def _sum_inside(data: _Data, fired: NDArray[np.bool_]) -> None:
    for k in range(len(data.inside)):
        total, residuals = np.float32(0), data.residuals[k]
        for row in range(len(fired)):
            total += residuals[row] * np.float32(fired[row])
        data.inside[k] = total


def _gain_of(inside: Floats, totals: Floats) -> float:
    """From the sums of the residuals on one side of a split, and on both."""
    hessian, one_side, other_side = len(totals) - 1, 0.0, 0.0
    for k in range(hessian):
        rest = totals[k] - inside[k]
        one_side += inside[k] * inside[k]
        other_side += rest * rest
    one_side /= inside[hessian] + _L2_PENALTY
    return float(one_side + other_side / (totals[hessian] - inside[hessian] + _L2_PENALTY))


def _newton_step(data: _Data, fired: NDArray[np.bool_]) -> None:
    _sum_inside(data, fired)
    inside, totals = data.inside, data.totals
    for k in range(len(data.z)):
        when_fired = _step(inside[k], inside[-1])
        otherwise = _step(totals[k] - inside[k], totals[-1] - inside[-1])
        for row in range(len(fired)):
            data.z[k, row] += when_fired if fired[row] else otherwise


def _step(error: float, hessian: float) -> np.float32:
    return np.float32(_SHRINKAGE * error / (hessian + _L2_PENALTY))


def _middle(below: int, above: int) -> int:
    """The threshold in the middle of a gap, which leaves both sides the most room for noise."""
    return (below + above) // 2


def _best_split(data: _Data, columns: Rows, rows: Rows, coarseness: int) -> tuple[int, int, int]:
    """Split `rows` in two by one of `columns`, so that their residuals differ the most.

    Ranks share a bin unless they differ above the low `coarseness` bits. Returns the column, or -1,
    and the bins just below and above the split.
    """
    ranks, residuals, bins = data.ranks, data.by_example, data.bins
    hessian = residuals.shape[1] - 1
    bin_count = (ranks.shape[1] >> coarseness) + 1
    below, total = bins[-1], bins[-2]
    for k in range(hessian + 1):
        total[k] = 0
    for row in rows:
        for k in range(hessian + 1):
            total[k] += residuals[row, k]

    best_gain, best = -1.0, (-1, 0, 0)
    for column in columns:
        for k in range(hessian + 1):
            below[k] = 0
        for b in range(bin_count):
            for k in range(hessian + 1):
                bins[b, k] = 0
        for row in rows:
            b = ranks[column, row] >> coarseness
            for k in range(hessian + 1):
                bins[b, k] += residuals[row, k]

        previous = -1
        for b in range(bin_count):
            if bins[b, hessian] == 0:
                continue
            gain = _gain_of(below, total)
            if previous >= 0 and gain > best_gain:
                best_gain, best = gain, (column, previous, b)
            previous = b
            for k in range(hessian + 1):
                below[k] += bins[b, k]
    return best
