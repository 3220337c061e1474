"""History and curves."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helihubot.monitor.events import Answer, Reading
from helihubot.monitor.ui.drawing import bar, curve, large
from helihubot.monitor.ui.history import History


def history_of(rows):
    history = History(Reading(rows[0][0], ("a",), ("0",)))
    for time, value, label in rows:
        history.add([Reading(time, ("a",), (str(value),), Answer(label))])
    return history


def test_a_single_spike_and_a_single_unknown_survive_a_minute():
    rows = [(1000 + tick / 100, 1, "x") for tick in range(6000)]
    rows[150] = (rows[150][0], 9, "unknown")
    history = history_of(rows)
    assert history.trace(0, np.arange(61) + 999.999)[1].tolist() == [1, 9] + [1] * 58
    assert history.timeline(np.arange(61) + 999.999) == ["x", "unknown"] + ["x"] * 58


def test_an_answer_stands_for_a_while_and_old_readings_are_dropped():
    history = history_of([(1000.5, 5, "x"), (1115.5, 6, "y"), (1121.5, 7, "z")])
    edges = np.arange(1000.0, 1123)
    assert history.timeline(edges) == [""] * 115 + ["y"] * 3 + [""] * 3 + ["z"]
    assert np.flatnonzero(history.trace(0, edges)[0] > 0).tolist() == [115, 121]


def test_a_clock_set_back_loses_nothing():
    history = history_of([(1000.5, 5, "x"), (10, 7, "x")])
    assert history.trace(0, np.array([1000, 1001])).tolist() == [[5], [7]]


def test_a_ramp_is_a_diagonal():
    values = np.arange(8.0)
    assert curve(np.array([values] * 2), (0, 7), 2, 1) == ["  ⡠⠊", "⡠⠊  "]


def test_short_gaps_are_joined_and_long_ones_are_not():
    values = np.array([0, math.nan, math.nan, 0, *[math.nan] * 5, 0])
    assert curve(np.array([values] * 2), (0, 1), 1, 3) == ["⣀⣀  ⢀"]


@given(st.lists(st.floats(allow_infinity=False), min_size=6, max_size=6))
def test_any_values_fit_the_strip(values):
    finite = [value for value in values if not math.isnan(value)] or [0]
    lines = curve(np.array([values] * 2), (min(finite), max(finite)), 3, 9)
    assert [len(line) for line in lines] == [3, 3, 3]


def test_bars_grow_away_from_the_threshold():
    assert [bar(share, 2) for share in (-1, -0.01, 0, 0.75)] == [
        ("━━", "  "),
        (" ╺", "  "),
        ("  ", "  "),
        ("  ", "━╸"),
    ]


def test_large_letters():
    assert large("Hi") == ["▄ ▄ ▄▄▄", "█▄█  █ ", "█ █ ▄█▄"]
    assert large("Tür") is None
