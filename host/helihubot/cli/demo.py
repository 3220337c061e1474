"""Without hardware: `demo` drives a simulated robot, and `simulate` runs a virtual board."""

import argparse
import time
from contextlib import suppress
from pathlib import Path

from helihubot.cli.console import say
from helihubot.cli.monitor import on_a_terminal, show_screen

_CALM_SECONDS, _CALM_SECONDS_ON_SCREEN = 120, 20


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def configure_demo(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", metavar="N", type=_seed, default=0, help="for the noise and for training")
    add("--plain", action="store_true", help="print a summary and exit (default off a terminal)")
    add("-o", "--output", metavar="DIR", type=Path, help="keep readings.csv and model.json here")


def run_demo(args: argparse.Namespace) -> int:
    say("A rule drives a simulated robot and labels what its five sonars read. Training on that...")
    from helihubot.board.ports import Port
    from helihubot.monitor.session import Session
    from helihubot.monitor.sources.bridge import Bridge, RobotFeed
    from helihubot.sections import counted, percent
    from helihubot.simulation.robot import Robot
    from helihubot.simulation.story import DRIFT_METRES, Story, teach
    from helihubot.simulation.virtual_board import VirtualBoard

    lesson = teach(args.seed)
    if args.output:
        lesson.save(args.output)
    on_screen = on_a_terminal() and not args.plain
    robot = Robot(args.seed)
    story = Story(robot, _CALM_SECONDS_ON_SCREEN if on_screen else _CALM_SECONDS, not on_screen)
    with VirtualBoard(lesson.model) as board, Port(board.port) as port:
        opening = [
            f"Trained on {len(lesson.labels):,} simulated readings: {len(lesson.model.units)} step "
            f"units, {percent(lesson.accuracy)} right on a new drive.",
            f"Virtual board: the exported firmware, on {board.runtime}.",
        ]
        bridge = Bridge(port, lesson.model, teaches=True)
        bridge.feed = feed = RobotFeed(story, lesson.model, bridge)
        for line in opening:
            print(line, flush=True)
            bridge.tell(line)
        if on_screen:
            show_screen(Session(bridge), robot=robot)
        else:
            with Session(bridge) as session:
                session.deliver_to(lambda events: None)
                session.wait()
    print(f"Answers equal to the laptop's: {feed.equal_answers:,} of {feed.answers:,}")
    if on_screen:
        print(f"Distance driven: {robot.distance:.1f} m")
        print(f"Collisions: {robot.collisions}")
    else:
        print(f"Distance driven: {story.calm.distance:.1f} m in {story.calm.seconds} simulated s")
        print(f"Collisions: {story.calm.collisions}")
        for title, act in (
            (f"Then three sonars read {DRIFT_METRES} m too far", story.drifted),
            (f"After a lesson of {story.lesson.seconds} s on the board", story.taught),
        ):
            bumps = counted(act.collisions, "collision")
            print(f"{title}: {act.distance:.1f} m and {bumps} in {act.seconds} s")
    return int(feed.equal_answers < feed.answers)


def configure_simulate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")


def run_simulate(args: argparse.Namespace) -> None:
    from helihubot.model.model import load
    from helihubot.simulation.virtual_board import VirtualBoard

    model = load(args.model)
    with suppress(KeyboardInterrupt), VirtualBoard(model) as board:
        say(f"The virtual board runs the firmware on {board.runtime}. Ctrl-C stops it.")
        print(board.port, flush=True)
        while board.running:
            time.sleep(0.2)
