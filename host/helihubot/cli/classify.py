"""Answers for rows of data: `predict` on the laptop, `classify` on the board, `verify` on both."""

import argparse
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from helihubot.cli.console import say
from helihubot.cli.options import add_data_options, add_name_option, add_port_options, read_data
from helihubot.data.formats.cells import csv_line, escape_formula
from helihubot.text import printable

if TYPE_CHECKING:
    from helihubot.board.link import Answer, Link
    from helihubot.data.table import Table
    from helihubot.model.inference import Answers
    from helihubot.model.model import Model

_DIFFERENCES_SHOWN = 5
_ROWS_AT_ONCE = 65536


def configure_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA", nargs="+", help="files or folders; - is stdin")
    parser.add_argument("--scores", action="store_true", help="append each neuron's net input")
    add_data_options(parser)


def run_predict(args: argparse.Namespace) -> None:
    from helihubot.model.model import load

    model = load(args.model)
    table = read_data(args, model, labelled=False)
    answers = model.answers(table.values, table.takes, scores=args.scores, ended=True)
    if (order := table.file_order) is not None:
        answers = answers.select(order)
    sys.stdout.writelines(_answer_blocks(answers, model, args.scores))


def configure_classify(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", nargs="*", help="files or folders; - (the default) is stdin"
    )
    parser.add_argument("--scores", action="store_true", help="append each neuron's net input")
    parser.add_argument("--model", metavar="MODEL", help="fail unless the board holds this model")
    add_name_option(parser)
    add_port_options(parser)
    add_data_options(parser)


def run_classify(args: argparse.Namespace) -> int:
    from helihubot.board.ports import Port

    checksum = None
    if args.model:
        from helihubot.model.model import load

        checksum = load(args.model).checksum
    args.data = args.data or ["-"]
    with Port(args.port, args.baud) as port:
        from helihubot.board.link import Link
        from helihubot.board.piping import classify_live
        from helihubot.data.live.lines import Pipe

        link = Link(port, checksum, on_notice=say, name=args.name)
        live = False
        # What is there at once is read as `predict` reads it; the rest is answered as it comes.
        pipe = Pipe(sys.stdin.fileno()) if _may_be_live(args) else None
        if pipe and (live := not pipe.becomes_file()):
            answers = classify_live(link, pipe, args.scores, say)
        else:
            table = read_data(args, link.board, labelled=False)
            answers = _classify_takes(link, table, args.scores)
            if table.file_order is not None:
                answers = map(list(answers).__getitem__, table.file_order)
        failed = False
        for answer in answers:
            print(_answer_line(*answer, link.board.classes), flush=live)
            failed |= link.is_error(answer)
    return int(failed)


def _classify_takes(link: "Link", table: "Table", scores: bool) -> Iterator["Answer"]:
    """As `Model.answers` for takes that have ended."""
    from helihubot.board.link import WAIT, reading_line
    from helihubot.model.inference import with_tails, without_tails

    size, hop = link.board.window or (1, 1)
    if hop:  # Only a model of events has none.
        return link.classify(map(reading_line, table.values), scores, table.takes)
    rows = with_tails(table.takes, size)
    given = list(link.classify(map(reading_line, table.values[rows]), scores, table.takes[rows]))
    return (given[k] for k in without_tails(table.takes, size, [x.label == WAIT for x in given]))


def _may_be_live(args: argparse.Namespace) -> bool:
    """An option for reading DATA needs all of it at once."""
    typed = {word.partition("=")[0] for word in args.words if word.startswith("--")}
    if args.data != ["-"] or typed - {"--", "--scores", "--model", "--name", "--port", "--baud"}:
        return False
    return not stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)


def configure_verify(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA", nargs="*", help="readings to replay as well")
    add_name_option(parser)
    add_port_options(parser)
    add_data_options(parser)


def run_verify(args: argparse.Namespace) -> int:
    from helihubot.board.link import Link
    from helihubot.board.ports import Port
    from helihubot.board.verify import differences, probes
    from helihubot.model.model import load

    model = load(args.model)
    batches = {"generated ties and range limits": probes(model)}
    if args.data:
        table = read_data(args, model, labelled=False, rated=False)
        batches["rows of data"] = table.values, table.takes
    different = 0
    with Port(args.port, args.baud) as port:
        link = Link(port, model.checksum, on_notice=say, name=args.name)
        for name, (values, takes) in batches.items():
            say(f"Comparing {len(values):,} {name}...")
            for row, line, laptop, board in differences(link, model, values, takes):
                different += 1
                if different <= _DIFFERENCES_SHOWN:
                    print(f"Number {row + 1:,} of the {name} differs: {line}")
                    print(f"  laptop: {_answer_line(*laptop, model.classes)}")
                    print(f"  board:  {_answer_line(*board, model.classes)}")
    counts = " and ".join(f"{len(values):,} {name}" for name, (values, _) in batches.items())
    if different:
        print(f"Different: {different:,} of {counts} ({link.greeting.kernel} kernel).")
        say("Flash the model again. If that does not help, update the board's MicroPython.")
        return 1
    print(
        f"Exact: every answer and net input of the board's {link.greeting.kernel} kernel equals "
        f"the laptop's, on {counts}."
    )
    return 0


def _answer_line(text: str, scores: Sequence[int], classes: Sequence[str]) -> str:
    """As CSV where net inputs follow."""
    cell = _cell(text) if scores and text in classes else printable(text)
    return ",".join([cell, *map(str, scores)])


def _answer_blocks(answers: "Answers", model: "Model", scores: bool) -> Iterator[str]:
    """`_answer_line` for every row, many lines at a time."""
    import numpy as np

    spell = _cell if scores else printable
    for start in range(0, len(answers.classes), _ROWS_AT_ONCE):
        block = answers.select(slice(start, start + _ROWS_AT_ONCE))
        texts = block.texts(model, spell)
        if scores:
            cells = np.column_stack([texts, block.scores]).ravel().tolist()
            yield ("%s" + ",%d" * block.scores.shape[1] + "\n") * len(texts) % tuple(cells)
        else:
            yield "\n".join(texts.tolist()) + "\n"


def _cell(label: str) -> str:
    return csv_line([escape_formula(printable(label))])
