"""The exported firmware files, running in a child process behind a loopback socket."""

import platform
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from helihubot.errors import BoardError
from helihubot.export.writing import export
from helihubot.model.model import Model

_POLL_SECONDS = 0.05
_CHUNK_BYTES = 65536
# Runs main.py on CPython, with the clock that MicroPython has built in.
_LAUNCHER = """
import runpy, sys, time
time.ticks_us = lambda: time.perf_counter_ns() // 1000 % 2**30
time.ticks_diff = lambda later, earlier: (later - earlier + 2**29) % 2**30 - 2**29
sys.path.insert(0, "")
runpy.run_path("main.py", run_name="__main__")
"""


class VirtualBoard(socketserver.TCPServer):
    """Serves one client after another. Each finds the board freshly reset.

    The firmware ends with its input, so it outlives no parent, even one that is killed.
    """

    def __init__(self, model: Model) -> None:
        if micropython := shutil.which("micropython"):
            self.runtime = f"MicroPython ({micropython})"
            # Its default heap has no room to compile the largest models.
            self._command = [str(Path(micropython).absolute()), "-X", "heapsize=16M", "main.py"]
        else:
            self.runtime = f"CPython {platform.python_version()} (no micropython on the PATH)"
            self._command = [sys.executable, "-I", "-S", "-c", _LAUNCHER]
        self._folder = tempfile.TemporaryDirectory(prefix="helihubot-", ignore_cleanup_errors=True)
        export(model, self._folder.name)
        super().__init__(("127.0.0.1", 0), self._run_firmware)  # type: ignore[arg-type]
        self.port = f"socket://127.0.0.1:{self.server_address[1]}"
        self.stopped = threading.Event()
        self._failure: BaseException | None = None

    def __enter__(self) -> "VirtualBoard":
        threading.Thread(target=self.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopped.set()
        self.shutdown()
        self.server_close()
        self._folder.cleanup()
        if self._failure:
            raise BoardError(
                f"the virtual board could not run {self._command[0]}: {self._failure}. "
                "Mend it, or take it off the PATH."
            )

    def handle_error(self, *_: object) -> None:
        if not isinstance(error := sys.exc_info()[1], ConnectionError):
            self._failure = error
            self.stopped.set()

    def _run_firmware(self, client: socket.socket, *_: object) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with subprocess.Popen(
            self._command,
            cwd=self._folder.name,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # The terminal's Ctrl-C is meant for us, not for the firmware.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        ) as firmware:
            feeding = threading.Thread(target=_feed, args=(client, firmware.stdin), daemon=True)
            relaying = threading.Thread(target=_relay, args=(firmware.stdout, client), daemon=True)
            feeding.start()
            relaying.start()
            while relaying.is_alive() and not self.stopped.is_set():
                relaying.join(_POLL_SECONDS)
            firmware.kill()
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            feeding.join(1)  # Shutting down may leave a `recv` waiting on Windows; closing ends it.
            relaying.join(1)


# Windows cannot poll a pipe or hand a socket to a child, so two threads carry the bytes.
def _feed(client: socket.socket, stdin: IO[bytes]) -> None:
    with suppress(OSError, ValueError), stdin:
        while data := client.recv(_CHUNK_BYTES):
            stdin.write(data)


def _relay(stdout: IO[bytes], client: socket.socket) -> None:
    with suppress(OSError, ValueError):
        while data := stdout.read(_CHUNK_BYTES):
            client.sendall(data)
