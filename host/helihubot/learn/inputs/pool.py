"""Draws thousands of candidate inputs for a window, and computes them for a sample of windows."""

import copy
import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.errors import DataError
from helihubot.learn.inputs.budget import Budget, Charges
from helihubot.learn.inputs.copies import warped
from helihubot.learn.inputs.examples import Examples, Rows
from helihubot.learn.inputs.forward import Prices, forward_selection
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats, Indices, repeats_by_class
from helihubot.limits import MAX_WINDOW_INPUTS
from helihubot.model.features import pattern_responses, pool_features
from helihubot.model.inputs import KINDS, all_inputs, band_inputs, fits, part_inputs
from helihubot.model.parameters import NO_WINDOW, Input
from helihubot.model.patterns import TAPS

# Inputs are chosen on about so many windows at most, and on fewer if they hold so many readings.
_MOST_WINDOWS, _MOST_READINGS, _FEWEST_PER_CLASS = 2000, 8_000_000, 20
# Copies make up for few windows: so many in all, and of each at most.
_COPIES_IN_ALL, _MOST_COPIES = 600, 8
# Each filter gives a count over the window at two thresholds, and one over each half.
_FILTERS, _HALVES = 600, ((0, 1), (0, 1), (0, 2), (1, 2))
_MOST_OF_A_KIND = 1200  # Parts, and bands.
_PAIRS = 12  # Sums and differences of two sensors.
_STEP_RATIO = 1.35
_DECAY, _DECAY_OF_BANDS = 0.2, 0.01
_STATISTIC = -1
_READINGS_AT_ONCE = 2**22


class Features(NamedTuple):
    """A way to choose from the pool."""

    most: int
    # Whether shifted and stretched copies of the windows take part.
    copies: bool = False
    # Only the statistics and the bands of this segment; 0 for all features.
    segment: int = 0
    # The step units to leave room for.
    units: int = 0

    @property
    def decay(self) -> float:
        """Patterns are noisy and redundant; a tone shows as a small gap between two bands."""
        return _DECAY_OF_BANDS if self.segment else _DECAY


class Sample(NamedTuple):
    values: NDArray[np.int32]
    targets: Indices
    # What the columns hold; None for the readings, or a window's five statistics.
    inputs: tuple[Input, ...] | None


