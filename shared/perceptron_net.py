"""The perceptron in integers: net input and step, then what surrounds them.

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
    ptr32 = Buffer

UNKNOWN = -1
# A ramp unit keeps the upper half of its bits, which leaves the others to its weights.
RAMP_SHIFT = 14

# The parts of a net.
GATES = 0
BIASES = 1
WEIGHTS = 2
UNITS = 3
UNIT_LEVEL = 4  # 0 without units.
MIN_MARGIN = 5


def net_input(bias: int, weights: "Integers", x: "Integers") -> int:
    """z = bias + w1*x[1] + w2*x[2] + ..."""
    z = bias
    j = 0
    for w in weights:
        j += 1
        z = x[j] * w + z
    return z


def step(z: int) -> int:
    """A lone neuron fires, for the second class, once its net input reaches zero."""
    return 1 if z >= 0 else 0


def winner(z: "Integers") -> int:
    """Of several neurons, the one with the largest net input; the first on a tie."""
    best = 0
    for k in range(1, len(z)):
        if z[k] > z[best]:
            best = k
    return best


def decide(z: "Integers", min_margin: int) -> int:
    """The class, or UNKNOWN if it leads by less than `min_margin`."""
    if len(z) == 1:
        return UNKNOWN if abs(z[0]) < min_margin else step(z[0])
    best = winner(z)
    if min_margin:
        for k in range(len(z)):
            if k != best and z[k] + min_margin > z[best]:
                return UNKNOWN
    return best


def confidence_in(label: int, z: "Integers", calibration: "Integers") -> int:
    """The chance in percent that the class `label` is right: a softmax in base 2.

    `calibration` is the lead that doubles the odds, then what to take off each class's net input.
    """
    coarse = 2 + (calibration[0] >> 20)  # Keeps gaps and products small.
    doubling, lacking = calibration[0] // coarse, len(calibration) - 1 - len(z)
    own = ((z[label - lacking] if label >= lacking else 0) - calibration[1 + label]) // coarse
    total = 0  # The odds of all classes, where those of `label` are 2**14.
    for k in range(len(calibration) - 1):
        gap = ((z[k - lacking] if k >= lacking else 0) - calibration[1 + k]) // coarse - own
        gap = max(-15 * doubling, min(gap, 8 * doubling))
        part = (gap % doubling << 8) // doubling
        power = 65536 + part * (168 + (88 * part >> 8))  # 2**(16 + part / 256), to within 0.4%.
        total += power << 6 >> 8 - gap // doubling
    return ((100 << 14) + (total >> 1)) // total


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


def first_outside(readings: "Integers", gates: "Rows") -> int:
    """The first sensor whose reading `admit` refuses, or -1."""
    for gate in gates:
        if not gate[1] <= readings[gate[0]] <= gate[2]:
            return gate[0]
    return -1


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


def respond(readings: "Integers", net: "Any", x: "Buffer", z: "Buffer") -> int:
    """Return the class of `readings`, or UNKNOWN. z gets the net inputs, or zeros if refused."""
    # Few names here: a frame of over 11 words is borrowed from the heap.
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
    return decide(z, net[MIN_MARGIN])


def weigh(table: "ptr32", x: "ptr32", values: "ptr32", z: "ptr32") -> int:
    """`net_input` for every neuron from one flat table, since viper cannot walk rows.

    The table: how many inputs and neurons, each input's (column, centre), each neuron's row.
    A weight takes 4 bytes here, and about 25 in straight-line viper.
    """
    inputs = table[0]
    at = 2
    j = 0
    while j < inputs:
        x[j] = values[table[at]] - table[at + 1]
        at += 2
        j += 1
    k = 0
    while k < table[1]:
        total = table[at]
        at += 1
        j = inputs
        while j:
            j -= 1
            total = table[at + j] * x[j] + total
        z[k] = total
        at += inputs
        k += 1
    return 0


def estimate(table: "ptr32", z: "ptr32", answer: int, numbers: "ptr32") -> int:
    """Adaline without the step. Returns 0 or, with zeros in `numbers`, the UNKNOWN in `answer`.

    z holds the outputs' net inputs, then the ramp units', which count where they are above zero.
    The table: how many of each; then for each output its shift, centre, low, high and weights.
    """
    outputs = table[0]
    at = 2
    k = 0
    while k < outputs:
        y = z[k]
        j = 0
        while j < table[1]:
            if z[outputs + j] > 0:
                y += table[at + 4 + j] * (z[outputs + j] >> RAMP_SHIFT)
            j += 1
        y = (y >> table[at]) + table[at + 1]
        if y < table[at + 2]:
            y = table[at + 2]
        if y > table[at + 3]:
            y = table[at + 3]
        numbers[k] = y if answer >= 0 else 0
        at += 4 + j
        k += 1
    return 0 if answer >= 0 else answer
