"""`train --anomaly`: a model of healthy readings alone, which answers "anomaly" for all else."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from helihubot import limits
from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.budget import Budget
from helihubot.learn.inputs.copies import rotations, turned, widest_tilt
from helihubot.learn.inputs.examples import Examples, Rows, examples_of
from helihubot.learn.novelty import Drift, Integers, fit_novelty, prototypes_each
from helihubot.learn.options import Options
from helihubot.learn.tasks.task import Task, Training, all_options_but
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.diagnostics import separate_examples, why_not_held_out
from helihubot.learn.validation.evaluation import evaluate, refusals_of
from helihubot.learn.validation.folds import Folds
from helihubot.learn.validation.results import Finding
from helihubot.learn.validation.scores import Evaluation
from helihubot.learn.validation.window_length import window_lengths
from helihubot.model.features import pool_features
from helihubot.model.frozen_sensors import with_run_limits
from helihubot.model.inputs import all_inputs, band_inputs, fits
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Label, Novelty, neuron_count
from helihubot.model.stages.novelty import novelty_cost
from helihubot.model.stages.order import model_cost
from helihubot.sections import Block, Grid, Section, counted, percent

HEALTHY = "ok"  # For data without labels.
FALSE_ALARMS = 0.02
_LONGEST_AUTO = 128  # Longer ones answer late, and leave few separate windows to set the limit.
_SEGMENT = 16  # Finer bands cost so much that they would cover only a part of the spectrum.
_SHARES = (0.001, 0.005, 0.02, 0.05, 0.1)  # The rows of the table in --details.
_ENOUGH_EXAMPLES = round(1 / FALSE_ALARMS)  # Fewer cannot show so rare a quantile.
_TILT = 10  # In degrees: more than a sensor moves when it is screwed back on.
# Takes are unlike each other if this share of the held-out examples is new to the other takes.
_MOST_STRANGE = 0.25
_READINGS_AT_ONCE = 2**22
_SPARE = 9000  # Of the instructions that any reading may take. Only an answer needs them here.
_ALARMS_EXPLAINED = 100  # For each label.


@dataclass(frozen=True, kw_only=True)
class AnomalyTraining(Training):
    # How many rows or windows were scored while held out.
    scored: int
    whole_takes: bool
    # Whether there are several takes, and so alike that one more should be like them.
    predictable: bool
    tilt: float
    # For each setting of --false-alarms, the share of held-out examples that raised the alarm.
    false_alarms: dict[float, float]
    setting: float
    # Of those that did not, the share that got their own healthy label.
    named_rightly: float

    def method(self) -> Iterator[str]:
        yield _blind_spots(self.model)
        if self.tilt:
            yield f"A tilt of up to {self.tilt:g}° counts as healthy; --tilt changes that."

    def headlines(self) -> list[tuple[str, str]]:
        return [("Held-out false alarms", percent(self.false_alarms[self.setting]))]

    def figures(self, details: bool) -> Iterator[Section]:
        yield Section("False alarms", list(self._false_alarms(details)))

    def as_json(self) -> dict[str, object]:
        return super().as_json() | {
            "labels": list(self.model.label_texts),
            "rows": self.scored,
            "false_alarms": self.false_alarms[self.setting],
            "false_alarms_by_setting": self.false_alarms,
            "false_alarms_predictable": self.predictable,
            "tilt": self.tilt,
            "named_rightly": self.named_rightly,
        }

    def _false_alarms(self, details: bool) -> Iterator[Block]:
        model, rate = self.model, self.false_alarms[self.setting]
        noun = "window" if model.window else "row"
        found = f"{percent(rate)} of healthy {noun}s"
        if rate and model.rate_hz:
            found += f", or {60 * rate * model.rate_hz / model.hop:.3g} a minute"
        method = (
            f"{counted(self.scored, noun)}, held out as "
            f"{'whole takes' if self.whole_takes else 'contiguous stretches'} and judged by "
            "prototypes and a limit that were learned without them"
        )
        if self.predictable:
            yield f"Expect false alarms on about {found}. That is the rate on {method}."
        else:
            why = "the takes differ too much" if self.whole_takes else "no take can be held out"
            yield (
                f"False alarms cannot be predicted, since {why}: another take may raise the alarm "
                f"throughout. On {method}, they were {found}."
            )
        if len(model.labels) > 2:
            yield f"Of the others, {percent(self.named_rightly)} got their own healthy label."
        yield "How many faults it catches is not known: record one, and run `helihubot evaluate`."
        if not details:
            return
        yield "A higher setting catches fainter faults, down to the drift that is always allowed."
        yield Grid(
            ["--false-alarms", "Held-out false alarms"],
            [
                [f"{share:g}{' (in force)' * (share == self.setting)}", percent(found)]
                for share, found in self.false_alarms.items()
            ],
        )


def _blind_spots(model: Model) -> str:
    if not model.window:
        return "It judges each row alone. To notice vibration or a frozen sensor, add --window."
    heard = dict.fromkeys(model.sensor_names[x.sensor] for x in model.inputs if x.cycles)
    sentence = "It watches the level and energy of every sensor"
    if len(heard) == len(model.sensors):
        return f"{sentence}, and listens to each for new tones."
    listens = f"listens for new tones on {', '.join(heard)}" if heard else "hears no tones"
    return f"{sentence}, and {listens}: the board's budget allows no more at this window."


def fit(table: Table, labels: tuple[Label, ...], options: Options, _: Progress) -> AnomalyTraining:
    notes = []
    if not table.classes:
        notes.append(f"All rows count as healthy, and get the label {HEALTHY!r}.")
        table = replace(table, classes=(HEALTHY,), targets=np.zeros_like(table.targets))
        labels = table.classes
    if limits.ANOMALY in table.classes or len(labels) >= limits.MAX_CLASSES:
        raise DataError(
            f"--anomaly learns from healthy rows alone, in up to {limits.MAX_CLASSES - 1} classes, "
            f"and adds the class {limits.ANOMALY!r}. Keep the rows of faults for `evaluate`."
        )
    if options.window == "auto":
        lengths = window_lengths(table)
        size = max((n for n in lengths if n <= _LONGEST_AUTO), default=lengths[0])
        options = replace(options, window=size)
        notes.append(f"Chose a window of {size} readings by the length of the takes.")
    tilt = widest_tilt(table.sensors, options, _TILT)
    examples = examples_of(table, replace(options, tilt=tilt))
    folds = Folds(examples, options)
    if not folds.count:
        raise DataError(
            f"{len(folds.originals):,} different {examples.noun} are too few to tell how healthy "
            f"readings vary. Record at least {_ENOUGH_EXAMPLES}, in three takes or more."
        )
    inputs, rows = _features(examples, options), folds.sample
    setting = FALSE_ALARMS if options.false_alarms is None else options.false_alarms
    readings = examples.fixed[thinned(examples.rows_of(rows), limits.MAX_ROWS // 100)]
    drift = Drift(inputs, examples.sensors, examples.window, readings)
    numbers, targets = folds.numbers[rows], examples.targets[rows]
    splits = [
        (np.searchsorted(rows, seen), np.searchsorted(rows, held))
        for seen, held in folds.splits(rows)
    ]
    if folds.whole_takes:
        # In turns: the takes of one fold may be all that show a speed, which is no odder for that.
        turns = np.unique(examples.takes_of(rows), return_inverse=True)[1] % folds.count
        splits = [(np.flatnonzero(turns != k), np.flatnonzero(turns == k)) for k in set(turns)]
    fitted = fit_novelty(_values(examples, rows, inputs, tilt, options), targets, splits, drift)
    limit = fitted.limit(numbers, setting)
    novelty = Novelty(tuple(range(len(inputs))), fitted.prototypes, limit, alarm=True)
    model = _model(examples, (*labels, limits.ANOMALY), inputs, novelty)
    if options.heap_kb and model_cost(model).heap_bytes > 1024 * options.heap_kb:
        raise DataError(
            f"watching every sensor takes {model_cost(model).heap_bytes // 1024 + 1} KB of heap. "
            "Raise --heap-kb, shorten the window, or leave sensors out with --ignore."
        )

    # Each fold is judged by a limit that the others set.
    refused = examples.share_left_out  # The board raises the alarm for those.
    distances, rates = fitted.held_out[0], {}
    for share in sorted({*_SHARES, setting}):
        others = [np.where(numbers == k, -1, numbers) for k in range(folds.count)]
        alarms = np.mean(distances > np.take([fitted.limit(x, share) for x in others], numbers))
        rates[share] = float(refused + (1 - refused) * alarms)
    unlike = bool(np.mean(distances > fitted.own_limit(FALSE_ALARMS)) > _MOST_STRANGE)
    return AnomalyTraining(
        model=model,
        scored=len(rows),
        whole_takes=folds.whole_takes,
        predictable=folds.whole_takes and not unlike,
        tilt=tilt,
        false_alarms=rates,
        setting=setting,
        named_rightly=float((fitted.nearest == targets)[distances <= limit].mean()),
        findings=tuple(_findings(examples, folds, unlike)),
        notes=(*examples.notes, *notes),
        cautions=examples.cautions,
    )


def _values(
    examples: Examples, rows: Rows, inputs: list[Input], tilt: float, options: Options
) -> Integers:
    """The inputs of these examples as they were recorded, and then at the full tilt."""
    sensors, random, parts = examples.sensors, np.random.default_rng(options.seed), []
    every = np.lib.stride_tricks.sliding_window_view(examples.fixed, examples.span, axis=0)
    for some in np.array_split(rows, 1 + len(rows) * every[0].size // _READINGS_AT_ONCE):
        copies = [every[examples.ends[some] + 1 - examples.span]]
        if tilt:
            copies.append(turned(copies[0], sensors, rotations(np.full(len(some), tilt), random)))
        parts.append(
            [pool_features(x, sensors, inputs) if examples.window else x[..., 0] for x in copies]
        )
    return np.concatenate(parts, axis=1)


def _features(examples: Examples, options: Options) -> list[Input]:
    """Every sensor's reading or statistics, and as much of their spectra as the board can take."""
    sensors, window = examples.sensors, examples.window
    inputs = all_inputs(len(sensors), window)
    if not window:
        return inputs
    bands = band_inputs(len(sensors), window, [_SEGMENT if window.size >= 2 * _SEGMENT else 8])
    bands = [x for x in bands if fits(x, sensors, window)]
    count, classes = len(inputs) + len(bands), len(examples.table.classes)
    budget = Budget(examples, options)
    cost = novelty_cost(count * classes * prototypes_each(count, classes))
    budget.buy({"novelty": cost._replace(each_reading=_SPARE, when_due=cost.when_due - _SPARE)})
    if not all(budget.buy(budget.charges(x)) for x in inputs):
        return inputs
    return inputs + [x for x in bands if budget.buy(budget.charges(x))][: limits.MAX_WINDOW_INPUTS]


