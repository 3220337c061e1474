"""The step, stated ranges and frozen sensors: answers written out by hand, in every form."""

import ast
import json
from dataclasses import replace

import pytest

from helihubot.board.link import Link
from helihubot.board.ports import Port
from helihubot.export.modules import model_files, runtime_files
from helihubot.export.printers.standalone import standalone_source
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Test, Window
from tests.emulator.boards import CortexM0, RemoteError
from tests.emulator.fixtures import start_or_skip
from tests.models import install

X = Sensor("x", 0, -100, 100, -100, 100)
FRONT = Sensor("front", 0, 20, 4000, 300, 900, stated=True)


def model_of(*weights, sensors=(X,), window=None, **fields):
    """Its one input is x, or the most that x was in the window."""
    return Model(
        sensors=sensors,
        labels=tuple("abc"[: max(2, len(weights))]),
        inputs=(Input(0, "max", 100) if window else Input(0),),
        weights=weights,
        window=window,
        **fields,
    )


def alone(*values):
    return [[value] for value in values]


ONE = (0, 1)
PAIR = Window(2, 1)
STIFF = replace(X, max_run=3)
# Name: model, rows, and a letter for each answer, with "?" for unknown and "." for wait.
CASES = {
    "zero is the second class": (model_of(ONE), alone(-1, 0, 1), "abb"),
    "zero behind a window": (model_of(ONE, window=PAIR), alone(-1, -1, 0, 1), ".abb"),
    "the margin of one neuron": (model_of(ONE, min_margin=2), alone(-2, -1, 0, 1, 2), "a???b"),
    "a tie of all three": (model_of((0, 0), ONE, (0, -1)), alone(-1, 0, 1), "cab"),
    "a tie of the last two": (model_of((-9, 0), (0, 0), ONE), alone(-1, 0, 1), "bbc"),
    "a tie of first and last": (model_of((0, 0), (-9, 0), ONE), alone(-1, 0, 1), "aac"),
    "the margin of several": (
        model_of((0, 0), (-9, 0), ONE, min_margin=2),
        alone(-2, -1, 0, 1, 2),
        "a???c",
    ),
    "step units at their thresholds": (
        model_of(
            (-1, 0), units=((Test(0, True, 5),), (Test(0, False, -5),)), unit_weights=((1,), (1,))
        ),
        alone(-5, -4, 5, 6),
        "baab",
    ),
    "only a stated range holds for an unused sensor": (
        model_of(ONE, sensors=(X, replace(X, name="spare"), FRONT)),
        [[1, 999, front] for front in (0, 19, 20, 4000, 4001)],
        "??bb?",
    ),
    "a stated range in front of a window": (
        model_of(ONE, sensors=(X, FRONT), window=PAIR),
        [[1, front] for front in (0, 20, 4000, 4001, 500, 500)],
        "??b??b",
    ),
    "frozen until it has left the window": (
        model_of(ONE, sensors=(STIFF,), window=PAIR),
        alone(0, 0, 0, 0, 0, 6, 7, 7, 7, 8),
        ".bb???bbbb",
    ),
    "frozen between answers": (
        model_of(ONE, sensors=(STIFF,), window=Window(6, 6)),
        alone(5, 5, 5, 5, 6, 7),
        "...?.?",
    ),
    "saturated is not frozen": (
        model_of(ONE, sensors=(replace(STIFF, rests_low=-50, rests_high=50),), window=PAIR),
        alone(*[-50] * 4, *[50] * 4, *[49] * 4),
        ".aaabbbbbbb?",
    ),
    "clamped is not frozen": (
        model_of(ONE, sensors=(replace(STIFF, clamp_high=10),), window=PAIR),
        alone(11, 12, 13, 14, 15),
        ".bbbb",
    ),
    "all freeze together, an unused one too": (
        model_of(ONE, sensors=(X, replace(X, name="spare")), window=PAIR, max_row_run=2),
        [[1, spare] for spare in (1, 2, 3, 3, 3, 4, 5)],
        ".bbb??b",
    ),
}
every_case = pytest.mark.parametrize(("model", "rows", "letters"), CASES.values(), ids=CASES)


def spelled(answers):
    marks = {"unknown": "?", "None": "?", "wait": ".", "PENDING": "."}
    return "".join(marks.get(answer, answer) for answer in answers)


@pytest.fixture(scope="module")
def board():
    with start_or_skip(CortexM0) as board:
        board.put(runtime_files())
        yield board


