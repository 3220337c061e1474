"""The examples that the report's pictures show, and their windows in time and in frequency."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.learn.inputs.examples import any_in_window, spans_labels
from helihubot.model.features import Integers, encode, pool_features, refused
from helihubot.model.inputs import SEGMENTS, band_edges, band_inputs, input_scale
from helihubot.model.model import Model
from helihubot.model.parameters import Window

Floats = NDArray[np.float64]

MOST_SENSORS = 6
_SPREAD = (10, 90)  # Percentiles.
_MOST_DOTS = 1200
_BATCHES = 32  # The windows may be too large to copy all at once.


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
