"""Finds where a movement begins and ends, so that a window is answered once for each.

A sensor moves if it is a threshold or more from where it was `lag` readings ago, so it may rest at
any level. The same source runs as bytecode, as viper and under Numba. The detector is one array of
32-bit integers: the fields below, a threshold for each sensor, then a ring of readings for each.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr32 = MutableSequence[int]

LAG = 0
QUIET = 1  # So many still readings end a movement,
SHORTEST = 2  # but not before it has this length.
LONGEST = 3  # A longer one is unfamiliar.
WEAKEST = 4  # One with less strength is no movement.
WATCHED = 5  # How many sensors.
OTHER = 6  # The class that is no gesture, or unknown.
AT = 7  # Where in each ring the oldest reading is, from 1. 0 while they are empty.
LENGTH = 8  # Of the movement so far. 0 at rest.
STILL = 9
STRENGTH = 10
THRESHOLDS = 11

MOST_A_READING = 1000  # Of strength.
REFUSED = -1

# What a reading may turn out to be.
NOTHING = 0
BEGUN = 1
ENDED = 2
OVERLONG = 3


def strength_of(detector: "ptr32", fixed: "ptr32", admitted: int) -> int:
    """Take in a reading. Return by how many thresholds the busiest sensor has moved, or REFUSED."""
    ring = THRESHOLDS + detector[WATCHED] - 1
    at = detector[AT]
    strength = 0 if admitted else REFUSED
    j = 0
    while admitted and j < detector[WATCHED]:
        value = fixed[j]
        if at:
            change = value - detector[ring + at]
            detector[ring + at] = value
            if change < 0:
                change = 0 - change
            if change >= detector[THRESHOLDS + j]:
                change = change // detector[THRESHOLDS + j]
                if change > strength:
                    strength = change
        else:
            change = detector[LAG]
            while change:
                detector[ring + change] = value
                change -= 1
        ring += detector[LAG]
        j += 1
    detector[AT] = (at + 1 if at < detector[LAG] else 1) if admitted else 0
    return strength if strength < MOST_A_READING else MOST_A_READING


def follow(detector: "ptr32", strength: int) -> int:
    """What a reading of this strength is. A refused one may hide a movement, so it is not still."""
    phase = NOTHING
    if strength:
        detector[STILL] = 0
        if detector[LENGTH] == 0:
            phase = BEGUN
            detector[STRENGTH] = 0
        if strength > 0 and detector[STRENGTH] < detector[WEAKEST]:
            detector[STRENGTH] += strength
    elif detector[LENGTH]:
        detector[STILL] += 1
    if strength or detector[LENGTH]:
        if detector[LENGTH] <= detector[LONGEST]:  # No count passes its limit, so none overflows.
            detector[LENGTH] += 1
        if detector[STILL] >= detector[QUIET] and detector[LENGTH] >= detector[SHORTEST]:
            if detector[STRENGTH] >= detector[WEAKEST]:
                phase = OVERLONG if detector[LENGTH] > detector[LONGEST] else ENDED
                detector[AT] = 0  # As after a restart, so no answer depends on what came before.
            detector[LENGTH] = 0
    return phase


def end_next(detector: "ptr32") -> None:
    """For the check at load: from now on, a reading ends the movement that it is part of."""
    detector[QUIET] = detector[SHORTEST] = detector[WEAKEST] = 0
    detector[LENGTH] = 1
