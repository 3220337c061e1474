"""`inspect DATA --report`: one page that draws the takes, and each sensor's spread by class.

Its hundreds of small pictures are SVG paths written here, as Matplotlib is slow at so many.
"""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows, thinned
from helihubot.learn.events.movements import find_movements
from helihubot.learn.inputs.glitches import sound_readings
from helihubot.learn.tasks.events import OTHER
from helihubot.sections import counted
from helihubot.views.data_summary import Marks, data_section, describe_takes, gaps, take_grid
from helihubot.views.report import markup

_MOST_DRAWN, _MOST_LISTED, _MOST_LANES = 400, 2000, 8
_MOST_COLUMNS = 100_000  # Of pixels, in all lanes of all takes. Each costs up to 15 bytes.
_PAGE_PIXELS, _TILE_PIXELS, _LANE_PIXELS, _BAR_PIXELS = 900, 140, 30, 12
_STEPS = 100  # From a lane's bottom to its top.
_PERCENTILES = (0.1, 25, 50, 75, 99.9)
_ROWS_FOR_PERCENTILES = 20_000
_TINTS = {"movements": "#e69f00", "gaps": "#332288", "glitches": "#e0001b"}


class Lane(NamedTuple):
    """A sensor, or a number to estimate."""

    name: str
    readings: NDArray[np.float64]
    # A row of `_PERCENTILES` for each class, without glitches. NaN for a class with no reading.
    spreads: NDArray[np.float64]
    low: float
    high: float

    def steps(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """All pictures share this scale. Halving keeps the span of huge readings finite."""
        span = self.high / 2 - self.low / 2 or 1
        shares = (values.clip(self.low, self.high) / 2 - self.low / 2) / span
        return np.asarray(np.rint(_STEPS * shares))

    def __str__(self) -> str:
        return f"{self.name} ({self.low:.5g} to {self.high:.5g})"


def write_data_report(table: Table, path: str | os.PathLike[str], events: bool) -> None:
    # Data without labels is measured as one class.
    classed = table if table.classes else replace(table, classes=("",), targets=table.targets + 1)
    marks = {"movements": _movements(classed)} if events else {}
    marks |= {"gaps": gaps(table), "glitches": _glitches(classed)}
    lanes, takes = list(_lanes(classed, ~marks["glitches"])), describe_takes(table, marks)
    more = [f"The first {_MOST_LISTED:,}; --json has all."] * (len(takes) > _MOST_LISTED)
    about = "A box holds the middle half of the readings, and its line all but one in 500."
    boxes = _tiles(map(_boxes, lanes), 2 * _TILE_PIXELS)
    parts = [
        markup.section(*data_section(table), *map(markup.block, table.notes)),
        _takes_section(table, takes, lanes, marks),
        markup.section("Spread", [about], markup.legend(table.classes), boxes),
        markup.section("List of takes", [*more, take_grid(takes[:_MOST_LISTED], marks)]),
    ]
    digest = hashlib.sha256("".join(parts).encode()).hexdigest()
    markup.write_page(path, "Data report", parts, f"data {digest}")


def _movements(table: Table) -> NDArray[np.bool_]:
    gestures = np.flatnonzero([label.casefold() != OTHER for label in table.classes])
    found, marked = find_movements(table, gestures).movements, np.zeros(len(table.takes), bool)
    for first, last, take in zip(found.firsts, found.lasts, found.takes, strict=True):
        marked[first : last + 1] |= table.takes[first : last + 1] == take
    return marked


def _glitches(table: Table) -> NDArray[np.bool_]:
    """The rows that training without a window would leave out."""
    usable = complete_rows(table.values) & (table.targets >= 0)
    with suppress(DataError):  # Data that cannot be trained on is worth a look all the more.
        if usable.any():
            return usable & ~sound_readings(table, usable, {}).rows
    return np.zeros_like(usable)


def _lanes(table: Table, sound: NDArray[np.bool_]) -> Iterator[Lane]:
    classes = [table.targets == k for k in range(len(table.classes))]
    samples = [thinned(np.flatnonzero(own & sound), _ROWS_FOR_PERCENTILES) for own in classes]
    columns = [*(() if table.numbers is None else table.numbers.T), *table.values.T]
    for name, column in zip(table.number_names + table.sensors, columns, strict=True):
        present = (x[~np.isnan(x)] for x in (column[rows] for rows in samples))
        filled = (x if len(x) else np.nan for x in present)
        spreads = np.array([np.percentile(x, _PERCENTILES, method="nearest") for x in filled])
        if not np.isnan(spreads).all():
            yield Lane(name, column, spreads, np.nanmin(spreads), np.nanmax(spreads))


def _takes_section(
    table: Table, takes: list[dict[str, Any]], lanes: list[Lane], marks: Marks
) -> str:
    about = ["Each take is drawn from start to end, under the colour of any label."]
    if len(lanes) > _MOST_LANES:
        which = "differ most by class" if table.classes else "come first"
        about.append(f"Of {len(lanes)} columns, these {which}; --sensors picks others.")
        alike = [-np.nanstd(x.steps(x.spreads), axis=0).sum() for x in lanes]
        lanes = [lanes[j] for j in np.sort(np.argsort(alike, kind="stable")[:_MOST_LANES])]
    about.append(f"From the top, on one scale in all takes: {', '.join(map(str, lanes))}.")
    by_class = defaultdict(list)
    order = np.argsort(table.groups, kind="stable")
    for take, end in zip(takes, np.cumsum([x["rows"] for x in takes]).tolist(), strict=True):
        title = "Several labels" if take["labels"][1:] else "".join(take["labels"])
        by_class[title].append((take, end))
    most = _MOST_DRAWN // len(by_class)
    drawn = sum(min(len(own), most) for own in by_class.values())
    # As many pixels as readings, if the page has room for that.
    affordable = _MOST_COLUMNS // (drawn * max(1, len(lanes)))
    pixels = int(min(np.quantile([x["rows"] for x in takes], 0.75), affordable, _PAGE_PIXELS))
    parts = [markup.legend(table.classes, False, **{name: _TINTS[name] for name in marks})]
    for title, own in by_class.items():
        picks = [own[k] for k in np.linspace(0, len(own) - 1, min(len(own), most), dtype=int)]
        count = f"{len(picks):,} of " * (len(own) > most) + counted(len(own), "take")
        parts.append(f"<h3>{markup.text(f'{title}: {count}' if title else count)}</h3>")
        tiles = (
            _take(table, x, order[end - x["rows"] : end], lanes, marks, pixels) for x, end in picks
        )
        parts.append(_tiles(tiles, max(_TILE_PIXELS, pixels)))
    return markup.section("Takes", [" ".join(about)], *parts)


def _take(
    table: Table,
    take: dict[str, Any],
    rows: NDArray[np.intp],
    lanes: list[Lane],
    marks: Marks,
    pixels: int,
) -> str:
    """Each column of pixels spans its least and greatest reading, so no spike is lost."""
    width = min(len(rows), pixels)
    starts, height = np.arange(width) * len(rows) // width, _STEPS * len(lanes) * 6 // 5 + 20
    shapes = []
    for name, marked in marks.items():
        bars = _bars(np.logical_or.reduceat(marked[rows], starts), height)
        shapes += [f'<path d="{bars}" fill="{_TINTS[name]}" opacity=".35"/>'] * bool(bars)
    targets = table.targets[rows[starts]]
    for k in np.unique(targets[targets >= 0]):
        shapes.append(f'<path d="{_bars(targets == k, 14)}" fill="{markup.colour(k)}"/>')
    for number, lane in enumerate(lanes, 1):
        ends = [extreme.reduceat(lane.readings[rows], starts) for extreme in (np.fmin, np.fmax)]
        ys = (_STEPS * number * 6 // 5 + 10 - lane.steps(np.stack(ends, axis=1))).tolist()
        points = (
            f"{x} {a:.0f}" + f" {x} {b:.0f}" * (a != b)
            for x, (a, b) in enumerate(ys)
            if not math.isnan(a)
        )
        shapes.append(
            f'<polyline class="line" transform="translate(.5)" points="{" ".join(points)}"/>'
        )
    length = f"{take['seconds']:.3g} s" if take["seconds"] else counted(take["rows"], "row")
    caption = f"Take {take['take']}, {length}, {os.path.basename(take['file'])}"
    return _tile(caption, shapes, (width, height), _LANE_PIXELS * max(2, len(lanes)))


def _bars(marked: NDArray[np.bool_], height: int) -> str:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).tolist()
    return "".join(f"M{left} 0H{right}V{height}H{left}" for left, right in edges)


def _boxes(lane: Lane) -> str:
    rows = (lane.steps(lane.spreads) + 1).tolist()
    shapes = [
        f'<path fill="{markup.colour(k)}" d="M{least} {10 * k + 4.5}H{most}v1H{least}zM{low - 0.4} '
        f'{10 * k + 1}H{high + 0.4}v8H{low - 0.4}z"/><path class="line" d="M{median} {10 * k}v10"/>'
        for k, (least, low, median, high, most) in enumerate(rows)
        if not math.isnan(least)
    ]
    return _tile(str(lane), shapes, (_STEPS + 2, 10 * len(rows)), _BAR_PIXELS * len(rows))


def _tile(caption: str, shapes: list[str], size: tuple[int, int], pixels_high: int) -> str:
    return (
        f'<figure title="{markup.text(caption)}"><figcaption>{markup.text(caption)}</figcaption>'
        f'<svg viewBox="0 0 {size[0]} {size[1]}" height="{pixels_high}" preserveAspectRatio="none">'
        f"{''.join(shapes)}</svg></figure>"
    )


def _tiles(tiles: Iterable[str], pixels: int) -> str:
    return "\n".join([f'<div class="tiles" style="--width:{pixels}px">', *tiles, "</div>"])
