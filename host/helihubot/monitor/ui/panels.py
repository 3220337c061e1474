"""The screen's panels. Each has `show`, which the screen calls once a frame."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from rich.cells import cell_len
from rich.text import Text
from textual.widgets import RichLog, Static

from helihubot.board.link import UNKNOWN
from helihubot.monitor.events import Notice, Printed, Reading, titled
from helihubot.monitor.log import Labeller
from helihubot.monitor.session import Pace, Session
from helihubot.monitor.ui import drawing
from helihubot.monitor.ui.drawing import ALARM, CURVE, DIM, GOOD, INK, WARNING, class_colour, fitted
from helihubot.monitor.ui.history import LONGEST_GAP_SECONDS, Floats, History, heights
from helihubot.sections import counted
from helihubot.simulation.robot import DEPTH, WALLS, WIDTH, Robot
from helihubot.text import printable

_REFUSAL_SECONDS = 5
_SILENT_SECONDS = 3
_FIGURE_CELLS = 11
_AXIS_CELLS = 7
_CORNER_CELLS = 2
_LEGIBLE_CELLS = 10
_LOG_LINES, _SHOWN_AT_ONCE, _LONGEST_MESSAGE = 1000, 200, 1000

_ARROWS = "→↗↑↖←↙↓↘"
_WALL_POINTS = np.concatenate([np.linspace(start, end, 200) for start, end in WALLS])


class Panel(Static):
    auto_links = False
    _drawn: tuple[object, ...] = ()

    def draw(self, lines: list[Text], title: Text | str = "", subtitle: Text | str = "") -> None:
        """Repaint only what has changed, which keeps a still screen cheap, over SSH too."""
        body = Text("\n").join(lines)
        if self._drawn != (body, title, subtitle):
            self._drawn = body, title, subtitle
            self.update(body, layout=False)
            self.border_title, self.border_subtitle = title, subtitle


class HealthBar(Panel):
    def show(self, models: dict[str, History], session: Session) -> None:
        health = session.source.health
        parts = [_status(x.reading, session.paces[name]) for name, x in models.items()]
        if not session.source.is_alive():
            parts = [("■ ended", DIM)]
        elif not health.connected:
            parts = [("○ reconnecting", ALARM)]
        parts += [
            (counted(health.errors, "error"), ALARM if health.errors else ""),
            (counted(health.resends, "resend"), WARNING if health.resends else ""),
        ]
        if times := [f"{us:,}" for x in models.values() if (us := x.reading.board_us)]:
            parts.append((f"{', '.join(times)} µs/answer", ""))
        parts.append((printable(session.source.port.name), DIM))
        self.draw([Text("   ").join(Text(*part) for part in parts)])


def _status(reading: Reading, pace: Pace) -> tuple[str, str]:
    if (silence := time.time() - reading.time) > _SILENT_SECONDS:
        return "○ " + titled(reading.model, f"silent for {silence:.0f} s"), WARNING
    unit = "reports" if reading.skipped is None else "readings"
    text = f"{pace.hz:,.{int(0 < pace.hz < 10)}f} {unit}/s"
    text += f", trained at {reading.trained_hz:.4g}" if reading.trained_hz else ""
    return "● " + titled(reading.model, text), ALARM if pace.is_off else GOOD


class CurrentClass(Panel):
    def show(self, history: History | None, labeller: Labeller) -> None:
        footer, hint = Text(), "\nBare readings: --model MODEL classifies them here."
        if labeller.label is not None:
            text = f" ● labelling as {labeller.label}: {labeller.summary() or 'none yet'} "
            footer = Text(printable(text), f"bold {INK} on {ALARM}")
        if not (history and (answer := history.answer)):
            self.draw([Text(hint if history else "", DIM)], "Answer", footer)
            return
        colour = class_colour(answer.label, answer.classes, CURVE if answer.outputs else DIM)
        title = Text.assemble(
            f"{history.reading.model or 'Answer'}: ",
            (printable(answer.label), f"bold {colour}"),
            "" if answer.confidence is None else f" · {answer.confidence}% sure",
        )
        cause = Text(_cause(history), ALARM)
        (title if footer or len(title + cause) < self.size.width - 4 else footer).append(cause)
        text = answer.label.replace(",", "  ") if answer.outputs else answer.label
        lines = [Text(line, colour) for line in drawing.large(text) or ()]
        if not lines or len(lines[0]) > self.size.width:
            lines = [Text(), Text(printable(f"  {text}  "), f"bold {INK} on {colour}")]
        self.draw(lines, title, footer)


def _cause(history: History) -> str:
    """Why the answer is `unknown`, or was a moment ago."""
    refusal, answer = history.refusal, history.answer
    if answer and answer.label == UNKNOWN and answer.scores:
        return " · too close, or unfamiliar" if answer.windowed else " · too close to call"
    if refusal and refusal.answer is answer:
        return f" · {printable(refusal.fault)}"
    if refusal and (age := time.time() - refusal.time) < _REFUSAL_SECONDS:
        return f" · {age:.0f} s ago: {printable(refusal.fault)}"
    return ""


class Plots(Panel):
    """A scrolling strip for each sensor, above the timeline of answers on the same time axis."""

    def __init__(self, axis: drawing.Axis | None = None) -> None:
        super().__init__()
        self.seconds, self.ago = 15, 0.0
        self.paused: dict[str, History] | None = None
        self.fixed = axis is not None
        self.chosen: set[str] = set()
        self.shown: list[str] = []
        self.strips: dict[str, tuple[History, int]] = {}  # Each with its place among the curves.
        self._given_axis = axis
        self._axes: dict[str, drawing.Axis] = {}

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
            lines += [
                Text(style=f"on {drawing.STRIPE}" if place % 2 else "") + line for line in strip
            ]
        for model, history in models.items():
            if history.answer:
                labels = history.timeline(edges[:: drawing.DOTS_ACROSS])
                caption = fitted(model or "answers", width - columns, DIM)
                lines.append(Text.assemble(caption, *_runs(labels, history.answer.classes)))
        some = f"{len(self.shown)} of {len(self.strips)} sensors"
        title = some if len(self.shown) < len(self.strips) else "Sensors"
        title += " · fixed axes" * self.fixed + " · PAUSED (← → scroll)" * bool(self.paused)
        self.draw(lines, title, self._time_axis(columns - _CORNER_CELLS))

    def _strip(self, name: str, name_cells: int, rows: int, edges: Floats) -> Iterator[Text]:
        """Left of the curve stand the sensor's name, its reading, and the ends of its axis."""
        history, j = self.strips[name]
        low, high = axis = self._axis(name, trace := history.trace(j, edges))
        dots = drawing.curve(trace, axis, rows, LONGEST_GAP_SECONDS / (edges[1] - edges[0]) + 1)
        colour = ALARM if history.answer and history.answer.outside == history.curves[j] else CURVE
        newest = heights(history.reading, history.answer)[j]
        value = "" if self.paused else drawing.number(newest, _AXIS_CELLS)
        captions = {0: (name, colour), 1: (value, "bold")}
        top, bottom = (drawing.number(x, _AXIS_CELLS) for x in (high, low))
        ticks = {0: f"{top}┌", rows - 1: f"{bottom}└"} if rows > 1 else {0: f"{value}["}
        for row, line in enumerate(dots):
            caption, style = captions.get(row, ("", ""))
            tick = ticks.get(row, "│").rjust(_AXIS_CELLS + 1)
            yield Text.assemble(fitted(caption, name_cells, style), (tick, DIM), (line, colour))

    def _axis(self, name: str, trace: Floats) -> drawing.Axis:
        if self.fixed and self._given_axis:
            return self._given_axis
        if not (self.fixed and name in self._axes) and not np.isnan(trace).all():
            self._axes[name] = float(np.nanmin(trace)), float(np.nanmax(trace))
        return self._axes.get(name, (0, 1))

    def _time_axis(self, columns: int) -> Text:
        oldest, middle = (f"-{self.ago + self.seconds * share:g} s" for share in (1, 0.5))
        newest = f"-{self.ago:g} s" if self.ago else "0 s" if self.paused else "now"
        rule = f" {'─' * ((columns - len(oldest + middle + newest) - 4) // 2)} ", drawing.FAINT
        return Text.assemble(oldest, rule, middle, rule, newest)


