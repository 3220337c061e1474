"""A model's program: functions in the subset of integers, arrays, `if` and `while`."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from helihubot.shared.perceptron_window import DUE

# The program asks `if KEEP_SCORES:`, and the printer says when that holds.
KEEP_SCORES = "KEEP_SCORES"

Moment = Enum("Moment", "READING WINDOW_DUE ANSWER LAST")
Lines = Mapping[Moment, Sequence[str]]


class Step(NamedTuple):
    """Lines that serve any model which has all these `arrays`, on the board and the laptop alike.

    They read the row `fixed` and, at the moment of the answer, `{inputs}`; they leave `answer`.
    """

    moment: Moment
    arrays: tuple[str, ...]
    lines: tuple[str, ...]
    calls: tuple[Callable[..., Any], ...] = ()
    # Whether native code has the calls written out. Each is then all that a statement does.
    hot: bool = False


class Buffer(NamedTuple):
    """An array of 32-bit integers. A restart puts `start` back at its beginning."""

    length: int
    start: tuple[int, ...] = ()


def buffer_of(start: Sequence[int]) -> Buffer:
    return Buffer(len(start), tuple(start))


def is_constant(buffer: str) -> bool:
    """Nothing but a lesson writes to such a buffer, so it needs no copy and no restart."""
    return buffer.startswith("jobs")


@dataclass
class Program:
    # Whether weights and ranges are written into the code, or are `tables` that shared loops read.
    unrolled: bool
    # Whether they are in buffers all the same, so that a lesson can change them.
    teachable: bool = False
    # Whether it runs on machine integers, which wrap where Python's would allocate.
    native: bool = False
    # The array that the neurons read, and the variables in which they left their net inputs.
    inputs: str = "fixed"
    sums: Sequence[str] = ()
    # What the stages have to work on: buffers and tables. The program keeps those that it uses.
    offered: dict[str, Any] = field(default_factory=dict)
    lines: dict[Moment, list[str]] = field(default_factory=lambda: {x: [] for x in Moment})
    # Each takes one array and returns an integer. The last is `classify_fixed`.
    functions: list[ast.FunctionDef] = field(default_factory=list)
    buffers: dict[str, Buffer] = field(default_factory=dict)
    tables: dict[str, object] = field(default_factory=dict)
    # The functions of shared/ that it calls, and those of them that run at every reading.
    shared: dict[str, Callable[..., Any]] = field(default_factory=dict)
    hot: set[str] = field(default_factory=set)

    def buffer(self, name: str, length: int = 0, start: Sequence[int] = ()) -> str:
        self.buffers[name] = Buffer(length or len(start), tuple(start))
        return name

    def table(self, name: str, value: object) -> str:
        self.tables[name] = value
        return name

    def use(self, name: str) -> str:
        value = self.offered[name]
        return self.buffer(name, *value) if isinstance(value, Buffer) else self.table(name, value)

    def call(self, function: Callable[..., Any], *arguments: str | int, hot: bool = False) -> str:
        """A call of a shared function. A `hot` one must be all that a statement assigns or does."""
        self.shared[function.__name__] = function
        if hot:
            self.hot.add(function.__name__)
        return f"{function.__name__}({', '.join(map(str, arguments))})"

    def add(self, moment: Moment, lines: Iterable[str]) -> None:
        self.lines[moment] += lines

    def take(self, step: Step) -> None:
        if all(name in self.offered for name in step.arrays):
            for name in step.arrays:
                self.use(name)
            for function in step.calls:
                self.call(function, hot=step.hot)
            self.add(step.moment, (line.format(inputs=self.inputs) for line in step.lines))

    def define(self, name: str, argument: str, lines: Iterable[str]) -> None:
        self.functions += ast.parse(function_source(name, argument, lines)).body  # type: ignore[arg-type]


def in_order(lines: Lines, answering: Sequence[str], windowed: bool) -> list[str]:
    """All that is done with one row. Behind a window, `answering` runs only when that is due."""
    if windowed:
        answering = [f"if answer == {DUE}:", *indented([*lines[Moment.WINDOW_DUE], *answering])]
    return [*lines[Moment.READING], *answering, *lines[Moment.LAST], "return answer"]


def function_source(name: str, arguments: str, lines: Iterable[str]) -> str:
    return "\n".join([f"def {name}({arguments}):", *indented(lines), ""])


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def plus(value: int, factor: str = "") -> str:
    """A term to add to a sum. A negative immediate would take one more instruction."""
    return f" {'-' if value < 0 else '+'} {abs(value)}{factor}" if value else ""
