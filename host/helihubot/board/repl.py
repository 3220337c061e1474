"""MicroPython's REPL on an open port: stopping the board's program, and running code there."""

import copy
import os
import re
import time
from collections.abc import Callable

from mpremote.transport import TransportError

from helihubot.board.ports import Disconnected, Port
from helihubot.errors import BoardError

PROMPT = b">>> "
_RAW, _FRIENDLY, _INTERRUPT, _END = b"\x01", b"\x02", b"\x03", b"\x04"  # Ctrl-A to Ctrl-D
_RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n"

# A second Ctrl-C any sooner would cut short the clean-up of the program that the first stopped.
CLEAN_UP_S = 3.0
_HURRIED_S = 0.5  # After a reset, which loses a Ctrl-C and may soon come again.
_GIVE_UP_S = 5.0
_RETRY_S = 0.1
_RESET_WAIT_S = 30.0  # For the user to find the button.
_INSIST_S = 0.02  # A starting program heeds Ctrl-C only for a moment.
_BOOT_S = 10.0  # boot.py may wait for a network.
_QUICK_BOOT_S = 2.0
_REPLY_S = 5.0
_KEPT_BYTES = 1 << 16  # Of what a chatty program prints while it is being stopped.
# A board that nobody listened to keeps only the end of a traceback, so its title may be missing.
# One that names no file is only the prompt's answer to a line that was meant for the server.
_TRACEBACK = re.compile(r'(?:  File "[^<].*\n)+(?:[^>\n].*\n){1,3}?(?=MicroPython v|>>> )')


class RemoteError(BoardError):
    """Code raised an exception on the board. `cause` is the traceback's last line."""

    def __init__(self, traceback: str) -> None:
        self.cause = traceback.strip().rpartition("\n")[2]
        super().__init__(f"the board reported {self.cause}. Reset it, and try again.")


class Garbled(BoardError):
    """Bytes were lost or changed on the way, or the board reset. Starting over may succeed."""


def ignore(text: str) -> None:
    pass


def traceback_in(output: bytes) -> str | None:
    found = _TRACEBACK.findall(output.decode(errors="replace").replace("\r", ""))
    return found[-1].rstrip() if found else None


def exception_on(port: Port) -> str | None:
    """The traceback of the board's program, if the board has said nothing since that ended."""
    return traceback_in(port.recent) if port.recent.endswith(PROMPT) else None


def no_answer(port: Port, question: str, remedy: str) -> BoardError:
    said = port.recent.decode(errors="replace").splitlines()
    if not said:
        return BoardError(
            f"the board on {port.name} is silent: it does not answer. Close Thonny or any other "
            "program that uses the port, check that the board runs MicroPython, and reset it."
        )
    errors = [line for line in said if "Error" in line and "SyntaxError" not in line]
    return BoardError(
        f"the board on {port.name} prints, but does not answer {question} (it said "
        f"{(errors or said)[-1][:120]!r}). Check --baud and that it runs MicroPython, close "
        f"Thonny, and {remedy}."
    )


