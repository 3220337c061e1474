"""Keeps a robot's loop steady: its answers from flickering, and its readings at one rate."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Debouncer:
    """`label` follows `count` equal answers in a row.

    It is None at first, after an unknown, and once 2 * `count` answers in a row were others.
    """

    def __init__(
        self, count: int, on_change: "Callable[[Any], object] | None", pending: object
    ) -> None:
        if count < 1:
            raise ValueError("debounce count must be at least 1")
        self.label: "Any" = None
        self._count, self._on_change, self._pending = count, on_change, pending
        self._candidate: "Any" = None
        self._seen = 0
        self._missed = 0

    def update(self, answer: "Any") -> "Any":
        """Take what `classify` returned, and return the steady label."""
        if answer is self._pending:
            return self.label
        if answer != self._candidate:
            self._candidate = answer
            self._seen = 0
        if answer == self.label:
            self._missed = 0
            return answer
        self._seen += 1
        self._missed += 1
        if answer is None or self._seen >= self._count:
            self._change(answer)
        elif self._missed >= 2 * self._count:
            self._change(None)
        return self.label

    def _change(self, label: "Any") -> None:
        self._missed = 0
        if label != self.label:
            self.label = label
            if self._on_change:
                self._on_change(label)


class Pacer:
    """Keeps a loop at `rate_hz`. Its clock starts with the first call."""

    def __init__(self, rate_hz: float, span: int) -> None:
        """`span` readings make an answer, or 0 if no answer depends on the rate."""
        self._span = span
        self._period_us = self._spare_us = round(1_000_000 / rate_hz)
        # It makes up for a tenth of a window, a reading, or the 20 ms that a collection may take.
        self._slack_us = max(span * self._period_us // 10, self._period_us, 20_000)
        self._seen_us: "Any" = None

    def spare_us(self) -> int:
        """The time until the next reading is due."""
        before_us, self._seen_us = self._seen_us, time.ticks_us()
        if before_us is not None:
            self._spare_us -= abs(time.ticks_diff(self._seen_us, before_us))
        return self._spare_us

    def wait(self) -> bool:
        """Sleep until then. False after a stall, and while the loop is over a tenth too slow."""
        while self.spare_us() >= 1000:  # In parts, since the clock wraps after some minutes.
            time.sleep_ms(min(self._spare_us // 1000, 60_000))
        time.sleep_us(max(self._spare_us, 0))
        lost_us = max(0, -self._spare_us - self._slack_us)
        self._spare_us += lost_us + self._period_us
        return lost_us <= self._period_us // 10 or not self._span
