"""The one text reader: a layout, judged from a sample of lines, turns each line into a row.

A file's sample is at hand from the start. That of a port or a pipe grows as lines arrive, and
its layout is judged again. This module needs neither NumPy nor Polars.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

from helihubot.data.formats import text_fields
from helihubot.data.formats.cells import (
    NUMBER,
    csv_line,
    is_damaged_unit,
    is_known_unit,
    is_missing,
    is_unit_cell,
    mark_votes,
    number,
    quoted,
    reading,
    to_float,
    without_unit,
)
from helihubot.data.formats.text_fields import (
    NAMED,
    SEPARATORS,
    STAMP,
    Fields,
    header_names,
    is_noise,
    split_line,
)
from helihubot.data.formats.text_layout import SAMPLE_LINES, Layout, Skip, layout_in
from helihubot.data.names import (
    default_names,
    is_label_name,
    is_model_output,
    listing,
    loose,
    match_names,
)
from helihubot.errors import DataError

SEPARATOR = "\x1f"
_RECURRING_UNITS = 4  # So many different lines that end in a part of the unit are not all cut.
# By column title: each unit that its values came with, and a line that shows it.
Units = dict[str, dict[str, str]]
_MOST_KINDS = 1000  # Garbled names make a new kind of line each.
# With fewer lines, the digits of `pos: 21,5 vel: 40,2` would pass for fractions by chance.
_FEWEST_COMMA_LINES = 8
_HOLDS_NUMBER = re.compile(r"(?<![\w-])\d")
_MAY_BE_THOUSANDS = re.compile(r"\d[.,]\d{3}\b")


class RowReader:
    """Gives each row as its timestamp, if the file has them, and its cells, joined by SEPARATOR."""

    def __init__(
        self, layout: Layout, sensors: Sequence[str] = (), units: Units | None = None
    ) -> None:
        """A line of named values is a row if it has the usual names, or else all of `sensors`."""
        self._layout = layout
        places = match_names(sensors, layout.names)
        self._needed = [layout.names[at] for at in places if at is not None and None not in places]
        # Of those seen under an earlier layout, strange ones may have been damage.
        self.units: Units = {
            title: {unit: line for unit, line in seen.items() if is_known_unit(unit)}
            for title, seen in (units or {}).items()
        }
        self._cut_units: set[str] = set()
        self._mark = layout.decimal_mark or "."
        self._header = [loose(name) for name in layout.names if name]

    def normalise(self, line: str) -> str | Skip:
        # Most lines look just like the others, and one match is ten times faster than the grammar.
        if found := self.usual.fullmatch(line):
            return SEPARATOR.join(found.groups(""))
        return self._normalise_fields(line)

    def _normalise_fields(self, line: str) -> str | Skip:
        layout = self._layout
        fields = layout.split(line)
        if not fields.width():
            return self._without_cells(line, fields)
        if line.startswith("#") and not layout.is_text[0] and not is_missing(fields.cells[0]):
            return Skip.TEXT
        if not fields.count_numbers() and not self._lacks_only_readings(fields):
            return self._without_numbers(line, fields)
        places = self._places(line, fields)
        if places is None:
            return Skip.TEXT if self._is_message(fields) else Skip.DAMAGED
        cells = [("", "") if at is None else (fields.cells[at], fields.unit(at)) for at in places]
        plain = [
            csv_line([cell], quote_all=True)
            if layout.is_text[place]
            else self.number(place, cell, unit, line).replace(".", self._mark)
            for place, (cell, unit) in enumerate(cells)
        ]
        if layout.form == " " and len(cells) > 1 and not any(map(number, plain)):
            return Skip.TEXT
        return SEPARATOR.join([fields.stamp, *plain] if layout.stamped else plain)

    def number(self, place: int, cell: str, unit: str, line: str) -> str:
        """The cell's reading spelled plainly, or "nan". Its unit is noted in `units`."""
        usual = self._layout.units[place]
        if is_damaged_unit(unit, usual):
            return "nan"
        if unit and unit != usual and usual.startswith(unit) and line.endswith(unit):
            self._cut_units.add(line)  # A cut leaves `m` of `mm`, but seldom.
            if len(self._cut_units) < _RECURRING_UNITS:
                return "nan"
        if unit:
            self.units.setdefault(self._layout.title(place), {}).setdefault(unit, line)
        return reading(cell, self._layout.decimal_mark) or "nan"

    def _places(self, line: str, fields: Fields) -> list[int | None] | None:
        """Where each column's cell stands in the line; None if it is no row."""
        names = self._layout.names
        if self._layout.form == NAMED and fields.names != names:
            ours, theirs = _keys(names), _keys(fields.names)
            is_row = ours.keys() == theirs.keys() or self._has_needed(line, fields.names)
            return [theirs.get(key) for key in ours] if is_row else None
        if len(fields.cells) < self._layout.fewest_cells or fields.width() > len(names):
            return None
        return [at if at < len(fields.cells) else None for at in range(len(names))]

    def _has_needed(self, line: str, names: tuple[str, ...]) -> bool:
        usual = self._layout.names
        if not self._needed or not set(self._needed) <= set(names):
            return False
        if line.endswith("}") or names in self._layout.other_names:
            return True
        is_cut = names == usual[: len(names)] and names[-1] in self._needed
        return not is_cut and all(f"{name}_2" not in {*names} - {*usual} for name in usual)

    def _lacks_only_readings(self, fields: Fields) -> bool:
        if len(fields.cells) < self._layout.fewest_cells or set(fields.cells) <= {"", "-", "?"}:
            return False
        cells = zip(fields.cells, self._layout.is_text, strict=False)
        readings = [cell for cell, is_text in cells if not is_text]
        return bool(readings) and all(
            is_missing(cell) or without_unit(cell) != cell for cell in readings
        )

    def _is_message(self, fields: Fields) -> bool:
        """`Run 2` and `Battery: 7.4` hold a number, but were never rows."""
        if fields.form == NAMED:
            return any(fields.names) and not set(fields.names) & set(self._layout.names)
        words = fields.width() - fields.count_numbers()
        return not number(fields.cells[0]) and words > sum(self._layout.is_text)

    def _without_cells(self, line: str, fields: Fields) -> Skip:
        if len(fields.cells) >= self._layout.fewest_cells:
            return Skip.SEPARATORS
        if fields.cells or not line.strip():
            return Skip.BLANK
        cut_off = re.search(r"^[\[({]\W*\w|\d, ?-?\d[^a-z]*$|^[-\d., ]*\d[\])]", line)
        return Skip.DAMAGED if cut_off or "\ufffd" in line else Skip.TEXT

    def _without_numbers(self, line: str, fields: Fields) -> Skip:
        names = [loose(cell) for cell in fields.cells if cell]
        if names == self._header:
            return Skip.TEXT
        if len(names) == len(self._header) and len(set(names) & set(self._header)) * 2 > len(names):
            raise DataError(
                f"the header changes to {listing(fields.cells)}. "
                "Split the file there; columns are matched by name across files."
            )
        if fields.form != " " and fields.width() == len(self._layout.names) > 1:
            return Skip.DAMAGED
        other_form = split_line(line)
        if "\ufffd" in line or other_form.count_numbers() * 2 > max(2, other_form.width()):
            return Skip.DAMAGED
        return Skip.TEXT

    @cached_property
    def usual(self) -> re.Pattern[str]:
        """A pattern for the usual row, with a group a cell, that agrees with the grammar."""
        layout = self._layout
        value = f"({NUMBER})".replace(r"\.", re.escape(self._mark))
        if layout.form in SEPARATORS:
            blank = " " if layout.form == " " else ""
            text = rf'("[^"\n]*"|[^"\x1b\x1f\n{re.escape(layout.form)}]{"+" if blank else "*"})'
            between = " +" if blank else f" *{re.escape(layout.form)} *"
            cells = [
                text if is_text else value + "?" * (not blank and place >= layout.fewest_cells)
                for place, is_text in enumerate(layout.is_text)
            ]
            body = f" *{between.join(cells)} *"
        else:
            body = self._like_example(value)
        pattern = re.compile(STAMP.pattern + body if layout.stamped else body)
        agrees = all(
            _unquoted(SEPARATOR.join(found.groups(""))) == _unquoted(self._normalise_fields(line))
            for line in layout.examples
            if (found := pattern.fullmatch(line))
        )
        return pattern if agrees and not all(layout.is_text) else re.compile("(?!)")

    def _like_example(self, value: str) -> str:
        """The first example with its cells made into groups, and all between kept as it is."""
        line = self._layout.examples[0]
        cells = self._layout.split(line).cells
        position = found.end() if (found := STAMP.match(line)) else 0
        pattern = ""
        for cell, is_text in zip(cells, self._layout.is_text, strict=False):
            whole = re.compile(rf"(?<![\w.%]){re.escape(cell)}(?![\d.]|[\w\"]*:(?!\w+$))")
            if not cell or not (found := whole.search(line, position)):
                return "(?!)"
            between = line[position : found.start()]
            if between.strip():
                pattern += " *".join(map(re.escape, re.split(" +", between)))
            else:
                pattern += "[ \t]+" if between else " *"
            pattern += r"""([^\s,;:=|"'()\[\]{}]+)(?!\w)""" if is_text else value
            position = found.end()
        return pattern + re.escape(line[position:])


