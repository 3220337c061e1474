"""Serves the line protocol on USB or a UART: in a loop of its own, polled, or under asyncio.

Only plain readings are answered here. All else is imported when it first comes, to spare the heap.
"""

import sys
import time
from array import array

from helihubot.shared.perceptron_fixed import refuse
from helihubot.shared.perceptron_line import (
    MAX_LINE,
    NO_MEMORY,
    NOISE,
    OVERSIZED,
    parse,
    plain_layout,
    wire_text,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from perceptron import Model

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_UART_RX_BYTES = const(64)
_USB_RX_BYTES = const(256)
_BYTES_A_VALUE = const(11)
_NO_END = const(9999)

_LF = const(10)
_CR = const(13)
_PLUS = const(43)
_ZERO = const(48)
_NINE = const(57)
_LETTER_N = const(78)


def unbuffered(stream: "Any") -> "Any":
    """The bytes behind sys.stdin or sys.stdout. Only CPython puts a buffer in between."""
    return getattr(stream.buffer, "raw", stream.buffer)


class Responder:
    """What the board says to each line. It knows nothing of ports.

    `room` is how many bytes the receiver holds. `listener` hears of every classified reading.
    """

    is_native = False  # Then `parse` also reads a str, which ends in a byte 0.

    def __init__(self, model: "Model", imported: "Any", room: int) -> None:
        if not Responder.is_native and (native := model.native("parse")):
            globals()["parse"], Responder.is_native = native[0], True  # The plain one is freed.
        self.model, self.imported, self.room = model, imported, room
        self.listener: "Callable[[Any], object] | None" = None
        self.parse = parse
        self.plain = array("i", plain_layout(model.places))
        # A sender keeps to its spelling, so that of the latest readings is tried first.
        self.layout, self.lead = self.plain, -1  # `lead` is the first byte of its first name.
        self.fixed = model.encoded[:]
        texts = [wire_text(text) + b"\r\n" for text in model.labels + ("wait", "unknown")]
        self.texts: "list[bytes]" = model.answers.Lines(model, texts) if model.outputs else texts
        self.expected = 0  # The next frame's number.
        self.requests: "Any" = None
        self.speller: "Any" = None

    def answer(self, line: bytearray) -> "bytes | bytearray":
        """The whole line to send back to `line`, which ends in LF. It is empty for a blank one."""
        if line[0] == _LETTER_N and _ZERO <= line[1] <= _NINE:
            return self._requests().answer_frame(line)  # type: ignore[no-any-return]
        return self.answer_unframed(line)

    def answer_unframed(self, line: bytearray) -> bytes:
        text = self.answer_text(line, 0, len(line) - 1)
        if self.expected and text in self.texts:
            self.expected = 0  # A plain reading has entered the window, which ends a numbered run.
        return text

    def answer_text(self, line: "Any", start: int, end: int) -> bytes:
        if (self.parse)(line, start, line[start], end, self.layout, self.fixed):
            text: bytes = (b"" + line[start:end]).strip()  # Far quicker than bytes().
            if not text:
                return text
            reply: bytes = b""
            if text[:1] in b"?!" or text == b"hello" or text.startswith(b"describe"):
                reply = self._requests().answer(text)
            reply = reply or self.read(text)
            if reply:
                return reply
        return self.classify()

    def classify(self) -> bytes:
        index = (self.model.score)(self.fixed)
        if self.listener:
            self.listener(self.model.answers[index])
        return self.texts[index]

    def problem_in(self, text: bytes) -> int:
        """`parse`, into `fixed`."""
        line: "Any" = text + b"\n"
        return self.parse(line, 0, line[0], len(text), self.plain, self.fixed)

    def read(self, text: bytes) -> bytes:
        """Readings in any spelling into `fixed`. Returns the error, if there is one."""
        problem = self.problem_in(text)
        self.layout, self.lead = self.plain, -1
        if problem > OVERSIZED:
            self.speller = self.speller or self.imported("perceptron_spellings").Speller(self)
            try:
                problem = self.speller.read(text)
            except ValueError as error:
                return self.speller.error(text, error.args[0])  # type: ignore[no-any-return]
        if problem:
            refuse(self.fixed)
        return b""

    def _requests(self) -> "Any":
        self.requests = self.requests or self.imported("perceptron_requests").Requests(self)
        return self.requests


class Server:
    """`rx_bytes` is the receiver's buffer, to which the laptop paces itself.

    `on_change(label)` is called once a new answer has come `debounce` times in a row, and with
    None at once on an unknown, on a line that cannot be read, and when the sender falls silent.
    """

    def __init__(
        self,
        model: "Model",
        imported: "Any",
        debouncer: "Any",
        uart: "Any" = None,
        rx_bytes: int = 0,
        on_change: "Callable[[Any], object] | None" = None,
        debounce: int = 1,
    ) -> None:
        self.model = model
        self._uart, self._on_change = uart, on_change
        repeats = not (model.outputs or "detector" in model.stages)  # Numbers and events do not.
        self._debouncer = on_change and debouncer(debounce if repeats else 1, on_change)
        rx_bytes = rx_bytes or (_UART_RX_BYTES if uart else _USB_RX_BYTES)
        self._responder = Responder(model, imported, rx_bytes - 1)
        self._poller: "Any" = None

    def run(self) -> None:
        """Answer until Ctrl-C."""
        if self._uart or self._on_change:  # A blocked write must not hold up the callback.
            while True:
                if not self.poll():
                    time.sleep_ms(1)
        _serve_usb(self._responder)

    async def run_async(self) -> None:
        import asyncio

        while True:
            await asyncio.sleep_ms(0 if self.poll() else 1)

    def poll(self) -> int:
        """Answer the lines that have arrived, without waiting. Return how many held readings."""
        if not self._poller:
            module = self._responder.imported("perceptron_poller")
            self._poller = module.Poller(self._responder, self._uart, self._debouncer)
        return self._poller.poll()  # type: ignore[no-any-return]

    def restart(self) -> None:
        """Forget the window's readings and the callback's label, as after a gap in the readings."""
        self.model.restart()
        if self._debouncer:
            self._debouncer.update(None)


def _limit(layout: "array[int]") -> int:
    """How many bytes of a line to read at once. Room for more would take longer to find."""
    return min(MAX_LINE - 2, max(_USB_RX_BYTES, _BYTES_A_VALUE * layout[0] + len(layout)))


def _serve_usb(responder: Responder) -> None:
    """One long loop over locals, since a call or an attribute costs as much as reading a value."""
    stdin = unbuffered(sys.stdin)
    readinto, read_frame = stdin.readinto, stdin.readline
    write = unbuffered(sys.stdout).write
    parse, fixed = responder.parse, responder.fixed
    classify, texts = responder.model.classify_fixed, responder.texts
    is_native = responder.is_native
    # A board's text stdin is the one quick reader that stops at CR as well as LF. A PC's does
    # not. It loses all that it read if that is not UTF-8, so noise is kept away from it.
    read_text: "Any" = None if hasattr(sys.stdin, "fileno") else sys.stdin.readline
    layout, lead, limit = responder.layout, responder.lead, _limit(responder.layout)
    # One buffer serves every line: finding room for a new one can take as long as parsing.
    line, byte = bytearray(1), bytearray(1)
    gatherer = None
    may_be_in_run = True
    while readinto(line):
        first = line[0]
        try:
            if (_PLUS <= first <= _NINE or first == lead) and read_text:  # The start of readings.
                rest = read_text(limit)
                # Room for a line is sought from the heap's first gap on, however small that is.
                _ = (rest,)  # This fills one, so the search is sooner short after a collection.
                if is_native and not parse(rest, -1, first, _NO_END, layout, fixed):
                    if may_be_in_run:  # A plain reading ends a numbered run.
                        responder.expected = 0
                        may_be_in_run = False
                    write(texts[classify(fixed)])
                    continue
                line += rest
            elif first == _LF or first == _CR:  # noqa: SIM109  `in` is slower.
                continue
            elif first == _LETTER_N and readinto(byte):
                line += byte
                if _ZERO <= byte[0] <= _NINE:  # A frame ends in LF, so the quickest reader will do.
                    line += read_frame(limit)
                    if responder.requests and line[-1] == _LF and line[-2] != _CR:
                        write(responder.requests.answer_frame(line))
                        line[1:] = b""
                        may_be_in_run = True
                        continue
            if line[-1] == _LF and line[-2] != _CR:
                write(responder.answer(line))
            else:
                if not gatherer:
                    gatherer = responder.imported("perceptron_poller").Gatherer(responder, write)
                gatherer.finish_line(bytearray(line), readinto)
        except UnicodeError:
            write(NOISE)
        except MemoryError:  # Frames may add up to a long line.
            write(NO_MEMORY)
        layout, lead, limit = responder.layout, responder.lead, _limit(responder.layout)
        line[1:] = b""
        may_be_in_run = True
