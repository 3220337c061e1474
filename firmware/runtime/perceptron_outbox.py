"""Output that never stalls the robot, on a slow link or when the laptop stops reading."""

import sys
from time import ticks_diff, ticks_us

from helihubot.shared.perceptron_line import PACKET_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

MAX_WAITING = const(512)

# A REPL on a UART always claims room, and blocks once its 128 bytes are full. At 115,200 baud:
_BYTE_US = const(88)
_BUFFER_US = const(128 * _BYTE_US)
_TELLING_US = const(2000)  # A shorter wait cannot be told from the work of writing.
_SLOW = const(2)  # So many writes must have blocked, since an interrupt may hold up one.
_FAST = const(-1)
_ALWAYS_UART = ("ESP32", "ESP8266")  # Their successors may have a UART, USB or both.


class Outbox:
    """Lines wait here until `write` takes them. When too many wait, new ones are dropped."""

    def __init__(self, write: "Callable[[bytes], int | None]") -> None:
        self._write = write
        self.waiting = b""

    def send(self, line: "bytes | bytearray") -> None:
        if len(self.waiting) < MAX_WAITING:
            self.waiting += line
        self.flush()

    def flush(self) -> None:
        if self.waiting:
            self.waiting = self.waiting[self._write(self.waiting) or 0 :]


class UsbOutbox(Outbox):
    """The outbox of stdout. It finds out whether a UART is behind that, and then keeps its pace."""

    def __init__(self) -> None:
        import select

        super().__init__(self._write_some)
        self.put: "Any" = sys.stdout.buffer.write
        poller: "Any" = select.poll()
        poller.register(sys.stdout.buffer, select.POLLOUT)
        self.poll = poller.ipoll  # It makes no list.
        self._tells_when_full = False
        self._step = PACKET_BYTES
        chip = getattr(sys.implementation, "_machine", "").split(" ")[-1]
        # The bits that padding clears in a line's length. 0 where a UART is paced.
        self.mask = 0 if chip in _ALWAYS_UART else PACKET_BYTES - 1
        self.takes_packets = False  # Whether `poll` and `put` are all that whole packets need.
        self._blocked = 0
        # How long a UART would have had left to send, at this time.
        self._busy_us, self._at_us = 0, ticks_us()

    def send(self, line: "bytes | bytearray") -> None:
        if len(line) % PACKET_BYTES:
            self._step = 1
        Outbox.send(self, line)
        self.takes_packets = self._blocked == _FAST and self._step > 1 and self._tells_when_full

    def _write_some(self, data: bytes) -> int:
        if self._blocked == _FAST:
            return self._write_while_room(data, 0, len(data))
        sent = 0
        while sent < len(data):
            began = ticks_us()
            idle_us = ticks_diff(began, self._at_us)
            busy_us = self._busy_us - idle_us if 0 <= idle_us < self._busy_us else 0
            if not self.mask:
                end = min(len(data), sent + (_BUFFER_US - busy_us) // _BYTE_US)
                count = self.put(data[sent:end]) if end > sent else 0
                self._busy_us, self._at_us = busy_us + count * _BYTE_US, ticks_us()
                return sent + count
            count = self._write_while_room(data, sent, min(len(data), sent + PACKET_BYTES)) - sent
            sent += count
            self._busy_us, self._at_us = busy_us + count * _BYTE_US, began
            wait_us = self._busy_us - _BUFFER_US
            if wait_us > _TELLING_US:
                if ticks_diff(ticks_us(), began) > wait_us // 2:
                    self._blocked += 1
                    if self._blocked == _SLOW:
                        self.mask = 0
                    break
                self._blocked = _FAST
                return self._write_while_room(data, sent, len(data))
            if not count:
                break
        return sent

    def _write_while_room(self, data: "bytes | bytearray", at: int, end: int) -> int:
        poll, put, step = self.poll, self.put, self._step
        while at < end:
            for _ in poll(0):
                self._tells_when_full = True
                break
            else:
                if self._tells_when_full:  # Ports that never report room never wait for a reader.
                    break
            put(data, at, step)  # MicroPython's streams take an offset and a length.
            at += step
        return at


_shared: "list[UsbOutbox]" = []


def usb_outbox() -> UsbOutbox:
    """Reporter and server share it, so that their lines neither mix nor add up to a stall."""
    if not _shared:
        _shared.append(UsbOutbox())
    return _shared[0]
