"""Prints what the model sees and decides, for `helihubot monitor` and the Arduino Serial Plotter.

A report is one line of `name:number` pairs: the sensors, then the model's own `model.` fields.
"""

from array import array
from time import ticks_diff, ticks_ms, ticks_us

from helihubot.shared.perceptron_line import NO_PLACES, PACKET_BYTES
from helihubot.shared.perceptron_window import WAIT
from perceptron_outbox import MAX_WAITING, usb_outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from perceptron import Model

    Readings = Sequence[float | None]

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_HALF_THE_CLOCK = const(1 << 29)  # A longer wait means that it has wrapped.
_VALUE_BYTES = const(12)  # A sign, ten digits and a point; and a byte more for each decimal place.


def _percent(char: str) -> str:
    return "".join("%%%02X" % byte for byte in char.encode())


def _escaped(name: str) -> str:
    """As in a URL, since the plotter splits at spaces, commas and colons. Letters stay legible."""
    return "".join(
        char
        if char.isalpha() or char.isdigit() or char in "_-." or "\xc0" <= char <= "\u052f"
        else _percent(char)
        for char in name
    )


def _template(model: "Model") -> str:
    # A name must not start as a number does.
    names = [
        (name[0] if name[0].isalpha() else _percent(name[0])) + _escaped(name[1:])
        for name in model.sensors
    ]
    names += [("model.y." if model.outputs else "model.z.") + _escaped(x) for x in model.labels]
    fields = [name.replace("%", "%%") + ":%s" for name in names]
    if len(model.scores) < len(model.labels):  # The first class has no neuron: it is below 0.
        fields[-2] = "model.threshold." + _escaped(model.labels[0]).replace("%", "%%") + ":0"
    if model.name:
        fields.append("model.name.%s:0" % model.name)
    if model.calibration:  # Working out the confidence here would double a report's cost.
        fields.append("model.calibration.%s:0" % ".".join(map(str, model.calibration)))
    if model.window and model.rate_hz:
        fields.append("model.hz:%.4g" % model.rate_hz)
    fields.append("model.class:%s,model.outside:%s,model.us:%s")
    return ",".join(fields) + ("\r\n" if model.window is None else ",model.skipped:%s\r\n")


