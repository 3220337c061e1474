"""Classifying live readings on the laptop, and finding the sensor behind a refusal."""

from collections.abc import Sequence
from itertools import groupby

from helihubot.board.channel import Description
from helihubot.board.link import UNKNOWN, WAIT
from helihubot.data.names import columns_for, default_names, listing
from helihubot.errors import DataError
from helihubot.model.features import steps_of
from helihubot.model.model import Model
from helihubot.monitor.events import Answer, Break, Complaint, Event, Reading
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_net import first_outside

_NO_WINDOW = Complaint(
    "The board prints reports, which leave readings out, so the model's window cannot be filled "
    "here. These are the board's own answers."
)
_NOT_THE_BOARDS = Complaint("These answers are those of --model, and not the board's own.")


class Explainer:
    """Makes a model's labels into answers that name the sensor at fault."""

    def __init__(self, model: Description) -> None:
        self._model = model
        widest = -MAX_FIXED, MAX_FIXED
        self._gates = [(j, *model.ranges.get(j, widest)) for j in range(len(model.places))]
        self._outside, self._readings_left = "", 0
        unused = listing([model.sensors[j] for j in model.unused], 30)
        self.remarks = [Complaint(f"The model does not use {unused}.")] if unused else []

    def answer(
        self, label: str, scores: Sequence[int], sensors: Sequence[str], row: Sequence[float]
    ) -> Answer:
        """`sensors` name the values of `row`, which stand in the model's order."""
        model = self._model
        answer = Answer(label, model.labels, windowed=bool(model.window)).with_scores(scores)
        self._readings_left -= 1
        if not answer.refused:
            return answer
        if (j := first_outside(list(map(steps_of, row, model.places)), self._gates)) >= 0:
            self._outside, self._readings_left = sensors[j], model.window[0] if model.window else 1
        # A window stays unknown for as long as it holds a refused reading.
        return answer._replace(outside=self._outside) if self._readings_left > 0 else answer


class LaptopClassifier:
    def __init__(self, model: Model) -> None:
        self._stream = model.stream()
        self._model = Description(
            model.sensor_names,
            model.label_texts,
            tuple(sensor.places for sensor in model.sensors),
            {j: (model.sensors[j].low, model.sensors[j].high) for j in model.checked_sensors},
            (model.span, model.hop) if model.window else None,
            model.rate_hz,
            model.unused_sensors,
        )
        self._explainer = Explainer(self._model)

    def __call__(self, events: list[Event]) -> list[Event]:
        result: list[Event] = []
        for kind, group in groupby(events, _kind):
            run = list(group)
            if any(isinstance(event, Break) for event in run):
                self._stream.restart()
            result += self._classify([x for x in run if isinstance(x, Reading)]) if kind else run
        return result

    def _classify(self, readings: list[Reading]) -> list[Event]:
        model, sensors, rate_hz = self._model, readings[0].sensors, self._model.rate_hz
        if model.window and readings[0].skipped != 0:
            self._stream.restart()
            return [_NO_WINDOW, *readings]
        try:
            columns = columns_for(model.sensors, sensors)
        except DataError as error:
            return [Complaint(f"Not classifying: {error}"), *readings]
        if sensors == default_names(len(model.sensors)):
            sensors = tuple(model.sensors[columns.index(j)] for j in range(len(sensors)))
        names, words = [sensors[j] for j in columns], (*model.labels, WAIT, UNKNOWN)
        rows = [[values[j] for j in columns] for values in (each.values for each in readings)]
        classes, scores = (x.tolist() for x in self._stream.answers(rows, scores=True))
        result: list[Event] = [_NOT_THE_BOARDS] if readings[0].answer else []
        result += self._explainer.remarks
        for reading, row, index, z in zip(readings, rows, classes, scores, strict=True):
            answer = self._explainer.answer(words[index], z, names, row)
            result.append(reading._replace(sensors=sensors, answer=answer, trained_hz=rate_hz))
        return result


def _kind(event: Event) -> tuple[tuple[str, ...], bool] | None:
    return (event.sensors, event.skipped == 0) if isinstance(event, Reading) else None
