"""Appending takes to a CSV file that `train` reads with no options."""

import csv
import io
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from helihubot.data.formats.cells import (
    NO_LABEL,
    csv_line,
    escape_formula,
    is_plain_number,
    unescape_formula,
)
from helihubot.data.names import default_names, distinct, is_model_output, listing, match_names
from helihubot.errors import DataError, HelihubotError
from helihubot.files import write_file
from helihubot.limits import MAX_SENSORS, RESERVED_LABELS

_TIME, _TAKE, _LABEL = _OWN = ("timestamp", "take", "label")
PERSON = "person"
# Windows bars reading what is locked, so lock a byte past the end of any recording.
_WINDOWS_LOCK_BYTE = 2**40


class FileBusy(HelihubotError):
    """Two commands must not change one file at the same time."""


class Take(NamedTuple):
    number: int
    label: str
    rows: int


def timestamp(moment: datetime) -> str:
    return moment.isoformat(" ", "milliseconds")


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


def takes_by_class(path: str | os.PathLike[str]) -> Counter[str]:
    """How many takes each class of a recording has."""
    pairs = dict.fromkeys((take, label) for take, label, _ in _rows(Path(path)) if label)
    return Counter(label for _, label in pairs)


class Recording:
    """A file with the columns timestamp, take, the sensors, label and any `person` or `model.*`.

    Rows reach the operating system at `flush`, and from then on survive a killed process.
    The file is made when there is a row for it, and is locked from then until `close`.
    """

    def __init__(
        self, path: str | os.PathLike[str], sensors: Sequence[str], extras: Sequence[str] = ()
    ) -> None:
        if len(sensors) > MAX_SENSORS:
            raise DataError(f"{len(sensors)} sensors are past the limit of {MAX_SENSORS}.")
        self.path = Path(path)
        self.rows = 0
        self.take = 0
        own = [*_OWN, *extras]
        self._names, self._extras = distinct([*own, *sensors])[len(own) :], extras
        self._fit_header()
        self._take_has_rows = self._is_interrupted = False
        self._file: io.FileIO | None = None
        self._size_before: int | None = None  # None if there was no file.
        self._rows_written = 0
        self._waiting = io.StringIO()
        self._writer = csv.writer(self._waiting, lineterminator="\n")

    def _claim(self) -> None:
        """Another command may have changed the file up to this moment."""
        existed = self.path.exists()
        self._file = _open_locked(self.path)
        size = self._file.seek(0, os.SEEK_END)
        self._size_before = size if existed or size else None
        self._fit_header()
        self.take = 1 + max((take for take, _, _ in _rows(self.path)), default=0)

    def _fit_header(self) -> None:
        names, extras = self._names, self._extras
        header = _read_header(self.path)
        self._header = header or [_TIME, _TAKE, *names, _LABEL, *extras]
        self.sensors = self._match(names)
        if absent := [name for name in extras if name not in self._header]:
            raise DataError(f"{self.path} has no column for {listing(absent)}. Use a new file.")
        self._places = [self._header.index(name) for name in self.sensors]
        self._place_of = {name: place for place, name in enumerate(self._header)}

    def add(
        self,
        cells: Sequence[str | float],
        label: str = "",
        extras: Mapping[str, str | int | float] | None = None,
        time: float | datetime | None = None,
    ) -> None:
        """Queue a row. `cells` follow the sensors as given; a float is as from `time.time()`."""
        if not self._file:
            self._claim()
        if self._is_interrupted:
            self._waiting.write("\n")
        if not isinstance(time, datetime):
            time = datetime.now() if time is None else datetime.fromtimestamp(time)
        row: list[object] = [""] * len(self._header)
        row[:2] = timestamp(time), self.take
        row[self._place_of[_LABEL]] = escape_formula(label)
        for place, cell in zip(self._places, cells, strict=True):
            row[place] = cell
        for name, value in (extras or {}).items():
            row[self._place_of[name]] = escape_formula(str(value))
        self._writer.writerow(row)
        self.rows += 1
        self._take_has_rows, self._is_interrupted = True, False

    def earlier_rows(self) -> Iterator[tuple[str, ...]]:
        """Each row's timestamp, take, label, cells and extras. The file is locked from now on."""
        if not self._file:
            self._claim()
        places = [self._place_of[name] for name in (*_OWN, *self.sensors, *self._extras)]
        for record, _ in islice(_records(self.path), 1, None):
            if len(record) > max(places):
                yield tuple(unescape_formula(record[place]) for place in places)

    def new_take(self) -> None:
        self.take += self._take_has_rows
        self._take_has_rows = self._is_interrupted = False

    def interrupt(self) -> None:
        """The take goes on after a gap. A blank line keeps windows from spanning it."""
        self._is_interrupted = self._take_has_rows

    def flush(self) -> None:
        if not self._file or not (text := self._waiting.getvalue()):
            return
        size = self._file.seek(0, os.SEEK_END)
        opening = csv_line(map(escape_formula, self._header)) + "\n"
        if size:  # An editor may have taken the last line's end away.
            self._file.seek(size - 1)
            opening = "" if self._file.read(1) == b"\n" else "\n"
        content = (opening + text).encode(errors="replace")
        self._waiting.seek(0)
        self._waiting.truncate()
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:  # A full disk must not leave half a row.
            self._file.truncate(size)
            self.rows = self._rows_written
            raise OSError(error.errno, error.strerror, os.fspath(self.path)) from error
        self._rows_written = self.rows

    def discard(self) -> None:
        """Close, and leave the file as it was before the first row."""
        file, self._file, self.rows = self._file, None, 0
        if file:
            with file:
                file.truncate(self._size_before or 0)
            if self._size_before is None:
                self.path.resolve().unlink()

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
    nothing = DataError(f"{path} holds no take to undo.")
    if not _read_header(path):
        raise nothing
    with _open_locked(path) as file:
        if not (rows := list(_rows(path))):
            raise nothing
        last = max(take for take, _, _ in rows)
        removed = [(label, lines) for take, label, lines in rows if take == last]
        gone = {line for _, lines in removed for line in lines}
        if len(removed) == len(rows):  # With no rows left, the header must not bar other sensors.
            gone.update(range(rows[0][2].start))
        old = path.read_bytes()
        kept = (
            line
            for at, line in enumerate(old.splitlines(keepends=True))
            if at not in gone and (line.strip() or not {at - 1, at + 1} <= gone)
        )
        if sys.platform == "win32":  # It replaces no file that is open, for a recorder either.
            file.close()
        write_file(path, b"".join(kept), is_ours=old.startswith)
    return Take(last, removed[-1][0], len(removed))


