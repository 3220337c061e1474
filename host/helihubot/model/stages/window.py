"""Takes a reading into the window, and computes the inputs from it when an answer is due."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from inspect import isfunction
from typing import Any

from helihubot import limits
from helihubot.jit import argument_names
from helihubot.model.inputs import KINDS, families, look_up, routines
from helihubot.model.kind import SMALL_INT, Cost, Rows, total
from helihubot.model.parameters import Input, Sensor, Window, sensors_read
from helihubot.model.program import Buffer, Moment, Program, Step, buffer_of
from helihubot.model.stages.range_check import clamp_rows, halfway_up, refused_row
from helihubot.model.stages.stage import Prober, Stage, require, within
from helihubot.model.tables import has_weight_table, plan_for
from helihubot.sections import counted
from helihubot.shared.perceptron_window import END, LONGEST_GAP, new_window, push

# As measured on the emulated Cortex-M0. The base is the runtime, and `classify` on floats.
_BASE = Cost(each_reading=1340, when_due=3500, heap_bytes=18_300)
_SENSOR = Cost(each_reading=200, heap_bytes=450)
_RING = Cost(each_reading=60, heap_bytes=150)
_CALL_INSTRUCTIONS = 1000
_INPUT = Cost(when_due=45, heap_bytes=16)
_WEIGHT = Cost(when_due=33, heap_bytes=5)  # In a table.
_WEIGHT_IN_CODE = Cost(when_due=15, heap_bytes=26)
_UNIT = Cost(when_due=60, heap_bytes=130)
WORD_BYTES = 4


class SlidingWindow(Stage):
    name = "window"

    @property
    def window(self) -> Window:
        assert self.model.window
        return self.model.window

    def is_present(self) -> bool:
        return bool(self.model.window)

    def check(self) -> None:
        within(self.window.size, 2, limits.MAX_WINDOW, "readings in a window")
        require(1 <= self.window.hop <= SMALL_INT, "its hop is impossible")

    def arrays(self) -> dict[str, Any]:
        # On the board, no hop is the sign of events.
        window = Window(self.window.size, 0 if self.model.events else self.window.hop)
        return window_arrays(self.model.inputs, self.model.sensors, window)

    @classmethod
    def steps(cls) -> Iterator[Step]:
        line = "answer = push(window, entering, admitted)"
        yield Step(Moment.READING, ("window", "entering", "values"), (line,), (push,), hot=True)
        for number, routine in enumerate(routines()):
            if routine.each_reading:
                yield routine_step(Moment.READING, number, routine.each_reading)
            yield routine_step(Moment.WINDOW_DUE, number, routine.when_due)

    def write(self, program: Program) -> None:
        program.inputs = "inputs"
        unrolled = {x.each_reading: (k, x.unrolled) for k, x in enumerate(routines()) if x.unrolled}
        for step in self.steps():
            number, lines_of = unrolled.get(step.calls[0], (0, None))
            if program.unrolled and lines_of and (jobs := program.offered.get(f"jobs{number}")):
                shape = self.window.size, len(self.model.used_sensors)
                lines = lines_of(jobs.start, program.use(f"state{number}"), "rings", *shape)
                program.define(f"each_reading{number}", "rings", lines)
                step = Step(step.moment, step.arrays, (f"each_reading{number}(window)",))
            program.take(step)

    def cost(self) -> Cost:
        model = self.model
        return cost_of(
            model.inputs, model.sensors, self.window, len(model.weights), len(model.units)
        )

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        sensors, scattered = self.model.sensors, prober.scattered
        length = self.window.size + min(3 * self.window.hop, self.window.size)
        low, high = ends = clamp_rows(sensors)
        takes += scattered(length), (ends * length)[:length], [low] * length, [high] * length
        takes.append(halfway_up(scattered(length), sensors))
        noise, quiet = random.Random(0), list(zip(scattered(1)[0], high, strict=True))
        takes.append(
            [[min(x + noise.randrange(3), top) for x, top in quiet] for _ in range(length)]
        )
        refused, bridges = [refused_row(self.model)], self.window.max_bridged
        for gap in (LONGEST_GAP, LONGEST_GAP + 1) if bridges else (1,):
            takes.append(scattered(length) + refused * gap + scattered(length))
        for routine in routines():
            if own := [x for x in self.model.inputs if KINDS[x.statistic].routine is routine]:
                takes += routine.probes(own, sensors, lambda: scattered(self.window.size))
        return takes

    def sentence(self) -> str:
        size, hop, rate_hz = self.window.size, self.window.hop, self.model.rate_hz
        when = "every reading" if hop == 1 else f"every {hop:,} readings"
        if events := self.model.events:
            when = f"once for each movement, {events.lag + events.quiet} readings after its end"
        span = f" ({size / rate_hz:.3g} s at {rate_hz:.4g} Hz)" if rate_hz else ""
        inputs = kinds_kept(self.model.inputs)
        return f"It answers {when}, from the last {size}{span}. Its inputs are {inputs}."

    def facts(self) -> dict[str, object]:
        return {"window": {"size": self.window.size, "hop": self.window.hop}}


def window_arrays(
    inputs: Sequence[Input], sensors: Sequence[Sensor], window: Window
) -> dict[str, Any]:
    plan = plan_for(inputs, sensors, window)
    fields = new_window(window.size, window.hop, len(sensors_read(inputs)))
    arrays = {"window": Buffer(fields[END], tuple(fields)), "values": Buffer(plan.width)}
    for routine, jobs, words in plan.calls:
        number = routines().index(routine)
        arrays[f"jobs{number}"] = buffer_of(jobs)
        if words:
            arrays[f"state{number}"] = Buffer(words)
    return arrays


def routine_step(moment: Moment, number: int, function: Callable[..., int]) -> Step:
    """A call of a routine's function, with the arrays that it names. Jobs and state are its own."""
    names = [x if x in ("window", "values") else f"{x}{number}" for x in argument_names(function)]
    line = f"{function.__name__}({', '.join(names)})"
    # Viper can hand an array on to a callee only where the program names it, so a caller is hot.
    hot = any(isfunction(function.__globals__.get(x)) for x in function.__code__.co_names)
    return Step(moment, tuple(dict.fromkeys(["window", *names])), (line,), (function,), hot)


