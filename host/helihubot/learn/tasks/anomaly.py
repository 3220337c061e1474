"""`train --anomaly`: a model of healthy readings alone, which answers "anomaly" for all else."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from helihubot import limits
from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import thinned
from helihubot.learn.inputs.budget import Budget
from helihubot.learn.inputs.examples import Examples, examples_of
from helihubot.learn.inputs.pool import Pool
from helihubot.learn.novelty import (
    MOST_TERMS,
    Drift,
    NoveltyFit,
    fit_novelty,
    limit_for,
)
from helihubot.learn.options import Options
from helihubot.learn.tasks.task import Task, Training, all_options_but
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.diagnostics import separate_examples, why_not_held_out
from helihubot.learn.validation.evaluation import evaluate
from helihubot.learn.validation.folds import Folds
from helihubot.learn.validation.results import Finding
from helihubot.learn.validation.window_length import window_lengths
from helihubot.model.frozen_sensors import with_run_limits
from helihubot.model.inputs import all_inputs, band_inputs, fits
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Label, neuron_count
from helihubot.model.stages.novelty import novelty_cost
from helihubot.model.stages.order import model_cost
from helihubot.sections import Block, Grid, Section, counted, percent

HEALTHY = "ok"  # For data without labels.
FALSE_ALARMS = 0.02
_LONGEST_AUTO = 128  # Longer ones answer late, and leave few separate windows to set the limit.
_SEGMENT = 16  # Finer bands cost so much that they would cover only a part of the spectrum.
_SHARES = (0.001, 0.005, 0.02, 0.05, 0.1)  # The rows of the table in --details.
_ENOUGH_EXAMPLES = round(1 / FALSE_ALARMS)  # Fewer cannot show so rare a quantile.


@dataclass(frozen=True, kw_only=True)
class AnomalyTraining(Training):
    # How many rows or windows were scored while held out.
    scored: int
    whole_takes: bool
    # For each setting of --false-alarms, the share of held-out examples that raised the alarm.
    false_alarms: dict[float, float]
    setting: float
    # Of those that did not, the share that got their own healthy label.
    named_rightly: float

    def method(self) -> Iterator[str]:
        yield _blind_spots(self.model)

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
            "named_rightly": self.named_rightly,
        }

    def _false_alarms(self, details: bool) -> Iterator[Block]:
        model, rate = self.model, self.false_alarms[self.setting]
        noun = "window" if model.window else "row"
        sentence = f"Expect false alarms on about {percent(rate)} of healthy {noun}s"
        if rate and model.rate_hz:
            a_minute = 60 * rate * model.rate_hz / (model.window.hop if model.window else 1)
            sentence += f", or {a_minute:.3g} a minute"
        parts = "whole takes" if self.whole_takes else "contiguous stretches"
        yield (
            f"{sentence}. That is the rate on {counted(self.scored, noun)}, held out as {parts} "
            "and judged by prototypes and a limit that were learned without them."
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
    examples = examples_of(table, options)
    folds = Folds(examples, options)
    if not folds.count:
        raise DataError(
            f"{len(folds.originals):,} different {examples.noun} are too few to tell how healthy "
            f"readings vary. Record at least {_ENOUGH_EXAMPLES}, in three takes or more."
        )
    inputs, rows = _features(examples, options), folds.sample
    values = examples.inputs[rows]
    if examples.window:
        values = Pool(examples, rows, options).values_of(rows, inputs)
    setting = FALSE_ALARMS if options.false_alarms is None else options.false_alarms
    readings = examples.fixed[thinned(examples.rows_of(rows), limits.MAX_ROWS // 100)]
    drift = Drift(inputs, examples.sensors, examples.window, readings)
    numbers, targets = folds.numbers[rows], examples.targets[rows]
    training = [np.searchsorted(rows, folds.training(fold)) for fold in range(folds.count)]
    fitted = fit_novelty(values, targets, numbers, drift, setting, training=training)
    model = _model(examples, (*labels, limits.ANOMALY), inputs, fitted)
    if options.heap_kb and model_cost(model).heap_bytes > 1024 * options.heap_kb:
        raise DataError(
            f"watching every sensor takes {model_cost(model).heap_bytes // 1024 + 1} KB of heap. "
            "Raise --heap-kb, shorten the window, or leave sensors out with --ignore."
        )

    # Each fold is judged by a limit that the others set.
    refused = examples.share_left_out  # The board raises the alarm for those.
    distances, rates = fitted.distances, {}
    for share in sorted({*_SHARES, setting}):
        held_limits = [
            limit_for(distances[numbers != k], share, fitted.least_limit)
            for k in range(folds.count)
        ]
        alarms = np.mean(distances > np.take(held_limits, numbers))
        rates[share] = float(refused + (1 - refused) * alarms)
    return AnomalyTraining(
        model=model,
        scored=len(rows),
        whole_takes=folds.whole_takes,
        false_alarms=rates,
        setting=setting,
        named_rightly=float((fitted.nearest == targets)[distances <= fitted.novelty.limit].mean()),
        findings=tuple(_findings(examples, folds)),
        notes=(*examples.notes, *notes),
        cautions=examples.cautions,
    )


def _features(examples: Examples, options: Options) -> list[Input]:
    """Every sensor's reading or statistics, and as much of their spectra as the board can take."""
    sensors, window = examples.sensors, examples.window
    inputs = all_inputs(len(sensors), window)
    if not window:
        return inputs
    budget = Budget(examples, options)
    budget.buy({"novelty": novelty_cost(MOST_TERMS)})
    if not all(budget.buy(budget.charges(x)) for x in inputs):
        return inputs
    typical = dict(zip(inputs, np.median(examples.inputs, axis=0), strict=True))

    def quickness(j: int) -> float:
        """A tone is lost on a sensor that only drifts."""
        return float(typical[Input(j, "roughness")] / (typical[Input(j, "spread")] or np.inf))

    bands = band_inputs(len(sensors), window, [_SEGMENT if window.size >= 2 * _SEGMENT else 8])
    bands = [x for x in bands if fits(x, sensors, window)]
    bands.sort(key=lambda x: -quickness(x.sensor))
    return inputs + [x for x in bands if budget.buy(budget.charges(x))][: limits.MAX_WINDOW_INPUTS]


