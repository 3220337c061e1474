"""Every kind of model is flashed to every processor, and gives the laptop's integers there."""

import ast

import pytest

from helihubot.board.link import Link
from helihubot.board.ports import Port
from helihubot.board.verify import differences, probes
from tests.host.board.flash_support import flash_board
from tests.models import (
    anomaly_model,
    as_floats,
    events_model,
    fixed_rows,
    guarded,
    made_up_model,
    motion_model,
    teachable,
)

# A new kind of model is one more line.
MODELS = {
    "teachable": lambda: teachable(made_up_model(units=5, min_margin=0.2)),
    "two classes": lambda: made_up_model(classes=2),
    "step units and a margin": lambda: made_up_model(sensors=12, units=16, min_margin=0.3),
    "every scale and sign": lambda: made_up_model(sensors=8, classes=5, units=6, wild=True),
    "a window": lambda: made_up_model(sensors=3, units=4, window=(8, 3)),
    "events": lambda: events_model(bridged=2),
    "parts, patterns and bands": lambda: motion_model((40, 7, 4)),
    "an anomaly": lambda: anomaly_model(sensors=5, wild=True),
    "an anomaly in a window": lambda: guarded(anomaly_model(2, window=(16, 3), further=6)),
    "guarded sensors": lambda: guarded(made_up_model(sensors=2, window=(4, 1), seed=1)),
}

CLASSIFY = """
import perceptron
from array import array
model = perceptron.load()
def answers(classify, rows):
    model.restart()
    return [classify(row) for row in rows]
def index(row):
    found = model.answers.index(model.classify(row))
    return found if found < len(model.labels) else found - len(model.answers)
print([
    answers(model.classify_fixed, [array("i", row) for row in FIXED]),
    answers(index, FLOATS),
    answers(index, [array("f", row) for row in FLOATS]),
    answers(index, WHOLE),
    answers(index, [array("i", row) for row in WHOLE]),
])
"""


@pytest.mark.parametrize("kind", MODELS)
def test_the_board_answers_as_the_laptop_does(kind, each_processor):
    board, model = each_processor, MODELS[kind]()
    assert flash_board(board, model).kernel == "viper"
    with Port(board.port) as port:
        assert not list(differences(Link(port, model.checksum), model, *probes(model)))

    fixed = fixed_rows(model, max(40, model.window.size + 8 if model.window else 0))
    exact = as_floats(model, fixed)
    # Whole numbers and sixty-fourths, of few enough bits for the floats of every board.
    floats = [[_short(value, 64) for value in row] for row in exact]
    whole = [[int(_short(value, 1)) for value in row] for row in exact]
    inputs = f"FIXED, FLOATS, WHOLE = {fixed}, {floats}, {whole}"
    found = ast.literal_eval(board.run(inputs + CLASSIFY, reset=True))
    assert found == [
        model.answers(rows).classes.tolist() for rows in (exact, floats, floats, whole, whole)
    ]


def _short(value, parts):
    return max(-(2**17), min(round(value * parts), 2**17)) / parts


def test_main_is_skipped_when_boot_raises(each_processor):
    each_processor.put({"boot.py": "1 / 0", "main.py": "started = True"})
    each_processor.restart()
    assert "started" not in each_processor.run("print(dir())")
