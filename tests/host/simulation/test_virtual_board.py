"""`helihubot simulate`. The clients here are bare sockets."""

import contextlib
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.host.monitor.support import eventually, saved
from tests.models import as_text, fixed_rows, made_up_model, reference_lines
from tests.support import COMMAND, cli

MODEL = made_up_model(units=8, labels=["Tür", "a,b", "wall"])


@pytest.fixture(params=["CPython", "MicroPython"])
def runtime(request, tmp_path):
    """The runtime's name, and a PATH that leads to it."""
    if request.param == "CPython":
        return "CPython", tmp_path
    return "MicroPython", Path(request.getfixturevalue("unix_micropython").executable).parent


@contextlib.contextmanager
def simulate(folder, path):
    (folder / "tmp").mkdir()
    environment = {**os.environ, "PATH": str(path), "TMPDIR": str(folder / "tmp")}
    environment.pop("PYTHONUNBUFFERED", None)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*COMMAND, "simulate", saved(MODEL, folder)]
    with subprocess.Popen(command, env=environment, **streams) as board:
        try:
            found = re.fullmatch(r"socket://(127\.0\.0\.1):(\d+)\n", board.stdout.readline())
            yield board, (found[1], int(found[2]))
        finally:
            board.terminate()


def test_one_client_after_another_gets_the_reference_answers(runtime, tmp_path):
    name, path = runtime
    rows = fixed_rows(MODEL, 200)
    with simulate(tmp_path, path) as (board, address):
        assert f"on {name}" in board.stderr.readline()
        with socket.create_connection(address) as rude:
            rude.sendall(b"1,2,3,4\n" * 1000 + b"1,2")
        for _ in range(2):
            with socket.create_connection(address, 30) as client:
                client.sendall("".join(f"?{as_text(MODEL, row)}\n" for row in rows).encode())
                client.shutdown(socket.SHUT_WR)
                answers = client.makefile(encoding="utf-8").read().splitlines()
            assert answers == reference_lines(MODEL, rows, scores=True)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_is_left_behind(runtime, tmp_path, how):
    with (
        simulate(tmp_path, runtime[1]) as (board, address),
        socket.create_connection(address, 30) as client,
    ):
        client.sendall(b"hello\n")
        assert client.recv(5) == b"ready"
        (child,) = subprocess.check_output(["pgrep", "-P", str(board.pid)], text=True).split()
        board.send_signal(how)
        status = board.wait(30)
        eventually(lambda: not alive(child))
    if how != signal.SIGKILL:
        assert status == 0
        assert not list((tmp_path / "tmp").iterdir())


def test_a_broken_runtime_is_named(tmp_path):
    (tmp_path / "micropython").write_bytes(b"\0")
    (tmp_path / "micropython").chmod(0o755)
    environment = {**os.environ, "PATH": str(tmp_path)}
    result = cli("simulate", saved(MODEL, tmp_path), env=environment, status=1)
    assert str(tmp_path / "micropython") in result.stderr and not result.stdout


def test_a_missing_model_prints_no_port(tmp_path):
    assert cli("simulate", tmp_path / "none.json", status=1).stdout == ""
