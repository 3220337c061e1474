"""`helihubot pull`: fetch the readings that a board has logged, and its models."""

import argparse
from pathlib import Path

from helihubot.cli.console import say
from helihubot.cli.options import add_port_options


def configure_pull(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="folder to write to")
    add("--clear", action="store_true", help="delete the board's log once it is saved")
    add_port_options(parser)


def run_pull(args: argparse.Namespace) -> None:
    from helihubot.board.ports import Port
    from helihubot.board.pull.pulling import pull

    with Port(args.port, args.baud) as port:
        say(f"Reading the board on {port.name} ...")
        pull(port, args.output, clear=args.clear, notify=say)
