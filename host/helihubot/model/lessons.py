"""Making a model teachable, and giving it a lesson as the board would."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot import limits
from helihubot.data.names import listing
from helihubot.errors import DataError, ModelError
from helihubot.model.features import encode, window_features
from helihubot.model.frozen_sensors import with_run_limits
from helihubot.model.inference import as_rows
from helihubot.model.inputs import all_inputs, input_bounds
from helihubot.model.parameters import Parameters, Teaching
from helihubot.model.stages.teachable import (
    Taught,
    neuron_rows,
    sensor_gates,
    tables_of,
    with_state,
)
from helihubot.model.tables import net_of, window_plan
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.teaching.perceptron_lesson import Lesson

Integers = NDArray[np.int32]

NOT_TEACHABLE = "this model cannot be taught. Train a classifier with --teachable."
# Each class keeps so many rows from training, and as many from lessons. At two bytes a value they
# take 20 KB of heap, and a class has more than the usual rows only while all fit in 12 KB.
_KEPT_VALUES, _CHEAP_VALUES = 10240, 6144
_FEWEST_ROWS, _USUAL_ROWS, _MOST_ROWS = 2, 16, 32
_ROWS_FOR_SPREADS = 500  # Of each class. They fix a spread to a few percent.
# With more weights than these, spare inputs only give a short lesson more ways to fit by chance.
_FEW_WEIGHTS, _FEW_WINDOW_WEIGHTS = 512, 128  # Overlapping windows teach less than as many rows.
_SPARE_SPREADS = 3  # An input that training dropped learns at a ninth of the pace.


def made_teachable(
    model: Taught, values: NDArray[np.float64], targets: Integers, takes: Integers
) -> Taught:
    """`model`, with rows of each class from its training data. It answers as it did."""
    classes, trained_inputs = len(model.labels), len(model.inputs)
    checked, model = model.checked_sensors, _with_spare_inputs(model)
    width = len(model.inputs) + len(model.units)
    if classes * width > limits.MAX_TEACHABLE_WEIGHTS:
        raise ModelError(
            f"the model has {classes} classes and {width} inputs and units; with --teachable the "
            f"limit of their product is {limits.MAX_TEACHABLE_WEIGHTS:,}. Lower --units or "
            "--heap-kb, or name fewer --sensors."
        )
    each = 2 * classes * width
    usual = _MOST_ROWS if model.units else _USUAL_ROWS  # Only a row near a threshold can place it.
    slots = max(min(_KEPT_VALUES // each, usual), min(_CHEAP_VALUES // each, _MOST_ROWS))
    slots = max(slots, _FEWEST_ROWS)
    fixed = encode(values, model.sensors)
    usable = targets >= 0
    for gate in sensor_gates(model):
        usable &= (gate.low <= fixed[:, gate.column]) & (fixed[:, gate.column] <= gate.high)
    examples, labels = _examples(model, fixed, targets, takes, usable)
    limited = with_run_limits(model, fixed, takes, usable).sensors
    sensors = (x if j in checked else limited[j] for j, x in enumerate(model.sensors))
    model = replace(model, sensors=tuple(sensors))

    def of_each_class(count: int) -> Integers:
        """Evenly spaced, and taking turns. A class without examples borrows the others'."""
        members = (np.flatnonzero(labels == k) for k in range(classes))
        filled = (rows if len(rows) else np.arange(len(labels)) for rows in members)
        picks = [rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)] for rows in filled]
        return examples[np.transpose(picks).ravel()]

    columns, _, _, least, most, _ = np.transpose(net_of(model).gates)
    inputs = of_each_class(_ROWS_FOR_SPREADS)[:, columns].clip(least, most)
    spreads = np.ceil(np.abs(inputs - inputs.mean(axis=0)).mean(axis=0)).clip(min=1).astype(int)
    spreads[trained_inputs:] *= _SPARE_SPREADS
    centred = [
        replace(x, centre=int(mean))
        for x, mean in zip(model.inputs, inputs.mean(axis=0), strict=True)
    ]
    model = replace(model, inputs=(*model.inputs[:trained_inputs], *centred[trained_inputs:]))
    teaching = Teaching(
        spreads=(*spreads.tolist(), *[model.unit_level] * len(model.units)),
        trained=neuron_rows(model),
        trained_margin=model.min_margin,
        shown=(0,) * classes,
        rows=((0,) * width,) * (2 * classes * slots),
    )
    model = replace(model, teaching=teaching)
    lesson = Lesson(tables := tables_of(model))
    for number, example in enumerate(of_each_class(slots).tolist()):
        lesson.put(example, number)
    return with_state(model, tables.STATE)


