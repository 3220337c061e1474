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
    assert [tuple(x.values()) for x in run.as_json()["epochs"]] == history
    assert list(run.model.predict(X)) == [int(net_input(w, row) >= 0) for row in X]


def test_inspect_shows_the_bias_that_the_epochs_printed(train, tmp_path, capsys):
    X, y = load_iris(return_X_y=True)
    train(X[:100, [0, 2]], y[:100], "--textbook")
    main(["inspect", str(tmp_path / "model.json")])
    assert "(bias) -0.400 a 0 -0.680 b 0 +1.82" in " ".join(capsys.readouterr().out.split())


def adaline_on_paper(X, y, eta, epochs):
    w = [Fraction(0)] * 3
    for _ in range(epochs):
        errors = [2 * label - 1 - net_input(w, row) for row, label in zip(X, y, strict=True)]
        pulls = [sum(e * (1, *row)[j] for e, row in zip(errors, X, strict=True)) for j in range(3)]
        w = [a + Fraction(eta) * pull for a, pull in zip(w, pulls, strict=True)]
        yield [float(x) for x in (sum(e * e for e in errors) / 2 / len(X), *w)]


def test_adaline_follows_the_paper_as_the_estimator_does(train):
    options = "--textbook", "--rule", "adaline", "--eta", "0.1", "--epochs", "7", "--json"
    epochs = json.loads(train(CORNERS, AND, *options))["epochs"]
    expected = np.array(list(adaline_on_paper(CORNERS, AND, "0.1", 7)))
    assert np.allclose([[x["cost"], *x["weights"][0]] for x in epochs], expected)
    kept = helihubot.Adaline(eta=0.1, epochs=7).fit(CORNERS, AND).weights_
    assert np.allclose(np.vstack(kept), expected[:, 1:])


@pytest.mark.parametrize("neuron", [helihubot.Adaline(), helihubot.Perceptron(rule="averaged")])
def test_the_last_epochs_weights_are_those_that_answer(neuron):
    neuron.fit(*load_iris(return_X_y=True))
    assert len(neuron.weights_) == neuron.epochs
    assert (neuron.weights_[-1] == np.c_[neuron.intercept_, neuron.coef_]).all()
    assert not np.allclose(neuron.weights_[0], neuron.weights_[-1])


def test_adaline_finds_a_rate_and_the_least_cost(train, tmp_path):
    text = train(CORNERS, AND, "--textbook", "--rule", "adaline", "--report", str(tmp_path / "r"))
    assert "to 0.125 in" in text and "the least that any weights reach" in text  # All err by ½.
    assert (tmp_path / "r").read_text().count("<img") == 2


def test_a_rate_that_diverges_gives_its_curve_and_no_model(train, tmp_path):
    options = "--textbook", "--rule", "adaline", "--report", str(tmp_path / "r"), "--eta"
    assert "any rate above 0.314" in train(CORNERS, AND, *options, "0.32", status=1)
    assert "diverges" in (tmp_path / "r").read_text() and not (tmp_path / "model.json").exists()
    assert "No model" in train(CORNERS, AND, *options, "1", "--epochs", "999", status=1)
    train(CORNERS, AND, *options, "0.31")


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
        "--rule averaged",
        "--units 3",
        "--window 2",
        "--min-margin 1",
        "--seed 4",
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
