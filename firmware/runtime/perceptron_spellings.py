"""Lines that are not plain: readings with names, semicolons or missing values, and mistakes."""

from array import array

from helihubot.shared.perceptron_line import (
    EMPTY,
    NAMES_AT,
    NOISE,
    OVERSIZED,
    PASSED_OVER,
    PLACES_AT,
    SLOT,
    TOO_FEW,
    TOO_MANY,
    plain_layout,
    wire_text,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from perceptron_server import Responder

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_TAB = const(9)
_LAST_PRINTABLE = const(126)

# Longer words stand before those that they start with.
_MISSING = (b"none", b"null", b"nan", b"n/a", b"infinity", b"inf", b"ovf")
_OVERSIZED = b"9e99"  # For any sensor, so the answer is unknown.


class Speller:
    """Reads a line the slow way, and leaves a layout by which `parse` reads the next alone."""

    def __init__(self, responder: "Responder") -> None:
        self._responder, self._sensors = responder, responder.model.sensors
        # Lines with words for values come here each time, so their names are matched only once.
        self._spelling: "list[bytes]" = []
        self._columns: "Sequence[int]" = ()
        self._layout = responder.plain

    def read(self, text: bytes) -> int:
        """As `parse`, into the responder's `fixed`. Raises ValueError with the cause."""
        marks, colon = b",.", b"=" if b"=" in text else b":"
        if b";" in text:  # Then a comma can only be a decimal one.
            if b"." in text and b"," in text:
                raise ValueError("commas and points between semicolons: use one decimal mark")
            marks = b";," if b"," in text else b";."
            text = text.replace(b",", b".").replace(b";", b",")
        names, values = _split(text.replace(b"=", b":").split(b":"))
        if (spelling := names + [marks, colon]) != self._spelling:
            columns = self._match([name.strip() for name in names]) if names else []
            self._layout = self._layout_of(
                [name.lstrip() + colon for name in names], marks, columns
            )
            self._spelling, self._columns = spelling, columns
        if names:
            text = b",".join([values[column] for column in self._columns]) + b","
        text = text.lower()
        if b"n" in text or b"f" in text:
            for word in _MISSING:
                text = text.replace(word, _OVERSIZED)
        responder = self._responder
        problem = responder.problem_in(text)
        if problem > OVERSIZED:
            raise ValueError(_cause(problem, len(self._sensors)))
        responder.layout = self._layout
        if names and b"!" <= names[0] < b"\x80":  # The rest of a line must be UTF-8 by itself.
            responder.lead = names[0][0]
        return problem

    def error(self, text: bytes, cause: str) -> bytes:
        return NOISE if text and _is_noise(text) else ("error: %s\r\n" % cause).encode()

    def _layout_of(self, names: "list[bytes]", marks: bytes, columns: "list[int]") -> "array[int]":
        places = self._responder.model.places
        layout = array("i", plain_layout([0] * len(names) or places))
        layout[1], layout[2], layout[NAMES_AT] = marks[0], marks[1], len(layout) if names else 0
        for column, name in enumerate(names):
            sensor = PASSED_OVER
            if column in columns:
                sensor = columns.index(column)
                layout[PLACES_AT + column] = places[sensor]
            layout.extend(array("i", list(name) + [~sensor]))
        return layout

    def _match(self, names: "list[bytes]") -> "list[int]":
        """Where each sensor stands: by name, or in order if the model's have no names."""
        sensors = self._sensors
        wanted = [sensor.encode() for sensor in sensors]
        names = [_unquoted(name) for name in names]
        for index, name in enumerate(names):
            if index and name[:1].isdigit() and name not in wanted:  # As in a:1,5,b:2
                raise ValueError("value %d has a decimal comma: print a point" % index)
        # An exact match goes before one that ignores case and spacing.
        loose = [b"" if name in wanted else _loose(name) for name in names]
        columns = []
        for name in wanted:
            key, among = (name, names) if name in names else (_loose(name), loose)
            if among.count(key) == 1:
                columns.append(among.index(key))
                among[columns[-1]] = b""
            elif len(names) == len(sensors) and _are_unnamed(sensors):
                return list(range(len(sensors)))
            else:
                count = "more than one" if key in among else "no"
                raise ValueError(
                    "%s value is named %s" % (count, wire_text(name.decode()).decode())
                )
        return columns


def _split(pieces: "list[bytes]") -> "tuple[list[bytes], list[bytes]]":
    """Names and values. Between two colons stand a value and the next name."""
    names, values = pieces[:-1][:1], []
    for piece in pieces[1:-1]:
        parts = piece.split(b",", 1) if b"," in piece else piece.split(None, 1)
        if len(parts) < 2:
            raise ValueError("value %d is empty, or the next has no name" % len(names))
        values.append(parts[0])
        names.append(parts[1])
    return names, values + [pieces[-1].rstrip(b",")]


def _cause(problem: int, count: int) -> str:
    before, problem = divmod(problem, SLOT)
    if problem == TOO_FEW:
        return "too few values: expected %d, got %d" % (count, before)
    if problem == TOO_MANY:
        return "too many values: expected %d" % count
    return "value %d is %s" % (before + 1, "empty" if problem == EMPTY else "not a number")


def _is_noise(text: bytes) -> bool:
    """Letters beyond ASCII are none: they may be in a sensor's name."""
    if max(text) > _LAST_PRINTABLE:
        try:
            text.decode()
        except UnicodeError:
            return True
    return min(text) < _TAB


def _are_unnamed(sensors: "Sequence[str]") -> bool:
    return all(name == "x%d" % (j + 1) for j, name in enumerate(sensors))


def _loose(name: bytes) -> bytes:
    return b" ".join(name.lower().split())


def _unquoted(name: bytes) -> bytes:
    """As in a URL, which is how reports spell names."""
    first, *rest = name.split(b"%")
    try:
        return first + b"".join([bytes([int(part[:2], 16)]) + part[2:] for part in rest])
    except ValueError:
        return name
