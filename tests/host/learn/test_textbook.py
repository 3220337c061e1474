"""`train --textbook` against the rule worked in exact fractions."""

import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_iris

import helihubot
from helihubot.cli.main import main
from helihubot.learn.training import train_and_score

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND, OR, XOR = [0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]


def net_input(w, row):
    return sum(a * Fraction(str(x)) for a, x in zip(w, (1, *row), strict=True))


def on_paper(X, y, eta, epochs):
    w, history = [Fraction(0)] * (1 + len(X[0])), []
    for _ in range(epochs):
        mistakes = 0
        for row, label in zip(X, y, strict=True):
            error = (2 * label - 1) - (1 if net_input(w, row) >= 0 else -1)
            step = Fraction(eta) * error
            w = [a + step * Fraction(str(x)) for a, x in zip(w, (1, *row), strict=True)]
            mistakes += error != 0
        history.append((mistakes, [[float(a) for a in w]]))
    return w, history


@pytest.fixture
def train(tmp_path, capsys):
    def run(X, y, *options, status=0):
        rows = (",".join(map(str, [*row, label])) for row, label in zip(X, y, strict=True))
        (tmp_path / "rows.csv").write_text("\n".join(["a,b,label", *rows, ""]))
        files = [str(tmp_path / "rows.csv"), "-o", str(tmp_path / "model.json")]
        assert main(["train", *files, *options]) == status
        return " ".join(capsys.readouterr()[status != 0].split())

    return run


def test_the_two_irises(train):
    X, y = load_iris(return_X_y=True)
    text = train(X[:100, [0, 2]], np.array(["setosa", "versicolor"])[y[:100]], "--textbook")
    assert "5 1 -0.4 -0.68 1.82 6 0 -0.4 -0.68 1.82" in text
    assert "The rule converged: epoch 6" in text


@pytest.mark.parametrize("eta", ["0.1", "0.37", "1"])
@pytest.mark.parametrize("y", [AND, OR, [1, 1, 1, 0]])
def test_gates_are_learned_and_answered_as_on_paper_even_at_zero(train, tmp_path, y, eta):
    printed = json.loads(train(CORNERS, y, "--textbook", "--eta", eta, "--json"))
    w, history = on_paper(CORNERS, y, eta, len(printed["epochs"]))
    assert [tuple(epoch.values()) for epoch in printed["epochs"]] == history
    assert printed["converged"]
    grid = list(product(np.arange(-20, 41) / 20, repeat=2))
    assert any(net_input(w, row) == 0 for row in grid)
    answers = helihubot.load(tmp_path / "model.json").predict(grid)
    assert list(answers) == [str(int(net_input(w, row) >= 0)) for row in grid]


@pytest.mark.parametrize("seed", range(10))
def test_decimal_readings_with_many_ties_follow_the_paper(seed):
    rng = np.random.default_rng(seed)
    X, y = (rng.integers(-9, 10, (60, 3)) / 10).tolist(), rng.integers(2, size=60).tolist()
    run = train_and_score(X, y, textbook=True, epochs=8)
    w, history = on_paper(X, y, "0.1", 8)
    assert list(run.epochs) == history
    assert list(run.model.predict(X)) == [int(net_input(w, row) >= 0) for row in X]


def test_xor_is_said_to_be_inseparable(train):
    text = train(CORNERS, XOR, "--textbook")
    assert "never will" in text and "not linearly separable" in text


def test_running_out_of_epochs_proves_nothing(train):
    text = train(CORNERS, AND, "--textbook", "--epochs", "2")
    assert "did not converge in 2 epochs" in text
    assert "separable" not in text


def test_three_classes_from_python_are_the_perceptrons():
    X, y = load_iris(return_X_y=True)
    model = helihubot.train(X[::-1], y[::-1], textbook=True, epochs=7)
    neuron = helihubot.Perceptron(epochs=7).fit(X[::-1], y[::-1])
    assert model.labels == (0, 1, 2)
    assert list(model.predict(X)) == list(neuron.predict(X))


def test_numbers_as_labels_are_in_numerical_order(train):
    printed = json.loads(train(CORNERS, [10, 2, 2, 2], "--textbook", "--json"))
    assert printed["labels"] == ["2", "10"]


@pytest.mark.parametrize(
    "option",
    [
        "--rule adaline",
        "--units 3",
        "--window 2",
        "--min-margin 1",
        "--seed 4",
        "--report r.html",
    ],
)
def test_contradicting_options_are_refused(train, tmp_path, option):
    text = train(CORNERS, AND, "--textbook", *option.split(), status=2)
    assert option.split()[0] in text and "--textbook" in text
    assert not (tmp_path / "model.json").exists()


def test_rosenblatts_rule_says_when_it_was_given_units(tmp_path, capsys):
    rows = [f"{a},{b},{y}\n" for (a, b), y in zip(CORNERS, XOR, strict=True)]
    (tmp_path / "xor.csv").write_text("a,b,label\n" + "".join(rows * 20))
    model = tmp_path / "model.json"
    assert main(["train", str(tmp_path / "xor.csv"), "-o", str(model), "--rule=rosenblatt"]) == 0
    assert helihubot.load(model).units
    assert "use --textbook" in capsys.readouterr().err
