"""`train --report`: one page, complete in itself, that explains a model."""

import hashlib
import os
from collections.abc import Iterator

import numpy as np

from helihubot.data.table import Table
from helihubot.learn.arrays import thinned
from helihubot.learn.tasks.estimate import Errors, Estimator
from helihubot.learn.tasks.task import Training
from helihubot.learn.tasks.textbook import Course, TextbookTraining
from helihubot.learn.validation.results import Curve
from helihubot.model.inputs import input_definitions
from helihubot.model.model import Model
from helihubot.model.stages.order import board_bytes
from helihubot.model.summary import model_sections, origin_section
from helihubot.sections import Listing, Section, counted, percent
from helihubot.views.report import charts, markup
from helihubot.views.report.examples import (
    MOST_SENSORS,
    Regions,
    Sample,
    draw_sample,
    find_regions,
    spectra,
    typical_windows,
)

_TELLING = 0.5
_MOST_DOTS = 300  # In each panel.
_MOST_ERRORS = 20_000


def write_report(training: Training, table: Table, path: str | os.PathLike[str]) -> None:
    """`table` is what the model was trained on."""
    if isinstance(training, TextbookTraining):
        return write_course(training.course, path)
    model = training.model
    parts = [f"<header>{markup.block(_headlines(training))}</header>"]
    parts += map(markup.section, training.sections(details=True))
    if examples := training.examples:
        sample = draw_sample(model, examples)
        parts += _motion(model, sample) if model.window else ()
        parts.append(_regions(model, find_regions(model, sample)))
    if isinstance(training, Estimator) and training.held_out:
        parts += _errors(training.held_out, table.rate_hz)
    if training.curve:
        parts.append(_learning(training.curve))
    parts += map(markup.section, [*model_sections(model), origin_section(model, details=True)])
    if notes := [*table.notes, *training.notes]:
        parts.append(markup.section(Section("Data", notes)))
    markup.write_page(path, "Training report", parts, f"model {model.checksum}")


def write_course(course: Course, path: str | os.PathLike[str]) -> None:
    """The textbook's page, which needs no model: a rate that diverges gives none."""
    table = course.table
    parts = [markup.section(Section("Result", [course.verdict])), _learning(course.curve)]
    if len(table.sensors) == 2:
        about = (
            "Each panel shows the answers after the epoch of its number, and the rows in the "
            "colour of their true class. Where the background changes, the net inputs tie."
        )
        rows = thinned(np.arange(len(table.targets)), _MOST_DOTS)
        svg = charts.boundaries_svg(course.weights, table.values[rows], table.targets[rows])
        picture = markup.figure(svg, "The boundary, epoch by epoch", *table.sensors)
        legend = markup.legend(table.classes)
        parts.append(markup.section(Section("The boundary moves", [about]), legend, picture))
    parts += map(markup.section, course.sections())
    digest = hashlib.sha256(course.weights.tobytes()).hexdigest()
    markup.write_page(path, "The rule, epoch by epoch", parts, f"weights {digest}")


def _headlines(training: Training) -> Listing:
    model = training.model
    pairs = [
        *training.headlines(),
        ("Sensors used", f"{len(model.used_sensors)} of {len(model.sensors)}"),
        ("Units", str(len(model.units) + len(model.ramp_weights))),
        ("Bytes, without code", f"{board_bytes(model):,}"),
    ]
    return Listing(pairs)


def _learning(curve: Curve) -> str:
    what = "Mistakes" if curve.kind == "mistakes" else "Cost"
    first, last = (
        f"{x:,.0f}" if curve.kind == "mistakes" else f"{x:.3g}"
        for x in (curve.values[0], curve.values[-1])
    )
    course = f"from {first} to {last}" if len(curve.values) > 1 else last
    about = f"{what} in training: {course} in {counted(len(curve.values), 'epoch')}."
    picture = markup.figure(charts.curve_svg(curve), about, "Epoch", what)
    explanation = "An epoch is one pass over the training data, so this is no measure of accuracy."
    return markup.section(Section(f"{what} per epoch", [f"{about} {explanation}"]), picture)


