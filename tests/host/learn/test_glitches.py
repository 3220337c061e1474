import numpy as np
import pytest

import helihubot
from helihubot.learn.arrays import as_table
from helihubot.learn.inputs.examples import examples_of
from helihubot.learn.options import Options
from helihubot.learn.training import train_and_score
from tests.host.learn.samples import write_csv
from tests.support import cli


def robot(rows):
    """Two light sensors and a sonar in millimetres."""
    X = np.random.default_rng(0).uniform([8000, 8000, 60], [30_000, 30_000, 3000], (rows, 3))
    return X.round(), np.where(X[:, 2] < 900, "back", np.where(X[:, 0] > X[:, 1], "left", "right"))


def examples(X, y, **options):
    return examples_of(as_table(X, y, None, None)[0], Options(**options))


def accepts(sensor, reading):
    return sensor.reading(sensor.low) <= reading <= sensor.reading(sensor.high)


@pytest.mark.parametrize("rows", [40, 1500, 30_000])
@pytest.mark.parametrize(
    "faults", [[0], [-1], [65535], [0] * 5, [65535] * 5, [0, -1, 65535, -32768], [2e4, 5e4, 1e30]]
)
def test_rare_faults_are_left_out_and_leave_the_range_as_it_was(rows, faults):
    X, y = robot(rows)
    broken = np.arange(len(faults)) * 7
    X[broken, 2] = faults
    found = examples(X, y)
    assert len(found) == rows - len(faults)
    assert found.sensors == examples(np.delete(X, broken, 0), np.delete(y, broken)).sensors
    assert not any(accepts(found.sensors[2], fault) for fault in faults)
    assert f"Left out {len(faults)} row" in found.notes[0] and "'x3' at" in found.notes[0]


@pytest.mark.parametrize(
    ("low", "high", "fault", "count"),
    [
        (3, 400, 0, 1),  # Centimetres, almost down to zero.
        (20, 4000, 0, 45),
        (20, 26, 0, 2),  # Whole degrees.
        (5000, 50_000, 65535, 1),  # Less than a span above the rest.
        (5000, 50_000, 250, 3),  # An unplugged converter floats.
    ],
)
def test_faults_close_to_the_readings(low, high, fault, count):
    X = np.random.default_rng(0).integers(low, high, (1500, 1))
    X[:count] = fault
    found = examples(X, np.arange(1500) % 2)
    assert len(found) == 1500 - count
    assert not accepts(found.sensors[0], fault)


def test_readings_that_only_look_rare_are_kept():
    random = np.random.default_rng(0)
    rows = 3000
    X = np.column_stack(
        [
            random.random(rows) < 0.002,  # A bumper.
            random.random(rows) > 0.002,  # One that is pulled up.
            random.poisson(6, rows),
            random.normal(2, 1, rows).clip(min=0).round(2),
            random.normal(800, 100, rows).clip(max=1023).round(),
            random.standard_t(4, rows),
            random.normal(size=rows) + 100 * (random.random(rows) < 0.03),  # A motor that starts.
        ]
    )
    assert examples(X, np.arange(rows) % 2).notes == ()


def test_zeros_too_common_to_leave_out_are_pointed_out():
    X, y = robot(1500)
    X[::10, 2] = 0
    found = examples(X, y)
    assert len(found) == 1500
    assert "'x3' drops to zero or below in 10%" in found.cautions[0]


def test_python_warns_and_the_figure_counts_the_refused_rows():
    X, y = robot(400)
    X[5:400:40, 2] = 0
    with pytest.warns(UserWarning, match="Left out 10 rows with a dropout"):
        training = train_and_score(X, y, units=0)
    assert training.model.predict([[10_000, 25_000, 0]]).tolist() == ["unknown"]
    assert (training.held_out.rows, training.held_out.out_of_range) == (400, 10)


