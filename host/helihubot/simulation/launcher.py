"""Runs main.py of the current folder on CPython, with what MicroPython has built in."""

import runpy
import sys
import time

_TICKS_PERIOD = 2**30


def _ticks_us() -> int:
    return time.perf_counter_ns() // 1000 % _TICKS_PERIOD


def _ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2


if __name__ == "__main__":
    vars(time).update(ticks_us=_ticks_us, ticks_diff=_ticks_diff)
    sys.path.insert(0, "")
    runpy.run_path("main.py", run_name="__main__")
