import re
import socket
import time

import pytest

from helihubot.board import repl as repl_module
from helihubot.board.ports import Port
from helihubot.board.repl import PROMPT, RemoteError, Repl, exception_on
from helihubot.errors import BoardError

SLOW_CLEAN_UP = """
import time
try:
    while True:
        print("driving", time.ticks_us())
finally:
    time.sleep_ms(700)
    open("stopped", "w").close()
"""


@pytest.fixture
def impatient(monkeypatch):
    for name, seconds in [("CLEAN_UP_S", 0.2), ("_BOOT_S", 0.5), ("_QUICK_BOOT_S", 0.2)]:
        monkeypatch.setattr(repl_module, name, seconds)


def test_a_slow_clean_up_runs_to_its_end(m0):
    m0.put({"main.py": SLOW_CLEAN_UP})
    m0.restart()
    with Port(m0.port) as port:
        assert port.read(5)
        assert "stopped" in Repl(port).run("import os; print(os.listdir())")


def test_a_program_that_swallows_ctrl_c_once_is_stopped(m0, impatient):
    m0.put({"main.py": "try:\n while True: print(1)\nexcept: pass\nwhile True: print(2)"})
    m0.restart()
    with Port(m0.port) as port:
        assert port.read(5)
        assert Repl(port).run("print(6 * 7)").strip() == "42"


def test_a_boot_file_that_never_ends_is_stopped(m0, impatient):
    m0.run("with open('boot.py', 'w') as f: f.write('while True: pass')")
    with Port(m0.port) as port:
        repl = Repl(port, (notices := []).append)
        for _ in range(3):
            repl.soft_reset()
            assert repl.run("print(6 * 7)").strip() == "42"
    waiting, looping = notices
    assert "Waiting for the board's boot.py" in waiting and "does not end" in looping


@pytest.mark.parametrize(
    ("program", "shown"),
    [
        (
            "def read():\n raise OSError(5)\nprint('1,2')\nread()",
            r'  File "main.py", line 4, .*\n  File "main.py", line 2, in read\nOSError: .+',
        ),
        ("print('OSError, but no exception')", "None"),
    ],
)
def test_the_exception_that_ended_a_program_is_found(m0, program, shown):
    m0.put({"main.py": program})
    with Port(m0.port) as port:
        Repl(port).restart()
        while not port.recent.endswith(PROMPT):
            assert port.read(20)
        assert re.fullmatch(shown, str(exception_on(port)))


def test_a_half_typed_line_is_not_run(m0):
    with Port(m0.port) as port:
        port.write(b"open('typed', 'w').close()")
        time.sleep(0.2)
        assert Repl(port).run("import os; print(os.listdir())").strip() == "[]"


def test_an_exception_is_named_and_the_prompt_stays_usable(m0):
    with Port(m0.port) as port:
        repl = Repl(port)
        with pytest.raises(RemoteError, match="ZeroDivisionError"):
            repl.run("1 // 0")
        assert repl.run("print(1)").strip() == "1"


def test_firmware_without_raw_paste(microbit):
    with Port(microbit.port) as port:
        assert Repl(port).run("print(6 * 7)").strip() == "42"


def test_restart_starts_a_program_that_an_editor_left_stopped(m0):
    m0.put({"main.py": "print('first line')"})
    with Port(m0.port) as port:
        Repl(port)
        output = Repl(port).restart()
        while b"\n" not in output:
            output += port.read(5) or b"nothing\n"
    assert output.startswith(b"first line")


@pytest.mark.parametrize("output, message", [(b"", "is silent"), (b"1,2,3\n", "prints, but")])
def test_a_device_without_a_prompt_gets_its_message(output, message, monkeypatch, capsys):
    monkeypatch.setattr(repl_module, "_GIVE_UP_S", 0.3)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        Port(f"socket://127.0.0.1:{server.getsockname()[1]}") as port,
        server.accept()[0] as device,
    ):
        device.sendall(output)
        with pytest.raises(BoardError, match=message):
            Repl(port)
    assert capsys.readouterr().out == ""
