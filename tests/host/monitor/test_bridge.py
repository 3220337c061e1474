"""Feeding a board from a recording or a second device."""

import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

import helihubot
from helihubot.board.flash.flashing import flash
from helihubot.board.ports import Port
from helihubot.data.table import Table
from helihubot.monitor.classifier import LaptopClassifier
from helihubot.monitor.events import Reading
from helihubot.monitor.log import Log
from helihubot.monitor.session import Session
from helihubot.monitor.sources.bridge import Bridge, played
from helihubot.simulation.virtual_board import VirtualBoard
from tests.firmware.test_report import as_monitor_reads, reports
from tests.host.monitor.support import (
    Device,
    eventually,
    nearest_model,
    rows_of,
    saved,
    shaking_model,
)
from tests.models import as_floats, as_text, fixed_rows, made_up_model, reference_lines
from tests.relay import Relay
from tests.support import COMMAND, cli


def answers(output):
    return [line.partition(" -> ")[2] for line in output.splitlines()]


@pytest.mark.parametrize("window", [None, (8, 3)])
def test_the_cortex_m0_answers_a_recording(m0, tmp_path, window):
    model = made_up_model(units=6, window=window)
    rows = fixed_rows(model, 150, strays=0.03)
    source, log = tmp_path / "drive.csv", tmp_path / "log.csv"
    source.write_text("".join(as_text(model, row) + "\n" for row in rows))
    with Port(m0.port) as port:
        flash(port, model)
    cli("monitor", "--port", m0.port, "--source", source, "--rate", 1000, "--log", log)
    assert [
        ",".join([row["model.answer"], *(row[f"model.z.{name}"] or "0" for name in model.labels)])
        for row in rows_of(log)
    ] == reference_lines(model, rows, scores=True)


def test_estimates_are_logged_alike_from_reports_the_server_and_the_laptop(m0, tmp_path):
    X = np.random.default_rng(0).integers(100, 900, (200, 2))
    model = helihubot.train(X, (X[:, 0] - X[:, 1]) / 100, estimate=True, units=0)
    rows, source = [[200, 700], [500, 500], [None, 500], [800, 300]], tmp_path / "drive.csv"
    source.write_text("".join(f"{a},{b}\n" for a, b in rows))
    with Port(m0.port) as port:
        flash(port, model)
    cli("monitor", "--port", m0.port, "--source", source, "--log", tmp_path / "served.csv")
    reported = as_monitor_reads(reports(m0, model, rows)[0])
    for name, events in {"log": reported, "laptop": LaptopClassifier(model)(reported)}.items():
        with closing(Log(tmp_path / f"{name}.csv")) as log:
            assert not [*log.write(events)]
    for name in ("log", "laptop", "served"):
        logged = rows_of(tmp_path / f"{name}.csv")
        numbers = [float(row[f"model.y.{model.output_names[0]}"]) for row in logged]
        assert numbers == pytest.approx([-5, 0, np.nan, 5], abs=0.02, nan_ok=True)
        assert logged[2]["model.answer"] == "unknown"


def test_a_recording_keeps_its_pace_and_its_takes(tmp_path):
    source, log = tmp_path / "drive.csv", tmp_path / "log.csv"
    moments = ["00:00.0", "00:00.1", "00:01.3", "30:00.0", "30:00.1", "30:00.2", "30:00.3"]
    rows = (f"2024-05-01 12:{at},{1 + (n > 2)},{1 + n % 2},x\n" for n, at in enumerate(moments))
    source.write_text("timestamp,take,tilt,label\n" + "".join(rows))
    with VirtualBoard(shaking_model()) as board:
        result = cli("monitor", "--port", board.port, "--source", source, "--log", log, timeout=60)
    assert answers(result.stdout) == ["wait"] * 6 + ["shaking"]
    times = [datetime.fromisoformat(row["timestamp"]) for row in rows_of(log)]
    assert (times[2] - times[0]).total_seconds() >= 1.25


def test_a_second_device_is_bridged_by_name(tmp_path):
    model = nearest_model()
    with VirtualBoard(model) as board, Device() as device:
        options = ["--port", board.port, "--source", device.port]
        with subprocess.Popen([*COMMAND, "monitor", *options], stdout=subprocess.PIPE) as monitor:
            try:
                device.accept()
                device.print(*(f"right:{right},front:2,left:3" for right in (1, 4, 9)))
                lines = [monitor.stdout.readline().decode() for _ in range(3)]
            finally:
                monitor.terminate()
    assert lines == [
        "left=3 front=2 right=1 -> starboard\n",
        "left=3 front=2 right=4 -> bow\n",
        "left=3 front=2 right=9 -> unknown (right is out of range)\n",
    ]
    assert monitor.returncode == 0


def test_the_boards_unused_sensors_are_named(tmp_path):
    (tmp_path / "drive.csv").write_text("1,2,3,4\n")
    model = nearest_model()
    model = replace(model, sensors=(*model.sensors, replace(model.sensors[0], name="rear")))
    with VirtualBoard(model) as board:
        result = cli("monitor", "--port", board.port, "--source", tmp_path / "drive.csv")
    assert "does not use rear." in result.stderr


def test_another_model_on_the_board_is_noticed(tmp_path):
    (tmp_path / "drive.csv").write_text("1,2,3\n")
    options = ["--source", tmp_path / "drive.csv", "--model", saved(shaking_model(), tmp_path)]
    with VirtualBoard(nearest_model()) as board:
        assert "different model" in cli("monitor", "--port", board.port, *options, status=1).stderr


def test_a_mistyped_source_leaves_the_robot_alone(tmp_path):
    options = ["--port", tmp_path / "never-opened", "--source", tmp_path / "no.csv"]
    assert "no.csv" in cli("monitor", *options, status=1).stderr


def test_no_answer_is_lost_to_a_noisy_cable_that_is_also_pulled(m0, tmp_path):
    model = made_up_model(window=(8, 3))
    rows = fixed_rows(model, 200, strays=0)
    table = Table(
        np.array(as_floats(model, rows)), model.sensor_names, (), *np.zeros((2, 200), int)
    )
    events = []
    with Port(m0.port) as port:
        flash(port, model)
    with Relay(m0.port, damage=0.02) as cable, Port(cable.port) as port:
        bridge = Bridge(port)
        bridge.feed = played(replace(table, times=None, rate_hz=200), bridge.board)
        with bridge:
            eventually(lambda: events.extend(bridge.take(10)) or len(events) > 50)
            cable.unplug(0.5)
            Session(bridge).run(events.extend)
    labels = [event.answer.label for event in events if isinstance(event, Reading)]
    assert labels == reference_lines(model, rows)
    assert bridge.health.errors and bridge.health.resends
