"""Fills out takes that are shorter than the window, as if the sensors rested before and after."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot import limits
from helihubot.data.table import Table
from helihubot.learn.arrays import runs_of
from helihubot.learn.rules import Floats
from helihubot.model.inference import Answers
from helihubot.model.model import Model

# A take with less than this share of the window, or of the usual take, is a stray scrap.
_LEAST_SHARE = 1 / 8
_RESTING_ROWS = 8


def padded(table: Table, size: int) -> tuple[Table, NDArray[np.bool_], list[str]]:
    """The table with each short take of one label in the middle of `size` rows;
    which rows were added; and what to say of them.
    """
    unchanged = table, np.zeros(len(table.takes), bool), list[str]()
    if size < 2 or not len(table.takes):
        return unchanged
    starts, lengths = runs_of(table.takes, table.takes)
    least = max(2, _LEAST_SHARE * min(size, float(np.median(lengths))), size / 32)
    lowest, highest = (x.reduceat(table.targets, starts) for x in (np.minimum, np.maximum))
    short = (least <= lengths) & (lengths < size) & (lowest == highest) & (lowest >= 0)
    # What is left of a take between two gaps was not recorded as an example.
    short &= np.bincount(table.groups[starts])[table.groups[starts]] == 1
    lacking = (size - lengths) * short
    if not short.any() or len(table.takes) + lacking.sum() > limits.MAX_ROWS:
        return unchanged
    take = np.arange(len(starts)).repeat(lengths + lacking)
    first = (lengths + lacking).cumsum() - lengths - (lacking - lacking // 2)
    rows, last = np.arange(len(take)) - first[take], lengths[take] - 1
    added = (rows < 0) | (rows > last)
    inward = np.where(rows < 0, 1, -1)[added]
    rows = starts[take] + rows.clip(0, last)
    longer = table.select(rows)
    longer.values[added] = _resting(table.values, rows[added], inward, last[added])
    count = np.count_nonzero(short)
    note = (
        f"{count:,} {'take is' if count == 1 else 'takes are'} shorter than the window of {size} "
        "rows. Readings from each end were repeated to fill it."
    )
    return longer, added, [note]


def _resting(
    values: Floats, ends: NDArray[np.intp], inward: NDArray[np.intp], most_steps: NDArray[np.intp]
) -> Floats:
    """For each of `ends`, a row that could have come next if the sensors rested there.

    Where the nearest readings are noise it is one of them, since the board will see such noise.
    Where they are still moving it is the last, since shuffling them would make up noise.
    """
    _, firsts, end_of = np.unique(ends, return_index=True, return_inverse=True)
    steps = np.minimum(np.arange(_RESTING_ROWS), most_steps[firsts, None])
    nearest = values[ends[firsts, None] + inward[firsts, None] * steps]
    with np.errstate(invalid="ignore", over="ignore"):
        noisy = (np.diff(nearest, axis=1) ** 2).mean(axis=1) > nearest.var(axis=1)
    drawn = np.random.default_rng(0).integers(_RESTING_ROWS, size=len(ends))
    return np.where(noisy[end_of], nearest[end_of, drawn], values[ends])


def answers_despite_padding(
    model: Model,
    values: Floats,
    takes: NDArray[np.integer],
    padding: NDArray[np.bool_],
    *,
    scores: bool = False,
) -> Answers:
    """The model's answers. In a padded take, a sensor that stands still is no fault."""
    given = model.answers(values, takes, scores=scores)
    if padding.any():
        sensors = tuple(replace(x, max_run=0) for x in model.sensors)
        lenient, rows = (
            replace(model, sensors=sensors, max_row_run=0),
            np.isin(takes, takes[padding]),
        )
        again = lenient.answers(values[rows], takes[rows], scores=scores)
        given.classes[rows] = again.classes
        if scores:
            given.scores[rows] = again.scores
    return given