@every_case
@pytest.mark.parametrize("worth_compiling", [-1, 10**9], ids=["numba", "python"])
def test_on_the_laptop(monkeypatch, worth_compiling, model, rows, letters):
    monkeypatch.setattr("helihubot.model.inference._WORTH_COMPILING", worth_compiling)
    takes = [0] * len(rows) + [1] * len(rows)
    assert spelled(model.predict(rows * 2, takes)) == letters * 2


@every_case
@pytest.mark.parametrize("form", ["viper", "unrolled", "looped"])
def test_on_the_board(board, form, model, rows, letters):
    absent = {"perceptron_model_unrolled.py": "raise ImportError"} if form == "looped" else {}
    board.put(model_files(model) | absent)
    kernel, quick, *answers = board.run(f"""
        import perceptron
        model = perceptron.load(viper={form == "viper"})
        print(model.kernel, "classify" in model.__dict__)
        for _ in range(2):
            print(*map(model.classify, {rows}))
            model.restart()
    """).split()
    assert (kernel == "viper", quick == "False") == (form == "viper", form == "looped")
    assert spelled(answers) == letters * 2


@every_case
@pytest.mark.parametrize("most_terms", [0, 1000], ids=["looped", "unrolled"])
def test_in_the_standalone_file(board, monkeypatch, most_terms, model, rows, letters):
    monkeypatch.setattr("helihubot.model.stages.order._MOST_TERMS", most_terms)
    board.put({"classifier.py": standalone_source(model)})
    output = board.run(f"from classifier import *\nprint(*map(classify, {rows}))")
    assert spelled(output.split()) == letters


@pytest.mark.parametrize("viper", [True, False])
def test_the_board_names_the_sensor_that_it_refused(board, viper):
    sensors = (X, replace(FRONT, max_run=3))
    board.put(model_files(model_of(ONE, sensors=sensors, window=PAIR, max_row_run=2)))
    output = board.run(f"""
        import perceptron
        model, causes = perceptron.load(viper={viper}), []
        assert (model.kernel == "viper") == {viper}
        explainer = perceptron.explainer(model)
        for row in [[1, 0], [1, 50], [1, 50], [1, 50], [2, 50], [3, 51]]:
            reason = explainer.why(model.classify(row), row)
            causes.append((model.outside(model.encode(row)), reason, explainer.index))
        print(causes)
    """)
    assert ast.literal_eval(output) == [
        *[(1, "out of range", 1), (-1, "out of range", 1), (-1, None, -1)],
        *[(-1, "frozen", -1), (-1, "frozen", 1), (-1, "frozen", 1)],
    ]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("+ 1] += 1", "+ 1] += 0"), ("_at + 1] = 1", "_at + 1] += 0"), ("admitted &= moving", "pass")],
)
def test_a_kernel_that_would_miss_a_frozen_sensor_is_dropped(board, right, wrong):
    files = model_files(model_of(ONE, sensors=(replace(X, max_run=900),), window=PAIR))
    source = files["perceptron_model_viper.py"]
    assert right in source
    board.put(files | {"perceptron_model_viper.py": source.replace(right, wrong)})
    assert board.run("import perceptron; print(perceptron.load().kernel)") == "bytecode\n"


@pytest.mark.parametrize("viper", [True, False])
@pytest.mark.parametrize("window", [None, PAIR])
def test_a_short_array_is_not_read_past_its_end(board, viper, window):
    board.put(model_files(model_of(ONE, sensors=(X, FRONT), window=window)))
    with pytest.raises(RemoteError, match="IndexError"):
        board.run(f"""
            import perceptron
            model = perceptron.load(viper={viper})
            assert (model.kernel == "viper") == {viper}
            model.classify_fixed(memoryview(model.encode([1, 50]))[:1])
        """)


def test_the_server_enforces_and_describes_a_stated_range(m0):
    model = model_of(ONE, sensors=(X, replace(X, name="spare"), FRONT))
    install(m0, model)
    with m0.terminal() as terminal:
        terminal.write(b"describe\n")
        terminal.read_until(b"{")
        described = json.loads(b"{" + terminal.read_until(b"}"))
    assert (described["ranges"], described["unused"]) == ([[0, -100, 100], [2, 20, 4000]], [1, 2])
    with Port(m0.port) as port:
        answers = Link(port, model.checksum).classify(["1,999,0", "1,999,20"])
        assert [answer[0] for answer in answers] == ["unknown", "b"]
