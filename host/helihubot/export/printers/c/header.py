"""Puts a model's C header together: what users call, floats to fixed point, then the program."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from helihubot.export.model_names import renamed
from helihubot.export.printers import float_bits
from helihubot.export.printers.c.translator import Array, Translator, table
from helihubot.model.kind import decimal_text
from helihubot.model.model import Model
from helihubot.model.program import KEEP_SCORES, Program
from helihubot.model.stages.order import worth_unrolling, write_program
from helihubot.shared.perceptron_fixed import NO_READING, encode, refuse, scale_for

_MAGNITUDE = 0x7FFFFFFF
_FOLDER = Path(__file__).parent
# Of an ATmega328P's 32 KB, the rest being for window inputs and the user's sketch.
_AVR_FLASH_BYTES = 10_000


class Header(NamedTuple):
    source: str
    ram_bytes: int  # On an AVR, labels included and the stack not.


def c_header(model: Model, name: str = "", *, unrolled: bool | None = None) -> Header:
    """Straight-line code, which is the quicker, unless it is too large. `unrolled` decides that."""
    program, ram_bytes = _program(model, worth_unrolling(model) if unrolled is None else unrolled)
    if unrolled is None and worth_unrolling(model) and _avr_flash_bytes(model) > _AVR_FLASH_BYTES:
        looped, ram_bytes = _program(model, unrolled=False)
        program = f"#ifdef __AVR__ // Loops, to save flash.\n{looped}\n#else\n{program}\n#endif"
    source = Template(renamed((_FOLDER / "header.h").read_text("utf-8"), name)).substitute(
        checksum=model.checksum,
        guard=model.checksum[:8],
        sensor_table="\n".join(_sensor_table(model)),
        sensors=len(model.sensors),
        classes=len(model.labels),
        neurons=len(model.weights),
        outputs=len(model.outputs),
        divisors=", ".join(f"1e{output.places}f" for output in model.outputs),
        span=model.span,
        interval_us=round(1e6 / model.rate_hz) if model.rate_hz else 0,
        labels=",\n    ".join(map(_string, model.label_texts)),
        prelude=renamed((_FOLDER / "prelude.h").read_text("utf-8"), name),
        program=renamed(program, name),
    )
    # A label takes its text, a zero and a pointer.
    return Header(source, ram_bytes + sum(len(label.encode()) + 3 for label in model.label_texts))


def _avr_flash_bytes(model: Model) -> int:
    """About what the straight-line form takes."""
    weights = sum(weight != 0 for row in model.weights for weight in row)
    patterns = sum(bool(input_.taps) for input_ in model.inputs)
    unit_weights = len(model.weights) * len(model.units)
    return 42 * weights + 24 * unit_weights + 120 * len(model.checked_sensors) + 300 * patterns


def _program(model: Model, unrolled: bool) -> tuple[str, int]:
    """The C behind the public functions, and the bytes of RAM that it takes."""
    program = write_program(model, unrolled=unrolled)
    count = len(model.sensors)
    fixed = Array("fixed", (count,), view=True, origin="fixed")
    classify = program.functions[-1]

    # A trial shows which buffers are in fact constants, and which sensors are read.
    trial = Translator(_names(program, model, program.buffers))
    trial.call(classify, [fixed])
    needed = {j for j in range(count) if trial.read["fixed"] & {j, None}}
    constants = {name for name in program.buffers if f"classifier_{name}" not in trial.written}
    program.define("encode", "readings", _encode_floats(program, model, needed))
    variables = [name for name in program.buffers if name not in constants]
    state = [name for name in variables if program.buffers[name].start]
    program.define("restart", "", _restart(program, state))

    names = _names(program, model, variables)
    translator = Translator(names)
    translator.call(classify, [fixed])
    translator.call(names["encode"], [Array("readings", (count,), "float", view=True)])
    translator.call(names["restart"], [])
    arrays: list[Array] = [names[name] for name in variables]
    private = [
        array for array in arrays if array.name not in ("classifier_scores", "classifier_numbers")
    ]
    data = [f"#define CLASSIFIER_HAS_STATE {int(bool(state))}"]
    data += [f"static {array.item} {array.name}[{array.shape[0]}];" for array in private]
    source = "\n\n".join(["\n".join(data), *translator.tables.values(), *translator.functions])
    return source, sum(np.dtype(x.item[:-2]).itemsize * x.shape[0] for x in arrays) + bool(state)


def _names(program: Program, model: Model, variables: Collection[str]) -> dict[str, Any]:
    names: dict[str, Any] = {KEEP_SCORES: "CLASSIFIER_KEEP_SCORES", **program.shared}
    names |= {function.name: function for function in program.functions}
    for name, values in program.tables.items():
        names[name] = table(f"classifier_{name}", values)  # type: ignore[arg-type]
    for name, (length, start) in program.buffers.items():
        if name in variables:
            item = "uint16_t" if name == "window" and _fits_16_bits(model) else "int32_t"
            names[name] = Array(f"classifier_{name}", (length,), item)
        else:
            names[name] = table(f"classifier_{name}", start + (0,) * (length - len(start)))
    return names


def _fits_16_bits(model: Model) -> bool:
    """A window, which is most of the RAM, holds counts and distances from `clamp_low`."""
    assert model.window
    used = (model.sensors[j] for j in model.used_sensors)
    return max(model.window.hop, *(s.clamp_high - s.clamp_low for s in used)) < 2**16


def _encode_floats(program: Program, model: Model, needed: Collection[int]) -> Iterator[str]:
    """Fill `encoded` from `readings`. A sensor that is not `needed` only has to be a number."""
    encoded, refused = program.buffer("encoded", len(model.sensors)), program.buffer("refused", 1)
    groups = defaultdict(list)
    for j, sensor in enumerate(model.sensors):
        groups[sensor.places, j in needed].append(j)
    yield f"{refused}[0] = 0"
    for k, ((places, convert), columns) in enumerate(groups.items()):
        if convert:
            program.define(f"to_fixed{k}", "value", _to_fixed(program, places, refused))
            line = f"{encoded}[{{j}}] = to_fixed{k}(readings[{{j}}])"
        else:
            line = f"if readings[{{j}}] & {_MAGNITUDE} > {_largest(places)}: {refused}[0] = 1"
        if program.unrolled:
            yield from (line.format(j=j) for j in columns)
        else:
            yield f"for j in {program.table(f'COLUMNS{k}', tuple(columns))}: {line.format(j='j')}"
    yield f"if {refused}[0]: {program.call(refuse, encoded)}"


def _to_fixed(program: Program, places: int, refused: str) -> list[str]:
    scale = float_bits.scale(places)
    large = program.call(float_bits.large_steps, "product, shift, HALF, value & STICKY")
    lines = [
        "shift = EXPONENT - (value >> 23 & 0xFF)",
        "if shift > 31: return 0",
        float_bits.multiplication(float_bits.digits_in(scale)),
        f"if value & {_MAGNITUDE} > {_largest(places)}: {refused}[0] = 1; return 0",
        f"steps = {large} if shift < 0 else {float_bits.USUAL}",
        "return -steps if value < 0 else steps",
    ]
    return [re.sub(r"\b[A-Z]\w+", lambda name: str(scale[name[0]]), line) for line in lines]


def _largest(places: int) -> int:
    """The bits of the largest float within MAX_FIXED. Infinity and NaN have larger ones."""
    multiplier, half, divisor = scale_for(places)

    def is_refused(bits: int) -> bool:
        product = float(np.int32(bits).view(np.float32) * np.float32(multiplier))
        encode([product], [(1, half, divisor)], fixed := [0])
        return fixed[0] == NO_READING

    with np.errstate(all="ignore"):
        return bisect_right(range(_MAGNITUDE), False, key=is_refused) - 1


def _restart(program: Program, state: list[str]) -> Iterator[str]:
    for name in state:
        start = program.buffers[name].start
        yield f"for j in range({len(start)}):"
        yield f"    {name}[j] = {program.table(f'{name}_start', start)}[j]"
    yield "return 0"


def _sensor_table(model: Model) -> Iterator[str]:
    for j, sensor in enumerate(model.sensors):
        low, high = (decimal_text(end, sensor.places) for end in (sensor.low, sensor.high))
        span = f"from {low} to {high}" if j in model.checked_sensors else "any number"
        yield f"//   [{j}] {_string(sensor.name)}: {span}; fixed point is times 1e{sensor.places}"


def _string(text: str) -> str:
    """A literal in ASCII with no trigraph and no end of a comment, so it is safe in one too."""
    escaped = re.sub(rb'[^ -~]|["\\?*]', lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'
