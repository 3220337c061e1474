"""A scrolling strip for each sensor, above the timeline of answers on the same time axis."""

from itertools import groupby

import numpy as np
from rich.text import Text

from helihubot.monitor.events import titled
from helihubot.monitor.ui.drawing import (
    ALARM,
    CURVE,
    DIM,
    DOTS_ACROSS,
    FAINT,
    INK,
    STRIPE,
    class_colour,
    curve,
    fitted,
    number,
)
from helihubot.monitor.ui.panels import Panel
from helihubot.monitor.ui.state import SECONDS, History, State, Trace, Watched

Axis = tuple[float, float]

_SPANS = (5, 15, 30, 60, SECONDS)
_AXIS_CELLS = 7
_CORNER_CELLS = 2
_LEGIBLE_CELLS = 10
_LONGEST_GAP_SECONDS = 2.5
_NOTHING_YET = "No readings yet.\nA board that only answers needs --source."


class Plots(Panel):
    def __init__(self, axis: Axis | None = None) -> None:
        super().__init__()
        self.seconds = 15
        self.ago = self._end = 0.0
        self.paused: dict[str, Watched] | None = None
        self.fixed = axis is not None
        self.chosen: set[str] = set()
        self.shown: list[str] = []
        self.strips: dict[str, tuple[Watched, int]] = {}  # Each with its place in the history.
        self._given_axis = axis
        self._axes: dict[str, Axis] = {}

    def zoom(self, steps: int) -> None:
        index = _SPANS.index(self.seconds) + steps
        self.seconds = _SPANS[min(max(index, 0), len(_SPANS) - 1)]
        self.go_back(0)

    def go_back(self, spans: float) -> None:
        self.ago = min(max(self.ago + spans * self.seconds, 0), SECONDS - self.seconds)

    def show(self, state: State) -> None:
        if not (models := self.paused or state.models):
            self.draw([Text(_NOTHING_YET, DIM)], "Sensors")
            return
        self._end = max(watched.history.end for watched in models.values())
        self.strips = {
            titled(model if len(models) > 1 else "", name): (watched, j)
            for model, watched in models.items()
            for j, name in enumerate(watched.history.sensors)
        }
        width, height = self.size.width, max(self.size.height - len(models), 1)
        # Where not all fit, each model gets its share.
        firsts = sorted(self.strips, key=lambda name: self.strips[name][1])[: max(height // 2, 1)]
        wanted = self.chosen & self.strips.keys() or firsts
        self.shown = [name for name in self.strips if name in wanted][:height]
        rows, spare = divmod(height, len(self.shown))
        name_cells = min(max(_AXIS_CELLS, *map(len, self.shown)), width // 4) + 1
        columns = max(width - name_cells - _AXIS_CELLS - 1, 1)

        lines = []
        for place, name in enumerate(self.shown):
            watched, j = self.strips[name]
            axis, strip = self._curve(name, rows + (place < spare), columns)
            outside = watched.answer and watched.answer.outside
            colour = ALARM if watched.history.sensors[j] == outside else CURVE
            value = "" if self.paused else _figure(watched.reading.heights(watched.answer)[j])
            margins = _margins(fitted(name, name_cells, colour), value, axis, strip)
            stripe = f"on {STRIPE}" if place % 2 else ""
            for margin, dots in zip(margins, strip, strict=True):
                lines.append(Text.assemble(margin, (dots, colour), style=stripe))
        for model, watched in models.items():
            if watched.answer:
                timeline = self._timeline(watched.history, columns, watched.answer.classes)
                lines.append(Text() + fitted(model or "answers", width - columns, DIM) + timeline)
        self.draw(lines, self._title(len(self.strips)), self._time_axis(columns - _CORNER_CELLS))

    def _ago(self, history: History) -> float:
        """All models share one time axis, also if one has fallen silent."""
        return self.ago - (self._end - history.end)

    def _curve(self, name: str, rows: int, columns: int) -> tuple[Axis, list[str]]:
        (watched, j), dots = self.strips[name], columns * DOTS_ACROSS
        trace = watched.history.trace(j, dots, self.seconds, self._ago(watched.history))
        axis = self._axis(name, trace)
        longest_gap = int(dots * _LONGEST_GAP_SECONDS / self.seconds) + 1
        return axis, curve(trace, axis, rows, longest_gap)

    def _axis(self, name: str, trace: Trace) -> Axis:
        if self.fixed and self._given_axis:
            return self._given_axis
        if not (self.fixed and name in self._axes) and not np.isnan(trace.lows).all():
            self._axes[name] = float(np.nanmin(trace.lows)), float(np.nanmax(trace.highs))
        return self._axes.get(name, (0, 1))

    def _timeline(self, history: History, columns: int, classes: tuple[str, ...]) -> Text:
        """Runs of one answer in its colour, each with its name or its initial."""
        labels = history.timeline(columns, self.seconds, self._ago(history))
        held, longest_gap = None, columns * _LONGEST_GAP_SECONDS / self.seconds
        for column, label in enumerate(labels):  # An answer stands until the next.
            if label is not None:
                held, since = label, column
            elif held is not None and column - since <= longest_gap:
                labels[column] = held
        line = Text()
        for label, run in groupby(labels):
            cells = len(list(run))
            if label is None:
                line.append(" " * cells)
            else:
                name = label if cells > min(len(label), _LEGIBLE_CELLS) else label[:1]
                line.append(fitted(name, cells, f"{INK} on {class_colour(label, classes)}"))
        return line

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


def _figure(value: float) -> str:
    return "none" if np.isnan(value) else number(value, _AXIS_CELLS)


def _margins(name: Text, value: str, axis: Axis, strip: list[str]) -> list[Text]:
    """What stands left of a curve: the sensor's name, its reading, and the ends of its axis."""
    if len(strip) == 1:
        return [Text.assemble(name, (value.rjust(_AXIS_CELLS), "bold"), ("[", FAINT))]
    between = len(strip) - 2
    captions = [name, fitted(value, name.cell_len, "bold"), *[fitted("", name.cell_len)] * between]
    ticks = [_figure(axis[1]), *[""] * between, _figure(axis[0])]
    return [
        Text.assemble(caption, (tick.rjust(_AXIS_CELLS), DIM), (edge, FAINT))
        for caption, tick, edge in zip(captions, ticks, "┌" + "│" * between + "└", strict=True)
    ]
