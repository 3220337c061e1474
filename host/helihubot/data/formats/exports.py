"""Other tools' files: Edge Impulse's samples, and a micro:bit's recordings and log."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from helihubot.data.formats.grids import inside, read_records
from helihubot.data.formats.sheet import NoReadings, ReadRequest, Sheet
from helihubot.data.formats.text_file import read_lines
from helihubot.data.names import distinct
from helihubot.errors import DataError
from helihubot.limits import RESERVED_LABELS

_UNKNOWN = (
    "this is no export of Edge Impulse, CreateAI or ML-Machine, and no list of rows. "
    "Save the readings as CSV, or as one JSON object a line."
)

# The end of the log, and then the start of its text.
_MICROBIT_LOG = re.compile(rb"UBIT_LOG_FS_V_\d+\n0x[\dA-Fa-f]{8}\0(0x[\dA-Fa-f]{8})")

# Whether a file that begins so is one tool's or the other's, whatever its ending.
is_export = re.compile(
    r'(?s)\s*(?:\[\s*)?\{.*?"(?:sensors"\s*:\s*\[\s*\{|recordings"\s*:\s*\[)'
).match


def read_json(path: Path, request: ReadRequest) -> list[Sheet]:
    content = path.read_bytes()
    with parsing("JSON"):
        try:
            document = json.loads(content)
        except ValueError as error:
            if is_export(content[:8192].decode("utf-8-sig", "replace")):
                raise
            raise NoReadings(f"this is not valid JSON ({error}). Save it again.") from None
        return _read_document(path, document, request)


def read_cbor(path: Path, request: ReadRequest) -> list[Sheet]:
    import cbor2

    with parsing("CBOR", cbor2.CBORError):
        return _read_document(path, cbor2.loads(path.read_bytes()), request)


@contextmanager
def parsing(kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Any part of a document may be absent or of another type than its makers describe."""
    errors += (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
    try:
        yield
    except DataError:
        raise
    except errors as error:
        cause = str(error)[:120] + " is missing" * isinstance(error, KeyError)
        if isinstance(error, TypeError | AttributeError):
            cause = "a name or a list is null or of another type"
        raise DataError(
            f"this {kind} is cut off or damaged ({cause}). Export it again, or leave it out."
        ) from None


def _read_document(path: Path, document: Any, request: ReadRequest) -> list[Sheet]:
    if isinstance(document, dict):
        payload = document.get("payload", document)
        if isinstance(payload, dict) and {"sensors", "values"} <= payload.keys():
            return [_edge_impulse_sample(path, payload)]
        document = document.get("data")  # As in the dataset.json of a MakeCode project.
    if not isinstance(document, list) or not document:
        raise NoReadings(_UNKNOWN)
    if isinstance(document[0], dict) and "recordings" in document[0]:
        takes = [(action["name"], take) for action in document for take in action["recordings"]]
        sheets = [
            with_labels(sheet, [class_name(name)] * sheet.rows)
            for name, take in takes
            if (sheet := _microbit_recording(path, take)).rows
        ]
        if not sheets:
            raise NoReadings("no action in it has a recording. Record some and export again.")
        return sheets
    if not all(isinstance(row, dict) for row in document) or any(
        isinstance(cell, dict | list) for row in document for cell in row.values()
    ):
        raise NoReadings(_UNKNOWN)
    # Sensor Logger lists one sensor after another. They are its files, in one document.
    tables: dict[Path, list[dict[str, Any]]] = {}
    for row in document:
        if "sensor" not in row or "seconds_elapsed" not in document[0].keys() | row.keys():
            tables.setdefault(path, []).append(row)
        elif "seconds_elapsed" in row:
            tables.setdefault(inside(path, row.pop("sensor")), []).append(row)
    if len(tables) > 1:
        tables.pop(path, None)
    return [
        read_records(part, {name: None for row in rows for name in row}, rows, request)
        for part, rows in tables.items()
    ]


def _edge_impulse_sample(path: Path, payload: dict[str, Any]) -> Sheet:
    values = payload["values"]
    if not values or isinstance(values[0], str):  # A reference to audio or an image.
        raise NoReadings("this sample holds no readings of sensors.")
    sheet = _sheet(path, [sensor["name"] for sensor in payload["sensors"]], values)
    times = np.arange(sheet.rows) * float(payload.get("interval_ms") or 0) / 1000
    if not times[-1]:
        return sheet
    return replace(sheet, names=distinct(["time_s", *sheet.names]), columns=[times, *sheet.columns])


def _microbit_recording(path: Path, take: dict[str, Any]) -> Sheet:
    """Neither tool stores the time of a reading."""
    if "samples" not in take:  # CreateAI, and ML-Machine before it had other sensors.
        axes = sorted(take["data"])
        return _sheet(path, axes, list(zip(*map(take["data"].get, axes), strict=True)))
    rows = [sample["vector"] for sample in take["samples"]]
    return _sheet(path, take.get("labels") or [""] * max(map(len, rows), default=0), rows)


def _sheet(path: Path, names: Sequence[str], rows: list[Any]) -> Sheet:
    for number, row in enumerate(rows, 1):
        if (len(row) if isinstance(row, list | tuple) else 1) != len(names):
            raise ValueError(f"reading {number} does not have {len(names)} values")
    numbers = np.array(rows, np.float64).reshape(len(rows), len(names))
    numbers[np.isinf(numbers)] = np.nan
    lines = np.arange(1, len(rows) + 1, dtype=np.int32)
    names = distinct([name.strip() for name in names])
    return Sheet(path, names, list(numbers.T), lines, is_example=True)


def class_name(label: str) -> str:
    """Other tools allow a class called `unknown`, which is one of a model's own answers here."""
    return f"{label}_class" if label.strip() in RESERVED_LABELS else label


def with_labels(sheet: Sheet, labels: Sequence[str | None]) -> Sheet:
    columns = [*sheet.columns, pl.Series(values=labels, dtype=pl.String)]
    return replace(sheet, names=(*sheet.names, "label"), columns=columns)


def read_microbit_log(path: Path, request: ReadRequest) -> list[Sheet]:
    """MY_DATA.HTM is a page and then the log's flash memory, which is 0xFF where it is free."""
    if not (found := _MICROBIT_LOG.search(content := path.read_bytes())):
        raise NoReadings("this is no micro:bit's log. Copy MY_DATA.HTM from the MICROBIT drive.")
    text = content[int(found[1], 16) :].partition(b"\xff")[0].decode(errors="replace")
    return [read_lines(io.StringIO(text, None), path, request)]
