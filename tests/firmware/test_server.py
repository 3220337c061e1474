"""The line protocol as a person or another microcontroller meets it."""

import ast
import json
import random
import subprocess
import time
from dataclasses import replace

import pytest

from helihubot.board.channel import frame, unframe
from helihubot.export.modules import runtime_files
from tests.emulator.boards import CortexM0, CortexM0Fat, UnixMicroPython
from tests.emulator.fixtures import start_or_skip
from tests.host.board.flash_support import flash_board
from tests.models import fixed_rows, install, made_up_model, reference_lines

UNNAMED = made_up_model(3, 3, labels=["wall", "Tür, links", "two\nlines"])


def with_names(*names):
    sensors = zip(UNNAMED.sensors, names, strict=True)
    return replace(UNNAMED, sensors=tuple(replace(sensor, name=name) for sensor, name in sensors))


MODEL = with_names("left", "right", "Höhe")
GOOD = b"0.512,3,4.25"
(SCORED,) = reference_lines(MODEL, [[512, 3000, 4250]], scores=True)
SCORED = SCORED.replace("\n", "\\x0a").encode()
ANSWER = SCORED.rsplit(b",", 3)[0]
POLLING = "import perceptron\nserver = perceptron.server()\nwhile True: server.poll()"


@pytest.fixture(
    scope="module",
    params=[(CortexM0, None), (CortexM0, POLLING), (CortexM0Fat, None), (UnixMicroPython, None)],
    ids=["viper", "polled", "bytecode", "unix"],
)
def terminal(request):
    kind, program = request.param
    with start_or_skip(kind) as board:
        install(board, MODEL)
        if program:
            board.put({"main.py": program})
        if kind is CortexM0:  # Or the plain code would pass in the place of the native.
            native = "print(perceptron.load().kernel, perceptron.server()._responder.is_native)"
            assert board.run(f"import perceptron; {native}", reset=True) == "viper True\n"
            board.restart()
        with board.terminal() as terminal:
            yield terminal


def ask(terminal, data):
    terminal.write(data)
    return terminal.read_until(b"\r\n")[:-2]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r", b"\n\n \n"])
@pytest.mark.parametrize(
    "text", [GOOD, b" .512\t+3 425e-2", b"0.51150000000000001, 3.0, 4.2504999999999999"]
)
def test_spellings_and_line_ends(terminal, text, ending):
    assert ask(terminal, text + ending) == ANSWER
    assert ask(terminal, b"?" + text + ending) == SCORED


@pytest.mark.parametrize(
    "text",
    [
        "0.512,3,4.25,",
        "0.512;3;4.25;",
        "0,512; 3; 4,25",
        "left:0.512,right:3,Höhe:4.25",
        "left: 0.512, right: 3, Höhe: 4.25, ",
        "left = 0.512  right = 3  Höhe = 4.25 ",
        "left:\t0.512\tright:\t3\tHöhe:\t4.25\t",
        "left=0,512;right=3;Höhe=4,25;",
        "right:3,Höhe:4.25,left:0.512",
        "ms:77,H%C3%B6he:4.25,Left:0.512,state:ok,RIGHT:3,spare:nan",
    ],
)
def test_what_a_sketch_prints_is_read_as_the_plain_line(terminal, text):
    for ending in (b"\r\n", b"\r", b"\n"):  # The second time, it is read in another way.
        assert ask(terminal, text.encode() + ending) == ANSWER
    assert ask(terminal, b"?" + text.encode() + b"\n") == SCORED
    assert unframe(ask(terminal, frame(0, b"?" + text.encode()))) == (0, SCORED)


@pytest.mark.parametrize(
    "spelling",
    [
        "{0};{1};{2}",
        "ms:123456789012,Höhe:{2},left:{0},right:{1},spare:-1",
        "Höhe = {2}  right = {1}  left = {0}",
        "N=7;right={1};left={0};Höhe={2};",
    ],
)
def test_a_run_of_lines_in_one_spelling_is_read_as_the_plain_lines(terminal, spelling):
    rows = fixed_rows(MODEL, 24, strays=0.1)
    expected = [line.replace("\n", "\\x0a").encode() for line in reference_lines(MODEL, rows)]
    lines = [spelling.format(*(f"{x / 1000:.3f}" for x in row)) for row in rows]
    lines[12:] = [line.replace(".", "," if ";" in line else ".") for line in lines[12:]]
    assert [ask(terminal, line.encode() + b"\n") for line in lines] == expected
    assert len(set(expected)) > 2
    assert b"error" in ask(terminal, lines[-1].replace("t", "x").encode() + b" 1\n")
    assert ask(terminal, spelling.format(1, "nan", 1).encode() + b"\n") == b"unknown"
    assert unframe(ask(terminal, frame(0, GOOD))) == (0, ANSWER)


