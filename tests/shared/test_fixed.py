import numpy as np
import pytest
from helihubot.shared.perceptron_fixed import NO_READING, encode, scale_for
from hypothesis import given
from hypothesis import strategies as st

from helihubot.export.printers.float_bits import short_cut, short_scale
from tests.models import reference_fixed


def encoded(readings, places):
    fixed = [0] * len(readings)
    encode(readings, [scale_for(places)] * len(readings), fixed)
    return fixed


@given(st.integers(-99_999, 99_999), st.integers(-4, 3))
def test_whole_numbers_are_exact(value, places):
    assert encoded([value], places) == [reference_fixed(str(value), places)]


def test_halves_round_away_from_zero():
    assert encoded([0.5, -0.5, 2.5, -2.5, 0.25], 0) == [1, -1, 3, -3, 0]


@pytest.mark.parametrize("bad", [None, float("nan"), float("-inf"), 1e30, 4294967706])
def test_one_bad_reading_spoils_the_row(bad):
    assert encoded([1, bad, 2], 0) == [NO_READING] * 3


@pytest.mark.parametrize("places", range(-22, 23))
def test_the_short_cut_rounds_as_encode_does_in_single_precision(places):
    """At ties, where a wrong last bit shows, and at the floats on either side."""
    steps = np.floor(2 ** np.random.default_rng(0).uniform(0, 22, 3000)) - 0.5
    ties = np.float32(steps * np.resize([1, -1], len(steps)) / 10.0**places).view(np.int32)
    bits = np.concatenate([ties - 1, ties, ties + 1])
    exponent, half, digits = short_scale(places)
    shift = exponent - (bits >> 23 & 0xFF)
    assert shift[np.tile(steps, 3) < 2**21].min() >= 0
    names = {"bits": (bits := bits[shift >= 0]), "shift": shift[shift >= 0]}
    exec("{}steps = {}".format(*short_cut("bits", digits, half, signed=True)), names)
    values = bits.view(np.float32)
    if places >= 0:
        halves = abs(values * np.float32(2 * 10**places)).astype(int)
    else:
        halves = np.array([2 * int(abs(value)) // 10**-places for value in values.tolist()])
    assert names["steps"].tolist() == ((halves + 1) // 2 * np.sign(values)).tolist()
