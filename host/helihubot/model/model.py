"""The integer model: what is saved, scored and flashed. Loading one needs no NumPy."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from helihubot.errors import ModelError
from helihubot.model import model_file
from helihubot.model.parameters import Parameters
from helihubot.model.stages.order import prove, stages_of
from helihubot.model.stages.stage import Stage
from helihubot.model.stages.teachable import teachable_checksum

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from helihubot.model.inference import Answers, Stream

_NO_CONFIDENCE = (
    "this model has no probabilities. Only a classifier gets them, from the rows that training "
    "holds out, so not one from --textbook, from an earlier release or from very few rows. Train "
    "such a one again with the default options, or convert a LogisticRegression."
)


# Each method hands the model to a module that knows it only as `Parameters`, so none imports this.
@dataclass(frozen=True, kw_only=True)
class Model(Parameters):
    """A perceptron in integers. One that could overflow on the board cannot be constructed."""

    def __post_init__(self) -> None:
        prove(self)

    @property
    def stages(self) -> list[Stage]:
        return stages_of(self)

    @cached_property
    def checksum(self) -> str:
        return teachable_checksum(self) if self.teaching else model_file.checksum_of(self)

    def stream(self) -> Stream:
        """A classifier for readings that come in batches; it keeps the window between them."""
        from helihubot.model.inference import Stream  # Only now is NumPy needed.

        return Stream(self)

    def answers(
        self,
        X: ArrayLike,
        takes: ArrayLike | None = None,
        *,
        scores: bool = False,
        ended: bool = False,
    ) -> Answers:
        """The board's answer to each row. The window starts anew wherever `takes` changes.

        If the takes have `ended`, the sensors are taken to stay where each of them left off.
        """
        from helihubot.model.inference import ended_answers

        if ended and self.events:
            return ended_answers(self, X, takes, scores)
        return self.stream().answers(X, takes, scores=scores)

    def predict(self, X: ArrayLike, takes: ArrayLike | None = None) -> NDArray[Any]:
        """A label for each row of readings, or "unknown", or "wait" while a window is not due.

        A model that estimates gives a number, or a row of them, and NaN in place of those words.
        """
        if self.outputs:
            numbers = self.answers(X, takes).numbers(self.outputs)
            return numbers if len(self.outputs) > 1 else numbers[:, 0]
        return self.answers(X, takes, ended=takes is not None).labels(self.labels)

    def predict_proba(self, X: ArrayLike, takes: ArrayLike | None = None) -> NDArray[Any]:
        """For each row, the chance of each of `labels`. NaN where `predict` gives no label."""
        from helihubot.model.inference import probabilities

        if not self.calibration:
            raise ModelError(_NO_CONFIDENCE)
        classes, scores = self.answers(X, takes, scores=True, ended=takes is not None)
        chances = probabilities(scores, self.doubling_lead, self.calibration[1:])
        chances[classes < 0] = float("nan")
        return chances

    def teach(self, X: ArrayLike, y: ArrayLike, takes: ArrayLike | None = None) -> Model:
        """The model that the board has once it is shown these labelled rows, and has learned."""
        from helihubot.model.lessons import taught

        return taught(self, X, y, takes)

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(self, path)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. A missing, damaged or newer one raises ModelError."""
    return model_file.read(path, Model)
