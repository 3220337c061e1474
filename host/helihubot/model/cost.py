"""What a model with a window takes on a Cortex-M0 with viper, as measured on the emulator."""

from collections.abc import Hashable, Sequence

from helihubot.model.inputs import look_up
from helihubot.model.kind import Cost, total
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.model.tables import has_weight_table

# `classify` on a list of floats, and the runtime.
_BASE = Cost(each_reading=1350, when_due=3500, heap_bytes=18_300)
_SENSOR = Cost(each_reading=170, heap_bytes=530)
_RING = Cost(each_reading=110, heap_bytes=240)
_CALL_INSTRUCTIONS = 1000
_INPUT = Cost(when_due=45, heap_bytes=16)
_WEIGHT = Cost(when_due=33, heap_bytes=5)  # In a table.
_WEIGHT_IN_CODE = Cost(when_due=15, heap_bytes=26)
_UNIT = Cost(when_due=60, heap_bytes=130)
WORD_BYTES = 4


def charges(
    input_: Input, sensors: Sequence[Sensor], window: Window, neurons: int
) -> dict[Hashable, Cost]:
    """What an input needs. Each key is paid for once, however many inputs name it."""
    kind, source = look_up(input_, sensors, window)
    routine = kind.routine
    assert routine
    ring = _RING._replace(heap_bytes=_RING.heap_bytes + WORD_BYTES * window.size)
    found: dict[Hashable, Cost] = dict.fromkeys(input_.sensors, ring)
    key: Hashable = routine.family
    heap_bytes = routine.code_bytes + WORD_BYTES * routine.scratch(window)
    found[key] = Cost(0, _CALL_INSTRUCTIONS, heap_bytes)
    for words, (each_reading, when_due, code_bytes), state in routine.jobs(source, input_.sensors):
        key = key, words
        heap_bytes = code_bytes + WORD_BYTES * (1 + len(words) + state)
        found[key] = Cost(each_reading, when_due, heap_bytes)
    found[key, kind.output] = total([_INPUT, _times(_WEIGHT, neurons)])
    return found


def cost_of(
    inputs: Sequence[Input], sensors: Sequence[Sensor], window: Window, neurons: int, units: int = 0
) -> Cost:
    """For `classify`. The worst reading takes `each_reading` + `when_due`."""
    needed: dict[Hashable, Cost] = {}
    for input_ in inputs:
        needed |= charges(input_, sensors, window, neurons)
    costs = [_BASE, _times(_SENSOR, len(sensors)), _times(_UNIT, units), *needed.values()]
    if not has_weight_table(inputs, units):
        costs.append(_times(_WEIGHT, -len(inputs) * neurons))
        costs.append(_times(_WEIGHT_IN_CODE, (len(inputs) + units) * neurons))
    return total(costs)


def _times(cost: Cost, count: int) -> Cost:
    return Cost(*(count * part for part in cost))
