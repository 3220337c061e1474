"""`helihubot init`: write a robot program to start from."""

import argparse
import re
from pathlib import Path

from helihubot.cli.console import say
from helihubot.export.sources import FIRMWARE
from helihubot.files import write_folder
from helihubot.text import printable

# A template's first line says what it is and what to edit. Its docstring lists the next commands.
TEMPLATES = {
    "robot": "robot.py",
    "line": "line_follower.py",
    "wand": "gesture_wand.py",
    "rotor": "rotor_watch.py",
    "button": "button.py",
    "uart": "uart_readings.py",
    "wifi": "wifi_readings.py",
    "asyncio": "asyncio_tasks.py",
}
_PART = re.compile(r"^from (rover|mpu6050) import .*\n", re.MULTILINE)
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


def configure_init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to write main.py")
    summaries = " ".join(f"{name}: {_headline(file)[0]}." for name, file in TEMPLATES.items())
    parser.add_argument(
        "--template", choices=TEMPLATES, default="robot", help=f"{summaries} (default: robot)"
    )


def run_init(args: argparse.Namespace) -> None:
    source = program_source(file := TEMPLATES[args.template])
    (program,) = write_folder(args.folder, {"main.py": source.encode()})
    print(printable(str(program)))
    path = f'"{program}"' if " " in str(program) else program
    say(f"Edit {_headline(file)[1]} there, then:\n  helihubot flash --program {path} --run")
    for command in re.findall(r"^    (helihubot .*)", source, re.MULTILINE):
        say(f"  {command}")


def _headline(file: str) -> list[str]:
    return program_source(file).partition("\n")[0].strip('".').split(". Edit ")


def program_source(file: str) -> str:
    """A template as one file, which is all that `flash --program` takes."""
    source = (FIRMWARE / "templates" / file).read_text(encoding="utf-8")
    if not (found := _PART.search(source)):
        return source
    head, rest = source.split(found[0])
    part = program_source(f"{found[1]}.py")
    imports = "".join(sorted(set(_IMPORT.findall(head + part))))
    head = f"{_IMPORT.sub('', head).rstrip()}\n\n{imports}"
    constants, *functions = _IMPORT.split(part)[-1].strip().split("\n\n\ndef ")
    wanted = (x for x in functions if x.partition("(")[0] in found[0].replace(",", "").split())
    body = "\n\n\ndef ".join([constants, *wanted])
    if body.startswith("class "):  # A driver needs no edits, so it comes after what does.
        return head + rest.replace("\ndef main(", f"\n{body}\n\n\ndef main(")
    return f"{head}\n{body}\n\n\n{rest.lstrip()}"
