"""Readings and labels as arrays: taking them from lists or data frames, and slicing them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot.data.names import default_names, listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.limits import MAX_OUTPUTS
from helihubot.model.parameters import Label


def as_readings(X: ArrayLike) -> NDArray[np.float64]:
    try:
        given = np.asarray(X)
        if given.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        readings = given.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise DataError(f"X must be rows of numbers, of one length, not sparse: {error}") from None
    if readings.ndim != 2 or not readings.size:
        raise DataError(
            f"X must be rows × sensors, but its shape is {readings.shape}. Reshape your data: "
            "[[1, 2]] is one row of two sensors, [[1], [2]] two rows of one."
        )
    return readings


def complete_rows(readings: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row, whether all its readings are finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(readings.sum()):  # Much faster than looking row by row.
            return np.ones(len(readings), bool)
    return np.asarray(np.isfinite(readings).all(axis=1))


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """At most so many of the rows, evenly spaced."""
    return rows[:: 1 + len(rows) // most]


def runs_of(
    targets: NDArray[np.int32], takes: NDArray[np.int32], gaps: NDArray[np.bool_] | bool = False
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The starts and lengths of the unbroken runs of one label within one take."""
    breaks = (targets[1:] != targets[:-1]) | (takes[1:] != takes[:-1]) | gaps
    starts = np.flatnonzero(np.r_[True, breaks]).astype(np.int32)
    return starts, np.diff(starts, append=np.int32(len(targets)))


def as_labels(y: ArrayLike, rows: int) -> NDArray[Any]:
    labels = _one_per_row(y, rows, "y")
    if _missing(labels).any():
        raise DataError("y holds NaN, infinity or None. Leave the rows without a label out.")
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise DataError("y mixes text and numbers, which have no order. Use one kind of label.")
    return labels


def as_table(
    X: ArrayLike,
    y: ArrayLike,
    takes: ArrayLike | None,
    rate_hz: float | None,
    persons: ArrayLike | None = None,
) -> tuple[Table, tuple[Label, ...]]:
    """The table that a file of these rows would give, and its classes as the caller has them."""
    values = as_readings(X)
    given = _one_per_row(y, len(values), "y")
    labelled = ~_missing(given)
    kept = given[labelled]
    targets = np.full(len(values), -1, np.int32)
    targets[labelled], firsts = _numbered(kept)
    labels = tuple(map(_plain, kept[firsts]))

    names = tuple(map(str, getattr(X, "columns", ())))
    if not names or names == tuple(map(str, range(len(names)))):  # How pandas says "no names".
        names = default_names(values.shape[1])
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise DataError(f"two columns are called {listing(twice)}. Rename one.")

    classes, count = tuple(map(str, labels)), len(values)
    table = Table(values, names, classes, targets, np.zeros(count, np.int32), rate_hz=rate_hz)
    groups = None if takes is None else _numbered(_one_per_row(takes, count, "takes"))[0]
    if persons is not None:
        who, firsts = _numbered(marks := _one_per_row(persons, count, "persons"))
        table = replace(table, persons=who, person_names=tuple(map(str, marks[firsts])))
        # Two people may both have a take 1.
        groups = who if groups is None else _numbered(groups * np.int64(len(firsts)) + who)[0]
    if groups is not None:
        np.cumsum(groups[1:] != groups[:-1], out=table.takes[1:])
    return replace(table, joined_takes=groups), labels


def with_numbers(table: Table, y: Any) -> Table:
    """A data frame's columns, or a series's name, name the numbers."""
    try:
        numbers = np.asarray(y, np.float64).reshape(len(y), -1)
    except (TypeError, ValueError) as error:
        raise DataError(f"to estimate, y must be numbers, in one column or more: {error}") from None
    rows, count = numbers.shape
    if rows != len(table.values) or not 1 <= count <= MAX_OUTPUTS:
        raise DataError(
            f"y must have the {len(table.values)} rows of X and from 1 to {MAX_OUTPUTS} columns, "
            f"but its shape is {numbers.shape}."
        )
    names = tuple(getattr(y, "columns", [getattr(y, "name", None)]))
    if len({name for name in names if name and isinstance(name, str)}) < count:
        names = tuple(f"y{k + 1}" for k in range(count)) if count > 1 else ("y",)
    return replace(table, numbers=numbers, number_names=names)


def _numbered(items: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """A number for each item, by first appearance of its value; and where each first appears."""
    keys = items.astype(str) if items.dtype == object else items
    _, firsts, found = np.unique(keys, return_index=True, return_inverse=True)
    return firsts.argsort().argsort().astype(np.int32)[found], np.sort(firsts)


def _one_per_row(column: ArrayLike, rows: int, name: str) -> NDArray[Any]:
    items = np.asarray(column)
    if items.dtype.kind == "U" and (items == "nan").any():  # In a list of text, NaN becomes text.
        items = np.asarray(column, object)
    if items.shape not in ((rows,), (rows, 1)):
        raise DataError(
            f"{name} should be a 1d array with one entry for each of the {rows} rows of X, "
            f"but its shape is {items.shape}."
        )
    return items.ravel()


def _missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if labels.dtype.kind == "f":
        return np.asarray(~np.isfinite(labels))
    if labels.dtype == object:
        return np.array(
            [not isinstance(x, str) and str(x) in ("None", "nan", "<NA>") for x in labels], bool
        )
    return np.zeros(len(labels), bool)


def _plain(label: object) -> Label:
    """A label as a model file can hold it."""
    value = label.item() if isinstance(label, np.generic) else label
    return value if isinstance(value, str | int | float) else str(value)
