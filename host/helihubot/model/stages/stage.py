"""What a stage of a model is. Whatever handles a whole model is a loop over its stages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from helihubot.errors import ModelError
from helihubot.model.kind import SMALL_INT, Cost, Rows
from helihubot.model.parameters import Parameters
from helihubot.model.program import Program, Step
from helihubot.sections import Section

# Centres and thresholds are subtracted from each other.
HALF_SMALL_INT = SMALL_INT // 2
_SOME_SENSORS = 8  # Enough to show a fault in code that treats all sensors alike.


class Prober(Protocol):
    """What a stage makes its probes with."""

    def scattered(self, count: int) -> Rows:
        """So many accepted rows, at random."""

    def close_calls(self, rows: Rows) -> Rows:
        """Rows on the boundary, wherever two of these in succession get different answers."""


@dataclass(frozen=True)
class Stage:
    name: ClassVar[str]
    model: Parameters

    def is_present(self) -> bool:
        return True

    def check(self) -> None:
        """`require` that its part of the model is whole, and that its integers stay small."""

    def arrays(self) -> dict[str, Any]:
        """By name, the `Buffer`s and the tables that its steps work on."""
        return {}

    @classmethod
    def steps(cls) -> Iterable[Step]:
        """Its code as loops. The laptop compiles those of all stages into one function, once."""
        return ()

    def write(self, program: Program) -> None:
        """Add its code for the board: its steps, unless it has a quicker form for this program."""
        for step in self.steps():
            program.take(step)

    def cost(self) -> Cost:
        return Cost()

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        """The `takes` that probe later stages, and its own: where a faulty board would differ."""
        return takes

    def part(self) -> str:
        """What the model uses beside sensors, such as "3 step units"."""
        return ""

    def sentence(self) -> str:
        return ""

    def sections(self, brief: bool) -> Iterable[Section]:
        """For `inspect` and the report."""
        return ()

    def facts(self) -> dict[str, object]:
        """For `inspect --json`."""
        return {}


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ModelError(f"invalid model: {problem}. Train it again.")


def within(count: int, least: int, most: int, what: str) -> None:
    require(least <= count <= most, f"it has {count} {what}; the limit is {least} to {most}")


def changed(row: Sequence[float], column: int, value: float) -> list[float]:
    return [*row[:column], value, *row[column + 1 :]]


def some_of(sensors: Sequence[int]) -> Sequence[int]:
    return sensors[:: 1 + len(sensors) // (_SOME_SENSORS + 1)]
