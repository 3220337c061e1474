"""The values decide what a column, a row or a file is. Names only hint."""

import json

import numpy as np
import pytest

from helihubot.data.roles import non_sensors
from helihubot.errors import DataError
from tests.host.data.support import (
    CLASSES,
    CLEAN,
    HEADER,
    SENSORS,
    VALUES,
    assert_clean,
    labels_of,
    lines,
    read,
)
from tests.host.data.test_exports import ROWS, TAKES, index, project, sample, workbook
from tests.host.data.test_roles import COUNT, NOISE, TARGETS, per_class, with_column
from tests.host.data.test_whole_lines import record

RANDOM = np.random.default_rng(2)
PAIRED = RANDOM.integers(10, 99, 40).tolist()
STEP = np.arange(COUNT)
HINTS = [*non_sensors._HINTS.values(), non_sensors._COUNTER_WORDS, non_sensors._LABEL_WORDS]
WORDS = sorted({*" ".join([*HINTS, *non_sensors.SECONDS_PER_UNIT, "t target category"]).split()})
READINGS = {
    "a bent finger": RANDOM.normal(200 + 400 * TARGETS, 9).round(),
    "a slow swing": (3 * np.sin(STEP / 15) + NOISE / 20).round(2),
    "a converter's noise": RANDOM.integers(0, 1024, COUNT),
}


@pytest.mark.parametrize("case", READINGS)
def test_a_sensor_may_have_any_name(case, tmp_path):
    names = [word for word in WORDS if word != "label"]
    rows = "".join(
        f"{f'{x},' * len(names)}{'ab'[y]}\n" for x, y in zip(READINGS[case], TARGETS, strict=True)
    )
    table = read(tmp_path, ",".join([*names, "kind\n"]) + rows)
    assert (table.sensors, table.classes, table.takes[-1]) == ((*names,), ("a", "b"), 0)


BOOKKEEPING = {
    "row numbers": STEP + 1,
    "a clock with jitter": 9000 + np.cumsum(RANDOM.integers(17, 24, COUNT)),
    "a clock that restarts anywhere": STEP % 15 * 10 + RANDOM.integers(0, 900, 20).repeat(15),
    "the milliseconds of a second": (STEP * 100 + RANDOM.integers(0, 9, COUNT)) % 1000,
    "seconds that restart": (STEP % 40 * 0.02).round(2),
    "whole seconds": 1_800_000_000 + STEP // 10,
    "numbers of takes": STEP // 25 + 1,
    "three takes a class": STEP // 20 % 3 + 1,
    "an encoder": 5000 + np.cumsum(RANDOM.integers(3, 7, COUNT) * (1 + 9 * TARGETS)),
    "the label as a set point": 0.25 + TARGETS / 2,
}


@pytest.mark.parametrize("case", BOOKKEEPING)
def test_bookkeeping_is_left_out_under_any_name(case, tmp_path):
    for name in (None, "q", "light", "temperature", "front"):
        assert read(tmp_path, with_column(name, BOOKKEEPING[case])).values.T.tolist() == [[*NOISE]]


@pytest.mark.parametrize("name", ["dt", "dt_ms", "Delta t"])
def test_a_loops_time_needs_no_clock_beside_it(name, tmp_path):
    for steps in (RANDOM.normal(20, 1, COUNT).round(2), 10 + 10 * TARGETS + (NOISE > 0)):
        assert read(tmp_path, with_column(name, steps)).sensors == ("noise",)


def test_a_sensor_that_sees_people_is_no_person(tmp_path):
    table = read(tmp_path, with_column("person", STEP // 17 % 2))
    assert (table.sensors, table.persons) == (("person", "noise"), None)


def test_a_sensor_called_like_a_label_is_recorded(tmp_path):
    assert record(tmp_path, lines("target:{0},light:{1},class:{3}"))[0] == ("target", "light")


HOT = [[*row[:3], *(int(row[3] == label) for label in CLASSES), row[3]] for row in ROWS]
HOT = [[*row, *(2 * flag - 1 for flag in row[3:6])] for row in HOT]


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("front,light,tilt,wall,floor,cliff", "{0},{1},{2},{3},{4},{5}"),
        ("y_wall,y_floor,y_cliff,front,light,tilt", "{3}.0,{4}.0,{5}.0,{0},{1},{2}"),
        ("front,light,tilt,left,right,rear,label", "{0},{1},{2},{3},{4},{5},{6}"),
        ("front,light,tilt,wall,floor,cliff", "{0},{1},{2},{7},{8},{9}"),
        ("front,light,tilt,bit0,bit1,label", "{0},{1},{2},{4},{5},{6}"),
    ],
)
def test_a_code_of_several_columns_is_no_sensor(header, pattern, tmp_path):
    text = f"{header}\n{lines(pattern, HOT)}"
    assert_clean(read(tmp_path, text))
    assert_clean(read(tmp_path, text, model=SENSORS, classes=CLASSES))


