"""`train --textbook`: one of the two rules on the raw readings in file order, and nothing else."""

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
from helihubot.learn.rules import DEFAULT_ETA, Floats, Indices, Trainer, net_inputs, winners
from helihubot.learn.tasks.task import Task, Training, all_options_but
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.evaluation import evaluate
from helihubot.learn.validation.results import Curve
from helihubot.model.parameters import Label, neuron_count, neuron_labels
from helihubot.sections import Grid, Section, counted

_MOST_EPOCHS, _DIVERGING_EPOCHS = 100, 10
_SETTLED = 1e-7  # A fall of the cost that its printed digits no longer show.
_AT_THE_FLOOR = 1e-4  # Of a cost that starts at ½.
_HIGHEST_COST = 1e100  # The next epoch's is still a float.


class Course(NamedTuple):
    """How a rule went on the rows of `table`, epoch by epoch."""

    table: Table
    eta: float
    curve: Curve
    # Epochs × neurons × the bias, then a weight for each sensor.
    weights: Floats
    converged: bool
    verdict: str
    # Whether straight lines part the classes, where the course shows that.
    separable: bool | None = None

    def sections(self, details: bool = False) -> Iterator[Section]:
        labels, adaline = self.table.classes, self.curve.kind == "cost"
        classes = "Each class has a neuron, and the largest net input wins."
        if len(labels) == 2:
            classes = f"The class {labels[0]} is y = −1. From z = 0 up, the answer is {labels[1]}."
        title, rule, how = "Rosenblatt's rule", "η(y − ŷ)x", "on the rows in file order."
        if adaline:
            title, rule = "Adaline", "ηΣ(y − z)x"
            how = "summed over all rows. The cost is the mean of ½(y − z)² before the step."
        about = f"Δw = {rule} with η = {self.eta:g}, from zero weights, {how} {classes}"
        neurons, digits = neuron_labels(labels), 6 if adaline else 10
        several = len(neurons) > 1
        rows = [
            [f"{n}{f', {neuron}' * several}", f"{loss:,.{digits}g}"]
            + [f"{w:.{digits}g}" for w in row]
            for n, (loss, weights) in enumerate(
                zip(self.curve.values, self.weights, strict=True), 1
            )
            for neuron, row in zip(neurons, weights, strict=True)
        ]
        header = [f"Epoch{', neuron' * several}", self.curve.kind.capitalize(), "Bias"]
        yield Section(title, [about, Grid([*header, *self.table.sensors], rows)])

    def as_json(self) -> dict[str, object]:
        epochs = zip(self.curve.values, weights := self.weights.tolist(), strict=True)
        return {
            "sensors": self.table.sensors,
            "eta": self.eta,
            "epochs": [{self.curve.kind: loss, "weights": w} for loss, w in epochs],
            "weights": weights[-1],
            "converged": self.converged,
            "separable": self.separable,
            "rows": len(self.table.targets),
        }


class Diverged(DataError):
    """There is no model, but the course is worth seeing."""

    def __init__(self, course: Course) -> None:
        super().__init__(course.verdict)
        self.course = course


@dataclass(frozen=True, kw_only=True)
class TextbookTraining(Training):
    course: Course
    # How many of the rows the last weights get right.
    right: int

    def sections(self, details: bool) -> Iterator[Section]:
        rows = counted(len(self.course.table.targets), "training row")
        fit = (
            f"The last weights get {self.right:,} of the {rows} right. No rows were held out, so "
            "this says nothing of new ones."
        )
        yield from self.course.sections()
        yield Section("Result", [self.course.verdict, fit])

    def as_json(self) -> dict[str, object]:
        return self.course.as_json() | {"labels": self.model.labels, "right": self.right}


def fit(table: Table, labels: tuple[Label, ...], options: Options, _: Progress) -> TextbookTraining:
    check_limits(table)
    used, labels = _usable_rows(table, labels)
    with np.errstate(over="ignore", invalid="ignore"):  # `integer_model` refuses such readings.
        course, answers = (_adaline if options.rule == "adaline" else _rosenblatt)(used, options)
    weights = course.weights[-1]
    model, different, notes = integer_model(weights, used, labels, answers, options.ranges)
    if different:
        notes.append(
            f"Rounding to integers changes the answer to {different:,} of {len(answers):,} rows, "
            "which lie at a boundary."
        )
    right = int(np.count_nonzero(answers == used.targets))
    return TextbookTraining(
        model=model, notes=tuple(notes), cautions=tuple(notes), course=course, right=right
    )


