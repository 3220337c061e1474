"""Calling the functions of firmware/install on a board, through noise and resets.

Each call is checked both ways, and may be made twice without harm. So after a fault only that call
is repeated, and a flash gets on even where a watchdog resets the board every few seconds.
"""

import ast
import re
from collections.abc import Callable
from typing import Any, TypeVar

from helihubot.board.ports import Disconnected, Port
from helihubot.board.repl import Garbled, RemoteError, Repl
from helihubot.export.sources import FIRMWARE

_T = TypeVar("_T")

_ATTEMPTS = 5
_SENDINGS = 4
_CALL_S = 5.0  # A reset can be silent, and then costs this wait.
_TRIAL_S = 30.0  # A board may have to compile the model.
_REPLUG_S = 10.0
_MODULUS = 1073741789  # As in firmware/install/checked_calls.py.
_REPLY = re.compile("\x06([^\x06]*) ([0-9]+)\x06")


def firmware_source(name: str) -> str:
    return (FIRMWARE / "install" / name).read_text(encoding="utf-8")


def _compact(name: str) -> str:
    """Without the comments and annotations, which only take time on the wire."""
    module = ast.parse(firmware_source(name))
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(module).replace("    ", " ")


def _check_of(data: bytes) -> int:
    return int.from_bytes(data, "big") % _MODULUS


class Caller:
    """Stops the board's program at the first call. What a call raises comes as `RemoteError`."""

    def __init__(self, port: Port, notify: Callable[[str], None]) -> None:
        self._port, self._notify = port, notify
        self._repl: Repl | None = None
        self._loaded: str | None = None
        self.was_reset = False  # Or the link lost bytes, which can look the same.

    def call(self, helper: str, function: str, *arguments: object) -> Any:
        """Soft-resets the board first, unless the call before was to the same `helper`."""
        call = f"{function}({','.join(map(repr, arguments))})".encode()
        return self.persist(lambda repl: self._ask(repl, helper, call))

    def persist(self, action: Callable[[Repl], _T]) -> _T:
        """Start `action` again at a new prompt whenever the link fails or the board resets."""
        attempt = 1
        while True:
            try:
                self._repl = self._repl or Repl(self._port, self._notify, hurried=attempt > 1)
                return action(self._repl)
            except (Garbled, Disconnected) as fault:
                self._repl = self._loaded = None
                gone = isinstance(fault, Disconnected) and not self._port.reopen(_REPLUG_S)
                if gone or attempt == _ATTEMPTS:
                    raise
            attempt += 1
            if not self.was_reset:
                self.was_reset = True
                self._notify(
                    "The board reset, or the link lost bytes. Carrying on. Mind that each reset, "
                    "such as a watchdog's, starts the board's program."
                )

    def _ask(self, repl: Repl, helper: str, call: bytes) -> Any:
        if self._loaded != helper:
            self._loaded = None
            repl.soft_reset()
            code = f"{_compact('checked_calls.py')}\n{_compact(helper)}".encode()
            whole = f"int.from_bytes(c,'big')%{_MODULUS}=={_check_of(code)}"
            _deliver(repl, f"(lambda c:exec(c if {whole} else '?'))({code!r})", _CALL_S)
            self._loaded = helper
        check = _check_of(call)
        timeout_s = _TRIAL_S if helper == "trial.py" else _CALL_S
        output = _deliver(repl, f"answer({call!r},{check})", timeout_s)
        for reply, reply_check in _REPLY.findall(output):
            if int(reply_check) == _check_of(reply.encode()) ^ check:
                result, exception = ast.literal_eval(reply)
                if exception:
                    raise RemoteError(exception)
                return result
        raise Garbled("the board's answer arrived damaged. Check the cable, and try again.")


def _deliver(repl: Repl, code: str, timeout_s: float) -> str:
    """Run code that checks itself, and so raises only if it is damaged or memory is short."""
    for _ in range(_SENDINGS):
        try:
            return repl.run(code, timeout_s)
        except RemoteError as error:
            if error.cause.startswith("MemoryError"):
                raise
    raise Garbled(
        "could not write to the board: what was sent arrived damaged, time after time. "
        "Check the cable, switch the motors off, and try again."
    )
