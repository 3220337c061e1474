"""A classifier's scores, and what is said of them. Shares and accuracies run from 0 to 1."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.validation.results import Merits
from helihubot.sections import Block, Grid, Section, counted, narrowing, percent, take_name

_MOST_TAKES = 30


@dataclass(frozen=True)
class TakeResult:
    # From 1, in the order of the data.
    take: int
    file: str | None
    lines: tuple[int, int]
    # The true labels in it.
    labels: tuple[str, ...]
    rows: int
    accuracy: float
    unknown: int
    # The answer that it got most often, which may be "unknown".
    commonest_answer: str
    # From `train`: the class that it has so clearly that its label is in doubt.
    looks_like: str | None = None


@dataclass(frozen=True)
class Refusal:
    """The readings of one sensor that the model does not accept, in the sensor's own unit."""

    outside: int
    missing: int
    frozen: int
    accepted: tuple[float, float]
    # The least and the most of those outside; None without any.
    found: tuple[float, float] | None


@dataclass(frozen=True)
class Evaluation:
    """The integer model's answers on labelled rows, or on windows. Unknown counts as wrong."""

    # The model's labels, then any that only the data has.
    labels: tuple[str, ...]
    # A row per true label; a column per answered label, and a last one for unknown.
    confusion: NDArray[np.int64]
    # How many of the unknown answers came from a reading out of range, frozen or missing.
    out_of_range: int = 0
    # What was scored.
    noun: str = "row"
    # Sentences for the user, such as what was left out of the scoring.
    notes: tuple[str, ...] = ()
    # Only from `evaluate`: a result for each take, and by name each sensor that was refused.
    takes: tuple[TakeResult, ...] = ()
    refusals: dict[str, Refusal] = field(default_factory=dict)
    # For each example, what it was answered and what that was worth.
    answers: NDArray[np.int8] | None = None
    merits: Merits | None = None

    @property
    def counts(self) -> NDArray[np.int64]:
        """Rows per true label."""
        return np.asarray(self.confusion.sum(axis=1))

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def unknown(self) -> int:
        return int(self.confusion[:, -1].sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.rows

    @property
    def commonest(self) -> str:
        return self.labels[int(self.counts.argmax())]

    @property
    def commonest_accuracy(self) -> float:
        """The accuracy of always answering the commonest class."""
        return int(self.counts.max()) / self.rows

    @property
    def recalls(self) -> dict[str, float | None]:
        """Per label, the share of its rows that were answered rightly; None if it has no rows."""
        rights, counts = self.confusion.diagonal().tolist(), self.counts.tolist()
        return {
            label: right / count if count else None
            for label, right, count in zip(self.labels, rights, counts, strict=True)
        }

    def as_json(self) -> dict[str, object]:
        details = {
            "takes": list(map(asdict, self.takes)),
            "out_of_range_sensors": {name: asdict(x) for name, x in self.refusals.items()},
        }
        return {
            "accuracy": self.accuracy,
            "commonest_accuracy": self.commonest_accuracy,
            "rows": self.rows,
            "unknown": self.unknown,
            "out_of_range": self.out_of_range,
            "labels": list(self.labels),
            "recalls": self.recalls,
            "confusion": self.confusion.tolist(),
            **(details if self.takes else {}),
        }

    def brief(self) -> dict[str, str]:
        return {
            "Accuracy": percent(self.accuracy),
            "Unknown": percent(self.unknown / self.rows),
            "Scored": counted(self.rows, self.noun),
        }

    def sections(self) -> Iterator[Section]:
        yield Section("Accuracy", [self.sentence(), *[confusion_grid(self)] * bool(self.rows)])
        yield from take_sections(self.takes, self.noun, _MOST_TAKES)
        yield from refusal_sections(self.refusals)

    def sentence(self) -> str:
        sentence = (
            f"{percent(self.accuracy)} of {counted(self.rows, self.noun)} were answered "
            f"rightly. Always answering the commonest class, {self.commonest}, gets "
            f"{percent(self.commonest_accuracy)}."
        )
        causes = {
            f"out of range{', frozen' * (self.noun != 'row')} or missing": self.out_of_range,
            "too close to call": self.unknown - self.out_of_range,
        }
        if self.unknown:
            listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
            sentence += f" Unknown counts as wrong: {listed}."
        return sentence


def confusion_grid(scores: Evaluation) -> Grid:
    """The matrix with recalls; then with numbers for names; then each class's worst mix-up."""
    labels, unknown = scores.labels, ["unknown"] if scores.unknown else []
    matrix = scores.confusion[:, : len(labels) + len(unknown)].tolist()
    named = [
        [label, *(f"{n:,}" for n in row), _recall(scores, label)]
        for label, row in zip(labels, matrix, strict=True)
    ]
    shades = [
        [*((n if k == true else -n) / max(1, sum(row)) for k, n in enumerate(row)), 0.0]
        for true, row in enumerate(matrix)
    ]
    corner, numbers = "True ↓  Answered →", [str(k + 1) for k in range(len(labels))]
    numbered = [[f"{n}: {label}", *row] for n, (label, *row) in zip(numbers, named, strict=True)]
    return narrowing(
        Grid([corner, *labels, *unknown, "Recall"], named, shades),
        Grid([corner, *numbers, *unknown, "Recall"], numbered),
        mix_up_grid(scores, labels),
    )


def mix_up_grid(scores: Evaluation, labels: Sequence[str]) -> Grid:
    rows = []
    for label in labels:
        true = scores.labels.index(label)
        answers = scores.confusion[true].tolist()
        count, other = max((n, -k) for k, n in enumerate(answers) if k != true)
        mix_up = f"{[*scores.labels, 'unknown'][-other]} ({count:,})" if count else "-"
        rows.append([label, f"{sum(answers):,}", _recall(scores, label), mix_up])
    return Grid(["Class", f"{scores.noun.title()}s", "Recall", "Most mistaken for"], rows)


def _recall(scores: Evaluation, label: str) -> str:
    return "-" if (share := scores.recalls[label]) is None else percent(share)


def take_sections(takes: Sequence[TakeResult], noun: str, most: int) -> Iterator[Section]:
    right = sum(take.accuracy > 0.5 for take in takes)
    about = f"In {right:,} of {len(takes):,} takes most answers were right."
    if len(takes) > most:
        about += f" These are the {most:,} worst; --json has all."
        takes = sorted(takes, key=lambda take: (not take.looks_like, take.accuracy))[:most]
    header = ["Take", f"{noun.title()}s", "Right", "Unknown", "Mostly answered", "File", "Lines"]
    rows = [
        [
            take_name(x.take, x.labels) + " (label in doubt)" * bool(x.looks_like),
            f"{x.rows:,}",
            percent(x.accuracy),
            f"{x.unknown:,}",
            x.commonest_answer,
            x.file or "-",
            "{:,} to {:,}".format(*x.lines),
        ]
        for x in takes
    ]
    if len(takes) > 1:
        grids = (Grid(header[:width], [row[:width] for row in rows]) for width in (7, 5, 4))
        yield Section("Takes", [about, narrowing(*grids)])


def refusal_sections(refusals: Mapping[str, Refusal]) -> Iterator[Section]:
    if refusals:
        yield Section("Readings that were refused", list(_refusals(refusals)))


def _refusals(refusals: Mapping[str, Refusal]) -> Iterator[Block]:
    for name, x in refusals.items():
        faults = [f"missing in {counted(x.missing, 'row')}"] if x.missing else []
        if x.frozen:
            faults.append(f"frozen in {counted(x.frozen, 'row')}")
        if x.found:
            faults.append(
                f"out of range in {counted(x.outside, 'row')}: it read {x.found[0]:.10g} to "
                f"{x.found[1]:.10g}, and the model accepts {x.accepted[0]:.10g} to "
                f"{x.accepted[1]:.10g}"
            )
        yield f"{name} was {', and '.join(faults)}."
    if any(x.found for x in refusals.values()):
        yield (
            "If those readings are real, train on such data too. If the sensor only follows the "
            "surroundings, train without it, with --ignore."
        )
