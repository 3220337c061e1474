"""The training report's pictures. They hold numbers only: the page sets the user's words."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.learn.inputs.examples import any_in_window, spans_labels
from helihubot.learn.rules import net_inputs, winners
from helihubot.learn.validation.results import Curve
from helihubot.model.features import Floats, Integers, encode, pool_features, refused
from helihubot.model.inference import Stream
from helihubot.model.inputs import SEGMENTS, band_edges, band_inputs, input_scale
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Parameters, Sensor, Window
from helihubot.model.tables import net_of
from helihubot.views.report.markup import COLOURS, UNKNOWN_COLOUR, colour, marker

MOST_SENSORS = 6
_SPREAD = (10, 90)  # Percentiles.
_MOST_DOTS = 1200
_BATCHES = 32  # The windows may be too large to copy all at once.
_SHORTLIST, _MOST_ANCHORS = 6, 8
_CELLS = (320, 240)
_ROUND = (1, 2, 5, 10)
_PANELS_ACROSS = 4
_SOARING = 100  # A cost that rises so many times is drawn by its logarithm.
_TINT, _INK, _PALE = 0.25, "#4a5560", "#e6eaee"
_STYLE = {
    "font.size": 9,
    "axes.edgecolor": "#b8c0c8",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "xtick.color": _INK,
    "ytick.color": _INK,
    "svg.hashsalt": "helihubot",  # The same model gives the same page.
}
# Decorates whatever draws and saves these pictures.
styled = style.context(_STYLE, after_reset=True)


def svg(axes: Axes) -> bytes:
    figure, picture = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return picture.getvalue()


def learning_curve(curve: Curve) -> Axes:
    (axes,), epochs = _panels(1, 1.7), range(1, len(curve.values) + 1)
    dots = "o" if len(epochs) <= 50 else ""
    axes.plot(epochs, curve.values, color=COLOURS[0], marker=dots, markersize=4, clip_on=False)
    axes.set(xlim=(0.5, len(epochs) + 0.5), ylim=(0, max(curve.values) * 1.08 or 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=_ROUND))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND, integer=curve.kind == "mistakes"))
    if curve.kind == "cost" and curve.values[-1] > _SOARING * curve.values[0]:
        axes.set(ylim=(min(curve.values) / 2, 2 * max(curve.values)), yscale="log")
    axes.grid(axis="y", color=_PALE)
    return axes


def scatter(across: Floats, up: Floats, slope: float, height: float) -> Axes:
    """Dots, and the line through 0 on which they would all lie if nothing were wrong."""
    (axes,) = _panels(1, height)
    axes.plot(across, up, ".", color=COLOURS[0], markersize=3, alpha=0.4, rasterized=True)
    axes.axline((across[0], slope * across[0]), slope=slope, color=_INK, linewidth=0.8)
    return axes


def boundaries(weights: Floats, dots: Floats, targets: Integers) -> Axes:
    """A panel for some epochs of `weights`, and more of the early ones, where most happens."""
    count = min(len(weights), 3 * _PANELS_ACROSS)
    epochs = np.maximum(np.rint(np.geomspace(1, len(weights), count)), 1 + np.arange(count))
    room = np.ptp(dots, axis=0) / 4 + (np.ptp(dots, axis=0) == 0)
    cells = np.linspace(dots.min(axis=0) - room, dots.max(axis=0) + room, 200).T
    grid = np.dstack(np.meshgrid(*cells)).reshape(-1, 2)
    for axes, epoch in zip(_panels(count, 1.3), epochs.astype(int), strict=True):
        answers = winners(net_inputs(weights[epoch - 1], grid)).reshape(cells.shape[1], -1)
        _draw_answers(axes, answers, cells, dots.T, targets, 2.6)
        axes.set_title(str(epoch), pad=2)
    return axes


class Sample(NamedTuple):
    inputs: Integers  # The model's, for each example.
    targets: Integers
    fixed: Integers  # All the table's readings.
    rows: NDArray[np.intp]  # For each example, the rows of its window.


def draw_sample(model: Model, table: Table) -> Sample:
    """Evenly spaced examples, as many of each class."""
    fixed, size = encode(table.values, model.sensors), model.span
    used = [model.sensors[j] for j in model.used_sensors]
    ends = np.arange(size - 1, len(fixed))
    unusable = any_in_window(refused(fixed.take(model.used_sensors, axis=1), used), ends, size)
    unusable |= spans_labels(table.targets, ends, size) | spans_labels(table.takes, ends, size)
    ends, most = ends[~unusable], _MOST_DOTS // len(model.labels)
    classes = (ends[table.targets[ends] == k] for k in range(len(model.labels)))
    picks = (x[np.linspace(0, len(x) - 1, min(len(x), most), dtype=int)] for x in classes)
    rows = np.concatenate(list(picks))[:, None] + np.arange(1 - size, 1)
    if model.window:
        batches = (fixed[batch].transpose(0, 2, 1) for batch in np.array_split(rows, _BATCHES))
        inputs = np.concatenate([pool_features(x, model.sensors, model.inputs) for x in batches])
    else:
        inputs = fixed[rows, [x.sensor for x in model.inputs]]
    return Sample(inputs, table.targets[rows[:, -1]], fixed, rows)


def typical_windows(model: Model, sample: Sample) -> Iterator[tuple[str, Axes]]:
    """By sensor, a real window of each class, since an average would cancel a vibration."""
    scaled, classes = sample.inputs / sample.inputs.std(axis=0).clip(1), np.unique(sample.targets)
    times = np.arange(model.span) / (model.rate_hz or 1)
    for j in _most_read([j for x in model.inputs for j in x.sensors]):
        for axes, k in zip(_panels(len(classes), 1.1), classes, strict=True):
            own = sample.targets == k
            readings = sample.fixed[sample.rows[own], j] * model.sensors[j].reading(1)
            central = abs(scaled[own] - np.median(scaled[own], axis=0)).sum(axis=1).argmin()
            _draw_trace(axes, times, readings[central], readings, k)
            axes.text(0.04, 0.97, str(k + 1), transform=axes.transAxes, va="top")
        yield model.sensor_names[j], axes


def spectra(model: Model, sample: Sample) -> Iterator[tuple[str, Axes]]:
    """For the sensors with bands, as the board would compute them, with those bands marked."""
    rate, kept = model.rate_hz or 1, [x for x in model.inputs if x.segment]
    # Finer than most bands, yet with several segments to average.
    segments = [x for x in SEGMENTS if 2 * x <= model.span][-1:] or SEGMENTS[:1]
    every = band_inputs(1, Window(model.span, model.hop), segments)
    frequencies = np.array([rate * x.cycles / x.segment for x in every])
    for j in _most_read([x.sensor for x in kept]):
        powers = pool_features(sample.fixed[sample.rows, j][:, None], [model.sensors[j]], every)
        decibels = input_scale(model, replace(every[0], sensor=j)).value(powers)
        (axes,) = _panels(1, 2.1)
        for low, high in (band_edges(x) for x in kept if x.sensor == j):
            axes.axvspan(rate * low, rate * high, color=_PALE, linewidth=0)
        for k in np.unique(sample.targets):
            own = decibels[sample.targets == k]
            _draw_trace(axes, frequencies, np.median(own, axis=0), own, k)
        yield model.sensor_names[j], axes


def _most_read(sensors: list[int]) -> list[int]:
    return sorted(j for j, _ in Counter(sensors).most_common(MOST_SENSORS))


class Slice(NamedTuple):
    """The integer model's answers across the two inputs that tell most, or its only one."""

    shown: list[int]
    # Where the other inputs are held, and the share of the examples whose answer stays the same.
    anchor: Integers
    agreement: float
    # The middles of the cells along each shown input, and the answer in each by [up, across].
    cells: list[Floats]
    answers: NDArray[np.int8]


