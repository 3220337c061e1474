"""The part of the motion benchmark that runs in aeon's environment. It speaks through pickles.

`motion_peer.py sets FILE NAME...` writes data sets that aeon ships. `motion_peer.py score FILE`
replaces a training and a test set by MiniRocket's accuracy, and its CPU seconds to train.
`motion_peer.py fit FILE` replaces a training set and several test sets by its accuracy on each.
"""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_from_ts_file
from aeon.datasets._data_loaders import MODULE
from sklearn.model_selection import StratifiedKFold


def shipped(name, split):
    X, y = load_from_ts_file(str(Path(MODULE, "data", name, f"{name}_{split}.ts")))
    return [take.T.tolist() for take in X], y.tolist()


def train(X, y):
    start = time.process_time()
    for seen, held in StratifiedKFold(5).split(X, y):
        MiniRocketClassifier(random_state=0).fit(X[seen], y[seen]).score(X[held], y[held])
    return MiniRocketClassifier(random_state=0).fit(X, y), time.process_time() - start


def as_arrays(*sets):
    return [(np.array(X).swapaxes(1, 2).copy(), np.array(y)) for X, y in sets]


def score(training, test):
    training, test = as_arrays(training, test)
    runs = [train(*training) for _ in range(3)]  # The first may compile.
    return float(runs[0][0].score(*test)), min(seconds for _, seconds in runs)


job, file, *names = sys.argv[1:]
if job == "sets":
    result = {name: [shipped(name, split) for split in ("TRAIN", "TEST")] for name in names}
elif job == "fit":
    training, *tests = as_arrays(*pickle.loads(Path(file).read_bytes()))
    model = MiniRocketClassifier(random_state=0).fit(*training)
    result = [float(model.score(*test)) for test in tests]
else:
    result = {name: score(*x) for name, x in pickle.loads(Path(file).read_bytes()).items()}
Path(file).write_bytes(pickle.dumps(result))
