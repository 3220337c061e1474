"""What the screen knows of a model: the newest reading and answer, and two minutes of them."""

from bisect import bisect
from itertools import groupby, pairwise
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from helihubot.board.link import UNKNOWN, WAIT
from helihubot.limits import MAX_MODELS, RESERVED_LABELS
from helihubot.monitor.events import Answer, Reading

SECONDS = 120
LONGEST_GAP_SECONDS = 2.5  # A curve is joined, and an answer stands, across so long a silence.
_SLOT_SECONDS = 0.02

Floats = NDArray[np.float64]


class History:
    """Time slots, so that any rate takes little room. Each keeps its extremes, so a spike shows."""

    def __init__(self, reading: Reading) -> None:
        self.curves, self.end = _curves(reading), reading.time
        self.reading, self.answer = reading, reading.answer
        # The last refusal stays on show for a while: it may last a single reading.
        self.refusal: Reading | None = None
        self._times = np.empty(0)
        self._lows = self._highs = np.empty((0, len(self.curves)))
        self._labels: list[tuple[float, str]] = []

    def add(self, readings: list[Reading]) -> None:
        slots, labels = [], set()
        for reading in readings:
            # The clock may be set back; the plot just goes on.
            self.reading, self.end = reading, max(self.end, reading.time)
            slots.append(self.end - self.end % _SLOT_SECONDS)
            answer = reading.answer
            if answer is None or answer.label != WAIT or self.answer is None:
                self.answer = answer
            if answer and answer.label != WAIT:
                is_number = answer.outputs and answer.label not in RESERVED_LABELS
                labels.add((slots[-1], "estimate" if is_number else answer.label))
            if reading.fault:
                self.refusal = reading
        values = np.array([heights(x, x.answer) for x in readings])
        values[np.isinf(values)] = np.nan
        times, firsts = np.unique(slots, return_index=True)
        kept = self._times > self.end - SECONDS
        self._times = np.r_[self._times[kept], times]
        self._lows = np.r_[self._lows[kept], np.fmin.reduceat(values, firsts)]
        self._highs = np.r_[self._highs[kept], np.fmax.reduceat(values, firsts)]
        oldest = bisect(self._labels, (self.end - SECONDS,))
        self._labels = self._labels[oldest:] + sorted(labels)

    def trace(self, curve: int, edges: Floats) -> Floats:
        """The lows and the highs of the columns between those times; NaN where no reading fell."""
        columns, trace = np.digitize(self._times, edges), np.full((2, len(edges) + 1), np.nan)
        np.fmin.at(trace[0], columns, self._lows[:, curve])
        np.fmax.at(trace[1], columns, self._highs[:, curve])
        return trace[:, 1:-1]

    def timeline(self, edges: Floats) -> list[str]:
        """Each column's commonest answer. A single `unknown` outweighs the rest."""
        commonest = []
        for start, end in pairwise(edges.tolist()):
            times = start - LONGEST_GAP_SECONDS, start, end
            recent, first, last = (bisect(self._labels, (time,)) for time in times)
            seen = [label for _, label in self._labels[max(min(first, last - 1), recent) : last]]
            commonest.append(UNKNOWN if UNKNOWN in seen else mode(seen or [""]))
        return commonest


def _curves(reading: Reading) -> tuple[str, ...]:
    outputs = reading.answer.outputs if reading.answer else ()
    return (*(f"≈{name}" for name in outputs), *reading.sensors)


def heights(reading: Reading, answer: Answer | None) -> list[float]:
    """Of the curves. An earlier `answer` may stand while a window waits."""
    return [*map(float, answer.estimates if answer else ()), *reading.values]


def with_readings(models: dict[str, History], readings: list[Reading]) -> dict[str, History]:
    """The histories of the models that were heard lately, in the order of their names."""
    in_order = sorted(readings, key=lambda x: x.model)
    for (model, curves), group in groupby(in_order, lambda x: (x.model, _curves(x))):
        run = list(group)
        if model not in models or models[model].curves != curves:
            models[model] = History(run[0])
        models[model].add(run)
    since = max((history.end for history in models.values()), default=0) - SECONDS
    return {x: models[x] for x in sorted(x for x in models if models[x].end > since)[:MAX_MODELS]}
