"""The screen's smaller panels. Each has `show`, which the screen calls once a frame."""

import time

from rich.cells import cell_len
from rich.text import Text

from helihubot.text import printable
from helihubot.views.monitor import drawing
from helihubot.views.monitor.events import UNKNOWN, Answer, Source
from helihubot.views.monitor.files import Labeller
from helihubot.views.monitor.palette import (
    ALARM,
    DIM,
    GOOD,
    INK,
    WARNING,
    class_colour,
    fitted,
    number,
)
from helihubot.views.monitor.panel import Panel
from helihubot.views.monitor.state import State

_REFUSAL_SECONDS = 5
_SILENT_SECONDS = 3


class HealthBar(Panel):
    def show(self, state: State, source: Source, finished: bool) -> None:
        health, rate = source.health, state.readings_a_second()
        if finished:
            status = ("■ ended", DIM)
        elif not health.connected:
            status = ("○ reconnecting", ALARM)
        elif state.silence() > _SILENT_SECONDS:
            status = (f"○ silent for {state.silence():.0f} s", WARNING)
        else:
            status = (f"● {rate:,.{int(0 < rate < 10)}f} readings/s", GOOD)
        parts = [
            status,
            (f"{health.errors:,} errors", ALARM if health.errors else ""),
            (f"{health.resends:,} resends", WARNING if health.resends else ""),
        ]
        if state.answer and state.answer.board_us is not None:
            parts.append((f"{state.answer.board_us:,} µs/answer", ""))
        parts.append((printable(source.name), DIM))
        self.draw([Text("   ").join(Text(*part) for part in parts)])


class CurrentClass(Panel):
    def show(self, state: State, labeller: Labeller) -> None:
        answer, label, banner = state.answer, labeller.label, Text()
        if label is not None:
            text = f" ● labelling as {label}: {labeller.rows:,} rows in {labeller.path.name} "
            banner = Text(printable(text), f"bold {INK} on {ALARM}")
        if answer is None:
            hint = "\nBare readings: --model MODEL classifies them here." if state.reading else ""
            self.draw([Text(hint, DIM)], "Answer", banner)
            return
        colour = class_colour(answer.label, answer.classes)
        title = Text.assemble(
            "Answer: ", (printable(answer.label), f"bold {colour}"), (_cause(state), ALARM)
        )
        self.draw(self._large(answer.label, colour), title, banner)

    def _large(self, label: str, colour: str) -> list[Text]:
        """In large letters, or on a large patch of colour where those would not do."""
        lines = drawing.large(label)
        if lines and len(lines[0]) <= self.size.width:
            return [Text(line, colour) for line in lines]
        cells = min(cell_len(printable(label)) + 4, self.size.width)
        patch = fitted(f"  {label}", cells, f"bold {INK} on {colour}")
        return [Text("▄" * cells, colour), patch, Text("▀" * cells, colour)]


def _cause(state: State) -> str:
    """Why the answer is `unknown`, or was a moment ago."""
    refusal, answer = state.refusal, state.answer
    if answer and answer.label == UNKNOWN and not answer.outside:
        return " · too close to call" if answer.scores else ""
    if refusal is None or refusal.answer is None:
        return ""
    sensor = refusal.answer.outside or ""
    value = dict(zip(refusal.sensors, refusal.values, strict=True)).get(sensor)
    reading = printable(sensor) + ("" if value is None else f" = {number(value)}")
    if answer is refusal.answer:
        return f" · {reading} is out of range"
    age = time.time() - refusal.time
    return f" · {reading} was out of range {age:.0f} s ago" if age < _REFUSAL_SECONDS else ""


class NetInputs(Panel):
    """A row for each class: its number key, and its neuron's net input around the threshold."""

    _scale = 1.0

    def show(self, answer: Answer | None, keys: list[str]) -> None:
        classes = answer.classes if answer else ()
        scores = dict(zip(answer.neurons, answer.scores, strict=False)) if answer else {}
        # The scale jumps up and sinks slowly, so that bars can be compared from frame to frame.
        self._scale = max(self._scale * 0.99, 1, *map(abs, scores.values()))
        labels, most_rows = list(dict.fromkeys([*keys, *classes])), self.size.height
        strongest = sorted(labels, key=lambda label: -scores.get(label, -self._scale))[:most_rows]
        width = self.size.width
        name_cells = min(max(map(cell_len, labels), default=0), width // 3 if scores else width - 2)
        figure_cells = 12 if width >= 40 else 0
        reach = max((width - name_cells - figure_cells - 4) // 2, 1)

        lines = []
        for label in (label for label in labels if label in strongest):
            colour = class_colour(label, classes)
            winner = answer is not None and label == answer.label
            key = keys.index(label) + 1 if label in keys[:9] else " "
            style = f"bold {INK} on {colour}" if winner else colour
            line = Text.assemble((f"{key} ", DIM), fitted(label, name_cells, style), " ")
            if label in scores:
                below, above = drawing.bar(scores[label] / self._scale, reach)
                line.append_tokens([(below, colour), ("│", DIM), (above, colour)])
                if figure_cells:
                    line.append(f"{scores[label]:{figure_cells}}", "" if winner else DIM)
            elif scores and label in classes:
                line.append(" " * reach + "│ below 0", DIM)
            lines.append(line)
        title = "Net inputs" if classes else "Labels"
        if len(strongest) < len(labels):
            title = f"Top {len(strongest)} of {len(labels)}"
        self.draw(lines or [Text("Press 1 to name a class.", DIM)], title)
