"""The monitor's two files: the log of everything, and the readings that the user labels."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from helihubot.data.names import MODEL_PREFIX
from helihubot.data.recording import Recording, check_label, recorded_sensors
from helihubot.errors import DataError
from helihubot.views.monitor.events import Answer, Break, Event, Mark, Notice, Reading

LABELLED_FILE = Path("labelled.csv")


class _File:
    """A recording that moves on to a numbered neighbour when its columns no longer fit."""

    def __init__(self, path: Path) -> None:
        self.path = self._wanted = path
        self.rows = 0
        self._recording: Recording | None = None
        self._columns: object = None

    def check(self) -> None:
        """Refuse a file of another kind, or a missing folder, before anything is at stake."""
        recorded_sensors(self.path)

    def close(self) -> None:
        recording, self._recording, self._columns = self._recording, None, None
        if recording:
            recording.close()

    def _flush(self) -> None:
        if self._recording:
            self._recording.flush()

    def _new_take(self) -> None:
        if self._recording:
            self._recording.new_take()

    def _add(self, reading: Reading, label: str, extras: dict[str, str]) -> list[Event]:
        notices = []
        if self._columns != (columns := (reading.sensors, tuple(extras))):
            notices = self._open(*columns)
            self._columns = columns
        assert self._recording
        self._recording.add(reading.cells, label, extras, reading.time)
        self.rows += 1
        return notices

    def _open(self, sensors: Sequence[str], extras: Sequence[str]) -> list[Event]:
        self.close()
        wanted = self._wanted
        for copy in count(1):
            self.path = wanted if copy == 1 else wanted.with_stem(f"{wanted.stem}.{copy}")
            try:
                self._recording = Recording(self.path, sensors, extras)
                break
            except DataError:
                if not self.path.exists():
                    raise
        moved = Notice(f"{wanted} has other columns, so these readings go to {self.path}.")
        return [] if self.path == wanted else [moved]


class Log(_File):
    """Its answers stand in `model.` columns, which no command reads as labels or sensors."""

    def write(self, events: list[Event]) -> list[Event]:
        notices = []
        for event in events:
            if isinstance(event, Reading):
                notices += self._add(event, "", _columns(event.answer) if event.answer else {})
            elif isinstance(event, Break):
                self._new_take()
        self._flush()
        return notices


def _columns(answer: Answer) -> dict[str, str]:
    scores = list(map(str, answer.scores)) or [""] * len(answer.neurons)
    return {
        f"{MODEL_PREFIX}answer": answer.label,
        **{f"{MODEL_PREFIX}z.{name}": z for name, z in zip(answer.neurons, scores, strict=True)},
        f"{MODEL_PREFIX}outside": answer.outside or "",
    }


class Labeller(_File):
    """Stores readings under the class that the user last marked, and nothing of the model's."""

    def __init__(self, path: Path = LABELLED_FILE, classes: Sequence[str] = ()) -> None:
        super().__init__(path)
        self.classes: list[str] = []  # In the order of the number keys.
        self.label: str | None = None
        for label in classes:
            self.add_class(label)

    def add_class(self, label: str) -> None:
        check_label(label)
        if label not in self.classes:
            self.classes.append(label)

    def write(self, events: list[Event]) -> list[Event]:
        try:
            return self._write(events)
        except (OSError, DataError) as error:  # No reason to stop watching, or logging.
            self.label = None
            return [Notice(f"Not labelling: {error}. Choose another file with -o.")]

    def _write(self, events: list[Event]) -> list[Event]:
        notices: list[Event] = []
        for event in events:
            if isinstance(event, Mark | Break):
                self._new_take()
            if isinstance(event, Mark):
                self.label = event.label
            elif isinstance(event, Reading) and self.label is not None:
                if event.thinned:
                    self.label = None
                    notices.append(Notice(_THINNED))
                else:
                    notices += self._add(event, self.label, {})
        self._flush()
        return notices


_THINNED = (
    "Not labelling: the board reports only some readings, and its model's window needs them all. "
    "Give perceptron.reporter the argument interval_ms=0."
)
