"""Prints a program as a plain MicroPython module, which any board runs.

`load` puts the buffers, tables, `answers` and `classify_carefully` among its globals.
Floats are outside the program's subset, so each printer has a front end of its own for them.
"""

import re
from collections.abc import Iterator
from operator import sub

from helihubot.export.sources import board_source, definition, with_callees, with_scores
from helihubot.model.model import Model
from helihubot.model.parameters import Sensor, Test
from helihubot.model.program import Program, function_source, indented, plus
from helihubot.model.stages.decision import choice
from helihubot.model.stages.range_check import clamp
from helihubot.model.stages.units import unit_lines
from helihubot.model.tables import guarded_net
from helihubot.shared.perceptron_fixed import MAX_FIXED, scale_for

# Whole numbers below this stay exact in the narrowest floats that a board has.
_EXACT_IN_FLOATS = 2**22
_DIRECT_STAGES = {"range_check", "neurons", "units", "teachable", "decision"}
_MOST_NAMED_WEIGHTS = 48  # Beyond these nobody reads them, and each name takes a board's heap.


def bytecode_source(program: Program, model: Model) -> str:
    shared = with_callees(program.shared.values()).values()
    parts = [board_source(definition(function, documented=True)) for function in shared]
    parts += [board_source(with_scores(function, True)) for function in program.functions]
    parts.append("score = classify_fixed\n")
    if program.unrolled:
        # With units, a second copy of the neurons would take too much heap.
        direct = can_answer_directly(model) and not model.units
        parts.append(bytecode_front_end(model, ["return classify_carefully(readings)"], direct))
    return "\n".join(parts)


def can_answer_directly(model: Model) -> bool:
    """Whether `classify` can have the neurons in it too, which saves a third of its time."""
    one_input_each = len(model.used_sensors) == len(model.inputs)
    return one_input_each and {stage.name for stage in model.stages} <= _DIRECT_STAGES


def bytecode_front_end(
    model: Model, otherwise: list[str], direct: bool, named: bool = False
) -> str:
    """The straight-line form of `perceptron_fixed.encode`. `otherwise` answers unusual readings."""
    x = _identifiers("x", model.sensor_names)
    if direct:
        z = (
            _identifiers("net_input", model.neuron_labels)
            if len(model.weights) > 1
            else ["net_input"]
        )
        constants: list[str] = []
        trial, rest = _admitted(model, x), list(_answer(model, x, z, constants if named else None))
        if model.calibration and not named:  # For `confidence`, to which only differences matter.
            rest[-1:-1] = (f"scores[{k}] = {z_k}" for k, z_k in enumerate(z))
    else:
        constants = [f"encoded = [0] * {len(x)}"]
        trial, rest = _encoded(model, x), ["return answers[classify_fixed(fixed)]"]
    lines = ["truncate = int", "try:", *indented([f"{', '.join(x)}, = readings", *trial])]
    lines += ["except (TypeError, ValueError, OverflowError):", *indented(otherwise), *rest]
    return "\n".join([*constants, "", function_source("classify", "readings", lines)])


def _identifiers(prefix: str, texts: tuple[str, ...]) -> list[str]:
    """Made of the user's words if those stay apart, and else of numbers."""
    words = ["_".join(re.findall("[a-z0-9]+", text.lower()))[:20] for text in texts]
    apart = all(words) and len(set(words)) == len(words)
    if apart and all(re.fullmatch(rf"{prefix}\d+", word) for word in words):
        return words
    return [f"{prefix}_{word if apart else k}" for k, word in enumerate(words)]


def _rounded(x: str, product: str, sensor: Sensor, centre: int, signed: bool) -> Iterator[str]:
    """Round half away from zero, and take off `centre`."""
    _, half, divisor = scale_for(sensor.places)
    whole = f"truncate({product})"
    if signed:
        yield f"{x} = {whole}"
        whole = f"({x} if {x} > 0 else {x} - 1)"
    divided = ">> 1" if divisor == 2 else f"// {divisor}"
    yield f"{x} = ({whole}{plus(half - centre * divisor)}) {divided}"


