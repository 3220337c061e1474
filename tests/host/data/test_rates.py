"""The wrong rate is never silent."""

import json

import numpy as np
import pytest

import helihubot
from helihubot.data.rates import check_rate
from helihubot.data.table import Table
from tests.support import cli


def swings(path, rates, clock=True):
    """Takes of 8 s of a slow and of a quick swing, which only their pace tells apart."""
    random, lines = np.random.default_rng(0), []
    for take, (rate, label) in enumerate((x, y) for x in rates for y in ("slow", "quick")):
        for second in np.arange(0, 8, 1 / rate):
            x = 100 * np.sin(second * (7 if label == "slow" else 17) + take) + random.normal()
            lines.append(f"{second * 1000:.0f}," * clock + f"{take},{x:.0f},{label}\n")
    path.write_text("time_ms," * clock + "take,x,label\n" + "".join(lines))
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rates")
    data, model = swings(folder / "mixed.csv", [25, 60, 25, 25, 10]), folder / "model.json"
    return model, cli("train", data, "-o", model, "--window", 24, "--json")


def test_train_brings_takes_to_one_rate(trained):
    model, result = trained
    assert "recorded at 10 to 60 Hz to the usual 25 Hz" in result.stderr
    assert helihubot.load(model).rate_hz == 25
    assert json.loads(result.stdout)["accuracy"] > 0.97


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_data_at_another_rate_is_refused(trained, tmp_path, command):
    model, quicker = trained[0], swings(tmp_path / "quicker.csv", [28])
    refusal = cli(command, model, quicker, status=1)
    assert "25 Hz" in refusal.stderr and "28 Hz" in refusal.stderr and not refusal.stdout
    assert cli(command, model, quicker, "--rate", 25).stdout
    assert cli(command, model, swings(tmp_path / "near.csv", [27])).stdout
    no_clock = swings(tmp_path / "no_clock.csv", [60], clock=False)
    assert "60 Hz" in cli(command, model, no_clock, "--rate", 60, status=1).stderr


def test_without_a_window_any_rate_will_do(tmp_path):
    data, model = swings(tmp_path / "data.csv", [10, 10], clock=False), tmp_path / "model.json"
    cli("train", data, "-o", model, "--rate", 10, "--units", 0)
    assert helihubot.load(model).rate_hz == 10
    assert cli("predict", model, data, "--rate", 60).stdout


def test_a_stall_or_a_burst_is_no_other_rate_and_one_odd_take_is_only_named():
    even = np.arange(200) / 100
    takes = [even + (even > 1), np.floor(even * 20) / 20, *[even] * 20, even * 2]
    numbers = np.repeat(np.arange(len(takes)), 200)
    table = Table(numbers[:, None], ("x",), (), numbers, numbers, np.concatenate(takes))
    (note,) = check_rate(table, 100)
    assert "200 rows of the data came at 50 Hz" in note
