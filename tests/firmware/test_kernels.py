"""Reference = laptop = looped = unrolled = viper, on 32-bit MicroPython."""

import ast

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helihubot.export.modules import model_files, runtime_files
from helihubot.export.printers.standalone import standalone_source
from tests.emulator.boards import CortexM0
from tests.emulator.fixtures import start_or_skip
from tests.models import (
    as_floats,
    fixed_rows,
    guarded,
    install,
    made_up_model,
    reference_answers,
    sticking,
)

RUN = """
import micropython, perceptron
from array import array
results, j = [], 0
for viper, roomy_bytes in ((True, 0), (False, 0), (False, 10**9)):
    perceptron._ROOMY_BYTES = roomy_bytes
    model = perceptron.load(viper=viper)
    rows = [array("i", row) for row in {rows}]
    quick = [0] * len(rows)
    micropython.heap_lock()
    for j in range(len(rows)):
        quick[j] = model.classify_fixed(rows[j])
    micropython.heap_unlock()
    model.restart()
    scored = []
    for row in rows:
        for k in range(len(model.scores)):
            model.scores[k] = 0
        scored.append((model.score(row), list(model.scores)))
    unrolled = "classify" in model.__dict__ and model.kernel == "bytecode"
    results.append(("unrolled" if unrolled else model.kernel, quick, scored))
print(results)
"""


@pytest.fixture(scope="module")
def board():
    with start_or_skip(CortexM0) as board:
        board.put(runtime_files())
        yield board


@settings(max_examples=30)
@given(
    sensors=st.sampled_from([1, 2, 5, 34]),
    classes=st.sampled_from([2, 3, 5]),
    units=st.sampled_from([0, 1, 12]),
    window=st.none() | st.tuples(st.integers(2, 9), st.integers(1, 11)),
    min_margin=st.sampled_from([0, 0.7]),
    seed=st.integers(0, 10**6),
    guards=st.booleans(),
)
@example(sensors=2, classes=32, units=3, window=None, min_margin=0.2, seed=0, guards=True)
@example(sensors=3, classes=2, units=128, window=None, min_margin=0, seed=0, guards=False)
def test_all_forms_agree(board, sensors, window, seed, guards, **shape):
    model = made_up_model(
        min(sensors, 4) if window else sensors, window=window, seed=seed, wild=True, **shape
    )
    model = guarded(model, seed) if guards else model
    rows = sticking(fixed_rows(model, 40, seed), seed)
    expected = reference_answers(model, rows)
    classes = [index for index, _ in expected]

    laptop = model.answers(as_floats(model, rows), scores=True)
    assert list(zip(laptop.classes.tolist(), laptop.scores.tolist(), strict=True)) == expected
    board.put(model_files(model))
    results = ast.literal_eval(board.run(RUN.format(rows=rows)))
    assert results == [(form, classes, expected) for form in ("viper", "unrolled", "bytecode")]


def test_extreme_integers_are_unknown_and_ties_go_to_the_first(board):
    model = made_up_model(2, 3)
    tied = model.__class__(**{**vars(model), "weights": ((0, 0, 0), (5, 0, 0), (5, 0, 0))})
    board.put(model_files(tied))
    extremes = [-(2**30), 2**30 - 1, 0]
    rows = [[5, 5], *([value, 5] for value in extremes)]
    results = ast.literal_eval(board.run(RUN.format(rows=rows)))
    assert [quick for _, quick, _ in results] == [[1, -1, -1, -1]] * 3


def test_classify_takes_what_robots_pass_and_names_what_it_cannot(board):
    model = made_up_model(3, 3, labels=["a", "b", "c"])
    board.put(model_files(model))
    rows = fixed_rows(model, 60, strays=0.2)
    whole = [[1000, 2000, 3000]] * 3
    expected = [[*"abc", None][index] for index, _ in reference_answers(model, rows + whole)]
    for viper in (True, False):
        answers, refused, messages = ast.literal_eval(
            board.run(f"""
            import perceptron
            from array import array
            model = perceptron.load(viper={viper})
            assert (model.kernel == "viper") == {viper}
            rows = {as_floats(model, rows)} + [(1, 2, 3), array("H", [1, 2, 3]), b"\\1\\2\\3"]
            bad = [None, float("nan"), float("inf"), 4294967.706, 10**40, -1]
            messages = []
            for wrong in ([1, 2], [1, 2, 3, 4], ["0", 2, 3], 5):
                try:
                    model.classify(wrong)
                except (TypeError, ValueError) as error:
                    messages.append(str(error))
            refused = [model.classify([1, value, 1]) for value in bad]
            print(([model.classify(row) for row in rows], refused, messages))
        """)
        )
        assert answers == expected
        assert refused == [None] * 6
        assert ["expected 3 readings" in text for text in messages] == [True, True, False, False]
        assert all("3 numbers" in text for text in messages[2:])


