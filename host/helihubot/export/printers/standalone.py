"""Prints a program as one file with no imports, to be read, and to run on the smallest boards."""

import ast
import re
from array import array
from collections.abc import Iterator
from itertools import product
from string import ascii_letters, ascii_lowercase

from helihubot.export.printers.bytecode import bytecode_front_end, can_answer_directly
from helihubot.export.sources import (
    definition,
    inline_hot_calls,
    literal,
    with_callees,
    with_scores,
)
from helihubot.model.model import Model
from helihubot.model.program import Program
from helihubot.model.stages.order import worth_unrolling, write_program
from helihubot.shared.perceptron_fixed import NO_READING, encode, scale_for

# Past about so many tokens, a micro:bit v1 runs out of heap while it parses the file.
_MICROBIT_LOOPED, _MICROBIT_UNROLLED = 1420, 1550
_LETTERS_A_TOKEN = 3  # Of names and docstrings, which the parser keeps beside the tokens.
_PROSE = r'#.*|"""[^"]*"""'
_HEADING = "# {}(readings) gives {}, or None for unknown.\n"
_LOOPED = """\
def classify(readings):
    {check}
    encode(readings, {scales}, {fixed})
    return answers[classify_fixed({fixed})]
"""


def standalone_source(model: Model) -> str:
    """Straight-line code, which is the quicker; with loops or short names if only that fits."""
    forms = [(_source(write_program(model, unrolled=False), model), _MICROBIT_LOOPED)]
    if worth_unrolling(model):
        forms.insert(0, (_source(write_program(model, unrolled=True), model), _MICROBIT_UNROLLED))
    sizes = [(forms[0][0], _tokens(forms[0][0]) + _letters(forms[0][0]), forms[0][1])]
    sizes += [(short := _shortened(code), _tokens(short), most) for code, most in forms]
    code = next((code for code, size, most in sizes if size <= most), forms[0][0])
    pending = "PENDING = 'wait'\n" * bool(model.window)
    heading = _HEADING.format("classify", "a label")
    if model.outputs:
        heading = _HEADING.format("estimate", "a number for each of LABELS")
        code = code.replace("def classify(", "def estimate(")
    return f"{heading}LABELS = {literal(model.label_texts)}\n{pending}{code}"


def _tokens(code: str) -> int:
    return len(re.findall(r"\w+|\S", re.sub("#.*", "", code)))


def _letters(code: str) -> int:
    """What the names and docstrings weigh, in tokens."""
    texts = re.findall(r'"""[^"]*"""|[a-zA-Z_]\w+', re.sub("#.*", "", code))
    return sum(map(len, set(texts))) // _LETTERS_A_TOKEN


def _source(program: Program, model: Model) -> str:
    classify = _front_end(program, model)
    if model.outputs:
        numbers = (f"numbers[{k}] / {10**x.places}" for k, x in enumerate(model.outputs))
        ending = f"answer = \\1\n    return answers[answer] if answer else ({', '.join(numbers)})"
        classify = re.sub(r"return answers\[(.*)\]", ending, classify)
    own = [with_scores(inline_hot_calls(f, program), False) for f in program.functions]
    functions = "".join(f"{ast.unparse(x)}\n\n" for x in [*_shared_functions(program, model), *own])
    data = "".join(f"{line}\n" for line in _data(program, functions + classify))
    code = f"answers = LABELS + ('wait', None)\n{data}\n{functions}{classify}"
    for name in _globals(code):  # Private, since users may import *. `const` must keep its name.
        if name != "const" and not name.startswith("_"):
            code = re.sub(rf"{_PROSE}|\b({name})\b", lambda x: f"_{x[1]}" if x[1] else x[0], code)
    return code + "\ndel const\n" * ("const" in _globals(code))


def _globals(code: str) -> list[str]:
    return re.findall(r"^(?:def )?(?!classify\b)(\w+) ?[=(]", code, re.MULTILINE)


def _front_end(program: Program, model: Model) -> str:
    count = len(model.sensors)
    check = f"if len(readings) != {count}: raise ValueError('expected {count} readings')"
    if not program.unrolled:
        program.call(encode)
        scales = program.table("SCALES", tuple(scale_for(s.places) for s in model.sensors))
        return _LOOPED.format(check=check, scales=scales, fixed=program.buffer("encoded", count))
    unknown = f"fixed = [{NO_READING}] * {count}"
    if direct := can_answer_directly(model):
        program.functions, unknown = [], "return"
    text = "sum(filter(None, readings))  # Raises TypeError for text."
    return bytecode_front_end(model, [check, text, unknown], direct, named=True)


def _shared_functions(program: Program, model: Model) -> list[ast.FunctionDef]:
    """Those that the program calls, and theirs, but none that this model never reaches."""
    lone = len(model.weights) == 1
    unused = {"winner" if lone else "step", "" if model.units else "add_units"}
    reached = with_callees(program.shared.values(), unused).items()
    found = {name: definition(function, documented=True) for name, function in reached}
    found = {name: function for name, function in found.items() if name not in program.hot}
    if "decide" in found and not model.min_margin:
        found["decide"].body = ast.parse("return step(z[0])" if lone else "return winner(z)").body
    for function in found.values():
        function.returns = None
        for argument in function.args.args:
            argument.annotation = None
    return list(found.values())


def _data(program: Program, code: str) -> Iterator[str]:
    named = set(re.findall(r"\w+", code))
    for name, table in program.tables.items():
        if name in named:
            yield f"{name} = {literal(_without_arrays(table))}"
    for name, (length, start) in program.buffers.items():
        if name in named:
            parts = [str(list(start))] if start else []
            parts += [f"[0] * {length - len(start)}"] if length > len(start) else []
            yield f"{name} = {' + '.join(parts)}"


def _without_arrays(value: object) -> object:
    return tuple(map(_without_arrays, value)) if isinstance(value, tuple | array) else value


def _shortened(code: str) -> str:
    """With constants written out, the shortest names, and no words for the reader."""
    for name, value in re.findall(r"(?m)^(\w+) = const\((.*)\)$", code):
        code = re.sub(rf"\b{name}\b", value, re.sub(rf"(?m)^{name} = .*\n", "", code))
    statements = ast.parse(re.sub(r"(?m)^(del )?const\b.*", "", code.replace("+ -", "- "))).body
    code = "\n".join(map(_short_locals, statements)).replace("    ", "\t")
    for name, letter in zip(_globals(code), ascii_letters, strict=False):
        code = re.sub(rf"\b{name}\b", f"_{letter}", code)
    return re.sub(r"(?<!\w) | (?!\w)", "", code).replace("\t", " ") + "\n"


def _short_locals(statement: ast.stmt) -> str:
    if isinstance(statement, ast.FunctionDef):
        del statement.body[: bool(ast.get_docstring(statement))]
        nodes = list(ast.walk(statement))
        arguments = [node for node in nodes if isinstance(node, ast.arg)]
        names = [node for node in nodes if isinstance(node, ast.Name)]
        stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        local_names = dict.fromkeys([*(argument.arg for argument in arguments), *stored])
        short = [*ascii_letters, *map("".join, product(ascii_lowercase, "0123456789"))]
        renamed = dict(zip(local_names, short, strict=False))
        for argument in arguments:
            argument.arg = renamed[argument.arg]
        for name in names:
            name.id = renamed.get(name.id, name.id)
    return ast.unparse(statement)
