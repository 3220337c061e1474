"""Compiling plain Python functions with Numba: on first use, and once for each installation."""

import gc
import marshal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_lock = threading.Lock()


def compiled(
    function: Callable[Parameters, Result], **options: Any
) -> Callable[Parameters, Result]:
    """Decorate a function to run as machine code that releases the GIL. `options` are Numba's.

    It may call plain functions by their bare names, which are compiled into it, but no other
    decorated function. It is defined at module level, and Numba is imported at its first call.
    """
    machine_code = cache(lambda: _compile(function, options))

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        with _lock:
            run: Callable[Parameters, Result] = machine_code()
        return run(*arguments, **keywords)

    return call


def compiled_in_place(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`compiled` for a function that makes no arrays. Not counting references is 7 times faster."""
    return compiled(function, _nrt=False)


def compiled_sums(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`compiled_in_place`, but free to sum in any order, and so to multiply many floats at once."""
    return compiled(function, _nrt=False, fastmath={"reassoc"})


def argument_names(function: Callable[..., Any]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def written(source: str, scope: Mapping[str, Any]) -> Callable[..., Any]:
    """The one function that `source` defines, with `scope` as its globals."""
    defined: dict[str, Callable[..., Any]] = {}
    # Numba caches only what has a file and a module, so it is given these.
    exec(compile(source, __file__, "exec"), {**scope, "__name__": __name__}, defined)
    (function,) = defined.values()
    return function


def calling(function: Any, **callees: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of `function` that finds these `callees` under their names."""
    return FunctionType(function.__code__, function.__globals__ | callees)


@contextmanager
def loading_meanwhile() -> Iterator[None]:
    """For a command: load Numba in the background during the block, which may wait for a file."""
    import_module("numpy")  # Both threads need it, and its import is not safe to share.
    loader = threading.Thread(target=_load)
    loader.start()
    try:
        yield
    finally:
        loader.join()  # Listing the loaded libraries, as training does, deadlocks with loading one.


def _load() -> None:
    """Numba loads its compiler at the first call, even of cached code, so make one."""
    gc.disable()  # Loading makes many lasting objects, and searching them for garbage is slow.
    try:
        import numba

        with suppress(RuntimeError):  # No folder is writable, as `_compile` will say.
            numba.njit(_nothing, cache=True)()
    finally:
        gc.freeze()
        gc.enable()


def _nothing() -> None:
    pass


def _compile(function: Any, options: dict[str, Any]) -> Any:
    import numba

    _announce_compilation()
    callees = _callees(function)
    for callee in callees:
        _make_callable(callee)
    # Numba's cache notices edits to the function's own file only, so the others go into its name.
    files = sorted({callee.__code__.co_filename for callee in callees})
    # So does the code, which for a `written` function is in no file. Format 2 repeats exactly.
    codes = sorted(marshal.dumps(x.__code__, 2) for x in (function, *callees))
    digest = zlib.crc32(b"".join([*(Path(file).read_bytes() for file in files), *codes]))
    function.__qualname__ += f"_{digest:08x}"
    machine_code = numba.njit(function, nogil=True, error_model="numpy", **options)
    try:
        machine_code.enable_caching()
    except RuntimeError:
        print("No folder for compiled code is writable: set NUMBA_CACHE_DIR.", file=sys.stderr)
    return machine_code


def _callees(function: FunctionType) -> set[FunctionType]:
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    direct = {found for found in named if isinstance(found, FunctionType)}
    return direct.union(*map(_callees, direct - {function}))


@cache
def _make_callable(function: FunctionType) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", forceinline=True)(function)


@cache
def _announce_compilation() -> None:
    """A note beside the compiled code, if newer than this installation, shows that it was said."""
    import numba

    with suppress(RuntimeError, OSError):  # Where nothing is writable, it is said every time.
        note = Path(numba.njit(_nothing, cache=True).stats.cache_path, "compiling-announced")
        if note.exists() and note.stat().st_mtime >= Path(__file__).stat().st_mtime:
            return
        note.touch()
    print("Compiling for this computer; this happens once...", file=sys.stderr)
