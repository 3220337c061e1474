import numpy as np
import pandas as pd
import polars as pl
import pytest

import helihubot
from helihubot import HelihubotError
from helihubot.learn.training import train_and_score
from tests.host.learn.samples import blobs, corridor, findings, vibration


def accuracy(model, X, y):
    return np.mean(model.predict(X) == y)


def test_what_a_plane_separates_gets_no_units_and_no_idle_sensors():
    model = helihubot.train(*blobs(600, classes=2, sensors=8))
    assert not model.units
    assert set(model.used_sensors) <= {0, 1}
    assert accuracy(model, *blobs(2000, classes=2, sensors=8, seed=1)) > 0.99


def test_units_find_the_true_thresholds():
    models = [helihubot.train(*corridor(seed=seed)) for seed in range(8)]
    assert all(accuracy(model, *corridor(5000, seed=8)) > 0.99 for model in models)
    assert all(len(model.units) <= 12 for model in models)
    # Now and then an idle sensor fits by chance.
    assert sum(model.used_sensors == (0, 1) for model in models) >= 6


def test_a_threshold_lies_in_the_middle_of_its_gap():
    x = np.random.default_rng(0).permutation(np.r_[0:100, 200:300, 400:500])
    model = helihubot.train(x[:, None], (x >= 200) & (x < 300))
    assert model.predict([[145], [155], [345], [355]]).tolist() == [False, True, True, False]


def test_exclusive_or():
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert helihubot.train(corners, [0, 1, 1, 0]).predict(corners).tolist() == [0, 1, 1, 0]
    X = np.random.default_rng(0).normal(size=(3000, 6))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    assert accuracy(helihubot.train(X[:600], y[:600]), X[600:], y[600:]) > 0.97


def test_a_rare_class_that_overlaps_is_learned():
    random = np.random.default_rng(0)
    y = random.random(23_000) < 0.02
    X = random.normal(size=(len(y), 3)) + 2.5 * y[:, None] * [1, 0, 0]
    answers = helihubot.train(X[:3000], y[:3000]).predict(X[3000:])
    assert np.mean(answers[y[3000:]] == 1) > 0.55
    assert np.mean(answers == y[3000:]) > 0.95


def test_sensors_of_every_scale_side_by_side():
    scales, levels = [10, 0.0003, 1e6, 5000, 0], [101325, 0.004, -2e6, 32768, 7]
    seen, fresh = (blobs(800, 4, 5, seed=seed) for seed in (0, 1))
    model = helihubot.train(seen[0] * scales + levels, seen[1])
    assert accuracy(model, fresh[0] * scales + levels, fresh[1]) > 0.99
    assert 4 not in model.used_sensors


def test_a_few_wild_readings_do_not_hide_a_sensor():
    X, y = blobs(3000, 2, 2, distance=3)
    X[:1000:100] = 65535
    wide = dict.fromkeys(("x1", "x2"), (-100, 65535))
    model = helihubot.train(X[:1000], y[:1000], units=0, ranges=wide)
    assert accuracy(model, X[1000:], y[1000:]) > 0.96


@pytest.mark.parametrize("rule", ["rosenblatt", "averaged", "adaline"])
def test_options_are_obeyed(rule):
    training = train_and_score(*corridor(300), rule=rule, units=6, epochs=7)
    assert (training.chosen.rule, len(training.model.units)) == (rule, 6)
    assert training.curve.kind == ("cost" if rule == "adaline" else "mistakes")
    assert len(training.curve.values) == 7
    assert training.held_out.accuracy > 0.85


def test_a_rate_that_diverges_is_an_error():
    with pytest.raises(HelihubotError, match="diverges"):
        helihubot.train(*blobs(sensors=8), rule="adaline", eta=1)


