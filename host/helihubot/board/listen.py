"""Whole lines from a port, without ever writing to it."""

from typing import TYPE_CHECKING

from helihubot.data.grammar import LONGEST_LINE

if TYPE_CHECKING:
    from helihubot.board.ports import Port


class Listener:
    """Make a new one after each reconnection.

    What arrives before the first line end may be the tail of a line: 12,3 of 512,3. Nothing tells
    the two apart, so it is dropped, unless the caller knows where a line started and passes all
    that has arrived since as `from_line_start`.
    """

    def __init__(self, port: "Port", from_line_start: bytes | None = None) -> None:
        self._port = port
        self._unread = from_line_start or b""
        self._piece = b""
        self._piece_is_cut = from_line_start is None
        self._after_return = False
        self.bytes_seen = 0

    def lines(self, timeout_s: float) -> list[str]:
        """The lines that are complete by now, waiting at most `timeout_s` for more bytes."""
        data, self._unread = self._unread or self._port.read(timeout_s), b""
        if not data:
            return []
        self.bytes_seen += len(data)
        # A line is given out at its CR, so the LF of a CRLF may come with the next read.
        if self._after_return:
            data, self._after_return = data.removeprefix(b"\n"), False
        self._after_return = data.endswith(b"\r")
        data = self._piece + data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, self._piece = data.split(b"\n")
        if lines and self._piece_is_cut:
            lines, self._piece_is_cut = lines[1:], False
        if len(self._piece) > LONGEST_LINE:
            self._piece, self._piece_is_cut = b"", True
        return [line.decode(errors="replace") for line in lines if len(line) <= LONGEST_LINE]
