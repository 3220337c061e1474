"""`train --estimate`, against scikit-learn and relations that are known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import helihubot
from helihubot.errors import DataError, ModelError
from helihubot.learn import ramps
from helihubot.learn.training import train_and_score
from tests.models import estimator
from tests.support import cli, real_data


def readings(rows=300, seed=0):
    return np.random.default_rng(seed).uniform([1, 100], [3, 900], (rows, 2)).round(3)


def noise(size, rows=300):
    return np.random.default_rng(7).normal(0, size, rows)


def test_a_straight_relation_is_least_squares_and_is_printed_in_the_users_units(tmp_path):
    frame = pd.DataFrame(readings(), columns=["left", "right"])
    frame["steer"] = 20 * frame.left - 0.05 * frame.right + 3 + noise(0.1)
    frame.to_csv(data := tmp_path / "line.csv", index=False)
    printed = cli("train", data, "--estimate", "steer", "-o", path := tmp_path / "m.json").stdout
    assert "plain weighted sum" in printed
    fitted = LinearRegression().fit(frame[["left", "right"]], frame.steer)
    sums = json.loads(cli("inspect", path, "--json").stdout)["weighted_sums"]
    assert [x for [x] in sums.values()] == pytest.approx([fitted.intercept_, *fitted.coef_], 2e-3)

    estimates = np.array(cli("predict", path, data).stdout.split(), float)
    figures = json.loads(cli("evaluate", path, data, "--json").stdout)["outputs"]["steer"]
    assert figures["r2"] == pytest.approx(r2_score(frame.steer, estimates))
    assert figures["rmse_of_mean"] == pytest.approx(frame.steer.std(ddof=0))


def test_ramps_beat_a_forest_on_a_real_arm():
    known, later = (pd.read_csv(real_data(f"numbers/sarcos/{x}.csv")) for x in ("train", "test"))
    X, y = known.drop(columns="target")[::3], known.target[::3]
    model, forest = helihubot.train(X, y, estimate=True), RandomForestRegressor(10, random_state=0)
    estimates = np.nan_to_num(model.predict(later), nan=y.mean())
    assert r2_score(later.target, estimates) > forest.fit(X, y).score(
        later[X.columns], later.target
    )


def test_even_a_step_in_whole_readings_is_followed_smoothly_and_within_its_range():
    X = np.random.default_rng(0).integers(10, 60, (400, 2))
    y = np.c_[np.where(X[:, 0] > 30, 45.0, -45.0), np.abs(X[:, 1] - 35)]
    model = helihubot.train(X, y, estimate=True)
    assert model.ramp_weights
    assert r2_score(y, model.predict(X)) > 0.9
    for column in range(2):
        for row in X[:20]:
            sweep = np.tile(row.astype(float), (2049, 1))
            sweep[:, column] = np.linspace(10, 108, 2049)
            numbers = model.predict(sweep)
            assert (np.abs(np.diff(numbers, axis=0)) <= np.ptp(y, axis=0) / 100).all()
            assert ((y.min(axis=0) <= numbers) & (numbers <= y.max(axis=0))).all()
    assert np.isnan(model.predict([[0, 30], [np.nan, 30], [65535, 30]])).all()


def test_the_gradient_is_that_of_the_cost():
    random = np.random.default_rng(0)
    X, Y = np.c_[np.ones(30), random.normal(size=(30, 3))], random.normal(size=(30, 2))
    net = ramps.Net(random.normal(size=(4, 7)), random.normal(size=(5, 2)))
    step = ramps.Net(*(1e-7 * random.normal(size=x.shape) for x in net))
    moved = ramps.Net(*map(np.add, net, step))
    for term, *given in (
        (ramps._squared_error, X, Y),
        (ramps._decay, 0.3),
        (ramps._steepness, np.full((3, 2), 0.5)),
    ):
        cost, *gradients = term(net, *given)
        change = sum(map(np.vdot, gradients, step))
        assert term(moved, *given)[0] - cost == pytest.approx(change, rel=1e-3)


def test_a_glitch_or_gap_in_the_numbers_is_left_out_but_a_stop_is_not():
    X = readings()
    y = 100 * X[:, 0] + 500
    spoiled = y.copy()
    spoiled[[40, 90]] = 65535, np.nan
    with pytest.warns(UserWarning, match="1 row whose number .* 65535"):
        model = helihubot.train(X, spoiled, estimate=True, units=0)
    assert model.predict(X) == pytest.approx(y, abs=0.5)
    y[100:108] = 0
    assert helihubot.train(X, y, estimate=True, units=0).outputs[0].low == 0


def test_held_out_figures_count_what_the_robot_refuses():
    random = np.random.default_rng(0)
    level = np.repeat(random.uniform(1, 5, 60), 40)
    X = (5 + level * random.choice([-1, 1], len(level)) + noise(0.01, len(level)))[:, None] + 2
    X[np.repeat(random.random(len(X) // 4) < 0.01, 4)] = np.nan
    with pytest.warns(UserWarning, match="lack a reading"):
        training = train_and_score(X, level, estimate=True, window=8, units=0)
    answers = training.model.answers(X).classes[7::2]
    assert 0.01 < training.held_out.unknown == pytest.approx(np.mean(answers == -1), abs=0.01)
    assert training.held_out.figures()["y"]["r2"] > 0.7


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (np.ones(300), {}, "never varies"),
        (["a"] * 300, {}, "must be numbers"),
        (np.full(300, np.nan), {}, "no usable row"),
        (noise(1), {"teachable": True}, "--teachable has no use"),
        (noise(1), {"window": 400}, "the data never lasts"),
        (np.ones((300, 9)), {}, "1 to 8 columns"),
    ],
)
def test_refusals_name_the_cause(y, options, words):
    with pytest.raises(DataError, match=words):
        helihubot.train(readings(), y, estimate=True, **options)


def test_a_model_whose_ramps_could_overflow_does_not_exist():
    model = estimator(1, 3)
    with pytest.raises(ModelError, match="overflow"):
        replace(model, ramp_weights=tuple((4 * w,) for (w,) in model.ramp_weights))
