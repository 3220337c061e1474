"""Readings from a board: `record` captures those that it prints, `pull` those that it logged."""

import argparse
import math
import sys
import time
from pathlib import Path

from helihubot.board.ports import Port
from helihubot.board.repl import Repl, exception_on
from helihubot.cli.console import Progress, on_stop, say
from helihubot.cli.options import add_port_options, name_list, positive_float, positive_int
from helihubot.data.formats.cells import quoted
from helihubot.data.live.capture import Capture
from helihubot.data.live.lines import Listener
from helihubot.data.live.recording import takes_by_class, undo_take
from helihubot.data.names import listing
from helihubot.errors import BoardError, UsageError
from helihubot.learn.events.movements import count_movements
from helihubot.limits import MAX_CLASSES
from helihubot.sections import counted

_TICK_S = 0.1
_HINT_AFTER_S = 3
# At a terminal someone may be about to press the board's button. A script must not wait for ever.
_SCRIPT_PATIENCE_S = 10
_ADVISED_TAKES = 3


def configure_record(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", required=True, help="the CSV file to append to")
    add("--label", metavar="NAME", help="the class of the readings in this take")
    add(
        "--estimate",
        metavar="COLUMN",
        action="append",
        default=[],
        help="in place of a label, a number that the board prints beside its readings",
    )
    add(
        "--seconds", metavar="N", type=positive_float, help="stop N seconds after the first reading"
    )
    add("--rows", metavar="N", type=positive_int, help="stop after N readings (default: at Ctrl-C)")
    add("--names", metavar="A,B", type=name_list, default=(), help="names for bare values")
    add("--person", metavar="NAME", default="", help="who is recorded; training holds people out")
    add("--restart", action="store_true", help="first restart the board's main.py; it may drive")
    add("--undo", action="store_true", help="take back the file's last take, and record nothing")
    add_port_options(parser)


def run_record(args: argparse.Namespace) -> None:
    if args.undo:
        take = undo_take(args.output)
        say(f"Removed take {take.number} from {args.output}: {take.rows:,} rows of {take.label}.")
        _say_takes(args.output)
        return
    if args.label is None and not args.estimate:
        raise UsageError("say what these readings are with --label NAME, or give --estimate.")
    args.label = args.label or "+".join(args.estimate)
    capture = Capture(args.output, args.label, args.names, args.rows, args.person)
    try:
        with capture, Port(args.port, args.baud) as port:
            listener = Listener(port, Repl(port).restart() if args.restart else None)
            _listen(listener, capture, args.seconds, port)
    finally:
        if capture.recording and capture.rows:
            others = capture.lines_seen - capture.rows
            say(
                f"Saved take {capture.recording.take} to {args.output}: {_progress(capture)} of "
                f"{args.label}, with the sensors {listing(capture.recording.sensors)}."
                + (f" It has {made} between pauses." if (made := _movements(capture)) else "")
                + (f" Lines that were no such reading: {others:,}." if others else "")
            )
            if capture.other_line:
                say(f"Not stored, since its sensors are others: {quoted(capture.other_line)}.")
            if capture.unread:
                say(f"Not stored, since it is no number: {quoted(capture.unread)} within a line.")
            if dead := [f"{name} in {count:,}" for name, count in capture.missing.items()]:
                say(f"Rows with no reading, which training leaves out: {listing(dead)}.")
            _say_takes(args.output)
    if not capture.rows or exception_on(port):
        raise BoardError(_why_nothing(listener, capture, port))
    if capture.recording and (absent := {*args.estimate} - {*capture.recording.sensors}):
        raise UsageError(
            f"the take has no column {listing(sorted(absent))}. Take it back with --undo, and "
            "make the board print that number, or name it with --names."
        )


def _say_takes(path: str) -> None:
    if not (takes := takes_by_class(path)):
        return
    counts = listing([f"{label} {count:,}" for label, count in takes.items()], MAX_CLASSES)
    advice = f" Record at least {_ADVISED_TAKES} of each class, moving the robot in between."
    say(f"Takes in {path}: {counts}." + advice * (min(takes.values()) < _ADVISED_TAKES))


def _listen(listener: Listener, capture: Capture, seconds: float | None, port: Port) -> None:
    at_terminal = sys.stderr.isatty()
    started = time.monotonic()
    # Until the first reading, `started` is when the wait began.
    patience_s = seconds or (math.inf if at_terminal else _SCRIPT_PATIENCE_S)
    limit_s, hinted, waiting = max(patience_s, _HINT_AFTER_S), False, True
    stops: list[bool] = []
    # Ctrl-C only asks to stop: an exception could strike between reading a row and writing it.
    on_stop(lambda: stops.append(True))
    say(f"Listening to {port.name}. Ctrl-C ends the take.")
    with Progress() as progress:
        while not stops and not capture.is_full and time.monotonic() - started < limit_s:
            capture.feed(listener.lines(_TICK_S))
            if exception_on(port):
                break
            now = time.monotonic()
            if waiting and capture.rows:
                waiting, started, limit_s = False, now, seconds or math.inf
            elif waiting and not hinted and _HINT_AFTER_S < now - started < limit_s:
                hinted = True
                say(f"Still waiting: {_why_nothing(listener, capture, port)}")
            elif capture.rows and at_terminal:
                progress.show(", ".join(filter(None, [_progress(capture), _movements(capture)])))
        if stops:
            capture.feed(listener.lines(0))


def _progress(capture: Capture) -> str:
    rate = f" at {capture.rate_hz:,.1f} Hz" if capture.rate_hz else ""
    return counted(capture.rows, "row") + rate


def _movements(capture: Capture) -> str:
    """Nothing for a take that is not of movements with pauses."""
    if not (capture.values and capture.recording):
        return ""
    count = count_movements(capture.values, len(capture.recording.sensors), capture.rate_hz)
    return counted(count, "movement") if count else ""


def _why_nothing(listener: Listener, capture: Capture, port: Port) -> str:
    if traceback := exception_on(port):
        return f"the board's program has raised. Mend the cause, and add --restart.\n{traceback}"
    if not listener.bytes_seen:
        return (
            f"{port.name} is silent. If an editor such as Thonny left the board's program stopped, "
            "close the editor and add --restart."
        )
    if "\ufffd" in capture.last_text or not capture.lines_seen:
        return f"{port.name} sends no readable lines. Check --baud, and end each with a newline."
    return (
        f"{port.name} prints no readings; its last text was {capture.last_text[:100]!r}. "
        "Make the board print one line of numbers a reading, such as 512,300."
    )


def configure_pull(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="folder to write to")
    add("--clear", action="store_true", help="delete the board's log once it is saved")
    add_port_options(parser)


def run_pull(args: argparse.Namespace) -> None:
    from helihubot.board.pull.pulling import pull

    with Port(args.port, args.baud) as port:
        say(f"Reading the board on {port.name} ...")
        pull(port, args.output, clear=args.clear, notify=say)
