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
# An option that has a use only beside one of some others.
_NEEDS = {
    "hop": ("window", "events"),
    "heap_kb": ("window", "events"),
    "tilt": ("window", "events", "anomaly"),
    "other": ("events",),
    "false_alarms": ("anomaly",),
}


def task_for(options: Options) -> Task:
    """The one place that checks which options go together."""
    name = next((name for name in TASKS if getattr(options, name)), "")
    task = TASKS.get(name, CLASSIFY)
    for option, value in (given := _given(options)).items():
        word = "--" + option.replace("_", "-")
        if option in task.refuses and value != task.implied.get(option):
            raise DataError(f"--{name} {task.because}, so {word} has no use. Leave one out.")
        if option in _NEEDS and value != 0 and not given.keys() & _NEEDS[option]:
            raise DataError(f"{word} has no use without --{_NEEDS[option][0]}. Give that too.")
    if options.textbook and options.rule == "averaged":
        raise DataError("--textbook has --rule rosenblatt and --rule adaline. Choose one.")
    if options.recall and options.teachable:
        raise DataError("a lesson would undo --recall, so --teachable cannot go with it.")
    return task


def _given(options: Options) -> dict[str, Any]:
    return {x.name: v for x in fields(options) if (v := getattr(options, x.name)) != x.default}


def evaluate(model: Model, table: Table) -> Scores:
    return next((x for x in TASKS.values() if x.made(model)), CLASSIFY).evaluate(model, table)


def train(X: ArrayLike, y: ArrayLike | None = None, **options: Any) -> Model:
    """Choose and fit a perceptron as the `train` command does, and return the integer model.

    `X` is rows × sensors in time order; a data frame's columns name the sensors. `y` has a label
    for each row. Rows with the same value in `takes=` are one recording, those with the same in
    `persons=` are held out together, and they came at `rate_hz=`. The other options are the fields
    of `Options`: `ranges` is {sensor: (low, high)}, and `recall` is {label: share}.
    `textbook=True` is the plain rule on the raw rows. `anomaly=True` learns from healthy rows
    alone, and needs no `y`. With `estimate=True`, `y` is one column of numbers or several.
    """
    return _train_arrays(X, y, options, scored=False).model


def train_and_score(X: ArrayLike, y: ArrayLike | None = None, **options: Any) -> Training:
    """`train`, with all that the command prints."""
    return _train_arrays(X, y, options, scored=True)


def _train_arrays(X: Any, y: Any, keywords: dict[str, Any], scored: bool) -> Training:
    of_the_rows = [keywords.pop(name, None) for name in ("takes", "rate_hz", "persons")]
    options = Options(**keywords)
    if y is None and not options.anomaly:
        raise DataError("training needs `y`, an answer for each row, unless anomaly=True.")
    classes = np.full(len(X), HEALTHY) if y is None or options.estimate else y
    table, labels = as_table(X, classes, *of_the_rows)
    if options.estimate:
        table = with_numbers(table, y)
    if lacking := np.count_nonzero((table.targets < 0) | ~complete_rows(table.values)):
        warnings.warn(f"left out {lacking:,} rows that lack a reading or a label", stacklevel=3)
    training = train_table(table, options, labels=labels, scored=scored)
    for caution in training.cautions:
        warnings.warn(caution, stacklevel=3)
    return training.with_provenance(f"{name}={x!r}" for name, x in _given(options).items())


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
