"""A table in any form that the manual lists, under any names, reads back the same or is refused."""

import json

import cbor2
import numpy as np
import pytest

from helihubot.errors import DataError
from tests.host.data.support import labels_of, read
from tests.host.data.test_evidence import WORDS
from tests.host.data.test_exports import sample, workbook, zipped

# A `label` that holds a few whole numbers is one.
NAMES = [
    *(word for word in WORDS if word != "label"),
    "front",
    "light",
    "bumper",
    "ax",
    "Temp",
    "s1",
    "x2",
    "co2",
    "Höhe",
    "m",
    "in",
]
LABELS = ["wall", "floor", "left", "Tür", "up2", "run", "idle", "A"]
# A row, with {cells} as its separator and its named cell spell them.
LINES = {
    "commas": (",", "{v}", "{cells},{label}"),
    "semicolons": (";", "{v}", "{cells};{label}"),
    "tabs": ("\t", "{v}", "{label}\t{cells}"),
    "bars": (" | ", "{v}", "{cells} | {label}"),
    "spaces": (" ", "{v}", "{cells} {label}"),
    "decimal commas": (";", "{comma}", "{cells};{label}"),
    "negatives": (",", "{bracketed}", "{cells},{label}"),
    "tuple": (", ", "{v}", "({cells}, '{label}')"),
    "list": (",", "{v}", "[{cells}]:{label}"),
    "stamp": (",", "{v}", "18:02:{n:02}.565 -> {cells},{label}"),
    "one cell": (" ", "{v}", "{cells},{label}"),
    "dict": (", ", '"{name}": {v}', '{{{cells}, "kind": "{label}"}}'),
    "names": (",", "{name}:{v}", "{cells},{label}"),
    "units": ("  ", "{name} = {v} m", "{cells}  kind = {label}"),
    "no marks": (" ", "{name} {v}", "{cells} {label}"),
    "label first": (" ", "{name}:{v}", "{label}  {cells}"),
    "ESP-IDF": (" ", "{name}={v}", "I ({n}0) imu: {cells} {label}"),
}


def make_table(random):
    """Classes in blocks, and sensors of many scales that differ by class."""
    width, rows = random.integers(2, 6), random.integers(10, 20)
    labels = np.repeat(random.choice(LABELS, 3, replace=False), rows).tolist()
    centres = random.normal(0, 4, (3, width)).repeat(rows, axis=0)
    values = (centres + random.normal(size=centres.shape)) * random.choice([3, 40], width)
    places = random.integers(0, 3, width)
    values = [
        [round(x, n or None) + 0 for x, n in zip(row, places.tolist(), strict=True)]
        for row in values.tolist()
    ]
    return random.choice(NAMES, width, replace=False).tolist(), values, labels


def as_lines(form, names, values, labels, random):
    separator, cell, line = LINES[form]
    text = ""
    if "name" not in cell and form != "list" and random.random() < 0.7:
        text = line.format(cells=separator.join(names), label="kind", n=0) + "\n"
    for n, (row, label) in enumerate(zip(values, labels, strict=True)):
        cells = (
            cell.format(
                name=name, v=x, comma=str(x).replace(".", ","), bracketed=f"({-x})" if x < 0 else x
            )
            for name, x in zip(names, row, strict=True)
        )
        text += line.format(cells=separator.join(cells), label=label, n=n) + "\n"
    return {"log.txt": text}


def as_document(form, names, values, labels):
    rows = [[*row, label] for row, label in zip(values, labels, strict=True)]
    takes = {label: [row[:-1] for row in rows if row[-1] == label] for label in labels}
    texts = {k: "".join(",".join(map(str, row)) + "\n" for row in v) for k, v in takes.items()}
    header = ",".join(names) + "\n"
    attributes = "".join(f"@attribute {name} real\n" for name in names)
    return {
        "workbook": lambda: {"a.xlsx": workbook({"A": [[*names, "kind"], *rows]})},
        "records": lambda: {
            "a.json": json.dumps([dict(zip([*names, "kind"], x, strict=True)) for x in rows])
        },
        "ARFF": lambda: {
            "a.arff": f"@relation r\n{attributes}@attribute kind {{{','.join(takes)}}}\n@data\n"
            + "".join(",".join(map(str, row)) + "\n" for row in rows)
        },
        "samples": lambda: {f"{k}.1.cbor": cbor2.dumps(sample(v, names)) for k, v in takes.items()},
        "files": lambda: {"a.zip": zipped({f"{k}.csv": header + v for k, v in texts.items()})},
        "folders": lambda: {f"{k}/take1.csv": header + v for k, v in texts.items()},
        "headings": lambda: {"log.txt": "".join(f"\n# {k}\n{v}" for k, v in texts.items())},
    }[form]()


DOCUMENTS = ["workbook", "records", "ARFF", "samples", "files", "folders", "headings"]
TABLES = 12


@pytest.mark.parametrize("form", [*LINES, *DOCUMENTS])
def test_it_reads_back_the_same_or_is_refused(form, tmp_path):
    random, refused = np.random.default_rng([*form.encode()]), 0
    for number in range(TABLES):
        names, values, labels = table = make_table(random)
        files = as_lines(form, *table, random) if form in LINES else as_document(form, *table)
        try:
            found = read(tmp_path / str(number), files)
        except DataError:
            refused += 1
            continue
        rows = sorted(
            zip(labels_of(found), found.values.tolist(), strict=True), key=lambda x: str(x[0])
        )
        assert rows == sorted(zip(labels, values, strict=True), key=lambda x: x[0]), names
        assert all(x in names or x[0] in "xc" for x in found.sensors)
    assert refused <= TABLES / 4
