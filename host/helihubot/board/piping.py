"""Classifies lines on the board as they come down a pipe or from the keyboard."""

import math
from collections.abc import Callable, Iterator, Sequence

from helihubot.board.channel import Description
from helihubot.board.link import Answer, Link, reading_line
from helihubot.data.formats.cells import is_missing, number, quoted
from helihubot.data.formats.text_fields import split_line
from helihubot.data.formats.text_rows import ParsedLine, PipeParser
from helihubot.data.live.lines import Pipe
from helihubot.data.names import columns_for, match_names
from helihubot.errors import DataError

_MOST_PENDING = 64
# On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
_TICK_S = 0.2


def classify_live(
    link: Link, pipe: Pipe, scores: bool, on_notice: Callable[[str], object]
) -> Iterator[Answer]:
    """An answer for each line of readings. Text is passed over, and ends a take."""
    parser, sensors = PipeParser(link.board.sensors), link.board.sensors
    take: object = None
    usual: ParsedLine | None = None
    while True:
        wait_s = 0 if link.pending else _TICK_S
        try:
            line = pipe.line(wait_s) if link.pending < _MOST_PENDING else None
        except EOFError:
            break
        if line is None:
            yield from link.receive(0.005) if link.pending else ()
            continue
        try:
            reading = parser.parse(line)
            _refuse_second_kind(line, reading, usual, sensors)
        except DataError:
            yield from link.classify([])
            raise
        if _is_lost_row(line, reading, usual, link.board):
            link.send(reading_line([math.nan] * len(sensors)), scores=scores)
            take = take if reading else None
            continue
        try:
            if not reading:
                raise DataError("it holds no readings.")
            values = _in_board_order(reading, link.board)
        except DataError as error:
            take = None
            if line.strip():
                on_notice(f"Passed over {line.strip()[:60]!r}: {error}")
            continue
        before, take = take, dict(zip(reading.names, reading.cells, strict=True)).get("take", "")
        link.send(reading_line(values), scores=scores, starts_take=take != before)
        usual = reading if len(values) == len(sensors) else usual
    yield from link.classify([])


def _refuse_second_kind(
    line: str, reading: ParsedLine | None, usual: ParsedLine | None, sensors: Sequence[str]
) -> None:
    """Bare values were answered, and now it turns out that the model's sensors come by name."""
    if not (reading and usual and reading.named) or usual.named:
        return
    if len(reading.cells) != len(usual.cells) and None not in match_names(sensors, reading.names):
        raise DataError(
            f"there are two kinds of line, {quoted(','.join(usual.cells))} and {quoted(line)}, so "
            "the answers so far may be wrong. Give the readings as a file, or only one kind."
        )


def _is_lost_row(
    line: str, reading: ParsedLine | None, usual: ParsedLine | None, board: Description
) -> bool:
    """Whether this is a row all the same: bare separators, or a piece of the `usual` reading."""
    if reading is None:
        cells = split_line(line).cells
        return len(cells) >= len(board.sensors) and all(map(is_missing, cells))
    if usual is None or len(reading.cells) >= len(usual.cells):
        return False
    if not reading.named:
        return usual.named or len(reading.cells) < len(board.sensors)
    return not set(reading.names).isdisjoint(usual.names) and None in match_names(
        board.sensors, reading.names
    )


def _in_board_order(reading: ParsedLine, board: Description) -> list[float]:
    """Bare values that do not fit the model go as they are, and the board says what is wrong."""
    values = reading.values
    if reading.named:
        return [values[j] for j in columns_for(board.sensors, reading.names)]
    numeric_labels = [float(value) for value in map(number, board.labels) if value]
    labelled = len(values) == len(board.sensors) + 1 and values[-1] in numeric_labels
    return values[:-1] if labelled else values
