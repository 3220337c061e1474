"""Prints what the model sees and decides, for `helihubot monitor` and the Arduino Serial Plotter.

A report is one line of `name:number` pairs: the sensors, then the model's own `model.` fields.
"""

from array import array
from time import ticks_add, ticks_diff, ticks_ms, ticks_us

from helihubot.shared.perceptron_line import MASK_AT, POWERS
from helihubot.shared.perceptron_window import WAIT
from perceptron_outbox import MAX_WAITING, PACKET_BYTES, usb_outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from perceptron import Model

    Readings = Sequence[float | None]

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

# The clock of microseconds wraps after 17 minutes, so longer intervals are waited out in parts.
_LONGEST_QUIET_MS = const(60_000)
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
        self._index_of, self._answers = model.index_of, model.answers
        self._interval_ms, self._refusal = interval_ms, model.refusal
        # The explainer takes heap only once an answer needs it.
        self._explainer: "Any" = None
        self._ran, self._outside = True, -1
        self._most_off: "str | None" = None  # As a field. None until a report needs it.
        self._outbox = usb_outbox()
        self._printed_ms = ticks_add(ticks_ms(), -interval_ms)
        # Between these times there is nothing to print or to send.
        self._quiet_from_us: "Any" = 0
        self._quiet_until_us: "Any" = 0
        self._quiet_us = 1000 * (min(interval_ms, _LONGEST_QUIET_MS) - 1)
        # The fields after the net inputs: class, outside, us and, with a window, skipped.
        self._last = array("i", [0] * (3 if model.window is None else 4))

        self._template = template = _template(model)
        (self._fill,) = (not model.outputs and model.native("fill_report")) or (None,)
        if self._fill:
            marks = "\1" * len(model.sensors) + "\2" * len(model.scores) + "\3" * len(self._last)
            self._marked = (template % tuple(marks) + "\0").encode()
            self._table = array("i", POWERS + (0,) + model.places)
            values_bytes = _VALUE_BYTES * len(marks) + sum(map(abs, model.places))
            self._buffer = bytearray(len(self._marked) + values_bytes + PACKET_BYTES)

        # A window's answer stands until its next one, so every answer has to be noted.
        self._index = WAIT
        self._began_us: "Any" = 0
        self._ended_us: "Any" = 0
        self._count = 0  # Readings since the latest report.
        self._has_events = "detector" in model.stages
        if model.window is not None:
            classify = self._classify_events if self._has_events else self._classify_in_window
            self.classify = classify  # type: ignore[method-assign]
        self.estimate = self.classify if model.outputs else model.estimate

    def classify(self, readings: "Readings") -> "Any":
        """The label, None for unknown, or PENDING."""
        began = ticks_us()
        index = (self._index_of)(readings)
        if not self._quiet_from_us <= began < self._quiet_until_us:
            self._last[2] = ticks_diff(ticks_us(), began)
            if self._is_due():
                if index == self._refusal:
                    self._explain(readings)
                self._print(readings, index)
        return self._answers[index]

    def _classify_in_window(self, readings: "Readings") -> "Any":
        began = ticks_us()
        index = (self._index_of)(readings)
        self._count += 1
        if index != WAIT:
            self._index, self._began_us, self._ended_us = index, began, ticks_us()
            if index == self._refusal:
                self._explain(readings)
        if not self._quiet_from_us <= began < self._quiet_until_us and self._is_due():
            self._print_window(readings)
        return self._answers[index]

    def _classify_events(self, readings: "Readings") -> "Any":
        """An event does not stand: it is printed at once, and in no later report."""
        began = ticks_us()
        index = (self._index_of)(readings)
        self._count += 1
        is_event = index != WAIT and index != self._index
        self._index, self._began_us, self._ended_us = index, began, ticks_us()
        if index == self._refusal:
            self._explain(readings)
        if (is_event and len(self._outbox.waiting) < MAX_WAITING) or (
            not self._quiet_from_us <= began < self._quiet_until_us and self._is_due()
        ):
            self._print_window(readings)
        return self._answers[index]

    def _is_due(self) -> bool:
        """Send what waits, and say whether it is time for a report and the link can take one."""
        outbox, interval_ms = self._outbox, self._interval_ms
        if outbox.waiting:
            outbox.flush()
            # A report that had to queue would be stale, unless every reading is wanted.
            if len(outbox.waiting) >= (1 if interval_ms else MAX_WAITING):
                return False
        now_ms = ticks_ms()
        since_ms = ticks_diff(now_ms, self._printed_ms)
        if 0 <= since_ms < interval_ms:
            self._keep_quiet(1000 * (min(interval_ms - since_ms, _LONGEST_QUIET_MS) - 1))
            return False
        self._printed_ms = now_ms
        return True

    def _keep_quiet(self, for_us: int) -> None:
        now_us: "Any" = ticks_us()
        self._quiet_from_us, self._quiet_until_us = now_us, now_us + for_us

    def _explain(self, readings: "Readings") -> None:
        if not self._explainer:
            from perceptron_why import Explainer

            self._explainer = Explainer(self.model)
        reason = self._explainer.why(self._answers[self._refusal], readings)
        self._ran = reason in ("too close", "unfamiliar")
        self._most_off = None
        self._outside = -1 if reason == "frozen" else self._explainer.index

    def _print_window(self, readings: "Readings") -> None:
        self._last[2] = ticks_diff(self._ended_us, self._began_us)
        self._last[3] = self._count - 1
        self._count = 0
        self._print(readings, self._index)

    def _print(self, readings: "Readings", index: int) -> None:
        model, outbox, last = self.model, self._outbox, self._last
        refused = index == self._refusal and not self._ran
        last[0] = index
        last[1] = self._outside if refused else -1
        mask = 0 if outbox.paced else PACKET_BYTES - 1
        ran = not refused and (index != WAIT or self._has_events)
        if ran and index == self._refusal and model.watched:
            if not self._most_off:
                self._most_off = ",model.most_off.%s:0" % _escaped(self._explainer.most_off())
            outbox.send(self._line_as_given(readings, ran, mask, self._most_off))
        elif ran and self._fill:
            self._table[MASK_AT] = mask
            line = self._buffer
            end = (self._fill)(line, self._marked, model.encoded, model.scores, last, self._table)
            outbox.send_from(line, end)
        else:
            outbox.send(self._line_as_given(readings, ran, mask))
        if not outbox.waiting:
            self._keep_quiet(self._quiet_us)

    def _line_as_given(self, readings: "Readings", ran: bool, mask: int, more: str = "") -> bytes:
        """Fixed point may not hold a refused reading."""
        # Adding 0 spells True as 1.
        values: "list[object]" = ["None" if value is None else value + 0 for value in readings]
        scores = self._answers.texts() if self.model.outputs else self.model.scores
        values += [z if ran else 0 for z in scores] + list(self._last)
        line = (self._template % tuple(values)).encode()
        comma = line.rfind(b",")
        head = line[:comma] + more.encode()
        return head + b" " * ((comma - len(line) - len(head)) & mask) + line[comma:]
