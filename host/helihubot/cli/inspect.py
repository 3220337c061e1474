"""`inspect` describes data or a model, and `evaluate` scores a model on data."""

import argparse
import json
import os

from helihubot.cli.console import say
from helihubot.cli.options import add_data_options, read_data
from helihubot.data.names import is_model
from helihubot.errors import UsageError


def configure_inspect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA|MODEL", nargs="+", help="files, folders or a model")
    parser.add_argument("--details", action="store_true", help="list all of a model's inputs")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_data_options(parser)


def run_inspect(args: argparse.Namespace) -> None:
    if not any(map(_is_model, args.data)):
        from helihubot.views.data_summary import print_data

        print_data(read_data(args, labelled=False), args.json)
    elif len(args.data) == 1:
        from helihubot.model.model import load
        from helihubot.model.summary import print_model

        print_model(load(args.data[0]), args.json, args.details)
    else:
        raise UsageError("inspect takes data or one model. To score a model on data, use evaluate.")


def _is_model(path: str) -> bool:
    """A model names its format at the start. Other JSON may be data."""
    if not os.path.isfile(path):
        return False
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return is_model(file.read(8192))


def configure_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file from `train`")
    parser.add_argument("data", nargs="+", metavar="DATA", help="files or folders, with labels")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    add_data_options(parser)


def run_evaluate(args: argparse.Namespace) -> None:
    from helihubot.learn.training import evaluate
    from helihubot.model.model import load
    from helihubot.sections import print_sections

    model = load(args.model)
    table = read_data(
        args, sensors=model.sensor_names, classes=model.label_texts, window_hz=model.window_hz
    )
    evaluation = evaluate(model, table)
    for note in evaluation.notes:
        say(note)
    if args.json:
        print(json.dumps(evaluation.as_json()))
    else:
        print_sections(evaluation.sections())
