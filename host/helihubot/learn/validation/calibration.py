"""Gives a classifier's net inputs the scale of probabilities, by the rows that were held out."""

from dataclasses import replace

import numpy as np

from helihubot.learn.arrays import thinned
from helihubot.learn.rules import Floats
from helihubot.model.inference import probabilities
from helihubot.model.model import Model
from helihubot.model.stages.stage import HALF_SMALL_INT

_MOST_ROWS = 5000  # They fix a mean confidence to a few tenths of a point.
_OCTAVES = -10.0, 6.0  # Of the doubling lead, where the mean lead is 1.
_BISECTIONS = 10


def calibrated(model: Model, plain: Model, z: Floats, accuracy: float) -> Model:
    """`model`, as sure on average as the held-out net inputs `z` were right.

    That is temperature scaling. Fitted by likelihood instead, a few gross errors would cloud all
    answers. `plain` is the model before --recall moved its thresholds, which moves no probability.
    """
    wanted = (accuracy * len(z) + 1) / (len(z) + 2)  # Few rows prove no certainty.
    z, (low, high) = thinned(z, _MOST_ROWS), _OCTAVES
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        too_sure = probabilities(z, 2**middle).max(axis=1).mean() > wanted
        low, high = (middle, high) if too_sure else (low, middle)
    moved = (
        round(ours[0] - theirs[0] * model.scale / plain.scale)
        for ours, theirs in zip(model.weights, plain.weights, strict=True)
    )
    shifts = (0, *moved)[-len(model.labels) :]
    doubling = int(np.clip(2**high * model.scale, 2, HALF_SMALL_INT))
    return replace(model, doubling_lead=doubling, recall_shifts=shifts if any(shifts) else ())
