"""The translator against Python itself, where C's own rules would give something else."""

import ast
from itertools import product
from pathlib import Path

import pytest

from helihubot.export.printers.c import translator
from helihubot.export.printers.c.translator import Array, OutsideSubset, Translator, table
from tests.c.processors import PROCESSORS

TABLES = {"squares": (0, 1, 4, 9, 40000), "rows": ((1, -2), (300, -400))}
PRELUDE = Path(translator.__file__).with_name("prelude.h").read_text("utf-8")


def swap(out, j):
    out[j], out[j + 1] = out[j + 1], out[j]
    return out[j]


def awkward(a, b, out, squares, rows):
    out[0] = a // b
    out[1] = a % b
    out[2] = (a << 9) + (a >> 2) + (1 << abs(b) % 20 + 8) + (30000 >> abs(b) % 20)
    out[3] = (300 if a > 0 else 200) * 1000 - (b - a) - -b
    out[4] = 1 if a & b == b | a ^ 5 else 0
    out[5] = 1 if a < b or (a & 1 and not b & 2) else min(a, b) - max(a, 3)
    out[6] = squares[a % 5] * squares[-1 - b % 3] // 2 if a % 5 < 4 else -7 // 2
    new = long = 0  # Keywords of C++.
    for j in range(b % 7, -2, -2):
        b += 1  # Neither this nor the next changes the number of rounds.
        j *= 2
        if j == 4:
            continue
        new, long = long + j, new - 1
    for x, y in rows:
        new -= x * y - b
    while True:
        long += 3
        if long > 5:
            break
    out[-2] = new
    out[-1] = long + j
    if swap(out, 0) > 0:
        out[0] *= 2 + 1


@pytest.mark.parametrize("processor", PROCESSORS)
def test_c_computes_what_python_does(processor, tmp_path):
    pairs = list(product([-70001, -8, -1, 0, 3, 7, 70001], [-40000, -3, -1, 2, 8, 19]))
    wanted = []
    for a, b in pairs:
        awkward(a, b, out := [0] * 9, **TABLES)
        wanted += map(int, out)
    printer = Translator({})
    call, _ = printer.call(
        awkward, ["a", "b", Array("out", (9,)), *map(table, TABLES, TABLES.values())]
    )
    source = f"""{PRELUDE}
        static int32_t out[9];
        {"".join([*printer.tables.values(), *printer.functions])}
        static void show(int32_t a, int32_t b) {{
            {call};
            for (int j = 0; j < 9; j++) emit(out[j]);
        }}
        static void run(void) {{ {"".join(f"show{pair};" for pair in pairs)} }}"""
    assert PROCESSORS[processor].results(tmp_path, source) == wanted


@pytest.mark.parametrize(
    "line",
    [
        *["a / 2", "a ** 2", "1.5", "a or 3", "'text'", "None", "[a]", "out[1:]", "sum(out)"],
        *["out[2]", "out[-1]", "1 << 31", "missing", "f(a)", "swap(out, 0) + out[0]", "out"],
        *["~a", "a < 2", "1 if 0 < a < 9 else 0", "int(a)", "(1, 2)[a]"],
        *["a; b = out", "a; del a", "a; out[0] = out", "a\n for j in range(0, 9, a): pass"],
    ],
)
def test_anything_else_fails_loudly(line):
    function = ast.parse(f"def f(a):\n a = {line}").body[0]
    names = {"f": function, "swap": swap, "out": Array("out", (2,))}
    with pytest.raises(OutsideSubset):
        Translator(names).call(function, ["a"])
