"""A whole CSV file or log as a sheet. It works by blocks, so the text is never all in memory."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.cells import NINES, is_unit_cell, to_float
from helihubot.data.formats.sheet import Cells, NoReadings, ReadRequest, Sheet, too_many_rows
from helihubot.data.formats.text_fields import LONGEST_LINE, SEPARATORS, without_escapes
from helihubot.data.formats.text_layout import Layout, Skip, find_layout
from helihubot.data.formats.text_rows import SEPARATOR, RowReader
from helihubot.data.names import is_label_column
from helihubot.errors import DataError

STDIN = "-"
BLOCK_CHARACTERS = 1 << 21  # Long enough for Polars to gain, and short to go through by lines.
_MOST_QUOTED_LINES = 64  # A quote that stays open for longer is damage.
_WELL_QUOTED = re.compile(r'[^"]*(?:(?<![^,;\t| ])"[^"]*(?:""[^"]*)*"(?![^,;\t| ])[^"]*)*')


def read_text(path: Path, request: ReadRequest) -> list[Sheet]:
    source = sys.stdin.fileno() if str(path) == STDIN else path
    with open(source, encoding="utf-8-sig", errors="replace", closefd=source is path) as file:
        return [read_lines(file, path, request, path.stat().st_size if path.is_file() else 0)]


def read_lines(file: TextIO, path: Path, request: ReadRequest, size: int = 0) -> Sheet:
    """Give the `size` in bytes only if `path` holds this very text."""
    blocks = _blocks(file)
    first = next(blocks, "")
    builder = _read_first_block(first, request)
    # Counting lines is far quicker than reading rows, so do it where the limit is in sight.
    if builder.rows * size > request.most_rows * len(first):
        with path.open("rb") as raw:
            lines = sum(chunk.count(b"\n") for chunk in iter(lambda: raw.read(1 << 20), b""))
        if lines * builder.rows / (first.count("\n") + 1) > request.most_rows:
            raise too_many_rows()
    for block in blocks:
        builder.add_block(block)
    return builder.finish(path)


def _split_records(text: str) -> list[str]:
    """The lines of `text`, with a quoted cell that spans several kept in one piece."""
    lines = text.removesuffix("\n").split("\n")
    if '"' not in text:
        return lines
    unclosed = [index for index, line in enumerate(lines) if line.count('"') % 2]
    records: list[str] = []
    done = 0
    for first, last in pairwise(unclosed):
        if first >= done and last - first < _MOST_QUOTED_LINES:
            record = "\n".join(lines[first : last + 1])
            if _WELL_QUOTED.fullmatch(record):
                records += [*lines[done:first], record]
                done = last + 1
    return records + lines[done:]


def _blocks(file: TextIO) -> Iterator[str]:
    """Runs of whole lines."""
    while block := file.read(BLOCK_CHARACTERS):
        block += file.readline(BLOCK_CHARACTERS)
        if len(block) >= 2 * BLOCK_CHARACTERS:
            raise DataError("a line is megabytes long. Save one row of readings a line.")
        if '"' in block and block.count('"') % 2:  # The block may end inside a quoted cell.
            for _ in range(_MOST_QUOTED_LINES):
                block += (line := file.readline(BLOCK_CHARACTERS))
                if line.count('"') % 2:
                    break
        yield without_escapes(block)


def _read_first_block(first: str, request: ReadRequest) -> "_SheetBuilder":
    # Some zero bytes are normal at a reset. Many are UTF-16, or no text; PK is a workbook.
    if first.startswith("PK\x03\x04") or first.count("\0") > len(first) / 4:
        raise DataError("this is not UTF-8 text. Save it as CSV UTF-8.")
    records = _split_records(first)
    if min(map(len, records[-2:])) > LONGEST_LINE:
        raise DataError(f"its lines are past the limit of {LONGEST_LINE:,} characters. Cut them.")
    layout = find_layout(records, request.label, request.sensors)
    if layout is None:
        raise NoReadings("there are no readings in it. A row needs numbers, as in 0.2,78,wall.")
    if layout.doubt and not request.label and not request.sensors:
        raise DataError(layout.doubt)
    request.check_width(layout.is_text.count(False))
    builder = _SheetBuilder(layout, request)
    if layout.header_index is not None:
        above = records[: layout.header_index + 1]
        builder.add_heading(above)
        first = first[sum(map(len, above)) + len(above) :]
    builder.add_block(first)
    return builder


class _SheetBuilder:
    def __init__(self, layout: Layout, request: ReadRequest) -> None:
        self._layout, self._request = layout, request
        self.rows, self.next_line = 0, 1
        self._has_commas = comma = layout.decimal_mark == ","
        is_plain = layout.form in SEPARATORS and not layout.stamped and not all(layout.is_text)
        self._is_direct = is_plain and not (comma and layout.form == ",")
        is_text = (True,) * layout.stamped + layout.is_text
        self._schema = {str(at): pl.String if x else pl.Float64 for at, x in enumerate(is_text)}
        self._reader = RowReader(layout, request.sensors)
        self._parts: list[list[Any]] = [[] for _ in is_text]  # By column, and then by block.
        self._lines: list[NDArray[np.int32]] = []
        self._skipped: dict[Skip, dict[int, str]] = {why: {} for why in Skip}
        self._unfinished = False

    def add_block(self, block: str) -> None:
        if not block:
            return
        self._unfinished = not block.endswith("\n")
        block = self._layout.prepare(block + "\n" * self._unfinished)
        if self._is_direct and (frame := self._parse_if_clean(block)) is not None:
            self._append(frame, np.arange(frame.height, dtype=np.int32) + self.next_line)
            self.next_line += frame.height
        else:
            self.add_records(_split_records(block))

    def add_heading(self, records: list[str]) -> None:
        """The header, and all above it."""
        self.add_records(records[:-1])
        self._skipped[Skip.BLANK] |= self._skipped[Skip.SEPARATORS]
        self._skipped[Skip.SEPARATORS].clear()
        self.next_line += 1 + records[-1].count("\n")

    def add_records(self, records: list[str]) -> None:
        normalise, line = self._reader.normalise, self.next_line
        rows, lines = [], []
        try:
            for record in records:
                row = normalise(record)
                if isinstance(row, str):
                    rows.append(row)
                    lines.append(line)
                else:
                    self._skipped[row][line] = sys.intern(record)
                line += 1 + record.count("\n")
        except DataError as error:
            raise DataError(f"line {line}: {error}") from None
        self.next_line = line
        if rows:
            self._append(self._parse("\n".join(rows) + "\n", SEPARATOR), np.array(lines, np.int32))

    def _append(self, frame: pl.DataFrame, lines: NDArray[np.int32]) -> None:
        self.rows += len(lines)
        if self.rows > self._request.most_rows:
            raise too_many_rows()
        for parts, cells in zip(self._parts, frame, strict=True):
            # A copy lets Polars use its buffers again, which saves a seventh of the peak memory.
            parts.append(cells if cells.dtype == pl.String else cells.to_numpy().copy())
        self._lines.append(lines)

    def finish(self, path: Path) -> Sheet:
        if not self.rows:
            raise NoReadings("there are no whole rows of readings in it.")
        stamps = pl.concat(self._parts.pop(0)) if self._layout.stamped else None
        # One column at a time, so that the numbers are not in memory twice.
        columns = [_joined(self._parts.pop(0)) for _ in self._layout.names]
        lines = np.concatenate(self._lines)
        return Sheet(
            path=path,
            names=self._layout.names,
            columns=columns,
            stamps=stamps,
            lines=lines,
            skipped=self._skipped,
            unfinished=self._unfinished and lines[-1] == self.next_line - 1,
            layout=self._layout,
            units=self._units(columns),
        )

    def _units(self, columns: list[Cells]) -> dict[str, dict[str, str]]:
        """Those on the values, and those in a column of their own after them."""
        layout, found = self._layout, self._reader.units
        for place, (values, units) in enumerate(pairwise(columns)):
            if is_label_column(layout.names[place + 1], place + 2, self._request.label):
                continue
            is_pair = isinstance(units, pl.Series) and not isinstance(values, pl.Series)
            if is_pair and is_unit_cell(str(units[0]).strip().partition(" ")[0]):
                # Between spaces, a label follows the unit in the same cell.
                cells = pl.Series(units).str.extract(r"(\S+)").fill_null("")
                shown = {cells[at]: f"{values[at]:g} {cells[at]}" for at in cells.arg_unique()}
                if all(map(is_unit_cell, shown)):
                    found[layout.title(place)] = shown | found.get(layout.title(place), {})
        return found

    def _parse_if_clean(self, text: str) -> pl.DataFrame | None:
        """As `_parse`, or None unless every line is one whole row."""
        separator, has_quotes = self._layout.form, '"' in text
        # Polars would keep the quotes of `1, "wall"`.
        if has_quotes and f'{separator} "' in text:
            return None
        # Among decimal commas it would take 1.234 for a fraction, and not for thousands.
        if self._has_commas and re.search(r"\.[0-9]{3}(?![0-9])", text):
            return None
        try:
            frame = self._parse(text, separator)
        except pl.exceptions.PolarsError:
            return None
        # Polars reads an empty cell, a line that was cut short and a blank line all as nulls.
        is_unclear = any(column.has_nulls() for column in frame) and (
            separator == " "
            or has_quotes
            or text.count(separator) != frame.height * (frame.width - 1)
            or frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        )
        return None if is_unclear or (has_quotes and frame.height != text.count("\n")) else frame

    def _parse(self, text: str, separator: str) -> pl.DataFrame:
        """Read lines that are known to be rows. Polars imports and reads faster than pandas."""
        read = partial(pl.read_csv, text.encode(), has_header=False, separator=separator)
        frame = read(schema=self._schema, decimal_comma=self._has_commas)
        if ties := _near_ties(text, "," if self._has_commas else "."):
            cells = read(schema=dict.fromkeys(self._schema, pl.String))
            frame = frame.with_columns(
                cells[column.name].str.strip_chars().replace_strict(ties, default=column)
                for column in frame.select(pl.col(pl.Float64))
            )
        return frame


def _joined(parts: list[Any]) -> Cells:
    cells: Cells = pl.concat(parts) if isinstance(parts[0], pl.Series) else np.concatenate(parts)
    if isinstance(cells, np.ndarray):
        cells[np.isinf(cells)] = np.nan
    return cells


def _near_ties(text: str, mark: str) -> dict[str, float]:
    """The few numbers that `to_float` reads otherwise than Polars does."""
    pattern = rf"[-+]?[0-9]*[{mark}][0-9]*{NINES}[0-9]*(?:[eE][-+]?[0-9]+)?"
    series = pl.Series([text])  # Among digits, Polars searches twice as fast as `in`.
    if not series.str.contains(NINES, literal=True).item():
        return {}
    cells = series.str.extract_all(pattern)[0].unique()
    spellings = zip(cells, cells.str.replace(",", "."), strict=True)
    return {cell: value for cell, plain in spellings if (value := to_float(plain)) != float(plain)}
