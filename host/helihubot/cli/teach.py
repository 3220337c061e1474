"""helihubot teach DATA..."""

import argparse
from typing import TYPE_CHECKING

from helihubot.cli.console import Progress, say
from helihubot.cli.options import add_data_options, add_name_option, add_port_options, read_data
from helihubot.errors import DataError, UsageError

if TYPE_CHECKING:
    from helihubot.board.link import Link
    from helihubot.data.table import Table

_MOST_ROWS_SCORED = 20_000  # Scoring sends every row twice more.
_UNSOUND = "lacks a reading, or has one past a stated --range, or one that may be a glitch"


def configure_teach(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="*", help="files or folders, with labels")
    parser.add_argument(
        "--forget", action="store_true", help="first return to the model that was flashed"
    )
    add_name_option(parser)
    add_port_options(parser)
    add_data_options(parser)


def run_teach(args: argparse.Namespace) -> None:
    from helihubot.board.link import Link
    from helihubot.board.ports import Port
    from helihubot.board.teaching import NO_HELP, RemoteTeacher

    if not (args.data or args.forget):
        raise UsageError("name the labelled DATA to teach, or give --forget.")
    with Port(args.port, args.baud) as port:
        link = Link(port, on_notice=say, name=args.name)
        teacher = RemoteTeacher(link)
        table = _lesson(args, link) if args.data else None
        if args.forget:
            teacher.forget()
            print("The board has forgotten its lessons.")
        if table is None:
            return
        before = _accuracy(link, table)
        labelled = table.targets >= 0
        stretches = (table.takes + (~labelled).cumsum())[labelled]
        labels = (table.classes[target] for target in table.targets[labelled])
        with Progress() as progress:
            progress.show("Showing the rows")
            shown = teacher.show(zip(table.values[labelled], labels, stretches, strict=True))
            if not shown:
                raise DataError(f"no row is sound: each {_UNSOUND}. Check the sensors.")
            progress.show("The board is learning")
            teacher.learn()
        if refused := labelled.sum() - shown:
            say(f"Left out {refused:,} rows: each {_UNSOUND}.")
        learned = f"The board has learned from {shown:,} rows, and keeps that after a reset."
        print(learned if teacher.helped() else NO_HELP)
        if before:
            print(f"Right on those rows: {before} before, {_accuracy(link, table)} now.")


def _lesson(args: argparse.Namespace, link: "Link") -> "Table":
    import numpy as np

    from helihubot.learn.arrays import runs_of
    from helihubot.model.lessons import no_such_class

    board = link.board
    table = read_data(args, board)
    present = (table.classes[k] for k in np.unique(table.targets) if k >= 0)
    if strange := [label for label in present if label not in board.labels]:
        raise DataError(no_such_class(strange, board.labels))
    starts, lengths = runs_of(table.targets, table.takes)
    if lengths[table.targets[starts] >= 0].max(initial=0) < board.span:
        raise DataError(
            f"the model's window is {board.span} readings, and no take holds so many of one "
            "class. Record longer takes."
        )
    return table


def _accuracy(link: "Link", table: "Table") -> str | None:
    from helihubot.board.link import WAIT, reading_line
    from helihubot.sections import percent

    if len(table.values) > _MOST_ROWS_SCORED:
        return None
    answers = link.classify(map(reading_line, table.values), takes=table.takes)
    right = [
        answer.label == table.classes[target]
        for answer, target in zip(answers, table.targets, strict=True)
        if target >= 0 and answer.label != WAIT
    ]
    return percent(sum(right) / len(right)) if right else None
