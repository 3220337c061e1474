import numpy as np
import pytest

import helihubot
from helihubot.data.table import Table
from helihubot.model.inputs import input_name
from helihubot.views.report.pictures import best_slice, draw_sample, regions
from tests.models import as_floats, fixed_rows, made_up_model, reference_answers


def table_of(model, values, targets, takes=None):
    takes = np.zeros(len(targets)) if takes is None else takes
    targets, takes = np.asarray(targets, np.int32), np.asarray(takes, np.int32)
    return Table(np.asarray(values, float), model.sensor_names, model.label_texts, targets, takes)


@pytest.mark.parametrize(("sensors", "classes"), [(1, 2), (2, 3), (5, 2), (7, 32)])
def test_each_cell_is_the_integer_models_answer(sensors, classes):
    model = made_up_model(sensors, classes, units=6, min_margin=0.1, seed=sensors)
    rows = as_floats(model, fixed_rows(model, 400))
    sample = draw_sample(model, table_of(model, rows, np.arange(400) % classes))
    found = best_slice(model, sample.inputs)
    assert len(found.shown) == min(2, sensors)
    cells = np.argwhere(np.ones_like(found.answers))[:: 1 + found.answers.size // 1500]
    readings = np.tile(found.anchor, (len(cells), 1))
    for j, middles, at in zip(found.shown, found.cells, cells.T[::-1], strict=False):
        readings[:, j] = np.rint(middles[at])
    expected = [answer for answer, _ in reference_answers(model, readings.tolist())]
    assert found.answers[tuple(cells.T)].tolist() == expected
    assert len(set(expected)) > 1


def test_the_sensors_that_decide_are_shown_whatever_their_scale():
    X = np.random.default_rng(0).normal(size=(1500, 9))
    y = (X[:, 2] > 0) + 2 * (X[:, 6] > 0.5)
    X *= 10.0 ** np.array([3, 2, -3, 1, 0, 4, -1, 2, 1])
    model = helihubot.train(X, y, rule="averaged", units=8)
    sample = draw_sample(model, table_of(model, X, [model.labels.index(k) for k in y]))
    found = best_slice(model, sample.inputs)
    assert {input_name(model, model.inputs[j]) for j in found.shown} == {"x3", "x7"}
    assert found.agreement > 0.95


def test_a_window_is_drawn_by_its_statistics():
    rng = np.random.default_rng(0)
    y = np.arange(4000) // 500 % 2
    X = (5 + rng.normal(size=4000) * np.where(y, 1, 0.1))[:, None].round(2)
    model = helihubot.train(X, y, rule="averaged", units=0, window=20)
    sample = draw_sample(model, table_of(model, X, y))
    found = best_slice(model, sample.inputs)
    axes = regions(model, sample, found)
    dots = np.vstack([line.get_xydata() for line in axes.lines])
    corner, size = np.reshape(axes.images[0].get_extent(), (2, 2)).T
    cells = (dots - corner) / (size - corner) * found.answers.shape[::-1]
    across, up = cells.clip(0, np.subtract(found.answers.shape[::-1], 1)).astype(int).T
    assert np.mean(found.answers[up, across] == sample.targets) > 0.98

    windows = np.lib.stride_tricks.sliding_window_view(X[:, 0], 20)
    statistics = {
        "mean(x1)": windows.mean(axis=1),
        "min(x1)": windows.min(axis=1),
        "max(x1)": windows.max(axis=1),
        "spread(x1)": np.abs(windows - windows.mean(axis=1, keepdims=True)).mean(axis=1),
        "roughness(x1)": np.abs(np.diff(windows)).mean(axis=1),
    }
    # The first and last marks are the data's first and last windows.
    for j, drawn in zip(found.shown, dots[[0, -1]].T, strict=False):
        expected = statistics[input_name(model, model.inputs[j])][[0, -1]]
        assert drawn == pytest.approx(expected, abs=0.005)


def test_a_rare_class_is_among_the_marks_and_unusable_rows_are_not():
    model = made_up_model(2, 2)
    values = np.random.default_rng(0).uniform(1, 4, (50_000, 2))
    targets = np.zeros(50_000)
    targets[100:110] = 1
    values[100], values[101, 1], targets[0] = np.nan, 500, -1
    sample = draw_sample(model, table_of(model, values, targets))
    assert np.bincount(sample.targets).tolist() == [600, 8]
    assert 1000 <= sample.inputs.min() < sample.inputs.max() <= 4000