def _model(
    examples: Examples, labels: tuple[Label, ...], inputs: list[Input], novelty: Novelty
) -> Model:
    model = Model(
        sensors=examples.sensors,
        labels=labels,
        inputs=tuple(inputs),
        weights=((0,) * (1 + len(inputs)),) * neuron_count(len(labels)),
        scale=float(novelty.limit),
        window=examples.window,
        rate_hz=examples.table.rate_hz and float(examples.table.rate_hz),
        novelty=novelty,
    )
    return with_run_limits(model, examples.fixed, examples.table.takes, ~examples.padding)


def _findings(examples: Examples, folds: Folds, unlike: bool) -> list[Finding]:
    findings, classes = [], examples.table.classes
    if (count := separate_examples(examples, folds.originals).sum()) < _ENOUGH_EXAMPLES:
        findings.append(
            Finding(
                "too_small",
                f"{count:,} separate {examples.noun} say little of how healthy readings vary, so "
                f"expect more false alarms. Record at least {_ENOUGH_EXAMPLES}.",
            )
        )
    if once := why_not_held_out(examples, folds):
        findings.append(
            Finding(
                "one_sitting",
                f"{once} Another day may well raise more false alarms. Record at least three "
                "healthy takes, at different times and under every load that is normal.",
            )
        )
    elif unlike:
        message = (
            "The takes are unlike each other, so the limit is wide and may still not cover the "
            "next one. Record more takes, at the speeds and loads between and beyond these."
        )
        findings.append(Finding("unlike_takes", message))
    if len(classes) > 1:
        message = f"{listing(classes)} were all learned as healthy. Leave out any that is a fault."
        findings.append(Finding("several_healthy", message))
    return findings


