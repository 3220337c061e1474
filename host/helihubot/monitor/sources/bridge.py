"""The source that feeds the board from a recording, a second device or the simulated robot."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from helihubot.board.channel import Description
from helihubot.board.link import LASTING_DIGITS, Link, reading_line
from helihubot.board.ports import Disconnected, Port
from helihubot.board.teaching import NO_HELP, RemoteTeacher, Row
from helihubot.data.names import columns_for
from helihubot.data.table import Table
from helihubot.errors import BoardError, DataError
from helihubot.model.model import Model
from helihubot.monitor.classifier import Explainer
from helihubot.monitor.events import Break, Complaint, Event, Notice, Printed, Reading, Source
from helihubot.monitor.session import Session
from helihubot.monitor.sources.listener import reconnect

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
    latest: Reading  # With the board's answer.

    def __init__(
        self, port: Port, model: Model | None = None, name: str = "", teaches: bool = False
    ) -> None:
        self.name = port.name
        self.unanswered: deque[Event] = deque()
        self.lessons: list[list[Row]] = []  # That the board has learned.
        self._port, self._model_name, self._teaches = port, name, teaches
        self._checksum = model.checksum[: LASTING_DIGITS if teaches else None] if model else None
        self._aside: deque[Event] = deque()
        self._connect()
        if teaches:
            RemoteTeacher(self._link)  # It fails now if the model cannot be taught.
        self._label: str | None = None
        self._lesson: list[Row] = []
        self._take, self._is_fed, self._timed_at = 0, False, time.monotonic()

    def _connect(self) -> None:
        def show(text: str) -> None:
            self._aside.append(Printed(text))

        self._link = Link(self._port, self._checksum, show, self.tell, self._model_name)
        self.board, self.health = self._link.board, self._link.health
        self._explainer = Explainer(self.board)
        self._aside += self._explainer.remarks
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
        while self.unanswered or not (stop.is_set() or self._is_fed):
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
            helped = teacher.helped()
        except BoardError as error:  # No reason to stop watching.
            self.tell(f"Not taught: {error}")
        else:
            self.lessons.append(lesson)
            learned = f"The board has learned from {shown:,} readings, and keeps that."
            self.tell(learned if helped else NO_HELP)
        self._connect()  # Its ranges may be wider now.

    def _exchange(self, sending: bool) -> list[Event]:
        link = self._link
        if self._lesson and self._label is None:
            if not link.pending:
                self._teach()
        elif time.monotonic() < self._timed_at + _TIMING_SECONDS:
            while sending and len(self.unanswered) < _MOST_PENDING:
                sending = self._send_next()
        elif not link.pending:  # The board is asked for its timing between readings.
            link.refresh_health()
            self._timed_at = time.monotonic()
        if not link.pending:
            time.sleep(_IDLE_SECONDS)
        replies = deque(link.receive(_WAIT_SECONDS if link.pending else 0))
        events: list[Event] = []
        while self.unanswered and (replies or not isinstance(self.unanswered[0], Reading)):
            if isinstance(event := self.unanswered.popleft(), Reading):
                label, scores = reply = replies.popleft()
                if link.is_error(reply):
                    events.append(Printed(label))
                    label = "error"
                answer = self._explainer.answer(label, scores, event.sensors, event.values)
                self.latest = event = event._replace(answer=answer, board_us=link.health.board_us)
            events.append(event)
        return events

    def _send_next(self) -> bool:
        """False if nothing is due."""
        events = next(self.feed, None)
        self._is_fed = events is None
        for event in events or ():
            self.unanswered.append(event)
            self._starts_take |= isinstance(event, Break)
            if isinstance(event, Reading):
                line = reading_line(event.values)
                self._link.send(line, scores=True, starts_take=self._starts_take)
                self._take, self._starts_take = self._take + self._starts_take, False
                if (label := self._label) is not None:
                    self._lesson.append((event.values, label, self._take))
        return bool(events)


def read_now(sensors: Iterable[str], values: Iterable[float]) -> Reading:
    return Reading(time.time(), tuple(sensors), tuple(repr(x).removesuffix(".0") for x in values))


def played(table: Table, board: Description) -> Feed:
    """By the table's own clock. The time between takes is skipped."""
    usual_hz = table.rate_hz or board.rate_hz or _FALLBACK_RATE_HZ
    steps = np.full(len(table.values), 1 / usual_hz)
    goes_on = np.diff(table.takes, prepend=table.takes[:1]) == 0
    if table.times is not None:
        own = np.diff(table.times, prepend=table.times[:1])
        steps = np.where((own >= 0) & goes_on, own, steps)
    due = time.monotonic()
    for values, step, same_take in zip(table.values, steps, goes_on, strict=True):
        # After a hold-up, such as a pulled cable, it goes on at its pace and does not catch up.
        due = max(due + step, time.monotonic() - _MOST_LATE_SECONDS)
        while time.monotonic() < due:
            yield []
        reading = read_now(board.sensors, values.tolist())
        yield [reading] if same_take else [Break(), reading]


def relayed(device: Session, board: Description) -> Feed:
    """`device` listens to a second port, and has been entered."""

    def for_the_board(event: Event) -> Event:
        if not isinstance(event, Reading):
            return event
        try:
            cells = tuple(event.cells[j] for j in columns_for(board.sensors, event.sensors))
        except DataError as error:
            return Complaint(f"Not bridging: {error}")
        return Reading(event.time, board.sensors, cells, trained_hz=board.rate_hz)

    while not device.failure:
        if device.behind:
            yield [Complaint("The board is slower than --source, and falls behind.")]
        yield list(map(for_the_board, device.take(_MOST_PENDING)))
