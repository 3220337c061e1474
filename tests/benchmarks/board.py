"""Instructions and heap on the emulated Cortex-M0, with models flashed as users flash them."""

import tempfile
from pathlib import Path

import m2cgen
import numpy as np
from sklearn.linear_model import LogisticRegression

import helihubot
from helihubot.board.frames import frame, reading_line
from helihubot.model.tables import board_bytes
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0
from tests.models import as_floats, fixed_rows, made_up_model
from tests.support import DATA, cli

# emlearn-micropython's C modules (December 2025) on this emulator. It is on no package registry.
EMLEARN_LINEAR = {(4, 1): 1625, (24, 1): 5365, (60, 1): 12075, (24, 4): 27425}
EMLEARN_FOREST = 8500
EMLEARN_WINDOW = 4_743_000
M2CGEN_STATED = 138_525  # For 24 × 4, measured with those. The count varies with the numbers.

# One tick is 1,000 instructions. The calling loop is counted, as in the peers' figures.
TIMER = """
import gc, micropython, time
def timed(function, argument, calls, locked):
    gc.collect()
    if locked: micropython.heap_lock()
    began = time.ticks_us()
    for _ in range(calls): function(argument)
    ticks = time.ticks_diff(time.ticks_us(), began)
    if locked: micropython.heap_unlock()
    return ticks * 1000 // calls
"""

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


