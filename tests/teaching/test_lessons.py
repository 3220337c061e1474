"""`Model.teach`, which runs the board's own code on the laptop."""

import ast
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helihubot.shared.teaching import perceptron_lesson
from helihubot.shared.teaching.perceptron_lesson import LOOPS, Lesson

import helihubot
from helihubot.errors import DataError, ModelError
from helihubot.export.printers.standalone import standalone_source
from helihubot.export.sources import definition
from helihubot.model import lessons
from helihubot.model.kind import SMALL_INT
from tests.models import made_up_model, motion_model, teachable
from tests.teaching.support import (
    colour_model,
    colours,
    corridor,
    corridor_model,
    taught_on_laptop,
    turned_robot,
    wild_lesson,
)


@pytest.fixture(scope="module")
def model():
    return colour_model()


def accuracy(model, light, **options):
    X, y = colours(light, seed=9, **options)
    return np.mean(model.predict(X) == y)


def test_until_it_is_taught_it_answers_as_any_model(model):
    X = np.random.default_rng(0).uniform(-500, 2500, (500, 3))
    ours, plain = (m.answers(X, scores=True) for m in (model, helihubot.train(*colours())))
    assert all(map(np.array_equal, ours, plain))


def test_a_lesson_can_use_a_sensor_that_training_dropped():
    rng, y = np.random.default_rng(0), np.repeat(["still", "shaking"] * 4, 200)
    X = rng.normal(0, np.where((y == "shaking")[:, None], [90, 10], [10, 10])).round()
    X[:, 1] += np.resize([-150, 150], len(X)) * (np.arange(len(X)) % 400 == 0)
    model, plain = (helihubot.train(X, y, window=8, teachable=x) for x in (True, False))
    assert plain.unused_sensors == (1,) and list(model.predict(X)) == list(plain.predict(X))
    turned, takes = X[:, ::-1].clip(-300, 300), np.arange(len(X)) // 200
    before, after = (m.predict(turned, takes) for m in (model, model.teach(turned, y)))
    due = after != "wait"
    assert np.mean((before == y)[due]) < 0.6 and np.mean((after == y)[due]) > 0.9


@pytest.mark.parametrize("light", [0.6, 1.5])
def test_one_class_after_another_is_learned(model, light):
    taught = model.teach(*colours(light, rows=32, seed=1))
    assert accuracy(model, light) < 0.7 and accuracy(taught, light) > 0.97


@pytest.fixture(scope="module")
def stepped():
    return corridor_model()


@pytest.mark.parametrize("drift", [(0.85, 0), (1.3, 0), (1, 0.2), ([1.2, 0.8, 1], 0)])
def test_drift_moves_the_thresholds_of_step_units(stepped, drift):
    taught, (X, y) = stepped.teach(*corridor(*drift, rows=300, seed=1)), corridor(*drift, seed=2)
    before, after = (np.mean(m.predict(X) == y) for m in (stepped, taught))
    assert before < 0.9 and 1 - after < (1 - before) / 3 and taught.units != stepped.units
    assert taught.checksum[:8] == stepped.checksum[:8]
    assert taught.teach(*corridor(rows=600)).units == stepped.units


def test_a_stretch_that_is_wrong_as_often_as_training_was_changes_nothing():
    rng, y = np.random.default_rng(0), np.tile([0, 1], 500)
    model = helihubot.train(rng.normal(y[:, None], 1, (1000, 2)), y, teachable=True)
    X = rng.normal([[0.4, 0.4], [1.4, 1.4]] * 32, 0.5)
    assert model.teach(X, y[:64]).weights == model.weights


def test_a_sensor_that_still_has_no_weight_refuses_no_row():
    model, _, _ = turned_robot()
    X = np.random.default_rng(1).normal(1000, 40, (200, 2)).round()
    assert model.teach(X, ["calm"] * 200).sensors[1] == model.sensors[1]


def test_a_row_at_a_time_is_the_same_lesson(model):
    X, y = colours(0.6, rows=4)
    stepwise = model
    for row, label in zip(X, y, strict=True):
        stepwise = stepwise.teach([row], [label])
    assert stepwise.weights == model.teach(X, y).weights != model.weights


def test_teaching_one_class_leaves_the_others(model):
    X, y = colours(rows=32, only=["red"])
    orange = np.add(X, [0, 280, 0])
    taught = model.teach(orange, y)
    assert (
        np.mean(model.predict(orange) == "red")
        < 0.1
        < 0.9
        < np.mean(taught.predict(orange) == "red")
    )
    assert accuracy(taught, 1, only=["black", "grey", "white", "green"]) > 0.97


def test_a_lesson_that_it_knows_changes_no_weight(model):
    assert model.teach(*colours(seed=3)).weights == model.weights


