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
from helihubot.learn.inputs.copies import Windows, rotations, turned, warped, widest_tilt
from helihubot.learn.inputs.examples import Examples, Rows
from helihubot.learn.inputs.forward import Prices, forward_selection
from helihubot.learn.options import Options
from helihubot.learn.rules import Indices, repeats_by_class
from helihubot.model.features import pattern_responses, pool_features
from helihubot.model.inputs import KINDS, all_inputs, band_inputs, fits, part_inputs
from helihubot.model.parameters import NO_WINDOW, Input
from helihubot.model.patterns import TAPS

# Inputs are chosen on about so many windows at most, and on fewer if they hold so many readings.
_MOST_WINDOWS, _MOST_READINGS, _FEWEST_PER_CLASS = 2000, 8_000_000, 20
# Copies in all, for each of the most windows; and of any one. With half as many, a model
# from one person loses a point or two on the next.
_COPIES_IN_ALL, _MOST_COPIES = 2.5, 30
_COPIES_PER_TRIAL = 4  # Fewer will do to judge by than to learn from.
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
    # Whether copies at another pace and strength take part; and up to what angle they are turned.
    warped: bool = False
    tilt: float = 0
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
        self.copies = int(np.clip(_COPIES_IN_ALL * most // len(self.rows), 1, _MOST_COPIES))
        self.tilt = widest_tilt(examples.table.sensors, options)
        self._chosen: dict[tuple[bytes, Features], list[int]] = {}
        self._copied: dict[tuple[bool, float], NDArray[np.int32]] = {}

    def sample(self, rows: Rows, features: Features | None) -> Sample:
        """What to learn from: `rows` and their copies, in features that are chosen by them."""
        if not features:
            return Sample(self._examples.inputs[rows], self._examples.targets[rows], None)
        columns, (at, targets) = self._columns(rows, features), self._positions(rows, features)
        values = self._with_copies(features).take(columns, axis=1).take(at, axis=0)
        return Sample(values, targets, tuple(self._candidates.inputs[column] for column in columns))

    def trials(self, rows: Rows, seen: Rows, features: Features | None) -> Sample:
        """What to judge by, in the features that `seen` chose: `rows` as they were recorded, and
        windows then in further rounds as another day might give them.
        """
        examples = self._examples
        if not examples.window:
            return self.sample(rows, None)
        at = np.flatnonzero(np.isin(self.rows, rows))
        if features:
            values = self._drawn_trials.take(self._columns(seen, features), axis=2)
        else:
            values = self._plain_trials
        return Sample(np.concatenate(values[:, at]), examples.targets[self.rows[at]], None)

    def values_of(
        self, rows: Rows, inputs: Sequence[Input], copied_as: Features | None = None
    ) -> NDArray[np.int32]:
        """These inputs for any examples, in the pool or not; or else for a copy of each."""
        sensors, random = self._examples.sensors, np.random.default_rng(self._options.seed)
        batches = math.ceil(len(rows) * self._window.size * len(sensors) / _READINGS_AT_ONCE)
        windows = map(self.windows, np.array_split(rows, batches))
        copies = (self._copy(x, copied_as, random) if copied_as else x for x in windows)
        return np.concatenate([pool_features(x, sensors, inputs) for x in copies])

    def windows(self, rows: Rows) -> Windows:
        size = self._window.size
        every = np.lib.stride_tricks.sliding_window_view(self._examples.fixed, size, axis=0)
        return np.ascontiguousarray(every[self._examples.ends[rows] + 1 - size])

    def _copy(self, windows: Windows, how: Features, random: np.random.Generator) -> Windows:
        turns = rotations(random.uniform(0, how.tilt, len(windows)), random)
        windows = warped(windows, random, self._options.events) if how.warped else windows
        return turned(windows, self._examples.sensors, turns)

    def _with_copies(self, features: Features) -> NDArray[np.int32]:
        """All candidates: a row for each window of the pool, then the same for each round."""
        inputs, values = self._candidates.inputs, self._candidates.values
        if (key := (features.warped, features.tilt)) not in self._copied:
            rounds = [values]
            if any(key):
                rounds.append(self.values_of(np.tile(self.rows, self.copies), inputs, features))
            self._copied[key] = np.concatenate(rounds)
        return self._copied[key]

    def _positions(self, rows: Rows, features: Features) -> tuple[Rows, Indices]:
        rounds = np.arange(len(self._with_copies(features)) // len(self.rows))
        at = np.searchsorted(self.rows, rows) + len(self.rows) * rounds[:, None]
        return at.ravel(), np.tile(self._examples.targets[rows], len(rounds))

    def _trials(self, inputs: Sequence[Input]) -> NDArray[np.int32]:
        """Rounds × windows of the pool × inputs. After the first round the tilt is the widest."""
        sensors, random = self._examples.sensors, np.random.default_rng([self._options.seed, 1])
        rounds = [recorded := self.windows(self.rows)]
        for _ in range(math.ceil(self.copies / _COPIES_PER_TRIAL)):
            turns = rotations(np.full(len(recorded), self.tilt), random)
            rounds.append(turned(warped(recorded, random, self._options.events), sensors, turns))
        values = pool_features(np.concatenate(rounds), sensors, inputs)
        return values.reshape(len(rounds), len(recorded), -1)

    @cached_property
    def _plain_trials(self) -> NDArray[np.int32]:
        return self._trials(all_inputs(len(self._examples.sensors), self._window))

    @cached_property
    def _drawn_trials(self) -> NDArray[np.int32]:
        return self._trials(self._candidates.inputs)

    def _columns(self, seen: Rows, features: Features) -> list[int]:
        if (key := (seen.tobytes(), features)) not in self._chosen:
            self._chosen[key] = self._leaving_room(self._choose(seen, features), features.units)
        return self._chosen[key]

    @cached_property
    def _budget(self) -> Budget:
        return Budget(self._examples, self._options)

    def _choose(self, rows: Rows, features: Features) -> list[int]:
        """Inputs within the budget, the best first, by the evidence of `rows` alone."""
        pool, (at, targets) = self._candidates, self._positions(rows, features)
        repeats = repeats_by_class(targets, len(self._examples.table.classes))[targets]
        unseen = np.append(~np.isin(self.rows, rows), False)
        prices = pool.prices._replace(
            first=np.where(unseen[pool.origins], np.inf, pool.prices.first)
        )
        eligible, values = np.arange(len(pool.inputs)), self._with_copies(features)
        if features.segment:
            eligible = np.flatnonzero(np.isin(pool.segments, (features.segment, _STATISTIC)))
            prices, values = Prices(*(x[eligible] for x in prices)), values.take(eligible, axis=1)
        X = values.take(at.repeat(repeats), axis=0)
        budget = copy.copy(self._budget)
        taken = forward_selection(
            np.subtract(X, X[0].copy(), out=X).astype(np.float32),  # Near zero, to keep digits.
            targets.repeat(repeats),
            prices,
            features.most,
            features.decay,
            lambda column: budget.buy(pool.charges(eligible[column])),
        )
        return eligible[taken].tolist()  # type: ignore[no-any-return]

    def _leaving_room(self, columns: list[int], units: int) -> list[int]:
        """The first of these inputs, as many as the budget holds beside so many step units."""
        budget, inputs = self._budget, [self._candidates.inputs[k] for k in columns or [0]]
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

    @cached_property
    def _candidates(self) -> "_Candidates":
        sensors, window, random = self._examples.sensors, self._window, self._random
        windows, inputs = self.windows(self.rows), all_inputs(len(sensors), window)
        for kind in (part_inputs(len(sensors), window), band_inputs(len(sensors), window)):
            some = np.sort(random.permutation(len(kind))[:_MOST_OF_A_KIND])
            inputs += [kind[k] for k in some if fits(kind[k], sensors, window)]
        origins = [-1] * len(inputs)
        for pattern, origin in self._patterns(windows):
            inputs.append(pattern)
            origins.append(origin)
        values = pool_features(windows, sensors, inputs)
        segments = np.array([x.segment for x in inputs])
        segments[: self._examples.inputs.shape[1]] = _STATISTIC
        budget = self._budget
        charges = cache(lambda column: budget.charges(inputs[column]))
        prices = _prices(inputs, budget)
        return _Candidates(inputs, np.array(origins), segments, prices, charges, values)

    def _patterns(self, windows: NDArray[np.int32]) -> Iterator[tuple[Input, int]]:
        """Each with the window whose response gave its threshold."""
        random, sensors = self._random, self._examples.sensors
        if (longest := (self._window.size - 2) // 8) < 1:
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
    # A row for each window of `Pool.rows`.
    values: NDArray[np.int32]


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
