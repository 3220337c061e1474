import os
import subprocess
import sys

_PROGRAM = """
import sys
from helihubot import jit
def double(x): return 2 * x
with jit.loading_meanwhile():
    source = "def f(x): return double(x) + " + sys.argv[1]
run = jit.compiled(jit.written(source, {"double": double}))
print(run(20))
"""


def test_code_is_compiled_once_and_again_when_it_changes(tmp_path):
    cache = tmp_path / "cache"
    (tmp_path / "p.py").write_text(_PROGRAM)

    def run(constant):
        command = [sys.executable, tmp_path / "p.py", str(constant)]
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(cache)}, "text": True}
        done = subprocess.run(command, capture_output=True, **options)
        return done.stdout, "Compiling" in done.stderr, len(list(cache.rglob("*.f_*.nbc")))

    assert [run(1), run(1), run(2)] == [("41\n", True, 1), ("41\n", False, 1), ("42\n", False, 2)]
