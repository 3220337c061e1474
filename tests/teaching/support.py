"""Made-up teachable models and lessons."""

import ast

import numpy as np

import helihubot
from tests.models import as_floats, fixed_rows

COLOURS = {
    "black": (70, 60, 70),
    "grey": (420, 410, 430),
    "white": (760, 750, 740),
    "red": (650, 150, 140),
    "green": (170, 560, 210),
}


def colours(light=1.0, rows=60, seed=0, only=COLOURS):
    """A colour sensor's readings, one class after another."""
    rng = np.random.default_rng(seed)
    X = [rng.normal(np.multiply(COLOURS[name], light), 10, (rows, 3)) for name in only]
    return np.vstack(X).round().clip(min=1), np.repeat(list(only), rows)


def colour_model(**options):
    return helihubot.train(*colours(), teachable=True, **options)


def corridor(gain=1.0, offset=0.0, rows=900, seed=0):
    """Three sonars as a robot wanders, and the move that thresholds on two of them call for."""
    rng, time = np.random.default_rng(seed), np.arange(rows)[:, None]
    X = 1.1 + 0.8 * np.sin(time * [0.21, 0.093, 0.057] + rng.uniform(0, 6, 3))
    y = np.select([X[:, 0] < 0.7, X[:, 1] < 0.6, X[:, 1] > 1.4], ["back", "right", "left"], "ahead")
    return (X * gain + offset).round(3), y


def corridor_model():
    return helihubot.train(*corridor(), teachable=True)


def turned_robot():
    """A model that needs one axis of two, a lesson on the other, and rows where that is stuck."""
    rng, y = np.random.default_rng(1), np.repeat(["calm", "rough"] * 3, 100)
    X = rng.normal(1000, np.where((y == "rough")[:, None], [200, 40], [40, 40])).round()
    model = helihubot.train(X, y, window=16, teachable=True)
    assert model.sensors[1].high == 99_999_999
    return model, (X[:, ::-1], y), np.c_[X[:60, 0], [1000] * 60]


def wild_lesson(model, rows=90, seed=0):
    """Readings at and beyond the limits, labelled at random, in runs that fill a window."""
    run = model.window.size + 2 * model.window.hop if model.window else 7
    count = max(rows, 4 * run)
    fixed = np.array(fixed_rows(model, count, seed, strays=0 if model.window else 0.2))
    for j, sensor in enumerate(model.sensors):
        if sensor.high == 99_999_999:  # A spare sensor, whose clamps become its range.
            fixed[:, j] = fixed[:, j].clip(sensor.clamp_low, sensor.clamp_high)
    fixed[5:25:2, 0] = -fixed[5:25:2, 0] - 1000 - np.arange(10)
    rng = np.random.default_rng(seed)
    labels = np.repeat(rng.choice(model.label_texts, count), run)[:count]
    return fixed.clip(-99_999_999, 99_999_999).tolist(), labels.tolist()


def taught_on_laptop(model, fixed, labels):
    return model.teach(as_floats(model, fixed), labels)


def result_of(board, code, **names):
    """Run `code` after a soft reset, with `model` loaded. It prints one value."""
    given = "".join(f"{name} = {value!r}\n" for name, value in names.items())
    start = "import perceptron\nmodel = perceptron.load()\n"
    return ast.literal_eval(board.run(given + start + code, reset=True))
