"""The one text reader: a layout, judged from a sample of lines, turns each line into a row.

A file's sample is at hand from the start. That of a port or a pipe grows as lines arrive, and
its layout is judged again. This module needs neither NumPy nor Polars.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

from helihubot.data.formats.cells import (
    NUMBER,
    csv_line,
    is_damaged_unit,
    is_known_unit,
    is_missing,
    is_plain_number,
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
    NAMED_COMMA,
    SEPARATORS,
    STAMP,
    Fields,
    as_named,
    header_names,
    is_noise,
    split_line,
    within_cell,
)
from helihubot.data.formats.text_layout import SETTLED_LINES, Layout, Skip, find_layout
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
_CUT_LIST = re.compile(r"^[\[({]\W*\w|\d, ?-?\d[^a-z]*$|^[-\d., ]*\d[\])]")
_HOLDS_NUMBER = re.compile(r"(?<![\w-])\d")
_MAY_BE_THOUSANDS = re.compile(r"\d[.,]\d{3}\b")


class RowReader:
    """Gives each row as its timestamp, if the file has them, and its cells, joined by SEPARATOR."""

    def __init__(
        self, layout: Layout, sensors: Sequence[str] = (), units: Units | None = None
    ) -> None:
        """A line of named values is a row if it has the usual names, or else all of `sensors`."""
        self._layout, self._is_settled = layout, bool(sensors)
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
            return self._why_no_row(line, fields)
        if line.startswith("#") and not layout.is_text[0] and not is_missing(fields.cells[0]):
            return Skip.TEXT
        has_readings = fields.count_numbers() or self._lacks_only_readings(fields)
        if not has_readings or (places := self._places(line, fields)) is None:
            return self._why_no_row(line, fields)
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

    def _why_no_row(self, line: str, fields: Fields) -> Skip:
        layout, names = self._layout, [loose(cell) for cell in fields.cells if cell]
        if not names and (fields.cells or not line.strip()):
            return Skip.SEPARATORS if len(fields.cells) >= layout.fewest_cells else Skip.BLANK
        if len(names) == len(self._header) and len({*names} & {*self._header}) * 2 > len(names):
            if names == self._header:
                return Skip.TEXT
            raise DataError(
                f"the header changes to {listing(fields.cells)}. "
                "Split the file there; columns are matched by name across files."
            )
        own = split_line(line, first_name=layout.first_name)
        if "\ufffd" in line or (not names and _CUT_LIST.search(line)):
            return Skip.DAMAGED
        if layout.is_other_kind(own) and (self._is_settled or any(own.names)):
            return Skip.TEXT
        if numbers := fields.count_numbers():  # `Run 2` holds a number, but was never a row.
            is_piece = bool(layout.keys or number(fields.cells[0]))
            is_piece = is_piece or fields.width() - numbers <= sum(layout.is_text)
        else:
            is_piece = fields.form != " " and fields.width() == len(layout.names) > 1
            is_piece = is_piece or own.count_numbers() * 2 > max(2, own.width())
        return Skip.DAMAGED if is_piece else Skip.TEXT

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
    """Arriving lines that have one shape, but for a title in front. `above` may hold a header."""

    def __init__(self, above: Sequence[str], line: str, sensors: Sequence[str]) -> None:
        self._above, self._sensors, self.sample = above, sensors, [line]
        self.layout = self._judge()
        self.reader = RowReader(self.layout)

    def _judge(self) -> Layout:
        with suppress(DataError):  # What a file is refused for is here only no header.
            if layout := find_layout([*self._above, *self.sample], None, self._sensors):
                return layout
        if not self._above:
            raise DataError("the line holds no readings.")
        self._above = ()
        return self._judge()

    def learn(self, line: str) -> bool:
        """Take another line into account, and say whether earlier ones may now read otherwise."""
        old = self.layout
        fields = old.split(old.prepare(line))
        votes = mark_votes(fields.cells) if old.decimal_mark != "." or "," in line else {}
        is_news = not self._fits(fields) or bool(votes.keys() & {".", ","} - {old.decimal_mark})
        if len(self.sample) >= SETTLED_LINES * (2 if is_news else 1):
            return False
        self.sample.append(line)
        # Each time the sample has doubled. Any line may show what the commas in `T: 21,5` are.
        if is_news or len(self.sample).bit_count() == 1 or NAMED_COMMA.search(line):
            self.layout = self._judge()
            self.reader = RowReader(self.layout, units=self.reader.units)
        return self.layout is not old

    def _fits(self, fields: Fields) -> bool:
        names = [*filter(None, fields.names)]
        return not names or names == [*filter(None, self.layout.names)]

    def read(self, line: str) -> ParsedLine:
        layout, again = self.layout, partial(self.read, line)
        fields = layout.split(layout.prepare(line))
        if fields.names and fields.names != layout.names and self.sample != [line]:
            alone = _Kind((), line, self._sensors).read(line)
            return alone._replace(is_row=alone.is_row and self._fits(fields), again=again)
        doubts = {"": layout.doubt} if layout.doubt else {}
        cells: dict[str, str] = {}
        model, unread, is_row = {}, "", True
        width = len(layout.names) if any(layout.names) else max(fields.width(), layout.fewest_cells)
        for place, (name, cell) in enumerate(zip(layout.names, fields.cells[:width], strict=False)):
            if is_model_output(name):
                model[name] = cell
            if is_model_output(name) or (
                is_label_name(name) and layout.is_text[place] and name not in self._sensors
            ):
                continue
            if not (cell and _is_value(cell)):
                if _HOLDS_NUMBER.search(cell):
                    unread, is_row = cell, is_row and layout.is_text[place]
                if layout.is_text[place]:
                    continue
            name = name or f"x{len(cells) + 1}"
            try:
                cells[name] = self._number(fields, place, line, name)
            except DataError as error:
                cells[name], doubts[name] = "nan", str(error)
        return ParsedLine((*cells,), (*cells.values(),), model, doubts, unread, is_row, again)

    def _number(self, fields: Fields, place: int, line: str, name: str) -> str:
        unit, after = fields.unit(place), "".join(fields.cells[place + 1 : place + 2])
        if not any(fields.names[place + 1 : place + 2]) and is_unit_cell(after):
            unit = unit or after
        value = self.reader.number(place, fields.cells[place], unit, line)
        units = self.reader.units.get(self.layout.title(place), {})
        if value != "nan" and unit and unit != next(iter(units)):
            raise two_units(name, {unit: quoted(line) for unit, line in units.items()})
        return value


def two_units(name: str, examples: dict[str, str], remedy: str = "") -> DataError:
    units, lines = (" and ".join([*texts][:2]) for texts in (examples, examples.values()))
    return DataError(f"{name} is in both {units}: {lines}. Give it in one unit{remedy}.")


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
        # By their count of names: the lines that may head the rows to come.
        self._headers: dict[int, str] = {}
        # The latest kind and its reading, if its lines are nothing but numbers.
        self._usual: tuple[_Kind, ParsedLine] | None = None

    def parse(self, line: str) -> ParsedLine | None:
        """The reading in this line, or None for a line of text. Labels in it are passed over."""
        if self._usual and (found := self._usual[0].reader.usual.fullmatch(line)):
            kind, parsed = self._usual
            return parsed._replace(cells=found.groups("nan"), again=partial(kind.read, line))
        self._usual = None
        fields = split_line(line)
        # Its last readings may be empty.
        header = self._headers.get(len(fields.cells)) or self._headers.get(fields.width())
        if line.startswith("\t") and not header and fields.width() != len(self._sensors):
            return self.parse(line.strip())  # An indent, and no empty cell.
        fields = fields if header else as_named(line, fields) or fields
        if is_noise("".join(fields.cells)) or not _holds_readings(fields):
            self._note_header(line, fields.form)
            return None
        if not (known := self._kinds.get(shape := _shape(fields))):
            if len(self._kinds) > _MOST_KINDS:
                self._kinds.popitem()
            try:
                self._kinds[shape] = _Kind([header] if header else [], line, self._sensors)
            except DataError:
                return None
        self.revision += bool(known and known.learn(line))
        parsed = (kind := self._kinds[shape]).read(line)
        if len(kind.sample) >= SETTLED_LINES and not parsed.doubts:
            found = kind.reader.usual.fullmatch(line)
            if found and found.groups() == parsed.cells and kind.layout.decimal_mark != ",":
                self._usual = kind, parsed
        return parsed if parsed.names or parsed.model else None

    def _note_header(self, line: str, form: str) -> None:
        names = () if is_noise(line) else header_names(line, form)
        if self._sensors and None not in match_names(self._sensors, names):
            if self._headers.get(len(names)) != line:  # It may come only after a reset.
                self._kinds.clear()
            self._headers[len(names)] = line
        # Where spaces separate or one value stands alone, any message would pass for a header.
        elif len(names) > 1 and form != " ":
            self._headers[len(names)] = line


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


def holds_rows(text: str) -> bool:
    """Whether a third of the lines are readings of one shape, as those of no program are."""
    lines = [line for line in text.splitlines() if line.strip()][: 4 * SETTLED_LINES]
    split = [as_named(line, fields) or fields for line in lines if (fields := split_line(line))]
    shapes = Counter(_shape(fields) for fields in split if _holds_readings(fields))
    is_header = re.search(r"(?m)^#(?:include|pragma|define) ", text)  # A table of weights has rows.
    return not is_header and (
        max([0, *shapes.values()]) * 3 >= len(lines) or len(text) > 1000 * len(lines)
    )


def _shape(fields: Fields) -> object:
    first = next((place for place, name in enumerate(fields.names) if name), None)
    if first is None:
        return fields.form, len(fields.cells)
    numbers_in_front = sum(map(_is_value, fields.cells[:first]))
    return numbers_in_front, fields.names[first].rpartition(" ")[2], fields.names[first + 1 :]


def _is_value(cell: str) -> bool:
    return bool(reading(cell) or is_missing(cell))


def _holds_readings(fields: Fields) -> bool:
    cells: list[str] = []
    for cell in fields.cells[: fields.width()]:
        pieces = [] if is_plain_number(cell) else within_cell(cell)
        cells += pieces if sum(map(bool, map(number, pieces))) > 1 else [cell]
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
