"""`helihubot init`: write a robot program to start from."""

import argparse
from pathlib import Path
from typing import NamedTuple

from helihubot.cli.console import say
from helihubot.export.sources import FIRMWARE
from helihubot.files import write_folder
from helihubot.text import printable


class Template(NamedTuple):
    file: str
    summary: str
    to_edit: str
    # The commands that follow its flash.
    then: tuple[str, ...]


TEMPLATES = {
    "robot": Template(
        "robot.py",
        "steers by its sensors",
        "read_sensors() and act(label)",
        ("record -o readings.csv --label forward --seconds 20",),
    ),
    "wand": Template(
        "gesture_wand.py",
        "knows gestures, from an MPU-6050",
        "the pins and act(gesture)",
        (
            "record -o gestures.csv --names ax,ay,az --label up --seconds 15",
            "train gestures.csv -o model.json --events",
        ),
    ),
    "rotor": Template(
        "rotor_watch.py",
        "warns of new vibration, from an MPU-6050",
        "the pins and act(trouble)",
        (
            "record -o healthy.csv --names ax,ay,az --label ok --seconds 20",
            "train healthy.csv -o model.json --anomaly --window 128",
        ),
    ),
    "button": Template(
        "button.py",
        "records and learns with one button, away from the laptop",
        "LABELS, read_sensors() and act(label)",
        ("pull -o from_board",),
    ),
}
_DRIVER_IMPORT = "from mpu6050 import MPU6050\n"


def configure_init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to write main.py")
    summaries = "; ".join(f"{name} {template.summary}" for name, template in TEMPLATES.items())
    parser.add_argument(
        "--template", choices=TEMPLATES, default="robot", help=f"{summaries} (default: robot)"
    )


def run_init(args: argparse.Namespace) -> None:
    template = TEMPLATES[args.template]
    (program,) = write_folder(args.folder, {"main.py": program_source(template.file).encode()})
    print(printable(str(program)))
    path = f'"{program}"' if " " in str(program) else program
    commands = (f"flash --program {path} --run", *template.then)
    say(f"Edit {template.to_edit} there, then:" + "".join(f"\n  helihubot {x}" for x in commands))


def program_source(file: str) -> str:
    """A template as one file, which is all that `flash --program` takes."""
    source = (FIRMWARE / "templates" / file).read_text(encoding="utf-8")
    if _DRIVER_IMPORT not in source:
        return source
    driver = program_source("mpu6050.py")
    source = source.replace(_DRIVER_IMPORT, "")
    source = source.replace("import sys\n", "import sys\nimport time\n")
    return source.replace("\ndef main(", f"\n{driver[driver.index('class ') :]}\n\ndef main(")