def test_the_model_repeats_and_does_not_depend_on_being_scored():
    X, y = blobs(100, distance=2)
    assert helihubot.train(X, y) == train_and_score(X, y).model
    assert helihubot.train(X, y) != helihubot.train(X, y, seed=1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_data_frame_names_the_sensors(frame, tmp_path):
    X, y = blobs(classes=2, sensors=2)
    readings = frame({"front": X[:, 0], "left": X[:, 1]})
    helihubot.train(readings, frame({"y": y == 1})["y"], rate_hz=50).save(tmp_path / "m.json")
    model = helihubot.load(tmp_path / "m.json")
    assert (model.sensor_names, model.rate_hz) == (("front", "left"), 50)
    assert (model.predict(readings[["left", "front"]]) == (y == 1)).all()


def test_rows_without_a_reading_or_a_label_are_left_out():
    X, y = blobs()
    labels = np.array(["a", "b", "c"], object)[y]
    X[5, 0], X[6, 1], labels[7] = np.nan, np.inf, None
    with pytest.warns(UserWarning, match="left out 3 rows"):
        assert train_and_score(X, labels, units=0).rows == len(X) - 3


def test_a_stated_range_refuses_outside_and_clamps_inside():
    X, y = blobs(classes=2, sensors=2)
    X[0, 0] = 9999
    training = train_and_score(X, y, units=0, ranges={"x1": (-50, 500), "2": (-50, 50)})
    assert "Left out 1 rows" in training.notes[0]
    assert training.model.predict([[499, 0], [501, 0], [0, 51]]).tolist() == [0, *["unknown"] * 2]


def test_a_minimum_margin_does_what_the_table_promises():
    X, y = blobs(12_000, 3, distance=2)
    training = train_and_score(X[:2000], y[:2000], units=0, min_margin=0.25)
    promised = next(trade for trade in training.margins if trade.min_margin == 0.25)
    answers = training.model.predict(X[2000:])
    assert np.mean(answers == "unknown") == pytest.approx(promised.unknown, abs=0.025)
    assert np.mean(answers == y[2000:]) == pytest.approx(promised.right, abs=0.025)
    assert promised.right == training.held_out.accuracy
    assert promised.wrong < 0.7 * training.margins[0].wrong


def test_more_rows_than_the_sample_are_all_fitted():
    X, y = blobs(150_000, 2, distance=2)
    training = train_and_score(X, y, units=0)
    assert "sample" in training.holdout
    assert training.held_out.accuracy == pytest.approx(0.921, abs=0.005)  # Φ(√2)
    assert training.curve.values[-1] == pytest.approx(0.079 * len(X), rel=0.1)


def test_a_window_hears_vibration_and_drops_idle_statistics():
    X, y = vibration()
    X[y == "gravel", 0] *= 2  # So far apart that no stronger or weaker copy is in doubt.
    training = train_and_score(X, y, window=40, hop=10)
    assert training.held_out.accuracy > 0.97
    assert training.rows == 12 * 17
    assert "33 windows that span a change of label" in training.notes[0]
    assert training.model.used_sensors == (0,)
    assert len(training.model.inputs) < 5
    assert "window" not in findings(training)


def test_no_window_spans_two_takes():
    X, y = vibration(runs=4)
    assert train_and_score(X, y, takes=np.arange(800) // 50, window=40, hop=5, units=0).rows == 48


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 40, {}, "only one class"),
        (["a", "wait"] * 20, {}, "'wait' cannot be a label"),
        (range(40), {}, "40 classes; the limit is 32"),
        ([0, 1] * 20, {"window": 8}, "never lasts for a whole window"),
        ([0, 1] * 20, {"window": 513}, "limit of 512"),
        ([0, 1] * 20, {"units": 129}, "limit of 128"),
        ([0, 1] * 20, {"hop": 2}, "without --window"),
        ([0, 1] * 20, {"min_margin": -1}, "min-margin"),
        ([0, 1] * 20, {"ranges": {"rear": (0, 1)}}, "'rear'"),
    ],
)
def test_what_cannot_be_trained_is_named(y, options, message):
    with pytest.raises(HelihubotError, match=message):
        helihubot.train(blobs(40)[0], list(y), **options)
