"""One small table, to be written in many ways and read back."""

import csv
from pathlib import Path

import numpy as np

from helihubot.data.reading import ReadOptions, read_table

INPUTS = Path(__file__).parent / "inputs"
with open(INPUTS / "clean.csv", newline="") as file:
    HEADER, *ROWS = csv.reader(file)
SENSORS = tuple(HEADER[:3])
VALUES = np.array([[float(cell) for cell in row[:3]] for row in ROWS])
LABELS = [row[3] for row in ROWS]
CLASSES = ("wall", "floor", "cliff")


def lines(pattern, rows=ROWS):
    """The rows through a format: {0} to {3} are the cells, {n} is the row's number."""
    return "".join(pattern.format(*row, n=n) + "\n" for n, row in enumerate(rows))


CLEAN = "front,light,tilt,label\n" + lines("{0},{1},{2},{3}")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(folder, content, *, model=None, classes=(), labelled=True, **options):
    """Read one file's content, or a folder of {name: content}."""
    if isinstance(content, dict):
        path = write(folder / "data", content)
    else:
        path = write(folder, {"log.csv": content}) / "log.csv"
    options = ReadOptions(**options)
    return read_table([path], options, sensors=model, classes=classes, labelled=labelled)


def labels_of(table):
    return [table.classes[target] if target >= 0 else None for target in table.targets]


def assert_clean(table):
    """The table is that of clean.csv. Classes may come in any order."""
    found = sorted(zip(labels_of(table), table.values.tolist(), strict=True), key=lambda r: r[0])
    assert found == sorted(zip(LABELS, VALUES.tolist(), strict=True), key=lambda r: r[0])
