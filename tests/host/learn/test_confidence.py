"""Probabilities on the laptop, and their percent on the board."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helihubot.shared.perceptron_net import confidence_in
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import helihubot
from helihubot.errors import ModelError
from tests.models import install
from tests.teaching.support import result_of

STORED = Path(__file__).parents[1] / "model/stored"


def clouds(classes, rows=3000, seed=0):
    """Readings, labels, and the chance of each class by Bayes' rule."""
    rng, centres = np.random.default_rng(seed), 1.5 * np.eye(classes, 3)
    y = rng.integers(classes, size=rows)
    y[:classes] = range(classes)
    X = (centres[y] + rng.normal(size=(rows, 3))).round(2)
    odds = np.exp(-((X[:, None] - centres) ** 2).sum(axis=2) / 2)
    return X, y, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("classes", "options"), [(2, {}), (4, {}), (2, {"recall": {1: 0.98}})])
def test_probabilities_are_near_the_true_ones(classes, options):
    model = helihubot.train(*clouds(classes)[:2], units=0, **options)
    X, _, truth = clouds(classes, seed=1)
    chances = model.predict_proba(X)
    assert np.allclose(chances.sum(axis=1), 1)
    assert np.abs(chances - truth[:, list(model.labels)]).mean() < 0.025


def test_rows_without_a_label_have_none():
    X, y, _ = clouds(2, 300)
    chances = helihubot.train(X, y).predict_proba([X[0], [np.nan, 0, 0], [1e4] * 3])
    assert np.isnan(chances).all(axis=1).tolist() == [False, True, True]


@pytest.mark.parametrize("doubling", [200, 77_777, 2**29 - 1])
def test_the_integers_round_a_softmax(doubling):
    rng = np.random.default_rng(0)
    for classes in (3, 32) * 50:
        z = rng.normal(0, 3 * doubling, classes).clip(-(2**29), 2**29).astype(int)
        odds = 2 ** ((z - z.max()) / doubling)
        for label in (0, z.argmax()):
            found = confidence_in(label, z.tolist(), (doubling, *[0] * classes))
            assert abs(found - 100 * odds[label] / odds.sum()) < 0.8


def test_a_converted_model_keeps_its_estimators_probabilities():
    X, y = load_wine(return_X_y=True)
    fitted = make_pipeline(StandardScaler(), LogisticRegression(C=0.05)).fit(X, y)
    found = helihubot.convert(fitted, X).predict_proba(X)
    assert np.abs(found - fitted.predict_proba(X)).max() < 0.005


def test_a_model_without_calibration_says_so():
    X, y, _ = clouds(2, 100)
    stored = helihubot.load(STORED / "version2_teachable.json")
    converted = helihubot.convert(RidgeClassifier().fit(X, y), X)
    for model in (stored, converted, helihubot.train(X, y, textbook=True)):
        with pytest.raises(ModelError, match="no probabilities"):
            model.predict_proba(X)


ASK = """
found = []
for model in (model, perceptron.load(viper=False)):
    found.append([model.confidence()])
    for row in ROWS:
        label = model.classify(row)
        found[-1].append(None if label is perceptron.PENDING else model.confidence())
print(found)
"""


@pytest.mark.parametrize(
    ("classes", "options"),
    [(2, {"recall": {1: 0.98}}), (3, {"min_margin": 0.3}), (3, {"window": 2, "teachable": True})],
)
def test_the_board_gives_the_laptops_chance(unix_micropython, classes, options):
    X, y, _ = clouds(classes, 600)
    model = helihubot.train(X[y.argsort()], np.sort(y), units=0, **options)
    rows = [*X[:20].tolist(), [1e4] * 3, *X[20:30].tolist()]
    answers, chances = model.answers(rows).classes, model.predict_proba(rows)
    install(unix_micropython, model)
    for first, *found in result_of(unix_micropython, ASK, ROWS=rows):
        assert first == found[20] == 0
        for answer, chance, percent in zip(answers, chances, found, strict=True):
            if answer != -2:
                assert abs(percent - (100 * chance[answer] if answer >= 0 else 0)) < 0.8


def test_the_board_says_so_too(unix_micropython):
    install(unix_micropython, replace(helihubot.train(*clouds(2, 99)[:2]), doubling_lead=0))
    code = "try:\n    model.confidence()\nexcept ValueError as error:\n    print(repr(str(error)))"
    assert "no confidence" in result_of(unix_micropython, code)
