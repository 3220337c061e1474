"""Prototypes and the reasons for unknown, in every form, on 32-bit MicroPython."""

import ast
from dataclasses import replace

import numpy as np
import pytest

import helihubot
from helihubot.board.verify import probes
from helihubot.errors import ModelError
from helihubot.export.modules import model_files, runtime_files
from helihubot.export.printers.standalone import standalone_source
from helihubot.model.model import Model, load
from helihubot.model.parameters import Input, Novelty, Prototype, Sensor, Window
from helihubot.monitor.classifier import LaptopClassifier
from helihubot.monitor.events import Reading
from tests.emulator.boards import CortexM0
from tests.emulator.fixtures import start_or_skip
from tests.firmware.test_kernels import RUN
from tests.models import (
    anomaly_model,
    as_floats,
    fixed_rows,
    guarded,
    made_up_model,
    motion_model,
    reference_answers,
    sticking,
    with_prototypes,
)

MODELS = {
    "one healthy class": lambda: anomaly_model(sensors=5),
    "three, of wild sensors": lambda: guarded(anomaly_model(3, sensors=9, wild=True, seed=2)),
    "in a window": lambda: guarded(anomaly_model(sensors=2, window=(4, 1), wild=True, seed=4)),
    "with bands": lambda: anomaly_model(2, sensors=2, window=(16, 2), further=9),
    "behind neurons": lambda: with_prototypes(made_up_model(units=3, min_margin=0.2)),
    "behind a window's neurons": lambda: with_prototypes(motion_model((12, 1), 2, further=9)),
}


@pytest.fixture(scope="module")
def board():
    with start_or_skip(CortexM0) as board:
        board.put(runtime_files())
        yield board


@pytest.mark.parametrize("kind", MODELS)
def test_all_forms_agree(board, monkeypatch, tmp_path, kind):
    model = MODELS[kind]()
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model
    rows = fixed_rows(model, 56, strays=0) + sticking(fixed_rows(model, 16, 1, strays=0.2))
    expected = reference_answers(model, rows)
    classes = [index for index, _ in expected]
    judged = {index == model.refusal for index, z in expected if any(z)}
    assert judged == {True, False}

    laptop = model.answers(floats := as_floats(model, rows), scores=True)
    assert list(zip(laptop.classes.tolist(), laptop.scores.tolist(), strict=True)) == expected
    board.put(model_files(model))
    results = ast.literal_eval(board.run(RUN.format(rows=rows)))
    assert results == [(form, classes, expected) for form in ("viper", "unrolled", "bytecode")]

    for most_terms in (0, 10_000):
        monkeypatch.setattr("helihubot.model.stages.order._MOST_TERMS", most_terms)
        exec(standalone_source(model), scope := {})
        words = [*model.labels, "wait", None]
        assert list(map(scope["classify"], floats)) == [words[index] for index in classes]


SENSORS = Sensor("left", 1, 0, 1000, 0, 1000), Sensor("front", 1, 0, 1000, 0, 1000)
# The second class wins where left is above front. Both have been seen only near 50 and 50.
PLAIN = Model(
    sensors=SENSORS,
    labels=("a", "b"),
    inputs=(Input(0), Input(1)),
    weights=((0, 1, -1),),
    min_margin=5,
)
NEAR = tuple(Prototype(k, (500, 500), (20, 20)) for k in range(2))
WINDOWED = replace(
    PLAIN,
    sensors=tuple(replace(x, max_run=4) for x in SENSORS),
    window=Window(3, 1),
    inputs=(Input(0, "max"), Input(1, "max")),
    novelty=Novelty((0, 1), NEAR, limit=400),
)
ALARM = replace(
    PLAIN,
    labels=("ok", "anomaly"),
    weights=((0, 0, 0),),
    min_margin=0,
    novelty=Novelty((0, 1), NEAR[:1], limit=400, alarm=True),
)
BAD_ROWS = [
    ("[50.0, None]", "missing front"),
    ("[float('nan'), 50.0]", "missing left"),
    ("[50.0, 100.2]", "out of range front"),
    ("[50, 10**8]", "out of range front"),
    ("[-float('inf'), 50.0]", "out of range left"),
]
CASES = {
    "plain": (PLAIN, [("[52.0, 50.0]", "b"), ("[50.1, 50.0]", "too close None"), *BAD_ROWS]),
    "alarm": (ALARM, [("[52.0, 50.0]", "ok"), ("[70.0, 50.0]", "unfamiliar None"), *BAD_ROWS]),
    "window": (
        WINDOWED,
        [
            *[("[50.1, 50.0]", "PENDING"), ("[50.0, 50.1]", "PENDING")],
            *[("[50.1, 50.0]", "too close None"), ("[53.0, 50.1]", "b")],
            ("[90.0, 50.0]", "unfamiliar None"),
            # The reason stands until its reading has left the window.
            *[(row, "missing left") for row in ("[None, 50.0]", "[53.0, 50.1]", "[53.1, 50.0]")],
            *[("[53.0, 50.0]", "b"), ("[53.1, 50.0]", "b"), ("[53.0, 50.0]", "b")],
            ("[53.1, 50.0]", "frozen front"),
        ],
    ),
}
ASK = """
import micropython, perceptron
perceptron._ROOMY_BYTES = {roomy_bytes}
model = perceptron.load(viper={viper})
assert (model.kernel == "viper") == {viper}
explainer = perceptron.explainer(model)
def ask(row):
    label = model.classify(row)
    if {viper}:
        micropython.heap_lock()
    reason = explainer.why(label, row)
    if {viper}:
        micropython.heap_unlock()
    print(*([reason, explainer.sensor] if reason else [label]))
"""


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("viper", "roomy_bytes"), [(True, 0), (False, 0), (False, 10**9)])
def test_the_board_says_why_without_allocating(board, case, viper, roomy_bytes):
    model, steps = CASES[case]
    board.put(model_files(model))
    asking = "".join(f"ask({row})\n" for row, _ in steps)
    output = board.run(ASK.format(viper=viper, roomy_bytes=roomy_bytes) + asking)
    assert output.splitlines() == [said for _, said in steps]


