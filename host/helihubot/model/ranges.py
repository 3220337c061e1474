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
    magnitude = max(abs(low), abs(high))
    if magnitude >= MAX_FIXED * 10.0**MAX_PLACES:
        raise DataError(
            f"{name!r} reaches {max(least, most, key=abs):g}, which is too large for a reading. "
            "Remove such rows, or leave the sensor out with --ignore."
        )
    widest = min(_WIDEST_SPAN, SMALL_INT // (4 * window.size)) if window else _WIDEST_SPAN
    places = _places(sample.clip(least, most), span, magnitude, widest)
    fixed_low, fixed_high, fixed_least, fixed_most = (
        steps_of(bound, places) for bound in (low, high, least, most)
    )
    if stated:
        if span and fixed_least == fixed_most:
            raise DataError(
                f"--range of {name!r} is too wide to tell its readings apart. Narrow it."
            )
        return Sensor(name, places, fixed_low, fixed_high, fixed_least, fixed_most)
    if fixed_low <= 0 < fixed_least and _stayed_above_zero(sample, least, span):
        fixed_low = 1
    return Sensor(name, places, fixed_low, fixed_high, fixed_low, fixed_high)


def _places(sample: NDArray[np.float64], span: float, magnitude: float, widest: int) -> int:
    def places_for(width: float, steps: int) -> int:
        """The fewest places that give `width` at least so many steps."""
        return math.ceil(math.log10(steps) - math.log10(width)) if width else 0

    whole = bool((sample == np.rint(sample)).all()) and span == round(span)
    if whole and span < _WIDEST_WHOLE_SPAN:
        places = 0
    else:
        places = places_for(span or magnitude, _ENOUGH_STEPS)
        distinct = np.unique(sample)
        # A sensor that rests at one value still has a bulk among its distinct ones.
        for ordered in (sample, distinct):
            if bulk := float(ordered[len(ordered) * 3 // 4] - ordered[len(ordered) // 4]):
                places = max(places, places_for(bulk, _ENOUGH_BULK_STEPS))
                break
        while magnitude * 10.0**places > _EXACT_IN_SINGLE and span * 10.0**places >= _ENOUGH_STEPS:
            places -= 1
        if whole:
            places = min(places, 0)
    places = min(places, MAX_PLACES)
    while span * 10.0**places > widest or magnitude * 10.0**places > MAX_FIXED:
        places -= 1
    return max(places, -MAX_PLACES)


def _stayed_above_zero(sample: NDArray[np.float64], least: float, span: float) -> bool:
    """Whether zero lies further below the readings than chance explains: a dead sensor."""
    return bool(least > sample[:3].max() - sample[0] and least > span / 500)
