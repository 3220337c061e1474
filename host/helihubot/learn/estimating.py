"""From a table with numbers to integer models that estimate them, and the choice among those."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows, thinned
from helihubot.learn.inputs.examples import Examples, Rows, examples_of, named_ranges
from helihubot.learn.inputs.glitches import sound_readings
from helihubot.learn.options import Options
from helihubot.learn.ramps import LINE_DECAYS, RAMP_DECAYS, Net, bent_lines, line
from helihubot.learn.rules import Floats
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.folds import Folds
from helihubot.model.model import Model
from helihubot.model.quantise import quantise_estimator
from helihubot.sections import counted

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
# holds better on another day; ramps must gain half of it.
_ALLOWANCE = 0.1
_LONGEST_GLITCH = 2  # Rows. A far number that lasts longer, as at a stop, is real.


class Estimation:
    """Candidates are numbered: straight lines, then bent ones, each from the weakest decay."""

    def __init__(self, table: Table, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self.examples, self.numbers = examples, numbers = _examples(table, options)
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
        gains = errors[errors[:lines].sum(axis=1).argmin()] - errors[bent]
        pays = gains.sum() > max(_by_chance(gains), _allowance(errors[bent].sum()) / 2)
        return bent if pays or forced else straight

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
        return np.c_[np.ones(len(rows)), (self.examples.inputs[rows] - self._centres) * self._gains]

    def _targets(self, rows: Rows) -> Floats:
        return np.asarray((self.numbers[rows] - self._means) / self._spreads)


def decay_of(choice: int) -> float:
    return (*LINE_DECAYS, *RAMP_DECAYS)[choice]


def _strongest_as_good(errors: Floats) -> int:
    totals = errors.sum(axis=1)
    best = totals.argmin()
    room = np.minimum(_by_chance(errors - errors[best]), _allowance(totals[best]))
    return int(np.flatnonzero(totals <= totals[best] + room)[-1])


def _by_chance(differences: Floats) -> Floats:
    """The standard error of their sum over the folds."""
    folds = differences.shape[-1]
    return np.asarray(differences.std(axis=-1) * folds / math.sqrt(max(1, folds - 1)))


def _allowance(error: float) -> float:
    return _ALLOWANCE * min(error, abs(1 - error))


def _examples(table: Table, options: Options) -> tuple[Examples, Floats]:
    """A classifier's examples, as if of one class, that end at a sound number; and the numbers."""
    assert table.numbers is not None
    names = table.number_names
    table = replace(table, classes=("numbers",), targets=np.zeros(len(table.values), np.int32))
    ranges = named_ranges(options.ranges or {}, (*table.sensors, *names))
    own = {name: ranges.pop(name) for name in names if name in ranges}
    examples = examples_of(table, replace(options, ranges=ranges))
    table = examples.table
    assert table.numbers is not None
    given = complete_rows(table.numbers)
    if not given[examples.ends].any():
        raise DataError(f"no usable row has a number for each of {', '.join(names)}. Fill them in.")
    sound, cautions = _sound_numbers(table, given, own)
    kept, notes = sound[examples.ends], [*examples.notes, *cautions]
    if lacking := np.count_nonzero(~given[examples.ends]):
        notes.append(f"Left out {lacking:,} {examples.noun} without a number.")
    ends = examples.ends[kept]
    for name, column in zip(names, table.numbers[ends].T, strict=True):
        if not (len(column) and np.ptp(column)):
            raise DataError(f"{name!r} never varies, so there is nothing to estimate. Record more.")
    return replace(
        examples,
        inputs=examples.inputs[kept],
        targets=examples.targets[kept],
        ends=ends,
        left_out=examples.left_out[sound[examples.left_out]],
        notes=tuple(notes),
        cautions=(*examples.cautions, *cautions),
    ), table.numbers[ends]


def _sound_numbers(
    table: Table, given: NDArray[np.bool_], ranges: dict[str, tuple[float, float]]
) -> tuple[NDArray[np.bool_], list[str]]:
    """The rows whose numbers pass the rule for readings, and a word on the others."""
    assert table.numbers is not None
    as_sensors = replace(table, values=table.numbers, sensors=table.number_names)
    odd = given & ~sound_readings(as_sensors, given, ranges).rows
    runs = np.cumsum(~odd)
    odd &= np.bincount(runs, odd)[runs] <= _LONGEST_GLITCH
    for name, (low, high) in ranges.items():
        column = table.numbers[:, table.number_names.index(name)]
        odd |= (column < low) | (column > high)
    if not odd.any():
        return given, []
    example = ", ".join(f"{x:.10g}" for x in table.numbers[odd.argmax()])
    return given & ~odd, [
        f"Left out {counted(odd.sum(), 'row')} whose number lies far from the others, such as "
        f"{example}. If that is real, state the column's range with --range."
    ]
