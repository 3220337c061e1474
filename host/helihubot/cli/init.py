"""`helihubot init`: write a robot program to start from."""

import argparse
from pathlib import Path

from helihubot.cli.output import say
from helihubot.errors import HelihubotError
from helihubot.files import write_atomically
from helihubot.model.sources import FIRMWARE
from helihubot.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to write main.py")


def run(args: argparse.Namespace) -> None:
    program = args.folder / "main.py"
    template = (FIRMWARE / "robot.py").read_bytes()
    if program.exists() and program.read_bytes() != template:
        raise HelihubotError(f"{program} exists already, and stays as it is. Name another folder.")
    args.folder.mkdir(parents=True, exist_ok=True)
    write_atomically(program, template)
    print(printable(str(program)))
    path = f'"{program}"' if " " in str(program) else program
    say(
        "Edit read_sensors() and act(label) there for your robot, then:\n"
        f"  helihubot flash --program {path} --run\n"
        "  helihubot record -o readings.csv --label forward --seconds 20"
    )
