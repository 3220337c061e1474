"""Which lines are readings, and when a stream's rate is reported."""

import pytest

from helihubot.board.link import Health
from helihubot.monitor.events import Break, Printed, Reading
from helihubot.monitor.session import Pace
from helihubot.monitor.sources.listener import LineSorter

REPORT = "a:1,b:2,model.threshold.far:0,model.z.near:5,model.class:1,model.outside:-1,model.us:9"


def sort(lines, seconds_apart=0.1, names=()):
    health = Health()
    stamped = [Printed(line, at * seconds_apart) for at, line in enumerate(lines)]
    events = [*LineSorter(health, names).sort([*stamped, Break()])]
    cells = [",".join(event.cells) for event in events if isinstance(event, Reading)]
    return cells, [event.text for event in events if isinstance(event, Printed)], health.errors


def test_messages_with_numbers_are_no_readings():
    lines = ["battery: 7.4", "1,2", "battery: 7.3", "3,4", "kp: 1", "ki: 2", "kd: 3", "5,6"]
    assert sort(lines) == (["1,2", "3,4", "5,6"], [line for line in lines if ":" in line], 0)


def test_frequent_messages_do_not_displace_a_slower_stream():
    cells, printed, _ = sort(["1,2,3"] * 3 + (["speed: 4"] * 9 + ["1,2,3"]) * 5)
    assert (cells, printed) == (["1,2,3"] * 8, ["speed: 4"] * 45)


def test_damaged_lines_are_shown_and_counted():
    damaged = ["1,2", "1,2,31,2,3", "\x00\ufffd"]
    lines = ["1,2,3"] * 3 + [line for bad in damaged for line in (bad, "1,2,3")]
    assert sort(lines) == (["1,2,3"] * 6, damaged, 3)


@pytest.mark.parametrize("new", ["7,8", "6,7,8,9"])
def test_a_new_program_takes_over_and_loses_no_reading(new):
    lines = ["1,2,3"] * 5 + [new] * 40
    assert sort(lines) == (lines, [], 0)


def test_a_slow_stream_is_read():
    assert sort(["1,2", "3,4", "5,6"], seconds_apart=30)[0] == ["1,2", "3,4", "5,6"]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (",model.us:9", ""),
        ("class:1", "class:2"),
        ("class:1", "class:-3"),
        ("outside:-1", "outside:2"),
        ("near:5", "near:x"),
        ("model.class", "model.name.a/b:0,model.class"),
        ("model.class", "model.calibration.0.0.0:0,model.class"),
        ("model.class", "model.calibration.9.0:0,model.class"),
        ("model.threshold.far:0", "model.z.far:0"),
    ],
)
def test_a_damaged_report_is_no_reading(good, bad):
    damaged = REPORT.replace(good, bad)
    assert sort([REPORT, damaged, REPORT]) == (["1,2", "1,2"], [damaged], 1)


def test_two_models_report_side_by_side_and_messages_stay_messages():
    slow = "c:3," + REPORT.replace("model.class", "model.name.slow:0,model.class")
    quick = REPORT.replace("model.class", "model.name.quick:0,model.class")
    cells, printed, errors = sort(([quick] * 7 + [slow, "battery: 7.4"]) * 6)
    assert sorted(cells) == ["1,2"] * 42 + ["3,1,2"] * 6
    assert (printed, errors) == (["battery: 7.4"] * 6, 0)


def test_a_pause_ends_a_recording():
    times = [0, 0.1, 0.2, 0.3, 9, 9.1]
    events = LineSorter(Health()).sort([Printed("1,2", time) for time in times])
    assert [event.starts_take for event in events] == [True, False, False, False, True, False]


def notices(pace, rate_hz, start=0, bunch=1):
    times = (start + number // bunch * bunch / rate_hz for number in range(int(10 * rate_hz)))
    readings = (Reading(time, ("a",), ("1",), trained_hz=50) for time in times)
    return [notice.text for reading in readings for notice in pace.count(reading)]


@pytest.mark.parametrize("bunch", [1, 16])
@pytest.mark.parametrize(("rate", "count"), [(44, 1), (46, 0), (50, 0), (54, 0), (56, 1)])
def test_a_rate_more_than_a_tenth_off_is_reported_once(rate, count, bunch):
    assert len(notices(pace := Pace(), rate, bunch=bunch)) == count
    assert pace.hz == pytest.approx(rate)


def test_the_return_to_the_rate_is_seen():
    (off,) = notices(pace := Pace(), 25)
    assert "25 readings a second" in off and "50 Hz" in off and pace.is_off
    assert not notices(pace, 50, start=10) and not pace.is_off
