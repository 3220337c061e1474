"""The options that several commands share: for DATA, a port and a model's name."""

import argparse
import csv
import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from helihubot.cli.console import say
from helihubot.export.model_names import NAME

if TYPE_CHECKING:
    from helihubot.board.channel import Description
    from helihubot.data.table import Table
    from helihubot.model.model import Model


def name_list(text: str) -> tuple[str, ...]:
    """A,B,C, where a name that holds a comma stands in double quotes."""
    names = tuple(name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row)
    if not names or not all(names):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as front,left")
    return names


def _take_numbers(text: str) -> list[int]:
    return [positive_int(number) for number in name_list(text)]


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in text.rpartition("="))
    if not (old and new):
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW, such as wal=wall")
    return old, new


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading DATA (columns go by name, or by number from 1)")
    label = group.add_mutually_exclusive_group()
    label.add_argument("--label", metavar="COLUMN", help="the label's column (default: find it)")
    label.add_argument(
        "--label-from",
        choices=("file", "folder", "heading"),
        help="label by the name of the file, of its folder, or by the line above each block",
    )
    lists = {"--sensors": "use just these columns", "--ignore": "leave out these columns"}
    for option, summary in lists.items():
        group.add_argument(
            option, metavar="A,B", type=name_list, action="extend", default=[], help=summary
        )
    group.add_argument(
        "--axes",
        metavar="N",
        type=positive_int,
        help="each line holds a whole signal with N axes: x, y, z, x, y, z, ...",
    )
    group.add_argument(
        "--skip-takes",
        metavar="N,M",
        type=_take_numbers,
        action="extend",
        default=[],
        help="leave out these takes, as `inspect` numbers them",
    )
    group.add_argument(
        "--rename",
        metavar="OLD=NEW",
        type=_renaming,
        action="append",
        default=[],
        help="read a class under another name; two classes of one name become one",
    )
    group.add_argument(
        "--rate",
        metavar="HZ",
        type=positive_float,
        help="readings a second (default: by its clock)",
    )


def read_data(
    args: argparse.Namespace,
    model: "Model | Description | None" = None,
    *,
    labelled: bool = True,
    rated: bool = True,
) -> "Table":
    """Read `args.data`, and tell the user what was found and what was left out.

    For a `model` it must have its columns and, if `rated`, the rate of its window.
    """
    from helihubot.data.rates import check_rate
    from helihubot.data.reading import ReadOptions, read_table

    options = ReadOptions(
        args.label,
        args.label_from,
        sensors=tuple(args.sensors),
        ignore=tuple(args.ignore),
        estimate=tuple(model.output_names if model else args.estimate),
        skip_takes=tuple(args.skip_takes),
        rename=tuple(args.rename),
        axes=args.axes or 0,
    )
    sensors, classes = (model.sensor_names, model.classes) if model else (None, ())
    table = read_table(args.data, options, sensors=sensors, classes=classes, labelled=labelled)
    if args.rate:
        table = replace(table, times=None, rate_hz=args.rate)
    window_hz = rated and model and model.window_hz
    for note in [*table.notes, *(check_rate(table, window_hz) if window_hz else ())]:
        say(note)
    return table


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def positive_float(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _model_name(text: str) -> str:
    if text and not NAME.fullmatch(text):
        raise argparse.ArgumentTypeError(
            f"{text!r} cannot name a model: use up to 16 of a-z, 0-9, _ and -, such as rotor"
        )
    return text


def add_name_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--name",
        type=_model_name,
        default="",
        help="which of the board's models (default: the one without a name)",
    )


def add_port_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", metavar="P", help="a device or a pyserial URL (default: the one attached board)"
    )
    parser.add_argument(
        "--baud", metavar="N", type=positive_int, default=115200, help="default: 115200"
    )
