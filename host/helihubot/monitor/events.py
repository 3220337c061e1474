"""What passes from a source to whatever shows or stores it."""

from collections.abc import Sequence
from typing import NamedTuple

from helihubot.board.link import UNKNOWN, WAIT
from helihubot.data.formats.cells import to_float
from helihubot.limits import ANOMALY, RESERVED_LABELS
from helihubot.model.parameters import neuron_labels
from helihubot.shared.perceptron_net import confidence_in


class Answer(NamedTuple):
    label: str
    classes: tuple[str, ...] = ()
    # Only then can unknown also mean a frozen sensor, or an unfamiliar movement.
    windowed: bool = False
    calibration: tuple[int, ...] = ()  # The model's, if it has one.
    outputs: tuple[str, ...] = ()  # Of a model that estimates. Their numbers make up the label.
    outside: str | None = None  # The sensor whose reading is out of range.
    most_off: str = ""  # For an anomaly, such as "spread(az) is high".
    scores: tuple[int, ...] = ()  # Each neuron's net input, if the neurons ran.

    @property
    def estimates(self) -> list[str]:
        has_numbers = self.outputs and self.label not in RESERVED_LABELS
        return self.label.split(",") if has_numbers else ["nan"] * len(self.outputs)

    @property
    def neurons(self) -> tuple[str, ...]:
        """The class that each neuron fires for."""
        return neuron_labels(self.classes)

    @property
    def refused(self) -> bool:
        """Whether a sensor, and not what it measured, is the cause of this answer."""
        return self.label in (UNKNOWN, ANOMALY) and not any(self.scores)

    @property
    def confidence(self) -> int | None:
        """The chance in percent that the label is right."""
        if not (self.calibration and self.scores and self.label in self.classes):
            return None
        return confidence_in(self.classes.index(self.label), self.scores, self.calibration)

    def with_scores(self, scores: Sequence[int]) -> "Answer":
        """From those of a model, which are 0 where the neurons did not run."""
        scored = self._replace(scores=tuple(scores))
        return self if self.label == WAIT or self.outputs or scored.refused else scored


class Reading(NamedTuple):
    time: float  # Seconds since the epoch.
    sensors: tuple[str, ...]
    cells: tuple[str, ...]  # The numbers as they were printed.
    answer: Answer | None = None
    board_us: int | None = None  # What an answer takes on the board.
    # How many readings a board's reports left out before this one. None if they do not say.
    skipped: int | None = 0
    trained_hz: float | None = None  # The rate that live readings should come at.
    model: str = ""  # The name of the model that reported it.
    starts_take: bool = False  # It is not of one recording with that model's readings before.

    @property
    def values(self) -> list[float]:
        return list(map(to_float, self.cells))

    @property
    def fault(self) -> str:
        """What is wrong with the readings, if the model refused them."""
        answer = self.answer
        if answer and answer.outside:
            lacks = (answer.outside, "nan") in zip(self.sensors, self.cells, strict=True)
            return f"{answer.outside} {'has no reading' if lacks else 'is out of range'}"
        if answer and answer.windowed and answer.refused:
            return "a sensor is frozen"
        return answer.most_off if answer else ""

    def as_line(self) -> str:
        line = " ".join(map("=".join, zip(self.sensors, self.cells, strict=True)))
        line += f" -> {self.answer.label}" if self.answer else ""
        return titled(self.model, f"{line} ({fault})" if (fault := self.fault) else line)


def titled(model: str, text: str) -> str:
    return f"{model}: {text}" if model else text


class Printed(NamedTuple):
    """A line from the board that is not a reading, or that nobody has looked at yet."""

    text: str
    time: float = 0.0


class Notice(NamedTuple):
    """The monitor's own word to the user."""

    text: str
    once: bool = False  # For what lasts, and so is noticed again and again.


class Break:
    """The port was lost or closed, so whatever the board was printing has ended."""


class Mark(NamedTuple):
    """The readings from here on belong to this class, or to none."""

    label: str | None


Event = Reading | Printed | Notice | Break | Mark
