from array import array

import numpy as np
import pytest
from helihubot.shared.float_bits import bit_scales, encode_bits
from helihubot.shared.perceptron_fixed import NO_READING, encode, scale_for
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
    st.floats(width=32) | st.integers(-(10**7), 10**7).map(lambda n: n / 10**4), st.integers(-6, 6)
)
def test_the_short_cut_equals_a_single_precision_multiplication(value, places):
    single = array("f", [value])
    multiplier, half, divisor = scale = scale_for(places)
    with np.errstate(over="ignore"):
        product = np.float32(single[0]) * np.float32(multiplier)
    fixed = [0]
    if encode_bits(array("i", single.tobytes()), bit_scales([scale]), fixed):
        assert fixed[0] == (int(abs(product)) + half) // divisor * np.sign(product)
    else:
        assert not abs(product) < 2**21
