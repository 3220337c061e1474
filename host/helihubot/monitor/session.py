"""What happens to readings, whatever shows them.

A source's thread does nothing but read, so that neither a slow import nor a busy screen lets the
port's buffer overflow. A session takes what it has read in batches, to classify, log and label.
"""

import gc
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

from helihubot.board.link import Health
from helihubot.board.ports import Disconnected, Port
from helihubot.limits import RATE_TOLERANCE
from helihubot.monitor.events import Break, Event, Mark, Notice, Reading, titled
from helihubot.monitor.log import Labeller, Log

# Waiting this long makes batches, which cost far less a reading.
_GATHER_SECONDS = 0.04
_RECONNECT_SECONDS = 0.25
# A source that is still busy so long after the stop is waiting for a board that has gone.
_LAST_WORDS_SECONDS = 2.0
_LARGEST_BATCH = 2000
_MOST_WAITING = 100_000
# The reader must win the interpreter back several times for each read of a few kilobytes.
_SWITCH_SECONDS = 0.0005
# Readings arrive in bunches, so the rate of a shorter stretch would raise false alarms.
_PACE_SECONDS, _PACE_BUNCHES = 2.0, 5


class Source(threading.Thread):
    """Reads from entering until there is no more, or `stop` is set. Leaving raises any failure."""

    def __init__(self, port: Port) -> None:
        super().__init__(daemon=True)
        self.port, self.health, self.stop = port, Health(), threading.Event()
        self._waiting: deque[Event] = deque()
        self._failure: Exception | None = None

    def __enter__(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop.set()
        if self._failure:
            raise self._failure

    def read(self) -> None:
        """`put` events as they happen. It is called anew once a lost board is back."""

    def run(self) -> None:
        try:
            while self.health.connected:
                with suppress(Disconnected):
                    return self.read()
                self._await_board()
        except Exception as error:
            self._failure = error
            self.stop.set()

    def _await_board(self) -> None:
        self.health.connected = False
        self.put(Break(), Notice(f"{self.port.name} was disconnected. Waiting for its return."))
        while not self.health.connected and not self.stop.wait(_RECONNECT_SECONDS):
            self.health.connected = self.port.reopen()
        if self.health.connected:
            self.put(Notice(f"Reconnected to {self.port.name}."))

    def put(self, *events: Event) -> None:
        self._waiting.extend(events)
        while len(self._waiting) > _MOST_WAITING and not self.stop.wait(_GATHER_SECONDS):
            pass

    def mark(self, label: str | None) -> None:
        self._waiting.append(Mark(label))

    @property
    def behind(self) -> bool:
        return len(self._waiting) > _LARGEST_BATCH

    def take(self, most: int) -> list[Event]:
        return [self._waiting.popleft() for _ in range(min(len(self._waiting), most))]

    def batches(self) -> Iterator[list[Event]]:
        modules = 0
        while self.is_alive() and not self.stop.wait(0 if self.behind else _GATHER_SECONDS):
            if modules != (modules := len(sys.modules)):
                gc.freeze()  # A search of all that imports leave behind would hold the reader up.
            yield self.take(_LARGEST_BATCH)
        self.join(_LAST_WORDS_SECONDS)
        while self._waiting:
            yield self.take(_LARGEST_BATCH)


class Pace:
    """The rate of one model's readings, and whether it is off the rate of training."""

    def __init__(self) -> None:
        self.hz, self.is_off, self.was_off = 0.0, False, False
        # When each bunch came, and how many readings came before it.
        self._bunches: deque[tuple[float, int]] = deque()
        self._count = 0

    def count(self, reading: Reading) -> Iterator[Notice]:
        bunches, now, trained_hz = self._bunches, reading.time, reading.trained_hz
        self._count += 1 + (reading.skipped or 0)
        if reading.starts_take:
            bunches.clear()
        if bunches and now <= bunches[-1][0]:
            return
        bunches.append((now, self._count))
        while len(bunches) > _PACE_BUNCHES and now - bunches[1][0] >= _PACE_SECONDS:
            bunches.popleft()
        if seconds := now - bunches[0][0]:
            self.hz = (self._count - bunches[0][1]) / seconds
        if trained_hz and seconds >= _PACE_SECONDS and len(bunches) >= _PACE_BUNCHES:
            self.is_off = abs(self.hz / trained_hz - 1) > RATE_TOLERANCE
        if self.is_off and not self.was_off:  # Once, or a rate at the edge would fill the log.
            self.was_off = True
            yield Notice(
                titled(reading.model, f"The sample rate is {self.hz:.4g} readings a second, ")
                + f"but the model was trained at {trained_hz:.4g} Hz. Match the robot's loop to "
                "that, or train again."
            )


class Session:
    def __init__(
        self, source: Source, labeller: Labeller | None = None, log: Log | None = None
    ) -> None:
        self.source, self.labeller = source, labeller or Labeller()
        self.classify: Callable[[list[Event]], list[Event]] = list  # As they are.
        self.paces: defaultdict[str, Pace] = defaultdict(Pace)  # By model.
        self._files: list[Log | Labeller] = [log, self.labeller] if log else [self.labeller]
        self._said: set[Notice] = set()

    def run(self, show: Callable[[list[Event]], object]) -> None:
        """Until the source has ended."""
        with ExitStack() as stack:
            for file in self._files:
                stack.callback(file.close)
            try:
                for batch in self.source.batches():
                    show(self._digest(batch))
            except Exception:  # Such as a closed pipe. The files still get the rest.
                self.source.stop.set()
                for batch in self.source.batches():
                    self._digest(batch)
                raise

    def _digest(self, batch: list[Event]) -> list[Event]:
        batch = self.classify(batch)
        events: list[Event] = []
        for event in [notice for file in self._files for notice in file.write(batch)] + batch:
            if isinstance(event, Reading):
                events += self.paces[event.model].count(event)
            elif isinstance(event, Notice) and event.once:
                if event in self._said:
                    continue
                self._said.add(event)
            events.append(event)
        return events
