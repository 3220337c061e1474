"""The exported firmware files, running in a child process behind a loopback socket."""

import platform
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from helihubot.export.writing import export
from helihubot.model.model import Model

# Runs main.py on CPython, with the clock that MicroPython has built in.
_LAUNCHER = """
import runpy, sys, time
time.ticks_us = lambda: time.perf_counter_ns() // 1000 % 2**30
time.ticks_diff = lambda later, earlier: (later - earlier + 2**29) % 2**30 - 2**29
sys.path.insert(0, "")
runpy.run_path("main.py", run_name="__main__")
"""


class VirtualBoard(socketserver.ThreadingTCPServer):
    """Each client gets a firmware of its own. That ends with its input, and so outlives nobody."""

    daemon_threads = True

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
        self.boot().communicate()  # A runtime that cannot start fails now, not at the first client.
        super().__init__(("127.0.0.1", 0), _Cable)
        self.port = f"socket://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()
        self._folder.cleanup()

    def boot(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command,
            cwd=self._folder.name,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # The terminal's Ctrl-C is meant for us, not for the firmware.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


class _Cable(socketserver.StreamRequestHandler):
    """Windows cannot poll a pipe or hand a socket to a child, so two threads carry the bytes."""

    server: VirtualBoard
    disable_nagle_algorithm = True
    rbufsize = 0

    def handle(self) -> None:
        with self.server.boot() as firmware:
            threading.Thread(target=_carry, args=(self.rfile, firmware.stdin), daemon=True).start()
            _carry(firmware.stdout, self.wfile)


def _carry(source: Any, target: Any) -> None:
    with suppress(OSError, ValueError), target:
        shutil.copyfileobj(source, target)
