"""Turns a table into what the neurons learn from: integer inputs, with a class for each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot import limits
from helihubot.data.names import listing, match_names
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows
from helihubot.learn.options import Options
from helihubot.model.fixed_point import encode
from helihubot.model.parts import Sensor, Window
from helihubot.model.ranges import fit_sensors
from helihubot.model.windows import window_features
from helihubot.shared.perceptron_fixed import NO_READING

Rows = NDArray[np.signedinteger[Any]]


@dataclass(frozen=True)
class Examples:
    """An example is a usable row of the table, or a usable window of rows."""

    table: Table
    sensors: tuple[Sensor, ...]
    # The ranges that the user stated, by sensor name.
    stated: Mapping[str, tuple[float, float]]
    window: Window | None
    # Every row of the table in fixed point.
    fixed: NDArray[np.int32]
    # For each example: its inputs as the board computes them, its class, and its last row.
    inputs: NDArray[np.int32]
    targets: NDArray[np.int32]
    ends: Rows
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def span(self) -> int:
        """The rows in one example."""
        return self.window.size if self.window else 1

    @property
    def noun(self) -> str:
        return "windows" if self.window else "rows"

    def rows_of(self, chosen: Rows) -> Rows:
        """The rows of the table that the chosen examples cover, in order."""
        ends = self.ends[chosen]
        if not self.window:
            return ends
        fresh = np.diff(ends, prepend=-self.span).clip(max=self.span)
        return np.asarray(np.arange(fresh.sum()) + np.repeat(ends + 1 - fresh.cumsum(), fresh))


def examples_of(table: Table, options: Options) -> Examples:
    _check_limits(table)
    window = options.sliding_window
    usable = table.targets >= 0
    usable &= complete_rows(table.values)
    _check_classes(table, table.targets[usable], "has no row with all its readings. Mend its rows")

    ranges = _named_ranges(options.ranges or {}, table.sensors)
    values = table.values if usable.all() else table.values[usable]
    sensors = fit_sensors(values, table.sensors, ranges, window)
    fixed = encode(table.values, sensors)
    notes = []
    # Without --range, only a glitch too large for fixed point is refused.
    if ranges or fixed[:, 0][usable].max() == NO_READING:
        outside = usable & refused(fixed, sensors)
        usable &= ~outside
        _check_classes(table, table.targets[usable], "has no row inside --range. Widen the range")
        if outside.any():
            notes.append(f"Left out {outside.sum():,} rows with a reading outside its range.")

    if window:
        inputs, ends = window_features(fixed, table.takes, sensors, window)
        one_label = ~spans_labels(table.targets, ends, window.size)
        if not one_label.all():
            notes.append(f"Left out {(~one_label).sum():,} windows that span a change of label.")
        kept = one_label & (table.targets[ends] >= 0)
        inputs, ends = inputs[kept], ends[kept]
        problem = f"never lasts for a whole window of {window.size} rows. Use a shorter --window"
        _check_classes(table, table.targets[ends], problem)
    else:
        ends = np.flatnonzero(usable).astype(np.int32)  # Half the memory of plain indices.
        inputs = fixed if usable.all() else fixed[ends]
    targets = table.targets[ends]
    return Examples(table, sensors, ranges, window, fixed, inputs, targets, ends, tuple(notes))


def refused(fixed: NDArray[np.int32], sensors: tuple[Sensor, ...]) -> NDArray[np.bool_]:
    """For each row, whether a reading lies outside its sensor's accepted range."""
    low, high = np.array([(sensor.low, sensor.high) for sensor in sensors]).T
    return np.asarray(((fixed < low) | (fixed > high)).any(axis=1))


def spans_labels(targets: NDArray[np.int32], ends: Rows, size: int) -> NDArray[np.bool_]:
    """For each window, given by its last row, whether the label changes inside it."""
    changes = np.cumsum(np.diff(targets, prepend=targets[:1]) != 0)
    return np.asarray(changes[ends] != changes[ends - size + 1])


def any_in_window(marked: NDArray[np.bool_], ends: Rows, size: int) -> NDArray[np.bool_]:
    """For each window, given by its last row, whether it holds a marked row."""
    if size == 1:
        return marked[ends]
    before = np.r_[0, np.cumsum(marked)]
    return np.asarray(before[ends + 1] > before[ends + 1 - size])


def _check_limits(table: Table) -> None:
    for count, limit, what, remedy in (
        (len(table.values), limits.MAX_ROWS, "rows", "Train on a part of them"),
        (len(table.sensors), limits.MAX_SENSORS, "sensors", "Pick some with --sensors"),
        (len(table.classes), limits.MAX_CLASSES, "classes", "Check that the labels are classes"),
    ):
        if count > limit:
            raise DataError(f"the data has {count:,} {what}; the limit is {limit:,}. {remedy}.")
    if len(table.classes) < 2:
        found = f"only one class, {table.classes[0]!r}" if table.classes else "no labels"
        raise DataError(f"the data has {found}. Training needs rows of at least two classes.")
    for label in table.classes:
        if label in limits.RESERVED_LABELS or not label:
            raise DataError(
                f"{label!r} cannot be a label: the board answers "
                f"{listing(limits.RESERVED_LABELS)} for other reasons. Rename that class."
            )


def _check_classes(table: Table, targets: NDArray[np.int32], problem: str) -> None:
    counts = np.bincount(targets, minlength=len(table.classes))
    if not counts.all():
        raise DataError(f"the class {table.classes[counts.argmin()]!r} {problem}, or remove it.")


def _named_ranges(
    ranges: Mapping[str, tuple[float, float]], names: tuple[str, ...]
) -> dict[str, tuple[float, float]]:
    """Key the ranges by the sensors' exact names. Users may also count the sensors from 1."""
    named = {}
    keys = list(map(str, ranges))
    for key, found, bounds in zip(keys, match_names(keys, names), ranges.values(), strict=True):
        if found is None and key.isdecimal() and 1 <= int(key) <= len(names):
            found = int(key) - 1
        named[key if found is None else names[found]] = bounds
    return named