class ParsedLine(NamedTuple):
    # As the board names them, in the line or in a header above it; else x1, x2, ...
    names: tuple[str, ...]
    # The numbers as printed, with a decimal point. A missing one is "nan".
    cells: tuple[str, ...]
    # The model's own output by full name, such as {"model.answer": "wall"}.
    model: dict[str, str]
    # Why a value cannot be trusted, by sensor; under "", why none of them can.
    doubts: dict[str, str]
    # Text with digits in it, which is not among the cells.
    unread: str
    # False if a number is garbled, or the line only resembles the rows, as `Offset X: 1` does.
    is_row: bool
    # Reads the line once more, with all that has been learned since.
    again: Callable[[], "ParsedLine"]

    @property
    def values(self) -> list[float]:
        return [to_float(cell) for cell in self.cells]

    @property
    def named(self) -> bool:
        return self.names != default_names(len(self.names))


class _Kind:
    """Arriving lines that have one shape, but for a title in front."""

    def __init__(self, line: str, form: str, sensors: Sequence[str]) -> None:
        self._form, self._sensors, self.sample = form, sensors, [line]
        self._titles: deque[str] = deque(maxlen=text_fields.TURN_LINES)
        self.turn: Sequence[str] = ()
        self.layout = layout_in(form, (), self.sample, None, sensors)
        self.reader = RowReader(self.layout)

    def learn(self, line: str) -> bool:
        """Take another line into account, and say whether earlier ones may now read otherwise."""
        old = self.layout
        fields = old.split(line)
        if title := fields.title():
            self._titles.append(title)
            self.turn = self.turn or text_fields.titles_in_turn(self._titles)
        votes = mark_votes(fields.cells) if old.decimal_mark != "." or "," in line else {}
        is_news = not self.fits(fields) or bool(votes.keys() & {".", ","} - {old.decimal_mark})
        if len(self.sample) >= SAMPLE_LINES * (2 if is_news else 1):
            return False
        self.sample.append(line)
        if is_news or len(self.sample).bit_count() == 1:  # Each time the sample has doubled.
            self.layout = layout_in(self._form, (), self.sample, None, self._sensors)
            self.reader = RowReader(self.layout, units=self.reader.units)
        return self.layout is not old

    def fits(self, fields: Fields) -> bool:
        return [*filter(None, fields.names)] == [*filter(None, self.layout.names)]