def test_windows_that_hold_a_long_fault_are_left_out():
    y = np.arange(1200) // 600
    X = np.random.default_rng(0).normal(900, 10 + 40 * y)[:, None].round()
    X[[100, 300, 301, 302], 0], X[900:903] = 0, 65535
    found = examples(X, y, window=40, hop=10)
    assert not accepts(found.sensors[0], 0) and not accepts(found.sensors[0], 65535)
    assert np.bincount(y[found.left_out]).tolist() == [4, 4]
    assert len(found) == 2 * 57 - 8


def test_knocks_of_one_row_in_a_window_are_readings():
    random = np.random.default_rng(0)
    y = np.arange(8000) // 4000
    X = random.normal(size=(8000, 1))
    X[4000::200, 0] = random.uniform(200, 300, 20)
    assert examples(X, y, window=200).cautions == ()
    X[4000::200] = 512  # The sensor saturates.
    assert examples(X, y, window=200).cautions == ()


@pytest.mark.parametrize("cliff", [(2000, 2100), (8190, 8190), (0, 0)])
def test_a_rare_class_that_lives_far_out_is_learned_beside_a_glitch(cliff):
    random = np.random.default_rng(0)
    X = random.uniform([50, 0], [60, 100], (20_000, 2))
    y = np.where(X[:, 1] > 50, "left", "right")
    X[7000:7015, 0], y[7000:7015] = random.uniform(*cliff, 15), "cliff"
    X[300, 0] = 65535
    with pytest.warns(UserWarning, match="Left out 1 row "):
        model = helihubot.train(X, y, units=0)
    answers = model.predict([[np.mean(cliff), 20], [55, 20], [55, 80], [65535, 20]])
    assert answers.tolist() == ["cliff", "right", "left", "unknown"]


def test_two_rare_classes_far_out_are_not_clamped_into_one():
    X, y = np.random.default_rng(0).uniform(50, 60, (20_000, 1)), np.arange(20_000) % 2
    X[:6], y[:6], X[6:12], y[6:12] = 1000, 2, 3000, 3
    [sensor] = examples(X, y).sensors
    assert sensor.reading(sensor.clamp_high) >= 3000


def test_far_readings_that_vary_and_share_a_common_label_are_kept():
    X, y = robot(20_000)
    X[:15, 2], y[:15] = np.linspace(20_000, 21_000, 15), "back"
    assert examples(X, y).notes == ()


def test_a_stated_range_decides_what_is_real():
    X, y = robot(300)
    X[0, 2] = 8190
    assert examples(X, y).cautions
    assert examples(X, y, ranges={"x3": (20, 8190)}).notes == ()


@pytest.mark.parametrize("window", [None, 4])
def test_a_stated_range_holds_on_a_sensor_that_the_model_does_not_need(window, tmp_path):
    X, y = robot(400)[0], np.arange(400) // 100 % 2
    X[:, 0] += 40_000 * y
    helihubot.train(X, y, ranges={"x3": (20, 4000)}, window=window).save(tmp_path / "m.json")
    model = helihubot.load(tmp_path / "m.json")
    assert 2 not in model.used_sensors
    assert model.predict(X[:4])[-1] == 0
    assert model.predict(X[:4] * [1, 1, 0])[-1] == "unknown"


def test_a_board_refuses_what_the_command_left_out_or_was_told(m0, tmp_path):
    X = robot(400)[0]
    y = np.where(X[:, 0] > X[:, 1], "left", "right")
    X[9, 0] = 0
    data = write_csv(tmp_path / "log.csv", X, y, ["left", "right", "front"])
    model = tmp_path / "model.json"
    printed = cli("train", data, "-o", model, "--range", "front=20:4000")
    assert "1 row with a dropout or glitch ('left' at 0)" in printed.stdout + printed.stderr
    assert helihubot.load(model).used_sensors == (0, 1)
    cli("export", model, "-o", tmp_path / "out", "--standalone")
    m0.put({"classifier.py": (tmp_path / "out/classifier.py").read_text()})
    rows = [[9000, 25_000, 3900], [9000, 25_000, 0], [0, 25_000, 900], [250, 25_000, 900]]
    output = m0.run(f"from classifier import *\nprint([classify(row) for row in {rows}])")
    assert output.strip() == "['right', None, None, None]"
