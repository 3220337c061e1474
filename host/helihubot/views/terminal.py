"""Prints sections as plain text, without Rich's console, whose import would slow `train`."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from helihubot.text import printable
from helihubot.views.sections import Block, Caution, Grid, Listing, Section

_INDENT = "  "
_GAP = "  "
_PROSE_WIDTH = 78
_LEAST_NAME_WIDTH = 24


def print_sections(sections: Iterable[Section]) -> None:
    width = max(40, shutil.get_terminal_size().columns) - len(_INDENT)
    print("\n\n".join(_section(section, width) for section in sections))


def _section(section: Section, width: int) -> str:
    blocks = ("\n".join(_lines(block, width)) for block in section.blocks)
    return f"{section.title}\n" + textwrap.indent("\n\n".join(blocks), _INDENT)


def _lines(block: Block, width: int) -> Iterable[str]:
    if isinstance(block, Grid):
        return _grid(block, width)
    if isinstance(block, Listing):
        return _listing(block, width)
    prose_width = min(width, _PROSE_WIDTH)
    if isinstance(block, Caution):
        # A command stays on one line, so that it can be copied.
        command = [_INDENT + printable(block.command)] if block.command else []
        return [*_wrap(printable(block.message), prose_width), *command]
    return _wrap(printable(block), prose_width)


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    lines = textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False)
    return lines or [""]


def _grid(grid: Grid, width: int) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in (grid.header, *grid.rows)]
    name_width, *widths = _widths(rows)
    room = width - sum(widths) - len(_GAP) * len(widths)
    if room < min(name_width, _LEAST_NAME_WIDTH) and grid.narrower:
        yield from _grid(grid.narrower, width)
        return
    name_width = min(name_width, max(room, _LEAST_NAME_WIDTH))
    if grid.key:
        yield from _wrap(printable(grid.key), min(width, _PROSE_WIDTH))
        yield ""
    for name, *cells in rows:
        first, *rest = _fold(name, name_width)
        figures = (_padding(cell, size) + cell for cell, size in zip(cells, widths, strict=True))
        yield _GAP.join([first + _padding(first, name_width), *figures]).rstrip()
        yield from rest


def _fold(name: str, width: int) -> list[str]:
    """Break a long name, and a unit's condition between its tests."""
    if cell_len(name) <= width:
        return [name]
    first, *rest = name.split(" and ")
    parts = [first, *(f"{_INDENT}and {test}" for test in rest)]
    lines = [parts[0]]
    for part in parts[1:]:
        if cell_len(joined := f"{lines[-1]} {part.lstrip()}") <= width:
            lines[-1] = joined
        else:
            lines.append(part)
    return [piece for line in lines for piece in _wrap(line, width, _INDENT)]


def _listing(listing: Listing, width: int) -> Iterator[str]:
    pairs = [(printable(name), printable(value)) for name, value in listing.pairs]
    name_width, value_width = _widths(pairs)
    name_width = min(name_width, width - value_width - len(_GAP))
    cells = [name + _padding(name, name_width) + _GAP + value for name, value in pairs]
    cell_width = max(map(cell_len, cells)) + 2 * len(_GAP)
    across = max(1, (width + 2 * len(_GAP)) // cell_width)
    for start in range(0, len(cells), across):
        yield "".join(x + _padding(x, cell_width) for x in cells[start : start + across]).rstrip()


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _padding(text: str, width: int) -> str:
    return " " * (width - cell_len(text))
