"""Scores an events model: movements found, missed and confused, and events that were false."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.learn.arrays import runs_of
from helihubot.learn.events.movements import Movements, Rows, Settings, find_movements, with_strays
from helihubot.learn.validation.evaluation import confusion_of, refusals_of, take_results
from helihubot.learn.validation.results import Merits
from helihubot.learn.validation.scores import Evaluation
from helihubot.model.features import encode, last_good, refused
from helihubot.model.inference import with_tails
from helihubot.model.model import Model
from helihubot.model.parameters import Sensor
from helihubot.sections import Listing, Section, counted, percent
from helihubot.shared.perceptron_window import UNKNOWN, WAIT

_MOST_TAKES = 20


@dataclass(frozen=True)
class TakeCount:
    """How many movements of a label were found in a take."""

    take: int
    label: str
    movements: int


@dataclass(frozen=True, kw_only=True)
class EventScores(Evaluation):
    """Its rows are movements. The last column of `confusion` has the refused and the missed."""

    # For each label, the movements that got no answer at all.
    missed: tuple[int, ...]
    # Labels that were given at rest, for a second time, or to a movement that was never taught.
    false: int
    # The readings of everyday movement, and the false events among them.
    everyday: int
    false_in_everyday: int
    rate_hz: float | None
    # The movements of other labels than the model's, and how many of them were given no label.
    untaught: int = 0
    untaught_refused: int = 0
    movements: tuple[TakeCount, ...] = ()

    @property
    def right(self) -> int:
        return int(self.confusion.trace())

    @property
    def confused(self) -> int:
        return self.rows - self.right - self.unknown

    @property
    def refused(self) -> int:
        return self.unknown - sum(self.missed)

    @property
    def false_a_minute(self) -> float | None:
        if not (self.rate_hz and self.everyday):
            return None
        return 60 * self.rate_hz * self.false_in_everyday / self.everyday

    def as_json(self) -> dict[str, object]:
        counts = "right", "confused", "refused", "false", "false_a_minute", "untaught"
        events = {name: getattr(self, name) for name in (*counts, "untaught_refused")}
        events |= {"movements": self.rows, "missed": sum(self.missed)}
        return (super().as_json() if self.rows else {"accuracy": None}) | {"events": events}

    def brief(self) -> dict[str, str]:
        return (super().brief() if self.rows else {}) | {"False events": f"{self.false:,}"}

    def sections(self) -> Iterator[Section]:
        yield from super().sections()
        yield movements_section(self.movements)

    def sentence(self) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        if self.rows:
            yield (
                f"{percent(self.accuracy)} of {counted(self.rows, 'movement')} were found and "
                f"named rightly. Confused: {self.confused:,}. Refused: {self.refused:,}. "
                f"Missed: {sum(self.missed):,}."
            )
        elif not self.untaught:
            yield "The data holds no movement."
        if self.untaught:
            yield (
                f"Of {counted(self.untaught, 'movement')} that it was not taught, it gave "
                f"{self.untaught_refused:,} no label."
            )
        yield f"False events: {self.false:,}."
        if not self.everyday:
            yield (
                "How many to expect in everyday use cannot be known without a minute or more of "
                "such movement, recorded under the label other."
            )
            return
        # To see none shows only that they are rarer than one in so long.
        count, bound = self.false_in_everyday or 1, "about" if self.false_in_everyday else "under"
        unit, readings = ("a minute", 60 * self.rate_hz) if self.rate_hz else ("in 1,000", 1000)
        yield (
            f"{self.false_in_everyday:,} came in {counted(self.everyday, 'reading')} of everyday "
            f"movement, so expect {bound} {count * readings / self.everyday:.2g} {unit} of that."
        )


def movements_section(counts: Sequence[TakeCount]) -> Section:
    pairs = []
    for label, own in groupby(sorted(counts, key=lambda x: x.label), lambda x: x.label):
        takes = list(own)
        total, usual = sum(x.movements for x in takes), ""
        if len(takes) > _MOST_TAKES or all(x.movements == 1 for x in takes):
            found = [x.movements for x in takes]
            most = max(found, key=found.count)
            usual = f"{most:,} in each of {counted(found.count(most), 'take')}"
            takes = [x for x in takes if x.movements != most]
        each = [f"{x.movements:,} in take {x.take}" for x in takes[:_MOST_TAKES]]
        each += ["..."] * (len(takes) > _MOST_TAKES)
        pairs.append((label, f"{total:,} ({', '.join(filter(None, [usual, *each]))})"))
    about = "If you made another number, hold still for longer between gestures."
    return Section("Movements found", [Listing(pairs), about])


def evaluate_events(model: Model, table: Table) -> EventScores:
    """The movements are found anew, since the model's own detector could never miss one."""
    assert model.events
    events, labels = model.events, model.label_texts[: -1 if model.events.other else None]
    thresholds = np.array(list(map(Sensor.reading, model.sensors, events.thresholds)))
    sound, is_taught = mended(table, model.sensors), np.isin(table.classes, labels)
    classes = np.flatnonzero(is_taught)
    moves = find_movements(sound, classes, thresholds / 2).movements
    moves = moves.only(moves.strengths >= events.weakest / 2)
    settings = Settings(thresholds, events.lag, events.quiet, events.shortest)
    strangers = [label for label in table.classes if label not in labels]
    tally = Tally(
        table, with_strays(sound, moves, classes, settings, events.weakest), labels, strangers
    )
    tally.add(model)
    note = f"The model never answers {listing(strangers)}, so any label given there is false."
    return replace(
        tally.scores(),
        notes=(note,) if strangers else (),
        refusals=dict(refusals_of(model, table)),
        movements=take_counts(table, moves, classes),
    )


