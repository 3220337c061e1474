"""Scores an integer model on labelled data."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.examples import spans_labels
from helihubot.learn.results import Evaluation
from helihubot.model.integer import Model
from helihubot.shared.perceptron_net import UNKNOWN


def evaluate(model: Model, table: Table) -> Evaluation:
    """Score `model` on a labelled table whose columns are the model's sensors."""
    strangers = [label for label in table.classes if label not in model.label_texts]
    labels = (*model.label_texts, *strangers)
    notes = []
    if len(strangers) == len(table.classes):
        raise DataError(
            f"the data's labels ({listing(strangers)}) are none of the model's "
            f"({listing(model.label_texts)}). Check the files, or name the column with --label."
        )
    if strangers:
        notes.append(f"The model never answers {listing(strangers)}, so those count as wrong.")

    scored = np.flatnonzero(table.targets >= 0)
    if window := model.window:
        past_first = scored - np.searchsorted(table.takes, table.takes[scored]) + 1 - window.size
        scored = scored[(past_first >= 0) & (past_first % window.hop == 0)]
        mixed = spans_labels(table.targets, scored, window.size)
        scored = scored[~mixed]
        if mixed.any():
            notes.append(f"Left out {mixed.sum():,} windows that span a change of label.")
        if not len(scored):
            raise DataError(
                f"no label lasts for the model's window of {window.size} rows. Record longer takes."
            )

    answers = unguarded = model.answers(table.values, table.takes).classes[scored]
    if model.min_margin:
        unguarded = replace(model, min_margin=0).answers(table.values, table.takes).classes[scored]
    targets = np.array([labels.index(label) for label in table.classes])[table.targets[scored]]
    out_of_range = int(np.count_nonzero(unguarded == UNKNOWN))
    confusion = confusion_of(targets, answers, len(labels))
    return Evaluation(labels, confusion, out_of_range, bool(window), tuple(notes))


def confusion_of(
    targets: NDArray[np.int32], answers: NDArray[np.int8], classes: int
) -> NDArray[np.int64]:
    columns = np.where(answers < 0, classes, answers.astype(np.intp))
    cells = np.bincount(targets * (classes + 1) + columns, minlength=classes * (classes + 1))
    return cells.reshape(classes, classes + 1)