@pytest.mark.parametrize("source", [None, "file"])
def test_the_files_name_the_classes_of_a_bare_one_hot_code(source, tmp_path):
    files = {
        f"{label}.csv": lines("{0},{1},{2},{3},{4},{5}", [row for row in HOT if row[6] == label])
        for label in CLASSES
    }
    assert_clean(trained := read(tmp_path, files, label_from=source))
    one = read(
        tmp_path / "a", {"wall.csv": files["wall.csv"]}, model=trained.sensors, classes=CLASSES
    )
    assert (one.classes, one.values.tolist()) == (("wall",), TAKES["wall"])


def test_switches_without_noise_stay_sensors(tmp_path):
    text = "1,0,0,left\n1,1,0,left\n0,1,0,on\n0,1,1,right\n0,0,1,right\n" * 9
    assert read(tmp_path, text).sensors == ("x1", "x2", "x3")


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("", "{0} {1},{2},{3}"),
        ("", "{0}\t{1},{2},{3},"),
        ("", "{0};{1} {2} {3}"),
        ("", "{0},{1}|{2},{3}"),
        ("", "{0},{1}/{2},{3}"),
        ("", "{2} {0},{1},{3}"),
        ("", "10:00:{n:02} -> {0} {1},{2},{3}"),
        ("pair,tilt,label\n", '"[{0}, {1}]",{2},{3}'),
        ("front light,tilt,label\n", "{0} {1},{2},{3}"),
        ("front,light,tilt,label\n", "{0} {1},{2},{3}"),
        ("", '10:{n:02},"{{""a"":{0},""b"":{1},""c"":{2}}}",{3}'),
    ],
)
def test_a_cell_with_two_numbers_is_two_columns(header, pattern, tmp_path):
    text = header + lines(pattern)
    expected = VALUES[:, [2, 0, 1]] if pattern.startswith("{2}") else VALUES
    table = read(tmp_path, text)
    assert (table.values.tolist(), table.classes) == (expected.tolist(), CLASSES)
    assert record(tmp_path, text)[1].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("start", "low", "width"), [(0, 100, 3), (2000, 100, 3), (2000, -99, 2), (2000, 5, 2)]
)
def test_whole_numbers_after_a_clock_and_a_space(start, low, width, tmp_path):
    rows = RANDOM.integers(low, 999, (70, width)).tolist()
    text = "".join(f"{start + n * 25} {','.join(map(str, row))}\n" for n, row in enumerate(rows))
    assert read(tmp_path, text, labelled=False).values.tolist() == rows


def test_record_stops_at_names_on_alternate_lines(tmp_path):
    with pytest.raises(DataError, match=r"Left and 'Right: .*' come in turn"):
        record(tmp_path, lines("Left: {0}\nRight: {1}"))


def test_a_fraction_beside_the_label_is_a_reading(tmp_path):
    table = read(tmp_path, lines("{1},{2},{0} {3}"))
    assert (table.values.tolist(), table.classes) == (VALUES[:, [1, 2, 0]].tolist(), CLASSES)


@pytest.mark.parametrize(
    "pattern", ["Left {0}\nRight {1}", "a,{0}\nb,{1}\nc,{2}", "{n} L {0} {1}\n{n} R {1} {2}"]
)
def test_names_on_alternate_lines_are_no_classes(pattern, tmp_path):
    with pytest.raises(DataError, match=r"come in turn, as in '.*' and '.*'"):
        read(tmp_path, lines(pattern))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["21,5", "21,4", "21,5"] * 4, [[21.5], [21.4], [21.5]] * 4),
        (["21,53"] * 20 + ["21,07"], [[21.53]] * 20 + [[21.07]]),
        ([f"12,{n}" for n in PAIRED], [[12, n] for n in PAIRED]),
        (["12,45", "13,47"] * 9, None),
        (["21,5"] * 3, None),
    ],
)
def test_a_file_and_a_recording_read_a_comma_alike(cells, expected, tmp_path):
    text = "".join(f"T: {cell}\n" for cell in cells)
    for attempt in (
        lambda: read(tmp_path, text, labelled=False, label_from="file").values,
        lambda: record(tmp_path, text)[1],
    ):
        if expected is None:
            with pytest.raises(DataError, match=f"'T: {cells[0]}' a comma may be"):
                attempt()
        else:
            assert attempt().tolist() == expected


MEAN, MOST = VALUES.mean(axis=0).tolist(), VALUES.max(axis=0).tolist()


