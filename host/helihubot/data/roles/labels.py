"""Finding the label, in a column, a heading or a file's name, and turning it into classes."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from helihubot.data.formats.cells import NO_LABEL, number
from helihubot.data.formats.sheet import Sheet
from helihubot.data.formats.text_fields import is_noise
from helihubot.data.formats.text_layout import Skip
from helihubot.data.names import is_label_name, is_sensor_name, listing, loose
from helihubot.data.roles.columns import SAMPLE_ROWS, Column
from helihubot.data.roles.path_labels import (
    LEVELS,
    are_class_names,
    class_level,
    is_generic_name,
    path_labels,
)
from helihubot.errors import DataError
from helihubot.limits import MAX_CLASSES

# Past this many spellings a column is no label, and is not looked at any further.
_MOST_SPELLINGS = 200
_MOST_SCATTERED_CODES = 12
_ASK = "Name the label's column with --label, or use --label-from file, folder or heading."


@dataclass(frozen=True)
class Labels:
    classes: tuple[str, ...]
    targets: NDArray[np.int32]
    # For the user: where they came from.
    origin: str
    column: Column | None = None
    # Spellings that were taken for another class's, as `Wall` for `wall`.
    joined: tuple[str, ...] = ()

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.targets + 1, minlength=len(self.classes) + 1)[1:]

    def describe(self) -> list[str]:
        classes = [f"{name} ({n:,})" for name, n in zip(self.classes, self.counts(), strict=True)]
        notes = [f"Label: {self.origin}. Classes: {listing(classes, MAX_CLASSES)}."]
        return notes + ([f"Read {listing(self.joined)}."] if self.joined else [])

    def numbers(self) -> list[float] | None:
        """The classes as numbers, if they all are."""
        values = [float(value) for value in map(number, self.classes) if value]
        return values if len(values) == len(self.classes) else None


def choose_labels(sheets: Sequence[Sheet], columns: list[Column], known: Sequence[str]) -> Labels:
    """Find the label among `columns`, which may be anything else too. `known` are a model's."""
    if labels := _from_named_column(columns, known):
        return labels
    for column in (column for column in columns if column.name and column.name == sheets[0].label):
        return _from_label_column(column, known)
    texts = [column for column in columns if column.is_text]
    encoded = {column: from_column(column, known) for column in texts}
    worded = [labels for labels in encoded.values() if labels and labels.classes]
    numeric = [column for column in columns if not column.is_text]
    last = from_column(numeric[-1], known) if numeric else None
    files, folders = from_paths(sheets, 0, known), from_paths(sheets, 1, known)
    higher = (from_paths(sheets, level, known) for level in LEVELS[2:])
    for labels in filter(None, chain(worded, (last, files, folders), higher) if known else ()):
        if sum(label in known for label in labels.classes) * 2 >= max(1, len(labels.classes)):
            return labels

    varying = [labels for labels in worded if len(labels.classes) > 1]
    if repeating := [labels for labels in varying if _repeats(labels)]:
        return _only(repeating)
    for column in (column for column, labels in encoded.items() if labels is None):
        if column.series.n_unique() * 3 <= len(files.targets):
            return _from_label_column(column, known)
    level = class_level([sheet.path for sheet in sheets])
    by_name = None if level is None else from_paths(sheets, level, known)
    if headings_are_labels(sheets):
        headed = from_headings(sheets, known)
        rival = last if last and _holds_codes(last) else by_name
        if rival is None:
            return headed
        if not same_partition(headed, rival):
            raise _either(headed, rival)
    if last and _holds_codes(last):
        if by_name and _may_be_sensor(last, by_name):
            raise _either(last, by_name)
        return last
    if by_name:
        return by_name
    if last and last.classes == files.classes == last.classes[:1]:
        return last  # 0.txt, with 0 at the end of each row.
    if len(files.classes) > 1 and not all(map(is_generic_name, files.classes)):
        if len(folders.classes) == 1:
            return files
    elif worded:
        return worded[-1]  # One class, or hardly a row for each. Training will say so.
    raise DataError(
        f"{listing([sheet.path for sheet in sheets], 3)}: no label was found, which would be a "
        f"column of words or whole numbers for up to {MAX_CLASSES} classes. {_ASK} To learn a "
        "number, train with --estimate COLUMN."
    )


def from_option(column: Column, known: Sequence[str]) -> Labels:
    labels = _from_label_column(column, known)
    if _holds_measurements(labels):
        raise DataError(
            f"--label: {labels.origin} holds measurements ({listing(labels.classes, 4)}), "
            f"not classes. Choose another column. {estimate_hint(column)}"
        )
    return labels


def from_column(column: Column, known: Sequence[str] = ()) -> Labels | None:
    """None if the column has far too many different values to be a label."""
    series = column.series
    if any(cells.n_unique() > _MOST_SPELLINGS for cells in (series.head(SAMPLE_ROWS), series)):
        return None
    codes, names = column.encoded()
    labels = _from_spellings(names, codes, known, f"column {column.name or column.position}")
    return _without_damage(replace(labels, column=column), column)


