"""The board's files and shared functions as syntax trees, and how the printers rewrite them."""

import ast
import inspect
from array import array
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from helihubot.model.program import KEEP_SCORES, Program

SHARED = Path(import_module("helihubot.shared").__path__[0])
FIRMWARE = Path(import_module("helihubot.firmware").__path__[0])
_CONSTANTS = (int, bytes, tuple)
_POINTERS = ("ptr8", "ptr16", "ptr32")

Function = Callable[..., Any]
Node = TypeVar("Node", bound=ast.AST)


def substitute(tree: Node, names: Mapping[str, ast.expr]) -> Node:
    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return names.get(node.id, node)

    return Substitution().visit(tree)  # type: ignore[no-any-return]


def definition(function: Function, documented: bool = False) -> ast.FunctionDef:
    """A shared function with its module's constants written out."""
    node = ast.parse(inspect.getsource(function)).body[0]
    assert isinstance(node, ast.FunctionDef)
    if ast.get_docstring(node) and not documented:
        del node.body[0]
    known = function.__globals__.items()
    return substitute(node, {name: ast.Constant(v) for name, v in known if type(v) in _CONSTANTS})


def with_callees(functions: Iterable[Function], unused: Container[str] = ()) -> dict[str, Function]:
    """By name, each after the shared functions that it calls."""
    found: dict[str, Function] = {}
    for function in functions:
        named = [function.__globals__.get(x) for x in function.__code__.co_names if x not in unused]
        found |= with_callees([x for x in named if inspect.isfunction(x)], unused)
        found[function.__name__] = function
    return found


def with_scores(function: ast.FunctionDef, kept: bool) -> ast.FunctionDef:
    """Settle each `if KEEP_SCORES:`."""
    body = []
    for statement in function.body:
        match statement:
            case ast.If(test=ast.Name(id="KEEP_SCORES")):
                body += statement.body * kept
            case _:
                body.append(statement)
    function.body = body
    return substitute(function, {KEEP_SCORES: ast.Name(str(kept))})


def inline_hot_calls(function: ast.FunctionDef, program: Program) -> ast.FunctionDef:
    return inline(function, [program.shared[name] for name in program.hot])


def inline(tree: Node, functions: Iterable[Function]) -> Node:
    """Put a callee's statements in the place of each call of it, with its locals renamed."""
    callees = {function.__name__: function for function in functions}

    class Inlining(ast.NodeTransformer):
        def visit_Assign(self, node: ast.Assign | ast.Expr) -> list[ast.stmt]:
            call = node.value
            if not (isinstance(call, ast.Call) and (name := ast.unparse(call.func)) in callees):
                return [node]
            callee = definition(callees[name])
            names: dict[str, ast.expr] = {
                local.id: ast.Name(f"{name}_{local.id}")
                for local in ast.walk(callee)
                if isinstance(local, ast.Name) and isinstance(local.ctx, ast.Store)
            }
            for parameter, argument in zip(callee.args.args, call.args, strict=True):
                assert parameter.arg not in names, f"{name} assigns to its {parameter.arg}"
                names[parameter.arg] = argument
            *statements, result = self.visit(substitute(callee, names)).body
            node.value = result.value
            return [*statements, node] if isinstance(node, ast.Assign) else statements

        visit_Expr = visit_Assign

    return Inlining().visit(tree)  # type: ignore[no-any-return]


def linked(source: str, native: bool = False) -> str:
    """A board's module, with a copy of all that it imports from `helihubot.shared`.

    So a board holds only the functions that it runs and no names of constants, and has fewer
    files to look for, at millions of instructions each.
    """
    imported: dict[str, Any] = {}

    class Linking(ast.NodeTransformer):
        def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt | list[ast.stmt]:
            if not (node.module and node.module.startswith("helihubot.shared.")):
                return node
            values = {x.name: getattr(import_module(node.module), x.name) for x in node.names}
            functions = with_callees(filter(inspect.isfunction, values.values()))
            new = [function for name, function in functions.items() if name not in imported]
            imported.update(values | functions)
            if native:
                return ast.parse(branching_on_differences("".join(map(native_source, new)))).body
            return [definition(function, documented=True) for function in new]

    module = Linking().visit(ast.parse(source))
    # A board keeps each name that it loads until it resets.
    module.body = [x for x in module.body if "TYPE_CHECKING" not in ast.unparse(x).split("\n")[0]]
    constants = {name: ast.Constant(v) for name, v in imported.items() if not callable(v)}
    return board_source(substitute(module, constants))


