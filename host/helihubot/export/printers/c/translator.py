"""Translates a program, and the functions of shared/ that it reaches, from Python into C.

Every number is an `int32_t`, and `prelude.h` has the operators that C defines differently. Anything
outside the subset raises `OutsideSubset`, so that no construct is ever given another meaning.
"""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import isfunction
from itertools import count
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np

from helihubot.export.sources import definition


@dataclass(frozen=True)
class Array:
    # The name of a global. In a view, any C expression that gives a pointer.
    name: str
    shape: tuple[int, ...]
    item: str = "int32_t"
    in_flash: bool = False
    # A function is printed anew for each global that it is called on, but is passed a view.
    view: bool = False
    origin: str = ""  # What a view looks into.
    # Whether a negative index counts from the end, as it does in all but viper's pointers.
    wraps: bool = False
    # A table's items. Its shape is left open, and it takes no flash, until a variable indexes it.
    values: Any = field(default=None, compare=False)

    def read(self, index: int | str) -> str:
        if self.in_flash:
            return f"classifier_flash_{self.item.removesuffix('_t')}(&{self.name}[{index}])"
        if self.item == "int32_t":
            return f"{self.name}[{index}]"
        return f"classifier_from_{self.item.removesuffix('_t')}({self.name}[{index}])"


def table(name: str, values: Sequence[Any]) -> Array:
    return Array(name, (len(values),), in_flash=True, values=values)


def stored(constants: Array) -> tuple[Array, str]:
    """A table of integers, or of equally long rows, in its narrowest type; and its definition."""
    values = np.array(constants.values, dtype=np.int32)
    items = values.ravel().tolist() or [0]  # C has no empty arrays.
    width = next(n for n in (8, 16, 32) if max(max(items), ~min(items)) < 2 ** (n - 1))
    array = Array(constants.name, values.shape, f"int{width}_t", True, wraps=constants.wraps)
    rows = fill(", ".join(map(str, items)), 100, initial_indent="    ", subsequent_indent="    ")
    return array, f"static const {array.item} {array.name}[] CLASSIFIER_FLASH = {{\n{rows}\n}};"


# A number that is known now, a C expression, or an array.
Value = int | str | Array

_ARITHMETIC: dict[type, tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.RShift: (">>", operator.rshift),
    ast.LShift: ("shift_left", operator.lshift),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("modulo", operator.mod),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
}
_BUILT_INS = {"abs": 1, "min": 2, "max": 2}


class OutsideSubset(NotImplementedError):
    def __init__(self, node: ast.AST, why: str = "is outside the subset") -> None:
        super().__init__(f"cannot print as C: `{ast.unparse(node).splitlines()[0]}` {why}")


class Printed(NamedTuple):
    name: str
    writes: bool


