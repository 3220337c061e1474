import binascii
import re
from array import array

import pytest
from helihubot.shared import perceptron_line as protocol
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING
from hypothesis import given, settings
from hypothesis import strategies as st

from helihubot.board.channel import frame, unframe
from helihubot.board.link import reading_line
from helihubot.model.features import steps_of
from tests.models import reference_fixed

DIGITS = st.text("0123456789", max_size=20)
SIGNS = st.sampled_from(["", "-", "+"])
MANTISSAS = (DIGITS | st.builds("{}.{}".format, DIGITS, DIGITS)).filter(lambda t: t.strip("."))
EXPONENTS = st.just("") | st.builds("e{}{}".format, SIGNS, st.integers(0, 40))
NUMBERS = st.builds("{}{}{}".format, SIGNS, MANTISSAS, EXPONENTS)
PLACES = st.integers(-8, 12)


def parse(text, *places):
    line = bytearray(text if isinstance(text, bytes) else text.encode()) + b"\n"
    fixed = array("i", [0] * len(places))
    result = protocol.parse(line, 0, line[0], len(line) - 1, protocol.plain_layout(places), fixed)
    return result or list(fixed)


@settings(max_examples=600)
@given(NUMBERS, PLACES)
def test_text_is_rounded_as_decimal_rounds_it(text, places):
    expected = reference_fixed(text, places)
    assert parse(text, places) == ([expected] if abs(expected) <= MAX_FIXED else protocol.OVERSIZED)


@settings(max_examples=300)
@given(st.integers(-MAX_FIXED, MAX_FIXED), st.sampled_from(["5", "4999", "5001", ""]), PLACES)
def test_the_laptop_rounds_ties_as_the_board_does(steps, tail, places):
    text = f"{steps}.{tail}e{-places}"
    expected = reference_fixed(text, places)
    fits = abs(expected) <= MAX_FIXED
    assert steps_of(float(text), places) == (expected if fits else NO_READING)
    assert parse(reading_line([float(text)]), places) == (
        [expected] if fits else protocol.OVERSIZED
    )


@settings(max_examples=300)
@given(st.floats(), st.integers(-22, 22))
def test_any_float_reaches_the_board_as_the_laptop_reads_it(value, places):
    steps = steps_of(value, places)
    line = reading_line([value])
    assert parse(line, places) == (protocol.OVERSIZED if steps == NO_READING else [steps])
    assert len(line) < 16


@pytest.mark.parametrize("text", ["1,2,3", "1,2,3, ", " 1 ,\t2, 3 ", "1\t2\t3\t", "+1  2.  .3e1"])
def test_separators(text):
    assert parse(text, 0, 0, 0) == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "problem", "before"),
    [
        ("1,2", protocol.TOO_FEW, 2),
        ("1,2,3,4", protocol.TOO_MANY, 3),
        (",1,2", protocol.EMPTY, 0),
        ("1, ,3", protocol.EMPTY, 1),
        ("1,2,", protocol.EMPTY, 2),
        *(
            (f"1,{bad},3", protocol.NOT_A_NUMBER, 1)
            for bad in ["nan", "-", ".", "1e", "1.2.3", "1-2", "2x", "*"]
        ),
    ],
)
def test_problems_say_where(text, problem, before):
    assert parse(text, 0, 0, 0) == problem + 8 * before


@settings(max_examples=1500)
@given(st.text("0123456789+-.,eE \t*x\0", max_size=12).map(str.encode) | st.binary(max_size=12))
def test_fuzzed_lines_are_accepted_exactly_when_the_grammar_says_so(line):
    number = rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
    valid = re.fullmatch(
        rb"[ \t]*%s([ \t]*,[ \t]*|[ \t]+)%s[ \t]*(,[ \t]*)?" % (number, number), line
    )
    result = parse(line.replace(b"\n", b"?"), 0, 0)
    assert bool(valid) == (isinstance(result, list) or result == protocol.OVERSIZED)


@given(st.integers(0, 9999), st.binary(max_size=200))
def test_a_frame_carries_the_standard_crc_and_its_length(number, text):
    body = b"N%d %s" % (number, text)
    assert frame(number, text) == b"%s*%04X%X\n" % (
        body,
        binascii.crc_hqx(body, 0xFFFF),
        len(body) % 16,
    )
    assert unframe(frame(number, text)[:-1]) == (number, text)


def test_no_dropped_doubled_or_changed_byte_passes():
    line = frame(17, b"0.438,0.498,3.625")[:-1]
    for at in range(len(line)):
        replacements = [
            b"",
            line[at : at + 1] * 2,
            *(bytes([c]) for c in range(256) if c != line[at]),
        ]
        assert not any(unframe(line[:at] + new + line[at + 1 :]) for new in replacements)
