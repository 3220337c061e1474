"""`train --report`: one page, complete in itself, that explains a model."""

import hashlib
import os
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from helihubot.data.table import Table
from helihubot.learn.arrays import thinned
from helihubot.learn.tasks.estimate import Errors, Estimator
from helihubot.learn.tasks.task import Training
from helihubot.learn.tasks.textbook import Course, TextbookTraining
from helihubot.learn.validation.results import Curve
from helihubot.model.inputs import input_definitions, input_name, input_scale
from helihubot.model.model import Model
from helihubot.model.summary import model_sections, size_figures
from helihubot.sections import Listing, counted, percent
from helihubot.views.report import markup, pictures

_TELLING = 0.5
_MOST_DOTS = 300  # In each panel.
_MOST_ERRORS = 20_000


@pictures.styled
def write_report(training: Training, table: Table, path: str | os.PathLike[str]) -> None:
    """`table` is what the model was trained on."""
    if isinstance(training, TextbookTraining):
        return write_course(training.course, path)
    model = training.model
    headlines = Listing([*training.headlines(), *size_figures(model).items()])
    parts = [f"<header>{markup.block(headlines)}</header>"]
    parts += (markup.section(*x) for x in training.sections(details=True))
    if examples := training.examples:
        sample = pictures.draw_sample(model, examples)
        parts += _motion(model, sample) if model.window else ()
        parts.append(_regions(model, sample))
    if isinstance(training, Estimator) and training.held_out:
        parts += _errors(training.held_out, table.rate_hz)
    if training.curve:
        parts.append(_learning(training.curve))
    parts += (markup.section(*x) for x in model_sections(model, details=True))
    if notes := [*table.notes, *training.notes]:
        parts.append(markup.section("Data", notes))
    markup.write_page(path, "Training report", parts, f"model {model.checksum}")


@pictures.styled
def write_course(course: Course, path: str | os.PathLike[str]) -> None:
    """The textbook's page, which needs no model: a rate that diverges gives none."""
    table = course.table
    parts = [markup.section("Result", [course.verdict]), _learning(course.curve)]
    if len(table.sensors) == 2:
        about = (
            "Each panel shows the answers after the epoch of its number, and the rows in the "
            "colour of their true class. Where the background changes, the net inputs tie."
        )
        rows = thinned(np.arange(len(table.targets)), _MOST_DOTS)
        panels = pictures.boundaries(course.weights, table.values[rows], table.targets[rows])
        shown = markup.legend(table.classes), _figure(panels, *table.sensors)
        parts.append(markup.section("The boundary moves", [about], *shown))
    parts += (markup.section(*x) for x in course.sections())
    digest = hashlib.sha256(course.weights.tobytes()).hexdigest()
    markup.write_page(path, "The rule, epoch by epoch", parts, f"weights {digest}")


def _figure(axes: Axes, across: str, up: str) -> str:
    return markup.figure(pictures.svg(axes), across, up)


def _learning(curve: Curve) -> str:
    what, form = ("Mistakes", ",.0f") if curve.kind == "mistakes" else ("Cost", ".3g")
    start = f"from {curve.values[0]:{form}} to " * (len(curve.values) > 1)
    about = (
        f"{what} in training: {start}{curve.values[-1]:{form}} in "
        f"{counted(len(curve.values), 'epoch')}. An epoch is one pass over the training data, so "
        "this is no measure of accuracy."
    )
    picture = _figure(pictures.learning_curve(curve), "Epoch", what)
    return markup.section(f"{what} per epoch", [about], picture)


def _errors(held: Errors, rate_hz: float | None) -> Iterator[str]:
    shown = thinned(np.arange(len(held.rows)), _MOST_ERRORS)
    times = held.rows[shown] / (rate_hz or 1)
    time = f"{'Seconds' if rate_hz else 'Row'}, take after take"
    about = (
        f"Each dot is a held-out {held.noun}, and would lie on the line if it were exact. A long "
        "run of errors on one side is drift, or a situation that was seldom recorded."
    )
    for k, name in enumerate(held.names):
        truth, given = held.truth[shown, k], held.estimates[shown, k]
        against = _figure(pictures.scatter(truth, given, 1, 3.7), f"True {name}", "Estimate")
        course = _figure(pictures.scatter(times, given - truth, 0, 2.1), time, "Estimate − truth")
        yield markup.section(f"Estimate and truth: {name}", [about], against, course)


def _motion(model: Model, sample: pictures.Sample) -> Iterator[str]:
    legend = markup.legend(model.label_texts, numbered=True)
    about = (
        "For each class, the line is the window whose inputs are most typical of it, and the shade "
        "holds the middle 80% of its training windows."
    )
    if len(model.used_sensors) > pictures.MOST_SENSORS:
        about += f" These are the {pictures.MOST_SENSORS} sensors with most inputs."
    time, frequency = ("Seconds", "Hz") if model.rate_hz else ("Readings", "Cycles a reading")
    shown = [_figure(x, time, name) for name, x in pictures.typical_windows(model, sample)]
    yield markup.section("Typical windows", [about], legend, *shown)
    shown = [_figure(x, frequency, f"{name}, dB") for name, x in pictures.spectra(model, sample)]
    if shown:
        about = "Each class's median power, and its middle 80%. The model reads the grey bands."
        yield markup.section("Spectrum", [about], legend, *shown)


def _regions(model: Model, sample: pictures.Sample) -> str:
    found = pictures.best_slice(model, sample.inputs)
    if found.agreement < _TELLING and any(x.taps for x in model.inputs):
        return ""  # Two of so many patterns say next to nothing.
    names = [input_name(model, model.inputs[j]) for j in found.shown]
    ranks = {1: "its only input", 2: "its only inputs"}
    about = (
        f"The background is the integer model's answer across {' and '.join(names)}, "
        f"{ranks.get(len(model.inputs), 'the two inputs that tell most')}. The marks are "
        f"{counted(len(sample.targets), model.noun)} of the training data, each in the colour of "
        f"its true class. Far outliers are cut off. {input_definitions(model)}"
    )
    unknown = {"unknown": markup.UNKNOWN_COLOUR} if (found.answers < 0).any() else {}
    picture = _figure(pictures.regions(model, sample, found), *[*names, "Class"][:2])
    parts = [markup.legend(model.label_texts, False, **unknown), picture]
    if held := [
        (input_name(model, x), f"{input_scale(model, x).value(int(found.anchor[j])):.8g}")
        for j, x in enumerate(model.inputs)
        if j not in found.shown
    ]:
        summary = (
            f"This is a slice, with {counted(len(held), 'other input')} held fixed. For "
            f"{percent(found.agreement)} of the marks, the real answer is the one behind them."
        )
        values = markup.block(Listing(held))
        parts.append(f"<details><summary>{markup.text(summary)}</summary>{values}</details>")
    return markup.section("Decision regions", [about], *parts)
