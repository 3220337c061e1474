"""Integer statistics over the last readings.

The same source runs as bytecode, as viper and under Numba. A window is one array of 32-bit
integers: the fields below, then a ring of rows. One sensor's place in every row is its ring.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr32 = MutableSequence[int]

UNKNOWN = -1
WAIT = -2
DUE = 0

SIZE = 0
HOP = 1
SENSORS = 2
OLDEST = 3  # Where the oldest row starts, which the next replaces.
UNTIL_DUE = 4
UNTIL_CLEAN = 5  # Readings until the last refused one has left the window.
NEWEST = 6
END = 7
RINGS = 8

# The gaps: which of a window's readings were missing or impossible.
LONGEST_GAP = 2  # Over more, a held reading would hide a turn of the signal.
MOST_BRIDGED = 0
COLUMNS = 1
IN_A_ROW = 2
IN_WINDOW = 3
MARK_AT = 4
MARKS = 5  # A ring of bits, 16 in a word. It stands still while all are clear.

# A job of `statistics`. It starts with the column of `values` to write from.
JOB_RING = 1
JOB_SHIFT = 2
JOB = 3

# What it writes from there on.
MEAN = 0
MIN = 1
MAX = 2
SPREAD = 3
ROUGHNESS = 4

# The state of `parts`: the sums of the readings, then of their changes, up to each eighth's edge.
EIGHTHS = 8
CHANGES = 9
PART_STATE = 18
# What it writes.
PART_MEAN = 0
PART_ROUGHNESS = 1


def new_window(size: int, hop: int, sensors: int) -> "list[int]":
    """The fields of an empty window."""
    return [size, hop, sensors, RINGS, size, 0, RINGS, RINGS + sensors * size]


def new_gaps(most: int, columns: int, size: int) -> "list[int]":
    """It starts as after a long gap, since there is no good reading yet."""
    return [most, columns, LONGEST_GAP] + [0] * (MARKS - IN_A_ROW + (size >> 4))


def bridge(
    gaps: "ptr32", fixed: "ptr32", held: "ptr32", x: "ptr32", window: "ptr32", admitted: int
) -> int:
    """Copy `fixed` to `held` or, to bridge it, repeat the last row in both `held` and x[1:].

    Return whether the row now counts as admitted.
    """
    bridged = 0
    if admitted:
        gaps[IN_A_ROW] = 0
    if gaps[IN_WINDOW] or not admitted:
        j = gaps[MARK_AT] = (gaps[MARK_AT] if gaps[MARK_AT] else window[SIZE]) - 1
        change = 1 - admitted - (gaps[MARKS + (j >> 4)] >> (j & 15) & 1)
        gaps[MARKS + (j >> 4)] += change * (1 << (j & 15))
        gaps[IN_WINDOW] += change
        if not admitted and gaps[IN_A_ROW] < LONGEST_GAP:
            gaps[IN_A_ROW] += 1
            bridged = 1 if gaps[IN_WINDOW] <= gaps[MOST_BRIDGED] else 0
    if bridged:
        j = window[SENSORS]
        while j:
            x[j] = window[window[NEWEST] + j - 1]
            j -= 1
    else:
        j = gaps[COLUMNS]
        while j:
            j -= 1
            held[j] = fixed[j]
    return admitted | bridged


def push(window: "ptr32", x: "ptr32", admitted: int) -> int:
    """Take in x[1:]. Return DUE, WAIT, or UNKNOWN for a refused reading and answers built on it."""
    at = window[NEWEST] = window[OLDEST]
    j = window[SENSORS]
    window[OLDEST] = at + j if at + j - window[END] else RINGS
    while j:
        window[at + j - 1] = x[j]
        j -= 1

    if admitted == 0:
        window[UNTIL_CLEAN] = window[SIZE]
    elif window[UNTIL_CLEAN]:
        window[UNTIL_CLEAN] -= 1

    window[UNTIL_DUE] -= 1
    if window[UNTIL_DUE]:
        answer = WAIT if admitted else UNKNOWN
    else:
        window[UNTIL_DUE] = window[HOP]
        answer = UNKNOWN if window[UNTIL_CLEAN] else DUE
    return answer


def level_window(window: "ptr32") -> int:
    """Fill the window with its newest reading, so that it holds nothing of an earlier movement."""
    j = window[SENSORS]
    while j:
        j -= 1
        value = window[window[NEWEST] + j]
        at = RINGS + j
        while at < window[END]:
            window[at] = value
            at += window[SENSORS]
    window[UNTIL_CLEAN] = 0
    return 0


def statistics(window: "ptr32", jobs: "ptr32", values: "ptr32") -> int:
    """Write five values for each job. `jobs` is their count, then (column, ring, shift) for each.

    Mean, spread (distance from the rounded mean) and roughness (distance from the reading before)
    are sums, shifted right only where they are very wide: dividing would lose a quiet signal.
    """
    size = window[SIZE]
    row = window[SENSORS]
    end = window[END]
    job = 1
    while job < jobs[0] * JOB:
        ring = jobs[job + JOB_RING]
        first = RINGS + ring
        # One pass round the whole ring also takes the step from newest to oldest: leave that out.
        change = window[window[OLDEST] + ring] - window[window[NEWEST] + ring]
        roughness = change if change < 0 else 0 - change
        before = lowest = highest = window[end - row + ring]
        total = 0
        at = first
        while at < end:
            value = window[at]
            total += value
            if value > before:
                roughness += value - before
                if value > highest:
                    highest = value
            else:
                roughness += before - value
                if value < lowest:
                    lowest = value
            before = value
            at += row

        mean = (total + (size >> 1)) // size
        above = 0
        at = first
        while at < end:
            if window[at] > mean:
                above += window[at] - mean
            at += row
        spread = above + (above - (total - mean * size))  # What lies above, plus what lies below.

        at = jobs[job]
        shift = jobs[job + JOB_SHIFT]
        values[at + MEAN] = total >> shift
        values[at + MIN] = lowest
        values[at + MAX] = highest
        values[at + SPREAD] = spread >> shift
        values[at + ROUGHNESS] = roughness >> shift
        job += JOB
    return 0


def parts(window: "ptr32", jobs: "ptr32", state: "ptr32", values: "ptr32") -> int:
    """The mean and roughness of halves, quarters and eighths of the window, which see order.

    Jobs: each (ring, shift) has parts (column, first edge, last edge, length).
    The mean is less the whole window's, and is written as a sum over the whole window.
    """
    size = window[SIZE]
    job = 1
    sensors = jobs[0]
    while sensors:
        first = RINGS + jobs[job]
        end = window[END] + jobs[job]
        at = window[OLDEST] + jobs[job]
        before = window[at]
        total = changes = done = edge = 0
        while edge < EIGHTHS:
            edge += 1
            goal = size * edge >> 3
            while done < goal:
                value = window[at]
                total += value
                changes += value - before if value > before else before - value
                before = value
                done += 1
                at += window[SENSORS]
                if at == end:
                    at = first
            state[edge] = total
            state[CHANGES + edge] = changes

        shift = jobs[job + 1]
        count = jobs[job + 2]
        job += 3
        while count:
            at = jobs[job]
            first = jobs[job + 1]
            end = jobs[job + 2]
            value = (state[end] - state[first]) >> shift
            values[at + PART_MEAN] = value * size // jobs[job + 3] - (total >> shift)
            values[at + PART_ROUGHNESS] = (state[CHANGES + end] - state[CHANGES + first]) >> shift
            job += 4
            count -= 1
        sensors -= 1
    return 0
