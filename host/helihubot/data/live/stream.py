"""Finding the readings among lines that arrive one by one, with nothing known of those to come."""

import math
import re
from collections import Counter, deque
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from helihubot.data.formats.cells import (
    decimal_mark,
    is_damaged_unit,
    is_missing,
    is_unit_cell,
    mark_votes,
    number,
    quoted,
    reading,
    to_float,
)
from helihubot.data.formats.text_fields import (
    NAMED,
    TURN_LINES,
    Fields,
    as_named,
    header_names,
    is_noise,
    is_other_title,
    keep_commas,
    may_end_in_label,
    shared_ending,
    split_line,
    titles_in_turn,
)
from helihubot.data.names import default_names, is_label_name, is_model_output, match_names
from helihubot.errors import DataError

_TAKEOVER_LINES = 3
_TAKEOVER_S = 2.0
_MOST_SHAPES = 1000  # Garbled names make a new one each.
# A gap this many times the one before, and of a second at least, is a pause.
_PAUSE_GAPS = 10
_HOLDS_NUMBER = re.compile(r"(?<![\w-])\d")

Sensors = tuple[str, ...]
Item = TypeVar("Item")


class ParsedLine(NamedTuple):
    # As the board names them, in the line or in a header above it; else x1, x2, ...
    names: Sensors
    # The numbers as printed, with a decimal point. A missing one is "nan".
    cells: tuple[str, ...]
    # The model's own output by full name, such as {"model.answer": "wall"}.
    model: dict[str, str]
    # By sensor: why its value cannot be trusted.
    doubts: dict[str, str]
    # Text with digits in it, which is not among the cells.
    unread: str
    # The word in front of the readings.
    title: str

    @property
    def values(self) -> list[float]:
        return [to_float(cell) for cell in self.cells]

    @property
    def named(self) -> bool:
        return self.names != default_names(len(self.names))


class _Shape:
    """What has been seen of the lines that have the same names, but for a title in front."""

    def __init__(self, first_name: str) -> None:
        self.first_name = first_name
        self.titles: deque[str] = deque(maxlen=TURN_LINES)
        self.turn: Sequence[str] = ()
        self.units: dict[str, tuple[str, str]] = {}