def _with_spare_inputs(model: Taught) -> Taught:
    """Training drops the sensors and statistics that it can do without. A lesson may need them.

    They get no weight. An unused sensor still has no range, until a lesson gives it one.
    """
    sensors, kept = list(model.sensors), {replace(x, centre=0) for x in model.inputs}
    spare = [
        x
        for x in all_inputs(len(sensors), model.window)
        if x not in kept and sensors[x.sensor].clamp_low < sensors[x.sensor].clamp_high
    ]
    most = _FEW_WINDOW_WEIGHTS if model.window else _FEW_WEIGHTS
    if len(model.labels) * (len(model.inputs) + len(spare) + len(model.units)) > most:
        return model
    for j in set(model.unused_sensors).intersection(x.sensor for x in spare):
        if not sensors[j].stated:
            sensors[j] = replace(sensors[j], low=-MAX_FIXED, high=MAX_FIXED)
    inputs = (
        *model.inputs,
        *(replace(x, centre=input_bounds(x, sensors, model.window)[0]) for x in spare),
    )
    weights = tuple(row + (0,) * len(spare) for row in model.weights)
    return replace(model, sensors=tuple(sensors), inputs=inputs, weights=weights)


def taught(model: Taught, X: ArrayLike, y: ArrayLike, takes: ArrayLike | None) -> Taught:
    if not model.teaching:
        raise ModelError(NOT_TEACHABLE)
    fixed = encode(as_rows(model, X), model.sensors)
    given = _one_a_row(y, len(fixed), "y").tolist()
    numbers = {
        label: k for labels in (model.labels, model.label_texts) for k, label in enumerate(labels)
    }
    if strange := sorted({str(label) for label in given if label not in numbers}):
        raise DataError(no_such_class(strange, model.label_texts))
    targets = np.array([numbers[label] for label in given], np.int32)
    takes = np.zeros(len(fixed)) if takes is None else _one_a_row(takes, len(fixed), "takes")

    lesson = Lesson(tables := tables_of(model))
    usable = np.zeros(len(fixed), bool)
    for n, row in enumerate(fixed):
        usable[n] = lesson.ranges.accept(readings := row.tolist(), int(targets[n]))
        if usable[n] and not model.window:  # Before later readings move the clamps.
            lesson.keep(readings, int(targets[n]))
    if not usable.any():
        return model
    if model.window:
        for example, label in zip(*_examples(model, fixed, targets, takes, usable), strict=True):
            lesson.keep(example.tolist(), int(label))
    for _ in lesson.learn():
        pass
    return with_state(model, tables.STATE)


def no_such_class(strange: list[str], labels: tuple[str, ...]) -> str:
    return (
        f"the model has no class {listing(strange)}, only {listing(list(labels))}. A lesson cannot "
        "add one: leave those rows out, or train again."
    )


def _one_a_row(column: ArrayLike, rows: int, name: str) -> NDArray[Any]:
    items = np.asarray(column)
    if items.shape != (rows,):
        raise DataError(f"`{name}` must hold one entry for each of the {rows} rows.")
    return items


def _examples(
    model: Parameters, fixed: Integers, targets: Integers, takes: NDArray[Any], usable: NDArray[Any]
) -> tuple[Integers, Integers]:
    """What the net's gates read, and its class. A window lies within one class and one take."""
    if not model.window:
        return fixed[usable], targets[usable]
    breaks = (targets[1:] != targets[:-1]) | (takes[1:] != takes[:-1]) | ~usable[:-1]
    stretches = np.cumsum(np.r_[False, breaks], dtype=np.int32)[usable]
    least, most = np.array([(s.clamp_low, s.clamp_high) for s in model.sensors], np.int32).T
    clamped = fixed[usable].clip(least, most)
    inputs, ends = window_features(clamped, stretches, model.sensors, model.window, model.inputs)
    plan = window_plan(model)
    values = np.zeros((len(inputs), plan.width), np.int32)
    values[:, plan.columns] = inputs
    return values, targets[usable][ends]
