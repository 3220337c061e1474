"""The terminal that a command runs in: messages and progress on stderr, and requests to stop."""

import signal
import sys
import time
from collections.abc import Callable

from helihubot.text import printable

_SILENT_S = 1.0
_REDRAW_S = 0.25


def say(message: str) -> None:
    """Tell the user something that is not the command's result."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class Progress:
    """Once a job has run a while: a line that rewrites itself or, off a terminal, one a stage."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._due = self._started + _SILENT_S
        self._shown = ""

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown and sys.stderr.isatty():
            self._draw("")

    def show(self, stage: str) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        if sys.stderr.isatty():
            self._due = now + _REDRAW_S
            self._draw(f"{stage} ({now - self._started:.0f} s)")
        elif stage != self._shown:
            self._shown = stage
            say(f"{stage}...")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{len(self._shown)}}\r", end="", file=sys.stderr, flush=True)
        self._shown = line


def _interrupt() -> None:
    raise KeyboardInterrupt


def on_stop(action: Callable[[], object] = _interrupt) -> None:
    """From now on, run `action` at each request to stop. Under `nohup` a hang-up is none."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda *_: action())
