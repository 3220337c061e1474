"""Answers to all but plain readings: questions, mistakes, and readings in other spellings."""

from helihubot.shared.perceptron_fixed import refuse
from perceptron_answers import NOISE, imported
from perceptron_line import EMPTY, OVERSIZED, SLOT, TOO_FEW, TOO_MANY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from perceptron_answers import Responder

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_SENSORS_DESCRIBED = const(16)
_TAB = const(9)
_LAST_PRINTABLE = const(126)


class UnusualLines:
    def __init__(self, responder: "Responder") -> None:
        self._responder = responder
        self._speller: "Any" = None
        # The first byte and the length of the latest readings that were in another spelling.
        self.lead = -1
        self.length = 0

    def answer(self, given: "bytes | bytearray") -> bytes:
        text = (b"" + given).strip()  # Far quicker than bytes().
        reply = self.answer_question(text)
        if reply or not text:
            return reply
        if text[:1] == b"!" and b":" not in text and b"=" not in text:  # Not a sensor's name.
            return self._teach(text[1:]).encode() + b"\r\n"
        scored = text[:1] == b"?"
        problem = self._parse(text[scored:])
        if problem > OVERSIZED:
            self._speller = self._speller or imported("perceptron_spellings").Speller(
                self._responder.model.sensors
            )
            try:
                problem = self._parse(self._speller.plain(text[scored:]))
            except ValueError as error:
                return _error(text, error.args[0])
            if problem > OVERSIZED:
                return _error(text, self._cause(problem))
            self.lead, self.length = given[0], len(given)
        if problem:
            refuse(self._responder.fixed)
        return self._classify(scored)

    def _teach(self, order: bytes) -> str:
        responder = self._responder
        if not responder.model.lesson_file:
            return "error: this model cannot be taught: train it with --teachable"
        try:
            teacher = responder.model.lesson_file.teacher()
            return teacher.obey(order, self._parse, responder.fixed)  # type: ignore[no-any-return]
        except (MemoryError, OSError) as error:
            return "error: the lesson failed: %r" % error

    def _parse(self, text: bytes) -> int:
        responder = self._responder
        line: "Any" = text + b"\n"
        return responder.parse(line, 0, line[0], len(text), responder.places, responder.fixed)

    def _classify(self, scored: bool) -> bytes:
        responder = self._responder
        model = responder.model
        scores: "Any" = model.scores if scored else ()
        for k in range(len(scores)):  # A window leaves them alone until an answer is due.
            scores[k] = 0
        index = model.score(responder.fixed)
        if responder.listener:
            responder.listener(model.answers[index])
        tail = ",%d" * len(scores) % tuple(scores)
        return responder.texts[index][:-2] + tail.encode() + b"\r\n"

    def _cause(self, problem: int) -> str:
        before, problem = divmod(problem, SLOT)
        count = len(self._responder.fixed)
        if problem == TOO_FEW:
            return "too few values: expected %d, got %d" % (count, before)
        if problem == TOO_MANY:
            return "too many values: expected %d" % count
        return "value %d is %s" % (before + 1, "empty" if problem == EMPTY else "not a number")

    def answer_question(self, text: bytes) -> bytes:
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
        took_us = responder.frames.took_us if responder.frames else 0
        state = (model.checksum, model.kernel, responder.room, responder.expected, took_us)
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
                "places": model.places[first:end],
                "ranges": [gate[:3] for gate in model.gates if first <= gate[0] < end],
                "unused": [j for j in model.unused if first <= j < end],
                "window": None if model.window is None else list(model.window[:2]),
                "rate_hz": model.rate_hz,
            }
        )


def is_noise(text: bytes) -> bool:
    """Letters beyond ASCII are none: they may be in a sensor's name."""
    if max(text) > _LAST_PRINTABLE:
        try:
            text.decode()
        except UnicodeError:
            return True
    return min(text) < _TAB


def _error(text: bytes, cause: str) -> bytes:
    return NOISE if is_noise(text) else ("error: %s\r\n" % cause).encode()
