"""Viper's `classify` reads its argument in place, and must answer as the plain loops do."""

import ast
import random
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from helihubot.export.modules import model_files, runtime_files
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor
from tests.emulator.boards import CortexM0
from tests.emulator.fixtures import start_or_skip
from tests.models import reference_fixed
from tests.support import cli

NO_READING = 10**9
LOAD = """
import micropython, perceptron
from array import array
model = perceptron.load()
assert model.kernel == "viper"
def encoded(row):
    micropython.heap_lock()
    try:
        model.classify(row)
    finally:
        micropython.heap_unlock()
    assert model.encoded == model.encode(row)
    return list(model.encoded)
"""
# What each call gives or raises, with viper and with the plain loops.
ODD_ROWS = """
import perceptron
from array import array
class Row(list): pass
class Pair(tuple): pass
class Level(float): pass
class Broken:
    def __len__(self): return 5
usual, whole, nan, inf = [0.25, 1.5, 2.0, 0.0, -3.25], [1, 2, 3, 0, 4], float("nan"), float("inf")
rows = [usual, tuple(usual), whole, tuple(whole), Row(usual), Pair(usual), range(5), bytes(whole)]
rows += [bytearray(whole), memoryview(array("h", [9] + whole))[1:], memoryview(array("f", usual))]
rows += [array(code, whole) for code in "bBhHiIlLqQfd"] + [array("i", [-(2**31)] + whole[1:])]
rows += [usual[1:], usual + [1.0], (), [], array("f", usual[1:]), array("h", whole + [1])]
rows += [None, True, 5, 2.5, "12345", "a", 2**40, len, list, Broken(), set(whole[:4] + [9])]
odd = [None, True, False, "1", "a" * 40, b"1", nan, inf, -inf, 2**30 - 1, -(2**30), 2**31, 10**40]
odd += [7, -7, 1e30, -1e-30, -0.0, 65536.0, (1.5,), [1.5], len, int]
for base in (usual, whole):
    rows += [base[:j] + [value] + base[j + 1 :] for value in odd for j in (0, 3, 4)]
rows += [[None, "1", 0, 0, 0], ["1", None, 0, 0, 0], [nan, "1", 0, 0, 0]]
def outcome(model, row):
    try:
        return model.classify(row), list(model.encode(row))
    except Exception as error:
        return repr(error)
quick, plain = perceptron.load(), perceptron.load(viper=False)
plain.classify = lambda row: type(plain).classify(plain, row)
print(quick.kernel, "classify" in quick.__dict__)
print([row for row in rows if outcome(quick, row) != outcome(plain, row)])
"""


def model_with(places, low=-9999):
    sensors = [Sensor(f"s{j}", p, low, 9999, low, 9999) for j, p in enumerate(places)]
    inputs = tuple(map(Input, range(len(places))))
    weights = ((0, *[1] * len(places)),)
    return Model(sensors=tuple(sensors), labels=("a", "b"), inputs=inputs, weights=weights)