@pytest.mark.parametrize(
    "footer",
    [
        [[*MEAN, "Moyenne"]],
        [[], [*MOST, "Highest"], [*np.round(MEAN, 1), "Ø"]],
        [[0, 0, 0, "Average:"]],
    ],
)
def test_a_footer_is_no_class(footer, tmp_path):
    table = read(tmp_path, {"a.xlsx": workbook({"A": [HEADER, *ROWS, *footer]})})
    assert_clean(table)
    assert "(text)" in table.notes[-1]


def test_a_footer_below_the_clock_is_no_row(tmp_path):
    text = "ms,front,light,tilt\n" + lines("{n}0,{0},{1},{2}")
    text += "Max,{},{},{}\nMittel,{},{},{}\n".format(*MOST, *MEAN)
    assert read(tmp_path, text, labelled=False).values.tolist() == VALUES.tolist()


@pytest.mark.parametrize("whole", ["{}.csv", "all_{}.csv", "z/{}_joined.txt"])
def test_a_file_that_joins_others_hides_no_take(whole, tmp_path):
    files = {}
    for label in ("hop", "spin"):
        takes = RANDOM.normal(size=(3, 20, 2)).round(3)
        files |= {f"{label}_{n + 1}.csv": lines("{n},{0},{1}", x) for n, x in enumerate(takes)}
        files[whole.format(label)] = lines("{n},{0},{1}", takes[::-1].reshape(-1, 2))
    table = read(tmp_path, files)
    assert (table.classes, len(table.values), len(table.take_list)) == (("hop", "spin"), 120, 6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "Program",
            "int n = 0;\nvoid loop() {\n" + "  if (a == 1) {\n    b=1 ;\n  }\n" * 9 + "}\n",
        ),
        (
            "main.txt",
            "import time\nRATE = 50\nwhile True:\n    print(adc.read(), 3)\n    wait(20)\n",
        ),
        (
            "about.txt",
            "Recorded on the stairs.\nBattery: 7.4\nThe rest is in the drawer.\nAsk me.\n",
        ),
        ("classes.txt", "1 wall\n2 floor\n3 cliff\n"),
        ("info.labels", index([("gone.json", "training", {"type": "label", "label": "a"})])),
    ],
    ids=range(5),
)
def test_one_odd_file_does_not_stop_a_folder(name, text, tmp_path):
    table = read(tmp_path, per_class("{0},{1},{2}") | {name: text})
    assert_clean(table)
    assert name == "info.labels" or name in table.notes[0]


def test_a_recording_that_cannot_be_read_is_not_passed_over(tmp_path):
    with pytest.raises(DataError, match="two kinds of line"):
        read(tmp_path, {"a.csv": CLEAN, "b.txt": lines("{0},{1},{2},{3}\nvolts: {1}, amps: {2}")})


def split_files(*patterns):
    return {x.format(label): lines("{0},{1}") for x in patterns for label in ("hop", "spin")}


@pytest.mark.parametrize(
    "patterns",
    [
        ("{} Training/a1.csv", "{} Testing/a1.csv"),
        ("{}.csv", "{}_test.csv"),
        ("train_{}.csv", "test_{}.csv", "val_{}.csv"),
        ("{}Train1.csv", "{}Train2.csv", "{}Test1.csv"),
        ("{}_train.csv",),
        ("{}_train_1.csv", "{}_train_2.csv", "{}_test_1.csv"),
        ("{}1_train.csv", "{}2_train.csv", "{}1_test.csv"),
        ("{}_1.csv", "{}_2.csv", "{}-test.csv"),
    ],
)
def test_a_word_for_a_split_is_no_part_of_a_class(patterns, tmp_path):
    table = read(tmp_path, split_files(*patterns))
    assert table.classes == ("hop", "spin")
    assert " as hop" in table.notes[1]


def test_a_split_that_may_be_a_class_is_asked_about(tmp_path):
    files, renames = split_files("{}.csv", "{}test.csv"), (("hoptest", "hop"), ("spintest", "spin"))
    model = {"model": ("x1", "x2"), "classes": ("hop", "spin")}
    for folder, found, more in (("a", files, {}), ("b", split_files("{}test.csv"), model)):
        with pytest.raises(DataError, match="--rename hoptest=hop --rename spintest=spin"):
            read(tmp_path / folder, found, **more)
        assert read(tmp_path / folder, found, rename=renames, **more).classes == ("hop", "spin")
    assert len(read(tmp_path / "a", files, label_from="file").classes) == 4
    with pytest.raises(DataError, match="test may be a part"):
        read(tmp_path / "c", split_files("{}.csv", "test.csv"))
    assert (
        len(read(tmp_path / "d", split_files("{}.csv", "train.csv", "train_stop.csv")).classes) == 4
    )


