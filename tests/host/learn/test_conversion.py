"""A converted model answers as its estimator does, or the user is told."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as linear
from sklearn import preprocessing as pre
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import helihubot
from helihubot import Adaline, HelihubotError, Perceptron, convert
from tests.support import cli

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, Y = load_wine(return_X_y=True)
CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def scaled(*steps):
    return make_pipeline(pre.StandardScaler(), *steps)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        Perceptron(),
        Adaline(),
        scaled(Perceptron(rule="averaged")),
        scaled(linear.LogisticRegression()),
        scaled("passthrough", make_pipeline(pre.MinMaxScaler(), LinearSVC())),
        scaled(PCA(4), linear.SGDClassifier(random_state=0)),
        scaled(OneVsRestClassifier(SVC(kernel="linear"))),
        make_pipeline(pre.RobustScaler(), pre.MaxAbsScaler(), linear.RidgeClassifier()),
        GridSearchCV(scaled(linear.Perceptron()), {"perceptron__eta0": [0.5, 1]}, cv=2),
        LinearDiscriminantAnalysis(),
    ],
    ids=lambda estimator: " ".join(repr(estimator).split())[-40:],
)
def test_answers_are_the_estimators_also_on_new_rows(estimator, classes):
    model = convert(estimator.fit(X, Y % classes), X)
    assert list(model.predict(X)) == list(estimator.predict(X))
    mix = np.random.default_rng(0).uniform(size=(len(X), 1))
    between = mix * X + (1 - mix) * X[::-1]
    assert np.mean(model.predict(between) == estimator.predict(between)) > 0.99


@pytest.mark.parametrize("estimator", [linear.Perceptron(), Perceptron(eta=0.5)])
def test_a_tie_at_zero_falls_as_in_the_estimator(estimator):
    estimator.fit(CORNERS, [0, 0, 0, 1])
    estimator.intercept_[:], estimator.coef_[:] = -3, 2  # No tie among the rows that convert sees.
    grid = list(product(np.arange(-8, 17) / 8, repeat=2))
    assert (estimator.decision_function(grid) == 0).any()
    assert list(convert(estimator, CORNERS).predict(grid)) == list(estimator.predict(grid))


@pytest.mark.parametrize("eta", [0.1, 0.3, 0.7])
@pytest.mark.parametrize("y", list(product([0, 1], repeat=4))[1:-1])
def test_ties_that_float_error_settled_stay_settled(y, eta):
    neuron = Perceptron(eta=eta).fit(CORNERS, y)
    assert list(convert(neuron, CORNERS).predict(CORNERS)) == list(neuron.predict(CORNERS))


def test_a_data_frames_columns_go_by_name():
    frame = pd.DataFrame(X[:, :3], columns=["front", "left", "rear"])
    estimator = scaled(SVC(kernel="linear")).fit(frame, Y == 0)
    for given in (frame[["rear", "front", "left"]], X[:, :3]):
        model = convert(estimator, given)
        assert model.sensor_names == ("front", "left", "rear")
        assert list(model.predict(frame)) == list(estimator.predict(frame))


@pytest.mark.parametrize("labels", [("b", "a"), (10, 2), (True, False), (1.0, -1.0)])
def test_labels_keep_their_type_in_the_file(labels, tmp_path):
    y = np.array(labels)[Y % 2]
    convert(scaled(LinearSVC()).fit(X, y), X).save(tmp_path / "model.json")
    kept = helihubot.load(tmp_path / "model.json").labels
    assert [(x, type(x)) for x in kept] == [(x, type(x)) for x in sorted(labels)]


def test_a_sound_outlier_is_not_clamped_and_a_reading_out_of_range_is_unknown():
    rows = np.random.default_rng(0).normal(size=(500, 2)).round(2)
    estimator = LinearSVC().fit(rows, rows[:, 0] > rows[:, 1])
    rows[0] = 60, 70
    model = convert(estimator, rows, ranges={"x1": (-99, 99), "x2": (-99, 99)})
    assert list(model.predict(rows)) == list(estimator.predict(rows))
    assert list(model.predict([[5000, 0]])) == ["unknown"]


def test_a_stated_range_holds_to_its_last_digit():
    model = convert(Perceptron().fit(CORNERS, [0, 0, 1, 1]), CORNERS, ranges={"x1": (-0.25, 1.25)})
    assert list(model.predict([[-0.26, 0], [1.25, 0], [1.26, 0]])) == ["unknown", 1, "unknown"]


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (SVC(kernel="linear"), "SVC.*one against one"),
        (OneVsOneClassifier(LinearSVC()), "OneVsOneClassifier.*one against one"),
        (SVC(), "SVC.*rbf kernel"),
        (OneVsRestClassifier(SVC()), "SVC.*rbf kernel"),
        (DecisionTreeClassifier(), "DecisionTreeClassifier.*weighted sums"),
        (linear.PoissonRegressor(), "PoissonRegressor.*not linear"),
        (linear.Lasso(alpha=1e6), "Lasso.*the same number"),
        (make_pipeline(pre.Normalizer(), Adaline()), "Normalizer"),
        (make_pipeline(pre.PolynomialFeatures(), Adaline()), "PolynomialFeatures"),
        (make_pipeline(pre.MinMaxScaler(clip=True), Adaline()), "MinMaxScaler.*clip"),
    ],
)
def test_what_cannot_be_carried_over_is_refused_by_name(estimator, words):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator.fit(X, Y)
    with pytest.raises(HelihubotError, match=words):
        convert(estimator, X)


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (linear.LinearRegression(), 0),
        (scaled(linear.Lasso(alpha=0.05)), 0),
        (scaled(linear.Ridge()), [0, 12]),
        (MultiOutputRegressor(linear.BayesianRidge()), [0, 12]),
    ],
)
def test_a_regressor_keeps_its_numbers(estimator, columns):
    readings = X[:, 1:12]
    expected = estimator.fit(readings, X[:, columns]).predict(readings)
    model = convert(estimator, readings)
    assert (abs(model.predict(readings) - expected) < np.ptp(expected, axis=0) / 1000).all()
    assert np.isnan(model.predict([[np.nan] * 11])).all()
    corners = model.predict(readings[np.argsort(readings, axis=0), range(11)] * 1.05)
    assert (corners <= expected.max(axis=0)).all() and (corners >= expected.min(axis=0)).all()


@pytest.mark.parametrize("estimator", [Perceptron(), scaled(LinearSVC())])
def test_an_unfitted_estimator_is_refused(estimator):
    with pytest.raises(HelihubotError, match="not fitted"):
        convert(estimator, X)


def test_other_readings_and_several_labels_a_row_are_refused():
    neuron = Adaline().fit(X, Y)
    with pytest.raises(HelihubotError, match="fitted on 13"):
        convert(neuron, X[:, :2])
    with pytest.raises(HelihubotError, match="NaN"):
        convert(neuron, X * np.nan)
    with pytest.raises(HelihubotError, match="several labels"):
        convert(linear.RidgeClassifier().fit(X, np.eye(3)[Y]), X)


def test_answers_that_rounding_changes_are_never_silent():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 2))
    neuron = Perceptron().fit(CORNERS, [0, 1, 0, 1])
    neuron.intercept_[:], neuron.coef_[:] = 0, [1, -1]
    rows[:6, 1] = rows[:6, 0] + [1e-12, -1e-12] * 3
    with pytest.warns(UserWarning, match="changes its answer to [1-6] of 5,000"):
        convert(neuron, rows)
    rows[:, 1] = rows[:, 0] + rng.choice([1e-12, -1e-12], 5000)
    with pytest.raises(HelihubotError, match="rounding to integers"):
        convert(neuron, rows)


@pytest.mark.parametrize("textbook", [False, True])
def test_the_board_gives_the_same_answers(m0, tmp_path, textbook):
    if textbook:  # AND ends as z = −0.6 + 0.4a + 0.2b, which is 0 in the second and third row.
        model = helihubot.train(CORNERS, [0, 0, 0, 1], textbook=True)
        rows, expected = [[0, 1], [1, 1], [1.25, 0.5], [1.249, 0.5]], [0, 1, 1, 0]
    else:
        estimator = scaled(linear.LogisticRegression()).fit(X, Y)
        model, rows, expected = convert(estimator, X), X[::6], estimator.predict(X[::6])
    model.save(tmp_path / "model.json")
    np.savetxt(tmp_path / "rows.csv", rows, "%g", ",")
    cli("flash", tmp_path / "model.json", "--port", m0.port)
    cli("verify", tmp_path / "model.json", "--port", m0.port)
    answers = cli("classify", tmp_path / "rows.csv", "--port", m0.port).stdout
    assert answers.split() == list(map(str, expected))
