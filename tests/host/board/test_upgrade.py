"""A board that 0.2.0 flashed keeps its models, lessons and log.

stored/board-0.2.0.zip has the files of an emulated board as that release left them: two models
that were taught on the board, a log and a program. Only the native modules are left out, since
the disk is small. Beside them is what each model answered there.
"""

import ast
import csv
import json
import zipfile
from pathlib import Path

import pytest

from helihubot.model.model import load
from tests.host.board.flash_support import NEW, board_file, flash_board
from tests.support import cli

with zipfile.ZipFile(Path(__file__).with_name("stored") / "board-0.2.0.zip") as stored:
    DISK = {x[len("disk/") :]: stored.read(x) for x in stored.namelist() if x.startswith("disk/")}
    ANSWERED = json.loads(stored.read("answers.json"))


@pytest.fixture
def old_board(m0):
    m0.put(DISK)
    return m0


def assert_answers_as_before(path, name):
    classes, scores = load(path).answers(ANSWERED[name]["floats"], scores=True)
    pairs = zip(classes.tolist(), scores.tolist(), strict=True)
    assert [[index, *z * (index >= 0)] for index, z in pairs] == ANSWERED[name]["answers"], name


def assert_pull_gets_everything(board, folder):
    cli("pull", "-o", folder, "--port", board.port)
    for name in ANSWERED:
        assert_answers_as_before(folder / f"model{'_' * bool(name)}{name}.json", name)
    with (folder / "readings.csv").open(encoding="utf-8", newline="") as file:
        rows = [(x["label"], float(x["left"]), float(x["front"])) for x in csv.DictReader(file)]
    takes = ("near", 100), ("far", 900)
    assert rows == [(label, level + n % 7, n / 8) for label, level in takes for n in range(40)]


def test_pull_reads_it_as_it_is(old_board, tmp_path):
    assert_pull_gets_everything(old_board, tmp_path)


def test_a_flash_of_another_model_keeps_all_that_it_held(old_board, tmp_path):
    flashed = flash_board(old_board, NEW, name="new", backups=tmp_path)
    assert flashed.names == ("", "arm", "new")
    for name, before in ANSWERED.items():
        code = f"""
            import perceptron
            from array import array
            model = perceptron.load({name!r})
            def answer(row):
                index = model.score(array("i", row))
                return [index] + list(model.scores) * (index >= 0)
            print([answer(row) for row in {before["rows"]}])
        """
        assert ast.literal_eval(old_board.run(code, reset=True)) == before["answers"], name
    assert board_file(old_board, "main.py") == DISK["main.py"]
    assert_pull_gets_everything(old_board, tmp_path)


def test_the_lesson_of_a_model_that_is_replaced_is_saved_on_the_laptop(old_board, tmp_path):
    flash_board(old_board, NEW, backups=tmp_path)
    (saved,) = tmp_path.glob("model-taught-*.json")
    assert_answers_as_before(saved, "")
