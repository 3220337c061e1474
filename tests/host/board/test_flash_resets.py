"""A flash finishes on a board that resets meanwhile, or that must be reset to listen at all."""

import pytest

from helihubot.board import repl
from helihubot.board.flash import calls
from helihubot.board.flash.flashing import flash
from helihubot.board.ports import Disconnected, Port
from tests.emulator.boards import CortexM0, CortexM0Fat
from tests.host.board.flash_support import NEW, OLD, answers, board_answers, flash_board
from tests.relay import Relay

# It drops its input, as the UART behind a USB bridge does.
LOOP = "import sys\nwhile True: sys.stdin.buffer.read(1)"
DEAF = (
    f"import micropython, time\ntime.sleep_ms(300)\nmicropython.kbd_intr(-1)\nprint('deaf')\n{LOOP}"
)


class Watched(Port):
    """Resets its board after each 11,000 bytes, which take a second at 115,200 baud."""

    def __init__(self, board, leaves_the_bus):
        super().__init__(board.port)
        self.board, self.leaves_the_bus = board, leaves_the_bus
        self.sent = self.resets = 0

    def write(self, data):
        self.sent += len(data)
        if self.sent // 11000 > self.resets:
            self.resets += 1
            self.board.press_reset()
            if self.leaves_the_bus:
                raise Disconnected("reset")
        super().write(data)


@pytest.mark.parametrize("kind, leaves_the_bus", [(CortexM0, True), (CortexM0Fat, False)])
def test_under_a_watchdog(kind, leaves_the_bus, start_board, monkeypatch):
    monkeypatch.setattr(calls, "_CALL_S", 2)
    monkeypatch.setattr(calls, "_TRIAL_S", 5)
    monkeypatch.setattr(repl, "_REPLY_S", 1.5)
    board = start_board(kind)
    board.put({"main.py": LOOP})
    board.restart()
    notices = []
    with Watched(board, leaves_the_bus) as port:
        flash(port, NEW, notify=notices.append)
    assert port.resets > 3 and len(notices) == 1
    assert board_answers(board) == answers(NEW)


@pytest.mark.parametrize("leaves_the_bus", [False, True])
def test_the_user_is_told_when_to_press_reset(leaves_the_bus, m0, monkeypatch):
    flash_board(m0, OLD)
    m0.put({"main.py": DEAF})
    with m0.terminal() as terminal:
        m0.press_reset()
        terminal.read_until(b"deaf")
    monkeypatch.setattr(repl, "_GIVE_UP_S", 1)
    notices = []

    def user(notice):
        notices.append(notice)
        m0.press_reset()
        if leaves_the_bus:
            relay.unplug(0.05)

    with Relay(m0.port) as relay, Port(relay.port) as port:
        flash(port, NEW, notify=user)
    assert "Press its reset button now" in notices[0]
    assert board_answers(m0) == answers(NEW)


CRASHING = """
import builtins, machine
real_import = __import__
def crashing(name, *rest):
    module = real_import(name, *rest)
    return machine.reset() if name.endswith("model_viper") else module
builtins.__import__ = crashing
"""


def test_native_code_that_crashes_the_board_is_left_out_and_the_cable_not_blamed(m0, monkeypatch):
    monkeypatch.setattr(calls, "_TRIAL_S", 4)
    monkeypatch.setattr(calls, "_ATTEMPTS", 2)
    m0.put({"boot.py": CRASHING})
    notices = []
    assert flash_board(m0, NEW, notify=notices.append).kernel == "bytecode"
    assert "No native code, since the board crashes" in notices[-1]
    assert board_answers(m0) == answers(NEW)
