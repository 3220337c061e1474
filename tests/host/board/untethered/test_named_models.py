"""Several models on one board."""

import ast
import contextlib

import pytest

from helihubot.board.flash import store
from helihubot.board.flash.flashing import flash
from helihubot.board.ports import Disconnected
from helihubot.errors import BoardError
from tests.emulator.boards import CortexM0, CortexM0Fat
from tests.host.board.flash_support import (
    NEW,
    OLD,
    READINGS,
    answers,
    board_files,
    flash_board,
    named_model,
)
from tests.host.board.test_flash_cuts import Tapped
from tests.support import cli

ROTOR, STATE = named_model("rotor"), named_model("state")


def answers_of(board, *names):
    """All are loaded before any answers."""
    code = f"import perceptron\nmodels = [perceptron.load(name) for name in {names}]\n"
    code += f"print([[m.classify(r) for r in {READINGS}] for m in models])"
    return ast.literal_eval(board.run(code, reset=True))


@pytest.fixture
def saved(tmp_path):
    def save(model):
        model.save(path := tmp_path / f"{model.labels[0]}.json")
        return path

    return save


@pytest.mark.parametrize("kind, kernel", [(CortexM0, "viper"), (CortexM0Fat, "bytecode")])
def test_each_name_keeps_its_own_model(kind, kernel, start_board):
    board, notices = start_board(kind), []
    flash_board(board, OLD)
    flash_board(board, ROTOR, name="rotor")
    assert flash_board(board, STATE, name="viper", notify=notices.append).names == (
        *("", "rotor", "viper"),
    )
    assert answers_of(board, "", "rotor", "viper") == list(map(answers, (OLD, ROTOR, STATE)))
    assert board.run("print(*{m.kernel for m in models}, models[1].name)") == f"{kernel} rotor\n"
    plain = "perceptron.load(viper=False), perceptron.load('rotor', False)"
    printed = board.run(f"for m in {plain}: print(m.kernel, m.labels[0])")
    assert printed.split() == ["bytecode", "old0", "bytecode", "rotor0"]
    with pytest.raises(Exception, match=r"named 'rotr' .* 'rotor', 'viper', one without a name"):
        answers_of(board, "rotr")
    assert not notices

    flash_board(board, NEW, name="rotor", notify=notices.append)
    flash_board(board, remove_model=True, notify=notices.append)
    assert notices == [
        "Replaced the model 'rotor' (classes rotor0, rotor1, rotor2).",
        "Removed the model without a name (classes old0, old1, old2).",
    ]
    assert answers_of(board, "rotor", "viper") == [answers(NEW), answers(STATE)]
    with pytest.raises(Exception, match=r"NoModel: no model without a name .* 'rotor', 'viper':"):
        answers_of(board, "")
    with pytest.raises(BoardError, match="does not have the model 'rotr'; it has the model 'ro"):
        flash_board(board, name="rotr", remove_model=True)


def test_the_commands_reach_the_model_that_they_name(m0, saved):
    port = ("--port", m0.port)
    lines = "".join("{},{},{}\n".format(*row) for row in READINGS)
    cli("flash", saved(ROTOR), "--name", "rotor", *port)
    assert "it has 'rotor'. Choose one" in cli("classify", *port, input=lines, status=1).stderr
    assert "also has the model 'rotor'" in cli("flash", saved(OLD), *port).stdout
    assert "Exact" in cli("verify", saved(ROTOR), "--name", "rotor", *port).stdout
    assert cli("classify", *port, input=lines).stdout.split() == answers(OLD)
    assert cli("classify", "--name", "rotor", *port, input=lines).stdout.split() == answers(ROTOR)
    error = cli("verify", saved(OLD), "--name", "rotor", *port, status=1).stderr
    assert "different model" in error and "--name rotor" in error
    error = cli("verify", saved(OLD), "--name", "state", *port, status=1).stderr
    assert "no model named 'state'; it has 'rotor', one without a name" in error
    assert "cannot name" in cli("flash", saved(OLD), "--name", "../x", status=2).stderr


def test_exports_of_two_names_share_a_folder(unix_micropython, saved):
    folder = unix_micropython.folder
    for name, model in {"rotor": ROTOR, "flight-state": STATE}.items():
        cli("export", saved(model), "-o", folder, "--name", name)
        cli("export", saved(model), "-o", folder, "--name", name, "--standalone")
    assert answers_of(unix_micropython, "rotor", "flight-state") == [answers(ROTOR), answers(STATE)]
    code = f"import classifier_flight_state as c\nprint(c.classify({READINGS[0]}))"
    assert unix_micropython.run(code).strip() == answers(STATE)[0]
    assert not (folder / "main.py").exists()  # It would serve a model without a name.


def test_kept_models_are_written_anew_for_another_runtime(m0, monkeypatch):
    flash_board(m0, ROTOR, name="rotor")
    runtime, modules = store.runtime_files(), store.model_files
    runtime["perceptron.py"] = runtime["perceptron.py"].replace("facts.SENSORS", "facts.NAMES")

    def later_modules(model):
        files = modules(model)
        return files | {"perceptron_model.py": files["perceptron_model.py"] + "NAMES = SENSORS"}

    monkeypatch.setattr(store, "runtime_files", lambda: runtime)
    monkeypatch.setattr(store, "model_files", later_modules)
    flash_board(m0, program=b"pass")
    assert answers_of(m0, "rotor") == [answers(ROTOR)]


def test_a_flash_that_is_cut_off_leaves_every_model_whole(m0):
    flash_board(m0, STATE, name="state")
    flash_board(m0, OLD, name="rotor")
    with Tapped(m0.port) as port:
        flash(port, NEW, name="rotor")
    installed, outcomes = NEW, set()
    for limit in (port.sent // 2, port.sent - 2500, port.sent - 200):
        wanted = named_model(f"cut{limit}")
        with Tapped(m0.port, limit) as cut, contextlib.suppress(Disconnected):
            flash(cut, wanted, name="rotor")
        state, rotor = answers_of(m0, "state", "rotor")
        assert state == answers(STATE) and rotor in (answers(installed), answers(wanted))
        outcomes.add(rotor == answers(wanted))
        installed = wanted if rotor == answers(wanted) else installed
    assert outcomes == {False, True}


def test_a_model_that_came_without_its_file_must_be_flashed_again(m0, monkeypatch):
    flash_board(m0, OLD)
    m0.run(f"import os; os.remove({next(x for x in board_files(m0) if '.json' in x)!r})")
    files, runtime = board_files(m0), store.runtime_files()
    runtime["perceptron.py"] += "LATER = True"
    monkeypatch.setattr(store, "runtime_files", lambda: runtime)
    with pytest.raises(BoardError, match=r"keeps what it had. Run `helihubot flash MODEL` first"):
        flash_board(m0, program=b"pass")
    assert board_files(m0) == files and answers_of(m0, "") == [answers(OLD)]
    flash_board(m0, OLD)
    assert flash_board(m0, NEW, name="rotor").names == ("", "rotor")
