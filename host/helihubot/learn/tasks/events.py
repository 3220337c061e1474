"""`train --events`: a window model of the movements, which answers once for each."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import runs_of
from helihubot.learn.events.movements import Movements, Rows, find_movements
from helihubot.learn.events.scoring import (
    EventScores,
    TakeCount,
    Tally,
    evaluate_events,
    movements_section,
    take_counts,
)
from helihubot.learn.inputs.examples import check_limits, examples_of
from helihubot.learn.options import Options
from helihubot.learn.tasks.classification import Classification
from helihubot.learn.tasks.classify import fit_and_score
from helihubot.learn.tasks.task import Task
from helihubot.learn.unfamiliar import with_novelty
from helihubot.learn.validation.cross_validation import CrossValidation, Progress
from helihubot.limits import MAX_WINDOW
from helihubot.model.features import steps_of
from helihubot.model.model import Model
from helihubot.model.parameters import Events, Label, Sensor
from helihubot.sections import Section
from helihubot.shared.perceptron_fixed import MAX_FIXED

_FEWEST_MOVEMENTS = 2
_SPANS_COVERED = 0.95
# The shortest movement is this share of a quick one; the longest so many windows.
_SHORTEST, _QUICK, _LONGEST = 0.9, 0.1, 2
_WEAKEST = 0.3  # Of a weak movement.
# Any sensor may go so many times as far as the furthest did, measured in their thresholds.
_REACH, _NEARER_TO_ZERO = 2, 4
# What changes this often at rest cannot stand still by chance.
_RESTLESS, _FEWEST_AT_REST = 0.7, 100
_TURNING = 1 / 3  # Of the steps. White noise reverses at two in three.


@dataclass(frozen=True, kw_only=True)
class EventsTraining(Classification):
    movements: tuple[TakeCount, ...]

    def figures(self, details: bool) -> Iterator[Section]:
        yield movements_section(self.movements)
        yield from super().figures(details)

    def as_json(self) -> dict[str, object]:
        return super().as_json() | {"hop": None, "movements": list(map(asdict, self.movements))}


def fit(
    table: Table, labels: tuple[Label, ...], options: Options, progress: Progress
) -> EventsTraining:
    gestures = Gestures(table, labels, options, progress)
    return gestures.finish(fit_and_score([gestures.cv], gestures.options, progress))


class Gestures:
    """`cv` learns from the windows. `finish` turns what it gave into events."""

    def __init__(
        self, table: Table, labels: tuple[Label, ...], options: Options, progress: Progress
    ) -> None:
        check_limits(table)
        progress("Finding the movements")
        self._table, self._found = table, find_movements(table)
        self._moves, self._targets, self._notes = _taught(table, self._found.movements)
        moves, settings = self._moves, self._found.settings
        spans = moves.answers - moves.firsts + 1
        by_class = [spans[moves.targets == target] for target in self._targets]
        quick = min(np.quantile(own, _QUICK, method="lower") for own in by_class)
        self._shortest = max(settings.shortest, int(_SHORTEST * quick))
        size = math.ceil(
            max(self._shortest, np.quantile(spans, _SPANS_COVERED), *map(np.median, by_class))
        )
        if isinstance(options.window, int):
            size = options.window
        elif size > MAX_WINDOW:
            raise DataError(
                f"the movements last up to {size:,} readings, and the limit is {MAX_WINDOW}. Hold "
                "still for half a second between gestures, or record at a lower rate."
            )
        self._longest = max(_LONGEST * size, self._shortest, min(int(spans.max()), 3 * size))
        self.options = replace(options, window=size)
        examples = examples_of(self._windows(size), self.options)
        self.cv = CrossValidation(
            examples, tuple(labels[k] for k in self._targets), self.options, progress
        )

    def finish(self, training: Classification) -> EventsTraining:
        everything = np.arange(len(self.cv.examples))
        training = replace(
            training,
            noun="movement",
            cautions=(),
            model=self._with_events(training.model, everything),
            held_out=self._held_out() if training.held_out else None,
            margins=(),
            added_takes=None,
            notes=(*self._notes, *training.notes),
        )
        return EventsTraining(**vars(training), movements=take_counts(self._table, self._moves))

    def _windows(self, size: int) -> Table:
        """A take for each movement: the window as the board has it when it answers."""
        table, moves = self._table, self._moves
        starts, lengths = (x[moves.takes] for x in runs_of(table.takes, table.takes))
        answers = np.maximum(moves.answers, moves.firsts + self._shortest - 1)
        rows = (answers[:, None] + np.arange(1 - size, 1)).clip(
            np.maximum(moves.firsts - 1, starts)[:, None], (starts + lengths - 1)[:, None]
        )
        numbers = np.searchsorted(self._targets, moves.targets), np.arange(len(rows))
        targets, takes = (x.astype(np.int32).repeat(size) for x in numbers)
        classes = tuple(table.classes[k] for k in self._targets)
        windows = replace(table.select(rows.ravel()), times=None)
        return replace(
            windows, classes=classes, targets=targets, takes=takes, joined_takes=windows.groups
        )

    def _held_out(self) -> EventScores:
        """Each fold's model runs through the whole recording, and answers for its own movements."""
        cv, folds = self.cv, self.cv.folds
        tally = Tally(self._table, self._moves, cv.examples.table.classes)
        for fold in range(folds.count):
            model = self._with_events(cv.fit_without(fold), folds.training(fold))
            ends = np.r_[cv.examples.ends[folds.held_out(fold)], folds.left_out(fold)]
            tally.add(model, ends // cv.examples.span)
        return tally.scores()

    def _with_events(self, model: Model, seen: NDArray[np.integer]) -> Model:
        examples, settings = self.cv.examples, self._found.settings
        size = examples.span
        thresholds = tuple(
            min(max(2, steps_of(x, sensor.places)), MAX_FIXED)
            for x, sensor in zip(settings.thresholds, model.sensors, strict=True)
        )
        events = Events(
            thresholds=thresholds,
            lag=settings.lag,
            quiet=settings.quiet,
            shortest=self._shortest,
            longest=self._longest,
            weakest=math.ceil(_WEAKEST * np.quantile(self._moves.strengths, _QUICK)),
        )
        sensors = _widened(model.sensors, thresholds, set(examples.glitches))
        *restless, any_restless = self._restless()
        sensors = [
            replace(x, max_run=self._longest * noisy, rests_low=None, rests_high=None)
            for x, noisy in zip(sensors, restless, strict=True)
        ]
        model = replace(
            model, events=events, sensors=tuple(sensors), max_row_run=self._longest * any_restless
        )
        windows = examples.fixed.reshape(-1, size, len(sensors))[examples.ends[seen] // size]
        taught = windows.swapaxes(1, 2), self.cv.folds.numbers[seen], examples.targets[seen]
        return with_novelty(model, *taught)

    def _restless(self) -> list[bool]:
        """For each sensor, and then for whole rows: whether only a frozen one stands still."""
        table, moves = self._table, self._found.movements
        edges = np.zeros(len(table.values) + 1, np.int32)
        np.add.at(edges, moves.firsts.clip(max=len(table.values)), 1)
        np.add.at(edges, moves.lasts.clip(max=len(table.values)), -1)
        rows = np.flatnonzero(edges.cumsum()[1:-1] == 0)
        if len(rows) < _FEWEST_AT_REST:
            return [False] * (len(table.sensors) + 1)
        steps = table.values[rows + 1] - table.values[rows]
        changed = steps != 0
        if self._found.cut:  # Its calm rows may be slow movement, but only noise turns to and fro.
            changed &= (steps[1:] * steps[:-1] < 0).mean(axis=0) >= _TURNING
        shares = np.r_[changed.mean(axis=0), changed.any(axis=1).mean()]
        return list(map(bool, shares >= _RESTLESS))


def _taught(table: Table, moves: Movements) -> tuple[Movements, Rows, list[str]]:
    """The movements of the classes that are gestures, those classes, and a note on the others."""
    is_gesture = np.bincount(moves.targets, minlength=len(table.classes)) >= _FEWEST_MOVEMENTS
    still = listing([x for x, moving in zip(table.classes, is_gesture, strict=True) if not moving])
    if is_gesture.sum() < 2:
        raise DataError(
            f"--events needs two gestures, each made several times, but found no repeated movement "
            f"in {still}. Hold still for half a second between gestures. For a state that lasts, "
            "such as a surface or a vibration, use --window instead."
        )
    note = f"Found no repeated movement in {still}, so that counts as rest and is never answered."
    notes = [] if is_gesture.all() else [note]
    return moves.only(is_gesture[moves.targets]), np.flatnonzero(is_gesture), notes


def _widened(
    sensors: tuple[Sensor, ...], thresholds: tuple[int, ...], glitched: set[int]
) -> list[Sensor]:
    """A movement along an axis that no gesture used is unfamiliar, and no fault of the sensor."""
    pairs = list(zip(sensors, thresholds, strict=True))
    reach = _REACH * max((x.clamp_high - x.clamp_low) // 2 // threshold for x, threshold in pairs)
    # Where no sensor reads below zero, zero may be how a dead one shows.
    signed = any(x.low < 0 for x in sensors)
    widened = []
    for j, (x, threshold) in enumerate(pairs):
        middle = (x.clamp_low + x.clamp_high) // 2
        least = -MAX_FIXED if signed else -(-x.low // _NEARER_TO_ZERO)
        low = max(min(x.low, middle - reach * threshold), least)
        high = min(max(x.high, middle + reach * threshold), MAX_FIXED)
        widened.append(x if x.stated or j in glitched else replace(x, low=low, high=high))
    return widened


EVENTS = Task(
    fit=fit,
    evaluate=evaluate_events,
    made=lambda model: model.events,
    refuses=("hop", "recall", "teachable"),
    because="answers once for each movement",
)