class Pool:
    """What one example gave, its copies and any threshold, serves only those who may see it.

    Nothing is computed until features are asked for.
    """

    def __init__(self, examples: Examples, rows: Rows, options: Options) -> None:
        self._examples, self._window = examples, examples.window or NO_WINDOW
        self._random, self._options = np.random.default_rng(options.seed), options
        most = min(_MOST_WINDOWS, _MOST_READINGS // (examples.span * len(examples.sensors)))
        targets = examples.targets[rows]
        chances = np.maximum(most / len(rows), _FEWEST_PER_CLASS / np.bincount(targets).clip(min=1))
        # The examples in the pool.
        self.rows = rows[self._random.random(len(rows)) < chances[targets]]
        self.copies = min(_MOST_COPIES, _COPIES_IN_ALL // len(rows)) * (len(rows) <= most)
        self._chosen: dict[tuple[bytes, Features], list[int]] = {}

    def sample(
        self, rows: Rows, seen: Rows, features: Features | None, *, with_copies: bool = False
    ) -> Sample:
        """`rows`, in the features that are chosen by the evidence of `seen` alone."""
        if not features:
            return Sample(self._examples.inputs[rows], self._examples.targets[rows], None)
        # Among many windows every count is tried, and the smaller ones start the largest.
        most = features.most if self.copies else MAX_WINDOW_INPUTS
        longest = features._replace(most=most, units=0)
        if (key := (seen.tobytes(), longest)) not in self._chosen:
            self._chosen[key] = self._choose(seen, longest)
        columns = self._leaving_room(self._chosen[key][: features.most], features.units)
        at, targets = self._positions(rows, with_copies and features.copies)
        values = self._candidates.values.take(columns, axis=1).take(at, axis=0)
        return Sample(values, targets, tuple(self._candidates.inputs[column] for column in columns))

    @cached_property
    def _budget(self) -> Budget:
        return Budget(self._examples, self._options)

    def _choose(self, rows: Rows, features: Features) -> list[int]:
        """Inputs within the budget, the best first, by the evidence of `rows` alone."""
        pool, (at, targets) = self._candidates, self._positions(rows, features.copies)
        repeats = repeats_by_class(targets, len(self._examples.table.classes))[targets]
        unseen = np.append(~np.isin(self.rows, rows), False)
        prices = pool.prices._replace(
            first=np.where(unseen[pool.origins], np.inf, pool.prices.first)
        )
        eligible, X = np.arange(len(pool.inputs)), pool.floats
        if features.segment:
            eligible = np.flatnonzero(np.isin(pool.segments, (features.segment, _STATISTIC)))
            prices, X = Prices(*(x[eligible] for x in prices)), X.take(eligible, axis=1)
        budget = copy.copy(self._budget)
        taken = forward_selection(
            X.take(at.repeat(repeats), axis=0),
            targets.repeat(repeats),
            prices,
            features.most,
            features.decay,
            lambda column: budget.buy(pool.charges(eligible[column])),
        )
        return eligible[taken].tolist()  # type: ignore[no-any-return]

    def _leaving_room(self, columns: list[int], units: int) -> list[int]:
        """The first of these inputs, as many as the budget holds beside so many step units."""
        budget, inputs = (
            self._budget,
            [self._candidates.inputs[column] for column in columns or [0]],
        )
        if columns and not (units or budget.stated):
            return columns
        counts = range(1, len(inputs) + 1)
        count = bisect(counts, False, key=lambda n: not budget.holds(inputs[:n], units))
        if not count and budget.stated:
            raise DataError(
                f"no such model with a window of {self._window.size} readings fits in "
                f"{budget.stated} KB of heap. Raise --heap-kb, or shorten the window."
            )
        return columns[: count or 1] or [0]

    def values_of(self, rows: Rows, inputs: Sequence[Input]) -> NDArray[np.int32]:
        """These inputs for any examples, in the pool or not."""
        sensors = self._examples.sensors
        batches = math.ceil(len(rows) * self._window.size * len(sensors) / _READINGS_AT_ONCE)
        windows = map(self._windows, np.array_split(rows, batches))
        return np.concatenate([pool_features(x, sensors, inputs) for x in windows])

    def _positions(self, rows: Rows, copies: bool) -> tuple[Rows, Indices]:
        rounds = np.arange(1 + self.copies * copies)
        at = np.searchsorted(self.rows, rows) + len(self.rows) * rounds[:, None]
        return at.ravel(), np.tile(self._examples.targets[rows], len(rounds))

    def _windows(self, rows: Rows) -> NDArray[np.int32]:
        size = self._window.size
        every = np.lib.stride_tricks.sliding_window_view(self._examples.fixed, size, axis=0)
        return np.ascontiguousarray(every[self._examples.ends[rows] + 1 - size])

    @cached_property
    def _candidates(self) -> "_Candidates":
        sensors, window, random = self._examples.sensors, self._window, self._random
        windows, inputs = self._windows(self.rows), all_inputs(len(sensors), window)
        for kind in (part_inputs(len(sensors), window), band_inputs(len(sensors), window)):
            some = np.sort(random.permutation(len(kind))[:_MOST_OF_A_KIND])
            inputs += [kind[k] for k in some if fits(kind[k], sensors, window)]
        origins = [-1] * len(inputs)
        for pattern, origin in self._patterns(windows):
            inputs.append(pattern)
            origins.append(origin)
        copies = [warped(windows, random) for _ in range(self.copies)]
        values = pool_features(np.concatenate([windows, *copies]), sensors, inputs)
        segments = np.array([x.segment for x in inputs])
        segments[: self._examples.inputs.shape[1]] = _STATISTIC
        floats = (values - values[0]).astype(np.float32)  # Near zero, to keep their digits.
        budget = self._budget
        charges = cache(lambda column: budget.charges(inputs[column]))
        prices = _prices(inputs, budget)
        return _Candidates(inputs, np.array(origins), segments, prices, charges, values, floats)

    def _patterns(self, windows: NDArray[np.int32]) -> Iterator[tuple[Input, int]]:
        """Each with the window whose response gave its threshold."""
        random, sensors, longest = (
            self._random,
            self._examples.sensors,
            (self._window.size - 2) // 8,
        )
        if longest < 1:
            return
        ladder = np.geomspace(1, longest, 1 + math.ceil(math.log(longest, _STEP_RATIO)))
        alone = [Input(j, "pattern", taps=TAPS[0], step=1) for j in range(len(sensors))]
        paired = [
            replace(alone[j], other=k, factor=sign * 10 ** (sensors[j].places - sensors[k].places))
            for pair in random.permutation(list(combinations(range(len(sensors)), 2)))[:_PAIRS]
            for j, k in [sorted(pair.tolist(), key=lambda j: -sensors[j].places)]
            for sign in (1, -1)
        ]
        alone, paired = ([x for x in s if fits(x, sensors, self._window)] for s in (alone, paired))
        if not alone:
            return
        filters = [
            replace(signals[int(which * len(signals))], taps=TAPS[taps], step=step)
            for signals, which, taps, step in zip(
                [alone, paired or alone] * (_FILTERS // 2),
                random.random(_FILTERS),
                random.integers(len(TAPS), size=_FILTERS),
                random.choice(ladder.round().astype(int), _FILTERS).tolist(),
                strict=True,
            )
        ]
        origins = random.integers(len(windows), size=_FILTERS).tolist()
        responses = pattern_responses(windows[origins], sensors, filters)
        places = random.random((_FILTERS, len(_HALVES))).tolist()
        for pattern, origin, response, own in zip(filters, origins, responses, places, strict=True):
            # A sensor at rest gives zeros, which would be most of a short take's thresholds.
            moving = response[response != 0] if response.any() else response
            for (part, parts), place in zip(_HALVES, own, strict=True):
                threshold = int(moving[int(place * len(moving))])
                fields: Any = vars(pattern) | {"part": part, "parts": parts, "threshold": threshold}
                yield Input(**fields), origin  # Thrice as quick as `replace`.


class _Candidates(NamedTuple):
    inputs: list[Input]
    # For each input: the position in `Pool.rows` that its threshold came from, or -1.
    origins: NDArray[np.intp]
    segments: NDArray[np.intp]
    prices: Prices
    charges: Callable[[int], Charges]
    # A row for each window of `Pool.rows`, then the same for each round of copies.
    values: NDArray[np.int32]
    floats: Floats


def _prices(inputs: list[Input], budget: Budget) -> Prices:
    members: dict[object, list[int]] = {}
    for column, x in enumerate(inputs):
        shared = KINDS[x.statistic].family, x.sensor, x.other, x.factor, x.step, x.segment
        members.setdefault(shared, []).append(column)
    prices = Prices(np.empty(len(inputs), np.intp), *np.empty((2, len(inputs)), np.float32))
    for group, own in enumerate(members.values()):
        first, last = inputs[own[0]], inputs[own[-1]]
        prices.groups[own], prices.first[own] = group, budget.price(first)
        prices.later[own] = budget.price(first, after=last)
    return prices
