"""What a summary is made of. The terminal and the report's page each lay these out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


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


# A string is a paragraph.
Block = str | Grid | Listing | Caution


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def narrowing(full: Grid, *narrower: Grid) -> Grid:
    """`full`, with the grids that a terminal falls back on in turn."""
    return full._replace(narrower=narrowing(*narrower)) if narrower else full


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """One decimal, but never rounded to all or nothing."""
    text = f"{share:.1%}"
    if 0 < share < 1:
        return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)
    return text
