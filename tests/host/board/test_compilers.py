"""Each release of MicroPython from 1.20 compiles our native modules for Xtensa without a word.

A board whose firmware rejects our `.mpy` compiles the source itself. Before 1.26, a branch that
is too long only prints an error, and the board then crashes on the code.
"""

import subprocess

import pytest

from helihubot.export.modules import model_files, runtime_files
from tests.emulator.boards import BUILD
from tests.firmware.test_readings import model_with
from tests.host.board.test_processors import MODELS
from tests.models import events_model, guarded, made_up_model, motion_model, teachable

COMPILERS = {x.parts[-3]: x for x in sorted(BUILD.glob("compilers/*/mpy_cross/mpy-cross"))}
pytestmark = pytest.mark.skipif(not COMPILERS, reason="no compilers: run `make emulators`")

# Branches grow with the model.
LARGE = {
    "the longest scales": lambda: model_with([-22, 22, 0, 1] * 64),
    "the longest groups of scales": lambda: model_with([-1, 8, 0, 3, -2]),
    "scales of two digits": lambda: model_with(range(7)),
    "wide": lambda: made_up_model(sensors=64, classes=10, units=64, wild=True, min_margin=0.2),
    "many inputs": lambda: guarded(motion_model((128, 16), sensors=9, further=240, wild=True)),
    "many sensors, with events": lambda: events_model(sensors=24),
    "a teachable window": lambda: teachable(guarded(motion_model())),
}


def complaints(files, folder):
    found = []
    for name, source in files.items():
        if not name.endswith("_viper.py"):
            continue
        (folder / name).write_text(source, encoding="utf-8")
        for release, compiler in COMPILERS.items():
            for architecture in ("xtensa", "xtensawin"):
                command = [compiler, f"-march={architecture}", name]
                result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                if result.returncode or result.stdout or result.stderr:
                    found.append(f"{release} {name}: {result.stdout}{result.stderr}")
    return found


def test_the_runtime(tmp_path):
    assert complaints(runtime_files(), tmp_path) == []


@pytest.mark.parametrize("kind", MODELS | LARGE)
def test_every_kind_of_model(kind, tmp_path):
    files = model_files((MODELS | LARGE)[kind]())
    assert "perceptron_model_viper.py" in files
    assert complaints(files, tmp_path) == []


def test_a_long_loop_is_noticed(tmp_path):
    loop = "@micropython.viper\ndef f(x: ptr32):\n while x[0]:\n" + "  x[0] += x[1]\n" * 300
    found = complaints({"long_viper.py": loop}, tmp_path)
    assert any(line.startswith("1.20") and "out of range" in line for line in found)
