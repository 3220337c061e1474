"""The logarithm of the power in frequency bands, by Welch's method.

The window is cut into segments that overlap by half and end at the newest reading. Each is tapered
by Hann's window and multiplied by a cosine and a sine; the squares add up to the power. Segments
of 16, which watch a whole spectrum, take an FFT. Of other lengths few bands are kept, so a table of
cosines costs less, and unlike Goertzel's recursion it is easy to bound. Both give the same
integers, accurate to 1 dB down to 55 dB below the strongest band.

The same source runs as bytecode, as viper and under Numba.
"""

from helihubot.shared.perceptron_window import END, NEWEST, RINGS, SENSORS, SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

    ptr32 = MutableSequence[int]

ONE_BITS = 10  # The table's cosines are in units of 2 ** -ONE_BITS.
ONE = 1024
TAPER_BITS = 11  # The taper is one plus a cosine.
SIGN_SHIFT = 30  # Leaves -1 or 0 of a small integer.
# Readings are scaled to this width, so that quiet and loud windows are equally precise.
LEVEL_BITS = 12
# The result is STEPS × (log2(power) + FLOOR_BITS), and 0 below that. Power is in fixed point.
STEPS = 16
FLOOR_BITS = 4

# The state: a sensor's lowest reading; its readings, oldest first; then for each segment, newest
# first, the cosine's and the sine's sum at one cycle, at two, and so on.
LOWEST = 0
READINGS = 1

FFT_LENGTH = 16
# The table's cosines at one, two and three sixteenths of a turn.
COS_1 = 946
COS_2 = 724
COS_3 = 392


def band_powers(window: "ptr32", jobs: "ptr32", state: "ptr32", values: "ptr32") -> int:
    """Jobs: each (segment length, 1¼ turns of cosines) has rings, and each (column, cycles).

    Its steps are functions of their own, since a loop of Thumb code may span only 2 KB. Viper keeps
    the first two arguments of each in registers.
    """
    size = window[SIZE]
    job = 1
    lengths = jobs[0]
    while lengths:
        length = jobs[job]
        cosines = job + 1
        job = cosines + length + (length >> 2) + 1
        sensors = jobs[job - 1]
        while sensors:
            excess = line_up(window[NEWEST] + jobs[job], size, state, window)
            down = excess if excess > 0 else 0
            if length == FFT_LENGTH:
                fft_16(state[LOWEST], down - excess, down, state, size)
            else:
                correlate(state, jobs, size, job + 1, cosines, down - excess, down)
            job = log_powers(length, job + 1, state, jobs, size, excess, values)
            sensors -= 1
        lengths -= 1
    return 0


def line_up(at: int, left: int, state: "ptr32", window: "ptr32") -> int:
    """Copy a ring, from its newest reading `at`. Return how many bits too wide its range is."""
    row = window[SENSORS]
    lowest = highest = window[at]
    while left:
        value = window[at]
        state[left] = value
        if value < lowest:
            lowest = value
        elif value > highest:
            highest = value
        at -= row
        if at < RINGS:
            at += window[END] - RINGS
        left -= 1
    state[LOWEST] = lowest
    bits = 0
    while (highest - lowest) >> bits:
        bits += 1
    return bits - LEVEL_BITS


