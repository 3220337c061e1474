"""The demo's story: a robot learns to drive, its sonars drift, and a lesson puts it right."""

import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars

from helihubot.data.live.recording import Recording
from helihubot.files import write_folder
from helihubot.learn.training import train
from helihubot.model.model import Model
from helihubot.simulation.robot import RATE_HZ, SONAR_RANGE, SONARS, Robot, labelled_readings

_TRAINING_ROWS = 3000
_TEST_ROWS = 1000
_START = datetime(2025, 1, 1, 12).timestamp()  # Fixed, so that a second demo writes the same bytes.

DRIFT_METRES = 0.4
_SECONDS_IN_ONE_PLACE = 2


class Lesson(NamedTuple):
    readings: list[list[float]]
    labels: list[str]
    model: Model
    # How often the model agrees with the rule on a drive that it has not seen.
    accuracy: float

    def save(self, folder: Path) -> None:
        """Write readings.csv and model.json, or neither if a file of the user's is in the way."""
        with tempfile.TemporaryDirectory() as scratch:
            data, model = Path(scratch, "readings.csv"), Path(scratch, "model.json")
            with Recording(data, list(SONARS)) as recording:
                for tick, row in enumerate(zip(self.readings, self.labels, strict=True)):
                    recording.add(*row, time=_START + tick / RATE_HZ)
            self.model.save(model)
            write_folder(folder, {path.name: path.read_bytes() for path in (data, model)})


def teach(seed: int = 0) -> Lesson:
    """Train with default options, but teachable and with the sonars' range."""
    readings, labels = labelled_readings(_TRAINING_ROWS, seed)
    frame = polars.DataFrame(readings, list(SONARS), orient="row")
    ranges = dict.fromkeys(SONARS, SONAR_RANGE)
    model = train(frame, labels, rate_hz=RATE_HZ, ranges=ranges, teachable=True, seed=seed)
    unseen, truth = labelled_readings(_TEST_ROWS, seed + 1)
    return Lesson(readings, labels, model, float(np.mean(model.predict(unseen) == truth)))


@dataclass
class Act:
    news: str  # What starts it.
    seconds: int
    distance: float = 0.0
    collisions: int = 0


class Story:
    """Unless it `ends`, the last act goes on for good."""

    def __init__(self, robot: Robot, calm_seconds: int, ends: bool) -> None:
        self.robot, self.ends = robot, ends
        self.acts = self.calm, self.drifted, self.lesson, self.taught = (
            Act("", calm_seconds),
            Act(f"The three sonars in front drift: they read {DRIFT_METRES} m too far.", 25),
            Act("A lesson: the rule drives from many places, and labels what the sonars read.", 30),
            Act("The board steers again, with the sonars still adrift.", 25),
        )
        self._number = self._ticks = 0
        self.over = False

    @property
    def teaching(self) -> bool:
        return self.acts[self._number] is self.lesson

    def move(self, answer: str) -> str | None:
        """Drive for one tick. Returns the news, if another act starts."""
        robot, act = self.robot, self.acts[self._number]
        distance, collisions = robot.distance, robot.collisions
        robot.move(robot.right_move if self.teaching else answer)
        act.distance += robot.distance - distance
        act.collisions += robot.collisions - collisions
        self._ticks += 1
        last_tick = self._ticks == act.seconds * RATE_HZ
        if self.teaching and self._ticks % (_SECONDS_IN_ONE_PLACE * RATE_HZ) == 0:
            robot.put_down_anywhere()
        if not last_tick or act is self.taught:
            self.over = last_tick and self.ends
            return None
        if self.teaching:
            robot.put_down_at_start()
        self._number, self._ticks = self._number + 1, 0
        robot.drift = DRIFT_METRES
        return self.acts[self._number].news
