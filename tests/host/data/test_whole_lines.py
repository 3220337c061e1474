"""A line is read whole or reported, alike in a file, by `record` and down a pipe."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from helihubot.data.formats import text_file
from helihubot.data.formats.text_rows import LineParser, PipeParser
from helihubot.data.live.capture import Capture
from helihubot.data.reading import ReadOptions, read_table
from helihubot.errors import DataError
from tests.host.data.support import (
    CLEAN,
    LABELS,
    ROWS,
    SENSORS,
    VALUES,
    assert_clean,
    labels_of,
    lines,
    read,
)

SAMPLES = Path(__file__).parent / "lines"
PLOTTER = "front:{0},light:{1},tilt:{2},label:{3}"
NAMED = {
    "label, wide gap": "{3:8}front:{0}  light: {1}  tilt: {2}",
    "label, one space": "{3} front:{0} light:{1} tilt:{2}",
    "label, padded": "{3:6}front={0} light={1} tilt={2}",
    "label, colon": "{3}: front={0}, light={1}, tilt={2}",
    "label, brackets": "[{3}] front: {0} m, light: {1}, tilt: {2}",
    "label, arrow": "10:00:{n:02}.5 -> {3} -> front: {0} | light: {1} | tilt: {2}",
    "tabs": "front\t{0}\tlight\t{1}\ttilt\t{2}\t{3}",
    "tabs, label first": "{3}\tfront\t{0}\tlight\t{1}\ttilt\t{2}",
    "spaces and units": "front {0} m light {1} lx tilt {2} deg {3}",
    "quoted": '"front" "{0}" "light" "{1}" "tilt" "{2}" "{3}"',
    "ESP-IDF's log": "\x1b[0;32mI ({n}0) ir: front={0} light={1} tilt={2} {3}\x1b[0m",
    "signs between": "front: {0} <-> light: {1} <-> tilt: {2} {3}",
    "commas": "front,{0},light,{1},tilt,{2},{3}",
    "strange units": "front: {0} *m  light: {1}counts  tilt: {2} ticks  label: {3}",
    "escapes": "\x1b[2K\x1b[1Gfront:\x1b[1;32m{0}\x1b[0m,light:{1},tilt:{2},\x1b[7m{3}\x1b[m\x1b[K",
}


def sample(name, **options):
    return read_table([SAMPLES / name], ReadOptions(**options), labelled=False)


def record(folder, text):
    with Capture(folder / "take.csv", "wall") as capture:
        capture.feed(text.splitlines())
    with open(folder / "take.csv", newline="") as file:
        header, *rows = (row[2:-1] for row in csv.reader(file))
    return tuple(header), np.array(rows, float)


@pytest.mark.parametrize(
    ("name", "sensors", "takes", "labels"),
    [
        ("label_before_names/tape.log", "Lo Hi Now", 1, {"DARK": 15, "LIGHT": 25}),
        ("label_before_names/rare.log", "Lo Hi Now", 1, {"DARK": 5, "LIGHT": 35}),
        ("label_above_block", "x1 x2 x3", 4, {"free": 20, "jammed": 20}),
        ("name_tab_value", "Left Right", 2, {"wood": 20, "foam": 20}),
        ("name_tab_value/wood.txt", "Left Right", 1, {None: 20}),
        ("integer_keys", "0 1 2", 1, {None: 20}),
        ("terminal_escapes", "x1 x2 x3", 4, {"tap": 20, "roll": 20}),
        ("two_units", "Wet Air Air_2 Felt", 1, {None: 25}),
    ],
)
def test_samples(name, sensors, takes, labels):
    table = sample(name)
    assert table.sensors == tuple(sensors.split())
    assert (table.takes[-1] + 1, Counter(labels_of(table))) == (takes, labels)


@pytest.mark.parametrize(
    "name",
    [
        "label_before_names/rare.log",
        "label_above_block/pushes.data",
        "name_tab_value/wood.txt",
        "integer_keys/bar.txt",
        "terminal_escapes/tap.txt",
        "two_units/air.txt",
    ],
)
def test_every_number_of_a_sample_is_read_and_recorded(name, tmp_path):
    text = (SAMPLES / name).read_text()
    plain = re.sub(r"\x1b.*|\d: ", "", text)
    numbers = [float(cell) for cell in re.findall(r"-?[\d.]+", plain)]
    table = sample(name)
    names, values = record(tmp_path, text)
    assert table.values.ravel().tolist() == values.ravel().tolist() == numbers
    assert names == table.sensors


@pytest.mark.parametrize("form", NAMED)
def test_forms_in_a_file_a_recording_and_a_pipe(form, tmp_path):
    text = lines(NAMED[form])
    table = read(tmp_path, text)
    assert_clean(table)
    names, values = record(tmp_path, text)
    assert names == table.sensors == SENSORS
    assert np.array_equal(values, VALUES)
    piped = list(map(PipeParser(SENSORS).parse, text.splitlines()))
    assert [(line.names, line.values) for line in piped] == [(SENSORS, v) for v in VALUES.tolist()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Wet: 40% Air: 23°C 73°F Felt: 22°C", {"Wet": 40, "Air": 23, "Air_2": 73, "Felt": 22}),
        ("T: 23 *C / 73 *F\tHeat index: 2", {"T": 23, "T_2": 73, "Heat index": 2}),
        ("a: 1,2 g: 3,4", {"a": 1, "a_2": 2, "g": 3, "g_2": 4}),
        ("raw: 512 (2.5V) light: (3)", {"raw": 512, "raw_2": 2.5, "light": -3}),
        ("Motor 1 speed: 2 Motor 2 speed: 3", {"Motor 1 speed": 2, "Motor 2 speed": 3}),
        ('{"a": [1, 2], "g": {"x": 3}}', {"a": 1, "a_2": 2, "g x": 3}),
        ("Left\t0,4\tRight\t-1,25", {"Left": 0.4, "Right": -1.25}),
        ("2:931 3:591", {"2": 931, "3": 591}),
        ("\x1b]0;code.py | 8.2\x1b\\(1, 2)", {"x1": 1, "x2": 2}),
        ("(14),3-,(0.5)", {"x1": -14, "x2": -3, "x3": -0.5}),
        ("(14,)", {"x1": 14}),
    ],
)
def test_lines(line, expected):
    parsed = LineParser().parse(line)
    assert dict(zip(parsed.names, parsed.values, strict=True)) == expected


@pytest.mark.parametrize("negative", ["({})", "{}-"])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_negatives_as_spreadsheets_write_them(negative, separator, tmp_path):
    text = lines("-{0},{1},{2},{3}").replace(",", separator)
    text = re.sub(r"-([\d.]+)", lambda found: negative.format(found[1]), text)
    table = read(tmp_path, text.replace(".", ",") if separator == ";" else text)
    assert np.array_equal(table.values, VALUES * [-1, 1, 1])


def blocks(heading, order=("wall", "floor", "cliff")):
    return "".join(
        heading.format(label) + lines("{0},{1},{2}", [row for row in ROWS if row[3] == label])
        for label in order
    )


@pytest.mark.parametrize(
    "heading", ["\n{}\n", "\n# {}\n", "\n--- {} ---\n\n", "\nSurface: {}\n", "\n[{}]\n", "\n{},,\n"]
)
def test_a_label_above_each_block(heading, tmp_path):
    table = read(tmp_path, blocks(heading))
    assert_clean(table)
    assert table.skipped == 0


def test_headings_that_may_be_messages_need_the_option(tmp_path):
    with pytest.raises(DataError, match="heading"):
        read(tmp_path, blocks("{}\n"))
    assert_clean(read(tmp_path, blocks("{}\n"), label_from="heading"))


def test_two_kinds_of_line():
    with pytest.raises(DataError, match=r"two kinds.*'IMU: 0, ax.*'30, 59'.*--sensors"):
        sample("two_line_kinds")
    assert sample("two_line_kinds", sensors=("ax", "gz")).values.shape == (32, 2)
    assert sample("two_line_kinds", sensors=("1", "2")).values.shape == (16, 2)


def test_the_rarer_kind_can_be_chosen(tmp_path):
    text = lines("{0},{1},{2},{3}\n{0},{1},{2},{3}\nvolts: {1}, amps: {2}")
    with pytest.raises(DataError, match=r"two kinds.*--sensors.* 1, 2, 3"):
        read(tmp_path, text)
    assert len(read(tmp_path, text, sensors=("1", "2", "3")).values) == 72
    table = read(tmp_path, text, sensors=("volts", "amps"), labelled=False)
    assert np.array_equal(table.values, VALUES[:, 1:])


def test_a_rare_line_of_another_kind_is_shown(tmp_path):
    table = read(tmp_path, CLEAN + "Battery: 7.4\n")
    assert "line 38 (another kind of line, such as 'Battery: 7.4')" in table.notes[-1]


@pytest.mark.parametrize(
    "pattern", ["Accel: {0},{1}\nGyro: {1},{2}", "A  X:{0} Y:{1}\nG  X:1 Y:{2}"]
)
def test_sensors_that_take_turns_are_no_classes(pattern, tmp_path):
    with pytest.raises(DataError, match=r"in turn.*--label 1"):
        read(tmp_path, lines(pattern))
    assert len(read(tmp_path, lines(pattern), label="1").classes) == 2
    with pytest.raises(DataError, match="in turn"):
        record(tmp_path, lines(pattern))
    assert not (tmp_path / "take.csv").exists()


def test_mixed_units(tmp_path):
    with pytest.raises(DataError, match=r"front is in both m and mm.*393 mm.*--ignore front"):
        sample("mixed_units")
    assert sample("mixed_units", ignore=("front",)).values.shape == (60, 1)
    text = (SAMPLES / "mixed_units/units.txt").read_text()
    with pytest.raises(DataError, match="both m and mm"):
        record(tmp_path, text)
    with pytest.raises(DataError, match="both m and mm"):
        list(map(PipeParser(["front"]).parse, text.splitlines()))
    assert all(map(PipeParser(["light"]).parse, text.splitlines()))


@pytest.mark.parametrize("pattern", ["{0} UNIT,{1},{3}", "front:{0}UNIT light:{1} {3}"])
def test_units_differ_late_or_between_files(pattern, tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_CHARACTERS", 400)
    near, far = (lines(pattern.replace("UNIT", unit)) for unit in ("cm", "m"))
    for content in (near + far, {"a.txt": near, "b.txt": far}):
        with pytest.raises(DataError, match="both cm and m"):
            read(tmp_path, content)


def test_units_in_a_column_of_their_own(tmp_path):
    text = lines("{0} cm {1}") + lines("{0} m {1}")
    for attempt in (read, record):
        with pytest.raises(DataError, match="both cm and m"):
            attempt(tmp_path, text)
    assert read(tmp_path, text, label="2").classes == ("cm", "m")


def test_text_that_ran_into_a_number_is_no_unit(tmp_path):
    text = lines("front:{0},light:{1}") + "front:1,light:7Hello\n"
    assert np.isnan(read(tmp_path, text, labelled=False).values[-1, 1])
    assert np.isnan(record(tmp_path, text)[1][-1, 1])


@pytest.mark.parametrize("title", ["", "Accel "])
def test_offsets_at_the_start_are_no_row(title, tmp_path):
    text = "Offset X: 1, Y: 2, Z: 3\n" + lines(title + "X: {0}, Y: {1}, Z: {2}")
    table = read(tmp_path, text, labelled=False)
    assert np.array_equal(table.values, VALUES)
    assert np.array_equal(record(tmp_path, text)[1], VALUES)


@pytest.mark.parametrize(
    "pattern",
    [
        "{3},{0},{1},{2}",
        "{0} {1} {2} {3}",
        "front = {0} mm  light = {1} lx  tilt = {2}°  {3}",
        "Accel X: {0}, Y: {1}, Z: {2} m/s^2",
    ],
)
def test_a_banner_and_a_cut_anywhere_are_no_class_and_no_unit(pattern, tmp_path):
    text = "=~=~=~= PuTTY log 2026.05.15 21:28:53 =~=~=~=\nOffsets: 1, 2\n" + lines(pattern)
    last = lines(pattern).splitlines()[-1]
    for end in range(len(last)):
        table = read(tmp_path, text + last[:end], labelled=False)
        assert np.array_equal(table.values[:36], VALUES)
        assert set(table.classes) <= set(LABELS)


def test_text_columns_that_change_are_no_names(tmp_path):
    table = read(tmp_path, lines("kitchen,{0},{3},{1}"))
    assert labels_of(table) == LABELS


def test_names_that_vary():
    with pytest.raises(DataError, match="names vary from row to row"):
        sample("sparse_names")
    table = sample("sparse_names", sensors=("netB",))
    assert len(table.values) == (SAMPLES / "sparse_names/rooms.jsonl").read_text().count("netB")


@pytest.mark.parametrize(
    ("text", "rare"),
    [
        (CLEAN, "0.2,78,ramp\n"),
        (CLEAN, "0.2,78,-11,5,ramp\n" * 2),
        (CLEAN, "0.2,,-11,ramp\n" * 2),
        (lines("{3},{0},{1},{2}"), "ramp,0.2,78\n"),
        (lines(PLOTTER), "front:0.2,light:78,label:ramp\n"),
        (lines("{3}  front:{0} light:{1} tilt:{2}"), "ramp  front:0.2 light:78\n"),
        (CLEAN.replace("wall", "0").replace("floor", "1").replace("cliff", "2"), "0.2,78,3\n" * 3),
    ],
    ids=range(7),
)
def test_no_rare_class_vanishes(text, rare, tmp_path):
    with pytest.raises(DataError, match=r"(ramp|3) (may be a class|lacks a reading)"):
        read(tmp_path, text + rare)


@pytest.mark.parametrize(
    "rare", ["front:1,light:7,label:ramp", "front:1,light:7,tilt:2,up:1,label:ramp"]
)
def test_the_shared_sensors_bring_a_rare_class_back(rare, tmp_path):
    text = lines(PLOTTER) + (rare + "\n") * 3
    with pytest.raises(DataError, match="--sensors"):
        read(tmp_path, text)
    assert labels_of(read(tmp_path, text, sensors=SENSORS[:2])) == [*LABELS, *["ramp"] * 3]


def test_one_rare_label_before_the_names_is_found(tmp_path):
    text = lines("clear front:{0} light:{1}") * 20 + "cliff front:1 light:2\n"
    table = read(tmp_path, text + lines("clear front:{0} light:{1}"))
    assert Counter(labels_of(table)) == {"clear": 21 * 36, "cliff": 1}


A, B, C, D = np.random.default_rng(0).integers(1, 400, (4, 40)).tolist()
TENTHS = [(a / 10, b / 10) for a, b in zip(A, B, strict=True)]


@pytest.mark.parametrize(
    "pattern",
    ["T: {} H: {}", "T={}; H={}", "T {} H {}", "T: {} °C  H: {} %", "T: {}, H: {}"],
)
def test_decimal_commas_among_names(tmp_path, pattern):
    rows = [pattern.format(*(f"{x:.1f}".replace(".", ",") for x in row)) for row in TENTHS]
    table = read(tmp_path, "\n".join(rows) + "\n", labelled=False)
    assert (table.sensors, table.classes) == (("T", "H"), ())
    np.testing.assert_allclose(table.values, TENTHS)
    parser = PipeParser(("T", "H"))
    np.testing.assert_allclose([parser.parse(row).values for row in rows], TENTHS)


def test_a_lone_decimal_comma_is_told_from_a_pair(tmp_path):
    text = "".join(f"T: {t:.1f}\n".replace(".", ",") for t, _ in TENTHS)
    np.testing.assert_allclose(
        read(tmp_path, text, labelled=False).values.T[0], np.array(TENTHS).T[0]
    )
    pairs = [[A[n], B[n] % 90 + 10] for n in range(30)]
    text = "".join(f"{'ab'[n // 15]}: {a},{b}\n" for n, (a, b) in enumerate(pairs))
    assert read(tmp_path, text).values.tolist() == pairs


def test_pairs_between_spaces_are_no_fractions(tmp_path):
    rows = [[A[n], B[n], C[n], D[n]] for n in range(40)]
    text = "".join("pos: {},{} vel: {},{} wall\n".format(*row) for row in rows)
    assert read(tmp_path, text).values.tolist() == rows


@pytest.mark.parametrize("pattern", ["a: 5,{} b: 7,{}\n", "a=5,{}; b=7,{}\n"])
def test_three_digits_after_a_comma_are_refused(tmp_path, pattern):
    with pytest.raises(DataError, match=r"5,100.* may (mean|be a decimal mark)"):
        read(tmp_path, "".join(pattern.format(n, n) for n in range(100, 130)), labelled=False)


@pytest.mark.parametrize("pattern", ["{} {}", "d: {} {}", "{} {} wall", "{},{},wall"])
def test_a_spelled_out_unit_is_no_label(tmp_path, pattern):
    text = "".join(pattern.format(A[n], "inch" if n < 20 else "feet") + "\n" for n in range(30))
    with pytest.raises(DataError, match=r"both inch and feet: .*--label"):
        read(tmp_path, text)


def test_a_label_may_be_called_like_a_unit(tmp_path):
    rows = [f"a:{A[n]} b:{B[n]} {'feet' if n < 20 else 'hands'}" for n in range(30)]
    assert read(tmp_path, "\n".join(rows) + "\n").classes == ("feet", "hands")
    parser = LineParser()
    assert not any("nan" in parser.parse(row).cells for row in rows)


@pytest.mark.parametrize(
    ("header", "pattern", "words", "column"),
    [
        ("", "{1},{2},{3}", "AG", "1"),
        ("", "{0},{1},{2},{3}", ("acc", "gyro"), "2"),
        ("time_ms,name,a,b\n", "{0},{1},{2},{3}", ("temp", "wet"), "2"),
    ],
)
def test_sensors_in_turn_are_no_classes(tmp_path, header, pattern, words, column):
    rows = (pattern.format(n // 2 * 20, words[n % 2], A[n], B[n]) for n in range(40))
    text = header + "\n".join(rows) + "\n"
    with pytest.raises(DataError, match=f"come in turn.*--label {column}"):
        read(tmp_path, text)
    assert read(tmp_path, text, label=column).classes == tuple(words)


@pytest.mark.parametrize(("header", "words"), [("", "AB"), ("time_ms,pose,a\n", ("up", "down"))])
def test_classes_may_come_in_turn(tmp_path, header, words):
    pattern = "{0},{1},{2}\n" if header else "{1},{2},{3}\n"
    rows = (pattern.format(n * 20, words[n % 2], A[n], B[n]) for n in range(40))
    assert read(tmp_path, header + "".join(rows)).classes == tuple(words)


def test_a_code_after_the_last_value_stays_a_label(tmp_path):
    rows = [f"a:{A[n]} b:{B[n]},{n // 20}" for n in range(40)]
    assert read(tmp_path, "\n".join(rows) + "\n").classes == ("0", "1")
    assert PipeParser(("a", "b")).parse(rows[-1]).values[:2] == [A[-1], B[-1]]


@pytest.mark.parametrize("pattern", ["{3} front:{0} light:{1}", "{0};{1}", "a:{0},b:{1}"])
def test_a_long_take_is_recorded_as_its_file_is_read(pattern, tmp_path):
    """Lines that come after the layout has settled take a quicker way, or change it again."""
    text = lines(pattern, ROWS[:12] * 9 + ROWS[12:])
    text = text.replace(".", ",") if ";" in text else text
    table = read(tmp_path, text, labelled=False, label="1" if "{3}" in pattern else None)
    assert record(tmp_path, text)[1].tolist() == table.values.tolist()
    assert len(table.values) == 132
