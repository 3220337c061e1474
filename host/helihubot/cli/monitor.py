"""`monitor` watches a board, and `simulate` runs a virtual one to watch."""

import argparse
import math
import re
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from helihubot.board.ports import Port
from helihubot.cli import options
from helihubot.cli.console import on_stop, say
from helihubot.cli.options import name_list, positive_int
from helihubot.data.live.recording import check_label
from helihubot.errors import UsageError
from helihubot.monitor.events import Event, Notice, Printed, Reading
from helihubot.monitor.log import LABELLED_FILE, Labeller, Log
from helihubot.monitor.session import Session, Source
from helihubot.monitor.sources.listener import Listening
from helihubot.text import printable

_PORT_NAME = re.compile(r"://|^/dev/(?:tty|cu|serial)|(?:^|\\)COM\d+$", re.IGNORECASE)


def _axis(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        low, high = map(float, text.split(":"))
        if -math.inf < low < high < math.inf:
            return low, high
    raise argparse.ArgumentTypeError(f"{text!r} is not LOW:HIGH, such as 0:4.5")


def configure_monitor(parser: argparse.ArgumentParser) -> None:
    options.add_port_options(parser)
    options.add_name_option(parser)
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
    options.add_data_options(parser)


def run_monitor(args: argparse.Namespace) -> None:
    labelled = args.output or LABELLED_FILE
    for option in ("name", "rate", "source_baud", "label", "label_from", "sensors", "ignore"):
        if getattr(args, option) and not args.source:
            raise UsageError(f"--{option.replace('_', '-')} is for a --source, and none is given.")
    is_plain = args.plain or not on_a_terminal()
    if args.teach and (is_plain or not args.source):
        raise UsageError(
            "--teach needs a --source, and a terminal for the number keys, so no --plain. Or label "
            f"the readings here, and then run `helihubot teach {labelled}`."
        )
    if len(set(args.names)) < len(args.names):
        raise UsageError("--names holds a name twice. Give each column its own.")
    for label in args.classes:
        check_label(label)
    read = _source_files(args.source)
    log = Log(args.log, [*read, labelled]) if args.log else None
    labeller = Labeller(labelled, [*read, args.log] if log else read)
    for file in filter(None, (log, args.output and labeller)):
        file.check(file.path)

    with ExitStack() as stack:
        port = stack.enter_context(Port(args.port, args.baud))
        source = _bridge(args, port, stack) if args.source else Listening(port, args.names)
        stack.enter_context(source)
        on_stop(source.stop.set)  # An exception could strike between reading a row and writing it.
        session = Session(source, labeller, log)
        if args.model and not args.source:  # Loading takes a moment, so reading has begun.
            from helihubot.model.model import load
            from helihubot.monitor.classifier import LaptopClassifier

            session.classify = LaptopClassifier(load(args.model))
        if is_plain:
            session.run(_print_lines)
        else:
            show_screen(session, classes=args.classes, axis=args.axis)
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
        stack.enter_context(device := Listening(second, args.names))
    bridge = Bridge(port, model, args.name, args.teach)
    board = bridge.board
    if device:
        bridge.feed = relayed(device, board)
    else:
        args.data = [args.source]
        table = options.read_data(args, board, labelled=False, rated=not args.rate)
        bridge.feed = played(table, board)
    return bridge


def on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def show_screen(session: Session, **layout: Any) -> None:
    on_stop(session.source.stop.set)
    from helihubot.monitor.ui.screen import MonitorScreen

    screen = MonitorScreen(session, **layout)
    with screen.session_running():
        screen.run()
    if screen.return_code:
        raise SystemExit(screen.return_code)
    if session.labeller.rows:
        say(f"Labelled {session.labeller.summary()}, which `train` reads.")


def _print_lines(events: list[Event]) -> None:
    """A line for each reading on stdout; all else on stderr."""
    for event in events:
        if isinstance(event, Printed | Notice):
            say(event.text)
    lines = (printable(x.as_line()) + "\n" for x in events if isinstance(x, Reading))
    print("".join(lines), end="", flush=True)


def configure_simulate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")


def run_simulate(args: argparse.Namespace) -> None:
    from helihubot.model.model import load
    from helihubot.simulation.virtual_board import VirtualBoard

    with VirtualBoard(load(args.model)) as board, suppress(KeyboardInterrupt):
        say(f"The virtual board runs the firmware on {board.runtime}. Ctrl-C stops it.")
        print(board.port, flush=True)
        while True:
            time.sleep(1)
