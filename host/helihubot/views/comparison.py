"""Sets models side by side, and tests whether the gap between them is more than chance.

Neighbouring examples are right or wrong together, so the test counts people or takes, not examples.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.tasks.task import Scores
from helihubot.model.model import Model
from helihubot.model.stages.order import board_bytes, model_cost
from helihubot.model.summary import size_figures
from helihubot.sections import Grid, Section

_SIGNIFICANT = 0.05
_FEWEST_UNITS = 6  # With five, even winning them all is chance once in 16 times.
_STRETCHES, _SPANS_IN_A_STRETCH = 12, 4  # Long, so that few windows reach into the next.
_MOST_TO_ENUMERATE = 18
_SCOPES = {
    "people": "",
    "takes": " That holds for takes like these.",
    "stretches": " That holds within this recording: six takes or more would tell of others.",
}


class Entrant(NamedTuple):
    name: str
    model: Model
    table: Table
    scores: Scores


class Gap(NamedTuple):
    """How the best model did against another, in the units that both were scored on."""

    model: str
    units: int
    better: int
    worse: int
    p_value: float
    significant: bool


class Comparison:
    def __init__(self, entrants: Sequence[Entrant]) -> None:
        self._entrants = entrants
        merits = [m for x in entrants if (m := x.scores.merits) and len(m.values)]
        if len(merits) < len(entrants) or len({x.measure for x in merits}) > 1:
            raise DataError("these models answer different questions here. Evaluate each alone.")
        span = max(x.model.span for x in entrants)
        groupings = [_groupings(x.table, span) for x in entrants]
        enough = (kind for kind, x in groupings[0].items() if len(np.unique(x)) >= _FEWEST_UNITS)
        self._kind = next(enough, "stretches")
        units = [x[self._kind][m.rows] for x, m in zip(groupings, merits, strict=True)]
        size = max(map(np.max, units)) + 1
        counts = np.array([np.bincount(x, minlength=size) for x in units])
        sums = np.array(
            [np.bincount(x, m.values, size) for x, m in zip(units, merits, strict=True)]
        )
        best = int((sums.sum(axis=1) / counts.sum(axis=1)).argmax())
        self._best, self._gaps = entrants[best].name, []
        means, shares = sums / counts.clip(1), counts / counts.sum(axis=1, keepdims=True)
        pairs = math.comb(len(entrants), 2)  # Any of them might have shown the widest gap.
        for k in (k for k in range(len(entrants)) if k != best):
            gaps = ((means[best] - means[k]) * (shares[best] + shares[k]))[counts[[best, k]].all(0)]
            p_value = min(1.0, pairs * sign_flip_test(gaps))
            tally = len(gaps), int((gaps > 0).sum()), int((gaps < 0).sum())
            clear = bool(p_value < _SIGNIFICANT and gaps.sum() > 0)
            self._gaps.append(Gap(entrants[k].name, *tally, p_value, clear))

    def as_json(self) -> dict[str, object]:
        models = [{"model": x.name} | x.scores.as_json() | _costs(x.model) for x in self._entrants]
        gaps = [gap._asdict() for gap in self._gaps]
        return {"models": models, "best": self._best, "unit": self._kind, "gaps": gaps}

    def sections(self) -> Iterator[Section]:
        columns = [x.scores.brief() | _cost_cells(x.model) for x in self._entrants]
        names = dict.fromkeys(name for column in columns for name in column)
        rows = [[name, *(column.get(name, "-") for column in columns)] for name in names]
        about = "Instructions and heap are estimates for a Cortex-M0."
        yield Section("Models", [Grid(["", *(x.name for x in self._entrants)], rows), about])
        yield Section("Is the gap more than chance?", list(map(self._verdict, self._gaps)))

    def _verdict(self, gap: Gap) -> str:
        tally = (
            f"{self._best} beats {gap.model} in {gap.better:,} of {gap.units:,} {self._kind}, and "
            f"loses in {gap.worse:,} (p = {gap.p_value:.2g})."
        )
        if gap.significant:
            return f"Yes. {tally}{_SCOPES[self._kind]}"
        return f"Not clearly. {tally} The gap may be chance: choose by cost, or record more takes."


def sign_flip_test(gaps: NDArray[np.float64]) -> float:
    """The chance of a sum so far from 0, if each gap might as well have had the other sign."""
    gaps = gaps[gaps != 0]
    if len(gaps) > _MOST_TO_ENUMERATE:
        return math.erfc(abs(gaps.sum()) / math.sqrt(2 * (gaps**2).sum()))
    sums = np.zeros(1)
    for gap in gaps:
        sums = np.r_[sums + gap, sums - gap]
    return float(np.mean(abs(sums) >= abs(gaps.sum()) * (1 - 1e-9)))


def _groupings(table: Table, span: int) -> dict[str, NDArray[Any]]:
    """Each row's person, take and stretch. Models may have read the data at different rates."""
    rows = len(table.groups)
    stretches = min(_STRETCHES, max(1, rows // (_SPANS_IN_A_STRETCH * span)))
    people = {} if table.persons is None else {"people": table.persons + 1}
    return people | {"takes": table.groups, "stretches": np.arange(rows) * stretches // rows}


def _costs(model: Model) -> dict[str, int]:
    each_reading, when_due, heap_bytes = model_cost(model)
    instructions = {"instructions": each_reading, "worst_instructions": each_reading + when_due}
    return instructions | {"heap_bytes": heap_bytes, "board_bytes": board_bytes(model)}


def _cost_cells(model: Model) -> dict[str, str]:
    each_reading, when_due, heap_bytes = model_cost(model)
    return size_figures(model) | {
        "Readings behind an answer": f"{model.span:,}",
        "Instructions a reading": f"{round(each_reading, -2):,}",
        "When it answers": f"{round(each_reading + when_due, -2):,}",
        "Heap, KB": f"{heap_bytes / 1024:.0f}",
    }
