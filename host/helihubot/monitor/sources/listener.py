"""The source that only listens: it sends nothing, and waits for a board that goes away."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from helihubot.board.link import Health
from helihubot.board.ports import Disconnected, Port
from helihubot.data.formats.text_fields import is_noise
from helihubot.data.formats.text_rows import LineParser, ParsedLine
from helihubot.data.live.lines import Listener
from helihubot.data.names import MODEL_PREFIX
from helihubot.limits import MAX_SENSORS
from helihubot.monitor.events import Break, Event, Line, Notice, Printed, Reading, Source, answer_of

_GATHER_SECONDS = 0.002
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 0.5
_RECONNECT_SECONDS = 0.25
_LONGEST_SHOWN = 1000
_TAKEOVER_LINES = 3
_TAKEOVER_S = 2.0
# A gap this many times the one before, and of a second at least, is a pause.
_PAUSE_GAPS = 10
_SCORE = "model.z."
_THRESHOLD = "model.threshold."


Sensors = tuple[str, ...]


class Listening(Source):
    """`names` are for bare readings of that many values."""

    def __init__(self, port: Port, names: Sequence[str] = ()) -> None:
        self.name = port.name
        self.health = Health()
        self._port = port
        self._sorter = LineSorter(self.health, names)
        # Made at once: what is printed while the rest starts up is no backlog.
        self._listener: Listener | None = None
        with suppress(Disconnected):
            self._listener = Listener(port)

    def batches(self, stop: threading.Event) -> Iterator[list[Event]]:
        while not stop.is_set():
            try:
                listener = self._listener or Listener(self._port)
                while not stop.wait(_GATHER_SECONDS):
                    yield _stamped(listener.lines(_POLL_SECONDS))
                deadline = time.monotonic() + _DRAIN_SECONDS
                while time.monotonic() < deadline and (lines := listener.lines(0)):
                    yield _stamped(lines)
            except Disconnected:
                self._listener = None
                yield from reconnect(self._port, self, stop)
        yield [Break()]

    def digest(self, events: list[Event]) -> list[Event]:
        return self._sorter.sort(events)


class LineSorter:
    """Turns each `Line` into a `Reading` or a `Printed`. Other events keep their place."""

    def __init__(self, health: Health, names: Sequence[str] = ()) -> None:
        self._health = health
        self._names = tuple(names)
        self._parser = LineParser(self._names)
        self._noticed: set[str] = set()
        self._stream = _StreamChooser()

    def sort(self, events: list[Event]) -> list[Event]:
        result: list[Event] = []
        for event in events:
            if isinstance(event, Line):
                result += self._settle_if_due(event.time) + self._sort_line(event)
            else:
                result += [*self._settle(), event]
        return result if events else self._settle_if_due(time.time())

    def _sort_line(self, line: Line) -> list[Event]:
        parsed = self._parser.parse(line.text)
        doubts = parsed.doubts if parsed else {}
        if parsed and ("" in doubts or not (parsed.is_row or parsed.model)):
            self._health.errors += bool(parsed.unread)
            parsed = None
        notices = [Notice(text) for name, text in doubts.items() if name not in self._noticed]
        self._noticed.update(doubts)
        return [*notices, *self._place(line, self._read(line, parsed))]

    def _place(self, line: Line, reading: Reading | None) -> list[Event]:
        if reading is None:
            self._health.errors += is_noise(line.text) or MODEL_PREFIX + "class" in line.text
            return [_printed(line.text)] if line.text.strip() else []
        self._stream.hold(reading.sensors, reading.time, (reading, line.text))
        if reading.sensors == self._stream.sensors:
            return self._release()
        return self._settle() if self._stream.is_due(reading.time, reading.sensors) else []

    def _read(self, line: Line, parsed: ParsedLine | None) -> Reading | None:
        if parsed is None or not 0 < len(parsed.names) <= MAX_SENSORS:
            return None
        sensors = parsed.names
        if len(self._names) == len(sensors) and not parsed.named:
            sensors = self._names
        reading = Reading(line.time, sensors, parsed.cells)
        return _with_report(reading, parsed.model) if parsed.model else reading

    def _settle_if_due(self, now: float) -> list[Event]:
        return self._settle() if self._stream.is_due(now) else []

    def _settle(self) -> list[Event]:
        return [Break(), *self._release()] if self._stream.settle() else self._release()

    def _release(self) -> list[Event]:
        events: list[Event] = []
        for reading, text in self._stream.release():
            if reading.sensors == self._stream.sensors:
                events += [Break(), reading] if self._stream.accept(reading.time) else [reading]
            else:
                # Sharing a sensor with the stream, it is a damaged reading and not a message.
                self._health.errors += not set(reading.sensors).isdisjoint(self._stream.sensors)
                events.append(_printed(text))
        return events


class _StreamChooser:
    """Tells a board's stream from stray lines, such as a cut one or `battery: 7.4`, by its sensors.

    Lines of other sensors are held, and weighed by how many readings they hold.
    """

    def __init__(self) -> None:
        self.sensors: Sensors = ()
        self.counts: Counter[Sensors] = Counter()
        self._held: list[tuple[Sensors, float, tuple[Reading, str]]] = []
        self._last_s = self._gap_s = math.inf

    def hold(self, sensors: Sensors, time_s: float, item: tuple[Reading, str]) -> None:
        self._held.append((sensors, time_s, item))
        self.counts[sensors] += 1

    def release(self) -> list[tuple[Reading, str]]:
        """Give up the held lines, in order."""
        items = [item for _, _, item in self._held]
        self._held, self.counts = [], Counter()
        return items

    def is_due(self, now_s: float, sensors: Sensors = ()) -> bool:
        """Whether to settle: lines were held for long, or these are more sensors and came often."""
        if len(sensors) > len(self.sensors) and self.counts[sensors] >= _TAKEOVER_LINES:
            return True
        return bool(self._held) and now_s - self._held[0][1] > _TAKEOVER_S

    def settle(self) -> bool:
        """Make the weightiest held sensors the stream's, if they came often. Says if it did."""
        if not self._held:
            return False
        likeliest = max(self.counts, key=self._weight)
        # A slow stream is never often enough; it takes over when the old one is long gone.
        long_gone = self._held[0][1] - self._last_s > _PAUSE_GAPS * max(self._gap_s, 1)
        if self.sensors and self.counts[likeliest] < _TAKEOVER_LINES and not long_gone:
            return False
        self.sensors = likeliest
        return True

    def accept(self, time_s: float) -> bool:
        """Note the time of a reading of the stream, and say whether it follows a pause."""
        gap_s, self._last_s = time_s - self._last_s, time_s
        paused = gap_s > max(_PAUSE_GAPS * self._gap_s, 1)
        self._gap_s = gap_s if gap_s > 0 else self._gap_s
        return paused

    def _weight(self, sensors: Sensors) -> int:
        return self.counts[sensors] * len(sensors)


