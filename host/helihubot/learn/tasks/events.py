"""`train --events`: a window model of the movements, which answers once for each."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows, runs_of
from helihubot.learn.events.movements import (
    Floats,
    Movements,
    Rows,
    Settings,
    find_movements,
    gesture_classes,
    movements_of,
    with_strays,
)
from helihubot.learn.events.scoring import (
    EventScores,
    TakeCount,
    Tally,
    evaluate_events,
    mended,
    movements_section,
    take_counts,
)
from helihubot.learn.events.strangers import made_up_strangers
from helihubot.learn.fitting import Neurons
from helihubot.learn.inputs.examples import check_limits, examples_of, named_ranges
from helihubot.learn.inputs.glitches import SoundReadings, sound_readings
from helihubot.learn.options import Options
from helihubot.learn.tasks.classification import Classification
from helihubot.learn.tasks.classify import fit_and_score
from helihubot.learn.tasks.task import Task
from helihubot.learn.validation.cross_validation import CrossValidation, Progress
from helihubot.limits import MAX_WINDOW
from helihubot.model.features import steps_of
from helihubot.model.model import Model
from helihubot.model.parameters import Events, Label, Window
from helihubot.sections import Section
from helihubot.shared.perceptron_fixed import MAX_FIXED

OTHER = "other"
_USUAL_WINDOW = Window(64, 64)  # Glitches are told from knocks before the real one is known.
_SPANS_COVERED = 0.95
# The shortest movement is this share of a quick one; the longest so many windows.
_SHORTEST, _QUICK, _LONGEST = 0.9, 0.1, 2
_WEAKEST = 0.3  # Of a weak movement.
# Any sensor may go so many times as far as the furthest did, measured in their thresholds.
_REACH, _NEARER_TO_ZERO = 2, 4
# Other people's gestures stray towards `other`, so it must win by this share of the average lead.
# Recorded everyday movement it wins by more than what had to be made up. A tenth more names a
# point more of the gestures, for a fifth more false events.
_HANDICAP, _HANDICAP_IF_RECORDED = 0.2, 0.4
# What changes this often at rest cannot stand still by chance.
_RESTLESS, _FEWEST_AT_REST = 0.7, 100
_MOST_TREMBLE = 0.2  # Of a threshold. Noise much above that would count as movement.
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


class _Handicapping(CrossValidation):
    """Lowers the bias of the last neuron, before it is rounded to what cannot overflow."""

    handicap = _HANDICAP

    def _model(self, neurons: Neurons, held: NDArray[Any] | None = None) -> Model:
        weights = neurons.weights.copy()
        weights[-1, 0] -= self.handicap
        return super()._model(neurons._replace(weights=weights), held)


class Gestures:
    """`cv` learns from the windows. `finish` turns what it gave into events."""

    def __init__(
        self, table: Table, labels: tuple[Label, ...], options: Options, progress: Progress
    ) -> None:
        check_limits(table)
        progress("Finding the movements")
        self._recorded, self._other = table, _other_label(table, options)
        usable = complete_rows(table.values) & (table.targets >= 0)
        stated = named_ranges(options.ranges or {}, table.sensors)
        sound = sound_readings(table, usable, stated, _USUAL_WINDOW)
        self._table = table = mended(table, sound.sensors)
        self._found = find_movements(table, np.flatnonzero(np.array(table.classes) != self._other))
        self._moves, self._targets, notes = _taught(table, self._found.movements, self._other)
        self._cautions, self._notes = tuple(sound.cautions), (*sound.cautions, *notes)
        moves, settings = self._moves, self._found.settings
        spans = np.maximum(moves.lasts - moves.firsts + settings.quiet + 1, settings.shortest)
        by_class = [spans[moves.targets == target] for target in self._targets]
        quick = min(np.quantile(own, _QUICK, method="lower") for own in by_class)
        settings = settings._replace(shortest=max(settings.shortest, int(_SHORTEST * quick)))
        self._settings = settings
        size = math.ceil(max(np.quantile(spans, _SPANS_COVERED), *map(np.median, by_class)))
        if isinstance(options.window, int):
            size = options.window
        elif size > MAX_WINDOW:
            raise DataError(
                f"the movements last up to {size:,} readings, and the limit is {MAX_WINDOW}. Hold "
                "still for half a second between gestures, or record at a lower rate."
            )
        self._longest = max(_LONGEST * size, settings.shortest, min(int(spans.max()), 3 * size))
        self._weakest = math.ceil(_WEAKEST * np.quantile(moves.strengths, _QUICK))
        self._all = with_strays(table, moves, self._targets, settings, self._weakest)
        self._everyday = self._all.only(np.take(table.classes, self._all.targets) == self._other)
        windows = self._windows(size, random := np.random.default_rng(options.seed))
        if self._found.cut:
            _tremble(windows.values.reshape(-1, size, len(table.sensors)), sound, settings, random)
        ranges = _ranges(sound, settings.thresholds)
        windows.values.clip(*np.transpose(list(ranges.values())), out=windows.values)
        self.options = replace(options, window=size, ranges=ranges)
        given = dict(zip(table.classes, labels, strict=True))
        labels = tuple(given.get(x, x) for x in windows.classes)
        self.cv = _Handicapping(examples_of(windows, self.options), labels, self.options, progress)
        if len(self._everyday.takes):
            self.cv.handicap = _HANDICAP_IF_RECORDED

    def finish(self, training: Classification) -> EventsTraining:
        held_out = self._held_out() if training.held_out else None
        doubts = {x.take: x.looks_like for x in training.takes}
        takes = (
            [replace(x, looks_like=doubts.get(x.take)) for x in held_out.takes] if held_out else []
        )
        training = replace(
            training,
            takes=tuple(takes),
            noun="movement",
            rows=len(self._moves.takes),
            cautions=self._cautions,
            model=self._with_events(training.model),
            held_out=held_out,
            margins=(),
            added_takes=None,
            notes=(*self._notes, *training.notes),
        )
        counts = take_counts(self._table, self._moves, self._targets)
        return EventsTraining(**vars(training), movements=counts)

    def _windows(self, size: int, random: np.random.Generator) -> Table:
        """A take for each recorded movement, and then for each that is made up."""
        table, moves, settings = self._table, self._all, self._settings
        made_up, places = made_up_strangers(table, self._moves, self._everyday, settings, random)
        found = movements_of(made_up, settings)
        found = found.only(found.strengths >= self._weakest)
        rows, others = self._rows(table, moves, size), self._rows(made_up, found, size)
        values = np.concatenate([table.values[rows], made_up.values[others]])
        is_gesture = np.isin(moves.targets, self._targets)
        targets = np.full(len(values), len(self._targets), np.int32)
        targets[np.flatnonzero(is_gesture)] = self._targets.searchsorted(self._moves.targets)

        # What is no gesture is dealt out to the gestures' takes, so that each fold gets a stretch.
        hosts, starts = np.arange(len(values)), np.r_[moves.firsts, places[found.takes]]
        for own in (starts < 0, (starts >= 0) & (targets == len(self._targets))):
            ranks = starts[own].argsort(kind="stable").argsort()
            hosts[own] = np.flatnonzero(is_gesture)[ranks * is_gesture.sum() // max(1, len(ranks))]
        # Whoever mends a label needs the lines of its whole stretch, with the pauses.
        firsts, lengths = runs_of(table.targets, table.takes)
        runs = firsts.searchsorted(moves.firsts[hosts], "right")[:, None] - 1
        windows = table.select((firsts[runs] + (lengths[runs] - 1) * (np.arange(size) > 0)).ravel())
        return replace(
            windows,
            values=values.reshape(windows.values.shape),
            classes=(*(table.classes[k] for k in self._targets), self._other),
            targets=targets.repeat(size),
            takes=np.arange(len(targets), dtype=np.int32).repeat(size),
            joined_takes=windows.groups,
            times=None,
        )

    def _rows(self, table: Table, moves: Movements, size: int) -> Rows:
        """For each movement, the window as the board has it when it answers."""
        starts, lengths = (x[moves.takes, None] for x in runs_of(table.takes, table.takes))
        settings, firsts = self._settings, moves.firsts[:, None]
        answers = np.maximum(moves.lasts[:, None] + settings.quiet, firsts + settings.shortest - 1)
        rows = answers + np.arange(1 - size, 1)
        return np.asarray(rows.clip(np.maximum(firsts - 1, starts), starts + lengths - 1))

    def _held_out(self) -> EventScores:
        """Each fold's model runs through the whole recording, and answers for its own movements."""
        cv, folds = self.cv, self.cv.folds
        tally = Tally(self._recorded, self._all, cv.examples.table.classes[:-1], [self._other])
        for fold in range(folds.count):
            own = cv.examples.ends[folds.held_out(fold)] // cv.examples.span
            tally.add(self._with_events(cv.fit_without(fold)), own[own < len(self._all.takes)])
        return tally.scores()

    def _with_events(self, model: Model) -> Model:
        settings = self._settings
        thresholds = tuple(
            min(max(2, steps_of(x, sensor.places)), MAX_FIXED)
            for x, sensor in zip(settings.thresholds, model.sensors, strict=True)
        )
        events = Events(thresholds, *settings[1:], self._longest, self._weakest, other=True)
        *restless, any_restless = self._restless()
        sensors = [
            replace(x, max_run=self._longest * noisy, rests_low=None, rests_high=None)
            for x, noisy in zip(model.sensors, restless, strict=True)
        ]
        row_run = self._longest * any_restless
        return replace(model, events=events, sensors=tuple(sensors), max_row_run=row_run)

    def _restless(self) -> list[bool]:
        """For each sensor, and then for whole rows: whether only a frozen one stands still."""
        table, moves = self._table, self._all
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


