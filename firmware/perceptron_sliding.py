"""Puts a sliding window in front of a model's neurons."""

from perceptron import integers
from perceptron_net import admit
from perceptron_window import DUE, RINGS, STATISTICS, new_window, push, summarise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from perceptron import Fixed, Model
    from perceptron_net import Rows


def add_window(
    model: "Model", size: int, hop: int, shifts: "tuple[int, ...]", gates: "Rows"
) -> None:
    window = integers(RINGS + len(gates) * (1 + size))
    new_window(size, hop, shifts, window)
    entering = integers(1 + len(gates))
    statistics = integers(len(STATISTICS) * len(gates))
    respond = model.score

    def classify_fixed(fixed: "Fixed") -> int:
        answer = push(window, entering, admit(fixed, gates, entering))
        if answer != DUE:
            return answer
        summarise(window, statistics)
        return respond(statistics)

    model.window = window
    model.gates = gates
    model.classify_fixed = model.score = classify_fixed
