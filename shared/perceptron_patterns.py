"""Counts how often a shape occurs in the window: MiniRocket (Dempster, Schmidt and Webb 2021).

Of nine readings a fixed step apart, a pattern takes three times the sum of three, less the sum of
all nine. Each reading leaves one bit for each pattern: set if that missed its threshold. A count
only takes bits whose nine readings are all in the window, so a restart need not clear any.

The same source runs as bytecode, as viper and under Numba.
"""

from helihubot.shared.perceptron_window import END, NEWEST, RINGS, SENSORS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr32 = MutableSequence[int]

# The state starts with the nine readings. Each pattern has a ring of bits, and older bits lie
# higher up in it.
NEWEST_TAP = 8
NEWEST_WORD = 9
NEWEST_BIT = 10
BIT_RINGS = 11
# In a word. With more, the sums in `count_matches` would not stay small integers.
BITS = 26

# The jobs. Each signal is (ring, other ring, its factor, step), and has patterns.
WORDS = 1  # In a ring of bits.
SIGNALS = 2
FIRST_SIGNAL = 3
PATTERNS = 4
SIGNAL = 5
# A pattern starts with its column and its three taps.
THRESHOLD = 4
SKIPPED = 5  # The newest bits, which its part of the window leaves out.
COUNTED = 6
PATTERN = 7


def match_patterns(jobs: "ptr32", state: "ptr32", window: "ptr32") -> int:
    """Note whether each pattern ends at the newest reading."""
    signals = jobs[SIGNALS]
    words = jobs[WORDS]
    if state[NEWEST_BIT] == 0:
        state[NEWEST_BIT] = BITS
        state[NEWEST_WORD] = (state[NEWEST_WORD] if state[NEWEST_WORD] else words) - 1
    state[NEWEST_BIT] -= 1
    bit = 1 << state[NEWEST_BIT]
    others = ((1 << BITS) - 1) ^ bit
    word = BIT_RINGS + state[NEWEST_WORD]
    job = FIRST_SIGNAL
    while signals:
        at = window[NEWEST] + jobs[job]
        apart = jobs[job + 1] - jobs[job]
        factor = jobs[job + 2]
        step = jobs[job + 3] * window[SENSORS]
        total = 0
        tap = NEWEST_TAP + 1
        while tap:
            tap -= 1
            value = window[at]
            if factor:
                value += factor * window[at + apart]
            state[tap] = value
            total += value
            at -= step
            if at < RINGS:
                at += window[END] - RINGS

        end = job + SIGNAL + jobs[job + PATTERNS] * PATTERN
        job += SIGNAL
        while job < end:
            if (
                state[jobs[job + 1]] + state[jobs[job + 2]] + state[jobs[job + 3]]
            ) * 3 - total > jobs[job + THRESHOLD]:
                state[word] = state[word] & others
            else:
                state[word] = state[word] | bit
            word += words
            job += PATTERN
        signals -= 1
    return 0


def count_matches(jobs: "ptr32", state: "ptr32", values: "ptr32") -> int:
    """Write how many of each pattern's bits are clear."""
    # Viper builds a large constant anew at each use, in seven instructions.
    ones = 0x1555555
    twos = 0x3333333
    fours = 0x30F0F0F
    eights = 0xFF00FF
    end = BIT_RINGS
    job = FIRST_SIGNAL
    signals = jobs[SIGNALS]
    while signals:
        count = jobs[job + PATTERNS]
        job += SIGNAL
        while count:
            word = end + state[NEWEST_WORD]
            end += jobs[WORDS]
            left = state[NEWEST_BIT] + jobs[job + SKIPPED]
            while left >= BITS:
                left -= BITS
                word += 1
            if word >= end:
                word -= jobs[WORDS]
            bits = state[word] >> left << left
            left += jobs[job + COUNTED]
            sums = 0  # One in each byte.
            while left:
                if left < BITS:
                    bits &= (1 << left) - 1
                    left = BITS
                # Add neighbouring bits, then pairs, then fours.
                bits = bits - (bits >> 1 & ones)
                bits = (bits >> 2 & twos) + (bits & twos)
                sums = ((bits >> 4) + bits & fours) + sums
                left -= BITS
                word += 1
                if word == end:
                    word -= jobs[WORDS]
                bits = state[word]
            sums = (sums >> 8 & eights) + (sums & eights)
            values[jobs[job]] = jobs[job + COUNTED] - (sums & 0xFFFF) - (sums >> 16)
            job += PATTERN
            count -= 1
        signals -= 1
    return 0


def level_patterns(jobs: "ptr32", state: "ptr32") -> int:
    """Set the patterns' bits as a level window would, to which each responds with 0."""
    word = BIT_RINGS
    job = FIRST_SIGNAL
    signals = jobs[SIGNALS]
    while signals:
        last = job + SIGNAL + jobs[job + PATTERNS] * PATTERN
        job += SIGNAL
        while job < last:
            bits = 0 if jobs[job + THRESHOLD] < 0 else (1 << BITS) - 1
            end = word + jobs[WORDS]
            while word < end:
                state[word] = bits
                word += 1
            job += PATTERN
        signals -= 1
    return 0