@pytest.mark.parametrize(
    "text", ["None,3,4", "NaN,3,4", "1,-inf,4", "1;2;ovf", "left:1,right:None,Höhe:4"]
)
def test_a_missing_reading_is_unknown(terminal, text):
    assert ask(terminal, text.encode() + b"\n") == b"unknown"


@pytest.mark.parametrize(
    ("names", "line"),
    [
        (("x1", "x2", "x3"), b"c:0.512,b:3,a:4.25"),
        (("x1", "x2", "x3"), b"x2:3,x1:0.512,x3:4.25"),
        (("a", "A", "front left"), b"Front  left = 4.25 A = 3 a = 0.512"),
    ],
)
def test_names_are_matched_as_on_the_laptop(unix_micropython, names, line):
    install(unix_micropython, with_names(*names), serve=False)
    said = unix_micropython.run("import perceptron; perceptron.serve()", stdin=b"?%s\n" % line)
    assert said.encode() == SCORED + b"\n"


def test_plain_lines_load_no_code_for_others(m0):
    install(m0, MODEL)
    with m0.terminal() as terminal:
        assert ask(terminal, GOOD + b"\r\n") == ask(terminal, GOOD + b",\n") == ANSWER
    loaded = m0.run("import sys; print(list(sys.modules))")
    assert "perceptron_server" in loaded
    assert not any(name in loaded for name in ("requests", "spellings", "poller"))


def test_a_line_in_pieces(terminal):
    terminal.write(b"0.512,3,4.")
    time.sleep(0.3)
    assert ask(terminal, b"25\n") == ANSWER


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"1,2", b"too few values: expected 3, got 2"),
        (b"1,2,3,4", b"too many"),
        (b"1,,3", b"value 2 is empty"),
        (b"1,2,ERR", b"value 3 is not a number"),
        (b"Nope,2,3", b"value 1 is not a number"),
        (b"1,2,3,,", b"too many"),
        (b"0,5;3", b"too few values: expected 3, got 2"),
        (b"0,512\t3\t4,25", b"too many"),
        (b"1,200.5;3;4", b"one decimal mark"),
        (b"left:1,right:2", b"no value is named H\xc3\xb6he"),
        (b"a:1,b:2,c:3", b"no value is named left"),
        (b"left:1,left:2,right:2,H\xc3\xb6he:3", b"more than one value is named left"),
        (b"left:1,5,ms:7,right:2,H\xc3\xb6he:3", b"value 1 has a decimal comma"),
        (b"left:1,5 ms:7 right:2 H\xc3\xb6he:3", b"value 1 has a decimal comma"),
        (b"left:1,right:2,H\xc3\xb6he:3,5", b"too many"),
        (b"left:1 2,right:,H\xc3\xb6he:3", b"error"),
        (b"left:1,right:2,H\xc3\xb6he:", b"value 3 is empty"),
        (b"N", b"value 1 is not a number"),
        (b"1,\xff\xfe,3", b"noise"),
        (bytes(random.Random(0).choices(range(128, 256), k=900)), b"noise"),
        (b"\0\1\2", b"noise"),
        (b"1," * 10_000, b"too long"),
        (b"N5 1,2,3*00000", b"damaged"),
    ],
    ids=lambda value: value[:8].hex(),
)
def test_a_bad_line_gets_one_error_and_the_next_is_answered(terminal, line, cause):
    reply = ask(terminal, line + b"\n")
    assert reply.startswith(b"error: ")
    assert cause in reply
    assert ask(terminal, GOOD + b"\r") == ANSWER


def test_the_longest_line_is_answered(terminal):
    assert ask(terminal, GOOD.ljust(4096, b"0") + b"\n") == ANSWER
    assert b"4096" in ask(terminal, GOOD.ljust(4097, b"0") + b"\n")


