"""The board's reports, from 32-bit MicroPython, as the plotter and the monitor read them."""

import ast
import re
import subprocess
from dataclasses import replace
from decimal import Decimal

import pytest

from helihubot.board.link import Health
from helihubot.export.modules import model_files, runtime_files
from helihubot.export.sources import linked
from helihubot.monitor.events import Break, Printed, Reading
from helihubot.monitor.sources.listener import LineSorter
from tests.host.monitor.support import nearest_model, shaking_model
from tests.models import as_floats, fixed_rows, made_up_model, reference_answers

AWKWARD = ("front left", "a,b:c", "Höhe", "=1+1", "2", "1e3", "50%25", "[b]\x1b\n", "距離", "×'\"")


def install(board, model):
    board.put(runtime_files() | model_files(model))


def reports(board, model, rows, interval_ms=0):
    """The lines that the board prints, and what `classify` returned."""
    install(board, model)
    *lines, returned = board.run(f"""
        import perceptron
        reporter = perceptron.reporter(perceptron.load(), {interval_ms})
        print([reporter.classify(row) for row in {rows}])
    """).split("\n")[:-1]
    return lines, returned


def as_monitor_reads(lines):
    events = LineSorter(Health()).sort([*map(Printed, lines), Break()])
    return [event for event in events if isinstance(event, Reading)]


def as_plotter_reads(line):
    """The Arduino Serial Plotter splits at commas, spaces and tabs, then at the colon."""
    pairs = [field.split(":") for field in re.split(r"[, \t]+", line)]
    return {name: float(value) for name, value in pairs}


@pytest.mark.parametrize("classes", [2, 4])
def test_reports_carry_the_reference_answers(steady_m0, classes):
    model = made_up_model(sensors=3, classes=classes, units=4, min_margin=0.3)
    rows = fixed_rows(model, 60, strays=0.2)
    lines, returned = reports(steady_m0, model, as_floats(model, rows))
    expected = reference_answers(model, rows)
    assert returned == str([(*model.labels, None)[index] for index, _ in expected])
    for reading, row, (index, z) in zip(as_monitor_reads(lines), rows, expected, strict=True):
        strays = [s.name for s, v in zip(model.sensors, row, strict=True) if not 0 < v <= s.high]
        assert reading.values == pytest.approx([value / 1000 for value in row])
        assert reading.answer.classes == model.labels
        assert reading.answer.label == (*model.labels, "unknown")[index]
        assert reading.answer.scores == (() if strays else tuple(z))
        assert reading.answer.outside == (strays[0] if strays else None)
        assert reading.board_us >= 0


def test_any_name_reaches_plotter_and_monitor(steady_m0):
    model = nearest_model(AWKWARD, AWKWARD)
    (line,), _ = reports(steady_m0, model, [[0.25 * j for j in range(1, 11)]])
    series = as_plotter_reads(line)
    assert list(series.values())[:20] == [0.25 * j for j in range(1, 11)] + [*range(175, -75, -25)]
    assert "Höhe" in series
    (reading,) = as_monitor_reads([line])
    assert reading.sensors == reading.answer.classes == AWKWARD


def test_missing_and_boolean_readings(steady_m0):
    lines, returned = reports(steady_m0, nearest_model(), [[True, 2, 3], [1, None, 3]])
    assert [line.split(",")[:2] for line in lines] == [
        ["left:1.00", "front:2.00"],
        ["left:1", "front:None"],
    ]
    assert returned == "['port', None]"
    assert as_monitor_reads(lines)[1].answer.outside == "front"


def test_a_window_is_fed_once_and_its_answer_stands_until_the_next(steady_m0):
    tilts = [1, 1, 1, 3, 1, 0, 1, 1, 1, 1]
    lines, returned = reports(steady_m0, shaking_model(), [[tilt] for tilt in tilts])
    assert returned == (
        "[PENDING, PENDING, PENDING, 'shaking', PENDING, None, PENDING, None, PENDING, 'still']"
    )
    answers = [reading.answer for reading in as_monitor_reads(lines)]
    assert [(answer.label, answer.scores, answer.outside) for answer in answers] == [
        *[("wait", (), None)] * 3,
        *[("shaking", (100,), None)] * 2,
        *[("unknown", (), "tilt")] * 4,
        ("still", (-100,), None),
    ]


def test_the_rate_is_limited_and_what_is_left_out_is_counted(m0):
    install(m0, shaking_model())
    *lines, took_ms = m0.run("""
        import perceptron, time
        reporter = perceptron.reporter(perceptron.load(), 100)
        began = time.ticks_ms()
        for _ in range(100):
            reporter.classify([1])
            time.sleep_ms(4)
        time.sleep_ms(100)
        reporter.classify([1])
        print(time.ticks_diff(time.ticks_ms(), began))
    """).splitlines()
    assert 3 <= len(lines) <= int(took_ms) // 100 + 1
    assert sum(1 + as_plotter_reads(line)["model.skipped"] for line in lines) == 101
    assert any(reading.skipped for reading in as_monitor_reads(lines))


