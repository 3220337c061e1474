"""A short cut for `perceptron_fixed.encode` that only pays as viper, so only that form is exported.

A board multiplies floats in software and allocates each result. This gets the same integers from
the bits of 32-bit floats, in a sixth of the time and with no allocation.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

    ptr32 = MutableSequence[int]


def bit_scales(scales: "Sequence[tuple[int, int, int]]") -> "list[int] | None":
    """The table for `encode_bits`, or None if a multiplier has more than 15 significant bits."""
    table = [len(scales)]
    for multiplier, _, divisor in scales:
        exponent = multiplier.bit_length() - 15
        mantissa = multiplier >> exponent if exponent > 0 else multiplier << -exponent
        if mantissa * 2.0**exponent != multiplier or divisor >= 2**24:
            return None
        # A float is its 24-bit mantissa times 2**(its exponent field - 150).
        table += [mantissa, 150 - 12 - exponent, divisor]
    return table


def encode_bits(bits: "ptr32", table: "ptr32", fixed: "ptr32") -> int:
    """Return 0 if a reading is too large for the short cut, or not finite; else 1."""
    j = 0
    at = 1
    while j < table[0]:
        value = bits[j]
        # The product of the two mantissas, less its 12 lowest bits: 26 or 27 bits are left.
        factor = table[at]
        product = (value >> 12 & 0x7FF | 0x800) * factor + ((value & 0xFFF) * factor >> 12)
        product += 2 << (product >> 26)  # Round to 24 bits, as the float product is.
        shift = table[at + 1] - (value >> 23 & 0xFF)
        if shift < 4:
            return 0
        steps = product >> shift if shift < 28 else 0
        divisor = table[at + 2]
        steps = (steps + 1) >> 1 if divisor == 2 else (steps + (divisor >> 1)) // divisor
        fixed[j] = 0 - steps if value < 0 else steps
        j += 1
        at += 3
    return 1
