import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from helihubot import Adaline, HelihubotError, Perceptron
from tests.host.learn.samples import blobs
from tests.support import real_data

ALL = [Perceptron(), Perceptron(rule="averaged"), Adaline(), Adaline(batch=False)]
each = pytest.mark.parametrize("estimator", ALL, ids=repr)


def weights_of(estimator):
    return np.column_stack([estimator.intercept_, estimator.coef_])


def textbook(X, y, eta, epochs, output=None, lead=None):
    """All weights after every row, and the mistakes in each epoch, as a book would have them."""
    classes = y.max() + 1
    w = np.zeros((1 if classes == 2 else classes, 1 + X.shape[1]))
    history, mistakes = [], [0] * epochs
    for epoch in range(epochs):
        for x, target in zip(np.column_stack([np.ones(len(X)), X]), y, strict=True):
            z = w @ x
            wanted = np.where(np.arange(classes) == target, 1, -1)[-len(w) :]
            # Asking for a lead is the same as handicapping the right class by it.
            seen = z if lead is None else z - lead * (wanted if classes == 2 else wanted > 0)
            if output:
                got = output(seen)
            elif classes == 2:
                got = np.where(seen >= 0, 1, -1)
            else:
                got = np.where(np.arange(classes) == seen.argmax(), 1, -1)
            w = w + eta * np.outer(wanted - got, x)
            history.append(w)
            mistakes[epoch] += bool((wanted != got).any())
    return np.array(history), mistakes


def test_the_iris_reference():
    rows = np.loadtxt(real_data("iris.data"), str, delimiter=",", max_rows=100)
    fitted = Perceptron(eta=0.1, epochs=10).fit(rows[:, [0, 2]].astype(float), rows[:, 4])
    assert weights_of(fitted)[0] == pytest.approx([-0.4, -0.68, 1.82])
    assert fitted.errors_ == [2, 2, 3, 2, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("classes", [2, 4])
class TestAgainstTheTextbook:
    def test_rosenblatt(self, classes):
        X, y = blobs(80, classes, 37, distance=1)
        history, mistakes = textbook(X, y, 0.3, 5)
        fitted = Perceptron(eta=0.3, epochs=5).fit(X, y)
        assert (weights_of(fitted) == history[-1]).all()
        assert fitted.errors_ == mistakes

    def test_averaged(self, classes):
        X, y = blobs(80, classes, distance=2)
        lead = 1.5 * 2 * 0.1 * np.mean(1 + (X**2).sum(axis=1))
        history, _ = textbook(X, y, 0.1, 4, lead=lead)
        fitted = Perceptron(rule="averaged", margin=1.5, epochs=4, shuffle=False).fit(X, y)
        assert weights_of(fitted) == pytest.approx(history.mean(axis=0))

    def test_stochastic_adaline(self, classes):
        X, y = blobs(80, classes, distance=2)
        history, _ = textbook(X, y, 0.01, 3, output=lambda z: z)
        fitted = Adaline(eta=0.01, epochs=3, batch=False, shuffle=False).fit(X, y)
        assert weights_of(fitted) == pytest.approx(history[-1])


def test_a_net_input_of_zero_is_the_second_class():
    fitted = Perceptron().fit([[-1], [1]], ["a", "b"])
    assert fitted.decision_function([[-fitted.intercept_[0] / fitted.coef_[0, 0]]]) == 0
    assert fitted.predict([[-fitted.intercept_[0] / fitted.coef_[0, 0]]]) == "b"


@pytest.mark.parametrize("batch", [True, False])
def test_adaline_reaches_least_squares_on_any_scale(batch):
    X, y = blobs(200, 2, distance=2)
    X = np.column_stack([X * [50, 0.001, 1, 1e6] + [101325, 0.004, 0, 0], np.full(len(X), 0.1)])
    design = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0))[:, :4] / X.std(axis=0)[:4]])
    best = design @ np.linalg.lstsq(design, 2 * y - 1)[0]
    fitted = Adaline(batch=batch).fit(X, y)
    assert fitted.decision_function(X) == pytest.approx(best, abs=0.02)
    assert fitted.cost_[-1] == pytest.approx(np.mean((2 * y - 1 - best) ** 2) / 2, rel=0.01)


@pytest.mark.parametrize("batch", [True, False])
def test_a_rate_that_diverges_is_an_error(batch):
    with pytest.raises(HelihubotError, match=r"diverges at eta=0\.5.*Lower eta"):
        Adaline(eta=0.5, batch=batch).fit(*blobs())


@each
def test_any_labels(estimator):
    X, y = blobs()
    for names in (["stop", "Übel", "=go"], [-7, 0, 1000], [0.5, 1.5, 2.5]):
        labels = np.array(names)[y]
        assert clone(estimator).fit(X.tolist(), labels.tolist()).score(X, labels) > 0.97


@each
def test_a_seed_repeats_exactly(estimator):
    X, y = blobs(distance=1)
    first, again, other = (
        clone(estimator).set_params(init="random", shuffle=True, seed=seed).fit(X, y).coef_
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


@each
def test_learning_row_by_row_survives_pickling(estimator):
    X, y = blobs()
    learner = clone(estimator)
    for row in range(len(X)):
        learner = pickle.loads(pickle.dumps(learner))
        learner.partial_fit(X[[row]], y[[row]], classes=[0, 1, 2])
    assert learner.score(X, y) > 0.95
    with pytest.raises(HelihubotError, match="label 9 is new"):
        learner.partial_fit(X[:1], [9])


@each
def test_in_a_pipeline_and_a_grid_search(estimator):
    grid = {f"{type(estimator).__name__.lower()}__epochs": [1, 20]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid).fit(*blobs())
    assert search.best_score_ > 0.97


@each
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    # These ask for scikit-learn's own exception and warning classes, or for its exact wording.
    assert {result["check_name"] for result in results if result["status"] == "failed"} <= {
        "check_dtype_object",
        "check_estimators_empty_data_messages",
        "check_estimators_unfitted",
        "check_supervised_y_2d",
    }


def test_scikit_learn_is_not_imported():
    code = (
        "import sys, helihubot; helihubot.Perceptron().fit([[0], [1]], [0, 1]); print(*sys.modules)"
    )
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"eta": 0}, [[0], [1]], [0, 1], "eta must be"),
        ({"eta": 1.5}, [[0], [1]], [0, 1], "eta must be"),
        ({"epochs": 0}, [[0], [1]], [0, 1], "epochs must be"),
        ({"rule": "hebb"}, [[0], [1]], [0, 1], "rule must be"),
        ({}, [[0], [np.nan]], [0, 1], "NaN"),
        ({}, [[0], [1, 2]], [0, 1], "of one length"),
        ({}, [0, 1], [0, 1], "Reshape"),
        ({}, [[0], [1]], [0, 1, 1], "each of the 2 rows"),
        ({}, [[0], [1]], [1, 1], "one class"),
        ({}, [[0], [1]], ["a", None], "without a label"),
    ],
)
def test_bad_input_is_named(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        Perceptron(**options).fit(X, y)