def _open_locked(path: Path) -> io.FileIO:
    """Open a file for reading and appending, alone. The lock ends with the file, or the process."""
    file = path.open("a+b", buffering=0)
    try:
        _lock(file)
        # Whoever held the lock a moment ago may have put another file in this one's place.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    except (BlockingIOError, PermissionError, FileNotFoundError):
        pass
    except OSError:  # Some network drives have no locks.
        return file
    file.close()
    raise FileBusy(f"{path} is being written by another command. End that one first.")


def _lock(file: io.FileIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        file.seek(_WINDOWS_LOCK_BYTE)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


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
    if path.exists() and not path.is_file():
        raise DataError(f"{path} is not an ordinary file. Name a CSV file.")
    top = [record for record, _ in islice(_records(path), 2)]
    header = [unescape_formula(name) for name in top[0]] if top else []
    # A logger of the user's own may have these columns too, with a count for a timestamp.
    has_other_clock = any(record and is_plain_number(record[0]) for record in top)
    if top and (header[:2] != [_TIME, _TAKE] or _LABEL not in header or has_other_clock):
        raise DataError(
            f"{path} is not a recording: that starts with {_TIME},{_TAKE},...,{_LABEL}, and each "
            "row with its date and time. Use a new file; `train` takes several."
        )
    return header


def _sensors_in(header: Sequence[str]) -> tuple[str, ...]:
    """A sensor that sees people may be called `person`, but stands before the label."""
    own = [*_OWN, PERSON] if PERSON in header[header.index(_LABEL) if header else 0 :] else _OWN
    return tuple(name for name in header if name not in own and not is_model_output(name))


def _rows(path: Path) -> Iterator[tuple[int, str, range]]:
    """Each row's take, label and lines."""
    records = _records(path)
    header = next(records, ([_LABEL], None))[0]
    place = header.index(_LABEL)
    for record, lines in records:
        if len(record) > place and record[1].isdecimal():
            yield int(record[1]), unescape_formula(record[place]), lines
