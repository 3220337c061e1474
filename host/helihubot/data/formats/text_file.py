"""A whole CSV file or log as a sheet. It works by blocks, so the text is never all in memory."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.cells import NINES, TIE_DIGITS, is_unit_cell, quoted, to_float
from helihubot.data.formats.sheet import Cells, NoReadings, ReadRequest, Sheet, Stray, too_many_rows
from helihubot.data.formats.text_fields import (
    NAMED,
    SEPARATORS,
    Fields,
    has_spaced_commas,
    is_noise,
    keep_commas,
    split_line,
    without_escapes,
)
from helihubot.data.formats.text_layout import RECURRING_LINES, Layout, Skip, find_layout
from helihubot.data.formats.text_rows import SEPARATOR, RowReader
from helihubot.data.names import is_label_column, is_label_name, listing
from helihubot.errors import DataError

STDIN = "-"
BLOCK_CHARACTERS = 1 << 21
_START_CHARACTERS = 8192
_MOST_QUOTED_LINES = 64  # A quote that stays open for longer is damage.
_WELL_QUOTED = re.compile(r'[^"]*(?:(?<![^,;\t| ])"[^"]*(?:""[^"]*)*"(?![^,;\t| ])[^"]*)*')
_MOST_POWER = 30
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-_MOST_POWER, _MOST_POWER + 1)])

# The numeric columns as a matrix, and the text columns.
Parsed = tuple[NDArray[np.float64], list[pl.Series]]
# More than this share of a file is refused, but every log may be cut at its start and its end.
MOST_LOST_SHARE = 0.2
_MOST_SHAPES = 1000  # Garbled names make a new one each.
_MOST_LABELS = 100
_LONGEST_HEADING = 100
# A few words, with any decoration and any name in front: `free`, `--- free ---`, `Gesture: free`.
_HEADING = re.compile(
    r"[-#=*/\[< \t]*(?:[^\W\d][\w ]*[:=] *)?(\w+(?:[- +]\w+){0,3})[-#=*\]>:,; \t]*"
)

Shape = tuple[tuple[str, ...], int]


def read_text(path: Path, request: ReadRequest) -> list[Sheet]:
    source = sys.stdin.fileno() if str(path) == STDIN else path
    with open(source, encoding="utf-8-sig", errors="replace", closefd=source is path) as file:
        return [read_lines(file, path, request, path.stat().st_size if path.is_file() else 0)]


def read_lines(file: TextIO, path: Path, request: ReadRequest, size: int = 0) -> Sheet:
    """Give the `size` in bytes only if `path` holds this very text."""
    blocks = _blocks(file)
    first = next(blocks, "")
    if has_spaced_commas(first):
        first, blocks = keep_commas(first), map(keep_commas, blocks)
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
    start = first[:_START_CHARACTERS]
    # Some zero bytes are normal at a reset. Many are UTF-16, or no text; PK is a workbook.
    if start.startswith("PK\x03\x04") or start.count("\0") > len(start) / 4:
        raise DataError("this is not UTF-8 text. Save it as CSV UTF-8.")
    records = _split_records(first)
    layout = find_layout(records, request.label, request.sensors)
    if layout is None:
        raise NoReadings("there are no readings in it. A row needs numbers, as in 0.2,78,wall.")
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
        self._request = request
        self._strays = StraySorter(layout, is_settled=bool(request.sensors))
        self.rows = 0
        self.next_line = 1
        self._layout = layout
        comma = layout.decimal_mark == ","
        self._direct = None
        if layout.form in SEPARATORS and not layout.stamped and not (comma and layout.form == ","):
            self._direct = _PolarsParser(layout.is_text, layout.form, comma)
        is_text = (True,) * layout.stamped + layout.is_text
        self._normalised = _PolarsParser(is_text, SEPARATOR, comma)
        self._reader = RowReader(layout, request.sensors)
        self._numbers = np.empty((0, is_text.count(False)))
        self._texts: list[list[pl.Series]] = [[] for text in is_text if text]
        self._lines: list[NDArray[np.int32]] = []
        self._skipped: dict[Skip, list[int]] = {kind: [] for kind in Skip}
        self._unfinished = False

    def add_block(self, block: str) -> None:
        if not block:
            return
        self._unfinished = not block.endswith("\n")
        block += "\n" * self._unfinished
        if self._direct and (parsed := self._direct.parse_if_clean(block)):
            lines = np.arange(len(parsed[0]), dtype=np.int32) + self.next_line
            self.next_line += len(lines)
            self._append(*parsed, lines)
        else:
            self.add_records(_split_records(block))

    def add_heading(self, records: list[str]) -> None:
        """The header, and all above it."""
        self.add_records(records[:-1])
        self._skipped[Skip.BLANK] += self._skipped[Skip.SEPARATORS]
        self._skipped[Skip.SEPARATORS].clear()
        self.next_line += 1 + records[-1].count("\n")

    def add_records(self, records: list[str]) -> None:
        if not records:
            return
        normalise, line = self._reader.normalise, self.next_line
        rows, lines = [], []
        try:
            for record in records:
                row = normalise(record)
                if isinstance(row, str):
                    rows.append(row)
                    lines.append(line)
                else:
                    self._skipped[self._strays.add(line, record, row)].append(line)
                line += 1 + record.count("\n")
        except DataError as error:
            raise DataError(f"line {line}: {error}") from None
        self.next_line = line
        if rows:
            self._append(*self._normalised.parse("\n".join(rows) + "\n"), np.array(lines, np.int32))

    def _append(
        self, numbers: NDArray[np.float64], texts: list[pl.Series], lines: NDArray[np.int32]
    ) -> None:
        start, self.rows = self.rows, self.rows + len(lines)
        if self.rows > self._request.most_rows:
            raise too_many_rows()
        # Growing in place spares the second copy that joining blocks at the end would need.
        self._numbers.resize((self.rows, numbers.shape[1]), refcheck=False)
        self._numbers[start:] = numbers
        for parts, text in zip(self._texts, texts, strict=True):
            parts.append(text)
        self._lines.append(lines)

    def finish(self, path: Path) -> Sheet:
        if not self.rows:
            raise NoReadings("there are no whole rows of readings in it.")
        texts = (pl.concat(parts) for parts in self._texts)
        stamps = next(texts) if self._layout.stamped else None
        numbers = iter(self._numbers.T)
        lines = np.concatenate(self._lines)
        columns: list[Cells] = [
            next(texts) if text else next(numbers) for text in self._layout.is_text
        ]
        return Sheet(
            path=path,
            names=self._layout.names,
            columns=columns,
            numbers=self._numbers,
            stamps=stamps,
            lines=lines,
            skipped=self._skipped,
            unfinished=self._unfinished and lines[-1] == self.next_line - 1,
            strays=self._strays.finish(self.rows),
            units=self._units(columns),
            headings=self._strays.headings,
        )

    def _units(self, columns: list[Cells]) -> dict[str, dict[str, str]]:
        """Those on the values, and those in a column of their own after them."""
        layout, found = self._layout, self._reader.units
        for place, (values, units) in enumerate(pairwise(columns)):
            if is_label_column(layout.names[place + 1], place + 2, self._request.label):
                continue
            if isinstance(units, pl.Series) and not isinstance(values, pl.Series):
                has_units = is_unit_cell(_first_word(units[0]))
                firsts: list[int] = units.arg_unique().to_list() if has_units else []
                shown = {_first_word(units[at]): at for at in firsts}
                if all(map(is_unit_cell, shown)):
                    for unit, at in shown.items():
                        own = found.setdefault(layout.title(place), {})
                        own.setdefault(unit, f"{values[at]:g} {unit}")
        return found


def _first_word(cell: str | None) -> str:
    """Between spaces, a label follows the unit in the same cell."""
    return (cell or "").strip().partition(" ")[0]


class _PolarsParser:
    """Polars imports and reads faster than pandas. Only unclean blocks go line by line first."""

    def __init__(self, is_text: Sequence[bool], separator: str, decimal_comma: bool) -> None:
        self._separator = separator
        self._decimal_comma = decimal_comma
        self._schema = {
            str(place): pl.String if text else pl.Float64 for place, text in enumerate(is_text)
        }
        self._numeric = [str(place) for place, text in enumerate(is_text) if not text]
        self._textual = [str(place) for place, text in enumerate(is_text) if text]

    def parse(self, text: str) -> Parsed:
        """Read lines that are known to be rows."""
        return self._separate(self._read(text), text)

    def parse_if_clean(self, text: str) -> Parsed | None:
        """As `parse`, or None unless every line is one whole row."""
        # Polars would keep the quotes of `1, "wall"`.
        if not self._numeric or ('"' in text and f'{self._separator} "' in text):
            return None
        # Among decimal commas it would take 1.234 for a fraction, and not for thousands.
        if self._decimal_comma and re.search(r"\.[0-9]{3}(?![0-9])", text):
            return None
        try:
            frame = self._read(text)
        except pl.exceptions.PolarsError:
            return None
        if '"' in text and frame.height != text.count("\n"):
            return None
        # Polars reads an empty cell, a line that was cut short and a blank line all as nulls.
        if any(column.has_nulls() for column in frame) and (
            self._separator == " "
            or '"' in text
            or text.count(self._separator) != frame.height * (frame.width - 1)
            or frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        ):
            return None
        return self._separate(frame, text)

    def _read(self, text: str, as_text: bool = False) -> pl.DataFrame:
        return pl.read_csv(
            text.encode(),
            has_header=False,
            separator=self._separator,
            schema=dict.fromkeys(self._schema, pl.String) if as_text else self._schema,
            decimal_comma=self._decimal_comma,
        )

    def _separate(self, frame: pl.DataFrame, text: str) -> Parsed:
        numbers = np.empty((len(self._numeric), frame.height))
        for column, name in zip(numbers, self._numeric, strict=True):
            column[:] = frame[name].to_numpy()
        numbers[np.isinf(numbers)] = np.nan
        # Among digits, Polars searches twice as fast as `in`.
        if self._numeric and pl.Series([text]).str.contains(NINES, literal=True).item():
            self._correct_ties(numbers.reshape(-1), text)
        return numbers.T, [frame[name] for name in self._textual]

    def _correct_ties(self, numbers: NDArray[np.float64], text: str) -> None:
        """Give `to_float` the few cells that may be written just short of a rounding tie."""
        suspects = _may_be_ties(numbers)
        if len(suspects):
            frame = self._read(text, as_text=True)
            cells = pl.concat(frame[name].alias("") for name in self._numeric).gather(suspects)
            long = cells.str.contains(NINES, literal=True)
            numbers[suspects[long.to_numpy()]] = [
                to_float(cell.replace(",", ".")) for cell in cells.filter(long).to_list()
            ]


def _may_be_ties(numbers: NDArray[np.float64]) -> NDArray[np.intp]:
    """Which floats are short decimals that end in 5: a quick sieve that may let others through."""
    with np.errstate(all="ignore"):
        size = np.abs(numbers)
        shifts = np.nan_to_num(TIE_DIGITS - 1 - np.floor(np.log10(size))).clip(
            -_MOST_POWER, _MOST_POWER
        )
        digits = size * _POWERS_OF_TEN[shifts.astype(np.intp) + _MOST_POWER]
        nearest = np.rint(digits)
        short = np.flatnonzero((np.abs(digits - nearest) < digits * 5e-16) & (digits < 1e18))
    whole = nearest[short].astype(np.int64)
    # A last digit of 5 before any zeros means more factors of five than of two.
    twos = np.log2(whole & -whole).astype(np.int64)
    return short.compress(whole % 5 ** np.minimum(twos + 1, 20) == 0)


class StraySorter:
    """`is_settled` if sensors were asked for, and so lines without them are of no interest."""

    def __init__(self, layout: Layout, is_settled: bool) -> None:
        self._layout, self._is_settled = layout, is_settled
        self._names = {name for name in layout.names if name} if layout.form == NAMED else set()
        self._strays: dict[Shape, Stray] = {}
        self.headings: dict[int, str] = {}
        places = range(len(layout.names))
        self._label_place = max(
            places, key=lambda at: (is_label_name(layout.names[at]), layout.is_text[at], at)
        )

    def add(self, number: int, line: str, why: Skip) -> Skip:
        """Take note of a line, and say what it counts as."""
        if why in (Skip.BLANK, Skip.SEPARATORS) or is_noise(line):
            return why
        if why is Skip.TEXT and (heading := _heading(line)):
            self.headings[number] = heading
        if not re.search(r"\d", line):
            return why
        fields = split_line(line, first_name=self._layout.first_name)
        is_unrelated = self._is_unrelated(fields)
        if not fields.count_numbers() or (why is Skip.TEXT and not is_unrelated):
            return why
        shape = (fields.names if any(fields.names) else (), len(fields.cells))
        if shape not in self._strays and len(self._strays) < _MOST_SHAPES:
            is_whole = is_unrelated or line.endswith("}") or self._has_more(shape)
            self._strays[shape] = Stray(line, is_whole)
        if stray := self._strays.get(shape):
            stray.lines.append(number)
            label = "" if is_unrelated and self._is_settled else self._label(fields)
            if label and (label in stray.labels or len(stray.labels) < _MOST_LABELS):
                stray.labels.setdefault(label, []).append(number)
        return Skip.TEXT if is_unrelated and (self._is_settled or any(fields.names)) else why

    def finish(self, rows: int) -> list[Stray]:
        """Raises DataError where it is open which kind of line the user means."""
        kinds = {shape: stray for shape, stray in self._strays.items() if stray.is_whole}
        related = {
            shape: stray
            for shape, stray in self._strays.items()
            if not self._names.isdisjoint(shape[0]) and stray.is_kind(rows)
        }
        open_kinds = related if self._is_settled else kinds | related
        count = sum(len(stray.lines) for stray in open_kinds.values())
        if count > max(RECURRING_LINES, (rows + count) * MOST_LOST_SHARE):
            raise self._two_kinds(rows, open_kinds)
        for shape, stray in () if self._is_settled else related.items():
            if len(stray.lines) >= RECURRING_LINES and self._has_more(shape):
                raise self._two_kinds(rows, related)
        return list(self._strays.values())

    def _is_unrelated(self, fields: Fields) -> bool:
        """Whether these are whole readings that share no name with the rows."""
        if any(fields.names):
            pairs = zip(fields.names, fields.cells, strict=True)
            unnamed = Fields([cell for name, cell in pairs if not name], NAMED)
            return self._names.isdisjoint(fields.names) and not unnamed.count_numbers()
        return bool(self._names) and fields.count_numbers() > 1

    def _has_more(self, shape: Shape) -> bool:
        """A cut leaves the end of a name, and two lines that ran together repeat one."""
        ours, names = self._names, {name for name in shape[0] if name}
        if not ours or any(f"{name}_2" in names - ours for name in ours):
            return False
        is_longer = ours <= names and shape[1] > len(self._layout.names)
        return is_longer or any(not any(own.endswith(name) for own in ours) for name in names)

    def _label(self, fields: Fields) -> str:
        """The cell that stands where the rows have their label, or are likeliest to."""
        names, place = self._layout.names, self._label_place
        if self._names and names[place]:
            return dict(zip(fields.names, fields.cells, strict=False)).get(names[place], "")
        at = place if place * 2 < len(names) - 1 else place - len(names)
        if not -len(fields.cells) <= at < len(fields.cells) or (fields.names and fields.names[at]):
            return ""
        # What a cut leaves of a name or a unit is no label.
        word = fields.cells[at].partition(" ")[0]
        is_piece = self._names and re.search(rf"\b{re.escape(word)}", self._layout.examples[0])
        return "" if is_piece else fields.cells[at]

    def _two_kinds(self, rows: int, kinds: dict[Shape, Stray]) -> DataError:
        layout = self._layout
        (names, _), stray = max(kinds.items(), key=lambda kind: len(kind[1].lines))
        shown = (
            f"{quoted(layout.examples[0])} ({rows:,} in all) and {quoted(stray.example)} "
            f"({len(stray.lines):,} in all, from line {stray.lines[0]})."
        )
        columns = enumerate(zip(layout.names, layout.is_text, strict=True), 1)
        sensors = [name or str(place) for place, (name, is_text) in columns if not is_text]
        if self._names.isdisjoint(names):
            return DataError(
                f"it has two kinds of line: {shown} Print all readings on one line, or choose a "
                f"kind by naming its sensors with --sensors; the first has {listing(sensors, 30)}."
            )
        related = [names for names, _ in kinds if not self._names.isdisjoint(names)]
        shared = [name for name in sensors if all(name in names for names in related)]
        choose = f"Choose those that all rows have ({listing(shared, 30)}) with --sensors, or give"
        other = "Name some with --sensors to read the rows that have them, or give"
        return DataError(
            f"the names vary from row to row: {shown} {choose if shared else other} every row a "
            "value for every name."
        )


@lru_cache(256)
def _heading(line: str) -> str:
    text = "".join(split_line(line, "\n").cells)  # Less any timestamp or boot message.
    found = len(text) < _LONGEST_HEADING and _HEADING.fullmatch(text)
    return found[1] if found else ""
