"""The one-button program and the Wi-Fi example, on MicroPython with fake hardware."""

import ast
import random
import socket
import subprocess

from helihubot.cli.init import program_source
from helihubot.data.live.recording import takes_by_class
from helihubot.data.reading import read_table
from helihubot.model.model import load
from tests.firmware.test_examples import FAKE_MACHINE, FORWARD, STOP, steering
from tests.host.board.flash_support import flash_board
from tests.support import cli

# Time passes only in sleeps. The button is down during PRESSES, and Ctrl-C comes at END_MS.
BUTTON = """
import machine, sys
class time:
    now = 0
    ticks_ms, ticks_us, sleep_us = lambda: time.now, lambda: 1000 * time.now, int
    ticks_add, ticks_diff = lambda a, b: a + b, lambda a, b: a - b
    def sleep_ms(ms):
        time.now += ms
        if time.now > END_MS: raise KeyboardInterrupt
sys.modules["time"] = time
blinks = []
class Pin(machine.Pin):
    PULL_UP = 3
    def value(self, level=None):
        if self.pull == Pin.PULL_UP:
            return not any(down <= time.now < up for down, up in PRESSES)
        if self.number == 13 and level: blinks.append(time.now)
        return super().value(level)
machine.Pin = Pin
machine.ADC.read_u16 = lambda adc: LEVELS[adc.pin.number - 26] + time.now * 37 % 101
try:
    exec(open("main.py").read(), {"__name__": "__main__"})
except KeyboardInterrupt:
    print((machine.courses, len(blinks)))
"""


def press(board, presses, end_ms, levels=(30000, 30000)):
    board.put({"machine.py": FAKE_MACHINE})
    return ast.literal_eval(
        board.run(f"PRESSES, END_MS, LEVELS = {presses}, {end_ms}, {levels}\n{BUTTON}")
    )


def test_the_button_records_takes_without_a_model(m0, tmp_path):
    cli("init", tmp_path, "--template", "button")
    cli("flash", "--program", tmp_path / "main.py", "--port", m0.port)
    # A whole take; the next label; a take that a press ends; one that Ctrl-C ends.
    presses = [(1000, 2500), (15000, 15100), (17000, 18200), (21250, 21400), (23000, 24200)]
    assert press(m0, presses, 26250) == ([STOP], 1 + 1 + 2 + 1 + 1)
    cli("pull", "-o", tmp_path, "--port", m0.port)
    table = read_table([tmp_path / "readings.csv"])
    takes = table.takes.tolist()
    assert [takes.count(take) for take in range(3)] == [500, 101, 52]
    assert takes_by_class(tmp_path / "readings.csv") == {"forward": 1, "left": 2}
    assert table.rate_hz == 50


def asking_to_drive(at_ms):
    """Short presses past the three labels, then a long one. It drives 10 s after the first."""
    return [(at_ms + ms, at_ms + ms + 100) for ms in (0, 2000, 4000)] + [
        (at_ms + 7000, at_ms + 8500)
    ]


def test_the_button_program_drives_only_when_asked(m0):
    flash_board(m0, steering(), program=program_source("button.py").encode())
    takes = [(1000, 2500), (15000, 16500), (19000, 19100)]
    assert press(m0, takes, 22000)[0] == [STOP]
    # A press of any length only stops it, and a long one starts it again.
    presses = [*takes, *asking_to_drive(22000), (33000, 35000)]
    assert press(m0, presses, 40000)[0] == [STOP, FORWARD, STOP]
    assert press(m0, [*presses, (38000, 39500)], 42000)[0] == [STOP, FORWARD] * 2 + [STOP]


