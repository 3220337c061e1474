"""What `perceptron_fixed.encode` does, for viper and C: from `value`, the bits of a 32-bit float.

A board multiplies floats in software and allocates each result, and C compilers round them as they
please. These lines read the constants of `scale`, and `shift`: EXPONENT less the float's exponent.
"""

import math

import numpy as np

from helihubot.shared.perceptron_fixed import MAX_FIXED

# For a `shift` from 0 to 31. This rounds 30 or 31 bits to 24, as a product of floats is rounded.
USUAL = "((product >> 25 & HALF) + product >> 8 >> shift) + 1 >> 1"
QUOTIENT = "(product >> 8 >> shift) + 1 >> 1"  # The same where HALF is 0.
# Below this, a reading is beyond MAX_FIXED or is no number. From 32 up, it is 0.
LEAST_SHIFT = -6


def large_steps(product: int, shift: int, half: int, sticky: int) -> int:
    """For the shifts in between: all 24 bits count, and a tie goes to the even neighbour."""
    exact = product
    if half:
        exact = (product - half) | (1 if sticky else 0)
        wide = exact >> 30
        exact = (exact + (32 << wide) - 1 + (exact >> 6 + wide & 1)) & (-64 << wide)
    return (exact >> 8 + shift) + 1 >> 1


def scale(places: int) -> dict[str, int]:
    """2 * 10**places as an exponent and digits in base 128, since a mantissa leaves 7 bits free."""
    fraction, exponent = math.frexp(np.float32(2 * 10.0**places))
    count, factor = 4, int(fraction * 128**4)
    if places < 0:  # Rounded up, a reciprocal of so many digits gives every quotient exactly.
        count = (2 * MAX_FIXED * 5**-places).bit_length() // 7 + 1
        factor = (2 << 7 * count - exponent) // 10**-places + 1
    digits = bytes(factor >> 7 * k & 127 for k in reversed(range(count))).rstrip(b"\0")
    # A mantissa with any of these bits makes a product that has more bits than `product` holds.
    sticky = (128**3 - 1) // (factor & -factor) if places >= 0 else 0
    constants = {"EXPONENT": 149 - exponent, "HALF": 32 * (places >= 0), "STICKY": sticky}
    return constants | {f"DIGIT{k}": digit for k, digit in enumerate(digits)}


def multiplication(digits: int) -> str:
    """A line that leaves in `product` the top bits of the mantissa times a scale, plus HALF."""
    mantissa, line = "(value & 0x7FFFFF | 0x800000)", ""
    if digits > 1:
        mantissa, line = "mantissa", f"mantissa = {mantissa}; "
    product = f"{mantissa} * DIGIT{digits - 1}"
    for k in reversed(range(digits - 1)):
        product = f"({product} >> 7) + {mantissa} * DIGIT{k}"
    return f"{line}product = {product} + HALF"


def digits_in(constants: dict[str, int]) -> int:
    return sum(name.startswith("DIGIT") for name in constants)
