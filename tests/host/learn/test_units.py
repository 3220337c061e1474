"""The compiled steps of the search for units, against plain NumPy."""

import numpy as np

from helihubot.learn.inputs.layer import by_importance, fires, unit_of
from helihubot.learn.inputs.layer import tests_of as table_of
from helihubot.learn.inputs.units import search_units
from helihubot.model.parameters import Test


def test_a_unit_fires_where_all_its_tests_hold():
    columns = np.random.default_rng(0).integers(-3, 4, (3, 200), np.int32)
    a, b, c = columns
    units = [
        (Test(0, True, 1),),
        (Test(0, False, 0), Test(2, True, -2)),
        (Test(0, True, -1), Test(1, False, 2), Test(2, False, 0)),
    ]
    expected = [a > 1, (a <= 0) & (c > -2), (a > -1) & (b <= 2) & (c <= 0)]
    assert np.array_equal(fires(table_of(units), columns), expected)
    assert list(map(unit_of, table_of(units))) == units


def test_the_first_unit_is_the_box_that_holds_a_class():
    columns = np.random.default_rng(0).integers(0, 50, (2, 3000), np.int32) * 10
    inside = (columns[0] > 205) & (columns[1] <= 305)
    first = next(search_units(columns, inside.astype(np.int32), 2, 0))
    assert first == (Test(0, True, 205), Test(1, False, 305))


def test_of_two_columns_that_say_the_same_one_goes_first():
    X = np.random.default_rng(0).normal(size=(2000, 4)).astype(np.float32)
    X[:, 3] = X[:, 0]
    weights = np.array([[0, 0.2, 0.1, 0.25, 0.15]], np.float32)
    assert by_importance(X, weights).tolist() == [0, 2, 1, 3]
    assert by_importance(X, weights, spared=1).tolist() == [3, 2, 1, 0]
