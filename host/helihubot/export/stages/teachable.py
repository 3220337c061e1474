"""The range check and the neurons of a teachable model, which read tables that lessons change."""

from collections.abc import Iterator

from helihubot.export.program import Program
from helihubot.export.stages.decision import decision
from helihubot.model.model import Model
from helihubot.model.tables import guarded_net
from helihubot.model.teaching.tables import sensor_gates, tables_of
from helihubot.shared.perceptron_net import weigh
from helihubot.shared.teaching.perceptron_teachable import fire_units, pass_gates

_MOST_UNROLLED_WEIGHTS = 320  # Each takes about 25 bytes of heap.


def check_ranges(program: Program, model: Model, x: str) -> Iterator[str]:
    """Fill x[1:] from `fixed`. Out of range, `outside` is negative."""
    if not program.unrolled:
        program.table("GATES", sensor_gates(model))
    gates = program.buffer("jobs_of_gates", start=tables_of(model).STATE.gates)
    yield f"outside = {program.call(pass_gates, gates, 'fixed', x, hot=True)}"


def teachable_net(program: Program, model: Model, inputs: str) -> Iterator[str]:
    tables, gates = tables_of(model), guarded_net(model).gates
    if not program.unrolled:
        program.table("NET", (gates,))  # The check at load draws its probes from these.
        program.table("KEPT_VALUES", len(tables.STATE.rows))
    x = program.buffer("sensed", 1 + max(len(gates), len(tables.SPREADS)))
    if tables.WINDOW_GATES:
        columns = program.buffer("jobs_of_inputs", start=tables.WINDOW_GATES)
        yield program.call(pass_gates, columns, inputs, x, hot=True)
    else:
        yield from check_ranges(program, model, x)
    net = program.buffer("jobs_of_net", start=tables.STATE.net)
    z = [f"z{k}" for k in range(len(model.weights))]
    if program.unrolled and not model.window and len(tables.TRAINED) <= _MOST_UNROLLED_WEIGHTS:
        yield from _straight_sums(model, x, net, z)
    else:
        if model.units:
            yield program.call(fire_units, program.buffer("jobs_of_units", start=tables.UNITS), x)
        yield program.call(weigh, net, program.buffer("centred", len(tables.SPREADS)), x, "scores")
        yield from (f"{name} = scores[{k}]" for k, name in enumerate(z))
    assert model.teaching
    if has_margin := model.teaching.trained_margin:
        yield f"margin = {net}[{len(tables.STATE.net) - 1}]"
    yield from decision(z, "margin" if has_margin else 0, checked=not model.window)
    yield "return answer"


def _straight_sums(model: Model, x: str, net: str, z: list[str]) -> Iterator[str]:
    """The straight-line form of `fire_units` and `weigh`."""
    inputs, width = len(model.inputs), len(model.inputs) + len(model.units)
    biases = {name: 2 + 2 * width + k * (1 + width) for k, name in enumerate(z)}
    yield from (f"{name} = {net}[{at}]" for name, at in biases.items())
    for j in range(1, 1 + inputs):
        yield f"x0 = {x}[{j}]"
        yield from (f"{name} = {net}[{at + j}] * x0 + {name}" for name, at in biases.items())
    level = f" * {model.unit_level}" if model.unit_level > 1 else ""
    for j, unit in enumerate(model.units, 1 + inputs):
        tests = " and ".join(
            f"{x}[{1 + i}] {'>' if above else '<='} {threshold - model.inputs[i].centre}"
            for i, above, threshold in unit
        )
        sums = "; ".join(f"{name} += {net}[{at + j}]{level}" for name, at in biases.items())
        yield f"if {tests}: {sums}"
