"""Prints an unrolled program as viper, MicroPython's native code on machine integers."""

import ast
from collections.abc import Iterator, Mapping
from textwrap import indent

from helihubot.export.printers import viper_readings
from helihubot.export.sources import (
    inline_hot_calls,
    literal,
    native_source,
    substitute,
    through_pointers,
    with_callees,
    with_scores,
)
from helihubot.model.model import Model
from helihubot.model.program import Program

_ADDRESSES, _DECIDES = viper_readings.WORDS["ADDRESSES"], viper_readings.WORDS["DECIDES"]

# All that `perceptron_entry` needs, beside the entry points.
_HEAD = """\
from array import array

import micropython

BUFFERS = {buffers}
scales = {scales}
narrowed = array("f", bytearray(4))
gathered = [0] * {count}

@micropython.viper
def word_of(thing) -> int:
    word = thing if True else 0
    return word

@micropython.viper
def address_of(buffer: ptr32) -> int:
    return int(buffer)

@micropython.viper
def peek(address: int, k: int) -> int:
    return ptr32(address)[k]

@micropython.viper
def gather(readings):
    items = gathered
    try:
        if int(len(readings)) == {count}:
            for j in range({count}):
                items[j] = readings[j]
            return items
    except TypeError:
        pass
"""

_ENTRY = """\
def entry(state):
    @micropython.viper
    def run(readings):
{}
    return run
"""


def viper_source(program: Program, model: Model) -> str:
    """One function serves `classify` and `classify_fixed`, to spare a call and the heap."""
    front_end, scales = viper_readings.front_end(model.sensors)
    buffers = (*viper_readings.BUFFERS, *program.buffers)
    called = [f for x, f in with_callees(program.shared.values()).items() if x not in program.hot]
    head = _HEAD.format(buffers=literal(buffers), scales=literal(scales), count=len(model.sensors))
    parts = [head, *map(native_source, called)]
    *inner, public = (with_scores(inline_hot_calls(f, program), True) for f in program.functions)
    addresses = {name: f"state_[{_ADDRESSES + buffers.index(name)}]" for name in program.buffers}
    objects = {name: _ADDRESSES + len(buffers) + buffers.index(name) for name in program.buffers}
    for function in (public, *inner):
        _take_buffers_from_state(function, objects, {callee.name: callee for callee in inner})
    parts += (_inner_source(function, addresses) for function in inner)

    *kernel, result = public.body
    assert ast.unparse(result) == "return answer"
    kernel = _in_viper(kernel, addresses)[0].body
    word = f"state_[answer + {_ADDRESSES + 2 * len(buffers) + 2}]"
    body = front_end + ast.parse(f"answer = 0; decides = state_[{_DECIDES}]").body
    body += _only_if("decides", kernel)
    ending = [f"readings = {word} if True else readings", *_numbers(model, addresses)]
    body += ast.parse("\n".join([*ending, "return readings"])).body
    lines = indent(ast.unparse(ast.Module(body, [])), 8 * " ")
    return "\n".join([*parts, _ENTRY.format(lines)])


def _numbers(model: Model, addresses: Mapping[str, str]) -> Iterator[str]:
    """`readings` holds the divisors by now. The word of a small integer n is 2n + 1."""
    count = len(model.outputs)
    quotients = [
        f"(ptr32({addresses['numbers']})[{k}] << 1 | 1 if True else readings) / readings"
        + f"[{k}]" * (count > 1)
        for k in range(count)
    ]
    if quotients:
        yield f"if decides + answer == 2: return {', '.join(quotients)}"


def _inner_source(function: ast.FunctionDef, addresses: Mapping[str, str]) -> str:
    """Only the first two locals get registers, so `state` comes in that of the busiest buffer."""
    body = through_pointers(*_in_viper(function.body, addresses))
    busiest = max(_indexed(body), key=_indexed(body).count, default="state_")
    head = f"def {function.name}({busiest}: ptr32) -> int:"
    start = f"x0 = 0; state_ = {busiest}; state = ()"  # The last only lends its type to casts.
    return f"@micropython.viper\n{head}\n    {start}\n{indent(ast.unparse(body), 4 * ' ')}\n"


def _in_viper(block: list[ast.stmt], addresses: Mapping[str, str]) -> tuple[ast.Module, list[str]]:
    """It starts by pointing at the buffers that it indexes. Those pointers' names come second."""
    body = ast.Module(block, [])
    used = {f"{x}_": addresses[x] for x in _indexed(body) if x in addresses}
    pointers = ast.parse("; ".join(f"{name} = ptr32({at})" for name, at in used.items())).body
    return ast.Module(pointers + _ViperIdioms().visit(body).body, []), list(used)


def _indexed(tree: ast.AST) -> list[str]:
    return [ast.unparse(node.value) for node in ast.walk(tree) if isinstance(node, ast.Subscript)]


def _take_buffers_from_state(
    function: ast.FunctionDef, objects: Mapping[str, int], inner: Mapping[str, ast.FunctionDef]
) -> None:
    """Calls find their buffers in `state`, not in globals. So do the `inner` functions."""
    for call in ast.walk(function):
        if isinstance(call, ast.Call):
            if callee := inner.get(ast.unparse(call.func)):
                substitute(callee, {callee.args.args[0].arg: call.args[0]})
                call.args = [ast.Name("state")]
            for k, name in enumerate(map(ast.unparse, call.args)):
                if name in objects:
                    call.args[k] = ast.Name(f"state_[{objects[name]}] if True else state")


def _only_if(condition: str, block: list[ast.stmt]) -> list[ast.stmt]:
    """In pieces, since Thumb code jumps only 2 KB, and a node may take 8 bytes."""
    pieces: list[ast.If] = []
    room = 0
    for statement in block:
        if (room := room - (size := len(list(ast.walk(statement))))) < 0:
            pieces.append(ast.If(ast.Name(condition), [], []))
            room = 250 - size
        pieces[-1].body.append(statement)
    return list(pieces)


class _ViperIdioms(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        node.value = ast.Name(f"{ast.unparse(node.value)}_")
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.value, ast.Call):
            node.value = ast.Call(ast.Name("int"), [node.value], [])  # A call gives an object.
        return self.generic_visit(node)
