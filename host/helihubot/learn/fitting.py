"""Fits the neurons to one set of examples, by any recipe that the choice wants to try."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn import rules
from helihubot.learn.layer import Layer
from helihubot.learn.options import Options
from helihubot.learn.pruning import by_importance
from helihubot.learn.results import Curve, Rule
from helihubot.learn.rules import Floats, Indices
from helihubot.learn.units import search_units
from helihubot.model.parts import Unit

_DEFAULT_ETA = 0.1
# Without --epochs, training looks at about this many rows in all, in so many epochs.
_ROWS_TO_SEE = 100_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20
# A class is repeated until it has this share of the commonest one's examples, or this often.
_RARE = 1 / 8
_MOST_REPEATS = 16
_CELLS_AT_ONCE = 2**24


class Recipe(NamedTuple):
    rule: Rule
    margin: float
    # How many units the neurons are offered.
    units: int
    # How many of the inputs and units they keep; None for all.
    kept: int | None = None


@dataclass(frozen=True)
class Neurons:
    layer: Layer
    # A row for each neuron: w₀, then a weight for each column of the layer.
    weights: Floats
    curve: Curve

    def net_inputs(self, inputs: NDArray[np.int32]) -> Floats:
        return rules.net_inputs(self.weights, self.layer.outputs(inputs))


def repeats_by_class(targets: Indices, classes: int) -> NDArray[np.intp]:
    """How often each class's examples count, so that a rare class is not drowned."""
    counts = np.bincount(targets, minlength=classes).clip(min=1)
    return np.rint(_RARE * counts.max() / counts).clip(1, _MOST_REPEATS).astype(np.intp)


class Learner:
    """Keeps what recipes have in common: the units found so far, and earlier fits."""

    def __init__(
        self, inputs: NDArray[np.int32], targets: Indices, classes: int, options: Options
    ) -> None:
        self._inputs, self._targets = inputs, targets
        self._classes, self._options = classes, options
        self._schedule = _Schedule(targets, classes, options)
        self._orders = list(self._schedule.orders())
        self._plain = Layer.standardising(inputs)
        self._units: list[Unit] = []
        weighted = self._schedule.weighted(most=2**16)
        columns = np.ascontiguousarray(inputs[weighted].T)
        self._more_units = search_units(columns, targets[weighted], classes, options.seed)
        self._layers: dict[int, Layer] = {}
        self._fits: dict[Recipe, Neurons] = {}
        self._rankings: dict[Recipe, NDArray[np.intp]] = {}

    def fit(self, recipe: Recipe) -> Neurons:
        if recipe not in self._fits:
            layer = self._layer(recipe)
            X = layer.outputs(self._inputs)
            epochs = ([(X, self._targets, order)] for order in self._orders)
            self._fits[recipe] = self._schedule.run(recipe, layer, X, epochs)
        return self._fits[recipe]

    def fit_all(self, recipe: Recipe, inputs: NDArray[np.int32], targets: Indices) -> Neurons:
        """Fit the weights to more examples than the learner's own, in bounded memory."""
        layer = self._layer(recipe)
        schedule = _Schedule(targets, self._classes, self._options)
        parts = math.ceil(len(inputs) * layer.width / _CELLS_AT_ONCE)
        whole = layer.outputs(inputs) if parts <= 1 else None

        def batches(order: Indices) -> Iterable[_Batch]:
            if whole is not None:
                yield whole, targets, order
                return
            for rows in np.array_split(order, parts * 16):
                X = layer.outputs(inputs.take(rows, axis=0))
                yield X, targets[rows], np.arange(len(rows), dtype=np.int32)

        sample = layer.outputs(self._inputs)
        return schedule.run(recipe, layer, sample, map(batches, schedule.orders()))

    def _layer(self, recipe: Recipe) -> Layer:
        if recipe.units not in self._layers:
            self._units += islice(self._more_units, max(0, recipe.units - len(self._units)))
            units = self._units[: recipe.units]
            self._layers[recipe.units] = self._plain.with_units(units, self._inputs)
        layer = self._layers[recipe.units]
        if recipe.kept is None:
            return layer
        whole = recipe._replace(kept=None)
        if whole not in self._rankings:
            asked_for = 0 if self._options.units == "auto" else len(layer.units)
            X, weights = layer.outputs(self._inputs), self.fit(whole).weights
            self._rankings[whole] = by_importance(X, weights, spared=asked_for)
        return layer.keeping(np.sort(self._rankings[whole][: recipe.kept]))


_Batch = tuple[Floats, Indices, Indices]


class _Schedule:
    """The order in which a learning rule sees the examples, and the running of that rule."""

    def __init__(self, targets: Indices, classes: int, options: Options) -> None:
        self._options = options
        self._neurons = rules.neuron_count(classes)
        repeats = repeats_by_class(targets, classes)
        self._rows = np.arange(len(targets), dtype=np.int32)
        if repeats.max() > 1:
            self._rows = self._rows.repeat(repeats[targets])
        enough = math.ceil(_ROWS_TO_SEE / len(self._rows))
        self._epochs = options.epochs or min(max(enough, _FEWEST_EPOCHS), _MOST_EPOCHS)

    def weighted(self, most: int) -> Indices:
        return self._rows[:: math.ceil(len(self._rows) / most)]

    def orders(self) -> Iterable[Indices]:
        random = np.random.default_rng(self._options.seed)
        return (random.permutation(self._rows) for _ in range(self._epochs))

    def run(
        self, recipe: Recipe, layer: Layer, sample: Floats, epochs: Iterable[Iterable[_Batch]]
    ) -> Neurons:
        weights = np.zeros((self._neurons, 1 + layer.width), np.float32)
        total = np.zeros(weights.shape)
        eta = float(self._options.eta or _DEFAULT_ETA)
        lead = rules.wanted_lead(recipe.margin, eta, rules.squared_norms(sample).mean())
        curve = []
        for epoch, batches in enumerate(epochs):
            value = 0.0
            for X, targets, order in batches:
                if recipe.rule == "averaged":
                    value += rules.averaged_epoch(X, targets, order, weights, eta, lead, total)
                elif recipe.rule == "rosenblatt":
                    value += rules.rosenblatt_epoch(X, targets, order, weights, eta)
                else:
                    cost = self._adaline(X, targets, order, weights, epoch)
                    value += cost * len(order) / len(self._rows)
            curve.append(value)
        if recipe.rule == "averaged":
            weights = (total / (self._epochs * len(self._rows))).astype(np.float32)
        # Scaling changes no answer. A mean lead of 1 gives --min-margin one meaning for all rules.
        weights /= (
            rules.leads(rules.net_inputs(weights, sample[:: 1 + len(sample) // 1000])).mean() or 1
        )
        kind = "cost" if recipe.rule == "adaline" else "mistakes"
        return Neurons(layer, weights, Curve(kind, tuple(curve)))

    def _adaline(
        self, X: Floats, targets: Indices, order: Indices, weights: Floats, epoch: int
    ) -> float:
        eta = self._options.eta if self._options.rule == "adaline" else None
        rate = eta or rules.falling_rate(rules.squared_norms(X).max(), epoch / self._epochs)
        cost = rules.adaline_epoch(X, targets, order, weights, float(rate))
        if eta and rules.has_diverged(cost):
            raise rules.diverged(eta)
        return cost
