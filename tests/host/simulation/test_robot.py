"""The simulated robot, and `helihubot demo` off a terminal."""

import json
import math
import re

import pytest

from helihubot.cli.demo import trained_model
from helihubot.simulation import robot as room
from helihubot.simulation.robot import RADIUS, RATE_HZ, Robot, labelled_readings
from tests.support import cli


def test_distances_in_the_room():
    # From (1, 2) the walls are at x = 0, x = 5.6, y = 0 and y = 3.6.
    along = [min(room.hits(1 + 2j, quarter * math.pi / 2)) for quarter in range(4)]
    assert along == pytest.approx([4.6, 1.6, 1, 2])
    assert room.clearance(1.7 + 2.4j) == pytest.approx(0.5)  # To the cupboard's corner.
    assert [len(room.hits(2.5 + y, 1)) % 2 for y in (0.3j, 2j, 3.2j)] == [0, 1, 0]


def test_driving_blind_ends_in_a_collision():
    robot = Robot()
    for _ in range(30 * RATE_HZ):
        robot.move("forward")
    assert robot.collisions >= 1
    assert len(room.hits(robot.place, 1)) % 2
    assert room.clearance(robot.place) >= RADIUS


def test_unknown_stops_the_robot():
    robot = Robot()
    robot.move("unknown")
    assert robot.distance == 0


def test_a_seed_repeats():
    assert labelled_readings(50, 1) == labelled_readings(50, 1) != labelled_readings(50, 2)


@pytest.mark.parametrize("seed", [1, 2, 12345])
def test_the_learned_model_drives_round_the_room(seed):
    model, robot = trained_model(seed), Robot(seed)
    stream, quarters = model.stream(), set()
    for _ in range(60 * RATE_HZ):
        robot.move(stream.answers([robot.sense()]).labels(model.labels)[0])
        quarters.add((robot.place.real > room.WIDTH / 2, robot.place.imag > room.DEPTH / 2))
    assert robot.collisions == 0
    assert len(quarters) == 4


def test_the_demo_sums_up_and_keeps_files_that_other_commands_read(tmp_path):
    summary = cli("demo", "-o", tmp_path).stdout
    assert "simulated readings" in summary
    assert "equal to the laptop's: 4,000 of 4,000" in summary
    assert float(re.search(r"Distance driven: (\S+) m", summary)[1]) > 30
    assert "Collisions: 0" in summary
    drifted, taught = re.findall(r"(\S+) m and (\d+) collision", summary)
    assert int(drifted[1]) > 0 == int(taught[1]) and float(taught[0]) > 6
    result = cli("evaluate", tmp_path / "model.json", tmp_path / "readings.csv", "--json")
    assert json.loads(result.stdout)["accuracy"] > 0.97
