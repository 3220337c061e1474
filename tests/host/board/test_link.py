import socket
import time

import pytest

from helihubot.board.link import Link
from helihubot.board.ports import Port
from helihubot.errors import BoardError
from helihubot.export.modules import model_files
from tests.models import as_text, fixed_rows, install, made_up_model, reference_lines
from tests.relay import Relay

PLAIN = made_up_model(4, 3, units=2)
WIDE = made_up_model(24, 4)
WINDOWED = made_up_model(2, 3, window=(12, 5))
RESET = b"\r\x03\x03\x02\x04"


def check_answers(port, model, count, faults=None, **options):
    """Classify `count` readings, and call faults[n] after answer n. Return the link's health."""
    rows = fixed_rows(model, count, strays=0.01)
    got = []
    with Port(port) as opened:
        link = Link(opened, model.checksum, **options)
        for label, scores, *_ in link.classify((as_text(model, row) for row in rows), scores=True):
            got.append(",".join([label, *map(str, scores)]))
            (faults or {}).get(len(got), lambda: None)()
    assert got == reference_lines(model, rows, scores=True)
    return link.health


@pytest.mark.parametrize("model", [PLAIN, WINDOWED], ids=["plain", "windowed"])
def test_damaged_lines_are_sent_again_and_counted_once(m0, model):
    install(m0, model)
    with Relay(m0.port, damage=0.02) as relay:
        health = check_answers(relay.port, model, 1500)
    assert min(relay.to_board.damaged, relay.to_laptop.damaged, health.resends) > 15


def test_a_long_run_with_one_percent_damage_on_the_newest_micropython(unix_micropython):
    install(unix_micropython, WINDOWED)
    with Relay(unix_micropython.port, damage=0.01) as relay:
        check_answers(relay.port, WINDOWED, 20_000)
    assert relay.to_board.damaged + relay.to_laptop.damaged > 300


@pytest.mark.parametrize("model", [PLAIN, WINDOWED], ids=["plain", "windowed"])
def test_a_stray_ctrl_c_a_reset_and_a_pulled_cable_lose_nothing(m0, model):
    install(m0, model)
    notices = []
    with Relay(m0.port) as relay:
        faults = {
            7: lambda: relay.inject(b"\x03"),
            203: lambda: relay.inject(RESET),
            400: lambda: relay.unplug(0.7),
            600: lambda: relay.inject(b"\r\x03\x03import machine;machine.reset()\r"),
        }
        health = check_answers(relay.port, model, 900, faults, on_notice=notices.append)
    assert health.restarts >= 2
    assert any("come back" in notice for notice in notices)


def test_a_plain_reading_from_elsewhere_does_not_shift_the_window(m0):
    install(m0, WINDOWED)
    with Relay(m0.port) as relay:
        health = check_answers(relay.port, WINDOWED, 200, {50: lambda: relay.inject(b"\n1,1\n")})
    assert health.restarts == 1


@pytest.mark.parametrize("size", [255, 64])
def test_a_receiver_that_drops_the_excess_loses_nothing(m0, size):
    install(m0, WIDE)
    with Relay(m0.port, receiver_bytes=size) as relay:
        health = check_answers(relay.port, WIDE, 100)
    assert (relay.overrun == 0) == (size == 255)
    assert health.errors < 12  # It settles on a pace.


def test_a_board_that_states_its_buffer_is_never_overrun(m0):
    install(m0, WIDE, serve=False)
    m0.put({"main.py": "import perceptron\nperceptron.serve(rx_bytes=64)"})
    m0.restart()
    time.sleep(1)
    with Relay(m0.port, receiver_bytes=64) as relay:
        check_answers(relay.port, WIDE, 40)
    assert relay.overrun == 0


def test_the_most_sensors_with_the_longest_numbers(m0):
    model = made_up_model(256, 2, wild=True)
    install(m0, model)
    check_answers(m0.port, model, 5)


def test_each_take_starts_with_an_empty_window(m0):
    install(m0, WINDOWED)
    rows = fixed_rows(WINDOWED, 60)
    lines = [as_text(WINDOWED, row) for row in rows]
    with Relay(m0.port, damage=0.05) as relay, Port(relay.port) as port:
        answers = list(Link(port).classify(lines, takes=[0] * 29 + [1] + [2] * 30))
    takes = rows[:29], rows[29:30], rows[30:]
    assert [a.label for a in answers] == [x for t in takes for x in reference_lines(WINDOWED, t)]


