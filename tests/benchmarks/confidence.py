"""Whether answers are right as often as `predict_proba` says, on rows that training never saw."""

import numpy as np
from sklearn import datasets

import helihubot
from tests.benchmarks.table import print_table
from tests.benchmarks.teaching import at_most, halves, read


def alternating(name, rows):
    """Every other stretch of so many rows."""
    whole = read(name)
    even = np.arange(len(whole.y)) // rows % 2 == 0
    return whole[even], whole[~even]


def splits():
    for count in (4, 24):
        rows = alternating(f"wall_following/sensor_readings_{count}.data", 20)
        yield f"Wall following {count}", *rows, {}
        yield f"Wall following {count}, no units", *rows, {"units": 0}
    yield "Occupancy", *alternating("occupancy/datatest2.txt", 60), {}
    yield "Nose", *alternating("nose/kitchen.csv", 50), {}
    yield "Sonar", *alternating("sonar.csv", 1), {}
    yield "Digits", *halves(*datasets.load_digits(return_X_y=True)), {}
    yield "Breast cancer", *halves(*datasets.load_breast_cancer(return_X_y=True)), {}
    yield "EMG", *alternating("myo_emg/take2", 2000), {"window": 40, "hop": 10}
    for name, size in (("uwave", 79), ("wiimote", 100), ("wrist", 206)):
        files = (read(f"motion/{name}/{part}.csv") for part in ("train", "test"))
        yield name, *files, {"window": size}


def calibration_error(model, rows):
    """The gap between confidence and accuracy, averaged over ten bins by their share of rows."""
    chances = model.predict_proba(rows.X, rows.takes)
    answered = ~np.isnan(chances[:, 0])
    sure = chances[answered].max(axis=1)
    right = np.take(model.label_texts, chances[answered].argmax(axis=1)) == rows.y[answered]
    gaps = np.bincount(np.minimum(10 * sure, 9).astype(int), sure - right)
    return 100 * right.mean(), 100 * sure.mean(), 100 * np.abs(gaps).sum() / len(sure)


if __name__ == "__main__":
    found = {
        name: calibration_error(helihubot.train(old.X, old.y, takes=old.takes, **options), new)
        for name, old, new, options in splits()
    }
    cells = [[name, *(f"{x:.1f}" for x in row)] for name, row in found.items()]
    print_table("Confidence, in percent", ["Data", "Right", "Confidence", "Error"], cells)
    mean = round(np.mean([row[2] for row in found.values()]), 1)
    print_table("Target", ["What", "Ours", "Target", ""], [at_most("Mean error", mean, 5)])
