"""What the screen knows: the newest reading and answer, and the last two minutes of them."""

import math
import threading
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.board.link import UNKNOWN, WAIT
from helihubot.limits import MAX_MODELS
from helihubot.monitor.events import Event, Notice, Printed, Reading

SECONDS = 120
_SLOTS_A_SECOND = 50
_SLOTS = SECONDS * _SLOTS_A_SECOND
_NO_ANSWER = -1
_UNSHOWN_MESSAGES = 200


class Trace(NamedTuple):
    """One sensor's extremes in each column of a plot; NaN where no reading fell."""

    lows: NDArray[np.float64]
    highs: NDArray[np.float64]


class History:
    """A ring of time slots, of one size at any rate. Each keeps its extremes, so a spike shows."""

    def __init__(self, sensors: tuple[str, ...], start: float) -> None:
        self.sensors = sensors
        self._lows = np.full((len(sensors), _SLOTS), np.nan)
        self._highs = self._lows.copy()
        self._answers = np.full(_SLOTS, _NO_ANSWER)
        self._codes: dict[str, int] = {UNKNOWN: 0}
        self._newest = int(start * _SLOTS_A_SECOND)

    def add(self, readings: Sequence[Reading]) -> None:
        slots = np.array([int(reading.time * _SLOTS_A_SECOND) for reading in readings])
        # The clock may be set back; the plot just goes on.
        slots = np.maximum.accumulate(np.maximum(slots, self._newest))
        newest = int(slots[-1])
        reused = np.arange(max(self._newest, newest - _SLOTS) + 1, newest + 1) % _SLOTS
        self._lows[:, reused] = self._highs[:, reused] = np.nan
        self._answers[reused] = _NO_ANSWER
        self._newest = newest

        slots %= _SLOTS
        values = np.array([x.heights(x.answer) for x in readings], dtype=float)
        values[np.isinf(values)] = np.nan
        np.fmin.at(self._lows.T, slots, values)
        np.fmax.at(self._highs.T, slots, values)
        for slot, reading in zip(slots.tolist(), readings, strict=True):
            answer = reading.answer
            if answer and answer.label != WAIT and self._answers[slot] != self._codes[UNKNOWN]:
                label = "estimate" if answer.is_estimate else answer.label
                self._answers[slot] = self._codes.setdefault(label, len(self._codes))

    @property
    def end(self) -> float:
        return self._newest / _SLOTS_A_SECOND

    def trace(self, sensor: int, columns: int, seconds: float, ago: float = 0) -> Trace:
        slots, kept, starts = self._spread(columns, seconds, ago)
        return Trace(
            np.fmin.reduceat(np.where(kept, self._lows[sensor, slots], np.nan), starts),
            np.fmax.reduceat(np.where(kept, self._highs[sensor, slots], np.nan), starts),
        )

    def timeline(self, columns: int, seconds: float, ago: float = 0) -> list[str | None]:
        """Each column's commonest answer. A single `unknown` outweighs the rest."""
        slots, kept, starts = self._spread(columns, seconds, ago)
        answers = np.where(kept, self._answers[slots], _NO_ANSWER)
        counts = np.add.reduceat(answers[:, None] == np.arange(len(self._codes)), starts)
        labels = list(self._codes)
        return [
            UNKNOWN if column[0] else labels[column.argmax()] if column.any() else None
            for column in counts
        ]

    def _spread(
        self, columns: int, seconds: float, ago: float
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.int64]]:
        """The slots in view, which of them the ring still holds, and each column's first."""
        # Columns are tied to the clock, not to the right edge: a plot scrolls without shimmering.
        width = seconds * _SLOTS_A_SECOND / columns
        last = math.floor((self._newest - ago * _SLOTS_A_SECOND) / width)
        edges = np.ceil(np.arange(last - columns + 1, last + 2) * width).astype(np.int64)
        slots = np.arange(edges[0], max(edges[-1], edges[-2] + 1))
        kept = (slots <= self._newest) & (slots > self._newest - _SLOTS)
        return slots % _SLOTS, kept, edges[:-1] - edges[0]


class Watched:
    """One model's readings and answers, or the bare readings."""

    def __init__(self, reading: Reading) -> None:
        self.history = History(reading.curves, reading.time)
        self.reading, self.answer = reading, reading.answer
        # The last refusal stays on show for a while: it may last a single reading.
        self.refusal: Reading | None = None

    def add(self, readings: list[Reading]) -> None:
        self.history.add(readings)
        self.reading = readings[-1]
        for reading in readings:
            answer = reading.answer
            if answer is None or answer.label != WAIT or self.answer is None:
                self.answer = answer
            if reading.fault:
                self.refusal = reading


class State:
    """Fed by the session's thread, and read under `lock` by the screen's."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.models: dict[str, Watched] = {}  # In the order of their names.
        self.messages: deque[Printed | Notice] = deque(maxlen=_UNSHOWN_MESSAGES)

    @property
    def classes(self) -> list[str]:
        answers = filter(None, (watched.answer for watched in self.models.values()))
        return [*dict.fromkeys(label for answer in answers for label in answer.classes)]

    def add(self, events: list[Event]) -> None:
        readings = sorted((x for x in events if isinstance(x, Reading)), key=lambda x: x.model)
        with self.lock:
            self.messages.extend(event for event in events if isinstance(event, Printed | Notice))
            for (model, sensors), group in groupby(readings, lambda x: (x.model, x.curves)):
                run, models = list(group), dict(self.models)
                if model not in models or models[model].history.sensors != sensors:
                    models[model] = Watched(run[0])
                models[model].add(run)
                since = run[-1].time - SECONDS
                recent = sorted(x for x in models if models[x].reading.time > since)
                self.models = {x: models[x] for x in recent[:MAX_MODELS]}