def best_slice(model: Model, dots: Integers) -> Slice:
    # The model with its inputs for sensors, so that a window's statistics can be set too.
    bounds = [(gate.low, gate.high) for gate in net_of(model).gates]
    kept = "labels", "weights", "units", "unit_weights", "unit_level", "min_margin"
    bare = Parameters(
        sensors=tuple(Sensor("", 0, *ends, *ends) for ends in bounds),
        inputs=tuple(Input(j, centre=x.centre) for j, x in enumerate(model.inputs)),
        **{name: getattr(model, name) for name in kept},
    )
    stream = Stream(bare)
    real = stream.answers(dots).classes

    def answers(shown: list[int], anchor: Integers, values: Any) -> NDArray[np.int8]:
        rows = np.tile(anchor.astype(float), (len(values), 1))
        rows[:, shown] = values
        return stream.answers(rows).classes

    # With all else at its median, one unit may silence both inputs. So try other places too.
    others = dots[np.linspace(0, len(dots) - 1, _MOST_ANCHORS, dtype=int)]
    anchors = [np.median(dots, axis=0).astype(np.int32), *others]
    shortlist = np.argsort(-_sway(model, dots), kind="stable")[:_SHORTLIST].tolist()
    tried = (
        (shown, anchor, float(np.mean(answers(shown, anchor, dots[:, shown]) == real)))
        for shown in map(list, combinations(shortlist, min(2, len(shortlist))))
        for anchor in anchors
    )
    shown, anchor, agreement = max(tried, key=lambda found: found[2])
    cells = [_cells(dots[:, j], bounds[j], n) for j, n in zip(shown, _CELLS, strict=False)]
    grid = np.stack(np.meshgrid(*map(np.rint, cells)), axis=-1).reshape(-1, _CELLS[0], len(shown))
    found = np.array([answers(shown, anchor, line) for line in grid])
    return Slice(shown, anchor, agreement, cells, found)


