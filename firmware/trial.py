# Loads what `helihubot flash` has copied. It is sent to the raw REPL, never stored.
import gc
import sys

# In one piece: the heap splits differently at each start, and the server has lines to read.
_SPARE_BYTES = 4096


def fresh_import(folders: "list[str]") -> "list[str]":
    for name in list(sys.modules):  # boot.py may have imported the old ones.
        if name.startswith("perceptron"):
            del sys.modules[name]
    sys.path[:] = folders + [path for path in sys.path if "perceptron_store" not in path]
    gc.collect()
    __import__("perceptron")
    return sys.path


def try_model() -> str:
    import perceptron

    server = perceptron.server()
    bytearray(_SPARE_BYTES)
    return server.model.kernel
