"""Finds how the sensors have drifted: the gain and offset of each input that a lesson asks for.

Undoing that moves the thresholds of step units too, and holds far from the rows that were shown,
since it has so few numbers to fit. Steps have no slope to follow, so the search tries moves in turn
and takes the one that mends most for its size.
"""

from helihubot.shared.teaching.perceptron_teachable import GAIN_BITS, MEANS, ONE, WIDTH, ZERO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Generator, Sequence
    from typing import Any

    Table = array[int]
    # For each input that it changes: which, whether its gain does, and the point it moves from.
    Move = list[tuple[int, bool, int]]

# In 64ths, up and down: of a gain, or of two spreads. A lesson pins a threshold to about one.
_UP = (1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 33, 42)
_SIZES = tuple(x for up in _UP for x in (up, -round(ONE * up / (ONE + up))))
_MOST_MOVES = 6
_COST_OF_SIZE = 6  # In mistakes, for a gain of 2. Of equally good moves the smaller is safer.
_COST_OF_OFFSET = 32  # In 64ths of a mistake. Where either would do, a gain is the likelier.
_MOST_GAIN = 4  # Or least, as its inverse. It keeps `take_row` within small integers.
_WORK = 15_000_000  # Multiplications: a few seconds on a Cortex-M0.


def find_drift(
    plan: "Table", rows: "list[Any]", usual: int, mistakes: "Any", moves: "list[Move]"
) -> "Generator[None, None, Table]":
    """`plan`, with the gains and means that make fewest `mistakes(plan, rows, most)`.

    A move must be worth more where the model is wrong in the `usual` number of rows anyway.
    """
    wrong = yield from mistakes(plan, rows, len(rows))
    allowance = _WORK // (plan[WIDTH] * (plan[WIDTH + 1] + 4))
    for _ in range(min(len(moves), _MOST_MOVES)):
        rows = wrong + [row for row in rows if row not in wrong]  # A useless move fails soonest so.
        best, start = ONE * len(wrong), plan
        for move in moves:
            for size in _SIZES:
                cost = ONE * (1 + usual) // 2 + _COST_OF_SIZE * abs(size)
                cost += 0 if move[0][1] else _COST_OF_OFFSET
                if cost < best and allowance > 0:
                    trial, most = _moved(start, move, size), (best - cost - 1) // ONE
                    left = yield from mistakes(trial, rows, most)
                    allowance -= 1 + rows.index(left[-1]) if len(left) > most else len(rows)
                    if len(left) <= most:
                        best, plan, wrong = cost + ONE * len(left), trial, left
        if plan is start:
            break
    return plan


def moves_of(units: "Table", zeros: "Table", offsets: "Table") -> "list[Move]":
    """All sensors together come first. Alone, only inputs with thresholds: weights serve others."""
    moves = [
        [(j, True, zero) for j, zero in enumerate(zeros) if zero],
        [(j, False, push) for j, push in enumerate(offsets) if push],
    ]
    for j in sorted({abs(units[at]) - 1 for at in range(3, len(units), 2)}):
        moves += [(j, True, zeros[j])] * bool(zeros[j]), [(j, False, -2 * ONE)]
    return [move for move in moves if move]


def _moved(plan: "Table", move: "Move", size: int) -> "Table":
    plan, gains = plan[:], MEANS + plan[WIDTH]
    for j, scales, origin in move:
        gain = (plan[gains + j] * (ONE + size * scales) + ONE // 2) // ONE
        mean = plan[MEANS + j] + (size * origin * ((1 << GAIN_BITS) // ONE) + gain // 2) // gain
        if (
            1 << GAIN_BITS
        ) // _MOST_GAIN <= gain <= _MOST_GAIN << GAIN_BITS and 0 <= mean < 2 * ZERO:
            plan[gains + j], plan[MEANS + j] = gain, mean
    return plan


def moved_units(units: "Table", plan: "Table", spreads: "Sequence[int]") -> "Table":
    """The tests that drifted inputs pass where the corrected ones would pass `units`."""
    units = units[:]
    for at in range(3, len(units), 2):
        j, sign = abs(units[at]) - 1, 1 if units[at] > 0 else -1
        gain, mean = plan[MEANS + plan[WIDTH] + j], plan[MEANS + j] - ZERO
        middle = ((2 * units[at + 1] + 1) << GAIN_BITS) // (2 * gain)  # Between two integers.
        units[at + 1] = max(-(1 << 28), min(middle + sign * mean * spreads[j] // ONE, 1 << 28))
    return units
