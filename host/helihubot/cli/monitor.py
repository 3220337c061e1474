"""helihubot monitor"""

import argparse
import math
import re
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from helihubot.board.ports import Port
from helihubot.cli.console import on_stop, say
from helihubot.cli.options import (
    add_data_options,
    add_name_option,
    add_port_options,
    name_list,
    positive_int,
    read_data,
)
from helihubot.errors import UsageError
from helihubot.monitor.events import Event, Notice, Printed, Reading, Source, Stage
from helihubot.monitor.log import LABELLED_FILE, Labeller, Log
from helihubot.monitor.session import Session
from helihubot.monitor.sources.listener import Listening
from helihubot.simulation.robot import Robot
from helihubot.text import printable

_PORT_NAME = re.compile(r"://|^/dev/(?:tty|cu|serial)|(?:^|\\)COM\d+$", re.IGNORECASE)


def _axis(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        low, high = map(float, text.split(":"))
        if -math.inf < low < high < math.inf:
            return low, high
    raise argparse.ArgumentTypeError(f"{text!r} is not LOW:HIGH, such as 0:4.5")


def configure_monitor(parser: argparse.ArgumentParser) -> None:
    add_port_options(parser)
    add_name_option(parser)
    add = parser.add_argument
    add("--model", metavar="MODEL", help="classify the readings on the laptop")
    add("--plain", action="store_true", help="print a line per reading (default off a terminal)")
    add("--log", metavar="FILE", type=Path, help="append every reading and answer as CSV")
    add("--names", metavar="A,B,C", type=name_list, default=(), help="names for bare readings")
    add("--axis", metavar="LOW:HIGH", type=_axis, help="start with this fixed axis in every plot")

    add = parser.add_argument_group("labelling with the number keys").add_argument
    add("-o", "--output", metavar="FILE", type=Path, help="append them here, not to labelled.csv")
    add("--teach", action="store_true", help="with --source, the board learns from them too")
    add("--classes", metavar="A,B,C", type=name_list, default=(), help="default: the model's")

    add = parser.add_argument_group("bridging").add_argument
    add("--source", metavar="FILE|PORT", help="feed the board from a recording or a second device")
    add("--source-baud", metavar="N", type=positive_int, help="default: as --baud")
    add_data_options(parser)


def run_monitor(args: argparse.Namespace) -> None:
    labelled = args.output or LABELLED_FILE
    for option in ("name", "rate", "source_baud", "label", "label_from", "sensors", "ignore"):
        if getattr(args, option) and not args.source:
            raise UsageError(f"--{option.replace('_', '-')} is for a --source, and none is given.")
    if args.teach and not args.source:
        raise UsageError(
            "--teach needs a --source: without one the monitor sends nothing. Label the readings "
            f"here, and then run `helihubot teach {labelled}`."
        )
    if args.teach and (args.plain or not on_a_terminal()):
        raise UsageError("--teach needs the number keys, and so a terminal and no --plain.")
    if len(set(args.names)) < len(args.names):
        raise UsageError("--names holds a name twice. Give each column its own.")
    log = Log(args.log) if args.log else None
    labeller = Labeller(labelled, args.classes)
    labeller.keep_off = _source_files(args.source)
    if log:
        log.keep_off = [*labeller.keep_off, labelled]
        labeller.keep_off.append(args.log)
    for file in filter(None, (log, args.output and labeller)):
        file.check(file.path)

    def make_classifier() -> Stage:
        from helihubot.model.model import load
        from helihubot.monitor.classifier import LaptopClassifier

        return LaptopClassifier(load(args.model))

    with ExitStack() as stack:
        port = stack.enter_context(Port(args.port, args.baud))
        source = _bridge(args, port, stack) if args.source else Listening(port, args.names)
        on_laptop = args.model and not args.source
        session = Session(source, labeller, log, make_classifier if on_laptop else None)
        if args.plain or not on_a_terminal():
            _print_lines(session)
        else:
            show_screen(session, axis=args.axis)
    if log and log.rows:
        say(f"Logged {log.summary()}.")


def _is_port(source: str) -> bool:
    return bool(_PORT_NAME.search(source)) or Path(source).is_char_device()


def _source_files(source: str | None) -> list[Path]:
    if not source or _is_port(source):
        return []
    from helihubot.data.folders import find_files

    return list(find_files([source])[0])


def _bridge(args: argparse.Namespace, port: Port, stack: ExitStack) -> Source:
    from helihubot.model.model import load
    from helihubot.monitor.sources.bridge import Bridge, played, relayed

    # Connecting may stop the robot's program, so a mistyped source is found out first.
    model, device = load(args.model) if args.model else None, None
    if _is_port(args.source):
        second = stack.enter_context(Port(args.source, args.source_baud or args.baud))
        device = stack.enter_context(Session(Listening(second, args.names)))
    bridge = Bridge(port, model, args.name, args.teach)
    board = bridge.board
    if device:
        bridge.feed = relayed(device, board)
    else:
        args.data = [args.source]
        table = read_data(
            args,
            sensors=board.sensors,
            classes=board.classes,
            estimate=board.output_names,
            labelled=False,
            window_hz=None if args.rate else board.window_hz,
        )
        bridge.feed = played(table, board)
    return bridge


def on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def show_screen(
    session: Session, axis: tuple[float, float] | None = None, robot: Robot | None = None
) -> None:
    with suppress(KeyboardInterrupt), session:
        from helihubot.monitor.ui.screen import MonitorScreen

        screen = MonitorScreen(session, axis, robot)
        on_stop(screen.exit)
        screen.run()
        if screen.return_code:
            raise SystemExit(screen.return_code)
    if session.labeller.rows:
        say(f"Labelled {session.labeller.summary()}, which `train` reads.")


def _print_lines(session: Session) -> None:
    """A line for each reading on stdout; all else on stderr."""

    def show(events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Printed | Notice):
                say(event.text)
        lines = (printable(x.as_line()) + "\n" for x in events if isinstance(x, Reading))
        print("".join(lines), end="", flush=True)

    with suppress(KeyboardInterrupt), session:  # Ctrl-C is the usual way to end.
        session.deliver_to(show)
        session.wait()
