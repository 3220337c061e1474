"""Puts a sliding window in front of a model's neurons."""

from perceptron import integers
from perceptron_net import admit
from perceptron_window import DUE, RINGS, STATISTICS, new_window, push, summarise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from perceptron import Fixed, Kernel
    from perceptron_net import Rows


class Sliding:
    def __init__(
        self, respond: "Kernel", size: int, hop: int, shifts: "tuple[int, ...]", gates: "Rows"
    ) -> None:
        self.window = integers(RINGS + len(gates) * (1 + size))
        new_window(size, hop, shifts, self.window)
        self.gates = gates
        self._respond = respond
        self._entering = integers(1 + len(gates))
        self._statistics = integers(len(STATISTICS) * len(gates))

    def classify_fixed(self, fixed: "Fixed") -> int:
        answer = push(self.window, self._entering, admit(fixed, self.gates, self._entering))
        if answer != DUE:
            return answer
        summarise(self.window, self._statistics)
        return self._respond(self._statistics)