class LineParser:
    """Tells readings from whatever else a board prints, and remembers its header.

    `sensors` are those that are expected, if any. They tell a name from a label in front of it.
    """

    def __init__(self, sensors: Sequence[str] = ()) -> None:
        self._sensors = sensors
        self._last_text = ""
        self._headers: dict[int, tuple[str, ...]] = {}
        self._shapes: dict[tuple[str, ...], _Shape] = {}

    def parse(self, line: str) -> ParsedLine | None:
        """The reading in this line, or None for a line of text. Labels in it are passed over."""
        fields = self._split(line)
        if is_noise("".join(fields.cells)) or not _holds_readings(fields):
            self._last_text = line if fields.cells else self._last_text
            return None
        names, places, model, unread = [], [], {}, ""
        values = self._values(fields)
        for place, (name, cell) in enumerate(zip(self._names(fields), fields.cells, strict=False)):
            if is_model_output(name):
                model[name] = cell
            elif name and is_label_name(name):
                continue
            elif values[place]:
                names.append(name)
                places.append(place)
            elif _HOLDS_NUMBER.search(cell):
                unread = cell
        if not places and not model:
            return None
        if not all(names):
            defaults = default_names(len(names))
            names = [name or default for name, default in zip(names, defaults, strict=True)]
        cells, doubts = [values[place] or "" for place in places], {}
        shape = self._shape(names)
        for at, place in enumerate(places):
            if cells[at] == "nan":
                continue
            unit = fields.unit(place) or _unit_after(fields, place)
            first, example = shape.units.setdefault(names[at], (unit, line))
            if is_damaged_unit(unit, first):
                cells[at] = "nan"
            elif unit and not first:
                shape.units[names[at]] = unit, line
            elif unit and unit != first:
                cells[at] = "nan"
                doubts[names[at]] = (
                    f"{names[at]} is in both {first} and {unit}: {quoted(example)} and "
                    f"{quoted(line)}. Print it in one unit."
                )
        if title := fields.title():
            shape.titles.append(title)
            shape.turn = shape.turn or titles_in_turn(shape.titles)
        return ParsedLine(tuple(names), tuple(cells), model, doubts, unread, title)

    def titles_in_turn(self, sensors: Sensors) -> Sequence[str]:
        """`Accel` and `Gyro`, if lines of these sensors have come after each in turn."""
        return self._shape(sensors).turn

    def _split(self, line: str) -> Fields:
        fields = split_line(line)
        # One line cannot tell `T: 21,5 H: 40,2` from pairs, but a model's sensors can.
        if self._sensors and "," in line and not may_end_in_label(line):
            kept = keep_commas(line)
            if kept != line and None not in match_names(self._sensors, split_line(kept).names):
                line, fields = kept, split_line(kept)
        if not fields.names and not self._has_header(fields):
            fields = as_named(line, fields) or fields
            if line.startswith("\t") and fields.width() not in (*self._headers, len(self._sensors)):
                fields = split_line(line.strip(), fields.form)  # An indent, and no empty cell.
        if not (names := [name for name in fields.names if name]):
            return fields
        first = names[0]
        known = (name for name in self._sensors if f" {first}".endswith(f" {name}"))
        name = max(known, key=len, default="")
        if not name and len(names) > 1:
            shape = self._shape(names)
            if is_other_title(first, shape.first_name) or first.endswith(f" {shape.first_name}"):
                name = shape.first_name = shared_ending([first, shape.first_name])
        return split_line(line, NAMED, name) if name not in ("", first) else fields

    def _has_header(self, fields: Fields) -> bool:
        width = fields.width()
        if width in self._headers or not self._last_text:
            return any(self._headers.get(width, ()))
        return fields.form != " " and len(header_names(self._last_text, fields.form)) == width

    def _shape(self, names: Sequence[str]) -> _Shape:
        first = names[0] if names else ""
        key = (first.rpartition(" ")[2], *names[1:])
        if key not in self._shapes:
            if len(self._shapes) > _MOST_SHAPES:
                self._shapes.popitem()
            self._shapes[key] = _Shape(first)
        return self._shapes[key]

    def _values(self, fields: Fields) -> list[str | None]:
        # A board prints decimal points, unless this very line shows otherwise.
        has_comma = "," in "".join(fields.cells)
        mark = has_comma and decimal_mark(mark_votes(fields.cells), fields.form)
        return [_value(cell, mark or ".") for cell in fields.cells]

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


class FileParser(LineParser):
    """Reads a file that comes line by line as `read_table` would, as far as its start can tell.

    A line that names all of `sensors` is a header, whatever comes between it and the rows.
    """

    def __init__(self, sensors: Sequence[str]) -> None:
        super().__init__(sensors)
        self._votes: Counter[str] = Counter()
        self._mark = ""
        # A number that has been read, and that the other decimal mark would have changed.
        self._unclear = ""
        self._numeric_places: dict[int, set[int]] = {}

    def parse(self, line: str) -> ParsedLine | None:
        """Raises DataError where the decimal mark or a unit is in doubt."""
        parsed = super().parse(line)
        if parsed is None:
            header = header_names(line, split_line(line).form)
            if header and None not in match_names(self._sensors, header):
                self._headers[len(header)] = header
        elif parsed.doubts:
            places = match_names(self._sensors, parsed.names)
            for place, name in enumerate(parsed.names):
                if name in parsed.doubts and (place in places or None in places):
                    raise DataError(f"{parsed.doubts[name]} The answers so far may be wrong.")
        return parsed

    def _values(self, fields: Fields) -> list[str | None]:
        mark = self._find_mark(fields)
        values = [_value(cell, mark) for cell in fields.cells]
        # `ERR` among a column's numbers is a missing reading, and no label to pass over.
        numeric = self._numeric_places.setdefault(len(values), set())
        numeric.update(place for place, value in enumerate(values) if value not in (None, "nan"))
        return [value or ("nan" if at in numeric else None) for at, value in enumerate(values)]

    def _find_mark(self, fields: Fields) -> str:
        if self._votes["."] and "," not in "".join(fields.cells) and not self._votes[","]:
            return self._mark
        self._votes += mark_votes(fields.cells)
        before, self._mark = self._mark, decimal_mark(self._votes, fields.form)
        if self._unclear and (before == ",") != (self._mark == ","):
            raise DataError(
                f"{self._unclear} was read as {number(self._unclear, before)}, but later lines "
                "have another decimal mark, so the answers so far may be wrong. Give the readings "
                "as a file, or without thousands separators."
            )
        unclear = (cell for cell in fields.cells if number(cell, ".") != number(cell, ","))
        self._unclear = self._unclear or next(unclear, "")
        return self._mark


