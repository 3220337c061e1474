"""A model laid out as the tables that the shared arithmetic reads, on board and laptop alike."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from helihubot.model.inputs import KINDS, STATISTICS, input_bounds, look_up
from helihubot.model.kind import Routine
from helihubot.model.parameters import (
    MAX_TESTS,
    Input,
    Parameters,
    Sensor,
    Test,
    Window,
    sensors_read,
)
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_runs import NONE


class Gate(NamedTuple):
    """The range check, clamp and centre of one column."""

    column: int
    low: int
    high: int
    clamp_low: int
    clamp_high: int
    centre: int


class Net(NamedTuple):
    gates: tuple[Gate, ...]
    biases: tuple[int, ...]
    weights: tuple[tuple[int, ...], ...]
    units: Sequence[int]
    level: int
    min_margin: int


class Call(NamedTuple):
    routine: Routine
    jobs: "array[int]"
    state: int  # How many integers.


class Plan(NamedTuple):
    """How a window's values are computed: those that the inputs need, and no others."""

    calls: tuple[Call, ...]
    columns: tuple[int, ...]  # Where each input is among the values.
    width: int  # How many values there are.


def window_plan(model: Parameters) -> Plan:
    return plan_for(model.inputs if model.window else (), model.sensors, model.window)


def plan_for(inputs: Sequence[Input], sensors: Sequence[Sensor], window: Window | None) -> Plan:
    """The window has a ring for each sensor that the inputs read, in the sensors' order."""
    rings = {j: ring for ring, j in enumerate(sensors_read(inputs))}
    trees: dict[Routine, dict[tuple[int, ...], Any]] = {}
    states: dict[Routine, int] = {}
    columns, width = [], 0
    for input_ in inputs:
        kind, source = look_up(input_, sensors, window)
        routine = kind.routine
        assert routine
        tree = trees.setdefault(routine, {})
        *upper, last = routine.jobs(source, tuple(rings[j] for j in input_.sensors))
        for job in upper:
            tree = tree.setdefault(job.words, {})
        if last.words not in tree:
            tree[last.words] = width
            width += routine.outputs
            states[routine] = states.get(routine, routine.scratch(source.window)) + last.state
        columns.append(tree[last.words] + kind.output)
    calls = (Call(x, array("i", _job_words(tree)), states[x]) for x, tree in trees.items())
    return Plan(tuple(calls), tuple(columns), width)


def _job_words(tree: dict[tuple[int, ...], Any]) -> Iterator[int]:
    yield len(tree)
    for words, under in tree.items():
        yield from (under, *words) if isinstance(under, int) else (*words, *_job_words(under))


def sensor_gate(column: int, sensor: Sensor, centre: int) -> Gate:
    return Gate(column, sensor.low, sensor.high, sensor.clamp_low, sensor.clamp_high, centre)


def window_gates(sensors: Sequence[Sensor], columns: Iterable[int]) -> tuple[Gate, ...]:
    """What lets readings into a window, which holds their distances from `clamp_low`."""
    return tuple(sensor_gate(j, sensors[j], sensors[j].clamp_low) for j in columns)


def guard_gates(model: Parameters) -> tuple[Gate, ...]:
    """For the stated ranges of unused sensors. They come after the gates that neurons read."""
    unused = ((j, model.sensors[j]) for j in model.unused_sensors)
    return tuple(Gate(j, s.low, s.high, s.low, s.high, 0) for j, s in unused if s.stated)


def entry_gates(model: Parameters) -> tuple[Gate, ...]:
    """What each row has to pass on its way into the model's window."""
    return window_gates(model.sensors, model.used_sensors) + guard_gates(model)


def empty_runs(model: Parameters) -> "array[int]":
    """The state of `perceptron_runs`. It has no items if the model never finds a sensor frozen."""
    if not (model.max_row_run or any(sensor.max_run for sensor in model.sensors)):
        return array("i")
    runs = array("i", [len(model.sensors), NONE, 0, model.max_row_run])
    for sensor in model.sensors:
        low = -MAX_FIXED - 1 if sensor.rests_low is None else sensor.rests_low
        high = MAX_FIXED + 1 if sensor.rests_high is None else sensor.rests_high
        levels = low, high if sensor.max_run else low
        # Nothing lies between swapped levels. A spare sensor's first lesson swaps them back.
        spare = sensor.high == -sensor.low == MAX_FIXED and not sensor.stated
        runs.extend([0, 0, sensor.max_run, *sorted(levels, reverse=spare and bool(model.teaching))])
    return runs


def net_of(model: Parameters) -> Net:
    """The net reads the fixed-point readings or, behind a window, the values of its plan."""
    if model.window:
        bounds = (input_bounds(x, model.sensors, model.window) for x in model.inputs)
        placed = zip(model.inputs, window_plan(model).columns, bounds, strict=True)
        gates = [Gate(column, *ends, *ends, x.centre) for x, column, ends in placed]
    else:
        gates = [sensor_gate(x.sensor, model.sensors[x.sensor], x.centre) for x in model.inputs]
    units: list[int] = []
    for unit, weights in zip(model.units, model.unit_weights, strict=True):
        for test in (unit * MAX_TESTS)[:MAX_TESTS]:  # A short unit repeats a test.
            units += as_greater_than(model, test)
        units += weights
    return Net(
        gates=tuple(gates),
        biases=tuple(row[0] for row in model.weights),
        weights=tuple(row[1:] for row in model.weights),
        units=_narrowest(units),
        level=model.unit_level if model.units else 0,
        min_margin=model.min_margin,
    )


def guarded_net(model: Parameters) -> Net:
    """The net that answers. Without a window in front, it checks the unused sensors too."""
    net = net_of(model)
    return net if model.window else net._replace(gates=net.gates + guard_gates(model))


def has_weight_table(inputs: Iterable[Input], units: int) -> bool:
    """Beyond the five statistics, the weights are many: 5 bytes each in a table, 25 in code."""
    return not units and any(KINDS[x.statistic].routine not in (None, STATISTICS) for x in inputs)


def weight_table(net: Net) -> list[int]:
    """What `perceptron_net.weigh` takes."""
    table = [len(net.gates), len(net.biases)]
    for gate in net.gates:
        table += gate.column, gate.centre
    for bias, weights in zip(net.biases, net.weights, strict=True):
        table += bias, *weights
    return table


def as_greater_than(model: Parameters, test: Test) -> tuple[int, int]:
    threshold = test.threshold - model.inputs[test.input].centre
    j = 1 + test.input
    return (j, threshold) if test.above else (-j, -threshold - 1)


def _narrowest(values: Sequence[int]) -> "array[int]":
    return array("h" if all(abs(value) < 2**15 for value in values) else "i", values)
