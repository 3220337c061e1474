"""Fixed point: a reading times a power of ten, rounded half away from zero.

A board multiplies floats in software and allocates each result, and C compilers round them as they
please. So viper and C get what `encode` does from the bits of a 32-bit float: `fixed_from_bits` for
any float, and the short cut `steps_from_bits` for those that sensors usually give.
"""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

# Eight digits, so that the text parser can hold a ninth to round by and stay a small integer.
MAX_FIXED = 99_999_999
# Stands for every reading of a row in which one is missing, not finite or beyond MAX_FIXED.
NO_READING = 1_000_000_000

# For the short cut. With more places, the multiplier has over 14 significant bits.
MOST_PLACES = 6
# The divisor for fewer places would leave ±2**30.
LEAST_PLACES = -12
# In half steps. Well beyond MAX_FIXED.
TOO_LARGE = 1 << 28


def scale_for(places: int) -> "tuple[int, int, int]":
    """(multiplier, half the divisor, divisor) that shift a number by `places` decimal places."""
    return (2 * 10**places, 1, 2) if places >= 0 else (1, 10**-places // 2, 10**-places)


def encode(
    readings: "Sequence[float | None]",
    scales: "Sequence[tuple[int, int, int]]",
    fixed: "MutableSequence[int]",
) -> None:
    """Turn numbers into fixed point: whole numbers exactly, floats as exactly as they multiply."""
    truncate = int
    j = 0
    try:
        for reading in readings:
            if reading is None:
                break
            multiplier, half, divisor = scales[j]
            negative = reading < 0
            steps = (truncate((-reading if negative else reading) * multiplier) + half) // divisor
            if steps > MAX_FIXED:
                break
            fixed[j] = -steps if negative else steps
            j += 1
    except (ValueError, OverflowError):  # nan and inf
        pass
    if j < len(scales):
        refuse(fixed)


def refuse(fixed: "MutableSequence[int]") -> None:
    for j in range(len(fixed)):
        fixed[j] = NO_READING


def bit_scale(places: int) -> "tuple[int, int, int]":
    """(high, low, exponent): 2 * 10**places as two 7-bit digits, and where the point belongs."""
    if not 0 <= places <= MOST_PLACES:
        return 0, 0, -1  # Every shift is negative.
    multiplier = 2 * 10**places
    bits = multiplier.bit_length()
    high, low = divmod((multiplier << 14) >> bits, 128)
    # A float is its 24-bit mantissa times 2**(its exponent field - 150).
    return high, low, 150 - (bits - 7) - 8


def steps_from_bits(bits: int, high: int, low: int, shift: int, sign: int) -> int:
    """The reading in fixed point. `shift`, `exponent` less the exponent field, is 0 to 31."""
    product = (bits & 0x7FFFFF | 0x800000) * high + ((bits & 0x7FFFFF | 0x800000) * low >> 7) + 32
    # With that 32, this rounds 30 or 31 bits to 24, as the product of two floats is rounded.
    return ((((product >> 25 & 32) + product >> 8 >> shift) + 1) >> 1) * sign


def exact_scale(places: int) -> "tuple[int, int, int]":
    """The last three arguments of `fixed_from_bits`: 2 * 10**places, as a board's float."""
    fives = 5 ** abs(places)
    (bits,) = struct.unpack("i", struct.pack("f", fives if places > 0 else 1))
    # A float is its 24-bit mantissa times 2**(its exponent field - 150).
    exponent = (bits >> 23) - 150 + places + 1
    return bits & 0x7FFFFF | 0x800000, 150 - 22 - exponent, fives if places < 0 else 1


def fixed_from_bits(bits: int, factor: int, offset: int, divisor: int) -> int:
    """The result is beyond ±MAX_FIXED if the reading is, or is not finite."""
    high = bits >> 12 & 0x7FF | 0x800
    low = (bits & 0xFFF) * (factor & 0xFFF)
    middle = high * (factor & 0xFFF) + (bits & 0xFFF) * (factor >> 12) + (low >> 12)
    # The product of the two mantissas, less its 22 lowest bits: 25 or 26 bits are left.
    product = (high * (factor >> 12) << 2) + (middle >> 10)
    half = 1 + (product >> 25)
    product += half  # Round to 24 bits, as the float product is.
    shift = offset - (bits >> 23 & 0xFF)
    if shift > 2:  # As usual, the shift drops the 24th bit and all below it.
        halves = product >> shift if shift < 27 else 0
        if divisor > 1:
            halves //= divisor
    else:
        inexact = product & (2 * half - 1) | middle & 0x3FF | low & 0xFFF
        product &= -2 * half if inexact else -4 * half  # A tie goes to the even neighbour.
        if divisor == 1 and shift > -3:
            halves = product >> shift if shift > 0 else product << -shift
        else:
            halves = long_division(product, shift, divisor)
    steps = (halves + 1) >> 1
    return -steps if bits < 0 else steps


def long_division(product: int, shift: int, divisor: int) -> int:
    """product / 2**shift // divisor, for a product below 2**27. It stops once it is TOO_LARGE."""
    quotient = rest = 0
    place = 26
    while place >= shift and quotient < TOO_LARGE:
        rest += rest + (product >> place & 1 if place >= 0 else 0)
        quotient += quotient
        if rest >= divisor:
            rest -= divisor
            quotient += 1
        place -= 1
    return quotient
