"""Instructions and heap on the emulated Cortex-M0, with models flashed as users flash them."""

import tempfile
from bisect import bisect_left
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import m2cgen
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

import helihubot
from helihubot.data.reading import read_table
from helihubot.export.printers.standalone import standalone_source
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from tests.benchmarks.accuracy import read
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0, RemoteError
from tests.models import as_floats, fixed_rows, made_up_model
from tests.support import DATA, cli

# emlearn-micropython's C modules (December 2025) on this emulator. It is on no package registry.
EMLEARN_LINEAR = {(4, 1): 1625, (24, 1): 5365, (60, 1): 12075, (24, 4): 27425}
EMLEARN_FOREST = 8500
EMLEARN_WINDOW = 4_743_000
AT_MOST = {(4, 1): 1625, (24, 1): 4500, (60, 1): 10_000, (24, 4): 5000}
ON_AN_ARRAY, AT_ANY_SCALE = 3000, 5400  # For 24 × 1.

# One tick is 1,000 instructions. The calling loop is counted, as in the peers' figures.
TIMER = """
import gc, micropython, time
from array import array
def timed(function, argument, calls, locked):
    gc.collect()
    if locked: micropython.heap_lock()
    began = time.ticks_us()
    for _ in range(calls): function(argument)
    ticks = time.ticks_diff(time.ticks_us(), began)
    if locked: micropython.heap_unlock()
    return ticks * 1000 // calls
"""


