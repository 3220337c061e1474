"""What serving and reporting cost on the emulated Cortex-M0, in instructions and heap."""

import numpy as np

from helihubot.board.channel import frame
from tests.benchmarks.board import flash, heap_after, load, put_m2cgen, timed
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0
from tests.models import as_floats, fixed_rows, made_up_model

# Ctrl-C follows each line, so the board knows that all of it has arrived before the clock starts.
LINE_TIMER = """
import sys, time
write = sys.stdout.buffer.write
began = total = 0
def next_line():
    global began
    try:
        write(b"%d>" % total)
        while True: pass
    except KeyboardInterrupt:
        began = time.ticks_us()
def answered(text=b""):
    global total
    write(text)
    now = time.ticks_us()
    total += time.ticks_diff(now, began)
    next_line()
"""
OUR_LOOP = """
import perceptron, perceptron_server
server = perceptron.server()
class Out: pass
Out.write = answered
perceptron_server.unbuffered = lambda stream: Out if stream is sys.stdout else stream.buffer
next_line()
server.run()
"""
USUAL_LOOP = """
from peer import classify
def loop():
    while True:
        readings = [float(value) for value in sys.stdin.readline().split(",")]
        print(("forward", "left", "right", "sharp-right")[classify(readings)])
        answered()
next_line()
loop()
"""


def per_line(board, program, lines):
    board.put({"main.py": LINE_TIMER + program})
    with board.terminal() as terminal:
        terminal.write(b"\x04")
        terminal.read_until(b"0>")
        totals = []
        for line in lines:
            terminal.write(line + b"\x03")
            answer, _, ticks = terminal.read_until(b">").rpartition(b"\n")
            assert answer and b"error" not in answer, answer
            totals.append(int(ticks[:-1]))
        terminal.write(b"\n\x03")  # Out of the wait, so that the next Ctrl-C stops the loop.
    # The first line of its kind also imports the code for it.
    return (totals[-1] - totals[0]) * 1000 // (len(lines) - 1)


def serial_lines():
    model = made_up_model(24, 4, labels=["forward", "left", "right", "sharp-right"])
    # Enough lines for the heap to be collected among them.
    rows = [
        [f"{x:.3f}" for x in row] for row in np.random.default_rng(0).uniform(0.3, 5, (800, 24))
    ]
    texts = [",".join(row).encode() for row in rows]
    plain = [text + b"\n" for text in texts]
    pairs = [map(":".join, zip(model.sensor_names, row, strict=True)) for row in rows]
    cases = [
        ("Plain", OUR_LOOP, plain, 40_000),
        ("With number and CRC", OUR_LOOP, [frame(*item) for item in enumerate(texts)], 52_000),
        ("With semicolons", OUR_LOOP, [line.replace(b",", b";") for line in plain], 50_000),
        ("With names", OUR_LOOP, [",".join(row).encode() + b"\n" for row in pairs], 80_000),
        ("Plain, to `float` and m2cgen", USUAL_LOOP, plain[:200], None),
    ]
    table = []
    for name, program, lines, most in cases:
        with CortexM0(count_instructions=True) as board:
            put_m2cgen(board, 24, 4)
            flash(board, model)
            cost = per_line(board, program, lines)
        table.append([name, cost, most or "", verdict(cost <= most) if most else ""])
    header = ["Line of 24 decimals", "Instructions", "At most", "Target"]
    print_table("From line in to answer out", header, table)


def reports(board):
    table = []
    for sensors, classes, window in [(4, 2, None), (24, 4, None), (60, 2, None), (6, 4, (32, 8))]:
        model = made_up_model(sensors, classes, window=window)
        readings = as_floats(model, fixed_rows(model, 1, strays=0))[0]
        flash(board, model)
        load(board)
        board.run("quiet = perceptron.reporter(model, 10**6); loud = perceptron.reporter(model, 0)")
        board.run(f"for _ in range(40): quiet.classify({readings}), loud.classify({readings})")
        alone, quiet = (
            timed(board, f"{name}.classify", readings, 200) for name in ("model", "quiet")
        )
        *lines, loud = board.run(
            f"print(timed(loud.classify, {readings}, 100, False))"
        ).splitlines()
        assert len(lines) == 100
        each = (int(loud) - alone) // lines[0].count(":")
        name = f"{sensors}, {classes}" + (", window" if window else "")
        is_quick = sensors > 4 or int(loud) - alone <= 20_000
        met = verdict(quiet - alone <= 3000 and each <= 3000 and is_quick)
        table.append([name, alone, quiet - alone, int(loud) - alone, each, met])
    header = ["Sensors, classes", "`classify`", "More if quiet", "More if it prints"]
    print_table("The reporter", [*header, "For each value", "3,000 and 3,000; 20,000 for 4"], table)


def heap(board):
    flash(board, made_up_model(24, 4))
    ask = "\nkept._responder.answer(bytearray({!r}))".format
    serve = "kept = perceptron.server()"
    alone = heap_after(board, "kept = perceptron.load()")
    cases = {
        "Plain lines": serve,
        "The laptop's frames": serve + ask(frame(1000, b"hello")),
        "Names": serve + ask(b"x1:1\n"),
        "Polled": serve + "\nkept.poll()",
    }
    totals = {name: heap_after(board, code) for name, code in cases.items()}
    table = [[name, total, total - alone] for name, total in totals.items()]
    print_table("Heap, 24 sensors and 4 classes", ["Serving", "Bytes", "The server's"], table)


if __name__ == "__main__":
    serial_lines()
    with CortexM0(count_instructions=True) as m0:
        reports(m0)
        heap(m0)
