"""Chooses each sensor's decimal places and accepted range from its training readings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.errors import DataError
from helihubot.model.features import steps_of
from helihubot.model.kind import SMALL_INT
from helihubot.model.parameters import Sensor, Window
from helihubot.model.stages.range_check import MAX_PLACES
from helihubot.shared.perceptron_fixed import MAX_FIXED

_SAMPLE_ROWS = 4096  # Enough to hold a few of the outliers at each end, and quick to sort.
_ROWS_TO_TELL_GLITCHES = 100  # Among fewer, the furthest reading is too large a share to clamp.
_FURTHEST_UNCLAMPED = 2000  # In spans of the usual readings, which must keep some steps too.
_ENOUGH_STEPS = 1000  # Across a sensor's whole span: as fine as a 10-bit converter.
_SMOOTH_STEPS = 12_000  # Between the clamps, of which the readings may span a third.
_ENOUGH_IQR_STEPS = 100  # Across its interquartile range, however far the outliers lie.
_WIDEST_WHOLE_SPAN = 2**16  # Whole numbers up to a 16-bit ADC's keep their values.
_WIDEST_SPAN = 2**22  # Any wider leaves too few bits for the weights.
_EXACT_IN_SINGLE = 2**23  # Beyond this, a board's 32-bit floats skip steps.
_FEWEST_STEPS = 50  # Steps are not coarsened below this for the sake of those floats.
_NEAREST_SHARE = 0.25  # Of the reading nearest to zero. Less is taken for a dead sensor.
_NEAR_ZERO_SPANS = 500  # A sensor that came within 1/500 of its span of zero may read zero.
_LOWEST_LEVELS = 10  # Their spacing tells how readings thin out towards zero.
_READINGS_PER_OUTLIER = 1000  # At each end. So few, if clamped, cost a tenth of a point at most.
_FENCE_SPANS = 8  # The clamps lie so far beyond the usual readings, which costs those four bits.
_SUM_HEADROOM = 4  # The clamps may span three times the readings, and a window sums them.
_MOSTLY = 0.99  # A few readings with more digits, such as filled gaps, do not set the step.
_ROWS_SIDE_BY_SIDE = 64  # Fills a vector register many times over, even with one sensor.


def fit_sensors(
    values: NDArray[np.float64],
    names: Sequence[str],
    ranges: Mapping[str, tuple[float, float]] | None = None,
    window: Window | None = None,
    unclamped: NDArray[np.float64] | None = None,
) -> tuple[Sensor, ...]:
    """`values` holds finite readings only. `ranges` states real ranges by sensor name.

    The rows in `unclamped` must stay apart from each other, however few and far out they are.
    """
    ranges = ranges or {}
    for name in ranges:
        if name not in names:
            raise DataError(f"--range names {name!r}, but the sensors are {', '.join(names)}.")
    kept = values[:0] if unclamped is None else unclamped
    return tuple(
        _fit_sensor(name, sample, kept[:, j], ranges.get(name), window)
        for j, (name, sample) in enumerate(zip(names, sorted_samples(values), strict=True))
    )


def refusing(sensor: Sensor, below: float, above: float) -> Sensor:
    """The sensor with its range narrowed, where need be, to lie between these two readings."""
    low, high = sensor.low, sensor.high
    if _fits(below, sensor):
        low = max(low, steps_of(below, sensor.places) + 1)
    if _fits(above, sensor):
        high = min(high, steps_of(above, sensor.places) - 1)
    if low > high:
        return sensor
    clamp_low, clamp_high = (min(max(x, low), high) for x in (sensor.clamp_low, sensor.clamp_high))
    return replace(sensor, low=low, high=high, clamp_low=clamp_low, clamp_high=clamp_high)


def widened(sensor: Sensor, reach: float, span: int) -> Sensor:
    """Its range and clamps `reach` further out, as far as a sum of `span` readings allows."""
    room = min(_WIDEST_SPAN, SMALL_INT // (2 * span)) - (sensor.clamp_high - sensor.clamp_low)
    steps = 0 if sensor.stated else max(0, min(steps_of(reach, sensor.places), room // 2))
    low, clamp_low = (max(x - steps, -MAX_FIXED) for x in (sensor.low, sensor.clamp_low))
    high, clamp_high = (min(x + steps, MAX_FIXED) for x in (sensor.high, sensor.clamp_high))
    return replace(sensor, low=low, high=high, clamp_low=clamp_low, clamp_high=clamp_high)


def finer(sensor: Sensor) -> Sensor:
    """With steps so fine that a number which follows the sensor shows no stairs."""
    bounds = {x: getattr(sensor, x) for x in ("low", "high", "clamp_low", "clamp_high")}
    smooth = sensor.clamp_high - sensor.clamp_low >= _SMOOTH_STEPS or sensor.places == MAX_PLACES
    if smooth or 10 * max(map(abs, bounds.values())) > _EXACT_IN_SINGLE:
        return sensor
    tenfold = {name: 10 * bound for name, bound in bounds.items()}
    return finer(replace(sensor, places=sensor.places + 1, **tenfold))


def _fits(reading: float, sensor: Sensor) -> bool:
    return steps_of(reading, sensor.places) <= MAX_FIXED


def steps_lost_in_single(sensor: Sensor) -> int:
    """How many steps a board's 32-bit float may land from the laptop's reading."""
    return math.ceil(max(abs(sensor.clamp_low), abs(sensor.clamp_high)) / _EXACT_IN_SINGLE)


def sorted_samples(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each sensor, some thousands of its readings in order, from its least to its most."""
    samples = np.sort(values[:: 1 + len(values) // _SAMPLE_ROWS].T)
    samples[:, 0], samples[:, -1] = _column_extremes(values)
    return samples


def levels_of(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    """The different ones among sorted readings."""
    return ordered[np.r_[True, ordered[1:] > ordered[:-1]]]


def well_clear_of_zero(levels: NDArray[np.float64]) -> bool:
    """Whether zero lies much further below these rising levels than their spacing explains."""
    return bool(levels[0] / 2 > levels[:_LOWEST_LEVELS].max() - levels[0])


def nearest_to_zero(levels: NDArray[np.float64]) -> float:
    """The least to expect of a sensor with these positive levels: less if they thin out below."""
    return float(levels[0] * min(_NEAREST_SHARE, (levels[0] / levels[:_LOWEST_LEVELS].max()) ** 3))


def _column_extremes(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    if not values.flags.c_contiguous:
        return values.min(axis=0), values.max(axis=0)
    # NumPy reduces short rows slowly, so lay many of them side by side first.
    whole, width = len(values) - len(values) % _ROWS_SIDE_BY_SIDE, values.shape[1]
    wide, rest = values[:whole].reshape(-1, _ROWS_SIDE_BY_SIDE * width), values[whole:]
    least = np.vstack([wide.min(axis=0, initial=np.inf).reshape(-1, width), rest])
    most = np.vstack([wide.max(axis=0, initial=-np.inf).reshape(-1, width), rest])
    return least.min(axis=0), most.max(axis=0)


def _fit_sensor(
    name: str,
    sample: NDArray[np.float64],
    unclamped: NDArray[np.float64],
    stated: tuple[float, float] | None,
    window: Window | None,
) -> Sensor:
    least, most = float(sample[0]), float(sample[-1])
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
    floor, ceiling = _fences(sample.clip(least, most), unclamped.clip(least, most))
    near_least, near_most = max(least, floor), min(most, ceiling)
    widest = (
        min(_WIDEST_SPAN, SMALL_INT // (_SUM_HEADROOM * window.size)) if window else _WIDEST_SPAN
    )
    clamps = max(low, least - span, floor), min(high, most + span, ceiling)
    # A glitch too large to fit beside the usual readings is refused, not accepted at their cost.
    magnitude = max(map(abs, stated or clamps))
    if max(magnitude / MAX_FIXED, (near_most - near_least) / widest) >= 10.0**MAX_PLACES:
        raise DataError(
            f"{name!r} reaches {max(least, most, key=abs):g}, which is too large for a reading. "
            "Remove such rows, or leave the sensor out with --ignore."
        )
    near = sample.clip(near_least, near_most)
    places = _places(near, near_most - near_least, max(map(abs, clamps)), widest)
    while magnitude * 10.0**places > MAX_FIXED and places > -MAX_PLACES:
        places -= 1
    fixed_low, fixed_high, clamp_low, clamp_high = (
        int(math.copysign(min(abs(steps_of(bound, places)), MAX_FIXED), bound))
        for bound in (low, high, *clamps)
    )
    sensor = Sensor(name, places, fixed_low, fixed_high, clamp_low, clamp_high, bool(stated))
    if stated:
        if span and clamp_low == clamp_high:
            raise DataError(
                f"--range of {name!r} is too wide to tell its readings apart. Narrow it."
            )
        return sensor
    step, levels = sensor.reading(1), levels_of(sample)
    width = near_most - near_least
    return refusing(
        sensor, _dead_up_to(levels, width, step), -_dead_up_to(-levels[::-1], width, step)
    )


def _dead_up_to(levels: NDArray[np.float64], span: float, step: float) -> float:
    """Where a sensor that stayed above zero counts as dead; minus infinity for any other."""
    if levels[0] < step or levels[0] <= span / _NEAR_ZERO_SPANS:
        return -math.inf
    return max(0.0, nearest_to_zero(levels) - step)


def _fences(sample: NDArray[np.float64], unclamped: NDArray[np.float64]) -> tuple[float, float]:
    """Where to clamp, so that a rare spike does not use up the bits of every other reading."""
    rare = max(1, len(sample) // _READINGS_PER_OUTLIER)
    if len(sample) < _ROWS_TO_TELL_GLITCHES or sample[rare] == sample[-1 - rare]:
        return -math.inf, math.inf
    least, most = float(sample[rare]), float(sample[-1 - rare])
    width = most - least
    kept = unclamped.clip(least - _FURTHEST_UNCLAMPED * width, most + _FURTHEST_UNCLAMPED * width)
    floor, ceiling = least - _FENCE_SPANS * width, most + _FENCE_SPANS * width
    return float(kept.min(initial=floor)), float(kept.max(initial=ceiling))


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
        # A sensor that rests at one value still has quartiles among its distinct ones.
        for ordered in (sample, distinct):
            if iqr := float(ordered[len(ordered) * 3 // 4] - ordered[len(ordered) // 4]):
                places = max(places, min(places_for(iqr, _ENOUGH_IQR_STEPS), MAX_PLACES))
                break
        places = _held_in_single(places, span, magnitude)
        if whole:
            places = min(places, 0)
    places = min(places, MAX_PLACES)
    while span * 10.0**places > widest or magnitude * 10.0**places > MAX_FIXED:
        places -= 1
    return max(places, -MAX_PLACES)


def _has_places(sample: NDArray[np.float64], places: int) -> bool:
    return bool((sample.round(places) == sample).mean() > _MOSTLY)


def _held_in_single(places: int, span: float, magnitude: float) -> int:
    """Fewer places, as far as a 32-bit float cannot hold them and enough steps remain."""
    while magnitude * 10.0**places > _EXACT_IN_SINGLE:
        if 0 < span * 10.0 ** (places - 1) < _FEWEST_STEPS:
            break
        places -= 1
    return places
