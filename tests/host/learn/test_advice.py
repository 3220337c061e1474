import numpy as np
import pandas as pd
import pytest

from helihubot.learn.training import train_and_score
from tests.host.learn.samples import blobs, findings, vibration


def takes_with_temperature(per_class, temperatures, distance=1.5):
    random = np.random.default_rng(0)
    takes = np.arange(2 * per_class).repeat(100)
    y = takes // per_class
    readings = {
        "light": 500 + 20 * (random.normal(size=len(y)) + distance * y),
        "sound": random.normal(size=len(y)),
        "temp": np.array(temperatures)[takes] + random.normal(0, 0.02, len(y)),
    }
    return pd.DataFrame(readings).round(2), y, takes


@pytest.mark.parametrize("temperatures", [[21, 22.5], [20, 20.6, 21.1, 22.4, 23, 23.3]])
def test_a_sensor_that_tells_takes_apart_is_pointed_out(temperatures):
    X, y, takes = takes_with_temperature(len(temperatures) // 2, temperatures)
    finding = findings(train_and_score(X, y, takes=takes, units=0))["take_sensor"]
    without = train_and_score(X.drop(columns="temp"), y, takes=takes, units=0).held_out.accuracy
    assert finding.options == ("--ignore", "temp")
    assert f"{without:.1%}" in finding.message


@pytest.mark.parametrize("per_class", [1, 3])
def test_a_sensor_that_follows_the_class_is_not(per_class):
    X, y, takes = takes_with_temperature(per_class, [21] * 6, distance=30)
    assert "take_sensor" not in findings(train_and_score(X, y, takes=takes, units=0))


def test_a_sensor_that_scatters_between_takes_is_not_said_to_drift():
    X, y, takes = takes_with_temperature(5, np.arange(10) * 0.05 + 20 + (np.arange(10) > 4) * 0.4)
    X["gas"] = np.array([1.4, 0.7, 1.0, 0.5, 0.8, 1.5, 2.3, 2.0, 1.5, 2.2])[takes]
    finding = findings(train_and_score(X, y, takes=takes, units=0))["take_sensor"]
    assert finding.options == ("--ignore", "temp")


def test_a_window_is_advised_where_it_does_better():
    X, y = vibration()
    finding = findings(train_and_score(X, y, units=4))["window"]
    assert finding.options == ("--window", "40")
    assert "up to 40 readings late" in finding.message


def test_no_window_is_advised_that_only_averages_noise():
    takes = np.arange(8).repeat(300)
    X = np.random.default_rng(0).normal(takes[:, None] % 2, 1, (len(takes), 2))
    assert "window" not in findings(train_and_score(X, takes % 2, takes=takes, units=0))


def test_no_window_is_advised_where_single_rows_only_lacked_the_held_out_place():
    takes = np.arange(8).repeat(300)
    y, bright, random = takes % 2, takes >= 6, np.random.default_rng(0)
    X = np.c_[random.normal(10 * y + 20 * bright, 1 + 2 * y), random.normal(bright, 0.2)]
    training = train_and_score(X, y, takes=takes, units=0, ranges={1: (-99, 99), 2: (-9, 9)})
    assert training.held_out.accuracy < 0.9
    assert "window" not in findings(training)


def test_no_window_is_advised_for_a_table_sorted_by_class_or_in_no_order():
    X, y = blobs(2000, 2, distance=1)
    assert "window" not in findings(train_and_score(X, y, units=0))
    assert "window" not in findings(train_and_score(X[y.argsort()], np.sort(y), units=0))


def test_one_slow_stretch_of_each_class_is_one_sitting():
    X = np.random.default_rng(0).normal(size=(1200, 4)).cumsum(axis=0)
    training = train_and_score(X, np.arange(1200) // 600, units=0)
    assert "one unbroken stretch" in findings(training)["one_sitting"].message