class LineParser:
    """Tells readings from whatever else a board prints, with a layout for each kind of line.

    `sensors` are those that are expected, if any. They tell a header from a message, and a name
    from a label in front of it.
    """

    def __init__(self, sensors: Sequence[str] = ()) -> None:
        # Rises whenever earlier lines may read otherwise than they did.
        self.revision = 0
        self._sensors = sensors
        self._kinds: dict[object, _Kind] = {}
        self._headers: dict[int, tuple[str, ...]] = {}
        self._last_text = ""
        self._comma_lines: list[str] = []
        self._has_spaced_commas = False
        # The latest kind, if its lines are nothing but numbers: their pattern, header and reading.
        self._usual: tuple[re.Pattern[str], tuple[str, ...], ParsedLine] | None = None

    def parse(self, line: str) -> ParsedLine | None:
        """The reading in this line, or None for a line of text. Labels in it are passed over."""
        if self._usual and (found := self._usual[0].fullmatch(line)):
            again = partial(self._read_again, line, self._usual[1])
            return self._usual[2]._replace(cells=found.groups("nan"), again=again)
        self._usual = None
        self._judge_commas(line)
        plain, fields, header = self._split(line)
        if is_noise("".join(fields.cells)) or not _holds_readings(fields):
            self._last_text = line if fields.cells else self._last_text
            header = header_names(line, split_line(line).form) if self._sensors else ()
            if header and None not in match_names(self._sensors, header):
                self._headers[len(header)] = header
            return None
        if not fields.names:
            self._headers.setdefault(len(header) or fields.width(), header)
            self._last_text = ""
        if kind := self._kinds.get(_shape(fields)):
            self.revision += kind.learn(plain)
        parsed = self._read(plain, fields, header, partial(self._read_again, line, header))
        if kind and len(kind.sample) >= SAMPLE_LINES and not parsed.doubts:
            found = kind.reader.usual.fullmatch(line)
            if found and found.groups() == parsed.cells and kind.layout.decimal_mark != ",":
                self._usual = kind.reader.usual, header, parsed
        return parsed if parsed.names or parsed.model else None

    def _judge_commas(self, line: str) -> None:
        """One line cannot tell `T: 21,5 H: 40,2` from pairs, but several can, or the sensors."""
        lines = self._comma_lines
        if len(lines) < SAMPLE_LINES and re.search(r"[:=] *[-+]?\d+,-?\d", line):
            lines.append(line)
            kept = split_line(text_fields.keep_commas(line)).names
            is_expected = self._sensors and None not in match_names(self._sensors, kept)
            if is_expected or len(lines) >= _FEWEST_COMMA_LINES:
                found = text_fields.has_spaced_commas("\n".join(lines))
                self.revision += found != self._has_spaced_commas
                self._has_spaced_commas = found

    def _split(self, line: str) -> tuple[str, Fields, tuple[str, ...]]:
        """The line as it is to be read, its cells, and the header that stands above it."""
        line = text_fields.keep_commas(line) if self._has_spaced_commas else line
        if (fields := split_line(line)).names:
            return line, fields, ()
        widths = len(fields.cells), fields.width()  # Its last readings may be empty.
        header = self._headers.get(widths[0]) or self._headers.get(widths[1])
        # Where spaces separate or one value stands alone, any message would pass for a header.
        if header is None and widths[1] > 1 and fields.form != " ":
            header = () if is_noise(self._last_text) else header_names(self._last_text, fields.form)
        if header and len(header) in widths:
            return line, fields, header
        if line.startswith("\t") and widths[1] not in (*self._headers, len(self._sensors)):
            return self._split(line.strip())  # An indent, and no empty cell.
        return line, text_fields.as_named(line, fields) or fields, ()

    def _read_again(self, line: str, header: tuple[str, ...]) -> ParsedLine:
        plain, fields = (line, split_line(line)) if header else self._split(line)[:2]
        return self._read(plain, fields, header, partial(self._read_again, line, header))

    def _read(
        self, line: str, fields: Fields, header: tuple[str, ...], again: Callable[[], ParsedLine]
    ) -> ParsedLine:
        if not (kind := self._kinds.get(_shape(fields))):
            if len(self._kinds) > _MOST_KINDS:
                self._kinds.popitem()
            kind = self._kinds[_shape(fields)] = _Kind(line, fields.form, self._sensors)
        own = kind.layout.split(line)
        is_row, doubts = kind.fits(own), {}
        if kind.turn:
            doubts[""] = (
                f"Lines of {listing(kind.turn)} come in turn. "
                "Print all the readings of a moment on one line."
            )
        if own.names and own.names != kind.layout.names:
            kind = _Kind(line, fields.form, self._sensors)
            own = kind.layout.split(line)
        layout, names, model, unread = kind.layout, [], {}, ""
        cells: list[str] = []
        for place, cell in enumerate(
            own.cells[: max(own.width(), layout.fewest_cells, len(header))]
        ):
            name = header[place] if place < len(header) else layout.names[place]
            if is_model_output(name):
                model[name] = cell
                continue
            if name and is_label_name(name):
                continue
            if not (cell and _is_value(cell)):
                if _HOLDS_NUMBER.search(cell):
                    unread, is_row = cell, is_row and layout.is_text[place]
                if layout.is_text[place]:
                    continue
            names.append(name or f"x{len(names) + 1}")
            try:
                cells.append(_trusted_number(kind, own, place, line, names[-1]))
            except DataError as error:
                cells.append("nan")
                doubts[names[-1]] = str(error)
        return ParsedLine(tuple(names), tuple(cells), model, doubts, unread, is_row, again)


