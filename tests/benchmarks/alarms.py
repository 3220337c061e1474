"""Anomalies beside an isolation forest, and --recall beside logistic regression."""

import time
from dataclasses import replace

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helihubot.data.reading import read_table
from helihubot.learn.inputs.examples import spans_labels, window_ends
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0
from tests.emulator.window_costs import measure
from tests.support import DATA

FAN = ("off", "low", "med", "high")
# Training and test files, the healthy labels and the window.
# One file serves both in turns of 20 rows. The design was tried on all but the last three.
ANOMALIES = {
    "fan": ("motion/fan/train.csv", "motion/fan/test.csv", FAN, 128),
    "fan, one label": ("motion/fan/train.csv", "motion/fan/test.csv", FAN, 128),
    "rotor (made up)": ("made_up/rotor_train.csv", "made_up/rotor_test.csv", ("ok",), 128),
    "rotor, longer": ("made_up/rotor_train.csv", "made_up/rotor_test.csv", ("ok",), 256),
    "wrist, seizures": (
        *("motion/wrist/train.csv", "motion/wrist/test.csv"),
        *(("walking", "running", "sawing"), 64),
    ),
    "aibo, other floor": ("motion/aibo/test.csv", "motion/aibo/train.csv", ("class1",), 70),
    "EMG, not at rest": ("myo_emg/take1", "myo_emg/take2", ("0",), 40),
    "occupancy": ("occupancy/datatraining.txt", "occupancy/datatest.txt", ("0",), None),
    "occupancy, later": ("occupancy/datatraining.txt", "occupancy/datatest2.txt", ("0",), None),
    "alarm (made up)": ("made_up/alarm_train.csv", "made_up/alarm_test.csv", ("ok",), None),
    "wiimote, 9 others": ("motion/wiimote/test.csv", "motion/wiimote/train.csv", ("class1",), 100),
    "sonar, mines": ("sonar.csv", "sonar.csv", ("R",), None),
    "iris, virginica": ("iris.data", "iris.data", ("Iris-setosa", "Iris-versicolor"), None),
}


def labels_of(table):
    return np.array(table.classes)[table.targets]


def only(table, labels, as_one=False, among=True):
    kept = np.isin(labels_of(table), labels) & among
    targets = np.array([labels.index(x) if x in labels else -1 for x in table.classes], np.int32)
    return replace(
        table,
        values=table.values[kept],
        classes=("ok",) if as_one else labels,
        targets=targets[table.targets[kept]] * (not as_one),
        takes=np.cumsum(np.diff(table.takes + np.cumsum(~kept), prepend=0) != 0, dtype="i4")[kept],
        times=None,
        joined_takes=None,
    )


def scored_rows(table, window):
    rows = np.arange(len(table.values))
    if not window:
        return rows
    rows = window_ends(table.takes, rows, window)
    return rows[~spans_labels(table.targets, rows, window.size)]


def statistics(table, window):
    """What the forest sees: the readings, or the five statistics of each window."""
    if not window:
        return table.values
    every = np.lib.stride_tricks.sliding_window_view(table.values, window.size, axis=0)
    x = every[scored_rows(table, window) + 1 - window.size]
    spread, steps = abs(x - x.mean(axis=2, keepdims=True)), abs(np.diff(x))
    return np.hstack([x.mean(2), x.min(2), x.max(2), spread.mean(2), steps.mean(2)])


def anomalies():
    rows, on_board = [], []
    for name, (training, test, healthy, size) in ANOMALIES.items():
        seen, fresh = (read_table([DATA / path]) for path in (training, test))
        learned = np.arange(len(seen.values)) // 20 % 2 == 0 if training == test else True
        if training == test:
            fresh = only(fresh, fresh.classes, among=~learned)
        seen, began = only(seen, healthy, "one label" in name, learned), time.process_time()
        watch = train_table(seen, Options(anomaly=True, window=size))
        seconds, model = time.process_time() - began, watch.model
        scored = scored_rows(fresh, model.window)
        alarms = model.predict(fresh.values, fresh.takes)[scored] == "anomaly"
        faulty = ~np.isin(labels_of(fresh)[scored], healthy)
        caught, false = alarms[faulty].mean(), alarms[~faulty].mean()

        # The forest is spared finding a threshold: it gets the best one for the test rows.
        forest = IsolationForest(random_state=0).fit(statistics(seen, model.window))
        oddness = -forest.score_samples(statistics(fresh, model.window))
        limits = np.quantile(oddness[~faulty], [1 - false, 0.95])
        theirs = (oddness[faulty, None] > limits).mean(axis=0)
        shares = caught, false, watch.false_alarms[watch.setting], *theirs
        met = caught >= 0.95 and false <= 0.05
        target = f"≥ 95 at ≤ 5: {verdict(met)}" if name.startswith("fan") else ""
        rows.append(
            [name, size or "", *(f"{100 * x:.1f}" for x in shares), f"{seconds:.1f}", target]
        )
        if name in ("fan", "rotor (made up)", "rotor, longer"):
            on_board.append((name, model, fresh.values[: size + 4].tolist()))
    header = [
        "Data",
        "Window",
        "Caught",
        "False alarms",
        "Expected",
        "Forest at ours",
        "Forest at 5",
    ]
    print_table("Anomalies, in percent", [*header, "CPU seconds", "Target"], rows)
    return on_board


def instructions(models):
    rows = []
    for name, model, readings in models:
        with CortexM0(count_instructions=True) as board:
            ordinary, worst, heap_bytes, _ = measure(board, model, readings)
        target = f"≤ 15,000 and 200,000: {verdict(ordinary <= 15_000 and worst <= 200_000)}"
        size = model.window.size
        rows.append([name, size, ordinary, worst, heap_bytes, target if size <= 128 else ""])
    header = ["Data", "Window", "Ordinary reading", "Worst", "Heap, bytes", "Target"]
    print_table("Anomaly models on the emulated Cortex-M0, in instructions", header, rows)


def recalls():
    seen, fresh = (read_table([DATA / f"made_up/alarm_{part}.csv"]) for part in ("train", "test"))
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    odds = peer.fit(seen.values, labels_of(seen) == "alarm").decision_function(fresh.values)
    real, rows = labels_of(fresh) == "alarm", []
    for share in (0.8, 0.9, 0.95, 0.99):
        training = train_table(seen, Options(recall={"alarm": share}))
        alarms = training.model.predict(fresh.values) == "alarm"
        found, false = alarms[real].mean(), alarms[~real].mean()
        theirs = (odds[~real] >= np.quantile(odds[real], 1 - found)).mean()
        shares = share, training.held_out.recalls["alarm"], found, false, theirs
        met = abs(found - share) <= 0.03 and false <= theirs + 0.03
        rows.append([*(f"{100 * x:.1f}" for x in shares), f"both within 3: {verdict(met)}"])
    header = ["Asked", "Held out", "Found", "False alarms", "Logistic regression's", "Target"]
    print_table("--recall on made-up alarms, in percent", header, rows)


if __name__ == "__main__":
    models = anomalies()
    recalls()
    instructions(models)