def board_source(tree: ast.AST) -> str:
    """As `ast.unparse`, but MicroPython would allocate the tuples in `(a, b) = (c, d)`."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Tuple([_, _, *_]) as names], ast.Tuple() as values):
                bare = [ast.Name(ast.unparse(side)[1:-1]) for side in (names, values)]
                node.targets, node.value = [bare[0]], bare[1]
    return ast.unparse(tree) + "\n"


def native_source(function: Function) -> str:
    """A shared function with a decorator added: viper if it takes pointers, else native."""
    node, emitter = definition(function), "native"
    for argument in node.args.args:
        annotation = argument.annotation
        if isinstance(annotation, ast.Constant) and annotation.value in _POINTERS:
            argument.annotation = ast.Name(str(annotation.value))
            emitter = "viper"
    words = [x.arg for x in node.args.args if ast.unparse(x).endswith("ptr32")]
    return f"@micropython.{emitter}\n{ast.unparse(through_pointers(node, words))}\n"


def through_pointers(tree: Node, arrays: Container[str]) -> Node:
    """Spell `array[i + 3]` as `pointer[3]`, where `i` changes far less often than it is so used.

    In viper that takes 2 instructions and not 7, and moving the pointer takes 8.
    """
    nodes = list(ast.walk(tree))
    places: dict[ast.AST, tuple[str, str, int]] = {}
    for node in nodes:
        match node:
            case ast.Subscript(ast.Name(name), ast.Name(index)):
                places[node] = name, index, 0
            case ast.Subscript(
                ast.Name(name), ast.BinOp(ast.Name(index), ast.Add(), ast.Constant(int(offset)))
            ):
                places[node] = name, index, offset
    changes = Counter(x.id for x in nodes if isinstance(x, ast.Name) and _is_stored(x))
    given = {x.arg for x in nodes if isinstance(x, ast.arg)}
    pointers = {
        (name, index): f"{name}_{index}"
        for (name, index), uses in Counter(place[:2] for place in places.values()).items()
        if name in arrays and index not in given and 0 < 2 * changes[index] <= uses
    }

    class Pointing(ast.NodeTransformer):
        def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
            if node in places and (pointer := pointers.get(places[node][:2])):
                return ast.Subscript(ast.Name(pointer), ast.Constant(places[node][2]))
            return self.generic_visit(node)

        def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> list[ast.AST]:
            changed = {x.id for x in ast.walk(node) if isinstance(x, ast.Name) and _is_stored(x)}
            moves = (
                ast.parse(f"{pointer} = ptr32(({index} << 2) + int({name}))").body[0]
                for (name, index), pointer in pointers.items()
                if index in changed
            )
            return [self.generic_visit(node), *moves]

        visit_AugAssign = visit_Assign

    return Pointing().visit(tree)  # type: ignore[no-any-return]


def _is_stored(name: ast.Name) -> bool:
    return isinstance(getattr(name, "ctx", None), ast.Store)


class _Differences(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        difference = ast.BinOp(node.left, ast.BitXor(), node.comparators[0])
        match node.ops:
            case [ast.NotEq()]:
                return difference
            case [ast.Eq()]:
                return ast.UnaryOp(ast.Not(), difference)
        return node


def branching_on_differences(source: str) -> str:
    """For viper that compares integers only to branch: it would first make a bool."""
    return ast.unparse(_Differences().visit(ast.parse(source))) + "\n"


def literal(value: object) -> str:
    """Python source for `value`, in ASCII, in which users' text can only be text."""
    if isinstance(value, tuple):
        return f"({','.join(map(literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, array):
        # As a list, it would for a moment take five times the heap, and in one piece.
        return f"array({value.typecode!r},{value.tobytes()!r})"
    return ascii(value)
