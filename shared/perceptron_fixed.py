"""Fixed point: a reading times a power of ten, rounded half away from zero."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

# Eight digits, so that the text parser can hold a ninth to round by and stay a small integer.
MAX_FIXED = 99_999_999
# Stands for every reading of a row in which one is missing, not finite or beyond MAX_FIXED.
NO_READING = 1_000_000_000


def scale_for(places: int) -> "tuple[int, int]":
    """A multiplier and an even divisor that shift a number by `places` decimal places."""
    return (2 * 10**places, 2) if places >= 0 else (1, 10**-places)


def encode(
    readings: "Sequence[float | None]",
    scales: "Sequence[tuple[int, int]]",
    fixed: "MutableSequence[int]",
) -> None:
    """Turn numbers into fixed point: whole numbers exactly, floats as exactly as they multiply."""
    j = 0
    for multiplier, divisor in scales:
        reading = readings[j]
        if reading is None:
            break
        try:
            steps = (int(abs(reading) * multiplier) + (divisor >> 1)) // divisor
        except (ValueError, OverflowError):  # nan and inf
            break
        if steps > MAX_FIXED:
            break
        fixed[j] = -steps if reading < 0 else steps
        j += 1
    else:
        return
    for j in range(len(scales)):
        fixed[j] = NO_READING
