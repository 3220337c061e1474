"""Runs a model on the laptop, with the arithmetic that the board runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from os import cpu_count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helihubot.data.names import columns_for
from helihubot.errors import DataError
from helihubot.jit import calling, compiled_in_place
from helihubot.model.features import encode_row, scaling, steps_of
from helihubot.model.loop import integers, loop_of
from helihubot.model.parameters import Label, Output, Parameters
from helihubot.model.program import Buffer, is_constant
from helihubot.model.stages.novelty import watched_names
from helihubot.model.stages.order import STAGES, arrays_of, model_cost
from helihubot.shared.perceptron_fixed import NO_READING
from helihubot.shared.perceptron_novelty import most_off, off_words
from helihubot.shared.perceptron_window import WAIT

# In the order that WAIT (-2) and UNKNOWN (-1) index from the end of a list.
NO_CLASS_WORDS = ("wait", "unknown")

# Below this many multiplications, Python is done before Numba has loaded.
_WORTH_COMPILING = 300_000
# What else takes Python as long as a multiplication by a weight.
_WORK_PER_SENSOR, _WORK_PER_UNIT, _BOARD_INSTRUCTIONS_PER_WORK = 4, 4, 25
_ROWS_PER_THREAD = 50_000
_BLOCK_READINGS = 256

# Two loops, so that a model without a window never waits for a window's code to compile.
_LOOPS = {windowed: loop_of(STAGES, windowed) for windowed in (False, True)}
_take_row = _LOOPS[False].take_row


class Answers(NamedTuple):
    # For each row: an index into the labels, -1 for unknown or -2 for wait.
    classes: NDArray[np.int8]
    # Rows × neurons, or × outputs in fixed point; zero where the neurons did not run. A
    # classifier's have no rows unless they were asked for.
    scores: NDArray[np.int32]

    def labels(self, labels: Sequence[Label]) -> NDArray[Any]:
        choices = list(labels)
        if self.classes.min(initial=0) < 0:
            choices += NO_CLASS_WORDS
        mixed = len(set(map(type, choices))) > 1
        return np.array(choices, object if mixed else None).take(self.classes)

    def select(self, rows: NDArray[np.intp] | slice) -> "Answers":
        return Answers(self.classes[rows], self.scores[rows if len(self.scores) else slice(0)])

    def texts(self, model: Parameters, spell: Callable[[str], str] = str) -> NDArray[np.object_]:
        """As the board gives them, but with each label as `spell` has it."""
        words = [*map(spell, model.label_texts), *NO_CLASS_WORDS]
        texts = np.array(words, object).take(self.classes)
        if outputs := model.outputs:
            answered = self.classes == 0
            form = ",".join(f"%.{output.places}f" for output in outputs)
            numbers = self.numbers(outputs)[answered]
            texts[answered] = (f"{form} " * len(numbers) % tuple(numbers.ravel().tolist())).split()
        return texts

    def numbers(self, outputs: Sequence[Output]) -> NDArray[np.float64]:
        """Rows × outputs, NaN where there is no answer."""
        numbers = self.scores / [10.0**output.places for output in outputs]
        numbers[self.classes < 0] = np.nan
        return numbers


def ended_answers(
    model: Parameters, X: ArrayLike, takes: ArrayLike | None, scores: bool
) -> Answers:
    """A movement that goes on to the end of its take is answered at the last row."""
    values = as_rows(model, X)
    lengths = [end - first for first, end in _stretches(takes, len(values))]
    numbers = np.arange(len(lengths)).repeat(lengths)
    rows = with_tails(numbers, model.span)
    given = Stream(model).answers(values[rows], numbers[rows], scores=scores)
    return given.select(without_tails(numbers, model.span, given.classes == WAIT))


def with_tails(takes: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The rows, with the last of each take `count` times more, so that a movement in it ends."""
    return np.arange(len(takes)).repeat(1 + count * _are_last(takes))


def without_tails(takes: NDArray[Any], count: int, waiting: ArrayLike) -> NDArray[np.intp]:
    """Which answer to `with_tails` stands for each row. A take's last row gets the next given."""
    last = _are_last(takes)
    at: NDArray[np.intp] = np.arange(len(takes)) + count * (last.cumsum() - last)
    at[last] += np.asarray(waiting)[at[last, None] + np.arange(count + 1)].argmin(axis=1)
    return at


def _are_last(takes: NDArray[Any]) -> NDArray[np.bool_]:
    return np.append(takes[1:] != takes[:-1], True)[: len(takes)]


def leads(z: NDArray[Any]) -> NDArray[np.float64]:
    """How far the winner is ahead in each row of net inputs."""
    if z.shape[1] == 1:
        return np.asarray(np.abs(z[:, 0], dtype=float))
    ordered = (np.sort(z) if z.shape[1] > 2 else z).astype(float)
    return np.asarray(np.abs(ordered[:, -1] - ordered[:, -2]))


