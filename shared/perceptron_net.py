"""The perceptron in integers: range check, net input, step units and step.

The same source runs on the board and, compiled by Numba, on the laptop. Nothing here allocates, and
the laptop proves for each model that no intermediate leaves ±2**30.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

    Integers = Sequence[int]
    Rows = Sequence[Sequence[int]]
    Buffer = MutableSequence[int]

UNKNOWN = -1

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

# The parts of a net.
GATES = const(0)
BIASES = const(1)
WEIGHTS = const(2)
UNITS = const(3)
UNIT_LEVEL = const(4)  # 0 without units.
MIN_MARGIN = const(5)


def admit(readings: "Integers", gates: "Rows", x: "Buffer") -> int:
    """Clamp and centre the readings in use into x[1:]. Return 0 if one is out of range, else 1."""
    j = 0
    for column, low, high, clamp_low, clamp_high, centre in gates:
        value = readings[column]
        if value < clamp_low:
            if value < low:
                return 0
            value = clamp_low
        elif value > clamp_high:
            if value > high:
                return 0
            value = clamp_high
        j += 1
        x[j] = value - centre
    return 1


def net_input(z: int, weights: "Integers", x: "Integers") -> int:
    """w0 + w1*x[1] + w2*x[2] + ..., where z comes in as w0."""
    j = 0
    for w in weights:
        j += 1
        z = x[j] * w + z
    return z


def add_units(x: "Buffer", units: "Integers", level: int, z: "Buffer") -> None:
    """Add each step unit that fires to the net inputs, as one more input worth `level`.

    A unit is three pairs (j, t), which all have to pass x[j] > t, then one weight a neuron.
    """
    # Mirror the inputs into the far end of x, so that x[-j] > t tests for "below".
    for j in range(1, len(x) // 2 + 1):
        x[-j] = -x[j]
    neurons = len(z)
    at = 0
    end = len(units)
    while at < end:
        if (
            x[units[at]] > units[at + 1]
            and x[units[at + 2]] > units[at + 3]
            and x[units[at + 4]] > units[at + 5]
        ):
            for k in range(neurons):
                z[k] += units[at + 6 + k] * level
        at += 6 + neurons


def step(z: "Integers", min_margin: int) -> int:
    """One neuron: class 1 if z >= 0, else 0. Several: the largest wins, and the first on a tie."""
    k = len(z) - 1
    if not k:
        if -min_margin < z[0] < min_margin:
            return UNKNOWN
        return 1 if z[0] >= 0 else 0
    best = k
    while k:
        k -= 1
        if z[k] >= z[best]:
            best = k
    if min_margin:
        for k in range(len(z)):
            if k != best and z[k] + min_margin > z[best]:
                return UNKNOWN
    return best


def respond(
    readings: "Integers",
    net: "Any",
    x: "Buffer",
    z: "Buffer",
) -> int:
    """Return the class of `readings`, or UNKNOWN. z gets the net inputs, or zeros if refused."""
    # Few names here and in `net_input`: a frame of over 11 words is borrowed from the heap.
    if not admit(readings, net[GATES], x):
        for k in range(len(z)):
            z[k] = 0
        return UNKNOWN
    k = len(z)
    while k:
        k -= 1
        z[k] = net_input(net[BIASES][k], net[WEIGHTS][k], x)
    if net[UNIT_LEVEL]:
        add_units(x, net[UNITS], net[UNIT_LEVEL], z)
    return step(z, net[MIN_MARGIN])
