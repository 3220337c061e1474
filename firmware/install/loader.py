# Installed as perceptron.py by `helihubot flash`. It hands over to the newest whole installation.
import gc
import sys

_STORE = "/perceptron_store"

# Without a path, built-in modules are not first sought in every folder.
_path, sys.path[:] = sys.path[:], []
try:
    import array
    import os
finally:
    sys.path[:] = _path
sys.modules["array"] = array

# A flash ends by creating an empty file named use_NUMBER_FOLDER_FOLDER. The highest number counts.
for _name in max(name for name in os.listdir(_STORE) if name.startswith("use_")).split("_")[2:]:
    sys.path.insert(0, _STORE + "/" + _name)

del sys.modules["perceptron"]
# What is loaded amid garbage splits the free heap for good, so a small heap collects often.
gc.collect()
_threshold = getattr(gc, "threshold", lambda *_: 0)
_before = _threshold()
_threshold(gc.mem_free() // 8)
try:
    globals().update(__import__("perceptron").__dict__)
finally:
    _threshold(_before)
