"""`train --estimate`: numbers in place of classes, and how far from the truth they land."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows
from helihubot.learn.estimating import Estimation, best_estimation, decay_of
from helihubot.learn.inputs.examples import Rows
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats
from helihubot.learn.tasks.task import Task, Training, all_options_but
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.results import Finding, Merits
from helihubot.model.model import Model
from helihubot.model.parameters import Label
from helihubot.sections import Grid, Section, counted, percent
from helihubot.shared.perceptron_window import WAIT

_LEAST_USEFUL = 0.2  # Below this R², the error is still nine tenths of that of the mean.


@dataclass(frozen=True)
class Errors:
    """Estimates beside the truth: examples in time order × outputs."""

    names: tuple[str, ...]
    noun: str
    truth: Floats
    # NaN where the answer is unknown.
    estimates: Floats
    # The row of the table at which each example ends.
    rows: Rows
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, object]:
        return {"rows": len(self.truth), "unknown": self.unknown, "outputs": self.figures()}

    @property
    def unknown(self) -> float:
        return float(np.isnan(self.estimates[:, 0]).mean())

    @property
    def errors(self) -> Floats:
        """An unknown counts as the mean, so that refusing the hard rows flatters nothing."""
        return np.where(np.isnan(self.estimates), self.truth.mean(0), self.estimates) - self.truth

    @property
    def merits(self) -> Merits:
        spreads = self.truth.std(axis=0)
        scaled = self.errors / np.where(spreads > 0, spreads, 1)
        return Merits(f"R² of {', '.join(self.names)}", 1 - (scaled**2).mean(axis=1), self.rows)

    def brief(self) -> dict[str, str]:
        forms = {"rmse": ("RMS error", ".4g"), "r2": ("R²", ".3f")}
        return {
            f"{words} of {name}": format(x[key], form)
            for name, x in self.figures().items()
            for key, (words, form) in forms.items()
        }

    def figures(self) -> dict[str, dict[str, float]]:
        errors, spreads = self.errors, self.truth.std(axis=0).tolist()
        return {
            name: {
                "rmse": (rmse := float(np.sqrt(np.mean(own**2)))),
                "mae": float(np.abs(own).mean()),
                "r2": 1 - (rmse / spread) ** 2 if spread else 0.0,
                "rmse_of_mean": spread,
            }
            for name, own, spread in zip(self.names, errors.T, spreads, strict=True)
        }

    def sections(self) -> Iterator[Section]:
        about = f"On {counted(len(self.truth), self.noun)}, in each column's own unit."
        if self.unknown:
            about += f" {percent(self.unknown)} were answered unknown, which counts as the mean."
        header = ["Column", "RMS error", "Mean error", "R²", "Always the mean: RMS error"]
        rows = [
            [name, *(format(value, ".3f" if key == "r2" else ".4g") for key, value in x.items())]
            for name, x in self.figures().items()
        ]
        yield Section("Error", [about, Grid(header, rows)])


@dataclass(frozen=True, kw_only=True)
class Estimator(Training):
    decay: float
    held_out: Errors | None
    # How the folds were made.
    holdout: str

    def method(self) -> Iterator[str]:
        shape = "bent by ramp units" if self.model.ramp_weights else "a plain weighted sum"
        yield f"Adaline without the step, {shape}, with a weight decay of {self.decay:g}."

    def figures(self, details: bool) -> Iterator[Section]:
        blocks = next(self.held_out.sections()).blocks if self.held_out else ()
        yield Section("Held-out error", [self.holdout, *blocks])

    def headlines(self) -> list[tuple[str, str]]:
        figures = self.held_out.brief() if self.held_out else {}
        return [(f"Held-out {name}", x) for name, x in figures.items()]

    def as_json(self) -> dict[str, object]:
        return super().as_json() | {
            "ramp_units": len(self.model.ramp_weights),
            "decay": self.decay,
            "held_out": self.held_out and self.held_out.as_json(),
        }


def fit(table: Table, labels: tuple[Label, ...], options: Options, progress: Progress) -> Training:
    estimation = best_estimation(table, options, progress)
    examples, choice = estimation.examples, estimation.choice()
    notes = [f"Chose a window of {examples.span} readings."] * (options.window == "auto")
    held_out = _held_out(estimation) if estimation.nets else None
    return Estimator(
        model=estimation.fit_all(choice),
        decay=decay_of(choice),
        held_out=held_out,
        holdout=_holdout(estimation),
        findings=tuple(_findings(held_out, options)) if held_out else (),
        notes=(*examples.notes, *notes),
        cautions=examples.cautions,
    )


def _held_out(estimation: Estimation) -> Errors:
    examples, folds = estimation.examples, estimation.folds
    table = examples.table
    assert table.numbers is not None
    estimates = np.full(table.numbers.shape, np.nan)
    for fold, nets in enumerate(estimation.nets):
        held = folds.held_out(fold)
        model = estimation.model_of(nets[estimation.choice(without=fold)], held)
        rows = examples.rows_of(held)
        # Each stretch starts with a whole window, so its answers fall on the held examples.
        stretches = np.cumsum(np.r_[0, (np.diff(rows) > 1) | (np.diff(table.takes[rows]) > 0)])
        ends = examples.ends[held]
        answers = model.predict(table.values[rows], stretches).reshape(len(rows), -1)
        estimates[ends] = answers[rows.searchsorted(ends)]
    rows = np.union1d(examples.ends[folds.originals], examples.left_out)
    return Errors(table.number_names, model.noun, table.numbers[rows], estimates[rows], rows)


def _holdout(estimation: Estimation) -> str:
    folds = estimation.folds
    if not folds.count:
        return f"There are too few {estimation.examples.noun} to hold any out."
    return (
        f"Held out {'whole takes' if folds.whole_takes else 'stretches of time'}, in {folds.count} "
        "folds, each scored by an integer model that was fitted without it."
    )


def _findings(held_out: Errors, options: Options) -> Iterator[Finding]:
    for name, figures in held_out.figures().items():
        if figures["r2"] < _LEAST_USEFUL:
            history = "" if options.window else " If it depends on recent readings, add --window."
            yield Finding(
                "guessing",
                f"The estimate of {name!r} is little better than always answering its mean. "
                f"Record more takes, or add a sensor that tells it.{history}",
            )


def evaluate(model: Model, table: Table) -> Errors:
    assert table.numbers is not None
    answers = model.answers(table.values, table.takes)
    rows = np.flatnonzero((answers.classes != WAIT) & complete_rows(table.numbers))
    if not len(rows):
        raise DataError(
            f"no {model.noun} has a number to compare with. Give takes of at least "
            f"{counted(model.span, 'row')}, with {', '.join(model.label_texts)}."
        )
    estimates = answers.numbers(model.outputs)[rows]
    return Errors(model.label_texts, model.noun, table.numbers[rows], estimates, rows)


ESTIMATE = Task(
    fit=fit,
    evaluate=evaluate,
    made=lambda model: model.outputs,
    refuses=all_options_but("estimate", "units", "window", "hop", "ranges", "seed"),
    because="fits numbers by Adaline's cost",
    implied={"rule": "adaline"},
)