@dataclass(frozen=True, kw_only=True)
class AlarmScores(Evaluation):
    """The last of its labels is the alarm."""

    # By the data's own labels: how many examples raised it, and of how many.
    raised: dict[str, tuple[int, int]]
    # By label: what was most off in most of its alarms, and in what share of them.
    most_off: dict[str, tuple[str, float]]

    @property
    def caught(self) -> float | None:
        return self.recalls[self.labels[-1]]

    @property
    def false_alarms(self) -> float | None:
        healthy = self.confusion[:-1]
        return float(healthy[:, -2].sum() / healthy.sum()) if healthy.any() else None

    def brief(self) -> dict[str, str]:
        shares = {"Faults caught": self.caught, "False alarms": self.false_alarms}
        return {name: percent(x) for name, x in shares.items() if x is not None} | super().brief()

    def as_json(self) -> dict[str, object]:
        return super().as_json() | {
            "caught": self.caught,
            "false_alarms": self.false_alarms,
            "alarms_by_label": {label: k / n for label, (k, n) in self.raised.items()},
            "most_off": {label: words for label, (words, _) in self.most_off.items()},
        }

    def sections(self) -> Iterator[Section]:
        yield Section("Alarms", list(self._alarms()))
        # With one healthy class, the accuracy would add nothing.
        yield from list(super().sections())[len(self.labels) == 2 :]

    def _alarms(self) -> Iterator[Block]:
        noun, shares = self.noun, {"faulty": self.caught, "healthy": self.false_alarms}
        parts = [
            f"{percent(x)} of the {kind} {noun}s" for kind, x in shares.items() if x is not None
        ]
        yield f"The answer was {self.labels[-1]} for {', and for '.join(parts)}."
        rows = [
            [label, "healthy" if label in self.labels[:-1] else "a fault", f"{n:,}", percent(k / n)]
            for label, (k, n) in self.raised.items()
        ]
        yield Grid(["Label", "Is", f"{noun.title()}s", "Alarms"], rows)
        for label, (words, share) in self.most_off.items():
            yield f"Most off in {label}: {words}, in {share:.0%} of its alarms."


