"""From a table with numbers to integer models that estimate them, and the choice among those."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from helihubot.data.table import Table
from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.examples import Examples, Rows
from helihubot.learn.inputs.numbers import offers
from helihubot.learn.options import Options
from helihubot.learn.ramps import LINE_DECAYS, RAMP_DECAYS, Net, bent_lines, line
from helihubot.learn.rules import Floats
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.folds import Folds
from helihubot.model.model import Model
from helihubot.model.parameters import Input
from helihubot.model.quantise import quantise_estimator

_RAMPS = 56  # Few of them outlast the decay; starting from 24 costs 0.005 of R².
# The ramps' weights that 8,000 instructions of a Cortex-M0 leave room for beside 24 sensors, and
# what each sensor fewer frees.
_WEIGHTS, _USUAL_SENSORS, _WEIGHTS_A_SENSOR = 270, 24, 7
# In whole ranges of the number for the whole range of an input. With rounding, 1/1024 of an input's
# range then moves it by less than a hundredth of its own.
_STEEPEST = 7.5
# Ramps learn from so many rows at most, in a fold and in the end. That fixes their few weights.
_ROWS_IN_A_FOLD, _ROWS_IN_THE_END = 4000, 20_000
_ROWS_AT_ONCE = 2**16
# Of the error, or of what is explained if that is less. Stronger decay may lose so much, since it
# holds better on another day; ramps and further inputs must gain half of it.
_ALLOWANCE = 0.1


class Estimation:
    """Candidates are numbered: straight lines, then bent ones, each from the weakest decay."""

    def __init__(
        self, examples: Examples, inputs: list[Input], options: Options, progress: Progress
    ) -> None:
        assert examples.table.numbers is not None
        self.examples, self.inputs = examples, inputs
        self._options, self._progress = options, progress
        self.numbers = numbers = examples.table.numbers[examples.ends]
        self.folds = Folds(examples, options)
        sample = examples.inputs[self.folds.sample].astype(float)
        self._centres = np.rint(sample.mean(axis=0))
        # Not the standard deviation, which a long tail would set. Normal readings give the same.
        spreads = np.abs(sample - np.median(sample, axis=0)).mean(axis=0) * math.sqrt(math.pi / 2)
        self._gains = 1 / np.where(spreads > 0, spreads, np.inf)
        self._means, self._spreads = numbers.mean(axis=0), numbers.std(axis=0)
        self._ends = numbers.min(axis=0), numbers.max(axis=0)
        widths = np.ptp(examples.inputs, axis=0) * self._gains
        self._diagonal = np.ptp(numbers, axis=0) / self._spreads / widths.clip(min=1)[:, None]
        self.nets = [self._candidates(fold) for fold in range(self.folds.count)]
        # Candidates × folds: their shares of 1 − R².
        self.errors = np.array([self._errors(*x) for x in enumerate(self.nets)]).T

    def choice(self, without: int | None = None) -> int:
        """The simplest candidate that does as well as any, in all folds or in all but one."""
        lines, forced = len(LINE_DECAYS), self._options.units not in ("auto", 0)
        if not self.nets:
            return lines + 1 if forced else 0
        errors = self.errors if without is None else np.delete(self.errors, without, axis=1)
        errors = errors * len(self.nets) / errors.shape[1]
        straight = _strongest_as_good(errors[:lines])
        if len(errors) == lines:
            return straight
        bent = lines + _strongest_as_good(errors[lines:])
        return bent if forced or _pays(errors[bent], _least(errors[:lines])) else straight

    def fit_all(self, choice: int) -> Model:
        self._progress("Fitting all rows")
        rows = np.arange(len(self.examples))
        net = next(islice(self._fits(rows, _ROWS_IN_THE_END), choice, None))
        return self.model_of(net, None)

    def model_of(self, net: Net, held: Rows | None) -> Model:
        """The `held` examples have no part in its limits for frozen sensors."""
        examples, count = self.examples, len(self._means)
        net = net.without_idle(self._inputs(thinned(self.folds.sample, _ROWS_IN_A_FOLD)))
        weights = net.weights.T * np.r_[1, self._gains]
        weights[:count] *= self._spreads[:, None]
        weights[:count, 0] += self._means
        model = quantise_estimator(
            sensors=examples.sensors,
            names=examples.table.number_names,
            ranges=list(zip(*self._ends, strict=True)),
            centres=self._centres,
            weights=weights,
            ramp_weights=net.ramp_weights * self._spreads,
            window=examples.window,
            rate_hz=examples.table.rate_hz,
            inputs=self.inputs,
        )
        return examples.with_run_limits(model, held)

    def _candidates(self, fold: int) -> list[Net]:
        self._progress("Comparing straight and bent lines")
        return list(self._fits(self.folds.training(fold), _ROWS_IN_A_FOLD))

    def _fits(self, rows: Rows, most_for_ramps: int) -> Iterator[Net]:
        parts = np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE))
        both = (np.c_[self._inputs(part), self._targets(part)] for part in parts)
        products, width = sum(x.T @ x for x in both), 1 + len(self._gains)
        xx, xy = np.split(np.asarray(products)[:width], [width], axis=1)
        yield from (line(xx, xy, decay) for decay in LINE_DECAYS)
        if ramps := _RAMPS if self._options.units == "auto" else self._options.units:
            random = np.random.default_rng(self._options.seed)
            rows = np.sort(random.permutation(rows)[:most_for_ramps])
            X, Y = (x.astype(np.float32) for x in (self._inputs(rows), self._targets(rows)))
            spare = max(0, _USUAL_SENSORS - len(self.examples.sensors))
            most = max(_WEIGHTS + spare * _WEIGHTS_A_SENSOR, 4 * ramps)
            yield from bent_lines(X, Y, ramps, most, _STEEPEST * self._diagonal, self._options.seed)

    def _errors(self, fold: int, nets: list[Net]) -> list[float]:
        sample = self.folds.sample
        held = sample[self.folds.numbers[sample] == fold]
        X, Y = self._inputs(held), self._targets(held)
        ends = [(end - self._means) / self._spreads for end in self._ends]
        squares = (np.sum((net.outputs(X).clip(*ends) - Y) ** 2) for net in nets)
        return [x / (len(sample) * Y.shape[1]) for x in squares]

    def _inputs(self, rows: Rows) -> Floats:
        standardised = (self.examples.inputs[rows] - self._centres) * self._gains
        return np.column_stack([np.ones(len(rows)), standardised])

    def _targets(self, rows: Rows) -> Floats:
        return np.asarray((self.numbers[rows] - self._means) / self._spreads)


def best_estimation(table: Table, options: Options, progress: Progress) -> Estimation:
    """The window and its inputs are chosen by straight lines, which are quick."""
    ramps = _RAMPS if options.units == "auto" else options.units
    lines = replace(options, units=0)
    tried = (Estimation(*x, lines, progress) for x in offers(table, options, 1 + ramps))
    best = next(tried)
    for other in tried:
        if other.nets and best.nets and _pays(_least(other.errors), _least(best.errors)):
            best = other
    return Estimation(best.examples, best.inputs, options, progress) if ramps else best


def decay_of(choice: int) -> float:
    return (*LINE_DECAYS, *RAMP_DECAYS)[choice]


def _strongest_as_good(errors: Floats) -> int:
    totals = errors.sum(axis=1)
    best = totals.argmin()
    room = np.minimum(_by_chance(errors - errors[best]), _allowance(totals[best]))
    return int(np.flatnonzero(totals <= totals[best] + room)[-1])


def _least(errors: Floats) -> Floats:
    return np.asarray(errors[errors.sum(axis=1).argmin()])


def _pays(dearer: Floats, cheaper: Floats) -> bool:
    """Each has an error for each fold."""
    chance = _by_chance(cheaper - dearer) if len(cheaper) == len(dearer) else 0
    return bool(cheaper.sum() - dearer.sum() > max(chance, _allowance(dearer.sum()) / 2))


def _by_chance(differences: Floats) -> Floats:
    """The standard error of their sum over the folds."""
    folds = differences.shape[-1]
    return np.asarray(differences.std(axis=-1) * folds / math.sqrt(max(1, folds - 1)))


def _allowance(error: float) -> float:
    return _ALLOWANCE * min(error, abs(1 - error))
