"""The front end in viper: it leaves `fixed_` pointing at the readings in fixed point.

It reads lists, tuples and arrays in place, by the layout that `perceptron_entry` has found,
and knows nothing of what follows it. Whatever is unusual goes to `perceptron_fixed.encode`.
"""

import ast
from array import array
from collections.abc import Sequence

from helihubot.export.printers import float_bits
from helihubot.export.sources import branching_on_differences, inline, substitute
from helihubot.model.parameters import Sensor
from helihubot.model.program import plus
from helihubot.shared import perceptron_entry
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING

# Where each word lies in an entry point's array.
WORDS = {name: at for name, at in vars(perceptron_entry).items() if name.isupper()}
# The buffers that come first among an entry point's addresses.
BUFFERS = ("encoded", "scales", "narrowed")

# Viper gives `a if True else b` the value of a and the type of b, so this casts between objects and
# their words for nothing. `j` counts bytes up to 0, and stops short if a reading needs `slowly`.
_FRONT_END = """\
state_ = ptr32(state)
word = readings if True else 0
kind = at = void = 0
if not word & state_[TAGS]:
    head = ptr32(word)
    word = head[0]
    if word == state_[ARRAY]:
        if head[2] == COUNT:
            kind = ptr8(head)[4]
            at = head[3]
    elif word == state_[LIST]:
        if head[2] == COUNT:
            kind = OBJECTS
            at = head[3]
    elif word == state_[TUPLE]:
        if head[1] == COUNT:
            kind = OBJECTS
            at = int(head) + 8
fixed_ = ptr32(state_[ADDRESSES])
j = -BYTES
out = int(fixed_) + BYTES
if SCALES_DIFFER:
    scales = state_[ADDRESSES + 1] + BYTES
if state_[TAKES_FIXED]:
    if kind == INT32:
        fixed_ = ptr32(at)
        j = 0
    at = 0
elif kind == FLOAT32:
    kind = 0
    while GROUPS_LEFT:
        given = ptr32(at + BYTES + j)
        SINGLES
elif kind == OBJECTS:
    pass
elif kind == INT32 or kind | 32 == INT16:
    sign = 0x8000 if kind == INT16 else 0
    kind &= 1
    while j:
        if kind:
            value = ptr32(at)[0]
            at += 4
        else:
            value = (ptr16(at)[0] ^ sign) - sign
            at += 2
        SCALE
        WHOLE
    at = 0
else:
    kind = OBJECTS
    at = state_[ITEMS]
    gather = state_[GATHER] if True else readings
    if at and not gather(readings):
        at = 0
if kind == OBJECTS and at:
    single = state_[SINGLE]
    while GROUPS_LEFT:
        given = ptr32(at + BYTES + j)
        if ANY_TAG or ANY_OTHER_TYPE:
            break
        BOXED_SINGLES
if j and at:
    at += BYTES
    while j:
        value = ptr32(at + j)[0]
        SCALE
        if kind:
            if value & 1:
                value >>= 1
                WHOLE
                continue
            if not value & 2 and ptr32(value)[0] == state_[SINGLE]:
                value = ptr32(value)[1]
            elif value == state_[FALSE]:
                value = 0
            elif value == state_[TRUE]:
                value = ONE
            elif (value & state_[UNBOXED] and (value >> 23 or not value & 4)) or (
                not value & 2 and ptr32(value)[0] == state_[FLOAT]
            ):
                narrowed = state_[NARROWED] if True else readings
                narrowed[0] = value if True else readings
                value = ptr32(state_[ADDRESSES + 2])[0]
            else:
                void = 1 if value == state_[NONE] else 0
                break
        shift = EXPONENT - (value >> 23 & 0xFF)
        MULTIPLICATION
        if not shift >> 5:
            steps = USUAL
        elif shift > 0:
            steps = 0
        elif not state_[SINGLE]:  # A narrowed float has lost digits that would count.
            break
        else:
            steps = large_steps(product, shift, HALF, value & STICKY)
            if shift < LEAST_SHIFT or steps > MAX_FIXED:
                void = 1
                break
        ptr32(out + j)[0] = steps * (value >> 31 | 1)
        j += 4
if void:
    j = -BYTES
    while j:
        ptr32(out + j)[0] = NO_READING
        j += 4
if j:
    slowly = state_[SLOWLY] if True else readings
    slowly(readings)
"""

