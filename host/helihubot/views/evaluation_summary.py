"""What is said of a model's scores, by `evaluate` and of the rows that training held out."""

from collections.abc import Iterator, Sequence

from helihubot.learn.events.scoring import EventScores
from helihubot.learn.validation.results import Evaluation
from helihubot.sections import (
    Block,
    Grid,
    Section,
    counted,
    narrowing,
    percent,
    print_sections,
)
from helihubot.views.event_words import events_sentence, movements_section

_MOST_TAKES = 30


def print_evaluation(evaluation: Evaluation) -> None:
    matrix = [confusion_grid(evaluation)] if evaluation.rows else []
    sections = [Section("Accuracy", [accuracy_sentence(evaluation), *matrix])]
    if isinstance(evaluation, EventScores):
        sections.append(movements_section(evaluation.movements))
    if evaluation.alarms:  # With one healthy class, the accuracy would add nothing.
        named = sections if len(evaluation.labels) > 2 else []
        sections = [Section("Alarms", list(_alarms(evaluation))), *named]
    if len(evaluation.takes) > 1:
        sections.append(Section("Takes", list(_takes(evaluation))))
    if evaluation.refusals:
        sections.append(Section("Readings that were refused", list(_refusals(evaluation))))
    print_sections(sections)


def accuracy_sentence(scores: Evaluation) -> str:
    if isinstance(scores, EventScores):
        return events_sentence(scores)
    sentence = (
        f"{percent(scores.accuracy)} of {counted(scores.rows, _noun(scores))} were answered "
        f"rightly. Always answering the commonest class, {scores.commonest}, gets "
        f"{percent(scores.commonest_accuracy)}."
    )
    causes = {
        f"out of range{', frozen' if scores.windowed else ''} or missing": scores.out_of_range,
        "too close to call": scores.unknown - scores.out_of_range,
    }
    if scores.unknown:
        listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
        sentence += f" Unknown counts as wrong: {listed}."
    return sentence


def _noun(scores: Evaluation) -> str:
    if isinstance(scores, EventScores):
        return "movement"
    return "window" if scores.windowed else "row"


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
    return Grid(["Class", f"{_noun(scores).title()}s", "Recall", "Most mistaken for"], rows)


def _recall(scores: Evaluation, label: str) -> str:
    return "-" if (share := scores.recalls[label]) is None else percent(share)


def _takes(scores: Evaluation) -> Iterator[Block]:
    takes = scores.takes
    right = sum(take.accuracy > 0.5 for take in takes)
    about = f"In {right:,} of {len(takes):,} takes most answers were right."
    if len(takes) > _MOST_TAKES:
        about += f" These are the {_MOST_TAKES} worst; --json has all."
        takes = tuple(sorted(takes, key=lambda take: take.accuracy)[:_MOST_TAKES])
    yield about
    header = ["Take", f"{_noun(scores).title()}s", "Right", "Unknown", "Mostly answered"]
    rows = [
        [
            f"{x.take}: {', '.join(x.labels) if len(x.labels) < 3 else f'{len(x.labels)} classes'}",
            f"{x.rows:,}",
            percent(x.accuracy),
            f"{x.unknown:,}",
            x.commonest_answer,
        ]
        for x in takes
    ]
    yield narrowing(Grid(header, rows), Grid(header[:-1], [row[:-1] for row in rows]))


def _refusals(scores: Evaluation) -> Iterator[Block]:
    for name, x in scores.refusals.items():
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
    if any(x.found for x in scores.refusals.values()):
        yield (
            "If those readings are real, train on such data too. If the sensor only follows the "
            "surroundings, train without it, with --ignore."
        )


def _alarms(scores: Evaluation) -> Iterator[Block]:
    noun, caught, false = _noun(scores), scores.recalls[scores.labels[-1]], scores.false_alarms
    shares = {"faulty": caught, "healthy": false}
    parts = [f"{percent(x)} of the {which} {noun}s" for which, x in shares.items() if x is not None]
    yield f"The answer was {scores.labels[-1]} for {', and for '.join(parts)}."
    yield Grid(
        ["Label", "Is", f"{noun.title()}s", "Alarms"],
        [
            [
                label,
                "healthy" if label in scores.labels[:-1] else "a fault",
                f"{n:,}",
                percent(k / n),
            ]
            for label, (k, n) in scores.alarms.items()
        ],
    )
