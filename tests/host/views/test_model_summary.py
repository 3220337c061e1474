"""What is printed of a model has to be the model."""

import json
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import pytest

from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Test, Window
from helihubot.model.stages.units import condition, threshold_text
from helihubot.model.summary import print_model
from tests.models import fixed_rows, made_up_model, motion_model, reference_answers, reference_fixed
from tests.support import cli

FRONT = Sensor("front", 2, 1, 900, 1, 900)
LEFT = Sensor("left", 2, -50, 900, 10, 400)


def wall_follower():
    return Model(
        sensors=(FRONT, Sensor("rear", 0, 0, 9, 0, 9), LEFT),
        labels=("go", "turn"),
        inputs=(Input(0, centre=100), Input(2, centre=50)),
        weights=((-500, -20, 0),),
        units=((Test(0, False, 90), Test(1, True, 49)),),
        unit_weights=((750,),),
        unit_level=2,
        scale=1000.0,
    )


def inputs_in_units(model, rows):
    """Each input by its printed name, worked out exactly as the printed sentences define it."""
    values = {}
    for j, sensor in enumerate(model.sensors):
        step = Fraction(10) ** -sensor.places
        x = [min(max(row[j], sensor.clamp_low), sensor.clamp_high) * step for row in rows]
        mean = sum(x) / len(x)
        rounded = (mean / step + Fraction(1, 2)) // 1 * step
        values[sensor.name] = x[-1]
        values[f"mean({sensor.name})"] = mean
        values[f"min({sensor.name})"] = min(x)
        values[f"max({sensor.name})"] = max(x)
        values[f"spread({sensor.name})"] = sum(abs(v - rounded) for v in x) / len(x)
        changes = [abs(b - a) for a, b in pairwise(x)] or [0]
        values[f"roughness({sensor.name})"] = Fraction(sum(changes), len(changes))
    return values


def holds(printed, values):
    tests = (test.split() for test in printed.split(" and "))
    return all((values[name] > Fraction(limit)) == (sign == ">") for name, sign, limit in tests)


def test_a_model_reads_in_the_users_words_and_units(capsys):
    print_model(wall_follower(), as_json=False)
    text = " ".join(capsys.readouterr().out.split())
    assert "2 of 3 sensors and 1 step unit." in text
    assert "are 82 bytes" in text  # Two gates of 24, 3 weights of 4, a unit of 7 × 2, and 8.
    assert "left 0.01 -0.50 to 9.00 0.10 to 4.00" in text
    assert re.search(r"Not used[^.]*: rear\.", text)
    assert "From 0 up the answer is turn; below 0 it is go." in text
    assert "(bias) -0.500 front 1 -2.00 Step units" in text
    assert "front ≤ 0.90 and left > 0.49 +1.50" in text


@pytest.mark.parametrize("window", [None, (7, 1), (2, 1)])
@pytest.mark.parametrize("classes", [2, 5])
def test_the_json_alone_gives_the_models_net_inputs(capsys, window, classes):
    model = made_up_model(3, classes, units=12, window=window, seed=classes)
    print_model(model, as_json=True)
    printed = json.loads(capsys.readouterr().out)
    rows, size = fixed_rows(model, 60, strays=0), window[0] if window else 1
    for end, (_, z) in list(enumerate(reference_answers(model, rows), 1))[size - 1 :]:
        values = inputs_in_units(model, rows[end - size : end])
        rebuilt = [
            bias
            + sum(x["weights"][k] * (values[x["name"]] - x["centre"]) for x in printed["inputs"])
            + sum(x["weights"][k] for x in printed["units"] if holds(x["when"], values))
            for k, bias in enumerate(printed["bias"])
        ]
        assert [value * printed["scale"] for value in rebuilt] == pytest.approx(z, abs=0.01)


