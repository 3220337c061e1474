"""Chooses each sensor's decimal places and accepted range from its training readings."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from helihubot.errors import DataError
from helihubot.model.fixed_point import steps_of
from helihubot.model.parts import Sensor, Window
from helihubot.model.proof import MAX_PLACES, SMALL_INT
from helihubot.shared.perceptron_fixed import MAX_FIXED

_SAMPLE_ROWS = 4096
_ROWS_TO_TELL_GLITCHES = 100
_ENOUGH_STEPS = 1000  # Across a sensor's whole span.
_ENOUGH_BULK_STEPS = 100  # Across most of its readings, however far the outliers lie.
_WIDEST_WHOLE_SPAN = 2**16  # Whole numbers up to a 16-bit ADC's keep their values.
_WIDEST_SPAN = 2**22  # Any wider leaves too few bits for the weights.
_EXACT_IN_SINGLE = 2**23  # Beyond this, a board's 32-bit floats skip steps.


def fit_sensors(
    values: NDArray[np.float64],
    names: Sequence[str],
    ranges: Mapping[str, tuple[float, float]] | None = None,
    window: Window | None = None,
) -> tuple[Sensor, ...]:
    """`values` holds finite readings only. `ranges` states real ranges by sensor name."""
    ranges = ranges or {}
    for name in ranges:
        if name not in names:
            raise DataError(f"--range names {name!r}, but the sensors are {', '.join(names)}.")
    least, most = _column_extremes(values)
    sample = np.sort(values[:: 1 + len(values) // _SAMPLE_ROWS].T)
    return tuple(
        _fit_sensor(name, sample[j], float(least[j]), float(most[j]), ranges.get(name), window)
        for j, name in enumerate(names)
    )


def _column_extremes(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    if not values.flags.c_contiguous:
        return values.min(axis=0), values.max(axis=0)
    # NumPy reduces short rows slowly, so lay many of them side by side first.
    whole, width = len(values) // 64 * 64, values.shape[1]
    wide, rest = values[:whole].reshape(-1, 64 * width), values[whole:]
    least = np.vstack([wide.min(axis=0, initial=np.inf).reshape(-1, width), rest])
    most = np.vstack([wide.max(axis=0, initial=-np.inf).reshape(-1, width), rest])
    return least.min(axis=0), most.max(axis=0)


def _fit_sensor(
    name: str,
    sample: NDArray[np.float64],
    least: float,
    most: float,
    stated: tuple[float, float] | None,
    window: Window | None,
) -> Sensor:
    if stated:
        if not -math.inf < stated[0] < stated[1] < math.inf:
            raise DataError(f"--range of {name!r} must be LOW:HIGH, with LOW below HIGH.")
        if stated[0] > most or stated[1] < least:
            raise DataError(
                f"--range of {name!r} excludes all its readings, which run from {least:g} to "
                f"{most:g}. State it in the same unit."
            )
        least, most = max(least, stated[0]), min(most, stated[1])
    span = most - least
    low, high = stated or (least - span, most + span)
    floor, ceiling = _fences(sample.clip(least, most))
    near_least, near_most = max(least, floor), min(most, ceiling)
    widest = min(_WIDEST_SPAN, SMALL_INT // (4 * window.size)) if window else _WIDEST_SPAN
    clamps = (near_least, near_most) if stated else (max(low, floor), min(high, ceiling))
    # A glitch too large to fit beside the usual readings is refused, not accepted at their cost.
    magnitude = max(map(abs, stated or clamps))
    if max(magnitude / MAX_FIXED, (near_most - near_least) / widest) >= 10.0**MAX_PLACES:
        raise DataError(
            f"{name!r} reaches {max(least, most, key=abs):g}, which is too large for a reading. "
            "Remove such rows, or leave the sensor out with --ignore."
        )
    places = _places(sample.clip(near_least, near_most), near_most - near_least, magnitude, widest)
    fixed_low, fixed_least, fixed_high, clamp_low, clamp_high = (
        int(math.copysign(min(abs(steps_of(bound, places)), MAX_FIXED), bound))
        for bound in (low, least, high, *clamps)
    )
    if stated and span and clamp_low == clamp_high:
        raise DataError(f"--range of {name!r} is too wide to tell its readings apart. Narrow it.")
    zero_is_new = not stated and fixed_low <= 0 < fixed_least
    if zero_is_new and _stayed_above_zero(sample, least, near_most - near_least):
        fixed_low, clamp_low = 1, max(1, clamp_low)
    return Sensor(name, places, fixed_low, fixed_high, clamp_low, clamp_high)


def _fences(sample: NDArray[np.float64]) -> tuple[float, float]:
    """Where to clamp, so that a rare glitch does not use up the bits of every other reading."""
    rare = max(1, len(sample) // 1000)
    if len(sample) < _ROWS_TO_TELL_GLITCHES or sample[rare] == sample[-1 - rare]:
        return -math.inf, math.inf
    width = float(sample[-1 - rare] - sample[rare])
    return float(sample[rare]) - 8 * width, float(sample[-1 - rare]) + 8 * width


def _places(sample: NDArray[np.float64], span: float, magnitude: float, widest: int) -> int:
    def places_for(width: float, steps: int) -> int:
        """The fewest places that give `width` at least so many steps."""
        return math.ceil(math.log10(steps) - math.log10(width)) if width else 0

    whole = bool((sample == np.rint(sample)).all()) and span == round(span)
    if whole and span < _WIDEST_WHOLE_SPAN:
        places = 0
    else:
        places = min(places_for(span or magnitude, _ENOUGH_STEPS), MAX_PLACES)
        last_digit_fits = span * 10.0 ** (places + 1) < _WIDEST_WHOLE_SPAN
        if last_digit_fits and _has_places(sample, places + 1) and not _has_places(sample, places):
            places += 1
        distinct = np.unique(sample)
        # A sensor that rests at one value still has a bulk among its distinct ones.
        for ordered in (sample, distinct):
            if bulk := float(ordered[len(ordered) * 3 // 4] - ordered[len(ordered) // 4]):
                places = max(places, min(places_for(bulk, _ENOUGH_BULK_STEPS), MAX_PLACES))
                break
        while magnitude * 10.0**places > _EXACT_IN_SINGLE and span * 10.0**places >= _ENOUGH_STEPS:
            places -= 1
        if whole:
            places = min(places, 0)
    places = min(places, MAX_PLACES)
    while span * 10.0**places > widest or magnitude * 10.0**places > MAX_FIXED:
        places -= 1
    return max(places, -MAX_PLACES)


def _has_places(sample: NDArray[np.float64], places: int) -> bool:
    return bool((sample.round(places) == sample).mean() > 0.99)


def _stayed_above_zero(sample: NDArray[np.float64], least: float, span: float) -> bool:
    """Whether zero lies further below the readings than chance explains: a dead sensor."""
    return bool(least > sample[:3].max() - sample[0] and least > span / 500)
