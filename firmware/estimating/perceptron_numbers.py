"""The answers of a model that estimates: numbers, where a classifier has a tuple of labels.

This ends the module of such a model's facts, so that no other board holds it.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from perceptron import Model


class Numbers:
    """Item 0 is the latest number, or a tuple of several; -1 and -2 are None and PENDING."""

    def __init__(self, model: "Model") -> None:
        self._fixed, self._others = model.scores, model.answers
        self._places = [output[0] for output in model.outputs]
        divisors = tuple(10**places / 1 for places in self._places)
        self.divisors: "Any" = divisors if len(divisors) > 1 else divisors[0]

    def __getitem__(self, index: int) -> "Any":
        if index < 0:
            return self._others[index]
        if len(self._places) == 1:
            return self._fixed[0] / self.divisors
        return tuple([fixed / divisor for fixed, divisor in zip(self._fixed, self.divisors)])

    def texts(self) -> "list[str]":
        """Each number with all its places, which a float may not hold."""
        return [_decimal(fixed, places) for fixed, places in zip(self._fixed, self._places)]

    def lines(self, others: "Any") -> "Any":
        return _Lines(self, others)


def _decimal(fixed: int, places: int) -> str:
    if not places:
        return str(fixed)
    digits = "%0*d" % (places + 1, abs(fixed))
    return "%s%s.%s" % ("-" if fixed < 0 else "", digits[:-places], digits[-places:])


class _Lines:
    """The same for the lines that the server sends."""

    def __init__(self, numbers: Numbers, others: "Any") -> None:
        self._numbers, self._others = numbers, others[-2:]

    def __getitem__(self, index: int) -> "Any":
        if index < 0:
            return self._others[index]
        return (",".join(self._numbers.texts()) + "\r\n").encode()

    def __contains__(self, line: bytes) -> bool:
        return line in self._others or line.lstrip(b"-")[:1].isdigit()
