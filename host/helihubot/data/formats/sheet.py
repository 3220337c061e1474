"""What every reader gives: sheets of numbers and text, and their columns matched by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.cells import BOOLEANS, is_missing, number, to_float
from helihubot.data.formats.text_fields import split_line
from helihubot.data.formats.text_layout import Layout, Skip
from helihubot.data.names import default_names, is_label_name, listing, match_names, words
from helihubot.errors import DataError
from helihubot.limits import MAX_ROWS, MAX_SENSORS

# Clocks, labels and a model's own output stand beside the sensors.
MOST_OTHER_COLUMNS = 48
# A few words, with any decoration and any name in front: `free`, `--- free ---`, `Gesture: free`.
_HEADING = re.compile(
    r"(?!.{100})[-#=*/\[< \t]*(?:[^\W\d][\w ]*[:=] *)?(\w+(?:[- +]\w+){0,3})[-#=*\]>:,; \t]*"
)

# Numbers, with NaN for all that is missing or not finite, or text.
Cells = NDArray[np.float64] | pl.Series
# Enough rows to rule a role out.
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Sheet:
    """A file gives one or more, and each starts a take.

    What a format knows of label, take and rate goes in as the columns `label`, `take` and `time_s`.
    """

    path: Path
    # One a column; empty where the column has none.
    names: tuple[str, ...]
    columns: list[Cells]
    # The number, from 1, by which a user finds each row in the file.
    lines: NDArray[np.int32]
    # The other lines, by why they are no rows and by their numbers.
    skipped: dict[Skip, dict[int, str]] = field(default_factory=lambda: {why: {} for why in Skip})
    # A terminal's timestamps in front of the rows.
    stamps: pl.Series | None = None
    # Whether the last row has no line end, and so may have been cut off.
    unfinished: bool = False
    # The column that the format itself holds to be the label, whatever it is called.
    label: str = ""
    # Whether the format holds all the rows to be one example, as a recorded gesture is.
    is_example: bool = False
    # For the user: what was passed over or changed on the way here.
    notes: tuple[str, ...] = ()
    layout: Layout | None = None
    # By column title: each unit that its values came with, and a line that shows it.
    units: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def is_turned(self) -> bool:
        """Whether the file is read from its end."""
        return bool(self.lines[0] > self.lines[-1])

    @cached_property
    def headings(self) -> dict[int, str]:
        """By line number: the titles that may stand above blocks of rows."""
        texts = self.skipped[Skip.TEXT]
        # Splitting takes off any timestamp or boot message.
        found = {
            x: _HEADING.fullmatch("".join(split_line(x, "\n").cells)) for x in {*texts.values()}
        }
        return {line: title[1] for line, text in texts.items() if (title := found[text])}

    def rows_after(self, lines: Sequence[int]) -> NDArray[np.intp]:
        """For each of these lines, the row that follows it in time."""
        sign = -1 if self.is_turned else 1
        return np.searchsorted(self.lines * sign, np.array(lines, np.int32) * sign)

    def select(self, rows: NDArray[np.intp]) -> "Sheet":
        return replace(
            self,
            columns=[cells[rows] for cells in self.columns],
            lines=self.lines[rows],
            stamps=None if self.stamps is None else self.stamps[rows],
            unfinished=False,
        )


class ReadRequest(NamedTuple):
    """What a reader is told. The limits are checked later too; a reader may refuse sooner."""

    label: str | None  # A column to keep as text.
    most_rows: int
    sensors: tuple[str, ...] = ()  # Asked for by the user or a model: they choose among lines.
    ignored: int = 0  # How many columns the user leaves out.

    def check_width(self, numeric_columns: int) -> None:
        if not self.sensors and numeric_columns - self.ignored > MAX_SENSORS + MOST_OTHER_COLUMNS:
            raise too_many_sensors(numeric_columns)


class NoReadings(DataError):
    """A file without a single row."""


def too_many_sensors(count: int) -> DataError:
    return DataError(
        f"{count:,} columns are past the limit of {MAX_SENSORS} sensors. Choose with --sensors."
    )


def too_many_rows() -> DataError:
    return DataError(f"the data is past the limit of {MAX_ROWS:,} rows. Use a part of it.")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SENSOR_WORDS = word_set(
    "bumper bump button btn switch touch contact limit pir ir line sensor adc pin distance dist"
    " range sonar light lux temp temperature humidity pressure tilt angle speed voltage current"
    " accel acc gyro front left right rear back abstand helligkeit neigung taster schalter"
    " temperatur feuchte druck cm mm lx deg pa hpa"
)
_OUTPUT_WORDS = word_set("is turn go action command state status mode code type class label")


@dataclass(eq=False)
class Column:
    name: str
    # From 1, in the first file that has it.
    position: int
    sheets: Sequence[Sheet]
    # One a sheet; None where that file lacks the column.
    parts: list[Cells | None]

    @property
    def title(self) -> str:
        return self.name or f"column{self.position}"

    @property
    def has_sensor_name(self) -> bool:
        name = words(self.name)
        return not _SENSOR_WORDS.isdisjoint(name) and _OUTPUT_WORDS.isdisjoint(name)

    @cached_property
    def is_text(self) -> bool:
        """Whether it holds words. `True` and `False`, and `None` for a failed reading, are none."""
        return any(
            not number(cell) and not is_missing(cell) and cell.lower() not in BOOLEANS
            for part in self.parts
            if isinstance(part, pl.Series)
            for cell in _sample_text(part)
        )

    @cached_property
    def is_empty(self) -> bool:
        return not self.is_text and all(
            np.isnan(_as_numbers(part[:SAMPLE_ROWS])).all() and np.isnan(_as_numbers(part)).all()
            for part in self.parts
            if part is not None
        )

    def numbers(self, most_rows: int | None = None) -> NDArray[np.float64]:
        """The column as numbers, with NaN for all that is none."""
        parts = []
        for index in range(len(self.sheets)):
            parts.append(self.numbers_in(index, most_rows))
            if most_rows is not None and not (most_rows := most_rows - len(parts[-1])):
                break
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def numbers_in(self, index: int, most_rows: int | None = None) -> NDArray[np.float64]:
        """As `numbers`, of one file."""
        part = self.parts[index]
        if part is None:
            return np.full(self.sheets[index].rows, np.nan)[:most_rows]
        return _as_numbers(part[:most_rows])

    def series(self) -> pl.Series:
        """The column as it was read: numbers if it is numbers in every file, or else text."""
        if not any(isinstance(part, pl.Series) for part in self.parts):
            return pl.Series(np.ascontiguousarray(self.numbers()), nan_to_null=True)
        return pl.concat(
            pl.Series(np.full(sheet.rows, np.nan) if part is None else part, nan_to_null=True)
            .cast(pl.String)
            .alias("")
            for sheet, part in zip(self.sheets, self.parts, strict=True)
        )


def _sample_text(part: pl.Series) -> list[str]:
    sample = part.gather_every(len(part) // SAMPLE_ROWS + 1).drop_nulls()
    if sample.is_empty():
        sample = part.drop_nulls().head(SAMPLE_ROWS)
    return [cell.strip() for cell in sample.unique(maintain_order=True).to_list()]


def _as_numbers(part: Cells) -> NDArray[np.float64]:
    if not isinstance(part, pl.Series):
        return part
    spellings = part.drop_nulls().unique()
    cells = [cell.strip() for cell in spellings.to_list()]
    values = [to_float(number(cell) or BOOLEANS.get(cell.lower(), "nan")) for cell in cells]
    if not values:
        return np.full(len(part), np.nan)
    result = part.replace_strict(spellings, values, default=None, return_dtype=pl.Float64)
    return np.where(np.isinf(result.to_numpy()), np.nan, result.to_numpy())


def has_names(names: Sequence[str]) -> bool:
    """Whether anyone named these sensors, or they are only x1, x2 or column3."""
    return not all(re.fullmatch(r"|(?:x|column)[0-9]+", name) for name in names)


def align(sheets: Sequence[Sheet]) -> list[Column]:
    """Match columns by name. Those of a file without a header go by position."""
    leader = next((sheet for sheet in sheets if any(sheet.names)), sheets[0])
    columns = [
        Column(name, position, sheets, [None] * len(sheets))
        for position, name in enumerate(leader.names, 1)
    ]
    for index, sheet in enumerate(sheets):
        if not any(sheet.names) and _width(sheet) != _width(leader):
            raise DataError(
                f"{sheet.path} has {_width(sheet)} columns, but {leader.path} has "
                f"{_width(leader)}. Give each file a header, or leave one out."
            )
        for position, place in enumerate(_places(sheet, columns), 1):
            if place is None:
                place = len(columns)
                name = sheet.names[position - 1]
                columns.append(Column(name, position, sheets, [None] * len(sheets)))
            columns[place].parts[index] = sheet.columns[position - 1]
    return columns


def _width(sheet: Sheet) -> int:
    """The count of columns, less the empty one that a separator at each line's end makes."""
    width = len(sheet.names)
    while width and not sheet.names[width - 1]:
        last = sheet.columns[width - 1]
        if isinstance(last, pl.Series) or not np.isnan(last[0]) or not np.isnan(last).all():
            break
        width -= 1
    return width


