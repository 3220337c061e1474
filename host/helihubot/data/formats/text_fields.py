"""The one line grammar, for files, pipes, `record` and `monitor`: from a line to its cells.

    0.2,78,wall       0,2;78;wall       0.2 78 wall       (0.2, 78)       [0.2,78]:wall
    front:0.2,light:78       front = 0.2 m  light = 78       {"front": 0.2, "light": 78}
    DARK  Lo:36  Hi: 912       Air: 21°C 70°F  Wet: 40%       Left 5.7 Right 0.1

Each may follow a terminal's timestamp. This module needs neither NumPy nor Polars.
"""

import csv
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from helihubot.data.formats.cells import (
    DATE_TIME,
    NUMBER,
    UNIT,
    csv_line,
    is_missing,
    is_plain_number,
    number,
    reading,
    split_unit,
    unescape_formula,
    without_unit,
)
from helihubot.data.names import MODEL_PREFIX, distinct, is_label_name

# A line's form is one of these separators, in order of preference, or one of the two below.
SEPARATORS = (";", "\t", "|", ",", " ")
BRACKETED = "[]"
NAMED = ":"
# Room for 256 named readings of 17 digits, several times over.
LONGEST_LINE = 1 << 16

TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+|[,:][0-9]{3})?"
_DATE_TIME = rf"(?:[0-9]{{2,4}}[-./][0-9]{{2}}[-./][0-9]{{2,4}}[ T])?{TIME_OF_DAY}"
STAMP = re.compile(
    rf"\[?({_DATE_TIME})(?:\]:?\s*|\s*-?>\s*|:? +(?![ ,;|]|[AP]M\b|UTC|[-+]\d\d:?\d\d[,;]))"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A terminal's other codes (ECMA-48): a window's title, a control sequence, a short escape.
_ESCAPES = re.compile(r"(?:\x1b(?:\][^\x07\x1b\n]*\x07?|\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~]))+")
# ESP-IDF's level, time and tag. Its own messages have them too, but never only readings after.
_LOG_PREFIX = re.compile(
    rf"(?m)^[IWDV] \(\d+\) [\w.-]+: "
    rf"(?=(?:(?:[^\W\d]\w* ?[:=] ?)?{NUMBER}(?:[, \t]+|\r?$)){{2,}}\w*$)"
)
# What boards and terminals print at a reset. Some of it looks like readings or like a header.
_BANNER = re.compile(
    r"MPY: |MicroPython v|Type \"help|>>>|Traceback |File \"|\w*(?:Error|Interrupt)(?:: |$)|ets "
    r"|(?:rst|load|configsip|clk_drv|SPIWP|ESP-ROM|Build|Saved PC):(?:0x|esp|[A-Z]| 0, SPI)"
    r"|mode:[DQ]|entry 0x|ho \d+ tail|[IWE] \(\d+\) |sep=.$|=~=~"
)
# A reset cuts a line short, and its message follows with no line end between.
_RESET = re.compile(r"MPY: soft reboot|rst:0x|ets [A-Z][a-z]{2} |Traceback \(most")
_OPENS_LIST = re.compile(
    rf"[\[(][\[(\s]*(?:['\"]|(?:{NUMBER}|True|False|None|nan)[\s,\])])"
    rf"|[^\"\[(]*[\[(]\s*{NUMBER}(?:,\s*|\s+)[-+.0-9]"
)
# A spreadsheet's negative number. With a comma in it, only other cells tell it from a pair.
_NEGATIVE = re.compile(
    r"(?<![^,;\t| ])\([0-9.]+\)(?![^,;\t| ])|(?<![^;])\([0-9.,]+\)(?=;)|(?<=;)\([0-9.,]+\)$"
)
# A dict of lists, or a number in brackets before named values: `[120] a=3` and `[0]=3 [1]=4`.
_NO_LIST = re.compile(r"\{[^{}]*:|\[[\d. ]+\].*[\w\]] ?[:=] ?-?\d+[^\]]*?\S ?[:=]|\[\d+\]=.*\]=")
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,;:=()\[\]]+(?: [^\W\d][^\s,;:=()\[\]]*)*)""")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
# Between tabs, a lone comma within each number is its decimal mark.
_DECIMAL_COMMAS = re.compile(r"(?:[^,.(\[]|(?<=\d),\d+(?![,\d]))*")
# So it may be between spaces, or beside a comma and a space, if it is in a name's value.
_SPACED_COMMAS = re.compile(
    r"(?m)^(?=.*[^\d\s] *[:=] *[-+]?\d+,\d)"
    r"(?:[^,;(\[{\n.]|\.(?!\d)|(?<=:\d\d:\d\d)\.\d|(?<=\d),(?=\d+(?![,.]?\d))|, +(?=[^\W\d]))*$"
)
NAMED_COMMA = re.compile(r"(?<![^\s:=])([^\s:=]*) *[:=] *[-+]?\d+,(\d+)")
_MOST_DIGITS = 8  # Of the ten that tenths take. Few sets of classes are numbered so high.
_MOST_HUNDREDTHS = 20  # One of so many different ones would begin with 0.
# A spreadsheet's cell that holds a dict.
_QUOTED_DICT = re.compile(r'"\{((?:""|\')[^{}\n]*: *-?\d[^{}\n]*)\}"')
_WITHIN_CELL = re.compile(r"(?:[\s;|/:()\[\]]|->|,(?!\d))+")
# By whether commas stand within numbers.
_PIECE = {
    False: re.compile(r"""(?:"[^"]*"|(?<!\w)'[^']*'|[:=]\t|[^,\t|])+"""),
    True: re.compile(r"""(?:"[^"]*"|[:=]\t|[^;\t|])+"""),
}
# Quoted text, a time of day or an address, a mark, a wide gap or a word.
_TOKEN = re.compile(
    r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'|(?:[\d-]{10}T)?(?:\d|[\dA-F]{2})(?::[\dA-F]{2}){2,}\S*"""
    r"|=>|[:=]|(?<=[^\s:=>])\s{2,}(?=[^\s:=])|[^\s:={}]+"
)
_PLAIN_PAIR = re.compile(rf'"?([^\W\d][\w.]*)"? ?[:=] ?({NUMBER})')
_MARKS = (":", "=", "=>")
_NUMBERED = re.compile(r"(?<![\w:.-])\d+\s*[:=]\s*[^\s:,;]+(?![^\s,;])")
_TITLE_OF_DICT = re.compile(r"^([\w ]*\w) *\{")
_is_time = re.compile(r"(?![01]:)\d\d?:[0-5]\d").fullmatch
_is_moment = re.compile(r"(?:[\d./-]+[ T])?\d\d?:[0-5]\d(?: ?[AP]M)?").fullmatch
_is_sign = re.compile(r"<?[-=]*>|[/~*#]+").fullmatch
# Marks words that follow a number with only a space between.
_LOOSE = " "
_UNMARKED = re.compile(
    rf"(?<![^\s,;|])([^\W\d][^\s,;|]*)[\s,;|]+"
    rf"((?:-?\d+,\d+(?![^\s;])|{NUMBER}|nan|None)(?:\s?{UNIT}(?![\s,;|]+[-+.\d]))?)(?![^\s,;|])"
)
_is_unit = re.compile(rf"{UNIT}\)?|[^\w\s\"'(\[]{{1,2}}[^\W\d]+").fullmatch