class StreamChooser(Generic[Item]):
    """Tells a board's stream from stray lines, such as a cut one or `battery: 7.4`, by its sensors.

    Lines of other sensors are held, and weighed by how many readings they hold. A caller that can
    take back what it accepted changes over as soon as one `outweighs` it. Others wait to `settle`.
    """

    def __init__(self) -> None:
        self.sensors: Sensors = ()
        self.counts: Counter[Sensors] = Counter()
        self._held: list[tuple[Sensors, float, Item]] = []
        self._last_s = self._gap_s = math.inf

    def hold(self, sensors: Sensors, time_s: float, item: Item) -> None:
        self._held.append((sensors, time_s, item))
        self.counts[sensors] += 1

    def release(self, only: Sensors | None = None) -> list[Item]:
        """Give up the held lines in order: all, or those of some sensors."""
        items = [item for sensors, _, item in self._held if only in (None, sensors)]
        self._held = [held for held in self._held if only not in (None, held[0])]
        self.counts = Counter(sensors for sensors, _, _ in self._held)
        return items

    def outweighs(self, sensors: Sensors, rows: int) -> bool:
        """Whether these have come more than once, and weigh more than `rows` of the stream."""
        return self.counts[sensors] > 1 and self._weight(sensors) > rows * len(self.sensors)

    def is_due(self, now_s: float, sensors: Sensors = ()) -> bool:
        """Whether to settle: lines were held for long, or these are more sensors and came often."""
        if len(sensors) > len(self.sensors) and self.counts[sensors] >= _TAKEOVER_LINES:
            return True
        return bool(self._held) and now_s - self._held[0][1] > _TAKEOVER_S

    def settle(self) -> bool:
        """Make the weightiest held sensors the stream's, if they came often. Says if it did."""
        if not self._held:
            return False
        likeliest = max(self.counts, key=self._weight)
        # A slow stream is never often enough; it takes over when the old one is long gone.
        long_gone = self._held[0][1] - self._last_s > _PAUSE_GAPS * max(self._gap_s, 1)
        if self.sensors and self.counts[likeliest] < _TAKEOVER_LINES and not long_gone:
            return False
        self.sensors = likeliest
        return True

    def accept(self, time_s: float) -> bool:
        """Note the time of a reading of the stream, and say whether it follows a pause."""
        gap_s, self._last_s = time_s - self._last_s, time_s
        paused = gap_s > max(_PAUSE_GAPS * self._gap_s, 1)
        self._gap_s = gap_s if gap_s > 0 else self._gap_s
        return paused

    def _weight(self, sensors: Sensors) -> int:
        return self.counts[sensors] * len(sensors)


def _value(cell: str, mark: str = ".") -> str | None:
    return reading(cell, mark) or ("nan" if is_missing(cell) else None)


def _unit_after(fields: Fields, place: int) -> str:
    is_bare = place + 1 < len(fields.cells) and not any(fields.names[place + 1 : place + 2])
    return fields.cells[place + 1] if is_bare and is_unit_cell(fields.cells[place + 1]) else ""


def _holds_readings(fields: Fields) -> bool:
    if any(map(is_model_output, fields.names)):
        return True
    cells = fields.cells[: fields.width()]
    words = sum(_value(cell) is None for cell in cells)
    numbers = len(cells) - words
    if not any(cell not in ("", "-", "?") and _value(cell) for cell in cells):
        return False
    return numbers > words or (numbers == words and fields.form != " ")  # Not `Run 1`.
