"""The monitor's two files: the log of everything, and the readings that the user labels."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from helihubot.data.live.recording import Recording, check_label, recorded_sensors, takes_by_class
from helihubot.data.names import MODEL_PREFIX
from helihubot.errors import DataError, HelihubotError
from helihubot.monitor.events import Answer, Break, Event, Mark, Notice, Reading

LABELLED_FILE = Path("labelled.csv")


class _File:
    """A recording that moves on to a numbered neighbour when its columns no longer fit."""

    def __init__(self, path: Path) -> None:
        self.path = self._wanted = path
        # Files that the command reads, or writes for another purpose.
        self.keep_off: list[Path] = []
        self.rows = 0
        self._recording: Recording | None = None
        self._columns: object = None

    def check(self) -> None:
        """Refuse a file of another kind, or a missing folder, before anything is at stake."""
        if self._is_barred():
            raise DataError(f"{self.path} is in use by this command already. Name another file.")
        recorded_sensors(self.path)

    def close(self) -> None:
        recording, self._recording, self._columns = self._recording, None, None
        if recording:
            recording.close()

    def _flush(self) -> None:
        if self._recording:
            self._recording.flush()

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
        wanted, before = self._wanted, self.path
        for copy in count(1):
            self.path = wanted if copy == 1 else wanted.with_stem(f"{wanted.stem}.{copy}")
            try:
                self.check()
                self._recording = Recording(self.path, sensors, extras)
                break
            except DataError:
                if not self.path.exists() and not self._is_barred():
                    raise
        moved = Notice(f"{wanted} is not for such readings, so they go to {self.path}.")
        return [] if self.path in (wanted, before) else [moved]

    def _is_barred(self) -> bool:
        return any(_is_same_file(self.path, other) for other in self.keep_off)


def _is_same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


class Log(_File):
    """Its answers stand in `model.` columns, which no command reads as labels or sensors."""

    def check(self) -> None:
        super().check()
        if takes_by_class(self.path):
            raise DataError(f"{self.path} holds labelled takes, and is no log. Name another file.")

    def write(self, events: list[Event]) -> list[Event]:
        notices = []
        for event in events:
            if isinstance(event, Reading):
                notices += self._add(event, "", _columns(event.answer) if event.answer else {})
            elif isinstance(event, Break) and self._recording:
                self._recording.new_take()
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
        except (OSError, HelihubotError) as error:  # No reason to stop watching, or logging.
            self.label = None
            with suppress(OSError):
                self.close()
            return [
                Notice(f"Not labelling: {str(error).rstrip('.')}. Or choose another file with -o.")
            ]

    def _write(self, events: list[Event]) -> list[Event]:
        notices: list[Event] = []
        for event in events:
            if isinstance(event, Mark):
                self.close()  # Between takes the file is free, for `record --undo` too.
                self.label = event.label
            elif isinstance(event, Break) and self._recording:
                self._recording.interrupt()
            elif isinstance(event, Reading) and self.label is not None:
                if event.skipped:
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
