"""From the net inputs to a class: the step, or the largest of several; unknown in a close call."""

from collections.abc import Iterable, Iterator, Sequence

from helihubot import limits
from helihubot.model.kind import Rows
from helihubot.model.parameters import neuron_count
from helihubot.model.program import KEEP_SCORES, Moment, Program
from helihubot.model.stages.stage import HALF_SMALL_INT, Prober, Stage, require, within
from helihubot.sections import Section
from helihubot.shared.perceptron_net import UNKNOWN

_RANDOM_ROWS = 32


class Decision(Stage):
    """It has no steps of its own: as loops, `respond` decides."""

    name = "decision"

    def is_present(self) -> bool:
        return not self.model.outputs

    def check(self) -> None:
        model, labels = self.model, self.model.label_texts
        within(len(labels), 2, limits.MAX_CLASSES, "classes")
        require(len(set(labels)) == len(labels), "two labels are the same")
        for label in labels:
            require(label and label not in limits.RESERVED_LABELS, f"{label!r} cannot be a label")
        matches = len(model.weights) == neuron_count(len(labels))
        require(matches, "its weights do not match its inputs and labels")
        require(model.min_margin >= 0, "its least margin is impossible")
        require(
            (not model.doubling_lead or 2 <= model.doubling_lead <= HALF_SMALL_INT)
            and len(model.recall_shifts) in (0, len(labels)),
            "its calibration is impossible",
        )

    def write(self, program: Program) -> None:
        if not (z := program.sums):
            return
        margin: int | str = self.model.min_margin
        if program.teachable and self.model.teaching and self.model.teaching.trained_margin:
            margin = "margin"  # Lessons change it, so `Teachable` has read it into a variable.
        program.add(Moment.ANSWER, choice(z, margin))
        program.add(Moment.ANSWER, settle(z, checked=not self.model.window))

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        if self.model.window:
            return takes
        rows = prober.scattered(_RANDOM_ROWS)
        return [*takes, rows + prober.close_calls(rows)]

    def sections(self, brief: bool) -> Iterable[Section]:
        model, rule = self.model, "The class with the largest net input wins."
        if len(model.weights) == 1:
            below, above = model.label_texts
            rule = f"From 0 up the answer is {above}; below 0 it is {below}."
        if model.min_margin:
            rule += (
                f" A lead of less than {model.min_margin / model.scale:.3g} is answered unknown."
            )
        return [] if model.alarms else [Section("Answer", [rule])]

    def facts(self) -> dict[str, object]:
        model = self.model
        return {"labels": list(model.labels), "min_margin": model.min_margin / model.scale}


def settle(z: Sequence[str], checked: bool) -> Iterator[str]:
    """Leave the net inputs in `scores`. If `checked`, a refused row gets zeros, and is unknown."""
    if checked:
        yield f"if outside < 0: answer = {UNKNOWN}"
    yield f"if {KEEP_SCORES}:"
    if checked:
        yield f"    if outside < 0: {' = '.join(z)} = 0"
    for k, name in enumerate(z):
        yield f"    scores[{k}] = {name}"


def choice(z: Sequence[str], min_margin: int | str) -> Iterator[str]:
    """The straight-line form of `decide`."""
    if len(z) == 1:
        yield f"answer = 1 if {z[0]} >= 0 else 0"
        if min_margin:
            yield f"if {z[0]} < {min_margin} and {z[0]} > -{min_margin}: answer = {UNKNOWN}"
        return
    yield f"answer = 0; best = {z[0]}"
    for k, name in enumerate(z[1:], 1):
        yield f"if {name} > best: answer = {k}; best = {name}"
    if min_margin:
        yield f"best -= {min_margin}; close = 0"
        for name in z:
            yield f"if {name} > best: close += 1"
        yield f"if close > 1: answer = {UNKNOWN}"  # The winner itself is one.
