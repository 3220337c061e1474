"""The files that a board needs: the runtime, and a model's program in three forms."""

from array import array
from types import ModuleType, SimpleNamespace
from typing import Any

from helihubot.export.printers.bytecode import bytecode_source
from helihubot.export.printers.viper import viper_source
from helihubot.export.sources import FIRMWARE, SHARED, linked, literal, native_source
from helihubot.firmware.runtime import perceptron, perceptron_load, perceptron_text_viper
from helihubot.model.model import Model
from helihubot.model.program import is_constant
from helihubot.model.stages.novelty import watched_names
from helihubot.model.stages.order import worth_unrolling, write_program
from helihubot.model.stages.teachable import tables_of
from helihubot.shared.teaching.perceptron_lesson import LOOPS

MAIN_SOURCE = """\
# Installed by helihubot: answers lines of readings on the USB serial port until Ctrl-C.
import perceptron

perceptron.serve()
"""
_LOADER = FIRMWARE / "runtime" / "perceptron_load.py"
# Enough of the checksum to tell models apart, and short enough for a small receiver.
BOARD_CHECKSUM_DIGITS = 16
_PIECE_BYTES = 256  # A board's heap may have one gap that holds the kept rows, but not two.


# Xtensa's compiler in 1.25.0 stores to wrong places, and Thumb's and RISC-V's in 1.26 and 1.27
# overwrite an index. Either may crash a board before any comparison, so native modules start so.
_COMPILER_CHECK = """\
import micropython
@micropython.viper
def check(words: ptr32) -> int:
    k = 2
    words[1] = 5
    words[k] = 7
    return ptr16(words)[k] * words[k] * k
if check(bytearray(64)) != 70:
    raise ImportError
del check
"""


def runtime_files() -> dict[str, str]:
    """Source by file name. The board does without those whose names end in `_viper.py`."""
    files = {
        path.name: linked(path.read_text(encoding="utf-8"), _is_native(path.name))
        for path in sorted(FIRMWARE.glob("runtime/**/*.py"))
        if path != _LOADER
    }
    expected = perceptron_text_viper.fingerprint()
    files["perceptron_text_viper.py"] += f"if fingerprint() != {expected}: raise ImportError\n"
    return _with_compiler_checks(files)


def _is_native(name: str) -> bool:
    return name.endswith("_viper.py")


def _with_compiler_checks(files: dict[str, str]) -> dict[str, str]:
    return {name: _COMPILER_CHECK * _is_native(name) + source for name, source in files.items()}


def model_files(model: Model) -> dict[str, str]:
    """The looped form, which always loads, and two quicker ones that must answer as it does."""
    teachable = bool(model.teaching)
    looped, straight = (
        write_program(model, unrolled=x, teachable=teachable, native=x) for x in (False, True)
    )
    unrolled = "raise ImportError\n"  # Or an import might find another model's.
    if worth_unrolling(model) and not teachable:
        unrolled = bytecode_source(write_program(model, unrolled=True), model)
    buffers = [(name, n, array("i", start) or ()) for name, (n, start) in looped.buffers.items()]
    jobs = {name: bytes(start) for name, _, start in buffers if is_constant(name)}
    facts = {
        "CHECKSUM": model.checksum[:BOARD_CHECKSUM_DIGITS],
        "SENSORS": model.sensor_names,
        "LABELS": model.label_texts,
        "OUTPUTS": tuple((x.places, x.low, x.high) for x in model.outputs),
        "PLACES": tuple(sensor.places for sensor in model.sensors),
        "UNUSED": bytes(model.unused_sensors),
        "RATE_HZ": model.rate_hz,
        "WATCHED": watched_names(model),
        "REFUSAL": model.refusal,
        "MIN_MARGIN": model.min_margin,
        "CALIBRATION": model.calibration,
        "STAGES": tuple(stage.name for stage in model.stages),
        "BUFFERS": tuple(buffer for buffer in buffers if buffer[0] not in jobs),
        "JOBS": tuple(jobs.items()),
        "TABLES": tuple(looped.tables.items()),
    }
    looped_source = bytecode_source(looped, model)
    facts["FINGERPRINT"] = _fingerprint(facts, looped_source)
    assignments = "".join(f"{name} = {literal(value)}\n" for name, value in facts.items())
    if model.outputs:
        assignments += linked((FIRMWARE / "estimating/perceptron_numbers.py").read_text("utf-8"))
    files = {
        # Apart from any function, which would keep all its literals in the heap.
        "perceptron_model.py": f"{linked(_LOADER.read_text('utf-8'))}\n{assignments}",
        "perceptron_model_looped.py": looped_source,
        "perceptron_model_unrolled.py": unrolled,
        "perceptron_model_viper.py": viper_source(straight, model),
    }
    return _with_compiler_checks(files | (_teaching_files(model) if teachable else {}))


def _fingerprint(facts: dict[str, Any], looped_source: str) -> int:
    """The board's own test of a form, run here on the looped one."""
    model, form = perceptron.Model(), ModuleType("looped")
    exec(looped_source, vars(form))
    tables = perceptron_load.describe(model, SimpleNamespace(**facts))
    perceptron_load.bind(model, form, tables)
    return int(perceptron_load.fingerprint(model, form.score))


def _teaching_files(model: Model) -> dict[str, str]:
    paths = [SHARED / "teaching/perceptron_lesson.py", *FIRMWARE.glob("teaching/perceptron*.py")]
    tables = tables_of(model)
    rows = tables.STATE.rows.tobytes()
    pieces = tuple(rows[at : at + _PIECE_BYTES] for at in range(0, len(rows), _PIECE_BYTES))
    constants = tables._asdict() | {
        "STATE": tables.STATE._replace(rows=array("H")),
        "ROW_PIECES": pieces,
    }
    assignments = (f"{name} = {literal(value)}\n" for name, value in constants.items())
    native = [*map(native_source, LOOPS), f"LOOPS = {', '.join(x.__name__ for x in LOOPS)}\n"]
    return {path.name: linked(path.read_text(encoding="utf-8")) for path in sorted(paths)} | {
        "perceptron_model_lesson.py": "".join(["from array import array\n\n", *assignments]),
        "perceptron_lesson_viper.py": "\n".join(["import micropython\n", *native]),
    }
