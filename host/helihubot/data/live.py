"""Readings from lines that arrive one by one, where nothing is known of the lines to come."""

from collections.abc import Sequence
from typing import NamedTuple

from helihubot.data.cells import TRUTH, is_missing, number, to_float, without_unit
from helihubot.data.grammar import Fields, header_names, is_noise, split_line
from helihubot.data.names import default_names, is_label_name, is_model_output, match_names


class Reading(NamedTuple):
    # As the board names them, in the line or in a header above it; else x1, x2, ...
    names: tuple[str, ...]
    # The numbers as printed, with a decimal point. A missing one is "nan".
    cells: tuple[str, ...]
    # The model's own output by full name, such as {"model.answer": "wall"}.
    model: dict[str, str]

    @property
    def values(self) -> list[float]:
        return [to_float(cell) for cell in self.cells]

    @property
    def named(self) -> bool:
        return self.names != default_names(len(self.names))


class LineParser:
    """Tells readings from whatever else a board prints, and remembers its header.

    A line that names all of `sensors` is a header, whatever comes between it and the rows.
    """

    def __init__(self, sensors: Sequence[str] = ()) -> None:
        self._sensors = sensors
        self._last_text = ""
        self._headers: dict[int, tuple[str, ...]] = {}

    def parse(self, line: str) -> Reading | None:
        """The reading in this line, or None for a line of text. Labels in it are passed over."""
        fields = split_line(line)
        if is_noise("".join(fields.cells)) or not _holds_readings(fields):
            self._last_text = line if fields.cells else self._last_text
            header = header_names(line, fields.form) if self._sensors else ()
            if header and None not in match_names(self._sensors, header):
                self._headers[len(header)] = header
            return None
        names, cells, model = [], [], {}
        for name, cell in zip(self._names(fields), fields.cells, strict=False):
            if is_model_output(name):
                model[name] = cell
            elif (value := _value(cell)) and not (name and is_label_name(name)):
                names.append(name)
                cells.append(value)
        if not cells and not model:
            return None
        if not all(names):
            defaults = default_names(len(names))
            names = [name or default for name, default in zip(names, defaults, strict=True)]
        return Reading(tuple(names), tuple(cells), model)

    def _names(self, fields: Fields) -> tuple[str, ...]:
        if fields.names:
            return fields.names
        width = fields.width()
        if any(self._headers.get(len(fields.cells), ())):  # Its last readings may be empty.
            width = len(fields.cells)
        # Where spaces separate or one value stands alone, any message would pass for a header.
        if self._last_text and width > 1 and fields.form != " " and width not in self._headers:
            header = header_names(self._last_text, fields.form)
            if len(header) == width and not is_noise(self._last_text):
                self._headers[width] = header
        self._last_text = ""
        return self._headers.setdefault(width, ("",) * width)


def _value(cell: str) -> str | None:
    value = number(cell) or TRUTH.get(cell.lower()) or number(without_unit(cell))
    return value or ("nan" if is_missing(cell) else None)


def _holds_readings(fields: Fields) -> bool:
    if any(map(is_model_output, fields.names)):
        return True
    cells = fields.cells[: fields.width()]
    words = sum(_value(cell) is None for cell in cells)
    numbers = len(cells) - words
    if not any(cell not in ("", "-", "?") and _value(cell) for cell in cells):
        return False
    return numbers > words or (numbers == words and fields.form != " ")  # Not `Run 1`.
