"""Classifying live readings on the laptop, so that a model can be tried before it is flashed."""

from collections.abc import Sequence
from itertools import groupby

from helihubot.data.names import default_names, listing, match_names
from helihubot.errors import DataError
from helihubot.model.fixed_point import steps_of
from helihubot.model.integer import Model
from helihubot.shared.perceptron_fixed import NO_READING
from helihubot.shared.perceptron_net import UNKNOWN
from helihubot.views.monitor.events import Break, Event, Notice, Reading, answer_of
from helihubot.views.monitor.pace import PaceWatch

_NO_WINDOW = (
    "The board prints reports, which leave readings out, so the model's window cannot be filled "
    "here. These are the board's own answers."
)
_NOT_THE_BOARDS = "These answers are those of --model, on the laptop, and not the board's own."


class LaptopClassifier:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._classes = model.label_texts
        self._stream = model.stream()
        self._pace = PaceWatch(model.rate_hz)
        self._ranges = RangeWatch(model)
        self._said: set[str] = set()

    def __call__(self, events: list[Event]) -> list[Event]:
        result: list[Event] = []
        for kind, run in groupby(events, _kind):
            if kind is None:
                others = list(run)
                if any(isinstance(event, Break) for event in others):
                    self._stream.restart()
                result += others
            else:
                result += self._classify([event for event in run if isinstance(event, Reading)])
        return result + self._pace.notices(events)

    def _classify(self, readings: list[Reading]) -> list[Event]:
        model, sensors = self._model, readings[0].sensors
        if model.window and readings[0].reported:
            return [*self._once(_NO_WINDOW), *readings]
        try:
            columns = columns_for(model.sensor_names, sensors)
        except DataError as error:
            return [*self._once(f"Not classifying: {error}"), *readings]
        if sensors == default_names(len(model.sensors)):
            sensors = tuple(model.sensor_names[columns.index(j)] for j in range(len(sensors)))
        rows = [[values[j] for j in columns] for values in (each.values for each in readings)]
        answers = self._stream.answers(rows, scores=True)
        result = self._once(_NOT_THE_BOARDS) if readings[0].answer else []
        for reading, row, index, scores in zip(
            readings, rows, answers.classes.tolist(), answers.scores.tolist(), strict=True
        ):
            outside = self._ranges.cause(index, scores, row)
            name = None if outside is None else sensors[columns[outside]]
            board_us = reading.answer.board_us if reading.answer else None
            answer = answer_of(index, self._classes, scores, name, board_us)
            result.append(reading._replace(sensors=sensors, answer=answer))
        return result

    def _once(self, text: str) -> list[Event]:
        said = text in self._said
        self._said.add(text)
        return [] if said else [Notice(text)]


def _kind(event: Event) -> tuple[tuple[str, ...], bool] | None:
    return (event.sensors, event.reported) if isinstance(event, Reading) else None


def columns_for(wanted: Sequence[str], sensors: Sequence[str]) -> list[int]:
    """Where a model's sensors stand in a reading: by name, or in order if either has no names."""
    columns = match_names(wanted, sensors)
    unnamed = default_names(len(wanted))
    if None not in columns and (len(sensors) == len(wanted) or tuple(wanted) != unnamed):
        return [column for column in columns if column is not None]
    if len(sensors) == len(wanted) and unnamed in (tuple(wanted), tuple(sensors)):
        return list(range(len(wanted)))
    raise DataError(
        f"the model takes {len(wanted)} sensors ({listing(wanted)}), but the readings have "
        f"{len(sensors)} ({listing(sensors)}). Check the model, or name bare columns with --names."
    )


class RangeWatch:
    """Tells which sensor made a model answer unknown."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._last: int | None = None

    def cause(self, index: int, scores: Sequence[int], row: Sequence[float]) -> int | None:
        if index != UNKNOWN or any(scores):
            return None
        model = self._model
        for j, (sensor, value) in enumerate(zip(model.sensors, row, strict=True)):
            steps = steps_of(value, sensor.places)
            accepted = sensor.low <= steps <= sensor.high or j not in model.used_sensors
            if steps == NO_READING or not accepted:
                self._last = j
                return j
        # A window stays unknown for as long as it holds a refused reading.
        return self._last if model.window else None
