"""The files that a board needs: the runtime, and a model's program in three forms."""

import os
from array import array
from pathlib import Path

from helihubot.export.generated import write_generated
from helihubot.export.generator import worth_unrolling, write_program
from helihubot.export.model_names import named_modules
from helihubot.export.printers.bytecode import bytecode_source
from helihubot.export.printers.standalone import standalone_source
from helihubot.export.printers.viper import viper_source
from helihubot.export.sources import (
    FIRMWARE,
    SHARED,
    branching_on_differences,
    linked,
    literal,
    native_source,
)
from helihubot.export.teaching import teaching_files
from helihubot.files import write_file
from helihubot.model.model import Model
from helihubot.shared import perceptron_line

MAIN_SOURCE = (FIRMWARE / "templates" / "serve.py").read_text(encoding="utf-8")
# Enough of the checksum to tell models apart, and short enough for a small receiver.
BOARD_CHECKSUM_DIGITS = 16


def runtime_files() -> dict[str, str]:
    """Source by file name. The board does without those whose names end in `_viper.py`."""
    paths = sorted(FIRMWARE.glob("runtime/**/*.py"))
    paths += [SHARED / "perceptron_line.py", SHARED / "perceptron_entry.py"]
    files = {path.name: linked(path.read_text(encoding="utf-8")) for path in paths}
    for module, names in (("line", ["parse"]), ("seal", ["seal", "header"])):
        native = [native_source(getattr(perceptron_line, name)) for name in names]
        source = "\n".join(["import micropython\n", *native])
        files[f"perceptron_{module}_viper.py"] = branching_on_differences(source)
    return files


def model_files(model: Model) -> dict[str, str]:
    """The looped form, which always loads, and the two quicker ones that are checked against it."""
    teachable = bool(model.teaching)
    looped, straight = (
        write_program(model, unrolled=x, teachable=teachable) for x in (False, True)
    )
    unrolled = "raise ImportError\n"  # Or an import might find another model's.
    if worth_unrolling(model) and not teachable:
        unrolled = bytecode_source(write_program(model, unrolled=True), model)
    buffers = looped.buffers.items()
    facts = {
        "CHECKSUM": model.checksum[:BOARD_CHECKSUM_DIGITS],
        "SENSORS": model.sensor_names,
        "LABELS": model.label_texts,
        "PLACES": tuple(sensor.places for sensor in model.sensors),
        "UNUSED": bytes(model.unused_sensors),
        "RATE_HZ": model.rate_hz,
        "REFUSAL": model.refusal,
        "MIN_MARGIN": model.min_margin,
        "BUFFERS": tuple((name, n, array("i", start) or ()) for name, (n, start) in buffers),
        "TABLES": tuple(looped.tables.items()),
    }
    assignments = "".join(f"{name} = {literal(value)}\n" for name, value in facts.items())
    return {
        # Apart from any function, which would keep the literals of its arrays in the heap.
        "perceptron_model.py": f"from array import array\n\n{assignments}",
        "perceptron_model_looped.py": bytecode_source(looped, model),
        "perceptron_model_unrolled.py": unrolled,
        "perceptron_model_viper.py": viper_source(straight, model),
        **teaching_files(model),
    }


def export(model: Model, folder: str | os.PathLike[str], name: str = "") -> list[Path]:
    """Write the board's files into `folder`. A main.py that is there already stays as it is."""
    paths = write_generated(folder, runtime_files() | named_modules(model_files(model), name))
    if not (name or (main := Path(folder, "main.py")).exists()):
        write_file(main, MAIN_SOURCE.encode())
        paths.append(main)
    return paths


def export_standalone(model: Model, folder: str | os.PathLike[str], name: str = "") -> list[Path]:
    file = f"classifier_{name.replace('-', '_')}.py" if name else "classifier.py"
    return write_generated(folder, {file: standalone_source(model)})
