"""Scores an integer model on labelled data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import listing
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.inputs.examples import Rows, spans_labels, window_ends
from helihubot.learn.inputs.padding import answers_despite_padding, padded
from helihubot.learn.validation.results import Merits
from helihubot.learn.validation.scores import Evaluation, Refusal, TakeResult
from helihubot.model.features import encode, refused
from helihubot.model.frozen_sensors import frozen_rows
from helihubot.model.model import Model
from helihubot.model.parameters import Window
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

    recorded = table
    table, padding, filled = padded(table, model.span)
    notes += filled
    due = window_ends(
        table.takes, np.flatnonzero(table.targets >= 0), Window(model.span, model.hop)
    )
    if (mixed := spans_labels(table.targets, due, model.span)).any():
        notes.append(f"Left out {mixed.sum():,} windows that span a change of label.")
    if not len(scored := due[~mixed]):
        raise DataError(
            f"no label lasts for the model's window of {model.span} rows. Record longer takes."
        )

    def answers_of(model: Model) -> NDArray[np.int8]:
        return answers_despite_padding(model, table.values, table.takes, padding).classes[scored]

    answers = answers_of(model)
    unguarded = answers_of(replace(model, min_margin=0)) if model.min_margin else answers
    targets = np.array([labels.index(x) for x in table.classes])[table.targets[scored]]
    out_of_range = int(np.count_nonzero(unguarded == UNKNOWN))
    confusion = confusion_of(targets, answers, len(labels))
    takes = tuple(take_results(recorded, table.groups[scored], targets, answers, labels))
    refusals = dict(refusals_of(model, recorded)) if out_of_range else {}
    merits = Merits("Accuracy", answers == targets, (~padding).cumsum()[scored] - 1)
    told = tuple(notes), takes, refusals, answers, merits
    return Evaluation(labels, confusion, out_of_range, model.noun, *told)


def take_results(
    table: Table,
    takes: Rows,
    targets: NDArray[np.int32],
    answers: NDArray[np.int8],
    labels: tuple[str, ...],
) -> Iterator[TakeResult]:
    order = takes.argsort(kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(takes[order])) + 1):
        confusion = confusion_of(targets[own], answers[own], len(labels))
        take = table.take_list[takes[own[0]]]
        yield TakeResult(
            take=take.number,
            file=str(take.file) if take.file else None,
            lines=(take.first_line, take.last_line),
            labels=tuple(labels[k] for k in np.flatnonzero(confusion.any(axis=1))),
            rows=len(own),
            accuracy=int(confusion.trace()) / len(own),
            unknown=int(confusion[:, -1].sum()),
            commonest_answer=(*labels, "unknown")[confusion.sum(axis=0).argmax()],
        )


def refusals_of(model: Model, table: Table) -> Iterator[tuple[str, Refusal]]:
    """Each sensor apart, since one bad reading spoils its whole row."""
    fixed = encode(table.values, model.sensors)
    frozen = frozen_rows(model, fixed, table.takes)[table.targets >= 0].sum(axis=0)
    for j, sensor in enumerate(model.sensors):
        readings = table.values[table.targets >= 0, j]
        present = readings[np.isfinite(readings)]
        outside = present[:0]
        if j in model.checked_sensors:
            outside = present[refused(encode(present[:, None], [sensor]), (sensor,))]
        missing = len(readings) - len(present)
        if missing or len(outside) or frozen[j]:
            accepted = sensor.reading(sensor.low), sensor.reading(sensor.high)
            found = (float(outside.min()), float(outside.max())) if len(outside) else None
            yield sensor.name, Refusal(len(outside), missing, int(frozen[j]), accepted, found)


def confusion_of(
    targets: NDArray[np.int32], answers: NDArray[np.int8], classes: int
) -> NDArray[np.int64]:
    columns = np.where(answers < 0, classes, answers.astype(np.intp))
    cells = np.bincount(targets * (classes + 1) + columns, minlength=classes * (classes + 1))
    return cells.reshape(classes, classes + 1)
