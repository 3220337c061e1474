"""The command with its output in a pipe, listening to a device."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from helihubot.board.ports import Port
from helihubot.monitor.events import Reading
from helihubot.monitor.sources.listener import Listening
from tests.host.monitor.support import (
    Device,
    eventually,
    nearest_model,
    rows_of,
    saved,
    shaking_model,
)
from tests.models import as_text, fixed_rows, made_up_model, reference_lines
from tests.support import COMMAND, cli


class Monitor:
    def __init__(self, folder, *options):
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("w") as stdout, self._err.open("w") as stderr:
            command = [*COMMAND, "monitor", *map(str, options)]
            self.process = subprocess.Popen(command, stdout=stdout, stderr=stderr, cwd=folder)

    def lines(self, count):
        eventually(lambda: self._out.read_text().count("\n") >= count)
        return self._out.read_text().splitlines()

    @property
    def messages(self):
        return self._err.read_text()

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        assert self.process.wait(30) == 0, self.messages


@pytest.fixture
def device():
    with Device() as device:
        yield device


@pytest.fixture
def watch(device, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*options):
            monitor = Monitor(tmp_path, "--port", device.port, *options)
            stack.enter_context(monitor.process)
            stack.callback(monitor.process.kill)
            device.accept()
            return monitor

        yield start


def test_it_only_listens_and_keeps_text_apart(device, watch):
    monitor = watch("--names", "a,b")
    device.print("1,2", "Traceback (most recent call last):", "\x1b]0;title\x07", "3,4", "5,6")
    assert monitor.lines(3) == ["a=1 b=2", "a=3 b=4", "a=5 b=6"]
    monitor.stop()
    assert monitor.messages == "Traceback (most recent call last):\n\\x1b]0;title\\x07\n"
    assert device.received() == b""


def test_a_boards_backlog_is_not_shown(device):
    with Port(device.port) as port:
        device.accept()
        device.print(*["9,9"] * 15)
        source, events = Listening(port), []
        with source:
            device.print(*["1,2"] * 3)
            eventually(lambda: events.extend(source.take(99)) or events)
    assert [event.cells for event in events if isinstance(event, Reading)] == [("1", "2")] * 3


@pytest.mark.parametrize("window", [None, (8, 3)])
def test_the_log_holds_the_reference_answers(device, watch, tmp_path, window):
    model = made_up_model(units=6, window=window)
    rows = fixed_rows(model, 300, strays=0.02)
    monitor = watch("--model", saved(model, tmp_path), "--log", "log.csv")
    device.print(*(as_text(model, row) for row in rows[:100]))
    device.print("a message in between", *(as_text(model, row) for row in rows[100:]))
    printed = monitor.lines(300)
    monitor.stop()
    assert [line.split()[5] for line in printed] == reference_lines(model, rows)
    logged = rows_of(tmp_path / "log.csv")
    assert [
        ",".join([row["model.answer"], *(row[f"model.z.{name}"] or "0" for name in model.labels)])
        for row in logged
    ] == reference_lines(model, rows, scores=True)
    assert [",".join(row[name] for name in model.sensor_names) for row in logged] == [
        as_text(model, row) for row in rows
    ]


def test_named_readings_are_matched_and_the_sensor_out_of_range_is_named(device, watch, tmp_path):
    monitor = watch("--model", saved(nearest_model(), tmp_path))
    device.print(*(f"right:{r},volts:7,front:{f},left:3" for r, f in [(1, 2), (1, 0), (None, 2)]))
    assert [line.partition(" -> ")[2] for line in monitor.lines(3)] == [
        "starboard",
        "unknown (front is out of range)",
        "unknown (right has no reading)",
    ]


def test_a_sensor_may_be_dead_from_the_first_line(device, watch, tmp_path):
    monitor = watch("--model", saved(nearest_model(), tmp_path), "--log", "log.csv")
    device.print(*["1,None,3"] * 3, "1,2,3")
    dead = "left=1 front=nan right=3 -> unknown (front has no reading)"
    assert monitor.lines(4) == [dead] * 3 + ["left=1 front=2 right=3 -> port"]
    assert [row["front"] for row in rows_of(tmp_path / "log.csv")] == ["nan"] * 3 + ["2"]


def test_unused_sensors_are_named_and_a_stated_range_is_explained(device, watch, tmp_path):
    model = nearest_model()
    rear = replace(model.sensors[0], name="rear", stated=True)
    monitor = watch("--model", saved(replace(model, sensors=(*model.sensors, rear)), tmp_path))
    device.print(*["1,2,3,0"] * 3)
    assert monitor.lines(3)[0].endswith("unknown (rear is out of range)")
    assert monitor.messages == "The model does not use rear.\n"


def test_a_frozen_sensor_is_not_blamed_on_an_old_refusal(device, watch, tmp_path):
    monitor = watch("--model", saved(shaking_model(max_row_run=3), tmp_path))
    device.print(0, 1, 2, 1, 2, 3, 3, 3, 3)
    printed = monitor.lines(9)
    assert printed[3] == "tilt=1 -> unknown (tilt is out of range)"
    assert printed[8] == "tilt=3 -> unknown (a sensor is frozen)"


def test_other_sensors_than_the_models_are_not_classified(device, watch, tmp_path):
    monitor = watch("--model", saved(nearest_model(), tmp_path))
    device.print(*["left:1,front:2,rear:3"] * 3)
    assert monitor.lines(3) == ["left=1 front=2 rear=3"] * 3
    assert monitor.messages.count("the model takes 3 sensors (left, front, right)") == 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_loses_no_reading(device, watch, tmp_path, how):
    monitor = watch("--model", saved(nearest_model(), tmp_path), "--log", "log.csv")
    device.print(*(f"1,2,{number}" for number in range(20_000)))
    monitor.lines(1)
    monitor.stop(how)
    assert [int(row["right"]) for row in rows_of(tmp_path / "log.csv")] == list(range(20_000))


def test_a_closed_pipe_loses_no_reading(device, tmp_path):
    command = [*COMMAND, "monitor", "--port", device.port, "--log", tmp_path / "log.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as monitor:
        monitor.stdout.close()
        device.accept()
        device.print(*(f"1,{number}" for number in range(5000)))
        assert monitor.wait(30) == 0
    assert len(rows_of(tmp_path / "log.csv")) == 5000


def test_it_reconnects_and_no_window_spans_the_gap(device, watch, tmp_path):
    monitor = watch("--model", saved(shaking_model(), tmp_path), "--log", "log.csv")
    device.print(1, 1, 1)
    device.connection.sendall(b"3.")
    monitor.lines(3)
    device.unplug()
    device.accept()
    device.print(3, 3, 3, 3)
    assert monitor.lines(7) == ["tilt=1 -> wait"] * 3 + ["tilt=3 -> wait"] * 3 + ["tilt=3 -> still"]
    assert "was disconnected" in monitor.messages
    assert "".join(row["take"] for row in rows_of(tmp_path / "log.csv")) == "1112222"


def test_a_wrong_rate_is_reported(device, watch, tmp_path):
    monitor = watch("--model", saved(shaking_model(rate_hz=200.0), tmp_path))

    def warned():
        device.print(1)
        time.sleep(0.04)
        return "trained at 200 Hz" in monitor.messages

    eventually(warned)


def test_reports_fill_no_window(device, watch, tmp_path):
    monitor = watch("--model", saved(shaking_model(), tmp_path))
    fields = "model.threshold.up:0,model.z.down:5,model.class:1,model.outside:-1,model.us:9"
    device.print(*[f"tilt:1,{fields}"] * 6)
    assert monitor.lines(6) == ["tilt=1 -> down"] * 6
    assert "the board's own answers" in monitor.messages


def test_a_new_model_is_tried_on_the_reports_of_an_old_one(device, watch, tmp_path):
    monitor = watch("--model", saved(nearest_model(), tmp_path))
    fields = "model.threshold.up:0,model.z.down:5,model.class:1,model.outside:-1,model.us:9"
    device.print(*[f"left:1,front:2,right:3,{fields}"] * 3)
    assert monitor.lines(3) == ["left=1 front=2 right=3 -> port"] * 3
    assert "not the board's own" in monitor.messages


def test_the_log_is_appended_to_and_never_mixes_columns(device, watch, tmp_path):
    for line in ("a:1,b:2", "c:3", "b:5,a:4"):
        monitor = watch("--log", "log.csv")
        device.print(*[line] * 3)
        monitor.lines(3)
        monitor.stop()
    assert [row["a"] + row["b"] for row in rows_of(tmp_path / "log.csv")] == ["12"] * 3 + ["45"] * 3
    assert [row["c"] for row in rows_of(tmp_path / "log.2.csv")] == ["3"] * 3


def test_a_log_teaches_nothing(device, watch, tmp_path):
    model = saved(nearest_model(), tmp_path)
    monitor = watch("--model", model, "--log", "log.csv")
    device.print(*(f"{1 + n % 3},{1.5 + n % 7 / 9},{1 + n % 11 / 7}" for n in range(90)))
    monitor.lines(90)
    monitor.stop()
    log = tmp_path / "log.csv"
    assert "label" in cli("train", log, "-o", tmp_path / "new.json", status=1).stderr
    found = json.loads(cli("inspect", log, "--label-from", "file", "--json").stdout)
    assert [sensor["name"] for sensor in found["sensors"]] == ["left", "front", "right"]


def test_a_file_of_another_kind_is_left_alone(tmp_path, device):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    result = cli("monitor", "--port", device.port, "--log", tmp_path / "data.csv", status=1)
    assert "not a recording" in result.stderr
    assert (tmp_path / "data.csv").read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("wall", "--log data/x.csv"),
        ("", "--log data/x.csv -o data/x.csv"),
        ("", "--log data/x.csv --source data/x.csv"),
        ("", "--log data/x.csv --source data"),
        ("wall", "-o link.csv --source data/x.csv"),
    ],
)
def test_neither_takes_nor_the_source_are_written_to(tmp_path, device, label, options, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "data/x.csv").parent.mkdir()
    path.write_text(text := f"timestamp,take,a,label\n2026-01-01 10:00:00.000,1,5,{label}\n")
    (tmp_path / "link.csv").hardlink_to(path)
    result = cli("monitor", "--port", device.port, *options.split(), status=1)
    assert "Name another file" in result.stderr
    assert path.read_text() == text


def test_a_missing_model_is_an_error(tmp_path, device):
    result = cli("monitor", "--port", device.port, "--model", tmp_path / "none.json", status=1)
    assert "none.json" in result.stderr


@pytest.mark.parametrize(
    "options",
    [["--axis", "3:1"], ["--rate", "5"], ["--names", "a,a"]],
)
def test_wrong_usage(options, device):
    assert "error" in cli("monitor", "--port", device.port, *options, status=2).stderr


def test_the_port_is_opened_before_anything_heavy_is_imported(tmp_path):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "monitor", "--model", "m.json"]
    result = subprocess.run([*command, "--port", tmp_path / "none"], capture_output=True, text=True)
    assert "does not exist" in result.stderr
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported & {"numpy", "polars", "rich", "textual"}
