"""Lets movements, and not a count of readings, decide when the window is due."""

from collections.abc import Iterator

from helihubot.export.program import Program
from helihubot.model.inputs import PATTERNS
from helihubot.model.model import Model
from helihubot.model.tables import empty_detector, window_plan
from helihubot.shared import perceptron_events as shared
from helihubot.shared.perceptron_patterns import level_patterns
from helihubot.shared.perceptron_window import UNKNOWN, UNTIL_DUE, level_window


def detect(program: Program, model: Model, window: str) -> Iterator[str]:
    """Before the reading goes into the window."""
    length, fields = empty_detector(model)
    detector = program.buffer("detector", length, fields)
    strength = program.call(shared.strength_of, detector, "fixed", "admitted", hot=True)
    yield f"strength = {strength}"
    yield f"phase = {program.call(shared.follow, detector, 'strength', hot=True)}"
    yield f"if phase == {shared.BEGUN}:"
    yield f"    {program.call(level_window, window)}"
    for k, call in enumerate(window_plan(model).calls):
        if call.routine is PATTERNS:
            yield f"    {program.call(level_patterns, f'jobs{k}', f'state{k}')}"
    yield f"{window}[{UNTIL_DUE}] = 1 if phase >= {shared.ENDED} else 2"


# For after the neurons have answered.
REFUSE_OVERLONG = f"if phase == {shared.OVERLONG}: answer = {UNKNOWN}"
