"""The examples and the program from `init`, unchanged, on MicroPython with fake pins."""

import ast
import dataclasses
from pathlib import Path

import pytest

from helihubot.cli.init import TEMPLATES, program_source
from helihubot.export.modules import model_files, runtime_files
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Window
from tests.host.board.flash_support import flash_board

FAKE_MACHINE = Path(__file__).with_name("fake_machine.py").read_text(encoding="utf-8")
STOP, FORWARD, LEFT, RIGHT = (0, 0), (1, 1), (0, 1), (1, 0)
# Readings of the two analogue sensors.
EVEN, MORE_LEFT, MORE_RIGHT, DEAD = (30000, 30000), (50000, 9000), (9000, 50000), (0, 30000)
both_adcs = pytest.mark.parametrize("adc", ["ADC", "PicoADC"], ids=["ESP32", "Pico"])
# Time passes only when the program sleeps or looks, however busy the laptop is.
CLOCK = """
import sys
class clock:
    now = 2**30 - 30_000  # It soon wraps.
    def ticks_us():
        clock.now += 7
        return clock.now % 2**30
    def ticks_ms(): return clock.now // 1000
    def ticks_add(ticks, more): return (ticks + more) % 2**30
    def ticks_diff(later, earlier): return (later - earlier + 2**29) % 2**30 - 2**29
    def sleep_ms(ms): clock.now += ms * 1000
    def sleep_us(us): clock.now += us
sys.modules["time"] = clock
"""


def steering(*more_sensors):
    """It turns towards a sensor that reads over 5,000 more than the other."""
    sensors = (*(Sensor(name, 0, 1, 65535, 1, 65535) for name in "ab"), *more_sensors)
    zeros = (0,) * len(more_sensors)
    return Model(
        sensors=sensors,
        labels=("forward", "left", "right"),
        inputs=tuple(map(Input, range(len(sensors)))),
        weights=((5000, 0, 0, *zeros), (0, 1, -1, *zeros), (0, -1, 1, *zeros)),
    )


def analog(readings):
    return {26: [left for left, _ in readings], 27: [right for _, right in readings]}


def run(board, program, script, adc="ADC", first="", **options):
    """Returns the motors' courses, what went out on the UART, and the lines printed."""
    source = program_source(program)
    board.put({"machine.py": FAKE_MACHINE, "program.py": source})
    *printed, result = board.run(
        f"""
        exec({first!r})
        import machine
        machine.ADC = machine.{adc}
        machine.script.update({script})
        try:
            exec(open("program.py").read(), {{"__name__": "__main__"}})
        except (KeyboardInterrupt, OSError):
            print((machine.courses, bytes(machine.sent)))
        """,
        **options,
    ).splitlines()
    return *ast.literal_eval(result), printed


def test_a_dead_sensor_behind_the_uart_stops_the_motors(m0):
    flash_board(m0, steering())
    chunks = [b"30000,30000\n", b"30000,None\n", b"9000,50000\n"]
    courses, _, _ = run(m0, "uart_readings.py", {"uart": chunks})
    assert courses == [STOP, FORWARD, STOP, RIGHT, STOP]


def test_after_a_silent_uart_a_window_must_fill_again(m0):
    inputs = (Input(0, "max"), Input(1, "max"))
    flash_board(m0, dataclasses.replace(steering(), window=Window(2, 2), inputs=inputs))
    chunks = [b"30000,30000\n"] * 3 + [b""] * 400 + [b"9000,50000\n"] * 2
    courses, sent, _ = run(m0, "uart_readings.py", {"uart": chunks})
    assert courses == [STOP, FORWARD, STOP, RIGHT, STOP]
    assert sent.split()[-2:] == [b"wait", b"right"]


def test_readings_from_a_uart(m0):
    flash_board(m0, steering())
    chunks = [b"30000,3", b"", b"0000\r\n", b"0,30000\r\n", b"9000,50000\r\n"]
    chunks += [b""] * 400 + [b"9000,50000\r\n", b""]  # The wire is loose for a while.
    courses, sent, _ = run(m0, "uart_readings.py", {"uart": chunks})
    assert courses == [STOP, FORWARD, STOP, RIGHT, STOP, RIGHT, STOP]
    assert sent.split() == [b"forward", b"unknown", b"right", b"right"]