def from_paths(sheets: Sequence[Sheet], level: int, known: Sequence[str]) -> Labels:
    names = path_labels([sheet.path for sheet in sheets], level, known)
    codes = np.repeat(np.arange(len(sheets), dtype=np.int32), [sheet.rows for sheet in sheets])
    return _from_spellings(
        names, codes, known, f"the names of the {'folders' if level else 'files'}"
    )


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


def _either(first: Labels, second: Labels) -> DataError:
    return DataError(
        f"the label may be {first.origin} ({listing(first.classes)}) or {second.origin} "
        f"({listing(second.classes)}). {_ASK}"
    )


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
        label = plain_label(spelling)
        first = spelling if spelling in known else spelled.setdefault(_meaning(label), label)
        if first != label and not number(label):
            joined.append(f"{label} as {first}")
        indices.append(classes.setdefault(first, len(classes)))
    targets = np.array([*indices, -1], np.int32)[codes]
    return Labels(tuple(classes), targets, origin, joined=tuple(dict.fromkeys(joined)))


def plain_label(label: str) -> str:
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
    ends = np.cumsum([sheet.rows for sheet in column.sheets])
    cut_at_end, cut_at_start = set(), set()
    for sheet, part, end in zip(column.sheets, column.parts, ends, strict=True):
        if sheet.unfinished and part is sheet.columns[-1]:
            cut_at_end.add(labels.targets[end - 1])
        if sheet.lines[0] == 1 and part is sheet.columns[0]:
            cut_at_start.add(labels.targets[end - sheet.rows])

    def is_damaged(index: int, label: str) -> bool:
        others = [other for other in labels.classes if other != label]
        return (
            is_noise(label)
            or (index in cut_at_end and any(other.startswith(label) for other in others))
            or (index in cut_at_start and any(other.endswith(label) for other in others))
        )

    kept = [
        index
        for index, label in enumerate(labels.classes)
        if counts[index] > 1 or not is_damaged(index, label)
    ]
    renumbered = np.full(len(counts) + 1, -1, np.int32)
    renumbered[kept] = range(len(kept))
    classes = tuple(labels.classes[index] for index in kept)
    return replace(labels, classes=classes, targets=renumbered[labels.targets])


def same_partition(first: Labels, second: Labels) -> bool:
    """Whether the two differ only in what they call the classes."""
    count = len(first.classes)
    if count != len(second.classes):
        return False
    both = (first.targets >= 0) & (second.targets >= 0)
    pairs = np.bincount(first.targets[both] * count + second.targets[both])
    return bool(np.count_nonzero(pairs) == count)


def _from_label_column(column: Column, known: Sequence[str]) -> Labels:
    labels = from_column(column, known)
    if labels is None:
        raise DataError(
            f"the column {column.title} has over {_MOST_SPELLINGS} different values, and the limit "
            f"is {MAX_CLASSES} classes. Choose another with --label. {estimate_hint(column)}"
        )
    return labels


def estimate_hint(column: Column | None) -> str:
    if not column or column.is_text:
        return ""
    return f"To learn {column.title} as a number, train with --estimate {column.title}."


def _from_named_column(columns: list[Column], known: Sequence[str]) -> Labels | None:
    found = []
    for column in (column for column in columns if is_label_name(column.name)):
        # A `target` may be a speed or a heading. Nothing but a label is called `label`.
        if column.is_text or loose(column.name) not in ("target", "ziel"):
            labels = _from_label_column(column, known)
            if not _holds_measurements(labels):
                found.append(labels)
        elif (numbered := from_column(column, known)) and (
            _holds_codes(numbered)
            or len(numbered.classes) == 1
            or set(numbered.classes) <= {*known}
        ):
            found.append(numbered)
    found.sort(key=lambda labels: labels.numbers() is not None)
    return _only(found) if found else None


def _only(candidates: list[Labels]) -> Labels:
    if all(same_partition(candidates[0], other) for other in candidates[1:]):
        return candidates[0]
    origins = " or ".join(labels.origin for labels in candidates[:5])
    raise DataError(f"the label may be {origins}. Name it with --label.")


def _repeats(labels: Labels) -> bool:
    return len(labels.classes) <= max(3, len(labels.targets) / 3)


def _holds_measurements(labels: Labels) -> bool:
    return not _repeats(labels) and not all(value.is_integer() for value in labels.numbers() or [])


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
    return (
        low >= -1
        and not (side_by_side and low > 9)
        and (count <= _MOST_SCATTERED_CODES or side_by_side)
    )


def _changes(labels: Labels) -> int:
    return int(np.count_nonzero(labels.targets[1:] != labels.targets[:-1]))


def _may_be_sensor(last: Labels, by_name: Labels) -> bool:
    """In a file that is named for a class, a label would not flicker from row to row."""
    return _changes(last) > len(last.targets) / 10 and not same_partition(last, by_name)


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
