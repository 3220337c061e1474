"""Appending takes to a CSV file that `train` reads with no options."""

import csv
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from helihubot.data.cells import NO_LABEL, protect, unprotect
from helihubot.data.names import default_names, distinct, is_model_output, listing, match_names
from helihubot.errors import DataError
from helihubot.files import write_atomically
from helihubot.limits import MAX_SENSORS, RESERVED_LABELS

_TIME, _TAKE, _LABEL = _OWN = ("timestamp", "take", "label")


class Take(NamedTuple):
    number: int
    label: str
    rows: int


def check_label(label: str) -> None:
    """Refuse now a label that training would refuse later."""
    if label.strip() in (*NO_LABEL, *RESERVED_LABELS):
        raise DataError(
            f"{label!r} cannot be a label: it must not be empty, stand for a missing value, or be "
            f"one of {listing(RESERVED_LABELS)}. Choose another."
        )


def recorded_sensors(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """The sensors of a recording; none if the file is new. Any other file is refused."""
    return _sensors_in(_read_header(Path(path)))


class Recording:
    """A file with the columns timestamp, take, the sensors, label and any `model.*` columns.

    Rows reach the operating system at `flush`, and from then on survive a killed process.
    The file is made when there is a row for it.
    """

    def __init__(
        self, path: str | os.PathLike[str], sensors: Sequence[str], extras: Sequence[str] = ()
    ) -> None:
        if len(sensors) > MAX_SENSORS:
            raise DataError(f"{len(sensors)} sensors are past the limit of {MAX_SENSORS}.")
        self.path = Path(path)
        self.rows = 0
        names = distinct([*_OWN, *sensors])[len(_OWN) :]
        header = _read_header(self.path)
        self._header = header or [_TIME, _TAKE, *names, _LABEL, *extras]
        self.sensors = self._match(names)
        if absent := [name for name in extras if name not in self._header]:
            raise DataError(f"{path} has no column for {listing(absent)}. Use a new file.")
        self._places = [self._header.index(name) for name in self.sensors]
        self._place_of = {name: place for place, name in enumerate(self._header)}
        self.take = 1 + max((take for take, _, _ in _rows(self.path)), default=0)
        self._take_has_rows = False
        self._file: io.FileIO | None = None
        self._waiting = io.StringIO()
        self._writer = csv.writer(self._waiting, lineterminator="\n")

    def add(
        self,
        cells: Sequence[str | float],
        label: str = "",
        extras: Mapping[str, str | int | float] | None = None,
        time: float | None = None,
    ) -> None:
        """Queue a row. `cells` follow the sensors as given; `time` is as from `time.time()`."""
        moment = datetime.now() if time is None else datetime.fromtimestamp(time)
        row: list[object] = [""] * len(self._header)
        row[:2] = moment.isoformat(" ", "milliseconds"), self.take
        row[self._place_of[_LABEL]] = protect(label)
        for place, cell in zip(self._places, cells, strict=True):
            row[place] = cell
        for name, value in (extras or {}).items():
            row[self._place_of[name]] = protect(str(value))
        self._writer.writerow(row)
        self.rows += 1
        self._take_has_rows = True

    def new_take(self) -> None:
        """Mark a break: the next row does not continue the last."""
        self.take += self._take_has_rows
        self._take_has_rows = False

    def flush(self) -> None:
        if not (text := self._waiting.getvalue()):
            return
        self._file = self._file or self.path.open("a+b", buffering=0)
        size = self._file.seek(0, os.SEEK_END)
        content = (self._opening(self._file, size) + text).encode(errors="replace")
        self._waiting.seek(0)
        self._waiting.truncate()
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:  # A full disk must not leave half a row.
            self._file.truncate(size)
            raise OSError(error.errno, error.strerror, os.fspath(self.path)) from error

    def close(self) -> None:
        try:
            self.flush()
        finally:
            if self._file:
                with self._file:
                    os.fsync(self._file.fileno())
                self._file = None

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _opening(self, file: io.FileIO, size: int) -> str:
        """What must come before new rows: a header, or a line end that an editor took away."""
        if size:
            file.seek(size - 1)
            return "" if file.read(1) == b"\n" else "\n"
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerow(map(protect, self._header))
        return text.getvalue()

    def _match(self, names: tuple[str, ...]) -> tuple[str, ...]:
        known = _sensors_in(self._header)
        if len(names) == len(known):
            places = match_names(names, known)
            if None not in places:
                return tuple(known[place] for place in places if place is not None)
            if names == default_names(len(names)):
                return known
        raise DataError(
            f"{self.path} holds {len(known)} sensors ({listing(known)}), but these readings have "
            f"{len(names)} ({listing(names)}). Record into another file."
        )


def undo_take(path: str | os.PathLike[str]) -> Take:
    """Remove the take that was recorded last, and return it."""
    path = Path(path)
    rows = list(_rows(path)) if _read_header(path) else []
    if not rows:
        raise DataError(f"{path} holds no take to undo.")
    last = max(take for take, _, _ in rows)
    doomed = [(label, lines) for take, label, lines in rows if take == last]
    gone = {line for _, lines in doomed for line in lines}
    if len(doomed) == len(rows):  # With no rows left, the header must not bar other sensors.
        gone.update(range(rows[0][2].start))
    lines = path.read_bytes().splitlines(keepends=True)
    write_atomically(path, b"".join(line for at, line in enumerate(lines) if at not in gone))
    return Take(last, doomed[-1][0], len(doomed))


def _records(path: Path) -> Iterator[tuple[list[str], range]]:
    """Each record with the lines that it stands on, counted from 0."""
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader, start = csv.reader(file), 0
        try:
            for record in reader:
                yield record, range(start, reader.line_num)
                start = reader.line_num
        except csv.Error as error:
            raise DataError(f"{path} is no recording ({error}). Use a new file.") from error


def _read_header(path: Path) -> list[str]:
    if not path.parent.is_dir():
        raise DataError(f"there is no folder {path.parent}. Make it, or choose another path.")
    first = next(_records(path), None)
    header = [unprotect(name) for name in first[0]] if first else []
    if first and (header[:2] != [_TIME, _TAKE] or _LABEL not in header):
        raise DataError(
            f"{path} is not a recording: its first line must be {_TIME},{_TAKE},...,{_LABEL}. "
            "Use a new file; `train` takes several."
        )
    return header


def _sensors_in(header: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in header if name not in _OWN and not is_model_output(name))


def _rows(path: Path) -> Iterator[tuple[int, str, range]]:
    """Each row's take, label and lines."""
    records = _records(path)
    header = next(records, ([_LABEL], None))[0]
    place = header.index(_LABEL)
    for record, lines in records:
        if len(record) > place and record[1].isdecimal():
            yield int(record[1]), unprotect(record[place]), lines
