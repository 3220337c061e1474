"""Readings as the rest of the product sees them, whatever files they came from."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BY_ROW = ("values", "targets", "takes", "times", "joined_takes", "numbers", "persons", "lines")


class Take(NamedTuple):
    """Where a user finds a take."""

    # From 1 through all the files. --skip-takes takes it, and does not change it.
    number: int
    # None for data that came from no file; its lines are then its rows, counted from 1.
    file: Path | None
    first_line: int
    last_line: int
    rows: int


@dataclass(frozen=True)
class Table:
    # Rows × sensors, in time order. An empty or non-finite reading is NaN, and its row stays.
    values: NDArray[np.float64]
    sensors: tuple[str, ...]
    # Labels in order of first appearance; empty for unlabelled data.
    classes: tuple[str, ...]
    # Per row: an index into `classes`, or -1 without a label.
    targets: NDArray[np.int32]
    # Per row: the number of its unbroken stretch of a take, rising from 0. No window spans two.
    takes: NDArray[np.int32]
    # Per row: seconds by the data's own clock, where it has one.
    times: NDArray[np.float64] | None = None
    rate_hz: float | None = None
    # How many lines held no usable row.
    skipped: int = 0
    # For the user: the label and classes found, and every column and line left out.
    notes: tuple[str, ...] = ()
    # `groups`, where some take stands in several stretches.
    joined_takes: NDArray[np.int32] | None = None
    # Whether another tool recorded each take as one example, to be judged by its course in time.
    wants_window: bool = False
    # The rows in the order of their lines, if the newest stood first in some file.
    file_order: NDArray[np.intp] | None = None
    # Rows × the columns to estimate, NaN where one is missing.
    numbers: NDArray[np.float64] | None = None
    number_names: tuple[str, ...] = ()
    # Per row: an index into `person_names`, or -1 where nobody is named. No stretch spans two.
    persons: NDArray[np.int32] | None = None
    person_names: tuple[str, ...] = ()
    # Per row: the line of its file.
    lines: NDArray[np.int32] | None = None
    # For each of `groups`: its number and its file.
    origins: tuple[NDArray[np.intp], NDArray[np.object_]] | None = None

    @property
    def groups(self) -> NDArray[np.int32]:
        """Per row: its whole take, wherever that stands, numbered in order of first appearance."""
        return self.takes if self.joined_takes is None else self.joined_takes

    @cached_property
    def take_list(self) -> dict[int, Take]:
        """Each take, by its value in `groups`."""
        order = np.argsort(self.groups, kind="stable")
        groups, starts, rows = np.unique(self.groups[order], return_index=True, return_counts=True)
        lines = order + 1 if self.lines is None else self.lines[order]
        numbers, files = self.origins or (
            np.arange(groups[-1] + 1) + 1,
            np.full(groups[-1] + 1, None),
        )
        spans = np.minimum.reduceat(lines, starts), np.maximum.reduceat(lines, starts)
        fields = (x.tolist() for x in (numbers[groups], files[groups], *spans, rows))
        return dict(zip(groups.tolist(), map(Take, *fields), strict=True))

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(self.origins[1])) if self.origins else []

    def select(self, rows: NDArray[np.intp]) -> "Table":
        """These rows, with all that is known of each."""
        parts = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{name: x[rows] for name, x in parts.items() if x is not None})
