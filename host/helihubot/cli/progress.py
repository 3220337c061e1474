"""Shows that a long job is alive, and stays silent during a short one."""

import sys
import time

from helihubot.cli.output import say

_SILENT_S = 1.0
_REDRAW_S = 0.25


class Progress:
    """One line that rewrites itself on a terminal; elsewhere a line for each stage."""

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