def flash(board, model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        cli("flash", path, "--port", board.port)
    board.run(TIMER, reset=True)


def timed(board, function, argument, calls=1000, locked=False):
    return int(board.run(f"print(timed({function}, {argument}, {calls}, {locked}))"))


def load(board, viper=True):
    kernel = board.run(
        f"import perceptron; model = perceptron.load(viper={viper}); print(model.kernel)"
    )
    assert kernel.strip() == ("viper" if viper else "bytecode")


def put_m2cgen(board, sensors, classes):
    random = np.random.default_rng(0)
    fitted = LogisticRegression().fit(random.normal(size=(200, sensors)), np.arange(200) % classes)
    # It only gives scores, so its user picks the class.
    pick = "1 if z >= 0 else 0" if classes == 2 else "z.index(max(z))"
    classify = f"def classify(x):\n    z = score(x)\n    return {pick}\n"
    board.put({"peer.py": m2cgen.export_to_python(fitted) + classify})


def each_kind_of_row(board, readings):
    """With the heap locked. Each figure is the worst of its kind."""
    whole = [round(abs(value)) + 1 for value in readings]
    kinds = [
        [f"array('f', {readings})"],
        [readings, tuple(readings)],
        [whole, tuple(whole), *(f"array('{code}', {whole})" for code in "hHi")],
    ]
    return [max(timed(board, "model.classify", row, 100, True) for row in rows) for rows in kinds]


def linear_models(board):
    rows = []
    for sensors, neurons in [*EMLEARN_LINEAR, (3, 3), (7, 1), (13, 5), (64, 10), (101, 1)]:
        model = made_up_model(sensors, max(neurons, 2))
        readings = as_floats(model, fixed_rows(model, 1, strays=0))[0]
        put_m2cgen(board, sensors, max(neurons, 2))
        board.put({"classifier.py": standalone_source(model)})
        flash(board, model)
        peer = timed(board, "__import__('peer').classify", readings, 50)
        board.run(TIMER, reset=True)
        alone = timed(board, "__import__('classifier').classify", readings, 50)
        board.run(TIMER, reset=True)
        load(board)
        fixed = timed(board, "model.classify_fixed", f"model.encode({readings})", locked=True)
        on_array, on_list, on_integers = ours = each_kind_of_row(board, readings)
        board.run(TIMER, reset=True)
        load(board, viper=False)
        plain = timed(board, "model.classify", readings, 50)
        emlearn, most = EMLEARN_LINEAR.get((sensors, neurons)), AT_MOST.get((sensors, neurons))
        twice = on_list * 2 <= peer and (not emlearn or on_array * 2 <= emlearn)
        figures = [on_list, peer, on_array, emlearn or "", on_integers, plain, alone, fixed]
        floor = f"{most:,} {verdict(max(ours) <= most)}" if most else ""
        if (sensors, neurons) == (24, 1):
            floor += f"; {ON_AN_ARRAY:,} on an array {verdict(on_array <= ON_AN_ARRAY)}"
        rows.append([f"{sensors} × {neurons}", *figures, floor, verdict(twice)])
    header = ["Sensors × neurons", "`classify`, list", "m2cgen, list", "`classify`, array"]
    header += ["emlearn, array", "`classify`, integers", "`classify`, no viper", "Standalone"]
    print_table("Instructions a call", [*header, "`classify_fixed`", "At most", "2× each"], rows)


def other_scales(board):
    """24 × 1 again, with sensors whose floats take the longer ways to fixed point."""
    rows, plain = [], made_up_model(24, 2)
    for name, places, low in [
        ("Both signs", [3], -9000),
        ("5 places", [5], 1),
        ("0 to 6 places, both signs", range(7), -9000),
        ("8 places", [8], 1),
        ("Steps of 10", [-1], 1),
        ("Steps of 10, both signs", [-1], -9000),
    ]:
        sensors = zip(plain.sensors, cycle(places))
        model = replace(plain, sensors=tuple(replace(s, places=p, low=low) for s, p in sensors))
        flash(board, model)
        load(board)
        readings = as_floats(model, fixed_rows(model, 1, strays=0))[0]
        kinds = (f"array('f', {readings})", readings, [round(value) for value in readings])
        costs = [timed(board, "model.classify", row, 100, True) for row in kinds]
        rows.append([name, *costs, verdict(max(costs[:2]) <= AT_ANY_SCALE)])
    header = ["Sensors", "`classify`, array", "List", "Integers", f"Floats in {AT_ANY_SCALE:,}"]
    print_table("24 × 1 at other scales", header, rows)


def loads_as_viper(board, free_bytes):
    hold = f"import gc; gc.collect(); held = bytearray(gc.mem_free() - {free_bytes})"
    try:
        board.run(
            f"{hold}\nimport perceptron\nassert perceptron.load().kernel == 'viper'", reset=True
        )
    except RemoteError:
        return False
    return True


def loading(board):
    """From `import perceptron` until the model can answer."""
    uwave = train_table(read_table([DATA / "motion/uwave/train.csv"]), Options(window=79)).model
    rows = []
    for name, model, most in [("24 × 1", made_up_model(24, 2), 15), ("uwave", uwave, 50)]:
        flash(board, model)
        millions = timed(board, "lambda _: __import__('perceptron').load()", None, 1) / 1e6
        kept = heap_after(board, "kept = perceptron.load()")
        spares = range(0, 32768, 256)
        spare = spares[bisect_left(spares, True, key=lambda x: loads_as_viper(board, kept + x))]
        target = f"{most} {verdict(millions <= most)}"
        rows.append([name, f"{millions:.1f}", target, kept, spare, verdict(spare <= 8192)])
    header = ["Model", "Millions of instructions", "At most", "Heap kept", "More to load", "8 KB"]
    print_table("Loading", header, rows)


def windows(board):
    model = made_up_model(3, 4, units=8, window=(128, 1000))
    # A trained model also watches for frozen sensors. These limits cost the same, and never trip.
    sensors = tuple(replace(sensor, max_run=10**6) for sensor in model.sensors)
    model = replace(model, sensors=sensors, max_row_run=10**6)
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
    """The five models behind the accuracy of "Wall following 24, in order"."""
    X, y = read("wall_following/sensor_readings_24.data")
    rows = []
    for fold, (training, held_out) in enumerate(StratifiedKFold(5).split(X, y), 1):
        model = helihubot.train(X[training], y[training])
        answers = model.answers(X[held_out]).classes
        right = (answers >= 0) & (np.take(model.labels, answers) == y[held_out])
        flash(board, model)
        load(board)
        readings = X[held_out][::50].tolist()
        floats = max(timed(board, "model.classify", f"array('f', {r})", 100) for r in readings)
        fixed = max(
            timed(board, "model.classify_fixed", f"model.encode({row})", 200, locked=True)
            for row in readings
        )
        loads = ("perceptron.load()", "perceptron.load(viper=False)", "perceptron.server()")
        heaps = [heap_after(board, f"kept = {call}") for call in loads]
        met = 2 * floats <= EMLEARN_FOREST and heaps[0] <= 32768 and heaps[1] <= 16384
        accuracy = f"{100 * right.mean():.1f}"
        rows.append([fold, accuracy, len(model.units), floats, fixed, *heaps, verdict(met)])
    header = ["Fold", "Accuracy", "Units", "`classify`, array", "`classify_fixed`", "Heap"]
    header += ["Heap, no viper", "Heap with the server", "2× the forest; 32 and 16 KB"]
    print_table("Wall following with 24 sonars: each model as it was scored", header, rows)


if __name__ == "__main__":
    with CortexM0(count_instructions=True) as m0:
        linear_models(m0)
        other_scales(m0)
        loading(m0)
        windows(m0)
        wall_following(m0)
