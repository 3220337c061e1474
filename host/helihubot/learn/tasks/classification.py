"""What training a classifier found out, and its words for `train` and the report."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Literal

from helihubot.learn.tasks.task import Training
from helihubot.learn.validation.results import (
    AddedTakes,
    Candidate,
    MarginTrade,
    RecallTrade,
    Turned,
)
from helihubot.learn.validation.scores import (
    Evaluation,
    TakeResult,
    confusion_grid,
    mix_up_grid,
    take_sections,
)
from helihubot.sections import Block, Grid, Section, counted, percent

_RULES = {
    "rosenblatt": "Rosenblatt's rule",
    "averaged": "the averaged perceptron",
    "adaline": "Adaline",
}
_MOST_CLASSES = 6  # Past this, a summary would not fit one screen.
_MOST_TAKES = 2000  # A browser is slow to lay out a longer table.


@dataclass(frozen=True, kw_only=True)
class Classification(Training):
    # How many rows, or windows, it was fitted to.
    rows: int
    noun: str
    chosen: Candidate
    # All that were compared; empty when the options left nothing to choose.
    candidates: tuple[Candidate, ...]
    # The whole procedure on rows that had no part in fitting or choosing. None if too few.
    # See `accuracy_kind` before calling its accuracy held out.
    held_out: Evaluation | None
    # A sentence on how those rows were held out.
    holdout: str
    turned: Turned | None = None
    # By rising margin, from 0, with the setting in force among them. Empty without `held_out`.
    margins: tuple[MarginTrade, ...] = ()
    # The setting in force.
    min_margin: float = 0.0
    added_takes: AddedTakes | None = None
    takes: tuple[TakeResult, ...] = ()
    # For the classes in --recall, or else for one that is weak because it overlaps another.
    recall_trades: tuple[RecallTrade, ...] = ()

    @property
    def accuracy_kind(self) -> Literal["held_out", "within_sitting"] | None:
        """Whether the scored rows were new to the model, or from the sitting that it learned."""
        if self.held_out is None:
            return None
        once = any(finding.kind == "one_sitting" for finding in self.findings)
        return "within_sitting" if once else "held_out"

    @property
    def figure_name(self) -> str:
        if self.accuracy_kind == "within_sitting":
            return "Accuracy within one sitting"
        alone = any(finding.kind == "one_person" for finding in self.findings)
        return "Held-out accuracy" + " for one person" * alone

    def method(self) -> Iterator[str]:
        rule, compared = _rule(self.chosen), self.candidates
        if len(compared) > 1:
            yield f"Trained with {rule}. Cross-validation chose among {len(compared)} settings."
        else:
            yield f"Trained with {rule}."

    def headlines(self) -> list[tuple[str, str]]:
        if not (scores := self.held_out):
            return [(self.figure_name, "not known")]
        commonest = "Commonest class", percent(scores.commonest_accuracy)
        return [(self.figure_name, percent(scores.accuracy)), commonest]

    def figures(self, details: bool) -> Iterator[Section]:
        """Without `details`, only the tables of the options in force."""
        rows = counted(self.rows, self.noun)
        if self.held_out is None:
            fitted = f"The model was fitted on all {rows}, and its accuracy is not known."
            yield Section(self.figure_name, [f"{self.holdout} {fitted}"])
            return
        scores = self.held_out
        figure, grid = scores.sentence(), confusion_grid(scores)
        method = f"{self.holdout} The saved model was then refitted on all {rows}."
        if turned := self.turned:
            figure += f" With the sensor turned by {turned.degrees:g}°: {percent(turned.accuracy)}."
            if tilt := turned.learned_up_to:
                method += f" It learned copies turned by up to {tilt:g}° too; --tilt sets that."
        if not details:
            method += " --details has more."
            if len(scores.labels) > _MOST_CLASSES:
                scored = {label: x for label, x in scores.recalls.items() if x is not None}
                grid = mix_up_grid(scores, sorted(scored, key=scored.__getitem__)[:_MOST_CLASSES])
                figure += f" Below are the weakest of the {len(scores.labels)} classes."
        if self.accuracy_kind == "within_sitting":
            figure += " This does not tell how the model will do on a new recording."
        added = _added_takes(self.added_takes) if self.added_takes else ()
        yield Section(self.figure_name, [figure, *added, grid, method])
        if details:
            yield from take_sections(self.takes, self.noun, _MOST_TAKES)
        if any(details or (x.in_force and x.share) for x in self.recall_trades):
            yield Section("Misses and false alarms", list(_recalls(self)))
        if self.margins and (details or self.min_margin):
            yield Section("Close calls", list(_margins(self)))

    def as_json(self) -> dict[str, object]:
        return {
            **(self.held_out.as_json() if self.held_out else {"accuracy": None}),
            **super().as_json(),
            "accuracy_kind": self.accuracy_kind,
            "holdout": self.holdout,
            "turned": self.turned and asdict(self.turned),
            "added_takes": self.added_takes and asdict(self.added_takes),
            "takes": list(map(asdict, self.takes)),
            "rule": self.chosen.rule,
            "margin": self.chosen.margin,
            "units": len(self.model.units),
            "min_margins": list(map(asdict, self.margins)),
            "recall_settings": list(map(asdict, self.recall_trades)),
        }


def _rule(candidate: Candidate) -> str:
    if candidate.decay:
        return "Adaline with weight decay"
    margin = f" (margin {candidate.margin:g})" if candidate.margin else ""
    return _RULES[candidate.rule] + margin


def _added_takes(added: AddedTakes) -> Iterator[Block]:
    several = added.last > added.first
    name = f"takes {added.first} to {added.last}" if several else f"take {added.last}"
    them = "them" if several else "it"
    helped = added.accuracy_with > added.accuracy_without + (1 - added.accuracy_without) / 4
    lesson = (
        f"The model has learned from {name}, which it gets wrong without {them}."
        if helped
        else f"The model gets much of {name} wrong, even after learning from {them}. Check the "
        "labels, and that the sensors can tell that situation from the others."
    )
    yield (
        f"{lesson} Corrections are recorded where a model fails, so they can lower the figure "
        "above even when they help. Compare these instead:"
    )
    rows = {
        "The earlier takes": added.accuracy_of_earlier,
        f"{name.capitalize()}, before learning {them}": added.accuracy_without,
        f"{name.capitalize()}, each part after learning the rest": added.accuracy_with,
    }
    yield Grid(["Scored on", "Right"], [[what, percent(share)] for what, share in rows.items()])


def _recalls(training: Classification) -> Iterator[Block]:
    yield (
        "--recall moves a class's threshold until that share of it is found. False alarms are the "
        "share of all else that then gets its label. The other folds set each fold's threshold."
    )
    for label, trades in groupby(training.recall_trades, lambda trade: trade.label):
        yield Grid(
            [f"--recall {label}=", "Found", "False alarms", "Accuracy"],
            [
                [
                    (f"{x.share:g}" if x.share else "not given") + " (in force)" * x.in_force,
                    *map(percent, (x.recall, x.false_alarms, x.accuracy)),
                ]
                for x in trades
            ],
        )


def _margins(training: Classification) -> Iterator[Block]:
    yield (
        "--min-margin answers unknown when the winner leads by less (the average lead is 1). "
        "That gives fewer wrong answers, and costs right ones."
    )
    yield Grid(
        ["--min-margin", "Right", "Wrong", "Unknown"],
        [
            [
                f"{x.min_margin:g}{' (in force)' if x.min_margin == training.min_margin else ''}",
                *map(percent, (x.right, x.wrong, x.unknown)),
            ]
            for x in training.margins
        ],
    )