def test_a_users_program_is_stopped_with_its_clean_up_and_not_restarted(m0):
    install(m0, PLAIN, serve=False)
    program = """
import time
try:
    while True:
        print("driving")
        time.sleep_ms(50)
finally:
    time.sleep_ms(300)
    print("motors off")
"""
    m0.put({"main.py": program})
    m0.restart()
    heard, notices = [], []
    check_answers(m0.port, PLAIN, 10, on_text=heard.append, on_notice=notices.append)
    assert "driving" not in heard[heard.index("motors off") :]
    assert "stopped" in notices[0]


@pytest.mark.parametrize("chore", ["time.sleep_ms(700)", "print('.', end='')"])
def test_a_robot_that_polls_between_chores_is_left_running(unix_micropython, chore):
    install(unix_micropython, PLAIN)
    loop = f"import perceptron, time\ns = perceptron.server()\nwhile True: s.poll(); {chore}"
    unix_micropython.put({"main.py": loop})
    assert check_answers(unix_micropython.port, PLAIN, 20).errors <= 1


@pytest.mark.parametrize("state", [b"", b"\x01", b"half a li", b"if True:\r"])
def test_a_board_left_at_the_repl_is_started(m0, state):
    install(m0, PLAIN, serve=False)
    with m0.terminal() as terminal:
        terminal.write(state)
        time.sleep(0.1)
    check_answers(m0.port, PLAIN, 3)


def test_another_model_is_noticed(m0):
    install(m0, WIDE)
    with pytest.raises(BoardError, match="different model"):
        check_answers(m0.port, PLAIN, 1)


def test_a_model_that_changes_in_mid_stream_is_noticed(m0):
    install(m0, PLAIN)
    m0.put({"other.py": model_files(made_up_model(4, 3, seed=1))["perceptron_model.py"]})
    m0.restart()
    swap = b"\r\x03\x03import os;os.rename('other.py','perceptron_model.py')\r\x04"
    with Relay(m0.port) as relay, Port(relay.port) as port:
        link = Link(port)
        relay.inject(swap[:3])
        time.sleep(0.3)
        relay.inject(swap[3:])
        time.sleep(0.5)
        with pytest.raises(BoardError, match="different model"):
            list(link.classify(["1,1,1,1"]))


def test_an_empty_board_is_told_from_a_silent_one(m0):
    with pytest.raises(BoardError, match=r"no model.*flash"):
        check_answers(m0.port, PLAIN, 1)


def test_a_silent_board_gets_its_own_message():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(BoardError, match=r"silent.*Thonny"):
            check_answers(port, PLAIN, 1)


def test_a_board_that_only_prints_gets_its_own_message(unix_micropython):
    unix_micropython.put({"main.py": "import time\nwhile 1: print('T=21'); time.sleep(0.01)"})
    with pytest.raises(BoardError, match=r"prints, but.*T=21"):
        check_answers(unix_micropython.port, PLAIN, 1)


def test_a_cable_that_stays_out_ends_in_a_message(unix_micropython, monkeypatch):
    monkeypatch.setattr("helihubot.board.channel._REPLUG_S", 1)
    install(unix_micropython, PLAIN)
    with Relay(unix_micropython.port) as relay, pytest.raises(BoardError, match="disconnected"):
        check_answers(relay.port, PLAIN, 10_000, {5: lambda: relay.unplug(600)})


def test_the_exception_of_a_program_that_serves_is_shown(m0):
    install(m0, PLAIN, serve=False)
    m0.put({"main.py": "import sys\nsys.stdin.read(1)\nraise OSError('loose wire')"})
    m0.restart()
    notices = []
    check_answers(m0.port, PLAIN, 3, on_notice=notices.append)
    assert "line 3" in notices[0] and notices[0].endswith("OSError: loose wire")


def test_a_server_that_does_not_start_is_reported_with_its_exception(m0):
    m0.put({"perceptron.py": "def serve():\n raise MemoryError('full')"})
    with pytest.raises(BoardError, match=r"(?s)does not start.*flash MODEL.*MemoryError: full"):
        check_answers(m0.port, PLAIN, 1)
