import ast
import re

from helihubot.board.flash.bundle import compact
from helihubot.export.modules import runtime_files
from helihubot.export.sources import FIRMWARE, SHARED

SOURCE = """
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
step = 3
def scaled(values: "Any", step=step):
    def inner(values):
        return values * step
    return [inner(value) for value in values]
"""


def test_a_compact_module_does_the_same_with_fewer_names():
    module = {}
    exec(source := compact("perceptron_load.py", SOURCE), module)
    assert (module["scaled"]([1, 2]), module["scaled"]([1, 2], 5)) == ([3, 6], [5, 10])
    assert not re.search("TYPE_CHECKING|typing|values", source)


def test_what_users_call_keeps_its_keywords():
    for name in ("perceptron.py", "perceptron_server.py", "perceptron_logger.py"):
        assert "_0" not in re.findall(r"\w+", compact(name, runtime_files()[name]))


def test_no_board_code_gives_a_keyword_to_a_function_with_numbered_parameters():
    for path in [*FIRMWARE.glob("**/perceptron*.py"), *SHARED.glob("**/perceptron*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and any(keyword.arg for keyword in node.keywords):
                called = ast.unparse(node.func).rpartition(".")[2]
                assert called in {"dict", "update", "print", "sorted", "sort", "max", "min"}, path
