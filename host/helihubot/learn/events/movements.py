"""Finds the movements in recordings that do not mark them, and the detector's settings that do.

Nobody says where a gesture ends, so settings are tried from the quickest to answer on. The first
is taken that does about as well as any: at making gestures and pauses even in length, or at finding
one movement in each take if the takes are cut already.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.learn.arrays import runs_of, thinned
from helihubot.limits import MAX_WINDOW
from helihubot.model.inference import with_tails
from helihubot.shared.perceptron_events import MOST_A_READING

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

_ASSUMED_RATE_HZ = 80
# The lag and the quiet, in seconds. The first are less than the pause between two quick gestures,
# 0.4 s. Slow gestures stand out only over the second.
_PACES = (0.06, 0.22), (0.18, 0.36)
_LONGEST_LAG = 24
# A movement is held open for so many seconds at least, which bridges rests inside a gesture.
_HOLDS = 0, 0.5, 0.7, 1, 1.4, 2, 2.5, 3, 4
# Thresholds, as shares of the usual swing. A higher first one would miss gentler people. Cut takes
# get that, since they do not show how much the sensors tremble between gestures.
_SHARES = 0.08, 0.14, 0.25, 0.04
_ABOVE_NOISE = 3.5  # The lowest threshold, in standard deviations.
_BLOCK = 16  # Readings over which noise is measured.
_LEAST_NOISE = 0.01  # Of a sensor's swing.
_ABOUT_AS_WELL = 1.15  # From 1.1 to 1.25 it matters little.
_USUALLY_UNEVEN = 0.3  # For the pauses, where there are none to measure.
_MOST_MOVING = 0.8  # Of a take with pauses.
_MOST_ROWS_TO_MEASURE = 40_000
# Weaker than these shares of its class's usual movement, or of any class's, it is a fidget.
_FIDGET, _FIDGET_OF_ALL = 0.1, 0.02
# Picking the sensor up and putting it down are two movements. They also fill less of their class's
# time than this share of what gestures do.
_FEWEST_MOVEMENTS, _LEAST_BUSY = 3, 1 / 3


class Settings(NamedTuple):
    """Those of `parameters.Events`, with thresholds in the sensors' own units."""

    thresholds: Floats
    lag: int
    quiet: int
    shortest: int


class Movements(NamedTuple):
    """Rows of the table. A take's last reading is held, so some may lie beyond its end."""

    takes: Rows
    firsts: Rows
    lasts: Rows
    strengths: Rows
    targets: Rows

    def only(self, chosen: NDArray[Any]) -> "Movements":
        return Movements(*(column[chosen] for column in self))


class Found(NamedTuple):
    settings: Settings
    movements: Movements
    # Whether each take is one gesture.
    cut: bool


def find_movements(table: Table, classes: Rows, least: Floats | float = 0.0) -> Found:
    """Only rows of these classes take part. No threshold will be below `least`."""
    table = replace(table, targets=np.where(np.isin(table.targets, classes), table.targets, -1))
    if not (table.targets >= 0).any():
        return Found(Settings(np.ones(0), 0, 0, 0), Movements(*np.zeros((5, 0), np.int64)), False)
    rate_hz, tried = table.rate_hz or _ASSUMED_RATE_HZ, []
    paces = [_thresholds(table, least, *pace) for pace in _PACES]
    cut = _is_cut(table, paces[0][0])
    bursts = [(x, _bursts(table, x)) for own in paces for x in own[: 1 if cut else None]]
    holds = [n for seconds in _HOLDS if (n := round(seconds * rate_hz)) < MAX_WINDOW]
    for shortest, (settings, own) in product(holds, bursts):
        found = _strong(own.joined(shortest))
        cost = _miscount(found) if cut else _unevenness(table, found, settings.quiet)
        whole = _strong(own.joined(np.inf)) if cut else found
        tried.append((cost, Found(settings._replace(shortest=shortest), whole, cut)))
    best = min(cost for cost, _ in tried)
    return next(found for cost, found in tried if cost <= _ABOUT_AS_WELL * best)


def with_strays(
    table: Table, gestures: Movements, classes: Rows, settings: Settings, weakest: float
) -> Movements:
    """The gestures, which have these classes, and all that is found under another label."""
    found = movements_of(table, settings)
    strays = found.only(~np.isin(found.targets, [-1, *classes]) & (found.strengths >= weakest))
    both = Movements(*map(np.concatenate, zip(gestures, strays, strict=True)))
    return both.only(np.lexsort((both.firsts, both.takes)))