class Reporter:
    """Call `classify` in place of the model's. It prints at most every `interval_ms`."""

    def __init__(self, model: "Model", interval_ms: int = 100) -> None:
        self.model = model
        self._classify, self._index_of, self._answers = (
            model.classify,
            model.index_of,
            model.answers,
        )
        self._refusal = model.refusal
        self._interval_ms: "Any" = interval_ms  # It is added to ticks.
        # The explainer takes heap only once an answer needs it.
        self._explainer: "Any" = None
        self._ran, self._outside = True, -1
        self._most_off: "str | None" = None  # As a field. None until a report needs it.
        self._outbox = usb_outbox()
        self._due_ms: "Any" = 0
        # The fields after the net inputs: class, outside, us and, with a window, skipped.
        self._last = array("i", [0, -1, 0, 0][: 3 if model.window is None else 4])

        self._template = template = _template(model)
        self._send: "Any"
        fill, self._send = model.native("fill_report", "send_report") or (None, None)
        if fill:
            of_scores = [output[0] for output in model.outputs] or [0] * len(model.scores)
            places = model.places, of_scores, [0] * len(self._last)
            marks = ["%c%c" % (k + 1, NO_PLACES + n) for k in range(3) for n in places[k]]
            room = _VALUE_BYTES * len(marks) + sum(map(abs, model.places)) + sum(of_scores)
            marked, outbox = (template % tuple(marks) + "\0").encode(), self._outbox
            line, values = (
                bytearray(len(marked) + room + PACKET_BYTES),
                (model.encoded, model.scores, self._last),
            )
            self._parts = (fill, line, marked) + values + (outbox, outbox.poll, outbox.put)

        # A window's answer stands until its next one, so every answer has to be noted.
        self._index = WAIT
        self._count = 0  # Readings since the latest report.
        self._has_events = "detector" in model.stages
        if model.window is not None:
            self.classify = self._classify_in_window  # type: ignore[method-assign]
        self.estimate = self.classify if model.outputs else model.estimate

    def classify(self, readings: "Readings") -> "Any":
        """The label, None for unknown, or PENDING."""
        if self._outbox.waiting and self._is_backed_up():
            return (self._classify)(readings)
        if 0 < self._due_ms - (now := ticks_ms()) < _HALF_THE_CLOCK:
            return (self._classify)(readings)
        self._due_ms = now + self._interval_ms
        began = ticks_us()
        index = (self._index_of)(readings)
        self._last[2] = ticks_diff(ticks_us(), began)
        if index == self._refusal:
            self._explain(readings)
        elif self._send:  # As `_print` would, but a tenth sooner.
            self._last[0] = index
            (self._send)(self._parts)
            return self._answers[index]
        self._print(readings, index)
        return self._answers[index]

    def _classify_in_window(self, readings: "Readings") -> "Any":
        began = ticks_us()
        index = (self._index_of)(readings)
        is_urgent = False
        if index != WAIT or self._has_events:
            # An event does not stand: it is printed at once, and in no later report.
            is_urgent = self._has_events and index != WAIT and index != self._index
            self._index, self._last[2] = index, ticks_diff(ticks_us(), began)
            if index == self._refusal:
                self._explain(readings)
        self._count += 1
        if not (is_urgent and len(self._outbox.waiting) < MAX_WAITING):
            if self._outbox.waiting and self._is_backed_up():
                return self._answers[index]
            if 0 < self._due_ms - (now := ticks_ms()) < _HALF_THE_CLOCK:
                return self._answers[index]
            self._due_ms = now + self._interval_ms
        self._last[3], self._count = self._count - 1, 0
        self._print(readings, self._index)
        return self._answers[index]

    def _is_backed_up(self) -> bool:
        """Send what waits. A report that had to queue would be stale, unless all are wanted."""
        self._outbox.flush()
        return len(self._outbox.waiting) >= (1 if self._interval_ms else MAX_WAITING)

    def _explain(self, readings: "Readings") -> None:
        if not self._explainer:
            from perceptron_why import Explainer

            self._explainer = Explainer(self.model)
        reason = self._explainer.why(self._answers[self._refusal], readings)
        self._ran = reason in ("too close", "unfamiliar")
        self._most_off = None
        self._outside = -1 if reason == "frozen" else self._explainer.index

    def _print(self, readings: "Readings", index: int) -> None:
        self._last[0] = index
        if (
            (index == self._refusal and (self.model.watched or not self._ran))
            or (index == WAIT and not self._has_events)
            or not self._send
        ):
            self._outbox.send(self._line_as_given(readings, index))
        else:
            (self._send)(self._parts)

    def _line_as_given(self, readings: "Readings", index: int) -> bytes:
        """Fixed point may not hold a refused reading."""
        last, ran, more = list(self._last), index != WAIT or self._has_events, ""
        if index == self._refusal and not self._ran:
            last[1], ran = self._outside, False
        elif index == self._refusal and self.model.watched:
            if not self._most_off:
                self._most_off = ",model.most_off.%s:0" % _escaped(self._explainer.most_off())
            more = self._most_off
        # Adding 0 spells True as 1.
        values: "list[object]" = ["None" if value is None else value + 0 for value in readings]
        scores = self._answers.texts() if self.model.outputs else self.model.scores
        values += [z if ran else 0 for z in scores] + last
        line = (self._template % tuple(values)).encode()
        comma = line.rfind(b",")
        head = line[:comma] + more.encode()
        return head + b" " * ((comma - len(line) - len(head)) & self._outbox.mask) + line[comma:]
