"""The printed figure on made-up data whose labels mean nothing, and on data that only looks so."""

import json

import numpy as np
import pandas as pd
import pytest

import helihubot
from helihubot.learn.arrays import as_table
from helihubot.learn.training import train_and_score
from helihubot.learn.validation.evaluation import evaluate
from tests.host.learn.samples import findings, vibration, write_csv
from tests.host.learn.test_honesty import validation_of
from tests.support import cli


def offset_takes(takes, rows=100, seed=0):
    """Each take has a level of its own, and the three labels take turns."""
    random = np.random.default_rng(seed)
    take = np.arange(takes).repeat(rows)
    X = 100 + 3 * random.normal(size=(takes, 4))[take] + random.normal(size=(len(take), 4))
    return X.round(2), take % 3, take


def with_corrections(takes_per_class, rows):
    """The last take lies where the others would teach class 0, but belongs to class 1."""
    random = np.random.default_rng(0)
    y = np.tile(np.arange(3), takes_per_class).repeat(100)
    X = np.array([[80, 80, 200], [110, 65, 90], [65, 110, 90]])[y]
    X = np.r_[X, np.tile([55, 100, 195], (rows, 1))] + 4 * random.normal(size=(len(y) + rows, 3))
    takes = np.r_[np.arange(len(y)) // 100, [99] * rows]
    return X.round(1), np.r_[y, np.ones(rows, int)], takes


def mean_recall(training):
    return np.mean(list(training.held_out.recalls.values()))


@pytest.mark.parametrize("sensors", [2, 6])
def test_rows_repeated_anywhere_stay_in_one_fold(sensors):
    random = np.random.default_rng(0)
    X, y = random.normal(50, 5, (90, sensors)).round(3), np.arange(90) % 3
    copies = random.permutation(np.arange(900) % 90)
    cv = validation_of(X[copies], y[copies])
    for fold in range(5):
        assert not set(copies[cv.folds.held_out(fold)]) & set(copies[cv.folds.training(fold)])
    training = train_and_score(X[copies], y[copies], units=64)
    assert training.held_out.accuracy < 0.5
    assert "guessing" in findings(training)


def test_an_oversampled_class_scores_chance():
    random = np.random.default_rng(0)
    X = random.normal(50, 5, (530, 6)).round(3)
    rows = np.r_[np.arange(500), random.integers(500, 530, 500)]
    training = train_and_score(X[rows], rows >= 500, units=32)
    assert mean_recall(training) < 0.62
    assert "guessing" in findings(training)


def test_a_copy_in_another_take_neither_leaks_nor_splits_its_take():
    X, y, takes = offset_takes(9, 30)
    X[90:120:2] = X[:30:2]
    cv = validation_of(X, y, takes)
    for fold in range(cv.folds.count):
        held, seen = cv.folds.held_out(fold), cv.folds.training(fold)
        assert not set(takes[held]) & set(takes[seen])
        assert not set(map(tuple, X[held])) & set(map(tuple, X[seen]))


@pytest.mark.parametrize(("levels", "sensors"), [(2, 2), (2, 8), (4, 3), (12, 1)])
def test_coarse_sensors_keep_their_true_figure(levels, sensors):
    X = np.random.default_rng(0).integers(levels, size=(600, sensors)) * 100
    training = train_and_score(X, X[:, 0] >= 50 * levels)
    assert training.held_out.accuracy == 1
    assert not training.findings
    assert not training.notes


def test_a_class_that_saturates_every_sensor_keeps_its_true_figure():
    X = np.random.default_rng(0).uniform(100, 3000, (600, 3)).round()
    y = np.arange(600) // 20 % 2
    X[y == 1] = 4000
    assert train_and_score(X, y, units=0).held_out.recalls["1"] == 1


def test_shuffled_takes_are_held_out_whole(tmp_path):
    X, y, takes = offset_takes(9)
    order = np.random.default_rng(0).permutation(len(y))
    X, y, takes = X[order], y[order], takes[order]
    cv = validation_of(X, y, np.char.add("take ", takes.astype(str)))
    assert cv.folds.count == 3
    for fold in range(3):
        assert not set(takes[cv.folds.held_out(fold)]) & set(takes[cv.folds.training(fold)])
    data = tmp_path / "shuffled.csv"
    pd.DataFrame(X, columns=list("abcd")).assign(take=takes, label=y).to_csv(data, index=False)
    result = json.loads(cli("train", data, "-o", tmp_path / "m.json", "--json").stdout)
    assert result["accuracy"] < 0.6
    assert result["accuracy_kind"] == "held_out"


@pytest.mark.parametrize("window", [[], ["--window", 16]])
def test_one_take_a_class_is_never_called_held_out(tmp_path, window):
    X, y, takes = offset_takes(3, 500)
    data, report = tmp_path / "once.csv", tmp_path / "report.html"
    pd.DataFrame(X, columns=list("abcd")).assign(take=takes, label=y).to_csv(data, index=False)
    command = ["train", data, "-o", tmp_path / "m.json", "--units", 0, *window]
    printed = cli(*command, "--report", report).stdout
    for text in (printed, report.read_text(encoding="utf-8")):
        text = " ".join(text.lower().split())
        assert "accuracy within one sitting" in text
        assert "record at least three takes" in text
        assert "held-out" not in text
        assert "held out" not in text
    result = json.loads(cli(*command, "--json").stdout)
    assert result["accuracy"] > 0.8
    assert result["accuracy_kind"] == "within_sitting"


def test_no_window_is_advised_from_one_take_a_class():
    X, y = vibration(runs=2, run=1200)
    found = findings(train_and_score(X, y, takes=y, units=4))
    assert "one_sitting" in found
    assert "window" not in found


@pytest.mark.parametrize("in_turn", [False, True])
def test_one_sitting_cut_into_takes_is_told_from_separate_takes(in_turn):
    random = np.random.default_rng(0)
    takes = np.arange(12).repeat(100)
    X, y = random.normal(size=(1200, 3)).cumsum(axis=0), takes % 2 if in_turn else takes // 6
    assert train_and_score(X, y, takes=takes, units=0).accuracy_kind == "within_sitting"
    apart = X + 30 * random.normal(size=(12, 3))[takes]
    assert train_and_score(apart, y, takes=takes, units=0).accuracy_kind == "held_out"


def test_gestures_that_start_and_end_at_rest_are_separate_takes():
    takes = np.arange(20).repeat(60)
    swing = np.tile(np.sin(np.linspace(0, np.pi, 60)), 20) * np.where(takes < 10, 5, -5)
    X = swing[:, None] + np.random.default_rng(0).normal(0, 0.05, (1200, 2))
    assert train_and_score(X, takes // 10, takes=takes, units=0).accuracy_kind == "held_out"


@pytest.mark.parametrize(("swing", "kind"), [(0, "held_out"), (9, "within_sitting")])
def test_rows_and_windows_of_one_file_get_one_verdict(swing, kind):
    y = np.arange(400) // 200
    X = np.random.default_rng(0).normal(40 * y + swing * np.sin(np.arange(400) * 1.26))[:, None]
    for options in ({}, {"window": 8}):
        assert train_and_score(X, y, units=0, **options).accuracy_kind == kind


@pytest.mark.parametrize(("pause_s", "kind"), [(0, "within_sitting"), (30, "held_out")])
def test_the_clock_tells_one_sitting(tmp_path, pause_s, kind):
    X, y, takes = offset_takes(9, 30)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(take=takes, label=y)
    frame["time_ms"] = 100 * np.arange(len(y)) + 1000 * pause_s * takes
    frame.to_csv(tmp_path / "d.csv", index=False)
    result = cli("train", "d.csv", "-o", "m.json", "--units", 0, "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["accuracy_kind"] == kind


@pytest.mark.parametrize("runs", [2, 4, 6, 10])
def test_a_random_walk_with_few_runs_is_never_passed(runs):
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(runs * 120, 4)).cumsum(axis=0).round(2)
        found = findings(train_and_score(X, np.arange(len(X)) // 120 % 2, units=0))
        assert ("one_sitting" if runs == 2 else "guessing") in found


def test_takes_of_one_window_each_all_count():
    X, y = vibration(runs=80, run=32)
    takes = np.arange(len(y)) // 32
    assert "too_small" not in findings(train_and_score(X, y, takes=takes, window=32, units=0))
    few = train_and_score(X[:960], y[:960], takes=takes[:960], window=32, units=0)
    assert "30 windows that do not overlap" in findings(few)["too_small"].message


@pytest.mark.parametrize(("takes_per_class", "rows"), [(1, 40), (3, 100)])
def test_corrections_are_learned_and_shown_to_help(takes_per_class, rows):
    X, y, takes = with_corrections(takes_per_class, rows)
    assert train_and_score(X[:-rows], y[:-rows], takes=takes[:-rows]).added_takes is None
    training = train_and_score(X, y, takes=takes)
    added = training.added_takes
    assert added.first == added.last == 3 * takes_per_class + 1
    assert added.accuracy_without < 0.2
    assert min(added.accuracy_with, added.accuracy_of_earlier) > 0.95
    assert np.mean(training.model.predict(X[-rows:]) == 1) > 0.95
    assert helihubot.train(X, y, takes=takes) == training.model


def test_evaluate_names_the_refused_sensor_and_scores_each_take(tmp_path):
    X, y, takes = with_corrections(2, 0)
    names = ["left", "right", "front"]
    data = write_csv(tmp_path / "seen.csv", X, y, names)
    model = tmp_path / "m.json"
    cli("train", data, "-o", model, "--units", 0, "--range", "front=20:400")
    X[100:200, 2] = 900
    X[205, 0] = np.nan
    frame = pd.DataFrame(X, columns=names).assign(take=takes, label=y)
    frame.to_csv(data, index=False)
    result = json.loads(cli("evaluate", model, data, "--json").stdout)
    right = helihubot.load(model).predict(X).astype(str) == y.astype(str)
    assert [x["accuracy"] for x in result["takes"]] == list(right.reshape(6, 100).mean(axis=1))
    refused = result["out_of_range_sensors"]
    assert {name: (x["outside"], x["missing"]) for name, x in refused.items()} == {
        "left": (0, 1),
        "front": (100, 0),
    }
    text = " ".join(cli("evaluate", model, data).stdout.split())
    assert "front was out of range in 100 rows" in text
    assert "2: 1 100 0.0% 100 unknown" in text


def test_evaluate_names_a_frozen_sensor():
    X, y = vibration()
    model = helihubot.train(X, y, window=32, units=0)
    X[:200, 0] = 3
    refusals = evaluate(model, as_table(X, y, None, None)[0]).refusals
    assert list(refusals) == ["x1"]
    assert refusals["x1"].frozen == 200 - model.sensors[0].max_run