def _encoded(model: Model, x: list[str]) -> Iterator[str]:
    yield "# Each reading in whole steps, rounded half away from zero."
    yield "fixed = encoded"
    for j, sensor in enumerate(model.sensors):
        # The sign refuses text, which an integer would repeat.
        yield from _rounded(x[j], f"+{x[j]} * {scale_for(sensor.places)[0]}", sensor, 0, True)
        yield f"fixed[{j}] = {x[j]}"
    if model.window or len(model.checked_sensors) < len(model.sensors):
        # Otherwise the range check refuses these, and nothing remembers them.
        yield f"if max(fixed) > {MAX_FIXED} or min(fixed) < {-MAX_FIXED}: raise ValueError"


def _admitted(model: Model, x: list[str]) -> Iterator[str]:
    gates = {gate.column: gate for gate in guarded_net(model).gates}
    floats, outside = set(), []
    yield "# Each input is a whole number: the reading in steps, less its centre. To round it,"
    yield "# count half steps, add one and halve."
    for j, sensor in enumerate(model.sensors):
        multiplier, half, divisor = scale_for(sensor.places)
        product = f"+{x[j]} * {multiplier}"
        if j not in gates:
            yield f"# {sensor.name!a} has no weight. It only has to be a number."
            outside.append(f"abs(truncate({product})) >= {MAX_FIXED * divisor + half}")
            continue
        _, low, high, _, _, centre = gates[j]
        if max(multiplier, (max(-low, high) + 1) * divisor) < _EXACT_IN_FLOATS:
            if multiplier not in floats:
                floats.add(multiplier)
                yield f"by{multiplier} = {multiplier} / 1"
            product = f"{x[j]} * by{multiplier}"
        step, middle = sensor.reading(1), sensor.reading(centre)
        yield f"# {sensor.name!a}: steps of {step:g} from {middle:.10g}"
        # A negative reading may round wrongly where it is refused anyway.
        yield from _rounded(x[j], product, sensor, centre, signed=low <= 0)
        outside.append(f"{x[j]} < {low - centre} or {x[j]} > {high - centre}")
    yield "# Outside the range of a sensor, the answer is unknown."
    yield f"if {' or '.join(outside)}: raise ValueError"


def _answer(
    model: Model, readings: list[str], z: list[str], constants: list[str] | None
) -> Iterator[str]:
    """A few weights get names, which it adds to `constants`, unless that is None."""
    gates = guarded_net(model).gates[: len(model.inputs)]
    x, rows = [readings[gate.column] for gate in gates], model.weights
    for gate, x_j in zip(gates, x, strict=True):
        yield from clamp(gate, x_j, gate.centre)
    yield "# The net input: the bias, plus each input times its weight."
    if len(z) > 1:
        yield "# Only differences decide, so the first class's weights are taken off all."
        rows = tuple(tuple(map(sub, row, rows[0])) for row in rows)
    if sum(map(bool, sum(rows, ()))) > _MOST_NAMED_WEIGHTS:
        constants = None
    if constants is not None:
        constants.append("const = int  # MicroPython writes such a constant into the code.")
    for z_k, (bias, *weights) in zip(z, rows, strict=True):
        terms = [str(bias), *(plus(w, f" * {x_j}") for x_j, w in zip(x, weights, strict=True))]
        if constants and any(weights):
            neuron = z_k.removeprefix("net_input")
            own = {
                f"_weight{neuron}_{x_j}": (w, x_j) for x_j, w in zip(x, weights, strict=True) if w
            }
            constants.append(f"_bias{neuron} = const({bias})")
            constants += (f"{name} = const({w})" for name, (w, _) in own.items())
            terms = [f"_bias{neuron}", *(f" + {name} * {x_j}" for name, (_, x_j) in own.items())]
        yield f"{z_k} = {''.join(terms)}"

    def compared(test: Test) -> tuple[str, int]:
        return x[test.input], test.threshold - gates[test.input].centre

    if model.units:
        yield "# Each step unit whose tests hold adds its weights."
        yield from unit_lines(model, z, compared)
    yield "# The largest wins." if len(z) > 1 else "# The step: from 0 up, the second label."
    yield from choice(z, model.min_margin)
    yield "return answers[answer]"
