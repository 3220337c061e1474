"""What the board says to each line. It knows nothing of ports."""

import time
from array import array

import perceptron_line
from perceptron import PENDING, integers, speed_up
from perceptron_fixed import refuse
from perceptron_line import (
    CHECK_LENGTH,
    EMPTY,
    KEPT_ANSWERS,
    LAST_NUMBER,
    MAX_LINE,
    OVERSIZED,
    TOO_FEW,
    TOO_MANY,
    wire_text,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from perceptron import Kernel, Model

TOO_LONG = ("error: line too long: over %d bytes\r\n" % MAX_LINE).encode()
NOISE = b"error: binary noise, not text: check the baud rate\r\n"


class Responder:
    """`room` is how many bytes the receiver holds. `listener` hears of every classified reading."""

    def __init__(self, model: "Model", room: int) -> None:
        self._model = model
        self._room = room
        self.listener: "Callable[[Any], object] | None" = None
        self._places = array("i", (len(model.places),) + model.places)
        self._fixed = integers(len(model.sensors))
        self._labels = model.labels + (PENDING, None)
        self._texts = [wire_text(text) + b"\r\n" for text in model.labels + ("wait", "unknown")]
        self._expected = 0
        self._parts = b""
        self._kept = [b""] * KEPT_ANSWERS
        self._taken = 0
        self._microseconds = 0
        self.use(perceptron_line)
        if model.kernel == "viper":
            speed_up("perceptron_check_line", self)

    def use(self, protocol: "Any") -> None:
        self._parse = protocol.parse
        self._seal = protocol.seal
        self._header = protocol.header

    def answer(self, line: bytearray) -> "bytes | bytearray":
        """The whole line to send back to `line`, which ends in LF. It is empty for a blank one."""
        if line[0] == 78:  # "N"
            return self._answer_frame(line)
        text = self._answer_text(line, 0, len(line) - 1)
        if self._expected and text in self._texts:
            self._expected = 0  # A plain reading has entered the window, which ends a numbered run.
        return text

    def _answer_text(self, line: "Any", start: int, end: int) -> bytes:
        if line[start] == 63:  # "?"
            return self._answer_with_scores(line, start, end)
        problem = (self._parse)(line, start, end, self._places, self._fixed)
        if problem > OVERSIZED:
            return self._explain(problem, line[start:end])
        return self._classify(self._model.classify_fixed, problem)

    def _answer_with_scores(self, line: "Any", start: int, end: int) -> bytes:
        problem = self._parse(line, start + 1, end, self._places, self._fixed)
        if problem > OVERSIZED:
            return self._explain(problem, line[start:end])
        scores: "Any" = self._model.scores
        for k in range(len(scores)):  # A window leaves them alone until an answer is due.
            scores[k] = 0
        label = self._classify(self._model.score, problem)[:-2]
        return label + (",%d" * len(scores) % tuple(scores) + "\r\n").encode()

    def _classify(self, kernel: "Kernel", oversized: int) -> bytes:
        if oversized:
            refuse(self._fixed)
        answer = kernel(self._fixed)
        if self.listener:
            self.listener(self._labels[answer])
        return self._texts[answer]

    def _explain(self, problem: int, text: bytes) -> bytes:
        """Answer what is no readings: a blank line, a command or a mistake."""
        text = bytes(text).strip()
        if not text:
            return b""
        if text in (b"hello", b"describe"):
            return (self._hello() if text == b"hello" else self._describe()).encode() + b"\r\n"
        if max(text) > 126 or min(text) < 9:
            return NOISE
        before = problem >> 3
        problem &= 7
        if problem == TOO_FEW:
            cause = "too few values: expected %d, got %d" % (len(self._fixed), before)
        elif problem == TOO_MANY:
            cause = "too many values: expected %d" % len(self._fixed)
        else:
            cause = "value %d is %s" % (before + 1, "empty" if problem == EMPTY else "not a number")
        return ("error: %s\r\n" % cause).encode()

    def _hello(self) -> str:
        model = self._model
        state = (model.checksum, model.kernel, self._room, self._expected, self._microseconds)
        return "ready %s %s %d %d %d" % state

    def _describe(self) -> str:
        import json

        model = self._model
        window = None if model.window is None else list(model.window[:2])
        facts = {"sensors": model.sensors, "labels": model.labels, "window": window}
        facts["rate_hz"] = model.rate_hz
        return json.dumps(facts)

    def _answer_frame(self, line: bytearray) -> "bytes | bytearray":
        end = len(line) - 1 - CHECK_LENGTH
        header = self._header(line)
        if not header:
            return self._answer_text(line, 0, len(line) - 1)
        start = header & 7
        if end < start or not self._seal(line, end):
            return b"error: damaged line: its check does not match\r\n"
        number = header >> 3
        if number == self._expected or not number:
            text = self._take(number, line, start, end)
        else:
            text = self._answer_out_of_turn(number, line, start, end)
        reply = line[:start] + text[:-2] + b"*00000\r\n"
        self._seal(reply, len(reply) - 8)
        return reply

    def _take(self, number: int, line: bytearray, start: int, end: int) -> bytes:
        """Answer the frame that is next in turn, and keep the answer in case it gets lost."""
        if not number:
            self._model.restart()
            self._parts = b""
            self._kept = [b""] * KEPT_ANSWERS
        self._expected = 0  # Should Ctrl-C strike in here, the sender has to start a new run.
        if line[start] == 38:  # "&": more of this line follows.
            self._parts = (self._parts + line[start + 1 : end])[: MAX_LINE + 1]
            text = b"&\r\n"
        elif self._parts:
            text = self._answer_joined(line[start:end])
        elif number & 63:
            text = self._answer_text(line, start, end)
        else:
            text = self._answer_timed(line, start, end)
        text = text or b"\r\n"
        self._taken = (self._taken + 1) % KEPT_ANSWERS
        self._kept[self._taken] = text
        self._expected = number % LAST_NUMBER + 1
        return text

    def _answer_joined(self, rest: bytearray) -> bytes:
        line = self._parts + rest + b"\n"
        self._parts = b""
        return TOO_LONG if len(line) > MAX_LINE + 1 else self._answer_timed(line, 0, len(line) - 1)

    def _answer_timed(self, line: "Any", start: int, end: int) -> bytes:
        began = time.ticks_us()
        text = self._answer_text(line, start, end)
        self._microseconds = time.ticks_diff(time.ticks_us(), began)
        return text

    def _answer_out_of_turn(self, number: int, line: bytearray, start: int, end: int) -> bytes:
        text = bytes(line[start:end])
        if text in (b"hello", b"describe"):
            return self._explain(0, text)
        age = (self._expected - 1 - number) % LAST_NUMBER
        if self._expected and number <= LAST_NUMBER and age < KEPT_ANSWERS:
            kept = self._kept[(self._taken - age) % KEPT_ANSWERS]
            if kept:
                return kept
        return ("error: out of turn: resend from N%d\r\n" % self._expected).encode()
