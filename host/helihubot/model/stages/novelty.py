"""Refuses what is unlike the training data, or answers "anomaly" for it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import Any

from helihubot import limits
from helihubot.model.inputs import input_bounds, input_definitions, input_name, input_scale
from helihubot.model.kind import Cost, Rows
from helihubot.model.parameters import Novelty, Parameters, Prototype
from helihubot.model.program import Moment, Program, Step, buffer_of
from helihubot.model.stages.stage import HALF_SMALL_INT, Prober, Stage, require
from helihubot.model.tables import net_of
from helihubot.sections import Block, Grid, Section, counted
from helihubot.shared import perceptron_novelty as shared
from helihubot.shared.perceptron_novelty import BEYOND, FURTHEST_WIDTHS, STEPS, UNKNOWN

_RANDOM_ROWS = 32


class NoveltyCheck(Stage):
    name = "novelty"

    @property
    def novelty(self) -> Novelty:
        assert self.model.novelty
        return self.model.novelty

    def is_present(self) -> bool:
        return bool(self.model.novelty)

    def check(self) -> None:
        """A gain is rounded down, so no input is more than FURTHEST_WIDTHS * STEPS off."""
        model, novelty = self.model, self.novelty
        count, prototypes = len(novelty.inputs), novelty.prototypes
        require(
            all(0 <= j < len(model.inputs) for j in novelty.inputs)
            and 0 < count * (FURTHEST_WIDTHS * STEPS) ** 2 < BEYOND
            and 0 <= novelty.limit < BEYOND
            and {x.label for x in prototypes} == set(range(len(model.labels) - novelty.alarm))
            and all(len(x.centres) == len(x.widths) == count for x in prototypes)
            and all(abs(centre) <= HALF_SMALL_INT for x in prototypes for centre in x.centres)
            and all(0 < width <= limits.MAX_WIDTH for x in prototypes for width in x.widths),
            "its prototypes are impossible",
        )
        for j in novelty.inputs:
            reach = max(map(abs, input_bounds(model.inputs[j], model.sensors, model.window)))
            require(reach <= HALF_SMALL_INT, "a distance could overflow on the board")
        require(not model.teaching, "it has prototypes, which a lesson would leave behind")
        weighted = model.min_margin or model.units or any(map(any, model.weights))
        require(not (novelty.alarm and weighted), "it has both an alarm and weights")

    def arrays(self) -> dict[str, Any]:
        gates, alarm = net_of(self.model).gates, max(0, self.model.refusal)
        columns = [gates[j].column for j in self.novelty.inputs]
        classes = alarm or len(self.model.labels)
        table = prototype_table(
            self.novelty.prototypes, columns, classes, self.novelty.limit, alarm
        )
        return {"jobs_of_novelty": buffer_of(table)}

    @classmethod
    def steps(cls) -> Iterator[Step]:
        arrays, alarm = ("jobs_of_novelty",), f"jobs_of_novelty[{shared.ALARM}]"
        line = (
            f"if answer != {UNKNOWN}: answer = judge(jobs_of_novelty, {{inputs}}, scores, answer)"
        )
        yield Step(Moment.ANSWER, arrays, (line,), (shared.judge,), hot=True)
        yield Step(Moment.LAST, arrays, (f"if answer == {UNKNOWN} and {alarm}: answer = {alarm}",))

    def write(self, program: Program) -> None:
        judging, _ = self.steps()
        program.take(judging)
        if self.novelty.alarm:
            # A window would leave the scores of its last answer beside this one.
            stale = range(len(self.model.labels) - 1) if self.model.window else ()
            then = [f"answer = {self.model.refusal}", *(f"scores[{k}] = 0" for k in stale)]
            program.add(Moment.LAST, [f"if answer == {UNKNOWN}: {'; '.join(then)}"])

    def cost(self) -> Cost:
        terms = len(self.novelty.inputs) * len(self.novelty.prototypes)
        return novelty_cost(terms, 1 if self.novelty.alarm else len(self.model.labels))

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        """Every other row is a prototype, so that the limit lies between it and the next."""
        if self.model.window:
            return takes
        rows = prober.scattered(_RANDOM_ROWS)
        for row, prototype in zip(rows[::2], cycle(self.novelty.prototypes), strict=False):
            for j, centre in zip(self.novelty.inputs, prototype.centres, strict=True):
                row[self.model.inputs[j].sensor] = centre
        return [*takes, rows + prober.close_calls(rows)]

    def part(self) -> str:
        return counted(len(self.novelty.prototypes), "prototype") if self.novelty.alarm else ""

    def sections(self, brief: bool) -> Iterable[Section]:
        alarm, widths = self.novelty.alarm, (math.sqrt(self.novelty.limit) + shared.SLACK) / STEPS
        about = (
            f"The answer is {self.model.refusal_word} unless the inputs are near a prototype"
            f"{' of the winning class' * (not alarm)}. One input alone may lie {widths:.3g} widths "
            "from its centre, and several together less. --json has each prototype."
        )
        rows = []
        for name, cells in self._centres_and_widths().items():
            ends = ({f"{x:.4g}": 0 for x in (min(v), max(v))} for v in zip(*cells, strict=True))
            rows.append([name, *map(" to ".join, ends)])
        blocks: list[Block] = [about, Grid(["Input", "Centres", "Widths"], rows)]
        if alarm and (definitions := input_definitions(self.model)):
            blocks.append(definitions)
        yield Section("What is familiar", blocks)

    def facts(self) -> dict[str, object]:
        labels = [self.model.labels[x.label] for x in self.novelty.prototypes]
        return {"prototypes": {"labels": labels, "centres_and_widths": self._centres_and_widths()}}

    def _centres_and_widths(self) -> dict[str, list[tuple[float, float]]]:
        """By the name of each input, for each prototype."""
        found = {}
        for at, input_ in enumerate(self.model.inputs[j] for j in self.novelty.inputs):
            scale = input_scale(self.model, input_)
            found[input_name(self.model, input_)] = [
                (scale.value(x.centres[at]), x.widths[at] * scale.step)
                for x in self.novelty.prototypes
            ]
        return found


def watched_names(model: Parameters) -> tuple[str, ...]:
    """Of the inputs that `most_off` chooses among. Only a model with an alarm has any."""
    watched = model.novelty.inputs if model.novelty and model.alarms else ()
    return tuple(input_name(model, model.inputs[j]) for j in watched)


def novelty_cost(terms: int, classes: int = 1) -> Cost:
    """For prototypes × inputs `terms`, of which only one of so many classes is looked at."""
    return Cost(0, 500 + 112 * terms // classes, 900 + 13 * terms)


def prototype_table(
    prototypes: Sequence[Prototype], columns: Sequence[int], classes: int, limit: int, alarm: int
) -> list[int]:
    """What `judge` takes."""
    table = [len(columns), classes, limit, alarm, *columns]
    for label in range(classes):
        words = [
            word
            for x in prototypes
            if x.label == label
            for centre, width in zip(x.centres, x.widths, strict=True)
            for word in (centre, FURTHEST_WIDTHS * width, (STEPS << shared.GAIN_BITS) // width)
        ]
        table += len(words), *words
    return table
