"""Formats that hold a grid of cells, workbooks and ARFF, read as the CSV file of that grid."""

import csv
import io
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import reduce
from itertools import chain
from pathlib import Path

import numpy as np

from helihubot.data.formats.sheet import MOST_OTHER_COLUMNS, NoReadings, ReadRequest, Sheet
from helihubot.data.formats.text_file import read_lines
from helihubot.data.names import distinct, is_document, is_label_name, listing, loose, words
from helihubot.errors import DataError
from helihubot.limits import MAX_SENSORS

# So many empty cells cost a second. Past that, a file must have a byte for each cell that it spans.
_MOST_FREE_CELLS = 500_000
_XLSX_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>(?!</)""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)((?: [^>]*)?/?)>")
# The binary formats state their extent in a record: BrtWsDim in .xlsb, and DIMENSIONS in .xls.
_XLSB_EXTENT = re.compile(rb"(?s)\x94\x01\x10...\0(...\0)..\0\0(..\0\0)")
_XLS_EXTENT = re.compile(rb"(?s)\0\x02\x0e\0..\0\0(..[\0\1]\0).\0(.[\0\1]\0\0)")
# Commas and white space both separate. A token is quoted, a brace, a comment or a bare word.
_TOKEN = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|[{}]|%.*|[^\s,{}%]+""")


def read_grid(path: Path, rows: Iterable[Iterable[object]], request: ReadRequest) -> Sheet:
    """Row n becomes line n, so that messages point to the user's own rows."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_spell, row) for row in rows)
    text.seek(0)
    return read_lines(text, path, request)


def read_records(
    path: Path,
    defaults: Mapping[str, object],
    records: Iterable[Mapping[str, object]],
    request: ReadRequest,
) -> Sheet:
    """Rows that may leave cells out, and so may stand for a far larger grid than their file."""
    request.check_width(len(defaults))
    # Of so many, only those that were asked for are read, under the names that they were asked by.
    names = {name: name for name in defaults}
    if len(names) > MAX_SENSORS + MOST_OTHER_COLUMNS + request.ignored and not request.axes:
        asked = {*map(loose, [*request.sensors, request.label or ""])}
        names = {
            name: str(place) if str(place) in asked else name
            for place, name in enumerate(names, 1)
            if asked & {loose(name), str(place)} or is_label_name(name) or place == len(defaults)
        }
    rows = ([record.get(name, defaults[name]) for name in names] for record in records)
    return read_grid(path, chain([names.values()], rows), request)


def inside(path: Path, name: str) -> Path:
    """The path of a table in a file that holds several, as if that were their folder."""
    return path / re.sub(r"[/\\:]", "-", name)


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # Beside a text cell such as 1,5, the number 1.234 would be taken for thousands.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, timedelta):
        return repr(cell.total_seconds())
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="milliseconds")
    return "" if cell is None else " ".join(str(cell).replace("\0", "").splitlines())


