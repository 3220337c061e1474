"""Ending in good order when asked to by something other than Ctrl-C."""

import signal
from collections.abc import Callable


def _interrupt() -> None:
    raise KeyboardInterrupt


def on_termination(action: Callable[[], object] = _interrupt) -> None:
    """Run `action` at `kill`, and when the terminal goes away, unless `nohup` says to carry on."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: action())