def evaluate_alarms(model: Model, table: Table) -> AlarmScores:
    labels = model.label_texts
    known = np.array([*(labels.index(x if x in labels else labels[-1]) for x in table.classes), -1])
    scores = evaluate(model, replace(table, classes=labels, targets=known[table.targets]))
    assert scores.merits and scores.answers is not None
    given, alarmed = table.targets[scores.merits.rows], scores.answers == model.refusal
    raised = {
        label: (int(own.sum()), len(own))
        for k, label in enumerate(table.classes)
        if len(own := alarmed[given == k])
    }
    faults = listing([x for x in table.classes if x not in labels])
    notes = [f"Counted {faults} as faults: the model never learned them."] * bool(faults)
    refusals = dict(refusals_of(model, table))
    scores = replace(scores, notes=(*notes, *scores.notes), refusals=refusals)
    return AlarmScores(**vars(scores), raised=raised, most_off=_most_off(model, table))


def _most_off(model: Model, table: Table) -> dict[str, tuple[str, float]]:
    answers, scores = model.answers(table.values, table.takes, scores=True)
    unfamiliar = (answers == model.refusal) & scores.any(axis=1)  # A refused reading has no scores.
    stream, causes = model.stream(), {}
    for k, label in enumerate(table.classes):
        found: Counter[str] = Counter()
        for end in thinned(np.flatnonzero(unfamiliar & (table.targets == k)), _ALARMS_EXPLAINED):
            stream.restart()
            stream.answers(table.values[end + 1 - model.span : end + 1])
            found[stream.most_off(table.values[end])] += 1
        for words, count in found.most_common(1):
            causes[label] = words, count / found.total()
    return causes


ANOMALY = Task(
    fit=fit,
    evaluate=evaluate_alarms,
    made=lambda model: model.alarms,
    needs_labels=False,
    refuses=all_options_but(
        "anomaly", "false_alarms", "window", "hop", "heap_kb", "ranges", "seed", "tilt"
    ),
    because="fits no neurons",
)
