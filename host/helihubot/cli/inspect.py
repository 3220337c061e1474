"""`inspect` describes data or a model, and `evaluate` scores a model on data."""

import argparse
import json
import os

from helihubot.cli.console import say
from helihubot.cli.options import add_data_options, read_data
from helihubot.data.names import is_model, listing
from helihubot.errors import UsageError
from helihubot.files import check_writable, sha256_of
from helihubot.sections import print_sections


def configure_inspect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA|MODEL", nargs="+", help="files, folders or a model")
    parser.add_argument("--details", action="store_true", help="list all takes, or all inputs")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page that draws DATA")
    parser.add_argument(
        "--estimate", metavar="COLUMN", action="append", default=[], help="as for `train`"
    )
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
    table = read_data(args, labelled=bool(args.estimate))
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
    parser.add_argument(
        "model", metavar="MODEL", help="a model file from `train`, or several to compare"
    )
    parser.add_argument("data", nargs="+", metavar="DATA", help="files or folders, with labels")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    add_data_options(parser)


def run_evaluate(args: argparse.Namespace) -> None:
    from helihubot.learn.training import evaluate
    from helihubot.model.model import load
    from helihubot.views.comparison import Comparison, Entrant

    names = [args.model, *filter(_is_model, args.data)]
    args.data = [name for name in args.data if name not in names[1:]]
    if not args.data:
        raise UsageError("those are all models. Name the labelled DATA after them.")
    tables, entrants = {}, []
    for name, model in [(name, load(name)) for name in names]:
        wanted = model.sensor_names, model.classes, model.output_names, model.window_hz
        if wanted not in tables:  # A pipe can be read only once.
            tables[wanted] = read_data(args, model)
        table = tables[wanted]
        entrants.append(Entrant(name, model, table, scores := evaluate(model, table)))
        for note in scores.notes:
            say(f"{name}: {note}" if names[1:] else note)
        learned = {x.value for x in model.provenance.files} if model.provenance else ()
        if seen := learned and [x for x in table.files if sha256_of(x) in learned]:
            say(f"{name} was trained on {listing(seen)}, which flatters it. Give it new data.")
    result = Comparison(entrants) if names[1:] else entrants[0].scores
    if args.json:
        print(json.dumps(result.as_json()))
    else:
        print_sections(result.sections())
