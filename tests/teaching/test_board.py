"""`perceptron.teacher` on emulated boards."""

from dataclasses import replace

import pytest

from helihubot.board.link import Link
from helihubot.board.ports import Port
from helihubot.board.teaching import RemoteTeacher
from helihubot.board.verify import differences, probes
from helihubot.data.reading import read_table
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from tests.host.board.flash_support import flash_board
from tests.models import as_floats, guarded, install, made_up_model, motion_model, teachable
from tests.support import real_data
from tests.teaching.support import (
    colour_model,
    colours,
    corridor,
    corridor_model,
    result_of,
    turned_robot,
    wild_lesson,
)


def wild(model):
    """Every scale and sign, and labels that only new weights can give."""
    X = as_floats(model, wild_lesson(model)[0])
    answers = model.answers(X).classes
    return model, X, [model.label_texts[k - 1] for k in answers]


def turned():
    model, (X, y), _ = turned_robot()
    return model, X[:200], y[:200]


LESSONS = {
    "every scale and sign": lambda: wild(teachable(made_up_model(8, 3, units=6, wild=True))),
    "a window": turned,
    "drift": lambda: (corridor_model(), *corridor([1.2, 0.8, 1], rows=150, seed=1)),
}

TEACH = """
teacher = perceptron.teacher(model)
for row, label in zip(ROWS, LABELS):
    teacher.show(row, label)
"""


@pytest.fixture(scope="module")
def model():
    return colour_model()


def lesson(light, **options):
    X, y = colours(light, rows=8, **options)
    return {"ROWS": X.astype(int).tolist(), "LABELS": y.tolist()}


def assert_teaches_as_the_laptop_does(board, model, X, labels):
    expected = model.teach(X, labels)
    assert (expected.weights, expected.units) != (model.weights, model.units)
    with Port(board.port) as port:
        teacher = RemoteTeacher(Link(port))
        teacher.show(zip(X, labels, [0] * len(labels), strict=True))
        assert teacher.learn() == expected.checksum[:16] and teacher.helped()
    if hasattr(board, "restart"):
        board.restart()
    with Port(board.port) as port:
        assert not list(differences(Link(port, expected.checksum), expected, *probes(expected)))


@pytest.mark.parametrize("kind", LESSONS)
def test_each_processor_learns_the_laptops_integers(kind, each_processor):
    model, *given = LESSONS[kind]()
    assert flash_board(each_processor, model).kernel == "viper"
    assert_teaches_as_the_laptop_does(each_processor, model, *given)
    native = "print(perceptron.teacher(model)._course.loops is __import__(VIPER).LOOPS)"
    assert result_of(each_processor, native, VIPER="perceptron_lesson_viper")


def test_a_board_with_no_native_code_and_a_fat_filesystem_does_too(m0_fat):
    model, *given = wild(teachable(guarded(made_up_model(sensors=2, classes=2, min_margin=0.2))))
    flash_board(m0_fat, model)
    assert_teaches_as_the_laptop_does(m0_fat, model, *given)


def test_thresholds_return_with_the_old_situation_even_if_they_were_flashed_moved(m0):
    trained = corridor_model()
    model, (X, y) = trained.teach(*corridor(0.8, rows=150)), corridor(rows=400)
    assert model.units != trained.units == model.teach(X, y).units
    flash_board(m0, model)
    with Port(m0.port) as port:
        teacher = RemoteTeacher(Link(port))
        teacher.show(zip(X, y, [0] * len(y), strict=True))
        teacher.learn()
        assert not teacher.helped()
    code = "print([model.index_of(row) for row in ROWS])"
    assert result_of(m0, code, ROWS=X[:60].tolist()) == trained.answers(X[:60]).classes.tolist()


def test_the_model_answers_as_before_until_the_last_slice(m0, model):
    flash_board(m0, model)
    given = lesson(0.6)
    code = """
answers, slices = set(), 0
while not teacher.learn(0):
    answers.add(model.classify(WHITE))
    slices += 1
print((answers, slices, model.classify(WHITE), model.checksum))
"""
    before, slices, after, checksum = result_of(m0, TEACH + code, WHITE=[456, 450, 444], **given)
    assert (before, after) == ({"grey"}, "white") and slices > 100
    assert checksum == model.teach(*given.values()).checksum[:16]
    assert result_of(m0, "print(repr(model.checksum))") == model.checksum[:16]  # It was not saved.


def test_a_lesson_broken_off_by_more_rows_is_two_lessons(unix_micropython, model):
    install(unix_micropython, model)
    first, second = lesson(0.6), lesson(0.5, seed=1)
    code = """
for _ in range(200):
    teacher.learn(0)
for row, label in zip(*MORE):
    teacher.show(row, label)
teacher.learn()
print(repr(model.checksum))
"""
    found = result_of(unix_micropython, TEACH + code, MORE=list(second.values()), **first)
    assert found == model.teach(*first.values()).teach(*second.values()).checksum[:16]