def multiplied(value, places):
    """As a board with 32-bit floats rounds it."""
    if places >= 0:
        steps = (int(abs(np.float32(value) * np.float32(2 * 10**places))) + 1) // 2
    else:
        steps = (int(abs(value)) + 10**-places // 2) // 10**-places
    return -steps if value < 0 else steps


def voided(row):
    return row if max(map(abs, row)) < 10**8 else [NO_READING] * len(row)


@pytest.fixture(scope="module")
def board():
    with start_or_skip(CortexM0) as board:
        board.put(runtime_files())
        yield board


PLACES = [[3], [3] * 9, [0, 1, 2], [4] * 4, [7, -1, 10, -3, 2, -12], [3, 5, 0, 6, 2], [-2] * 2]
PLACES += [[8] * 5, [-1] * 3, [-22, 10, 0]]


@pytest.mark.parametrize(("places", "low"), [*zip(PLACES, cycle([-9999, 1]))], ids=str)
def test_numbers_become_the_reference_integers_with_the_heap_locked(board, places, low):
    rng = random.Random(0)
    board.put(model_files(model_with(places, low)))
    board.run(LOAD)

    def reading(p, digits, signs):
        steps = rng.randrange(10**digits) + rng.choice([0, 0.5, 0.5, rng.random()])
        return float(np.float32(rng.choice(signs) * steps / 10.0**p))

    shapes = [(digits, signs) for digits in range(10) for signs in ([1], [1, -1, 0])] * 3
    floats = np.float32([[reading(p, *shape) for p in places] for shape in shapes])
    expected = [voided([*map(multiplied, row, places)]) for row in floats.tolist()]
    found = board.run(f"""
        values = array("f", {floats.tobytes()})
        rows = [values[at : at + {len(places)}] for at in range(0, len(values), {len(places)})]
        print([[encoded(kind(row)) for row in rows] for kind in (lambda row: row, list, tuple)])
    """)
    assert ast.literal_eval(found) == [expected] * 3

    for kind, least, most in [("h", -(2**15), 2**15), ("H", 0, 2**16), ("i", -(2**28), 2**28)]:
        rows = [[rng.randrange(least, most) >> shift for _ in places] for shift in range(0, 30, 2)]
        expected = [voided([*map(reference_fixed, map(str, row), places)]) for row in rows]
        found = board.run(f"print([(encoded(r), encoded(array('{kind}', r))) for r in {rows}])")
        assert ast.literal_eval(found) == list(zip(expected, expected, strict=True))


def test_odd_rows_get_the_plain_answers_and_errors(each_processor, tmp_path):
    model_with([3, 3, 2, 0, 3]).save(tmp_path / "model.json")
    cli("flash", tmp_path / "model.json", "--port", each_processor.port)
    assert each_processor.run(ODD_ROWS, reset=True) == "viper True\n[]\n"
    rows = "[0.25, 1, 2.5, True, -0.5], (1.5,) * 5, array('f', [2.25] * 5), array('h', [-3] * 5)"
    each_processor.run(f"{LOAD}\nfor row in {rows}: encoded(row)")


def test_places_beyond_the_quick_path_are_still_served(board):
    board.put(model_files(model_with([22, -22])))
    code = "print(list(model.encode([3e-20, 5e24])), list(model.encode([0, 10**23])), model.kernel)"
    assert board.run(LOAD + code) == "[300, 500] [0, 10] viper\n"


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("perceptron_model.py", "word(-6) != -11", "word(-6) != -23"),
        ("perceptron_model_viper.py", "ptr32(address)[k]", "ptr32(address)[k and k + 1]"),
        ("perceptron_model_viper.py", "sign = 32768", "sign = 0"),
    ],
    ids=["other tags", "other fields", "miscompiled"],
)
def test_where_objects_differ_they_are_not_read_in_place(m0, file, right, wrong):
    model = model_with([3, 3, 2, 0, 3])
    files = runtime_files() | model_files(model)
    assert right in files[file]
    m0.put(files | {file: files[file].replace(right, wrong)})
    kernel, differences = m0.run(ODD_ROWS).splitlines()
    assert (kernel.split()[0], differences) == ("viper", "[]")
    with pytest.raises(Exception, match="MemoryError"):  # Since it multiplies floats now.
        m0.run(LOAD + "encoded([0.25] * 5)")


def test_index_of_leaves_the_integers_and_the_net_inputs(board):
    board.put(model_files(replace(model_with([1, 0]), weights=((5, 2, -1),))))
    for viper in (True, False):
        output = board.run(f"""
            import perceptron
            model = perceptron.load(viper={viper})
            print(model.index_of([0.5, 30]), list(model.encoded), list(model.scores))
        """)
        assert output == "0 [5, 30] [-15]\n"


def test_floats_of_another_width_are_narrowed_and_not_read_in_place(m0):
    files = runtime_files() | model_files(model_with([3, 3, 2, 0, 3]))
    source = files["perceptron_model.py"]
    assert f"== {0x3FC00000}" in source
    m0.put(files | {"perceptron_model.py": source.replace(f"== {0x3FC00000}", "== 0")})
    assert m0.run(ODD_ROWS) == "viper True\n[]\n"
    assert m0.run(LOAD + "print(encoded([0.25] * 5))") == "[250, 250, 25, 0, 250]\n"
