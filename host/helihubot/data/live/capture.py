"""Recording one labelled take from the lines that a board prints."""

import os
import time
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

from helihubot.data.formats.cells import quoted
from helihubot.data.formats.text_fields import is_reset
from helihubot.data.formats.text_layout import SETTLED_LINES
from helihubot.data.formats.text_rows import LineParser, ParsedLine
from helihubot.data.live.recording import PERSON, Recording, check_label, recorded_sensors
from helihubot.data.names import listing
from helihubot.errors import DataError

# A start-up message may pass for a reading (`Battery: 7.4`, a countdown), but not this often.
_TRIAL_ROWS = 10
_MOST_KEPT_VALUES = 120_000  # Minutes of a take, yet quick to go through again.
_LEAST_TIMED_S = 0.2  # Lines come in bursts, so a shorter time gives no rate.

Sensors = tuple[str, ...]


def _reporter_of(reading: ParsedLine) -> list[str]:
    return [name for name in reading.model if name.startswith("model.name.")]


class Capture:
    """Stores the readings of one shape, at once, and counts the lines that are anything else.

    While the take is short, it is written anew if later lines show that earlier ones were misread.
    Where it refuses what the board prints, it leaves the file as it was, unless the board has
    only moved on to other sensors after a sound take.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        label: str,
        names: Sequence[str] = (),
        most_rows: int | None = None,
        person: str = "",
    ) -> None:
        check_label(label)
        self._path, self._label, self._names, self._most_rows = path, label, names, most_rows
        self._extras = {PERSON: person} if person else {}
        self._expected = recorded_sensors(path) or names
        self._parser = LineParser(self._expected)
        # Made now where possible, so that wrong --names are refused before a port is opened.
        self.recording = Recording(path, names, [*self._extras]) if names else None
        self._sensors: Sensors = ()
        # Each reading, or None for a reset, with its time, until there are too many.
        self._heard: list[tuple[ParsedLine | None, float]] | None = []
        self._others: Counter[Sensors] = Counter()
        self._refusals: dict[Sensors, DataError] = {}
        self._doubt = ""
        self._reporter: list[str] | None = None
        self._keeps_rows = False
        self._first_s = self._last_s = 0.0
        self.lines_seen = 0
        self.last_text = ""
        # An example of readings that were not stored: a whole line, and a part of one.
        self.other_line = self.unread = ""
        # For each sensor, the rows in which it had no reading.
        self.missing: Counter[str] = Counter()
        # The readings, row after row, until they are too many to look at again and again.
        self.values: array[float] | None = array("d")

    @property
    def rows(self) -> int:
        return self.recording.rows if self.recording else 0

    @property
    def is_full(self) -> bool:
        return self.rows == self._most_rows

    @property
    def rate_hz(self) -> float | None:
        duration_s = self._last_s - self._first_s
        return (self.rows - 1) / duration_s if duration_s >= _LEAST_TIMED_S else None

    def feed(self, lines: Iterable[str]) -> None:
        now = time.time()
        for line in filter(str.strip, lines):
            if self.is_full:
                break
            self.lines_seen += 1
            revision, reading = self._parser.revision, self._parser.parse(line)
            if revision != self._parser.revision and self._heard:
                self._revise(self._heard)
            if reading is None or not reading.cells:
                self.last_text = line
                if is_reset(line):
                    self._hear(None, now)
            elif reading.model and self._reporter not in (None, _reporter_of(reading)):
                continue  # Another model reports the same readings again.
            elif reading.model.get("model.skipped", "0") != "0":
                raise DataError(
                    "the board's reports leave readings out, so a window could not be learned from "
                    "them. Run `helihubot flash --remove-model --run` first, or report with "
                    "interval_ms=0."
                )
            else:
                self._reporter = _reporter_of(reading) if reading.model else self._reporter
                self._hear(reading, now)
                if reading.names != self._sensors:
                    self._weigh(reading.names, line)
            if self._doubt and self.rows >= SETTLED_LINES:
                raise DataError(self._doubt)
        if self.recording:
            self.recording.flush()

    def __enter__(self) -> "Capture":
        return self

    def __exit__(self, kind: type | None, *details: object) -> None:
        is_refused = issubclass(kind, DataError) if kind else bool(self._doubt)
        if self.recording and is_refused and not self._keeps_rows:
            self.recording.discard()
        elif self.recording:
            self.recording.close()
        if not kind and self._doubt:
            raise DataError(self._doubt)
        if not kind and self._refusals and not self.rows:
            raise self._refusals.popitem()[1]

    def _hear(self, reading: ParsedLine | None, now: float) -> None:
        if self._heard is not None:
            self._heard.append((reading, now))
            if self.rows * len(self._sensors) > _MOST_KEPT_VALUES:
                self._heard = self.values = None
        self._store(reading, now)

    def _revise(self, heard: list[tuple[ParsedLine | None, float]]) -> None:
        self._heard = [(old and old.again(), then) for old, then in heard]
        pairs = zip(heard, self._heard, strict=True)
        if any(old and new and old[:-1] != new[:-1] for (old, _), (new, _) in pairs):
            self.other_line = ""
            self._start_over()

    def _weigh(self, names: Sensors, line: str) -> None:
        """Other sensors are a message, the take's true ones after a message, or a new program."""
        self._others[names] += 1
        count = self._others[names]
        on_trial = not self._expected and self.rows < _TRIAL_ROWS and count > 1
        outweighs = count * len(names) > self.rows * len(self._sensors)
        is_twin = not self._expected and len(names) == len(self._sensors)
        if is_twin and count == self.rows == _TRIAL_ROWS - 1:
            raise DataError(
                f"{listing(self._sensors)} and {quoted(line)} come in turn. Print all readings on "
                "one line."
            )
        if names not in self._refusals and (not self._sensors or (on_trial and outweighs)):
            self._start_over()
        elif self._sensors and count >= 2 * _TRIAL_ROWS:
            self._keeps_rows = self.rows >= count
            raise DataError(
                f"the board now prints other sensors ({listing(names)}) than before "
                f"({listing(self._sensors)}). Record those into another file."
            )
        elif not self._sensors and count >= _TRIAL_ROWS:
            raise self._refusals[names]
        self.other_line = self.other_line if names == self._sensors else line

    def _start_over(self) -> None:
        """Make the take of the sensors that have had the most readings, if the file fits them."""
        if self.recording:
            self.recording.discard()
        self.recording, self._sensors, self._doubt = None, (), ""
        self.missing, self.values, self.unread = Counter(), array("d"), ""
        heard = self._heard or []
        counts = Counter(reading.names for reading, _ in heard if reading and reading.is_row)
        for names in sorted(counts, key=lambda names: -counts[names] * len(names)):
            if not self._sensors and names not in self._refusals:
                try:
                    self.recording, self._sensors = self._open(names), names
                except DataError as error:
                    self._refusals[names] = error
        for reading, then in heard:
            self._store(reading, then)

    def _open(self, printed: Sensors) -> Recording:
        if self._names and len(self._names) != len(printed):
            raise DataError(
                f"--names gives {len(self._names)} names, but the board prints {len(printed)} "
                f"values ({listing(printed)}). Give one name a value."
            )
        # Names that the board prints say which value is which, whatever the order of --names.
        is_reordered = set(printed) == set(self._names)
        names = printed if is_reordered else self._names or printed
        return Recording(self._path, names, [*self._extras])

    def _store(self, reading: ParsedLine | None, now: float) -> None:
        if not self.recording or self.is_full:
            return
        if reading is None:
            self.recording.interrupt()
        elif reading.names == self._sensors:
            self.unread = reading.unread or self.unread
            if not reading.is_row:
                return
            self._first_s, self._last_s = self._first_s if self.rows else now, now
            self._doubt = self._doubt or next(iter(reading.doubts.values()), "")
            self.recording.add(reading.cells, self._label, self._extras, now)
            if self.values is not None:
                self.values.extend(map(float, reading.cells))
            if "nan" in reading.cells:
                cells = zip(self.recording.sensors, reading.cells, strict=True)
                self.missing.update(name for name, cell in cells if cell == "nan")
            if self.rows >= _TRIAL_ROWS:
                self._others.clear()
