import numpy as np
import pytest

import helihubot
from helihubot.data.table import Table
from helihubot.views.report.examples import draw_sample, find_regions
from tests.models import (
    as_floats,
    fixed_rows,
    made_up_model,
    reference_answers,
    reference_fixed,
)


def table_of(model, values, targets, takes=None):
    takes = np.zeros(len(targets)) if takes is None else takes
    targets, takes = np.asarray(targets, np.int32), np.asarray(takes, np.int32)
    return Table(np.asarray(values, float), model.sensor_names, model.label_texts, targets, takes)


@pytest.mark.parametrize(("sensors", "classes"), [(1, 2), (2, 3), (5, 2), (7, 32)])
def test_each_cell_is_the_integer_models_answer(sensors, classes):
    model = made_up_model(sensors, classes, units=6, min_margin=0.1, seed=sensors)
    rows = as_floats(model, fixed_rows(model, 400))
    regions = find_regions(
        model, draw_sample(model, table_of(model, rows, np.arange(400) % classes))
    )
    assert len(regions.axes) == min(2, sensors)
    cells = np.argwhere(np.ones_like(regions.answers))[:: 1 + regions.answers.size // 1500]
    readings = []
    for up, across in cells:
        named = dict(regions.held)
        named |= {x.name: x.cells[at] for x, at in zip(regions.axes, (across, up), strict=False)}
        readings.append([reference_fixed(str(named[name]), 3) for name in model.sensor_names])
    expected = [answer for answer, _ in reference_answers(model, readings)]
    assert regions.answers[tuple(cells.T)].tolist() == expected
    assert len(set(expected)) > 1


def test_the_sensors_that_decide_are_shown_whatever_their_scale():
    X = np.random.default_rng(0).normal(size=(1500, 9))
    y = (X[:, 2] > 0) + 2 * (X[:, 6] > 0.5)
    X *= 10.0 ** np.array([3, 2, -3, 1, 0, 4, -1, 2, 1])
    model = helihubot.train(X, y, rule="averaged", units=8)
    regions = find_regions(
        model, draw_sample(model, table_of(model, X, [model.labels.index(k) for k in y]))
    )
    assert {axis.name for axis in regions.axes} == {"x3", "x7"}
    assert regions.agreement > 0.95


def test_a_window_is_drawn_by_its_statistics():
    rng = np.random.default_rng(0)
    y = np.arange(4000) // 500 % 2
    X = (5 + rng.normal(size=4000) * np.where(y, 1, 0.1))[:, None].round(2)
    model = helihubot.train(X, y, rule="averaged", units=0, window=20)
    regions = find_regions(model, draw_sample(model, table_of(model, X, y)))
    nearest = [np.abs(x.cells - x.dots[:, None]).argmin(axis=1) for x in regions.axes]
    behind = regions.answers[nearest[1] if nearest[1:] else 0, nearest[0]]
    assert np.mean(behind == regions.targets) > 0.98

    windows = np.lib.stride_tricks.sliding_window_view(X[:, 0], 20)
    statistics = {
        "mean(x1)": windows.mean(axis=1),
        "min(x1)": windows.min(axis=1),
        "max(x1)": windows.max(axis=1),
        "spread(x1)": np.abs(windows - windows.mean(axis=1, keepdims=True)).mean(axis=1),
        "roughness(x1)": np.abs(np.diff(windows)).mean(axis=1),
    }
    for axis in regions.axes:  # The first and last marks are the data's first and last windows.
        assert axis.dots[[0, -1]] == pytest.approx(statistics[axis.name][[0, -1]], abs=0.005)


def test_a_rare_class_is_among_the_marks_and_unusable_rows_are_not():
    model = made_up_model(2, 2)
    values = np.random.default_rng(0).uniform(1, 4, (50_000, 2))
    targets = np.zeros(50_000)
    targets[100:110] = 1
    values[100], values[101, 1], targets[0] = np.nan, 500, -1
    regions = find_regions(model, draw_sample(model, table_of(model, values, targets)))
    assert np.bincount(regions.targets).tolist() == [600, 8]
    assert all(axis.dots.min() >= 1 and axis.dots.max() <= 4 for axis in regions.axes)