def _sway(model: Model, dots: Integers) -> Floats:
    """Roughly how far each input moves the net inputs, itself and through the step units."""
    sway = np.linalg.norm(np.array(model.weights, float)[:, 1:], axis=0) * dots.std(axis=0)
    for unit, weights in zip(model.units, model.unit_weights, strict=True):
        fires = np.all([(dots[:, x.input] > x.threshold) == x.above for x in unit], axis=0)
        sway[[x.input for x in unit]] += np.linalg.norm(weights) * model.unit_level * fires.std()
    return np.asarray(sway)


def _cells(dots: Integers, bounds: Any, count: int) -> Floats:
    """Cell middles across the dots, less far outliers, and within the input's bounds."""
    least, first, last, most = np.percentile(dots, [0, 1, 99, 100])
    if reach := (last - first) / 2:
        least, most = max(least, first - reach), min(most, last + reach)
    border, (low, high) = max(0.04 * (most - least), 0.5), bounds
    edges = np.linspace(max(least - border, low - 0.5), min(most + border, high + 0.5), count + 1)
    return np.asarray((edges[1:] + edges[:-1]) / 2)


def regions(model: Model, sample: Sample, found: Slice) -> Axes:
    in_units = [input_scale(model, model.inputs[j]).value for j in found.shown]
    cells = [value(x) for value, x in zip(in_units, found.cells, strict=True)]
    dots = [value(sample.inputs[:, j]) for value, j in zip(in_units, found.shown, strict=True)]
    (axes,) = _panels(1, 3.7 if cells[1:] else min(5, 1 + len(model.labels) / 4))
    if not cells[1:]:  # In place of a second input, each class's dots get a lane, from the top.
        cells.append(np.arange(1.0 - len(model.labels), 1))
        dots.append(np.random.default_rng(0).uniform(-0.3, 0.3, len(dots[0])) - sample.targets)
        axes.set_yticks([])
    _draw_answers(axes, found.answers, cells, dots, sample.targets, 3.6)
    return axes


def _draw_answers(
    axes: Axes, answers: NDArray[Any], cells: Any, dots: Any, targets: Integers, size: float
) -> None:
    """The dots over the answers' tints. `cells` and `dots` each hold across, then up."""
    inks = to_rgba_array([*map(colour, range(answers.max() + 1)), UNKNOWN_COLOUR])
    tints = 1 - _TINT * (1 - inks[answers])
    for axis in (0, 1):  # White borders, since neighbours may have the same colour.
        tints[np.diff(answers, axis=axis, prepend=answers.take([0], axis)) != 0] = 1
    across, up = ((x[0] - (x[1] - x[0]) / 2, x[-1] + (x[1] - x[0]) / 2) for x in cells)
    axes.imshow(tints, origin="lower", extent=(*across, *up), aspect="auto", interpolation="none")
    rim: dict[str, Any] = {"markeredgecolor": "white", "markeredgewidth": size / 10}
    for k in np.unique(targets):
        own = (x[targets == k] for x in dots)
        axes.plot(*own, marker(k)[0], color=colour(k), markersize=size, **rim)
    axes.set(xlim=across, ylim=up)


def _draw_trace(axes: Axes, across: Any, typical: Floats, every: Floats, target: int) -> None:
    low, high = np.percentile(every, _SPREAD, axis=0)
    axes.fill_between(across, low, high, color=colour(target), alpha=_TINT, linewidth=0)
    axes.plot(across, typical, color=colour(target), linewidth=0.9)
    axes.margins(x=0)


def _panels(count: int, height: float) -> list[Axes]:
    """Of one new figure, on one scale."""
    columns = min(count, _PANELS_ACROSS)
    rows = -(-count // columns)
    figure = Figure(figsize=(5.2, 0.3 + height * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for number, axes in enumerate(panels):
        axes.locator_params(nbins=3 if count > 1 else 6)
        axes.set_visible(number < count)
    return list(panels[:count])
