"""Recognises files, and writes them: whole or not at all, and never over what the user made."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from helihubot.errors import HelihubotError

# Whether a file's content is an earlier version of what is about to be written.
Recogniser = Callable[[bytes], object]
# More than any model, report or module of ours, and quick to read from a huge recording.
_RECOGNISED_BYTES = 32 * 2**20


def sha256_of(path: Path) -> str:
    """Empty for a pipe, which cannot be read again."""
    if not path.is_file():
        return ""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def check_writable(
    path: str | os.PathLike[str], is_ours: Recogniser | None, content: bytes = b""
) -> None:
    """A file may be replaced if it is empty, holds `content` already, or `is_ours` knows it."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise HelihubotError(f"cannot write {path}: its folder does not exist. Create it.")
    if not target.exists():
        return
    if not target.is_file():
        what = "a folder" if target.is_dir() else "not an ordinary file"
        raise HelihubotError(f"{path} is {what}. Name a file to write.")
    with target.open("rb") as file:
        old = file.read(max(_RECOGNISED_BYTES, len(content) + 1))
    if old and old != content and not (is_ours and is_ours(old)):
        raise HelihubotError(
            f"{path} exists already and holds something else, so it stays as it is. "
            "Choose another name, or move or delete it first."
        )


def write_file(
    path: str | os.PathLike[str], content: bytes, is_ours: Recogniser | None = None
) -> None:
    """A crash or Ctrl-C leaves the old content or the new, never a part."""
    check_writable(path, is_ours, content)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_folder(
    folder: str | os.PathLike[str], files: Mapping[str, bytes], is_ours: Recogniser | None = None
) -> list[Path]:
    """Write all of `files` or, if one would replace the user's, none."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = {Path(folder, name): content for name, content in files.items()}
    for path, content in paths.items():
        check_writable(path, is_ours, content)
    for path, content in paths.items():
        write_file(path, content, is_ours)
    return list(paths)
