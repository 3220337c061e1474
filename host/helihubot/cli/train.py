"""helihubot train DATA... -o MODEL

To add an option, add its argument in `configure_train`, with a field of `Options` as its `dest`.
"""

import argparse
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from helihubot.cli.console import Progress, say
from helihubot.cli.options import add_data_options, read_data
from helihubot.errors import DataError, UsageError
from helihubot.files import check_writable, sha256_of
from helihubot.jit import loading_meanwhile
from helihubot.model.model_file import is_model
from helihubot.model.parameters import Entry
from helihubot.sections import print_sections
from helihubot.text import command_line
from helihubot.views.report.markup import is_report

if TYPE_CHECKING:
    from helihubot.data.table import Table
    from helihubot.learn.options import Options
    from helihubot.learn.tasks.textbook import Course
    from helihubot.learn.validation.results import Finding

_OUTPUTS = ("output", "report", "details", "json")  # These do not change the model.
_MOST_FILES = 10_000  # A megabyte of names and hashes. The others share one hash.


def configure_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="files or folders of labelled readings")
    add("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    add("--report", metavar="FILE.html", help="also write a page that explains the model")
    add("--details", action="store_true", help="also print what other settings would gain and cost")
    add("--json", action="store_true", help="print the results as one JSON object")

    add = parser.add_argument_group("learning (by default chosen by cross-validation)").add_argument
    add("--rule", choices=("auto", "rosenblatt", "averaged", "adaline"), help="the learning rule")
    add("--units", type=auto_or_number, metavar="auto|N", help="the number of step or ramp units")
    add("--epochs", type=int, metavar="N", help="passes over the rows (default: up to 20)")
    add("--eta", type=float, metavar="X", help="the learning rate, above 0 and at most 1")
    add("--seed", type=int, metavar="N", help="for the order of rows and the search (default: 0)")
    add("--textbook", action="store_true", help="a plain --rule on raw readings, epoch by epoch")

    add = parser.add_argument_group("the model").add_argument
    add("--window", type=auto_or_number, metavar="auto|N", help="classify by the last N readings")
    add("--hop", type=int, metavar="N", help="answer every N readings (default: window / 4)")
    add("--tilt", type=auto_or_number, metavar="auto|DEGREES", help="how far x, y and z may turn")
    add(
        "--estimate",
        metavar="COLUMN",
        action="append",
        default=[],
        help="answer with this column's number, not with a class; may be repeated",
    )
    add("--teachable", action="store_true", help="let it go on learning on the board")
    add("--events", action="store_true", help="answer once for each gesture, between pauses")
    add("--other", metavar="LABEL", help="with --events, everyday movement (default: other)")
    add("--heap-kb", type=int, metavar="N", help="a window's most heap (default: 64; events 80)")
    add(
        "--range",
        dest="ranges",
        type=pair(bounds, "a range such as front=0.02:4"),
        action="append",
        metavar="SENSOR=LOW:HIGH",
        help="a sensor's real range, outside which the answer is unknown; may be repeated",
    )
    add(
        "--min-margin",
        type=float,
        metavar="X",
        help="answer unknown when the winner leads by less; the average lead is 1 (default: 0)",
    )

    add = parser.add_argument_group("alarms").add_argument
    add("--anomaly", action="store_true", help="learn healthy data alone; all else is `anomaly`")
    add(
        "--false-alarms",
        type=float,
        metavar="SHARE",
        help="with --anomaly, the share of healthy readings that may raise it (default: 0.02)",
    )
    add(
        "--recall",
        type=pair(float, "a label and a share such as fire=0.95"),
        action="append",
        metavar="LABEL=SHARE",
        help="find this share of a class, at the cost of false alarms; may be repeated",
    )
    add_data_options(parser)


def auto_or_number(text: str) -> int | str:
    return text if text == "auto" else int(text)


def bounds(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(":"))
    return low, high


def pair(parse: Callable[[str], object], example: str) -> Callable[[str], tuple[str, object]]:
    def read(text: str) -> tuple[str, object]:
        name, _, value = text.rpartition("=")
        with suppress(ValueError):
            if name:
                return name.strip(), parse(value)
        raise argparse.ArgumentTypeError(f"{text!r} is not {example}")

    return read


def run_train(args: argparse.Namespace) -> None:
    from helihubot.learn.tasks.textbook import Diverged
    from helihubot.learn.training import task_for, train_table

    _check_outputs(args)
    try:
        task = task_for(options := _options(args))
    except DataError as error:
        raise UsageError(str(error)) from None
    import_module("helihubot.data.reading")  # Imports take turns; only reading runs alongside.
    with loading_meanwhile():
        table = read_data(args, labelled=task.needs_labels or bool(args.label_from))
    if table.wants_window and args.window is None and "window" not in task.refuses:
        say("Each recording is one example, so this is --window auto. --window 1 fits single rows.")
        options = replace(options, window="auto")
    try:
        with Progress() as progress:
            training = train_table(table, options, progress=progress.show)
    except Diverged as error:
        _show_course(error.course, args)
        raise
    training = training.with_provenance(_typed_options(args), **_data_provenance(args, table))
    training = replace(training, findings=tuple(_with_command(x, args) for x in training.findings))
    for note in training.notes:
        say(note)
    training.model.save(args.output)  # First, so that a closed pipe cannot lose it.
    if args.json:
        print(json.dumps(training.as_json()))
        for finding in training.findings:
            say(f"{finding.message}\n{finding.command}".rstrip())
    else:
        print_sections(training.sections(args.details))
    say(f"Saved the model as {args.output}.")
    if args.report:
        from helihubot.views.report.page import write_report

        write_report(training, table, args.report)
        say(f"Saved the report as {args.report}.")


def _show_course(course: "Course", args: argparse.Namespace) -> None:
    if args.json:
        print(json.dumps(course.as_json()))
    else:
        print_sections(course.sections())
    if args.report:
        from helihubot.views.report.page import write_course

        write_course(course, args.report)
        say(f"Saved the report as {args.report}.")


def _options(args: argparse.Namespace) -> "Options":
    from helihubot.learn.options import Options

    found = {x.name: getattr(args, x.name) for x in fields(Options)}
    found |= {"estimate": bool(args.estimate), "window": None if args.window == 1 else args.window}
    given: Any = {name: dict(x) if isinstance(x, list) else x for name, x in found.items()}
    return Options(**{name: x for name, x in given.items() if x is not None})


def _check_outputs(args: argparse.Namespace) -> None:
    """Before training, so that a slip does not waste the wait."""
    data = {Path(name).resolve() for name in args.data}
    for name, is_ours in ((args.output, is_model), (args.report, is_report)):
        if name is not None:
            if Path(name).resolve() in data:
                raise UsageError(f"{name} is the data and would be overwritten. Name another file.")
            check_writable(name, is_ours)
    if args.report and Path(args.report).resolve() == Path(args.output).resolve():
        raise UsageError("the report would overwrite the model. Give it another name.")


def _with_command(finding: "Finding", args: argparse.Namespace) -> "Finding":
    report = ("--report", args.report) if args.report else ()
    words = ["helihubot", "train", *args.data, "-o", args.output, *_typed_options(args), *report]
    command = command_line([*words, *finding.options])
    return replace(finding, command=command) if finding.options else finding


def _typed_options(args: argparse.Namespace) -> Iterator[str]:
    """The options that shape the model, as they were typed."""
    words = takewhile(lambda word: word != "--", args.words)
    for word in words:
        if word.startswith("--"):
            name = word[2:].partition("=")[0].replace("-", "_")
            whole = "=" in word or isinstance(getattr(args, name, None), bool)
            option = [word] if whole else [word, next(words)]
            yield from option if name not in _OUTPUTS else ()


def _data_provenance(args: argparse.Namespace, table: "Table") -> dict[str, Any]:
    """The `data` and `files` of a `Provenance`, without the folders that they lie in."""
    from helihubot.data.folders import find_files

    paths = [Path(name) for name in args.data]
    # The nearest folder stays where it is the label, or tells two files apart.
    labels = args.label_from == "folder" or all(x.parent.name in table.classes for x in paths)
    depth = 1 + (labels or len({x.name for x in paths}) < len({*paths}))

    def short(path: Path, given: Path) -> str:
        parts = path.parts[max(len(given.parts) - depth, bool(given.anchor)) :]
        return Path(*parts).as_posix()

    # A folder may hold more than was read, such as a model. An archive counts as a folder.
    read = {x for file in table.files for x in (file, *file.parents)}
    found = {x: short(x, given) for given in paths for x in find_files([given])[0] if x in read}
    files = [Entry(name, digest) for file, name in found.items() if (digest := sha256_of(file))]
    if rest := files[_MOST_FILES:]:
        digest = hashlib.sha256("".join(x.value for x in rest).encode()).hexdigest()
        files[_MOST_FILES:] = [Entry(f"{len(rest):,} more", digest)]
    return {"data": tuple(short(x, x) for x in paths), "files": tuple(files)}