# The usual floats go a few at a time, which saves a third, until one of them is unusual.
_AT_ONCE = 4
_MOST_DIGITS = 10  # Of a group's scales together, since Thumb code jumps only 2 KB.
_USUAL = """\
value = {bits}
shift = EXPONENT - FIELD
if not shift >> 5:
    {multiplication}
    group[{k}] = (USUAL){sign}
elif shift > 0:
    group[{k}] = 0
else:
    break
"""

_SCALE = "if SCALES_DIFFER: scale = ptr32(scales + j)"
_WHOLE = """\
if uint(value + LIMIT) > uint(LIMIT + LIMIT):
    if not TENS:
        void = 1
    break
if TENS:
    sign_of = value >> 31 | 1
    ptr32(out + j)[0] = (value * sign_of + (TENS >> 1)) // TENS * sign_of
else:
    ptr32(out + j)[0] = value * MULTIPLIER
j += 4
"""


def _scale(places: int) -> dict[str, int]:
    """The constants of one sensor. Whole numbers beyond LIMIT are not for the quick path."""
    if places >= 0:
        limit, multiplier, tens = MAX_FIXED // 10**places, 10 ** min(places, 8), 0
    else:
        # Within this limit, 10**9 gives 0, as any larger divisor would.
        limit, multiplier, tens = 10**9 // 2 - 1, 1, 10 ** min(-places, 9)
    return float_bits.scale(places) | {"LIMIT": limit, "MULTIPLIER": multiplier, "TENS": tens}


def front_end(sensors: Sequence[Sensor]) -> tuple[list[ast.stmt], "array[int]"]:
    """Its statements, and `scales`: a row for each constant in which the sensors differ."""
    count, scales = len(sensors), [_scale(sensor.places) for sensor in sensors]
    longest = max(scales, key=len)
    rows = {name: [scale.get(name, 0) for scale in scales] for name in longest}
    rows = {name: row for name, row in rows.items() if len(set(row)) > 1}
    digits = float_bits.digits_in(longest)
    multiplication = float_bits.multiplication(digits)
    signed = any(sensor.low < 0 for sensor in sensors)
    group = range(min(count, _AT_ONCE, _MOST_DIGITS // digits or 1))
    left_over = 4 * (count % len(group))
    names: dict[str, object] = WORDS | {
        "COUNT": count,
        "BYTES": 4 * count,
        "GROUPS_LEFT": f"j{plus(left_over)}",
        "MAX_FIXED": MAX_FIXED,
        "NO_READING": NO_READING,
        "LEAST_SHIFT": float_bits.LEAST_SHIFT,
        "SCALES_DIFFER": bool(rows),
        "ONE": 127 << 23,
        "OBJECTS": 256,  # No array's typecode.
        "FLOAT32": ord("f"),
        "INT32": ord("i"),
        "INT16": ord("h"),
        "ANY_TAG": f"({' | '.join(f'given[{k}]' for k in group)}) & 3",
        "ANY_OTHER_TYPE": " | ".join(f"ptr32(given[{k}])[0] ^ single" for k in group),
        # Where no range reaches below 0, a sign bit is left in, to make the shift negative.
        "FIELD": "value >> 23 & 0xFF" if signed else "int(uint(value) >> 23)",
    }
    steps = float_bits.USUAL if any(scale["HALF"] for scale in scales) else float_bits.QUOTIENT

    def written(source: str, k: int = 0) -> list[ast.stmt]:
        looked_up = {name: f"scale[{row * count + k}]" for row, name in enumerate(rows)}
        texts = (names | scales[0] | looked_up).items()
        expressions = {name: ast.parse(str(text), mode="eval").body for name, text in texts}
        return substitute(ast.parse(source.replace("USUAL", steps)), expressions).body

    def usual(bits: str) -> list[ast.stmt]:
        block = written("group = ptr32(out + j)\n" + _SCALE)
        sign = " * (value >> 31 | 1)" * signed
        for k in group:
            source = _USUAL.format(
                bits=bits.format(k), k=k, multiplication=multiplication, sign=sign
            )
            block += written(source, k)
        return block + written(f"j += {4 * len(group)}")

    blocks = {"WHOLE": _WHOLE, "MULTIPLICATION": multiplication, "SCALE": _SCALE}
    groups = {"SINGLES": "given[{}]", "BOXED_SINGLES": "ptr32(given[{}])[1]"}

    class Expansion(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
            if (name := ast.unparse(node)) in groups:
                return usual(groups[name])
            return written(blocks[name]) if name in blocks else [node]

    tree = Expansion().visit(ast.Module(written(_FRONT_END), []))
    tree = ast.parse(branching_on_differences(ast.unparse(inline(tree, [float_bits.large_steps]))))
    return tree.body, array("i", [value for row in rows.values() for value in row])
