"""`inspect` describes data or a model, and `evaluate` scores a model on data."""

import argparse
import json
import os

from helihubot.cli.console import say
from helihubot.cli.options import add_data_options, read_data
from helihubot.data.names import is_model
from helihubot.errors import UsageError
from helihubot.files import check_writable


def configure_inspect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA|MODEL", nargs="+", help="files, folders or a model")
    parser.add_argument("--details", action="store_true", help="list all takes, or all inputs")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page that draws DATA")
    parser.add_argument("--events", action="store_true", help="mark the movements on that page")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_data_options(parser)


def run_inspect(args: argparse.Namespace) -> None:
    if args.events and not args.report:
        raise UsageError("--events marks the movements in the report. Give --report FILE.html too.")
    if not any(map(_is_model, args.data)):
        _inspect_data(args)
    elif args.report:
        raise UsageError("--report draws data. `train --report` writes the page of a model.")
    elif len(args.data) == 1:
        from helihubot.model.model import load
        from helihubot.model.summary import print_model

        print_model(load(args.data[0]), args.json, args.details)
    else:
        raise UsageError("inspect takes data or one model. To score a model on data, use evaluate.")


def _inspect_data(args: argparse.Namespace) -> None:
    from helihubot.views.data_summary import print_data
    from helihubot.views.report.markup import is_report

    if args.report:
        check_writable(args.report, is_report)
    table = read_data(args, labelled=False)
    if args.report:  # First, so that a closed pipe cannot lose it.
        from helihubot.views.report.data_page import write_data_report

        write_data_report(table, args.report, args.events)
    print_data(table, args.json, args.details)
    if args.report:
        say(f"Saved the report as {args.report}.")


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
        args,
        sensors=model.sensor_names,
        classes=model.classes,
        estimate=model.output_names,
        window_hz=model.window_hz,
    )
    evaluation = evaluate(model, table)
    for note in evaluation.notes:
        say(note)
    if args.json:
        print(json.dumps(evaluation.as_json()))
    else:
        print_sections(evaluation.sections())