def _runs(labels: list[str], classes: tuple[str, ...]) -> Iterator[Text]:
    """Each run of one answer in its colour, with its name or its initial."""
    for label, run in groupby(labels):
        cells = len(list(run))
        name = label if cells > min(len(label), _LEGIBLE_CELLS) else label[:1]
        yield fitted(name, cells, label and f"{INK} on {class_colour(label, classes)}")


class NetInputs(Panel):
    """For each class: its number key, and its neuron's net input around the threshold."""

    _scale = 1.0

    def show(self, history: History | None, keys: list[str], others: Sequence[str]) -> None:
        """`others` are the classes that other panels show."""
        answer = history.answer if history else None
        classes = answer.classes if answer else ()
        scores = dict(zip(answer.neurons, answer.scores, strict=False)) if answer else {}
        # The scale jumps up and sinks slowly, so that bars can be compared from frame to frame.
        self._scale = max(self._scale * 0.99, 1, *map(abs, scores.values()))
        width, height = self.size
        labels = [label for label in keys if label in classes or label not in others]
        strongest = sorted(labels, key=lambda label: -scores.get(label, -self._scale))[:height]
        longest = max(map(cell_len, labels), default=0)
        # Long names get a line of their own where there is room.
        stacked = not classes or (longest > width // 3 and 2 * len(labels) <= height)
        name_cells = min(longest, width - 2 if stacked else width // 3)

        lines = []
        for label in (label for label in labels if label in strongest):
            colour = class_colour(label, classes)
            style = f"bold {INK} on {colour}" if answer and label == answer.label else colour
            key = keys.index(label) + 1 if label in keys[:9] else " "
            lines.append(Text.assemble((f"{key} ", DIM), fitted(label, name_cells, style), " "))
            if answer and label in classes:
                lines += [Text()] * stacked
                z = scores.get(label) if label in answer.neurons else "below 0"
                lines[-1].append(self._bar(z, width - lines[-1].cell_len, colour))
        title = "Net inputs" if classes else "Labels"
        if len(strongest) < len(labels):
            title = f"Top {len(strongest)} of {len(labels)}"
        title = titled(history.reading.model if history else "", title)
        self.draw(lines or [Text("Press 1 to name a class.", DIM)], title)

    def _bar(self, z: int | str | None, cells: int, colour: str) -> Text:
        """A net input, a remark in its place, or just the threshold."""
        figure_cells = _FIGURE_CELLS if cells >= 2 * _FIGURE_CELLS else 0
        reach = max((cells - figure_cells - 1) // 2, 1)
        if not isinstance(z, int):
            return Text(f"{' ' * reach}│ {z or ''}", DIM)
        below, above = drawing.bar(z / self._scale, reach)
        figure = f"{z:{figure_cells}}" if figure_cells else ""
        return Text.assemble((below, colour), ("│", DIM), (above, colour), (figure, DIM))


class LogPane(RichLog, can_focus=False):
    def on_mount(self) -> None:
        self.border_title, self.max_lines, self.wrap = "Log", _LOG_LINES, True
        self.anchor()  # Keeps the newest line in view, until the user scrolls up.

    def show(self, messages: list[Printed | Notice]) -> None:
        for message in messages[-_SHOWN_AT_ONCE:]:
            text = Text(printable(message.text.expandtabs()), WARNING * isinstance(message, Notice))
            text.truncate(_LONGEST_MESSAGE, overflow="ellipsis")
            # Leave the scroll bar its column, whether or not it shows yet.
            self.write(text, width=max(20, self.content_size.width - 1), scroll_end=False)


class RoomMap(Panel):
    """The demo's room from above."""

    def show(self, robot: Robot) -> None:
        width, height = self.size
        canvas = np.zeros((height * drawing.DOTS_DOWN, width * drawing.DOTS_ACROSS), bool)
        if not canvas.size:
            return
        # Metres as dots, centred and to scale: a Braille dot is about as wide as it is high.
        places = np.array([*_WALL_POINTS, *robot.trail.copy(), robot.place])
        bottom, right = np.subtract(canvas.shape, 1)
        centred = (places - complex(WIDTH, DEPTH) / 2) * min(right / WIDTH, bottom / DEPTH)
        dots = np.round(centred.conjugate() + complex(right, bottom) / 2)
        across, down = dots.real.astype(int), dots.imag.astype(int)
        canvas[down, across] = True
        picture = Text("\n".join(drawing.braille(canvas)), DIM)
        cells = down // drawing.DOTS_DOWN * (width + 1) + across // drawing.DOTS_ACROSS
        *trail, here = cells[len(_WALL_POINTS) :].tolist()
        for cell in set(trail):
            picture.stylize(CURVE, cell, cell + 1)
        arrow = _ARROWS[round(robot.heading / math.tau * len(_ARROWS)) % len(_ARROWS)]
        marker = arrow, f"bold {INK} on {WARNING}"
        progress = f"{robot.distance:.1f} m · {counted(robot.collisions, 'collision')}"
        marked = Text.assemble(picture[:here], marker, picture[here + 1 :])
        self.draw([marked], "Simulated robot", progress)
