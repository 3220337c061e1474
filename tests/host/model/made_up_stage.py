"""A stage and a kind of window input that the product has never heard of.

`test_stages.py` runs these tests.
"""

import pytest
from helihubot.shared.perceptron_window import NEWEST, OLDEST

from helihubot.model.inputs import KINDS
from helihubot.model.kind import Job, Kind, Routine, Scale
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.model.program import Buffer, Moment, Step
from helihubot.model.stages.order import STAGES
from helihubot.model.stages.stage import Stage
from helihubot.model.summary import print_model


def rise(window: "ptr32", jobs: "ptr32", values: "ptr32") -> int:  # noqa: F821
    """The newest reading less the oldest. A job is a column and a ring."""
    job = 1
    while job < 2 * jobs[0]:
        ring = jobs[job + 1]
        values[jobs[job]] = window[window[NEWEST] + ring] - window[window[OLDEST] + ring]
        job += 2
    return 0


def repeated(last: "ptr32", answer: int) -> int:  # noqa: F821
    result = answer if last[0] == answer else -1
    last[0] = answer
    return result


class SecondOpinion(Stage):
    """A class counts only if the answer before named it too."""

    name = "second_opinion"

    def arrays(self):
        return {"last": Buffer(1, (-1,))}

    @classmethod
    def steps(cls):
        line = "if answer >= 0: answer = repeated(last, answer)"
        return [Step(Moment.LAST, ("window", "last"), (line,), (repeated,), hot=True)]

    def sentence(self):
        return "It asks twice."


STAGES.append(SecondOpinion)
KINDS["rise"] = Kind(
    Routine("rises", rise, 1, lambda x, rings: (Job(rings),), lambda x: x.span, 300),
    0,
    bounds=lambda x: (-x.span, x.span),
    scale=lambda x: Scale(x.sensor.places),
    name=lambda x: f"rise of {x.sensor.name}",
)

# Only now may the laptop's loop be imported.
from tests import models  # noqa: E402
from tests.c import test_header  # noqa: E402
from tests.emulator import forms  # noqa: E402

SENSORS = Sensor("a", 0, 0, 99, 0, 99), Sensor("b", 0, 0, 99, 0, 99)
MODEL = Model(
    sensors=SENSORS,
    labels=("falls", "rises"),
    inputs=(Input(1, "rise"), Input(0, "max")),
    weights=((-9, 3, 1),),
    window=Window(4, 1),
)
ROWS = models.fixed_rows(MODEL, 60, strays=0)


def reference(model, rows):
    answers, last = [], -1
    for end in range(1, len(rows) + 1):
        window = rows[max(0, end - 4) : end]
        sound = [all(0 <= x <= 99 for x in row) for row in window]
        if end < 4 or not all(sound):
            answers.append((-2 if end < 4 and sound[-1] else -1, [0]))
            continue
        z = -9 + 3 * (window[-1][1] - window[0][1]) + max(row[0] for row in window)
        answers.append((int(z >= 0) if int(z >= 0) == last else -1, [z]))
        last = int(z >= 0)
    return answers


@pytest.mark.parametrize("worth_compiling", [0, 10**9])
def test_on_the_laptop(monkeypatch, worth_compiling):
    monkeypatch.setattr("helihubot.model.inference._WORTH_COMPILING", worth_compiling)
    classes, scores = MODEL.answers(ROWS, scores=True)
    assert list(zip(classes, scores.tolist(), strict=True)) == reference(MODEL, ROWS)
    assert set(classes) == {-2, -1, 0, 1}


def test_in_words(capsys):
    print_model(MODEL, as_json=False)
    text = " ".join(capsys.readouterr().out.split())
    assert "It asks twice." in text and "rise of b" in text


def test_on_the_board(m0, monkeypatch):
    monkeypatch.setattr(forms, "reference_answers", reference)
    forms.assert_every_form_answers_as_the_reference(m0, MODEL, ROWS)


@pytest.mark.parametrize("unrolled", [False, True])
def test_as_c(tmp_path, monkeypatch, unrolled):
    monkeypatch.setattr(test_header, "reference_answers", reference)
    test_header.check(MODEL, test_header.LAPTOP, tmp_path, unrolled)
