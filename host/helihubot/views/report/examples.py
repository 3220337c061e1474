"""What the training report draws: examples in time, in frequency, and on the decision regions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.learn.inputs.examples import any_in_window, spans_labels
from helihubot.model.features import Integers, encode, pool_features, refused
from helihubot.model.inference import Stream
from helihubot.model.inputs import SEGMENTS, band_edges, band_inputs, input_name, input_scale
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Parameters, Sensor, Window
from helihubot.model.tables import net_of

Floats = NDArray[np.float64]

MOST_SENSORS = 6
_SPREAD = (10, 90)  # Percentiles.
_MOST_DOTS = 1200
_BATCHES = 32  # The windows may be too large to copy all at once.
_SHORTLIST = 6
_MOST_ANCHORS = 8
_CELLS = (320, 240)


class Sample(NamedTuple):
    inputs: Integers  # The model's, for each example.
    targets: Integers
    fixed: Integers  # All the table's readings.
    rows: NDArray[np.intp]  # For each example, the rows of its window.


def draw_sample(model: Model, table: Table) -> Sample:
    """Evenly spaced examples, as many of each class."""
    fixed, size = encode(table.values, model.sensors), model.span
    columns = list(model.used_sensors)
    used = tuple(model.sensors[j] for j in columns)
    ends = np.arange(size - 1, len(fixed))
    unusable = any_in_window(refused(fixed.take(columns, axis=1), used), ends, size)
    unusable |= spans_labels(table.targets, ends, size) | spans_labels(table.takes, ends, size)
    ends = ends[~unusable]
    targets, picks = table.targets[ends], []
    for target in range(len(model.labels)):
        own = ends[targets == target]
        count = min(len(own), _MOST_DOTS // len(model.labels))
        picks.append(own[np.linspace(0, len(own) - 1, count, dtype=int)])
    chosen = np.concatenate(picks)
    rows = chosen[:, None] + np.arange(1 - size, 1)
    if model.window:
        batches = (fixed[batch].transpose(0, 2, 1) for batch in np.array_split(rows, _BATCHES))
        inputs = np.concatenate([pool_features(x, model.sensors, model.inputs) for x in batches])
    else:
        inputs = fixed[chosen][:, [x.sensor for x in model.inputs]]
    return Sample(inputs, table.targets[chosen], fixed, rows)


class Trace(NamedTuple):
    target: int
    typical: Floats
    low: Floats
    high: Floats


class Traces(NamedTuple):
    """One sensor, with a trace for each class that has examples."""

    sensor: str
    across: Floats
    traces: list[Trace]
    marked: list[tuple[float, float]]


def typical_windows(model: Model, sample: Sample) -> Iterator[Traces]:
    """A real window for each class, since an average would cancel a vibration."""
    deviations = sample.inputs.std(axis=0).clip(min=1)
    across = np.arange(sample.rows.shape[1]) / (model.rate_hz or 1)
    for j in _most_read([j for x in model.inputs for j in x.sensors]):
        readings = sample.fixed[sample.rows, j] * model.sensors[j].reading(1)
        traces = []
        for target, own in _classes(sample):
            inputs = sample.inputs[own] / deviations
            central = abs(inputs - np.median(inputs, axis=0)).sum(axis=1).argmin()
            spread = np.percentile(readings[own], _SPREAD, axis=0)
            traces.append(Trace(target, readings[own][central], *spread))
        yield Traces(model.sensor_names[j], across, traces, [])


def spectra(model: Model, sample: Sample) -> Iterator[Traces]:
    """For the sensors with bands, as the board would compute them, with those bands marked."""
    rate, kept = model.rate_hz or 1, [x for x in model.inputs if x.segment]
    # Finer than most bands, yet with several segments to average.
    segments = [x for x in SEGMENTS if 2 * x <= model.span][-1:] or SEGMENTS[:1]
    every = band_inputs(1, Window(model.span, model.hop), segments)
    for j in _most_read([x.sensor for x in kept]):
        bands = [x for x in kept if x.sensor == j]
        powers = pool_features(sample.fixed[sample.rows, j][:, None], [model.sensors[j]], every)
        decibels = input_scale(model, replace(every[0], sensor=j)).value(powers)
        traces = [
            Trace(target, *np.percentile(decibels[own], (50, *_SPREAD), axis=0))
            for target, own in _classes(sample)
        ]
        across = np.array([rate * x.cycles / x.segment for x in every])
        marked = [(rate * low, rate * high) for low, high in map(band_edges, bands)]
        yield Traces(model.sensor_names[j], across, traces, marked)


def _most_read(sensors: list[int]) -> list[int]:
    return sorted(j for j, _ in Counter(sensors).most_common(MOST_SENSORS))


def _classes(sample: Sample) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    return ((target, sample.targets == target) for target in np.unique(sample.targets).tolist())


class Axis(NamedTuple):
    """An input, in its sensor's unit."""

    name: str
    # The middle of each cell, and each dot.
    cells: Floats
    dots: Floats


