"""The files that a teachable model needs on the board, beside those of every model."""

from helihubot.export.sources import FIRMWARE, SHARED, linked, literal, native_source
from helihubot.model.model import Model
from helihubot.model.stages.teachable import tables_of
from helihubot.shared.teaching.perceptron_lesson import LOOPS

_PIECE_BYTES = 256  # A board's heap may have one gap that holds the kept rows, but not two.


def teaching_files(model: Model) -> dict[str, str]:
    if not model.teaching:
        return {}
    paths = [SHARED / "teaching/perceptron_lesson.py", *FIRMWARE.glob("teaching/perceptron*.py")]
    tables = tables_of(model)
    rows = tables.STATE.rows.tobytes()
    pieces = tuple(rows[at : at + _PIECE_BYTES] for at in range(0, len(rows), _PIECE_BYTES))
    constants = tables._asdict() | {"STATE": tables.STATE[:-1], "ROW_PIECES": pieces}
    assignments = (f"{name} = {literal(value)}\n" for name, value in constants.items())
    native = [*map(native_source, LOOPS), f"LOOPS = {', '.join(x.__name__ for x in LOOPS)}\n"]
    return {path.name: linked(path.read_text(encoding="utf-8")) for path in sorted(paths)} | {
        "perceptron_model_lesson.py": "".join(["from array import array\n\n", *assignments]),
        "perceptron_lesson_viper.py": "\n".join(["import micropython\n", *native]),
    }