class Translator:
    """`names` has the program's globals: functions or their trees, arrays, and C expressions."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self.names = names
        self.tables: dict[str, str] = {}
        self.functions: list[str] = []  # Each after those that it calls.
        self.written: set[str] = set()
        # The indices at which each array is read. None stands for any.
        self.read: dict[str, set[int | None]] = defaultdict(set)
        self._printed: dict[object, Printed] = {}
        self._versions: dict[str, int] = defaultdict(int)
        self._calling: list[object] = []

    def call(self, function: Any, arguments: Sequence[Value]) -> tuple[str, bool]:
        """A C call, and whether it writes to an array. The function is printed if it is new."""
        key = (function, *(_as_parameter(argument, "") for argument in arguments))
        if key not in self._printed:
            tree = definition(function) if isfunction(function) else function
            if function in self._calling:
                raise OutsideSubset(tree, "calls itself")
            self._calling.append(function)
            printer = _Function(self, function.__globals__ if isfunction(function) else self.names)
            self._versions[tree.name] += 1
            name = f"classifier_{tree.name}_{self._versions[tree.name]}"
            self.functions.append(printer.source(name, tree, arguments))
            self._printed[key] = Printed(name, printer.writes)
            self._calling.pop()
        passed = [x for x in arguments if not isinstance(x, Array) or x.view]
        texts = (x.name if isinstance(x, Array) else str(x) for x in passed)
        return f"{self._printed[key].name}({', '.join(texts)})", self._printed[key].writes

    def store(self, array: Array) -> Array:
        if array.values is not None:
            array, self.tables[array.name] = stored(array)
        return array


def _as_parameter(argument: Value, name: str) -> str | Array:
    if not isinstance(argument, Array):
        return name
    return replace(argument, name=name) if argument.view else argument


class _Function:
    def __init__(self, translator: Translator, names: Mapping[str, Any]) -> None:
        self.translator, self.names = translator, names
        self.is_shared = names is not translator.names
        self.writes = False
        self.locals: dict[str, str | Array] = {}
        self.used: set[str] = set()
        self.writing_calls: list[ast.Call] = []
        self.serial = count(1)

    def source(self, name: str, tree: ast.FunctionDef, arguments: Sequence[Value]) -> str:
        if len(arguments) != len(tree.args.args):
            raise OutsideSubset(tree, f"is called with {len(arguments)} arguments")
        # The underscore keeps a local from meeting a keyword, or one of Arduino's macros.
        parameters = {}
        for parameter, argument in zip(tree.args.args, arguments, strict=True):
            local = _as_parameter(argument, f"{parameter.arg}_")
            if isinstance(local, str):
                parameters[local] = f"int32_t {local}"
            else:
                kind = ast.unparse(parameter.annotation) if parameter.annotation else ""
                if "ptr8" in kind or "ptr16" in kind:
                    raise OutsideSubset(parameter)
                local = replace(local, wraps=self.is_shared and "ptr32" not in kind)
                if local.view:
                    parameters[local.name] = f"const {local.item} *{local.name}"
            self.locals[parameter.arg] = local
        variables = []
        for node in ast.walk(tree):
            match node:
                case ast.Name(id=word, ctx=ast.Store()) if word not in self.locals:
                    self.locals[word] = f"{word}_"
                    variables.append(f"{word}_")
        body = list(self.block([*tree.body, ast.Return(None)]))
        start = [f"int32_t {variable} = 0;" for variable in variables]
        start += [f"(void){x};" for x in [*parameters, *variables] if x not in self.used]
        head = f"static int32_t {name}({', '.join(parameters.values()) or 'void'})"
        return "\n".join(_braced(head, [*start, *body]))

    def block(self, statements: Sequence[ast.stmt]) -> Iterator[str]:
        for statement in statements:
            for line in self.statement(statement):
                yield line
                if line.startswith("return "):
                    return

    def statement(self, node: ast.stmt) -> Iterator[str]:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(items)) if len(targets) == len(items):
                yield from self.together([[t] for t in targets], [self.whole(x) for x in items])
            case ast.Assign([target], value):
                yield self.assignment(target, self.whole(value))
            case ast.Assign(targets, value):
                yield from self.together([targets], [self.whole(value)])
            case ast.AugAssign(target, op, value):
                yield self.assignment(target, self.whole(ast.BinOp(target, op, value)))
            case ast.Expr(ast.Call() as call):
                yield f"{self.whole(call)};"
            case ast.Return(value):
                yield f"return {self.whole(value) if value else 0};"
            case ast.If(test, body, otherwise):
                condition = self.whole(test, condition=True)
                if isinstance(condition, int):
                    yield from self.block(body if condition else otherwise)
                else:
                    yield from _braced(f"if ({condition})", list(self.block(body)))
                    if otherwise:
                        yield from _braced("else", list(self.block(otherwise)))
            case ast.While(test, body, []):
                head = f"while ({self.whole(test, condition=True)})"
                yield from _braced(head, list(self.block(body)))
            case ast.For(target, items, body, []):
                yield from self.loop(target, items, body)
            case ast.Break() | ast.Continue():
                yield f"{ast.unparse(node)};"
            case _:
                raise OutsideSubset(node)

    def together(self, targets: list[list[ast.expr]], values: list[int | str]) -> Iterator[str]:
        """Compute every value before any is assigned."""
        for value in (held := {f"held{next(self.serial)}": value for value in values}).items():
            yield "int32_t {} = {};".format(*value)
        for name, group in zip(held, targets, strict=True):
            yield from (self.assignment(target, name) for target in group)

    def assignment(self, target: ast.expr, value: Value) -> str:
        match target:
            case ast.Name(id=name) if isinstance(self.locals[name], str):
                if not isinstance(value, Array):
                    return f"{self.locals[name]} = {value};"
            case ast.Subscript(owner, index):
                array = self.array(owner)
                if not (array.view or array.in_flash or isinstance(value, Array)):
                    self.writes = True
                    self.translator.written.add(array.name)
                    at = self.position(array, self.whole(index), target)
                    value = value if array.item == "int32_t" else f"({array.item})({value})"
                    return f"{array.name}[{at}] = {value};"
        raise OutsideSubset(target, "cannot be assigned to")

    def loop(self, target: ast.expr, items: ast.expr, body: list[ast.stmt]) -> Iterator[str]:
        """A counter of its own, since Python's loop does not notice a change of its variable."""
        at = f"at{next(self.serial)}"
        item: Value = at
        match items:
            case ast.Call(ast.Name(id="range"), bounds, []) if 1 <= len(bounds) <= 3:
                given = [self.whole(bound) for bound in bounds]
                first, end, step = ([0] * (len(given) == 1) + given + [1])[:3]
                if not step or isinstance(step, str):
                    raise OutsideSubset(items, "needs a constant step")
            case _:
                array = self.array(items)
                first, end, step = 0, array.shape[0], 1
                if not end:
                    return
                item = self.item(replace(array, wraps=False), at, items)
        match target, item:
            case ast.Tuple(names), Array(shape=(width,)) as row if width == len(names):
                start = [self.assignment(x, row.read(j)) for j, x in enumerate(names)]
            case _:
                start = [self.assignment(target, item)]
        test = f"{at} {'<' if step > 0 else '>'} {at}_end"
        head = f"for (int32_t {at} = {first}, {at}_end = {end}; {test}; {at} += {step})"
        yield from _braced(head, [*start, *self.block(body)])

    def whole(self, node: ast.expr, condition: bool = False) -> int | str:
        """A number that is all of a statement's value. C computes its parts in any order."""
        self.writing_calls = []
        result = self.truth(node) if condition else self.number(node)
        for call in self.writing_calls:
            beside = set(ast.walk(node)) - set(ast.walk(call))
            if any(isinstance(other, ast.Call | ast.Subscript) for other in beside):
                raise OutsideSubset(call, "writes to an array, so it needs a statement of its own")
        return result

    def truth(self, node: ast.expr) -> int | str:
        """C's `&&` and `||` give 0 or 1, so they stand for `and` and `or` only in a condition."""
        match node:
            case ast.BoolOp(op, parts):
                either, kept = isinstance(op, ast.Or), []
                for part in parts:
                    if isinstance(result := self.truth(part), str):
                        kept.append(f"({result})" if isinstance(part, ast.BoolOp) else result)
                    elif bool(result) == either:
                        kept.append(str(int(either)))
                        break
                if kept in ([], [str(int(either))]):
                    return int(either == bool(kept))
                return (" || " if either else " && ").join(kept)
            case ast.Compare(left, [op], [right]):
                return self.binary(ast.BinOp(left, op, right))  # type: ignore[arg-type]
            case ast.UnaryOp(ast.Not(), operand):
                result = self.truth(operand)
                return int(not result) if isinstance(result, int) else f"!({result})"
            case ast.BinOp() | ast.IfExp():
                return self.truth(ast.Compare(node, [ast.NotEq()], [ast.Constant(0)]))
        return self.number(node)

    def number(self, node: ast.expr) -> int | str:
        result = self.value(node)
        if isinstance(result, Array) or (isinstance(result, int) and abs(result) >= 2**31):
            raise OutsideSubset(node, "is no 32-bit integer")
        return result

    def array(self, node: ast.expr) -> Array:
        if not isinstance(result := self.value(node), Array):
            raise OutsideSubset(node, "is no array")
        return result

    def value(self, node: ast.expr) -> Value:
        """An expression that is not a bare number has the type `int32_t`, never a 16-bit `int`."""
        match node:
            case ast.Constant(int(number)):
                return int(number)
            case ast.Name(id=name) if name in self.locals:
                local = self.locals[name]
                self.used.add(local.name if isinstance(local, Array) else local)
                return local
            case ast.Name(id=name):
                if not self.is_shared and isinstance(known := self.names.get(name), Array | str):
                    return known
            case ast.Subscript(owner, index):
                return self.item(self.array(owner), self.number(index), node)
            case ast.BinOp():
                return self.binary(node)
            case ast.UnaryOp(ast.USub(), operand):
                return self.binary(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.IfExp(test, yes, no):
                if isinstance(condition := self.truth(test), int):
                    return self.number(yes if condition else no)
                return f"(int32_t)({condition} ? {self.number(yes)} : {self.number(no)})"
            case ast.Call(ast.Name(id=name), _, []) if name not in self.locals:
                return self.call(name, node)
        raise OutsideSubset(node)

    def binary(self, node: ast.BinOp) -> int | str:
        if type(node.op) not in _ARITHMETIC:
            raise OutsideSubset(node)
        sign, compute = _ARITHMETIC[type(node.op)]
        left, right = self.number(node.left), self.number(node.right)
        if isinstance(left, int) and isinstance(right, int):
            return int(compute(left, right))
        if sign.isidentifier():
            return f"classifier_{sign}({left}, {right})"
        if sign == ">>" and isinstance(left, int):
            left = f"(int32_t){left}"
        in_sum = ("*", "+", "-") if sign in "+-" else ()
        return (
            f"{_grouped(node.left, left, in_sum)} {sign} {_grouped(node.right, right, in_sum[:1])}"
        )

    def call(self, name: str, node: ast.Call) -> int | str:
        function = self.names.get(name)
        if isfunction(function) or isinstance(function, ast.FunctionDef):
            text, writes = self.translator.call(function, [self.value(x) for x in node.args])
            self.writes |= writes
            self.writing_calls += [node] * writes
            return text
        match name, node.args:
            case "len", [argument]:
                if not isinstance(array := self.value(argument), Array):
                    raise OutsideSubset(node)
                self.used.discard(array.name)
                return array.shape[0]
            case _, arguments if _BUILT_INS.get(name) == len(arguments):
                return f"classifier_{name}({', '.join(str(self.number(x)) for x in arguments)})"
        raise OutsideSubset(node)

    def item(self, array: Array, index: int | str, node: ast.expr) -> Value:
        at = self.position(array, index, node)
        if array.values is not None and isinstance(at, int):
            known = array.values[at]
            if isinstance(known, int):
                return known
            return replace(table(f"{array.name}_{at}", known), wraps=True)
        array = self.translator.store(array)
        self.translator.read[array.origin or array.name].add(at if isinstance(at, int) else None)
        if len(array.shape) == 1:
            return array.read(at)
        _, width = array.shape
        return replace(array, name=f"({array.name} + ({at}) * {width})", shape=(width,), view=True)

    def position(self, array: Array, index: int | str, node: ast.expr) -> int | str:
        length = array.shape[0]
        if isinstance(index, str):
            return f"classifier_wrap({index}, {length})" if array.wraps else index
        if not -length * array.wraps <= index < length:
            raise OutsideSubset(node, "is past the end of its array")
        return index % length


def _grouped(node: ast.expr, text: int | str, unless: Sequence[str]) -> str:
    """An operand in parentheses, unless it is one piece or its operator is among those given."""
    sign = _ARITHMETIC[type(node.op)][0] if isinstance(node, ast.BinOp) else ""
    bare = isinstance(node, ast.Name | ast.Subscript | ast.Call) or isinstance(text, int)
    return str(text) if bare or sign in unless or sign.isidentifier() else f"({text})"


def _braced(head: str, lines: Sequence[str]) -> list[str]:
    return [f"{head} {{", *(f"    {line}" for line in lines), "}"]
