"""Anomalies beside an isolation forest, and --recall beside logistic regression."""

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helihubot.data.reading import read_table
from helihubot.learn.inputs.examples import spans_labels, window_ends
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from tests.benchmarks.accuracy import at_least, at_most
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0
from tests.emulator.window_costs import measure
from tests.support import DATA

FOLDER = DATA / "anomaly"
ON_THE_BOARD = ("bearing", "ceiling_fan", "gearbox")


def labels_of(table):
    return np.array(table.classes)[table.targets]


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
    figures, on_board = {}, []
    for name, size, _ in pd.read_csv(FOLDER / "sets.csv").itertuples(index=False):
        seen, fresh = (read_table([FOLDER / name / f"{x}.csv"]) for x in ("train", "test"))
        watch = train_table(seen, Options(anomaly=True, window=size if size > 1 else None))
        model = watch.model
        scored = scored_rows(fresh, model.window)
        alarms = model.predict(fresh.values, fresh.takes)[scored] == "anomaly"
        faulty = labels_of(fresh)[scored] == "fault"
        caught, false = alarms[faulty].mean(), alarms[~faulty].mean()

        # The forest is spared finding a threshold: it gets the best one for the test rows.
        forest = IsolationForest(random_state=0).fit(statistics(seen, model.window))
        oddness = -forest.score_samples(statistics(fresh, model.window))
        theirs = np.mean(oddness[faulty] > np.quantile(oddness[~faulty], 1 - false))
        figures[name] = 100 * np.array([caught, false, watch.false_alarms[watch.setting], theirs])
        if name in ON_THE_BOARD:
            on_board.append((name, model, fresh.values[: size + 4].tolist()))
    figures["Mean"] = mean = np.mean(list(figures.values()), axis=0)
    header = ["Data", "Caught", "False alarms", "Expected", "The forest, at as many"]
    rows = [[name, *(f"{x:.1f}" for x in row)] for name, row in figures.items()]
    print_table("Anomalies, in percent", header, rows)
    targets = [at_least("Caught", mean[0], 60), at_most("False alarms", mean[1], 3)]
    print_table("Targets for anomalies", ["What", "Ours", "Target", ""], targets)
    return on_board


def instructions(models):
    rows = []
    for name, model, readings in models:
        with CortexM0(count_instructions=True) as board:
            ordinary, worst, heap_bytes, _ = measure(board, model, readings)
        target = f"≤ 8,000 and 200,000: {verdict(ordinary <= 8000 and worst <= 200_000)}"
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