@dataclass(frozen=True)
class Regions:
    # Across and up; only across where the model has one input.
    axes: tuple[Axis, ...]
    # The model's answer in each cell, by [up, across]: a class, or -1 for unknown.
    answers: NDArray[np.int8]
    # The true class of each dot.
    targets: Integers
    # Where the model's other inputs are held, by name.
    held: tuple[tuple[str, float], ...]
    # The share of dots whose answer stays the same when their other inputs are held there.
    agreement: float


def find_regions(model: Model, sample: Sample) -> Regions:
    """The integer model's answers across the two inputs that tell most."""
    net, (dots, targets, *_) = _Net(model), sample
    shown, anchor, agreement = _best_slice(model, net, dots)
    cells = [_cells(dots[:, j], *net.bounds[j], n) for j, n in zip(shown, _CELLS, strict=False)]
    grid = np.stack(np.meshgrid(*map(np.rint, cells)), axis=-1).reshape(-1, _CELLS[0], len(shown))

    def axis(j: int, middles: Floats) -> Axis:
        in_units = input_scale(model, model.inputs[j]).value
        return Axis(input_name(model, model.inputs[j]), in_units(middles), in_units(dots[:, j]))

    return Regions(
        axes=tuple(map(axis, shown, cells)),
        answers=np.array([net.answers(anchor, shown, line) for line in grid]),
        targets=targets,
        held=tuple(
            (input_name(model, x), input_scale(model, x).value(int(anchor[j])))
            for j, x in enumerate(model.inputs)
            if j not in shown
        ),
        agreement=agreement,
    )


class _Net:
    """The model with its inputs for sensors, so that a window's statistics can be set too."""

    def __init__(self, model: Model) -> None:
        self.bounds = [(gate.low, gate.high) for gate in net_of(model).gates]
        kept = "labels", "weights", "units", "unit_weights", "unit_level", "min_margin"
        bare = Parameters(
            sensors=tuple(Sensor("", 0, *ends, *ends) for ends in self.bounds),
            inputs=tuple(Input(j, centre=x.centre) for j, x in enumerate(model.inputs)),
            **{name: getattr(model, name) for name in kept},
        )
        self._stream = Stream(bare)

    def answers(self, anchor: Integers, varied: list[int], values: Any) -> NDArray[np.int8]:
        """Each row of `values` sets the `varied` inputs; the others stay as in `anchor`."""
        rows = np.tile(anchor.astype(float), (len(values), 1))
        rows[:, varied] = values
        return self._stream.answers(rows).classes


def _best_slice(model: Model, net: _Net, dots: Integers) -> tuple[list[int], Integers, float]:
    """The inputs to show, and values for the others, that keep most of the model's answers."""
    real = net.answers(dots[0], list(range(dots.shape[1])), dots)
    # With all else at its median, one unit may silence both inputs. So try other places too.
    others = dots[np.linspace(0, len(dots) - 1, _MOST_ANCHORS, dtype=int)]
    anchors = [np.median(dots, axis=0).astype(np.int32), *others]
    shortlist = np.argsort(-_sway(model, dots), kind="stable")[:_SHORTLIST].tolist()
    slices = (
        (shown, anchor, float(np.mean(net.answers(anchor, shown, dots[:, shown]) == real)))
        for shown in map(list, combinations(shortlist, min(2, len(shortlist))))
        for anchor in anchors
    )
    return max(slices, key=lambda found: found[2])


def _sway(model: Model, dots: Integers) -> Floats:
    """Roughly how far each input moves the net inputs, itself and through the step units."""
    sway = np.linalg.norm(np.array(model.weights, float)[:, 1:], axis=0) * dots.std(axis=0)
    for unit, weights in zip(model.units, model.unit_weights, strict=True):
        fires = np.all([(dots[:, x.input] > x.threshold) == x.above for x in unit], axis=0)
        sway[[x.input for x in unit]] += np.linalg.norm(weights) * model.unit_level * fires.std()
    return np.asarray(sway)


def _cells(dots: Integers, low: int, high: int, count: int) -> Floats:
    """Cell middles across the dots, less far outliers, and within the input's bounds."""
    least, first, last, most = np.percentile(dots, [0, 1, 99, 100])
    if reach := (last - first) / 2:
        least, most = max(least, first - reach), min(most, last + reach)
    border = max(0.04 * (most - least), 0.5)
    edges = np.linspace(max(least - border, low - 0.5), min(most + border, high + 0.5), count + 1)
    return np.asarray((edges[1:] + edges[:-1]) / 2)
