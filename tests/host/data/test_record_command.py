"""`helihubot record` against a socket, a pseudo-terminal and real MicroPython."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time

import numpy as np
import pytest

from helihubot.data.reading import read_table
from tests.support import COMMAND, cli

VALUES = [[n * 7 % 13, n * 5 % 11] for n in range(50)]
PRINTED = b"".join(b"%d,%d\r\n" % (a, b) for a, b in VALUES)
PROGRAM = """
import time
n = 0
print("front,count")
while True:
    n += 1
    print(1000 + n * 7 % 13, n, sep=",")
    time.sleep_ms(10)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "takes.csv"


@contextlib.contextmanager
def recorder(path, port, *options):
    label = () if "--estimate" in options else ("--label", "wall")
    command = [*COMMAND, "record", "-o", path, *label, "--port", port, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert "Listening" in process.stderr.readline()
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def recorder_on_socket(path, *options):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with recorder(path, port, *options) as process, server.accept()[0] as board:
            yield process, board


def wait_for_rows(path, rows):
    deadline = time.monotonic() + 20
    while not path.exists() or path.read_bytes().count(b"\n") <= rows:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored(path):
    with open(path) as file:
        return [[float(cell) for cell in line.split(",")[2:-1]] for line in list(file)[1:]]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_way_of_stopping_loses_a_row_or_stores_a_piece(path, stop):
    with recorder_on_socket(path) as (process, board):
        board.sendall(b"12,3\r\n" + PRINTED + b"512,3")
        wait_for_rows(path, 50)
        process.send_signal(stop)
        assert process.wait() == (-stop if stop == signal.SIGKILL else 0)
        assert board.recv(100) == b""  # It never wrote to the board.
    assert stored(path) == VALUES


def test_a_disconnect_is_reported_and_keeps_the_rows(path):
    with recorder_on_socket(path) as (process, board):
        board.sendall(b"\n" + PRINTED + b"512,3")
        board.close()
        assert process.wait(10) == 1
        message = process.stderr.read()
    assert "disconnected" in message
    assert "50 rows" in message
    assert stored(path) == VALUES


def test_it_says_how_many_takes_each_class_has_and_which_sensor_was_dead(path):
    path.write_text("timestamp,take,a,b,label\n2026-01-01 10:00:00.000,1,5,6,floor\n")
    for takes in (1, 2):
        with recorder_on_socket(path, "--rows", "51") as (process, board):
            board.sendall(b"\n1,None\n" + PRINTED)
            message = process.stderr.read()
        assert f"floor 1, wall {takes}. Record at least 3" in message
        assert "training leaves out: b in 1." in message


def test_an_unplugged_terminal(path):
    board, device = os.openpty()
    with recorder(path, os.ttyname(device)) as process:
        os.close(device)
        os.write(board, b"\n" + PRINTED)
        wait_for_rows(path, 50)
        os.close(board)
        assert process.wait(10) == 1
        assert "disconnected" in process.stderr.read()
    assert stored(path) == VALUES


@pytest.mark.parametrize(
    ("sent", "advice"),
    [(b"", "--restart"), (b"\n\xf8\x80\xfe\n", "--baud"), (b"\nhello\n", "'hello'")],
)
def test_no_readings_is_a_failure_with_its_cause(path, sent, advice):
    with recorder_on_socket(path, "--seconds", "0.2") as (process, board):
        board.sendall(sent)
        assert process.wait(20) == 1
        assert advice in process.stderr.read()
    assert not path.exists()


@pytest.mark.parametrize("rows", [0, 20])
def test_the_exception_that_ends_the_program_is_shown(path, m0, rows):
    m0.put({"main.py": f"for n in range({rows}): print(n % 3, n % 7)\nraise OSError(5)\n"})
    options = "-o", path, "--port", m0.port, "--label", "a", "--restart"
    said = cli("record", *options, status=1).stderr
    assert 'File "main.py", line 2' in said and "OSError" in said
    assert len(stored(path)) == rows if rows else not path.exists()


def test_a_label_is_needed(path):
    assert "--label" in cli("record", "-o", path, status=2).stderr


def test_a_running_program_is_left_running(path, m0):
    m0.put({"main.py": PROGRAM})
    m0.restart()
    common = ("record", "-o", path, "--port", m0.port)
    cli(*common, "--label", "wall", "--rows", 40, "--names", "front,count")
    cli(*common, "--label", "floor", "--seconds", 0.5)
    front, count = np.array(stored(path)).T
    assert np.array_equal(front, 1000 + count * 7 % 13)
    assert (np.diff(count) > 0).all()
    assert np.count_nonzero(np.diff(count) != 1) == 1
    table = read_table([path])
    assert (table.sensors, table.classes) == (("front",), ("wall", "floor"))
    assert table.rate_hz > 0
    assert "floor" in cli("record", "-o", path, "--undo").stderr
    assert json.loads(cli("inspect", path, "--json").stdout)["labels"] == {"wall": 40}


@pytest.mark.parametrize("kind", ["m0", "microbit"])
def test_restart_starts_a_stopped_program(path, kind, request):
    board = request.getfixturevalue(kind)
    board.put({"main.py": PROGRAM})
    cli("record", "-o", path, "--port", board.port, "--label", "wall", "--rows", 20, "--restart")
    assert path.read_text().startswith("timestamp,take,front,count,label\n")
    assert stored(path) == [[1000 + n * 7 % 13, n] for n in range(1, 21)]


@pytest.mark.parametrize(("column", "status"), [("angle", 0), ("angel", 2)])
def test_a_printed_number_stands_in_for_the_label(path, column, status):
    options = ("--names", "front,angle", "--estimate", column, "--rows", "50")
    with recorder_on_socket(path, *options) as (process, board):
        board.sendall(b"\n" + PRINTED)
        assert process.wait(30) == status
        assert ("no column angel" in process.stderr.read()) == bool(status)
    assert stored(path) == VALUES
