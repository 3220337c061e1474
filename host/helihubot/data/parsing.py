"""From plain rows to numbers and text, by Polars."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.cells import NINES, to_float


class RowParser:
    def __init__(self, is_text: Sequence[bool], separator: str, decimal_comma: bool) -> None:
        self._separator = separator
        self._decimal_comma = decimal_comma
        self._schema = {
            str(place): pl.String if text else pl.Float64 for place, text in enumerate(is_text)
        }
        self._numeric = [str(place) for place, text in enumerate(is_text) if not text]
        self._textual = [str(place) for place, text in enumerate(is_text) if text]

    def parse(self, text: str) -> tuple[NDArray[np.float64], list[pl.Series]]:
        """The numeric columns as a matrix, and the text columns, of lines known to be rows."""
        return self._separate(self._read(text), text)

    def parse_if_clean(self, text: str) -> tuple[NDArray[np.float64], list[pl.Series]] | None:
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

    def _separate(
        self, frame: pl.DataFrame, text: str
    ) -> tuple[NDArray[np.float64], list[pl.Series]]:
        numbers = np.empty((frame.height, len(self._numeric)))
        for place, name in enumerate(self._numeric):
            numbers[:, place] = frame[name].to_numpy()
        if self._numeric and NINES in text:
            self._mend_ties(numbers, text)
        return numbers, [frame[name] for name in self._textual]

    def _mend_ties(self, numbers: NDArray[np.float64], text: str) -> None:
        """Give `to_float` the few cells that are written just short of a rounding tie."""
        suspects = _ends_in_five(numbers)
        if not suspects.any():
            return
        cells = self._read(text, as_text=True)
        for place, name in enumerate(self._numeric):
            rows = np.flatnonzero(suspects[:, place])
            written = cells[name].gather(rows)
            long = (written.str.len_bytes() > 15) & written.str.contains(NINES, literal=True)
            written = written.filter(long).str.replace(",", ".", literal=True)
            numbers[rows[long.to_numpy()], place] = [to_float(cell) for cell in written.to_list()]


def _ends_in_five(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which floats may be decimals of at most 12 digits that end in 5: a first, quick sieve."""
    with np.errstate(all="ignore"):
        size = np.abs(numbers)
        digits = size * np.exp(np.log(10) * (11 - np.floor(np.log10(size))))
        nearest = np.rint(digits)
        suspects: NDArray[np.bool_] = np.abs(digits - nearest) < 0.02
    whole = nearest[suspects].astype(np.int64)
    # A last digit of 5 before any zeros means more factors of five than of two.
    twos = np.log2(whole & -whole).astype(np.int64)
    suspects[suspects] = whole % 5 ** np.minimum(twos + 1, 20) == 0
    return suspects
