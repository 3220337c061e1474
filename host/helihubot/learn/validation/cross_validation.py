"""Nested cross-validation of the whole way from examples to an integer model.

Each held-out fold is scored by a model that was chosen and fitted without it. The choice for that
model holds out the other folds in turn, so a learner that lacks two folds serves both of them, and
the learners that lack one also make the choice for the final model.
"""

import copy
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.fitting import Learner, Neurons, to_model
from helihubot.learn.inputs.copies import rotations, turned
from helihubot.learn.inputs.examples import Examples, Rows, any_in_window
from helihubot.learn.inputs.padding import answers_despite_padding
from helihubot.learn.inputs.pool import Features, Pool
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats
from helihubot.learn.validation.evaluation import confusion_of
from helihubot.learn.validation.folds import Folds
from helihubot.learn.validation.results import MarginTrade
from helihubot.learn.validation.scores import Evaluation
from helihubot.learn.validation.selection import Score, Search, Split, select, select_features
from helihubot.model.features import bridged, encode, refused
from helihubot.model.inference import Answers, leads
from helihubot.model.model import Model
from helihubot.model.parameters import Label
from helihubot.model.ranges import fit_sensors, widened
from helihubot.model.stages.order import model_cost
from helihubot.shared.perceptron_net import UNKNOWN

Progress = Callable[[str], None]
Choice = tuple[Score, list[Score]]

_MARGINS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
# Among fewer, some threshold on some statistic always fits by chance.
_FEWEST_WINDOWS_FOR_UNITS = 40
_MOST_ROWS_PER_FOLD = 20_000  # All folds together then fix an accuracy to a few tenths of a point.


class HeldOut(NamedTuple):
    """Each scored example, fold after fold, with its answer before any minimum margin."""

    examples: Rows
    targets: NDArray[np.int32]
    answers: NDArray[np.int8]
    # Its net input for each class, where 1 is the average lead, and its fold.
    scores: Floats
    folds: NDArray[np.int8]
    # For each class, how many more were left out of training, and are refused by the model.
    refused: NDArray[np.int64]
    # Those that any fold's model used.
    sensors: list[int]

    def evaluation(self, examples: Examples, min_margin: float = 0.0) -> Evaluation:
        out_of_range = int(np.count_nonzero(self.answers == UNKNOWN) + self.refused.sum())
        confusion, noun = self._confusion(min_margin), examples.noun.removesuffix("s")
        return Evaluation(examples.table.classes, confusion, out_of_range, noun)

    def margin_trades(self, min_margin: float) -> Iterator[MarginTrade]:
        for margin in sorted({*_MARGINS, min_margin}):
            confusion = self._confusion(margin)
            total, right, unknown = confusion.sum(), confusion.trace(), confusion[:, -1].sum()
            counts = right, total - right - unknown, unknown
            yield MarginTrade(margin, *(float(count / total) for count in counts))

    def _confusion(self, min_margin: float) -> NDArray[np.int64]:
        answers = np.where(leads(self.scores) < min_margin, UNKNOWN, self.answers)
        confusion = confusion_of(self.targets, answers, len(self.refused))
        confusion[:, -1] += self.refused
        return confusion


class Fitted(NamedTuple):
    model: Model
    neurons: Neurons
    chosen: Score
    tried: list[Score]


