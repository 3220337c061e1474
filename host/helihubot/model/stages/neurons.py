"""The net input of each neuron: bias + w1*x1 + w2*x2 + ..."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import mul
from typing import Any, NamedTuple

from helihubot import limits
from helihubot.model import inputs as kinds
from helihubot.model.kind import SMALL_INT, Cost, total
from helihubot.model.parameters import Parameters
from helihubot.model.program import Buffer, Moment, Program, Step, plus
from helihubot.model.proof import largest_intermediate
from helihubot.model.stages.range_check import admit_one
from helihubot.model.stages.stage import HALF_SMALL_INT, Stage, require, within
from helihubot.model.tables import Gate, guarded_net, has_weight_table, weight_table
from helihubot.sections import Block, Grid, Section, counted, narrowing
from helihubot.shared.perceptron_net import respond, weigh

# Summed in one expression. More would save bytecode a few stores, but need more locals.
_INPUTS_AT_ONCE = 8
_MOST_DECIMALS = 6
_MOST_OF_A_FAMILY = 10
# `classify` on single rows of floats. Within 15% on the emulated Cortex-M0, for 2 to 60 sensors.
_ROW, _SENSOR = Cost(1100, heap_bytes=16_700), Cost(100, heap_bytes=120)
_WEIGHT, _UNIT = Cost(10, heap_bytes=25), Cost(21, heap_bytes=120)


class Term(NamedTuple):
    """What one input adds to each net input: weight × (value − centre), or weight if it fires."""

    name: str
    centre: float | None
    weights: list[float]


class Neurons(Stage):
    name = "neurons"

    def check(self) -> None:
        model = self.model
        plain = kinds.all_inputs(len(model.sensors), model.window)
        plain_kinds = {x.statistic for x in plain}
        further = sum(x.statistic not in plain_kinds for x in model.inputs)
        within(further, 0, limits.MAX_WINDOW_INPUTS, "window inputs beyond the five statistics")
        within(len(model.inputs), 1, len(plain) + further, "inputs")
        for x in model.inputs:
            exists = all(0 <= j < len(model.sensors) for j in x.sensors)
            require(exists and abs(x.centre) <= HALF_SMALL_INT, "an input does not exist")
            require(kinds.is_possible(x, model.sensors, model.window), "an input is impossible")
            if not kinds.fits(x, model.sensors, model.window):
                name = kinds.input_name(model, x)
                require(False, f"its input {name!r} could overflow on the board")
        require(
            {len(row) for row in model.weights} == {1 + len(model.inputs)}
            and [len(row) for row in model.unit_weights] == [len(model.weights)] * len(model.units)
            and all(
                len(row) == len(model.outputs) < len(model.weights) for row in model.ramp_weights
            ),
            "its weights do not match its inputs and labels",
        )
        require(
            1 <= model.unit_level <= SMALL_INT and 0 < model.scale < math.inf,
            "its scale is impossible",
        )
        require(
            largest_intermediate(model) <= SMALL_INT,
            "a net input could leave ±2³⁰ and overflow on the board",
        )

    def arrays(self) -> dict[str, Any]:
        net = guarded_net(self.model)
        # `add_units` mirrors the inputs.
        centred = Buffer(1 + (2 if self.model.units else 1) * len(net.gates))
        return {"NET": net, "centred": centred, "scores": Buffer(len(net.biases))}

    @classmethod
    def steps(cls) -> Iterable[Step]:
        """`respond` also adds the step units, and decides."""
        line = "answer = respond({inputs}, NET, centred, scores)"
        return [Step(Moment.ANSWER, ("NET", "centred", "scores"), (line,), (respond,))]

    def write(self, program: Program) -> None:
        model, net = self.model, program.offered["NET"]
        in_table = has_weight_table(model.inputs, len(model.units))
        if not (program.unrolled or program.teachable or in_table):
            return super().write(program)
        program.sums = z = [f"z{k}" for k in range(len(model.weights))]
        if program.teachable:
            return
        if in_table:
            table = program.buffer("jobs_of_net", start=weight_table(net))
            x, sums = program.buffer("centred", len(net.gates)), program.buffer("sums", len(z))
            call = program.call(weigh, table, x, program.inputs, sums)
            program.add(Moment.ANSWER, [call, *(f"{z_k} = sums[{k}]" for k, z_k in enumerate(z))])
        else:
            program.add(Moment.ANSWER, self._unrolled(program, net.gates))

    def _unrolled(self, program: Program, gates: Sequence[Gate]) -> Iterator[str]:
        # A window's inputs are within their bounds by construction.
        if checked := not self.model.window:
            yield "outside = 0"
        rows = self.model.weights
        if checked and program.native:  # Counted from its least, a reading is quicker to check.
            shifts = [1, *(gate.clamp_low - gate.centre for gate in gates)]
            rows = tuple((sum(map(mul, row, shifts)), *row[1:]) for row in rows)
            gates = [gate._replace(centre=gate.clamp_low) for gate in gates]
        for first in range(0, len(gates), _INPUTS_AT_ONCE):
            group = {f"x{j}": x for j, x in enumerate(gates[first : first + _INPUTS_AT_ONCE])}
            for x, gate in group.items():
                if checked:
                    yield from admit_one(program, gate, program.inputs, x)
                else:
                    yield f"{x} = {program.inputs}[{gate.column}]{plus(-gate.centre)}"
            for z, (bias, *weights) in zip(program.sums, rows, strict=True):
                terms = [plus(w, f" * {x}") for x, w in zip(group, weights[first:], strict=False)]
                if not first or any(terms):
                    yield f"{z} = {z if first else bias}{''.join(terms)}"

    def cost(self) -> Cost:
        model = self.model
        if model.window:
            return Cost()  # It prices the weights with its inputs, to choose among them.
        weights = _WEIGHT.times(len(model.inputs) * len(model.weights))
        return total(
            [_ROW, _SENSOR.times(len(model.sensors)), weights, _UNIT.times(len(model.units))]
        )

    def sections(self, brief: bool) -> Iterable[Section]:
        decides = self.model.classes and not self.model.alarms
        return [Section("Weights", list(self._weights(brief)))] if decides else []

    def _weights(self, brief: bool) -> Iterator[Block]:
        model = self.model
        units = ", plus the weights of the step units that fire" * bool(model.units)
        whose = "The" if len(model.weights) == 1 else "A class's"
        terms_sum = f"the bias, plus weight × (value − centre) for each input{units}"
        yield f"{whose} net input is {terms_sum}."
        if definitions := kinds.input_definitions(model):
            yield definitions
        terms, left_out = [Term("(bias)", None, _biases(model))], 0
        weighted = [  # The others only feed units.
            (kinds.KINDS[x.statistic].family, term)
            for x, term in zip(model.inputs, input_terms(model), strict=True)
            if any(term.weights)
        ]
        patterns = {kinds.KINDS[x.statistic].family for x in model.inputs if x.taps}
        for family in kinds.families():
            own = [term for found, term in weighted if found == family]
            if model.window and family != kinds.STATISTICS.family:
                own.sort(key=lambda term: -max(map(abs, term.weights)))
                if brief and family not in patterns:
                    left_out += len(own[_MOST_OF_A_FAMILY:])
                    del own[_MOST_OF_A_FAMILY:]
            terms += [] if brief and family in patterns else own
        names = [[x.name, "" if x.centre is None else f"{x.centre:.8g}"] for x in terms]
        yield weight_grid(model.neuron_labels, ["Input", "Centre"], names, terms)
        if brief and patterns:
            counts = Counter(model.sensor_names[x.sensor] for x in model.inputs if x.taps)
            each = ", ".join(f"{count} of {name}" for name, count in counts.most_common())
            yield f"It weighs {counted(counts.total(), 'pattern')}: {each}. --details lists them."
        if left_out:
            yield f"Left out: {counted(left_out, 'input')} with smaller weights. --details has all."

    def facts(self) -> dict[str, object]:
        if not self.model.classes:
            return {}
        return {
            "neurons": list(self.model.neuron_labels),
            "bias": _biases(self.model),
            "inputs": [term._asdict() for term in input_terms(self.model)],
            "scale": self.model.scale,
        }


def _biases(model: Parameters) -> list[float]:
    centres = [x.centre * model.as_given for x in model.inputs]
    return [(row[0] - sum(map(mul, row[1:], centres))) / model.scale for row in model.weights]


def input_terms(model: Parameters) -> list[Term]:
    terms = []
    for j, input_ in enumerate(model.inputs, 1):
        scale = kinds.input_scale(model, input_)
        weights = [row[j] / scale.step / model.scale for row in model.weights]
        centre = 0.0 if model.as_given else scale.value(input_.centre)
        terms.append(Term(kinds.input_name(model, input_), centre, weights))
    return terms


def weight_grid(
    labels: Sequence[str], header: list[str], names: list[list[str]], terms: Sequence[Term]
) -> Grid:
    """A column for each neuron; then with numbers for names; then only each row's extremes."""

    def grid(columns: Sequence[str], cells: Sequence[Sequence[str]]) -> Grid:
        rows = [[*name, *row] for name, row in zip(names, cells, strict=True)]
        return Grid([*header, *columns], rows)

    figures = [_figures(term.weights) for term in terms]
    if len(labels) == 1:
        return grid(["Weight"], figures)

    def brief(classes: Sequence[str], key: str) -> Grid:
        cells = [
            [f"{classes[k]}: {row[k]}" for k in map(weights.index, (max(weights), min(weights)))]
            for (_, _, weights), row in zip(terms, figures, strict=True)
        ]
        return grid(["Largest weight", "Smallest weight"], cells)._replace(key=key)

    numbers = [str(k + 1) for k in range(len(labels))]
    key = ", ".join(map("{}: {}".format, numbers, labels))
    no_room = "There is no room for every class; --json has all weights."
    return narrowing(
        grid(labels, figures),
        grid(numbers, figures)._replace(key=key),
        brief(labels, no_room),
        brief(numbers, f"{no_room} {key}"),
    )


def _figures(weights: Sequence[float]) -> list[str]:
    """Three digits of the largest weight, and as many decimals for the others."""
    places = max(0, 2 - math.floor(math.log10(max(map(abs, weights)) or 1)))
    form = f"+.{places}f" if places <= _MOST_DECIMALS else "+.2e"
    return [format(weight, form) if weight else "0" for weight in weights]
