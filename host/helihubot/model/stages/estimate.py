"""From the net inputs to numbers: Adaline without the step, and the ramp units that bend its line.

The first neurons are the outputs. Each further one is a ramp unit.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from helihubot import limits
from helihubot.model.kind import SMALL_INT, Rows, decimal_text
from helihubot.model.program import Buffer, Moment, Program, Step, buffer_of, plus
from helihubot.model.stages.neurons import input_terms
from helihubot.model.stages.range_check import MAX_PLACES
from helihubot.model.stages.stage import HALF_SMALL_INT, Prober, Stage, require, within
from helihubot.sections import Grid, Section, counted
from helihubot.shared.perceptron_net import RAMP_SHIFT, UNKNOWN, estimate

_RANDOM_ROWS = 64


class Estimate(Stage):
    name = "estimate"

    def is_present(self) -> bool:
        return bool(self.model.outputs)

    def check(self) -> None:
        model, count = self.model, len(self.model.outputs)
        within(count, 1, limits.MAX_OUTPUTS, "outputs")
        within(len(model.ramp_weights), 0, limits.MAX_UNITS, "ramp units")
        require(
            len(set(model.label_texts)) == len(model.labels) == count
            and len(model.weights) == count + len(model.ramp_weights),
            "its weights do not match its outputs",
        )
        extras = model.units, model.min_margin, model.novelty, model.teaching, model.calibration
        require(not (any(extras) or model.events), "it has both numbers and classes")
        for places, shift, centre, low, high in model.outputs:
            ordered = -HALF_SMALL_INT <= low <= centre <= high <= HALF_SMALL_INT
            possible = 0 <= places <= MAX_PLACES and 0 < shift < SMALL_INT.bit_length()
            require(ordered and possible, "an output is impossible")

    def arrays(self) -> dict[str, Any]:
        outputs = self.model.outputs
        table = [len(outputs), len(self.model.ramp_weights)]
        for k, output in enumerate(outputs):
            table += *output[1:], *(row[k] for row in self.model.ramp_weights)
        return {"jobs_of_outputs": buffer_of(table), "numbers": Buffer(len(outputs))}

    @classmethod
    def steps(cls) -> Iterable[Step]:
        line = "answer = estimate(jobs_of_outputs, scores, answer, numbers)"
        return [Step(Moment.ANSWER, ("jobs_of_outputs", "numbers"), (line,), (estimate,))]

    def write(self, program: Program) -> None:
        if not program.sums:
            return super().write(program)
        program.use("numbers")
        program.add(Moment.ANSWER, self._unrolled(program.sums))

    def _unrolled(self, z: Sequence[str]) -> Iterator[str]:
        model = self.model
        for ramp, weights in zip(z[len(model.outputs) :], model.ramp_weights, strict=True):
            level = f" * ({ramp} >> {RAMP_SHIFT})"
            added = [f"{y} = {y}{plus(w, level)}" for y, w in zip(z, weights, strict=False) if w]
            if added:
                yield f"if {ramp} > 0: {'; '.join(added)}"
        yield "answer = 0"
        if checked := not model.window:
            yield f"if outside < 0: answer = {UNKNOWN}"
        for k, (y, output) in enumerate(zip(z, model.outputs, strict=False)):
            yield f"{y} = ({y} >> {output.shift}){plus(output.centre)}"
            yield f"if {y} < {output.low}: {y} = {output.low}"
            yield f"if {y} > {output.high}: {y} = {output.high}"
            if checked:
                yield f"if answer: {y} = 0"
            yield f"numbers[{k}] = {y}"

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        return takes if self.model.window else [*takes, prober.scattered(_RANDOM_ROWS)]

    def part(self) -> str:
        ramps = len(self.model.ramp_weights)
        return counted(ramps, "ramp unit") if ramps else "no ramp units"

    def sections(self, brief: bool) -> Iterable[Section]:
        names, (bias, *inputs) = self.model.label_texts, self._weighted_sums().items()
        about = "Each number is the bias, plus weight × value for each input."
        if ramps := len(self.model.ramp_weights):
            about = (
                f"{about[:-1]}, plus {counted(ramps, 'ramp unit')}. Each of those adds nothing up "
                "to its corner, and a weighted sum of its own beyond it. So these weights alone "
                "do not say how much an input matters."
            )
        rows = [[name, *(f"{w:+.5g}" for w in weights)] for name, weights in (bias, *inputs)]
        yield Section("Weights", [about, Grid(["Input", *names], rows)])
        spans = (f"{name} from {low} to {high}" for name, (low, high) in self._ranges().items())
        yield Section("Answer", [f"It keeps to what training saw: {', '.join(spans)}."])

    def facts(self) -> dict[str, object]:
        return {
            "outputs": {name: list(map(float, ends)) for name, ends in self._ranges().items()},
            "ramp_units": len(self.model.ramp_weights),
            "weighted_sums": self._weighted_sums(),
        }

    def _ranges(self) -> dict[str, list[str]]:
        named = zip(self.model.label_texts, self.model.outputs, strict=True)
        return {name: [decimal_text(end, x.places) for end in (x.low, x.high)] for name, x in named}

    def _weighted_sums(self) -> dict[str, list[float]]:
        """The bias and each input's weight, in each output and in the user's units."""
        model, terms = self.model, input_terms(self.model)
        sums: dict[str, list[float]] = {name: [] for name in ("(bias)", *(x.name for x in terms))}
        for k, (places, shift, centre, _, _) in enumerate(model.outputs):
            # The half that rounds the number is no part of the bias.
            bias = model.weights[k][0] + (centre - 1 / 2) * 2**shift
            bias -= sum(x.weights[k] * (x.centre or 0) for x in terms)
            for name, weight in [("(bias)", bias), *((x.name, x.weights[k]) for x in terms)]:
                sums[name].append(weight / 2**shift / 10**places)
        return sums
