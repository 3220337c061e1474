"""A text file's separator, header and column types, judged from a sample of its lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import chain, dropwhile, islice, pairwise
from statistics import mode

from helihubot.data.formats.cells import (
    DATE_TIME,
    UNIT,
    decimal_mark,
    is_missing,
    is_plain_number,
    mark_votes,
    number,
    quoted,
    reading,
    without_unit,
)
from helihubot.data.formats.text_fields import (
    BRACKETED,
    NAMED,
    NAMED_COMMA,
    SEPARATORS,
    Fields,
    are_fractions,
    as_named,
    has_spaced_commas,
    header_names,
    is_noise,
    is_other_title,
    keep_commas,
    shared_ending,
    split_line,
    spread_cells,
    within_cell,
)
from helihubot.data.names import (
    is_instrument,
    is_label_column,
    is_label_name,
    is_sensor_name,
    listing,
    match_names,
)
from helihubot.errors import DataError

RECURRING_LINES = 3  # Damage seldom takes the same shape this often.
SAMPLE_LINES = 30  # From the top, and as many again from all over.
_HEADER_SEARCH_LINES = 200  # How far down a header may stand when rows come before it.
_EXAMPLE_ROWS = 8  # Enough to check a pattern against the grammar, and quick to split again.
_TITLE_SEARCH_LINES = 5000  # A rare class is not in the sample. So many lines take milliseconds.
_UNMARKED_SHARE = 0.8  # The rest may be cut off or garbled.
_UNTITLED_SHARE = 0.005  # Fewer lines than this lose their title to damage.
_MOST_NUMBERED_CLASSES = 8  # In a column that also holds words.
SETTLED_LINES = 64  # What is open after so many lines stays open, in a file and on a port alike.
_TURN_LINES = 8  # Enough to show that titles come in turn.
_MOST_CODES = 12  # A `label:` with more different numbers than this is a sensor.
_UNIT_CELL = re.compile(rf"|-|{UNIT}|\[.*\]|\(.*\)")


class Skip(Enum):
    """Why a line is no row."""

    BLANK = auto()
    SEPARATORS = auto()  # A row without readings, or a spreadsheet's blank line.
    TEXT = auto()
    DAMAGED = auto()


@dataclass(frozen=True)
class Layout:
    form: str
    # One a column; empty where the column has none.
    names: tuple[str, ...]
    is_text: tuple[bool, ...]
    # A row with fewer cells was cut off.
    fewest_cells: int
    # "." or ",", or empty while nothing in the file has told.
    decimal_mark: str
    stamped: bool
    header_index: int | None
    # Some lines that are rows.
    examples: tuple[str, ...]
    # One a column: the unit that most of its values have, if any.
    units: tuple[str, ...]
    # Of named values: the first name, if a label stands in front of it with only a space between.
    first_name: str = ""
    # Of named values: the names of the other kinds of line that are too common to be damage.
    other_names: frozenset[tuple[str, ...]] = frozenset()
    # Whether lines are like `T: 21,5 H: 40,2`, and must go through `prepare`.
    has_spaced_commas: bool = False
    # If some cells hold several values: how many each holds. Lines must go through `prepare`.
    counts: tuple[int, ...] = ()
    # For the user, if the lines may mean either of two things.
    doubt: str = ""

    @cached_property
    def keys(self) -> set[str]:
        """The names that stand in each row."""
        return {*self.names} - {""} if self.form == NAMED else set()

    def is_other_kind(self, fields: Fields) -> bool:
        """Whether these are whole readings that share no name with the rows."""
        if any(fields.names):
            bare = (cell for name, cell in zip(fields.names, fields.cells, strict=True) if not name)
            return self.keys.isdisjoint(fields.names) and not any(map(reading, bare))
        return bool(self.keys) and fields.count_numbers() > 1

    def has_more(self, fields: Fields) -> bool:
        """A cut leaves the end of a name, and two lines that ran together repeat one."""
        ours, names = self.keys, {*fields.names} - {""}
        if not ours or any(f"{name}_2" in names - ours for name in ours):
            return False
        is_longer = ours <= names and len(fields.cells) > len(self.names)
        return is_longer or any(not any(own.endswith(name) for own in ours) for name in names)

    def prepare(self, text: str) -> str:
        if self.counts:
            return "\n".join(spread_cells(x, self.form, self.counts) for x in text.split("\n"))
        return keep_commas(text) if self.has_spaced_commas else text

    def split(self, line: str) -> Fields:
        return split_line(line, self.form, self.first_name)

    def title(self, place: int) -> str:
        return self.names[place] or f"column{place + 1}"


def find_layout(
    lines: Sequence[str], label: str | None = None, sensors: Sequence[str] = ()
) -> Layout | None:
    """The layout that most of the lines with numbers, or with `sensors`, share, if any."""
    is_spaced = has_spaced_commas("\n".join(lines[:SETTLED_LINES]))
    if is_spaced is None and sensors:  # The expected names tell.
        names = split_line(keep_commas(lines[-1])).names
        is_spaced = None not in match_names(sensors, names) and len(names) <= len(sensors) + 1
    if is_spaced:
        lines = [*map(keep_commas, lines)]
    sample = _sample(lines)
    if sensors:
        sample = _with_sensors(lines, sample, sensors)
    votes: Counter[str] = Counter()
    for fields in map(split_line, sample):
        votes[fields.form] += fields.count_numbers()
    if not votes.total():
        return _layout_without_numbers(lines)
    form = votes.most_common(1)[0][0]
    if form == BRACKETED and votes["\t"] * 20 > votes[form]:
        form = "\t"  # Where other rows have no brackets, `(1,5)` is a negative number.
    counts = _values_in_cells(sample, form, label)
    if counts := () if counts and _has_unmarked_names(sample, form) else counts:
        lines, sample = ([spread_cells(x, form, counts) for x in part] for part in (lines, sample))
    layout = _layout_in(form, lines, sample, label, sensors)
    is_wordy = layout.header_index is None and sum(layout.is_text) > 1
    if is_wordy and not counts and _has_unmarked_names(sample, form):
        layout = _layout_in(NAMED, lines, sample, label, sensors)
    doubt = _describe_turn(lines, layout)
    if is_spaced is None:
        doubt = (
            f"in {quoted(next(filter(NAMED_COMMA.search, lines)))} a comma may be a decimal mark, "
            "or stand between two values. Use decimal points, or a space after each comma."
        )
    return replace(layout, has_spaced_commas=bool(is_spaced), counts=counts, doubt=doubt)


def _values_in_cells(sample: list[str], form: str, label: str | None) -> tuple[int, ...]:
    """How many values each column holds, if any holds several: numbers are never left as text."""
    rows = [split_line(line, form).cells for line in sample] if form in SEPARATORS else [[]]
    width, counts = mode(map(len, rows)), []
    for place, cells in enumerate(zip(*(x for x in rows if len(x) == width), strict=True), 1):
        is_label = any(is_label_column(cell, place, label) for cell in cells[:RECURRING_LINES])
        if is_label or sum(map(bool, map(is_plain_number, cells))) * 2 > len(cells):
            counts.append(1)
            continue
        are_pairs = form == " " and not are_fractions({*re.findall(r"\d,(\d+)", " ".join(cells))})
        are_pairs |= form == " " and any(re.search(r"\d,[^\d]", cell) for cell in cells)
        texts = {cell for cell in cells if are_pairs or not reading(cell)}
        # A word beside a number is a class such as `gear 2`, unless fractions vary beside it.
        varies = len(texts) > max(RECURRING_LINES, len(cells) / 2) and "." in "".join(texts)
        spread = {cell: within_cell(cell, are_pairs) for cell in cells}
        several = [
            x for x in cells if sum(map(bool, map(number, spread[x]))) > 1 - (varies or are_pairs)
        ]
        is_usual = len(several) * 2 >= len(cells) and not texts.isdisjoint(several)
        counts.append(mode(len(spread[cell]) for cell in several) if is_usual else 1)
    return tuple(counts) if sum(counts) > len(counts) else ()


def _layout_in(
    form: str, lines: Sequence[str], sample: list[str], label: str | None, sensors: Sequence[str]
) -> Layout:
    """The layout that most of the `sample` has in this form."""
    first_name = _find_first_name(lines, sample, sensors) if form == NAMED else ""
    split = {line: split_line(line, form, first_name) for line in sample}
    rows = [split[line] for line in sample]
    rows = [row for row in rows if any(map(reading, row.cells))] or rows
    # Lines are cut short more often than they grow, so a tie goes to the longer.
    shapes = Counter((len(row.cells), row.names) for row in rows)
    width, names = max(shapes, key=lambda shape: (shapes[shape], shape[0]))
    widest = max(len(row.cells) for row in rows)
    rows = [row for row in rows if (len(row.cells), row.names) == (width, names)]
    header_index = None
    if form != NAMED:
        header_index, names = _find_header(lines, rows, widest)
    if header_index is not None and len(rows) > 1:
        rows = [row for row in rows if row != split.get(lines[header_index])] or rows
    fewest = min(width, max(len(names), *(row.width() for row in rows)))
    names += ("",) * (width - len(names))
    columns = [*zip(*(row.cells for row in rows), strict=True), *[()] * (len(names) - width)]
    return Layout(
        form=form,
        names=names,
        is_text=_find_text(names, columns, label),
        fewest_cells=fewest,
        decimal_mark=decimal_mark(mark_votes(chain(*columns)), form),
        stamped=sum(bool(row.stamp) for row in rows) * 2 > len(rows),
        header_index=header_index,
        examples=tuple(islice((line for line in split if split[line] in rows), _EXAMPLE_ROWS)),
        units=tuple(_usual_unit(rows, at, cells) for at, cells in enumerate(columns)),
        first_name=first_name,
        other_names=frozenset(
            shape[1] for shape, count in shapes.items() if count >= RECURRING_LINES
        ),
    )


def _measures(cells: tuple[str, ...]) -> bool:
    """Whether a column that is called `class` or `target` is a sensor all the same."""
    numbers = {reading(cell) for cell in cells if not is_missing(cell)}
    return None not in numbers and (
        len(numbers) > _MOST_CODES or any(float(x or 0) % 1 for x in numbers)
    )


def _usual_unit(rows: list[Fields], place: int, cells: tuple[str, ...]) -> str:
    if not cells or (not rows[0].units and all(map(is_plain_number, cells))):
        return ""
    return mode(row.unit(place) for row in rows)


def _with_sensors(lines: Sequence[str], sample: list[str], sensors: Sequence[str]) -> list[str]:
    """A sample of the kind of line that has these sensors, where there are several kinds."""
    is_named = [any(split_line(line).names) for line in sample]
    if all(re.fullmatch(r"(?:x|column)?[0-9]+", name) for name in sensors):
        bare = [line for line, named in zip(sample, is_named, strict=True) if not named]
        if sum(split_line(line).count_numbers() > 1 for line in bare) * 5 > len(sample):
            return bare
    if not any(is_named):
        return sample
    first = sensors[0].casefold()
    likely = _sample([line for line in lines if first in line.casefold()])
    having = [line for line in likely if None not in match_names(sensors, split_line(line).names)]
    return having or sample


def _has_unmarked_names(sample: list[str], form: str) -> bool:
    """Whether the same words stand before the numbers in nearly each row: `Left 5 Right 3`."""
    rows = [(line, fields) for line in sample if (fields := split_line(line, form)).count_numbers()]
    found = filter(None, (as_named(*row) for row in rows))
    names = Counter(tuple(name.split(" ")[-1] for name in named.names) for named in found)
    return max(names.values(), default=0) > len(rows) * _UNMARKED_SHARE


def _find_first_name(lines: Sequence[str], sample: list[str], sensors: Sequence[str]) -> str:
    """`Lo`, if lines start with `DARK Lo:` and `LIGHT Lo:`. Alone, either may be a name."""
    starts: dict[str, list[str]] = {}
    for line in (*lines[:_TITLE_SEARCH_LINES], *sample[SAMPLE_LINES:]):
        if found := re.search(r"[^\W\d][^\d:=]*", line):
            starts.setdefault(found[0], []).append(line)
    counts: Counter[tuple[str, ...]] = Counter()
    for alike in sorted(starts.values(), key=len, reverse=True)[: 2 * SAMPLE_LINES]:
        line = alike[len(alike) // 2]
        if not is_noise(line) and (names := tuple(filter(None, split_line(line, NAMED).names))):
            counts[names] += len(alike)
    if not counts:
        return ""
    usual, *rest = counts.most_common(1)[0][0]

    below = list(dropwhile(lambda line: usual not in line, lines[:_TITLE_SEARCH_LINES]))

    def is_class(name: str, count: int) -> bool:
        if not is_other_title(name, usual):  # `Lo` and `BUMP Lo`, unless damage explains them.
            return count >= max(RECURRING_LINES, counts.total() * _UNTITLED_SHARE)
        # One such line is a class only among the others; above them it is `Offset X: 1, Y: 2`.
        return count >= RECURRING_LINES or (bool(rest) and any(name in line for line in below))

    firsts = [
        first for (first, *others), n in counts.items() if others == rest and is_class(first, n)
    ]
    firsts += [name for name in sensors if usual.endswith(f" {name}") and usual not in sensors]
    return shared_ending([usual, *firsts]) if set(firsts) - {usual} else ""


def _describe_turn(lines: Sequence[str], layout: Layout) -> str:
    """Words that follow each other as `Accel` and `Gyro` do may name sensors, and no classes."""
    places = [
        at for at, x in enumerate(layout.is_text) if x and not is_label_name(layout.names[at])
    ]
    split = [(line, layout.split(line)) for line in lines[:SETTLED_LINES] if places]
    rows = [(x, row.cells) for x, row in split if len(row.cells) == len(layout.names)]
    for at in (at for at in places if rows and not DATE_TIME.search(rows[-1][1][at])):
        if not (turn := _in_turn([cells[at] for _, cells in rows])):
            continue
        # Classes may come in turn too. Sensors stand as names before values, or share each moment.
        is_set_off = layout.form in (NAMED, BRACKETED, " ") or turn[0].endswith(":")
        is_name = is_set_off or len(layout.names) == at + 2 or all(map(is_sensor_name, turn))
        is_name &= at <= 1 and not layout.names[at] and not all(layout.is_text[at:])
        shares_time = at and abs(len({x[0] for _, x in rows}) - len(rows) / len(turn)) <= 1
        if is_name or shares_time or all(map(is_instrument, turn)):
            return (
                f"{listing([title.rstrip(':') for title in turn])} come in turn, as in "
                f"{quoted(rows[-2][0])} and {quoted(rows[-1][0])}. If they are sensors, print all "
                f"readings on one line; if they are classes, add --label {at + 1}."
            )
    return ""


def _in_turn(titles: list[str]) -> list[str]:
    turn = [title for title, count in Counter(titles).items() if count > 1]
    titles = [title for title in titles if title in turn]
    in_step = sum(
        a == b != c for a, b, c in zip(titles, titles[len(turn) :], titles[1:], strict=False)
    )
    is_long = len(titles) >= max(_TURN_LINES, 3 * len(turn))
    return turn if is_long and all(turn) and in_step + len(turn) > 0.95 * len(titles) else []


def _sample(lines: Sequence[str]) -> list[str]:
    # An odd step does not fall on every second line of a file where two roles alternate.
    step = len(lines) // SAMPLE_LINES | 1
    return [*lines[:SAMPLE_LINES], *lines[SAMPLE_LINES::step]]


def _layout_without_numbers(lines: Sequence[str]) -> Layout | None:
    """Where every reading is missing, there are still rows to store and to answer."""
    for index, line in enumerate(lines[:SAMPLE_LINES]):
        zeroed = re.sub(r"\b(?:nan|None)\b", "0", line)
        fields = split_line(zeroed)
        if zeroed != line and fields.count_numbers() * 2 > len(fields.cells):
            return find_layout([*lines[:index], zeroed])
    return None


def _find_header(
    lines: Sequence[str], rows: list[Fields], widest: int
) -> tuple[int | None, tuple[str, ...]]:
    form, used = rows[0].form, max(row.width() for row in rows)
    numeric = [
        sum(map(bool, map(number, column))) * 2 >= len(rows)
        for column in zip(*(row.cells for row in rows), strict=True)
    ]
    above: list[tuple[int, tuple[str, ...]]] = []
    first_row = len(lines)
    for index, line in enumerate(lines):
        fields = split_line(line, form)
        is_row = fields.count_numbers() and len(fields.cells) == len(numeric)
        if is_row and not _heads_with_numbers(fields, rows, numeric):
            first_row = index
            break
        if names := header_names(line, form):
            above.append((index, names))

    def fits(index: int, names: tuple[str, ...]) -> bool:
        if len(names) == 1:  # Any title would do for a single column.
            return used == 1 and index == 0 and not re.search(r" \d|:$", names[0])
        return used <= len(names) <= widest

    if fitting := [header for header in above if fits(*header)]:
        named = [header for header in fitting if any(map(is_label_name, header[1]))]
        worded = [header for header in fitting if not all(map(_UNIT_CELL.fullmatch, header[1]))]
        return (named or worded or fitting)[-1]
    for index, names in [header for header in above if len(header[1]) > 1][-1:]:
        if fitted := _fit_header(names, rows):
            return index, fitted
    # A log that began in mid-run has its header after the first reset.
    for index in range(first_row + 1, min(len(lines), _HEADER_SEARCH_LINES)):
        if not re.match(r"[-+.\d]", lines[index]) and not split_line(lines[index - 1], form).cells:
            names = header_names(lines[index], form)
            if form != " " and fits(index, names) and not any(map(number, names)):
                return index, names
    return None, ()


def _heads_with_numbers(fields: Fields, rows: list[Fields], numeric: list[bool]) -> bool:
    """Whether a line with numbers in it is a header all the same: `410,435,label` or `0,1,2`."""
    others = [row for row in rows if row != fields]
    cells = [cell for cell in fields.cells if cell]
    if len(cells) > 2 and cells == [str(index) for index in range(len(cells))]:
        return any(not cell.isdecimal() or len(cell) > 2 for row in others for cell in row.cells)
    if any(
        is_label_name(cell) and all(row.cells[place] != cell for row in others)
        for place, cell in enumerate(fields.cells)
    ):
        return bool(others)
    worded = [
        not number(cell) and not is_missing(cell) and without_unit(cell) == cell
        for cell, is_numeric in zip(fields.cells, numeric, strict=True)
        if is_numeric
    ]
    return sum(worded) * 2 > len(worded)


def _fit_header(names: tuple[str, ...], rows: list[Fields]) -> tuple[str, ...]:
    """Fit a header to rows of another width, or return nothing if it is only a title."""
    width = max(row.width() for row in rows)
    has_label = any(map(is_label_name, names))
    rows = [row for row in rows if row.width() == width]
    if rows[0].stamp and 0 < len(names) - width <= rows[0].stamp.count(" ") + 1:
        return names[-width:]  # The first names are those of the timestamp.
    ends_in_text = not any(number(row.cells[width - 1]) for row in rows)
    if len(names) == width - 1 and rows[0].form != " ":
        first = [row.cells[0] for row in rows]
        if not has_label and ends_in_text:
            return (*names, "")
        # R writes each row's number or name, and no heading for it.
        if all(re.fullmatch(r"[0-9]+(?:\.0)?", cell) for cell in first):
            if all(float(a) < float(b) for a, b in pairwise(first)):
                return ("", *names)
        elif not any(map(number, first)):
            return ("", *names)
    elif len(names) == width + 1 and is_label_name(names[-1]) and not ends_in_text:
        return names[:-1]  # The labels were taken off the rows, to be predicted.
    if has_label or (len(names) > 2 and not any(" " in name for name in names)):
        raise DataError(
            f"the header has {len(names)} names ({listing(names)}), but the rows have {width} "
            "values. Mend the header; with decimal commas, separate the values by semicolons."
        )
    return ()


def _find_text(
    names: tuple[str, ...], columns: list[tuple[str, ...]], label: str | None
) -> tuple[bool, ...]:
    is_text = [
        (is_label_column(name, place, label) and (bool(label) or not _measures(cells)))
        or name == "model.answer"
        or _holds_text(cells, 0.5, is_last=place == len(names))
        for place, (name, cells) in enumerate(zip(names, columns, strict=True), 1)
    ]
    if not any(is_text):  # Labels such as 1, 2 and stop.
        is_text[-1] = _holds_text(columns[-1], 0.15, is_last=True)
    return tuple(is_text)


def _holds_text(cells: tuple[str, ...], least_share: float, is_last: bool) -> bool:
    if all(map(is_plain_number, cells)):
        return False
    numbers = [value for value in map(number, cells) if value]
    if not numbers and any(cell.lower() in ("none", "null") for cell in cells):
        return True
    words = [cell for cell in cells if not number(cell) and not is_missing(cell)]
    if len(words) <= least_share * (len(words) + len(numbers)):
        return False
    # `23 cm` in every row is a measurement, unless a few values end the rows as labels do.
    if all(without_unit(word) != word for word in words):
        return is_last and len(set(words)) * 4 <= len(words)
    # A sensor that often says `timeout` is still a sensor.
    few = len(set(numbers)) <= _MOST_NUMBERED_CLASSES
    return few and all(float(value).is_integer() for value in numbers)
