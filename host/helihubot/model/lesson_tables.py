"""A teachable model as the flat tables that `shared/teaching` works on, and back."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain, repeat
from typing import NamedTuple, TypeVar

from helihubot.model.model_file import checksum_of
from helihubot.model.parameters import Parameters
from helihubot.model.tables import Gate, entry_gates, guarded_net, net_of, weight_table
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.teaching.perceptron_teachable import ZERO

Taught = TypeVar("Taught", bound=Parameters)

_TEST_WORDS = 6  # Of a step unit, before its weights.
# Clamps follow a lesson this far from the centre. Beyond, a glitch would cost the weights bits.
_CLAMP_SPREADS = 64


class State(NamedTuple):
    """All that a lesson changes."""

    gates: "array[int]"
    net: "array[int]"  # For `weigh`, and then the least margin.
    shown: "array[int]"
    rows: "array[int]"


class Tables(NamedTuple):
    """Named as the constants of the module that holds them on the board."""

    STATE: State
    TRAINED: "array[int]"
    UNITS: "array[int]"
    SPREADS: "array[int]"
    REACHES: "array[int]"  # For each gate: whether its range is stated, and its clamps' reach.
    WINDOW_GATES: "array[int] | None"  # From a window's values to the inputs.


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
    starts = range(0, len(net.units), _TEST_WORDS + len(rows))
    tests = chain(*(net.units[at : at + _TEST_WORDS] for at in starts))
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
        ),
        array("i", [*chain(*teaching.trained), teaching.trained_margin]),
        array("i", [1 + len(model.inputs), 1 + width, model.unit_level, *tests]),
        array("i", teaching.spreads),
        array("i", chain(*zip(stated, chain(reaches, repeat(0)), strict=False))),
        _gate_table(net.gates) if model.window else None,
    )


def with_state(model: Taught, state: State) -> Taught:
    teaching = model.teaching
    assert teaching
    sensors, width, inputs = list(model.sensors), len(teaching.spreads), len(model.inputs)
    for j, low, high, least, most, _ in _in_rows(state.gates[1:], len(Gate._fields)):
        sensors[j] = replace(sensors[j], low=low, high=high)
        if j in model.used_sensors:
            sensors[j] = replace(sensors[j], clamp_low=least, clamp_high=most)
    rows = _in_rows(state.net[-1 - len(model.weights) * (1 + width) : -1], 1 + width)
    return replace(
        model,
        sensors=tuple(sensors),
        weights=tuple(row[: 1 + inputs] for row in rows),
        unit_weights=tuple(zip(*(row[1 + inputs :] for row in rows), strict=True)),
        min_margin=state.net[-1],
        teaching=replace(
            teaching,
            shown=tuple(state.shown),
            rows=_in_rows([value - ZERO for value in state.rows], width),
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
        unit_weights=(),
        min_margin=0,
        teaching=replace(teaching, shown=(), rows=()),
    )
    changing = sha256(b"".join(tables_of(model).STATE)).hexdigest()
    return f"{checksum_of(lasting)[:8]}{changing[:8]}{checksum_of(model)[16:]}"


def _gate_table(gates: Sequence[Gate]) -> "array[int]":
    return array("i", [len(gates), *chain(*gates)])


def _in_rows(values: Iterable[int], width: int) -> tuple[tuple[int, ...], ...]:
    return tuple(zip(*[iter(values)] * width, strict=True))
