"""`helihubot demo`: a robot learns to drive, its sonars drift, and a lesson puts it right."""

import argparse
import math
import tempfile
import time
from collections.abc import Generator
from datetime import datetime
from pathlib import Path

import numpy as np
import polars

from helihubot.board.ports import Port
from helihubot.board.teaching import Row
from helihubot.cli.console import say
from helihubot.cli.monitor import on_a_terminal, show_screen
from helihubot.data.live.recording import Recording
from helihubot.files import write_folder
from helihubot.learn.training import train
from helihubot.model.model import Model
from helihubot.monitor.classifier import LaptopClassifier
from helihubot.monitor.events import Event, Reading
from helihubot.monitor.session import Session
from helihubot.monitor.sources.bridge import Bridge, Feed, read_now
from helihubot.sections import counted, percent
from helihubot.simulation.robot import RATE_HZ, SONAR_RANGE, SONARS, Robot, labelled_readings
from helihubot.simulation.virtual_board import VirtualBoard

_TRAINING_ROWS, _TEST_ROWS = 3000, 1000
_START = datetime(2025, 1, 1, 12).timestamp()  # Fixed, so that a second demo writes the same bytes.
_CALM_SECONDS, _CALM_SECONDS_ON_SCREEN, _ACT_SECONDS, _LESSON_SECONDS = 120, 20, 25, 30
_DRIFT_METRES = 0.4
_SECONDS_IN_ONE_PLACE = 2


def configure_demo(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", metavar="N", type=int, default=0, help="for the noise and for training")
    add("--plain", action="store_true", help="print a summary and exit (default off a terminal)")
    add("-o", "--output", metavar="DIR", type=Path, help="keep readings.csv and model.json here")


def run_demo(args: argparse.Namespace) -> int:
    say("A rule drives a simulated robot and labels what its five sonars read. Training on that...")
    model, robot = trained_model(args.seed, args.output), Robot(args.seed)
    unseen, truth = labelled_readings(_TEST_ROWS, args.seed + 1)
    on_screen = on_a_terminal() and not args.plain
    with VirtualBoard(model) as board, Port(board.port) as port:
        story = Story(port, model, robot, on_screen)
        for line in (
            f"Trained on {_TRAINING_ROWS:,} simulated readings: {len(model.units)} step units, "
            f"{percent(np.mean(model.predict(unseen) == truth))} right on a new drive.",
            f"Virtual board: the exported firmware, on {board.runtime}.",
        ):
            print(line, flush=True)
            story.tell(line)
        with story:
            if on_screen:
                show_screen(Session(story), robot=robot)
            else:
                Session(story).run(lambda events: None)
    print(f"Answers equal to the laptop's: {story.equal_answers:,} of {story.answers:,}")
    so_far = f"Distance driven: {robot.distance:.1f} m", f"Collisions: {robot.collisions}"
    print(*so_far if on_screen else story.summary, sep="\n")
    return int(story.equal_answers < story.answers)


def trained_model(seed: int, folder: Path | None = None) -> Model:
    """A `folder` gets both files, or neither if one of the user's is in the way."""
    readings, labels = labelled_readings(_TRAINING_ROWS, seed)
    frame = polars.DataFrame(readings, list(SONARS), orient="row")
    ranges = dict.fromkeys(SONARS, SONAR_RANGE)
    model = train(frame, labels, rate_hz=RATE_HZ, ranges=ranges, teachable=True, seed=seed)
    if folder:
        with tempfile.TemporaryDirectory() as scratch:
            with Recording(Path(scratch, "readings.csv"), list(SONARS)) as recording:
                for tick, row in enumerate(zip(readings, labels, strict=True)):
                    recording.add(*row, time=_START + tick / RATE_HZ)
            model.save(Path(scratch, "model.json"))
            write_folder(folder, {x.name: x.read_bytes() for x in Path(scratch).iterdir()})
    return model


class Story(Bridge):
    """A closed loop: the robot senses again only once the board's answer has moved it.

    On screen it runs in real time and for good. Otherwise it runs as fast as it can, and ends.
    """

    def __init__(self, port: Port, model: Model, robot: Robot, on_screen: bool) -> None:
        super().__init__(port, model, teaches=True)
        self._robot, self._on_screen = robot, on_screen
        self._model, self._laptop = model, LaptopClassifier(model)
        self.answers = self.equal_answers = 0
        self.summary: list[str] = []
        self.feed = self._acts()

    def learned(self, lesson: list[Row]) -> None:
        readings, labels, _ = zip(*lesson, strict=True)
        self._model = self._model.teach(readings, labels)
        self._laptop = LaptopClassifier(self._model)

    def _acts(self) -> Feed:
        robot = self._robot
        yield from self._drive(_CALM_SECONDS_ON_SCREEN if self._on_screen else _CALM_SECONDS)
        driven = f"{robot.distance:.1f} m in {_CALM_SECONDS} simulated s"
        self.summary += f"Distance driven: {driven}", f"Collisions: {robot.collisions}"
        robot.drift = _DRIFT_METRES
        self.tell(f"The three sonars in front drift: they read {_DRIFT_METRES} m too far.")
        outcome = yield from self._drive(_ACT_SECONDS)
        self.summary.append(f"Then three sonars read {_DRIFT_METRES} m too far: {outcome}")
        self.tell("A lesson: the rule drives from many places, and labels what the sonars read.")
        for _ in range(_LESSON_SECONDS // _SECONDS_IN_ONE_PLACE):
            yield from self._drive(_SECONDS_IN_ONE_PLACE, teaching=True)
            robot.put_down_anywhere()
        robot.put_down_at_start()
        self.lesson_label = None
        yield []  # The board learns before it is fed again.
        self.tell("The board steers again, with the sonars still adrift.")
        outcome = yield from self._drive(math.inf if self._on_screen else _ACT_SECONDS)
        self.summary.append(f"After a lesson of {_LESSON_SECONDS} s on the board: {outcome}")

    def _drive(self, seconds: float, teaching: bool = False) -> Generator[list[Event], None, str]:
        robot = self._robot
        distance, collisions = robot.distance, robot.collisions
        due, end = time.monotonic(), self.answers + seconds * RATE_HZ
        while self.answers < end:
            due = max(due + self._on_screen / RATE_HZ, time.monotonic())
            reading = read_now(SONARS, robot.sense())
            *_, ours = self._laptop([reading])
            if teaching:
                self.lesson_label = robot.right_move
            yield [reading]
            while self.unanswered or time.monotonic() < due:
                yield []
            assert isinstance(ours, Reading)
            robot.move(robot.right_move if teaching else self.latest.label)
            self.equal_answers += ours.answer == self.latest
            self.answers += 1
        bumps = counted(robot.collisions - collisions, "collision")
        return f"{robot.distance - distance:.1f} m and {bumps} in {seconds} s"