class Fields(NamedTuple):
    cells: list[str]
    form: str
    # Of `name:value` lines only: one name a cell, empty for a bare cell.
    names: tuple[str, ...] = ()
    # The terminal's timestamp in front of the line.
    stamp: str = ""
    # Of `name:value` lines only: the unit that was taken off each cell.
    units: tuple[str, ...] = ()

    def unit(self, place: int) -> str:
        return self.units[place] if self.units else split_unit(self.cells[place])[1]

    def count_numbers(self) -> int:
        return sum(1 for cell in self.cells if is_plain_number(cell) or reading(cell))

    def width(self) -> int:
        """How many cells there are, less the empty ones at the end."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


def without_escapes(text: str) -> str:
    """Less a logger's prefix and the quotes round a dict. A cursor's move becomes a space."""
    if "\x1b" in text:
        text = _ESCAPES.sub(" ", _COLOUR.sub("", text))
    if "{" in text:
        text = _QUOTED_DICT.sub(lambda found: found[1].replace('""', '"'), text)
    # One character is found far faster than two.
    return _LOG_PREFIX.sub("", text) if ")" in text and ") " in text else text


def split_line(line: str, form: str | None = None, first_name: str = "") -> Fields:
    """Split a line in the given form, or else in the form that finds the most numbers.

    Blank lines, boot messages and lists that were cut off have no cells.
    Any words in front of `first_name` are a cell of their own.
    """
    line = without_escapes(line).strip(" \r\n\ufeff")
    stamp = ""
    if found := STAMP.match(line):
        stamp, line = found[1], line[found.end() :]
    if not line or len(line) > LONGEST_LINE or _BANNER.match(line):
        return Fields([], form or ",")
    if form:
        return _split(with_marks(line) if form == NAMED else line, form, stamp, first_name)
    if _OPENS_LIST.match(_NEGATIVE.sub("0", line) if "(" in line else line) and not _NO_LIST.match(
        line
    ):
        return _split(line, BRACKETED, stamp)
    forms = [separator for separator in SEPARATORS if separator in line] or [","]
    if " " in forms and re.search(r"\d,\d{3},\d", line):  # Three readings, and no millions.
        forms.remove(" ")
    if ":" in line or "=" in line:
        forms = [NAMED] if MODEL_PREFIX in line else [*forms, NAMED]
    if len(forms) == 1:
        return _split(line, forms[0], stamp, first_name)
    return max((_split(line, form, stamp, first_name) for form in forms), key=_score)


def as_named(line: str, fields: Fields) -> Fields | None:
    """`Left 5 Right 3` read as names and values, if nearly each of its numbers follows a word."""
    words = [cell for cell in fields.cells if not is_plain_number(cell)]
    if len(words) < 2 or fields.form not in SEPARATORS:
        return None
    if with_marks(line := STAMP.sub("", line, 1)) == line:
        return None
    named = split_line(line, NAMED)._replace(stamp=fields.stamp)
    return named if len(set(named.names) - {""}) >= max(2, named.count_numbers() - 1) else None


def header_names(line: str, form: str) -> tuple[str, ...]:
    """The names in a line that could head rows of this form; none if it could not."""
    line = re.sub(r"^(?:#+|//|%) *(?=\w)", "", line)
    if form == BRACKETED:
        form = BRACKETED if line.startswith(("(", "[")) else ","
    fields = split_line(line, form)
    if len(fields.cells) == 1 and form != " ":  # Headers are typed, and rows are printed.
        fields = split_line(line, next((mark for mark in SEPARATORS[:-1] if mark in line), form))
    names = fields.cells[: fields.width()]
    worded = sum(not is_missing(name) and not number(name) for name in names)
    counting = [str(index) for index in range(len(names) - (names[:1] == [""]))]
    if len(names) > 2 and [name for name in names if name] == counting:
        return ("",) * len(names)  # pandas numbers the columns that have no names.
    if not any(map(is_label_name, names)) and (
        worded * 2 <= len(names) - (names[:1] == [""])
        or not any(map(str.isalpha, "".join(names)))
        or (form == " " and any(name.endswith((":", "...", "!")) for name in names))
    ):
        return ()
    return distinct([unescape_formula(name) for name in names])


def is_noise(text: str) -> bool:
    """Whether `text` holds control codes, bytes that were not UTF-8, or a reset's message."""
    return bool(_UNPRINTABLE.search(text)) or is_reset(text)


