"""The source that feeds the board from a recording, a second device or the simulated robot."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from helihubot.board.channel import Description
from helihubot.board.link import LASTING_DIGITS, Answer, Link, reading_line
from helihubot.board.ports import Disconnected, Port
from helihubot.board.teaching import RemoteTeacher, Row
from helihubot.data.names import columns_for
from helihubot.data.table import Table
from helihubot.errors import BoardError, DataError
from helihubot.model.model import Model
from helihubot.monitor.classifier import PaceWatch, RangeWatch, unused_notice
from helihubot.monitor.events import (
    NO_CLASS,
    Break,
    Event,
    Notice,
    Printed,
    Reading,
    Source,
    answer_of,
)
from helihubot.monitor.session import Session
from helihubot.monitor.sources.listener import reconnect
from helihubot.simulation.robot import RATE_HZ, SONARS

if TYPE_CHECKING:
    from helihubot.simulation.story import Story

_MOST_PENDING = 32
_IDLE_SECONDS = 0.002
_WAIT_SECONDS = 0.02
_TIMING_SECONDS = 1.0

_FALLBACK_RATE_HZ = 50
_MOST_LATE_SECONDS = 1.0
_MOST_WAITING = 2000


class Feed(Protocol):
    """Readings of the board's sensors, in the board's order."""

    finished: bool = False

    def due(self, most: int) -> list[Event]:
        """What is to be sent by now. It does not wait."""

    def answered(self, reading: Reading) -> None:
        """Hear the board's answer."""
        return

    def taught(self, lesson: list[Row]) -> None:
        """Hear what the board has just learned from."""
        return


class Bridge(Source):
    """Connects at once. With a `model`, the board must hold that one.

    If it `teaches`, the board learns from the marked readings whenever the marking stops.
    """

    feed: Feed

    def __init__(
        self, port: Port, model: Model | None = None, name: str = "", teaches: bool = False
    ) -> None:
        self.name = port.name
        self._port, self._model_name, self._teaches = port, name, teaches
        self._checksum = model.checksum[: LASTING_DIGITS if teaches else None] if model else None
        self._aside: deque[Event] = deque()
        self._connect()
        if teaches:
            RemoteTeacher(self._link)  # It fails now if the model cannot be taught.
        self._label: str | None = None
        self._lesson: list[Row] = []
        self._take = 0
        if self.board.unused:
            self.tell(unused_notice(self.board.sensors, self.board.unused))
        self._unanswered: deque[Event] = deque()
        self._timed_at = time.monotonic()

    def _connect(self) -> None:
        self._link = Link(
            self._port,
            self._checksum,
            on_text=lambda text: self._aside.append(Printed(text)),
            on_notice=self.tell,
            name=self._model_name,
        )
        self.board, self.health = self._link.board, self._link.health
        window_size = self.board.window[0] if self.board.window else 1
        self._ranges = RangeWatch(self.board.places, self.board.ranges, window_size)
        self._starts_take = True

    def mark(self, label: str | None) -> None:
        if self._teaches and label not in (None, *self.board.labels):
            self.tell(f"Not teaching {label}: a lesson cannot add a class.")
        self._label = label if self._teaches and label in self.board.labels else None

    def tell(self, text: str) -> None:
        self._aside.append(Notice(text))

    def digest(self, events: list[Event]) -> list[Event]:
        """What the link has to say must show even while it is busy with a repair."""
        return [self._aside.popleft() for _ in range(len(self._aside))] + events

    def batches(self, stop: threading.Event) -> Iterator[list[Event]]:
        while self._unanswered or not (stop.is_set() or self.feed.finished):
            try:
                yield self._exchange(sending=not stop.is_set())
            except Disconnected:
                yield from reconnect(self._port, self, stop)
                if stop.is_set():
                    return
        if self._lesson and not stop.is_set():
            self._teach()

    def _teach(self) -> None:
        lesson, self._lesson = self._lesson, []
        try:
            teacher = RemoteTeacher(self._link)
            shown = teacher.show(lesson)
            teacher.learn()
        except BoardError as error:  # No reason to stop watching.
            self.tell(f"Not taught: {error}")
        else:
            self.feed.taught(lesson)
            self.tell(f"The board has learned from {shown:,} readings, and keeps that.")
        self._connect()  # Its ranges may be wider now.

    def _exchange(self, sending: bool) -> list[Event]:
        connection = self._link
        if self._lesson and self._label is None:
            if not connection.pending:
                self._teach()
        elif time.monotonic() < self._timed_at + _TIMING_SECONDS:
            if sending and connection.pending < _MOST_PENDING:
                self._send(self.feed.due(_MOST_PENDING))
        elif not connection.pending:  # The board is asked for its timing between readings.
            connection.refresh_health()
            self._timed_at = time.monotonic()
        if not connection.pending:
            time.sleep(_IDLE_SECONDS)
        answers = connection.receive(_WAIT_SECONDS if connection.pending else 0)
        return self._pair_up(deque(answers))

    def _send(self, events: list[Event]) -> None:
        self._unanswered += events
        for event in events:
            if isinstance(event, Reading):
                line = reading_line(event.values)
                self._link.send(line, scores=True, starts_take=self._starts_take)
                self._take += self._starts_take
                self._starts_take = False
                if (label := self._label) is not None:
                    self._lesson.append((event.values, label, self._take))
            elif isinstance(event, Break):
                self._starts_take = True

    def _pair_up(self, answers: deque[Answer]) -> list[Event]:
        events: list[Event] = []
        while self._unanswered and (answers or not isinstance(self._unanswered[0], Reading)):
            event = self._unanswered.popleft()
            if isinstance(event, Reading):
                answer = answers.popleft()
                if self._link.is_error(answer):
                    events.append(Printed(answer.label))
                event = event._replace(answer=self._explained(answer, event))
                self.feed.answered(event)
            events.append(event)
        return events

    def _explained(self, answer: Answer, reading: Reading) -> Answer:
        classes = self.board.labels
        if self._link.is_error(answer):
            return Answer("error", classes=classes)
        index = NO_CLASS.get(answer.label) or classes.index(answer.label)
        outside = self._ranges.cause(answer.label, answer.scores, reading.values)
        name = None if outside is None else reading.sensors[outside]
        board_us = self.health.board_us or None
        return answer_of(index, classes, answer.scores, name, board_us, bool(self.board.window))


