"""Bytes to lines, as they arrive from a port or a pipe."""

import os
import queue
import tempfile
import threading
import time
from collections import deque
from typing import Protocol

from helihubot.data.formats.text_fields import LONGEST_LINE

_MOST_PARTIAL_BYTES = 2**20  # A wrong baud rate may never give a line end.
# A Pico keeps the last 256 bytes that nobody read and a pyboard 1,024, however old they are.
# They come some 16 ms after the port opens.
_BACKLOG_S = 0.1
_CHUNK_BYTES, _MOST_CHUNKS = 2**16, 1024  # What a pipe holds, and 64 MB in all.
# `cat` is done by then, and a live source has hardly been kept waiting.
_WHOLE_WITHIN_S = 0.3


class LineSplitter:
    """A line ends at LF, CRLF or a lone CR. One that never ends loses its middle."""

    def __init__(self) -> None:
        self.partial = b""
        self._after_return = False

    def split(self, data: bytes) -> list[bytes]:
        """The lines that `data` completes, without their ends."""
        if not data:
            return []
        # A line is given out at its CR, so the LF of a CRLF may come with the next read.
        fresh = data.removeprefix(b"\n") if self._after_return else data
        self._after_return = data.endswith(b"\r")
        lines = fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        lines[0] = self.partial[:_MOST_PARTIAL_BYTES] + lines[0]
        self.partial = lines.pop()
        return lines

    def flush(self) -> list[bytes]:
        """End the line that has begun, if one has."""
        line, self.partial = self.partial, b""
        return [line] if line else []


class Readable(Protocol):
    def read(self, timeout_s: float) -> bytes: ...


class Listener:
    """Gives the lines that a board printed after it was made. Make a new one after reconnecting.

    It waits out the board's backlog. What arrives before the first line end may be the tail of a
    line: 12,3 of 512,3. Both are dropped, unless the caller knows where a fresh line started and
    passes all that has arrived since as `from_line_start`.
    """

    def __init__(self, port: Readable, from_line_start: bytes | None = None) -> None:
        self._port, self._splitter = port, LineSplitter()
        self._unread = from_line_start or b""
        self._line_is_cut = from_line_start is None
        self.bytes_seen = 0
        if from_line_start is None:
            deadline = time.monotonic() + _BACKLOG_S
            while (left_s := deadline - time.monotonic()) > 0:
                self.lines(left_s)
            self.lines(0)  # A busy laptop may have slept through it all.
            self._line_is_cut |= bool(self._splitter.partial)
            self.bytes_seen = 0

    def lines(self, timeout_s: float) -> list[str]:
        """The lines that are complete by now, waiting at most `timeout_s` for more bytes."""
        data, self._unread = self._unread or self._port.read(timeout_s), b""
        self.bytes_seen += len(data)
        lines = self._splitter.split(data)
        if lines and self._line_is_cut:
            lines, self._line_is_cut = lines[1:], False
        return [line.decode(errors="replace") for line in lines if len(line) <= LONGEST_LINE]


class Pipe:
    """Reads ahead on a file descriptor, since Windows cannot ask a pipe whether it has more."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._splitter = descriptor, LineSplitter()
        self._chunks: queue.Queue[bytes] = queue.Queue(_MOST_CHUNKS)
        self._ended = threading.Event()
        self._lines: deque[bytes] = deque()
        threading.Thread(target=self._read, daemon=True).start()

    def becomes_file(self) -> bool:
        """If all of the input comes at once, put it back on the descriptor as a file."""
        while self._chunks.empty():
            time.sleep(0.005)
        if os.isatty(self._descriptor) or not self._ended.wait(_WHOLE_WITHIN_S):
            return False
        with tempfile.TemporaryFile() as file:
            file.writelines(iter(self._chunks.get, b""))
            file.seek(0)
            os.dup2(file.fileno(), self._descriptor)
        return True

    def line(self, timeout_s: float) -> str | None:
        """The next line, or None if there is none yet. Raises EOFError after the last."""
        while not self._lines:
            if self._ended.is_set() and self._chunks.empty():
                raise EOFError
            try:
                chunk = self._chunks.get(timeout=timeout_s)
            except queue.Empty:
                return None
            self._lines += self._splitter.split(chunk) if chunk else self._splitter.flush()
        return self._lines.popleft().decode("utf-8-sig", "replace")

    def _read(self) -> None:
        while chunk := os.read(self._descriptor, _CHUNK_BYTES):
            self._chunks.put(chunk)
        self._chunks.put(b"")
        self._ended.set()
