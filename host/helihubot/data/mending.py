"""Takes that the user leaves out, in memory alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError


def without_takes(table: Table, numbers: Sequence[int]) -> Table:
    """The other takes keep the numbers by which the user knows them."""
    assert table.origins
    count = len(table.origins[0])
    if max(numbers) > count:
        raise DataError(f"--skip-takes: there is no take {max(numbers)}; the last is {count}.")
    is_kept = ~np.isin(table.origins[0], numbers)
    if not is_kept.any():
        raise DataError("--skip-takes leaves no take. Name fewer.")
    rows = is_kept[table.groups]
    left = table.select(np.flatnonzero(rows))
    gone = [table.take_list[number - 1] for number in sorted({*numbers})]
    shown = [f"{x.number} ({x.file}, lines {x.first_line}-{x.last_line})" for x in gone]
    targets, classes = _still_named(left.targets, table.classes)
    persons, names = (
        (None, ()) if left.persons is None else _still_named(left.persons, left.person_names)
    )
    order = table.file_order
    return replace(
        left,
        targets=targets,
        classes=classes,
        persons=persons,
        person_names=names,
        takes=_ranks(left.takes),
        joined_takes=None if left.joined_takes is None else _ranks(left.joined_takes),
        file_order=None if order is None else _ranks(order[rows[order]]).astype(np.intp),
        origins=(table.origins[0][is_kept], table.origins[1][is_kept]),
        notes=(*table.notes, f"Takes left out: {listing(shown)}."),
    )


def _ranks(values: NDArray[np.int32] | NDArray[np.intp]) -> NDArray[np.int32]:
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def _still_named(
    codes: NDArray[np.int32], names: tuple[str, ...]
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    used = np.unique(codes[codes >= 0])
    renumbered = np.where(codes < 0, -1, np.searchsorted(used, codes)).astype(np.int32)
    return renumbered, tuple(names[index] for index in used)
