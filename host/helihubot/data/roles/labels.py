"""Finding the label, in a column, a heading or a file's name, and turning it into classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from helihubot.data.formats.cells import NO_LABEL, NUMBER, number, unescape_formula
from helihubot.data.formats.sheet import Sheet
from helihubot.data.formats.text_fields import is_noise
from helihubot.data.formats.text_layout import Skip
from helihubot.data.names import is_label_name, is_sensor_name, is_switch_name, listing, loose
from helihubot.data.roles.columns import SAMPLE_ROWS, Column
from helihubot.data.roles.path_labels import (
    LEVELS,
    are_class_names,
    class_level,
    is_generic_name,
    path_labels,
    suspect_splits,
)
from helihubot.errors import DataError
from helihubot.limits import MAX_CLASSES

# Past this many spellings a column is no label, and is not looked at any further.
_MOST_SPELLINGS = 200
FEW_CODES = 12  # More different numbers are readings, unless they are side by side.
NOT_UTF8 = "is not UTF-8 text. Save the file as CSV UTF-8."
_MEASUREMENT = re.compile(rf"{NUMBER}(?: |$)")
_ASK = "Name the label's column with --label, or use --label-from file, folder or heading."


@dataclass(frozen=True)
class Labels:
    classes: tuple[str, ...]
    targets: NDArray[np.int32]
    # For the user: where they came from.
    origin: str
    column: Column | None = None
    # For the user: spellings that were taken for another class's, and the like.
    notes: tuple[str, ...] = ()
    # The columns of a one-hot code.
    flags: tuple[Column, ...] = ()

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.targets + 1, minlength=len(self.classes) + 1)[1:]

    def crossed(self, other: "Labels") -> NDArray[np.bool_]:
        """Classes × the other's classes: whether some row has both."""
        occurs = np.zeros((len(self.classes) + 1, len(other.classes) + 1), np.bool_)
        occurs[self.targets, other.targets] = True
        return occurs[:-1, :-1]

    def agrees_with(self, other: "Labels") -> bool:
        """Whether the two differ only in what they call the classes."""
        return len(self.classes) == len(other.classes) == self.crossed(other).sum()

    def called(self, names: Sequence[str | None]) -> "Labels":
        """With a new name for each class. Those of one name join, and those of none go."""
        classes = tuple(dict.fromkeys(name for name in names if name is not None))
        places = [-1 if name is None else classes.index(name) for name in [*names, None]]
        return replace(self, classes=classes, targets=np.array(places, np.int32)[self.targets])

    def describe(self) -> list[str]:
        classes = [f"{name} ({n:,})" for name, n in zip(self.classes, self.counts(), strict=True)]
        return [f"Label: {self.origin}. Classes: {listing(classes, MAX_CLASSES)}.", *self.notes]

    def numbers(self) -> list[float] | None:
        """The classes as numbers, if they all are."""
        values = [float(value) for value in map(number, self.classes) if value]
        return values if len(values) == len(self.classes) else None


def find_labels(
    sheets: Sequence[Sheet],
    source: Column | str | None,
    columns: list[Column],
    classes: Sequence[str],
    renames: Sequence[tuple[str, str]],
) -> Labels:
    """From the user's `source`, or else from wherever they are. `classes` are a model's."""
    known = [*classes, *(old for old, _ in renames)]
    if isinstance(source, Column):
        labels = _required(source, known)
    elif source == "heading":
        labels = from_headings(sheets, known)
    else:
        labels = (
            from_paths(sheets, source == "folder", known)
            if source
            else _choose(sheets, columns, known)
        )
    if labels.column:
        labels.column.require_in_every_file("Add it there, or use --label-from file.")
    if not labels.classes:
        raise DataError(f"there are no labels in {labels.origin}. Fill them in, or see --label.")
    labels = _renamed(labels, renames, for_model=bool(classes)) if renames else labels
    if len(labels.classes) > MAX_CLASSES:
        raise DataError(
            f"{len(labels.classes)} classes in {labels.origin} ({listing(labels.classes, 4)}) are "
            f"past the limit of {MAX_CLASSES} classes. Join some with --rename, or see --label."
            + _estimate_hint(labels.column)
        )
    if not (source or labels.column) and (doubt := suspect_splits(labels.classes, classes)):
        raise DataError(f"{doubt}; or, to keep it as a class, give --label-from.")
    if garbled := [label for label in labels.classes if "\ufffd" in label]:
        raise DataError(f"{sheets[0].path}: the label {garbled[0]} {NOT_UTF8}")
    return labels


