"""What `train`, `evaluate` and the report say of a model's scores."""

from collections.abc import Iterator

from helihubot.learn.results import Candidate, Evaluation, Training
from helihubot.model.integer import Model
from helihubot.views.model_summary import size_sentence
from helihubot.views.model_words import range_text
from helihubot.views.sections import (
    Block,
    Caution,
    Grid,
    Listing,
    Section,
    counted,
    narrowing,
    percent,
)
from helihubot.views.terminal import print_sections

_RULES = {
    "rosenblatt": "Rosenblatt's rule",
    "averaged": "the averaged perceptron",
    "adaline": "Adaline",
}
_MOST_RANGES = 32


def print_training(training: Training) -> None:
    print_sections(
        [
            choice_section(training),
            _ranges_section(training.model),
            *score_sections(training),
            *finding_sections(training),  # Last, where the eye rests.
        ]
    )


def print_evaluation(evaluation: Evaluation) -> None:
    print_sections([Section("Accuracy", [_accuracy(evaluation), _confusion(evaluation)])])


def choice_section(training: Training) -> Section:
    rule, compared = _rule(training.chosen), training.candidates
    if len({candidate.rule for candidate in compared}) > 1:
        choice = f"Cross-validation of {len(compared)} settings chose {rule}."
    elif len(compared) > 1:
        choice = f"Trained with {rule}. Cross-validation chose among {len(compared)} settings."
    else:
        choice = f"Trained with {rule}."
    return Section("Model", [f"{choice} {size_sentence(training.model)}"])


def score_sections(training: Training) -> Iterator[Section]:
    rows = counted(training.rows, "window" if training.model.window else "row")
    if training.held_out is None:
        fitted = f"The model was fitted on all {rows}, and its accuracy is not known."
        yield Section("Held-out accuracy", [f"{training.holdout} {fitted}"])
        return
    method = f"{training.holdout} The saved model was then refitted on all {rows}."
    scores = training.held_out
    yield Section("Held-out accuracy", [_accuracy(scores), _confusion(scores), method])
    if training.margins:
        yield Section("Close calls", list(_margins(training)))


def finding_sections(training: Training) -> Iterator[Section]:
    if training.findings:
        cautions = [Caution(finding.message, finding.command) for finding in training.findings]
        yield Section("Before you rely on it", cautions)


def _rule(candidate: Candidate) -> str:
    margin = f" (margin {candidate.margin:g})" if candidate.margin else ""
    return _RULES[candidate.rule] + margin


def _ranges_section(model: Model) -> Section:
    used = [model.sensors[j] for j in model.used_sensors]
    about = "A reading outside its range is answered unknown; --range sets another."
    if len(used) > _MOST_RANGES:
        about += f" These are the first {_MOST_RANGES}; `helihubot inspect` lists all {len(used)}."
    pairs = [(x.name, range_text(x, x.low, x.high)) for x in used[:_MOST_RANGES]]
    return Section("Accepted ranges", [about, Listing(pairs)])


def _accuracy(scores: Evaluation) -> str:
    sentence = (
        f"{percent(scores.accuracy)} of {counted(scores.rows, _noun(scores))} were answered "
        f"rightly. Always answering the commonest class, {scores.commonest}, gets "
        f"{percent(scores.commonest_accuracy)}."
    )
    causes = {
        "out of range or missing": scores.out_of_range,
        "too close to call": scores.unknown - scores.out_of_range,
    }
    if scores.unknown:
        listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
        sentence += f" Unknown counts as wrong: {listed}."
    return sentence


def _noun(scores: Evaluation) -> str:
    return "window" if scores.windowed else "row"


def _confusion(scores: Evaluation) -> Grid:
    """The matrix with recalls; then with numbers for names; then each class's worst mix-up."""
    labels = scores.labels
    unknown = ["unknown"] if scores.unknown else []
    matrix = scores.confusion[:, : len(labels) + len(unknown)].tolist()
    recalls = ["-" if share is None else percent(share) for share in scores.recalls.values()]
    cells = [[*(f"{n:,}" for n in row), x] for row, x in zip(matrix, recalls, strict=True)]
    shades = [
        [*((n if k == true else -n) / max(1, sum(row)) for k, n in enumerate(row)), 0.0]
        for true, row in enumerate(matrix)
    ]
    corner, numbers = "True ↓  Answered →", [str(k + 1) for k in range(len(labels))]

    brief = []
    for true, (label, row) in enumerate(zip(labels, matrix, strict=True)):
        count, other = max((n, -k) for k, n in enumerate(row) if k != true)
        mix_up = f"{[*labels, 'unknown'][-other]} ({count:,})" if count else "-"
        brief.append([label, f"{sum(row):,}", recalls[true], mix_up])
    named = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    numbered = [[f"{n}: {label}", *row] for n, (label, *row) in zip(numbers, named, strict=True)]
    return narrowing(
        Grid([corner, *labels, *unknown, "Recall"], named, shades),
        Grid([corner, *numbers, *unknown, "Recall"], numbered),
        Grid(["Class", f"{_noun(scores).title()}s", "Recall", "Most mistaken for"], brief),
    )


def _margins(training: Training) -> Iterator[Block]:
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
