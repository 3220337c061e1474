"""Rounds weights to an integer model, whether training found them or they were given."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot.errors import ModelError
from helihubot.model.inputs import all_inputs, input_bounds
from helihubot.model.kind import SMALL_INT
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Label, Output, Sensor, Unit, Window
from helihubot.model.stages.range_check import MAX_PLACES
from helihubot.shared.perceptron_net import RAMP_SHIFT

# Weights are scaled to about this size. Larger ones decide no differently and cost more code.
_TYPICAL_WEIGHT = 2048
_MAX_UNIT_WEIGHT = 2**15 - 1  # The board stores them in 16 bits.
_SHRINK = 0.97  # Of the scale, each time that the rounded weights could overflow.
# Across a number's range: finer than any sensor, and never too coarse to steer by.
_OUTPUT_STEPS, _FEWEST_OUTPUT_STEPS = 10_000, 200
# A double has 16 digits, of which sums and changes of unit spoil the last few.
_SOUND_DIGITS, _FLOAT_ERROR = 14, 1e-11


def quantise(
    *,
    sensors: Sequence[Sensor],
    labels: Sequence[Label],
    centres: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    units: Sequence[Unit] = (),
    unit_coef: ArrayLike = (),
    min_margin: float = 0.0,
    window: Window | None = None,
    rate_hz: float | None = None,
    inputs: Sequence[Input] | None = None,
    as_given: bool = False,
) -> Model:
    """Round z = intercept + coef · (x − centres) + unit_coef · fired, as finely as is safe.

    x holds the integers of `inputs` (by default `all_inputs`), which the units' tests count too.
    `centres` are whole numbers; `coef` and `unit_coef` have a row for each neuron. What has no
    weight is dropped. Weights `as_given` all stay, exactly if they are short decimals, and leave
    half of the room for later corrections.
    """
    bias = np.asarray(intercept, float).ravel()
    slopes = np.asarray(coef, float).reshape(len(bias), -1)
    steps = np.asarray(unit_coef, float).reshape(len(bias), len(units))
    if not np.isfinite([bias.sum(), slopes.sum(), steps.sum(), min_margin]).all():
        raise ModelError("training gave weights that are not finite. Lower --eta.")
    offered, reaches = _centred(inputs, centres, sensors, window)

    linear = np.abs(slopes) @ reaches
    largest = (np.abs(bias) + linear + np.abs(steps).sum(axis=1)).max() + min_margin or 1.0
    wanted = _TYPICAL_WEIGHT / largest
    if linear.any():
        wanted = _TYPICAL_WEIGHT * reaches[slopes.any(axis=0)].sum() / linear.max()
    if steps.any():
        wanted = max(wanted, _TYPICAL_WEIGHT / np.abs(steps).max())
    if as_given:
        wanted = min(_exact_scale(np.c_[bias, slopes], reaches, largest), SMALL_INT / 2 / largest)
    scale = min(wanted, SMALL_INT / largest)

    while True:  # Rounding up may need a little more room than the exact weights did.
        level = max(1, math.ceil(np.abs(steps).max(initial=0) * scale / _MAX_UNIT_WEIGHT))
        weights = np.rint(np.column_stack([bias, slopes]) * scale).astype(np.int64)
        unit_weights = np.rint(steps * scale / level).astype(np.int64)
        margin = math.ceil(min_margin * scale)
        sums = np.abs(weights) @ np.r_[1, reaches] + np.abs(unit_weights).sum(axis=1) * level
        if sums.max() + margin <= SMALL_INT:
            break
        scale *= _SHRINK

    live_units = np.flatnonzero(unit_weights.any(axis=0)).tolist()
    tested = {test.input for index in live_units for test in units[index]}
    # One input always stays, so that a row of missing readings is still refused.
    weighed = np.flatnonzero(weights[:, 1:].any(axis=0) | as_given)
    kept = sorted(tested.union(weighed.tolist())) or [0]
    position = {column: index for index, column in enumerate(kept)}
    return Model(
        sensors=tuple(sensors),
        labels=tuple(label.item() if isinstance(label, np.generic) else label for label in labels),
        inputs=tuple(offered[column] for column in kept),
        weights=tuple(map(tuple, weights[:, [0, *(1 + column for column in kept)]].tolist())),
        units=tuple(
            tuple(
                test._replace(
                    input=position[test.input],
                    above=bool(test.above),
                    threshold=int(test.threshold),
                )
                for test in units[index]
            )
            for index in live_units
        ),
        unit_weights=tuple(map(tuple, unit_weights.T[live_units].tolist())),
        unit_level=level,
        min_margin=margin,
        scale=float(scale),
        as_given=as_given,
        window=window,
        rate_hz=None if rate_hz is None else float(rate_hz),
    )


def quantise_estimator(
    *,
    sensors: Sequence[Sensor],
    names: Sequence[str],
    ranges: Sequence[tuple[float, float]],
    centres: ArrayLike,
    weights: NDArray[Any],
    ramp_weights: NDArray[Any],
    window: Window | None = None,
    rate_hz: float | None = None,
    inputs: Sequence[Input] | None = None,
) -> Model:
    """Round y = z + Σ ramp_weights × max(0, z of a ramp), which stays within `ranges`.

    `weights` has a row for each name, then for each ramp: z = bias + weights · (x − centres).
    """
    offered, reaches = _centred(inputs, centres, sensors, window)
    reaches, count = np.r_[1, reaches], len(names)
    ramp_scales = SMALL_INT / 2 / (np.abs(weights[count:]) @ reaches)
    ramps = np.rint(weights[count:] * ramp_scales[:, None])
    per_level = ramp_weights * 2**RAMP_SHIFT / ramp_scales[:, None]
    reaches_with_ramps = np.r_[reaches, np.abs(ramps) @ reaches / 2**RAMP_SHIFT]
    outputs, rows = [], []
    for name, ends, row in zip(names, ranges, np.c_[weights[:count], per_level.T], strict=True):
        output = _output(name, *ends)
        row = row * 10.0**output.places
        row[0] += 1 / 2 - output.centre  # The half makes the shift round to the nearest.
        for shift in range(SMALL_INT.bit_length() - 1, 0, -1):
            if np.abs(whole := np.rint(row * 2**shift)) @ reaches_with_ramps <= SMALL_INT:
                break
        outputs.append(output._replace(shift=shift))
        rows.append(whole)
    own, of_ramps = np.split(np.array(rows), [len(reaches)], axis=1)
    neurons = np.vstack([own, ramps]).astype(np.int64)
    kept = np.flatnonzero(neurons[:, 1:].any(axis=0)).tolist() or [0]
    return Model(
        sensors=tuple(sensors),
        labels=tuple(names),
        inputs=tuple(offered[column] for column in kept),
        weights=tuple(map(tuple, neurons[:, [0, *(1 + column for column in kept)]].tolist())),
        window=window,
        rate_hz=None if rate_hz is None else float(rate_hz),
        outputs=tuple(outputs),
        ramp_weights=tuple(map(tuple, of_ramps.T.astype(np.int64).tolist())),
    )


def _output(name: str, least: float, most: float) -> Output:
    """Its shift is still to be found."""
    room = math.floor(math.log10(SMALL_INT / 2 / max(-least, most)))
    places = min(max(0, math.ceil(math.log10(_OUTPUT_STEPS / (most - least)))), room, MAX_PLACES)
    # Inwards, unless only the error of floats lies between.
    low, high = math.ceil(round(least * 10**places, 6)), math.floor(round(most * 10**places, 6))
    if places < 0 or high - low < _FEWEST_OUTPUT_STEPS:
        raise ModelError(
            f"{name!r} runs from {least:.12g} to {most:.12g}, which a board's integers cannot "
            "count finely. Record it in another unit, or subtract a fixed offset."
        )
    return Output(places, 0, (low + high) // 2, low, high)


def _centred(
    inputs: Sequence[Input] | None,
    centres: ArrayLike,
    sensors: Sequence[Sensor],
    window: Window | None,
) -> tuple[list[Input], NDArray[np.int64]]:
    """The inputs with their centres, and how far each can get from it."""
    pairs = zip(inputs or all_inputs(len(sensors), window), np.asarray(centres), strict=True)
    offered = [replace(input_, centre=int(centre)) for input_, centre in pairs]
    bounds = np.array([input_bounds(item, sensors, window) for item in offered])
    return offered, np.abs(bounds - np.asarray(centres)[:, None]).max(axis=1).clip(min=1)


def _exact_scale(weights: NDArray[np.float64], reaches: NDArray[np.int64], size: float) -> float:
    """The least scale that makes decimal weights whole, so that a tie at zero stays a tie."""
    for scale in 10.0 ** (np.arange(_SOUND_DIGITS) - math.ceil(math.log10(size))):
        whole = np.rint(weights * scale)
        error = np.abs(whole - weights * scale) @ np.r_[1, reaches]
        if error.max() <= _FLOAT_ERROR * size * scale:
            return float(scale / (np.gcd.reduce(whole.astype(np.int64), axis=None) or 1))
    return math.inf