def read_workbook(path: Path, request: ReadRequest) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    tabs: dict[str, Sheet] = {}
    try:
        _refuse_stray_cells(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for tab in book.sheets_metadata:
            shown = (tab.typ, tab.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            if shown and not is_document(tab.name):
                cells = book.get_sheet_by_name(tab.name)
                top = cells.start[0] if cells.start else 0
                try:
                    tabs[tab.name] = read_grid(path, [*[()] * top, *cells.to_python()], request)
                except NoReadings:
                    pass
                except DataError as error:
                    raise DataError(f"worksheet {tab.name}: {error}") from None
    except DataError:
        raise
    except Exception as error:  # Calamine's own, or one of the many that a damaged ZIP gives.
        raise DataError(
            f"this workbook cannot be opened ({error}). Save it again, without a password."
        ) from None
    if not tabs:
        raise NoReadings("no worksheet holds readings. A row needs numbers, one a cell.")
    main = max(tabs.values(), key=lambda sheet: sheet.rows)
    tabs = {name: sheet for name, sheet in tabs.items() if not _is_aside(sheet, main)}
    # Sheet1 and Sheet2 say nothing of what is in them.
    named = len({tuple(words(name)) or name for name in tabs}) > 1
    found = [replace(tabs[name], path=inside(path, name) if named else path) for name in tabs]
    if others := [name for name in book.sheet_names if name not in tabs]:
        note = f"{path.name}: worksheets passed over: {listing(others)}."
        found[0] = replace(found[0], notes=(*found[0].notes, note))
    return found


def _refuse_stray_cells(path: Path) -> None:
    """Calamine takes memory for every cell from the first to the farthest, filled or not."""
    parts: Iterable[tuple[str, bytes]] = [(".xls", content := path.read_bytes())]
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = filter(re.compile(r".*sheets/|content\.xml").match, archive.namelist())
        parts = ((name, archive.read(name)) for name in names)
    for name, part in parts:
        rows = columns = 0
        for row, column in _far_cells(name, part):
            rows, columns = max(rows, row), max(columns, column)
        if rows * columns > max(_MOST_FREE_CELLS, len(part)):
            raise DataError(
                f"a worksheet is nearly empty, but reaches to row {rows} and column {columns}. "
                "Delete the stray cell out there (Ctrl+End leads to it), or save the data as CSV."
            )


def _far_cells(name: str, part: bytes) -> Iterator[tuple[int, int]]:
    """The row and column of filled cells, the farthest ones among them."""
    if name == "content.xml":
        row = column = 0
        for tag, attributes in map(re.Match.groups, _ODS_TAG.finditer(part)):
            repeats = int((*re.findall(rb'-repeated="(\d+)', attributes), 1)[0])
            row = 0 if tag == b"table" else row + repeats * (tag == b"table-row")
            column = column + repeats if tag.endswith(b"cell") else 0
            if b"value-type" in attributes:
                yield row, column
    elif name.endswith(".xml"):
        for letters, last in {x[1]: x[2] for x in _XLSX_CELL.finditer(part)}.items():
            yield int(last), reduce(lambda total, code: total * 26 + code - ord("@"), letters, 0)
    else:
        found = _XLS_EXTENT.findall(part) if name == ".xls" else _XLSB_EXTENT.findall(part[:256])
        yield from (struct.unpack("<II", row + column) for row, column in found)


def _is_aside(sheet: Sheet, main: Sheet) -> bool:
    """A summary or a list of settings: shorter, with other columns, and not on the same clock."""
    names, wanted = ([loose(name) for name in each.names] for each in (sheet, main))
    on_same_clock = names[0] == wanted[0] and "time" in words(names[0])
    return sheet.rows * 2 < main.rows and sorted(names) != sorted(wanted) and not on_same_clock


def read_arff(path: Path, request: ReadRequest) -> list[Sheet]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = enumerate(map(_tokens, file), 1)
        names, zeros, label = [], [], ""
        for number, tokens in lines:
            keyword = tokens[0].lower() if tokens else ""
            if keyword == "@data":
                break
            if keyword != "@attribute":
                continue
            if len(tokens) < 3 or tokens[2].lower() == "relational":
                raise DataError(
                    f"line {number}: only numeric, nominal, string and date attributes are read. "
                    "Save the data with one row a reading."
                )
            names.append(_plain(tokens[1]))
            is_nominal = tokens[2] == "{" and len(tokens) > 3
            zeros.append(_plain(tokens[3]) if is_nominal else "0")
            label = names[-1] if is_nominal else ""  # For Weka the last attribute is the class.
        else:
            raise NoReadings("this ARFF file has no @data line. Export it again.")
        in_file, defaults = [0, number], dict(zip(distinct(names), zeros, strict=True))
        records = _instances(lines, list(defaults), in_file)
        request = request._replace(label=request.label or label or None)
        sheet = read_records(path, defaults, records, request)
    skipped = {why: {in_file[n]: x[n] for n in x} for why, x in sheet.skipped.items()}
    return [replace(sheet, label=label, lines=np.array(in_file)[sheet.lines], skipped=skipped)]


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _plain(token: str) -> str:
    if token[0] in "'\"" and token[0] == token[-1]:
        return re.sub(r"\\(.)", r"\1", token[1:-1])
    return "" if token == "?" else token


def _instances(
    lines: Iterable[tuple[int, list[str]]], names: list[str], in_file: list[int]
) -> Iterator[dict[str, str]]:
    """Each instance, whose line goes into `in_file`. Comments break no take."""
    by_place = {str(place): name for place, name in enumerate(names)}
    for number, tokens in lines:
        if len(tokens) > 3 and tokens[-3] == "{":  # The instance's weight.
            del tokens[-3:]
        if not tokens:
            continue
        keys, cells = names, list(map(_plain, tokens))
        if tokens[0] == "{":  # Pairs of a place and a value, for all values but zeros.
            keys, cells = [by_place.get(place, "") for place in cells[1:-1:2]], cells[2:-1:2]
        if len(keys) != len(cells) or "" in keys or (tokens[0] == "{") != (tokens[-1] == "}"):
            raise DataError(
                f"line {number} does not fit the {len(names)} attributes. Mend or delete it."
            )
        in_file.append(number)
        yield dict(zip(keys, cells, strict=True))