def test_a_laptop_that_stops_reading_does_not_stall_the_robot(unix_micropython):
    install(unix_micropython, nearest_model())
    program = """import perceptron
reporter = perceptron.reporter(perceptron.load(), 0)
for _ in range(20000):
    reporter.classify([1, 2, 3])
open("done", "w").close()
"""
    unix_micropython.put({"main.py": program})
    command = [unix_micropython.executable, "main.py"]
    with subprocess.Popen(command, cwd=unix_micropython.folder, stdout=subprocess.PIPE) as robot:
        assert robot.wait(60) == 0
        printed = robot.stdout.read().count(b"\n")
    assert (unix_micropython.folder / "done").exists()
    assert 0 < printed < 20000


# The clock moves only by `Link.now`. Like an ESP32's, this stdout always claims room.
LINK = """
import perceptron, perceptron_outbox, perceptron_report
class Link:
    now = empty_at = 0
    def write(data, at=0, count=None):
        data = data[at : at + count] if count else data
        Chip.stdout.buffer.write(data)
        Link.empty_at = max(Link.empty_at, Link.now) + len(data) * {byte_us}
        Link.now = max(Link.now, Link.empty_at - 128 * {byte_us})
        return len(data)
perceptron_outbox.ticks_us = perceptron_report.ticks_us = lambda: Link.now
perceptron_report.ticks_ms = lambda: Link.now // 1000
class Chip:
    import sys
    stdout = sys.stdout
    class implementation: _machine = "Generic module with {chip}"
perceptron_outbox.sys = Chip
perceptron_outbox.usb_outbox().put = Link.write
reporter = perceptron.reporter(perceptron.load(), {interval_ms})
stalls = []
for _ in range(100):
    began = Link.now
    reporter.classify({row})
    stalls.append(Link.now - began)
    Link.now += 20_000
print("#", [stall for stall in stalls if stall])
"""


def over_link(board, byte_us, chip, interval_ms, window=None):
    model = made_up_model(24, 4, window=window)
    (row,) = as_floats(model, fixed_rows(model, 1, strays=0))
    install(board, model)
    program = LINK.format(byte_us=byte_us, chip=chip, interval_ms=interval_ms, row=row)
    sent, stalls = board.run(program).split("# ")
    lines = sent.split("\n")[:-1]
    assert [r.values for r in as_monitor_reads(lines)] == [pytest.approx(row)] * len(lines)
    return ast.literal_eval(stalls), lines


@pytest.mark.parametrize(("chip", "most_stalls"), [("ESP32", 0), ("ESP32S3", 2)])
def test_a_uart_behind_stdout_does_not_stall_the_robot(m0, chip, most_stalls):
    stalls, lines = over_link(m0, 87, chip, 100)
    assert len(stalls) <= most_stalls
    assert all(stall_us < 6000 for stall_us in stalls)
    assert len(lines) >= 19


def test_native_usb_is_not_throttled_and_gets_whole_packets(m0):
    stalls, lines = over_link(m0, 0, "ESP32S2", 0)
    assert (stalls, len(lines)) == ([], 100)
    assert {(len(line) + 2) % 64 for line in lines} == {0}


def test_what_a_slow_link_cannot_carry_is_counted_as_skipped(m0):
    stalls, lines = over_link(m0, 87, "ESP32", 0, window=(4, 2))
    counts = [1 + as_plotter_reads(line)["model.skipped"] for line in lines]
    assert not stalls
    assert len(lines) < 50
    assert 88 <= sum(counts) <= 100  # The last few still wait.


def test_fixed_point_is_spelled_as_decimal_does(each_processor):
    source = linked("from helihubot.shared.perceptron_line import fill_report", native=True)
    each_processor.put({"digits.py": source})
    values = [0, 1, -1, 10, -999, 1000, 10500, 32767, 32769, 99_999_999, -(2**30) + 1]
    cases = [(value, places) for value in values for places in (-22, -1, 0, 1, 3, 9, 10, 22)]
    printed = each_processor.run(f"""
        from array import array
        from digits import fill_report as fill
        line = bytearray(64)
        for value, places in {cases}:
            fixed, template = array("i", [value]), bytes([1, 32 + places, 0])
            print(line[: fill(line, template, fixed, fixed, fixed, 0)].decode())
    """)
    assert printed.split() == [f"{Decimal(v).scaleb(-p):f}" for v, p in cases]


def test_a_refused_reading_is_reported_as_it_was_given(steady_m0):
    model = made_up_model(sensors=2, classes=2)
    lines, _ = reports(steady_m0, model, [[1.5, 123456789], [-0.0000125, 2]])
    assert [r.values for r in as_monitor_reads(lines)] == [[1.5, 123456789], [-0.0000125, 2]]


def test_a_frozen_sensor_is_reported_with_no_stale_net_inputs(steady_m0):
    model = shaking_model()
    model = replace(model, sensors=(replace(model.sensors[0], max_run=3),))
    lines, _ = reports(
        steady_m0, model, [[tilt] for tilt in (1, 3, 1, 3, 2, 2, 2, 2, 2, 2, 1, 3, 1, 3)]
    )
    series = list(map(as_plotter_reads, lines))
    said = [(s["model.class"], s["model.outside"], s["model.z.shaking"]) for s in series]
    assert said[8:13] == [(-1, -1, 0)] * 5
    assert said[3] == said[13] == (1, -1, 100)
