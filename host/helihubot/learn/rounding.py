"""Finds the integer model that answers as given weights do, where nothing may be learned anew."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError, ModelError
from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.examples import check_limits, named_ranges
from helihubot.learn.inputs.glitches import sound_readings
from helihubot.learn.rules import Floats, net_inputs, winners
from helihubot.model.features import encode
from helihubot.model.inference import leads
from helihubot.model.kind import SMALL_INT
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Label, Sensor
from helihubot.model.ranges import refusing
from helihubot.model.stages.range_check import MAX_PLACES
from helihubot.shared.perceptron_fixed import MAX_FIXED

Integers = NDArray[np.int64]

# Readings and weights share 30 bits. These count the steps across a sensor's accepted range.
_ENOUGH_STEPS = 3000
_STEPS_TO_KEEP_DIGITS = 2**18
_MOST_STEPS = 2**21
_MORE_PLACES = (0, 1, -1, 2)  # Tried in turn, until no row is answered differently.
_MOST_DECIMALS = 8
_FIRST_LOOK = 1000
_MOST_NUDGES = 30


def integer_model(
    weights: Floats,
    table: Table,
    labels: tuple[Label, ...],
    answers: NDArray[np.int32],
    ranges: Mapping[str, tuple[float, float]] | None,
    *,
    strict: bool = False,
) -> tuple[Model, int, list[str]]:
    """The model, in how many sound rows it does not give `answers`, and cautions on the others.

    `weights` has a row for each neuron: its bias, then a weight for each raw reading. If `strict`,
    a single neuron fires above 0, and not at 0.
    """
    check_limits(table)
    if not np.isfinite(weights).all():
        raise ModelError("the weights are not finite. Scale the readings down, and fit again.")
    stated = named_ranges(ranges or {}, table.sensors)
    fitted, sound, _, cautions = sound_readings(
        table, np.ones(len(answers), bool), stated, as_given=True
    )
    which = slice(None) if sound.all() else sound  # Spares copies of big data.
    table = replace(table, values=table.values[which], targets=answers[which])
    spans = [(float(x.min()), float(x.max()), decimal_places(x)) for x in table.values.T]
    tried = []
    for more in _MORE_PLACES:
        sensors = tuple(
            _sensor(x, stated.get(x.name), *span, more)
            for x, span in zip(fitted, spans, strict=True)
        )
        for model in _models(weights, sensors, table, labels, strict):
            different = np.count_nonzero(model.answers(table.values).classes != table.targets)
            if not different:
                return model, 0, cautions
            tried.append((model, int(different), cautions))
    return min(tried, key=lambda attempt: attempt[1])


def decimal_places(values: Floats) -> int | None:
    """How many places these numbers were written with; None if they are no short decimals."""
    parts = thinned(values, _FIRST_LOOK), values  # A few rows rule most counts out.
    counts = range(_MOST_DECIMALS + 1)
    return next((n for n in counts if all((x.round(n) == x).all() for x in parts)), None)


def _sensor(
    fitted: Sensor,
    stated: tuple[float, float] | None,
    least: float,
    most: float,
    written: int | None,
    more_places: int,
) -> Sensor:
    """`fitted` in finer steps and without clamping, since either would move the boundary.

    Its readings run from `least` to `most`, and were `written` with so many places.
    """
    low, high = stated or (fitted.reading(fitted.low), fitted.reading(fitted.high))
    if stated and not low <= least <= most <= high:
        raise DataError(
            f"{fitted.name!r} reads {least:g} to {most:g}, which is not within its stated range. "
            "Widen the range, or leave those rows out."
        )
    low, high = min(low, least), max(high, most)
    size = max(-low, high) or 1
    width = high - low or size
    places = max(fitted.places, math.ceil(math.log10(_ENOUGH_STEPS / width)))
    if written is not None and width * 10**written <= _STEPS_TO_KEEP_DIGITS:
        places = max(places, written)
    finest = math.floor(math.log10(min(_MOST_STEPS / width, (MAX_FIXED - 1) / size)))
    places = max(-MAX_PLACES, min(places + more_places, finest, MAX_PLACES))
    rough = replace(fitted, places=places)
    [bottom], [top] = encode(np.array([[low], [high]]), [rough]).tolist()
    sensor = replace(rough, low=bottom, high=top, clamp_low=bottom, clamp_high=top)
    # In coarser steps, the range could round onto the glitch just outside it.
    outside = fitted.reading(fitted.low - 1), fitted.reading(fitted.high + 1)
    return refusing(sensor, *outside) if places < fitted.places and not stated else sensor


def _models(
    weights: Floats,
    sensors: tuple[Sensor, ...],
    table: Table,
    labels: tuple[Label, ...],
    strict: bool,
) -> Iterator[Model]:
    """The exact weights if they fit; then rounded ones; then those nudged past wrong rows."""
    centres = np.array([(x.low + x.high) // 2 for x in sensors])
    reaches = np.r_[1, np.array([x.high for x in sensors]) - centres].clip(min=1)
    slopes = weights[:, 1:] * [x.reading(1) for x in sensors]
    per_step = np.column_stack([weights[:, 0] + slopes @ centres, slopes])
    inputs = tuple(Input(j, centre=int(centre)) for j, centre in enumerate(centres))

    def model(whole: Integers, scale: float) -> Model:
        rows = tuple(map(tuple, whole.tolist()))
        return Model(
            sensors=sensors,
            labels=labels,
            inputs=inputs,
            weights=rows,
            scale=float(scale),
            rate_hz=table.rate_hz,
        )

    # Half of the room is left for rounding and nudging.
    largest = SMALL_INT / 2 / ((np.abs(per_step) @ reaches).max() or 1)
    exact = _exact_scale(per_step, reaches)
    scale = exact if exact and exact <= largest else largest
    whole = np.rint(per_step * scale).astype(np.int64)
    whole[0, 0] -= strict and len(whole) == 1
    yield model(whole, scale)

    factor = int(largest / scale)
    x = np.subtract(encode(table.values, sensors), centres, dtype=float)
    yield model(_nudged(whole * factor, x, table.targets, reaches), scale * factor)


def _exact_scale(weights: Floats, reaches: Integers) -> float | None:
    """The least scale that makes decimal weights whole, so that a tie at zero stays a tie."""
    if not (size := (np.abs(weights) @ reaches).max()):
        return 1.0
    first = -math.ceil(math.log10(size))
    for scale in 10.0 ** np.arange(first, first + 14):
        whole = np.rint(weights * scale)
        if (np.abs(whole - weights * scale) @ reaches).max() <= 1e-11 * size * scale:
            return float(scale / np.gcd.reduce(whole.astype(np.int64), axis=None))
    return None


def _nudged(whole: Integers, x: Floats, targets: NDArray[np.int32], reaches: Integers) -> Integers:
    """Rosenblatt's rule in the weights' last digit, which also settles ties as floats did."""
    z = net_inputs(whole.astype(float), x)
    # A nudge changes two neurons by at most 1 a weight, so rows that lead by enough stay right.
    most_moved = 2 * _MOST_NUDGES * (1 + sum(map(np.abs, x.T)))
    at_stake = (winners(z) != targets) | (leads(z) <= most_moved)
    x, targets = x[at_stake], targets[at_stake]
    best, fewest = whole, len(x) + 1
    for _ in range(_MOST_NUDGES):
        answers = winners(net_inputs(whole.astype(float), x))
        wrong = np.flatnonzero(answers != targets)
        if len(wrong) < fewest:
            best, fewest = whole, len(wrong)
        if not len(wrong):
            break
        row, whole = wrong[0], whole.copy()
        change = np.r_[1, np.rint(x[row] / np.abs(x[row]).max(initial=1))].astype(np.int64)
        if len(whole) == 1:
            whole[0] += (2 * targets[row] - 1) * change
        else:
            whole[targets[row]] += change
            whole[answers[row]] -= change
        if (np.abs(whole) @ reaches).max() > SMALL_INT:
            break
    return best