@pytest.mark.parametrize("seed", range(8))
def test_straight_line_classify_rounds_and_refuses_as_encode_does(board, seed):
    model = guarded(made_up_model(3, 3, units=seed % 2, seed=seed, wild=True), seed)
    board.put(model_files(model) | {"classifier.py": standalone_source(model)})
    output = board.run(f"""
        import classifier, perceptron
        model, known = perceptron.load(viper=False), 0
        assert "classify" in model.__dict__
        for row in {fixed_rows(model, 12, seed)}:
            for j in range(len(row)):
                for nudge in (-1, -0.51, -0.5, 0, 0.49, 0.5, 1, 10**8, float("nan")):
                    steps = row[:j] + [row[j] + nudge] + row[j + 1 :]
                    x = [v / 10**p if p > 0 else v * 10**-p for v, p in zip(steps, model.places)]
                    expected = model.answers[model.classify_fixed(model.encode(x))]
                    assert model.classify(x) == classifier.classify(x) == expected, x
                    known += expected is not None
        print(known)
    """)
    assert int(output) > 20


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (" * x1", " + x1"),
        ("- x1 | x1 |", "- x1 | x1 + 1 |"),
        ("def run(", "def run(("),
        ("import micropython", "raise ValueError('incompatible .mpy arch')"),
    ],
)
def test_a_miscompiled_kernel_is_dropped(board, right, wrong):
    model = made_up_model(6, 3)
    files = model_files(model)
    assert right in files["perceptron_model_viper.py"]
    files["perceptron_model_viper.py"] = files["perceptron_model_viper.py"].replace(right, wrong)
    board.put(files)
    rows = fixed_rows(model, 10)
    kernel, _, scored = ast.literal_eval(board.run(RUN.format(rows=rows)))[0]
    assert (kernel, scored) == ("unrolled", reference_answers(model, rows))


def test_a_miscompiled_window_is_dropped(board):
    files = model_files(made_up_model(2, 3, window=(8, 4)))
    source = files["perceptron_model_viper.py"]
    board.put(files | {"perceptron_model_viper.py": source.replace("total += value", "total += 1")})
    assert board.run("import perceptron; print(perceptron.load().kernel)") == "bytecode\n"


def test_another_models_quick_forms_are_dropped(board):
    model = made_up_model(3, 3)
    stale = model_files(made_up_model(3, 3, seed=1))
    board.put(stale | {"perceptron_model.py": model_files(model)["perceptron_model.py"]})
    rows = fixed_rows(model, 10)
    for kernel, _, scored in ast.literal_eval(board.run(RUN.format(rows=rows))):
        assert (kernel, scored) == ("bytecode", reference_answers(model, rows))


def test_two_loaded_models_keep_their_own_windows(board):
    board.put(model_files(made_up_model(1, 2, window=(2, 1))))
    output = board.run("""
        import perceptron
        a, b = perceptron.load(), perceptron.load()
        print([model.classify([1]) is perceptron.PENDING for model in (a, b, a, b)])
    """)
    assert output == "[True, True, False, False]\n"


def test_where_native_code_is_never_freed_it_is_loaded_once(m0):
    model = guarded(made_up_model(2, 3, window=(16, 3), further=6))
    install(m0, model, serve=False)
    first, second = fixed_rows(model, 30), fixed_rows(model, 30, seed=1)
    output = m0.run(f"""
        import os, perceptron
        from array import array
        perceptron._NATIVE_STAYS = True  # As on an ESP32.
        a = perceptron.load()
        perceptron.reporter(a)
        for name in ("model", "text"):
            os.remove("perceptron_%s_viper.py" % name)
        b = perceptron.load()
        print(b.kernel, perceptron.server(b)._responder.is_native)
        def answer(model, row):
            for k in range(3): model.scores[k] = 0
            return model.score(array("i", row)), list(model.scores)
        print([(answer(a, x), answer(b, y)) for x, y in zip({first}, {second})])
    """)
    kernels, answers = output.splitlines()
    assert kernels == "viper True"
    expected = reference_answers(model, first), reference_answers(model, second)
    assert ast.literal_eval(answers) == list(zip(*expected, strict=True))


@pytest.mark.parametrize("runtime", ["m0_fat", "unix_micropython"])
def test_boards_without_usable_viper_answer_in_bytecode(request, runtime):
    board = request.getfixturevalue(runtime)
    model = made_up_model(3, 4, units=5, window=(4, 2), wild=True)
    install(board, model, serve=False)
    rows = fixed_rows(model, 30)
    kernel, _, scored = ast.literal_eval(board.run(RUN.format(rows=rows)))[0]
    assert (kernel, scored) == ("unrolled", reference_answers(model, rows))


def test_the_longest_window_of_the_widest_sensor_does_not_overflow(board):
    model = next(
        model
        for seed in range(100)
        for model in [made_up_model(1, 2, window=(512, 1), seed=seed, wild=True)]
        if model.sensors[0].clamp_high - model.sensors[0].clamp_low == 2**20
    )
    low, high = model.sensors[0].low, model.sensors[0].high
    board.put(model_files(model))
    for pair in ([[low], [high]], [[high], [high]]):
        for viper in (True, False):
            code = f"""
                import micropython, perceptron
                from array import array
                model, answer = perceptron.load(viper={viper}), None
                assert (model.kernel == "viper") == {viper}
                for row in [array("i", row) for row in {pair}] * 257:
                    micropython.heap_lock()
                    answer = model.score(row)
                    micropython.heap_unlock()
                print((answer, list(model.scores)))
            """
            assert ast.literal_eval(board.run(code)) == reference_answers(model, pair * 257)[-1]