def is_reset(text: str) -> bool:
    return bool(_RESET.search(text))


def _score(fields: Fields) -> tuple[int, int]:
    dead = sum(cell.isalpha() and bool(is_missing(cell)) for cell in fields.cells)
    numbers = fields.count_numbers() + dead
    # Spaces also stand inside labels and titles, so they must explain more of the line.
    words = sum(map(bool, fields.cells)) - numbers
    return numbers - (words - 1 if fields.form == " " and words > 1 else 0), -words


@lru_cache(128)  # A sample is split to find its form, and again in that form.
def _split(line: str, form: str, stamp: str, first_name: str = "") -> Fields:
    if form == NAMED:
        pairs = with_title(split_pairs(line), first_name) if first_name else split_pairs(line)
        names, values, units = zip(*pairs, strict=True) if pairs else ((), (), ())
        return Fields(list(values), form, distinct(names), stamp, units)
    if form == BRACKETED:
        cells = _split_list(line)
    elif form == " ":
        cells = _split_words(line)
    else:
        cells = _split_at(form, line)
    return Fields(cells, form, (), stamp)


def _split_at(separator: str, line: str) -> list[str]:
    cells = line.split(separator)
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return []
    if separator == "\t" and ",\t" in line:
        cells = [cell.removesuffix(",") for cell in cells]
    return [cell.strip() for cell in cells]


