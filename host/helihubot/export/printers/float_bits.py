"""What `perceptron_fixed.encode` does, for viper and C: from the bits of a 32-bit float.

A board multiplies floats in software and allocates each result, and C compilers round them as they
please. `short_cut` serves up to 2**21 steps or more, and `fixed_from_bits` all beyond.
"""

import struct
from collections.abc import Sequence

# The divisor for fewer places would leave ±2**30.
LEAST_PLACES = -12
# In half steps. Well beyond MAX_FIXED.
TOO_LARGE = 1 << 28


def short_scale(places: int) -> tuple[int, int, list[int]]:
    """(exponent, half, digits) of 2 * 10**places, in base 128: a mantissa leaves 7 bits free."""
    factor, offset, fives = exact_scale(places)
    bits = (fives - 1).bit_length()
    count = (24 + bits + 6) // 7
    # Rounded up, a reciprocal of so many digits gives the exact quotient of every mantissa.
    factor = (1 << 7 * count + bits - 1) // fives + 1 if bits else factor << 4
    digits = bytes(factor >> 7 * k & 127 for k in reversed(range(count)))
    return offset + bits - 3, 0 if bits else 32, list(digits.rstrip(b"\0"))


def short_cut(bits: str, digits: Sequence[object], half: object, signed: bool) -> tuple[str, str]:
    """The start of a line of statements, and the reading in fixed point.

    They read `shift`, which is `exponent` less the float's exponent field, and must be 0 to 31.
    """
    mantissa, lines = f"({bits} & 0x7FFFFF | 0x800000)", ""
    if len(digits) > 1:
        mantissa, lines = "mantissa", f"mantissa = {mantissa}; "
    product = f"{mantissa} * {digits[-1]}"
    for digit in reversed(digits[:-1]):
        product = f"({product} >> 7) + {mantissa} * {digit}"
    if half:  # This rounds 30 or 31 bits to 24, as the product of two floats is rounded.
        lines += f"product = {product} + {half}; "
        product = f"(product >> 25 & {half}) + product"
    steps = f"(({product} >> 8 >> shift) + 1 >> 1)"
    return lines, f"{steps} * ({bits} >> 31 | 1)" if signed else steps


def exact_scale(places: int) -> tuple[int, int, int]:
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
    inexact = product & (2 * half - 1) | middle & 0x3FF | low & 0xFFF
    product &= -2 * half if inexact else -4 * half  # A tie goes to the even neighbour.
    shift = offset - (bits >> 23 & 0xFF)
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
