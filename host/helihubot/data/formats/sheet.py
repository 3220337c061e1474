"""What every reader gives: sheets of numbers and text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.text_fields import split_line
from helihubot.data.formats.text_layout import Layout, Skip
from helihubot.errors import DataError
from helihubot.limits import MAX_ROWS, MAX_SENSORS

# Clocks, labels and a model's own output stand beside the sensors.
MOST_OTHER_COLUMNS = 48
AXES_HINT = "If each line holds a whole signal, give --axes N with its number of axes."
# A few words, with any decoration and any name in front: `free`, `--- free ---`, `Gesture: free`.
_HEADING = re.compile(
    r"(?!.{100})[-#=*/\[< \t]*(?:[^\W\d][\w ]*[:=] *)?(\w+(?:[- +]\w+){0,3})[-#=*\]>:,; \t]*"
)

# Numbers, with NaN for all that is missing or not finite, or text.
Cells = NDArray[np.float64] | pl.Series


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
    # Whether the format holds each take to be one example, as a recorded gesture is.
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
    axes: int = 0  # If a line holds a whole signal.

    def check_width(self, numeric_columns: int) -> None:
        is_wide = numeric_columns - self.ignored > MAX_SENSORS + MOST_OTHER_COLUMNS
        if is_wide and not (self.sensors or self.axes):
            raise too_many_sensors(numeric_columns)


class NoReadings(DataError):
    """A file without a single row."""


def too_many_sensors(count: int) -> DataError:
    return DataError(
        f"{count:,} columns are past the limit of {MAX_SENSORS} sensors. Choose with --sensors. "
        + AXES_HINT
    )


def too_many_rows() -> DataError:
    return DataError(f"the data is past the limit of {MAX_ROWS:,} rows. Use a part of it.")
