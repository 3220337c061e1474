"""The logarithm of the power in frequency bands, by Welch's method.

The window is cut into segments that overlap by half and end at the newest reading. Each is tapered
by Hann's window and multiplied by a cosine and a sine; the squares add up to the power. Few
bands are kept, so a table of cosines costs less than an FFT, and unlike Goertzel's recursion it is
easy to bound. It is accurate to 1 dB, down to 55 dB below the strongest band.

The same source runs as bytecode, as viper and under Numba.
"""

from helihubot.shared.perceptron_window import OLDEST, RINGS, SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr32 = MutableSequence[int]

ONE_BITS = 10  # The table's cosines are in units of 2 ** -ONE_BITS.
ONE = 1024
# Readings are scaled to this width, so that quiet and loud windows are equally precise.
LEVEL_BITS = 12
# The result is STEPS × (log2(power) + FLOOR_BITS), and 0 below that. Power is in fixed point.
STEPS = 16
FLOOR_BITS = 4


def band_powers(window: "ptr32", jobs: "ptr32", state: "ptr32", values: "ptr32") -> int:
    """Jobs: each (segment length, 1¼ turns of cosines) has rings, and each (column, cycles)."""
    size = window[SIZE]
    job = 1
    lengths = jobs[0]
    # Before 1.26, Xtensa's conditional jumps reach only 2 KB, so the long loops end by `break`.
    while True:
        if not lengths:
            break
        length = jobs[job]
        half = length >> 1
        cosines = job + 1
        sines = cosines + (length >> 2)  # Negated, which the square hides.
        job = sines + length + 1
        sensors = jobs[job - 1]
        while True:
            if not sensors:
                break
            first = RINGS + jobs[job] * size
            end = first + size
            lowest = highest = window[first]
            at = first
            while at < end:
                value = window[at]
                if value < lowest:
                    lowest = value
                elif value > highest:
                    highest = value
                at += 1
            up = down = 0
            while (highest - lowest) >> down >> LEVEL_BITS:
                down += 1
            while up < LEVEL_BITS and (highest - lowest) << up >> (LEVEL_BITS - 1) == 0:
                up += 1

            # Fold each segment about its middle: cosines need only sums, and sines differences.
            filled = 0
            middle = size - half
            while middle >= half:
                at = first + window[OLDEST] + middle
                if at >= end:
                    at -= size
                back = at
                state[filled] = (window[at] - lowest) << up >> down
                state[filled + 1] = 0
                filled += 2
                phase = 1
                while phase < half:
                    at += 1
                    if at == end:
                        at = first
                    if back == first:
                        back = end
                    back -= 1
                    taper = ONE + jobs[cosines + phase]
                    value = ((window[at] - lowest) << up >> down) * taper >> (ONE_BITS + 1)
                    other = ((window[back] - lowest) << up >> down) * taper >> (ONE_BITS + 1)
                    state[filled] = value + other
                    state[filled + 1] = value - other
                    filled += 2
                    phase += 1
                middle -= half

            bands = jobs[job + 1]
            job += 2
            turn = length - 1
            while bands:
                cycles = jobs[job + 1]
                power = halvings = at = 0
                while at < filled:
                    real = imaginary = phase = 0
                    end = at + length
                    while at < end:
                        real += state[at] * jobs[cosines + phase]
                        imaginary += state[at + 1] * jobs[sines + phase]
                        phase = (phase + cycles) & turn
                        at += 2
                    # The sum floats: it stands for power × 4 ** halvings.
                    real = (real if real > 0 else 0 - real) >> halvings
                    imaginary = (imaginary if imaginary > 0 else 0 - imaginary) >> halvings
                    while (real | imaginary) >> 14 or power >> 29:
                        real >>= 1
                        imaginary >>= 1
                        power >>= 2
                        halvings += 1
                    power += real * real + imaginary * imaginary

                # Between powers of two, the logarithm is taken to be straight.
                octaves = 2 * (halvings + down - up - ONE_BITS) + FLOOR_BITS + 3
                while power >= 2 * STEPS:
                    power >>= 1
                    octaves += 1
                value = STEPS * octaves + power
                values[jobs[job]] = value if value > 0 and power >= STEPS else 0
                job += 2
                bands -= 1
            sensors -= 1
        lengths -= 1
    return 0
