import re

from tests.support import cli

# What a user would write, but for sensors that read a file, since the emulated board has no pins.
EDITS = """
import random

def read_sensors():
    with open("scene") as scene:
        front = int(scene.read())
    return [front + random.randint(-40, 40), random.randint(300, 900)]

def act(label):
    if label:
        print("acting on", label)

PERIOD_MS = 2

"""


def test_init_never_overwrites_an_edited_program(tmp_path):
    program = tmp_path / "my robot" / "main.py"
    assert cli("init", program.parent).stdout.strip() == str(program)
    program.write_text("# mine")
    assert "exists already" in cli("init", program.parent, status=1).stderr
    assert program.read_text() == "# mine"


def test_from_an_empty_board_to_one_that_classifies(m0, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    port = ("--port", m0.port)
    cli("init", "robot")
    program = tmp_path / "robot" / "main.py"
    program.write_text(program.read_text().replace("if __name__", EDITS + "if __name__"))
    assert "no model" in cli("flash", "--program", program, *port).stdout

    scenes = {"left": "200", "forward": "800"}
    for label, front in scenes.items():
        m0.put({"scene": front})
        options = ("--label", label, "--names", "front,side", "--rows", 60, "--restart")
        cli("record", "-o", "readings.csv", *options, *port)
    cli("train", "readings.csv", "-o", "model.json")
    assert "stopped" in cli("flash", "model.json", *port).stdout

    for label, front in scenes.items():
        m0.put({"scene": front})
        cli("flash", "--run", *port)
        with m0.terminal() as terminal:
            terminal.read_until(b"acting on ")
            assert terminal.read_until(b"\r\n").decode().strip() == label

    cli("flash", "--remove-model", "--run", *port)
    with m0.terminal() as terminal:
        terminal.read_until(b"\n")
        assert re.fullmatch(rb"\d+,\d+\r\n", terminal.read_until(b"\n"))


def test_a_program_that_stops_at_once_is_reported(m0, tmp_path):
    (tmp_path / "robot.py").write_text("raise ValueError('no such pin')")
    result = cli("flash", "--program", tmp_path / "robot.py", "--run", "--port", m0.port, status=1)
    assert "ValueError: no such pin" in result.stderr
