"""Teaching through the commands and the monitor's keys."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

import helihubot
from helihubot.board.link import Link
from helihubot.board.ports import Port
from helihubot.board.teaching import RemoteTeacher
from helihubot.data.table import Table
from helihubot.errors import BoardError
from helihubot.monitor.sources.bridge import Bridge, played
from helihubot.simulation.virtual_board import VirtualBoard
from tests.host.board.flash_support import flash_board
from tests.host.monitor.support import rows_of
from tests.host.monitor.test_screen import looking_at
from tests.models import as_floats, motion_model, teachable
from tests.support import cli
from tests.teaching.support import colour_model, colours, wild_lesson


def write(path, X, y, takes=None):
    columns = {f"s{j}": column for j, column in enumerate(np.transpose(X))} | {"label": y}
    columns |= {} if takes is None else {"take": takes}
    lines = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path


@pytest.mark.parametrize("name", [[], pytest.param(["--name", "floor"], marks=pytest.mark.slow)])
def test_teach_pull_verify_flash_and_forget(m0, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    board, dim = ["--port", m0.port, *name], colours(0.6, rows=20)
    cli("train", write(tmp_path / "workshop.csv", *colours()), "--teachable", "-o", "model.json")
    expected = helihubot.load("model.json").teach(*dim)
    cli("flash", "model.json", *board)
    told = cli("teach", write(tmp_path / "dim.csv", *dim), *board).stdout
    assert "from 100 rows" in told and float(told.split()[-2].rstrip("%")) > 97
    assert "another lesson" in cli("verify", "model.json", *board, status=1).stderr

    cli("pull", "-o", "pulled", "--port", m0.port)
    [pulled] = (tmp_path / "pulled").rglob("*.json")
    assert helihubot.load(pulled) == expected
    cli("verify", pulled, "dim.csv", *board)

    assert "had been taught" in cli("flash", "model.json", *board).stderr
    [copy] = (tmp_path / "helihubot-backups").glob("*taught*.json")
    assert helihubot.load(copy) == expected
    cli("verify", "model.json", *board)

    # A taught model can be flashed and taught on, and is then what the board returns to.
    cli("flash", copy, *board)
    cli("teach", "workshop.csv", *board)
    cli("teach", "--forget", *board)
    cli("verify", copy, *board)


def test_no_window_spans_two_takes_or_a_row_without_a_label(tmp_path):
    model = teachable(motion_model((12, 3), sensors=2, further=6))
    fixed, labels = wild_lesson(model, rows=200)
    X, takes = np.array(as_floats(model, fixed)), np.arange(len(labels)) // 47
    labels[100] = ""
    kept = np.arange(len(labels)) != 100
    expected = model.teach(X[kept], np.array(labels)[kept], (takes + np.cumsum(~kept))[kept])
    expected.save(tmp_path / "taught.json")
    with VirtualBoard(model) as board:
        cli("teach", write(tmp_path / "lesson.csv", X, labels, takes), "--port", board.port)
        cli("verify", tmp_path / "taught.json", "--port", board.port)
        short = write(tmp_path / "short.csv", X[:8], labels[:8])
        assert "longer takes" in cli("teach", short, "--port", board.port, status=1).stderr


def test_mistakes_are_named(tmp_path):
    model = colour_model()
    data = tmp_path / "pink.csv"
    data.write_text("x1,x2,x3,label\n" + "900,400,400,pink\n650,150,140,red\n" * 5)
    with VirtualBoard(model) as board:
        assert "cannot add one" in cli("teach", data, "--port", board.port, status=1).stderr
    with VirtualBoard(replace(model, teaching=None)) as board:
        assert "--teachable" in cli("teach", data, "--port", board.port, status=1).stderr
    assert "--forget" in cli("teach", status=2).stderr
    assert "helihubot teach" in cli("monitor", "--teach", status=2).stderr


def test_a_reset_during_a_lesson_is_not_taken_for_success(m0):
    flash_board(m0, colour_model())
    rows = [(row, label, 0) for row, label in zip(*colours(0.6, rows=4), strict=True)]
    with Port(m0.port) as port:
        teacher = RemoteTeacher(Link(port))
        teacher.show(rows[:10])
        m0.press_reset()
        teacher.show(rows[10:])
        with pytest.raises(BoardError, match="reset during the lesson"):
            teacher.learn()


def test_the_number_keys_teach_the_board(tmp_path):
    model = colour_model()
    X, _ = colours(rows=20_000, only=["red"])
    nothing = np.zeros(len(X), np.int32)
    orange = Table(np.add(X, [0, 280, 0]), model.sensor_names, (), nothing - 1, nothing)

    async def press_keys(bridge):
        async with looking_at(bridge, tmp_path) as user:
            await user.sees("Answer: ", "red", gone=["Answer: red"])
            await user.press(str(1 + model.labels.index("red")))
            while len(rows_of(tmp_path / "labelled.csv")) < 40:
                await asyncio.sleep(0.05)
            await user.press("0")
            await user.sees("The board has learned", "Answer: red")

    with VirtualBoard(model) as board, Port(board.port) as port:
        bridge = Bridge(port, model, teaches=True)
        bridge.feed = played(replace(orange, times=None, rate_hz=100), bridge.board)
        asyncio.run(press_keys(bridge))
