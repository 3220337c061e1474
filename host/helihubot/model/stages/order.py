"""The stages in the order that a reading passes them, and what follows from that list."""

from array import array

from helihubot.model.kind import Cost, total
from helihubot.model.parameters import Parameters
from helihubot.model.program import Moment, Program, in_order
from helihubot.model.stages.decision import Decision
from helihubot.model.stages.detector import Detector
from helihubot.model.stages.estimate import Estimate
from helihubot.model.stages.frozen_sensors import FrozenSensors
from helihubot.model.stages.neurons import Neurons
from helihubot.model.stages.novelty import NoveltyCheck
from helihubot.model.stages.range_check import RangeCheck
from helihubot.model.stages.stage import Stage
from helihubot.model.stages.teachable import Teachable
from helihubot.model.stages.units import Units
from helihubot.model.stages.window import SlidingWindow

STAGES: list[type[Stage]] = [
    RangeCheck,
    FrozenSensors,
    Detector,
    SlidingWindow,
    Neurons,
    Units,
    Teachable,
    Decision,
    Estimate,
    NoveltyCheck,
]

# Unrolled bytecode takes about 8 bytes of heap a term, and a board far more to compile it.
_MOST_TERMS = 1500


def stages_of(model: Parameters) -> list[Stage]:
    return [stage for kind in STAGES if (stage := kind(model)).is_present()]


def prove(model: Parameters) -> None:
    """That a model is whole, within the limits, and can never overflow on the board."""
    for stage in stages_of(model):
        stage.check()


def model_cost(model: Parameters) -> Cost:
    cost = total(stage.cost() for stage in stages_of(model))
    return cost if model.window else Cost(cost.each_reading + cost.when_due, 0, cost.heap_bytes)


def arrays_of(model: Parameters) -> dict[str, object]:
    return {name: x for stage in stages_of(model) for name, x in stage.arrays().items()}


def write_program(
    model: Parameters, *, unrolled: bool, teachable: bool = False, native: bool = False
) -> Program:
    """Unless the program is to be `teachable`, a teachable model is written as it stands."""
    program = Program(unrolled, teachable, native, offered=arrays_of(model))
    program.use("scores")
    for stage in stages_of(model):
        stage.write(program)
    answering = program.lines[Moment.ANSWER]
    if windowed := "window" in program.buffers:
        # A function of its own, since Thumb code cannot jump over more than 2 KB.
        program.define("respond_to", program.inputs, [*answering, "return answer"])
        answering = ["answer = respond_to(values)"]
    program.define("classify_fixed", "fixed", in_order(program.lines, answering, windowed))
    return program


def worth_unrolling(model: Parameters) -> bool:
    """Whether the model is small enough for straight-line bytecode."""
    terms = 8 * (len(model.sensors) + len(model.units) + sum(bool(x.taps) for x in model.inputs))
    weights = sum(weight != 0 for row in model.weights for weight in row[1:])
    return terms + weights + len(model.weights) * len(model.units) <= _MOST_TERMS


def board_bytes(model: Parameters) -> int:
    """The size of the model's numbers on the board: ranges, weights and thresholds."""

    def size(value: object) -> int:
        if isinstance(value, array):
            return len(value) * value.itemsize
        return sum(map(size, value)) if isinstance(value, tuple) else 4

    program = write_program(model, unrolled=False)
    return size((*program.tables.values(), *(x.start for x in program.buffers.values())))
