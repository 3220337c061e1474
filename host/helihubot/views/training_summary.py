"""What `train` and its report say of a model and its held-out scores."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

from helihubot.learn.anomaly import Watch
from helihubot.learn.options import Options
from helihubot.learn.validation.results import AddedTakes, Candidate, Finding, Training
from helihubot.model.model import Model
from helihubot.model.stages.range_check import range_text
from helihubot.sections import (
    Block,
    Caution,
    Grid,
    Listing,
    Section,
    counted,
    percent,
    print_sections,
)
from helihubot.views.evaluation_summary import accuracy_sentence, confusion_grid, mix_up_grid
from helihubot.views.event_words import movements_section
from helihubot.views.model_summary import order_sentence, size_sentence

_RULES = {
    "rosenblatt": "Rosenblatt's rule",
    "averaged": "the averaged perceptron",
    "adaline": "Adaline",
}
# Past these, a summary would not fit one screen.
_MOST_RANGES = 6
_MOST_CLASSES = 6


def print_training(training: Training, details: bool = False) -> None:
    print_sections(
        [
            choice_section(training),
            ranges_section(training.model, details),
            *score_sections(training, details),
            *finding_sections(training.findings),  # Last, where the eye rests.
        ]
    )


def added_units_notes(model: Model, options: Options) -> Iterator[str]:
    """Whoever asks for Rosenblatt's rule may expect a single straight line."""
    if options.rule == "rosenblatt" and options.units == "auto" and model.units:
        yield (
            f"Training added {counted(len(model.units), 'step unit')} as inputs for Rosenblatt's "
            "rule, so this model can part classes that no straight line does, as in XOR. For the "
            "plain perceptron use --textbook; --units 0 only leaves the units out."
        )


def choice_section(training: Training) -> Section:
    model, rule, compared = training.model, _rule(training.chosen), training.candidates
    if len({candidate.rule for candidate in compared}) > 1:
        choice = f"Cross-validation of {len(compared)} settings chose {rule}."
    elif len(compared) > 1:
        choice = f"Trained with {rule}. Cross-validation chose among {len(compared)} settings."
    else:
        choice = f"Trained with {rule}."
    return Section("Model", [f"{choice} {size_sentence(model)}", order_sentence(model)])


def score_sections(training: Training, details: bool) -> Iterator[Section]:
    """Without `details`, only the tables of the options in force."""
    if training.movements:
        yield movements_section(training.movements)
    rows = counted(
        training.rows,
        "movement" if training.movements else "window" if training.model.window else "row",
    )
    if training.held_out is None:
        fitted = f"The model was fitted on all {rows}, and its accuracy is not known."
        yield Section(training.figure_name, [f"{training.holdout} {fitted}"])
        return
    scores = training.held_out
    figure, grid = accuracy_sentence(scores), confusion_grid(scores)
    method = f"{training.holdout} The saved model was then refitted on all {rows}."
    if not details:
        method += " --details has more."
        if len(scores.labels) > _MOST_CLASSES:
            scored = {label: x for label, x in scores.recalls.items() if x is not None}
            grid = mix_up_grid(scores, sorted(scored, key=scored.__getitem__)[:_MOST_CLASSES])
            figure += f" Below are the weakest of the {len(scores.labels)} classes."
    if training.accuracy_kind == "within_sitting":
        figure += " This does not tell how the model will do on a new recording."
    added = _added_takes(training.added_takes) if training.added_takes else ()
    yield Section(training.figure_name, [figure, *added, grid, method])
    if any(details or (x.in_force and x.share) for x in training.recall_trades):
        yield Section("Misses and false alarms", list(_recalls(training)))
    if training.margins and (details or training.min_margin):
        yield Section("Close calls", list(_margins(training)))


def finding_sections(findings: Sequence[Finding]) -> Iterator[Section]:
    if findings:
        cautions = [Caution(finding.message, finding.command) for finding in findings]
        yield Section("Before you rely on it", cautions)


def _rule(candidate: Candidate) -> str:
    if candidate.decay:
        return "Adaline with weight decay"
    margin = f" (margin {candidate.margin:g})" if candidate.margin else ""
    return _RULES[candidate.rule] + margin


def ranges_section(model: Model, details: bool) -> Section:
    used = [model.sensors[j] for j in model.checked_sensors]
    about = f"A reading outside its range is answered {model.refusal_word}; --range sets another."
    if model.max_row_run or any(x.max_run for x in used):
        about += " So is a sensor that freezes as it never did in training."
    if len(used) > _MOST_RANGES and not details:
        return Section("Accepted ranges", [f"{about} --details lists all {len(used)}."])
    pairs = [(x.name, range_text(x, x.low, x.high)) for x in used]
    return Section("Accepted ranges", [about, Listing(pairs)])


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


def _recalls(training: Training) -> Iterator[Block]:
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


def print_watch(watch: Watch, as_json: bool, details: bool) -> None:
    if not as_json:
        print_sections(watch_sections(watch, details))
        return
    model = watch.model
    facts = {
        "labels": list(model.label_texts),
        "sensors": list(model.sensor_names),
        "rows": watch.scored,
        "false_alarms": watch.false_alarms[watch.setting],
        "false_alarms_by_setting": watch.false_alarms,
        "named_rightly": watch.named_rightly,
        **({"window": model.window.size, "hop": model.window.hop} if model.window else {}),
        "ranges": {x.name: [x.reading(x.low), x.reading(x.high)] for x in model.sensors},
        "findings": list(map(asdict, watch.findings)),
    }
    print(json.dumps(facts))


def watch_sections(watch: Watch, details: bool) -> list[Section]:
    model = watch.model
    return [
        Section("Model", [size_sentence(model), _blind_spots(model), order_sentence(model)]),
        ranges_section(model, details),
        Section("False alarms", list(_false_alarms(watch, details))),
        *finding_sections(watch.findings),
    ]


def _blind_spots(model: Model) -> str:
    if not model.window:
        return "It judges each row alone. To notice vibration or a frozen sensor, add --window."
    heard = dict.fromkeys(model.sensor_names[x.sensor] for x in model.inputs if x.cycles)
    sentence = "It watches the level and energy of every sensor"
    if len(heard) == len(model.sensors):
        return f"{sentence}, and listens to each for new tones."
    listens = f"listens for new tones on {', '.join(heard)}" if heard else "hears no tones"
    return f"{sentence}, and {listens}: the board's budget allows no more at this window."


def _false_alarms(watch: Watch, details: bool) -> Iterator[Block]:
    model, rate = watch.model, watch.false_alarms[watch.setting]
    noun = "window" if model.window else "row"
    sentence = f"Expect false alarms on about {percent(rate)} of healthy {noun}s"
    if rate and model.rate_hz:
        a_minute = 60 * rate * model.rate_hz / (model.window.hop if model.window else 1)
        sentence += f", or {a_minute:.3g} a minute"
    parts = "whole takes" if watch.whole_takes else "contiguous stretches"
    yield (
        f"{sentence}. That is the rate on {counted(watch.scored, noun)}, held out as {parts} and "
        "judged by prototypes and a limit that were learned without them."
    )
    if len(model.labels) > 2:
        yield f"Of the others, {percent(watch.named_rightly)} got their own healthy label."
    yield "How many faults it catches is not known: record one, and run `helihubot evaluate`."
    if not details:
        return
    yield "A higher setting catches fainter faults, down to the drift that is always allowed."
    yield Grid(
        ["--false-alarms", "Held-out false alarms"],
        [
            [f"{share:g}{' (in force)' * (share == watch.setting)}", percent(found)]
            for share, found in watch.false_alarms.items()
        ],
    )
