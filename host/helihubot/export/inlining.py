"""What every printer does to a program's functions: settles their scores, and writes out calls."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from helihubot.export.sources import Node, definition, substitute
from helihubot.model.program import KEEP_SCORES, Program


def with_scores(function: ast.FunctionDef, when: bool | str) -> ast.FunctionDef:
    """Keep the function's scores always, never, or when the variable of that name is not 0."""
    body = []
    for statement in function.body:
        match statement:
            case ast.If(test=ast.Name(id="KEEP_SCORES")) if isinstance(when, bool):
                body += statement.body * when
            case _:
                body.append(statement)
    function.body = body
    return substitute(function, {KEEP_SCORES: ast.Name(str(when))})


def inline_hot_calls(function: ast.FunctionDef, program: Program) -> ast.FunctionDef:
    return inline(function, [program.shared[name] for name in program.hot])


def inline(tree: Node, functions: Iterable[Callable[..., Any]]) -> Node:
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
