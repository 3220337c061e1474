"""The source that only listens: it sends nothing, and waits for a board that goes away."""

import math
import time
from collections import Counter, defaultdict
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
from helihubot.monitor.events import Answer, Break, Event, Notice, Printed, Reading
from helihubot.monitor.session import Source

_GATHER_SECONDS = 0.002
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 0.5
_TAKEOVER_LINES = 3
_TAKEOVER_SECONDS = 2.0
# A gap this many times the one before, and of a second at least, is a pause.
_PAUSE_GAPS = 10


class Listening(Source):
    """`names` are for bare readings of that many values."""

    def __init__(self, port: Port, names: Sequence[str] = ()) -> None:
        super().__init__(port)
        self._sorter = LineSorter(self.health, names)
        # Made at once: what is printed while the rest starts up is no backlog.
        self._listener: Listener | None = None
        with suppress(Disconnected):
            self._listener = Listener(port)

    def read(self) -> None:
        listener, self._listener = self._listener or Listener(self.port), None
        while not self.stop.wait(_GATHER_SECONDS):
            self._hear(listener.lines(_POLL_SECONDS))
        deadline = time.monotonic() + _DRAIN_SECONDS
        while time.monotonic() < deadline and (lines := listener.lines(0)):
            self._hear(lines)
        self.put(Break())

    def _hear(self, lines: list[str]) -> None:
        now = time.time()
        self.put(*(Printed(text, now) for text in lines))

    def take(self, most: int) -> list[Event]:
        return [*self._sorter.sort(super().take(most))]


class LineSorter:
    """Finds the readings among printed lines. Other events keep their place."""

    def __init__(self, health: Health, names: Sequence[str] = ()) -> None:
        self._health = health
        self._names = tuple(names)
        self._parser = LineParser(self._names)
        self._doubts: dict[str, str] = {}  # The first about each sensor.
        # One for each model that reports. Bare readings vie with the one that was heard last.
        self._streams: defaultdict[str, _Stream] = defaultdict(lambda: _Stream(health))
        self._latest = ""

    def sort(self, events: list[Event]) -> Iterator[Event]:
        if not events:
            yield from self._settle(time.time())
        for event in events:
            if isinstance(event, Printed):
                yield from self._settle(event.time)
                yield from self._sort_line(event)
                continue
            yield from self._settle(math.inf)
            if isinstance(event, Break):
                self._streams.clear()
            yield event

    def _settle(self, now_s: float) -> list[Event]:
        return [event for stream in self._streams.values() for event in stream.settle(now_s)]

    def _sort_line(self, line: Printed) -> Iterator[Event]:
        parsed = self._parser.parse(line.text)
        for doubt in parsed.doubts.items() if parsed else ():
            yield Notice(self._doubts.setdefault(*doubt), once=True)
        if parsed and (reading := self._read(line, parsed)):
            self._latest = reading.model if reading.answer else self._latest
            yield from self._streams[self._latest].add(reading, line)
        elif line.text.strip():
            is_garbled = bool(parsed and parsed.unread) or is_noise(line.text)
            self._health.errors += is_garbled or MODEL_PREFIX + "class" in line.text
            yield line

    def _read(self, line: Printed, parsed: ParsedLine) -> Reading | None:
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
        self._held: list[tuple[Reading, Printed]] = []
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._last_s = self._gap_s = math.inf
        self._is_new = False

    def add(self, reading: Reading, line: Printed) -> Iterator[Event]:
        self._held.append((reading, line))
        self._counts[reading.sensors] += 1
        if (sensors := reading.sensors) == self._sensors:
            yield from self._release()
        elif len(sensors) > len(self._sensors) and self._counts[sensors] >= _TAKEOVER_LINES:
            yield from self.settle(math.inf)

    def settle(self, now_s: float) -> Iterator[Event]:
        """Of lines held for long, those with the most values become the stream, if frequent."""
        if self._held and now_s - (since_s := self._held[0][0].time) > _TAKEOVER_SECONDS:
            likeliest = max(self._counts, key=lambda sensors: self._counts[sensors] * len(sensors))
            # A slow stream is never frequent enough; it takes over when the old one is long gone.
            long_gone = since_s - self._last_s > _PAUSE_GAPS * max(self._gap_s, 1)
            if not self._sensors or self._counts[likeliest] >= _TAKEOVER_LINES or long_gone:
                self._sensors, self._is_new = likeliest, True
            yield from self._release()

    def _release(self) -> Iterator[Event]:
        held, self._held, self._counts = self._held, [], Counter()
        for reading, line in held:
            if reading.sensors == self._sensors:
                gap_s, self._last_s = reading.time - self._last_s, reading.time
                starts_take = self._is_new or gap_s > max(_PAUSE_GAPS * self._gap_s, 1)
                self._is_new, self._gap_s = False, gap_s if gap_s > 0 else self._gap_s
                yield reading._replace(starts_take=True) if starts_take else reading
            else:
                # Sharing a sensor with the stream, it is a damaged reading and not a message.
                self._health.errors += not set(reading.sensors).isdisjoint(self._sensors)
                yield line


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
    answer = Answer(label, classes, skipped is not None, calibration, outputs, sensor, most_off)
    return Reading(*reading[:3], answer.with_scores(scores), took_us, skipped, trained_hz, name)
