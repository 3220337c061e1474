"""The same readings, as boards print them and as people save them."""

import csv
import io
import json
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helihubot.data.formats import text_file
from helihubot.data.formats.text_rows import LineParser
from helihubot.data.reading import ReadOptions, read_table
from helihubot.errors import DataError
from tests.host.data.support import (
    CLEAN,
    INPUTS,
    ROWS,
    SENSORS,
    VALUES,
    assert_clean,
    labels_of,
    lines,
    read,
)
from tests.support import cli, real_data

EXPECTED = json.loads((INPUTS / "expected.json").read_text())
BODY = lines("{0},{1},{2},{3}")
NAMED_FORMS = {
    "plotter": lines("front:{0},light:{1},tilt:{2},label:{3}"),
    "plotter with spaces": lines("front:{0} light:{1} tilt:{2} {3}"),
    "plotter with tabs": lines("front:\t{0}\tlight:\t{1}\ttilt:\t{2}\t{3}"),
    "units": lines("front = {0} m | light = {1} lx | tilt = {2}° | class = {3}"),
    "json": lines('{{"front": {0}, "light": {1}, "tilt": {2}, "label": "{3}"}}'),
    "dict": lines("{{'front': {0}, 'light': {1}, 'tilt': {2}, 'label': '{3}'}}"),
    "reporter": lines("front:{0},light:{1},tilt:{2},{3},model.z.veer%20left:{n},model.class:1"),
    "stamped header": "[10:00:00.000] " + CLEAN.replace("\n", "\n[10:00:01.000] ", 36),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "bom": "\ufeff" + CLEAN,
    "padded": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "pipes": CLEAN.replace(",", "|"),
    "quoted": '"front","light","tilt","label"\n' + lines('"{0}","{1}","{2}","{3}"'),
    "quoted after a space": "front, light, tilt, label\n" + lines('{0}, {1}, {2}, "{3}"'),
    "commented header": "# " + CLEAN,
    "title with commas": "Robot log, kitchen, March, rainy\n\n" + CLEAN,
    "units row": "front,light,tilt,label\nm,lx,deg,\n" + BODY,
    "dashes row": "front,light,tilt,label\n-,-,-,\n" + BODY,
    "no name for the label": "front,light,tilt\n" + BODY,
    "header over tuples": "front,light,tilt,label\n" + lines("({0}, {1}, {2}, '{3}')"),
    "header over stamps": "time front light tilt label\n" + lines("10:00:{n:02} {0} {1} {2} {3}"),
    "row numbers": "front,light,tilt,label\n# kitchen\n" + lines("{n}.0,{0},{1},{2},{3}"),
    "header again": "front,light,tilt,label\n"
    + lines("{0},{1},{2},{3}", ROWS[:20])
    + "front,light,tilt,label\n"
    + lines("{0},{1},{2},{3}", ROWS[20:]),
}
BARE_FORMS = {
    "spaces": lines("{0} {1} {2} {3}"),
    "aligned": lines("{0:>8} {1:>6} {2:>6}   {3}"),
    "forwarder": lines("{0},\t{1},\t{2},\t{3}"),
    "semicolons": lines("{0};{1};{2};{3}").replace(".", ","),
    "tabs and decimal commas": lines("{0}\t{1}\t{2}\t{3}").replace(".", ","),
    "spaces and decimal commas": lines("{0} {1} {2} {3}").replace(".", ","),
    "quoted decimal commas": lines('"{0}",{1},{2},{3}').replace(".", ","),
    "units": lines("{0} m,{1},{2},{3}"),
    "label then list": lines("{3}: [{0}, {1}, {2}]"),
    "label then values": lines("{3}: {0},{1},{2}"),
    "nested": lines("(({0}, {1}), {2}) -> {3}"),
    "numpy": lines("[ {0}  {1} {2}] {3}"),
    "dated": lines("2026-03-04 10:00:{n:02}.250 {0},{1},{2},{3}"),
    "stamped list": lines("10:00:{n:02}.250 > [{0}, {1}, {2}]:{3}"),
    "coloured": lines("\x1b[32m{0},{1},{2},{3}\x1b[0m"),
    "banner over spaces": "MPY: soft reboot now\n" + lines("{0} {1} {2} {3}"),
    "a message after each": lines("{0},{1},{2},{3}\nloop done"),
    "pandas without names": "0,1,2,3\n" + BODY,
    "pandas without names, with index": ",0,1,2,3\n" + lines("{n},{0},{1},{2},{3}"),
}


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if len(case) == 2])
def test_sample_gives_the_clean_table(name):
    options = EXPECTED[name]["options"]
    assert_clean(
        read_table([INPUTS / name], ReadOptions(label_from=options[1] if options else None))
    )


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if len(case) == 3])
def test_sample_is_refused(name, tmp_path):
    result = cli("train", INPUTS / name, "-o", tmp_path / "model.json", status=1)
    error = result.stderr.partition("error:")[2]
    assert all(word in error for word in EXPECTED[name]["message_has"])
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_forms_with_names(form, tmp_path):
    table = read(tmp_path, NAMED_FORMS[form])
    assert_clean(table)
    assert table.sensors == SENSORS


