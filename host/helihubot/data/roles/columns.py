"""The columns of all the files, matched by name and joined end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.cells import (
    BOOLEANS,
    NINES,
    is_missing,
    number,
    to_float,
)
from helihubot.data.formats.sheet import Cells, Sheet
from helihubot.data.names import default_names, is_label_name, listing, match_names
from helihubot.errors import DataError

SAMPLE_ROWS = 1000  # Enough to rule a role out.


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

    @cached_property
    def words(self) -> list[str]:
        """A sample of its cells that are text. `True`, and `None` for a failed reading, are not."""
        if not any(isinstance(part, pl.Series) for part in self.parts):
            return []
        cells = self.series.drop_nulls()
        cells = cells.gather_every(len(cells) // SAMPLE_ROWS + 1).str.strip_chars()
        found = cells.unique(maintain_order=True)
        return [x for x in found if not (number(x) or is_missing(x) or x.lower() in BOOLEANS)]

    @property
    def is_text(self) -> bool:
        return bool(self.words)

    @cached_property
    def is_empty(self) -> bool:
        return not self.is_text and all(np.isnan(self.numbers[:n]).all() for n in (1, None))

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """NaN for all that is no number."""
        parts = [_as_numbers(x) if isinstance(x, pl.Series) else x for x in self._filled()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def series(self) -> pl.Series:
        """As it was read: numbers if it is numbers in every file, or else text."""
        if not any(isinstance(part, pl.Series) for part in self.parts):
            return pl.Series(np.ascontiguousarray(self.numbers), nan_to_null=True)
        parts = (pl.Series("", part, nan_to_null=True) for part in self._filled())
        return pl.concat(part.cast(pl.String) for part in parts)

    def has_at_most(self, count: int, rows: int | None = None) -> bool:
        """Whether the first `rows` hold no more different numbers. A sample settles most."""
        parts = (self.numbers[:end] for end in dict.fromkeys((SAMPLE_ROWS, rows)))
        return all(len(np.unique(part[~np.isnan(part)])) <= count for part in parts)

    def _filled(self) -> list[Cells]:
        parts = zip(self.sheets, self.parts, strict=True)
        return [np.full(sheet.rows, np.nan) if part is None else part for sheet, part in parts]

    def require_in_every_file(self, remedy: str) -> None:
        parts = list(zip(self.sheets, self.parts, strict=True))
        if lacking := [sheet.path for sheet, part in parts if part is None]:
            having = next(sheet.path for sheet, part in parts if part is not None)
            raise DataError(
                f"the column {self.title} is in {having}, but not in {listing(lacking, 3)}. "
                + remedy
            )


def _as_numbers(cells: pl.Series) -> NDArray[np.float64]:
    plain = cells.cast(pl.Float64, strict=False)
    others = cells.filter(plain.is_null() | cells.str.contains(NINES)).drop_nulls().unique()
    spelled = (number(x) or BOOLEANS.get(x.lower(), "nan") for x in others.str.strip_chars())
    if len(others):
        plain = cells.replace_strict(others, [*map(to_float, spelled)], default=plain)
    return np.where(np.isinf(values := plain.to_numpy()), np.nan, values)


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
