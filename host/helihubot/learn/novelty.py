"""Learns what is familiar: a few prototypes of each class, and how far from them is too far."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot import limits
from helihubot.jit import compiled_in_place
from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.examples import Rows
from helihubot.learn.rules import Floats, Indices
from helihubot.model.inputs import look_up
from helihubot.model.parameters import Input, Prototype, Sensor, Window
from helihubot.model.stages.novelty import prototype_table
from helihubot.shared import perceptron_bands
from helihubot.shared.perceptron_novelty import SLACK, STEPS, judge

Integers = NDArray[np.int32]

# Held-out takes come from one sitting, and so understate how a machine or a person varies. No
# width is below this share of an input's size. Twice as much catches a tenth fewer faults.
_DRIFT = 0.1
# Any one input may be off by so many such shares, lest a very steady machine alarm on a new day.
_DRIFTS_ALLOWED = 4
# For each class. Four merge a machine's speeds, and more make room for rare faults among the
# healthy rows.
_PROTOTYPES = 8
_EXAMPLES_PER_PROTOTYPE = 8  # Anything from 4 to 16 does as well.
# A quiet state gets narrow widths of its own, if it has many more examples than this to show them.
_WEIGHT_OF_COMMON_WIDTHS = 30
# Of the usual change in a turned copy. The largest then stays in the slack, and raises no limit.
_SWAY = 1.2
_MOST_TERMS = 300  # Prototypes × inputs: eight for three axes, and a sixth of an answer's time.
_MOST_EXAMPLES, _ROUNDS = 2000, 10  # They only bound the time of k-means.


class Fit(NamedTuple):
    prototypes: tuple[Prototype, ...]
    # Copies × examples: the distance from those prototypes, and from ones that never saw its fold.
    distances: Integers
    held_out: Integers
    # For each example as it was recorded, the nearest class while it was held out.
    nearest: Indices
    least_limit: int

    def limit(self, folds: NDArray[np.integer], false_alarms: float) -> int:
        """By the examples with a fold from 0 up, less the fold that raises it most.

        One odd take would otherwise hide every fault. The healthy examples still have to pass.
        """
        numbers = np.unique(folds[folds >= 0])
        rest = [(folds >= 0) & (folds != k) for k in numbers] if len(numbers) > 1 else [folds >= 0]
        robust = min(_passed_by(false_alarms, self.held_out[:, own]) for own in rest)
        return max(robust, self.own_limit(false_alarms))

    def own_limit(self, false_alarms: float) -> int:
        """The limit if fresh examples were just like those that were learned."""
        return max(self.least_limit, _passed_by(false_alarms, self.distances))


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
            elif not self._relative[j]:
                self._sizes[j] = source.sensor.reading(spreads[x.sensor]) / kind.scale(source).step

    def around(self, centres: Floats) -> Floats:
        return _DRIFT * np.where(self._relative, centres, self._sizes)


def fit_novelty(
    values: Integers, targets: Indices, splits: Sequence[tuple[Rows, Rows]], drift: Drift
) -> Fit:
    """`values` are copies × examples × inputs, first as recorded; `splits` seen and held out."""
    classes = int(targets.max()) + 1
    count = prototypes_each(values.shape[2], classes)
    held_out = np.zeros((*values.shape[:2], classes), np.int32)
    for seen, held in splits:
        # A class that only this fold has would be new for no fault of the limit.
        seen = np.r_[seen, held[~np.isin(targets[held], targets[seen])]]
        prototypes = _prototypes(values[:, seen], targets[seen], count, drift)
        held_out[:, held] = _distances(prototypes, values[:, held], classes)
    prototypes = _prototypes(values, targets, count, drift)
    drifts = max((drift.around(np.array(x.centres, float)) / x.widths).max() for x in prototypes)
    least = max(1, round(_DRIFTS_ALLOWED * min(drifts, 1) * STEPS) - SLACK) ** 2
    distances = _distances(prototypes, values, classes).min(axis=2)
    return Fit(prototypes, distances, held_out.min(axis=2), held_out[0].argmin(axis=1), least)


def prototypes_each(inputs: int, classes: int) -> int:
    return max(1, min(_PROTOTYPES, _MOST_TERMS // inputs // classes))


def _passed_by(share: float, distances: Integers) -> int:
    """What a fresh example passes at most that often, as far as so many can tell, in any copy."""
    count = distances.shape[1]
    return int(np.sort(distances)[:, min(count, math.ceil((count + 1) * (1 - share))) - 1].max())


def _prototypes(
    values: Integers, targets: Indices, count: int, drift: Drift
) -> tuple[Prototype, ...]:
    """At most `count` for each class. Copies widen their example's prototype, and get no other."""
    found = []
    for label in np.unique(targets).tolist():
        copies = values[:, thinned(np.flatnonzero(targets == label), _MOST_EXAMPLES)].astype(float)
        own = copies[0]
        mean, clusters = own.mean(axis=0), min(count, len(own) // _EXAMPLES_PER_PROTOTYPE)
        scales = own.std(axis=0) + drift.around(mean) + (copies[-1] - own).std(axis=0) + 1
        members = _k_means((own - mean) / scales, clusters)
        sizes = members.sum(axis=1, keepdims=True)
        centres = members @ own / sizes
        # Unlike a variance, the mean absolute deviation is hardly widened by a few outliers.
        deviations = members @ np.abs(own - centres[members.argmax(axis=0)])
        common = deviations.sum(axis=0) / max(1, len(own) - len(centres))
        spreads = deviations + _WEIGHT_OF_COMMON_WIDTHS * common
        spreads *= math.sqrt(math.pi / 2) / (sizes - 1 + _WEIGHT_OF_COMMON_WIDTHS)
        sways = _SWAY * np.sqrt(members @ (copies[-1] - own) ** 2 / sizes)
        widths = np.hypot(np.maximum(spreads, drift.around(centres)), sways).clip(
            1, limits.MAX_WIDTH
        )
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
    """Copies × examples × classes, by the board's arithmetic."""
    rows = np.ascontiguousarray(values).reshape(-1, values.shape[2])
    table = prototype_table(prototypes, range(rows.shape[1]), classes, limit=0, alarm=classes + 1)
    scores = np.empty((len(rows), classes), np.int32)
    _judge_rows(np.array(table, np.int32), rows, scores)
    return -scores.reshape(len(values), -1, classes)


@compiled_in_place
def _judge_rows(table: Any, values: Any, scores: Any) -> None:
    for row in range(len(values)):
        judge(table, values[row], scores[row], 0)
