"""Learns what is familiar: a few prototypes of each class, and how far from them is too far."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot import limits
from helihubot.jit import compiled_in_place
from helihubot.learn.arrays import thinned
from helihubot.learn.rules import Floats, Indices
from helihubot.model.inputs import look_up
from helihubot.model.parameters import Input, Novelty, Prototype, Sensor, Window
from helihubot.model.stages.novelty import prototype_table
from helihubot.shared import perceptron_bands
from helihubot.shared.perceptron_novelty import SLACK, STEPS, judge

Integers = NDArray[np.int32]

# Held-out takes come from one sitting, and so understate how a machine or a person varies. No
# width is below this share of an input's size. Twice as much catches a tenth fewer faults.
_DRIFT = 0.1
# Any one input may be off by so many such shares, lest a very steady machine alarm on a new day.
_DRIFTS_ALLOWED = 4
# For each class. Fewer merge a machine's states, and more make room for rare faults among the
# healthy rows. Choosing the number for each data set did no better.
_PROTOTYPES = 4
_EXAMPLES_PER_PROTOTYPE = 8  # Anything from 4 to 16 does as well.
MOST_TERMS = 160  # Prototypes × inputs: a tenth of the instructions that an answer may take.
_MOST_EXAMPLES, _ROUNDS = 2000, 10  # They only bound the time of k-means.


class NoveltyFit(NamedTuple):
    novelty: Novelty
    # For each example, by prototypes that never saw its fold: its distance, and the nearest class.
    distances: Integers
    nearest: Indices
    least_limit: int


class Drift:
    """How far each input may move between sittings, however steady it was in training."""

    def __init__(
        self,
        inputs: Sequence[Input],
        sensors: Sequence[Sensor],
        window: Window | None,
        readings: Integers,
    ) -> None:
        sample = thinned(readings, 50 * _MOST_EXAMPLES)
        spreads = np.abs(sample - sample.mean(axis=0)).mean(axis=0)
        self._sizes = np.zeros(len(inputs))
        self._relative = np.array([x.statistic in ("spread", "roughness") for x in inputs])
        for j, x in enumerate(inputs):
            kind, source = look_up(x, sensors, window)
            if x.statistic == "band":  # The logarithm of a square.
                self._sizes[j] = 2 * perceptron_bands.STEPS / math.log(2)
            elif x.taps:  # A count of places in the window.
                self._sizes[j] = source.window.size / 6
            elif not self._relative[j]:
                self._sizes[j] = source.sensor.reading(spreads[x.sensor]) / kind.scale(source).step

    def around(self, centres: Floats) -> Floats:
        return _DRIFT * np.where(self._relative, centres, self._sizes)


def fit_novelty(
    values: Integers,
    targets: Indices,
    folds: NDArray[np.integer],
    drift: Drift,
    false_alarms: float,
    *,
    own_class: bool = False,
    training: Sequence[NDArray[np.integer]] = (),
) -> NoveltyFit:
    """`training` has the examples to learn from while each fold is held out; by default all others.

    With `own_class`, an example's distance is from its own class and not from the nearest.
    """
    classes, scored = int(targets.max()) + 1, folds >= 0
    splits = []
    for fold in np.unique(folds[scored]):
        held = np.flatnonzero(folds == fold)
        seen = training[fold] if training else np.flatnonzero(folds != fold)
        # A class that only this fold has would be new for no fault of the limit.
        splits.append((np.r_[seen, held[~np.isin(targets[held], targets[seen])]], held))

    count = min(_PROTOTYPES, MOST_TERMS // values[0].size // classes)
    distances, nearest = np.zeros(len(values), np.int32), targets.copy()
    for seen, held in splits:
        prototypes = _prototypes(values[seen], targets[seen], count, drift)
        found = _distances(prototypes, values[held], classes)
        nearest[held] = found.argmin(axis=1)
        distances[held] = found[np.arange(len(held)), (targets if own_class else nearest)[held]]
    prototypes = _prototypes(values, targets, count, drift)
    drifts = max((drift.around(np.array(x.centres, float)) / x.widths).max() for x in prototypes)
    least = max(1, round(_DRIFTS_ALLOWED * min(drifts, 1) * STEPS) - SLACK) ** 2
    limit = limit_for(distances[scored], false_alarms, least)
    novelty = Novelty(tuple(range(values.shape[1])), prototypes, limit)
    return NoveltyFit(novelty, distances, nearest, least)


def limit_for(distances: Integers, false_alarms: float, least: int) -> int:
    """What a fresh example passes at most that often, as far as so many examples can tell."""
    rank = min(len(distances), math.ceil((len(distances) + 1) * (1 - false_alarms)))
    return max(least, int(np.sort(distances)[rank - 1]) if rank else 0)


def _prototypes(
    values: Integers, targets: Indices, count: int, drift: Drift
) -> tuple[Prototype, ...]:
    """At most `count` for each class."""
    found = []
    for label in np.unique(targets).tolist():
        own = thinned(values[targets == label], _MOST_EXAMPLES).astype(float)
        mean, clusters = own.mean(axis=0), min(count, len(own) // _EXAMPLES_PER_PROTOTYPE)
        members = _k_means((own - mean) / (own.std(axis=0) + drift.around(mean) + 1), clusters)
        centres = members @ own / members.sum(axis=1, keepdims=True)
        # Unlike a variance, the mean absolute deviation is hardly widened by a few outliers.
        deviations = np.abs(own - centres[members.argmax(axis=0)]).sum(axis=0)
        spreads = deviations * math.sqrt(math.pi / 2) / max(1, len(own) - len(centres))
        widths = np.maximum(spreads, drift.around(centres)).clip(1, limits.MAX_WIDTH)
        rows = (np.rint(x).astype(int).tolist() for x in (centres, widths))
        found += [Prototype(label, tuple(c), tuple(w)) for c, w in zip(*rows, strict=True)]
    return tuple(found)


def _k_means(points: Floats, count: int) -> Floats:
    """Clusters × points, 1 for a member. They grow by halving the widest, so chance has no part."""
    clusters, scatter = np.zeros(len(points), np.intp), (points**2).sum(axis=1)
    for new in range(1, count):
        own = clusters == np.bincount(clusters, scatter).argmax()
        centred = points[own] - points[own].mean(axis=0)
        widest = centred @ centred[(centred**2).sum(axis=1).argmax()]
        for _ in range(_ROUNDS):  # Towards the first principal component.
            widest = centred @ (centred.T @ widest / (np.abs(widest).max() or 1))
        clusters[np.flatnonzero(own)[widest > 0]] = new
        for half in (own & (clusters == new), own & (clusters != new)):
            if half.any():
                scatter[half] = ((points[half] - points[half].mean(axis=0)) ** 2).sum(axis=1)
    for _ in range(_ROUNDS):
        members = (clusters == np.unique(clusters)[:, None]).astype(float)
        centres = members @ points / members.sum(axis=1, keepdims=True)
        clusters = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    return np.asarray(clusters == np.unique(clusters)[:, None], float)


def _distances(prototypes: tuple[Prototype, ...], values: Integers, classes: int) -> Integers:
    """Examples × classes, by the board's arithmetic."""
    columns = range(values.shape[1])
    table = prototype_table(prototypes, columns, classes, limit=0, alarm=classes + 1)
    scores = np.empty((len(values), classes), np.int32)
    _judge_rows(np.array(table, np.int32), np.ascontiguousarray(values), scores)
    return -scores


@compiled_in_place
def _judge_rows(table: Any, values: Any, scores: Any) -> None:
    for row in range(len(values)):
        judge(table, values[row], scores[row], 0)
