"""What one cell means: a number however it is spelled, a missing reading, or text."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from helihubot.errors import DataError

# Valid for both Python's and Polars' regular expressions.
NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
UNIT = (
    r"(?:%|°[CF]?|[mcµuk]?m|[mµun]?s|m?[VAWg]|[hk]?Pa|m?bar|lu?x|deg|rad|dps|rpm|ppm|dBm?|k?Hz"
    r"|[µu]T|kg|in|[CFKN]|(?:m|cm|rad|deg|°)/s(?:\^?2|²)?)"
)
DATE_TIME = re.compile(r"\d\d:\d\d|\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")
NO_LABEL = ("", "nan", "NaN", "NA", "N/A", "#N/A", "?")
BOOLEANS = {"true": "1", "false": "0", "wahr": "1", "falsch": "0"}
# Fixed point has at most 10 digits, so a rounding tie has 11, and text that falls short of one
# by less than a float can show has a 4 there, and goes on with a run of nines.
_TIE_DIGITS = 11
NINES = "499999"

is_plain_number = re.compile(NUMBER).fullmatch
# As a cell of its own, a unit may be spelled out.
is_known_unit = re.compile(
    rf"{UNIT}|(?i:inch(?:es)?|f(?:ee|oo)?t|oz|lbs?|(?:milli|centi|kilo)?(?:meter|metre|gram|volt)s?"
    r"|celsius|fahrenheit)"
).fullmatch
is_missing = re.compile(
    r"(?i)|[-+]?(?:nan|inf|infinity)|none|null|n/?a|ovf|[-?]|#\S+[a!?]"
).fullmatch
_WITH_UNIT = {
    False: re.compile(rf"(.*[0-9.])\s?({UNIT})"),
    True: re.compile(rf"([-+−]?[0-9.,]+(?:[eE][-+]?[0-9]+)?)( ?{UNIT}|[^-+0-9.,()\s\ufffd]+)"),
}
_NEGATIVE = re.compile(r"\(([0-9.][^()]*)\)|([0-9.].*)-")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9][0-9]{{0,2}}(?:[{group}'’ ][0-9]{{3}})+(?:[{mark}][0-9]+)?")
    for mark, group in (".,", ",.")
}
_NUMBER_SIGNS = re.compile(r"[-+0-9.,eE'’ ]+")
_FORMULA = re.compile(r"'*[-=+@\t\r]")


def number(cell: str, mark: str = ".") -> str | None:
    """Spell a number plainly, or return None for anything else.

    `mark` is the file's decimal mark. It decides only what 1,234 and 1.234 mean;
    where it is empty, 1,234 is refused.
    """
    if mark != "," and is_plain_number(cell):
        return cell
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if negative := _NEGATIVE.fullmatch(cell):  # As spreadsheets write them: (14) and 14-.
        cell = "-" + (negative[1] or negative[2])
    if not _NUMBER_SIGNS.fullmatch(cell):
        return None
    readings = {
        candidate: re.sub(rf"[^-+0-9{candidate}]", "", cell).replace(",", ".")
        for candidate, grouped in _GROUPED.items()
        if grouped.fullmatch(cell)
    }
    if mark in readings:
        return readings[mark]
    pointed = cell.replace(",", ".")
    if not is_plain_number(pointed):
        return next(iter(readings.values()), None)
    if not mark and "." in readings:
        raise DataError(
            f"{cell} may mean {pointed} or {readings['.']}. "
            "Save the file with decimal points and without thousands separators."
        )
    return pointed


def mark_votes(cells: Iterable[str]) -> Counter[str]:
    """How many cells show each decimal mark, and how many could be read with either."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if is_plain_number(cell):  # Most are.
            if "." in cell:
                votes["unclear ." if _GROUPED[","].fullmatch(cell) else "."] += 1
            continue
        with_point, with_comma = number(cell, "."), number(cell, ",")
        if with_point and with_point == with_comma and "." in with_point:
            votes["," if cell.rfind(",") > cell.rfind(".") else "."] += 1
        elif with_point != with_comma:
            votes["unclear " + ("," if "," in cell else ".")] += 1
    return votes


def decimal_mark(votes: Counter[str], separator: str) -> str:
    """The `mark` for `number`."""
    if votes[","] or votes["."]:
        return "" if votes[","] and votes["."] else "," if votes[","] else "."
    if votes["unclear ,"]:
        return "," if separator == ";" else ""
    return "." if votes["unclear ."] else ""


def split_unit(cell: str, any_unit: bool = False) -> tuple[str, str]:
    """Turn `23 cm` into `23` and `cm`. After a name, any letters on a number are its unit."""
    found = None if is_plain_number(cell) else _WITH_UNIT[any_unit].fullmatch(cell)
    return (found[1], found[2].strip()) if found and number(found[1]) else (cell, "")


def is_damaged_unit(unit: str, usual: str) -> bool:
    """Whether strange letters on a number are what is left of other text, as in `12Hello`."""
    if unit == usual or all(is_known_unit(text) for text in (unit, usual) if text):
        return False
    return unit.startswith(usual) or usual.startswith(unit)


def is_unit_cell(cell: str) -> bool:
    """Whether a cell of its own is a unit. Most single letters are as likely a label."""
    return bool(is_known_unit(cell)) and (len(cell) > 1 or cell == "m")


def without_unit(cell: str) -> str:
    return split_unit(cell)[0]


def reading(cell: str, mark: str = ".") -> str | None:
    """As `number`, but also of `True` and of `23 cm`."""
    return number(cell, mark) or BOOLEANS.get(cell.lower()) or number(without_unit(cell), mark)


def to_float(text: str) -> float:
    """The float that rounds to fixed point as the board rounds `text` itself.

    0.12349999999999999 parses to the float 0.1235, which would round up where the text rounds
    down. The next float towards zero is as near and rounds the right way.
    """
    value = float(text)
    if NINES in text.replace(".", "") and value and math.isfinite(value):
        shortest = Decimal(repr(value)).normalize()
        digits = shortest.as_tuple().digits
        is_tie = digits[-1] == 5 and len(digits) <= _TIE_DIGITS
        if is_tie and Decimal(text).copy_abs() < abs(shortest):
            return math.nextafter(value, 0)
    return value


def escape_formula(text: str) -> str:
    """Mark text that a spreadsheet would run as a formula, with the usual apostrophe."""
    return f"'{text}" if _FORMULA.match(text) and not is_plain_number(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def quoted(line: str) -> str:
    """A line of the user's, for a message."""
    return repr(" ".join(line.split())[:100])


def csv_line(cells: Iterable[str], quote_all: bool = False, separator: str = ",") -> str:
    """Cells as CSV, without the line end."""
    line = io.StringIO()
    # Python 3.10 refuses a zero byte unless there is an escape character. No text holds this one.
    quoting: Literal[0, 1] = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(line, delimiter=separator, quoting=quoting, escapechar="\udfff").writerow(cells)
    return line.getvalue().removesuffix("\r\n")
