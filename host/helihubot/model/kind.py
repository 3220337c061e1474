"""What a kind of input consists of. `inputs.KINDS` lists the kinds."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from helihubot.model.parameters import Input, Sensor, Window

# The largest integer that 32-bit MicroPython holds without allocating.
SMALL_INT = 2**30 - 1
PART_NAMES = {1: "whole", 2: "half", 4: "quarter", 8: "eighth"}
_ORDINALS = ("1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th")

Rows = list[list[float]]  # In fixed point. A half is a tie in rounding.


class Source(NamedTuple):
    """An input, with the sensors that it reads and their window."""

    input: Input
    sensors: tuple[Sensor, ...]
    window: Window
    rate_hz: float | None = None

    @property
    def sensor(self) -> Sensor:
        return self.sensors[0]

    @property
    def span(self) -> int:
        """A window holds distances from `clamp_low`, so from 0 to this."""
        return self.sensor.clamp_high - self.sensor.clamp_low

    @property
    def shift(self) -> int:
        return self.window.shift(self.sensor)


class Cost(NamedTuple):
    """About how many instructions, as viper on an emulated Cortex-M0, and how much heap."""

    each_reading: int = 0
    when_due: int = 0
    heap_bytes: int = 0

    def times(self, count: int) -> "Cost":
        return Cost(*(count * part for part in self))


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


class Job(NamedTuple):
    """One level of the work for an input. Inputs share it if they also share all levels above."""

    words: tuple[int, ...]
    cost: Cost = Cost()  # Its `heap_bytes` are those of its code.
    state: int = 0  # How many integers of state it adds, at the last level only.


class Routine(NamedTuple):
    """Arithmetic in `shared/`. Its functions name the arrays that they take, from these four:

    - `window`, and the `values` to write;
    - `jobs`, a tree: a count, then each job's words followed by the jobs under it. A job of the
      last level starts with the first column of `values` to write;
    - `state`, which nothing clears: a whole window of new readings must make up for a restart.
    """

    family: str
    when_due: Callable[..., int]
    outputs: int  # Columns that a job of the last level writes.
    jobs: Callable[[Source, tuple[int, ...]], tuple[Job, ...]]  # Given the rings of its sensors.
    largest: Callable[[Source], int]  # A bound on the size of every intermediate.
    code_bytes: int
    fields: tuple[str, ...] = ()  # Those of `Input` that it reads, and whether they make sense.
    is_possible: Callable[[Source], bool] = lambda x: True
    scratch: Callable[[Window], int] = lambda window: 0  # Integers of state that all jobs share.
    # Costs that inputs share by these keys, across the levels of their jobs.
    common: Callable[[Source], dict[int, Cost]] = lambda x: {}
    each_reading: Callable[..., int] | None = None
    # Its straight-line form, given the jobs, the names of state and window, its size and rings.
    unrolled: Callable[[Sequence[int], str, str, int, int], Iterable[str]] | None = None
    # Sets the state as a window of equal readings would, for the start of a movement.
    level: Callable[..., int] | None = None
    # Windows that `verify` needs for these inputs, made from those that the last argument draws.
    probes: Callable[[list[Input], Sequence[Sensor], Callable[[], Rows]], list[Rows]] = (
        lambda inputs, sensors, draw: []
    )


class Scale(NamedTuple):
    """An input's integer v stands for (origin + (v << shift) / terms) / 10 ** places."""

    places: int
    origin: int | Fraction = 0
    shift: int = 0
    terms: int | Fraction = 1

    @property
    def step(self) -> float:
        return float(Fraction(1 << self.shift, self.terms) / Fraction(10) ** self.places)

    def value(self, integer: Any) -> Any:
        """An input's integer, or an array of them, in the user's unit."""
        return float(self.origin / Fraction(10) ** self.places) + integer * self.step

    def threshold_text(self, threshold: int) -> str:
        """A decimal that parts the possible values exactly where `v > threshold` does."""
        first_above = self.origin + Fraction((threshold + 1) << self.shift, self.terms)
        last_below = first_above - Fraction(1, self.terms)
        # That may not end as a decimal, but any number short of the next will do.
        extra = 0
        while math.ceil(last_below * 10**extra) >= first_above * 10**extra:
            extra += 1
        return decimal_text(math.ceil(last_below * 10**extra), self.places + extra)


class Kind(NamedTuple):
    routine: Routine | None  # None for the reading itself, which needs no window.
    output: int  # Which of the routine's outputs it is.
    bounds: Callable[[Source], tuple[int, int]]  # The least and the most. The proof trusts them.
    scale: Callable[[Source], Scale]
    name: Callable[[Source], str]
    definition: str = ""  # For a name that does not explain itself.

    @property
    def family(self) -> str:
        return self.routine.family if self.routine else "readings"


def decimal_text(steps: int, places: int) -> str:
    return f"{Decimal(f'{steps}e{-places}'):f}"


def part_edges(input_: Input, count: int) -> tuple[int, int]:
    """Where an input's part of `count` readings, or of so many positions, starts and ends."""
    return count * input_.part // input_.parts, count * (input_.part + 1) // input_.parts


def has_part(x: Source, count: int) -> bool:
    return x.input.parts in PART_NAMES and 0 <= x.input.part < x.input.parts <= count


def part_name(x: Source) -> str:
    return f"{_ORDINALS[x.input.part]} {PART_NAMES[x.input.parts]}"


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"
