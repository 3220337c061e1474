"""Lays sections out as HTML. All text passes through `text`, so none of it becomes markup."""

import html
import os
import re
from base64 import b64encode
from collections.abc import Iterable
from importlib.resources import files

from helihubot.files import write_file
from helihubot.sections import Block, Caution, Command, Grid, Listing
from helihubot.text import printable

# The browser itself then refuses scripts and the network.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FOR, _AGAINST = "0 114 178", "213 94 0"
_DARKEST_SHADE = 0.45
# Okabe and Ito's colours, which the colour-blind can tell apart, with a darker yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#99891c")
UNKNOWN_COLOUR = "#808080"
_MARKERS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"))
# A page of ours, which may be replaced, is known by its ending.
is_report = re.compile(
    rb"<footer>helihubot \w+ [0-9a-f]{64}</footer>\s*</body>\s*</html>\s*\Z"
).search


def text(words: str) -> str:
    return html.escape(printable(words))


def write_page(path: str | os.PathLike[str], title: str, parts: Iterable[str], of: str) -> None:
    """`of` is what the page shows, as a word and a SHA-256."""
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    page = "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{text(title)}</title>\n<style>\n{style}</style>\n</head>",
            f"<body>\n<h1>{text(title)}</h1>",
            *parts,
            f"<footer>helihubot {text(of)}</footer>\n</body>\n</html>\n",
        ]
    )
    write_file(path, page.encode(), is_report)


def section(title: str, blocks: Iterable[Block], *markup: str) -> str:
    """The blocks, and then any ready `markup`."""
    parts = [f"<h2>{text(title)}</h2>", *map(block, blocks), *markup]
    return "\n".join(["<section>", *parts, "</section>"])


def block(content: Block) -> str:
    if isinstance(content, Grid):
        return _grid(content)
    if isinstance(content, Listing):
        pairs = (f"<div><dt>{text(a)}</dt><dd>{text(b)}</dd></div>" for a, b in content.pairs)
        return f"<dl>{''.join(pairs)}</dl>"
    if isinstance(content, Command):
        return f"<pre>{text(content.line)}</pre>" if content.line else ""
    if isinstance(content, Caution):
        command = block(Command(content.command))
        return f'<div class="caution"><p>{text(content.message)}</p>{command}</div>'
    return f"<p>{text(content)}</p>"


def figure(svg: bytes, across: str, up: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    description = f"{up} against {across}"
    return (
        f'<figure><span class="up">{text(up)}</span><img alt="{text(description)}" src="{source}">'
        f'<span class="across">{text(across)}</span></figure>'
    )


def colour(target: int) -> str:
    return COLOURS[target % len(COLOURS)]


def marker(target: int) -> tuple[str, str]:
    """Matplotlib's name and the character. No two classes share both colour and marker."""
    return _MARKERS[(target + target // len(COLOURS)) % len(_MARKERS)]


def legend(labels: Iterable[str], numbered: bool = False, **more: str) -> str:
    """The classes' colours and markers, and `more` colours by their meaning."""
    entries = [
        (colour(k), marker(k)[1], f"{k + 1}: {label}" if numbered else label)
        for k, label in enumerate(labels)
    ]
    items = (
        f'<li><i style="color:{ink};background:{ink}40">{sign}</i>{text(label)}</li>'
        for ink, sign, label in [*entries, *((ink, "", name) for name, ink in more.items())]
    )
    return f'<ul class="legend">{"".join(items)}</ul>'


def _grid(grid: Grid) -> str:
    header = "".join(f'<th scope="col"><span>{text(x)}</span></th>' for x in grid.header)
    lines = []
    for number, (name, *cells) in enumerate(grid.rows):
        shades = grid.shades[number] if grid.shades else [0.0] * len(cells)
        row = "".join(map(_cell, cells, shades))
        lines.append(f'<tr><th scope="row">{text(name)}</th>{row}</tr>')
    kind = "grid dense" if len(grid.header) > 10 else "grid"
    return "\n".join(
        [
            f'<div class="{kind}" tabindex="0"><table><thead><tr>{header}</tr></thead><tbody>',
            *lines,
            "</tbody></table></div>",
        ]
    )


def _cell(content: str, shade: float) -> str:
    if content == "0":
        return '<td class="nil">0</td>'
    if not shade:
        return f"<td>{text(content)}</td>"
    opacity = _DARKEST_SHADE * abs(shade) ** 0.5  # The root keeps a few mistakes visible.
    tint = f"rgb({_FOR if shade > 0 else _AGAINST}/{opacity:.2f})"
    return f'<td style="background:{tint}">{text(content)}</td>'
