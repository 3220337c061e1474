"""The screen, under Textual's pilot."""

import asyncio
import json
import re
import time
from contextlib import asynccontextmanager
from functools import wraps

import pytest

from helihubot.board.ports import Port
from helihubot.cli.demo import Story, trained_model
from helihubot.export.model_names import named_modules
from helihubot.export.modules import model_files, runtime_files
from helihubot.monitor.classifier import LaptopClassifier
from helihubot.monitor.log import Labeller, Log
from helihubot.monitor.session import Session
from helihubot.monitor.sources.listener import Listening
from helihubot.monitor.ui.drawing import large
from helihubot.monitor.ui.screen import MonitorScreen
from helihubot.simulation.robot import Robot
from helihubot.simulation.virtual_board import VirtualBoard
from tests.host.monitor.support import Device, nearest_model, rows_of, shaking_model
from tests.support import cli


def asynchronous(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.press = pilot.press

    def screen(self):
        layers = self.pilot.app.screen_stack
        return "\n".join(row.text for layer in layers for row in layer._compositor.render_strips())

    async def sees(self, *texts, gone=()):
        deadline = time.monotonic() + 30
        while True:
            screen = self.screen()
            if all(text in screen for text in texts) and not any(text in screen for text in gone):
                return screen
            assert time.monotonic() < deadline, screen
            await asyncio.sleep(0.05)


@asynccontextmanager
async def looking_at(source, folder, model=None, size=(80, 24), **options):
    session = Session(source, Labeller(folder / "labelled.csv"), Log(folder / "log.csv"))
    if model:
        session.classify = LaptopClassifier(model)
    screen = MonitorScreen(session, **options)
    with source, screen.session_running():
        async with screen.run_test(size=size) as pilot:
            yield User(pilot)


@pytest.fixture
def wire():
    """A device, and a source that listens to it."""
    with Device() as device, Port(device.port) as port:
        device.accept()
        yield device, Listening(port)


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
@asynchronous
async def test_all_is_on_the_screen(wire, tmp_path, size):
    device, source = wire
    async with looking_at(source, tmp_path, nearest_model(), size) as user:
        device.print(*["3,None,2.5"] * 3)
        await user.sees("front has no reading", "none")
        device.print(*["3,0.5,2.5"] * 3, "ValueError: [bold]x[/] \x1b[2J")
        screen = await user.sees(
            "Answer: bow", "│━", *large("bow"), "ValueError: [bold]x[/] \\x1b[2J"
        )
        assert all(text in screen for text in ("left", "front", "right", "readings/s", "resends"))
        # The net inputs are -100, 150 and -50.
        port, bow, starboard = filter(any, re.findall(r"(━*)│(━*)", screen))
        assert len(bow[1]) > len(port[0]) > len(starboard[0]) > 0
        device.print("3,0,2.5")
        await user.sees(*large("unknown"), "front is out of range")
        device.print("3,0.5,2.5")
        await user.sees("Answer: bow · ", "s ago: front is out of range")


@asynchronous
async def test_choosing_pausing_zooming_and_fixing_the_axes(wire, tmp_path):
    device, source = wire

    def line(value):
        return ",".join(f"s{j}:{value}" for j in range(24))

    async with looking_at(source, tmp_path) as user:
        device.print(line(10), line(20), line(20))
        await user.sees("5 of 24 sensors", "20┌", "10└")
        await user.press("s", "n", "end", "space", "enter")
        await user.sees("1 of 24 sensors", "s23", gone=["s0"])
        await user.press("a")
        device.print(line(30))
        await user.sees("fixed axes", "│30 ", "20┌")
        await user.press("a", "p")
        device.print(line(40), "sent")
        await user.sees("PAUSED", "sent", "30┌")
        await user.press("left")
        await user.sees("-18 s")
        await user.press("p", "minus", "minus")
        await user.sees("40┌", "-60 s", gone=["PAUSED"])
    assert len(rows_of(tmp_path / "log.csv")) == 5


@asynchronous
async def test_labelled_readings_train_a_new_model(wire, tmp_path):
    device, source = wire

    async def drive(left, message):
        device.print(*(f"{left + n % 7 / 50},{2 + n % 5 / 9},{2 + n % 3}" for n in range(40)))
        device.print(message)
        await user.sees(message)

    async with looking_at(source, tmp_path, nearest_model()) as user:
        await drive(1, "unlabelled")
        await user.press("3")
        await drive(0.5, "first")
        await user.sees("labelling as starboard: 40 readings")
        await user.press("4", *"unknown", "enter")
        await user.sees("cannot be a label")
        await user.press("4", *"sq1", "enter")
        await drive(3, "second")
        await user.press("0")
        await drive(2, "third")
    labelled = tmp_path / "labelled.csv"
    found = json.loads(cli("inspect", labelled, "--json").stdout)
    assert found["labels"] == {"starboard": 40, "sq1": 40}
    assert list(rows_of(labelled)[0]) == ["timestamp", "take", "left", "front", "right", "label"]
    cli("train", labelled, "-o", tmp_path / "new.json")
    assert set(cli("predict", tmp_path / "new.json", labelled).stdout.split()[:40]) == {"starboard"}


@asynchronous
async def test_an_estimate_is_plotted_over_time(wire, tmp_path):
    device, source = wire
    report = "left:{},model.y.steering:{},model.class:{},model.outside:{},model.us:9"
    async with looking_at(source, tmp_path) as user:
        device.print(*(report.format(7, y, 0, -1) for y in ("0.75", "0.50", "-0.25")))
        await user.sees("≈steering", "0.75┌", "-0.25└", *large("-0.25"), gone=["Labels"])
        device.print(report.format(0, 9, -1, 0))
        await user.sees("left is out of range", "none", "0.75┌")


@asynchronous
async def test_thinned_reports_are_not_labelled(wire, tmp_path):
    device, source = wire
    fields = "model.threshold.up:0,model.z.down:5,model.class:1,model.outside:-1,model.us:9"
    async with looking_at(source, tmp_path, classes=["up"]) as user:
        await user.press("1")
        device.print(*[f"tilt:1,{fields},model.skipped:4"] * 3)
        await user.sees("interval_ms=0", gone=["labelling as"])
    assert not (tmp_path / "labelled.csv").exists()


@pytest.mark.parametrize("size", [(80, 24), (20, 8)])
@asynchronous
async def test_names_stay_text_and_any_number_is_drawn(wire, tmp_path, size):
    device, source = wire
    names = ("[/red]", "\x1b[2J\n", "距離" * 40)
    async with looking_at(source, tmp_path, nearest_model(names, names), size) as user:
        device.print("1e308,-1e308,inf", "-1e308,nan,1e-300", "3,2,1", "3,1,2", "1,2,3")
        await user.sees(" [/red] ")
        await user.press("2", "l", "s")
        assert "\x1b" not in await user.sees("\\x1b[2J" if size[0] == 80 else "Sensors")


@asynchronous
async def test_a_driving_cortex_m0_is_watched_and_not_disturbed(m0, tmp_path):
    program = """import perceptron, time
reporter = perceptron.reporter(perceptron.load(), 20)
print("started")
for step in range(10**9):
    reporter.classify([3, 2, 1 if step % 100 < 50 else 0])
    time.sleep_ms(10)
    if step % 100 == 99:
        print("lap")
"""
    m0.put(runtime_files() | model_files(nearest_model()) | {"main.py": program})
    m0.restart()
    with Port(m0.port) as port:
        async with looking_at(Listening(port), tmp_path) as user:
            await user.sees("Answer: starboard", "µs/answer", "3 starbo")
            await user.sees("right is out of range")
            assert "KeyboardInterrupt" not in await user.sees("lap", "Answer: starboard")
    answers = {(row["model.answer"], row["model.z.port"]) for row in rows_of(tmp_path / "log.csv")}
    assert answers == {("starboard", "-100"), ("unknown", "")}


@asynchronous
async def test_two_models_are_shown_and_logged_each_under_its_name(m0, tmp_path):
    program = """import perceptron, time
walls, shake = (perceptron.reporter(perceptron.load(name), 50) for name in ("walls", "shake"))
while True:
    walls.classify([3, 2, 1])
    shake.classify([1])
    shake.classify([3])
    time.sleep_ms(10)
"""
    walls = named_modules(model_files(nearest_model(doubling_lead=50)), "walls")
    shake = named_modules(model_files(shaking_model(rate_hz=900.0)), "shake")
    m0.put(runtime_files() | walls | shake | {"main.py": program})
    m0.restart()
    with Port(m0.port) as port:
        async with looking_at(Listening(port), tmp_path, size=(110, 30)) as user:
            # Net inputs of -100, 0 and 100 are odds of 1, 4 and 16.
            await user.sees("walls: starboard · 76% sure", "shake: shaking", "shake: tilt")
            await user.press("l")
            screen = await user.sees(
                "such", "readings/s, trained at 900", "shake: The sample rate is"
            )
    assert screen.count("such") == 1
    logs = [rows_of(path) for path in tmp_path.glob("log*.csv")]
    columns = "take", "model.name", "model.answer", "model.confidence"
    assert sorted([*{tuple(map(row.get, columns)) for row in rows[1:]}] for rows in logs) == [
        [("1", "shake", "shaking", None)],
        [("1", "walls", "starboard", "76")],
    ]


@asynchronous
async def test_the_virtual_board_steers_the_simulated_robot(tmp_path):
    model, robot = trained_model(0), Robot()
    with VirtualBoard(model) as board, Port(board.port) as port:
        story = Story(port, model, robot, on_screen=True)
        async with looking_at(story, tmp_path, robot=robot) as user:
            screen = await user.sees("Simulated robot", "µs/answer", "front_left", "0 collisions")
            await user.press("q")
    assert set(screen) & set("→↗↑↖←↙↓↘")
    assert robot.distance > 0.1
    assert story.equal_answers == story.answers >= len(rows_of(tmp_path / "log.csv")) - 1


@asynchronous
async def test_the_log_follows_the_board_unless_it_is_scrolled_up(wire, tmp_path):
    device, source = wire
    async with looking_at(source, tmp_path) as user:
        device.print(*"abcdefghijklmnopqrstuvwxy")
        await user.sees("│y ")
        await user.press("l")
        await user.sees("│s ", "│y ")
        await user.press("l")
        await user.sees("│y ", gone=["│s "])
        log = user.pilot.app.query_one("LogPane")
        log.scroll_home(animate=False)
        await user.sees("│a ")
        device.print("z", *["tilt:1"] * 3)
        await user.sees("tilt", "│a ")
        log.scroll_end(animate=False)
        await user.sees("│z ")