class CrossValidation:
    """`labels` stand in the model for the table's classes. `progress` often hears of the stage."""

    def __init__(
        self,
        examples: Examples,
        labels: tuple[Label, ...],
        options: Options,
        progress: Progress,
    ) -> None:
        self.examples, self.folds = examples, Folds(examples, options)
        self._labels, self._options, self._progress = labels, options, progress
        self._pool = Pool(examples, self.folds.sample, options)
        self._learners: dict[tuple[bytes, Features | None], Learner] = {}
        self._choices: dict[int | None, Choice] = {}
        self._feature_choices: dict[int | None, Choice] = {}

    def with_folds(self, folds: Folds) -> "CrossValidation":
        """It shares the pool and the learners, which do not depend on the folds."""
        other = copy.copy(self)
        other.folds, other._choices, other._feature_choices = folds, {}, {}
        return other

    def predict(self, only: Collection[int] | None = None) -> HeldOut | None:
        """Answer each fold, or `only` some, by a model that never saw it. None if too few."""
        examples, parts = self.examples, []
        folds = [self.folds.held_out(fold) for fold in range(self.folds.count)]
        if not folds:
            return None
        sensors: set[int] = set()
        refusals = np.zeros(len(self._labels))
        share = 1.0 if examples.window else _MOST_ROWS_PER_FOLD / np.mean(list(map(len, folds)))
        for fold, held in enumerate(folds):
            if only is not None and fold not in only:
                continue
            if share < 1:
                held = np.sort(np.random.default_rng(0).choice(held, int(share * len(held)), False))
            model = self.fit_without(fold)
            answers, scores = answers_of(model, examples, self.folds.training(fold), held)
            refusals += _refusals(model, examples, self.folds.left_out(fold))
            sensors.update(model.used_sensors)
            parts.append((held, examples.targets[held], answers, scores, self.folds.numbers[held]))
        scored, targets, answers, scores, numbers = map(np.concatenate, zip(*parts, strict=True))
        due = np.ceil(refusals * min(share, 1)).astype(np.int64)
        return HeldOut(scored, targets, answers, scores, numbers, due, sorted(sensors))

    def turned_accuracy(self, degrees: float, classes: int) -> float:
        """On the held-out windows of the first `classes`, each turned about an axis of its own."""
        rows = self._pool.rows[self.examples.targets[self._pool.rows] < classes]
        examples, random, rights = self.examples, np.random.default_rng(0), []
        steps = np.array([x.reading(1) for x in examples.sensors])
        for fold in range(self.folds.count):
            if len(held := np.intersect1d(self.folds.held_out(fold), rows)):
                turns = rotations(np.full(len(held), degrees), random)
                windows = turned(self._pool.windows(held), examples.sensors, turns)
                covered = (examples.ends[held, None] - np.arange(examples.span)).ravel()
                given = answers_despite_padding(
                    self.fit_without(fold),
                    np.concatenate(windows.swapaxes(1, 2)) * steps,
                    held.repeat(examples.span),
                    examples.padding[covered],
                )
                rights += [given.classes.reshape(len(held), -1)[:, -1] == examples.targets[held]]
        return float(np.concatenate(rights).mean()) * (1 - examples.share_left_out)

    def fit_without(self, fold: int) -> Model:
        """A choice of its own, made and fitted without `fold`."""
        neurons = self._neurons(self.folds.training(fold), self.choice(fold)[0])
        return self._model(neurons, self.folds.held_out(fold))

    def fit(self, rows: Rows) -> Model:
        """The final choice, fitted to `rows` alone."""
        return self._model(self._neurons(rows, self.choice()[0]))

    def fit_all(self) -> Fitted:
        examples, (chosen, tried) = self.examples, self.choice()
        self._progress(f"Fitting all {len(examples):,} {examples.noun}")
        neurons = self._neurons(self.folds.sample, chosen, slice(None))
        return Fitted(self._model(neurons), neurons, chosen, tried)

    def choice(self, without: int | None = None) -> Choice:
        """The chosen candidate and all that were tried, by all folds or `without` one."""
        if without not in self._choices:
            self._choices[without] = self._choose(without)
        return self._choices[without]

    def feature_choice(self, without: int | None, *, always: bool = False) -> Choice:
        """The first step of `choice` for a window: the statistics, or features from the pool."""
        if always or without not in self._feature_choices:
            pairs = self.folds.splits(np.intersect1d(self._seen(without), self._pool.rows))
            # With nothing to hold out, statistics may fit by chance. Gestures need their order.
            always |= pairs[0][0] is pairs[0][1] or self._options.events
            tried: list[Score] = []
            search = partial(self._search, pairs, without, tried)
            tilt, stated = self._pool.tilt, self._options.tilt != "auto"
            tilts = (tilt,) if stated or not tilt else (tilt, tilt / 2, 0)
            always |= stated and tilt > 0  # Only drawn inputs learn from copies.
            chosen = select_features(search, self.examples.span, tilts, always=always)
            self._feature_choices[without] = chosen, tried
        return self._feature_choices[without]

    def _choose(self, without: int | None) -> Choice:
        rows, options = self._seen(without), self._options
        if self.examples.window and (first := self.feature_choice(without))[0].params.features:
            return first
        tried: list[Score] = []
        chosen = select(self._search(self.folds.splits(rows), without, tried, None))
        if options.heap_kb:
            model = self._model(self._neurons(rows, chosen))
            if model_cost(model).heap_bytes > 1024 * options.heap_kb:
                return self.feature_choice(without, always=True)
        return chosen, tried

    def _seen(self, without: int | None) -> Rows:
        return self.folds.sample if without is None else self.folds.training(without)

    def _search(
        self,
        pairs: list[tuple[Rows, Rows]],
        without: int | None,
        tried: list[Score],
        features: Features | None,
    ) -> Search:
        options = self._options
        few = self.examples.window and len(self.examples) < _FEWEST_WINDOWS_FOR_UNITS
        if few and options.units == "auto":
            options = replace(options, units=0)
        splits = [
            Split(self._learner(seen, features), *trials[:2])
            for seen, new in pairs
            if len((trials := self._pool.trials(new, seen, features)).targets)
        ]
        stage = "Choosing the model"
        if without is not None:
            stage = f"Scoring fold {without + 1} of {self.folds.count}"
        tick = partial(self._progress, stage)
        return Search(splits, features, len(self._labels), options, tick, tried)

    def _neurons(self, rows: Rows, chosen: Score, fitted_to: Rows | slice | None = None) -> Neurons:
        """Inputs and units that were found in `rows`, with weights for those or for `fitted_to`."""
        examples, features = self.examples, chosen.params.features
        everything = rows if fitted_to is None else fitted_to
        targets = examples.targets[everything]
        rows = np.intersect1d(rows, self._pool.rows) if features else rows
        learner = self._learner(rows, features)
        params = learner.keeping_enough(chosen.params, chosen.accuracy)
        if len(rows) == len(targets) or (features and self._pool.copies > 1):
            return learner.fit([params])[0]
        if not (features and learner.features):
            return learner.fit_all(params, examples.inputs[everything], targets)
        rows, rounds = np.arange(len(examples))[everything], (None, features)
        inputs = np.concatenate([self._pool.values_of(rows, learner.features, x) for x in rounds])
        return learner.fit_all(params, inputs, np.tile(targets, len(rounds)))

    def _learner(self, rows: Rows, features: Features | None) -> Learner:
        if (key := (rows.tobytes(), features)) not in self._learners:
            sample = self._pool.sample(rows, features)
            self._learners[key] = Learner(*sample, len(self._labels), self._options)
        return self._learners[key]

    def _model(self, neurons: Neurons, held: Rows | None = None) -> Model:
        return to_model(neurons, self.examples, self._labels, self._options.min_margin, held)


