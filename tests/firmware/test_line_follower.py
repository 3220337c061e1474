"""The program of `init --template line` in a closed loop, on the emulated Cortex-M0."""

import ast
from pathlib import Path

import numpy as np
import pytest

import helihubot
from helihubot.cli.init import program_source
from helihubot.export.modules import model_files, runtime_files

MACHINE = Path(__file__).with_name("track_machine.py").read_text(encoding="utf-8")
PROGRAM = program_source("line_follower.py")


def drive(board, robot, held=True):
    """The lines that the program prints, and how the drive went."""
    *printed, figures = board.run(f"""
        import machine, sys
        sys.modules["time"], machine.robot, machine.held = machine.time, machine.{robot}, {held}
        try:
            import program
            program.main()
        except KeyboardInterrupt:
            print((machine.robot.figures(), machine.robot.duties))
    """).splitlines()
    figures, duties = ast.literal_eval(figures)
    assert duties == [0, 0]
    return printed, figures


def shown_laps(board, seconds):
    """Readings, steering and takes, as the recipe records them."""
    board.put(runtime_files() | {"machine.py": MACHINE, "program.py": PROGRAM})
    printed, figures = drive(board, "Robot(0, 1)", held=False)
    assert not printed and not figures["metres"]
    starts = enumerate([-0.015, 0.0, 0.015])
    laps = [drive(board, f"Robot({k}, {seconds}, {offset})")[0] for k, offset in starts]
    rows = np.loadtxt([line for lap in laps for line in lap], delimiter=",")
    return rows[:, :2], rows[:, 2], np.repeat(range(3), list(map(len, laps)))


def with_estimate(laps):
    readings, steering, takes = laps
    model = helihubot.train(readings, steering, takes=takes, estimate=True)
    return model_files(model) | {"program.py": PROGRAM}


def with_classes(laps, edge, turn):
    """Steering within ± `edge` is ahead. The other two classes steer by ± `turn`."""
    readings, steering, takes = laps
    model = helihubot.train(readings, np.digitize(steering, [-edge, edge]), takes=takes)
    turns = f"{ {'0': -turn, '1': 0, '2': turn} }.get(reporter.classify(read_sensors()))"
    program = PROGRAM.replace("reporter.estimate(read_sensors())", turns)
    return model_files(model) | {"program.py": program}


def followed(board, files, seconds, seed=9):
    """The track the other way round, which the driver never showed."""
    board.put(files)
    return drive(board, f"Robot({seed}, {seconds}, mirrored=True)")[1]


@pytest.mark.parametrize("fault", ["9000", "65535 if side < 0 else 30000"], ids=["lost", "stuck"])
def test_a_lost_line_or_a_stuck_sensor_stops_it_whatever_the_range(m0, fault):
    X = np.random.default_rng(0).integers(0, 65536, (200, 2))
    model = helihubot.train(X, (X[:, 1] - X[:, 0]) / 65536, estimate=True, units=0)
    machine = f"{MACHINE}\nRobot.sense = lambda self, side: {fault}"
    m0.put(runtime_files() | {"machine.py": machine, "program.py": PROGRAM})
    assert followed(m0, model_files(model), 0.5)["metres"] == 0


def test_an_estimate_follows_the_line_more_smoothly_than_three_classes(m0):
    laps = shown_laps(m0, 8)
    smooth = followed(m0, with_estimate(laps), 8)
    stepped = followed(m0, with_classes(laps, 0.1, 0.3), 8)
    assert min(smooth["metres"], stepped["metres"]) > 2.3
    assert not smooth["lost"] and not stepped["lost"]
    assert smooth["steering_per_s"] < 0.6 * stepped["steering_per_s"]
