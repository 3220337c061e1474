import numpy as np
import pytest
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING, encode, scale_for
from hypothesis import given
from hypothesis import strategies as st

from helihubot.export.printers import float_bits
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
def test_the_bits_of_a_float_give_what_encode_does_in_single_precision(places):
    """At ties, where a wrong last bit shows, and at the floats on either side."""
    steps = np.floor(2 ** np.random.default_rng(0).uniform(0, 28, 1500)) - 0.5
    ties = np.float32(np.append(steps, MAX_FIXED) / 10.0**places).view(np.int32)
    bits = np.concatenate([ties - 1, ties, ties + 1, ties & -256])
    scale = float_bits.scale(places) | {"large": float_bits.large_steps}
    start = float_bits.multiplication(float_bits.digits_in(scale))
    usual = compile(f"{start}; steps = {float_bits.USUAL}", "", "exec")
    large = compile(f"{start}; steps = large(product, shift, HALF, value & STICKY)", "", "exec")
    multiplier, half, divisor = scale_for(places)
    products = bits.view(np.float32) * np.float32(multiplier)
    for value, product in zip(bits.tolist(), products.tolist(), strict=True):
        expected, shift = (int(product) + half) // divisor, scale["EXPONENT"] - (value >> 23)
        if shift >= float_bits.LEAST_SHIFT:
            exec(usual if shift >= 0 else large, scale, names := {"value": value, "shift": shift})
            assert names["product"] < 2**31
            assert min(names["steps"], MAX_FIXED + 1) == min(expected, MAX_FIXED + 1)
        else:
            assert expected > MAX_FIXED
