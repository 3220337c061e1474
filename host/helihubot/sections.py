"""What a summary is made of, and its layout as plain text. The report lays it out as HTML."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from helihubot.text import printable

_GAP = "  "
_PROSE_WIDTH = 78
# A longer name gets a line of its own, if the figures need the room.
_NAME_WIDTH = 24
_BETWEEN_TESTS = re.compile(r"(?<=\d) (?=and .* [≤>] )")  # Of a step unit's condition.


class Grid(NamedTuple):
    """A table whose first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # For each cell after the first column: from -1 (bad, against) to 1 (good, in favour).
    shades: Sequence[Sequence[float]] = ()
    # What a terminal shows instead if this one is too wide.
    narrower: Grid | None = None
    # A line above a narrower grid, on how to read it.
    key: str = ""


class Listing(NamedTuple):
    """Short (name, value) pairs, laid side by side."""

    pairs: Sequence[tuple[str, str]]


class Caution(NamedTuple):
    message: str
    command: str = ""


class Command(NamedTuple):
    """It stays on one line, so that it can be copied."""

    line: str


# A string is a paragraph.
Block = str | Grid | Listing | Caution | Command


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def narrowing(full: Grid, *narrower: Grid) -> Grid:
    """`full`, with the grids that a terminal falls back on in turn."""
    return full._replace(narrower=narrowing(*narrower)) if narrower else full


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def take_name(number: int, labels: Sequence[str]) -> str:
    held = ", ".join(labels) if len(labels) < 3 else f"{len(labels)} classes"
    return f"{number}: {held}" if labels else str(number)


def percent(share: float) -> str:
    """One decimal, but never rounded to all or nothing."""
    text = f"{share:.1%}"
    if 0 < share < 1:
        return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)
    return text


def print_sections(sections: Iterable[Section]) -> None:
    """No name or figure is ever split or cut: one that is wider than the terminal overflows."""
    width = max(1, shutil.get_terminal_size().columns - len(_GAP))
    texts = []
    for title, blocks in sections:
        body = "\n\n".join("\n".join(_lines(block, width)) for block in blocks)
        texts.append(f"{printable(title)}\n{textwrap.indent(body, _GAP)}")
    print("\n\n".join(texts))


def _lines(block: Block, width: int) -> Iterable[str]:
    if isinstance(block, Grid):
        return _grid(block, width)
    if isinstance(block, Listing):
        return _listing(block, width)
    if isinstance(block, Command):
        return [_GAP + printable(block.line)] if block.line else []
    if isinstance(block, Caution):
        return [*_lines(block.message, width), *_lines(Command(block.command), width)]
    width = min(width, _PROSE_WIDTH)
    return textwrap.wrap(printable(block), width, break_long_words=False, break_on_hyphens=False)


def _grid(grid: Grid, width: int) -> Iterator[str]:
    """Columns that do not fit go on below, beside the names again."""
    names, *columns = (list(map(printable, x)) for x in zip(grid.header, *grid.rows, strict=True))
    name_width = _widest(names)
    parts: list[list[str]] = []
    for column in columns:
        most = _widest(column)
        cells = [_GAP + _padding(cell, most) + cell for cell in column]
        if parts and cell_len(parts[-1][0] + cells[0]) <= width - min(name_width, _NAME_WIDTH):
            parts[-1] = [start + cell for start, cell in zip(parts[-1], cells, strict=True)]
        else:
            parts.append(cells)
    if len(parts) > 1 and grid.narrower:
        yield from _grid(grid.narrower, width)
        return
    if grid.key:
        yield from (*_lines(grid.key, width), "")
    for number, part in enumerate(parts):
        if number:
            yield ""
        room = min(name_width, width - cell_len(part[0]))
        for name, figures in zip(names, part, strict=True):
            *above, beside = [name] if cell_len(name) <= room else _name_lines(name, room)
            yield from above
            yield (beside + _padding(beside, room) + figures).rstrip()


def _name_lines(name: str, room: int) -> list[str]:
    """A long name as lines, of which the last leaves room for the figures."""
    first, *others = _BETWEEN_TESTS.split(name)
    lines = [first, *(_GAP + test for test in others)]
    return lines if cell_len(lines[-1]) <= room else [*lines, ""]


def _listing(listing: Listing, width: int) -> Iterator[str]:
    """As many pairs side by side as fit. If not even one does, each value goes below its name."""
    pairs = [(printable(name), printable(value)) for name, value in listing.pairs]
    name_width = _widest(name for name, _ in pairs)
    cells = [name + _padding(name, name_width) + _GAP + value for name, value in pairs]
    step = _widest(cells) + 2 * len(_GAP)
    if across := (width + 2 * len(_GAP)) // step:
        for start in range(0, len(cells), across):
            yield "".join(x + _padding(x, step) for x in cells[start : start + across]).rstrip()
        return
    for name, value in pairs:
        yield name
        yield from (_GAP + line for line in _lines(value, max(1, width - len(_GAP))))


def _widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)


def _padding(text: str, width: int) -> str:
    return " " * (width - cell_len(text))
