"""The inner loops of a teachable model: from readings to inputs, and Rosenblatt's update.

Its ranges and weights are tables, so that lessons can change them. This runs as viper too.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr16 = MutableSequence[int]
    ptr32 = MutableSequence[int]

# A table of gates is their count, then for each its column and these.
LOW = 1
HIGH = 2
CLAMP_LOW = 3
CLAMP_HIGH = 4
CENTRE = 5
GATE = 6

# A plan: what `take_row` and `lead_of` work with, and leave behind.
WIDTH = 0  # How many inputs there are. A step unit counts as one.
NEURONS = 1
RIVAL = 2  # The strongest of the other neurons.
NORM = 3  # The sum of the inputs' squares, in units of ONE.
MEANS = 4  # What to take off each input of a kept row. Then come their gains.

ONE = 64  # A kept row counts in 64ths of each input's spread. The bias is an input of ONE.
ZERO = 32768  # Kept rows are unsigned, since viper reads 16 bits so.
FURTHEST = 1023  # From the mean. An outlier counts as no further than this.
FRACTION = 8  # Bits below the point in a working weight, which let small updates add up.
RATE_BITS = 4
GAIN_BITS = 10
_WIDEST_INPUT = 1 << 23  # Times ONE, it is still a small integer.


def pass_gates(gates: "ptr32", values: "ptr32", x: "ptr32") -> int:
    """Clamp and centre the values in use into x[1:]. Return -1 if one is out of range, else 0."""
    at = 1
    refused = 0
    j = 0
    while j < gates[0]:
        value = values[gates[at]]
        if value < gates[at + CLAMP_LOW]:
            if value < gates[at + LOW]:
                refused = -1
            value = gates[at + CLAMP_LOW]
        elif value > gates[at + CLAMP_HIGH]:
            if value > gates[at + HIGH]:
                refused = -1
            value = gates[at + CLAMP_HIGH]
        j += 1
        x[j] = value - gates[at + CENTRE]
        at += GATE
    return refused


def fire_units(units: "ptr32", x: "ptr32") -> int:
    """Write each step unit's output into x, after the inputs.

    The table: the first place in x, the end, the level; then the tests that `add_units` has.
    """
    at = 3
    place = units[0]
    while place < units[1]:
        level = units[2]
        end = at + 6
        while at < end:
            j = units[at]
            value = x[j] if j > 0 else 0 - x[0 - j]
            if value <= units[at + 1]:
                level = 0
            at += 2
        x[place] = level
        place += 1
    return 0


def update(w: "ptr32", x: "ptr32", first: int, end: int, rate: int, limit: int) -> int:
    """Δw = η(y − ŷ)x for one neuron's weights, from `first` on. `rate` is η(y − ŷ)."""
    at = first
    while at < end:
        weight = w[at] + ((rate * x[at - first] + (1 << (RATE_BITS - 1))) >> RATE_BITS)
        if weight > limit:
            weight = limit
        elif weight < 0 - limit:
            weight = 0 - limit
        w[at] = weight
        at += 1
    return 0


def take_row(x: "ptr32", plan: "ptr32", rows: "ptr16", row: int) -> int:
    """Put a kept row into x[1:], less the plan's means and times its gains."""
    j = 0
    total = ONE
    width = plan[WIDTH]
    at = row * width
    while j < width:
        value = (rows[at + j] - plan[MEANS + j]) * plan[MEANS + width + j] >> GAIN_BITS
        if value > FURTHEST:
            value = FURTHEST
        elif value < 0 - FURTHEST:
            value = 0 - FURTHEST
        total += value * value >> 6
        j += 1
        x[j] = value
    plan[NORM] = total
    return 0


def lead_of(w: "ptr32", x: "ptr32", plan: "ptr32", label: int) -> int:
    """By how much the neuron `label` wins."""
    own = best = at = k = 0  # A lone neuron is compared with zero.
    rival = -1
    width = plan[WIDTH]
    while k < plan[NEURONS]:
        total = 0
        j = width + 1
        while j:
            j -= 1
            total = (w[at + j] >> FRACTION) * x[j] + total
        if k == label:
            own = total
        elif rival < 0 or total > best:
            best = total
            rival = k
        at += width + 1
        k += 1
    plan[RIVAL] = rival
    return own - best


def add_row(sums: "ptr32", rows: "ptr16", row: int, width: int, sign: int) -> int:
    j = 0
    while j < width:
        sums[j] += sign * rows[row * width + j]
        j += 1
    return 0


def put_row(x: "ptr32", spreads: "ptr32", rows: "ptr16", row: int, width: int) -> int:
    """Keep the inputs in x[1:] as that row."""
    j = 0
    while j < width:
        value = x[1 + j]
        if value > _WIDEST_INPUT:
            value = _WIDEST_INPUT
        elif value < 0 - _WIDEST_INPUT:
            value = 0 - _WIDEST_INPUT
        value = ZERO + (value * ONE + (spreads[j] >> 1)) // spreads[j]
        if value < 0:
            value = 0
        elif value >= 2 * ZERO:
            value = 2 * ZERO - 1
        rows[row * width + j] = value
        j += 1
    return 0
