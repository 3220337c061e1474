"""Puts ranges and weights into flat tables, where a lesson on the board can change them."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain, repeat
from statistics import median
from typing import NamedTuple, TypeVar

from helihubot import limits
from helihubot.model.inputs import input_scale
from helihubot.model.kind import SMALL_INT, Cost
from helihubot.model.model_file import checksum_of
from helihubot.model.parameters import MAX_TESTS, Parameters, Test, Unit
from helihubot.model.program import Moment, Program
from helihubot.model.stages.stage import HALF_SMALL_INT, Stage, require
from helihubot.model.tables import (
    Gate,
    as_greater_than,
    entry_gates,
    guarded_net,
    net_of,
    weight_table,
)
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_net import weigh
from helihubot.shared.teaching.perceptron_teachable import ONE, ZERO, fire_units, pass_gates

Taught = TypeVar("Taught", bound=Parameters)

_TEST_WORDS = 2 * MAX_TESTS  # Of a step unit, before its weights.
_FIRST_THRESHOLD = 4  # In the table for `fire_units`.
# A sensor's offset moves these inputs, and its gain those too. The others are counts or logarithms.
_LEVELS, _SIZES = (
    (None, "mean", "min", "max"),
    ("spread", "roughness", "part_mean", "part_roughness"),
)
# Clamps follow a lesson this far from the centre. Beyond, a glitch would cost the weights bits.
_CLAMP_SPREADS = 64
_MOST_UNROLLED_WEIGHTS = 320  # Each takes about 25 bytes of heap.
_LESSON_FILE_BYTES = 6000  # What `load` keeps beside the rows. The teacher comes on top.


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
            and [[test[:2] for test in unit] for unit in teaching.trained_units or model.units]
            == [[test[:2] for test in unit] for unit in model.units]
            and all(abs(x.threshold) < HALF_SMALL_INT for x in chain(*teaching.trained_units))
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
            program.table("TRAINED_UNITS", tables.UNITS)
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
        units = program.buffer("jobs_of_units", start=tables.STATE.units)
        if program.unrolled and not model.window and len(tables.TRAINED) <= _MOST_UNROLLED_WEIGHTS:
            lines += self._straight_sums(program, x, net, units)
        else:
            if model.units:
                lines.append(program.call(fire_units, units, x))
            centred = program.buffer("centred", len(tables.SPREADS))
            lines.append(program.call(weigh, net, centred, x, "scores"))
            lines += (f"{z} = scores[{k}]" for k, z in enumerate(program.sums))
        if model.teaching and model.teaching.trained_margin:
            lines.append(f"margin = {net}[{len(tables.STATE.net) - 1}]")
        program.add(Moment.ANSWER, lines)

    def _straight_sums(self, program: Program, x: str, net: str, units: str) -> Iterator[str]:
        """The straight-line form of `fire_units` and `weigh`."""
        model = self.model
        inputs, width = len(model.inputs), len(model.inputs) + len(model.units)
        biases = {z: 2 + 2 * width + k * (1 + width) for k, z in enumerate(program.sums)}
        yield from (f"{z} = {net}[{at}]" for z, at in biases.items())
        for j in range(1, 1 + inputs):
            yield f"x0 = {x}[{j}]"
            yield from (f"{z} = {net}[{at + j}] * x0 + {z}" for z, at in biases.items())
        level = f" * {model.unit_level}" if model.unit_level > 1 else ""
        for j, unit in enumerate(model.units, 1 + inputs):
            sums = "; ".join(f"{z} += {net}[{at + j}]{level}" for z, at in biases.items())
            first = _FIRST_THRESHOLD + _TEST_WORDS * (j - 1 - inputs)
            tests = (
                f"{'0 - ' * (not above)}{x}[{1 + column}] > {units}[{first + 2 * n}]"
                for n, (column, above, _) in enumerate(unit)
            )
            yield f"if {' and '.join(tests)}: {sums}"

    def cost(self) -> Cost:
        assert self.model.teaching
        return Cost(heap_bytes=_LESSON_FILE_BYTES + 2 * sum(map(len, self.model.teaching.rows)))

    def sentence(self) -> str:
        return "It can be taught on the board, where an input with no weight may gain one."


class State(NamedTuple):
    """All that a lesson changes."""

    gates: "array[int]"
    net: "array[int]"  # For `weigh`, and then the least margin.
    shown: "array[int]"
    rows: "array[int]"
    units: "array[int]"  # For `fire_units`.


class Tables(NamedTuple):
    """Named as the constants of the module that holds them on the board."""

    STATE: State
    TRAINED: "array[int]"
    UNITS: "array[int]"  # As trained.
    SPREADS: "array[int]"
    REACHES: "array[int]"  # For each gate: whether its range is stated, and its clamps' reach.
    WINDOW_GATES: "array[int] | None"  # From a window's values to the inputs.
    # For each input, in 64ths of its spread: where readings of zero put it, and how far the same
    # offset of all sensors moves it. 0 if it does not follow their gain, or their offset.
    ZEROS: "array[int]"
    OFFSETS: "array[int]"
    MEAN_LEAD: int  # In training.


def sensor_gates(model: Parameters) -> tuple[Gate, ...]:
    return entry_gates(model) if model.window else guarded_net(model).gates


def neuron_rows(model: Parameters) -> tuple[tuple[int, ...], ...]:
    """Each neuron's bias, its weights, and its weight of each step unit."""
    return tuple(
        (*row, *(unit[k] for unit in model.unit_weights)) for k, row in enumerate(model.weights)
    )