@pytest.mark.parametrize("value", [b"4294967706", b"4294967.706", b"1e99999999999", b"0", b"-1"])
def test_readings_out_of_range_are_unknown(terminal, value):
    assert ask(terminal, value + b",3,4\n") == b"unknown"


def test_frames_are_answered_in_kind_in_order_and_again_on_request(terminal):
    def exchange(number, text, ending=b"\n"):
        return unframe(ask(terminal, frame(number, text)[:-1] + ending))

    assert exchange(0, GOOD) == (0, ANSWER)
    assert exchange(2, GOOD) == (2, b"error: out of turn: resend from N1")
    assert exchange(1, b"&0.512,3,", b"\r\n") == (1, b"&")
    assert exchange(2, b"4.25") == (2, ANSWER)
    assert exchange(3, b"0,0,0") == (3, b"unknown")
    assert exchange(2, b"4.25") == (2, ANSWER)
    assert exchange(1234, b"hello")[1].split()[:2] == [b"ready", MODEL.checksum[:16].encode()]
    assert json.loads(exchange(1235, b"describe")[1])["labels"] == list(MODEL.labels)


FAKE_UART = """
import perceptron
class UART:
    received = sent = b""
    room = 10**6
    def any(self):
        return len(self.received)
    def read(self, count):
        assert count <= len(self.received), "this read would wait"
        data, self.received = self.received[:count], self.received[count:]
        return data
    def write(self, data):
        data = data[:self.room]
        self.sent += data
        return len(data) or None
uart = UART()
"""


def test_poll_returns_on_half_a_line_and_debounces(m0):
    install(m0, MODEL, serve=False)
    counts, changes, sent = ast.literal_eval(
        m0.run(
            FAKE_UART
            + f"""
changes, counts = [], []
server = perceptron.server(uart=uart, on_change=changes.append, debounce=2)
good, bad = {GOOD} + b"\\r", b"0,0,0\\n"
for data in (good[:5], b"", good[5:], bad + good + good + good, b"x\\n", bad + bad):
    uart.received += data
    counts.append(server.poll())
print((counts, changes, uart.sent))
"""
        )
    )
    assert counts == [0, 0, 1, 4, 0, 2]
    assert changes == [ANSWER.decode().replace("\\x0a", "\n"), None]
    assert sent.split(b"\r\n")[:3] == [ANSWER, b"unknown", ANSWER]


def test_the_callback_stops_when_the_sender_falls_silent(m0):
    install(m0, MODEL, serve=False)
    program = f"""
import perceptron_poller, time
class Clock:
    now, ticks_diff = 0, time.ticks_diff
    def ticks_ms(): return Clock.now
perceptron_poller.time = Clock
changes = []
server = perceptron.server(uart=uart, on_change=changes.append)
def after(ms, line=b""):
    Clock.now += ms
    uart.received = line
    server.poll()
    print(int(any(changes[-1:])), end="")
good = {GOOD} + b"\\n"
server.model.restart = lambda: print(end="-")  # The window must not span a gap.
after(0, good), after(20, good), after(900), after(200), after(200)
print(end=" ")
after(0, good), after(2000, good), after(2000, good), after(15000), after(6000)  # A slow sender.
print(end=" ")
after(0, good), after(20, good), after(10**6, good), after(5000)  # A gap is no rate.
"""
    assert m0.run(FAKE_UART + program) == "111-00 1111-0 111-0"


def test_the_callback_hears_every_event(m0):
    install(m0, MODEL, serve=False)
    program = """
changes, model = [], perceptron.load()
model.stages += ("detector",)
answers = [1, -2, -2, 1, -2, 0, -1, -1, -2, 0]
model.score = lambda fixed: answers.pop(0)
server = perceptron.server(model, uart, on_change=changes.append, debounce=3)
uart.received = b"1,1,1\\n" * len(answers)
server.poll()
print([label and model.labels.index(label) for label in changes])
"""
    assert m0.run(FAKE_UART + program) == "[1, 1, 0, None, 0]\n"


