"""Tells the familiar from the new, by the distance to the nearest prototype of a class.

A prototype has a centre and a width for each input. An input that lies over 1.5 widths from its
centre adds the square of that excess, so one input that is far off outweighs the noise of many.

The same source runs as bytecode, as viper and under Numba.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

    ptr32 = MutableSequence[int]

UNKNOWN = -1

# The table starts with these. Then comes each input's column, and for each class the length of its
# prototypes, followed by them: for each input a centre, the most that it counts as off, and a gain.
INPUTS = 0
CLASSES = 1
LIMIT = 2
ALARM = 3  # The class that stands for an anomaly, or 0.
COLUMNS = 4
TERM = 3

STEPS = 8  # In a width.
SLACK = 12
GAIN_BITS = 20
FURTHEST_WIDTHS = 64
BEYOND = 0x3FFFFFFF


def judge(table: "ptr32", values: "ptr32", scores: "ptr32", named: int) -> int:
    """The class that the neurons `named`, or UNKNOWN if none of its prototypes is near.

    With an alarm, the nearest class or else the alarm; each score is the limit less the distance.
    """
    alarm = table[ALARM]
    answer = alarm if alarm else named
    best = -1
    at = COLUMNS + table[INPUTS]
    label = 0
    while label < table[CLASSES]:
        end = at + 1 + table[at]
        at = at + 1 if alarm or label == named else end
        nearest = BEYOND
        while at < end:
            stop = at + TERM * table[INPUTS]
            column = COLUMNS
            total = 0
            while at < stop:
                off = values[table[column]] - table[at]
                if off < 0:
                    off = 0 - off
                if off > table[at + 1]:
                    off = table[at + 1]
                off = (off * table[at + 2] >> GAIN_BITS) - SLACK
                at += TERM
                column += 1
                if off > 0:
                    total += off * off
                    if total > nearest:
                        at = stop
            if total < nearest:
                nearest = total
        lead = table[LIMIT] - nearest
        if alarm:
            scores[label] = -1 - lead if alarm == 1 else lead  # A lone neuron fires for the alarm.
            if lead > best:
                best = lead
                answer = label
        elif label == named and lead < 0:
            answer = UNKNOWN
        label += 1
    return answer


def most_off(table: "ptr32", values: "ptr32") -> int:
    """The input that is furthest from all its centres: twice its index, plus 1 if it is above."""
    count = table[INPUTS]
    furthest = found = -1
    for k in range(count):
        value = values[table[COLUMNS + k]]
        nearest = BEYOND
        above = 0
        at = COLUMNS + count
        while at < len(table) and nearest > furthest:
            term = at + 1 + TERM * k
            at += 1 + table[at]
            while term < at and nearest > furthest:
                off = min(abs(value - table[term]), table[term + 1]) * table[term + 2]
                if off < nearest:
                    nearest = off
                    above = int(value > table[term])
                term += TERM * count
        if nearest > furthest:
            furthest = nearest
            found = 2 * k + above
    return found


def off_words(names: "Sequence[str]", found: int) -> str:
    return names[found >> 1] + (" is high" if found & 1 else " is low")
