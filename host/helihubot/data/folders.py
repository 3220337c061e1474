"""What DATA stands for: the files in folders and ZIP archives, and the reader that each gets."""

import glob
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from helihubot.data.formats.edge_impulse import INDEX_FILES, Project
from helihubot.data.formats.exports import is_export, read_cbor, read_json, read_microbit_log
from helihubot.data.formats.grids import read_arff, read_workbook
from helihubot.data.formats.sheet import NoReadings, ReadRequest, Sheet, too_many_rows
from helihubot.data.formats.text_file import STDIN, read_text
from helihubot.data.formats.text_rows import holds_rows
from helihubot.data.names import is_document, is_model, listing, split_named
from helihubot.errors import DataError
from helihubot.limits import MAX_ROWS

Paths = Sequence[str | os.PathLike[str]]

_MOST_UNPACKED_BYTES = 2 * 10**9
# By the path that the user knows: where the file is, and whether it was only found.
_Sources = dict[Path, tuple[Path, bool]]
Reader = Callable[[Path, ReadRequest], list[Sheet]]

# Folders are searched for these endings.
READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".dat", ".data", ".jsonl", ".ndjson"), read_text),
    **dict.fromkeys((".txt", ".text", ".log", ".out", ""), read_text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    ".json": read_json,
    ".cbor": read_cbor,
    ".arff": read_arff,
    ".htm": read_microbit_log,
}
_START_BYTES = 8192  # Past any preamble of a format.
_JSON_LINE = re.compile(r"^[\[{].*[\]}]\r?$", re.MULTILINE)
_ONE_ROW = re.compile(r"[\[{][^\[{\n]*[\]}]\s*")
_ARFF = re.compile(r"(?i)(?:\s|%.*\n)*@relation\s")
_NO_TEXT = re.compile("[\0-\x08\x0e-\x1a\ufffd]")


def read_sheets(
    paths: Paths, request: ReadRequest, for_model: bool
) -> tuple[list[Sheet], list[str]]:
    """The sheets of all the files, and notes on the files that were passed over."""
    read: dict[Path, list[Sheet]] = {}
    empty: dict[Path, DataError] = {}
    rows_left = min(request.most_rows, MAX_ROWS)
    with ExitStack() as stack:
        files, notes = find_files(paths)
        sources = _unpack(files, stack, notes)
        project = Project({shown: path for shown, (path, _) in sources.items()})
        # Whoever names both `training` and `testing` has chosen already.
        has_chosen = len(paths) > 1 and any(split_named(Path(path).name) for path in paths)
        found = [shown for shown, (_, from_folder) in sources.items() if from_folder]
        aside, why = project.set_aside([] if has_chosen else found, for_model)
        for shown in (shown for shown in sources if shown not in aside):
            path, from_folder = sources[shown]
            try:
                own = read_file(path, request._replace(most_rows=rows_left), from_folder)
                if (rows_left := rows_left - sum(sheet.rows for sheet in own)) < 0:
                    raise too_many_rows()
                own = [replace(each, path=shown / each.path.relative_to(path)) for each in own]
                read[shown] = [project.label(shown, sheet) for sheet in own]
            except DataError as error:
                # A file that was only found in a folder need not hold readings.
                if not (from_folder and (isinstance(error, NoReadings) or _is_prose(path))):
                    raise type(error)(f"{shown}: {error}") from None
                empty[shown] = error
        odd = _odd_files(read, sources)
    if not read:
        raise NoReadings("{}: {}".format(*empty.popitem()))
    sheets = [sheet for shown, own in read.items() if shown not in odd for sheet in own]
    passed = [f"No readings in: {listing([*empty, *odd])}."] * bool(empty or odd)
    return sheets, [*notes, *why, *passed]


def _odd_files(read: dict[Path, list[Sheet]], sources: _Sources) -> list[Path]:
    """Programs and notes that have some numbers in them, and other columns than the data."""
    usual = set[tuple[str, ...]]()
    for shown, sheets in read.items() if len({x[0].names for x in read.values()}) > 1 else ():
        if sheets[0].names in usual or not (sources[shown][1] and _is_prose(sources[shown][0])):
            usual.add(sheets[0].names)
    return [shown for shown, sheets in read.items() if usual and sheets[0].names not in usual]


def _is_prose(path: Path) -> bool:
    text = _start_of(path, 8 * _START_BYTES)
    is_text = READERS.get(path.suffix.lower(), read_text) is read_text and "\0" not in text
    return is_text and not is_export(text) and not _ARFF.match(text) and not holds_rows(text)


def _start_of(path: Path, size: int) -> str:
    with path.open("rb") as file:
        return file.read(size).decode("utf-8-sig", "replace")


