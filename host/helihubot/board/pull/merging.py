"""Adds logged takes to a recording that may have some of them, as the user has edited them.

The recording's own rows tell what it has, so no ledger can disagree with the file. A log has no
identity to go by: two boards that start alike write the same header.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from helihubot.board.pull.log_file import Take
from helihubot.data.formats.cells import is_plain_number
from helihubot.data.live.recording import Recording, recorded_sensors, timestamp
from helihubot.data.names import default_names, distinct, is_model_output
from helihubot.errors import DataError

_OUR_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}")
# Two takes share a few rows by chance, as of a robot at rest, but not so many different ones.
_TELLING_ROWS = 10


class Merged(NamedTuple):
    path: Path
    added: list[Take]
    # Takes that the file does not hold just as they were logged.
    unproved: list[Take]


class _Row(NamedTuple):
    time: str | None  # None once a spreadsheet has reformatted it.
    label: str
    readings: tuple[float | None, ...]


_Rows = tuple[_Row, ...]


def merge(sensors: Sequence[str], takes: list[Take], folder: Path) -> Merged:
    names = distinct([x or y for x, y in zip(sensors, default_names(len(sensors)), strict=True)])
    # A logged `model.answer` stays the model's word, which no command takes for a sensor.
    order = sorted(range(len(names)), key=lambda j: is_model_output(names[j]))
    outputs = list(filter(is_model_output, names))
    inputs = [name for name in names if name not in outputs]
    logged = [
        tuple(_row(timestamp(time), label, [cells[j] for j in order]) for time, cells in rows)
        for label, rows in takes
    ]
    recording = _recording_for(inputs, outputs, folder)
    try:
        added = [takes[index] for index in _absent(logged, _stored(recording))]
        for take in added:
            recording.new_take()
            for time, cells in take.rows:
                row = dict(zip(names, cells, strict=True))
                extras = {name: row.pop(name) for name in outputs}
                recording.add(list(row.values()), take.label, extras, time)
        recording.flush()
        on_disk = set(_stored(recording))
        recording.close()
    except BaseException:  # Half a take would pass for a trimmed one next time.
        recording.discard()
        raise
    unproved = [take for take, rows in zip(takes, logged, strict=True) if rows not in on_disk]
    return Merged(recording.path, added, unproved)


def _recording_for(sensors: Sequence[str], outputs: Sequence[str], folder: Path) -> Recording:
    """Readings with other columns get a file of their own."""
    path, copy = folder / "readings.csv", 1
    while path.exists():
        recorded_sensors(path)  # A file that is no recording is refused, and not passed over.
        with suppress(DataError):
            return Recording(path, sensors, outputs)
        path = folder / f"readings-{(copy := copy + 1)}.csv"
    return Recording(path, sensors, outputs)


def _row(time: str, label: str, cells: Sequence[str]) -> _Row:
    """The same after another program has saved 5 as 5.0, or left a missing reading empty."""
    readings = tuple(float(cell) if is_plain_number(cell) else None for cell in cells)
    return _Row(time if _OUR_TIMESTAMP.fullmatch(time) else None, label, readings)


def _stored(recording: Recording) -> list[_Rows]:
    return [
        tuple(_row(time, label, cells) for time, _, label, *cells in rows)
        for _, rows in groupby(recording.earlier_rows(), itemgetter(1))
    ]


def _absent(logged: list[_Rows], stored: list[_Rows]) -> list[int]:
    """The indices of the takes to add. Each stored take accounts for one, and doubt adds."""
    unchanged = set(stored).intersection(logged)
    edited = [rows for rows in stored if rows not in unchanged]
    absent = []
    for index, take in enumerate(logged):
        if take not in unchanged:
            readings = {row.readings for row in take}
            candidates = (rows for rows in edited if rows[0].readings in readings)
            if copy := next((rows for rows in candidates if _is_edit_of(take, rows)), None):
                edited.remove(copy)
            else:
                absent.append(index)
    return absent


def _is_edit_of(take: _Rows, stored: _Rows) -> bool:
    """Whether trimming, relabelling and reformatted timestamps explain all of `stored`."""
    is_whole = len(stored) == len(take) and stored[0].label == take[0].label
    rest = iter(take)
    return (is_whole or len({row.readings for row in stored}) >= _TELLING_ROWS) and all(
        any(row.readings == own.readings and row.time in (None, own.time) for own in rest)
        for row in stored
    )
