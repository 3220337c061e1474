"""Compares the board with the laptop, integer by integer, where a faulty one would differ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.board.link import Answer, Link, reading_line
from helihubot.model.inference import leads
from helihubot.model.kind import Rows
from helihubot.model.model import Model

_BOUNDARIES = 8
_NEAR_BOUNDARY = 400  # Net inputs to try around each, for two that are equal.


def differences(
    link: Link, model: Model, values: NDArray[Any], takes: NDArray[Any]
) -> Iterator[tuple[int, str, Answer, Answer]]:
    """The row's index and line, the laptop's answer and the board's, wherever these differ."""
    answers = model.answers(values, takes, scores=True)
    texts = answers.texts(model)
    for row, answer in enumerate(link.classify(map(reading_line, values), True, takes)):
        expected = Answer(texts[row], tuple(answers.scores[row].tolist()))
        if answer != expected:
            yield row, reading_line(values[row]), expected, answer


def probes(model: Model) -> tuple[NDArray[np.float64], NDArray[np.integer]]:
    """Rows of readings, and their takes: range limits, and ties in rounding and between classes."""
    prober = _Prober(model)
    takes: list[Rows] = []
    for stage in reversed(model.stages):
        takes = stage.probes(takes, prober)
    fixed = np.vstack(takes, dtype=float)
    values = prober.in_units(fixed)
    numbers = np.repeat(np.arange(len(takes)), [len(take) for take in takes])
    # Once more, a little closer to zero, where each tie in rounding has to fall the other way.
    below_ties = np.nextafter(values[(fixed % 1).any(axis=1)], 0)
    return np.vstack([values, below_ties]), np.r_[numbers, [len(takes)] * len(below_ties)]


class _Prober:
    def __init__(self, model: Model) -> None:
        self._model, self._random = model, np.random.default_rng(0)
        self._clamps = np.array([(x.clamp_low, x.clamp_high) for x in model.sensors], float).T
        self._places = np.array([x.places for x in model.sensors])

    def in_units(self, fixed: NDArray[Any]) -> NDArray[np.float64]:
        tens = 10.0 ** abs(self._places)
        return np.asarray(np.where(self._places > 0, fixed / tens, fixed * tens))

    def scattered(self, count: int) -> Rows:
        low, high = self._clamps
        # Half of the rows keep to the middle third, where a default range's training data lay.
        reach = (high - low) / np.where(np.arange(count) % 2, 2, 6)[:, None]
        rows = np.rint((low + high) / 2 + self._random.uniform(-1, 1, reach.shape) * reach)
        return list(rows.clip(low, high).tolist())

    def close_calls(self, rows: Rows) -> Rows:
        """With equal net inputs, where those can be found."""
        model = self._model
        found: list[Any] = []
        classes = model.answers(self.in_units(np.array(rows))).classes
        for index in np.flatnonzero(classes[1:] != classes[:-1])[:_BOUNDARIES]:
            near, far = np.array(rows[index : index + 2])
            while abs(far - near).max() > 1:
                middle = np.floor((near + far) / 2)
                if model.answers(self.in_units(middle[None])).classes[0] == classes[index]:
                    near = middle
                else:
                    far = middle
            shape = _NEAR_BOUNDARY // len(model.weights), len(near)
            around = near + self._random.integers(-2, 3, shape)
            scores = model.answers(self.in_units(around), scores=True).scores
            found += near, far, *around[np.argsort(abs(leads(scores) - model.min_margin))[:2]]
        return [row.tolist() for row in found]