def _places(sheet: Sheet, columns: list[Column]) -> list[int | None]:
    if not any(sheet.names):
        return [place if place < len(columns) else None for place in range(len(sheet.names))]
    titles = [name or f"column{position}" for position, name in enumerate(sheet.names, 1)]
    places = match_names(titles, [column.title for column in columns])
    spare_labels = (
        place
        for place, column in enumerate(columns)
        if is_label_name(column.name) and place not in places
    )
    return [
        next(spare_labels, None) if place is None and is_label_name(title) else place
        for title, place in zip(titles, places, strict=True)
    ]


def find_columns(wanted: Sequence[str], columns: Sequence[Column], option: str) -> list[Column]:
    """The columns that the user asked for, by name or by number."""
    titles = [column.title for column in columns]
    unnamed = [column for column in columns if not column.name and not column.is_text]
    aliases = dict(zip(default_names(len(unnamed)), unnamed, strict=True))
    aliases |= {str(position): column for position, column in enumerate(columns, 1)}
    found = []
    for name, place in zip(wanted, match_names(wanted, titles), strict=True):
        if place is None and name not in aliases:
            raise DataError(
                f"{option}: {columns[0].sheets[0].path} has no column {name!r}. "
                f"Give a number from 1 to {len(columns)}, or one of: {listing(titles, 30)}."
            )
        found.append(aliases[name] if place is None else columns[place])
    return list(dict.fromkeys(found))
