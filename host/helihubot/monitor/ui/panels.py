"""The screen's smaller panels. Each has `show`, which the screen calls once a frame."""

import math
import re
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.text import Text
from textual.widgets import RichLog, Static

from helihubot.board.link import UNKNOWN
from helihubot.monitor.events import Notice, Printed, Reading, titled
from helihubot.monitor.log import Labeller
from helihubot.monitor.pace import Pace
from helihubot.monitor.session import Session
from helihubot.monitor.ui.drawing import (
    ALARM,
    CURVE,
    DIM,
    DOTS_ACROSS,
    DOTS_DOWN,
    GOOD,
    INK,
    WARNING,
    bar,
    braille,
    class_colour,
    fitted,
    large,
)
from helihubot.monitor.ui.state import State, Watched
from helihubot.sections import counted
from helihubot.simulation.robot import DEPTH, WALLS, WIDTH, Robot
from helihubot.text import printable

_REFUSAL_SECONDS = 5
_SILENT_SECONDS = 3
_FIGURE_CELLS = 11
_LOG_LINES = 1000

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
    def show(self, state: State, session: Session) -> None:
        health = session.source.health
        parts = [_status(x.reading, session.paces[name]) for name, x in state.models.items()]
        if session.finished:
            parts = [("■ ended", DIM)]
        elif not health.connected:
            parts = [("○ reconnecting", ALARM)]
        parts += [
            (counted(health.errors, "error"), ALARM if health.errors else ""),
            (counted(health.resends, "resend"), WARNING if health.resends else ""),
        ]
        if times := [f"{us:,}" for x in state.models.values() if (us := x.reading.board_us)]:
            parts.append((f"{', '.join(times)} µs/answer", ""))
        parts.append((printable(session.source.name), DIM))
        self.draw([Text("   ").join(Text(*part) for part in parts)])


def _status(reading: Reading, pace: Pace) -> tuple[str, str]:
    if (silence := time.time() - reading.time) > _SILENT_SECONDS:
        return "○ " + titled(reading.model, f"silent for {silence:.0f} s"), WARNING
    unit = "reports" if reading.skipped is None else "readings"
    text = f"{pace.hz:,.{int(0 < pace.hz < 10)}f} {unit}/s"
    text += f", trained at {reading.trained_hz:.4g}" if reading.trained_hz else ""
    return "● " + titled(reading.model, text), ALARM if pace.is_off else GOOD


class CurrentClass(Panel):
    def show(self, watched: Watched | None, labeller: Labeller) -> None:
        footer, hint = Text(), "\nBare readings: --model MODEL classifies them here."
        if labeller.label is not None:
            text = f" ● labelling as {labeller.label}: {labeller.summary() or 'none yet'} "
            footer = Text(printable(text), f"bold {INK} on {ALARM}")
        if not (watched and (answer := watched.answer)):
            self.draw([Text(hint if watched else "", DIM)], "Answer", footer)
            return
        colour = CURVE if answer.is_estimate else class_colour(answer.label, answer.classes)
        title = Text.assemble(
            f"{watched.reading.model or 'Answer'}: ",
            (printable(answer.label), f"bold {colour}"),
            "" if answer.confidence is None else f" · {answer.confidence}% sure",
        )
        cause = Text(_cause(watched), ALARM)
        (title if footer or len(title + cause) < self.size.width - 4 else footer).append(cause)
        text = "  ".join(answer.estimates) if answer.is_estimate else answer.label
        self.draw(self._large(text, colour), title, footer)

    def _large(self, label: str, colour: str) -> list[Text]:
        """In large letters, or on a large patch of colour where those would not do."""
        lines = large(label)
        if lines and len(lines[0]) <= self.size.width:
            return [Text(line, colour) for line in lines]
        cells = min(cell_len(printable(label)) + 4, self.size.width)
        patch = fitted(f"  {label}", cells, f"bold {INK} on {colour}")
        return [Text("▄" * cells, colour), patch, Text("▀" * cells, colour)]


def _cause(watched: Watched) -> str:
    """Why the answer is `unknown`, or was a moment ago."""
    refusal, answer = watched.refusal, watched.answer
    if answer and answer.label == UNKNOWN and answer.scores:
        return " · too close, or unfamiliar" if answer.windowed else " · too close to call"
    if refusal and refusal.answer is answer:
        return f" · {printable(refusal.fault)}"
    if refusal and (age := time.time() - refusal.time) < _REFUSAL_SECONDS:
        return f" · {age:.0f} s ago: {printable(refusal.fault)}"
    return ""


