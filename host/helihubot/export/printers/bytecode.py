"""Prints a program as a plain MicroPython module, which any board runs."""

import ast
from collections.abc import Iterable

from helihubot.export.inlining import with_scores
from helihubot.export.printers.front_end import bytecode_front_end, can_answer_directly
from helihubot.export.sources import definition, with_callees
from helihubot.model.model import Model
from helihubot.model.program import Program


def bytecode_source(program: Program, model: Model) -> str:
    shared = with_callees(program.shared.values()).values()
    parts = [ast.unparse(definition(function, documented=True)) + "\n" for function in shared]
    parts += [ast.unparse(with_scores(function, True)) + "\n" for function in program.functions]
    parts.append("score = classify_fixed\n")
    if program.unrolled:
        # With units, a second copy of the neurons would take too much heap.
        direct = can_answer_directly(model) and not model.units
        parts.append(bytecode_front_end(model, ["return classify_carefully(readings)"], direct))
    return "\n".join([*parts, bind_source([*program.buffers, *program.tables])])


def bind_source(buffers: Iterable[str]) -> str:
    """`bind(given)`, the one way by which the runtime hands a module what it works on."""
    names = [*buffers, "answers", "classify_carefully"]
    lines = [f"global {', '.join(names)}", *(f"{name} = given[{name!r}]" for name in names)]
    return "def bind(given):" + "".join(f"\n    {line}" for line in lines) + "\n"