def test_the_button_teaches_and_the_lesson_reaches_the_laptop(m0, tmp_path):
    noise = random.Random(1)
    levels = {"forward": (30000, 30000), "left": (50000, 9000), "right": (9000, 50000)}
    rows = [
        f"{noise.gauss(a, 900):.0f},{noise.gauss(b, 900):.0f},{label}\n"
        for label, (a, b) in [*levels.items()] * 60
    ]
    (data := tmp_path / "data.csv").write_text("left,right,label\n" + "".join(rows))
    cli("train", data, "--teachable", "-o", flashed := tmp_path / "flashed.json")
    flash_board(m0, load(flashed), program=program_source("button.py").encode())
    dim, taught = (8000, 8000), tmp_path / "model.json"
    courses, _ = press(m0, [(1000, 2500), (6000, 6100), *asking_to_drive(7000)], 18000, dim)
    assert courses[-3:] == [STOP, FORWARD, STOP] and FORWARD not in courses[:-2]

    flash_board(m0, steering(), name="other", backups=tmp_path / "none")
    cli("pull", "-o", tmp_path, "--port", m0.port)
    assert load(taught).predict([dim])[0] == "forward" != load(flashed).predict([dim])[0]
    flash_board(m0, load(flashed), backups=tmp_path / "copies")
    assert list(map(load, tmp_path.glob("copies/*"))) == [load(taught)]
    assert FORWARD not in press(m0, asking_to_drive(1000), 12000, dim)[0]

    presses = [(1000, 2500), (6000, 6100), (7000, 12500)]  # Teach, then forget.
    assert FORWARD not in press(m0, presses + asking_to_drive(17000), 28000, dim)[0]
    assert FORWARD not in press(m0, asking_to_drive(1000), 12000, dim)[0]


FAKE_WIFI = """
STA_IF = 0
class WLAN:
    def __init__(self, *_): pass
    active = connect = __init__
    def isconnected(self): return True
    def ifconfig(self): return ("127.0.0.1",)
"""
# As on a board, its callback runs while the program sleeps or waits for the network.
FAKE_TIMER = """
import sys, time as real_time
class Timer:
    def __init__(self, number): self.waited = 0
    def init(self, period, callback):
        Timer.running, self.period, self.callback = self, period, callback
    def deinit(self): pass
class time:
    pause = real_time.sleep_ms
    def sleep_ms(ms):
        time.pause(ms)
        timer = Timer.running
        steps, timer.waited = divmod(timer.waited + ms, timer.period)
        for _ in range(steps): timer.callback(timer)
sys.modules["time"] = time
"""


def test_a_stalled_network_holds_up_no_reading_and_shows_as_a_gap(unix_micropython):
    program = program_source("wifi_readings.py")
    unix_micropython.put(
        {"main.py": program, "network.py": FAKE_WIFI, "pins.py": FAKE_MACHINE + FAKE_TIMER}
    )
    _, *lines = unix_micropython.run("""
        import sys, pins
        pins.script.update({32: list(range(600)), 33: [7] * 600})
        pins.time.pause = lambda ms: None
        class socket:
            SOL_SOCKET = SO_REUSEADDR = calls = 0
            getaddrinfo = lambda *_: [[0]]
            setsockopt = bind = listen = setblocking = lambda *_: None
            def accept(self):
                self.calls += 1
                if self.calls > 1: raise OSError
                return [self]
            def write(self, data):
                print(data[:50].decode(), end="")
                if data == b"9,7\\n": pins.time.sleep_ms(10_000)
                return len(data[:50])
        socket.socket = socket
        sys.modules.update(machine=pins, socket=socket)
        try: import main
        except KeyboardInterrupt: pass
    """).splitlines()
    before, after = ([f"{n},7" for n in numbers] for numbers in (range(10), range(485, 600)))
    assert lines == [*before, *["None,None"] * 3, *after]


def test_recording_over_wifi(unix_micropython, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        number = spare.getsockname()[1]
    program = program_source("wifi_readings.py").replace("8266", str(number))
    script = "script.update({32: [n * 37 % 101 for n in range(9000)], 33: [50000] * 9000})"
    unix_micropython.put(
        {"main.py": program, "network.py": FAKE_WIFI, "pins.py": FAKE_MACHINE + FAKE_TIMER + script}
    )
    start = "import sys, pins; sys.modules['machine'] = pins; import main"
    command = [unix_micropython.executable, "-c", start]
    with subprocess.Popen(command, cwd=unix_micropython.folder, stdout=subprocess.PIPE) as robot:
        try:
            port = robot.stdout.readline().decode().strip()
            for label in ("left", "right"):
                cli(
                    "record",
                    "-o",
                    tmp_path / "r.csv",
                    "--label",
                    label,
                    "--rows",
                    30,
                    "--port",
                    port,
                )
        finally:
            robot.kill()
    table = read_table([tmp_path / "r.csv"])
    counts, levels = table.values.T.tolist()
    assert table.takes.tolist() == [0] * 30 + [1] * 30 and set(levels) == {50000}
    assert all((counts[n + 1] - counts[n]) % 101 == 37 for n in range(59) if n != 29)
