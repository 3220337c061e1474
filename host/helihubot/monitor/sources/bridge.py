"""The source that feeds readings to the board and passes them on with the board's answers."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from helihubot.board.link import LASTING_DIGITS, Answer, Link, reading_line
from helihubot.board.ports import Disconnected, Port
from helihubot.board.teaching import RemoteTeacher, Row
from helihubot.errors import BoardError
from helihubot.model.model import Model
from helihubot.monitor.classifier import RangeWatch, unused_notice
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
from helihubot.monitor.sources.listener import reconnect

_MOST_PENDING = 32
_IDLE_SECONDS = 0.002
_WAIT_SECONDS = 0.02
_TIMING_SECONDS = 1.0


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
