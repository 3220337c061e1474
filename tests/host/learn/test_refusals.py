"""Every way to a model refuses a dead sensor, and every printed figure counts what is refused."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import helihubot
from helihubot.learn.arrays import as_table
from helihubot.learn.events.scoring import evaluate_events
from helihubot.learn.options import Options
from helihubot.learn.training import evaluate, train_and_score, train_table
from tests.gestures import RATE_HZ, TAUGHT, joined, made_up
from tests.host.learn.samples import blobs, vibration

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def sonars(fault):
    X = np.random.default_rng(0).integers(300, 3000, (400, 2)).astype(float)
    y = np.where(X[:, 0] < X[:, 1], "left", "right")
    X[7, 0] = fault
    return X, y


def with_gaps(X, every, bad=np.nan):
    """Four bad readings in a row, now and then."""
    X = X.astype(float)
    for first in np.random.default_rng(1).integers(len(X), size=len(X) // every):
        X[first : first + 4, 0] = bad
    return X


@pytest.mark.parametrize("fault", [0, -1, 65535])
@pytest.mark.parametrize("way", ["convert", "textbook"])
def test_one_dropout_opens_no_range(way, fault):
    X, y = sonars(fault)
    with pytest.warns(UserWarning, match="refuses 1 row with a dropout"):
        if way == "convert":
            model = helihubot.convert(LogisticRegression().fit(X, y), X)
        else:
            model = helihubot.train(X, y, textbook=True)
    answers = model.predict([[fault, 900], [400, 2900], [2900, 400]])
    assert answers.tolist() == ["unknown", "left", "right"]


def test_the_textbooks_rule_still_sees_the_dropout():
    X, y = sonars(0)
    table = as_table(X, y, None, None)[0]
    run, stated = (
        train_table(table, Options(textbook=True, ranges=x)) for x in (None, {"x1": (0, 3000)})
    )
    assert run.as_json()["rows"] == 400 and run.as_json()["epochs"] == stated.as_json()["epochs"]
    assert stated.model.predict([[0, 900]]).tolist() == ["left"]


@pytest.mark.parametrize("bad", [np.nan, 65535])
@pytest.mark.parametrize("options", [{}, {"recall": {"gravel": 0.9}}, {"teachable": True}])
def test_the_figure_of_a_window_model_counts_refused_windows(bad, options):
    X, y = vibration(run=400)
    X, takes = with_gaps(X, 250, bad), np.arange(len(y)) // 400
    training = train_and_score(X, y, takes=takes, window=64, **options)
    again = evaluate(training.model, as_table(X, y, takes, None)[0])
    assert again.accuracy < 0.9
    assert (training.held_out.rows, training.held_out.unknown) == (again.rows, again.unknown)


@pytest.mark.parametrize(("bad", "ranges"), [(np.nan, None), (40, {"x1": (-10, 20)})])
def test_the_figure_for_single_rows_counts_refused_rows(bad, ranges):
    X, y = blobs()
    X[::10, 0] = bad
    scores = train_and_score(X, y, ranges=ranges).held_out
    assert (scores.rows, scores.unknown) == (300, 30)


def test_recall_makes_up_for_refused_rows():
    X, y = blobs(3000, classes=2, distance=1.5)
    X[::12, 0] = np.nan
    training = train_and_score(X, y, recall={1: 0.85}, units=0)
    again = evaluate(training.model, as_table(X, y, None, None)[0])
    assert training.held_out.recalls["1"] == pytest.approx(0.85, abs=0.015)
    assert again.recalls["1"] == pytest.approx(0.85, abs=0.015)


def test_the_figure_for_events_counts_refused_movements():
    lesson = joined(*made_up(TAUGHT, 15))
    X = with_gaps(lesson[0], 250)
    training = train_and_score(X, lesson[1], takes=lesson.takes, rate_hz=RATE_HZ, events=True)
    again = evaluate_events(training.model, as_table(X, lesson[1], lesson.takes, RATE_HZ)[0])
    assert again.accuracy < 0.85
    assert training.held_out.accuracy == pytest.approx(again.accuracy, abs=0.05)


def test_false_alarms_count_refused_windows():
    X, takes = with_gaps(vibration(run=400)[0][:, 1:], 250), np.arange(4800) // 400
    table, labels = as_table(X, ["ok"] * len(X), takes, None)
    watch = train_table(table, Options(anomaly=True, window=64), labels=labels)
    again = evaluate(watch.model, table).false_alarms
    assert again > 0.15
    assert watch.false_alarms[watch.setting] == pytest.approx(again, abs=0.03)
