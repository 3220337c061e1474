"""What a model file keeps of the command that trained it."""

import argparse
import hashlib
import os
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from helihubot.data.table import Table

_OUTPUTS = ("output", "report", "details", "json")  # These do not change the model.
_MOST_FILES = 10_000  # A megabyte of names and hashes. The others share one hash.
_BLOCK_BYTES = 2**20


def typed_options(args: argparse.Namespace) -> Iterator[str]:
    """The options that shape the model, as they were typed."""
    words = takewhile(lambda word: word != "--", args.words)
    for word in words:
        if word.startswith("--"):
            name = word[2:].partition("=")[0].replace("-", "_")
            whole = "=" in word or isinstance(getattr(args, name, None), bool)
            option = [word] if whole else [word, next(words)]
            yield from option if name not in _OUTPUTS else ()


def data_provenance(args: argparse.Namespace, table: "Table") -> dict[str, Any]:
    """The `data` and `files` of a `Provenance`, without the folders that they lie in."""
    from helihubot.data.folders import find_files
    from helihubot.model.parameters import Entry

    paths = [Path(name) for name in args.data]
    # The nearest folder stays where it is the label, or tells two files apart.
    labels = args.label_from == "folder" or all(x.parent.name in table.classes for x in paths)
    depth = 1 + (labels or len({x.name for x in paths}) < len({*paths}))

    def short(path: Path, given: Path) -> str:
        parts = path.parts[max(len(given.parts) - depth, bool(given.anchor)) :]
        return Path(*parts).as_posix()

    found = {file: short(file, given) for given in paths for file in find_files([given])[0]}
    files = [Entry(name, digest) for file, name in found.items() if (digest := _sha256(file))]
    if rest := files[_MOST_FILES:]:
        digest = hashlib.sha256("".join(x.value for x in rest).encode()).hexdigest()
        files[_MOST_FILES:] = [Entry(f"{len(rest):,} more", digest)]
    return {"data": tuple(short(x, x) for x in paths), "files": tuple(files)}


def _sha256(path: Path) -> str:
    """Empty for a pipe, which cannot be read again, and for a model that lies among the data."""
    from helihubot.model.model_file import is_model

    if not os.path.isfile(path):
        return ""
    with path.open("rb") as file:
        if is_model(block := file.read(_BLOCK_BYTES)):
            return ""
        digest = hashlib.sha256(block)
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
