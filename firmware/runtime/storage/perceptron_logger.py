"""Keeps readings in the board's flash, for `helihubot pull`.

Each logger writes one file in `perceptron_log`: a line of JSON, then entries that each start with
a little-endian 32-bit integer. From 0 up it is `ticks_ms`, and a 32-bit float of each sensor
follows. Below 0 it is a complement: up to 255 of the length of the label that follows and starts a
take; from 256 of 256 plus the index of a sensor, whose next reading follows as a 64-bit integer.
It needs no checksums: littlefs and FAT both commit a file's length after its data.
"""

import json
import os
from struct import pack_into
from sys import platform
from time import ticks_diff, ticks_ms, ticks_us

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_BLOCK_BYTES = const(4096)  # What a Pico or an ESP32 erases at a time.
_HOLD_MS = const(5000)  # Slow readings are written before their block is full.
# Each write to a pyboard's own disk erases its FAT, and a power cut just then loses every file.
_PYBOARD_HOLD_MS = const(60000)
_EXACT_FLOAT = const(16777216)  # A 32-bit float rounds whole numbers beyond this.
_EXACT_BYTES = const(12)
_LABEL_BYTES = const(255)
_MOST_SENSORS = const(256)
_MOST_SPARE = const(262144)  # Bytes for the module and several models.
_NO_TAKE = object()
_MISSING = float("nan")

# Where main.py is, even if the program has changed directory. An export has only the current one.
_ROOT = __file__.rpartition("perceptron_store")[0] or os.getcwd().rstrip("/") + "/"
_LOGS = _ROOT + "perceptron_log"


def _logs() -> "list[str]":
    try:
        return [name for name in os.listdir(_LOGS) if name.isdigit()]
    except OSError:
        return []


