"""Classes in the names of files and folders, told apart from names that only number the takes."""

import calendar
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from helihubot.data.folders import READERS
from helihubot.data.names import SPLIT, loose, split_named, words

# Level 0 is the file, 1 its folder, and so on.
LEVELS = range(4)
# Files are called so when their names say when or how they were made, and not what is in them.
_GENERIC_NAME = re.compile(
    rf"(?:{SPLIT}|data|daten|set|log|take|run|part|file|session|recording|rec|capture|output|out"
    r"|sample|samples|sensor|readings|raw|day|trial|messung|aufnahme|new|old|first|second|putty)+"
)
_GAP = r"(?:[ _-]+|(?<=[a-z])(?=[A-Z]))"
_SPLIT_WORD = re.compile(rf"^{SPLIT}{_GAP}(?=\D)|(?<=.){_GAP}{SPLIT}(?:[ _-]?data)?(?![a-z])")
_NUMBER_AT_END = re.compile(r"(?<=[^\d\s_(-])[\s_-]*(?:\d[\d\s_:TZ-]*|\(\d+\))$")
_STAMP = re.compile(r"\d{6}|\d+[-_.]\d\d[-_.]\d\d")
_HASH = re.compile(r"(?i)(?<![^\W_])(?=[a-f]*\d)[\da-f]{4,}(?![^\W_])")
_DATE_WORDS = {"am", "pm", *map(str.lower, [*calendar.month_abbr, *calendar.day_abbr])}


def path_labels(
    paths: Sequence[Path], level: int, known: Sequence[str] = ()
) -> tuple[list[str], list[str]]:
    """Each path's name at that level, less a number or stamp that only counts the takes.

    `Wood2` joins `Wood`, and `oak_1`, `oak_2` and `elm_1` are two classes, but so are `gear1` and
    `gear2`. With notes on the words for a split that were taken off.
    """
    names, notes = _without_splits([_name(path, level) for path in paths], known)
    stems = {name: _NUMBER_AT_END.sub("", name) for name in names}
    existing = {loose(name) for name in [*stems, *known]}
    kinds = {loose(stem) for stem in stems.values()}
    endings = [name[len(stem) :] for name, stem in stems.items()]
    numbers = [int(re.sub(r"\D", "", ending) or -1) for ending in endings]
    counted = len(kinds) < len(stems) and all(0 <= number <= len(stems) for number in numbers)
    if len(kinds) > 1 and (counted or all(map(_STAMP.search, endings))):
        existing |= kinds
    kept = {name for name, stem in stems.items() if loose(stem) not in existing or name in known}
    return [name if name in kept else stems[name] for name in names], notes


def _without_splits(names: list[str], known: Sequence[str]) -> tuple[list[str], list[str]]:
    """`Fast Testing` and `Fast Training` as `Fast`. A `train_station` meets no other, and stays."""
    stems = {name: name if name in known else _SPLIT_WORD.sub("", name) for name in names}
    kinds = {name: loose(_NUMBER_AT_END.sub("", stem)) for name, stem in stems.items()}
    counts = Counter([*kinds.values(), *map(loose, known)])
    cut = [name for name, stem in stems.items() if stem != name]
    if len(cut) < len(stems) and all(counts[kinds[name]] == 1 for name in cut):
        return names, []
    return [stems[name] for name in names], [f"{name} as {stems[name]}" for name in cut]


def suspect_splits(classes: Sequence[str], known: Sequence[str]) -> str:
    """What to do about classes that may be parts of a split, as `cleantest` beside `clean` is."""
    others = {loose(name): name for name in (*classes, *known)}
    stems = {x: re.sub(rf"^{SPLIT}|{SPLIT}\d*$", "", loose(x)) for x in classes if x not in known}
    twins = [x for x, stem in stems.items() if stem in others or [*stems.values()].count(stem) > 1]
    if twins := [name for name in twins if stems[name] not in ("", loose(name))]:
        options = shlex.join(
            word for x in twins for word in ("--rename", f"{x}={others.get(stems[x], stems[x])}")
        )
        return f"{', '.join(twins)} may be a class's part for training or testing. Add {options}"
    # A train is also a vehicle.
    if bare := [name for name in stems if split_named(name) and loose(name) != "train"]:
        return f"{', '.join(bare)} may be a part for training or testing. Leave out those files"
    return ""


def class_level(paths: Sequence[Path]) -> int | None:
    """The level whose names are likely those of classes, if just one is."""
    paths = list(dict.fromkeys(paths))
    same_depth = len({len(Path(os.path.abspath(path)).parts) for path in paths}) == 1
    for level in LEVELS if same_depth else LEVELS[:2]:
        names, above = path_labels(paths, level)[0], path_labels(paths, level + 1)[0]
        # 0/sample_1.csv and 1/sample_1.csv, but not 1/0.csv and 1/1.csv, which may be either way.
        if level == 1 and len(set(names)) > 1 and max(map(len, names)) < 3:
            files = {_name(path, 0) for path in paths}
            if all(len(file) > 2 for file in files):
                return level
        if not are_class_names(names) or _count_takes(
            [_name(path, level) for path in paths], above
        ):
            continue
        # In wall/kitchen.csv and floor/kitchen.csv either could be meant.
        pairs = set(zip(names, above, strict=True))
        agree = len(pairs) == len(set(names)) == len(set(above))
        return level if level or agree or not are_class_names(above) else None
    return None


def is_generic_name(name: str) -> bool:
    return bool(_GENERIC_NAME.fullmatch("".join(words(name))) or _STAMP.search(name))


def are_class_names(names: Sequence[str]) -> bool:
    subjects = {_subject(name) for name in names}
    return len(set(names)) > 1 and any(
        len("".join(words(name))) > 1
        and not _GENERIC_NAME.fullmatch("".join(words(name)))
        and not (len(subjects) == 1 and _STAMP.search(name))
        for name in set(names)
    )


def _count_takes(names: Sequence[str], folders: Sequence[str]) -> bool:
    """Whether the names in each folder repeat the folder's, or differ only in their numbers."""
    if not are_class_names(folders) and not (
        len(set(folders)) > 1 and max(map(len, folders)) < 3 and len(set(map(_subject, names))) == 1
    ):
        return False
    subjects: dict[str, set[str]] = {}
    for name, folder in zip(names, folders, strict=True):
        repeats = words(folder) and set(words(folder)) <= set(words(name))
        subjects.setdefault(folder, set()).add("" if repeats else _subject(name))
    numbered = any(re.search(r"\d", name) for name in names) or len(set(names)) > len(subjects)
    return numbered and all(len(found - {""}) <= 1 for found in subjects.values())


def _subject(name: str) -> str:
    """What a name says besides numbers, dates and hashes."""
    if not re.search(r"\d", name):
        return " ".join(words(name))
    return " ".join(word for word in words(_HASH.sub("", name)) if word not in _DATE_WORDS)


def _name(path: Path, level: int) -> str:
    """A file's name up to its first dot. A workbook or archive may stand for a folder."""
    parts = Path(os.path.abspath(path)).parts
    name = parts[max(0, len(parts) - 1 - level)]
    if not level or Path(name).suffix.lower() in {*READERS, ".zip"} - {""}:
        name = name.partition(".")[0] or name
    return re.sub(r"[\s_-]*\*|^\*[\s_-]*", "", name).lstrip("_ ") if "*" in name else name