def _split_words(line: str) -> list[str]:
    cells = [quoted.replace('""', '"') or bare for quoted, bare in _WORD.findall(line)]
    end = len(cells)
    while end and not number(without_unit(cells[end - 1])) and not is_missing(cells[end - 1]):
        end -= 1
    # The words after the last number are one label.
    return [*cells[:end], " ".join(cells[end:])] if 0 < end < len(cells) else cells


def _split_list(line: str) -> list[str]:
    opened = line.count("(") + line.count("[")
    if not opened or opened != line.count(")") + line.count("]"):
        return []
    cells: list[str] = []
    for single, double, bare in _LIST_ITEM.findall(line.replace("->", " ")):
        first = bare.partition(" ")[0]
        cells += bare.split() if number(first) else [single or double or bare]
    return cells


class Pair(NamedTuple):
    name: str  # Empty for a bare cell.
    cell: str
    unit: str = ""


def with_marks(line: str) -> str:
    """`Left 5 Right 3` as `Left: 5 Right: 3`. Any other line stays as it is."""
    if ":" in line or "=" in line:
        return line
    bare = re.sub(r'"([^",]*)"', r"\1", line)
    marked, count = _UNMARKED.subn(lambda found: f"{found[1]}: {found[2].expandtabs(1)}", bare)
    if count < 2:
        return line
    return marked + ";" if "," in line and _DECIMAL_COMMAS.fullmatch(line) else marked


def has_spaced_commas(text: str) -> bool | None:
    """Whether lines are like `T: 21,5`, and not like `pos: 21,5 vel: 40,120`. None if unclear."""
    lines = _SPACED_COMMAS.findall(text) if NAMED_COMMA.search(text) else []
    # A list has signs after its commas, where a fraction never has.
    if len(lines) * 2 <= len(re.findall(r"(?m)^.*\d,", text)) or re.search(r"\d,-\d", text):
        return False
    fractions: dict[str, set[str]] = {}
    for name, digits in NAMED_COMMA.findall("\n".join(lines)):
        fractions.setdefault(name, set()).add(digits)
    if not all(map(are_fractions, fractions.values())):
        return False
    found = set[str]().union(*fractions.values())
    if any(re.match(r"0\d", digits) for digits in found):
        return True
    lengths, is_alone = {*map(len, found)}, len(re.findall(r"\D[:=]", "".join(lines))) == len(lines)
    # `a:3 b:21,1` ends in a label, and `wall: 21,5` beside `floor: 3,7` in a second reading.
    if all(line.count(",") == 1 and re.search(r",\d+\s*$", line) for line in lines) and (
        len(fractions) > 1 or not is_alone or found <= {"0", "1"}
    ):
        return lengths == {1} and len(found) >= _MOST_DIGITS and len(fractions) == 1
    if lengths == {1} and len(lines) >= _MOST_DIGITS:
        return True
    return False if len(found) >= _MOST_HUNDREDTHS and lengths != {3} else None


def are_fractions(digits: set[str]) -> bool:
    """Fractions are all padded to one length, or none ends in a needless 0."""
    return len({*map(len, digits)}) < 2 or not any(x[1:].endswith("0") for x in digits)


def within_cell(cell: str, at_commas: bool = False) -> list[str]:
    """The values that share a cell, as in `2000 0.31` and `[1, 2]`."""
    pieces = [piece for piece in _WITHIN_CELL.split(cell) if piece]
    if at_commas or not all(map(number, pieces)) or (len(pieces) == 1 and not number(cell)):
        pieces = [part for piece in pieces for part in piece.split(",") if part]
    return [cell] if DATE_TIME.search(cell) or not pieces else pieces


