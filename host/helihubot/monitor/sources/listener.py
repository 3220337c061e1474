"""The source that only listens: it sends nothing, and waits for a board that goes away."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from helihubot.board.link import UNKNOWN, WAIT, Health
from helihubot.board.ports import Disconnected, Port
from helihubot.data.formats.text_fields import is_noise
from helihubot.data.formats.text_rows import LineParser, ParsedLine
from helihubot.data.live.lines import Listener
from helihubot.data.names import MODEL_PREFIX
from helihubot.export.model_names import NAME
from helihubot.limits import MAX_SENSORS
from helihubot.model.parameters import neuron_labels
from helihubot.monitor.events import (
    Answer,
    Break,
    Complaint,
    Event,
    Line,
    Notice,
    Printed,
    Reading,
    Source,
)

_GATHER_SECONDS = 0.002
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 0.5
_RECONNECT_SECONDS = 0.25
_LONGEST_SHOWN = 1000
_TAKEOVER_LINES = 3
_TAKEOVER_S = 2.0
# A gap this many times the one before, and of a second at least, is a pause.
_PAUSE_GAPS = 10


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
        self._doubts: dict[str, str] = {}  # The first about each sensor.
        # One for each model that reports. Bare readings vie with the one that was heard last.
        self._latest = _Stream(health)
        self._streams = {"": self._latest}

    def sort(self, events: list[Event]) -> list[Event]:
        result: list[Event] = []
        for event in events:
            if isinstance(event, Line):
                result += self._settle(event.time) + self._sort_line(event)
            else:
                result += [*self._settle(math.inf), event]
        return result if events else self._settle(time.time())

    def _settle(self, now_s: float) -> list[Event]:
        return [event for stream in self._streams.values() for event in stream.settle(now_s)]

    def _sort_line(self, line: Line) -> list[Event]:
        parsed = self._parser.parse(line.text)
        doubts = parsed.doubts.items() if parsed else ()
        events: list[Event] = [Complaint(self._doubts.setdefault(*doubt)) for doubt in doubts]
        if not (parsed and (reading := self._read(line, parsed))):
            is_garbled = bool(parsed and parsed.unread) or is_noise(line.text)
            self._health.errors += is_garbled or MODEL_PREFIX + "class" in line.text
            return [*events, _printed(line.text)] if line.text.strip() else events
        if reading.answer:
            self._latest = self._streams.setdefault(reading.model, _Stream(self._health))
        return events + self._latest.add(reading, line.text)

    def _read(self, line: Line, parsed: ParsedLine) -> Reading | None:
        is_sound = "" not in parsed.doubts and (parsed.is_row or parsed.model)
        if not (is_sound and 0 < len(parsed.names) <= MAX_SENSORS):
            return None
        is_bare = len(self._names) == len(parsed.names) and not parsed.named
        reading = Reading(line.time, self._names if is_bare else parsed.names, parsed.cells)
        return _with_report(reading, parsed.model) if parsed.model else reading


class _Stream:
    """Its sensors tell a board's stream from stray lines, such as a cut one or `battery: 7.4`.

    Lines of other sensors are held until the stream goes on, or until they take its place.
    """

    def __init__(self, health: Health) -> None:
        self._health = health
        self._sensors: tuple[str, ...] = ()
        self._held: list[tuple[Reading, str]] = []
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._last_s = self._gap_s = math.inf

    def add(self, reading: Reading, text: str) -> list[Event]:
        sensors = reading.sensors
        self._held.append((reading, text))
        self._counts[sensors] += 1
        if sensors == self._sensors:
            return self._release()
        outnumbers = len(sensors) > len(self._sensors) and self._counts[sensors] >= _TAKEOVER_LINES
        return self.settle(math.inf) if outnumbers else []

    def settle(self, now_s: float) -> list[Event]:
        """Of lines held for long, those with the most values become the stream, if frequent."""
        if not self._held or now_s - (since_s := self._held[0][0].time) <= _TAKEOVER_S:
            return []
        likeliest = max(self._counts, key=lambda sensors: self._counts[sensors] * len(sensors))
        # A slow stream is never frequent enough; it takes over when the old one is long gone.
        long_gone = since_s - self._last_s > _PAUSE_GAPS * max(self._gap_s, 1)
        if self._sensors and self._counts[likeliest] < _TAKEOVER_LINES and not long_gone:
            return self._release()
        self._sensors = likeliest
        return [Break(self._held[-1][0].model), *self._release()]

    def _release(self) -> list[Event]:
        events: list[Event] = []
        held, self._held, self._counts = self._held, [], Counter()
        for reading, text in held:
            if reading.sensors == self._sensors:
                gap_s, self._last_s = reading.time - self._last_s, reading.time
                paused = gap_s > max(_PAUSE_GAPS * self._gap_s, 1)
                self._gap_s = gap_s if gap_s > 0 else self._gap_s
                events += [Break(reading.model), reading] if paused else [reading]
            else:
                # Sharing a sensor with the stream, it is a damaged reading and not a message.
                self._health.errors += not set(reading.sensors).isdisjoint(self._sensors)
                events.append(_printed(text))
        return events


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

    def after(*kinds: str) -> list[str]:
        """A plotter takes only numbers, so text stands in the name of a field."""
        starts = tuple(f"{MODEL_PREFIX}{kind}." for kind in kinds)
        return [name.split(".", 2)[2] for name in fields if name.startswith(starts)]

    try:
        index, outside, took_us = (int(fields[f"model.{x}"]) for x in ("class", "outside", "us"))
        scores = [int(fields[f"model.z.{label}"]) for label in after("z")]
        numbers = [fields[f"model.y.{name}"] for name in after("y")]
        calibration = tuple(int(x) for text in after("calibration") for x in text.split("."))
        skipped = int(fields["model.skipped"]) if "model.skipped" in fields else None
        trained_hz = float(fields.get("model.hz", 0))
    except (KeyError, ValueError):
        return None
    classes, name = tuple(after("z", "threshold")), "".join(after("name"))
    labels = (",".join(numbers),) if numbers else classes
    if not (
        -2 <= index < len(labels)
        and -1 <= outside < len(reading.sensors)
        and len(scores) == len(neuron_labels(classes))
        and (not calibration or (len(calibration) == 1 + len(classes) and calibration[0] > 1))
        and (not name or NAME.fullmatch(name))
    ):
        return None
    label, sensor = (*labels, WAIT, UNKNOWN)[index], (*reading.sensors, None)[outside]
    most_off, outputs = "".join(after("most_off")), tuple(after("y"))
    answer = Answer(label, classes, (), skipped is not None, sensor, calibration, most_off, outputs)
    return Reading(*reading[:3], answer.with_scores(scores), took_us, skipped, trained_hz, name)
