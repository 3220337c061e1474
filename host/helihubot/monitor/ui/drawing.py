"""Colours, fitted text, and pictures made of characters: Braille curves, bars, large letters."""

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from helihubot.board.link import UNKNOWN
from helihubot.text import printable

Axis = tuple[float, float]

INK = "#10141c"
DIM = "#8792a8"
FAINT = "#3b4458"
GOOD = "#7ddb8f"
WARNING = "#f2c462"
ALARM = "#ff6b6b"  # Kept for `unknown` and faults, so no class is red.
CURVE = "#a5d6ff"
STRIPE = "#171d29"
_CLASSES = ("#7ddb8f", "#62b8ff", "#f2c462", "#c79bff", "#5fe0d8", "#ff9fd0", "#d4e06a", "#e0b08a")

DOTS_ACROSS, DOTS_DOWN = 2, 4
_BLANK_BRAILLE = 0x2800
_BRAILLE_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])

# Five pixels high. Each digit is a column of pixels in base 32, with the top one as its lowest bit.
_GLYPHS = (
    "u5u vla ehh vhe vlh v51 eht v4v hvh 8gf v4r vgg v242v v24v ehhe v52 eh9m v5q il9 1v1 "
    "vgv fgf v848v r4r 3s3 plj vhv ivg tln hlv 74v nlt vlt 11v vlv nlv 44 ggg g 4e4 0"
)
_FONT = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+ ", _GLYPHS.split(), strict=True))


def class_colour(label: str, classes: tuple[str, ...], otherwise: str = DIM) -> str:
    if label in classes:
        return _CLASSES[classes.index(label) % len(_CLASSES)]
    return ALARM if label == UNKNOWN else otherwise


def fitted(text: str, cells: int, style: str = "") -> Text:
    """Exactly `cells` wide, and never read as markup or as a terminal's command."""
    line = Text(printable(text), style)
    line.truncate(max(cells, 1), overflow="ellipsis", pad=True)
    return line


def number(value: float, cells: int) -> str:
    """As many digits as fit."""
    if np.isnan(value):
        return "none"
    spellings = (f"{value:.{digits}g}" for digits in range(cells, 0, -1))
    return next((text for text in spellings if len(text) <= cells), f"{value:.0g}")


def braille(dots: NDArray[np.bool_]) -> list[str]:
    rows, columns = dots.shape[0] // DOTS_DOWN, dots.shape[1] // DOTS_ACROSS
    cells = dots.reshape(rows, DOTS_DOWN, columns, DOTS_ACROSS)
    codes = (cells * _BRAILLE_BITS[:, None, :]).sum(axis=(1, 3))
    codes = np.where(codes, _BLANK_BRAILLE + codes, ord(" "))
    return ["".join(map(chr, row)) for row in codes.tolist()]


def curve(trace: NDArray[np.float64], axis: Axis, rows: int, longest_gap: float) -> list[str]:
    """Draw lows and highs, joined across up to `longest_gap` empty columns. The axis clips them."""
    height, columns = rows * DOTS_DOWN, np.arange(trace.shape[1])
    if not len(filled := np.flatnonzero(~np.isnan(trace[0]))):
        return [" " * (len(columns) // DOTS_ACROSS)] * rows
    # Halved, so that no difference overflows. A flat curve lies in the middle.
    (low, high), values = np.divide(axis, 2), np.clip(trace[:, filled], *axis) / 2
    shares = (high - values) / (high - low) if high > low else np.full(values.shape, 0.5)
    bottoms, tops = np.rint([np.interp(columns, filled, x * (height - 1)) for x in shares])
    # Stretch each column to touch the one before.
    tops[1:], bottoms[1:] = (
        np.minimum(tops[1:], bottoms[:-1] + 1),
        np.maximum(bottoms[1:], tops[:-1] - 1),
    )
    after = filled[np.minimum(np.searchsorted(filled, columns), len(filled) - 1)]
    before = filled[np.maximum(np.searchsorted(filled, columns, "right") - 1, 0)]
    drawn = (before <= columns) & (columns <= after) & (after - before <= longest_gap)
    down = np.arange(height)[:, None]
    return braille((tops <= down) & (down <= bottoms) & drawn)


def bar(share: float, reach: int) -> tuple[str, str]:
    """The two sides of a bar that starts between them. `share` runs from -1 to 1."""
    whole, half = divmod(max(1, round(abs(share) * reach * 2)) if share else 0, 2)
    if share < 0:
        return ("╺" * half + "━" * whole).rjust(reach), " " * reach
    return " " * reach, ("━" * whole + "╸" * half).ljust(reach)


def large(text: str) -> list[str] | None:
    """Three lines that spell `text` in capitals, or None if the font lacks one of them."""
    if any(letter not in _FONT for letter in text.upper()):
        return None
    columns = [int(digit, 32) << 1 for digit in "0".join(_FONT[letter] for letter in text.upper())]
    return ["".join(" ▀▄█"[column >> shift & 3] for column in columns) for shift in (0, 2, 4)]
