import pytest

from helihubot.data.live.capture import Capture
from helihubot.data.reading import ReadOptions, read_table
from helihubot.errors import DataError


def test_a_reset_breaks_the_take_for_windows_and_makes_no_second_one(tmp_path):
    with Capture(tmp_path / "log.csv", "wall") as capture:
        capture.feed([*["1,2"] * 6, "MPY: soft reboot", *["3,1"] * 6])
    table = read_table([tmp_path / "log.csv"], ReadOptions())
    assert (table.takes.tolist(), table.groups.tolist()) == ([0] * 6 + [1] * 6, [0] * 12)


def test_two_reporters_give_each_reading_once(tmp_path):
    with Capture(tmp_path / "log.csv", "wall") as capture:
        capture.feed(f"tilt:{n // 2},model.class:0,model.name.{'ab'[n % 2]}:1" for n in range(40))
    assert capture.values.tolist() == list(range(20))


def test_reports_that_leave_readings_out_are_refused(tmp_path):
    with pytest.raises(DataError, match="leave readings out"), Capture(tmp_path / "log", "a") as c:
        c.feed(["tilt:1,model.class:0,model.skipped:4"])


@pytest.mark.parametrize("label", ["NA", "nan", "?"])
def test_labels_that_would_read_back_as_missing_are_refused(tmp_path, label):
    with pytest.raises(DataError, match="missing"):
        Capture(tmp_path / "log.csv", label)
