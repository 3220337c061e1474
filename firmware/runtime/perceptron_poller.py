"""Lines that arrive in pieces: long or odd ones, and all that a server reads without waiting."""

import sys
import time

from helihubot.shared.perceptron_line import MAX_LINE, NO_MEMORY, NOISE, TOO_LONG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from perceptron_server import Responder
    from perceptron_steady import Debouncer

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

# So that a flood of input cannot keep `poll` from returning.
_PIECE_BYTES = const(256)

_LF = const(10)
_CR = const(13)
_FIRST_NEVER_IN_UTF8 = const(0xF5)

# A label lapses after a silence of ten times the sender's last interval, and at least a second.
_SILENT_INTERVALS = const(10)
_LEAST_SILENCE_MS = const(1000)
_GROWTH = const(4)  # At most, so that one long gap does not pass for the sender's rate.


class Gatherer:
    """Joins pieces into lines, and has `send` take the answer to each."""

    def __init__(self, responder: "Responder", send: "Any") -> None:
        self._responder = responder
        self._send = send
        self._line = bytearray()
        self._refusal = b""  # The answer to a line that is being discarded.

    def take_in(self, data: bytes) -> None:
        pieces = data.replace(b"\r", b"\n").split(b"\n")
        for index, piece in enumerate(pieces):
            if piece and not self._refusal:
                self._refusal = self._extend_line(piece)
                if self._refusal:
                    self._line = bytearray()
            if index + 1 < len(pieces) and (self._line or self._refusal):
                self._send(self._end_line())

    def finish_line(self, data: bytearray, readinto: "Any") -> None:
        """Wait for the rest of the line that starts with `data`."""
        byte = bytearray(1)
        while data[-1] != _LF and data[-1] != _CR and readinto(byte):
            if len(data) >= _PIECE_BYTES:
                self.take_in(b"" + data)
                data = bytearray()
            data.extend(byte)
        self.take_in(b"" + data)

    def _extend_line(self, piece: bytes) -> bytes:
        """Returns the error, if the line is not worth keeping or cannot be kept."""
        length = len(self._line) + len(piece)
        if length > MAX_LINE:
            return TOO_LONG
        if length > _PIECE_BYTES and max(piece) >= _FIRST_NEVER_IN_UTF8:
            return NOISE  # The robot needs the heap more.
        try:
            self._line.extend(piece)
            if length > _PIECE_BYTES:
                bytearray(4 * _PIECE_BYTES)  # There must be room left to read the next piece.
        except MemoryError:
            return NO_MEMORY
        return b""

    def _end_line(self) -> "bytes | bytearray":
        line, refusal = self._line, self._refusal
        self._line, self._refusal = bytearray(), b""
        try:
            line.append(_LF)
            return refusal or self._responder.answer(line)
        except MemoryError:
            return NO_MEMORY


class Poller:
    """Reads what has arrived on USB or `uart`, and waits for neither input nor output."""

    def __init__(self, responder: "Responder", uart: "Any", debouncer: "Debouncer | None") -> None:
        from perceptron_outbox import Outbox, usb_outbox

        self._responder, self._debouncer = responder, debouncer
        self._is_fed = False  # Whether the window has taken a reading since the last silence.
        self._has_events = "detector" in responder.model.stages
        self._heard_ms, self._patience_ms = time.ticks_ms(), _LEAST_SILENCE_MS
        self._uart = uart
        self._outbox = Outbox(uart.write) if uart else usb_outbox()
        self._gatherer = Gatherer(responder, self._send)
        self._answered = 0
        responder.listener = self._hear
        if not uart:
            import select

            self._byte = bytearray(1)
            self._poller = select.poll()
            self._poller.register(sys.stdin.buffer, select.POLLIN)

    def poll(self) -> int:
        self._outbox.flush()
        self._answered = 0
        data = self._read_uart() if self._uart else self._read_usb()
        if data:
            self._gatherer.take_in(data)
        silence_ms = time.ticks_diff(now_ms := time.ticks_ms(), self._heard_ms)
        if self._answered:
            patience_ms = min(_SILENT_INTERVALS * silence_ms, _GROWTH * self._patience_ms)
            self._heard_ms, self._patience_ms = now_ms, max(patience_ms, _LEAST_SILENCE_MS)
        elif silence_ms > self._patience_ms:
            self._tell(None)
            if self._is_fed and not self._responder.expected:  # A numbered run has no gaps.
                self._responder.model.restart()
            self._is_fed = False
        return self._answered

    def _hear(self, label: "Any") -> None:
        self._answered += 1
        self._is_fed = True
        self._tell(label)

    def _tell(self, label: "Any") -> None:
        if self._debouncer and self._debouncer.update(label) is not None and self._has_events:
            self._debouncer.label = ()  # An event does not stand: the same again is a change.

    def _send(self, reply: bytes) -> None:
        if reply[:7] == b"error: ":  # Perhaps a dead sensor, so the last label no longer holds.
            self._tell(None)
        self._outbox.send(reply)

    def _read_uart(self) -> "bytes | None":
        waiting = self._uart.any()
        return self._uart.read(min(waiting, _PIECE_BYTES)) if waiting else None

    def _read_usb(self) -> bytes:
        # Polling promises one byte, and asking for more would wait for them.
        usb: "Any" = sys.stdin.buffer
        poll, readinto, byte = self._poller.poll, usb.readinto, self._byte
        data = bytearray()
        while len(data) < _PIECE_BYTES and poll(0) and readinto(byte):
            data.extend(byte)
        return b"" + data