class NetInputs(Panel):
    """For each class: its number key, and its neuron's net input around the threshold."""

    _scale = 1.0

    def show(self, watched: Watched | None, keys: list[str], others: Sequence[str]) -> None:
        """`others` are the classes that other panels show."""
        answer = watched.answer if watched else None
        classes = answer.classes if answer else ()
        scores = dict(zip(answer.neurons, answer.scores, strict=False)) if answer else {}
        # The scale jumps up and sinks slowly, so that bars can be compared from frame to frame.
        self._scale = max(self._scale * 0.99, 1, *map(abs, scores.values()))
        width, height = self.size
        own_keys = [label for label in keys if label in classes or label not in others]
        labels = list(dict.fromkeys([*own_keys, *classes]))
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
        title = titled(watched.reading.model if watched else "", title)
        self.draw(lines or [Text("Press 1 to name a class.", DIM)], title)

    def _bar(self, z: int | str | None, cells: int, colour: str) -> Text:
        """A net input, a remark in its place, or just the threshold."""
        figure_cells = _FIGURE_CELLS if cells >= 2 * _FIGURE_CELLS else 0
        reach = max((cells - figure_cells - 1) // 2, 1)
        if not isinstance(z, int):
            return Text(f"{' ' * reach}│ {z or ''}", DIM)
        below, above = bar(z / self._scale, reach)
        figure = f"{z:{figure_cells}}" if figure_cells else ""
        return Text.assemble((below, colour), ("│", DIM), (above, colour), (figure, DIM))


class LogPane(RichLog, can_focus=False):
    """Keeps the newest line in view, until the user scrolls up."""

    def __init__(self) -> None:
        super().__init__(max_lines=_LOG_LINES, wrap=True, min_width=20, auto_scroll=False)
        self.border_title = "Log"
        self._following = True

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = new_value >= self.max_scroll_y

    def show(self, messages: list[Printed | Notice]) -> None:
        if messages:
            lines = (
                Text(printable(message.text), WARNING if isinstance(message, Notice) else "")
                for message in messages
            )
            # Leave the scroll bar its column, whether or not it shows yet.
            self.write(Text("\n").join(lines), width=max(20, self.content_size.width - 1))
        # Every frame, since the end also moves when the pane is resized.
        if self._following:
            self.scroll_y = self.scroll_target_y = self.max_scroll_y


class RoomMap(Panel):
    """The demo's room from above."""

    def __init__(self, robot: Robot) -> None:
        super().__init__()
        self._robot = robot

    def show(self) -> None:
        robot = self._robot
        if not self.size.area:
            return
        walls = self._draw(_WALL_POINTS)
        trail = self._draw(np.array([*robot.trail.copy(), robot.place]))
        x, y = self._dots(np.array(robot.place))
        arrow = _ARROWS[round(robot.heading / math.tau * len(_ARROWS)) % len(_ARROWS)]
        lines = []
        for wall_row, trail_row in zip(walls, trail, strict=True):
            pairs = zip(wall_row, trail_row, strict=True)
            line = Text("".join(track if wall == " " else wall for wall, track in pairs), DIM)
            for found in re.finditer(r"\S+", trail_row):
                line.stylize(CURVE, *found.span())
            lines.append(line)
        line, column = lines[y // DOTS_DOWN], x // DOTS_ACROSS
        marker = (arrow, f"bold {INK} on {WARNING}")
        lines[y // DOTS_DOWN] = Text.assemble(line[:column], marker, line[column + 1 :], style=DIM)
        progress = f"{robot.distance:.1f} m · {counted(robot.collisions, 'collision')}"
        self.draw(lines, "Simulated robot", progress)

    def _dots(self, places: NDArray[Any]) -> tuple[Any, Any]:
        """Metres as dots, centred and to scale: a Braille dot is about as wide as it is high."""
        right, bottom = self.size.width * DOTS_ACROSS - 1, self.size.height * DOTS_DOWN - 1
        centred = (places - complex(WIDTH, DEPTH) / 2) * min(right / WIDTH, bottom / DEPTH)
        dots = np.round(centred.conjugate() + complex(right, bottom) / 2)
        return dots.real.astype(int), dots.imag.astype(int)

    def _draw(self, places: NDArray[Any]) -> list[str]:
        canvas = np.zeros((self.size.height * DOTS_DOWN, self.size.width * DOTS_ACROSS), bool)
        across, down = self._dots(places)
        canvas[down, across] = True
        return braille(canvas)
