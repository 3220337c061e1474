"""Turns a table into what the neurons learn from: integer inputs, with a class for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot import limits
from helihubot.data.names import listing, match_names
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows
from helihubot.learn.inputs.copies import USUAL_TILT, reaches, widest_tilt
from helihubot.learn.inputs.glitches import sound_readings
from helihubot.learn.inputs.padding import padded
from helihubot.learn.options import Options
from helihubot.model.features import bridged, encode, last_good, refused, window_features
from helihubot.model.frozen_sensors import with_run_limits
from helihubot.model.model import Model
from helihubot.model.parameters import Sensor, Window
from helihubot.model.ranges import finer, steps_lost_in_single, widened
from helihubot.shared.perceptron_fixed import NO_READING

Rows = NDArray[np.signedinteger[Any]]


@dataclass(frozen=True)
class Examples:
    """An example is a usable row of the table, or a usable window of rows."""

    table: Table  # Behind a window, with its gaps bridged.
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
    # Those of the notes that Python callers get as warnings.
    cautions: tuple[str, ...]
    # The sensors that had glitches.
    glitches: frozenset[int]
    # The last rows of the examples that were left out for a missing or impossible reading.
    left_out: Rows
    # For each row of the table, whether it was added to fill a short take.
    padding: NDArray[np.bool_]
    # For each sensor, how far its range was widened for a tilt.
    reaches: list[float]

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def span(self) -> int:
        """The rows in one example."""
        return self.window.size if self.window else 1

    @property
    def noun(self) -> str:
        return "windows" if self.window else "rows"

    @property
    def share_left_out(self) -> float:
        return len(self.left_out) / (len(self.left_out) + len(self))

    def with_run_limits(self, model: Model, held: Rows | None = None) -> Model:
        """With limits for frozen sensors, in which the `held` examples have no part."""
        if not self.window:
            return model
        seen = ~self.padding
        if held is not None:
            seen[self.rows_of(held)] = False
        return with_run_limits(model, self.fixed, self.table.takes, seen)

    def takes_of(self, chosen: Rows | slice) -> NDArray[np.int32]:
        """The take of each chosen example. The parts of a take that was interrupted are one."""
        return self.table.groups[self.ends[chosen]]

    def rows_of(self, chosen: Rows) -> Rows:
        """The rows of the table that the chosen examples cover, in order."""
        return self.rows_up_to(self.ends[chosen])

    def rows_up_to(self, ends: Rows) -> Rows:
        """The same for examples that are given by their last rows."""
        if self.span == 1:
            return ends
        fresh = np.diff(ends, prepend=-self.span).clip(max=self.span)
        return np.asarray(np.arange(fresh.sum()) + np.repeat(ends + 1 - fresh.cumsum(), fresh))


def examples_of(table: Table, options: Options) -> Examples:
    check_limits(table, one_class=options.anomaly or options.estimate)
    window = options.sliding_window
    table, padding, filled = padded(table, window.size if window and not options.estimate else 1)
    usable = table.targets >= 0
    usable &= complete_rows(table.values)
    _check_classes(table, table.targets[usable], "has no row with all its readings. Mend its rows")

    ranges = named_ranges(options.ranges or {}, table.sensors)
    sensors, usable, glitches, cautions = sound_readings(table, usable, ranges, window)
    _check_classes(
        table, table.targets[usable], "has no row without a dropout or glitch. Mend its rows"
    )
    if options.estimate:
        sensors = tuple(map(finer, sensors))
    tilt = widest_tilt(table.sensors, options, USUAL_TILT if window and not options.estimate else 0)
    room = reaches(table.sensors, table.values, usable, tilt)
    room = [0 if j in glitches else x for j, x in enumerate(room)]  # Those must stay refused.
    sensors = tuple(map(widened, sensors, room, repeat(window.size if window else 1)))
    cautions += _too_fine_for_floats(table, sensors)
    fixed = encode(table.values, sensors)
    notes = [*filled, *cautions]
    if window and (gaps := bridged(refused(fixed, sensors), table.takes, window)).any():
        rows = last_good(gaps)
        table, fixed = replace(table, values=table.values[rows]), fixed[rows]
        notes.append(f"In {gaps.sum():,} rows the last good reading stands in, as on the board.")
    # Otherwise only a reading too large for fixed point is refused.
    if ranges or glitches or fixed[:, 0][usable].max() == NO_READING:
        outside = usable & refused(fixed, sensors)
        usable &= ~outside
        _check_classes(table, table.targets[usable], "has no row inside --range. Widen the range")
        if outside.any():
            notes.append(f"Left out {outside.sum():,} rows with a reading outside its range.")

    if window:
        due = window_ends(table.takes, np.flatnonzero(table.targets >= 0), window)
        mixed = spans_labels(table.targets, due, window.size)
        if mixed.any():
            notes.append(f"Left out {mixed.sum():,} windows that span a change of label.")
        inputs, ends = window_features(fixed, table.takes, sensors, window)
        kept = np.isin(ends, due[~mixed])
        inputs, ends = inputs[kept], ends[kept]
        left_out = np.setdiff1d(due[~mixed], ends)
        problem = f"never lasts for a whole window of {window.size} rows. Use a shorter --window"
        if len(left_out):
            problem = problem.replace(" rows.", " rows without a dropout or glitch.")
        _check_classes(table, table.targets[ends], problem)
    else:
        ends = np.flatnonzero(usable).astype(np.int32)  # Half the memory of plain indices.
        inputs = fixed if usable.all() else fixed[ends]
        left_out = np.flatnonzero(~usable & (table.targets >= 0))
    targets = table.targets[ends]
    told = tuple(notes), tuple(cautions), glitches, left_out, padding, room
    return Examples(table, sensors, ranges, window, fixed, inputs, targets, ends, *told)


def _too_fine_for_floats(table: Table, sensors: tuple[Sensor, ...]) -> list[str]:
    """Whole numbers reach the board exactly, but other readings as 32-bit floats."""
    return [
        f"{sensor.name!r} varies too little beside its size for a board's 32-bit floats, which "
        f"may land {steps} steps of {sensor.reading(1):g} from the laptop's reading. Subtract a "
        "fixed offset before it becomes a float, or record whole numbers."
        for sensor, column in zip(sensors, table.values.T, strict=True)
        if (steps := steps_lost_in_single(sensor)) > 1
        and (np.abs(column - np.rint(column)) > 0).any()
    ]


def window_ends(takes: NDArray[np.int32], rows: Rows, window: Window) -> Rows:
    """Those of the rows at which an answer is due."""
    past_first = rows - np.searchsorted(takes, takes[rows]) + 1 - window.size
    return rows.compress((past_first >= 0) & (past_first % window.hop == 0))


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


def check_limits(table: Table, *, one_class: bool = False) -> None:
    for count, limit, what, remedy in (
        (len(table.values), limits.MAX_ROWS, "rows", "Train on a part of them"),
        (len(table.sensors), limits.MAX_SENSORS, "sensors", "Pick some with --sensors"),
        (len(table.classes), limits.MAX_CLASSES, "classes", "Check that the labels are classes"),
    ):
        if count > limit:
            raise DataError(f"the data has {count:,} {what}; the limit is {limit:,}. {remedy}.")
    if len(table.classes) < 2 - one_class:
        found = f"only one class, {table.classes[0]!r}" if table.classes else "no labels"
        raise DataError(
            f"the data has {found}. Training needs rows of at least two classes. To learn from "
            "healthy readings alone, add --anomaly."
        )
    for label in table.classes:
        if label in limits.RESERVED_LABELS or not label:
            raise DataError(
                f"{label!r} cannot be a label: the board answers "
                f"{listing(limits.RESERVED_LABELS)} for other reasons. Rename that class."
            )


def _check_classes(table: Table, targets: NDArray[np.int32], problem: str) -> None:
    counts = np.bincount(targets, minlength=len(table.classes))
    if len(counts) == 1 and not len(targets):
        raise DataError(f"the data {problem}.")
    if not counts.all():
        raise DataError(f"the class {table.classes[counts.argmin()]!r} {problem}, or remove it.")


def named_ranges(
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