def _errors(held: Errors, rate_hz: float | None) -> Iterator[str]:
    shown = thinned(np.arange(len(held.rows)), _MOST_ERRORS)
    times, time = held.rows[shown] / (rate_hz or 1), "Seconds" if rate_hz else "Row"
    about = (
        f"Each dot is a held-out {held.noun}, and would lie on the line if it were exact. A long "
        "run of errors on one side is drift, or a situation that was seldom recorded."
    )
    for name, truth, given in zip(
        held.names, held.truth[shown].T, held.estimates[shown].T, strict=True
    ):
        against, course = (
            charts.scatter_svg(truth, given, 1, 4),
            charts.scatter_svg(times, given - truth, 0, 2.4),
        )
        yield markup.section(
            Section(f"Estimate and truth: {name}", [about]),
            markup.figure(against, f"Estimate against true {name}", f"True {name}", "Estimate"),
            markup.figure(
                course, f"Error of {name} over time", f"{time}, take after take", "Estimate − truth"
            ),
        )


def _motion(model: Model, sample: Sample) -> Iterator[str]:
    legend = markup.legend(model.label_texts, numbered=True)
    about = (
        "For each class, the line is the window whose inputs are most typical of it, and the shade "
        "holds the middle 80% of its training windows."
    )
    if len(model.used_sensors) > MOST_SENSORS:
        about += f" These are the {MOST_SENSORS} sensors with most inputs."
    time, frequency = ("Seconds", "Hz") if model.rate_hz else ("Readings", "Cycles a reading")
    pictures = [
        markup.figure(charts.windows_svg(x), f"Typical windows of {x.sensor}", time, x.sensor)
        for x in typical_windows(model, sample)
    ]
    yield markup.section(Section("Typical windows", [about]), legend, *pictures)
    if pictures := [
        markup.figure(
            charts.spectrum_svg(x), f"Spectrum of {x.sensor}", frequency, f"{x.sensor}, dB"
        )
        for x in spectra(model, sample)
    ]:
        about = "Each class's median power, and its middle 80%. The model reads the grey bands."
        yield markup.section(Section("Spectrum", [about]), legend, *pictures)


def _regions(model: Model, regions: Regions) -> str:
    if regions.agreement < _TELLING and any(x.taps for x in model.inputs):
        return ""  # Two of so many patterns say next to nothing.
    names = [axis.name for axis in regions.axes]
    about = (
        f"The background is the integer model's answer across {' and '.join(names)}, "
        f"{_rank(model)}. The marks are {counted(len(regions.targets), model.noun)} of the "
        "training data, each in the colour of its true class. Far outliers are cut off."
    )
    svg = charts.regions_svg(regions, len(model.labels))
    up = names[1] if names[1:] else "Class"
    unknown = {"unknown": markup.UNKNOWN_COLOUR} if (regions.answers < 0).any() else {}
    parts = [
        markup.legend(model.label_texts, len(model.labels) > len(markup.COLOURS), **unknown),
        markup.figure(svg, f"Decision regions over {' and '.join(names)}", names[0], up),
    ]
    if regions.held:
        held = Listing([(name, f"{value:.8g}") for name, value in regions.held])
        parts += [
            markup.block(
                f"This is a slice, with {counted(len(regions.held), 'other input')} held fixed. "
                f"For {percent(regions.agreement)} of the marks, the model's real answer is the "
                "one behind them."
            ),
            f"<details><summary>The values held fixed</summary>{markup.block(held)}</details>",
        ]
    paragraphs = [text for text in (about, input_definitions(model)) if text]
    return markup.section(Section("Decision regions", paragraphs), *parts)


def _rank(model: Model) -> str:
    ranks = {1: "its only input", 2: "its only inputs"}
    return ranks.get(len(model.inputs), "the two inputs that tell most")