@pytest.mark.parametrize("statistic", ["mean", "min", "max", "spread", "roughness"])
@pytest.mark.parametrize(
    "sensor",
    [
        Sensor("s", 3, -700, 900, -700, 900),
        Sensor("s", -2, 0, 2**21, 5, 2**20),  # So wide that the window's sums are shifted.
        Sensor("s", 1, 1013000, 1013900, 1013000, 1013900),
    ],
)
def test_a_windows_threshold_is_exact_one_step_to_either_side(statistic, sensor):
    low, reach = sensor.clamp_low, sensor.clamp_high - sensor.clamp_low
    rest = [low + reach // 8] * 6 if statistic != "min" else [sensor.clamp_high] * 6
    last_readings = range(low + reach // 2, low + reach // 2 + 200)
    plain = Model(
        sensors=(sensor,),
        labels=("no", "yes"),
        inputs=(Input(0, statistic),),
        weights=((0, 1),),
        window=Window(7, 1),
    )

    def net_input(model, last):
        return reference_answers(model, [[v] for v in (*rest, last)])[-1][1][0]

    unit = (Test(0, True, net_input(plain, last_readings[100])),)
    model = replace(plain, weights=((0, 0),), units=(unit,), unit_weights=((1,),))
    fired = [net_input(model, last) == 1 for last in last_readings]
    assert set(fired) == {False, True}
    assert fired == [
        holds(condition(model, unit), inputs_in_units(model, [[v] for v in (*rest, last)]))
        for last in last_readings
    ]


@pytest.mark.parametrize("places", [-22, -3, 0, 2, 9, 22])
@pytest.mark.parametrize("threshold", [-99_999_998, -1, 0, 12_345_678])
def test_a_threshold_is_plain_decimal_text_of_the_integer(places, threshold):
    model = wall_follower()
    model = replace(model, sensors=(replace(FRONT, places=places), *model.sensors[1:]))
    text = threshold_text(model, Test(0, True, threshold))
    assert re.fullmatch(r"-?\d+(\.\d+)?", text)
    assert Decimal(text) == Decimal(threshold).scaleb(-places)


def test_the_printed_ranges_are_the_last_readings_accepted(capsys):
    model = made_up_model(8, 3, wild=True, seed=3)
    print_model(model, as_json=False)
    found = re.findall(r"(?m)^  s(\d) +\S+ +(\S+) to (\S+)", capsys.readouterr().out)
    assert [int(j) for j, _, _ in found] == list(model.used_sensors)
    for j, *bounds in found:
        sensor = model.sensors[int(j)]
        assert [reference_fixed(x, sensor.places) for x in bounds] == [sensor.low, sensor.high]


@pytest.mark.parametrize(("sensors", "classes", "window"), [(256, 32, None), (6, 5, (40, 10))])
def test_a_large_model_fits_80_columns(capsys, monkeypatch, sensors, classes, window):
    monkeypatch.setenv("COLUMNS", "80")
    labels = [f"a rather long label {k}" for k in range(classes)]
    model = made_up_model(sensors, classes, units=128, window=window, labels=labels)
    print_model(model, as_json=False)
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 80
    assert text.count(" ≤ ") + text.count(" > ") == sum(len(set(unit)) for unit in model.units)


def test_inspect_prints_a_saved_model(tmp_path):
    path = tmp_path / "model.json"
    wall_follower().save(path)
    assert "front ≤ 0.90 and left > 0.49" in cli("inspect", path).stdout
    summary = json.loads(cli("inspect", path, "--json").stdout)
    assert [(x["name"], x["used"], x["min"], x["max"]) for x in summary["sensors"]] == [
        ("front", True, 0.01, 9),
        ("rear", False, 0, 9),
        ("left", True, -0.5, 9),
    ]


def test_stated_ranges_and_frozen_limits_are_shown(capsys):
    model = made_up_model(2, 2, window=(32, 8))
    first = replace(model.sensors[0], max_run=17, rests_high=model.sensors[0].high)
    spare = Sensor("spare", 0, 20, 4000, 20, 4000, stated=True)
    print_model(replace(model, sensors=(first, model.sensors[1], spare), max_row_run=11), False)
    text = " ".join(capsys.readouterr().out.split())
    assert "keeps its place: spare." in text
    assert "spare 1 20 to 4000" in text
    assert f"{first.name} 17 ≥" in text
    assert "more than 11 equal rows" in text


def test_two_hundred_inputs_stay_readable_and_json_has_them_all(capsys):
    model = motion_model((128, 32), classes=8, further=210)
    print_model(model, as_json=False)
    text = capsys.readouterr().out
    assert len(text.splitlines()) < 120
    assert f"Left out: {len(model.inputs) - 15 - 70 - 2 * 10} inputs" in text
    assert "It weighs 70 patterns: " in text
    print_model(model, as_json=False, details=True)
    assert len(capsys.readouterr().out.splitlines()) > len(model.inputs)
    assert "15 statistics, 70 parts, 70 patterns and 70 bands" in " ".join(text.split())
    print_model(model, as_json=True)
    assert len(json.loads(capsys.readouterr().out)["inputs"]) == len(model.inputs)
