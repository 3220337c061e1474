"""`train --textbook`: Rosenblatt's rule on the raw readings in file order, and nothing else."""

import math
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows
from helihubot.learn.inputs.examples import check_limits
from helihubot.learn.options import Options
from helihubot.learn.rounding import decimal_places, integer_model
from helihubot.learn.rules import Floats, Trainer, net_inputs, winners
from helihubot.model.model import Model
from helihubot.model.parameters import Label, neuron_count

_ETA = 0.1
_MOST_EPOCHS = 100
# Any other option contradicts the plain rule, unless it is at its default or says the same.
_OPTIONS = ("epochs", "eta", "ranges")
_IMPLIED = {"rule": "rosenblatt", "units": 0}


class Epoch(NamedTuple):
    mistakes: int
    # A row for each neuron: the bias, then a weight for each sensor.
    weights: list[list[float]]


@dataclass(frozen=True)
class TextbookRun:
    model: Model
    eta: float
    epochs: tuple[Epoch, ...]
    # The first two epochs that ended with the same weights, despite mistakes. 0 is the start.
    cycle: tuple[int, int] | None
    rows: int
    # How many of them the last weights get right.
    right: int
    # For the user: rows that the integer model refuses, or answers differently.
    notes: tuple[str, ...]

    @property
    def converged(self) -> bool:
        return self.right == self.rows


def textbook_options(**options: Any) -> Options:
    given, defaults = Options(**options), Options()
    for name, value in options.items():
        default = getattr(defaults, name)
        if name not in _OPTIONS and value not in (default, _IMPLIED.get(name, default)):
            raise DataError(
                f"--textbook is the plain rule on single raw rows in file order, which "
                f"--{name.replace('_', '-')} {value} contradicts. Leave one of them out."
            )
    return given


def train_textbook(
    table: Table, labels: tuple[Label, ...] | None = None, **options: Any
) -> TextbookRun:
    """`labels` stand in the model for the table's classes. `options` are those of `train`."""
    settings = textbook_options(**options)
    check_limits(table)
    used, labels = _usable_rows(table, labels or table.classes)
    eta, (X, magnified) = settings.eta or _ETA, _whole_numbers(used.values)
    sensors, order = len(used.sensors), np.arange(len(X), dtype=np.int32)

    # From zero, η only scales the weights. At ½ they stay whole, so z = 0 is exactly 0.
    weights = np.zeros((neuron_count(len(labels)), 1 + X.shape[1]))
    to_raw = 2 * eta / np.r_[1, [magnified] * sensors]
    epochs, cycle, seen = [], None, {weights.tobytes(): 0}
    passes = repeat([(X, used.targets, order)], settings.epochs or _MOST_EPOCHS)
    for number, mistakes in enumerate(Trainer(weights).run("rosenblatt", passes, 0.5), 1):
        raw = weights[:, : 1 + sensors] * to_raw
        epochs.append(Epoch(int(mistakes), [[float(f"{w:.15g}") for w in row] for row in raw]))
        if mistakes and (earlier := seen.setdefault(weights.tobytes(), number)) < number:
            cycle = cycle or (earlier, number)
        if not mistakes or (cycle and not settings.epochs):
            break

    with np.errstate(over="ignore", invalid="ignore"):  # `integer_model` refuses such readings.
        answers = winners(net_inputs(weights, X))
    del X, passes  # The largest array; rounding needs its room.
    model, different, notes = integer_model(raw, used, labels, answers, settings.ranges)
    if different:
        notes.append(
            f"Rounding to integers changes the answer to {different:,} of {len(order):,} rows, "
            "which lie at a boundary."
        )
    right = int(np.count_nonzero(answers == used.targets))
    return TextbookRun(model, eta, tuple(epochs), cycle, len(order), right, tuple(notes))


def _usable_rows(table: Table, labels: tuple[Label, ...]) -> tuple[Table, tuple[Label, ...]]:
    """The complete rows, and the classes in sorted order: of two, the first is −1."""
    usable = (table.targets >= 0) & complete_rows(table.values)
    if not (counts := np.bincount(table.targets[usable], minlength=len(labels))).all():
        raise DataError(
            f"the class {table.classes[counts.argmin()]!r} has no row with all its readings. "
            "Mend its rows, or remove it."
        )
    try:
        order = np.argsort([float(label) for label in labels])
    except ValueError:
        order = np.argsort(table.classes)
    used = replace(
        table,
        values=table.values if usable.all() else table.values[usable],
        classes=tuple(table.classes[k] for k in order),
        targets=order.argsort().astype(np.int32)[table.targets[usable]],
    )
    return used, tuple(labels[k] for k in order)


def _whole_numbers(readings: Floats) -> tuple[Floats, int]:
    """Decimal readings times a power of ten, on which floats add up as exactly as on paper.

    The bias's constant input has to grow by the same factor, but the rule keeps it at 1. Only its
    square reaches the net input, so more constant columns make up the rest of that square.
    """
    factor = 10 ** (decimal_places(readings) or 0)
    constants, missing = [], factor**2 - 1
    while missing:
        constants.append(math.isqrt(missing))
        missing -= constants[-1] ** 2
    columns = np.empty((len(readings), readings.shape[1] + len(constants)))
    scaled, rest = np.hsplit(columns, [readings.shape[1]])
    np.multiply(readings, factor, out=scaled)
    if factor > 1:
        np.rint(scaled, out=scaled)
    rest[:] = constants
    return columns, factor
