"""The source that feeds the board from a recording, a second device or the simulated robot."""

import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from helihubot.board.channel import Description
from helihubot.board.link import LASTING_DIGITS, Link, reading_line
from helihubot.board.ports import Port
from helihubot.board.teaching import NO_HELP, RemoteTeacher, Row
from helihubot.data.names import columns_for
from helihubot.data.table import Table
from helihubot.errors import BoardError, DataError
from helihubot.model.model import Model
from helihubot.monitor.classifier import Explainer
from helihubot.monitor.events import Answer, Event, Notice, Printed, Reading
from helihubot.monitor.session import Source

_MOST_PENDING = 32
_IDLE_SECONDS = 0.002
_WAIT_SECONDS = 0.02
_TIMING_SECONDS = 1.0
_FALLBACK_RATE_HZ = 50
_MOST_LATE_SECONDS = 1.0

# Readings of the board's sensors, in its order. A feed never waits: with none due, it yields none.
Feed = Iterator[list[Event]]


class Bridge(Source):
    """Connects at once. With a `model`, the board must hold that one.

    If it `teaches`, the board learns from the marked readings whenever the marking stops.
    """

    feed: Feed
    latest: Answer

    def __init__(
        self, port: Port, model: Model | None = None, name: str = "", teaches: bool = False
    ) -> None:
        super().__init__(port)
        self.unanswered: deque[Event] = deque()
        self._model_name, self._teaches = name, teaches
        self._checksum = model.checksum[: LASTING_DIGITS if teaches else None] if model else None
        self._connect()
        if teaches:
            RemoteTeacher(self._link)  # It fails now if the model cannot be taught.
        self.lesson_label: str | None = None
        self._lesson: list[Row] = []
        self._take, self._is_fed, self._timed_at = 0, False, time.monotonic()

    def _connect(self) -> None:
        self._link = Link(
            self.port, self._checksum, lambda x: self.put(Printed(x)), self.tell, self._model_name
        )
        self.board, self.health = self._link.board, self._link.health
        self._explainer = Explainer(self.board)
        self.put(*self._explainer.remarks)

    def mark(self, label: str | None) -> None:
        super().mark(label)
        if self._teaches and label not in (None, *self.board.labels):
            self.tell(f"Not teaching {label}: a lesson cannot add a class.")
        self.lesson_label = label if self._teaches and label in self.board.labels else None

    def tell(self, text: str) -> None:
        self.put(Notice(text))

    def learned(self, lesson: list[Row]) -> None:
        """For whoever keeps a copy of the board's model."""

    def read(self) -> None:
        while self.unanswered or not (self.stop.is_set() or self._is_fed):
            self._send()
            self._receive()
        if self._lesson and not self.stop.is_set():
            self._teach()

    def _teach(self) -> None:
        lesson, self._lesson = self._lesson, []
        try:
            teacher = RemoteTeacher(self._link)
            shown = teacher.show(lesson)
            teacher.learn()
            helped = teacher.helped()
        except BoardError as error:  # No reason to stop watching.
            self.tell(f"Not taught: {error}")
        else:
            self.learned(lesson)
            learned = f"The board has learned from {shown:,} readings, and keeps that."
            self.tell(learned if helped else NO_HELP)
        self._connect()  # Its ranges may be wider now.

    def _send(self) -> None:
        """A lesson, and the question for the board's timing, go between readings."""
        if self._lesson and self.lesson_label is None:
            if not self._link.pending:
                self._teach()
        elif time.monotonic() < self._timed_at + _TIMING_SECONDS:
            while not self.stop.is_set() and len(self.unanswered) < _MOST_PENDING:
                if not (events := next(self.feed, None)):
                    self._is_fed = events is None
                    break
                self.unanswered += events
                for reading in (x for x in events if isinstance(x, Reading)):
                    self._ask(reading)
        elif not self._link.pending:
            self._link.refresh_health()
            self._timed_at = time.monotonic()

    def _ask(self, reading: Reading) -> None:
        self._link.send(reading_line(reading.values), scores=True, starts_take=reading.starts_take)
        self._take += reading.starts_take
        if (label := self.lesson_label) is not None:
            self._lesson.append((reading.values, label, self._take))

    def _receive(self) -> None:
        link = self._link
        if not link.pending:
            time.sleep(_IDLE_SECONDS)
        replies = deque(link.receive(_WAIT_SECONDS if link.pending else 0))
        while self.unanswered and (replies or not isinstance(self.unanswered[0], Reading)):
            if isinstance(event := self.unanswered.popleft(), Reading):
                label, scores = reply = replies.popleft()
                if link.is_error(reply):
                    self.put(Printed(label))
                    label = "error"
                self.latest = self._explainer.answer(label, scores, event.sensors, event.values)
                event = event._replace(answer=self.latest, board_us=link.health.board_us)
            self.put(event)


def read_now(sensors: Iterable[str], values: Iterable[float]) -> Reading:
    return Reading(time.time(), tuple(sensors), tuple(repr(x).removesuffix(".0") for x in values))


def played(table: Table, board: Description) -> Feed:
    """By the table's own clock. The time between takes is skipped."""
    usual_s = 1 / (table.rate_hz or board.rate_hz or _FALLBACK_RATE_HZ)
    starts = np.diff(table.takes, prepend=-1) != 0
    own = np.nan if table.times is None else np.diff(table.times, prepend=np.nan)
    steps, due = np.where((own >= 0) & ~starts, own, usual_s), time.monotonic()
    for values, step, starts_take in zip(table.values, steps, starts.tolist(), strict=True):
        # After a hold-up, such as a pulled cable, it goes on at its pace and does not catch up.
        due = max(due + step, time.monotonic() - _MOST_LATE_SECONDS)
        while time.monotonic() < due:
            yield []
        yield [read_now(board.sensors, values.tolist())._replace(starts_take=starts_take)]


def relayed(device: Source, board: Description) -> Feed:
    """`device` listens to a second port, and has been entered."""

    def for_the_board(event: Event) -> Event:
        if not isinstance(event, Reading):
            return event
        try:
            cells = tuple(event.cells[j] for j in columns_for(board.sensors, event.sensors))
        except DataError as error:
            return Notice(f"Not bridging: {error}", once=True)
        fed = Reading(event.time, board.sensors, cells, trained_hz=board.rate_hz)
        return fed._replace(starts_take=event.starts_take)

    while not device.stop.is_set():
        if device.behind:
            yield [Notice("The board is slower than --source, and falls behind.", once=True)]
        yield list(map(for_the_board, device.take(_MOST_PENDING)))