class _Wire:
    """The part of pyserial that mpremote calls, with bulk reads that never wait for ever."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self.unread = b""

    def write(self, data: bytes) -> None:
        self.port.write(data)

    def inWaiting(self) -> int:
        return len(self.unread)

    def read(self, count: int) -> bytes:
        deadline = time.monotonic() + _REPLY_S
        while len(self.unread) < count:
            if not self._fill(deadline):
                raise self.stalled()
        data, self.unread = self.unread[:count], self.unread[count:]
        return data

    def take_through(self, ending: bytes, timeout_s: float) -> bytes | None:
        deadline = time.monotonic() + timeout_s
        while ending not in self.unread:
            self.unread = self.unread[-_KEPT_BYTES:]
            if not self._fill(deadline):
                return None
        data, _, self.unread = self.unread.partition(ending)
        return data + ending

    def expect(self, ending: bytes, timeout_s: float = _REPLY_S) -> bytes:
        data = self.take_through(ending, timeout_s)
        if data is None:
            raise self.stalled()
        return data

    def stalled(self) -> Garbled:
        return Garbled(
            f"the board on {self.port.name} stopped answering. "
            "Check its cable and power, close Thonny, and try again."
        )

    def _fill(self, deadline: float) -> bool:
        if (left_s := deadline - time.monotonic()) > 0:
            self.unread += self.port.read(left_s)
        return left_s > 0


class Repl:
    """Stops the board's program, lets its clean-up run, and enters the raw REPL.

    Where Ctrl-C is not enough, it asks `notify` for a reset, and catches the board starting.
    `last_words` is what the program printed as it stopped.
    """

    def __init__(
        self, port: Port, notify: Callable[[str], None] | None = None, hurried: bool = False
    ) -> None:
        self._say, self._asks_for_reset = notify or ignore, bool(notify)
        self._wire = _Wire(port)
        # mpremote's raw paste, and its fallback for old firmware, over our reads. Its own go byte
        # by byte, nap between them, and print to stdout on a timeout.
        self._transport = copy.copy(port.transport)
        self._transport.serial = self._wire
        self._transport.read_until = lambda _, ending, **options: self._wire.expect(ending)
        self._boot_is_slow = self._boot_loops = False
        self.last_words = self._interrupt(hurried)

    def run(self, code: str, timeout_s: float = 30.0) -> str:
        """Run `code` to its end and return what it prints. Raises `RemoteError` if it raises."""
        try:
            self._transport.exec_raw_no_follow(code)
        except TransportError as error:
            raise Garbled(
                f"the board on {self._wire.port.name} answered out of turn. It may have reset, "
                "or another program has the port open: close Thonny, and try again."
            ) from error
        output = self._wire.expect(_END, timeout_s)[:-1].decode(errors="replace")
        traceback = self._wire.expect(_END)[:-1].decode(errors="replace")
        if traceback:
            raise RemoteError(traceback)
        return output

    def soft_reset(self) -> None:
        """Free the heap and forget imported modules. boot.py runs; main.py does not."""
        self._wire.expect(b">")
        self._wire.write(_END)
        self._wire.expect(b"soft reboot")
        if self._wire.take_through(_RAW_BANNER, _QUICK_BOOT_S):
            return
        if not self._boot_is_slow:
            self._boot_is_slow = True
            self._say("Waiting for the board's boot.py, which runs at each of a few resets ...")
        if not self._boot_loops:
            if self._wire.take_through(_RAW_BANNER, _BOOT_S):
                return
            self._boot_loops = True
            self._say(
                "boot.py does not end, so it is stopped each time. While it loops, the board "
                "never starts main.py by itself: move the loop there."
            )
        self._interrupt()

    def leave(self) -> None:
        """Go back to the ordinary prompt, with the program stopped."""
        self._wire.write(_FRIENDLY)
        self._wire.expect(PROMPT)

    def restart(self) -> bytes:
        """Soft-reset into main.py. Returns the output that has arrived so far."""
        return self._start(_END, b"soft reboot\r\n")

    def start(self, line: bytes) -> bytes:
        """Run `line` in the place of main.py."""
        return self._start(line + b"\r", line + b"\r\n")

    def _start(self, keys: bytes, echo: bytes) -> bytes:
        self.leave()
        self._wire.write(keys)
        self._wire.expect(echo)
        self._wire.port.recent = self._wire.unread
        return self._wire.unread

    def _interrupt(self, hurried: bool = False) -> bytes:
        said = self._ctrl_c(_HURRIED_S if hurried else CLEAN_UP_S) or self._catch_after_reset()
        if not said:
            remedy = "see that its program lets KeyboardInterrupt through"
            raise no_answer(self._wire.port, "Ctrl-C", remedy)
        # Each retry may still bring a banner. All of them come before the answer to this.
        token = os.urandom(4).hex().encode()
        self._wire.write(b"print('%s')" % token + _END)
        self._wire.expect(token + b"\r\n" + _END + _END)
        return said.removesuffix(_RAW_BANNER)

    def _ctrl_c(self, clean_up_s: float) -> bytes | None:
        # No line end is sent: it would run whatever is half typed at the prompt.
        start = time.monotonic()
        self._wire.write(_INTERRUPT + _RAW)
        while not (said := self._wire.take_through(_RAW_BANNER, _RETRY_S)):
            if (waited_s := time.monotonic() - start) >= _GIVE_UP_S:
                break
            # A dying program may swallow the key; a booting board or a bare `except`, Ctrl-C.
            self._wire.write(_RAW if waited_s < clean_up_s else _INTERRUPT * 2 + _RAW)
        return said

    def _catch_after_reset(self) -> bytes | None:
        if not self._asks_for_reset:
            return None
        self._say(
            "The board's prompt does not come up. Press its reset button now (not BOOT), and "
            f"again if nothing happens. Trying for {_RESET_WAIT_S:.0f} seconds ..."
        )
        deadline = time.monotonic() + _RESET_WAIT_S
        while time.monotonic() < deadline:
            try:
                self._wire.write(_INTERRUPT + _RAW)
                if said := self._wire.take_through(_RAW_BANNER, _INSIST_S):
                    return said
            except Disconnected:  # A board with USB of its own leaves the bus as it resets.
                if not self._wire.port.reopen(deadline - time.monotonic()):
                    raise
        return None
