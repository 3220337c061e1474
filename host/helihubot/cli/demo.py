"""Without hardware: `demo` drives a simulated robot, and `simulate` runs a virtual board."""

import argparse
import time
from contextlib import suppress
from pathlib import Path

from helihubot.board.ports import Port
from helihubot.cli.console import say
from helihubot.cli.monitor import on_a_terminal, show_screen
from helihubot.monitor.session import Session
from helihubot.sections import percent
from helihubot.simulation.robot import Robot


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
    from helihubot.monitor.sources.bridge import Bridge
    from helihubot.monitor.sources.story import Story, teach
    from helihubot.simulation.virtual_board import VirtualBoard

    lesson = teach(args.seed)
    if args.output:
        lesson.save(args.output)
    on_screen = on_a_terminal() and not args.plain
    robot = Robot(args.seed)
    with VirtualBoard(lesson.model) as board, Port(board.port) as port:
        opening = [
            f"Trained on {len(lesson.labels):,} simulated readings: {len(lesson.model.units)} step "
            f"units, {percent(lesson.accuracy)} right on a new drive.",
            f"Virtual board: the exported firmware, on {board.runtime}.",
        ]
        bridge = Bridge(port, lesson.model, teaches=True)
        story = Story(robot, lesson.model, bridge, on_screen)
        bridge.feed = story.feed()
        for line in opening:
            print(line, flush=True)
            bridge.tell(line)
        if on_screen:
            show_screen(Session(bridge), robot=robot)
        else:
            with Session(bridge) as session:
                session.deliver_to(lambda events: None)
                session.wait()
    print(f"Answers equal to the laptop's: {story.equal_answers:,} of {story.answers:,}")
    so_far = f"Distance driven: {robot.distance:.1f} m", f"Collisions: {robot.collisions}"
    print(*so_far if on_screen else story.summary, sep="\n")
    return int(story.equal_answers < story.answers)


def configure_simulate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")


def run_simulate(args: argparse.Namespace) -> None:
    from helihubot.model.model import load
    from helihubot.simulation.virtual_board import VirtualBoard

    model = load(args.model)
    with suppress(KeyboardInterrupt), VirtualBoard(model) as board:
        say(f"The virtual board runs the firmware on {board.runtime}. Ctrl-C stops it.")
        print(board.port, flush=True)
        while not board.stopped.is_set():
            time.sleep(0.2)
