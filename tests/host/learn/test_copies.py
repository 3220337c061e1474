"""Finding x, y and z among the sensors, and turning them."""

import numpy as np
import pytest

from helihubot.errors import DataError
from helihubot.learn.inputs.copies import rotations, triples, turned, widest_tilt
from helihubot.learn.options import Options
from helihubot.learn.training import task_for
from helihubot.model.parameters import Sensor


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("ax,ay,az,gx,gy,gz", [[0, 1, 2], [3, 4, 5]]),
        ("z,light,Y,x", [[3, 2, 0]]),
        ("X axis (g),Y axis (g),Z axis (g)", [[0, 1, 2]]),
        ("flux_x,flux_y,flux_z,accX,accY", [[0, 1, 2]]),
        ("x1,x2,x3", []),
        ("ax,ay,gz", []),
    ],
)
def test_axes_are_found_by_their_names(names, expected):
    assert triples(names.split(",")) == expected


def test_a_rotation_has_its_angle():
    turns = rotations(np.array([0.0, 30, 120]), np.random.default_rng(0))
    assert np.allclose(turns @ turns.transpose(0, 2, 1), np.eye(3))
    assert np.allclose(np.trace(turns, axis1=1, axis2=2), [3, 1 + 3**0.5, 0])


def test_turning_minds_decimal_places_and_leaves_other_sensors():
    places = {"x": 1, "light": 0, "y": 2, "z": 0}
    sensors = [Sensor(name, p, -500, 500, -500, 500) for name, p in places.items()]
    quarter = np.array([[[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]])
    windows = np.array([[[10, 90], [7, 7], [200, 0], [3, 3]]], np.int32)
    assert turned(windows, sensors, quarter).tolist() == [[[-20, 0], [7, 7], [100, 900], [3, 3]]]


def test_a_tilt_needs_axes_and_a_window():
    assert widest_tilt(["a", "b"], Options(window=8)) == 0
    with pytest.raises(DataError, match="named as x, y and z"):
        widest_tilt(["a", "b"], Options(window=8, tilt=10))
    with pytest.raises(DataError, match="without --window"):
        task_for(Options(tilt=10))
    with pytest.raises(DataError, match="from 0 to 180"):
        Options(window=8, tilt=float("nan"))
