"""The whole way from examples to an integer model, and its cross-validation.

Each held-out fold is scored by a model that was chosen and fitted without it. The choice for that
model holds out the other folds in turn, so a learner that lacks two folds serves both of them, and
the learners that lack one also make the choice for the final model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.choosing import Trial, choose
from helihubot.learn.examples import Examples, Rows, any_in_window
from helihubot.learn.fitting import Learner, Neurons, Recipe
from helihubot.learn.folds import apart_from, deal
from helihubot.learn.options import Options
from helihubot.learn.repeats import copied_rows
from helihubot.learn.ties import Outcome
from helihubot.model.integer import Model
from helihubot.model.parts import Label
from helihubot.model.quantise import quantise

Progress = Callable[[str], None]

# Units are searched, and recipes compared, on at most about this many examples.
_SAMPLE_FOR_UNITS = 20_000
_SAMPLE_FOR_WEIGHTS = 10_000
_SAMPLE_PER_CLASS = 200
# With very many inputs the sample is smaller, to bound time and memory.
_SAMPLE_CELLS, _LEAST_SAMPLE = 2_000_000, 4000
# With fewer examples, holding some out would say nothing.
_FEWEST_TO_HOLD_OUT = 10


@dataclass(frozen=True)
class Fitted:
    model: Model
    recipe: Recipe
    outcomes: list[Outcome]
    neurons: Neurons


class Procedure:
    def __init__(
        self, examples: Examples, labels: tuple[Label, ...], options: Options, progress: Progress
    ) -> None:
        self.examples, self._labels, self._options = examples, labels, options
        self._progress = progress
        copies = any_in_window(copied_rows(examples.fixed), examples.ends, examples.span)
        # A copy under a label of its own is all that this class has.
        originals = np.bincount(examples.targets[~copies], minlength=len(labels))
        self.originals = np.flatnonzero(~copies | (originals == 0)[examples.targets]).astype(
            np.int32
        )
        self._folds = np.full(len(examples), -1, np.int8)
        self._folds[self.originals], self.whole_takes = self._deal(self.originals)
        self.sample = self._thin(self.originals)
        self._learners: dict[bytes, Learner] = {}

    @cached_property
    def fold_count(self) -> int:
        """0 if there are too few examples to hold any out."""
        if len(self.originals) < _FEWEST_TO_HOLD_OUT:
            return 0
        count = int(self._folds.max()) + 1
        return count if all(self._can_learn(self.training(fold)) for fold in range(count)) else 0

    def held_out(self, fold: int) -> Rows:
        return np.flatnonzero(self._folds == fold).astype(np.int32)

    def training(self, fold: int) -> Rows:
        """The part of the sample that may be learned from while `fold` is held out."""
        rows = self.sample[self._folds[self.sample] != fold]
        return self._apart(rows, self.held_out(fold)) if self.examples.window else rows

    def fit_without(self, fold: int) -> Fitted:
        rows = self.training(fold)
        recipe, outcomes = self._choose(rows, f"Scoring fold {fold + 1} of {self.fold_count}")
        neurons = self._learner(rows).fit([recipe])[0]
        return Fitted(self._quantise(neurons), recipe, outcomes, neurons)

    def fit_all(self) -> Fitted:
        examples = self.examples
        recipe, outcomes = self._choose(self.sample, "Choosing the model")
        self._progress(f"Fitting all {len(examples):,} {examples.noun}")
        learner = self._learner(self.sample)
        if len(self.sample) == len(examples):
            neurons = learner.fit([recipe])[0]
        else:
            neurons = learner.fit_all(recipe, examples.inputs, examples.targets)
        return Fitted(self._quantise(neurons), recipe, outcomes, neurons)

    def _choose(self, rows: Rows, stage: str) -> tuple[Recipe, list[Outcome]]:
        folds = self._folds[rows]
        if len(rows) < len(self.sample) and len(np.unique(folds)) < 2:
            folds = self._deal(rows)[0]  # Of two folds one is held out, so cut up the other.
        splits = [(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]
        splits = [(self._apart(seen, unseen), unseen) for seen, unseen in splits]
        splits = [(seen, unseen) for seen, unseen in splits if self._can_learn(seen)]
        if not splits or len(self.originals) < _FEWEST_TO_HOLD_OUT:
            splits = [(rows, rows)]  # All that is left to ask is which recipe fits at all.
        inputs, targets = self.examples.inputs, self.examples.targets
        trials = [Trial(self._learner(seen), inputs[new], targets[new]) for seen, new in splits]
        return choose(trials, len(self._labels), self._options, lambda: self._progress(stage))

    def _learner(self, rows: Rows) -> Learner:
        key = rows.tobytes()
        if key not in self._learners:
            inputs, targets = self.examples.inputs[rows], self.examples.targets[rows]
            self._learners[key] = Learner(inputs, targets, len(self._labels), self._options)
        return self._learners[key]

    def _deal(self, rows: Rows) -> tuple[NDArray[np.int8], bool]:
        examples = self.examples
        which = rows if len(rows) < len(examples) else slice(None)  # Spares copies of big data.
        ends, hop = examples.ends[which], examples.window.hop if examples.window else None
        return deal(examples.targets[which], examples.table.takes[ends], ends, hop)

    def _apart(self, rows: Rows, held: Rows) -> Rows:
        if not self.examples.window:
            return rows
        ends = self.examples.ends
        return rows[apart_from(ends[held], ends[rows], self.examples.span)]

    def _can_learn(self, rows: Rows) -> bool:
        return len(rows) > 0 and bool(np.ptp(self.examples.targets[rows]))

    def _thin(self, rows: Rows) -> Rows:
        most = _SAMPLE_FOR_WEIGHTS if self._options.units == 0 else _SAMPLE_FOR_UNITS
        most = min(most, max(_LEAST_SAMPLE, _SAMPLE_CELLS // self.examples.inputs.shape[1]))
        if len(rows) <= most:
            return rows
        targets = self.examples.targets[rows]
        chances = np.maximum(most / len(rows), _SAMPLE_PER_CLASS / np.bincount(targets))
        draws = np.random.default_rng(self._options.seed).random(len(rows), np.float32)
        return rows[draws < chances.astype(np.float32).take(targets)]

    def _quantise(self, neurons: Neurons) -> Model:
        intercept, coef, unit_coef = neurons.layer.unfold(neurons.weights)
        return quantise(
            sensors=self.examples.sensors,
            labels=self._labels,
            centres=neurons.layer.centres,
            coef=coef,
            intercept=intercept,
            units=neurons.layer.units,
            unit_coef=unit_coef,
            min_margin=self._options.min_margin,
            window=self.examples.window,
            rate_hz=self.examples.table.rate_hz,
        )
