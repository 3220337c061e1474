"""Teaching a trained model: it keeps a few rows of each class, and learns only what they prove.

It undoes drift if that explains its mistakes. Otherwise it rehearses the rows in turn, with those
from training, since the plain rule forgets each class while it sees the next. It always starts from
the trained model, so errors do not pile up. The board and the laptop run this same source.

Nothing can overflow, in a lesson of any length. `_limit` bounds the inner loops. The rest is in
Python's own integers, and `_fold` gives only weights that pass the model's proof.
"""

from array import array

from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.teaching.perceptron_drift import find_drift, moved_units, moves_of
from helihubot.shared.teaching.perceptron_teachable import (
    CENTRE,
    CLAMP_HIGH,
    CLAMP_LOW,
    FRACTION,
    FURTHEST,
    GAIN_BITS,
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
    take_row,
    update,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator, Sequence
    from typing import Any

    Table = array[int]
    # The plan and the row for `take_row`, the class's neuron, and how often the step is halved.
    Visit = tuple[Table, int, int, int]
    Work = Generator[None, None, Any]

LOOPS: "Sequence[Any]" = (pass_gates, fire_units, put_row, add_row, take_row, lead_of, update)

NO_ECHO = (0, -1, -2)  # What drivers return for a failed reading.
FULL_SCALE = (1023, 4095, 65535)  # What a converter reads with a wire off, or when saturated.
_HANDFUL = 6  # A fault repeats three codes at most, so the median of seven values is none of them.

_SMALL_INT = (1 << 30) - 1
_MOST_RATE = (1 << 18) - 1  # Times the furthest input, and added to a weight, it stays small.
_WHOLE = 1 << 20  # Shares are parts of this.

_WORK = 500_000  # Multiplications in a lesson: about a second on a Cortex-M0.
_FEWEST_EPOCHS, _MOST_EPOCHS = 4, 32
_FEWEST_WITH_UNITS = 16  # A unit learns only from the rows that fire it.
# The step grows with the square of the share of mistakes. A lesson counts as a little longer than
# it is, so that a few rows move the weights gently.
_STEP = 128  # Over all epochs, in mean leads for each mean squared norm.
_DOUBT_ROWS = 16
_STALE_BITS = 2  # A training row counts a quarter once its class has been shown anew.

# A change must mend more than chance could. One stretch of rows goes wrong all together, so that is
# a multiple of the mistakes on as many rows from training. Weights can fit far more by chance than
# drift can, and must also mend a share of the rows.
_CHANCE_MISTAKES = 3
_USUAL_HALVES_FOR_DRIFT, _USUAL_HALVES_FOR_WEIGHTS, _ROWS_A_MENDED_ONE = 3, 6, 8
_CLOSE_CALL = 8  # It leads by less than the mean lead over this.
_NEAR = 40  # In 64ths of a spread. Classes that stay further from training's have not just drifted.
_SEARCHED_ROWS, _SEARCHED_WITHOUT_UNITS = 128, 48  # Without units, drift is only two numbers.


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
        self._add_row, self._take_row, self._lead_of, self._update = loops[3:]
        # All that a lesson changes. The first half of the rows is from training, and stays. In
        # each half, row number n is of class n % classes.
        self.state = self.gates, self.net, self.shown, self.rows, self.units = tables.STATE
        self._drifts, self._mean_lead = (tables.ZEROS, tables.OFFSETS), tables.MEAN_LEAD
        self._trained, self._units, self._spreads = tables.TRAINED, tables.UNITS, tables.SPREADS
        self._reaches, self._window_gates = tables.REACHES, tables.WINDOW_GATES
        self._width, self._classes = len(self._spreads), len(self.shown)
        self._slots = len(self.rows) // self._width // self._classes // 2
        self._x = _zeros(1 + max(self._width, self.gates[0]))
        self._x[0] = ONE
        self.helped = False  # Whether the latest `learn` had reason to leave the trained model.
        self.ranges = Ranges(self.gates, self._reaches, self._classes)
        self._counts, self._seed = [0] * self._classes, 1

    def saved(self) -> "Any":
        """What file and checksum hold. Thresholds as trained are left out, as in older files."""
        return self.state[:-1] if self.units == self._units else self.state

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
        """Leave new weights in `net`, and thresholds in `units`. It yields after each piece."""
        slots = self._slots
        for label, count in enumerate(self._counts):
            shown = self.shown[label] + min(count, slots)
            self.shown[label] = min(shown, slots + shown % slots)
        self._counts, self._seed = [0] * self._classes, 1
        plain = self._plan([ZERO] * self._width)
        plan, weights = yield from self._choose(plain)
        self.helped = self._take_ranges(bool(weights)) or plan is not plain
        units = self._units[:]
        if not weights:
            units = moved_units(units, plan, self._spreads)
            weights = yield from self._trained_at(plain, plan[MEANS + self._width :])
        yield from self._fold(weights, [mean - ZERO for mean in plan[MEANS : MEANS + self._width]])
        self.units[:] = units

    def _take_ranges(self, spares_too: bool) -> bool:
        """Whether any has widened. A spare sensor with no weight is no reason to refuse a row."""
        old, new, wider = self.gates, self.ranges.settled(), False
        for at in range(1, len(old), GATE):
            wider |= new[at + LOW] < old[at + LOW] or new[at + HIGH] > old[at + HIGH]
            if old[at + HIGH] == -old[at + LOW] == MAX_FIXED and not spares_too:
                new[at + LOW], new[at + HIGH] = -MAX_FIXED, MAX_FIXED
        old[:] = new
        self.ranges = Ranges(old, self._reaches, self._classes)
        return wider

    def _choose(self, plain: "Table") -> "Work":
        """A plan, and rehearsed weights or None. The plan is `plain` if the rows prove nothing."""
        classes, half, units = self._classes, self._slots * self._classes, self._units[:]
        # A class that was not shown stands in by its rows from training.
        paired = [row for row in range(half) if row // classes < self.shown[row % classes]]
        rows = [half + row for row in paired]
        rows += [row for row in range(half) if not self.shown[row % classes]]
        units[2] = ONE
        for at in range(3, len(units), 2):
            spread = self._spreads[abs(units[at]) - 1]
            units[at + 1] = max(-ZERO, min((units[at + 1] * ONE + ONE // 2) // spread, ZERO))
        w, largest = yield from self._working((yield from self._trained_at(plain)))

        def mistakes(plan: "Table", rows: "list[int]", most: int = half, lead: int = 0) -> "Work":
            # Kept rows know best which units they fire, unless they are moved.
            return self._mistakes(w, plan, rows, most, None if plan is plain else units, lead)

        def close_calls(plan: "Table", rows: "list[int]", most: int) -> "Work":
            """Without units, the least move that mends a row would leave it at the very edge."""
            lead = self._mean_lead * ONE * (self._limit() >> 2 + FRACTION) // largest
            return mistakes(plan, rows, most, 0 if len(units) > 3 else lead // _CLOSE_CALL)

        usual = len((yield from mistakes(plain, [row % half for row in rows])))
        left = before = len((yield from mistakes(plain, rows)))
        best, chance = plain, _CHANCE_MISTAKES + usual * _USUAL_HALVES_FOR_DRIFT // 2
        if before > chance:
            count = min(len(rows), _SEARCHED_ROWS if len(units) > 3 else _SEARCHED_WITHOUT_UNITS)
            some = sorted(rows, key=lambda row: (row % classes, row))  # A board's sort is unstable.
            some = [some[n * len(rows) // count] for n in range(count)]
            plan = yield from find_drift(
                plain, some, usual * count // len(rows), close_calls, moves_of(units, *self._drifts)
            )
            after = len((yield from mistakes(plan, rows)))
            if before - after > chance + after // 2:  # What is left shows how much is noise.
                best, left = plan, after
                if (yield from self._distance(plan)) <= _NEAR:
                    return best, None

        chance = _CHANCE_MISTAKES + usual * _USUAL_HALVES_FOR_WEIGHTS // 2
        chance += len(paired) // _ROWS_A_MENDED_ONE
        # With units, a class that is taught alone takes whole regions from the others.
        if before > chance and (len(units) == 3 or all(self.shown)):
            plan, weights = yield from self._rehearsed(before - usual, len(paired))
            w = (yield from self._working(weights))[0]
            after = len((yield from self._mistakes(w, plan, rows, left, None, 0)))
            if before - after > chance and after <= left:
                return plan, weights
        return best, None

    def _mistakes(
        self, w: "Table", plan: "Table", rows: "list[int]", most: int, units: "Any", lead: int
    ) -> "Work":
        """The rows that `w` gets wrong. It stops once they are more than `most`."""
        x, classes, wrong = self._x, self._classes, []
        lacking = classes - self.net[1]  # Two classes share the second's neuron.
        for row in rows:
            self._take_row(x, plan, self.rows, row)
            if units:
                self._fire_units(units, x)
            if self._lead_of(w, x, plan, row % classes - lacking) <= lead:
                wrong.append(row)
                if len(wrong) > most:
                    break
            yield
        return wrong

    def _distance(self, plan: "Table") -> "Work":
        """Between a shown class's mean under `plan` and its mean in training, for a mean input."""
        width, inputs, classes = self._width, self._units[0] - 1, self._classes
        total, half = 0, self._slots * classes
        for label, shown in enumerate(self.shown):
            old, new, count = _zeros(width), _zeros(width), min(shown, self._slots)
            for row in range(label, half, classes):
                self._add_row(old, self.rows, row, width, 1)
                self._add_row(new, self.rows, half + row, width, int(row // classes < count))
                yield
            for j in range(inputs if count else 0):
                mean = (new[j] // count - plan[MEANS + j]) * plan[MEANS + width + j] >> GAIN_BITS
                total += abs(mean + ZERO - old[j] // self._slots)
        return total // (inputs * sum(map(bool, self.shown)))

    def _plan(self, means: "list[int]") -> "Table":
        return array("i", [self._width, self.net[1], 0, 0] + means + [1 << GAIN_BITS] * self._width)

    def _trained_at(self, plan: "Table", gains: "Any" = None) -> "Work":
        """The trained weights, for kept rows less the plan's means."""
        weights, size = [], 1 + self._width
        means = [mean - ZERO for mean in plan[MEANS : MEANS + self._width]]
        for at in range(0, len(self._trained) - 1, size):
            row = [
                w * spread for w, spread in zip(self._trained[at + 1 : at + size], self._spreads)
            ]
            yield
            weights.append(self._trained[at] + self._at_means(row, means))
            weights += [w * gain >> GAIN_BITS for w, gain in zip(row, gains)] if gains else row
            yield
        return weights

    def _working(self, weights: "list[int]") -> "Work":
        """The weights at a quarter of their limit at most, and the largest as it was."""
        largest, quarter = max(map(abs, weights)) or 1, self._limit() >> 2
        w = _zeros(len(weights))
        for at in range(len(w)):
            w[at] = weights[at] * quarter // largest
            if not at & 7:
                yield
        return w, largest

    def _rehearsed(self, mistakes: int, new: int) -> "Work":
        """A plan and its weights, after so many `mistakes` on so many `new` rows."""
        visits = yield from self._visits()
        weights = yield from self._trained_at(visits[0][0])
        w, largest = yield from self._working(weights)
        change, quarter = (yield from self._rehearse(visits, w, mistakes, new)), self._limit() >> 2
        for at in range(len(w)):
            weights[at] += change[at] * largest // quarter
            if not at & 7:
                yield
        return visits[0][0], weights

    def _limit(self) -> int:
        """On a working weight. Net inputs stay within ±2**28, and so leads within ±2**29."""
        most = (1 << 28) // ((1 + self._width) * (FURTHEST + 1))
        return min(most, 1 << 14) << FRACTION

    def _at_means(self, weights: "Sequence[int]", means: "Sequence[int]") -> int:
        return _rounded(sum([w * mean for w, mean in zip(weights, means)]), ONE)

    def _visits(self) -> "Work":
        """The visits of an epoch, in which the classes take turns.

        A class that was never shown has probably moved as the others have. So its training rows
        are visited twice: where they were, and moved by the mean of that change.
        """
        add_row, rows, width, classes = self._add_row, self.rows, self._width, self._classes
        half, neurons = self._slots * classes, self.net[1]
        plan, moved = self._plan([0] * width), self._plan([0] * width)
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
        for j in range(width):
            plan[MEANS + j] = sums[j] // (half + new)
            moved[MEANS + j] = plan[MEANS + j] - moves[j] // new
        return visits

    def _rehearse(self, visits: "list[Visit]", w: "Table", mistakes: int, new: int) -> "Work":
        """Go over the rows, one class after another. Return the averaged weights less `w`."""
        rows, size, limit = self.rows, 1 + self._width, self._limit()
        take_row, lead_of, update = self._take_row, self._lead_of, self._update
        count, half = len(visits), self._slots * self._classes
        x, change = self._x, _zeros(len(w))

        goals, leads, norms = _zeros(count), 0, 0
        for n, (plan, row, k, _) in enumerate(visits):
            take_row(x, plan, rows, row)
            goals[n] = lead = lead_of(w, x, plan, k)
            leads += abs(lead)
            norms += plan[NORM]
            yield

        # A shown row should win by most of the mean lead. Any other need only hold its ground.
        lead = max(leads // count, ONE**2)
        for n in range(count):
            if visits[n][1] >= half or goals[n] > lead * 3 // 4:
                goals[n] = lead * 3 // 4
            if not n & 15:
                yield

        epochs = _WORK // (count * (self.net[1] + 4) * size)
        fewest = _FEWEST_WITH_UNITS if len(self._units) > 3 else _FEWEST_EPOCHS
        epochs = min(max(epochs, fewest), _MOST_EPOCHS)
        step = _STEP * mistakes**2 * lead * count << FRACTION + RATE_BITS
        step //= (new + _DOUBT_ROWS) ** 2 * norms * ONE * epochs
        start, averaged = w[:], epochs // 2
        for left in range(epochs, 0, -1):
            rate = min(step * left // epochs, _MOST_RATE)
            for n in range(count):
                plan, row, k, halvings = visits[n]
                take_row(x, plan, rows, row)
                if lead_of(w, x, plan, k) < goals[n]:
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