def tables_of(model: Parameters) -> Tables:
    teaching = model.teaching
    assert teaching
    net, rows = net_of(model), neuron_rows(model)
    width, gates = len(teaching.spreads), sensor_gates(model)
    # The neurons read what the gates and the units have left in x[1:].
    as_they_are = tuple(Gate(1 + j, 0, 0, 0, 0, 0) for j in range(width))
    weights = weight_table(net._replace(gates=as_they_are, weights=tuple(r[1:] for r in rows)))
    stated = [model.sensors[gate.column].stated for gate in gates]
    # A window's sums are built on its clamps, and an unused sensor has no use for them.
    spreads = teaching.spreads[: 0 if model.window else len(model.inputs)]
    reaches = [min(_CLAMP_SPREADS * spread, MAX_FIXED) for spread in spreads]
    return Tables(
        State(
            _gate_table(gates),
            array("i", [*weights, model.min_margin]),
            array("i", teaching.shown),
            array("H", (ZERO + value for value in chain(*teaching.rows))),
            _unit_table(model, model.units),
        ),
        array("i", [*chain(*teaching.trained), teaching.trained_margin]),
        _unit_table(model, teaching.trained_units or model.units),
        array("i", teaching.spreads),
        array("i", chain(*zip(stated, chain(reaches, repeat(0)), strict=False))),
        _gate_table(net.gates) if model.window else None,
        *_drift_tables(model, teaching.spreads),
        round(model.scale),
    )


def _unit_table(model: Parameters, units: Sequence[Unit]) -> "array[int]":
    table = array(
        "i", [1 + len(model.inputs), 1 + len(model.inputs) + len(units), model.unit_level]
    )
    for unit in units:
        for test in (unit * MAX_TESTS)[:MAX_TESTS]:
            table.extend(as_greater_than(model, test))
    return table


def _drift_tables(model: Parameters, spreads: Sequence[int]) -> tuple["array[int]", "array[int]"]:
    scales = [input_scale(model, x) for x in model.inputs]
    sizes = [scale.step * spread for scale, spread in zip(scales, spreads, strict=False)]
    zeros, offsets, usual = array("i"), array("i"), median(sizes)
    for x, scale, size in zip(model.inputs, scales, sizes, strict=True):
        zero = round(max(-ZERO, min(-ONE * scale.value(x.centre) / size, ZERO))) or 1
        zeros.append(zero * (x.statistic in _LEVELS + _SIZES))
        offsets.append(-round(min(2 * ONE * usual / size, ZERO)) * (x.statistic in _LEVELS))
    return zeros, offsets


def with_state(model: Taught, state: State) -> Taught:
    teaching = model.teaching
    assert teaching
    sensors, width, inputs = list(model.sensors), len(teaching.spreads), len(model.inputs)
    for j, low, high, least, most, _ in _in_rows(state.gates[1:], len(Gate._fields)):
        sensors[j] = replace(sensors[j], low=low, high=high)
        if j in model.used_sensors:
            sensors[j] = replace(sensors[j], clamp_low=least, clamp_high=most)
    rows = _in_rows(state.net[-1 - len(model.weights) * (1 + width) : -1], 1 + width)

    def moved(test: Test, new: int) -> Test:
        change = new - as_greater_than(model, test)[1]
        return test._replace(threshold=test.threshold + (change if test.above else -change))

    thresholds = _in_rows(state.units[_FIRST_THRESHOLD::2], MAX_TESTS)
    units = tuple(tuple(map(moved, *x)) for x in zip(model.units, thresholds, strict=True))
    trained = teaching.trained_units or model.units
    return replace(
        model,
        units=units,
        sensors=tuple(sensors),
        weights=tuple(row[: 1 + inputs] for row in rows),
        unit_weights=tuple(zip(*(row[1 + inputs :] for row in rows), strict=True)),
        min_margin=state.net[-1],
        teaching=replace(
            teaching,
            shown=tuple(state.shown),
            rows=_in_rows([value - ZERO for value in state.rows], width),
            trained_units=() if units == trained else trained,
        ),
    )


def teachable_checksum(model: Parameters) -> str:
    """Eight digits that no lesson changes, eight of the tables that lessons change, and the rest.

    The board cannot hash the model file, but it can work out the second eight.
    """
    teaching = model.teaching
    assert teaching
    lasting = replace(
        Parameters(**{name: getattr(model, name) for name in model.__dataclass_fields__}),
        sensors=tuple(replace(s, low=0, high=0, clamp_low=0, clamp_high=0) for s in model.sensors),
        weights=(),
        units=teaching.trained_units or model.units,
        unit_weights=(),
        min_margin=0,
        teaching=replace(teaching, shown=(), rows=(), trained_units=()),
    )
    changing = sha256(
        b"".join(tables_of(model).STATE[: None if teaching.trained_units else -1])
    ).hexdigest()
    return f"{checksum_of(lasting)[:8]}{changing[:8]}{checksum_of(model)[16:]}"


def _gate_table(gates: Sequence[Gate]) -> "array[int]":
    return array("i", [len(gates), *chain(*gates)])


def _in_rows(values: Iterable[int], width: int) -> tuple[tuple[int, ...], ...]:
    return tuple(zip(*[iter(values)] * width, strict=True))
