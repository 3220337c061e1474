"""Window inputs from the pool: what is kept, what it costs, and how honestly it is scored."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.linear_model import Ridge

import helihubot
from helihubot.errors import DataError
from helihubot.learn.arrays import as_table
from helihubot.learn.inputs.examples import examples_of
from helihubot.learn.inputs.forward import Prices, forward_selection
from helihubot.learn.inputs.pool import Features, Pool
from helihubot.learn.options import Options
from helihubot.learn.rules import adaline_limit
from helihubot.learn.training import train_and_score
from helihubot.learn.validation.evaluation import evaluate
from helihubot.model.inputs import KINDS
from helihubot.model.stages.order import model_cost
from tests.host.learn.samples import findings, hum, swipes, vibration, write_csv
from tests.support import cli


def kinds(model):
    return {KINDS[x.statistic].family for x in model.inputs}


def scored(model, X, y, takes):
    return evaluate(model, as_table(X, y, takes, None)[0])


def trained(data, **options):
    X, y, takes = data
    return train_and_score(X, y, takes=takes, **options)


def noise(seed, count=60, length=64):
    random, takes = np.random.default_rng(seed), np.arange(count).repeat(length)
    return random.normal(0, 50, (len(takes), 2)).round(), takes % 2, takes


@pytest.mark.parametrize("window", [64, "auto"])
@pytest.mark.parametrize("each", [3, 5])
def test_a_left_swipe_is_told_from_a_right_one_after_a_few_of_each(each, window):
    model = trained(swipes(2 * each), window=window).model
    assert kinds(model) & {"parts", "patterns"}
    assert scored(model, *swipes(100, seed=1)).accuracy >= 0.97


@pytest.mark.parametrize("count", [24, 120])
def test_a_weak_tone_is_heard_by_bands(count):
    model = trained(hum(count), window=128).model
    assert "bands" in kinds(model)
    assert scored(model, *hum(seed=1)).accuracy >= 0.97


def test_a_model_that_the_statistics_serve_draws_nothing():
    model = helihubot.train(*vibration(), window=40)
    assert kinds(model) == {"statistics"}


@pytest.mark.parametrize("rule", ["rosenblatt", "averaged", "adaline"])
def test_the_rule_and_units_that_were_asked_for_learn_from_drawn_inputs(rule):
    training = trained(swipes(noise=30), window=64, rule=rule, units=2)
    assert (training.chosen.rule, training.chosen.decay) == (rule, False)
    assert len(training.model.units) == 2
    assert scored(training.model, *swipes(100, seed=1)).accuracy >= 0.9  # Statistics get half.


def test_the_board_s_limits_hold_and_a_stated_heap_keeps_fewer_inputs():
    data = swipes(60, lengths=(128, 128), noise=90)
    usual, small = (trained(data, window=128, heap_kb=x).model for x in (None, 30))
    each_reading, when_due, heap_bytes = model_cost(usual)
    assert each_reading <= 8_000
    assert each_reading + when_due <= 200_000
    assert model_cost(small).heap_bytes <= 30 * 1024 < heap_bytes <= 64 * 1024
    with_units = trained(data, window=128, heap_kb=36, units=8).model
    assert len(with_units.units) == 8
    assert model_cost(with_units).heap_bytes <= 36 * 1024
    assert len(small.inputs) < len(usual.inputs)
    assert scored(small, *swipes(100, (128, 128), seed=1)).accuracy >= 0.9


def test_a_heap_that_nothing_fits_in_is_refused_and_an_ample_one_changes_nothing():
    X, y = vibration()
    with pytest.raises(DataError, match=r"fits in 2 KB of heap\. Raise --heap-kb"):
        helihubot.train(X, y, window=40, heap_kb=2)
    assert helihubot.train(X, y, window=40, heap_kb=40) == helihubot.train(X, y, window=40)


@pytest.mark.parametrize("window", [64, "auto"])
def test_noise_scores_as_chance(window):
    runs = [trained(noise(seed), window=window, units=0) for seed in range(4)]
    assert np.mean([x.held_out.accuracy for x in runs]) < 0.58
    assert all("guessing" in findings(x) for x in runs)


def test_the_printed_accuracy_foretells_that_on_new_takes():
    training = trained(swipes(200, noise=170), window=64)
    fresh = scored(training.model, *swipes(1000, noise=170, seed=1)).accuracy
    assert kinds(training.model) != {"statistics"}
    assert 0.6 < fresh < 0.95
    assert training.held_out.accuracy == pytest.approx(fresh, abs=0.07)


def test_held_out_windows_have_no_part_in_the_inputs_their_thresholds_or_the_copies():
    options = Options(window=64)
    examples = examples_of(as_table(*swipes(noise=40), None)[0], options)
    fixed = examples.fixed.copy()
    fixed[30 * 64 :] = fixed[30 * 64 :][::-1] // 2
    samples = []
    for variant in (examples, replace(examples, fixed=fixed)):
        pool, seen = Pool(variant, np.arange(40), options), np.arange(30)
        samples.append(pool.sample(seen, Features(64, warped=True)))
    assert len(samples[0].values) > 30
    assert any(x.statistic == "pattern" for x in samples[0].inputs)
    assert samples[0].inputs == samples[1].inputs
    assert (samples[0].values == samples[1].values).all()


def test_short_and_unequal_takes_are_all_learned_and_scored():
    training = trained(swipes(30, lengths=(30, 60)), window=64)
    assert training.held_out.rows == training.rows == 30
    assert training.held_out.unknown == 0
    assert any("30 takes are shorter than the window" in note for note in training.notes)
    fresh = scored(training.model, *swipes(50, lengths=(24, 70), seed=1))
    assert (fresh.rows, fresh.unknown) == (50, 0)
    assert fresh.accuracy >= 0.94


def test_short_takes_are_known_again_amid_the_noise_of_a_resting_sensor():
    rights = []
    for seed in range(3):
        model = trained(swipes(20, (40, 70), 30, seed), window=128).model
        X, y, takes = swipes(100, (56, 56), 30, seed=9)
        live = np.random.default_rng(0).normal(0, 30, (100, 128, 2)).round()
        live[:, 36:92] = X.reshape(100, 56, 2)
        rights.append(
            scored(model, live.reshape(-1, 2), y[::56].repeat(128), takes[::56].repeat(128))
        )
    assert np.mean([x.accuracy for x in rights]) >= 0.9


def test_padding_does_not_teach_that_a_sensor_may_freeze():
    X, y, takes = swipes(30, lengths=(20, 30))
    model = helihubot.train(X, y, takes=takes, window=64)
    readings = np.r_[X[:40], X[[40] * 24]]
    assert model.predict(readings)[-1] == "unknown"


def test_auto_takes_a_whole_gesture_and_no_more_of_a_vibration_than_it_needs():
    assert trained(swipes(noise=40), window="auto").model.window.size == 64
    X, y = vibration(run=1000)
    X[:, 0] *= 1 + 2 * (y == "gravel")
    assert helihubot.train(X, y, window="auto").window.size <= 32


def test_the_command_says_what_it_chose_and_kept(tmp_path):
    X, y, takes = swipes(lengths=(50, 64), noise=30)
    data = write_csv(tmp_path / "a.csv", np.c_[takes, X], y, ["take", "ax", "ay"])
    command = "train", data, "-o", tmp_path / "a.json", "--window", "auto"
    result = cli(*command, "--report", tmp_path / "a.html")
    said = " ".join((result.stdout + result.stderr).split())
    for words in ("Chose a window of", "Adaline with weight decay", "pattern", "KB of heap"):
        assert words in said
    told, model = json.loads(cli(*command, "--json").stdout), helihubot.load(tmp_path / "a.json")
    assert told["window"] == model.window.size
    assert sum(told["kinds"].values()) == len(model.inputs)


def test_adaline_s_limit_is_ridge_regression():
    random = np.random.default_rng(0)
    X, targets = random.normal(1, 1, (90, 7)).astype(np.float32), random.integers(3, size=90)
    weights, cost = adaline_limit([(X[:50], targets[:50]), (X[50:], targets[50:])], 3, decay=0.1)
    Y = 2 * np.eye(3)[targets] - 1
    ridge = Ridge(alpha=9).fit(X, Y)
    assert weights == pytest.approx(np.c_[ridge.intercept_, ridge.coef_], abs=1e-4)
    assert cost == pytest.approx(np.mean((Y - ridge.predict(X)) ** 2) / 2, abs=1e-4)


def test_forward_selection_takes_what_refitting_with_each_column_would():
    random = np.random.default_rng(0)
    targets = random.integers(3, size=80)
    X = (random.normal(size=(80, 45)) + random.normal(size=(3, 45))[targets]).astype(np.float32)
    Z, Y = (X - X.mean(axis=0)) / X.std(axis=0), np.eye(3)[targets]

    def cost(columns):
        ridge = Ridge(alpha=20).fit(Z[:, columns], Y)
        return ((Y - ridge.predict(Z[:, columns])) ** 2).sum() + 20 * (ridge.coef_**2).sum()

    expected = []
    while len(expected) < 38:
        expected.append(min(set(range(1, 45)) - {*expected}, key=lambda j: cost([*expected, j])))
    prices = Prices(np.arange(45), np.ones(45), np.ones(45))
    assert forward_selection(X, targets, prices, 38, 0.1, buy=lambda j: j != 0) == expected


def leaning(degrees, shake=(0, 0), turn=0, seed=0):
    """Takes of two classes that lean so far apart, and shake by so much along x and along y."""
    random, takes = np.random.default_rng(seed), np.arange(24).repeat(32)
    y = takes % 2
    rows = Rotation.from_euler("x", degrees * y[:, None], degrees=True).apply([0, 0, 1000])
    rows += random.normal(0, 10 + np.c_[shake[0] * y, shake[1] * (1 - y), 0 * y])
    rows = Rotation.from_euler("x", turn, degrees=True).apply(rows)
    return pd.DataFrame(rows.round(), columns=["ax", "ay", "az"]), y, takes


def test_a_model_holds_when_the_sensor_is_turned_and_says_so():
    data, turned = leaning(20, (150, 150)), leaning(20, (150, 150), turn=-25, seed=1)
    usual, upright = (trained(data, window=32, tilt=x) for x in ("auto", 0))
    assert usual.turned.accuracy > 0.9 > upright.turned.accuracy
    assert scored(usual.model, *turned).accuracy > 0.9 > scored(upright.model, *turned).accuracy


def test_classes_that_differ_by_a_small_tilt_alone_are_kept_apart():
    training = trained(leaning(5), window=32)
    assert scored(training.model, *leaning(5, seed=1)).accuracy == 1
    assert training.turned.accuracy < 0.8 and not training.turned.learned_up_to
    assert trained(leaning(5), window=32, tilt=40).turned.learned_up_to == 40
