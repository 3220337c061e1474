"""Steadies answers that flicker between classes."""

from perceptron import PENDING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Debouncer:
    """`label` starts as None (unknown), and changes after `count` equal answers in a row."""

    def __init__(self, count: int, on_change: "Callable[[Any], object] | None" = None) -> None:
        if count < 1:
            raise ValueError("debounce count must be at least 1")
        self.label: "Any" = None
        self._count = count
        self._on_change = on_change
        self._candidate: "Any" = None
        self._seen = 0

    def update(self, answer: "Any") -> "Any":
        """Take what `classify` returned, and return the steady label."""
        if answer is PENDING:
            return self.label
        if answer != self._candidate:
            self._candidate = answer
            self._seen = 0
        if answer != self.label:
            self._seen += 1
            if self._seen >= self._count:
                self.label = answer
                if self._on_change:
                    self._on_change(answer)
        return self.label
