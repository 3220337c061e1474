"""The board's source files, and the other forms that the shared functions are given."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

import helihubot.firmware
import helihubot.shared

SHARED = Path(helihubot.shared.__file__).parent
FIRMWARE = Path(helihubot.firmware.__file__).parent


class _InlineConstants(ast.NodeTransformer):
    def __init__(self, constants: dict[str, Any]) -> None:
        self._constants = constants

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._constants.get(node.id)
        return ast.Constant(value) if type(value) is int else node


def shared_functions(module: str) -> dict[str, ast.FunctionDef]:
    """A shared module's functions, without docstrings and with its constants written out."""
    inliner = _InlineConstants(vars(import_module(f"helihubot.shared.{module}")))
    functions = {}
    for node in ast.parse((SHARED / f"{module}.py").read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef):
            if ast.get_docstring(node):
                del node.body[0]
            functions[node.name] = inliner.visit(node)
    return functions


def viper_source(module: str) -> str:
    """The functions of a shared module that take pointers, with the decorator added."""
    sources = []
    for function in shared_functions(module).values():
        for argument in function.args.args:
            annotation = argument.annotation
            if isinstance(annotation, ast.Constant) and annotation.value in ("ptr8", "ptr32"):
                argument.annotation = ast.Name(str(annotation.value))
                function.decorator_list = [ast.Attribute(ast.Name("micropython"), "viper")]
        if function.decorator_list:
            sources.append(ast.unparse(function) + "\n")
    return "\n\n".join(sources)
