"""Prints a program as a plain MicroPython module, which any board runs."""

import ast
from collections.abc import Iterable

from helihubot.export.program import Program, with_scores
from helihubot.export.sources import linked
from helihubot.export.stages.front_end import bytecode_front_end
from helihubot.model.model import Model


def bytecode_source(program: Program, model: Model) -> str:
    imports = "".join(
        f"from {function.__module__} import {name}\n" for name, function in program.shared.items()
    )
    parts = [imports]
    parts += [ast.unparse(with_scores(function, True)) + "\n" for function in program.functions]
    parts.append("score = classify_fixed\n")
    if program.unrolled:
        parts.append(bytecode_front_end(model, "return classify_carefully(readings)"))
    return linked("\n".join([*parts, bind_source([*program.buffers, *program.tables])]))


def bind_source(buffers: Iterable[str]) -> str:
    """`bind(given)`, the one way by which the runtime hands a module what it works on."""
    names = [*buffers, "answers", "classify_carefully"]
    lines = [f"global {', '.join(names)}", *(f"{name} = given[{name!r}]" for name in names)]
    return "def bind(given):" + "".join(f"\n    {line}" for line in lines) + "\n"
