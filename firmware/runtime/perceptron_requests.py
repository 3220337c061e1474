"""Answers to what the laptop sends: numbered and checked lines, questions and lessons."""

import time
from array import array

from helihubot.shared.perceptron_line import (
    KEPT_ANSWERS,
    LAST_NUMBER,
    MAX_LINE,
    TOO_LONG,
    crc_step,
    header,
    seal,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from perceptron_server import Responder

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

# To take apart the two numbers that `header` returns as one.
_SHIFT = const(3)
_MASK = const(7)
# Timing an answer takes time, so only frames whose number has none of these bits are timed.
_UNTIMED = const(63)
_CHECK_AND_LF = const(7)
_CHECK_AND_CRLF = const(8)
# No fewer than KEPT_ANSWERS, and a divisor of LAST_NUMBER, so that numbers wrap in step.
_KEPT_SLOTS = const(27)
_SENSORS_DESCRIBED = const(16)

len = len  # A global is found in a quarter of the time that a built-in takes.

_crc_table = array("H", bytearray(512))
for _byte in range(256):
    _crc_table[_byte] = crc_step(_byte)


class Requests:
    def __init__(self, responder: "Responder") -> None:
        global header, seal  # So that the plain ones leave the heap.
        header, seal = responder.model.native("header", "seal") or (header, seal)
        self._responder = responder
        # What `answer_text` uses for good readings: the call would cost as much as the neurons.
        classify = responder.model.classify_fixed
        self._direct = responder.parse, responder.plain, responder.fixed, classify, responder.texts
        self._parts = b""
        # Answers are kept in case they get lost.
        self._kept = [b""] * _KEPT_SLOTS
        self._took_us = 0

    def answer_frame(self, line: bytearray) -> "bytes | bytearray":
        responder = self._responder
        number = header(line)
        start, end = number & _MASK, len(line) - _CHECK_AND_LF
        if not start:
            return responder.answer_unframed(line)
        if end < start or not seal(line, end, _crc_table):
            return b"error: damaged line: its check does not match\r\n"
        number >>= _SHIFT
        if number and number != responder.expected:
            text = self._answer_out_of_turn(number, line[start:end])
        else:
            responder.expected = 0  # Should Ctrl-C strike in here, the sender must start a new run.
            parse, plain, fixed, classify, texts = self._direct
            if (
                number & _UNTIMED
                and not (self._parts or responder.listener)
                and not parse(line, start, line[start], end, plain, fixed)
            ):
                text = texts[classify(fixed)]
            else:
                text = self._take_part(number, line[start:end])
            self._kept[number % _KEPT_SLOTS] = text
            responder.expected = number % LAST_NUMBER + 1
        # The reply keeps the frame's start, so it is made in the frame's place.
        line[start:] = text
        line += b"0000\r\n"  # With the text's own line end, room for the check.
        seal(line, len(line) - _CHECK_AND_CRLF, _crc_table)
        return line

    def _take_part(self, number: int, part: bytearray) -> bytes:
        if not number:  # A run starts.
            self._responder.model.restart()
            self._parts = b""
            self._kept = [b""] * _KEPT_SLOTS
        if part[:1] == b"&":  # More of this line follows.
            self._parts = (self._parts + part[1:])[: MAX_LINE + 1]
            return b"&\r\n"
        line = self._parts + part + b"\n"
        self._parts = b""
        if len(line) > MAX_LINE + 1:
            return TOO_LONG
        began = time.ticks_us()
        text = self._responder.answer_text(line, 0, len(line) - 1)
        self._took_us = time.ticks_diff(time.ticks_us(), began)
        return text or b"\r\n"

    def _answer_out_of_turn(self, number: int, text: bytearray) -> bytes:
        expected = self._responder.expected
        reply = self._answer_question(bytes(text))
        age = (expected - 1 - number) % LAST_NUMBER
        if not reply and expected and number <= LAST_NUMBER and age < KEPT_ANSWERS:
            reply = self._kept[number % _KEPT_SLOTS]
        return reply or ("error: out of turn: resend from N%d\r\n" % expected).encode()

    def answer(self, text: bytes) -> bytes:
        """Empty if `text` is no request after all, but starts with a sensor's name."""
        if text[:1] == b"?":
            return self._responder.read(text[1:]) or self._scored()
        if text[:1] == b"!" and b":" not in text and b"=" not in text:
            return self._teach(text[1:]).encode() + b"\r\n"
        return self._answer_question(text)

    def _scored(self) -> bytes:
        scores = self._responder.model.scores
        for k in range(len(scores)):  # A window leaves them alone until an answer is due.
            scores[k] = 0
        label = self._responder.classify()[:-2]
        return label + (",%d" * len(scores) % tuple(scores)).encode() + b"\r\n"

    def _teach(self, order: bytes) -> str:
        responder = self._responder
        if not responder.model.lesson_file:
            return "error: this model cannot be taught: train it with --teachable"
        try:
            teacher = responder.model.lesson_file.teacher()
            return teacher.obey(order, responder.problem_in, responder.fixed)  # type: ignore[no-any-return]
        except (MemoryError, OSError) as error:
            return "error: the lesson failed: %r" % error

    def _answer_question(self, text: bytes) -> bytes:
        if text == b"hello":
            return self._hello().encode() + b"\r\n"
        if text.startswith(b"describe"):
            end = len("describe ")
            first = text[end:] or b"0"
            if text[:end].rstrip() == b"describe" and first.isdigit() and len(first) < 4:
                return self._describe(int(first)).encode() + b"\r\n"
        return b""

    def _hello(self) -> str:
        responder = self._responder
        model = responder.model
        state = (model.checksum, model.kernel, responder.room, responder.expected, self._took_us)
        return ("ready %s %s %d %d %d " % state + model.name).rstrip()

    def _describe(self, first: int) -> str:
        """A few sensors at a time: all of them at once might not fit in the heap."""
        import json

        model = self._responder.model
        end = first + _SENSORS_DESCRIBED
        return json.dumps(
            {
                "count": len(model.sensors),
                "sensors": model.sensors[first:end],
                "labels": model.labels,
                "outputs": model.outputs,
                "places": model.places[first:end],
                "ranges": [gate[:3] for gate in model.gates if first <= gate[0] < end],
                "unused": [j for j in model.unused if first <= j < end],
                "window": None if model.window is None else list(model.window[:2]),
                "rate_hz": model.rate_hz,
                "calibration": model.calibration,
            }
        )
