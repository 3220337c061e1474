"""--anomaly and --recall, judged on fresh made-up data."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import norm

import helihubot
from helihubot.errors import DataError
from helihubot.learn.arrays import as_table
from helihubot.learn.options import Options
from helihubot.learn.training import train_and_score, train_table
from helihubot.model.stages.order import model_cost
from tests.host.learn.samples import blobs, findings, write_csv
from tests.support import cli, real_data

TAKE = 512


def motor(count, seed, whine=0.0):
    """Readings and takes of a motor at any load. A worn one whines on the second sensor."""
    random, time = np.random.default_rng(seed), np.arange(count * TAKE)
    takes = time // TAKE
    load, speed = (random.uniform(*ends, count)[takes] for ends in ((200, 400), (0.3, 0.4)))
    X = np.column_stack([load * np.sin(speed * time), load / 2 * np.cos(speed * time)])
    X[:, 1] += whine * np.sin(2.3 * time)
    return (X + random.normal(0, 20, X.shape)).round(), takes


@pytest.fixture(scope="module")
def watch():
    X, takes = motor(30, 0)
    table, labels = as_table(X, ["ok"] * len(X), takes, 1000)
    return train_table(table, Options(anomaly=True, window=128), labels=labels)


def alarms(model, X, takes=None):
    answers = model.predict(X, takes)
    assert set(answers) <= {"ok", "anomaly", "wait"}
    return np.mean(answers[answers != "wait"] == "anomaly")


def test_a_new_tone_is_an_anomaly_and_fresh_healthy_takes_are_not(watch):
    assert alarms(watch.model, *motor(20, 1, whine=30)) > 0.95
    assert max(alarms(watch.model, *motor(20, 2)), watch.false_alarms[watch.setting]) < 0.05
    each_reading, when_due, _ = model_cost(watch.model)
    assert each_reading + when_due <= 200_000


@pytest.mark.parametrize("sensor", [0, 1])
@pytest.mark.parametrize("fault", [9000, np.nan, "frozen"])
def test_a_faulty_sensor_is_never_ok(watch, sensor, fault):
    X, _ = motor(1, 3)
    assert alarms(watch.model, X) == 0
    if fault == "frozen":
        X[200:, sensor] = X[200, sensor]
        assert "ok" not in watch.model.predict(X)[230:]
    else:
        X[200, sensor] = fault
        answers = watch.model.predict(X)
        assert (answers[200], answers[-1]) == ("anomaly", "ok") and "ok" not in answers[200:328]


@pytest.mark.parametrize("share", [0.01, 0.1])
def test_the_false_alarms_are_those_that_were_asked_for(share):
    seen, fresh = np.random.default_rng(0).normal(50, 5, (2, 4000, 3)).round(2)
    model = helihubot.train(seen, anomaly=True, false_alarms=share)
    assert alarms(model, fresh) == pytest.approx(share, rel=0.4)
    for sensor in range(3):
        assert alarms(model, fresh + 30 * np.eye(3)[sensor]) > 0.95


def test_a_constant_sensor_dulls_nothing_and_missing_readings_count_as_false_alarms():
    X = np.random.default_rng(0).normal(50, 5, (4000, 3)).round(2)
    X[:, 2], X[::20, 0] = 1, np.nan
    watch = train_and_score(X, anomaly=True)
    assert watch.false_alarms[0.02] == pytest.approx(0.07, abs=0.01)
    assert alarms(watch.model, X) == pytest.approx(0.07, abs=0.01)
    assert alarms(watch.model, [[50, 50, 2]]) == 1


def test_what_lies_between_two_healthy_states_is_an_anomaly():
    random = np.random.default_rng(0)
    X = (random.normal(0, 1, (2000, 2)) + random.choice([20, 40], (2000, 1))).round(2)
    answers = helihubot.train(X, anomaly=True).predict([[20, 20], [40, 40], [30, 30], [20, 40]])
    assert list(answers) == ["ok", "ok", "anomaly", "anomaly"]


def rotor(seed, degrees=0, warmth=0):
    """An accelerometer under gravity and a thermometer, as a data frame, and the takes."""
    shaking, takes = motor(12, seed)
    noise = np.random.default_rng(seed).normal(0, 10, (len(takes), 2))
    turn = Rotation.from_rotvec(np.array([0.6, 0.8, 0]) * degrees, degrees=True)
    axes = turn.apply(np.column_stack([noise[:, 0], shaking / 10 + [0, 2048]]))
    X = np.column_stack([axes, 400 + warmth + noise[:, 1]]).round()
    return pd.DataFrame(X, columns=["ax", "ay", "az", "temp"]), takes


@pytest.mark.parametrize("window", [None, 64])
def test_a_small_tilt_is_healthy_but_a_large_one_or_another_level_is_not(window):
    X, takes = rotor(0)
    model = helihubot.train(X, takes=takes, anomaly=True, window=window)
    assert alarms(model, *rotor(1, degrees=9)) < 0.05
    assert min(alarms(model, *rotor(1, degrees=45)), alarms(model, *rotor(1, warmth=70))) > 0.95
    strict = helihubot.train(X, takes=takes, anomaly=True, window=window, tilt=0)
    assert alarms(strict, *rotor(1, degrees=9)) > 0.95


@pytest.mark.parametrize("axis", ["ax", "ay", "az"])
def test_a_new_tone_is_heard_on_every_axis(axis):
    (X, takes), (worn, _) = rotor(0), rotor(1, degrees=4)
    model = helihubot.train(X, takes=takes, anomaly=True, window=128)
    worn[axis] += 15 * np.sin(2.3 * np.arange(len(worn)))
    assert alarms(model, worn, takes) > 0.9
    (stream := model.stream()).answers(worn[:128])
    assert stream.most_off(worn.iloc[127]) in (
        f"{axis}, power at 0.344–0.406 cycles a reading is high",
        f"roughness({axis}) is high",
    )


def test_one_odd_take_does_not_hide_the_faults():
    random, takes = np.random.default_rng(0), np.arange(2000) // 400
    X = (random.normal(50, 1, (2000, 2)) + np.outer(takes == 4, [30, 0])).round(2)
    assert alarms(helihubot.train(X, takes=takes, anomaly=True), X + np.array([0, 8])) > 0.95


@pytest.mark.parametrize(("apart", "predictable"), [(0, True), (9, False)])
def test_takes_that_differ_too_much_predict_no_rate(apart, predictable):
    takes = np.arange(1500) // 500
    X = (np.random.default_rng(0).normal(50, 1, (1500, 2)) + apart * takes[:, None]).round(2)
    watch = train_and_score(X, takes=takes, anomaly=True)
    said = next(watch.figures(details=False)).blocks[0]
    assert said.startswith("Expect") == watch.predictable == predictable
    assert ("unlike_takes" in findings(watch)) != predictable


def test_several_healthy_classes_keep_their_labels():
    X, y = blobs(900, distance=12)
    model = helihubot.train(X[:600], y[:600], anomaly=True)
    assert np.mean(model.predict(X[600:]) == y[600:]) > 0.93
    assert list(model.predict([[12, 12, 12, 0]])) == ["anomaly"]


def test_the_weighted_fan_is_caught(tmp_path):
    lines = real_data("motion/fan/train.csv").read_text().splitlines(keepends=True)
    (tmp_path / "healthy.csv").write_text("".join(x for x in lines if "weighted" not in x))
    cli("train", "healthy.csv", "-o", "fan.json", "--anomaly", "--window", 128, cwd=tmp_path)
    scores = cli("evaluate", tmp_path / "fan.json", real_data("motion/fan/test.csv"), "--json")
    scores = json.loads(scores.stdout)
    # At full speed the weight shows as little but a tilt of 4°, which counts as healthy.
    assert scores["caught"] >= 0.65 and scores["false_alarms"] <= 0.05


def test_the_commands_need_no_label_to_train_and_take_any_for_a_fault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(50, 5, (1000, 2)).round(2)
    np.savetxt("healthy.csv", X, "%.2f", ",", header="s0,s1", comments="")
    said = cli("train", "healthy.csv", "-o", "m.json", "--anomaly", "--report", "m.html").stdout
    assert "no take can be held out" in " ".join(said.split())
    assert "What is familiar" in cli("inspect", "m.json").stdout
    assert "What is familiar" in (tmp_path / "m.html").read_text("utf-8")

    rows = [[50, 50], [51, 49], [50, 70], [50, 72], [30, 50], [50.5, 50]]
    write_csv(tmp_path / "a.csv", np.array(rows), ["ok", "ok", "hot", "hot", "slip", "slip"])
    scores = json.loads(cli("evaluate", "m.json", "a.csv", "--json").stdout)
    assert scores["alarms_by_label"] == {"ok": 0, "hot": 1, "slip": 0.5}
    assert scores["most_off"] == {"hot": "s1 is high", "slip": "s0 is low"}
    assert (scores["caught"], scores["false_alarms"]) == (0.75, 0)
    write_csv(tmp_path / "b.csv", np.array(rows[2:4]), ["hot"] * 2)
    assert "100.0% of the faulty rows" in cli("evaluate", "m.json", "b.csv").stdout


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        (["ok"], {}, "add --anomaly"),
        (["ok", "anomaly"], {"anomaly": True}, "healthy rows alone"),
        (["ok"], {"anomaly": True, "min_margin": 0.2}, "--min-margin has no use"),
        (["ok"], {"anomaly": True, "false_alarms": 5}, "between 0 and 1"),
        (["ok"], {"anomaly": True, "window": 198}, "too few"),
        (["a", "b"], {"false_alarms": 0.1}, "--anomaly"),
        (["a", "b"], {"recall": {"c": 0.9}}, "the classes are a, b"),
        (["a", "b"], {"recall": {"a": 95}}, "such as 0.95"),
        (["a", "b"], {"recall": {"a": 0.9, "b": 0.9}}, "no threshold finds those shares"),
    ],
)
def test_what_cannot_be_done_is_refused(labels, options, words):
    X = np.random.default_rng(0).normal(size=(200, 2)).round(2)
    with pytest.raises(DataError, match=words):
        helihubot.train(X, np.resize(labels, len(X)), **options)


def overlapping(rows, seed, far_class=False):
    """A rare class, 1.5 deviations from a common one; and perhaps a third, far from both."""
    random = np.random.default_rng(seed)
    y = random.choice(["alarm", "ok", "off" if far_class else "ok"], rows, p=[0.15, 0.6, 0.25])
    X = random.normal(size=(rows, 3)) + np.column_stack(
        [y == "alarm", y == "off", 0 * (y == "")]
    ) * [1.5, 9, 0]
    return X.round(3), y


@pytest.mark.parametrize("far_class", [False, True])
@pytest.mark.parametrize("min_margin", [0, 0.2])
def test_recall_meets_its_share_on_fresh_rows_at_the_least_cost(far_class, min_margin):
    options = {"recall": {"alarm": 0.95}, "min_margin": min_margin}
    training = train_and_score(*overlapping(5000, 0, far_class), **options)
    X, y = overlapping(20_000, 1, far_class)
    raised = training.model.predict(X) == "alarm"
    found, false = raised[y == "alarm"].mean(), raised[y == "ok"].mean()
    assert found == pytest.approx(0.95, abs=0.03)
    assert false == pytest.approx(norm.cdf(norm.ppf(found) - 1.5), abs=0.03)
    [printed] = [x for x in training.recall_trades if x.in_force]
    assert printed.recall == training.held_out.recalls["alarm"] == pytest.approx(found, abs=0.03)
    assert printed.false_alarms == pytest.approx(raised[y != "alarm"].mean(), abs=0.04)
    assert not training.findings
    assert helihubot.train(*overlapping(5000, 0, far_class), **options) == training.model


def test_recall_that_is_met_already_changes_nothing():
    X, y = blobs()
    assert helihubot.train(X, y, recall={1: 0.9}) == helihubot.train(X, y)


def test_recall_of_windows():
    def floors(seed):
        y = (np.arange(300) % 3 == 0).repeat(80)
        X = np.random.default_rng(seed).normal(size=(len(y), 1)) * 100 * (1 + 0.25 * y[:, None])
        return X.round(), np.where(y, "ice", "tile"), np.arange(len(y)) // 80

    X, y, takes = floors(0)
    model = helihubot.train(X, y, takes=takes, window=16, hop=16, recall={"ice": 0.9})
    X, y, takes = floors(1)
    answers = model.predict(X, takes)[y == "ice"]
    assert np.mean(answers[answers != "wait"] == "ice") == pytest.approx(0.9, abs=0.04)


def test_a_class_that_overlaps_is_pointed_to_recall_and_few_examples_promise_nothing():
    advice = findings(train_and_score(*overlapping(2000, 0)))
    assert list(advice) == ["overlap"] and "--recall" in advice["overlap"].message
    assert not advice["overlap"].options
    taught = train_and_score(*overlapping(2000, 0), teachable=True)
    assert "--recall" not in findings(taught)["overlap"].message
    few = train_and_score(*overlapping(300, 0), recall={"alarm": 0.99})
    assert "too few to promise" in findings(few)["recall"].message