def test_the_callback_stops_at_once_and_resumes_only_when_confirmed(m0):
    install(m0, MODEL, serve=False)
    program = f"""
changes = []
server = perceptron.server(uart=uart, on_change=changes.append, debounce=2)
good = {GOOD}
for line in (good, good, b"0,0,0", good, good, b"1,x,1", good, b"hello", good):
    uart.received = line + b"\\n"
    server.poll()
    print(int(any(changes[-1:])), end="")
"""
    assert m0.run(FAKE_UART + program) == "010010001"


@pytest.mark.parametrize("serve", ["server.run()", "while True: server.poll()"])
def test_no_line_exhausts_a_small_heap(m0, serve):
    flash_board(m0, MODEL)
    program = f"""import gc, perceptron
server = perceptron.server()
server.poll()
# As a flash has tried.
for line in (b"hello\\n", b"x\\n"): server._responder.answer(bytearray(line))
gc.collect()
held, spare = [None] * 999, bytearray(4096)  # What a flash makes sure of.
try:
    for k in range(999): held[k] = bytearray(250)
except MemoryError:
    spare = None
gc.collect()
print("full")
{serve}
"""
    m0.put({"main.py": program})
    noise = bytes(random.Random(0).choices(range(14, 256), k=4000))
    with m0.terminal() as terminal:
        terminal.write(b"\x04")
        terminal.read_until(b"full\r\n")
        assert b"noise" in ask(terminal, noise + b"\n")
        for line in (b"x" * 4000, b"1," * 2040, b"x" * 2000, b"N1 " + b"7" * 3000):
            assert ask(terminal, line + b"\n").startswith(b"error: ")
            assert ask(terminal, GOOD + b"\n") == ANSWER
        replies = [ask(terminal, frame(k, b"&" + b"1" * 200)) for k in range(20)]
        assert any(b"memory" in reply for reply in replies)
        assert ask(terminal, GOOD + b"\n") == ANSWER


def test_a_reader_that_stops_costs_answers_but_neither_time_nor_heap(m0):
    install(m0, MODEL, serve=False)
    answered, growth, sent = ast.literal_eval(
        m0.run(
            FAKE_UART
            + """
import gc
server = perceptron.server(uart=uart)
server.poll()
uart.room = answered = 0
gc.collect()
before = gc.mem_alloc()
for _ in range(500):
    uart.received = b"0,0,0\\n"
    answered += server.poll()
gc.collect()
growth = gc.mem_alloc() - before
uart.room = 5
for _ in range(200):
    server.poll()
print((answered, growth, uart.sent))
"""
        )
    )
    assert answered == 500
    assert growth < 2000
    assert set(sent.splitlines(keepends=True)) == {b"unknown\r\n"}


def test_a_full_usb_buffer_does_not_stall_poll(unix_micropython):
    install(unix_micropython, MODEL, serve=False)
    unix_micropython.put(
        {
            "main.py": """
import perceptron
server = perceptron.server()
answered = 0
while answered < 400:
    answered += server.poll()
open("done", "w").close()
"""
        }
    )
    command = [unix_micropython.executable, "main.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pipesize": 4096}
    with subprocess.Popen(command, cwd=unix_micropython.folder, **pipes) as robot:
        robot.stdin.write((b"?" + GOOD + b"\n") * 400)  # Their answers would fill the pipe twice.
        robot.stdin.flush()
        assert robot.wait(20) == 0
    assert (unix_micropython.folder / "done").exists()


@pytest.mark.parametrize("program", ["import perceptron\nperceptron.serve()", POLLING])
@pytest.mark.parametrize("before", [b"", b"0.5,3", b"N12 0.5", b"\xff" * 300])
def test_ctrl_c_reaches_the_repl(m0, program, before):
    install(m0, MODEL, serve=False)
    m0.put({"main.py": program})
    m0.restart()
    with m0.terminal() as terminal:
        assert ask(terminal, GOOD + b"\n") == ANSWER
        terminal.write(before + b"\x03")
        assert b"KeyboardInterrupt" in terminal.read_until(b">>> ")


def test_a_miscompiled_parser_is_dropped(m0):
    install(m0, MODEL, serve=False)
    source = runtime_files()["perceptron_text_viper.py"]
    assert "digits * sign" in source
    m0.put({"perceptron_text_viper.py": source.replace("digits * sign", "digits")})
    output = m0.run(
        "import perceptron; print(perceptron.server()._responder.answer(bytearray(b'-1,1,1\\n')))"
    )
    assert output == "b'unknown\\r\\n'\n"
