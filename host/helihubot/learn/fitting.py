"""Fits the neurons to a training set with given hyperparameters, and rounds them to a model."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn import rules
from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.examples import Examples, Rows
from helihubot.learn.inputs.layer import Layer, by_importance
from helihubot.learn.inputs.pool import Features
from helihubot.learn.inputs.units import MOST_EXAMPLES, search_units
from helihubot.learn.options import Options
from helihubot.learn.rules import (
    Batch,
    Floats,
    Indices,
    Rule,
    Trainer,
    check_cost,
    net_inputs,
    repeats_by_class,
    shuffled,
    squared_norms,
)
from helihubot.limits import MAX_UNITS
from helihubot.model.inference import leads
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Label, neuron_count
from helihubot.model.quantise import quantise

# Without --epochs, training looks at about this many rows in all. The averaged weights have settled
# by then, and on few rows further epochs only fit the noise.
_ROWS_TO_SEE = 40_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20
_TYPICAL_ROWS = 2000  # Enough for a mean norm or lead to within a few percent.
_CELLS_AT_ONCE = 2**20
_SLACK = 0.02  # By chance, a fit may do so much worse on its own rows than others did on new ones.


class Hyperparameters(NamedTuple):
    rule: Rule
    margin: float
    # How many units the neurons are offered.
    units: int
    # How many of the inputs and units they keep; None for all.
    kept: int | None = None
    # None for the readings, or a window's five statistics.
    features: Features | None = None
    # With any weight decay, Adaline is run to its end.
    decay: float = 0.0


class Neurons(NamedTuple):
    layer: Layer
    # A row for each neuron: w₀, then a weight for each output of the layer.
    weights: Floats
    # For each epoch, the mistakes or Adaline's cost.
    curve: tuple[float, ...]
    # What the layer's columns hold, if they came from the pool.
    features: tuple[Input, ...] | None = None


class Learner:
    """Learns from one training set, and keeps what its fits share: the units and earlier fits."""

    def __init__(
        self,
        inputs: NDArray[np.int32],
        targets: Indices,
        features: tuple[Input, ...] | None,
        classes: int,
        options: Options,
    ) -> None:
        self._inputs, self._targets, self.features = inputs, targets, features
        self._classes, self._options = classes, options
        self._rows = _oversampled(targets, classes)
        self._plain = Layer.standardising(inputs, targets)
        self._with_units: Layer | None = None
        self._fits: dict[Hyperparameters, Neurons] = {}
        self._rankings: dict[Hyperparameters, NDArray[np.intp]] = {}

    def fit(self, grid: Sequence[Hyperparameters]) -> list[Neurons]:
        """The grid may differ in rule and margin only if it keeps all inputs and units."""
        if new := [params for params in grid if params not in self._fits]:
            layer = self._layer(new[0])
            X = layer.outputs(self._inputs)
            orders = [self._rows] if new[0].decay else self._orders
            epochs = [[(X, self._targets, order)] for order in orders]
            for params in new:
                self._fits[params] = self._train(params, layer, X, epochs, len(epochs))
        return [self._fits[params] for params in grid]

    def keeping_enough(self, params: Hyperparameters, accuracy: float) -> Hyperparameters:
        """A count that gave the folds `accuracy` may cut off a needed input in this ranking."""
        while params.kept:
            layer, weights, *_ = self.fit([params])[0]
            answers = rules.winners(net_inputs(weights, layer.outputs(self._inputs)))
            if layer.width < params.kept or np.mean(answers == self._targets) > accuracy - _SLACK:
                break
            params = params._replace(kept=2 * params.kept)
        return params

    def fit_all(
        self, params: Hyperparameters, inputs: NDArray[np.int32], targets: Indices
    ) -> Neurons:
        """Fit the weights to more examples than the learner's own, in bounded memory."""
        layer, rows = self._layer(params), _oversampled(targets, self._classes)

        def batches(order: Indices) -> Iterator[Batch]:
            cells = len(order) * max(layer.width, inputs.shape[1])
            for part in np.array_split(order, math.ceil(cells / _CELLS_AT_ONCE)):
                X = layer.outputs(inputs.take(part, axis=0))
                yield X, targets.take(part), np.arange(len(part), dtype=np.int32)

        sample, epochs = layer.outputs(self._inputs), map(batches, self._shuffles(rows))
        return self._train(params, layer, sample, epochs, self._epoch_count(rows))

    @cached_property
    def _orders(self) -> list[Indices]:
        return list(self._shuffles(self._rows))

    def _epoch_count(self, rows: Indices) -> int:
        enough = math.ceil(_ROWS_TO_SEE / len(rows))
        return self._options.epochs or min(max(enough, _FEWEST_EPOCHS), _MOST_EPOCHS)

    def _shuffles(self, rows: Indices) -> Iterator[Indices]:
        random = np.random.default_rng(self._options.seed)
        return (shuffled(rows, random) for _ in range(self._epoch_count(rows)))

    def _train(
        self,
        params: Hyperparameters,
        layer: Layer,
        sample: Floats,
        epochs: Iterable[Iterable[Batch]],
        count: int,
    ) -> Neurons:
        """Run all `count` epochs. `sample` holds typical rows of their batches."""
        sample = thinned(sample, _TYPICAL_ROWS)
        if params.decay:
            batches = ((X[order], targets[order]) for X, targets, order in next(iter(epochs)))
            weights, *curve = rules.adaline_limit(
                batches, neuron_count(self._classes), params.decay
            )
        else:
            weights, curve = self._run(params, sample, epochs, count)
        # Scaling changes no answer. A mean lead of 1 gives --min-margin one meaning for all rules.
        weights /= leads(net_inputs(weights, sample)).mean() or 1
        return Neurons(layer, weights, tuple(map(float, curve)), self.features)

    def _run(
        self, params: Hyperparameters, sample: Floats, epochs: Iterable[Iterable[Batch]], count: int
    ) -> tuple[Floats, list[float]]:
        def safe_rate(X: Floats, epoch: int) -> float:
            return rules.falling_rate(squared_norms(X).max(), epoch / count)

        rule, eta = params.rule, float(self._options.eta or rules.DEFAULT_ETA)
        safe = rule == "adaline" and not self._options.eta
        lead = rules.wanted_lead(params.margin, eta, squared_norms(sample).mean())
        trainer = Trainer(np.zeros((neuron_count(self._classes), 1 + sample.shape[1]), np.float32))
        curve = []
        for loss in trainer.run(rule, epochs, safe_rate if safe else eta, lead):
            curve.append(float(loss))
            if rule == "adaline" and not safe:
                check_cost(loss, eta)
        return trainer.result(rule), curve

    def _search_units(self) -> Layer:
        rows = self._rows[:: math.ceil(len(self._rows) / MOST_EXAMPLES)]
        columns = np.ascontiguousarray(self._inputs[rows].T)
        found = search_units(columns, self._targets[rows], self._classes, self._options.seed)
        wanted = MAX_UNITS if self._options.units == "auto" else self._options.units
        return self._plain.with_units(list(islice(found, wanted)), self._inputs)

    def _layer(self, params: Hyperparameters) -> Layer:
        layer = self._plain
        if params.units:
            self._with_units = self._with_units or self._search_units()
            width = min(self._with_units.width, layer.width + params.units)
            layer = self._with_units.keeping(np.arange(width))
        if params.kept is None:
            return layer
        whole = params._replace(kept=None)
        if whole not in self._rankings:
            asked_for = 0 if self._options.units == "auto" else len(layer.units)
            X, weights = layer.outputs(self._inputs), self.fit([whole])[0].weights
            self._rankings[whole] = by_importance(X, weights, spared=asked_for)
        return layer.keeping(np.sort(self._rankings[whole][: params.kept]))


def to_model(
    neurons: Neurons,
    examples: Examples,
    labels: tuple[Label, ...],
    min_margin: float,
    held: Rows | None = None,
) -> Model:
    """The `held` examples have no part in its limits for frozen sensors."""
    intercept, coef, unit_coef = neurons.layer.unfold(neurons.weights)
    model = quantise(
        sensors=examples.sensors,
        labels=labels,
        centres=neurons.layer.centres,
        coef=coef,
        intercept=intercept,
        units=neurons.layer.units,
        unit_coef=unit_coef,
        min_margin=min_margin,
        window=examples.window,
        rate_hz=examples.table.rate_hz,
        inputs=neurons.features,
    )
    return examples.with_run_limits(model, held)


def _oversampled(targets: Indices, classes: int) -> Indices:
    """The examples of one epoch, with the rare ones repeated."""
    rows, repeats = np.arange(len(targets), dtype=np.int32), repeats_by_class(targets, classes)
    return rows.repeat(repeats[targets]) if repeats.max() > 1 else rows
