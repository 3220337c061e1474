"""Which column is the label, which are sensors, and which are neither."""

import numpy as np
import pytest

from helihubot.data.reading import ReadOptions, read_table
from helihubot.errors import DataError, UsageError
from tests.host.data.support import (
    CLASSES,
    CLEAN,
    INPUTS,
    LABELS,
    ROWS,
    SENSORS,
    VALUES,
    assert_clean,
    labels_of,
    lines,
    read,
)
from tests.support import real_data

RANDOM = np.random.default_rng(0)
COUNT = 300
NOISE = RANDOM.normal(size=COUNT).round(3)
TARGETS = np.arange(COUNT) // 25 % 2
BARE = ("x1", "x2", "x3")
CODED = [[*row[:3], CLASSES.index(row[3])] for row in ROWS]


def with_column(name, values):
    """A file with one more column in front; without a header if `name` is None."""
    rows = zip(values, NOISE, TARGETS, strict=True)
    body = "".join(f"{value},{noise},{'ab'[target]}\n" for value, noise, target in rows)
    return body if name is None else f"{name},noise,label\n{body}"


def per_class(pattern, header=""):
    return {
        f"{label}.txt": header + lines(pattern, [row for row in ROWS if row[3] == label])
        for label in CLASSES
    }


NO_SENSORS = {
    "row numbers": (None, np.arange(COUNT)),
    "shuffled row numbers": (None, RANDOM.permutation(COUNT)),
    "a shuffled sample's index": ("Unnamed: 0", RANDOM.permutation(9000)[:COUNT]),
    "millis": (None, np.cumsum(RANDOM.integers(18, 25, COUNT))),
    "seconds": (None, np.cumsum(RANDOM.uniform(0.01, 0.03, COUNT)).round(4)),
    "a clock that restarts": (None, np.arange(COUNT) % 100 * 20),
    "a byte that wraps": ("k", np.arange(COUNT) % 256),
    "shuffled timestamps": ("timestamp", RANDOM.permutation(COUNT) * 20 + 1_700_000_000),
    "dates": (None, [f"2026-03-{day // 20 + 1:02}" for day in range(COUNT)]),
    "an encoder with stops": ("wheel", np.cumsum(RANDOM.integers(0, 9, COUNT) * TARGETS)),
    "a reversed encoder": ("enc_left", -np.cumsum(RANDOM.integers(0, 9, COUNT))),
    "a reversed encoder without a name": (None, -np.cumsum(NOISE > 0) * 3),
    "a wheel that counts down": ("left", 9000 - np.cumsum(2 + (NOISE > 0))),
    "a count that wraps below 0": ("b", (300 - np.cumsum(2 + (NOISE > 0))) % 65536),
    "metres in reverse": ("b", -np.cumsum(1 + NOISE / 9).round(3)),
    "metres driven": ("driven", np.cumsum(RANDOM.uniform(0.5, 1, COUNT) * TARGETS).round(3)),
    "an odometer called distance": ("distance", np.cumsum(RANDOM.uniform(1, 2, COUNT)).round(2)),
    "laps": ("laps", np.arange(COUNT) // 70),
    "a code for the label": (None, TARGETS * 5 + 2),
    "a second wording": ("Ort", np.where(TARGETS, "x", "y")),
    "one class as a flag": ("is_a", 1 - TARGETS),
    "an earlier prediction": ("predicted", TARGETS ^ (NOISE > 1)),
    "a model's output": ("model.z.a", NOISE * 2),
    "a model's answer": ("model.answer", np.where(NOISE > 0, "a", "b")),
    "a remark": ("comment", np.where(NOISE > 2, "bump", "")),
}
SENSORS_ALL_THE_SAME = {
    "sorted by it": (None, np.sort(RANDOM.normal(size=COUNT)).round(5)),
    "sorted by a named one": ("light", np.sort(RANDOM.integers(0, 200, COUNT))),
    "warming up": (None, (np.linspace(20, 25, COUNT) + NOISE * 0.05).round(2)),
    "warming up in whole degrees": (None, 20 + np.arange(COUNT) // 60),
    "a draining battery": (None, np.linspace(8.4, 7.2, COUNT).round(3)),
    "one wall after another": ("distance", 200 - np.arange(COUNT) % 60 * 3),
    "a bumper that agrees": ("bumper", TARGETS),
    "a bumper that prints True": (None, NOISE > 1),
    "an echo's time": ("echo_time_us", RANDOM.integers(200, 9000, COUNT)),
    "a temperature T": ("T", (20 + NOISE).round(1)),
    "one of a row": ("s1", np.sort(RANDOM.normal(size=COUNT)).round(5)),
    "a target speed": ("target", RANDOM.uniform(0, 1, COUNT).round(2)),
    "a count that goes both ways": ("count", RANDOM.integers(0, 9, COUNT)),
    "a ripple": ("left", (3 + np.arange(COUNT) % 7 / 50).round(2)),
    "a stride that never meets itself": (None, np.arange(COUNT) * 137 % 401),
    "a sweep": ("hz", np.tile([20, 25, 32, 40, 50, 63, 80, 100, 125, 160], COUNT // 10)),
    "a constant": (None, np.ones(COUNT)),
}


@pytest.mark.parametrize("case", NO_SENSORS)
def test_bookkeeping_is_left_out_and_reported(case, tmp_path):
    name, values = NO_SENSORS[case]
    table = read(tmp_path, with_column(name, values))
    assert table.values.T.tolist() == [NOISE.tolist()]
    assert table.classes == ("a", "b")
    assert f"left out: {name or 'column1'} (" in table.notes[1]


@pytest.mark.parametrize("case", SENSORS_ALL_THE_SAME)
def test_sensors_that_look_like_bookkeeping_stay(case, tmp_path):
    name, values = SENSORS_ALL_THE_SAME[case]
    assert read(tmp_path, with_column(name, values)).values[:, 0].tolist() == values.tolist()


def test_an_encoder_may_count_up_in_one_take_and_down_in_the_next(tmp_path):
    header, *rows = with_column("enc", np.cumsum((TARGETS * 2 - 1) * (2 + (NOISE > 0)))).split()
    text = "\n".join([f"take,{header}", *(f"{n // 25},{row}" for n, row in enumerate(rows))])
    assert read(tmp_path, text).sensors == ("noise",)


def test_choosing_sensors_keeps_the_files_order(tmp_path):
    table = read(tmp_path, CLEAN, sensors=("tilt", "front", "light"))
    assert table.sensors == SENSORS
    assert_clean(table)
    bare, chosen = lines("{0},{1},{2},{3}"), ("3", "1", "2")
    trained = read(tmp_path, bare, sensors=chosen)
    assert_clean(trained)
    for again in (chosen, ()):
        assert_clean(read(tmp_path, bare, model=trained.sensors, classes=CLASSES, sensors=again))


def test_a_short_file_may_rise(tmp_path):
    assert read(tmp_path, "1,10,a\n2,30,a\n7,35,b\n8,90,b\n").values.shape == (4, 2)
    assert read(tmp_path, "0,0,0\n0,1,0\n1,0,0\n1,1,1\n").classes == ("0", "1")


def test_options_override(tmp_path):
    text = with_column("index", np.arange(COUNT))
    assert read(tmp_path, text, sensors=("2", "INDEX")).sensors == ("index", "noise")
    assert read(tmp_path, CLEAN, ignore=("light", "3")).sensors == ("front",)
    assert_clean(read(tmp_path, lines("{0},{3},{1},{2}"), label="2"))
    with pytest.raises(DataError, match=r"no column 'rear'.*front, light, tilt"):
        read(tmp_path, CLEAN, sensors=("rear",))
    with pytest.raises(DataError, match="holds measurements"):
        read(tmp_path, CLEAN, label="front")
    with pytest.raises(UsageError, match="both"):
        read(tmp_path, CLEAN, label="tilt", sensors=("tilt",))
    with pytest.raises(DataError, match="model's own output"):
        read(tmp_path, with_column("model.class", TARGETS), label="model.class")


@pytest.mark.parametrize("spelling", ["{3}", "{3}.0", "{3}.000000e+00"])
def test_the_last_column_may_hold_codes(spelling, tmp_path):
    table = read(tmp_path, lines("{0},{1},{2}," + spelling, CODED))
    assert table.classes == ("0", "1", "2")
    assert table.sensors == BARE


def test_spellings_of_one_label_join(tmp_path):
    text = "v,label\n1,Wall\n5,wall \n2,1\n4,1.0\n3,A\n9,a\n0,none\n"
    assert labels_of(read(tmp_path, text)) == ["Wall", "Wall", "1", "1", "A", "a", "none"]


@pytest.mark.parametrize(
    "last",
    [
        NOISE * 3,
        RANDOM.integers(0, 1024, COUNT),
        RANDOM.integers(-3, 4, COUNT),
        21 + np.arange(COUNT) % 4,
    ],
)
def test_measurements_are_never_the_label(last, tmp_path):
    with pytest.raises(DataError, match="--label"):
        read(tmp_path, "".join(f"{a},{b}\n" for a, b in zip(NOISE, last, strict=True)))


def test_unclear_labels_are_asked_for(tmp_path):
    with pytest.raises(DataError, match=r"column 1 .* or column 3.*--label"):
        read(tmp_path, with_column(None, np.where(NOISE > 0, "day", "night")))
    bumps = "".join(f"{noise},{int(noise > 0)}\n" for noise in NOISE)
    with pytest.raises(DataError, match=r"column 2.*names of the files.*--label"):
        read(tmp_path / "a", {"carpet.txt": bumps, "tiles.txt": bumps})
    assert read(tmp_path / "b", {"train.csv": bumps, "test.csv": bumps}).classes == ("1", "0")
    with pytest.raises(DataError, match="--label"):
        read(tmp_path / "c", {"run1.txt": lines("{0},{1}"), "run2.txt": lines("{0},{1}")})


def test_a_named_bumper_leaves_the_label_to_the_files(tmp_path):
    bumps = "front,bumper\n" + "".join(f"{noise},{int(noise > 0)}\n" for noise in NOISE)
    table = read(tmp_path, {"carpet.txt": bumps, "tiles.txt": bumps})
    assert (table.classes, table.sensors) == (("carpet", "tiles"), ("front", "bumper"))


def test_names_of_files(tmp_path):
    names = ["Wood.txt", "Wood2.txt", "Wood_3.a.csv", "gear1.txt", "gear2.txt"]
    others = {"README": "1,2,3\n", ".hidden.csv": "1,2\n", "plot.png": b"\x89PNG", "empty.txt": ""}
    table = read(tmp_path, dict.fromkeys(names, lines("{0},{1}")) | others)
    assert table.classes == ("Wood", "gear1", "gear2")
    assert all(name in " ".join(table.notes) for name in ("README", "plot.png", "empty.txt"))


def test_names_of_folders_are_found():
    assert_clean(read_table([INPUTS / "folders"]))


def test_a_label_column_is_no_sensor_when_files_give_the_label(tmp_path):
    assert_clean(read(tmp_path, per_class("{0},{1},{2},{3}"), label_from="file"))
    table = read_table([real_data("myo_emg/take1")], ReadOptions(label_from="file"))
    assert len(table.sensors) == 8


def test_files_must_share_their_sensors(tmp_path):
    files = {"a.csv": CLEAN, "b.csv": "Light,front,class\n" + lines("{1},{0},{3}")}
    with pytest.raises(DataError, match=r"tilt is in .*a\.csv, but not in .*b\.csv"):
        read(tmp_path, files)
    table = read(tmp_path, files, ignore=("tilt",))
    assert table.values.tolist() == VALUES[:, :2].tolist() * 2
    assert labels_of(table) == LABELS * 2


FOR_A_MODEL = {
    "as trained": CLEAN,
    "no label": "front,light,tilt\n" + lines("{0},{1},{2}"),
    "no header": lines("{0},{1},{2},{3}"),
    "neither": lines("{0},{1},{2}"),
    "a clock": lines("{n}0,{0},{1},{2}"),
    "recorded bare": "timestamp,take,x1,x2,x3,label\n" + lines("10:00:{n:02},1,{0},{1},{2},"),
}


@pytest.mark.parametrize("model", [SENSORS, BARE])
@pytest.mark.parametrize("case", FOR_A_MODEL)
def test_data_suits_a_model(case, model, tmp_path):
    table = read(tmp_path, FOR_A_MODEL[case], model=model, classes=CLASSES, labelled=False)
    assert table.sensors == model
    assert np.array_equal(table.values, VALUES)


def test_a_model_finds_its_sensors_by_name(tmp_path):
    text = "Tilt,rear,light,label,FRONT\n" + lines("{2},7,{1},{3},{0}")
    assert_clean(read(tmp_path, text, model=SENSORS, classes=CLASSES))
    renamed = text.replace("FRONT", "ahead")
    with pytest.raises(DataError, match="lacks the model's sensors front"):
        read(tmp_path, renamed, model=SENSORS)
    assert_clean(read(tmp_path, renamed, model=SENSORS, sensors=("ahead", "3", "1")))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.2,78,-11", [0.2, 78, -11]),
        ("0.2,78,1\n", [0.2, 78, 1]),
        ("0.2,78,-11,1.0\n", [0.2, 78, -11]),
        ("0.2,78,-11,wall", [0.2, 78, -11]),
        ("0.2,,-11\n", [0.2, np.nan, -11]),
        ("nan,nan,nan\n", [np.nan] * 3),
        ("front,light,tilt\n0.2,78,\n", [0.2, 78, np.nan]),
        ("front,light,tilt,label\n0.2,78,-11\n", [0.2, 78, -11]),
        ("front,light,tilt\n0.2,ERR,-11\n", [0.2, np.nan, -11]),
    ],
)
def test_one_row_for_a_model(text, expected, tmp_path):
    table = read(tmp_path, text, model=SENSORS, classes=("0", "1"), labelled=False)
    np.testing.assert_array_equal(table.values, [expected])


@pytest.mark.parametrize("pattern", ["{0},{1},{3}", "{0},{1},{2},{0},{3}", "{0},{1},{2},{1}"])
def test_another_robots_file_is_refused(pattern, tmp_path):
    with pytest.raises(DataError, match="the model takes 3 sensors"):
        read(tmp_path, lines(pattern), model=BARE, classes=CLASSES, labelled=False)


def test_chosen_bare_columns_are_found_again(tmp_path):
    text = lines("{0},{1},{2},{3}")
    trained = read(tmp_path, text, sensors=("1", "3"))
    for again in (text, lines("{0},{2}"), CLEAN):
        table = read(tmp_path, again, model=trained.sensors, labelled=False)
        assert np.array_equal(table.values, VALUES[:, [0, 2]])


def test_one_class_is_enough_to_score_a_model(tmp_path):
    coded = read(tmp_path, lines("{0},{1},{2},1.0", ROWS[:5]), model=BARE, classes=("0", "1"))
    assert coded.classes == ("1",)
    named = read(tmp_path, {"wall2.txt": lines("{0},{1},{2}")}, model=BARE, classes=CLASSES)
    assert named.classes == ("wall",)