def _model(
    examples: Examples, labels: tuple[Label, ...], inputs: list[Input], fitted: NoveltyFit
) -> Model:
    model = Model(
        sensors=examples.sensors,
        labels=labels,
        inputs=tuple(inputs),
        weights=((0,) * (1 + len(inputs)),) * neuron_count(len(labels)),
        scale=float(fitted.novelty.limit),
        window=examples.window,
        rate_hz=examples.table.rate_hz and float(examples.table.rate_hz),
        novelty=replace(fitted.novelty, alarm=True),
    )
    return with_run_limits(model, examples.fixed, examples.table.takes, ~examples.padding)


def _findings(examples: Examples, folds: Folds) -> list[Finding]:
    findings, classes = [], examples.table.classes
    if (count := separate_examples(examples, folds.originals).sum()) < _ENOUGH_EXAMPLES:
        findings.append(
            Finding(
                "too_small",
                f"{count:,} separate {examples.noun} say little of how healthy readings vary, so "
                f"expect more false alarms. Record at least {_ENOUGH_EXAMPLES}.",
            )
        )
    if once := why_not_held_out(examples, folds.originals):
        findings.append(
            Finding(
                "one_sitting",
                f"{once} Another day may well raise more false alarms. Record at least three "
                "healthy takes, at different times and under every load that is normal.",
            )
        )
    if len(classes) > 1:
        message = f"{listing(classes)} were all learned as healthy. Leave out any that is a fault."
        findings.append(Finding("several_healthy", message))
    return findings


ANOMALY = Task(
    fit=fit,
    evaluate=evaluate,
    made=lambda model: model.alarms,
    needs_labels=False,
    refuses=all_options_but(
        "anomaly", "false_alarms", "window", "hop", "heap_kb", "ranges", "seed"
    ),
    because="fits no neurons",
)
