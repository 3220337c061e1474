# The board's half of `helihubot flash`. It is sent to the raw REPL for each flash, never stored.
# A call whose reply is lost is made again, so each must be safe to repeat.
# It must load on the firmware that `survey` then refuses, too.
import binascii
import gc
import os
import sys

try:
    from io import BytesIO

    from deflate import ZLIB, DeflateIO

    inflates = True
except ImportError:
    inflates = False

_FOLDER = 0x4000
_NEEDS = ("json", "select", "sys.stdin.buffer")


def works(code: str) -> bool:
    try:
        exec(code, {})
        return True
    except Exception:
        return False


def root() -> "str | None":
    try:
        return os.getcwd() if os.statvfs(os.getcwd())[2] else None
    except Exception:
        return None


def survey() -> "tuple[object, ...]":
    gc.collect()
    heap_bytes = gc.mem_free()
    return (
        sys.implementation.name,
        tuple(sys.implementation.version)[:3],
        sys.platform,
        [name for name in _NEEDS if not works("import %s;%s" % (name.split(".")[0], name))],
        root(),
        sys.path,
        getattr(sys.implementation, "_mpy", 0),
        works("@micropython.viper\ndef _(): pass"),
        heap_bytes,
        inflates,
    )


def is_folder(path: str) -> "bool | None":
    try:
        return bool(os.stat(path)[0] & _FOLDER)
    except OSError:
        return None


def names(folder: str) -> "list[str]":
    return os.listdir(folder) if is_folder(folder) else []


def make_folder(path: str) -> None:
    if not is_folder(path):
        os.mkdir(path)


def free_bytes() -> int:
    sizes = os.statvfs(os.getcwd())
    return sizes[0] * sizes[3]


def remove(path: str) -> None:
    if is_folder(path):
        for name in os.listdir(path):
            remove(path + "/" + name)
        os.rmdir(path)
    elif is_folder(path) is not None:
        os.remove(path)


def rename(old: str, new: str) -> None:
    if is_folder(old) is not None:
        os.rename(old, new)


def read(path: str, start: int, count: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(start)
        return binascii.b2a_base64(file.read(count))


def write(path: str, start: int, encoded: bytes) -> bool:
    # Closed each time, so that a flash that is cut off leaves no file open.
    data = binascii.a2b_base64(encoded)
    if inflates:
        data = DeflateIO(BytesIO(data), ZLIB).read()
    with open(path, "r+b" if start else "wb") as file:
        file.seek(start)
        return bool(file.write(data) == len(data))


def digest(path: str) -> "str | None":
    if is_folder(path) is not False:
        return None
    try:
        from hashlib import sha256
    except ImportError:
        return ""
    state = sha256()
    with open(path, "rb") as file:
        while True:
            data = file.read(256)
            if not data:
                return binascii.hexlify(state.digest()[:8]).decode()
            state.update(data)
