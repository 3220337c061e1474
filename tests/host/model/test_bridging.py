"""The last good reading stands in for a rare bad one, in every form of a model."""

from dataclasses import replace

import numpy as np
import pytest

import helihubot
from helihubot.board.verify import probes
from helihubot.errors import ModelError
from helihubot.export.printers.standalone import standalone_source
from helihubot.learn.arrays import as_table
from helihubot.learn.training import train_and_score
from helihubot.learn.validation.evaluation import evaluate
from helihubot.model.features import bridged, encode, last_good, refused
from tests.emulator.forms import assert_every_form_answers_as_the_reference
from tests.models import (
    UNKNOWN,
    anomaly_model,
    as_floats,
    events_model,
    fixed_rows,
    guarded,
    made_up_model,
    motion_model,
    reference_answers,
    reference_bridged,
    sticking,
    teachable,
)

PLAIN = made_up_model(window=(20, 1, 3))
MODELS = {
    "patterns": lambda: guarded(motion_model((33, 2, 4), further=12)),
    "events": lambda: events_model(bridged=3, further=6),
    "teachable": lambda: teachable(made_up_model(window=(16, 1, 2))),
}


def spiky(model, count, seed=0):
    rows = sticking(fixed_rows(model, count, seed, strays=0.05), seed)
    rows[count // 2 : count // 2] = fixed_rows(model, 3, seed, strays=1)
    return rows


@pytest.mark.parametrize(
    ("bad", "first_refused"),
    [
        ([30], None),
        ([30, 31], None),
        ([30, 31, 32], 32),
        ([0], 0),
        ([30, 33, 36, 49], 49),
        ([30, 33, 36, 50], None),
    ],
)
@pytest.mark.parametrize("fault", [np.nan, 99.0])
def test_a_rare_gap_answers_as_the_reading_before_it(bad, first_refused, fault):
    sound = np.array(as_floats(PLAIN, fixed_rows(PLAIN, 80, strays=0)))
    given = sound.copy()
    for row in bad:
        given[row, 1], sound[row] = fault, sound[row - 1]
    classes, scores = PLAIN.answers(given, scores=True)
    if first_refused is None:
        assert UNKNOWN not in classes
        assert (scores == PLAIN.answers(sound, scores=True).scores).all()
    else:
        assert np.flatnonzero(classes == UNKNOWN)[[0, -1]].tolist() == [
            first_refused,
            first_refused + 19,
        ]


@pytest.mark.parametrize("kind", MODELS)
def test_the_laptop_and_the_board_bridge_as_the_reference(m0, kind):
    model = MODELS[kind]()
    takes = spiky(model, 130), spiky(model, 60, seed=1)
    expected = [answer for take in takes for answer in reference_answers(model, take)]
    strict = replace(model, window=replace(model.window, max_bridged=0))
    assert expected[:133] != reference_answers(strict, takes[0])
    numbers = np.repeat([0, 1], [133, 63])
    classes, scores = model.answers(as_floats(model, takes[0] + takes[1]), numbers, scores=True)
    assert list(zip(classes.tolist(), scores.tolist(), strict=True)) == expected
    forms = ("viper", "looped") if model.teaching else ("viper", "unrolled", "looped")
    assert_every_form_answers_as_the_reference(m0, model, *takes, forms=forms)


def test_the_standalone_file_bridges_as_the_reference(m0):
    rows = spiky(PLAIN, 70)
    m0.put({"classifier.py": standalone_source(PLAIN)})
    output = m0.run(
        f"from classifier import *\nfor x in {as_floats(PLAIN, rows)}: print(classify(x))"
    )
    words = [*PLAIN.labels, "wait", "None"]
    assert output.split() == [words[answer] for answer, _ in reference_answers(PLAIN, rows)]


def test_training_mends_its_rows_as_the_reference():
    takes = [fixed_rows(PLAIN, 50, seed, strays=0.2) for seed in range(20)]
    fixed = encode(np.array(as_floats(PLAIN, np.vstack(takes).tolist())), PLAIN.sensors)
    gaps = bridged(refused(fixed, PLAIN.sensors), np.arange(20).repeat(50), PLAIN.window)
    assert fixed[last_good(gaps)].tolist() == [
        x for t in takes for x in reference_bridged(PLAIN, t)
    ]


@pytest.mark.parametrize("most", [0, 2, 4])
def test_the_probes_tell_a_board_with_another_limit(most):
    rows, takes = probes(PLAIN)
    wrong = replace(PLAIN, window=replace(PLAIN.window, max_bridged=most))
    assert (wrong.answers(rows, takes).classes != PLAIN.answers(rows, takes).classes).any()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_train_and_evaluate_count_the_same_windows_as_unknown():
    takes = np.arange(2400) // 200
    X = np.random.default_rng(0).normal(900, 10 + 60 * (takes % 2))[:, None].round()
    X[[50, 350, 351, 900, 1500, 1501, 1502]], X[2100] = 0, np.nan
    training = train_and_score(X, takes % 2, takes=takes, window=20, hop=5, units=0)
    evaluation = evaluate(training.model, as_table(X, takes % 2, takes, None)[0])
    assert evaluation.confusion[:, -1].sum() == 4
    assert np.array_equal(training.held_out.confusion, evaluation.confusion)


def test_an_anomaly_model_bridges_nothing():
    X = np.random.default_rng(0).normal(900, 10, (1200, 1)).round()
    model = helihubot.train(X, anomaly=True, window=16, hop=1)
    X[100] = np.nan
    assert set(model.predict(X)[100:116]) == {"anomaly"}
    with pytest.raises(ModelError, match="invalid model"):
        anomaly_model(window=(16, 1, 2))