def _renamed(labels: Labels, renames: Sequence[tuple[str, str]], for_model: bool) -> Labels:
    """A model's test data may lack a class that its training data had to rename."""
    new_names = {_meaning(old): new for old, new in renames}
    spelled = {_meaning(name): name for name in labels.classes}
    if absent := listing([old for old, _ in renames if _meaning(old) not in spelled]):
        problem = f"--rename: the data has no class {absent}. It has {listing(labels.classes)}."
        if not for_model:
            raise DataError(problem)
        labels = replace(labels, notes=(*labels.notes, problem))
    names = [new_names.get(_meaning(name), name) for name in labels.classes]
    first = {_meaning(name): name for name in reversed(names)}
    return labels.called([first[_meaning(name)] for name in names])


def _choose(sheets: Sequence[Sheet], columns: list[Column], known: Sequence[str]) -> Labels:
    """Find the label among `columns`, which may be anything else too, or else in the paths."""
    rows = sum(sheet.rows for sheet in sheets)
    encoded = {x: from_column(x, known) for x in columns if x.is_text or is_label_name(x.name)}
    named = [column for column in encoded if is_label_name(column.name)]
    worded = [labels for x, labels in encoded.items() if x.is_text and labels and labels.classes]
    if found := [x for x in map(encoded.get, named) if x and _bears_out_its_name(x, known)]:
        # Numbers that flicker may be a sensor, where words come in blocks beside them.
        is_doubtful = len(found[0].numbers() or ()) > 4 and _changes(found[0]) > rows / 2
        found += [x for x in worded if is_doubtful and 0 < _changes(x) < rows / 10]
        return _only(*sorted(found, key=lambda labels: labels.numbers() is not None))
    for column in columns:
        if column.name == (sheets[0].label or None) or (column in named and column.is_text):
            return _required(column, known)
    numeric = [column for column in columns if not column.is_text]
    last, hot = from_column(numeric[-1], known) if numeric else None, _one_hot(numeric, known)
    if hot and hot.flags[-1] is numeric[-1]:
        last = None
    files, folders = from_paths(sheets, 0, known), from_paths(sheets, 1, known)
    higher = (from_paths(sheets, level, known) for level in LEVELS[2:])
    for labels in filter(None, chain(worded, (hot, last, files, folders), higher) if known else ()):
        if sum(label in known for label in labels.classes) * 2 >= max(1, len(labels.classes)):
            return labels

    if repeating := [labels for labels in worded if len(labels.classes) > 1 and _repeats(labels)]:
        return _only(*repeating)
    for column in (column for column, labels in encoded.items() if column.is_text and not labels):
        if column.series.n_unique() * 3 <= rows:
            return _required(column, known)
    level = class_level([sheet.path for sheet in sheets])
    by_name = None if level is None else from_paths(sheets, level, known)
    coded = last if last and _holds_codes(last) else None
    if not coded and hot and len(hot.classes) > 1 and (hot.flags[-1] is numeric[-1] or not by_name):
        coded = replace(by_name, flags=hot.flags) if by_name and hot.agrees_with(by_name) else hot
    if headings_are_labels(sheets):
        headed = _only(from_headings(sheets, known), *filter(None, [coded or by_name]))
        return coded if coded and coded.column else headed
    # In a file that is named for a class, a label would not flicker from row to row.
    if chosen := coded or by_name:
        return _only(chosen, by_name) if by_name and _changes(chosen) > rows / 10 else chosen
    if last and last.classes == files.classes == last.classes[:1]:
        return last  # 0.txt, with 0 at the end of each row.
    if len(files.classes) > 1 and not all(map(is_generic_name, files.classes)):
        if len(folders.classes) == 1:
            return files
    elif worded:
        return worded[-1]  # One class, or hardly a row for each. Training will say so.
    for column in (column for column in named if not _may_be_set_point(column)):
        return _required(column, known)
    raise DataError(
        f"{listing([sheet.path for sheet in sheets], 3)}: no label was found, which would be a "
        f"column of words or whole numbers for up to {MAX_CLASSES} classes. {_ASK}"
        + _estimate_hint(next(iter(named), None), "COLUMN")
    )


def _required(column: Column, known: Sequence[str]) -> Labels:
    labels = from_column(column, known)
    # Fractions, or numbers with a word after them.
    is_measured = labels and all(_MEASUREMENT.match(x) for x in labels.classes)
    if not labels or (
        is_measured and not _repeats(labels) and {*". "} & {*"".join(labels.classes)}
    ):
        held = "too many different words" if column.is_text else "measurements"
        raise DataError(
            f"the column {column.title} holds {held}, and a label names up to {MAX_CLASSES} "
            f"classes. Choose another with --label.{_estimate_hint(column)}"
        )
    return labels


def _estimate_hint(column: Column | None, otherwise: str = "") -> str:
    name = column.title if column and not column.is_text else otherwise
    return name and f" To learn a number, train with --estimate {name}."


