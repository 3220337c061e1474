"""Whether a board can hold the perceptron module, found out before anything is written to it."""

from typing import NamedTuple

from helihubot.board.flash.bundle import Target
from helihubot.board.flash.calls import Caller
from helihubot.board.repl import RemoteError, Repl
from helihubot.errors import BoardError

OLDEST_MICROPYTHON = (1, 20)  # Before it, a module has no `__dict__`.
# With less free heap, the module cannot serve even the smallest model as bytecode.
LEAST_HEAP_BYTES = 22 * 1024
EXPORTS = (
    "`helihubot export MODEL -o DIR --standalone` writes the model as one Python file that needs "
    "no module, and `--c` writes it as C."
)
_PROBES = 4


class Survey(NamedTuple):
    """What firmware/install/installer.py finds."""

    implementation: str
    version: tuple[int, ...]
    platform: str
    lacks: list[str]
    root: str | None  # Where the board looks for main.py. None without a filesystem.
    search_path: list[str]
    mpy: int
    compiles_viper: bool
    free_heap_bytes: int
    inflates: bool

    @property
    def target(self) -> Target:
        # An ESP8266 has room for some 500 bytes of native code, whatever its heap.
        room = 0 if self.platform == "esp8266" else self.free_heap_bytes - LEAST_HEAP_BYTES
        return Target(self.mpy, self.compiles_viper, room)


def survey(caller: Caller) -> Survey:
    """Raises, and names what works there, unless the board suits the module."""
    try:
        caller.persist(_probe)
        found = Survey(*caller.call("installer.py", "survey"))
        if not (fault := _fault(found)):
            return found
    except RemoteError as error:
        fault = f"this board's MicroPython is too small for the perceptron module ({error.cause})."
    caller.persist(Repl.leave)
    raise BoardError(f"{fault} Nothing was written. {EXPORTS}")


def _probe(repl: Repl) -> None:
    """Raises where checked calls cannot run. It is short, since such boards drop long input."""
    for sending in range(1, _PROBES + 1):
        try:
            repl.run("import binascii;2**99", timeout_s=5)
            return
        except RemoteError:
            if sending == _PROBES:
                raise


def _fault(board: Survey) -> str | None:
    if board.implementation == "circuitpython":
        return "this board runs CircuitPython, and the perceptron module needs MicroPython."
    if board.version < OLDEST_MICROPYTHON:
        has, needs = (".".join(map(str, x)) for x in (board.version, OLDEST_MICROPYTHON))
        return (
            f"this board has MicroPython {has}, and the perceptron module needs "
            f"{needs} or newer: update it from micropython.org/download."
        )
    if board.lacks:
        return (
            "this board's MicroPython is too small for the perceptron module: it lacks "
            f"{' and '.join(board.lacks)}."
        )
    if board.root is None:
        return "this board has no filesystem, so a model must be built into its firmware."
    if board.free_heap_bytes < LEAST_HEAP_BYTES:
        return (
            f"this board has {board.free_heap_bytes // 1024} KB of memory free after boot.py, and "
            f"the perceptron module needs over {LEAST_HEAP_BYTES // 1024} KB with any model."
        )
    return None
