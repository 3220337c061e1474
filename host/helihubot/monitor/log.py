"""The monitor's two files: the log of everything, and the readings that the user labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import zip_longest
from pathlib import Path

from helihubot.data.live.recording import Recording, recorded_sensors, takes_by_class
from helihubot.data.names import MODEL_PREFIX
from helihubot.errors import DataError, HelihubotError
from helihubot.limits import ANOMALY
from helihubot.monitor.events import Event, Mark, Notice, Reading, titled

LABELLED_FILE = Path("labelled.csv")
_THINNED = (
    "Not labelling: the board reports only some readings, and its model's window needs them all. "
    "Give perceptron.reporter the argument interval_ms=0."
)


class _File:
    """A recording for each model. It moves on to a numbered neighbour if its columns do not fit."""

    def __init__(self, path: Path = LABELLED_FILE, keep_off: Sequence[Path] = ()) -> None:
        """`keep_off` are files that the command reads, or writes for another purpose."""
        self.path, self._keep_off = path, keep_off
        self.rows: Counter[Path] = Counter()
        self._wanted: dict[str, Path] = {}
        self._open: dict[str, tuple[object, Recording]] = {}  # By model, with its columns.

    def check(self, path: Path) -> None:
        """Refuse a file of another kind, or a missing folder, before anything is at stake."""
        if self._is_barred(path):
            raise DataError(f"{path} is in use by this command already. Name another file.")
        recorded_sensors(path)

    def flush(self) -> None:
        for _, recording in self._open.values():
            recording.flush()

    def close(self) -> None:
        with ExitStack() as stack:
            while self._open:
                stack.push(self._open.popitem()[1][1])

    def summary(self) -> str:
        return " and ".join(f"{rows:,} readings in {path}" for path, rows in self.rows.items())

    def _add(self, reading: Reading, label: str, extras: dict[str, str]) -> Iterator[Notice]:
        model, columns = reading.model, (reading.sensors, tuple(extras))
        if model in self._open and self._open[model][0] != columns:
            self._open.pop(model)[1].close()
        if model not in self._open:
            self._open[model] = columns, self._recording(model, *columns)
            if (path := self._open[model][1].path) != self.path:
                moved = f"{self.path} is not for such readings, so they go to {path}."
                yield Notice(titled(model, moved), once=True)
        recording = self._open[model][1]
        if reading.starts_take and label:  # A labelled take ends only at the user's key.
            recording.interrupt()
        elif reading.starts_take:
            recording.new_take()
        recording.add(reading.cells, label, extras, reading.time)
        self.rows[recording.path] += 1

    def _recording(self, model: str, sensors: Sequence[str], extras: Sequence[str]) -> Recording:
        """The first model gets the file itself, unless it had one of its own before."""
        own = self.path.with_stem(f"{self.path.stem}.{model or 'unnamed'}")
        is_first = self.path not in self._wanted.values() and not own.exists()
        path = wanted = self._wanted.setdefault(model, self.path if is_first else own)
        copy = 1
        while True:
            try:
                self.check(path)
                return Recording(path, sensors, extras)
            except DataError:
                if not path.exists() and not self._is_barred(path):
                    raise
            path = wanted.with_stem(f"{wanted.stem}.{(copy := copy + 1)}")

    def _is_barred(self, path: Path) -> bool:
        return any(
            path.samefile(x) if path.exists() and x.exists() else path.resolve() == x.resolve()
            for x in self._keep_off
        )


class Log(_File):
    """Its answers stand in `model.` columns, which no command reads as labels or sensors."""

    def check(self, path: Path) -> None:
        super().check(path)
        if takes_by_class(path):
            raise DataError(f"{path} holds labelled takes, and is no log. Name another file.")

    def write(self, events: list[Event]) -> Iterator[Notice]:
        for event in events:
            if isinstance(event, Reading):
                yield from self._add(event, "", _columns(event))
        self.flush()


def _columns(reading: Reading) -> dict[str, str]:
    if not (answer := reading.answer):
        return {}
    scores = zip_longest((f"z.{name}" for name in answer.neurons), answer.scores, fillvalue="")
    columns = {"answer": answer.label, **dict(scores), "outside": answer.outside or ""}
    columns.update(zip((f"y.{name}" for name in answer.outputs), answer.estimates, strict=True))
    if answer.calibration:
        columns["confidence"] = answer.confidence or ""
    if ANOMALY in answer.classes:
        columns["most_off"] = answer.most_off
    if reading.model:
        columns["name"] = reading.model
    return {MODEL_PREFIX + name: str(value) for name, value in columns.items()}


class Labeller(_File):
    """Stores readings under the class that the user last marked, and nothing of the model's."""

    label: str | None = None

    def write(self, events: list[Event]) -> Iterator[Notice]:
        try:
            for event in events:
                if isinstance(event, Mark):
                    self.close()  # Between takes the file is free, for `record --undo` too.
                    self.label = event.label
                elif isinstance(event, Reading) and self.label is not None:
                    if event.skipped:
                        self.label = None
                        yield Notice(_THINNED)
                    else:
                        yield from self._add(event, self.label, {})
            self.flush()
        except (OSError, HelihubotError) as error:  # No reason to stop watching, or logging.
            self.label = None
            with suppress(OSError):
                self.close()
            yield Notice(f"Not labelling: {str(error).rstrip('.')}. Or name another file with -o.")