class PipeParser(LineParser):
    """For a caller that cannot take back its answers: raises DataError where one is in doubt."""

    # The latest reading that another decimal mark would change.
    _unclear: ParsedLine | None = None

    def parse(self, line: str) -> ParsedLine | None:
        revision, parsed = self.revision, super().parse(line)
        if self._unclear and revision != self.revision:
            now = self._unclear.again().cells
            for cell in (cell for cell in self._unclear.cells if cell not in (*now, "nan")):
                raise DataError(
                    f"a number was read as {cell}, but later lines have another decimal mark, so "
                    "the answers so far may be wrong. Give the readings as a file."
                )
        if parsed:
            self._unclear = parsed if _MAY_BE_THOUSANDS.search(line) else self._unclear
            places = match_names(self._sensors, parsed.names)
            for place, name in enumerate(parsed.names):
                if name in parsed.doubts and (place in places or None in places):
                    raise DataError(f"{parsed.doubts[name]} The answers so far may be wrong.")
        return parsed


def _trusted_number(kind: _Kind, fields: Fields, place: int, line: str, name: str) -> str:
    unit, after = fields.unit(place), "".join(fields.cells[place + 1 : place + 2])
    if not any(fields.names[place + 1 : place + 2]) and is_unit_cell(after):
        unit = unit or after
    value = kind.reader.number(place, fields.cells[place], unit, line)
    if unit and value != "nan":
        first, example = next(iter(kind.reader.units[kind.layout.title(place)].items()))
        if unit != first:
            raise DataError(
                f"{name} is in both {first} and {unit}: {quoted(example)} and {quoted(line)}. "
                "Print it in one unit."
            )
    return value


def _shape(fields: Fields) -> object:
    first = next((place for place, name in enumerate(fields.names) if name), None)
    if first is None:
        return fields.form, len(fields.cells)
    numbers_in_front = sum(map(_is_value, fields.cells[:first]))
    return numbers_in_front, fields.names[first].rpartition(" ")[2], fields.names[first + 1 :]


def _is_value(cell: str) -> bool:
    return bool(reading(cell) or is_missing(cell))


def _holds_readings(fields: Fields) -> bool:
    cells = fields.cells[: fields.width()]
    values = list(filter(_is_value, cells))
    surplus = len(values) * 2 - len(cells) + (fields.form != " ")  # Not `Run 1`.
    has_values = surplus > 0 and not set(values) <= {"", "-", "?"}
    return has_values or any(map(is_model_output, fields.names))


def _keys(names: Sequence[str]) -> dict[str | int, int]:
    """Each cell's place, by its name or else by how many bare cells come before it."""
    bare = count()
    return {name or next(bare): place for place, name in enumerate(names)}


def _unquoted(row: str | Skip) -> Sequence[str]:
    cells = row.split(SEPARATOR) if isinstance(row, str) else []
    return [cell.strip('" ').replace("nan", "") for cell in cells]
