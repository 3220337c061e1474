"""Teaching a trained model: it keeps a few rows of each class, and rehearses them in turn.

The plain rule forgets each class while it sees the next, and without rows from training a lesson
taken in one stretch does harm. Learning always starts from the trained weights, so errors do not
pile up from lesson to lesson. The board and the laptop run this same source.

Nothing can overflow, in a lesson of any length. `_limit` bounds the inner loops. The rest is in
Python's own integers, and `_fold` gives only weights that pass the test of `model/proof.py`.
"""

from array import array

from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.teaching.perceptron_teachable import (
    CENTRE,
    CLAMP_HIGH,
    CLAMP_LOW,
    FRACTION,
    FURTHEST,
    GATE,
    HIGH,
    LOW,
    MEANS,
    NORM,
    ONE,
    RATE_BITS,
    RIVAL,
    ZERO,
    add_row,
    fire_units,
    lead_of,
    pass_gates,
    put_row,
    update,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator, Sequence
    from typing import Any

    Table = array[int]
    # The plan and the row for `lead_of`, the class's neuron, and how often the step is halved.
    Visit = tuple[Table, int, int, int]

LOOPS = (pass_gates, fire_units, put_row, add_row, lead_of, update)

NO_ECHO = (0, -1, -2)  # What drivers return for a failed reading.
FULL_SCALE = (1023, 4095, 65535)  # What a converter reads with a wire off, or when saturated.
_HANDFUL = 6  # A fault repeats three codes at most, so the median of seven values is none of them.

_SMALL_INT = (1 << 30) - 1
_MOST_RATE = (1 << 18) - 1  # Times the furthest input, and added to a weight, it stays small.
_WHOLE = 1 << 20  # Shares are parts of this.

_WORK = 500_000  # Multiplications in a lesson: about a second on a Cortex-M0.
_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 32
# The step grows with the square of the share of mistakes. A lesson counts as a little longer than
# it is, so that a few rows move the weights gently. Mistakes that chance explains do not count.
_STEP = 128  # Over all epochs, in mean leads for each mean squared norm.
_DOUBT_ROWS = 16
_ROWS_A_CHANCE_MISTAKE, _MOST_CHANCE_MISTAKES = 16, 6
_STALE_BITS = 2  # A training row counts a quarter once its class has been shown anew.


def _zeros(count: int) -> "Table":
    return array("i", bytes(4 * count))


def _rounded(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


class Ranges:
    """Widens a copy of the gates to hold a lesson's sound readings, and no glitch.

    It is the rule of `learn/inputs/glitches.py`, for rows that pass by once: outliers are real if
    they vary, or if most rows of a class have them.
    """

    def __init__(self, gates: "Table", reaches: "Table", classes: int) -> None:
        self.gates, self._reaches, self._rows = gates[:], reaches, [0] * classes
        # By the place of the bound that they passed: how many of each value, and of each class.
        self._outliers: "dict[int, tuple[dict[int, int], list[int]]]" = {}
        for at in range(1, len(gates), GATE):
            if gates[at + HIGH] == -gates[at + LOW] == MAX_FIXED and not reaches[at // 3]:
                # A spare sensor has had no range.
                self.gates[at + LOW : at + CLAMP_LOW] = gates[at + CLAMP_LOW : at + CENTRE]

    def accept(self, fixed: "Sequence[int]", label: int) -> bool:
        """False if a reading is missing, past a stated range, or so far only a rare outlier."""
        gates, sound = self.gates, True
        self._rows[label] += 1
        for at in range(1, len(gates), GATE):
            value = fixed[gates[at]]
            if gates[at + CLAMP_LOW] <= value <= gates[at + CLAMP_HIGH]:
                continue
            if not gates[at + LOW] <= value <= gates[at + HIGH]:
                if value > MAX_FIXED or self._reaches[at // 3]:
                    return False
                sound &= self._is_real(at, value, label)
            if gates[at + LOW] <= value <= gates[at + HIGH]:
                self._move_clamps(at, value)
        return sound

    def settled(self) -> "Table":
        """The gates at the end of the lesson. Only now is it known what most of a class reads."""
        for bound, (values, counts) in self._outliers.items():
            value = max([(count, value) for value, count in values.items()])[1]
            if any(self._is_usual(value, counts, k) for k in range(len(counts))):
                self._widen(bound, value, value)
        return self.gates

    def _is_real(self, at: int, value: int, label: int) -> bool:
        bound = at + (LOW if value < self.gates[at + LOW] else HIGH)
        values, counts = self._outliers.setdefault(bound, ({}, [0] * len(self._rows)))
        values[value] = values.get(value, 0) + 1
        counts[label] += 1
        if len(values) <= _HANDFUL:
            return self._is_usual(value, counts, label)
        self._widen(bound, sorted(values)[_HANDFUL // 2], max(values))
        del self._outliers[bound]
        return self.gates[at + LOW] <= value <= self.gates[at + HIGH]

    def _is_usual(self, value: int, counts: "list[int]", label: int) -> bool:
        """Whether it is in most rows of the class. For a failure code, another must lack it."""
        rows = self._rows
        works = any(2 * count < total for count, total in zip(counts, rows))
        fills = counts[label] > max(_HANDFUL, rows[label] // 2)
        return fills and (works or value not in NO_ECHO + FULL_SCALE)

    def _widen(self, bound: int, value: int, highest: int) -> None:
        """To twice the value's distance from the clamps' middle, but short of a failure code."""
        gates, at = self.gates, bound - (bound - 1) % GATE
        edge = 2 * value - (gates[at + CLAMP_LOW] + gates[at + CLAMP_HIGH]) // 2
        if value > 0:
            edge = max(edge, (value + 3) // 4)  # As in training, less is taken for a dead sensor.
        elif value < 0:
            edge = min(edge, value // 4)
        for code in FULL_SCALE:
            if value < code <= edge and highest <= code:
                edge = code - 1
        gates[bound] = min(max(edge, 1 - MAX_FIXED), MAX_FIXED - 1)

    def _move_clamps(self, at: int, value: int) -> None:
        gates, reach = self.gates, self._reaches[at // 3 + 1]
        if reach:
            _, low, high, least, most, centre = gates[at : at + GATE]
            room = (most - least) // 16  # For readings a little beyond those of the lesson.
            gates[at + CLAMP_LOW] = min(least, max(value - room, low, centre - reach))
            gates[at + CLAMP_HIGH] = max(most, min(value + room, high, centre + reach))


class Lesson:
    """`tables` has the names of the laptop's `Tables`. `loops` may be quicker forms of LOOPS."""

    def __init__(self, tables: "Any", loops: "Sequence[Any]" = LOOPS) -> None:
        self._pass_gates, self._fire_units, self._put_row = loops[:3]
        self._add_row, self._lead_of, self._update = loops[3:]
        # All that a lesson changes. The first half of the rows is from training, and stays. In
        # each half, row number n is of class n % classes.
        self.state = self.gates, self.net, self.shown, self.rows = tables.STATE
        self._trained, self._units, self._spreads = tables.TRAINED, tables.UNITS, tables.SPREADS
        self._reaches, self._window_gates = tables.REACHES, tables.WINDOW_GATES
        self._width, self._classes = len(self._spreads), len(self.shown)
        self._slots = len(self.rows) // self._width // self._classes // 2
        self._x = _zeros(1 + max(self._width, self.gates[0]))
        self._begin()

    def _begin(self) -> None:
        self.ranges = Ranges(self.gates, self._reaches, self._classes)
        self._counts = [0] * self._classes
        self._seed = 1

    def keep(self, values: "Sequence[int]", label: int) -> None:
        """Offer accepted readings, or a window's values. A long lesson keeps a fair sample."""
        count, slots = self._counts[label], self._slots
        self._counts[label] = min(count + 1, 65536)
        if count >= slots:
            self._seed = (self._seed * 75 + 74) % 65537  # The same random numbers on every board.
            count = self._seed % (count + 1)
        if count < slots:
            self.put(values, (slots + (self.shown[label] + count) % slots) * self._classes + label)

    def put(self, values: "Sequence[int]", row: int) -> None:
        self._pass_gates(self._window_gates or self.ranges.gates, values, self._x)
        self._fire_units(self._units, self._x)
        self._put_row(self._x, self._spreads, self.rows, row, self._width)

    def learn(self) -> "Iterator[None]":
        """Leave new weights in `net`. It yields after each small piece of the work."""
        slots, size = self._slots, 1 + self._width
        for label, count in enumerate(self._counts):
            shown = self.shown[label] + min(count, slots)
            self.shown[label] = min(shown, slots + shown % slots)
        self.gates[:] = self.ranges.settled()
        self._begin()
        visits = yield from self._plan()
        means = [mean - ZERO for mean in visits[0][0][MEANS:]]

        # The working weights are those of the kept rows less their means, and start at a quarter
        # of their limit at most.
        weights = []
        for at in range(0, len(self._trained) - 1, size):
            row = [
                w * spread for w, spread in zip(self._trained[at + 1 : at + size], self._spreads)
            ]
            yield
            weights += [self._trained[at] + self._at_means(row, means)] + row
            yield
        largest, quarter = max(map(abs, weights)) or 1, self._limit() >> 2
        w = _zeros(len(weights))
        for at in range(len(w)):
            w[at] = weights[at] * quarter // largest
            if not at & 7:
                yield

        change = yield from self._rehearse(visits, w)
        for at in range(len(w)):
            weights[at] += change[at] * largest // quarter
            if not at & 7:
                yield
        yield from self._fold(weights, means)

    def _limit(self) -> int:
        """On a working weight. Net inputs stay within ±2**28, and so leads within ±2**29."""
        most = (1 << 28) // ((1 + self._width) * (FURTHEST + 1))
        return min(most, 1 << 14) << FRACTION

    def _at_means(self, weights: "Sequence[int]", means: "Sequence[int]") -> int:
        return _rounded(sum([w * mean for w, mean in zip(weights, means)]), ONE)

    def _plan(self) -> "Generator[None, None, list[Visit]]":
        """The visits of an epoch, in which the classes take turns.

        A class that was never shown has probably moved as the others have. So its training rows
        are visited twice: where they were, and moved by the mean of that change.
        """
        add_row, rows, width, classes = self._add_row, self.rows, self._width, self._classes
        half, neurons = self._slots * classes, self.net[1]
        plan, moved = array("i", [width, neurons, 0, 0]), array("i", [width, neurons, 0, 0])
        visits, sums, moves, new = [], _zeros(width), _zeros(width), 0
        for row in range(half):
            shown = self.shown[row % classes]
            neuron = row % classes - classes + neurons  # Two classes share the second's.
            visits.append((plan, row, neuron, _STALE_BITS if shown else 0))
            add_row(sums, rows, row, width, 1)
            if row // classes < shown:
                visits.append((plan, half + row, neuron, 0))
                add_row(sums, rows, half + row, width, 1)
                add_row(moves, rows, half + row, width, 1)
                add_row(moves, rows, row, width, -1)
                new += 1
            elif not shown:
                visits.append((moved, row, neuron, 0))
            yield
        for total, move in zip(sums, moves):
            plan.append(total // (half + new))
            moved.append(plan[-1] - move // (new or 1))
        return visits

    def _rehearse(self, visits: "list[Visit]", w: "Table") -> "Generator[None, None, Table]":
        """Go over the rows, one class after another. Return the averaged weights less `w`."""
        rows, size, limit = self.rows, 1 + self._width, self._limit()
        lead_of, update = self._lead_of, self._update
        count, half = len(visits), self._slots * self._classes
        x, change = _zeros(size), _zeros(len(w))
        x[0] = ONE

        goals, leads, norms, mistakes, new = _zeros(count), 0, 0, 0, 0
        for n, (plan, row, k, _) in enumerate(visits):
            goals[n] = lead = lead_of(w, x, plan, rows, row, k)
            leads += abs(lead)
            norms += plan[NORM]
            if row >= half:
                new += 1
                mistakes += lead <= 0
            yield
        mistakes -= min(new // _ROWS_A_CHANCE_MISTAKE, _MOST_CHANCE_MISTAKES)
        if mistakes <= 0:
            return change

        # A shown row should win by most of the mean lead. Any other need only hold its ground.
        lead = max(leads // count, ONE**2)
        for n in range(count):
            if visits[n][1] >= half or goals[n] > lead * 3 // 4:
                goals[n] = lead * 3 // 4
            if not n & 15:
                yield

        epochs = _WORK // (count * (self.net[1] + 4) * size)
        epochs = min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)
        step = _STEP * mistakes**2 * lead * count << FRACTION + RATE_BITS
        step //= (new + _DOUBT_ROWS) ** 2 * norms * ONE * epochs
        start, averaged = w[:], epochs // 2
        for left in range(epochs, 0, -1):
            rate = min(step * left // epochs, _MOST_RATE)
            for n in range(count):
                plan, row, k, halvings = visits[n]
                if lead_of(w, x, plan, rows, row, k) < goals[n]:
                    if k >= 0:
                        update(w, x, k * size, k * size + size, rate >> halvings, limit)
                    k = plan[RIVAL]
                    if k >= 0:
                        update(w, x, k * size, k * size + size, -(rate >> halvings), limit)
                yield
            for at in range(len(w) if left <= averaged else 0):
                change[at] += (w[at] - start[at]) // averaged
                if not at & 15:
                    yield
        return change

    def _fold(self, learned: "list[int]", means: "list[int]") -> "Iterator[None]":
        """Turn the weights back into the model's own, scaled down until no sum can overflow."""
        net, size, spreads = self.net, 1 + self._width, self._spreads
        gates, reaches = self._window_gates or self.gates, [1]
        for j in range(self._units[0] - 1):
            _, _, _, least, most, centre = gates[1 + 6 * j : 7 + 6 * j]
            reaches.append(max(most - centre, centre - least, 1))
        reaches += [self._units[2]] * (size - len(reaches))
        share = _WHOLE
        while True:
            margin = -(-self._trained[-1] * share // _WHOLE)
            weights, bound = [], 0
            for at in range(0, len(learned), size):
                row = [
                    _rounded(learned[at + 1 + j] * share, spreads[j] * _WHOLE)
                    for j in range(size - 1)
                ]
                yield
                offset = self._at_means([w * spread for w, spread in zip(row, spreads)], means)
                row.insert(0, _rounded(learned[at] * share, _WHOLE) - offset)
                bound = max(bound, margin + sum(abs(w) * reach for w, reach in zip(row, reaches)))
                weights += row
                yield
            if bound <= _SMALL_INT:
                break
            share = share * (_SMALL_INT - (_SMALL_INT >> 5)) // bound
        net[len(net) - len(weights) - 1 :] = array("i", weights + [margin])
