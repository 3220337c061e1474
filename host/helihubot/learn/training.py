"""The one place that picks a task of training, for the command and for Python callers."""

import warnings
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from helihubot.data.rates import at_one_rate
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import as_table, complete_rows, with_numbers
from helihubot.learn.options import Options
from helihubot.learn.tasks.anomaly import ANOMALY, HEALTHY
from helihubot.learn.tasks.classify import CLASSIFY
from helihubot.learn.tasks.estimate import ESTIMATE
from helihubot.learn.tasks.events import EVENTS
from helihubot.learn.tasks.task import Scores, Task, Training
from helihubot.learn.tasks.textbook import TEXTBOOK
from helihubot.learn.validation.cross_validation import Progress
from helihubot.model.model import Model
from helihubot.model.parameters import Label

# By the option that asks for each. With none of them, the task is to classify.
TASKS = {"estimate": ESTIMATE, "textbook": TEXTBOOK, "anomaly": ANOMALY, "events": EVENTS}


def task_for(options: Options) -> Task:
    name = next((name for name in TASKS if getattr(options, name)), "")
    task = TASKS.get(name, CLASSIFY)
    for option in fields(options):
        harmless = option.default, task.implied.get(option.name, option.default)
        if option.name in task.refuses and getattr(options, option.name) not in harmless:
            word = option.name.replace("_", "-")
            raise DataError(f"--{name} {task.because}, so --{word} has no use. Leave one out.")
    return task


def evaluate(model: Model, table: Table) -> Scores:
    return next((x for x in TASKS.values() if x.made(model)), CLASSIFY).evaluate(model, table)


def train(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    takes: ArrayLike | None = None,
    persons: ArrayLike | None = None,
    rate_hz: float | None = None,
    **options: Any,
) -> Model:
    """Choose and fit a perceptron as the `train` command does, and return the integer model.

    `X` is rows × sensors in time order; a data frame's columns name the sensors. `y` has a label
    for each row. Rows with the same value in `takes` are one recording, and those with the same
    in `persons` are held out together. The options are the fields of `Options`: `ranges` is
    {sensor: (low, high)}, and `recall` is {label: share}.
    `textbook=True` is the plain rule on the raw rows. `anomaly=True` learns from healthy rows
    alone, and needs no `y`. With `estimate=True`, `y` is one column of numbers or several.
    """
    return _train_arrays(X, y, takes, persons, rate_hz, Options(**options), scored=False).model


def train_and_score(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    takes: ArrayLike | None = None,
    persons: ArrayLike | None = None,
    rate_hz: float | None = None,
    **options: Any,
) -> Training:
    """`train`, with all that the command prints."""
    return _train_arrays(X, y, takes, persons, rate_hz, Options(**options), scored=True)


def _train_arrays(
    X: ArrayLike,
    y: ArrayLike | None,
    takes: ArrayLike | None,
    persons: ArrayLike | None,
    rate_hz: float | None,
    options: Options,
    scored: bool,
) -> Training:
    if y is None and not options.anomaly:
        raise DataError("training needs `y`, an answer for each row, unless anomaly=True.")
    one_class = np.full(len(X), HEALTHY)  # type: ignore[arg-type]
    classes = one_class if y is None or options.estimate else y
    table, labels = as_table(X, classes, takes, rate_hz, persons)
    if options.estimate:
        table = with_numbers(table, y)
    if lacking := np.count_nonzero((table.targets < 0) | ~complete_rows(table.values)):
        warnings.warn(f"left out {lacking:,} rows that lack a reading or a label", stacklevel=3)
    training = train_table(table, options, labels=labels, scored=scored)
    for caution in training.cautions:
        warnings.warn(caution, stacklevel=3)
    given = ((x, getattr(options, x.name)) for x in fields(options))
    return training.with_provenance(f"{x.name}={v!r}" for x, v in given if v != x.default)


def train_table(
    table: Table,
    options: Options | None = None,
    *,
    labels: tuple[Label, ...] | None = None,
    progress: Progress = lambda stage: None,
    scored: bool = True,
) -> Training:
    """`labels` stand in the model for the table's classes. `progress` often hears of the stage."""
    task = task_for(options := options or Options())
    fit = task.fit if scored else task.fit_unscored or task.fit
    table, notes = at_one_rate(table) if options.windowed else (table, ())
    # The matrix products are small: more threads would spend their time waiting for each other.
    with threadpool_limits(1, "blas"):
        training = fit(table, labels or table.classes, options, progress)
    return replace(training, notes=(*notes, *training.notes))
