"""The board's files, seen from the laptop. firmware/install/installer.py is the other half."""

import base64
import posixpath
import re
import zlib
from pathlib import Path
from typing import Any

from helihubot.board.flash.bundle import digest
from helihubot.board.flash.calls import Caller
from helihubot.board.flash.suitability import EXPORTS, survey
from helihubot.board.repl import RemoteError
from helihubot.errors import BoardError
from helihubot.files import write_file

_CHUNK_BYTES = 1536  # Few round trips, yet small enough to compile on an ESP8266.
_WINDOW_BITS = 10  # The board allocates this window to unpack a chunk.
_ENOSPC = re.compile(r"^OSError\W.*\b(28|ENOSPC)\b")
_EACCES = re.compile(r"^OSError\W.*\b(13|EACCES)\b")
_DISK_FULL = (
    "the board's filesystem is full",
    "Delete files on the board, or train a smaller model (--units, --sensors).",
)
HEAP_FULL = (
    "the model is too large for the board's memory",
    f"Train a smaller one (--units, --window, --sensors), or load less in boot.py. {EXPORTS}",
)


class Refusal(BoardError):
    """The new files cannot go on the board, which is as it was."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}")
        self.cause, self.remedy = cause, remedy


class NoRoom(Refusal):
    """The board lacks space or memory."""


class Filesystem:
    """Of a board that suits the module. Paths are absolute; main.py belongs in `root`."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        board = survey(caller)
        self.root, self.search_path, self.target = str(board.root), board.search_path, board.target
        self._inflates = board.inflates

    def path(self, *parts: str) -> str:
        return posixpath.join(self.root, *parts)

    def call(self, function: str, *arguments: object, helper: str = "installer.py") -> Any:
        try:
            return self._caller.call(helper, function, *arguments)
        except RemoteError as error:
            # When a folder cannot grow, FAT says that access is denied.
            denied = _EACCES.search(error.cause)
            if _ENOSPC.search(error.cause) or (denied and not self.call("free_bytes")):
                raise NoRoom(*_DISK_FULL) from error
            if error.cause.startswith("MemoryError"):
                raise NoRoom(*HEAP_FULL) from error
            raise

    def names(self, folder: str) -> list[str]:
        return list(self.call("names", folder))

    def is_folder(self, path: str) -> bool:
        return bool(self.call("is_folder", path))

    def make_folder(self, path: str) -> None:
        self.call("make_folder", path)

    def remove(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        self.call("remove", path)

    def rename(self, old: str, new: str) -> None:
        self.call("rename", old, new)

    def digest(self, path: str) -> str | None:
        """None where there is no such file."""
        found: str | None = self.call("digest", path)
        return digest(self.read(path)) if found == "" else found  # "": it has no hashlib.

    def read(self, path: str) -> bytes:
        content = bytearray()
        while True:
            chunk = base64.b64decode(self.call("read", path, len(content), _CHUNK_BYTES))
            content += chunk
            if len(chunk) < _CHUNK_BYTES:
                return bytes(content)

    def back_up(self, path: str, folder: Path) -> Path:
        """Copy a file to the laptop, named after its content: it overwrites no different one."""
        content = self.read(path)
        stem, suffix = posixpath.splitext(posixpath.basename(path))
        copy = folder / f"{stem}-{digest(content)[:8]}{suffix}"
        folder.mkdir(parents=True, exist_ok=True)
        write_file(copy, content)
        return copy

    def write(self, path: str, content: bytes) -> int:
        """Write in place and check the result, unless it is there already. Returns bytes sent."""
        if self.digest(path) == digest(content):
            return 0
        try:
            for start in range(0, len(content) or 1, _CHUNK_BYTES):
                chunk = content[start : start + _CHUNK_BYTES]
                if self._inflates:  # Native code shrinks to under half.
                    packer = zlib.compressobj(9, wbits=_WINDOW_BITS)
                    chunk = packer.compress(chunk) + packer.flush()
                if not self.call("write", path, start, base64.b64encode(chunk)):
                    raise NoRoom(*_DISK_FULL)
            if self.digest(path) == digest(content):
                return len(content)
            reason = "it differs from what was sent"
        except RemoteError as error:
            reason = error.cause
        raise BoardError(f"could not write {path} ({reason}). Check the power, and flash again.")
