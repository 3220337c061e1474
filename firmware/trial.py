# Loads what `helihubot flash` has copied. It is sent to the raw REPL, never stored.
import gc
import sys

_SPARE_BYTES = 4096  # For the lines that the server will read.


def fresh_import(folders: "list[str]") -> "list[str]":
    for name in list(sys.modules):  # boot.py may have imported the old ones.
        if name.startswith("perceptron"):
            del sys.modules[name]
    sys.path[:] = folders + [path for path in sys.path if "perceptron_store" not in path]
    __import__("perceptron")
    return sys.path


def try_model() -> str:
    import perceptron

    server = perceptron.server()
    gc.collect()
    if gc.mem_free() < _SPARE_BYTES:
        raise MemoryError
    return server.model.kernel
