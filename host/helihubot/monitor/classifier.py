"""Classifying live readings on the laptop, and finding the sensor behind a refusal."""

from collections.abc import Sequence
from itertools import groupby

from helihubot.board.channel import Description
from helihubot.data.names import columns_for, default_names, listing
from helihubot.errors import DataError
from helihubot.limits import ANOMALY
from helihubot.model.features import steps_of
from helihubot.model.model import Model
from helihubot.monitor.events import Answer, Event, Notice, Reading
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_net import first_outside

_NO_WINDOW = (
    "The board prints reports, which leave readings out, so the model's window cannot be filled "
    "here. These are the board's own answers."
)


class Explainer:
    """Makes a model's labels into answers that name the sensor at fault."""

    def __init__(self, model: Description) -> None:
        self._model = model
        self._blank = Answer(
            "", model.classes, bool(model.window), model.calibration, model.output_names
        )
        widest = -MAX_FIXED, MAX_FIXED
        self._gates = [(j, *model.ranges.get(j, widest)) for j in range(len(model.places))]
        self._outside, self._readings_left = "", 0
        unused = listing([model.sensors[j] for j in model.unused], 30)
        self.remarks = [Notice(f"The model does not use {unused}.", once=True)] if unused else []

    def answer(
        self, label: str, scores: Sequence[int], sensors: Sequence[str], row: Sequence[float]
    ) -> Answer:
        """`sensors` name the values of `row`, which stand in the model's order."""
        model = self._model
        answer = self._blank._replace(label=label).with_scores(scores)
        self._readings_left -= 1
        if not answer.refused:
            return answer
        if (j := first_outside(list(map(steps_of, row, model.places)), self._gates)) >= 0:
            self._outside, self._readings_left = sensors[j], model.span
        # A window stays unknown for as long as it holds a refused reading.
        return answer._replace(outside=self._outside) if self._readings_left > 0 else answer


class LaptopClassifier:
    def __init__(self, model: Model) -> None:
        self._stream, self._alarms, self._whole = model.stream(), model.alarms, model
        self._heard: str | None = None  # The name that its readings come under.
        self._model = Description(
            model.sensor_names,
            model.label_texts,
            tuple(sensor.places for sensor in model.sensors),
            {j: (model.sensors[j].low, model.sensors[j].high) for j in model.checked_sensors},
            (model.span, model.hop) if model.window else None,
            model.rate_hz,
            model.unused_sensors,
            tuple((x.places, x.low, x.high) for x in model.outputs),
            model.calibration,
        )
        self._explainer = Explainer(self._model)

    def __call__(self, events: list[Event]) -> list[Event]:
        result: list[Event] = []
        for kind, group in groupby(events, self._kind):
            run = list(group)
            result += self._classify([x for x in run if isinstance(x, Reading)]) if kind else run
        return result

    def _classify(self, readings: list[Reading]) -> Sequence[Event]:
        model, first, sensors = self._model, readings[0], readings[0].sensors
        try:
            columns = columns_for(model.sensors, sensors)
        except DataError as error:
            return [Notice(f"Not classifying: {error}", once=True), *readings]
        if first.starts_take or self._heard is None:
            self._heard = first.model
            self._stream.restart()
        if first.model != self._heard:
            return readings
        if model.window and first.skipped != 0:
            self._stream.restart()
            return [Notice(_NO_WINDOW, once=True), *readings]
        if sensors == default_names(len(model.sensors)):
            sensors = tuple(model.sensors[columns.index(j)] for j in range(len(sensors)))
        names = [sensors[j] for j in columns]
        rows = [[values[j] for j in columns] for values in (each.values for each in readings)]
        result: list[Event] = [*self._explainer.remarks]
        if first.answer:
            result.append(Notice("These answers are --model's, not the board's own.", once=True))
        rate_hz = None if first.skipped is None else model.rate_hz
        answers = self._stream.answers(rows, scores=True)
        labels, scores = answers.texts(self._whole), answers.scores.tolist()
        for reading, row, label, z in zip(readings, rows, labels, scores, strict=True):
            answer = self._explainer.answer(label, z, names, row)
            if answer.label == ANOMALY and answer.scores and self._alarms:
                answer = answer._replace(most_off=self._stream.most_off(row))
            result.append(reading._replace(sensors=sensors, answer=answer, trained_hz=rate_hz))
        return result

    def _kind(self, x: Event) -> object:
        """Like readings go in one batch, but an alarm can explain only its latest answer."""
        if not isinstance(x, Reading):
            return None
        return id(x) if self._alarms or x.starts_take else (x.model, x.sensors, x.skipped == 0)
