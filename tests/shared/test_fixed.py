from array import array

import numpy as np
import pytest
from helihubot.shared.perceptron_fixed import (
    NO_READING,
    bit_scale,
    encode,
    scale_for,
    steps_from_bits,
)
from hypothesis import given, settings
from hypothesis import strategies as st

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


@settings(max_examples=1000)
@given(
    st.floats(width=32) | st.integers(-(10**7), 10**7).map(lambda n: n / 10**4), st.integers(0, 6)
)
def test_the_short_cut_equals_a_single_precision_multiplication(value, places):
    single = array("f", [value])
    with np.errstate(over="ignore"):
        product = np.float32(single[0]) * np.float32(2 * 10**places)
    (bits,) = array("i", single.tobytes())
    high, low, exponent = bit_scale(places)
    shift = exponent - (bits >> 23 & 0xFF)
    if shift < 0:
        assert not abs(product) < 2**21
    else:
        steps = steps_from_bits(bits, high, low, shift, bits >> 31 | 1)
        assert steps == (int(abs(product)) + 1) // 2 * np.sign(product)