@pytest.mark.parametrize("viper", [True, False])
@pytest.mark.parametrize("window", [None, Window(2, 1)])
def test_board_and_laptop_name_the_input_that_is_most_off(board, viper, window):
    # A left of 80 is as the second prototype has it, and front is the narrower of the two.
    states = Prototype(0, (500, 500), (20, 10)), Prototype(0, (800, 500), (20, 10))
    inputs = tuple(Input(j, window and "max") for j in range(2))
    model = replace(ALARM, window=window, inputs=inputs, novelty=Novelty((0, 1), states, 400, True))
    rows, said = [[80, 60], [62, 42], [20, 55]], []
    for row in rows:
        (stream := model.stream()).answers([row, row])
        said.append(stream.most_off(row))
    words = ("front", "high"), ("front", "low"), ("left", "low")
    assert said == [f"{f'max({x})' if window else x} is {way}" for x, way in words]
    board.put(model_files(model))
    asking = f"for x in {rows}: model.classify(x); ask(x); print(explainer.most_off())"
    assert board.run(ASK.format(viper=viper, roomy_bytes=0) + asking).splitlines()[1::2] == said


def test_a_reason_that_nobody_asked_for_in_time_is_not_guessed(board):
    board.put(model_files(WINDOWED))
    asking = "ask([None, 50])\nmodel.classify([50, 999])\nask([53, 50])"
    output = board.run(ASK.format(viper=True, roomy_bytes=0) + asking)
    assert output.splitlines() == ["missing left", "refused earlier None"]


def test_an_array_of_floats_cannot_stop_a_robot_whose_heap_is_locked(board):
    board.put(model_files(PLAIN))
    asking = "from array import array\nask(array('f', [50, 200]))\nask(array('f', [50, 1e38 * 9]))"
    lines = board.run(ASK.format(viper=True, roomy_bytes=0) + asking).splitlines()
    assert lines == ["out of range front", "missing None"]


@pytest.mark.parametrize(
    "change",
    [
        {"limit": 2**30},
        {"inputs": (0, 2)},
        {"prototypes": ()},
        {"prototypes": (Prototype(0, (500, 2**30), (20, 20)),)},
        {"prototypes": (Prototype(0, (500, 500), (20, 0)),)},
        {"prototypes": (Prototype(0, (500, 500), (20, 2**24)),)},
    ],
)
def test_prototypes_that_could_overflow_or_stray_are_refused(change):
    with pytest.raises(ModelError, match="prototypes are impossible"):
        replace(ALARM, novelty=replace(ALARM.novelty, **change))


def test_verify_probes_both_sides_of_the_limit():
    seen = np.random.default_rng(0).normal(50, 1, (500, 12)).round(2)
    seen[::2] += 40
    model = helihubot.train(seen, anomaly=True)
    z = model.answers(probes(model)[0], scores=True).scores[:, 0]
    near = z[(z != 0) & (abs(z) < model.novelty.limit / 10)]
    assert near.min() < 0 < near.max()


def test_the_monitor_names_the_sensor_behind_an_anomaly():
    rows = [("52", "50"), ("70", "50"), ("50", "200")]
    events = LaptopClassifier(ALARM)([Reading(0, ALARM.sensor_names, row) for row in rows])
    said = [(event.answer.label, event.answer.outside) for event in events]
    assert said == [("ok", None), ("anomaly", None), ("anomaly", "front")]
