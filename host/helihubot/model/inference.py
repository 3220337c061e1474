"""Runs a model on the laptop, with the arithmetic that the board runs."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from os import cpu_count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot.data.names import columns_for
from helihubot.errors import DataError
from helihubot.jit import compiled_in_place
from helihubot.model.cost import model_cost
from helihubot.model.features import (
    PATTERNS_AT,
    each_reading,
    empty_window,
    encode_row,
    scaling,
    when_due,
    work_of,
)
from helihubot.model.kind import Cost
from helihubot.model.parameters import NO_WINDOW, Label, Parameters
from helihubot.model.tables import (
    Net,
    empty_detector,
    empty_runs,
    entry_gates,
    guarded_net,
    net_of,
    novelty_table,
    window_plan,
)
from helihubot.shared.perceptron_events import BEGUN, ENDED, NOTHING, OVERLONG, follow, strength_of
from helihubot.shared.perceptron_fixed import NO_READING
from helihubot.shared.perceptron_net import GATES, UNKNOWN, admit, respond
from helihubot.shared.perceptron_novelty import judge
from helihubot.shared.perceptron_patterns import level_patterns
from helihubot.shared.perceptron_runs import count_runs, forget_runs
from helihubot.shared.perceptron_window import DUE, UNTIL_DUE, level_window, push, restart

# In the order that WAIT (-2) and UNKNOWN (-1) index from the end of a list.
NO_CLASS_WORDS = ("wait", "unknown")

# Below this many multiplications, Python is done before Numba has loaded.
_WORTH_COMPILING = 300_000
# What else takes Python as long as a multiplication by a weight.
_WORK_PER_SENSOR, _WORK_PER_UNIT, _BOARD_INSTRUCTIONS_PER_WORK = 8, 5, 25
_ROWS_PER_THREAD = 50_000
_BLOCK_READINGS = 256
_CACHE_LINE_WORDS = 32


class Answers(NamedTuple):
    # For each row: an index into the labels, -1 for unknown or -2 for wait.
    classes: NDArray[np.int8]
    # Rows × neurons, zero where the neurons did not run. No rows unless they were asked for.
    scores: NDArray[np.int32]

    def labels(self, labels: Sequence[Label]) -> NDArray[Any]:
        choices = list(labels)
        if self.classes.min(initial=0) < 0:
            choices += NO_CLASS_WORDS
        mixed = len(set(map(type, choices))) > 1
        return np.array(choices, object if mixed else None).take(self.classes)


def leads(z: NDArray[Any]) -> NDArray[np.float64]:
    """How far the winner is ahead in each row of net inputs."""
    if z.shape[1] == 1:
        return np.asarray(np.abs(z[:, 0], dtype=float))
    ordered = (np.sort(z) if z.shape[1] > 2 else z).astype(float)
    return np.asarray(np.abs(ordered[:, -1] - ordered[:, -2]))


def net_arrays(model: Parameters) -> tuple[Any, ...]:
    """The net from its inputs on, as Numba takes it."""
    return _as_arrays(net_of(model))


def _as_arrays(net: Net) -> tuple[Any, ...]:
    *tables, level, min_margin = net
    return (*(np.array(table, np.int32) for table in tables), level, min_margin)


class Stream:
    """Answers batch after batch as if they were one, which matters to a model with a window."""

    def __init__(self, model: Parameters) -> None:
        self._model = model
        self._net = *_as_arrays(guarded_net(model)), np.array(novelty_table(model), np.int32)
        self._scaling = scaling(model.sensors)
        window, plan = model.window or NO_WINDOW, window_plan(model)
        self._window, self._work = empty_window(window, len(model.used_sensors)), work_of(plan)
        self._width = plan.width
        self._gates = np.array(entry_gates(model), np.int32)
        self._runs = np.array(empty_runs(model), np.int32)
        length, fields = empty_detector(model)
        self._fresh_detector = np.array(fields + [0] * (length - len(fields)), np.int32)
        self._detector = self._fresh_detector.copy()
        cost = model_cost(model) if model.window else Cost()
        instructions = cost.each_reading + cost.when_due // window.hop
        self._cost_per_row = (
            len(model.weights) * len(model.inputs)
            + len(model.sensors) * _WORK_PER_SENSOR
            + len(model.units) * _WORK_PER_UNIT
            + (0 if model.window else len(self._net[-1]))
            + instructions // _BOARD_INSTRUCTIONS_PER_WORK
        )
        self._spent = 0

    def restart(self) -> None:
        """Forget the readings in the window."""
        restart(self._window)  # type: ignore[arg-type]
        self._detector[:] = self._fresh_detector
        if len(self._runs):
            forget_runs(self._runs)  # type: ignore[arg-type]

    def answers(
        self, X: ArrayLike, takes: ArrayLike | None = None, *, scores: bool = False
    ) -> Answers:
        values = as_rows(self._model, X)
        neurons = len(self._model.weights)
        answers = Answers(
            np.empty(len(values), np.int8), np.zeros((scores * len(values), neurons), np.int32)
        )
        self._spent += len(values) * self._cost_per_row
        if self._model.window:
            for number, rows in enumerate(_stretches(takes, len(values))):
                if number:
                    self.restart()
                self._answer(values, answers, rows)
        elif (threads := min(cpu_count() or 1, len(values) // _ROWS_PER_THREAD)) > 1:
            edges = np.linspace(0, len(values), threads + 1, dtype=int).tolist()
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(lambda rows: self._answer(values, answers, rows), pairwise(edges)))
        else:
            self._answer(values, answers, (0, len(values)))
        if self._model.alarms:
            answers.classes[answers.classes == UNKNOWN] = self._model.refusal
        return answers

    def _answer(self, values: NDArray[np.float64], answers: Answers, rows: Sequence[int]) -> None:
        model, sensors = self._model, len(self._model.sensors)
        x, z = _buffer(1 + 2 * len(self._net[GATES])), _buffer(len(model.weights))
        work: tuple[Any, ...]
        if model.window:
            buffers = _buffer(sensors), _buffer(1 + len(self._gates)), _buffer(self._width)
            watches = self._gates, self._runs, self._detector
            work = *self._scaling, self._window, *self._work, *watches, *buffers
            plain, quick = _answer_windows, _answer_windows_compiled
        else:
            block = min(max(_BLOCK_READINGS // sensors, 1), rows[1] - rows[0])
            fixed = _buffer(block * sensors)
            work = *(np.tile(x, block) for x in self._scaling), fixed, fixed.reshape(block, sensors)
            plain, quick = _answer_rows, _answer_rows_compiled
        run = quick if self._spent > _WORTH_COMPILING else plain
        for first in range(rows[0], rows[1], _ROWS_PER_THREAD):
            piece = slice(first, min(first + _ROWS_PER_THREAD, rows[1]))
            readings = np.ascontiguousarray(values[piece]).ravel()  # A data frame's are by column.
            with np.errstate(over="ignore"):  # An infinite product is refused like any large one.
                run(readings, work, self._net, x, z, answers.classes[piece], answers.scores[piece])


def as_rows(model: Parameters, X: Any) -> NDArray[np.float64]:
    names = model.sensor_names
    labels = list(getattr(X, "columns", ()))
    if any(isinstance(label, str) for label in labels):  # A data frame is matched by name.
        X = X[[labels[j] for j in columns_for(names, list(map(str, labels)))]]
    try:
        values = np.asarray(X, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"readings must be rows of {len(names)} numbers: {error}") from None
    if values.shape == (0,):
        return values.reshape(0, len(names))
    if values.ndim != 2 or values.shape[1] != len(names):
        raise DataError(
            f"the model takes rows of {len(names)} readings ({', '.join(names)}), but got "
            f"the shape {values.shape}. Pass a list of rows, even for one row."
        )
    return values


def _stretches(takes: ArrayLike | None, rows: int) -> Iterator[tuple[int, int]]:
    if takes is None:
        return iter([(0, rows)])
    numbers = np.asarray(takes)
    if numbers.shape != (rows,):
        raise DataError(f"`takes` must hold one number for each of the {rows} rows.")
    changes = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
    return pairwise([0, *changes.tolist(), rows])


def _buffer(length: int) -> NDArray[np.int32]:
    """Padded, so that two threads never write to one cache line."""
    return np.zeros(length + _CACHE_LINE_WORDS, np.int32)[:length]


def _answer_rows(
    readings: Any, work: Any, net: Any, x: Any, z: Any, classes: Any, scores: Any
) -> None:
    ups, downs, block, fixed = work
    rows, width = fixed.shape
    for first in range(0, len(classes), rows):
        # As one long row, which vector instructions take in half the time.
        given = readings[first * width : (first + rows) * width]
        encode_row(given, ups[: len(given)], downs, block)
        refused = block[0] == NO_READING
        for k in range(len(given) // width):
            if refused:
                encode_row(given[k * width :], ups[:width], downs, fixed[k])
            classes[first + k] = _respond(fixed[k], net, x, z)
            _keep(z, scores, first + k)


def _answer_windows(
    readings: Any, work: Any, net: Any, x: Any, z: Any, classes: Any, scores: Any
) -> None:
    ups, downs, window, jobs, state, gates, runs, detector, fixed, entering, features = work
    phase = NOTHING
    for row in range(len(classes)):
        encode_row(readings[row * len(fixed) :], ups, downs, fixed)
        admitted = admit(fixed, gates, entering)
        if len(runs):
            admitted &= count_runs(runs, fixed)
        if len(detector):
            phase = follow(detector, strength_of(detector, fixed, admitted))
            if phase == BEGUN:
                level_window(window)
                level_patterns(jobs[PATTERNS_AT], state[PATTERNS_AT])
            window[UNTIL_DUE] = 1 if phase >= ENDED else 2
        classes[row] = push(window, entering, admitted)
        each_reading(window, jobs, state)
        if classes[row] == DUE:
            when_due(window, jobs, state, features)
            answer = _respond(features, net, x, z)
            classes[row] = UNKNOWN if phase == OVERLONG else answer
            _keep(z, scores, row)


def _respond(inputs: Any, net: Any, x: Any, z: Any) -> int:
    answer, novelty = respond(inputs, net, x, z), net[-1]
    return judge(novelty, inputs, z, answer) if len(novelty) and answer != UNKNOWN else answer


def _keep(z: Any, scores: Any, row: int) -> None:
    if len(scores):
        for k in range(len(z)):
            scores[row, k] = z[k]


_answer_rows_compiled = compiled_in_place(_answer_rows)
_answer_windows_compiled = compiled_in_place(_answer_windows)
