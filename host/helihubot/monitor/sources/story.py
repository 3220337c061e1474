"""The demo's story: a robot learns to drive, its sonars drift, and a lesson puts it right."""

import math
import tempfile
import time
from collections.abc import Generator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars

from helihubot.board.link import UNKNOWN, WAIT
from helihubot.data.live.recording import Recording
from helihubot.files import write_folder
from helihubot.learn.training import train
from helihubot.model.model import Model
from helihubot.monitor.events import Event
from helihubot.monitor.sources.bridge import Bridge, Feed, read_now
from helihubot.sections import counted
from helihubot.simulation.robot import RATE_HZ, SONAR_RANGE, SONARS, Robot, labelled_readings

_TRAINING_ROWS = 3000
_TEST_ROWS = 1000
_START = datetime(2025, 1, 1, 12).timestamp()  # Fixed, so that a second demo writes the same bytes.

_CALM_SECONDS, _CALM_SECONDS_ON_SCREEN, _ACT_SECONDS, _LESSON_SECONDS = 120, 20, 25, 30
_DRIFT_METRES = 0.4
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


class Story:
    """A closed loop: the robot senses again only once the board's answer has moved it.

    On screen it runs in real time and for good. Otherwise it runs as fast as it can, and ends.
    """

    def __init__(self, robot: Robot, model: Model, bridge: Bridge, on_screen: bool) -> None:
        self._robot, self._model, self._bridge, self._on_screen = robot, model, bridge, on_screen
        self._laptop = model.stream()
        self.answers = self.equal_answers = 0
        self.summary: list[str] = []

    def feed(self) -> Feed:
        robot, bridge = self._robot, self._bridge
        yield from self._drive(_CALM_SECONDS_ON_SCREEN if self._on_screen else _CALM_SECONDS)
        driven = f"{robot.distance:.1f} m in {_CALM_SECONDS} simulated s"
        self.summary += f"Distance driven: {driven}", f"Collisions: {robot.collisions}"
        robot.drift = _DRIFT_METRES
        bridge.tell(f"The three sonars in front drift: they read {_DRIFT_METRES} m too far.")
        outcome = yield from self._drive(_ACT_SECONDS)
        self.summary.append(f"Then three sonars read {_DRIFT_METRES} m too far: {outcome}")
        bridge.tell("A lesson: the rule drives from many places, and labels what the sonars read.")
        for _ in range(_LESSON_SECONDS // _SECONDS_IN_ONE_PLACE):
            yield from self._drive(_SECONDS_IN_ONE_PLACE, teaching=True)
            robot.put_down_anywhere()
        robot.put_down_at_start()
        bridge.mark(None)
        yield []  # The board learns before it is fed again.
        bridge.tell("The board steers again, with the sonars still adrift.")
        outcome = yield from self._drive(math.inf if self._on_screen else _ACT_SECONDS)
        self.summary.append(f"After a lesson of {_LESSON_SECONDS} s on the board: {outcome}")

    def _drive(self, seconds: float, teaching: bool = False) -> Generator[list[Event], None, str]:
        robot, bridge = self._robot, self._bridge
        distance, collisions = robot.distance, robot.collisions
        due, end = time.monotonic(), self.answers + seconds * RATE_HZ
        while self.answers < end:
            due = max(due + self._on_screen / RATE_HZ, time.monotonic())
            while bridge.lessons:  # The number keys give lessons too.
                readings, labels, _ = zip(*bridge.lessons.pop(0), strict=True)
                self._model = self._model.teach(readings, labels)
                self._laptop = self._model.stream()
            sensed = robot.sense()
            if teaching:
                bridge.mark(robot.right_move)
            yield [read_now(SONARS, sensed)]
            while bridge.unanswered or time.monotonic() < due:
                yield []
            answer = bridge.latest.answer
            assert answer
            robot.move(robot.right_move if teaching else answer.label)
            (index,), (scores,) = self._laptop.answers([sensed], scores=True)
            ours = answer._replace(label=(*answer.classes, WAIT, UNKNOWN)[index], scores=())
            self.equal_answers += ours.with_scores(scores.tolist()) == answer
            self.answers += 1
        bumps = counted(robot.collisions - collisions, "collision")
        return f"{robot.distance - distance:.1f} m and {bumps} in {seconds} s"
