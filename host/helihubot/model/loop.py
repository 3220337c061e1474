"""The stages' steps as one function for the laptop, which Numba compiles once for all models."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.jit import written
from helihubot.model.program import Buffer, Moment, function_source, in_order, indented
from helihubot.model.stages.stage import Stage

_CACHE_LINE_WORDS = 32


class Loop(NamedTuple):
    # Takes a row in fixed point and the values of `arrays`, and gives the answer.
    take_row: Callable[[Any, tuple[Any, ...]], int]
    names: tuple[str, ...]

    def arrays(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        """Fresh ones. What a model lacks is empty, so the steps that need it are passed over."""
        return {name: as_array(offered.get(name, Buffer(0))) for name in self.names}


def loop_of(stages: Iterable[type[Stage]], windowed: bool) -> Loop:
    steps = [x for stage in stages for x in stage.steps() if windowed or "window" not in x.arrays]
    names = tuple(dict.fromkeys(name for step in steps for name in step.arrays))
    inputs = "values" if windowed else "fixed"
    lines: dict[Moment, list[str]] = {moment: [] for moment in Moment}
    for step in steps:
        lines[step.moment].append(f"if {' and '.join(f'len({x})' for x in step.arrays)}:")
        lines[step.moment] += indented(line.format(inputs=inputs) for line in step.lines)
    body = [f"{', '.join(names)} = arrays", *in_order(lines, lines[Moment.ANSWER], windowed)]
    scope = {function.__name__: function for step in steps for function in step.calls}
    return Loop(written(function_source("take_row", "fixed, arrays", body), scope), names)


def as_array(value: Any) -> Any:
    """A buffer or a table as Numba takes it."""
    if isinstance(value, Buffer):
        array = integers(value.length)
        array[: len(value.start)] = value.start
        return array
    if hasattr(value, "_fields"):
        return tuple(x if isinstance(x, int) else np.array(x, np.int32) for x in value)
    return np.array(value, np.int32)


def integers(length: int) -> NDArray[np.int32]:
    """Padded, so that two threads never write to one cache line."""
    return np.zeros(length + _CACHE_LINE_WORDS, np.int32)[:length]
