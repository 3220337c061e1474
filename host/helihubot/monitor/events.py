"""What passes from a source to whatever shows or stores it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from helihubot.board.link import UNKNOWN, WAIT, Answer, Health
from helihubot.data.formats.cells import to_float
from helihubot.limits import ANOMALY

# The model's own numbers for the answers that are no class.
NO_CLASS = {UNKNOWN: -1, WAIT: -2}


def is_refusal(label: str, scores: Sequence[int]) -> bool:
    """Whether a sensor, and not what it measured, is the cause of this answer."""
    return label in (UNKNOWN, ANOMALY) and not any(scores)


def answer_of(
    index: int,
    classes: tuple[str, ...],
    scores: Sequence[int],
    outside: str | None = None,
    board_us: int | None = None,
    windowed: bool = False,
) -> Answer:
    """From the model's `index`, and its `scores`, which are 0 where the neurons did not run."""
    label = (*classes, WAIT, UNKNOWN)[index]
    refused = is_refusal(label, scores)
    ran, frozen = label != WAIT and not refused, windowed and refused and outside is None
    return Answer(label, tuple(scores) if ran else (), classes, outside, board_us, frozen, windowed)


class Reading(NamedTuple):
    time: float  # Seconds since the epoch.
    sensors: tuple[str, ...]
    cells: tuple[str, ...]  # The numbers as they were printed.
    answer: Answer | None = None
    # From a board's report, which may leave readings out: these make no window and have no rate.
    reported: bool = False
    # The board's model has a window, and some of its readings were left out before this one.
    thinned: bool = False

    @property
    def values(self) -> list[float]:
        return list(map(to_float, self.cells))

    def lacks(self, sensor: str) -> bool:
        return (sensor, "nan") in zip(self.sensors, self.cells, strict=True)

    def as_line(self) -> str:
        line = " ".join(map("=".join, zip(self.sensors, self.cells, strict=True)))
        if answer := self.answer:
            line += f" -> {answer.label}"
            if answer.outside:
                fault = "has no reading" if self.lacks(answer.outside) else "is out of range"
                line += f" ({answer.outside} {fault})"
            elif answer.frozen:
                line += " (a sensor is frozen)"
        return line


class Line(NamedTuple):
    """A line from a port, before anyone has looked at it."""

    time: float
    text: str


class Printed(NamedTuple):
    """A line from the board that is not a reading."""

    text: str


class Notice(NamedTuple):
    """The monitor's own word to the user."""

    text: str


class Break(NamedTuple):
    """The readings before and after this are not one recording."""


class Mark(NamedTuple):
    """The readings from here on belong to this class, or to none."""

    label: str | None


Event = Line | Reading | Printed | Notice | Break | Mark
Stage = Callable[[list[Event]], list[Event]]


class Source(Protocol):
    name: str
    health: Health

    def batches(self, stop: threading.Event) -> Iterator[list[Event]]:
        """Yield events as they happen, until there are no more or `stop` is set."""

    def digest(self, events: list[Event]) -> list[Event]:
        """The work on those events that can wait. It is called often, in another thread."""
        return events

    def mark(self, label: str | None) -> None:
        """Hear, in another thread, which class the readings from here on belong to."""
        return
