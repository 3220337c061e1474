"""What a model's inputs may cost on the board."""

from collections.abc import Hashable, Sequence
from operator import ge, sub

import numpy as np

from helihubot.learn.inputs.examples import Examples
from helihubot.learn.options import Options
from helihubot.model.kind import Cost
from helihubot.model.parameters import NO_WINDOW, Input, neuron_count
from helihubot.model.stages.detector import detector_cost
from helihubot.model.stages.window import charges, cost_of

# Instructions on a Cortex-M0, for an ordinary reading and for the one at which an answer is due.
# The limits grow beyond the usual number of sensors, and the usual readings in a window.
_EACH_READING, _WORST_READING = 8_000, 200_000
_USUAL_SENSORS, _USUAL_WINDOW = 16, 128 * 3
_HEAP_KB, _EVENTS_KB = 64, 16
_LESSONS_KB = 32  # Left for the teacher. Fewer inputs also let it keep more rows of a lesson.
_USUAL_LAG = 6

Charges = dict[Hashable, Cost]


class Budget:
    """The instructions and heap that are left for inputs. A copy is spent on its own."""

    def __init__(self, examples: Examples, options: Options, neurons: int = 0) -> None:
        window, sensors = examples.window or NO_WINDOW, examples.sensors
        self._model = sensors, window, neurons or neuron_count(len(examples.table.classes))
        worst = _WORST_READING * max(1, window.size * len(sensors) / _USUAL_WINDOW)
        wider = max(1, len(sensors) / _USUAL_SENSORS)
        self.stated = options.heap_kb
        usual_kb = _HEAP_KB + _EVENTS_KB * options.events - _LESSONS_KB * options.teachable
        heap = 1024 * (options.heap_kb or usual_kb * wider)
        self._whole = Cost(int(_EACH_READING * wider), int(worst) - _EACH_READING, int(heap))
        if options.events:
            self._whole = Cost(*map(sub, self._whole, detector_cost(len(sensors), _USUAL_LAG)))
        self._left = tuple(map(sub, self._whole, cost_of([], *self._model)))
        self._paid: frozenset[Hashable] = frozenset()

    def charges(self, input_: Input) -> Charges:
        return charges(input_, *self._model)

    def buy(self, due: Charges) -> bool:
        """Pay for an input and for what it shares with none before it, if there is enough left."""
        left = self._left
        for key in due.keys() - self._paid:
            left = tuple(map(sub, left, due[key]))
        if min(left) < 0:
            return False
        self._left = left
        self._paid = self._paid.union(due)
        return True

    def holds(self, inputs: Sequence[Input], units: int) -> bool:
        """Whether a whole model is within the limits."""
        return all(map(ge, self._whole, cost_of(inputs, *self._model, units=units)))

    def price(self, input_: Input, after: Input | None = None) -> float:
        """The largest share of any limit that an input takes, alone or `after` another."""
        paid = self.charges(after) if after else {}
        due = [x for key, x in self.charges(input_).items() if key not in paid]
        return float(
            (np.sum([Cost(heap_bytes=1), *due], axis=0) / np.maximum(self._whole, 1)).max()
        )