def movements_of(table: Table, settings: Settings) -> Movements:
    """All that `perceptron_events` finds, however weak and whatever their label."""
    return _bursts(table, settings).joined(settings.shortest)


def gesture_classes(table: Table, found: Movements) -> NDArray[np.bool_]:
    """For each class, whether it is a gesture and not rest with some stray movements."""
    classes = len(table.classes)
    rows = np.bincount(table.targets + 1, minlength=classes + 1)[1:].clip(min=1)
    busy = np.bincount(found.targets, found.lasts - found.firsts + 1, classes) / rows
    repeated = np.bincount(found.targets, minlength=classes) >= _FEWEST_MOVEMENTS
    usual = np.median(busy[repeated]) if repeated.any() else 0
    return np.asarray(repeated & (busy >= _LEAST_BUSY * usual))


def count_movements(readings: Sequence[float], sensors: int, rate_hz: float | None) -> int:
    """A quick count of those that have ended in a take that is still growing."""
    values = np.array(readings).reshape(-1, sensors)
    same = np.zeros(len(values), np.int32)
    table = Table(values, (), ("",), same, same, rate_hz=rate_hz)
    settings = _thresholds(table, 0.0, *_PACES[0])[0]
    found = _strong(movements_of(table, settings))
    lengths = (found.lasts - found.firsts)[found.lasts + settings.quiet < len(values)]
    has_pauses = lengths.sum() < _MOST_MOVING * len(values)
    return int(has_pauses) * int(np.count_nonzero(lengths < MAX_WINDOW))


class _Bursts(NamedTuple):
    """Stretches of movement with no quiet inside, and the strength that each label has in them."""

    takes: Rows
    firsts: Rows
    lasts: Rows
    votes: Rows

    def joined(self, shortest: float) -> Movements:
        starts, take, until = [], -1, 0.0
        for k, (own, first) in enumerate(
            zip(self.takes.tolist(), self.firsts.tolist(), strict=True)
        ):
            if own != take or first >= until:
                starts.append(k)
                take, until = own, first + shortest
        at = np.array(starts, np.intp)
        lasts, votes = np.maximum.reduceat(self.lasts, at), np.add.reduceat(self.votes, at)
        return Movements(
            self.takes[at], self.firsts[at], lasts, votes.sum(axis=1), votes.argmax(axis=1) - 1
        )


def _bursts(table: Table, settings: Settings) -> _Bursts:
    rows = with_tails(table.takes, settings.lag)
    busiest = (_changes(table, rows, settings.lag) / settings.thresholds).max(axis=1)
    moving = np.flatnonzero(busiest >= 1)
    takes = np.r_[0, np.diff(table.takes[rows]).astype(bool).cumsum()][moving]
    begins = (np.diff(moving, prepend=0) > settings.quiet) | (np.diff(takes, prepend=-1) > 0)
    votes = np.zeros((begins.sum(), len(table.classes) + 1), np.int64)
    strengths = busiest[moving].clip(max=MOST_A_READING).astype(np.int64)
    np.add.at(votes, (begins.cumsum() - 1, table.targets[rows[moving]] + 1), strengths)
    at = moving - settings.lag * takes
    return _Bursts(takes[begins], at[begins], at[np.roll(begins, -1)], votes)


