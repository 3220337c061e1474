"""Numbers to estimate, people, and the user's corrections."""

import numpy as np
import pytest

from helihubot.data.live.capture import Capture
from helihubot.data.reading import read_table
from helihubot.errors import DataError, UsageError
from tests.host.data.support import CLEAN, SENSORS, VALUES, labels_of, lines, read

TAKES = "take,user,ms,a,b,label\n" + "".join(
    f"{take},{take // 3 + 7},{row * 20},{row * 7 % 5 + take / 4},{row * 5 % 7 / 2},{label}\n"
    for take, label in enumerate(["up", "down", "up", "dwon", "odd", "down"])
    for row in range(10)
)


def test_a_column_to_estimate_is_neither_sensor_nor_label(tmp_path):
    table = read(tmp_path, CLEAN, estimate=("tilt", "1"))
    assert (table.sensors, table.number_names, table.classes) == (("light",), ("tilt", "front"), ())
    assert np.array_equal(table.numbers, VALUES[:, [2, 0]])


def test_the_input_of_a_calibration_sweep_is_no_clock(tmp_path):
    rows = (f"{n},{20 * n},{1000 + 10 * n},{n * 7 % 5},{n * n + n % 3}" for n in range(60))
    text = "\n".join(["sample,time_ms,pwm,wind,thrust", *rows])
    assert read(tmp_path, text, estimate=("thrust",)).sensors == ("pwm", "wind")
    with pytest.raises(DataError, match=r"time_ms, pwm \(a clock"):
        read(tmp_path, text, estimate=("wind",))


def test_a_model_that_estimates_needs_its_columns_only_to_be_scored(tmp_path):
    ask = {"model": ("x1", "x2"), "estimate": ("column3",)}
    for pattern in ("{0},{1},{2}", "{0},{1}"):
        table = read(tmp_path, lines(pattern), labelled=False, **ask)
        assert np.array_equal(table.values, VALUES[:, :2])
    assert np.array_equal(read(tmp_path, lines("{0},{1},{2}"), **ask).numbers, VALUES[:, 2:])
    with pytest.raises(DataError, match=r"--estimate: .* has no column 'column3'"):
        read(tmp_path, lines("{0},{1}"), **ask)


def test_what_cannot_be_estimated_is_refused(tmp_path):
    with pytest.raises(DataError, match="label holds no numbers"):
        read(tmp_path, CLEAN, estimate=("label",))
    with pytest.raises(UsageError, match="both learned"):
        read(tmp_path, CLEAN, estimate=("tilt",), sensors=SENSORS)
    with pytest.raises(DataError, match="--estimate front"):
        read(tmp_path, CLEAN, label="front")


def test_people_are_no_sensor(tmp_path):
    table = read(tmp_path, TAKES)
    assert (table.sensors, table.person_names) == (("a", "b"), ("7", "8"))
    assert table.persons.tolist() == [0] * 30 + [1] * 30
    assert read(tmp_path, TAKES, label="user").persons is None


def test_a_recording_names_its_people(tmp_path):
    for person in ("ann", "", "bo", "Ann"):
        with Capture(tmp_path / "log.csv", "up", person=person) as capture:
            capture.feed(["1.5,7", "2.5,3"])
    table = read_table([tmp_path / "log.csv"])
    assert (table.sensors, table.person_names) == (("x1", "x2"), ("ann", "bo"))
    assert table.persons[::2].tolist() == [0, -1, 1, 0]


def test_takes_keep_their_numbers_when_others_are_left_out(tmp_path):
    table = read(tmp_path, TAKES, skip_takes=(2, 5), rename=(("dwon", "down"),))
    assert table.classes == ("up", "down")
    assert labels_of(table)[::10] == ["up", "up", "down", "down"]
    assert table.groups[::10].tolist() == [0, 1, 2, 3]
    assert [take.number for take in table.take_list.values()] == [1, 3, 4, 6]
    assert table.take_list[3] == (6, tmp_path / "log.csv", 52, 61, 10)
    for_model = read(tmp_path, TAKES, model=("a", "b"), labelled=False, skip_takes=(2, 5))
    assert for_model.take_list == table.take_list


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip_takes": (7,)}, "no take 7; the last is 6"),
        ({"skip_takes": (1, 2, 3, 4, 5, 6)}, "leaves no take"),
        ({"rename": (("left", "up"),)}, "no class left. It has up, down"),
    ],
)
def test_a_correction_that_fits_nothing_is_refused(tmp_path, options, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, TAKES, **options)
