"""Compares the board's answers and net inputs with the laptop's, integer by integer."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from helihubot.board.link import Answer, Link, reading_line
from helihubot.model.inference import NO_CLASS_WORDS
from helihubot.model.model import Model


class Difference(NamedTuple):
    row: int
    line: str
    laptop: Answer
    board: Answer


def differences(
    link: Link, model: Model, values: NDArray[Any], takes: NDArray[Any]
) -> Iterator[Difference]:
    words = (*model.label_texts, *NO_CLASS_WORDS)
    classes, scores = model.answers(values, takes, scores=True)
    for row, answer in enumerate(link.classify(map(reading_line, values), True, takes)):
        expected = Answer(words[classes[row]], tuple(scores[row].tolist()))
        if answer != expected:
            yield Difference(row, reading_line(values[row]), expected, answer)
