import json
from itertools import product

import numpy as np
import pytest

from helihubot.cli.main import main
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.views.comparison import sign_flip_test
from tests.host.views.test_report import Page

SENSORS = tuple(Sensor(name, 0, -9, 9, -9, 9) for name in "ab")


@pytest.fixture
def compare(tmp_path, capsys, monkeypatch):
    """a.json follows the sign of sensor a, and b.json that of b over a window."""
    monkeypatch.chdir(tmp_path)
    common = {"sensors": SENSORS, "labels": ("no", "yes"), "weights": ((0, 1),)}
    Model(**common, inputs=(Input(0),)).save("a.json")
    Model(**common, inputs=(Input(1, "max", 9),), window=Window(4, 1)).save("b.json")

    def run(b_fails, takes, people=1, rows=200, options=("--json",)):
        lines = (
            f"{k},p{k * people // takes},{x},{-x if k in b_fails else x},{('no', 'yes')[x > 0]}\n"
            for k in range(takes)
            for x in [k % 2 * 4 - 2] * rows
        )
        (tmp_path / "d.csv").write_text("take,person,a,b,label\n" + "".join(lines))
        assert main(["evaluate", "b.json", "a.json", "d.csv", *options]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if options else " ".join(printed.split())

    return run


@pytest.mark.parametrize(
    ("b_fails", "takes", "people", "unit", "p_value"),
    [
        ([3, 8], 12, 1, "takes", 2 / 2**2),  # Hundreds of windows, but two takes.
        (range(7), 12, 3, "takes", 2 / 2**7),
        (range(7), 12, 6, "people", 2 / 2**4),
        ([0], 2, 1, "stretches", 2 / 2**6),
    ],
)
def test_the_gap_is_judged_by_independent_units(compare, b_fails, takes, people, unit, p_value):
    result = compare(b_fails, takes, people)
    assert [x["accuracy"] for x in result["models"]] == pytest.approx([1 - len(b_fails) / takes, 1])
    assert (result["best"], result["unit"]) == ("a.json", unit)
    (gap,) = result["gaps"]
    assert (gap["p_value"], gap["significant"]) == (p_value, p_value < 0.05)


def test_the_table_has_each_models_score_and_cost(compare):
    text = compare(range(7), 14, options=())
    assert "b.json a.json Accuracy 50.0% 100.0%" in text
    assert "Heap, KB" in text
    assert "Yes. a.json beats b.json in 7 of 14 takes, and loses in 0" in text


def test_models_without_data_are_refused(compare, capsys):
    assert main(["evaluate", "a.json", "b.json"]) == 2
    assert "Name the labelled DATA" in capsys.readouterr().err


def test_the_test_is_exact_for_few_units_and_keeps_its_level_for_many():
    random = np.random.default_rng(0)
    gaps = random.normal(0.5, 1, 9)
    sums = np.array(list(product((-1, 1), repeat=9))) @ gaps
    assert sign_flip_test(gaps) == np.mean(abs(sums) >= abs(gaps.sum()) - 1e-9)
    chance = [sign_flip_test(x) < 0.05 for x in random.standard_t(3, (2000, 40))]
    assert 0.03 < np.mean(chance) < 0.06


def test_estimates_are_drawn_and_compared_but_not_with_classes(compare, tmp_path, capsys):
    a, b = np.random.default_rng(0).uniform(-3, 3, (2, 300)).round(2)
    rows = (
        f"{x},{y},{x + 2 * y:.2f},{'yes' if x > 0 else 'no'}\n" for x, y in zip(a, b, strict=True)
    )
    (tmp_path / "n.csv").write_text("a,b,<speed>,label\n" + "".join(rows))
    common = ["n.csv", "--estimate", "<speed>", "--report"]
    assert main(["inspect", *common, "data.html"]) == 0
    assert "takes: <speed> (" in Page(tmp_path / "data.html").text
    for sensors in ("a", "a,b"):
        assert (
            main(["train", *common, "r.html", "--units", "0", "--sensors", sensors, "-o", sensors])
            == 0
        )
    page = Page(tmp_path / "r.html")
    assert ("True <speed>" in page.text, len(page.sources)) == (True, 2)
    capsys.readouterr()
    assert main(["evaluate", "a", "a,b", "n.csv", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["best"], result["gaps"][0]["significant"]) == ("a,b", True)
    assert main(["evaluate", "a", "a.json", "n.csv"]) == 1
    assert "different questions" in capsys.readouterr().err