@pytest.mark.parametrize("form", BARE_FORMS)
def test_forms_without_names(form, tmp_path):
    table = read(tmp_path, BARE_FORMS[form])
    assert_clean(table)
    assert not any(name[0] not in "xc" for name in table.sensors)
    assert table.takes[-1] == 0


@pytest.mark.parametrize(
    "text",
    [*list(NAMED_FORMS.values())[:8], *list(BARE_FORMS.values())[:-2]],
    ids=[*list(NAMED_FORMS)[:8], *list(BARE_FORMS)[:-2]],
)
def test_live_lines_give_what_files_give(text):
    readings = filter(None, map(LineParser().parse, text.splitlines()))
    assert [reading.values for reading in readings] == VALUES.tolist()


@pytest.mark.parametrize("text", [CLEAN, NAMED_FORMS["json"], BARE_FORMS["semicolons"]])
def test_the_size_of_the_blocks_does_not_matter(text, tmp_path, monkeypatch):
    rows = text.splitlines(keepends=True)
    text = "".join([*rows[:25], "BUTTON\n", *rows[25:]])
    monkeypatch.setattr(text_file, "BLOCK_CHARACTERS", 200)
    table = read(tmp_path, text)
    assert_clean(table)
    assert "line 26 (text)" in table.notes[-1]


@pytest.mark.parametrize("text", [CLEAN, NAMED_FORMS["crlf"], BARE_FORMS["semicolons"], BODY])
def test_a_clean_file_never_goes_line_by_line(text, tmp_path, monkeypatch):
    monkeypatch.setattr(text_file.RowReader, "_normalise_fields", None)
    monkeypatch.setattr(text_file.RowReader, "usual", None)
    assert_clean(read(tmp_path, text))


def test_thousands_follow_the_decimal_mark(tmp_path):
    german = read(tmp_path, "p;t;label\n101.325;20,5;a\n1.001,5;21;b\n")
    english = read(tmp_path, 'p,t,label\n"101,325",20.5,a\n"1,001.5",21,b\n')
    assert german.values.tolist() == english.values.tolist() == [[101325, 20.5], [1001.5, 21]]
    with pytest.raises(DataError, match=r"line 2: 101,325 may mean 101\.325 or 101325"):
        read(tmp_path, "p\tt\tlabel\n101,325\t20\ta\n101,400\t21\tb\n")


def test_numbers_as_names(tmp_path):
    table = read(tmp_path, "410,435,460,label\n" + BODY)
    assert table.sensors == ("410", "435", "460")
    assert_clean(table)


