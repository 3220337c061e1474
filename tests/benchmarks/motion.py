"""Gestures and vibration with default options, beside aeon's MiniRocket on the same takes."""

import os
import pickle
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from helihubot.data.reading import read_table
from helihubot.learn.arrays import as_table, runs_of
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from helihubot.learn.validation.evaluation import evaluate
from helihubot.model.stages.order import model_cost
from tests.benchmarks.accuracy import at_least, at_most
from tests.benchmarks.table import print_table
from tests.host.learn.samples import swipes
from tests.support import DATA

AEON = os.environ.get("AEON_PYTHON", "build/aeon/bin/python")
PUBLIC = ("aibo", "fan", "pebble", "uwave", "wiimote", "wrist")
# Nothing may be tuned on these. The last is speech.
UNTOUCHED = ("BasicMotions", "GunPoint", "PickupGestureWiimoteZ", "JapaneseVowels")
HEADER = ["Data", "Ours", "MiniRocket", "Inputs", "Heap, KB", "Our seconds", "MiniRocket's"]


def peer(job, *names, given=None):
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange")
        file.write_bytes(pickle.dumps(given))
        script = Path(__file__).with_name("motion_peer.py")
        subprocess.run([AEON, script, job, file, *names], check=True, env=os.environ | one_thread)
        return pickle.loads(file.read_bytes())


def table_of(takes, labels):
    lengths = list(map(len, takes))
    numbers = np.arange(len(takes)).repeat(lengths)
    return as_table(np.concatenate(takes), np.repeat(labels, lengths), numbers, None)[0]


def whole_takes(table, size):
    """For MiniRocket, which needs one length: a short take has its first and last readings held."""
    starts, lengths = runs_of(table.takes, table.takes)
    rows = (np.arange(size) - (size - lengths[:, None]) // 2).clip(0, lengths[:, None] - 1)
    labels = np.take(table.classes, table.targets[starts])
    return table.values[starts[:, None] + rows].tolist(), labels.tolist()


def timed(table, size, runs=3):
    """The model, and the least CPU time of training with its scoring. The first run may compile."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        model = train_table(table, Options(window=size)).model
        seconds.append(time.process_time() - start)
    return model, min(seconds)


def compare(title, sets):
    """Prints a row for each pair of tables. The window is as long as the longest take."""
    sizes = {
        name: max(int(runs_of(x.takes, x.takes)[1].max()) for x in pair)
        for name, pair in sets.items()
    }
    theirs = peer("score", given={k: [whole_takes(x, sizes[k]) for x in sets[k]] for k in sets})
    figures = {}
    for name, (training, test) in sets.items():
        model, seconds = timed(training, sizes[name])
        accuracies = 100 * evaluate(model, test).accuracy, 100 * theirs[name][0]
        heap = model_cost(model).heap_bytes / 1024
        figures[name] = *accuracies, len(model.inputs), heap, seconds, theirs[name][1]
    longest = max(x[-2] for x in figures.values())
    figures["Mean"] = mean = np.mean(list(figures.values()), axis=0)
    rows = [
        [name, *(f"{x:.{places}f}" for x, places in zip(row, (1, 1, 0, 0, 2, 2), strict=True))]
        for name, row in figures.items()
    ]
    print_table(f"Motion, accuracy in percent and CPU time: {title}", HEADER, rows)
    return *mean[:2], [at_most(f"CPU seconds of the longest training: {title}", longest, 30)]


def public_sets():
    def pair(stem):
        return [read_table([DATA / f"{stem}{split}.csv"]) for split in ("train", "test")]

    sets = {name: pair(f"motion/{name}/") for name in PUBLIC}
    ours, theirs, times = compare("sets whose training files the defaults were tuned on", sets)
    training, test = pair("made_up/rotor_")
    rotor = 100 * evaluate(timed(training, 256, runs=1)[0], test).accuracy
    return [
        at_least(f"Six sets (MiniRocket: {theirs:.1f})", ours, 92.1),
        at_least("Made-up rotor, window 256", rotor, 97),
        *times,
    ]


def untouched_sets():
    sets = {name: [table_of(*x) for x in pair] for name, pair in peer("sets", *UNTOUCHED).items()}
    ours, theirs, times = compare("sets that nothing was tuned on", sets)
    return [at_least("Untouched sets, against MiniRocket less 3", ours, theirs - 3), *times]


def growth():
    costs = []
    for count in (100, 1000, 10_000):
        table = as_table(*swipes(count, noise=60), None)[0]
        seconds = timed(table, 64, runs=2)[1]
        tracemalloc.start()
        timed(table, 64, runs=1)
        costs.append((seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    ratios = (np.divide(costs[1:], costs[:-1])).max(axis=0)
    whats = "Time", "Memory"
    return [
        at_most(f"{x} for ten times the rows", y, 12) for x, y in zip(whats, ratios, strict=True)
    ]


if __name__ == "__main__":
    if not DATA.exists():
        print("Skipping the public sets: set HELIHUBOT_DATA to their folder.")
    targets = (public_sets() if DATA.exists() else []) + untouched_sets() + growth()
    print_table("Motion targets", ["What", "Ours", "Target", ""], targets)