def flash(board, model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        cli("flash", path, "--port", board.port)
    board.run(TIMER, reset=True)


def timed(board, function, argument, calls=1000, locked=False):
    return int(board.run(f"print(timed({function}, {argument}, {calls}, {locked}))"))


def load(board, viper=True):
    kernel = board.run(f"import perceptron; model = perceptron.load({viper}); print(model.kernel)")
    assert kernel.strip() == ("viper" if viper else "bytecode")


def put_m2cgen(board, sensors, classes):
    random = np.random.default_rng(0)
    fitted = LogisticRegression().fit(random.normal(size=(200, sensors)), np.arange(200) % classes)
    # It only gives scores, so its user picks the class.
    pick = "1 if z >= 0 else 0" if classes == 2 else "z.index(max(z))"
    classify = f"def classify(x):\n    z = score(x)\n    return {pick}\n"
    board.put({"peer.py": m2cgen.export_to_python(fitted) + classify})


def linear_models(board):
    rows, extra = [], []
    for sensors, neurons in [(4, 1), (8, 3), (24, 1), (60, 1), (24, 4), (64, 10)]:
        model = made_up_model(sensors, max(neurons, 2))
        readings = as_floats(model, fixed_rows(model, 1, strays=0))[0]
        put_m2cgen(board, sensors, max(neurons, 2))
        flash(board, model)
        peer = timed(board, "__import__('peer').classify", readings, 50)
        board.run(TIMER, reset=True)
        load(board)
        ours = timed(board, "model.classify_fixed", f"model.encode({readings})", locked=True)
        floats = timed(board, "model.classify", readings, 100)
        board.run(TIMER, reset=True)
        load(board, viper=False)
        plain = timed(board, "model.classify_fixed", f"model.encode({readings})", 50)
        emlearn = EMLEARN_LINEAR.get((sensors, neurons))
        met = ours * 8 <= peer and (not emlearn or ours * 2 <= emlearn)
        beside = f"{emlearn:,} ({emlearn / ours:.1f}×)" if emlearn else ""
        size = f"{sensors} × {neurons}"
        rows.append(
            [size, ours, beside, f"{peer:,} ({peer / ours:.0f}×)", verdict(met), floats, plain]
        )
        if (sensors, neurons) == (24, 4):
            extra = [
                ["`classify_fixed`", ours, "2,700", verdict(ours <= 2700)],
                ["`classify` on floats", floats, f"{peer // 2:,}", verdict(floats * 2 <= peer)],
                [
                    "`classify_fixed` without viper",
                    plain,
                    M2CGEN_STATED,
                    verdict(plain < M2CGEN_STATED),
                ],
                ["The same, beside m2cgen in this run", plain, peer, verdict(plain < peer)],
            ]
    header = ["Sensors × neurons", "`classify_fixed`", "emlearn", "m2cgen", "2× and 8×"]
    print_table("Instructions a call", [*header, "`classify`", "No viper"], rows)
    print_table("24 sensors × 4 classes", ["Call", "Instructions", "At most", "Target"], extra)


def per_line(board, program, lines):
    board.put({"main.py": LINE_TIMER + program})
    with board.terminal() as terminal:
        terminal.write(b"\x04")
        terminal.read_until(b"0>")
        for line in lines:
            terminal.write(line + b"\x03")
            answer, _, ticks = terminal.read_until(b">").rpartition(b"\n")
            assert answer and b"error" not in answer, answer
        terminal.write(b"\n\x03")  # Out of the wait, so that the next Ctrl-C stops the loop.
    return int(ticks[:-1]) * 1000 // len(lines)


def serial_lines():
    model = made_up_model(24, 4, labels=["forward", "left", "right", "sharp-right"])
    values = np.random.default_rng(0).uniform(0.3, 5, (400, 24))
    texts = [",".join(f"{value:.3f}" for value in row).encode() for row in values]
    plain, framed = [text + b"\n" for text in texts], [frame(*item) for item in enumerate(texts)]
    costs = []
    for program, lines in [(USUAL_LOOP, plain), (OUR_LOOP, plain), (OUR_LOOP, framed)]:
        with CortexM0(count_instructions=True) as board:
            put_m2cgen(board, 24, 4)
            flash(board, model)
            costs.append(per_line(board, program, lines))
    usual, ours, checked = costs
    rows = [
        ["Plain", ours, 48_000, verdict(ours <= 48_000), usual],
        ["With number and CRC", checked, 60_000, verdict(checked <= 60_000), ""],
    ]
    header = ["Line of 24 decimals", "Instructions", "At most", "Target", "`float` and m2cgen"]
    print_table("From line in to answer out", header, rows)


def windows(board):
    model = made_up_model(3, 4, units=8, window=(128, 1000))
    flash(board, model)
    load(board)
    board.run(
        f"rows = [model.encode(row) for row in {as_floats(model, fixed_rows(model, 128, 0, 0))}]"
    )
    board.run("for row in rows: model.classify_fixed(row)")
    between = timed(board, "model.classify_fixed", "rows[0]", 900, locked=True)
    board.run("model.restart(); model.window[1] = 1\nfor row in rows: model.classify_fixed(row)")
    # With a hop of 1 an answer is due at every call; the window goes on holding the same readings.
    due = int(
        board.run("print(sum([timed(model.classify_fixed, r, 1, True) for r in rows]) // 128)")
    )
    rows = [
        ["An answer is due", due, 50_000, verdict(due <= 50_000), EMLEARN_WINDOW],
        ["In between", between, 1500, verdict(between <= 1500), ""],
    ]
    header = ["`classify_fixed`", "Instructions", "At most", "Target", "emlearn (92 features)"]
    print_table("A window of 128 × 3 readings, all 15 statistics", header, rows)


def heap_after(board, code):
    measure = "import gc; gc.collect(); before = gc.mem_alloc()\nimport perceptron\n"
    measure += f"{code}\ngc.collect(); print(gc.mem_alloc() - before)"
    return int(board.run(measure, reset=True))


def wall_following(board):
    table = np.loadtxt(DATA / "wall_following/sensor_readings_24.data", str, delimiter=",")
    values = table[:, :-1].astype(float)
    model = helihubot.train(values, table[:, -1])
    flash(board, model)
    load(board)
    readings = [f"model.encode([{reading_line(row)}])" for row in values[::100]]
    worst = max(timed(board, "model.classify_fixed", row, 200, locked=True) for row in readings)
    figures = [
        ("Instructions, worst of 55 rows", worst, 4000, EMLEARN_FOREST),
        ("Bytes of weights, thresholds and ranges", board_bytes(model), 2048, "24 KB"),
        ("Heap, module and model", heap_after(board, "m = perceptron.load()"), 32768, ""),
        ("Heap without viper", heap_after(board, "m = perceptron.load(False)"), 16384, ""),
    ]
    rows = [[what, ours, most, verdict(ours <= most), peer] for what, ours, most, peer in figures]
    rows.append(["Heap with the server", heap_after(board, "s = perceptron.server()"), "", "", ""])
    title = (
        f"Wall following: {len(model.used_sensors)} of 24 sensors, {len(model.units)} step units"
    )
    print_table(title, ["Default model", "Ours", "At most", "Target", "emlearn, 10 trees"], rows)


if __name__ == "__main__":
    with CortexM0(count_instructions=True) as m0:
        linear_models(m0)
        windows(m0)
        wall_following(m0)
    serial_lines()
