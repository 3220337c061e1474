"""Reads the `model.` fields that firmware/perceptron_report.py prints after a board's readings."""

from helihubot.views.monitor.events import UNKNOWN, WAIT, Answer, Reading

_SCORE = "model.z."
_THRESHOLD = "model.threshold."


def reported_reading(reading: Reading, fields: dict[str, str]) -> Reading | None:
    """The reading with the board's answer, or None if the line is damaged."""
    try:
        numbers = {name: int(value) for name, value in fields.items()}
        index, outside, took_us = (numbers[f"model.{name}"] for name in ("class", "outside", "us"))
    except (KeyError, ValueError):
        return None
    scores = tuple(value for name, value in numbers.items() if name.startswith(_SCORE))
    classes = tuple(
        name.split(".", 2)[2] for name in numbers if name.startswith((_SCORE, _THRESHOLD))
    )
    answer = Answer((*classes, WAIT, UNKNOWN)[index] if -2 <= index < len(classes) else "", classes)
    sensors = (*reading.sensors, None)
    if not answer.label or len(scores) != len(answer.neurons) or not -1 <= outside < len(sensors):
        return None
    if index >= 0 or (answer.label == UNKNOWN and outside < 0 and any(scores)):
        answer = answer._replace(scores=scores)
    return reading._replace(
        answer=answer._replace(outside=sensors[outside], board_us=took_us),
        reported=True,
        thinned=numbers.get("model.skipped", 0) > 0,
    )