def test_a_long_lesson_is_kept_from_start_to_end(model):
    X = np.linspace([400, 400, 400], [900, 900, 900], 3000)
    rows = np.array(model.teach(X, ["white"] * len(X)).teaching.rows)
    kept = rows[len(rows) // 2 + model.labels.index("white") :: len(model.labels), 0]
    assert np.histogram(kept, 3)[0].min() >= 4 and np.ptp(kept) > 64


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_new_light_is_in_range_but_a_dead_sensor_is_not(model, noise):
    far, dark = [[4000, 4000, 4000]], [[6, 6, 6]]
    assert set(model.predict(far + dark)) == {"unknown"}
    X = np.repeat(far + dark, 32, axis=0) * np.random.default_rng(0).normal(1, noise, (64, 3))
    X[[3, 50], 1], X[[20, 40], 1] = 0, 65535
    taught = model.teach(X, ["white"] * 32 + ["black"] * 32)
    assert list(taught.predict(far + dark)) == ["white", "black"]
    assert set(taught.predict([[6, 0, 6], [4000, 65535, 4000]])) == {"unknown"}


GLITCHES = {
    "one": lambda code: ([150], code),
    "the first row": lambda code: ([0], code),
    "one row in 20": lambda code: (slice(None, None, 20), code),
    "a burst": lambda code: (slice(60, 72), code),
    "three codes": lambda code: (slice(5, 95, 10), code - np.arange(9) % 3),
}


@pytest.mark.parametrize("code", [0, -1, 4095, 8190, 65535])
@pytest.mark.parametrize("kind", GLITCHES)
def test_what_training_takes_for_a_glitch_opens_no_range(model, kind, code):
    X, y = colours(seed=1)
    rows, readings = GLITCHES[kind](code)
    X[rows, 1] = readings
    taught = model.teach(X, y)
    assert taught.sensors == model.teach(*colours(seed=1)).sensors and accuracy(taught, 1) == 1
    assert taught.predict([[420, code, 430]]) == "unknown"


@pytest.mark.parametrize("code", [0, 65535])
@pytest.mark.parametrize("only", [["red"], ["red", "white"]])
def test_a_sensor_that_is_dead_all_through_a_lesson_teaches_nothing(model, code, only):
    X, y = colours(only=only)
    X[:, 1] = code
    assert model.teach(X, y) == model


def test_a_sensor_may_saturate_for_one_class(model):
    X, y = colours(seed=1)
    X[y == "white", 1] = 4095
    assert set(model.teach(X, y).predict(X[y == "white"])) == {"white"}


def test_a_sensor_that_gains_its_weight_in_a_lesson_can_be_frozen():
    model, lesson, stuck = turned_robot()
    assert "unknown" not in model.predict(stuck)
    assert set(model.teach(*lesson).predict(stuck)[40:]) == {"unknown"}


def test_a_stated_range_holds_and_missing_readings_teach_nothing():
    model = colour_model(ranges={"x1": (1, 1000)})
    assert model.teach([[1200, 50, 50], [np.nan, 50, 50]], ["red", "red"]) == model


def test_a_taught_model_is_saved_whole_and_exports_as_it_stands(model, tmp_path):
    taught = model.teach(*colours(0.6))
    taught.save(tmp_path / "taught.json")
    assert helihubot.load(tmp_path / "taught.json") == taught
    assert (
        taught.checksum[:8] == model.checksum[:8] and taught.checksum[8:16] != model.checksum[8:16]
    )
    exec(standalone_source(taught), scope := {})
    X, _ = colours(0.6, rows=5)
    assert [scope["classify"](row) for row in X.tolist()] == list(taught.predict(X))


def test_mistakes_are_named(model):
    with pytest.raises(ModelError, match="--teachable"):
        replace(model, teaching=None).teach([[1, 2, 3]], ["red"])
    with pytest.raises(DataError, match=r"no class .?pink"):
        model.teach([[1, 2, 3]], ["pink"])
    with pytest.raises(DataError, match="each of the 1 rows"):
        model.teach([[1, 2, 3]], ["red", "red"])
    with pytest.raises(DataError, match="teachable"):
        helihubot.train(*colours(), textbook=True, teachable=True)
    with pytest.raises(ModelError, match="keeps for lessons"):
        replace(model, teaching=replace(model.teaching, spreads=(0, 1, 1)))
    with pytest.raises(ModelError, match="limit of their product is 4,096"):
        teachable(made_up_model(sensors=130, classes=32))


def bounded_loops():
    """The inner loops, with a check on the result of every operation."""

    def small(value):
        assert abs(value) <= SMALL_INT
        return value

    class Checking(ast.NodeTransformer):
        def visit_BinOp(self, node):
            return ast.Call(ast.Name("small"), [self.generic_visit(node)], [])

    scope = {"small": small}
    for function in LOOPS:
        exec(ast.unparse(Checking().visit(definition(function))), scope)
    return [scope[function.__name__] for function in LOOPS]


@pytest.mark.parametrize("seed", range(6))
def test_no_lesson_overflows(seed, monkeypatch):
    """A Model that could overflow cannot be constructed, so each lesson ends with the proof."""
    monkeypatch.setattr(lessons, "Lesson", partial(Lesson, loops=bounded_loops()))
    # Random labels prove nothing, so have it take drift or new weights all the same.
    monkeypatch.setattr(perceptron_lesson, "_CHANCE_MISTAKES", -1000)
    monkeypatch.setattr(perceptron_lesson, "_NEAR", 10**6 if seed % 2 else -1)
    shape = {"sensors": 1 + seed, "classes": 2 + seed % 2, "wild": True, "seed": seed}
    model = teachable(
        motion_model((12, 2), further=6, **shape | {"sensors": 1})
        if seed == 4
        else made_up_model(units=seed, min_margin=seed / 10, **shape)
    )
    for number in range(3):
        fixed, labels = wild_lesson(model, rows=40, seed=number)
        for n, row in enumerate(fixed[:: 9 if number == 1 else 2]):  # Nearly as large as can be.
            row[:] = [(-1) ** number * (98_000_000 + n)] * len(row)
        model = taught_on_laptop(model, fixed, labels)
    assert all(model.sensors[j].high > 98_000_000 for j in model.used_sensors)
