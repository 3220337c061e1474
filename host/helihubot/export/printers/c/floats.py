"""The stage before `classify_fixed` in C: the bits of floats to fixed point."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator

from helihubot.errors import ModelError
from helihubot.model.model import Model
from helihubot.model.program import Program
from helihubot.shared.perceptron_fixed import (
    LEAST_PLACES,
    MAX_FIXED,
    bit_scale,
    exact_scale,
    fixed_from_bits,
    refuse,
    steps_from_bits,
)

_MAGNITUDE = 0x7FFFFFFF


def encode_floats(program: Program, model: Model, needed: Container[int]) -> Iterator[str]:
    """Fill `encoded` from `readings`. A sensor that is not `needed` only has to be a number."""
    encoded, refused = program.buffer("encoded", len(model.sensors)), program.buffer("refused", 1)
    groups = defaultdict(list)
    for j, sensor in enumerate(model.sensors):
        if sensor.places < LEAST_PLACES:
            raise ModelError(
                f"the readings of {sensor.name!r} are too large for C, which counts in steps of "
                f"at most 1e{-LEAST_PLACES}. Record them in a larger unit, and train again."
            )
        groups[sensor.places, j in needed].append(j)
    yield f"{refused}[0] = 0"
    for k, ((places, convert), columns) in enumerate(groups.items()):
        if convert:
            program.define(f"to_fixed{k}", "bits", _to_fixed(program, places, refused))
            line = f"{encoded}[{{j}}] = to_fixed{k}(readings[{{j}}])"
        else:
            line = f"if readings[{{j}}] & {_MAGNITUDE} > {_largest(places)}: {refused}[0] = 1"
        if program.unrolled:
            yield from (line.format(j=j) for j in columns)
        else:
            yield f"for j in {program.table(f'COLUMNS{k}', tuple(columns))}: {line.format(j='j')}"
    yield f"if {refused}[0]: {program.call(refuse, encoded)}"


def _to_fixed(program: Program, places: int, refused: str) -> Iterator[str]:
    high, low, exponent = bit_scale(places)
    if high:
        quickly = program.call(steps_from_bits, "bits", high, low, "shift", "bits >> 31 | 1")
        yield f"shift = {exponent} - (bits >> 23 & 0xFF)"
        yield f"if 0 <= shift <= 31: return {quickly}"
        yield "if shift > 0: return 0"
    yield f"if bits & {_MAGNITUDE} > {_largest(places)}: {refused}[0] = 1"
    yield f"return {program.call(fixed_from_bits, 'bits', *exact_scale(places))}"


def _largest(places: int) -> int:
    """The bits of the largest float within MAX_FIXED. Infinity and NaN have larger ones."""
    floats, scale = range(_MAGNITUDE), exact_scale(places)
    return bisect_right(floats, MAX_FIXED, key=lambda bits: fixed_from_bits(bits, *scale)) - 1