def mended(table: Table, sensors: Sequence[Sensor]) -> Table:
    """With the last sound row of its take, or else the next, in the place of any refused one."""
    bad = refused(encode(table.values, sensors), sensors)
    before, after = last_good(bad), len(bad) - 1 - last_good(bad[::-1])[::-1]
    is_own = (before >= 0) & (table.takes[before] == table.takes)
    return replace(
        table, values=table.values[np.where(is_own | (after == len(bad)), before, after)]
    )


def take_counts(table: Table, moves: Movements, classes: Rows) -> tuple[TakeCount, ...]:
    """For each take and each of these classes in it, how many movements were found."""
    starts, _ = runs_of(table.targets, table.takes)
    counts = {(table.groups[row], table.targets[row]): 0 for row in starts}
    groups = table.groups[runs_of(table.takes, table.takes)[0]]
    for key in zip(groups[moves.takes], moves.targets, strict=True):
        counts[key] += 1
    return tuple(
        TakeCount(table.take_list[take].number, table.classes[target], count)
        for (take, target), count in counts.items()
        if target in classes
    )


class Tally:
    """Sets the answers of one model, or of one for each fold, against the movements."""

    def __init__(
        self, table: Table, moves: Movements, labels: tuple[str, ...], everyday: Sequence[str]
    ) -> None:
        self._table, self._moves, self._labels = table, moves, labels
        known = [labels.index(x) if x in labels else -1 for x in table.classes]
        self._targets = np.array(known, np.int32)[moves.targets]
        self._answers = np.full(len(moves.firsts), WAIT, np.int8)
        self._scored = np.zeros(len(moves.firsts), bool)
        self._is_everyday = np.append(np.isin(table.classes, everyday), False)[table.targets]
        self._false = self._false_in_everyday = 0

    def add(self, model: Model, own: NDArray[np.integer] | None = None) -> None:
        """Count the answers to its `own` movements, and in the pauses after them; or all."""
        assert model.events
        table, moves, events = self._table, self._moves, model.events
        # The last reading of a take is held, so that a movement at its very end is answered too.
        tail = max(events.lag + events.quiet, events.shortest)
        rows = with_tails(table.takes, tail)
        given = model.answers(table.values[rows], table.takes[rows]).classes
        at = np.flatnonzero(given != WAIT)
        firsts, lasts = (x + tail * moves.takes for x in (moves.firsts, moves.lasts))
        owners = firsts.searchsorted(at - events.quiet, "right") - 1
        if own is not None:
            mine = np.isin(owners.clip(min=0), own)
            at, owners = at[mine], owners[mine]
        self._scored[slice(None) if own is None else own] = True
        timely = at <= np.append(lasts + 2 * tail, -1)[owners]
        labelled = given[at] != UNKNOWN
        self._answers[owners[timely & ~labelled]] = UNKNOWN
        named, first = np.unique(owners[timely & labelled], return_index=True)
        self._answers[named] = given[at[timely & labelled][first]]
        false = np.setdiff1d(at[labelled], at[timely & labelled][first[self._targets[named] >= 0]])
        self._false += len(false)
        self._false_in_everyday += int(self._is_everyday[rows[false]].sum())

    def scores(self) -> EventScores:
        targets, answers = self._targets[self._scored], self._answers[self._scored]
        taught, count = targets >= 0, len(self._labels)
        rows = self._moves.firsts[self._scored].clip(max=len(self._table.takes) - 1)
        table, scored = self._table, (targets[taught], answers[taught], self._labels)
        takes = take_results(table, table.groups[rows[taught]], *scored) if taught.any() else ()
        missed = np.bincount(targets[taught & (answers == WAIT)], minlength=count)
        return EventScores(
            self._labels,
            confusion_of(targets[taught], answers[taught], count),
            noun="movement",
            takes=tuple(takes),
            merits=Merits("Accuracy", (answers == targets)[taught], rows[taught]),
            missed=tuple(missed.tolist()),
            false=self._false,
            everyday=int(self._is_everyday.sum()),
            false_in_everyday=self._false_in_everyday,
            rate_hz=self._table.rate_hz,
            untaught=int(np.count_nonzero(~taught)),
            untaught_refused=int(np.count_nonzero(~taught & (answers < 0))),
        )