def edge_impulse(*more):
    files = project()
    entries = json.loads(files["info.labels"])["files"]
    for path, category, label in more:
        files[path] = json.dumps(sample([[9, 9, 9]]))
        entries.append(
            {"path": path, "category": category, "label": {"type": "label", "label": label}}
        )
    return files | {"info.labels": json.dumps({"files": entries})}, entries


def test_a_model_is_scored_on_no_sample_that_it_learned_or_that_was_live(tmp_path):
    files, _ = edge_impulse(
        ("validation/a.json", "validation", "wall"), ("testing/b.json", "testing", "testing")
    )
    assert len(read(tmp_path, files).values) == 36 + 1
    scored = read(tmp_path, files, model=SENSORS, classes=CLASSES)
    assert (scored.classes, len(scored.values)) == (CLASSES, 9)
    assert "b.json" in " ".join(scored.notes)


def test_a_very_large_export_has_an_entry_a_line(tmp_path):
    files, entries = edge_impulse()
    records = [
        {"__ndjson": True, "version": 1},
        *({"__key": "files", "__item": x} for x in entries),
    ]
    assert_clean(read(tmp_path, files | {"info.labels": "\n".join(map(json.dumps, records))}))


def test_labels_row_by_row_and_a_sample_that_no_list_has(tmp_path):
    parts = [
        {"startIndex": 0, "endIndex": 0, "label": "up"},
        {"startIndex": 1, "endIndex": 2, "label": "down"},
    ]
    files = dict.fromkeys(("a.1.json", "rest.2.json"), json.dumps(sample(TAKES["wall"][:3])))
    files["structured_labels.labels"] = json.dumps({"structuredLabels": {"a.1.json": parts}})
    assert labels_of(read(tmp_path, files)) == ["up", "down", "down", *["rest"] * 3]


@pytest.mark.parametrize(
    ("unit", "step", "rate_hz"), [("seconds", 0.5, 2), ("minutes", 0.01, 1 / 0.6)]
)
def test_a_microbits_log(unit, step, rate_hz, tmp_path):
    page = (
        b"<html>".ljust(2036) + b"<!--FS_START" + b"UBIT_LOG_FS_V_002\n0x0001EFFC\x000x00001000\x00"
    )
    text = f"Time ({unit}),{','.join(HEADER)}\n" + "".join(
        f"{n * step:.2f},{line}\n" for n, line in enumerate(CLEAN.splitlines()[1:])
    )
    table = read(
        tmp_path, {"MY_DATA.HTM": page.ljust(4096, b"\xff") + text.encode() + b"\xff" * 99}
    )
    assert_clean(table)
    assert table.rate_hz == pytest.approx(rate_hz, 1e-4)


SIGNALS = RANDOM.normal(size=(8, 150, 3)).round(2)


@pytest.mark.parametrize(
    ("header", "pattern", "options"),
    [
        ("", "{x},{label}", {}),
        ("", "{label},{x},", {}),
        ("", "{code},{x}", {}),
        ("", "{n},{x},{code}", {"ignore": ("1",), "label": "452"}),
        (
            ",".join(["id", *(f"{a}_{n}" for a in "xyz" for n in range(150)), "label\n"]),
            "{n},{by_axis},{code}",
            {},
        ),
    ],
    ids=range(5),
)
def test_one_signal_a_line(header, pattern, options, tmp_path):
    text = header
    for n, signal in enumerate(SIGNALS):
        x, by_axis = (",".join(map(str, part.ravel())) for part in (signal, signal.T))
        text += pattern.format(x=x, by_axis=by_axis, n=n + 1, code=n % 2, label="ab"[n % 2]) + "\n"
    table = read(tmp_path, text, axes=3, **options)
    assert table.values.tolist() == SIGNALS.reshape(-1, 3).tolist()
    assert table.groups.tolist() == np.arange(8).repeat(150).tolist()
    assert (table.targets == table.groups % 2).all()
    assert table.wants_window
    for axes, message in ((0, "--axes N"), (7, "no signal of --axes 7")):
        with pytest.raises(DataError, match=message):
            read(tmp_path, text, axes=axes)


def test_shorter_signals_are_filled_up(tmp_path):
    table = read(tmp_path, "1 .5 .1 .7 .2\n2 .3 .9 NaN NaN\n" * 2, axes=1)
    assert (table.classes, [x.rows for x in table.take_list.values()]) == (("1", "2"), [4, 2] * 2)
    with pytest.raises(DataError, match="differ in length"):
        read(tmp_path, "1 .5 .1 .7 .2\n2 .3 .9\n" * 2, axes=1)
