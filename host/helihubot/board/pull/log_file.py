"""Reading the files that firmware/runtime/storage/perceptron_logger.py writes."""

import json
import math
import struct
import zlib
from datetime import datetime, timedelta
from typing import NamedTuple

from helihubot.limits import MAX_SENSORS

_VERSIONS = (1, 2)  # The first has no exact integers.
_TICKS = 2**30  # `ticks_ms` wraps here.
_LABEL_BYTES = 255
_MARK, _EXACT = struct.Struct("<i"), struct.Struct("<q")
# A board has no calendar. Each log gets a day long past, so that the times of two hardly ever meet.
_FIRST_DAY, _DAYS = datetime(1971, 1, 1), 10_000


class Row(NamedTuple):
    time: datetime
    cells: tuple[str, ...]


class Take(NamedTuple):
    label: str
    rows: list[Row]


class Log(NamedTuple):
    sensors: tuple[str, ...]
    takes: list[Take]
    is_damaged: bool  # If so, `takes` has what came before the damage.


def read_log(content: bytes) -> Log:
    """A log may end anywhere, even within a row, since it is written in blocks."""
    header, is_whole, _ = content.partition(b"\n")
    if not (sensors := _sensors(header)):
        return Log((), [], bool(is_whole) or header[:1] not in (b"", b"{"))
    readings = struct.Struct(f"<{len(sensors)}f")
    day = _FIRST_DAY + timedelta(days=zlib.crc32(header) % _DAYS)
    takes: list[Take] = []
    exact: dict[int, str] = {}  # By sensor, for the next row.
    at, elapsed_ms, is_damaged = len(header) + 1, 0, False
    while at + _MARK.size <= len(content):
        (mark,) = _MARK.unpack_from(content, at)
        at += _MARK.size
        if 0 <= ~mark <= _LABEL_BYTES:
            takes.append(Take(content[at : at + ~mark].decode(errors="replace"), []))
            at += ~mark
        elif 0 <= (sensor := ~mark - _LABEL_BYTES - 1) < len(sensors):
            if at + _EXACT.size <= len(content):
                exact[sensor] = str(*_EXACT.unpack_from(content, at))
            at += _EXACT.size
        elif not (takes and 0 <= mark < _TICKS):
            is_damaged = True
            break
        elif at + readings.size <= len(content):
            elapsed_ms += (mark - elapsed_ms) % _TICKS
            values = enumerate(readings.unpack_from(content, at))
            cells = tuple(exact.pop(j, "") or _cell(value) for j, value in values)
            takes[-1].rows.append(Row(day + timedelta(milliseconds=elapsed_ms), cells))
            at += readings.size
        else:
            break
    return Log(sensors, [take for take in takes if take.rows], is_damaged)


def _sensors(header: bytes) -> tuple[str, ...]:
    try:
        facts = json.loads(header)
        if facts["log"] in _VERSIONS and len(facts["sensors"]) <= MAX_SENSORS:
            return tuple(map(str, facts["sensors"]))
    except (ValueError, TypeError, KeyError):
        pass
    return ()


def _cell(reading: float) -> str:
    """As a board prints it: more than seven digits of a 32-bit float's fraction are noise."""
    if not math.isfinite(reading):
        return "nan"
    return f"{reading:.0f}" if reading.is_integer() and abs(reading) < 2**31 else f"{reading:.7g}"