def _rosenblatt(table: Table, options: Options) -> tuple[Course, Indices]:
    """The course, and the last weights' answers."""
    eta, (X, magnified) = options.eta or DEFAULT_ETA, _whole_numbers(table.values)
    sensors, order = len(table.sensors), np.arange(len(X), dtype=np.int32)

    # From zero, η only scales the weights. At ½ they stay whole, so z = 0 is exactly 0.
    weights = np.zeros((neuron_count(len(table.classes)), 1 + X.shape[1]))
    to_raw = 2 * eta / np.r_[1, [magnified] * sensors]
    losses, history, cycle, seen = [], [], None, {weights.tobytes(): 0}
    passes = repeat([(X, table.targets, order)], options.epochs or _MOST_EPOCHS)
    for number, mistakes in enumerate(Trainer(weights).run("rosenblatt", passes, 0.5), 1):
        losses.append(mistakes)
        history.append(
            [[float(f"{w:.15g}") for w in x] for x in weights[:, : 1 + sensors] * to_raw]
        )
        if mistakes and (earlier := seen.setdefault(weights.tobytes(), number)) < number:
            cycle = cycle or (earlier, number)
        if not mistakes or (cycle and not options.epochs):
            break

    answers = winners(net_inputs(weights, X))
    if converged := bool((answers == table.targets).all()):
        how = "left no row wrong" if mistakes else "made no mistake"
        verdict = f"The rule converged: epoch {number:,} {how}."
    elif cycle:
        verdict = (
            f"The rule did not converge, and never will: after epoch {cycle[1]:,} the weights are "
            f"as {f'after epoch {cycle[0]:,}' if cycle[0] else 'at the start'}, so the same "
            "mistakes repeat for ever. It converges wherever straight lines can part the classes, "
            "so these are not linearly separable, as with XOR. Without --textbook, training adds "
            "step units, which bend the line."
        )
    else:
        verdict = (
            f"The rule did not converge in {counted(number, 'epoch')}. That does not show whether "
            "a straight line can part the classes: a narrow gap takes many epochs. Raise --epochs, "
            "or train without --textbook, which also copes with classes that overlap."
        )
    curve, separable = Curve("mistakes", tuple(losses)), converged or (False if cycle else None)
    return Course(table, eta, curve, np.array(history), converged, verdict, separable), answers


def _adaline(table: Table, options: Options) -> tuple[Course, Indices]:
    X, sums = table.values, table.values.sum(axis=0)
    products = np.block([[len(X), sums], [sums[:, None], X.T @ X]])
    if not products.max() < _HIGHEST_COST:
        raise DataError("the readings are too large to square. Scale them down.")
    # The cost is a bowl. Along its steepest side, a step of a higher rate lands further up.
    limit = 2 / float(np.linalg.eigvalsh(products)[-1])
    eta = options.eta or float(f"{limit / 2:.0e}")
    weights = np.zeros((neuron_count(len(table.classes)), 1 + X.shape[1]))
    count = options.epochs or (_DIVERGING_EPOCHS if eta > limit else _MOST_EPOCHS)
    passes, costs, history = repeat([(X, table.targets, table.targets)], count), [], []
    for cost in Trainer(weights).run("batch adaline", passes, eta):
        costs.append(cost)
        history.append(weights.copy())
        settled = eta < limit and len(costs) > 1 and costs[-2] - cost < _SETTLED
        if cost > _HIGHEST_COST or (settled and not options.epochs):
            break

    pull = history[0].T / eta  # Σyx, as the first step began at zero.
    best = np.linalg.lstsq(products, pull, rcond=None)[0]
    floor = max((1 - np.vdot(best, pull) / (len(X) * len(weights))) / 2, 0)
    verdict = f"The cost went from {costs[0]:.4g} to {cost:.4g} in {counted(len(costs), 'epoch')}"
    if converged := bool(eta <= limit and cost - floor < _AT_THE_FLOOR):
        verdict += ", the least that any weights reach."
    elif eta > limit:
        verdict += (
            f". Adaline diverges at eta={eta:g}: each step jumps over the least cost, and lands "
            f"higher than it began. On these rows, any rate above {limit:.3g} does so. No model "
            "was saved. Lower --eta, or leave it out."
        )
    else:
        verdict += (
            f", and can fall to {floor:.4g}. Raise --epochs, or --eta up to {limit:.3g}, above "
            "which it diverges. Readings that are standardised get there far sooner."
        )
    course = Course(table, eta, Curve("cost", tuple(costs)), np.array(history), converged, verdict)
    if eta > limit:
        raise Diverged(course)
    return course, winners(net_inputs(weights, X))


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
    refuses=all_options_but("textbook", "rule", "epochs", "eta", "ranges"),
    because="is the plain rule on single raw rows in file order",
    implied={"units": 0},
)
