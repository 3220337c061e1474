"""`predict` beside scikit-learn and pandas, and how soon the commands start."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import Perceptron

import helihubot
from tests.benchmarks.table import print_table, verdict
from tests.support import COMMAND

ROWS = 1_000_000
PEER_SCRIPT = """
import joblib, pandas, sys
labels = joblib.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2]).to_numpy())
pandas.Series(labels).to_csv(sys.stdout, index=False, header=False)
"""
# As on a user's machine: modules compiled once, and output buffered.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def best_seconds(action, repeats):
    action()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def command_seconds(command, repeats):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": ENVIRONMENT}
    return best_seconds(lambda: subprocess.run(command, check=True, **options), repeats)


def row(what, ours, peer, allowed=1):
    return [what, f"{ours * 1000:,.0f}", f"{peer * 1000:,.0f}", verdict(ours <= allowed * peer)]


def predict(folder):
    random = np.random.default_rng(0)
    values = random.normal(size=(ROWS, 8)).round(4)
    pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(8)]).to_csv(
        folder / "x.csv", index=False
    )
    rows = []
    for classes in (2, 5):
        names = np.array([f"class{k}" for k in range(classes)])
        labels = names[(values[:5000] @ random.normal(size=(8, classes))).argmax(axis=1)]
        model = helihubot.train(values[:5000], labels, rule="averaged", units=0)
        peer = Perceptron().fit(values[:5000], labels)
        model.save(folder / "model.json")
        joblib.dump(peer, folder / "peer")
        api = [best_seconds(lambda m=m: m.predict(values), 9) for m in (model, peer)]
        ours = command_seconds([*COMMAND, "predict", folder / "model.json", folder / "x.csv"], 3)
        theirs = command_seconds(
            [sys.executable, "-c", PEER_SCRIPT, folder / "peer", folder / "x.csv"], 3
        )
        rows += [
            row(f"API, {classes} classes", *api),
            row(f"Command, {classes} classes", ours, theirs),
        ]
    header = ["`predict`", "Ours, ms", "scikit-learn and pandas, ms", "No slower"]
    print_table(f"Predicting {ROWS:,} × 8", header, rows)


def seconds_to_open_port(arguments):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [*COMMAND, *arguments, "--port", f"socket://127.0.0.1:{server.getsockname()[1]}"]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        server.settimeout(30)
        began = time.perf_counter()
        with subprocess.Popen(command, env=ENVIRONMENT, **quiet) as process, server.accept()[0]:
            seconds = time.perf_counter() - began
            process.kill()
    return seconds


def start_up(folder):
    numpy = command_seconds([sys.executable, "-c", "import numpy"], 9)
    rows = [row("`--help`", command_seconds([*COMMAND, "--help"], 9), numpy, 2)]
    model, data = folder / "model.json", folder / "x.csv"
    for arguments in (["flash", model], ["classify", data], ["monitor", "--model", model]):
        seconds = min(seconds_to_open_port(arguments) for _ in range(9))
        rows.append(row(f"`{arguments[0]}`, to opening the port", seconds, numpy, 2))
    print_table("Start-up", ["Command", "Ours, ms", "`import numpy`, ms", "At most 2×"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        predict(Path(scratch))
        start_up(Path(scratch))