def spread_cells(line: str, form: str, counts: Sequence[int]) -> str:
    """Give each value a cell, where the columns hold these `counts`. A header's name repeats."""
    stamp = found[0] if (found := STAMP.match(line)) else ""
    fields = split_line(line, form)
    if len(fields.cells) != len(counts):
        return line
    cells: list[str] = []
    for cell, count in zip(fields.cells, counts, strict=True):
        pieces = within_cell(cell, len(within_cell(cell)) < count) if count > 1 else [cell]
        cells += pieces if len(pieces) == count or number(pieces[0]) else [cell] * count
    return stamp + csv_line(cells, separator=form)


def keep_commas(text: str) -> str:
    """Give such lines semicolons, beside which no comma separates."""
    return _SPACED_COMMAS.sub(lambda line: line[0].replace(", ", "; ") + ";", text)


def split_pairs(line: str) -> list[Pair]:
    if line.count("{") != line.count("}") and not (line[0] == "{" and line[-1] == "}"):
        return []
    keys = _NUMBERED.findall(line)
    # Otherwise 12:30 is a time, and `7: 1,2,3` a row with a title.
    numbered = "{" in line or (len(keys) > 1 and not all(map(_is_time, keys)))
    has_commas = ";" in line or ("\t" in line and bool(_DECIMAL_COMMAS.fullmatch(line)))
    pairs: list[Pair] = []
    for piece in _PIECE[has_commas].findall(_TITLE_OF_DICT.sub(r"\1  ", line).strip("{}>")):
        pairs += _split_piece(piece.strip(), numbered, may_have_title=not pairs and line[0] != "{")
    pairs = _join_units(pairs)
    named = [place for place, pair in enumerate(pairs) if pair.name]
    is_list = len(pairs) > 1 and all(number(pair.cell) for pair in pairs[:2])
    if named == [0] and is_list and not pairs[0].unit:
        return [Pair("", pairs[0].name), Pair("", pairs[0].cell), *pairs[1:]]  # `wall: 1,2,3`
    return _share_names(pairs)


def with_title(pairs: list[Pair], first_name: str) -> list[Pair]:
    """Split `DARK Lo: 3` where other lines show that the name is only `Lo`."""
    at = next((place for place, pair in enumerate(pairs) if pair.name), None)
    if at is None or not f" {pairs[at].name}".endswith(f" {first_name}"):
        return pairs
    title = _title(pairs[at].name.removesuffix(first_name))
    if not title and at and not number(pairs[at - 1].cell):  # A wide gap has set it apart.
        return pairs
    return [*pairs[:at], Pair("", title), pairs[at]._replace(name=first_name), *pairs[at + 1 :]]


def is_other_title(name: str, usual: str) -> bool:
    """Whether `name` is to `usual` as `DARK Lo` is to `LIGHT Lo`, and no cut or garbled copy."""
    title, usual_title = name.rpartition(" ")[0], usual.rpartition(" ")[0]
    is_piece = usual.endswith(name) or name.endswith(usual)
    return not is_piece and SequenceMatcher(None, title, usual_title).ratio() < 0.85


def shared_ending(names: Sequence[str]) -> str:
    """The last words that all these names have."""
    rows = zip(*(reversed(name.split(" ")) for name in names), strict=False)
    shared = takewhile(lambda words: len({*words}) == 1 and words[0].strip("->"), rows)
    return " ".join([words[0] for words in shared][::-1])


def _split_piece(piece: str, numbered: bool, may_have_title: bool) -> list[Pair]:
    """What stands between two marks is the values of one name, and then the next name."""
    if found := _PLAIN_PAIR.fullmatch(piece):  # Most are, and this is three times as quick.
        return [Pair(found[1], found[2])]
    if not numbered and _is_moment(piece):
        return [Pair("", piece)]
    runs: list[list[str]] = [[]]
    for token in _TOKEN.findall(piece):
        if token not in _MARKS:
            runs[-1].append(token)
        elif runs[-1] and (numbered or not number(runs[-1][-1]) or _ends_in_index(runs)):
            runs.append([])
        elif token != "=>" and (runs[-1] or len(runs) == 1):
            return [Pair("", piece)]
    pairs: list[Pair] = []
    name = ""
    for run in runs[:-1]:
        is_first = may_have_title and not pairs
        start = _name_start(run, bool(name), is_first)
        following = " ".join(_words(run[start:])).strip("\"'")
        if start:
            pairs += _values(name, run[:start])
        elif name and is_first:  # `DARK: Lo=3`
            pairs.append(Pair("", _title(name)))
        elif name:  # A group, as in `"gyro": {"x": 3}`.
            following = f"{name} {following}"
        # The board percent-encodes what a serial plotter would split a name at.
        name = unquote(following)
    return pairs + _values(name, runs[-1])