def _tremble(
    windows: Floats, sound: SoundReadings, settings: Settings, random: np.random.Generator
) -> None:
    """Adds noise where a cut take's ends were held. A live sensor is never so still."""
    held = (np.diff(windows, axis=1) == 0).all(axis=2, keepdims=True)
    sizes = _MOST_TREMBLE * random.random((len(windows), 1, 1)) ** 2 * settings.thresholds
    steps = np.array([x.reading(1) for x in sound.sensors])
    windows[:, 1:] += np.rint(random.normal(0, held * sizes) / steps) * steps


def _other_label(table: Table, options: Options) -> str:
    if options.other is None:
        return next((x for x in table.classes if x.casefold() == OTHER), OTHER)
    if str(options.other) not in table.classes:
        raise DataError(
            f"--other names {options.other!r}, but the labels are {listing(table.classes)}."
        )
    return str(options.other)


def _ranges(sound: SoundReadings, thresholds: Floats) -> dict[str, tuple[float, float]]:
    """A movement along an axis that no gesture used is unfamiliar, and no fault of the sensor."""
    sensors, ranges = sound.sensors, {}
    reach = _REACH * max([x.reading(x.clamp_high - x.clamp_low) / 2 for x in sensors] / thresholds)
    # Where no sensor reads below zero, zero may be how a dead one shows.
    signed = any(x.low < 0 for x in sensors)
    for j, (x, far) in enumerate(zip(sensors, reach * thresholds, strict=True)):
        low, high, middle = map(x.reading, (x.low, x.high, (x.clamp_low + x.clamp_high) / 2))
        if not (x.stated or j in sound.glitched_sensors):
            low = max(min(low, middle - far), -math.inf if signed else low / _NEARER_TO_ZERO)
            high = max(high, middle + far)
        ranges[x.name] = low, max(high, low + x.reading(1))
    return ranges


def _taught(table: Table, moves: Movements, other: str) -> tuple[Movements, Rows, list[str]]:
    """The movements of the classes that are gestures, those classes, and a note on the others."""
    is_gesture = gesture_classes(table, moves)
    still = [x for x in np.compress(~is_gesture, table.classes).tolist() if x != other]
    if is_gesture.sum() < 2 - (other in table.classes):
        raise DataError(
            f"--events needs two gestures, each made several times, but found no repeated movement "
            f"in {listing(still)}. Hold still for half a second between gestures. For a state that "
            "lasts, such as a surface or a vibration, use --window instead."
        )
    note = f"Found little movement in {listing(still)}, so that is rest and is never answered."
    return (
        moves.only(is_gesture[moves.targets]),
        np.flatnonzero(is_gesture),
        [note] if still else [],
    )


EVENTS = Task(
    fit=fit,
    evaluate=evaluate_events,
    made=lambda model: model.events,
    refuses=("hop", "recall", "teachable"),
    because="answers once for each movement",
)