def reconnect(port: Port, source: Source, stop: threading.Event) -> Iterator[list[Event]]:
    source.health.connected = False
    yield [Break(), Notice(f"{port.name} was disconnected. Waiting for it to come back.")]
    while not stop.wait(_RECONNECT_SECONDS):
        if port.reopen():
            source.name, source.health.connected = port.name, True
            yield [Notice(f"Reconnected to {port.name}.")]
            return


def _stamped(lines: list[str]) -> list[Event]:
    now = time.time()
    return [Line(now, text) for text in lines]


def _printed(text: str) -> Printed:
    return Printed(text[:_LONGEST_SHOWN].expandtabs() + "…" * (len(text) > _LONGEST_SHOWN))


def _with_report(reading: Reading, fields: dict[str, str]) -> Reading | None:
    """The reading with the answer in its line's `model.` fields, or None if they are damaged."""
    try:
        numbers = {name: int(value) for name, value in fields.items()}
        index, outside, took_us = (numbers[f"model.{name}"] for name in ("class", "outside", "us"))
    except (KeyError, ValueError):
        return None
    scores = tuple(value for name, value in numbers.items() if name.startswith(_SCORE))
    classes = tuple(
        name.split(".", 2)[2] for name in numbers if name.startswith((_SCORE, _THRESHOLD))
    )
    if not (-2 <= index < len(classes) and -1 <= outside < len(reading.sensors)):
        return None
    name, skipped = (*reading.sensors, None)[outside], numbers.get("model.skipped")
    answer = answer_of(index, classes, scores, name, took_us, windowed=skipped is not None)
    if len(scores) != len(answer.neurons):
        return None
    # With none skipped, a report is the model's own stream of readings.
    return reading._replace(answer=answer, reported=skipped != 0, thinned=bool(skipped))
