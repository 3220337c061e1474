"""The report's pictures, as SVG. They hold numbers only: the page sets the user's words."""

import io

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from helihubot.learn.rules import net_inputs, winners
from helihubot.learn.validation.results import Curve
from helihubot.views.report.examples import Axis, Floats, Regions, Trace, Traces
from helihubot.views.report.markup import COLOURS, UNKNOWN_COLOUR, colour, marker

_ROUND = (1, 2, 5, 10)
_PANELS_ACROSS = 4
_SOARING = 100  # A cost that rises so many times is drawn by its logarithm.
_TINT = 0.25
_INK = "#4a5560"
_STYLE = {
    "font.size": 10,
    "axes.edgecolor": "#b8c0c8",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "xtick.color": _INK,
    "ytick.color": _INK,
    "svg.hashsalt": "helihubot",  # The same model gives the same page.
}


@style.context(_STYLE, after_reset=True)
def curve_svg(curve: Curve) -> bytes:
    axes = _new_axes(height=2)
    epochs = range(1, len(curve.values) + 1)
    dots = "o" if len(epochs) <= 50 else ""
    axes.plot(epochs, curve.values, color=COLOURS[0], marker=dots, markersize=4, clip_on=False)
    axes.set(xlim=(0.5, len(epochs) + 0.5), ylim=(0, max(curve.values) * 1.08 or 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=_ROUND))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND, integer=curve.kind == "mistakes"))
    if curve.kind == "cost" and curve.values[-1] > _SOARING * curve.values[0]:
        axes.set(ylim=(min(curve.values) / 2, 2 * max(curve.values)), yscale="log")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6eaee")
    return _svg(axes)


@style.context(_STYLE | {"font.size": 8}, after_reset=True)
def boundaries_svg(weights: Floats, dots: Floats, targets: NDArray[np.int32]) -> bytes:
    """A panel for some epochs of `weights`, and more of the early ones, where most happens."""
    count = min(len(weights), 3 * _PANELS_ACROSS)
    epochs = np.maximum(np.rint(np.geomspace(1, len(weights), count)), 1 + np.arange(count))
    room = np.ptp(dots, axis=0) / 4 + (np.ptp(dots, axis=0) == 0)
    across, up = np.linspace(dots.min(axis=0) - room, dots.max(axis=0) + room, 200).T
    cells = np.dstack(np.meshgrid(across, up)).reshape(-1, 2)
    tints = 1 - _TINT * (1 - np.array([to_rgb(colour(k)) for k in range(max(len(weights[0]), 2))]))
    extent, panels = (across[0], across[-1], up[0], up[-1]), _panels(count, 1.3)
    for axes, epoch in zip(panels, epochs.astype(int), strict=True):
        answers = winners(net_inputs(weights[epoch - 1], cells)).reshape(len(up), -1)
        axes.imshow(tints[answers], origin="lower", extent=extent, aspect="auto")
        for k in np.unique(targets):
            axes.plot(*dots[targets == k].T, marker(k)[0], color=colour(k), markersize=2.2)
        axes.set_title(str(epoch), pad=2)
    return _svg(panels[0])


@style.context(_STYLE, after_reset=True)
def regions_svg(regions: Regions, classes: int) -> bytes:
    across, up = regions.axes[0], regions.axes[1] if regions.axes[1:] else _lanes(regions, classes)
    colours = np.array([to_rgb(x) for x in (*map(colour, range(classes)), UNKNOWN_COLOUR)])
    tints = 1 - _TINT * (1 - colours[regions.answers])
    tints[_borders(regions.answers)] = 1  # Neighbours may have the same colour.
    extent = (*_edges(across), *_edges(up))
    axes = _new_axes(height=4 if regions.axes[1:] else min(5, 1.2 + 0.25 * classes))
    axes.imshow(tints, origin="lower", extent=extent, aspect="auto", interpolation="none")
    for target in range(classes):
        own = regions.targets == target
        axes.plot(
            across.dots[own],
            up.dots[own],
            marker(target)[0],
            color=colour(target),
            markersize=3.6,
            markeredgecolor="white",
            markeredgewidth=0.35,
        )
    if classes > len(COLOURS):
        _number_regions(axes, regions, across, up)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.locator_params(nbins=6)
    if not regions.axes[1:]:
        axes.set_yticks([])
    return _svg(axes)


