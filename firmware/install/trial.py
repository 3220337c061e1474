# Loads what `helihubot flash` has copied. It is sent to the raw REPL, never stored.
import gc
import sys

# In one piece: the heap splits differently at each start, and the server has lines to read.
_SPARE_BYTES, _SPARE_A_SENSOR, _MOST_SPARE = 1280, 32, 3072
_heap_before = 0


def fresh_import(folders: "list[str]") -> "list[str]":
    global _heap_before
    for name in list(sys.modules):  # boot.py may have imported the old ones.
        if name.startswith("perceptron"):
            del sys.modules[name]
    sys.path[:] = folders + [path for path in sys.path if "perceptron_store" not in path]
    gc.collect()
    _heap_before = gc.mem_alloc()
    threshold = getattr(gc, "threshold", lambda *_: 0)
    before = threshold()
    threshold(gc.mem_free() // 8)  # As loader.py does.
    __import__("perceptron")
    threshold(before)
    return sys.path


def try_models(folders: "list[str]", names: "list[str]") -> "tuple[list[str], int]":
    """Their kernels, and the bytes of heap that the module and all of them take together."""
    fresh_import(folders)
    import perceptron

    models = [perceptron.load(name) for name in names]
    gc.collect()
    heap_bytes = gc.mem_alloc() - _heap_before
    held: "list[object]" = [perceptron.teacher(model) for model in models if model.lesson_file]
    held.append(server := perceptron.server(models[-1]))
    # What the server loads once a laptop talks to it.
    responder = server._responder
    responder.answer(bytearray(b"hello\n"))
    responder.imported("perceptron_poller")
    bytearray(min(_SPARE_BYTES + _SPARE_A_SENSOR * len(models[-1].sensors), _MOST_SPARE))
    return [model.kernel for model in models], heap_bytes
