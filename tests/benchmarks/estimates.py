"""Numbers: R² on later rows beside a forest and ridge; instructions on the emulated Cortex-M0."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import helihubot
from tests.benchmarks.board import flash, load, timed
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0
from tests.models import as_floats, estimator, fixed_rows, made_up_model
from tests.support import real_data

LEAST_R2, MOST_INSTRUCTIONS = 0.60, 8000


def read(name, part):
    frame = pd.read_csv(real_data(f"numbers/{name}/{part}.csv"))
    takes = frame.pop("take") if "take" in frame else pd.Series(0, frame.index)
    return frame.drop(columns="target"), frame.target, takes


def statistics(X, y, takes, size):
    """What the peers see: the rows, or the five statistics of the same windows."""
    if size == 1:
        return X, y
    rows, hop = [], size // 4
    for _, own in X.groupby(takes):
        if len(own) >= size:
            w = sliding_window_view(own.to_numpy(), size, axis=0)[::hop]
            spread, step = abs(w - w.mean(2, keepdims=True)).mean(2), abs(np.diff(w)).mean(2)
            truth = y[own.index].to_numpy()[size - 1 :: hop]
            rows.append(np.c_[w.mean(2), w.min(2), w.max(2), spread, step, truth])
    return np.vstack(rows)[:, :-1], np.vstack(rows)[:, -1]


def instructions(board, model, call, row):
    flash(board, model)
    load(board)
    board.run(f"row = array('f', {list(row)})")
    return timed(board, f"model.{call}", "row")


def main():
    rows, scores, costs = [], [], []
    with CortexM0(count_instructions=True) as board:
        for _, (name, size) in pd.read_csv(real_data("numbers/sets.csv")).iterrows():
            known, later = read(name, "train"), read(name, "test")
            window = size if size > 1 else None
            model = helihubot.train(*known[:2], takes=known[2], estimate=True, window=window)
            due = model.answers(later[0], later[2]).classes != -2
            estimates = np.nan_to_num(model.predict(later[0], later[2]), nan=known[1].mean())
            scores.append([r2_score(later[1][due], estimates[due])])
            ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4)))
            for peer in RandomForestRegressor(random_state=0), ridge:
                peer.fit(*statistics(*known, size))
                scores[-1].append(peer.score(*statistics(*later, size)))
            cost = "" if window else instructions(board, model, "estimate", known[0].median())
            rows.append([name, *(f"{x:.3f}" for x in scores[-1]), len(model.ramp_weights), cost])
        for model, call in (estimator(sensors=24), "estimate"), (made_up_model(24, 2), "classify"):
            [row] = as_floats(model, fixed_rows(model, 1, strays=0))
            costs.append([call, instructions(board, model, call, row)])
    means = np.mean(scores, axis=0)
    rows.append(["Mean", *(f"{x:.3f}" for x in means), "", verdict(means[0] >= LEAST_R2)])
    header = ["Data", "helihubot", "Forest of 100", "Ridge", "Ramp units"]
    print_table("R²", [*header, f"Instructions (at most {MOST_INSTRUCTIONS})"], rows)
    print_table("24 sensors and one neuron", ["Call", "Instructions"], costs)


if __name__ == "__main__":
    main()
