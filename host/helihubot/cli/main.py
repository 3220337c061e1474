"""Finds the command, runs it, and turns failures into messages and exit statuses.

argparse, not Typer, whose import triples the time of `--help`. Commands import what is heavy as
they run, and after they have opened the port.
"""

import argparse
import gc
import io
import os
import sys
from importlib import import_module

from helihubot import __version__
from helihubot.cli.console import on_stop, say
from helihubot.errors import HelihubotError, UsageError

# Each command's module, which has `configure_NAME` and `run_NAME`, and its summary.
COMMANDS = {
    "demo": ("demo", "train a simulated robot, and watch it drive"),
    "init": ("init", "write a robot program to start from"),
    "record": ("record", "capture labelled readings from a board"),
    "pull": ("record", "fetch the readings that a board has logged, and its models"),
    "inspect": ("inspect", "describe data files or a model"),
    "train": ("train", "fit a perceptron and save it as an integer model"),
    "evaluate": ("inspect", "score a model on labelled data"),
    "predict": ("classify", "classify data on the laptop"),
    "export": ("deploy", "write the files that a board needs"),
    "flash": ("deploy", "put a model or a robot program on a board"),
    "classify": ("classify", "classify data on the board"),
    "verify": ("classify", "check that the board computes exactly what the laptop does"),
    "teach": ("teach", "have the board learn from labelled data, and keep what it learned"),
    "monitor": ("monitor", "watch what the robot sees and decides"),
    "simulate": ("monitor", "run a virtual board"),
}


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="helihubot",
        description="Train a perceptron on the laptop and run it exactly on a MicroPython robot.",
        epilog="Start with `helihubot demo`. `helihubot COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"helihubot {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (home, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if arguments[:1] == [name]:  # Only the chosen command pays for its imports.
            module = import_module(f"helihubot.cli.{home}")
            getattr(module, f"configure_{name}")(command)
            command.set_defaults(run=getattr(module, f"run_{name}"), words=arguments[1:])
            return command.parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Importing the libraries makes many objects and no garbage, and our matrices are too small
    # for the threads that NumPy would start. Both settings save a tenth of a second.
    gc.set_threshold(100_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    on_stop()
    try:
        args = _parse(sys.argv[1:] if arguments is None else arguments)
        status = args.run(args) or 0
        sys.stdout.flush()
        gc.freeze()  # Saves the interpreter a tenth of a second of tidying up as it exits.
        return status
    except HelihubotError as error:
        say(f"error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"error: {where}{error.strerror or error}. Check the path, its permissions and space.")
        return 1
    except MemoryError:
        say("error: out of memory. Use fewer rows or sensors, or close other programs.")
        return 1
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