def _room() -> int:
    """Free bytes, less what `helihubot flash` needs, since it copies before it deletes.

    That is a quarter of the disk. On one as small as a pyboard's, the logs and it go halves.
    """
    block, _, blocks, free = os.statvfs(_ROOT)[:4]
    logged = sum(os.stat(_LOGS + "/" + name)[6] for name in _logs())
    spare = min(blocks * block // 4, (free * block + logged) // 2, _MOST_SPARE)
    return int(free * block - spare - _BLOCK_BYTES - 2 * block)  # The next write, and the folder.


def _block_end(size: int) -> int:
    """Where the block ends that a file of `size` bytes grows into.

    To append within a block, littlefs must erase another and copy it. Its block n starts with a
    pointer for each power of two that divides n.
    """
    n = size // _BLOCK_BYTES
    while (end := (n + 1) * _BLOCK_BYTES - 4 * (2 * n - bin(n).count("1"))) <= size:
        n += 1
    return end


class Logger:
    """`stopped` turns true when the disk is full or fails. `pause_ms` is the longest write yet."""

    _room = 0  # Shared, since all loggers fill one disk.

    def __init__(self, sensors: "Sequence[str]") -> None:
        names = not isinstance(sensors, (str, int)) and all(isinstance(x, str) for x in sensors)
        if not (names and 0 < len(sensors) <= _MOST_SENSORS):
            raise ValueError("expected the names of 1 to 256 sensors, such as ('left', 'front')")
        row_bytes = 4 + 4 * len(sensors)
        # The time tells this log from another with the same readings.
        header = (json.dumps({"log": 2, "sensors": sensors, "us": ticks_us()}) + "\n").encode()
        spare = 4 + _LABEL_BYTES + _EXACT_BYTES * len(sensors) + row_bytes
        self._buffer = bytearray(max(_BLOCK_BYTES, len(header)) + spare)
        self._buffer[: len(header)] = header
        self._used = len(header)
        # As one attribute, since each lookup costs `add` some hundred instructions.
        layout = "<i%df" % len(sensors)
        self._tools: "Any" = len, min, max, ticks_ms, pack_into, layout, self._buffer
        self._count = len(sensors)
        self._hold_ms = (
            _PYBOARD_HOLD_MS if (platform, _ROOT) == ("pyboard", "/flash/") else _HOLD_MS
        )
        self._due = _BLOCK_BYTES
        self._written = 0
        self._written_ms: "Any" = 0
        self._label: object = _NO_TAKE
        self._path = ""
        self._file: "Any" = None
        self.pause_ms = 0
        try:
            Logger._room = _room()
        except OSError:
            Logger._room = 0
        self.stopped = Logger._room < 0

    def add(self, readings: "Sequence[float | None]", label: object = None) -> bool:
        """False once the log has stopped. A new label starts a take."""
        if self.stopped:
            return False
        length, least, most, clock, pack, layout, buffer = self._tools
        count = self._count
        if length(readings) != count:
            raise ValueError("expected %d readings, got %d" % (count, len(readings)))
        now: "Any" = clock()
        if label != self._label:
            self._start_take(label, now)
        try:
            is_plain = least(readings) >= -_EXACT_FLOAT and most(readings) <= _EXACT_FLOAT
        except TypeError:
            is_plain = False
        if not is_plain:
            readings = self._keep_exact(readings)
        used = self._used
        pack(layout, buffer, used, now, *readings)
        self._used = used = used + 4 + 4 * count
        # When the ticks wrap, one write comes early.
        if used >= self._due or not 0 <= now - self._written_ms <= self._hold_ms:
            while self._write(min(self._used, self._due)) and self._used >= self._due:
                pass
            return not self.stopped
        return True

    def close(self) -> None:
        """Write all that waits, and end the take. A later `add` starts another."""
        if self._label is not _NO_TAKE and self._used and not self.stopped:
            self._write(self._used)
        self._label = _NO_TAKE
        file, self._file = self._file, None
        try:
            if file:
                file.close()
        except OSError:
            self.stopped = True

    def _keep_exact(self, readings: "Sequence[float | None]") -> "list[float]":
        """Note the whole numbers that a float would round. Returns what the row is to hold."""
        row = [_MISSING if x is None else x for x in readings]
        try:
            if max([abs(x) for x in readings if x is not None] or (0,)) <= _EXACT_FLOAT:
                return row
        except TypeError:
            raise TypeError("expected a list of %d numbers, got %r" % (len(row), readings))
        for j, x in enumerate(row):
            if isinstance(x, int) and abs(x) > _EXACT_FLOAT and not abs(x) >> 63:
                pack_into("<iq", self._buffer, self._used, ~(_LABEL_BYTES + 1 + j), x)
                self._used += _EXACT_BYTES
        return row

    def _start_take(self, label: object, now: int) -> None:
        text = b"" if label is None else str(label).encode()
        if len(text) > _LABEL_BYTES:
            raise ValueError("a label has at most 255 bytes")
        if self._label is _NO_TAKE:
            self._written_ms = now
        # Labels pile up only if the readings that came with them were refused.
        if self._used > _BLOCK_BYTES:
            self._write(self._used)
        pack_into("<i%ds" % len(text), self._buffer, self._used, ~len(text), text)
        self._used += 4 + len(text)
        self._label = label

    def _write(self, count: int) -> bool:
        # Until the write is whole, so that nothing is added to one that Ctrl-C cut short.
        self.stopped = True
        began = ticks_ms()
        buffer = memoryview(self._buffer)
        try:
            self._file = self._file or self._open()
            if self._file.write(buffer[:count]) != count:
                return False
            self._file.flush()
        except (OSError, MemoryError):
            return False
        Logger._room -= count + (count >> 7)  # With littlefs's pointers.
        self._written += count
        self._used -= count
        buffer[: self._used] = buffer[count : count + self._used]
        self._due = _block_end(self._written) - self._written
        self._written_ms = ticks_ms()
        self.pause_ms = max(self.pause_ms, ticks_diff(self._written_ms, began))
        self.stopped = Logger._room < 0  # Now, so that no row is taken that has no room.
        return not self.stopped

    def _open(self) -> "Any":
        if not self._path:
            try:
                os.mkdir(_LOGS)
            except OSError:
                pass
            self._path = "%s/%d" % (_LOGS, max(map(int, _logs() + ["0"])) + 1)
        return open(self._path, "ab")
