from dataclasses import replace

import numpy as np
import pytest

import helihubot
from helihubot.board.verify import probes
from helihubot.data.reading import read_table
from helihubot.model.features import encode
from helihubot.model.frozen_sensors import frozen_rows, with_run_limits
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.model.ranges import fit_sensors
from tests.models import made_up_model
from tests.support import real_data

SIZE = 32


def noise(rows, sensors=1, seed=0):
    return np.random.default_rng(seed).integers(2000, 5000, (rows, sensors)) / 1000


def limited(values, takes=None, size=SIZE):
    model = made_up_model(values.shape[1], 2, window=(size, 1))
    takes = np.zeros(len(values), int) if takes is None else takes
    return with_run_limits(model, encode(values, model.sensors), takes)


def refuses(model, row, count=2000):
    return model.predict([row] * count)[-1] == "unknown"


def test_a_stuck_accelerometer_is_unknown_from_its_first_window_on():
    random = np.random.default_rng(0)

    def shaking(strength):
        return (random.normal(0, strength, (400, 3)) + np.array([0, 0, 1])).round(3)

    X = np.vstack([shaking(strength) for strength in (0.01, 0.3) * 3])
    y = np.repeat(["landed", "flying"] * 3, 400)
    model = helihubot.train(X, y, takes=np.arange(len(X)) // 400, window=SIZE)
    assert set(model.predict(shaking(0.01))) == {"wait", "landed"}
    assert set(model.predict([[0, 0, 1]] * 200)) == {"wait", "unknown"}
    for j in model.used_sensors:
        stuck = shaking(0.01)
        stuck[:, j] = stuck[0, j]
        assert set(model.predict(stuck)) == {"wait", "unknown"}


@pytest.mark.parametrize(("longest", "limit"), [(2, 11), (12, 31), (20, 65)])
def test_the_limit_follows_the_longest_run(longest, limit):
    values = noise(500)
    values[100 : 100 + longest] = 3.0005
    assert limited(values).sensors[0].max_run == limit


def test_a_run_ends_with_its_take_and_missing_rows_make_none():
    values = noise(500)
    values[98:102], values[200:300] = 3.0005, np.nan
    assert limited(values, np.arange(500) // 100).sensors[0].max_run == 11


def test_a_sensor_that_rested_may_rest_anywhere_for_any_time():
    values = noise(500)
    values[100 : 100 + SIZE] = 3.0
    assert not refuses(limited(values), [4.0])


def test_a_short_take_at_rest_is_a_rest():
    values = noise(500)
    values[100:110] = 3.0
    assert not refuses(limited(values, np.arange(500) // 10, size=8), [3.0])
    assert refuses(limited(values, size=8), [3.0])


@pytest.mark.parametrize(("rail", "other_rail"), [(5.0, 2.0), (2.0, 5.0)])
def test_a_sensor_that_saturated_may_do_so_but_freezes_elsewhere(rail, other_rail):
    values = noise(500)
    values[100:200] = rail
    model = limited(values)
    assert [refuses(model, [value]) for value in (rail, 3.0, other_rail)] == [False, True, True]


def test_a_switch_may_rest_at_a_new_level():
    assert not refuses(limited(np.repeat([[2.0], [5.0]] * 3, 50, axis=0)), [3.0])


def test_sensors_that_rest_only_in_turn_freeze_together():
    values = noise(500, 2)
    values[100:200, 0] = values[300:400, 1] = 3.0
    model = limited(values)
    assert "unknown" not in model.predict(values)
    assert refuses(model, [3.0, 3.0])
    fixed = encode(np.full((20, 2), 3.0), model.sensors)
    assert frozen_rows(model, fixed, np.zeros(20, int))[[0, -1]].tolist() == [[0, 0], [1, 1]]


def test_an_unused_sensor_may_be_given_a_constant():
    model = made_up_model(1, 2, window=(SIZE, 1))
    model = replace(model, sensors=(*model.sensors, replace(model.sensors[0], name="spare")))
    model = with_run_limits(model, encode(noise(500, 2), model.sensors), np.zeros(500, int))
    assert "unknown" not in model.predict(np.c_[noise(500, seed=1), np.zeros(500)])


@pytest.mark.parametrize("change", [{"stated": False}, {"max_run": 21}, {"rests_high": None}])
def test_the_probes_tell_a_board_that_checks_otherwise(change):
    model = made_up_model(2, 3, window=(8, 1))
    front = Sensor("front", 0, 20, 4000, 300, 900, stated=True, max_run=20, rests_high=900)
    right, wrong = (
        replace(model, sensors=(*model.sensors, sensor))
        for sensor in (front, replace(front, **change))
    )
    assert (right.predict(*probes(right)) != wrong.predict(*probes(right))).any()


@pytest.mark.parametrize("name", ["aibo", "fan", "pebble", "uwave", "wiimote", "wrist"])
@pytest.mark.parametrize("size", [16, 64])
def test_real_motion_is_hardly_ever_taken_for_frozen(name, size):
    def read(part):
        table = read_table([real_data(f"motion/{name}/{part}.csv")])
        return table.values, table.takes

    (values, takes), (new_values, new_takes) = read("train"), read("test")
    window, count = Window(size, 1), values.shape[1]
    model = Model(
        sensors=fit_sensors(values, "xyz"[:count], None, window),
        labels=("a", "b"),
        inputs=tuple(Input(j, "min") for j in range(count)),
        weights=((0,) * (1 + count),),
        window=window,
    )
    model = with_run_limits(model, encode(values, model.sensors), takes)
    frozen = frozen_rows(model, encode(new_values, model.sensors), new_takes)
    assert frozen.any(axis=1).mean() <= 0.003