def _thresholds(
    table: Table, least: Floats | float, lag_s: float, quiet_s: float
) -> list[Settings]:
    """For each of the shares."""
    rate_hz, labelled = table.rate_hz or _ASSUMED_RATE_HZ, table.targets >= 0
    lag = min(max(1, round(lag_s * rate_hz)), _LONGEST_LAG)
    quiet = min(max(2, round(quiet_s * rate_hz)), MAX_WINDOW // 4)
    changes = _changes(table, np.arange(len(labelled)), lag)[labelled]
    changes, noise = thinned(changes, _MOST_ROWS_TO_MEASURE), _noise(table.values[labelled])
    # In these units the sensors are comparable, also one that no gesture uses.
    units = np.maximum(noise, _LEAST_NOISE * np.array([_swing(x) for x in changes.T]))
    units[units == 0] = units.max() or 1
    lowest = max((np.maximum(_ABOVE_NOISE * noise, least) / units).max(), 1e-9)
    swing = _swing((changes / units).max(axis=1))
    levels = dict.fromkeys(max(share * swing, lowest) for share in _SHARES)
    return [Settings(level * units, lag, quiet, 0) for level in levels]


def _is_cut(table: Table, settings: Settings) -> bool:
    """Whether most takes are short, and hold one movement beside any that their ends cut off."""
    found = _strong(movements_of(table, settings))
    takes, firsts, counts = np.unique(found.takes, return_index=True, return_counts=True)
    starts, lengths = (x[takes] for x in runs_of(table.takes, table.takes))
    early = found.firsts[firsts] - starts < settings.quiet / 2
    late = starts + lengths - found.lasts[firsts + counts - 1] < settings.quiet / 2
    return bool(2 * np.sum((counts - early - late <= 1) & (lengths <= MAX_WINDOW)) > len(takes))


def _miscount(found: Movements) -> float:
    """Grows with the movements in a take, steeply: one split gesture in 30 is about as good."""
    return (len(found.takes) / len(set(found.takes))) ** 4 if len(found.takes) else math.inf


def _unevenness(table: Table, found: Movements, quiet: int) -> float:
    """A gesture that is split, or two that are joined, are unlike the others of their class."""
    found = found.only(gesture_classes(table, found)[found.targets])
    if not len(found.takes):
        return math.inf
    lengths = np.log(found.lasts - found.firsts + quiet)
    for target in np.unique(found.targets):
        lengths[found.targets == target] -= np.median(lengths[found.targets == target])
    pauses = np.log((found.firsts[1:] - found.lasts[:-1])[np.diff(found.takes) == 0])
    uneven = np.abs(pauses - np.median(pauses)).mean() if len(pauses) else _USUALLY_UNEVEN
    # Where labels mark the gestures alone, a movement should also keep within its label.
    rows = np.linspace(found.firsts, found.lasts, dtype=int).clip(max=len(table.targets) - 1)
    uneven += np.mean(table.targets[rows] != found.targets)
    # As a standard error, since gestures that are joined in threes would be even too.
    return float(np.abs(lengths).mean() + uneven) / math.sqrt(len(lengths))


def _changes(table: Table, rows: Rows, lag: int) -> Floats:
    """How far each sensor is from where it was `lag` of these rows ago, within its take."""
    starts = np.repeat(*runs_of(table.takes, table.takes))[rows]
    before = np.maximum(rows[(np.arange(len(rows)) - lag).clip(min=0)], starts)
    with np.errstate(invalid="ignore"):
        return _finite(np.abs(table.values[rows] - table.values[before]))


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values, copy=False, posinf=0)


def _noise(values: Floats) -> Floats:
    """The standard deviation of a change in each sensor, in the calmer stretches."""
    with np.errstate(invalid="ignore"):
        bends = _finite(np.abs(np.diff(values[:_MOST_ROWS_TO_MEASURE], 2, axis=0)))
    if len(bends) < _BLOCK:
        return np.zeros(values.shape[1])
    blocks = bends[: len(bends) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, values.shape[1])
    # A bend has thrice the variance of a change, and the calmest fifth shows 0.8 of it.
    return np.asarray(np.quantile(np.sqrt((blocks**2).mean(axis=1) / 3), 0.2, axis=0) / 0.8)


def _swing(changes: Floats) -> float:
    """The usual change while moving, however long the pauses are and whatever glitches."""
    changes = np.sort(changes)[: len(changes) - len(changes) // 400]
    return _weighted_median(changes, changes**2)


def _weighted_median(ordered: NDArray[Any], weights: NDArray[Any]) -> float:
    sums = weights.cumsum()
    return float(ordered[sums.searchsorted(sums[-1] / 2)])


def _strong(found: Movements) -> Movements:
    def usual(strengths: Rows) -> float:
        ordered = np.sort(strengths)
        return _weighted_median(ordered, np.sqrt(ordered))

    strong = (found.targets >= 0) & (found.strengths > 5)
    if strong.any():
        strong &= found.strengths >= _FIDGET_OF_ALL * usual(found.strengths[strong])
    for target in np.unique(found.targets[strong]):
        own = strong & (found.targets == target)
        strong[own] = found.strengths[own] >= _FIDGET * usual(found.strengths[own])
    return found.only(strong)
