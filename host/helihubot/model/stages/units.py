"""Step units: each adds its weights to the net inputs when all its tests hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from helihubot import limits
from helihubot.model.inputs import input_name, input_scale
from helihubot.model.kind import Rows
from helihubot.model.parameters import MAX_TESTS, Parameters, Test, Unit
from helihubot.model.program import Moment, Program
from helihubot.model.stages.neurons import Term, weight_grid
from helihubot.model.stages.stage import HALF_SMALL_INT, Prober, Stage, changed, require, within
from helihubot.sections import Section, counted


class Units(Stage):
    """It has no steps of its own: as loops, `respond` adds the units."""

    name = "units"

    def is_present(self) -> bool:
        return bool(self.model.units)

    def check(self) -> None:
        within(len(self.model.units), 0, limits.MAX_UNITS, "step units")
        for unit in self.model.units:
            within(len(unit), 1, MAX_TESTS, "tests in a step unit")
            for j, _, threshold in unit:
                require(
                    0 <= j < len(self.model.inputs) and abs(threshold) < HALF_SMALL_INT,
                    "a step unit tests an input that does not exist",
                )

    def write(self, program: Program) -> None:
        def compared(test: Test) -> tuple[str, int]:
            # Clamping keeps the order, so the raw reading will do between the clamps.
            gate, threshold = program.offered["NET"].gates[test.input], test.threshold
            if threshold < gate.clamp_low:
                threshold = gate.low - 1
            elif threshold >= gate.clamp_high:
                threshold = gate.high
            return f"{program.inputs}[{gate.column}]", threshold

        if program.sums and not program.teachable:
            program.add(Moment.ANSWER, unit_lines(self.model, program.sums, compared))

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        """For each unit, a row that only just fires it, and rows that only just fail one test."""
        if self.model.window:
            return takes
        columns = [x.sensor for x in self.model.inputs]
        rows: Rows = []
        for unit in self.model.units:
            [row] = prober.scattered(1)
            for j, above, threshold in unit:
                row[columns[j]] = threshold + above
            rows += row, *(changed(row, columns[j], at + (not above)) for j, above, at in unit)
        return [*takes, rows]

    def part(self) -> str:
        return counted(len(self.model.units), "step unit")

    def sections(self, brief: bool) -> Iterable[Section]:
        terms = self._terms()
        strongest = max(map(abs, terms[0].weights)) or 1
        grid = weight_grid(self.model.neuron_labels, ["When"], [[x.name] for x in terms], terms)
        grid = grid._replace(shades=[[w / strongest for w in term.weights] for term in terms])
        about = "A unit adds its weights when all its tests hold. The strongest come first."
        yield Section("Step units", [about, grid])

    def facts(self) -> dict[str, object]:
        return {"units": [{"when": x.name, "weights": x.weights} for x in self._terms()]}

    def _terms(self) -> list[Term]:
        model = self.model
        terms = [
            Term(condition(model, unit), None, [w * model.unit_level / model.scale for w in row])
            for unit, row in zip(model.units, model.unit_weights, strict=True)
        ]
        return sorted(terms, key=lambda term: -max(map(abs, term.weights)))


def unit_lines(
    model: Parameters, sums: Sequence[str], compared: Callable[[Test], tuple[str, int]]
) -> Iterator[str]:
    """The straight-line form of `add_units`. `compared` gives the two sides of a test."""
    for unit, weights in zip(model.units, model.unit_weights, strict=True):
        added = [
            f"{z} {'-' if w < 0 else '+'}= {abs(w) * model.unit_level}"
            for z, w in zip(sums, weights, strict=True)
            if w
        ]
        if added:
            yield f"if {passes(unit, compared)}: {'; '.join(added)}"


def passes(unit: Unit, compared: Callable[[Test], tuple[str, int]]) -> str:
    return " and ".join(
        "{1} {0} {2}".format(">" if test.above else "<=", *compared(test)) for test in unit
    )


def condition(model: Parameters, unit: Unit) -> str:
    """Such as "front ≤ 0.90 and left > 0.49"."""
    return " and ".join(
        f"{input_name(model, model.inputs[test.input])} {'>' if test.above else '≤'} "
        f"{threshold_text(model, test)}"
        for test in dict.fromkeys(unit)
    )


def threshold_text(model: Parameters, test: Test) -> str:
    return input_scale(model, model.inputs[test.input]).threshold_text(test.threshold)