def test_a_class_called_target_is_no_header(tmp_path):
    assert len(read(tmp_path, BODY.replace("wall", "target")).values) == 36


ODD = ["a,b", 'a "b"', "two\nlines", "Tür", "[b]x[/b]", "<i>", "=1+1", "a;b", "x:1", "(1, 2)"]


@pytest.mark.parametrize("label_first", [False, True])
@pytest.mark.parametrize("odd", ODD)
def test_odd_text_stays_text(odd, label_first, tmp_path):
    rows = [
        [odd, "light", "tilt", "label"],
        *([*row[:3], row[3].replace("wall", odd)] for row in ROWS),
    ]
    text = io.StringIO()
    csv.writer(text).writerows(row[3:] + row[:3] if label_first else row for row in rows)
    table = read(tmp_path, text.getvalue())
    assert table.sensors == (odd, "light", "tilt")
    assert labels_of(table) == [row[3] for row in rows[1:]]
    assert np.array_equal(table.values, VALUES)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16"),
        CLEAN.replace("wall", "Tür").encode("cp1252"),
        CLEAN.replace("tilt", "Höhe").encode("cp1252"),
        b"PK\x03\x04 1,2,3",
    ],
)
def test_other_encodings_are_named(content, tmp_path):
    with pytest.raises(DataError, match="CSV UTF-8"):
        read(tmp_path, content)


@pytest.mark.parametrize("pattern", ["{},1,a", "({}, 1, 'a')", "x:{},y:1"])
def test_floats_round_as_their_text_does(pattern, tmp_path):
    random = np.random.default_rng(0)
    ties = (random.integers(-(10**6), 10**6, 300) * 10 + 5) / 10**4
    cells = [f"{tie:.18e}" for tie in ties] + [f"{tie:.17g}" for tie in ties]
    cells += ["0.12349999999999999", "0.1235", "0.12350000000000001", "-0.00049999999999999999"]
    table = read(tmp_path, "".join(pattern.format(cell) + "\n" for cell in cells), labelled=False)

    def rounded(text):
        return Decimal(text).quantize(Decimal("0.001"), ROUND_HALF_UP)

    expected = list(map(rounded, cells))
    assert [rounded(repr(float(cell))) for cell in cells] != expected
    assert [rounded(repr(value)) for value in table.values[:, 0].tolist()] == expected
    assert [rounded(repr(LineParser().parse(cell).values[0])) for cell in cells] == expected


PIECES = [*',;\t \n"():{}\x1f\0\ufffd', "1", "2.5", "-3", "1e999", "a", "label", "nan", "10:00:00"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.integers(0, 3))
def test_any_text_is_read_or_refused(tmp_path, text, copies):
    for line in text.split("\n"):
        LineParser().parse(line)
    try:
        table = read(tmp_path, (text + "\n") * copies + text, labelled=False)
    except DataError as error:
        assert "log.csv" in str(error)
    else:
        assert len(table.values) == len(table.targets) == len(table.takes) > 0


@pytest.mark.parametrize(
    ("name", "skip", "columns"),
    [
        ("iris.data", 0, range(4)),
        ("sonar.csv", 0, range(60)),
        ("wall_following/sensor_readings_24.data", 0, range(24)),
        ("occupancy/datatraining.txt", 1, range(2, 7)),
        ("occupancy/datatest2.txt", 1, range(2, 7)),
        ("myo_emg/take1/0.txt", 0, range(8)),
        ("myo_emg/take2", 0, range(8)),
    ],
)
def test_public_data_loads_as_it_is(name, skip, columns):
    path = real_data(name)
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    rows = [
        row for file in files for row in csv.reader(file.read_text().splitlines()[skip:]) if row
    ]
    table = read_table([path])
    assert table.values.tolist() == [[float(row[place]) for place in columns] for row in rows]
    assert labels_of(table) == [row[-1] for row in rows]
    assert table.takes[-1] == len(files) - 1
