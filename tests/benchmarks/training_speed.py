"""`Perceptron.fit` and `train` beside scikit-learn and pandas, and the first compilation."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import linear_model
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import helihubot
from helihubot.data.reading import read_table
from helihubot.learn.training import train_table
from tests.benchmarks.laptop import ENVIRONMENT, best_seconds
from tests.benchmarks.table import print_table, verdict
from tests.host.learn.samples import swipes
from tests.support import COMMAND, DATA

PEER_SCRIPT = """
import joblib, pandas, sys
from sklearn.linear_model import Perceptron
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pandas.read_csv(sys.argv[1])
y = X.pop("label")
X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)
model = make_pipeline(StandardScaler(), Perceptron()).fit(X, y)
print(model.score(X_test, y_test))
joblib.dump(model, sys.argv[2])
"""
# A small process starts the command, since a child's peak memory begins at its parent's.
METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - began, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def simulated(rows, sensors, classes, curved=False):
    """5% of the labels are drawn at random, so that no fit ends early."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, sensors)).round(4)
    y = ((np.sin(2 * X) if curved else X) @ random.normal(size=(sensors, classes))).argmax(axis=1)
    return X, np.where(random.random(rows) < 0.05, random.integers(classes, size=rows), y)


def estimators():
    rows = []
    for shape in [
        (5000, 24, 2),
        (5000, 24, 10),
        (100_000, 24, 4),
        (200_000, 40, 2),
        (10**6, 8, 2),
        (10**6, 8, 10),
    ]:
        X, y = simulated(*shape)
        for shuffle in (False, True) if shape[0] * shape[2] < 10**7 else (False,):
            ours, peer = (
                best_seconds(lambda e=estimator, X=X, y=y: e.fit(X, y), 3)
                for estimator in (
                    helihubot.Perceptron(epochs=10, shuffle=shuffle),
                    linear_model.Perceptron(max_iter=10, tol=None, shuffle=shuffle),
                )
            )
            what = "{:,} × {}, {} classes".format(*shape) + (", shuffled" if shuffle else "")
            times = f"{ours * 1000:,.1f}", f"{peer * 1000:,.1f}", f"{peer / ours:.1f}×"
            rows.append([what, *times, verdict(peer >= 2 * ours)])
    header = ["Data", "Ours, ms", "scikit-learn, ms", "Lead", "At least 2×"]
    print_table("`Perceptron.fit`, ten epochs", header, rows)


def measure(command, repeats=1, **environment):
    """The least seconds and the least peak MiB."""
    meter = [sys.executable, "-c", METER, *map(str, command)]
    runs = [subprocess.check_output(meter, env=ENVIRONMENT | environment) for _ in range(repeats)]
    return np.array([run.split() for run in runs], float).min(axis=0)


def write(path, X, y):
    pl.DataFrame(X).with_columns(label=np.array(["go", "stop"])[y]).write_csv(path)
    return path


def line(what, ours, peer, factor, memory_factor=None):
    met = ours[0] <= factor * peer[0] and ours[1] <= (memory_factor or np.inf) * peer[1]
    target = f"{factor:g}× the time" + (f", {memory_factor:g}× the memory" if memory_factor else "")
    figures = (f"{seconds:.2f} s, {memory:.0f} MiB" for seconds, memory in (ours, peer))
    return [what, *figures, target, verdict(met)]


def commands(folder):
    train = [*COMMAND, "train", "-o", folder / "model.json"]
    rows = []
    for curved in (False, True):
        X, y = simulated(10**6, 8, 2, curved)
        large = write(folder / "large.csv", X, y)
        small = write(folder / "small.csv", X[:100_000], y[:100_000])
        peer = measure([sys.executable, "-c", PEER_SCRIPT, large, folder / "peer"], 3)
        if not curved:
            plain = measure([*train, large, "--rule", "averaged", "--units", 0], 3)
            rows.append(line("`--rule averaged --units 0`", plain, peer, 0.5, 1))
        tenth, whole = measure([*train, small], 2), measure([*train, large])
        what = f"No options, {'curved' if curved else 'flat'} boundary"
        rows.append(line(what, whole, peer, 10))
        rows.append(line(f"{what}, beside ours on a tenth", whole, tenth, 12, 12))
    header = ["`train`", "Ours", "pandas and scikit-learn", "At most", ""]
    print_table("The whole command, 1,000,000 × 8", header, rows)

    tiny = write(folder / "tiny.csv", X[:300], y[:300])
    readings, labels, takes = swipes(3000, noise=60)
    moves = folder / "moves.csv"
    pl.DataFrame(readings).with_columns(label=labels, take=takes).write_csv(moves)
    rows = []
    for what, data, *options in [
        ("`train` on 300 × 8", tiny),
        ("`train --window 64` on 192,000 × 2", moves, "--window", 64),
    ]:
        empty = {"NUMBA_CACHE_DIR": str(folder / data.stem)}
        seconds = [measure([*train, data, *options], **empty)[0] for _ in range(2)]
        rows.append([what, *(f"{x:.2f}" for x in seconds)])
    print_table("Numba's first compilation", ["Command", "First run, s", "Later, s"], rows)


def wall_following():
    table = read_table([DATA / "wall_following/sensor_readings_24.data"])

    def peer():
        forest = RandomForestClassifier(random_state=0)
        cross_val_score(forest, table.values, table.targets, cv=5)
        forest.fit(table.values, table.targets)

    ours, forest = best_seconds(lambda: train_table(table), 2), best_seconds(peer, 2)
    header = ["Data", "Ours, s", "Forest of 100: five folds and a fit, s", "No slower"]
    rows = [["Wall following 24", f"{ours:.2f}", f"{forest:.2f}", verdict(ours <= forest)]]
    print_table("Training with its choice and its held-out accuracy", header, rows)


if __name__ == "__main__":
    estimators()
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
    if DATA.exists():
        wall_following()
