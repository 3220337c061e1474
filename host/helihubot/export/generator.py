"""Writes a model's program by putting its stages in order."""

from collections.abc import Iterator

from helihubot.export.program import Program
from helihubot.export.stages.decision import decision
from helihubot.export.stages.neurons import neurons
from helihubot.export.stages.novelty import alarmed, judged
from helihubot.export.stages.teachable import teachable_net
from helihubot.export.stages.window import window
from helihubot.model.model import Model
from helihubot.model.tables import guarded_net, has_weight_table, weight_table
from helihubot.shared.perceptron_net import respond, weigh

# Unrolled bytecode takes about 8 bytes of heap a term, and a board far more to compile it.
_MOST_TERMS = 1500


def write_program(model: Model, *, unrolled: bool, teachable: bool = False) -> Program:
    """Unless the program is to be `teachable`, a teachable model is written as it stands."""
    program = Program(unrolled, teachable)
    program.buffer("scores", len(model.weights))
    inputs = "inputs" if model.window else "fixed"
    lines = judged(program, model, inputs, _respond(program, model, inputs))
    if model.window:
        program.define("respond_to", inputs, lines)
        lines = window(program, model, "respond_to")
    program.define("classify_fixed", "fixed", alarmed(model, lines))
    return program


def worth_unrolling(model: Model) -> bool:
    """Whether the model is small enough for straight-line bytecode."""
    terms = 8 * (len(model.sensors) + len(model.units) + sum(bool(x.taps) for x in model.inputs))
    return terms + len(model.weights) * (len(model.inputs) + len(model.units)) <= _MOST_TERMS


def _respond(program: Program, model: Model, inputs: str) -> Iterator[str]:
    net = guarded_net(model)
    z = [f"z{k}" for k in range(len(model.weights))]
    if program.teachable:
        yield from teachable_net(program, model, inputs)
    elif has_weight_table(model.inputs, len(model.units)):
        if not program.unrolled:
            program.table("NET", (net.gates,))  # The check at load draws its probes from these.
        table = program.buffer("jobs_of_net", start=weight_table(net))
        x, sums = program.buffer("centred", len(net.gates)), program.buffer("sums", len(z))
        yield program.call(weigh, table, x, inputs, sums)
        yield from (f"{name} = {sums}[{k}]" for k, name in enumerate(z))
        yield from decision(z, model.min_margin, checked=False)
        yield "return answer"
    elif program.unrolled:
        # A window's inputs are within their bounds by construction.
        checked = not model.window
        yield from neurons(model, net.gates, inputs, z, checked)
        yield from decision(z, model.min_margin, checked)
        yield "return answer"
    else:
        x = program.buffer("centred", 1 + (2 if model.units else 1) * len(net.gates))
        yield f"return {program.call(respond, inputs, program.table('NET', net), x, 'scores')}"