@style.context(_STYLE | {"font.size": 8}, after_reset=True)
def windows_svg(sensor: Traces) -> bytes:
    """A numbered panel for each class."""
    panels = _panels(len(sensor.traces), 1.1)
    for axes, trace in zip(panels, sensor.traces, strict=False):
        _draw_trace(axes, sensor.across, trace)
        axes.text(0.04, 0.97, str(trace.target + 1), transform=axes.transAxes, va="top")
    return _svg(panels[0])


@style.context(_STYLE, after_reset=True)
def spectrum_svg(sensor: Traces) -> bytes:
    axes = _new_axes(height=2.4)
    for low, high in sensor.marked:
        axes.axvspan(low, high, color="#e6eaee", linewidth=0)
    for trace in sensor.traces:
        _draw_trace(axes, sensor.across, trace)
    return _svg(axes)


@style.context(_STYLE, after_reset=True)
def scatter_svg(across: Floats, up: Floats, slope: float, height: float) -> bytes:
    """Dots, and the line through 0 on which they would all lie if nothing were wrong."""
    axes = _new_axes(height)
    axes.plot(across, up, ".", color=COLOURS[0], markersize=3, alpha=0.4, rasterized=True)
    axes.axline((across[0], slope * across[0]), slope=slope, color=_INK, linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    return _svg(axes)


def _draw_trace(axes: Axes, across: NDArray[np.float64], trace: Trace) -> None:
    ink = colour(trace.target)
    axes.fill_between(across, trace.low, trace.high, color=ink, alpha=_TINT, linewidth=0)
    axes.plot(across, trace.typical, color=ink, linewidth=0.9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)


def _panels(count: int, height: float) -> list[Axes]:
    columns = min(count, _PANELS_ACROSS)
    rows = -(-count // columns)
    figure = Figure(figsize=(5.2, 0.3 + height * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for number, axes in enumerate(panels):
        axes.locator_params(nbins=3)
        axes.set_visible(number < count)
    return list(panels[:count])


def _new_axes(height: float) -> Axes:
    return Figure(figsize=(5.2, height), layout="constrained").add_subplot()


def _svg(axes: Axes) -> bytes:
    figure, picture = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return picture.getvalue()


def _lanes(regions: Regions, classes: int) -> Axis:
    """A stand-in for a second input: each class's dots get a lane, from the top."""
    scatter = np.random.default_rng(0).uniform(-0.3, 0.3, len(regions.targets))
    return Axis("", np.arange(1.0 - classes, 1), scatter - regions.targets)


def _borders(answers: NDArray[np.int8]) -> NDArray[np.bool_]:
    across = np.diff(answers, axis=1, prepend=answers[:, :1])
    up = np.diff(answers, axis=0, prepend=answers[:1])
    return np.asarray((across != 0) | (up != 0))


def _edges(axis: Axis) -> tuple[float, float]:
    half = (axis.cells[1] - axis.cells[0]) / 2
    return axis.cells[0] - half, axis.cells[-1] + half


def _number_regions(axes: Axes, regions: Regions, across: Axis, up: Axis) -> None:
    """Colours repeat, so put each class's number in its region, near the middle."""
    answers = np.broadcast_to(regions.answers, (len(up.cells), len(across.cells)))
    for target in np.unique(answers[answers >= 0]):
        cells = np.argwhere(answers == target)
        row, column = cells[((cells - cells.mean(axis=0)) ** 2).sum(axis=1).argmin()]
        plate = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8}
        where = across.cells[column], up.cells[row]
        axes.text(*where, str(target + 1), size=9, ha="center", va="center", bbox=plate)