def _cells(values: Iterable[float]) -> tuple[str, ...]:
    return tuple(repr(value).removesuffix(".0") for value in values)


class RecordingFeed(Feed):
    """At `rate_hz`, or else by the table's own clock. The time between takes is skipped."""

    def __init__(self, table: Table, sensors: Sequence[str], rate_hz: float | None) -> None:
        self._table = table
        self._sensors = tuple(sensors)
        self._offsets = _offsets(table, rate_hz)
        self._start: float | None = None
        self._row = 0
        self.finished = not len(table.values)

    def due(self, most: int) -> list[Event]:
        if self.finished:
            return []
        now, table = time.monotonic(), self._table
        # After a hold-up, such as a pulled cable, it goes on at its pace and does not catch up.
        self._start = max(self._start or now, now - self._offsets[self._row] - _MOST_LATE_SECONDS)
        end = min(int(self._offsets.searchsorted(now - self._start, "right")), self._row + most)
        events: list[Event] = []
        for row in range(self._row, end):
            if row and table.takes[row] != table.takes[row - 1]:
                events.append(Break())
            events.append(Reading(time.time(), self._sensors, _cells(table.values[row].tolist())))
        self._row = max(end, self._row)
        self.finished = self._row == len(table.values)
        return events


def _offsets(table: Table, rate_hz: float | None) -> NDArray[np.float64]:
    """When each row is due, in seconds from the first."""
    steps = np.full(len(table.values), 1 / (rate_hz or table.rate_hz or _FALLBACK_RATE_HZ))
    if table.times is not None and not rate_hz:
        own = np.diff(table.times)
        steps[1:] = np.where((own >= 0) & (np.diff(table.takes) == 0), own, steps[1:])
    steps[:1] = 0
    return steps.cumsum()


class DeviceFeed(Feed):
    """`session` listens to the device, and has been entered."""

    def __init__(self, session: Session, board: Description) -> None:
        self._session = session
        self._sensors = board.sensors
        self._pace = PaceWatch(board.rate_hz)
        self._waiting: deque[Event] = deque()
        self._columns: dict[tuple[str, ...], list[int]] = {}
        self._behind = False
        session.deliver_to(self._take)

    def due(self, most: int) -> list[Event]:
        self.finished = self._session.finished
        return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]

    def _take(self, events: list[Event]) -> None:
        for event in events:
            self._waiting += self._for_the_board(event) if isinstance(event, Reading) else [event]
        self._waiting += self._pace.notices(events)
        if len(self._waiting) > _MOST_WAITING and not self._behind:
            self._behind = True
            self._waiting.appendleft(Notice("The board is slower than --source, and falls behind."))
        while len(self._waiting) > _MOST_WAITING and not self._session.stopping:
            time.sleep(0.01)

    def _for_the_board(self, reading: Reading) -> list[Event]:
        if reading.sensors not in self._columns:
            try:
                self._columns[reading.sensors] = columns_for(self._sensors, reading.sensors)
            except DataError as error:
                self._columns[reading.sensors] = []
                return [Notice(f"Not bridging: {error}")]
        cells = tuple(reading.cells[j] for j in self._columns[reading.sensors])
        return [Reading(reading.time, self._sensors, cells)] if cells else []


class RobotFeed(Feed):
    """A closed loop: the robot senses again only once the board's answer has moved it.

    A story with an end runs as fast as it can; any other, in real time and for good.
    """

    def __init__(self, story: "Story", model: Model, bridge: Bridge) -> None:
        self.answers = self.equal_answers = 0
        self._story, self._model, self._bridge = story, model, bridge
        self._laptop = model.stream()
        self._next_at = 0.0
        self._awaiting = False

    def due(self, most: int) -> list[Event]:
        now, story = time.monotonic(), self._story
        if self._awaiting or (not story.ends and now < self._next_at):
            return []
        self._awaiting, self._next_at = True, max(self._next_at + 1 / RATE_HZ, now)
        readings = story.robot.sense()
        if story.teaching:
            self._bridge.mark(story.robot.right_move)
        return [Reading(time.time(), tuple(SONARS), _cells(readings))]

    def taught(self, lesson: list[Row]) -> None:
        readings, labels, _ = zip(*lesson, strict=True)
        self._model = self._model.teach(readings, labels)
        self._laptop = self._model.stream()

    def answered(self, reading: Reading) -> None:
        assert reading.answer
        if news := self._story.move(reading.answer.label):
            self._bridge.tell(news)
            self._bridge.mark(None)
        (index,), (scores,) = self._laptop.answers([reading.values], scores=True)
        ours, theirs = answer_of(index, self._model.label_texts, scores.tolist()), reading.answer
        self.equal_answers += (ours.label, ours.scores) == (theirs.label, theirs.scores)
        self.answers += 1
        self._awaiting = False
        self.finished = self._story.over
