"""The programs that `init` writes for an MPU-6050, on the emulated Cortex-M0 with a fake bus."""

import ast

import numpy as np
import pytest

import helihubot
from helihubot.cli.init import program_source
from helihubot.monitor.classifier import LaptopClassifier
from helihubot.monitor.events import Reading
from tests.emulator.boards import RemoteError
from tests.firmware.test_examples import FAKE_MACHINE
from tests.firmware.test_report import as_monitor_reads
from tests.host.board.flash_support import flash_board
from tests.support import cli

STILL = (0, -0.5, 1)


def run(board, tmp_path, template, events, queue_bytes=1024, before=""):
    """The levels of the signal pin, and the lines printed."""
    cli("init", tmp_path, "--template", template)
    board.put({"machine.py": FAKE_MACHINE, "program.py": (tmp_path / "main.py").read_text("utf-8")})
    board.put({"events": "".join(f"{event!r}\n" for event in events)})
    board.run(f"import machine; machine.I2C.queue_bytes = {queue_bytes}; {before}")
    *printed, signals = board.run("""
        import machine
        class Script:
            file = open("events")
            def __bool__(self):
                self.line = self.file.readline()
                return bool(self.line)
            def pop(self, at):
                return eval(self.line)
        machine.script["mpu"] = Script()
        try:
            exec(open("program.py").read(), {"__name__": "__main__"})
        except KeyboardInterrupt:
            print(machine.signals)
    """).splitlines()
    return ast.literal_eval(signals), printed


@pytest.mark.parametrize(("template", "queue"), [("wand", 1024), ("wand", 512), ("rotor", 512)])
def test_without_a_model_it_prints_readings_and_recovers(m0, tmp_path, template, queue):
    flash_board(m0, program=b"")
    events = [
        (15.5, -16, 0.25, 1000, -2000, 1),
        "unplugged",
        STILL,
        "brownout",
        STILL,
        "overflow",
        STILL,
    ]
    _, printed = run(m0, tmp_path, template, [*events, "late overflow", STILL], queue)
    lines = ["31744,-32768,512,16384,-32768,16"]
    lines += [*["None,None,None,None,None,None"] * 3, "0,-1024,2048,0,0,0"] * 4
    axes = 6 if template == "wand" else 3
    assert printed == [",".join(line.split(",")[:axes]) for line in lines]


def test_the_chip_gets_the_rate_and_a_filter_below_half_of_it(m0):
    m0.put({"machine.py": FAKE_MACHINE, "mpu6050.py": program_source("mpu6050.py")})
    found = m0.run("""
        import machine, mpu6050
        for rate_hz in (10, 49.7, 100, 200, 500, 1000):
            machine.script["mpu"] = [(0, 0, 0)]
            bus = machine.I2C(0, 4, 5)
            mpu6050.MPU6050(bus, rate_hz).read()
            assert bus.registers[0x1D] == bus.registers[0x1A]  # The filter of an MPU-6500.
            print(int(bus.rate_hz()), bus.bandwidth_hz(), end=", ")
    """)
    assert found == "10 5, 50 21, 100 44, 200 94, 500 184, 1000 184, "
    with pytest.raises(RemoteError, match="no MPU-6050 at 0x69"):
        m0.run("mpu6050.MPU6050(bus, 100, 0x69)")
    with pytest.raises(RemoteError, match="cannot keep 400 Hz"):
        m0.run("mpu6050.MPU6050(bus, 400)")


def test_the_rotor_watch_warns_of_a_new_tone_and_of_a_dead_chip(m0, tmp_path):
    random = np.random.default_rng(0)

    def rotor(count, whine=0.0):
        time = np.arange(count)[:, None]
        g = np.sin(0.6 * time + [0, 1, 2]) + whine * np.sin(2.4 * time) + STILL
        return (g + random.normal(0, 0.05, g.shape)).round(3)

    model = helihubot.train((2048 * rotor(8000)).round(), anomaly=True, window=32)
    flash_board(m0, model)
    knock = rotor(100)
    knock[50] += 0.9
    events = [*map(tuple, np.vstack([knock, rotor(80, 0.3), rotor(60)]).tolist())]
    counts = (2048 * np.array(events)).round()
    events += ["unplugged"] * 7 + [*map(tuple, rotor(50).tolist())]
    clock = "import perceptron, perceptron_report as r; r.ticks_ms = list(range(9000, 0, -20)).pop"
    signals, printed = run(m0, tmp_path, "rotor", events, before=clock)
    assert signals == [0, 1, 0, 1, 0, 1]  # The last is the program's end.
    reports = as_monitor_reads(printed)
    assert any(line.startswith("Alarm: ") and line.endswith(" is high") for line in printed)
    # The laptop names the same inputs, for those answers that the board had time to report.
    readings = [Reading(0, model.sensor_names, tuple(map(str, x))) for x in counts.tolist()]
    ours = {x.answer.most_off for x in LaptopClassifier(model)(readings) if isinstance(x, Reading)}
    assert {""} < {x.answer.most_off for x in reports} <= ours