def kinds_kept(inputs: Sequence[Input]) -> str:
    """Such as "12 statistics, 8 parts and 96 patterns"."""
    kept = Counter(KINDS[x.statistic].family for x in inputs)
    *first, last = (counted(kept[x], x.removesuffix("s")) for x in families() if kept[x])
    return f"{', '.join(first)} and {last}" if first else last


def charges(
    input_: Input, sensors: Sequence[Sensor], window: Window, neurons: int
) -> dict[Hashable, Cost]:
    """What an input needs. Each key is paid for once, however many inputs name it."""
    kind, source = look_up(input_, sensors, window)
    routine = kind.routine
    assert routine
    ring = _RING._replace(heap_bytes=_RING.heap_bytes + WORD_BYTES * window.size)
    found: dict[Hashable, Cost] = dict.fromkeys(input_.sensors, ring)
    key: Hashable = routine.family
    heap_bytes = routine.code_bytes + WORD_BYTES * routine.scratch(window)
    found[key] = Cost(0, _CALL_INSTRUCTIONS, heap_bytes)
    found |= {(key, name): cost for name, cost in routine.common(source).items()}
    for words, (each_reading, when_due, code_bytes), state in routine.jobs(source, input_.sensors):
        key = key, words
        heap_bytes = code_bytes + WORD_BYTES * (1 + len(words) + state)
        found[key] = Cost(each_reading, when_due, heap_bytes)
    found[key, kind.output] = total([_INPUT, _WEIGHT.times(neurons)])
    return found


def cost_of(
    inputs: Sequence[Input], sensors: Sequence[Sensor], window: Window, neurons: int, units: int = 0
) -> Cost:
    """For `classify`. The worst reading takes `each_reading` + `when_due`."""
    needed: dict[Hashable, Cost] = {}
    for input_ in inputs:
        needed |= charges(input_, sensors, window, neurons)
    costs = [_BASE, _SENSOR.times(len(sensors)), _UNIT.times(units), *needed.values()]
    if not has_weight_table(inputs, units):
        costs.append(_WEIGHT.times(-len(inputs) * neurons))
        costs.append(_WEIGHT_IN_CODE.times((len(inputs) + units) * neurons))
    return total(costs)