def fft_16(low: int, up: int, down: int, state: "ptr32", size: int) -> int:
    """All bands from two cycles on. A, b, c and d lie as far from the middle or from the ends."""
    at = READINGS + size - FFT_LENGTH
    out = READINGS + size
    # Before 1.26, Xtensa's conditional jumps reach only 2 KB, so this loop ends by `break`.
    while True:
        middle = (state[at + 8] - low) << up >> down
        a = (state[at + 12] - low) << up >> down >> 1
        b = (state[at + 4] - low) << up >> down >> 1
        sum4 = a + b
        gap4 = (a - b) << ONE_BITS
        a = ((state[at + 9] - low) << up >> down) * (ONE + COS_1) >> TAPER_BITS
        b = ((state[at + 7] - low) << up >> down) * (ONE + COS_1) >> TAPER_BITS
        c = ((state[at + 15] - low) << up >> down) * (ONE - COS_1) >> TAPER_BITS
        d = ((state[at + 1] - low) << up >> down) * (ONE - COS_1) >> TAPER_BITS
        even1 = a + b + c + d
        odd1 = a + b - c - d
        even_gap1 = a - b - c + d
        odd_gap1 = a - b + c - d
        a = ((state[at + 10] - low) << up >> down) * (ONE + COS_2) >> TAPER_BITS
        b = ((state[at + 6] - low) << up >> down) * (ONE + COS_2) >> TAPER_BITS
        c = ((state[at + 14] - low) << up >> down) * (ONE - COS_2) >> TAPER_BITS
        d = ((state[at + 2] - low) << up >> down) * (ONE - COS_2) >> TAPER_BITS
        even2 = a + b + c + d
        odd2 = a + b - c - d
        even_gap2 = a - b - c + d
        odd_gap2 = a - b + c - d
        a = ((state[at + 11] - low) << up >> down) * (ONE + COS_3) >> TAPER_BITS
        b = ((state[at + 5] - low) << up >> down) * (ONE + COS_3) >> TAPER_BITS
        c = ((state[at + 13] - low) << up >> down) * (ONE - COS_3) >> TAPER_BITS
        d = ((state[at + 3] - low) << up >> down) * (ONE - COS_3) >> TAPER_BITS
        even3 = a + b + c + d
        odd3 = a + b - c - d
        even_gap3 = a - b - c + d
        odd_gap3 = a - b + c - d
        state[out + 14] = (middle - even1 + even2 - even3 + sum4) << ONE_BITS
        state[out + 15] = 0
        state[out + 6] = (middle - even2 + sum4) << ONE_BITS
        state[out + 7] = (even_gap1 - even_gap3) << ONE_BITS
        # Bands k and 8 - k share their products.
        a = (middle - sum4) << ONE_BITS
        b = (even1 - even3) * COS_2
        state[out + 2] = a + b
        state[out + 10] = a - b
        a = (even_gap1 + even_gap3) * COS_2
        b = even_gap2 << ONE_BITS
        state[out + 3] = a + b
        state[out + 11] = a - b
        middle <<= ONE_BITS
        odd2 *= COS_2
        a = odd1 * COS_3 - odd3 * COS_1
        state[out + 4] = middle - odd2 + a
        state[out + 8] = middle - odd2 - a
        state[out + 12] = odd1 * COS_1 + odd3 * COS_3 - middle - odd2
        odd_gap2 *= COS_2
        a = odd_gap1 * COS_1 - odd_gap3 * COS_3
        state[out + 5] = a + odd_gap2 - gap4
        state[out + 9] = a - odd_gap2 + gap4
        state[out + 13] = odd_gap1 * COS_3 + odd_gap3 * COS_1 - odd_gap2 - gap4
        out += FFT_LENGTH
        at -= FFT_LENGTH >> 1
        if at < READINGS:
            break
    return 0


def correlate(
    state: "ptr32", jobs: "ptr32", size: int, first_job: int, cosines: int, up: int, down: int
) -> int:
    """The bands that the jobs name, by the table."""
    length = jobs[cosines - 1]
    half = length >> 1
    turn = length - 1
    sines = cosines + (length >> 2)  # Negated, which the square hides.
    out = READINGS + size
    end = out + 2 * size
    middle = out - half
    while middle - half >= READINGS:
        # Fold the segment about its middle: cosines need only sums, and sines differences.
        at = end - length
        phase = 0
        while phase < half:
            taper = ONE + jobs[cosines + phase]
            a = (state[middle + phase] - state[LOWEST]) << up >> down
            b = (state[middle - phase] - state[LOWEST]) << up >> down
            a = a * taper >> TAPER_BITS
            b = b * taper >> TAPER_BITS if phase else 0
            state[at] = a + b
            state[at + 1] = a - b
            at += 2
            phase += 1
        job = first_job + 2 * jobs[first_job]
        while job > first_job:
            cycles = jobs[job]
            a = b = phase = 0
            at = end - length
            while end - at:
                a = jobs[cosines + phase] * state[at] + a
                b = jobs[sines + phase] * state[at + 1] + b
                phase = (phase + cycles) & turn
                at += 2
            state[out + 2 * cycles - 2] = a
            state[out + 2 * cycles - 1] = b
            job -= 2
        out += length
        middle -= half
    return 0


def log_powers(
    length: int, job: int, state: "ptr32", jobs: "ptr32", size: int, excess: int, values: "ptr32"
) -> int:
    """Add up each band over the segments. Return where the next sensor's jobs start."""
    last = job + 2 * jobs[job]
    count = 2 * size // length - 1
    while job < last:
        job += 2
        at = READINGS + size + 2 * jobs[job] - 2
        segments = count
        power = halvings = 0
        while segments:
            # The sum floats: it stands for power × 4 ** halvings.
            real = (state[at] >> SIGN_SHIFT | 1) * state[at] >> halvings
            imaginary = (state[at + 1] >> SIGN_SHIFT | 1) * state[at + 1] >> halvings
            while (power >> 15 | real | imaginary) >> 14:
                bits = 4 if (real | imaginary) >> 17 else 1
                real >>= bits
                imaginary >>= bits
                power >>= 2 * bits
                halvings += bits
            power = real * real + power + imaginary * imaginary
            at += length
            segments -= 1

        # Between powers of two, the logarithm is taken to be straight.
        octaves = 2 * (halvings + excess - ONE_BITS) + FLOOR_BITS + 3
        while power >= 2 * STEPS:
            bits = 11 if power >> 15 else 3 if power >> 7 else 1
            power >>= bits
            octaves += bits
        value = STEPS * octaves + power
        values[jobs[job - 1]] = value if value > 0 and power >= STEPS else 0
    return job + 1
