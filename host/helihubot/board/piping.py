"""Classifies lines on the board as they come down a pipe."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO

from helihubot.board.channel import Description
from helihubot.board.frames import reading_line
from helihubot.board.link import Answer, Link
from helihubot.data.live import LineParser, Reading, columns_for

_READ_AHEAD = 64
_LONGEST_LINE = 2**16


def classify_live(
    link: Link, source: BinaryIO, scores: bool, on_notice: Callable[[str], object]
) -> Iterator[Answer]:
    """An answer for each line of readings. Any other line is passed over, and ends a take."""
    lines: queue.Queue[bytes] = queue.Queue(_READ_AHEAD)
    threading.Thread(target=_read, args=(source, lines), daemon=True).start()
    parser = LineParser()
    starts_take = True
    while True:
        if link.pending and (lines.empty() or link.pending >= _READ_AHEAD):
            yield from link.receive(0.005)
            continue
        try:
            # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
            line = lines.get(timeout=0.2).decode("utf-8-sig", "replace")
        except queue.Empty:
            continue
        if not line:
            break
        if reading := parser.parse(line.rstrip("\r\n")):
            values = _in_board_order(reading, link.board)
            link.send(reading_line(values), scores=scores, starts_take=starts_take)
        elif line.strip():
            on_notice(f"No readings in: {line.strip()[:80]}")
        starts_take = reading is None
    yield from link.classify([])


def _read(source: BinaryIO, lines: "queue.Queue[bytes]") -> None:
    while line := source.readline(_LONGEST_LINE):
        lines.put(line)
    lines.put(b"")


def _in_board_order(reading: Reading, board: Description) -> list[float]:
    """Bare values that do not fit the model go as they are, and the board says what is wrong."""
    values = reading.values
    if reading.named:
        return [values[j] for j in columns_for(board.sensors, reading.names)]
    labelled = len(values) == len(board.sensors) + 1 and reading.cells[-1] in board.labels
    return values[:-1] if labelled else values