def test_a_cut_at_any_byte_leaves_the_old_lesson_or_the_new(unix_micropython, model):
    board = unix_micropython
    install(board, model)
    sums = [
        result_of(board, TEACH + "teacher.save()\nprint(repr(model.checksum))", **lesson(light))
        for light in (0.8, 0.7, 0.6)
    ]
    assert len({model.checksum[:16], *sums}) == 4
    # The third lesson took the first one's file. After the cut comes nothing, or erased flash.
    code = """
path = "perceptron_lesson_.0"
with open(path, "rb") as file:
    whole = file.read()
found = []
for cut in range(len(whole) + 1):
    for rest in (b"", b"\\xff" * (len(whole) - cut)):
        with open(path, "wb") as file:
            file.write(whole[:cut] + rest)
        model = perceptron.load()
        state = model.checksum, list(model.bound["jobs_of_net"])
        if state not in found:
            found.append(state)
print([checksum for checksum, _ in found])
"""
    assert result_of(board, code) == sums[1:]


def test_forget_returns_to_the_flashed_model_now_and_after_a_reset(m0, model):
    flash_board(m0, model)
    code = """
teacher.save()
for _ in range(8):
    teacher.show([2500, 2500, 2500], "white")
teacher.save()
taught = model.classify([456, 450, 444]), model.classify([2500] * 3)
teacher.forget()
print((taught, model.classify([456, 450, 444]), model.classify([2500] * 3), model.checksum))
"""
    found = result_of(m0, TEACH + code, **lesson(0.6))
    assert found == (("white", "white"), "grey", None, model.checksum[:16])
    assert result_of(m0, "print(repr(model.checksum))") == model.checksum[:16]


def test_no_save_is_lost_between_two_loads(unix_micropython, model):
    install(unix_micropython, model)
    lessons = [list(lesson(0.8 - n / 10, seed=n).values()) for n in range(4)]
    code = """
teachers = perceptron.teacher(model), perceptron.teacher(perceptron.load())
for n, (rows, labels) in zip((0, 0, 1, 0), LESSONS):
    for row, label in zip(rows, labels):
        teachers[n].show(row, label)
    teachers[n].save()
teachers[1].save()
print(repr(perceptron.load().checksum))
"""
    expected = model
    for given in lessons:
        expected = expected.teach(*given)
    assert result_of(unix_micropython, code, LESSONS=lessons) == expected.checksum[:16]


def test_show_refuses_a_glitch(m0, model):
    flash_board(m0, model)
    code = """
taken = [teacher.show(row, "grey") for row in GLITCHES]
teacher.save()
print((taken, [model.classify(row) for row in GLITCHES]))
"""
    glitches = [[420, 0, 430], [420, 65535, 430]]
    assert result_of(m0, TEACH + code, GLITCHES=glitches, **lesson(0.6)) == ([0, 0], [None, None])


def test_a_spare_sensor_can_be_frozen_from_a_lesson_until_it_is_forgotten(m0):
    model, (X, y), stuck = turned_robot()
    flash_board(m0, model)
    given = {"ROWS": X[20:180].tolist(), "LABELS": y[20:180].tolist(), "STUCK": stuck.tolist()}
    frozen = "None in [model.classify(row) for row in STUCK]"
    code = f"before = {frozen}{TEACH}teacher.save()\nprint((before, {frozen}))"
    assert result_of(m0, code, **given) == (False, True)
    code = f"before = {frozen}\nperceptron.teacher(model).forget()\nmodel.restart()\n"
    assert result_of(m0, f"{code}print((before, {frozen}))", **given) == (True, False)


def test_a_lesson_of_another_model_is_not_used(unix_micropython, model):
    install(unix_micropython, model)
    result_of(unix_micropython, TEACH + "teacher.save()\nprint(0)", **lesson(0.6))
    install(unix_micropython, other := replace(model, rate_hz=5.0))
    assert result_of(unix_micropython, "print(repr(model.checksum))") == other.checksum[:16]


def test_showing_leaves_the_models_own_window_alone(unix_micropython):
    model = teachable(motion_model((20, 5), sensors=2, further=9))
    install(unix_micropython, model)
    fixed, labels = wild_lesson(model)
    code = """
teacher, answers = perceptron.teacher(model), []
for row, label in zip(ROWS, LABELS):
    answers.append(model.index_of(row))
    teacher.show(row, label)
teacher.learn()
print((answers, model.checksum))
"""
    rows = as_floats(model, fixed)
    answers, checksum = result_of(unix_micropython, code, ROWS=rows, LABELS=labels)
    assert answers == model.answers(rows).classes.tolist()
    assert checksum == model.teach(rows, labels).checksum[:16]


def test_a_default_model_with_drawn_inputs_leaves_room_for_its_teacher(m0):
    table = read_table([real_data("people/hapt/train.csv")])
    model = train_table(table, Options(window=64, teachable=True), scored=False).model
    assert any(x.taps for x in model.inputs)
    flash_board(m0, model, program=b"pass")
    code = "import perceptron; m = perceptron.load(); perceptron.teacher(m); print(m.kernel)"
    assert m0.run(code, reset=True).strip() == "viper"


def test_mistakes_are_named(unix_micropython, model):
    code = """
try:
    teacher = perceptron.teacher(model)
    assert teacher is perceptron.teacher(model) and not teacher.show([1, None, 3], "red")
    teacher.show([1, 2, 3], "pink")
except ValueError as error:
    print(repr(str(error)))
"""
    install(unix_micropython, model)
    assert "no class 'pink', only black, grey" in result_of(unix_micropython, code)
    install(unix_micropython, replace(model, teaching=None))
    assert "--teachable" in result_of(unix_micropython, code)
