"""Tries what the user did not ask for: a window, or doing without a suspect sensor."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.formats.cells import csv_line
from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.learn.arrays import runs_of, thinned
from helihubot.learn.fitting import Hyperparameters, Learner
from helihubot.learn.inputs.examples import Examples, examples_of
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats, net_inputs, winners
from helihubot.learn.validation.diagnostics import (
    ROWS_TO_LOOK_AT,
    SLOW_AUTOCORRELATION,
    autocorrelation,
)
from helihubot.learn.validation.results import Finding
from helihubot.model.model import Model
from helihubot.shared.perceptron_window import MEAN, ROUGHNESS

# The held-out accuracy of the whole procedure, or None if the data is too small for it, or if a
# window that is on trial does no better than guessing.
Scorer = Callable[[Table, Options], float | None]

_WINDOWS = (40, 20, 8)
_WINDOWS_PER_CLASS = 10  # Side by side. With fewer, the trial would prove nothing.
_LONG_RUN, _IN_LONG_RUNS = 3, 0.75  # In windows; and the share of each class that such runs hold.
_CLEARLY_BETTER, _ERRORS_REMOVED = 0.05, 1 / 3
_WINDOWS_PER_UNIT = 100  # So few units cannot fit noise.
_SHORTEST_TAKE = 5  # In shorter takes any sensor is steady.
# A sensor is steady within takes if less than this share of its variance lies there.
_STEADY = 0.05
_SLIGHT = 0.01  # Of a sensor's variance: drift below this can do no harm.
# The squared steps from take to take, against those of the same takes in a random order.
_CREEP = 0.6
_SURROUNDINGS = 0.35  # Temperature and the like vary by less than this share of their level.


def window_advice(
    examples: Examples, options: Options, accuracy: float, score: Scorer
) -> Iterator[Finding]:
    """Only for a signal that needs time: one whose classes the mean readings cannot even fit.

    Takes of one label hide a window's delay, so a better score on them is not evidence enough.
    """
    table = examples.table
    if examples.window or accuracy > 1 - _CLEARLY_BETTER:
        return
    starts, lengths = runs_of(table.targets, table.takes)
    if not (size := _longest_fitting_window(table.targets[starts], lengths)):
        return
    # Without units, which is quick. The command that is printed may only do better.
    trial = replace(options, window=size, units=0, min_margin=0)
    if (windowed := score(table, trial)) is None:
        return
    commonest = np.bincount(examples.targets).max() / len(examples)
    to_beat = max(accuracy, commonest, _fit_of_means(examples_of(table, trial)))
    if windowed - to_beat >= max(_CLEARLY_BETTER, _ERRORS_REMOVED * (1 - to_beat)):
        seconds = f" ({size / table.rate_hz:.2g} s)" if table.rate_hz else ""
        yield Finding(
            "window",
            f"The classes differ in how the readings vary, which a window of {size} readings sees: "
            f"{windowed:.1%} in a quick trial, against {accuracy:.1%} for single rows. Its answer "
            f"follows a change up to {size} readings{seconds} late, so do not steer by it.",
            ("--window", str(size)),
        )


def _fit_of_means(windows: Examples) -> float:
    """On the very windows that were learned, since held-out ones may only be from a new place."""
    rows = thinned(np.arange(len(windows)), ROWS_TO_LOOK_AT)
    means, targets = windows.inputs[rows, MEAN :: ROUGHNESS + 1], windows.targets[rows]
    learner = Learner(means, targets, None, len(windows.table.classes), Options())
    (fit,) = learner.fit([Hyperparameters("averaged", 2, len(rows) // _WINDOWS_PER_UNIT)])
    return float(np.mean(winners(net_inputs(fit.weights, fit.layer.outputs(means))) == targets))


def _longest_fitting_window(targets: NDArray[np.int32], lengths: NDArray[np.int32]) -> int | None:
    """A window much shorter than the runs of one label: a longer one would mostly span changes."""
    targets, lengths = targets[targets >= 0], lengths[targets >= 0]
    for size in _WINDOWS:
        in_long_runs = np.bincount(targets, lengths * (lengths >= _LONG_RUN * size))
        needed = np.maximum(
            _IN_LONG_RUNS * np.bincount(targets, lengths), _WINDOWS_PER_CLASS * size
        )
        if (in_long_runs >= needed).all():
            return size
    return None


def take_sensor_advice(
    examples: Examples, options: Options, model: Model, score: Scorer
) -> Iterator[Finding]:
    table = examples.table
    if not table.groups.any():
        return
    rows = thinned(examples.rows_of(np.arange(len(examples))), ROWS_TO_LOOK_AT)
    takes = np.unique(table.groups[rows], return_inverse=True)[1]
    if not 0 < takes.max() < len(rows) / _SHORTEST_TAKE:
        return
    steady = [
        j
        for j in range(len(table.sensors))
        if _drifts(table.values[rows, j], takes, table.targets[rows])
    ]
    if not set(steady) & set(model.used_sensors) or len(steady) == len(table.sensors):
        return
    others = [j for j in range(len(table.sensors)) if j not in steady]
    kept = tuple(table.sensors[j] for j in others)
    ranges = {name: bounds for name, bounds in examples.stated.items() if name in kept}
    without = replace(table, values=table.values.take(others, axis=1), sensors=kept)
    accuracy = score(without, replace(options, ranges=ranges))
    if accuracy is not None:
        names = [table.sensors[j] for j in steady]
        verb, it = ("drifts", "it") if len(names) == 1 else ("drift", "them")
        yield Finding(
            "take_sensor",
            f"{listing(names)} {verb} between takes but hardly within one, as room temperature "
            f"does, and may only tell the takes apart. "
            f"Without {it} the accuracy is {accuracy:.1%}.",
            # `train` refuses a range for a sensor that it does not read.
            ("--ignore", csv_line(names)) if ranges == examples.stated else (),
        )


def _drifts(values: Floats, takes: NDArray[np.intp], targets: NDArray[np.int32]) -> bool:
    within_takes = _less_group_means(values, takes)
    if not within_takes.var() < _STEADY * values.var():
        return False
    # A sensor that follows the class gives alike readings in all takes of that class.
    within_classes = _less_group_means(values, targets).var()
    differs = within_classes > max(_SLIGHT * values.var(), 3 * within_takes.var())
    levels = []
    for target in np.unique(targets):
        own = np.unique(takes[targets == target], return_inverse=True)[1]
        levels.append(np.bincount(own, values[targets == target]) / np.bincount(own))
    if series := [x for x in levels if len(x) >= 3]:
        # Drift carries on from take to take. Scatter does not, and held-out takes show its cost.
        steps = sum((np.diff(x) ** 2).sum() for x in series)
        return bool(differs and steps < _CREEP * sum(2 * len(x) * x.var() for x in series))
    slow = autocorrelation(within_takes) > SLOW_AUTOCORRELATION
    if max(map(len, levels)) > 1 and not (differs or slow):
        return False
    # So few takes cannot settle it. Surroundings drift slowly, and little beside their level.
    return slow or bool(np.ptp(values) < _SURROUNDINGS * abs(values.mean()))


def _less_group_means(values: Floats, groups: NDArray[np.intp] | NDArray[np.int32]) -> Floats:
    means = np.bincount(groups, values) / np.bincount(groups).clip(min=1)
    return np.asarray(values - means[groups])
