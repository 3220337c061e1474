"""The board's modules as a whole: what they import, and how many a model needs."""

import ast
from graphlib import TopologicalSorter

from helihubot.export.modules import model_files, runtime_files
from helihubot.export.writing import export
from tests.models import made_up_model

BUILT_IN = {
    "array",
    "asyncio",
    "gc",
    "json",
    "micropython",
    "os",
    "select",
    "struct",
    "sys",
    "time",
}


def imports_of(source, modules):
    """Those inside functions too, and the modules that it names in text."""
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    found = set()
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                found |= {alias.name for alias in names}
            case ast.ImportFrom(module):
                found.add(module)
            case ast.Constant(str(text)) if text in modules:
                found.add(text)
    return found


def test_the_board_imports_only_built_ins_and_nothing_in_a_circle():
    files = runtime_files() | model_files(made_up_model(3, 3, 2, window=(16, 4), further=9))
    sources = {name.removesuffix(".py"): source for name, source in files.items()}
    graph = {name: imports_of(source, sources) for name, source in sources.items()}
    assert set().union(*graph.values()) - set(sources) <= BUILT_IN
    assert "perceptron_requests" in graph["perceptron_server"]
    TopologicalSorter(graph).prepare()  # It raises on a circle.


def test_a_small_model_exports_no_stage_that_it_lacks(tmp_path):
    paths = export(made_up_model(2, 2), tmp_path)
    assert len(paths) <= 16
    code = "".join(path.read_text(encoding="utf-8") for path in paths)
    assert "def net_input" in code
    for function in ("push", "statistics", "band_powers", "match_patterns", "follow", "judge"):
        assert f"def {function}(" not in code
