"""A scrolling strip for each sensor, above the timeline of answers on the same time axis."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from rich.text import Text

from helihubot.monitor.events import titled
from helihubot.monitor.ui import drawing
from helihubot.monitor.ui.drawing import ALARM, CURVE, DIM, FAINT, INK, STRIPE, fitted, number
from helihubot.monitor.ui.history import LONGEST_GAP_SECONDS, Floats, History, heights
from helihubot.monitor.ui.panels import Panel

Axis = tuple[float, float]

_AXIS_CELLS = 7
_CORNER_CELLS = 2
_LEGIBLE_CELLS = 10


class Plots(Panel):
    def __init__(self, axis: Axis | None = None) -> None:
        super().__init__()
        self.seconds, self.ago = 15, 0.0
        self.paused: dict[str, History] | None = None
        self.fixed = axis is not None
        self.chosen: set[str] = set()
        self.shown: list[str] = []
        self.strips: dict[str, tuple[History, int]] = {}  # Each with its place among the curves.
        self._given_axis = axis
        self._axes: dict[str, Axis] = {}

    def show(self, models: dict[str, History]) -> None:
        if not (models := self.paused or models):
            hint = "No readings yet.\nA board that only answers needs --source."
            self.draw([Text(hint, DIM)], "Sensors")
            return
        self.strips = {
            titled(model if len(models) > 1 else "", name): (history, j)
            for model, history in models.items()
            for j, name in enumerate(history.curves)
        }
        width, height = self.size.width, max(self.size.height - len(models), 1)
        # Where not all fit, each model gets its share.
        firsts = sorted(self.strips, key=lambda name: self.strips[name][1])[: max(height // 2, 1)]
        wanted = self.chosen & self.strips.keys() or firsts
        self.shown = [name for name in self.strips if name in wanted][:height]
        rows, spare = divmod(height, len(self.shown))
        name_cells = min(max(_AXIS_CELLS, *map(len, self.shown)), width // 4) + 1
        columns = max(width - name_cells - _AXIS_CELLS - 1, 1)
        # Columns are tied to the clock, not to the right edge: a plot scrolls without shimmering.
        end, step = max(x.end for x in models.values()) - self.ago, self.seconds / columns
        dots = np.linspace(1 - columns, 1, columns * drawing.DOTS_ACROSS + 1)
        edges = (end // step + dots) * step

        lines = []
        for place, name in enumerate(self.shown):
            strip = self._strip(name, name_cells, rows + (place < spare), edges)
            lines += [Text(style=f"on {STRIPE}" if place % 2 else "") + line for line in strip]
        for model, history in models.items():
            if history.answer:
                labels = history.timeline(edges[:: drawing.DOTS_ACROSS])
                caption = fitted(model or "answers", width - columns, DIM)
                lines.append(Text.assemble(caption, *_runs(labels, history.answer.classes)))
        self.draw(lines, self._title(len(self.strips)), self._time_axis(columns - _CORNER_CELLS))

    def _strip(self, name: str, name_cells: int, rows: int, edges: Floats) -> Iterator[Text]:
        """Left of the curve stand the sensor's name, its reading, and the ends of its axis."""
        history, j = self.strips[name]
        low, high = axis = self._axis(name, trace := history.trace(j, edges))
        dots = drawing.curve(trace, axis, rows, LONGEST_GAP_SECONDS / (edges[1] - edges[0]) + 1)
        colour = ALARM if history.answer and history.answer.outside == history.curves[j] else CURVE
        newest = heights(history.reading, history.answer)[j]
        value = "" if self.paused else number(newest, _AXIS_CELLS)
        captions = {0: (name, colour), 1: (value, "bold")}
        top, bottom = (number(x, _AXIS_CELLS) for x in (high, low))
        ticks = {0: f"{top}┌", rows - 1: f"{bottom}└"} if rows > 1 else {0: f"{value}["}
        for row, line in enumerate(dots):
            caption, style = captions.get(row, ("", ""))
            tick = ticks.get(row, "│").rjust(_AXIS_CELLS + 1)
            yield Text.assemble(fitted(caption, name_cells, style), (tick, DIM), (line, colour))

    def _axis(self, name: str, trace: Floats) -> Axis:
        if self.fixed and self._given_axis:
            return self._given_axis
        if not (self.fixed and name in self._axes) and not np.isnan(trace).all():
            self._axes[name] = float(np.nanmin(trace)), float(np.nanmax(trace))
        return self._axes.get(name, (0, 1))

    def _time_axis(self, columns: int) -> Text:
        oldest, middle = (f"-{self.ago + self.seconds * share:g} s" for share in (1, 0.5))
        newest = f"-{self.ago:g} s" if self.ago else "0 s" if self.paused else "now"
        rule = "─" * max(columns - len(oldest + middle + newest) - 4, 0)
        left, right = (f" {rule[: len(rule) // 2]} ", FAINT), (f" {rule[len(rule) // 2 :]} ", FAINT)
        return Text.assemble(oldest, left, middle, right, newest)

    def _title(self, sensors: int) -> str:
        parts = [
            "Sensors" if len(self.shown) == sensors else f"{len(self.shown)} of {sensors} sensors",
            "fixed axes" if self.fixed else "",
            "PAUSED (← → scroll)" if self.paused else "",
        ]
        return " · ".join(filter(None, parts))


def _runs(labels: list[str], classes: tuple[str, ...]) -> Iterator[Text]:
    """Each run of one answer in its colour, with its name or its initial."""
    for label, run in groupby(labels):
        cells = len(list(run))
        name = label if cells > min(len(label), _LEGIBLE_CELLS) else label[:1]
        yield fitted(name, cells, label and f"{INK} on {drawing.class_colour(label, classes)}")