def from_column(column: Column, known: Sequence[str] = ()) -> Labels | None:
    """None if the column has far too many different values to be a label."""
    if any(column.series[:end].n_unique() > _MOST_SPELLINGS for end in (SAMPLE_ROWS, None)):
        return None
    return _without_damage(encode(column, known), column)


def encode(column: Column, known: Sequence[str] = ()) -> Labels:
    series = column.series
    spellings = series.unique(maintain_order=True).drop_nulls()
    if series.dtype == pl.String:
        codes = series.cast(pl.Enum(spellings)).to_physical()
    else:
        codes = series.replace_strict(spellings, range(len(spellings)), return_dtype=pl.Int32)
    names = [unescape_formula(str(spelling).strip()) for spelling in spellings.to_list()]
    origin = f"column {column.name or column.position}"
    labels = _from_spellings(names, codes.cast(pl.Int32).fill_null(-1).to_numpy(), known, origin)
    return replace(labels, column=column)


def _one_hot(columns: list[Column], known: Sequence[str]) -> Labels | None:
    """Neighbouring columns of 0 or -1 and 1, just one of which is set in each row."""
    for end in range(len(columns), 1, -1):
        flags, total = list[Column](), np.zeros(1)
        for column in reversed(columns[end == len(columns) and not known : end]):  # Leave a sensor.
            sample = column.numbers[:SAMPLE_ROWS]
            if (
                not (np.isin(sample, (-1, 0, 1)) | np.isnan(sample)).all()
                or (total + column.numbers > 1).any()
            ):
                break
            flags, total = [column, *flags], total + column.numbers.clip(0)
        if len(flags) > 1 and not (total < 1).any() and not is_switch_name(flags[0].name):
            titles = [column.title for column in flags]
            shared = re.sub(r"[^_=:.]*$", "", titles[0])  # As in label_red.
            used, codes = np.unique(np.argmax([x.numbers for x in flags], 0), return_inverse=True)
            names = [titles[at].removeprefix(shared) for at in used]
            codes = np.where(total == 1, codes, -1)
            labels = _from_spellings(
                names, codes.astype(np.int32), known, f"the columns {listing(titles)}"
            )
            return replace(labels, flags=(*flags,))
    return None


def from_paths(sheets: Sequence[Sheet], level: int, known: Sequence[str]) -> Labels:
    kind = "folders" if level else "files"
    names, joined = path_labels([sheet.path for sheet in sheets], level, known)
    codes = np.repeat(np.arange(len(sheets), dtype=np.int32), [sheet.rows for sheet in sheets])
    labels = _from_spellings(names, codes, known, f"the names of the {kind}")
    return replace(labels, notes=(*_read_as(joined), *labels.notes))


def from_headings(sheets: Sequence[Sheet], known: Sequence[str]) -> Labels:
    names, codes = dict[str, int](), []
    for sheet in sheets:
        if not (tops := _block_tops(sheet)):
            raise DataError(
                f"{sheet.path} has no heading above its first row. Put the label there, on a line "
                "of its own."
            )
        own = [names.setdefault(sheet.headings[line], len(names)) for line in tops]
        codes.append(np.array(own, np.int32)[np.searchsorted(tops, sheet.lines) - 1])
    return _from_spellings(list(names), np.concatenate(codes), known, "the lines above the blocks")


def _from_spellings(
    spellings: list[str], codes: NDArray[np.int32], known: Sequence[str], origin: str
) -> Labels:
    """Make one class of the spellings that mean the same, spelled as a model knows it."""
    classes: dict[str, int] = {}
    spelled = {_meaning(label): label for label in known}
    indices, joined = [], []
    for spelling in spellings:
        if spelling in NO_LABEL and spelling not in known:
            indices.append(-1)
            continue
        label = _plain(spelling)
        first = spelling if spelling in known else spelled.setdefault(_meaning(label), label)
        if first != label and not number(label):
            joined.append(f"{label} as {first}")
        indices.append(classes.setdefault(first, len(classes)))
    targets = np.array([*indices, -1], np.int32)[codes]
    return Labels(tuple(classes), targets, origin, notes=_read_as(joined))


def _read_as(changes: list[str]) -> tuple[str, ...]:
    return (f"Read {listing([*dict.fromkeys(changes)])}.",) if changes else ()


def _plain(label: str) -> str:
    """1.0 and 1e0 are the label 1. Digits alone stay as they are, as in 007."""
    value = number(label)
    if value and not label.lstrip("-").isdecimal() and float(value).is_integer():
        return str(int(float(value))) if abs(float(value)) < 1e15 else label
    return unicodedata.normalize("NFC", label)


