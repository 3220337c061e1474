"""The answers of a model that estimates: numbers, where a classifier has a tuple of labels.

This ends the module of such a model's facts, so that no other board holds it. That module is
emptied after `load`, so nothing here reads a global.
"""

from helihubot.shared.perceptron_line import NO_PLACES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from perceptron import Model


class Numbers:
    """Item 0 is the latest number, or a tuple of several; -1 and -2 are None and PENDING."""

    def __init__(self, model: "Model") -> None:
        self._fixed, self._others = model.scores, model.answers
        places = [output[0] for output in model.outputs]
        self._steps = [(10**n, "%%s%%d.%%0%dd" % n if n else "%s%d%.0s") for n in places]
        divisors = tuple(10**n / 1 for n in places)
        self.divisors: "Any" = divisors if len(divisors) > 1 else divisors[0]

    def __getitem__(self, index: int) -> "Any":
        if index < 0:
            return self._others[index]
        if len(self._fixed) == 1:
            return self._fixed[0] / self.divisors
        return tuple([fixed / divisor for fixed, divisor in zip(self._fixed, self.divisors)])

    def texts(self) -> "list[str]":
        """Each number with all its places, which a float may not hold."""
        texts: "list[str]" = []
        for step, form in self._steps:
            fixed = self._fixed[len(texts)]
            sign, fixed = ("-", -fixed) if fixed < 0 else ("", fixed)
            texts.append(form % (sign, fixed // step, fixed % step))
        return texts

    class Lines:
        """The same for the lines that the server sends."""

        def __init__(self, model: "Model", others: "Any") -> None:
            self._texts, self._others, self._fixed = model.answers.texts, others[-2:], model.scores
            self._native = model.native("fill_report")  # It takes a quarter of the time.
            marks = [bytes((1, NO_PLACES + output[0])) for output in model.outputs]
            self._template = b",".join(marks) + b"\r\n\0"
            self._line = bytearray(sum(output[0] + 16 for output in model.outputs))

        def __getitem__(self, index: int) -> "Any":
            if index < 0:
                return self._others[index]
            if not self._native:
                return (",".join(self._texts()) + "\r\n").encode()
            fixed = self._fixed
            end = self._native[0](self._line, self._template, fixed, fixed, fixed, 0)
            return b"" + self._line[:end]

        def __contains__(self, line: bytes) -> bool:
            return line in self._others or line.lstrip(b"-")[:1].isdigit()
