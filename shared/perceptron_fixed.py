"""Fixed point: a reading times a power of ten, rounded half away from zero."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

# Eight digits, so that the text parser can hold a ninth to round by and stay a small integer.
MAX_FIXED = 99_999_999
# Stands for every reading of a row in which one is missing, not finite or beyond MAX_FIXED.
NO_READING = 1_000_000_000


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
