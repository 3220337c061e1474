"""Puts the ranges and the weights into buffers, where a lesson on the board can change them."""

from collections.abc import Iterator

from helihubot import limits
from helihubot.model.kind import SMALL_INT
from helihubot.model.lesson_tables import sensor_gates, tables_of
from helihubot.model.parameters import Test
from helihubot.model.program import Moment, Program
from helihubot.model.stages.stage import Stage, require
from helihubot.model.stages.units import passes
from helihubot.shared.perceptron_net import weigh
from helihubot.shared.teaching.perceptron_teachable import fire_units, pass_gates

_MOST_UNROLLED_WEIGHTS = 320  # Each takes about 25 bytes of heap.


class Teachable(Stage):
    """It has no steps: the laptop, C and a standalone file run the model as it stands."""

    name = "teachable"

    def is_present(self) -> bool:
        return bool(self.model.teaching)

    def check(self) -> None:
        """Given this much, `perceptron_lesson` keeps every net input in bounds in any lesson."""
        model, teaching = self.model, self.model.teaching
        assert teaching
        classes, width = len(model.labels), len(model.inputs) + len(model.units)
        slots, left_over = divmod(len(teaching.rows), 2 * max(classes, 1))
        require(
            classes * width <= limits.MAX_TEACHABLE_WEIGHTS
            and (model.window or len(model.used_sensors) == len(model.inputs))
            and (len(teaching.spreads), len(teaching.shown), left_over) == (width, classes, 0)
            and [len(row) for row in teaching.trained] == [1 + width] * len(model.weights)
            and all(1 <= spread <= SMALL_INT for spread in teaching.spreads)
            and all(abs(weight) <= SMALL_INT for row in teaching.trained for weight in row)
            and min(model.min_margin, 1) <= teaching.trained_margin <= SMALL_INT
            and all(0 <= count < 2 * slots for count in teaching.shown)
            and all(
                len(x) == width and -(2**15) <= min(x) <= max(x) < 2**15 for x in teaching.rows
            ),
            "what it keeps for lessons is impossible",
        )

    def write(self, program: Program) -> None:
        if not program.teachable:
            return
        model, tables = self.model, tables_of(self.model)
        if not program.unrolled:
            program.table("GATES", sensor_gates(model))
            program.table("KEPT_VALUES", len(tables.STATE.rows))
        gates = program.buffer("jobs_of_gates", start=tables.STATE.gates)
        width = max(len(program.offered["NET"].gates), len(tables.SPREADS))
        x = program.buffer("sensed", 1 + width)
        if tables.WINDOW_GATES:
            check = program.call(pass_gates, gates, "fixed", "entering", hot=True)
            first = [f"outside = {check}", "admitted = 0 if outside < 0 else 1"]
            program.lines[Moment.READING][:0] = first  # In the place of the range check.
            columns = program.buffer("jobs_of_inputs", start=tables.WINDOW_GATES)
            lines = [program.call(pass_gates, columns, program.inputs, x, hot=True)]
        else:
            lines = [f"outside = {program.call(pass_gates, gates, 'fixed', x, hot=True)}"]
        net = program.buffer("jobs_of_net", start=tables.STATE.net)
        if program.unrolled and not model.window and len(tables.TRAINED) <= _MOST_UNROLLED_WEIGHTS:
            lines += self._straight_sums(program, x, net)
        else:
            if model.units:
                units = program.buffer("jobs_of_units", start=tables.UNITS)
                lines.append(program.call(fire_units, units, x))
            centred = program.buffer("centred", len(tables.SPREADS))
            lines.append(program.call(weigh, net, centred, x, "scores"))
            lines += (f"{z} = scores[{k}]" for k, z in enumerate(program.sums))
        if model.teaching and model.teaching.trained_margin:
            lines.append(f"margin = {net}[{len(tables.STATE.net) - 1}]")
        program.add(Moment.ANSWER, lines)

    def _straight_sums(self, program: Program, x: str, net: str) -> Iterator[str]:
        """The straight-line form of `fire_units` and `weigh`."""
        model = self.model
        inputs, width = len(model.inputs), len(model.inputs) + len(model.units)
        biases = {z: 2 + 2 * width + k * (1 + width) for k, z in enumerate(program.sums)}
        yield from (f"{z} = {net}[{at}]" for z, at in biases.items())
        for j in range(1, 1 + inputs):
            yield f"x0 = {x}[{j}]"
            yield from (f"{z} = {net}[{at + j}] * x0 + {z}" for z, at in biases.items())

        def compared(test: Test) -> tuple[str, int]:
            return f"{x}[{1 + test.input}]", test.threshold - model.inputs[test.input].centre

        level = f" * {model.unit_level}" if model.unit_level > 1 else ""
        for j, unit in enumerate(model.units, 1 + inputs):
            sums = "; ".join(f"{z} += {net}[{at + j}]{level}" for z, at in biases.items())
            yield f"if {passes(unit, compared)}: {sums}"

    def sentence(self) -> str:
        return "It can be taught on the board, where an input with no weight may gain one."
