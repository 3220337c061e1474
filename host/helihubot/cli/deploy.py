"""Getting a model to a board: `flash` puts it there, and `export` writes its files."""

import argparse
from pathlib import Path

from helihubot.cli.console import say
from helihubot.cli.options import add_name_option, add_port_options
from helihubot.errors import UsageError
from helihubot.export.model_names import in_words
from helihubot.text import printable

_LINES_TO_ADD = """\
The board's own main.py is unchanged. To use the model there, add these lines:

    import perceptron
    model = perceptron.load({name})
    label = model.classify(readings)  # in your loop; None means unknown
"""

_UNO_RAM_BYTES = 2048
# What Serial and the stack take of it, about.
_SKETCH_RAM_BYTES = 400


def configure_flash(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", nargs="?", help="default: keep the models that the board has"
    )
    parser.add_argument(
        "--program", metavar="FILE", type=Path, help="a robot program to install as main.py"
    )
    parser.add_argument(
        "--replace-main",
        action="store_true",
        help="replace your own main.py on the board, after saving a copy on the laptop",
    )
    parser.add_argument(
        "--remove-model",
        action="store_true",
        help="take the model off, so that the program from `init` only prints readings",
    )
    parser.add_argument(
        "--run",
        dest="start",
        action="store_true",
        help="start your program afterwards; the robot may move",
    )
    add_name_option(parser)
    add_port_options(parser)


def run_flash(args: argparse.Namespace) -> None:
    from helihubot.board.flash.entry_points import Owner
    from helihubot.board.flash.flashing import flash, read_program
    from helihubot.board.ports import Port
    from helihubot.model.model import load

    if not (args.model or args.program or args.remove_model or args.replace_main or args.start):
        raise UsageError("there is nothing to flash. Name a MODEL, a --program FILE, or both.")
    if args.model and args.remove_model:
        raise UsageError("--remove-model contradicts MODEL. Leave one of them out.")
    if args.name and not (args.model or args.remove_model):
        raise UsageError("--name names a model. Give a MODEL, or add --remove-model.")
    model = load(args.model) if args.model else None
    program = read_program(args.program) if args.program else None

    with Port(args.port, args.baud) as port:
        say(f"Flashing the board on {port.name} ...")
        flashed = flash(
            port,
            model,
            name=args.name,
            program=program,
            replace_main=args.replace_main,
            remove_model=args.remove_model,
            run=args.start,
            notify=say,
        )

    if program is not None:
        print(f"Installed {printable(str(args.program))} as main.py.")
    kernel = f" Kernel: {flashed.kernel}." if flashed.kernel else ""
    if model:
        sent = (
            f"{flashed.sent_bytes:,} bytes sent" if flashed.sent_bytes else "it was there already"
        )
        named = f" as {args.name!r}" if args.name else ""
        print(f"Flashed {printable(args.model)}{named} ({sent}).{kernel}")
    others = ", ".join(in_words(name) for name in flashed.names if not model or name != args.name)
    if not flashed.names:
        print("The board has no model.")
    elif flashed.names == ("",) and not (model or args.name):
        print(f"The board keeps its model (--remove-model takes it off).{kernel}")
    elif others:
        print(f"The board {'also has' if model else 'keeps'} {others}.")
    if flashed.heap_bytes:
        takers = "their code, the models take" if flashed.names[1:] else "its code, the model takes"
        print(f"With {takers} {flashed.heap_bytes / 1024:.0f} KB of heap.")
    if flashed.main is Owner.USER and flashed.kernel:
        print(_LINES_TO_ADD.format(name=f'"{args.name}"' if args.name else ""))
    if flashed.main in (Owner.USER, Owner.PROGRAM):
        stopped = "stopped. `helihubot flash --run` or the board's reset button starts it"
        if flashed.was_reset:
            stopped = "stopped only until the next reset, and the board may have a watchdog"
        print(f"Your program is {'running' if flashed.running else stopped}.")
    elif model and args.name:
        print(f"Try `helihubot verify MODEL --name {args.name}`.")
    elif flashed.running:
        print("The board answers readings on its serial port: try `helihubot verify MODEL`.")


def configure_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="folder to write to")
    add_name_option(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--standalone",
        action="store_true",
        help="write one file with no imports and a classify(readings) function, for tiny boards",
    )
    form.add_argument(
        "--c", action="store_true", help="write classifier.h and an example sketch, for Arduino"
    )


def run_export(args: argparse.Namespace) -> None:
    from helihubot.export.printers.c.header import c_header
    from helihubot.export.writing import export, export_c, export_standalone
    from helihubot.model.model import load
    from helihubot.model.proof import largest_intermediate

    model = load(args.model)
    if args.c:
        header = c_header(model, args.name)
        paths = export_c(header, args.output, args.name)
        advice = f"The model needs {header.ram_bytes:,} bytes of RAM, besides the stack."
        if header.ram_bytes + _SKETCH_RAM_BYTES > _UNO_RAM_BYTES:
            advice += (
                f" That is too much for an Uno or Nano, which has {_UNO_RAM_BYTES:,} in all: "
                "use a larger board, fewer sensors or a shorter window."
            )
    else:
        paths = (export_standalone if args.standalone else export)(model, args.output, args.name)
        advice = f"Copy {'this file' if args.standalone else 'these files'} to the board."
    print(*paths, sep="\n")
    say(f"Proven: no sum exceeds ±{largest_intermediate(model):,}, which is within ±2³⁰. {advice}")
