"""Teaching a perceptron to drive the simulated robot."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars

from helihubot.data.recording import Recording
from helihubot.learn.training import train
from helihubot.model.integer import Model
from helihubot.simulation.robot import RATE_HZ, SONAR_RANGE, SONARS, labelled_readings

_TRAINING_ROWS = 3000
_TEST_ROWS = 1000


class Lesson(NamedTuple):
    readings: list[list[float]]
    labels: list[str]
    model: Model
    # How often the model agrees with the rule on a drive that it has not seen.
    accuracy: float

    def save(self, folder: Path) -> None:
        """Write readings.csv, to which a second call appends, and model.json."""
        folder.mkdir(parents=True, exist_ok=True)
        start = time.time()
        with Recording(folder / "readings.csv", list(SONARS)) as recording:
            for tick, (reading, label) in enumerate(zip(self.readings, self.labels, strict=True)):
                recording.add(reading, label, time=start + tick / RATE_HZ)
        self.model.save(folder / "model.json")


def teach(seed: int = 0) -> Lesson:
    """Train with default options, but for the sonars' range."""
    readings, labels = labelled_readings(_TRAINING_ROWS, seed)
    frame = polars.DataFrame(readings, list(SONARS), orient="row")
    ranges = dict.fromkeys(SONARS, SONAR_RANGE)
    model = train(frame, labels, rate_hz=RATE_HZ, ranges=ranges, seed=seed)
    unseen, truth = labelled_readings(_TEST_ROWS, seed + 1)
    return Lesson(readings, labels, model, float(np.mean(model.predict(unseen) == truth)))
