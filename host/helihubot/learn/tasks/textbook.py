"""`train --textbook`: Rosenblatt's rule on the raw readings in file order, and nothing else."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows
from helihubot.learn.conversion import decimal_places, integer_model
from helihubot.learn.inputs.examples import check_limits
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats, Trainer, net_inputs, winners
from helihubot.learn.tasks.task import Task, Training, all_options_but
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.evaluation import evaluate
from helihubot.model.parameters import Label, neuron_count
from helihubot.sections import Grid, Section, counted

_ETA = 0.1
_MOST_EPOCHS = 100


class Epoch(NamedTuple):
    mistakes: int
    # A row for each neuron: the bias, then a weight for each sensor.
    weights: list[list[float]]


@dataclass(frozen=True, kw_only=True)
class TextbookTraining(Training):
    eta: float
    epochs: tuple[Epoch, ...]
    # The first two epochs that ended with the same weights, despite mistakes. 0 is the start.
    cycle: tuple[int, int] | None
    rows: int
    # How many of them the last weights get right.
    right: int

    @property
    def converged(self) -> bool:
        return self.right == self.rows

    def sections(self, details: bool) -> Iterator[Section]:
        labels = self.model.label_texts
        classes = "Each class has a neuron, and the largest net input wins."
        if len(labels) == 2:
            classes = f"The class {labels[0]} is y = −1. From z = 0 up, the answer is {labels[1]}."
        rule = f"Δw = η(y − ŷ)x with η = {self.eta:g}, from zero weights, on the rows in file order"
        fit = (
            f"The last weights get {self.right:,} of the {counted(self.rows, 'training row')} "
            "right. No rows were held out, so this says nothing of new ones."
        )
        yield Section("Rosenblatt's rule", [f"{rule}. {classes}", self._epochs()])
        yield Section("Result", [self._verdict(), fit])

    def _epochs(self) -> Grid:
        neurons = self.model.neuron_labels
        several = len(neurons) > 1
        rows = [
            [
                f"{number}{f', {neuron}' * several}",
                f"{epoch.mistakes:,}",
                *(f"{w:.10g}" for w in row),
            ]
            for number, epoch in enumerate(self.epochs, 1)
            for neuron, row in zip(neurons, epoch.weights, strict=True)
        ]
        return Grid(
            [f"Epoch{', neuron' * several}", "Mistakes", "Bias", *self.model.sensor_names], rows
        )

    def _verdict(self) -> str:
        count = len(self.epochs)
        if self.converged:
            how = "made no mistake" if not self.epochs[-1].mistakes else "left no row wrong"
            return f"The rule converged: epoch {count:,} {how}."
        if self.cycle:
            earlier, later = self.cycle
            return (
                f"The rule did not converge, and never will: after epoch {later:,} the weights "
                f"are as {f'after epoch {earlier:,}' if earlier else 'at the start'}, so the same "
                "mistakes repeat for ever. It converges wherever straight lines can part the "
                "classes, so these are not linearly separable, as with XOR. Without --textbook, "
                "training adds step units, which bend the line."
            )
        return (
            f"The rule did not converge in {counted(count, 'epoch')}. That does not show whether a "
            "straight line can part the classes: a narrow gap takes many epochs. Raise --epochs, "
            "or train without --textbook, which also copes with classes that overlap."
        )

    def as_json(self) -> dict[str, object]:
        return {
            "sensors": self.model.sensor_names,
            "labels": self.model.labels,
            "eta": self.eta,
            "epochs": [epoch._asdict() for epoch in self.epochs],
            "weights": self.epochs[-1].weights,
            "converged": self.converged,
            "separable": self.converged or (False if self.cycle else None),
            "rows": self.rows,
            "right": self.right,
        }


def fit(table: Table, labels: tuple[Label, ...], options: Options, _: Progress) -> TextbookTraining:
    check_limits(table)
    used, labels = _usable_rows(table, labels)
    eta, (X, magnified) = options.eta or _ETA, _whole_numbers(used.values)
    sensors, order = len(used.sensors), np.arange(len(X), dtype=np.int32)

    # From zero, η only scales the weights. At ½ they stay whole, so z = 0 is exactly 0.
    weights = np.zeros((neuron_count(len(labels)), 1 + X.shape[1]))
    to_raw = 2 * eta / np.r_[1, [magnified] * sensors]
    epochs, cycle, seen = [], None, {weights.tobytes(): 0}
    passes = repeat([(X, used.targets, order)], options.epochs or _MOST_EPOCHS)
    for number, mistakes in enumerate(Trainer(weights).run("rosenblatt", passes, 0.5), 1):
        raw = weights[:, : 1 + sensors] * to_raw
        epochs.append(Epoch(int(mistakes), [[float(f"{w:.15g}") for w in row] for row in raw]))
        if mistakes and (earlier := seen.setdefault(weights.tobytes(), number)) < number:
            cycle = cycle or (earlier, number)
        if not mistakes or (cycle and not options.epochs):
            break

    with np.errstate(over="ignore", invalid="ignore"):  # `integer_model` refuses such readings.
        answers = winners(net_inputs(weights, X))
    del X, passes  # The largest array; rounding needs its room.
    model, different, notes = integer_model(raw, used, labels, answers, options.ranges)
    if different:
        notes.append(
            f"Rounding to integers changes the answer to {different:,} of {len(order):,} rows, "
            "which lie at a boundary."
        )
    right = int(np.count_nonzero(answers == used.targets))
    return TextbookTraining(
        model=model,
        notes=tuple(notes),
        cautions=tuple(notes),
        eta=eta,
        epochs=tuple(epochs),
        cycle=cycle,
        rows=len(order),
        right=right,
    )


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


TEXTBOOK = Task(
    fit=fit,
    evaluate=evaluate,
    made=lambda model: False,  # Its models are ordinary classifiers.
    refuses=all_options_but("textbook", "epochs", "eta", "ranges"),
    because="is the plain rule on single raw rows in file order",
    implied={"rule": "rosenblatt", "units": 0},
)