def answers_of(
    model: Model, examples: Examples, seen: Rows, held: Rows
) -> tuple[NDArray[np.int8], Floats]:
    """The answers to `held`, and each class's net input, from a model that knows only `seen`."""
    answers, scores = _answers_at(model, examples, examples.ends[held])
    answers[_out_of_range(model, examples, seen, held)] = UNKNOWN
    lacking = len(model.labels) - len(model.weights)
    return answers, np.pad(scores / model.scale, ((0, 0), (lacking, 0)))


def _answers_at(model: Model, examples: Examples, ends: Rows) -> Answers:
    """For the examples that end at these rows, without a minimum margin."""
    rows = examples.rows_up_to(ends)
    # A window starts anew after each gap and with each take.
    stretches = rows - np.arange(len(rows)) + examples.table.takes[rows]
    # The table's gaps are bridged, so those that are left must stay.
    window = model.window and replace(model.window, max_bridged=0)
    unguarded = replace(model, min_margin=0, window=window) if window or model.min_margin else model
    values, padding = examples.table.values[rows], examples.padding[rows]
    given = answers_despite_padding(unguarded, values, stretches, padding, scores=True)
    due = np.searchsorted(rows, ends)
    return Answers(given.classes[due], given.scores[due])


def _refusals(model: Model, examples: Examples, ends: Rows) -> NDArray[np.intp]:
    """How many of each class it refuses. A glitch of a sensor that it ignores does no harm."""
    if len(ends):
        ends = ends[_answers_at(model, examples, ends).classes == UNKNOWN]
    return np.bincount(examples.table.targets[ends], minlength=len(model.labels))


def _out_of_range(model: Model, examples: Examples, seen: Rows, held: Rows) -> NDArray[np.bool_]:
    """The examples that the range check would refuse if it had been set by the seen ones alone."""
    names, values = examples.table.sensors, examples.table.values
    checked = [j for j in model.used_sensors if names[j] not in examples.stated]
    if not checked:
        return np.zeros(len(held), bool)
    known = values[examples.rows_of(seen)].take(checked, axis=1)
    sensors = fit_sensors(known, [names[j] for j in checked], None, examples.window)
    sensors = tuple(
        widened(x, examples.reaches[j], examples.span)
        for j, x in zip(checked, sensors, strict=True)
    )
    rows = examples.rows_of(held)
    outside = np.zeros(len(values), bool)
    outside[rows] = refused(encode(values[rows].take(checked, axis=1), sensors), sensors)
    if examples.window:
        outside &= ~bridged(outside, examples.table.takes, examples.window)
    return any_in_window(outside, examples.ends[held], examples.span)
