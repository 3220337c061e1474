"""Instructions and heap on the emulated Cortex-M0 for models trained with `--window`."""

from dataclasses import replace

from helihubot.data.reading import read_table
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from helihubot.model.inputs import band_inputs
from helihubot.model.stages.order import model_cost
from helihubot.model.stages.window import kinds_kept
from tests.benchmarks.table import print_table, verdict
from tests.emulator.boards import CortexM0
from tests.emulator.window_costs import measure
from tests.models import as_floats, fixed_rows, made_up_model
from tests.support import DATA

WINDOWS = {
    "motion/aibo/train.csv": 70,
    "motion/fan/train.csv": 128,
    "motion/pebble/train.csv": 100,
    "motion/uwave/train.csv": 79,
    "motion/wiimote/train.csv": 100,
    "motion/wrist/train.csv": 206,
    "made_up/rotor_train.csv": 256,
}
# For windows up to 128 × 3.
LARGEST, ORDINARY, WORST, HEAP_BYTES = 128 * 3, 8_000, 200_000, 64 * 1024


def row(board, path, size):
    table = read_table([DATA / path])
    model = train_table(table, Options(window=size)).model
    rows = table.values[-size - model.window.hop :].tolist()
    found, stated = measure(board, model, rows), model_cost(model)
    met = found.ordinary <= ORDINARY and found.worst <= WORST and found.heap_bytes <= HEAP_BYTES
    return [
        f"{path.removesuffix('train.csv')[:-1]}, {size} × {len(model.sensors)}",
        kinds_kept(model.inputs),
        f"{found.ordinary:,} ({stated.each_reading:,})",
        f"{found.worst:,} ({stated.each_reading + stated.when_due:,})",
        f"{found.heap_bytes / 1024:.1f} ({stated.heap_bytes / 1024:.1f})",
        round(found.loading / 1e6),
        verdict(met) if size * len(model.sensors) <= LARGEST else "",
    ]


def answer_with_bands(board, sensors):
    """The instructions of a made-up model that has the whole spectrum of each sensor."""
    base = made_up_model(sensors, classes=2, window=(128, 1))
    inputs = tuple(band_inputs(sensors, base.window, [16]))
    model = replace(base, inputs=inputs, weights=((0, *[1] * len(inputs)),))
    found = measure(board, model, as_floats(model, fixed_rows(model, 130, strays=0)))
    return found.worst - found.ordinary


if __name__ == "__main__":
    header = ["Data", "Inputs", "Ordinary reading", "Worst", "Heap, KB", "Loading, millions"]
    with CortexM0(count_instructions=True) as m0:
        print_table(
            "Instructions for `classify`, heap locked (in brackets, what `train` says)",
            [*header, "8,000, 200,000 and 64 KB"],
            [row(m0, path, size) for path, size in WINDOWS.items()],
        )
        each = (answer_with_bands(m0, 9) - answer_with_bands(m0, 1)) // 8
        print_table(
            "Seven bands over a window of 128, with their weights",
            ["Instructions a sensor", "35,000"],
            [[f"{each:,}", verdict(each <= 35_000)]],
        )