def _meaning(label: str) -> str:
    if value := number(label):
        return repr(float(value) + 0.0)
    # Single letters may be what is being recognised, and then case is the point.
    return loose(label) if len(label) > 1 else label


def _without_damage(labels: Labels, column: Column) -> Labels:
    """Take away a label that occurs once and is noise, or a part of another on a line cut off."""
    counts = labels.counts()
    if not (counts == 1).any() or counts.max() < 3:
        return labels
    ends, classes = np.cumsum([sheet.rows for sheet in column.sheets]), labels.classes
    damaged = {at for at, label in enumerate(classes) if is_noise(label)}
    for sheet, part, end in zip(column.sheets, column.parts, ends, strict=True):
        first, last = labels.targets[[end - sheet.rows, end - 1]]
        if sheet.lines[0] == 1 and part is sheet.columns[0]:
            damaged |= {first for x in classes if x.removesuffix(classes[first]) not in (x, "")}
        if sheet.unfinished and part is sheet.columns[-1]:
            damaged |= {last for x in classes if x.removeprefix(classes[last]) not in (x, "")}
    return labels.called(
        [None if counts[at] == 1 and at in damaged else x for at, x in enumerate(classes)]
    )


def _bears_out_its_name(labels: Labels, known: Sequence[str]) -> bool:
    """Whether a column that is called a label holds classes, and no readings."""
    assert labels.column
    is_known = len(labels.classes) < 2 or {*labels.classes} <= {*known}
    if is_known or not all(map(_MEASUREMENT.match, labels.classes)):
        return True
    are_few = len(labels.classes) <= FEW_CODES or _changes(labels) < len(labels.classes) * 2
    is_plain = _repeats(labels) and are_few and not _may_be_set_point(labels.column)
    return is_plain or _holds_codes(labels)


def _may_be_set_point(column: Column) -> bool:
    return loose(column.name) in ("target", "ziel")


def _only(*candidates: Labels) -> Labels:
    """The first, if the others differ only in what they call the classes."""
    if all(map(candidates[0].agrees_with, candidates[1:])):
        return candidates[0]
    either = " or ".join(f"{x.origin} ({listing(x.classes, 4)})" for x in candidates[:5])
    raise DataError(f"the label may be {either}. {_ASK}")


def _changes(labels: Labels) -> int:
    return int(np.count_nonzero(np.diff(labels.targets)))


def _repeats(labels: Labels) -> bool:
    return len(labels.classes) <= max(3, len(labels.targets) / 3)


def _holds_codes(labels: Labels) -> bool:
    """Whether these are a few whole numbers such as people give to classes."""
    assert labels.column
    if not 1 < len(labels.classes) <= _MOST_SPELLINGS or not _repeats(labels):
        return False
    values = labels.numbers()
    if values is None:
        return not is_sensor_name(labels.column.name)  # True and False.
    if not all(value.is_integer() for value in values) or is_sensor_name(labels.column.name):
        return False
    low, high, count = min(values), max(values), len(values)
    if count > MAX_CLASSES:  # Too many, but if they are classes the user must hear of the limit.
        return low in (0, 1) and high - low + 1 == count and _changes(labels) <= count * 2
    # Measurements lie around zero, or side by side far from it, as 21, 22, 23 °C do.
    side_by_side = count > 2 and high - low < count * 2
    flickers = count > 4 and _changes(labels) > len(labels.targets) / 2
    is_far = low > 9 and (side_by_side or flickers)
    return low >= -1 and not is_far and (count <= FEW_CODES or side_by_side)


def headings_are_labels(sheets: Sequence[Sheet]) -> bool:
    """A program's messages are headings too, but mostly come once, and after no blank line."""
    counts: Counter[str] = Counter()
    set_apart, most_blocks = True, 0
    for sheet in sheets:
        if not (tops := _block_tops(sheet)):
            return False
        counts.update(loose(sheet.headings[line]) for line in tops)
        blank = {*sheet.skipped[Skip.BLANK], *sheet.skipped[Skip.SEPARATORS]}
        set_apart &= all(line - 1 in blank for line in tops[1:])
        most_blocks = max(most_blocks, len(tops))
    repeated = sum(count > 1 for count in counts.values())
    return most_blocks > 1 and are_class_names(list(counts)) and (set_apart or repeated > 1)


def _block_tops(sheet: Sheet) -> list[int]:
    """The line of the last heading above each block of rows. No row may lack one."""
    if not (lines := list(sheet.headings)):
        return []
    tops = dict(zip(np.searchsorted(np.sort(sheet.lines), lines).tolist(), lines, strict=True))
    tops.pop(sheet.rows, None)
    return list(tops.values()) if 0 in tops else []