def test_asyncio(unix_micropython):
    unix_micropython.put(runtime_files() | model_files(steering()))
    script = analog([EVEN, DEAD, MORE_LEFT, MORE_LEFT])
    courses, _, printed = run(unix_micropython, "asyncio_tasks.py", script, stdin="9000,50000\n")
    assert courses == [STOP, FORWARD, STOP, LEFT, STOP]
    assert printed == ["right"]


@both_adcs
def test_the_starting_program_prints_readings_while_there_is_no_model(m0, adc):
    flash_board(m0, program=b"")
    script = analog([EVEN, MORE_LEFT, MORE_RIGHT]) | {19: [5831, -1, -2]}
    courses, _, printed = run(m0, "robot.py", script, adc)
    assert printed == ["30000,30000,1000", "50000,9000,4000", "9000,50000,None"]
    assert courses == [STOP]


@pytest.mark.parametrize("ending", [[], [OSError(5)]], ids=["Ctrl-C", "a failing sensor"])
def test_the_starting_program_drives_and_stops(m0, ending):
    flash_board(m0, steering(Sensor("sonar", 0, 1, 4000, 1, 4000)))
    script = analog([EVEN, MORE_LEFT, MORE_LEFT, MORE_RIGHT, EVEN])
    courses, _, _ = run(m0, "robot.py", script | {19: [5831, -1, -2, 900, *ending]})
    assert courses == [STOP, FORWARD, LEFT, STOP, RIGHT, STOP]


def test_the_starting_program_stops_while_it_is_too_slow_for_its_window(m0):
    inputs = (Input(0, "max"), Input(1, "max"), Input(2, "max"))
    model = steering(Sensor("sonar", 0, 1, 4000, 1, 4000))
    flash_board(m0, dataclasses.replace(model, window=Window(2, 1), inputs=inputs, rate_hz=5.0))
    echoes = [900] * 3 + ["slow"] * 4 + [900] * 4
    courses, _, _ = run(m0, "robot.py", analog([EVEN] * len(echoes)) | {19: echoes}, first=CLOCK)
    assert courses == [STOP, FORWARD, STOP, FORWARD, STOP]


@pytest.mark.parametrize("fault", ["unplugged", "stuck"])
def test_the_starting_program_stops_for_a_dead_sonar_whatever_its_range(m0, fault):
    flash_board(m0, steering(Sensor("sonar", 0, -3000, 9000, -3000, 9000)))
    script = analog([EVEN] * 3 + [MORE_LEFT]) | {19: [5831, fault, fault, 5831]}
    courses, _, printed = run(m0, "robot.py", script)
    assert courses == [STOP, FORWARD, STOP, LEFT, STOP]
    assert any("sonar:None," in line for line in printed)


@pytest.mark.parametrize("program", TEMPLATES.values())
def test_each_program_keeps_to_pins_that_an_esp32_s3_and_c3_have(unix_micropython, program):
    unix_micropython.put(runtime_files() | model_files(steering()))
    unix_micropython.put({"pins.py": FAKE_MACHINE, "program.py": program_source(program)})
    ended = unix_micropython.run("""
        import sys, pins, perceptron
        class chip:
            platform = "esp32"
            class implementation: _machine = "ESP32C3 module with ESP32C3"
        def stop(*_, **__): raise KeyboardInterrupt
        class network: WLAN, STA_IF = stop, 0
        source = open("program.py").read().replace("import sys\\n", "")
        sys.modules.update(machine=pins, network=network)
        pins.pins[:] = 1, 3, 4, 5, 6, 7, 10
        pins.script.update({1: [9], 3: [9], 4: [], 5: [], "uart": [], "mpu": []})
        pins.Pin.PULL_UP, perceptron.logger, perceptron.server = 3, stop, stop
        names = {"__name__": "__main__", "sys": chip}
        try: exec(source, names)
        except KeyboardInterrupt: print("ran")
        except ValueError as error: print("ran" if "--estimate" in str(error) else error)
        if "SENSORS" in names: names["read_sensors"]()
    """)
    assert ended.split()[-1] == "ran"
