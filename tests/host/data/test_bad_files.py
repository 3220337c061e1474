"""Small files that stand for huge grids, and damaged archives: each is done with at once."""

import io
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
import xlsxwriter

from helihubot.errors import DataError
from tests.host.data.support import CLEAN, HEADER, assert_clean, read
from tests.host.data.test_exports import ROWS, zipped


def with_stray(cell, content):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        tab = book.add_worksheet()
        for number, row in enumerate([HEADER, *ROWS]):
            tab.write_row(number, 0, row)
        tab.write(cell, content, book.add_format({"bold": True}))
    return file.getvalue()


ODS_CELL = '<table:table-cell office:value-type="float" office:value="1"/>'
ODS = (
    '<table:table table:name="A"><table:table-row table:number-rows-repeated="999999">'
    '<table:table-cell table:number-columns-repeated="1024"/></table:table-row><table:table-row>'
    f'<table:table-cell table:number-columns-repeated="51"/>{ODS_CELL}</table:table-row>'
)
XLSB = b"\x81\x01\0\x94\x01\x10" + struct.pack("<4I", 0, 1_000_000, 0, 52)
XLS = b"\xd0\xcf\x11\xe0" + struct.pack("<HHIIHHH", 0x200, 14, 0, 65536, 0, 256, 0)


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.xlsx", with_stray("AZ1048576", "x"), "row 1048576 and column 52"),
        ("a.xlsx", with_stray("A900000", 1), "row 900000 and column 4"),
        ("a.xlsx", with_stray("XFD500", " "), "row 500 and column 16384"),
        ("a.ods", zipped({"content.xml": ODS}), "row 1000000 and column 52"),
        ("a.xlsb", zipped({"xl/worksheets/sheet1.bin": XLSB}), "row 1000000 and column 52"),
        ("a.xls", XLS, "row 65536 and column 256"),
    ],
    ids=range(6),
)
def test_a_stray_cell_is_named_before_the_grid_is_built(name, content, place, tmp_path):
    with pytest.raises(DataError, match=f"{name}.*{place}.*stray cell"):
        read(tmp_path, {name: content})


def test_a_far_cell_that_is_only_formatted_does_no_harm(tmp_path):
    assert_clean(read(tmp_path, {"a.xlsx": with_stray("AZ1048576", None)}))


COLUMNS = 3000
SPARSE = {
    "a.arff": "@relation r\n"
    + "".join(f"@attribute s{n} real\n" for n in range(COLUMNS))
    + "@attribute kind {a,b}\n@data\n"
    + "".join(f"{{{n} 7, {COLUMNS} {'ab'[n % 2]}}}\n" for n in range(COLUMNS)),
    "a.json": json.dumps(
        [{"label": "ab"[n % 2], f"s{n}": 1, "s2000": 7 * (n == 2000)} for n in range(COLUMNS)]
    ),
}


@pytest.mark.parametrize("name", SPARSE)
def test_a_sparse_file_is_refused_or_chosen_from_without_its_grid(name, tmp_path):
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match="limit of 256 sensors"):
            read(tmp_path, {name: SPARSE[name]})
        assert tracemalloc.get_traced_memory()[1] < COLUMNS * COLUMNS / 2
    finally:
        tracemalloc.stop()
    table = read(tmp_path, {name: SPARSE[name]}, sensors=("s2000",))
    assert (table.classes, np.flatnonzero(table.values).tolist()) == (("a", "b"), [2000])


def archive(method, *names):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as file:
        for name in names:
            file.writestr(zipfile.ZipInfo(name), CLEAN, method)
    return content.getvalue()


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_an_archive_that_is_damaged_anywhere_is_read_whole_or_refused(method, tmp_path):
    content, refusals = archive(method, "tür.csv"), 0
    for at in [*range(60), *range(len(content) - 80, len(content))]:
        damaged = content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]
        try:
            assert_clean(read(tmp_path, {"a.zip": damaged}))
        except DataError as error:
            refusals += "a.zip" in str(error)
    assert refusals > 40


@pytest.mark.parametrize("names", [["a" * 300 + ".csv"], ["a.csv", "a.csv/b.csv"]])
def test_names_that_no_folder_can_hold_are_refused(names, tmp_path):
    with pytest.raises(DataError, match=r"a\.zip cannot be unpacked"):
        read(tmp_path, {"a.zip": archive(zipfile.ZIP_STORED, *names)})