def find_files(paths: Paths) -> tuple[dict[Path, bool], list[str]]:
    """Each file once, with whether it was found in a folder, and notes on those passed over."""
    files: dict[str, tuple[Path, bool]] = {}
    others: list[Path] = []
    for path in (found for given in paths for found in _expand(os.fspath(given))):
        is_folder = path.is_dir()
        for file in _data_files(path, path, others) if is_folder else [path]:
            files.setdefault(os.path.realpath(file), (file, is_folder))
    if not files:
        raise DataError("no data was given. Name a file or a folder.")
    return dict(files.values()), _passed_over(others)


def _unpack(files: dict[Path, bool], stack: ExitStack, notes: list[str]) -> _Sources:
    """Take each archive for a folder of its name."""
    sources: _Sources = {}
    others: list[Path] = []
    for path, from_folder in files.items():
        if path.suffix.lower() != ".zip":
            sources[path] = path, from_folder
            continue
        folder = Path(stack.enter_context(TemporaryDirectory()))
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
                    raise ValueError("it holds over 2 GB")
                archive.extractall(folder)
        except Exception as error:  # Each codec, and each kind of bad name, has its own.
            raise DataError(
                f"{path} cannot be unpacked ({str(error)[:120]}). Export it again, or unpack it "
                "yourself and name the folder."
            ) from None
        for file in _data_files(folder, path, others):
            sources[path / file.relative_to(folder)] = file, True
    notes += _passed_over(others)
    return sources


def _passed_over(files: list[Path]) -> list[str]:
    return [f"Not data files: {listing(files)}."] if files else []


def _data_files(folder: Path, shown: Path, others: list[Path]) -> list[Path]:
    """The files to read. The rest go to `others`, as if the folder were called `shown`."""
    files = _walk(folder)
    known = [
        file
        for file in files
        if (file.suffix.lower() in READERS or file.suffix[1:].isdecimal())  # As in log.1
        and not is_document(file.name)
        and (file.parent.name != "meta" or file.parent == folder)  # Phyphox's.
    ]
    # Where the same name stands as text and in another format, one was saved from the other.
    is_text = {file: READERS.get(file.suffix.lower(), read_text) is read_text for file in known}
    texts = {file.with_suffix("") for file in known if is_text[file]}
    data = [file for file in known if is_text[file] or file.with_suffix("") not in texts]
    # An archive beside data files is likely to be a copy of them.
    data = data or [file for file in files if file.suffix.lower() == ".zip" and folder == shown]
    if not data:
        raise DataError(f"{shown} holds no data files (.csv, .txt, .log, .json, .xlsx).")
    rest = sorted({*files} - {*data}, key=_natural_order)
    others += [shown / file.relative_to(folder) for file in rest if file.name not in INDEX_FILES]
    return data


def _expand(given: str) -> list[Path]:
    if given == STDIN or os.path.exists(given):
        return [Path(given)]
    # Windows shells leave wildcards to the program.
    if found := glob.glob(given):
        return sorted(map(Path, found), key=_natural_order)
    raise DataError(f"{given}: there is no such file or folder. Check the path.")


def _walk(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders  # A link that leads back up would be walked for ever.
            if not name.startswith((".", "__")) and not here.is_relative_to((here / name).resolve())
        ]
        files += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """take2 comes before take10."""
    parts = re.findall(r"([^0-9]*)([0-9]*)", path.as_posix())
    return [(text, int(digits or -1)) for text, digits in parts]


def read_file(path: Path, request: ReadRequest, from_folder: bool) -> list[Sheet]:
    suffix = path.suffix.lower()
    reader = READERS.get(suffix)
    if not path.is_file():  # A pipe can be read only once.
        return read_text(path, request)
    text = _start_of(path, _START_BYTES)
    if is_model(text):
        raise NoReadings("this is a model, and data is needed here. Check the order of the files.")
    if suffix == ".hex":
        raise NoReadings("this is a program. In CreateAI, download the data samples instead.")
    if reader is read_workbook and not text.startswith(("PK\x03\x04", "\ufffd")):
        reader = None  # Some loggers call their text .xls.
    if reader is read_json or is_export(text):
        is_log = len(_JSON_LINE.findall(text)) > 1 or (not from_folder and _ONE_ROW.fullmatch(text))
        reader = read_text if is_log else read_json
    elif _ARFF.match(text):
        reader = read_arff
    elif not (reader and suffix) and len(_NO_TEXT.findall(text)) * 3 > len(text):
        raise NoReadings(
            "this is not UTF-8 text, a workbook or an export that is read. Save it as CSV UTF-8."
        )
    return (reader or read_text)(path, request)