def _ends_in_index(runs: list[list[str]]) -> bool:
    """`Sensor 1: 20`"""
    run = runs[-1][len(runs) > 1 :]
    return len(run) > 1 and run[-1].isdecimal() and run[-2][0].isalpha()


def _name_start(run: list[str], after_mark: bool, may_have_title: bool) -> int:
    """A name starts after the values and their units, or else after a wide gap."""
    start = int(after_mark and len(run) > 1)
    while start < len(run) - 1 and (
        _is_value(run[start])
        or _is_sign(run[start])
        or (start and _is_unit(run[start]) and _is_value(run[start - 1]))
        or (run[start].isspace() and start + 2 < len(run) and _is_value(run[start + 1]))
    ):
        start += 1
    gaps = [place for place in range(start, len(run)) if run[place].isspace()]
    return gaps[0] + 1 if gaps and (after_mark or may_have_title) else start


def _values(name: str, tokens: list[str]) -> list[Pair]:
    tokens = _words(tokens)
    if is_label_name(name) or not any(map(_is_value, tokens[:1])):
        return [Pair(name, " ".join(tokens).strip("\"'"))] if name or tokens else []
    tokens = [token for token in tokens if not _is_sign(token)]
    pairs: list[Pair] = []
    for place, token in enumerate(tokens):
        if _is_value(token):
            # Only a whole cell in brackets is a spreadsheet's negative.
            cell = token if len(tokens) == 1 and number(token) else _bare(token)
            pairs.append(Pair("" if pairs else name, *split_unit(cell, True)))
        elif _is_unit(token) and _is_value(tokens[place - 1]) and not pairs[-1].unit:
            pairs[-1] = pairs[-1]._replace(unit=token.rstrip(")"))
        elif _is_value(tokens[place - 1]) or pairs[-1].unit == tokens[place - 1].rstrip(")"):
            pairs.append(Pair("", token.strip("\"'"), _LOOSE))
        else:
            pairs[-1] = pairs[-1]._replace(cell=f"{pairs[-1].cell} {token}")
    return pairs


def _join_units(pairs: list[Pair]) -> list[Pair]:
    """A word after a number is its unit, unless it ends the line, as a label does."""
    joined: list[Pair] = []
    for place, pair in enumerate(pairs, 1):
        if pair.unit != _LOOSE:
            joined.append(pair)
        elif not joined[-1].unit and (
            place < len(pairs) or any(pair.cell == other.unit for other in joined)
        ):
            joined[-1] = joined[-1]._replace(unit=pair.cell)
        else:
            joined.append(pair._replace(unit=""))
    return joined


def _share_names(pairs: list[Pair]) -> list[Pair]:
    """More numbers after a name are that name's too. A lone one at the end may be a label."""
    shared = False
    for place in range(1, len(pairs)):
        before, pair = pairs[place - 1 : place + 1]
        is_more = before.name and not pair.name and _is_value(before.cell) and _is_value(pair.cell)
        if is_more and (shared or pair.unit or place < len(pairs) - 1):
            pairs[place], shared = pair._replace(name=before.name), True
    return pairs


def _words(tokens: list[str]) -> list[str]:
    return [token for token in tokens if not token.isspace()]


def _title(text: str) -> str:
    return text.rstrip("-> ").strip("[]")


def _bare(token: str) -> str:
    return token.strip("\"'()[]")


@lru_cache(1024)
def _is_value(token: str) -> bool:
    bare = _bare(token)
    return bool(number(split_unit(bare, True)[0]) or (bare.isalpha() and is_missing(bare)))
