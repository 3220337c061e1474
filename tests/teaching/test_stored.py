"""Two lessons that helihubot 0.2.0 saved on an emulated Cortex-M0, with that board's answers."""

import json
from pathlib import Path

import helihubot
from tests.host.board.flash_support import flash_board
from tests.support import cli
from tests.teaching.support import result_of

STORED = Path(__file__).with_name("stored")


def test_the_lessons_open_whole_on_the_board_and_the_laptop(m0, tmp_path):
    old = json.loads((STORED / "answers.json").read_text())
    flashed = helihubot.load(STORED / "flashed.json")
    flash_board(m0, flashed)
    m0.put({path.name: path.read_bytes() for path in STORED.glob("perceptron_lesson_*")})
    code = "print((model.checksum, [model.index_of(row) for row in ROWS]))"
    assert result_of(m0, code, ROWS=old["readings"]) == (old["checksum"], old["answers"])

    cli("pull", "-o", tmp_path, "--port", m0.port)
    pulled = helihubot.load(tmp_path / "model.json")
    found = pulled.answers(old["readings"], scores=True)
    assert pulled.checksum[:16] == old["checksum"] != flashed.checksum[:16]
    assert found.classes.tolist() == old["answers"]
    assert found.scores[found.classes >= 0].tolist() == old["scores"]

    # The rows that they kept count in the next lesson.
    rows, labels = [[150, 300, 300 + n] for n in range(8)], ["turn"] * 8
    code = """
teacher = perceptron.teacher(model)
for row in ROWS:
    teacher.show(row, "turn")
teacher.save()
print(repr(perceptron.load().checksum))
"""
    assert result_of(m0, code, ROWS=rows) == pulled.teach(rows, labels).checksum[:16]