def probabilities(z: NDArray[Any], doubling: float, shifts: ArrayLike = 0) -> NDArray[np.float64]:
    """Rows × classes, from rows of net inputs: the floats that `confidence_in` rounds."""
    octaves = (np.pad(z.astype(float), ((0, 0), (int(z.shape[1] == 1), 0))) - shifts) / doubling
    odds = np.exp2(octaves - octaves.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Stream:
    """Answers batch after batch as if they were one, which matters to a model with a window."""

    def __init__(self, model: Parameters) -> None:
        self._model, self._offered = model, arrays_of(model)
        self._remembers = model.span > 1
        self._kept = self._workspace()
        self._starts = [
            (array, np.array(buffer.start, np.int32))
            for name, array in self._kept[1].items()
            if isinstance(buffer := self._offered.get(name), Buffer) and not is_constant(name)
        ]
        cost = model_cost(model)
        instructions = cost.each_reading + cost.when_due // model.hop
        self._cost_per_row = (
            len(model.weights) * len(model.inputs)
            + len(model.sensors) * _WORK_PER_SENSOR
            + len(model.units) * _WORK_PER_UNIT
            + instructions // _BOARD_INSTRUCTIONS_PER_WORK
        )
        self._spent = 0

    def restart(self) -> None:
        """Forget the readings in the window."""
        for array, start in self._starts:
            array[: len(start)] = start

    def answers(
        self, X: ArrayLike, takes: ArrayLike | None = None, *, scores: bool = False
    ) -> Answers:
        values = as_rows(self._model, X)
        outputs = self._model.outputs
        shape = len(values) if scores or outputs else 0, len(outputs or self._model.weights)
        answers = Answers(np.empty(len(values), np.int8), np.zeros(shape, np.int32))
        self._spent += len(values) * self._cost_per_row
        answer = partial(self._answer, values, answers)
        if self._remembers:
            for number, rows in enumerate(_stretches(takes, len(values))):
                if number:
                    self.restart()
                answer(rows, self._kept)
        elif (threads := min(cpu_count() or 1, len(values) // _ROWS_PER_THREAD)) > 1:
            edges = np.linspace(0, len(values), threads + 1, dtype=int).tolist()
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(answer, pairwise(edges), [self._workspace() for _ in edges]))
        else:
            answer((0, len(values)), self._kept)
        return answers

    def most_off(self, row: Iterable[float]) -> str:
        """What lay furthest from healthy in the latest window, or without a window in `row`."""
        model, arrays = self._model, self._kept[1]
        fixed = [steps_of(x, sensor.places) for x, sensor in zip(row, model.sensors, strict=True)]
        values = arrays["values"].tolist() if self._remembers else fixed
        return off_words(watched_names(model), most_off(arrays["jobs_of_novelty"].tolist(), values))

    def _workspace(self) -> tuple[Any, dict[str, Any]]:
        """What one thread needs to take a block of rows to fixed point, and the loop's arrays."""
        sensors = self._model.sensors
        rows = max(_BLOCK_READINGS // len(sensors), 1)
        fixed = integers(rows * len(sensors))
        block = *(np.tile(x, rows) for x in scaling(sensors)), fixed, fixed.reshape(rows, -1)
        return block, _LOOPS[self._remembers].arrays(self._offered)

    def _answer(self, values: Any, answers: Answers, rows: Sequence[int], workspace: Any) -> None:
        block, arrays = workspace
        run = (_COMPILED if self._spent > _WORTH_COMPILING else _PLAIN)[self._remembers]
        work = block, tuple(arrays.values()), arrays["numbers" if self._model.outputs else "scores"]
        for first in range(rows[0], rows[1], _ROWS_PER_THREAD):
            piece = slice(first, min(first + _ROWS_PER_THREAD, rows[1]))
            readings = np.ascontiguousarray(values[piece]).ravel()  # A data frame's are by column.
            with np.errstate(over="ignore"):  # An infinite product is refused like any large one.
                run(readings, *work, answers.classes[piece], answers.scores[piece])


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


def _answer_rows(readings: Any, work: Any, arrays: Any, z: Any, classes: Any, scores: Any) -> None:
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
            classes[first + k] = _take_row(fixed[k], arrays)
            for neuron in range(len(z)):
                if len(scores):
                    scores[first + k, neuron] = z[neuron]
                z[neuron] = 0  # For the rows at which the neurons do not run.


_PLAIN = {key: calling(_answer_rows, _take_row=loop.take_row) for key, loop in _LOOPS.items()}
_COMPILED = {key: compiled_in_place(function) for key, function in _PLAIN.items()}
