"""What `perceptron.teacher(model)` gives. The learning itself is in `perceptron_lesson`."""

import gc
import sys
import time
from array import array
from hashlib import sha256

import perceptron_lesson_loops as loops
import perceptron_teachable as inputs
from helihubot.shared.perceptron_runs import forget_runs
from helihubot.shared.perceptron_window import UNTIL_DUE
from perceptron_lesson import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

_REPLY_MS = 100  # Well within a laptop's patience.


class Teacher:
    def __init__(self, model: "Any") -> None:
        self._model, self._file = model, model.lesson_file
        self._native = _native_loops() if model.kernel == "viper" else None
        self._label = -1  # Of the latest reading in the window.
        self._window = None if model.window is None else _OwnWindow(model)
        self._start_from_saved()

    def _start_from_saved(self) -> None:
        self._lesson: "Any" = None
        self._learning: "Iterator[None] | None" = None
        self._unlearned = False
        gc.collect()
        tables: "Any" = __import__(self._file.module)
        del sys.modules[self._file.module]
        rows, at = self._file.rows, 0
        for piece in tables.ROW_PIECES:
            rows[at : at + len(piece) // 2] = array("H", piece)
            at += len(piece) // 2
        tables.STATE += (rows,)
        tables.ROW_PIECES = None
        self._file.read(tables.STATE)
        self._file.adopt(tables.STATE, self._file.saved)
        self._lesson = Lesson(tables, self._native or inputs, self._native or loops)
        self.restart()

    def show(self, readings: "Sequence[float | None]", label: object) -> bool:
        """Keep labelled readings for `learn`. False if one is missing or past a stated range."""
        model = self._model
        try:
            number = model.labels.index(str(label))
        except ValueError:
            raise ValueError(
                "the model has no class %r, only %s" % (label, ", ".join(model.labels))
            )
        model.encoder(readings)
        return self._show(model.encoded, number)

    def _show(self, fixed: "Any", label: int) -> bool:
        if not self._lesson.accept(fixed):
            self.restart()
            return False
        self._learning, self._unlearned = None, True
        if self._window:
            fixed = self._window.push(fixed, label != self._label)
            self._label = label
        if fixed is not None:
            self._lesson.keep(fixed, label)
        return True

    def restart(self) -> None:
        """End a take: no window will hold readings from both before and after this."""
        self._label = -1

    def learn(self, ms: "int | None" = None) -> bool:
        """Learn from what was shown, for about `ms` at most. True once it has all been learned."""
        began = time.ticks_us()
        if self._unlearned:
            # Should this be interrupted, the next call starts afresh.
            learning, self._learning = self._learning or self._learn(), None
            for _ in learning:
                if ms is not None and time.ticks_diff(time.ticks_us(), began) >= 1000 * ms:
                    self._learning = learning
                    return False
        return True

    def _learn(self) -> "Iterator[None]":
        self.restart()
        yield from self._lesson.learn()
        state = sha256()
        for table in self._lesson.state:
            for at in range(0, len(table), 256):
                state.update(memoryview(table)[at : at + 256])
                yield
        self._file.adopt(self._lesson.state, self._file.checksum(state))
        self._unlearned = False

    def save(self) -> None:
        """Finish learning, and keep the result for every later `perceptron.load()`."""
        self.learn()
        if self._model.checksum != self._file.saved:
            self._file.write(self._lesson.state, self._model.checksum)

    def forget(self) -> None:
        """Return to the model that was flashed, now and after a reset."""
        self._file.remove()
        self._start_from_saved()

    def obey(self, order: bytes, parse: "Callable[[bytes], int]", fixed: "Any") -> str:
        """The reply to a line of the protocol, less its `!`. `parse` reads a row into `fixed`."""
        number, *readings = order.split(None, 1) or [b""]
        if readings and number.isdigit() and int(number) < len(self._model.labels):
            if not parse(readings[0]) and self._show(fixed, int(number)):
                return "!shown"
            self.restart()
            return "!refused"
        if order == b"begin":
            if self._unlearned or not self._lesson or self._model.checksum != self._file.saved:
                self._start_from_saved()
        elif order == b"restart":
            self.restart()
        elif order == b"forget":
            self.forget()
        elif order != b"learn":
            return "error: no such order or class"
        elif self.learn(_REPLY_MS):
            self.save()
        else:
            return "!learning"
        return "!done %s" % self._model.checksum


class _OwnWindow:
    """Borrows the model's program, and leaves the model's own window as it was."""

    def __init__(self, model: "Any") -> None:
        self._model = model
        self._own = {name: model.bound[name][:] for name, _, _ in model.buffers}
        self._spare = {name: buffer[:] for name, buffer in self._own.items()}

    def push(self, fixed: "Any", starts_take: bool) -> "Any":
        """The window's values if they are due, else None."""
        model = self._model
        for column, _, _, least, most, _ in model.gates:  # Its ranges widen only once it learns.
            fixed[column] = min(max(fixed[column], least), most)
        for name, own in self._own.items():
            self._spare[name][:] = model.bound[name]
            model.bound[name][:] = own
        try:
            if starts_take:
                model.restart()
            if model.runs:  # Clamped readings may look frozen.
                forget_runs(model.runs)
            due = model.window[UNTIL_DUE] == 1
            model.classify_fixed(fixed)
        finally:
            for name, own in self._own.items():
                own[:] = model.bound[name]
                model.bound[name][:] = self._spare[name]
        return self._own["values"] if due else None


def _native_loops() -> "Any":
    """`inputs` and `loops` in viper, if that loads and agrees with the plain functions."""
    try:
        native = __import__("perceptron_lesson_viper")
        for name in dir(loops):
            if name.isupper():
                setattr(native, name, getattr(loops, name))
        return native if _exercise(native, native) == _exercise(inputs, loops) else None
    except Exception:  # Missing emitters, other architectures and full heaps all raise their own.
        return None


def _exercise(inputs: "Any", loops: "Any") -> "list[Any]":
    """Two sensors and a step unit, with readings and weights of both signs and past the limits."""
    gates = array(
        "i", [2, 1, 10, 900, 20, 800, 400, 0, -loops.MAX_FIXED, loops.MAX_FIXED, -9, 9, 0]
    )
    reaches, spreads = array("i", [0, 600, 0, 70_000]), array("i", [90, 7, 1])
    units, plan = (
        array("i", [3, 4, 1, 1, -50, -2, -5, 1, -99]),
        array("i", [3, 3, 0, 0] + [32800] * 3),
    )
    x, sums, rows = array("i", [loops.ONE, 0, 0, 0]), array("i", [0] * 3), array("H", [0] * 6)
    w, results = array("i", range(-550_000, 600_000, 100_000)), []
    for n, reading in enumerate(((3, 500), (-40, 7), (90_000, 2000), (-80_000, -30), (0, 380))):
        fixed, k = array("i", reading), n % 3
        results += [inputs.pass_gates(gates, fixed, x), loops.widen(gates, reaches, fixed)]
        inputs.pass_gates(gates, fixed, x)
        inputs.fire_units(units, x)
        loops.put_row(x, spreads, rows, n & 1, 3)
        loops.add_row(sums, rows, n & 1, 3, 2 - n)
        results += [loops.lead_of(w, x, plan, rows, n & 1, k), list(plan)]
        loops.update(w, x, 4 * k, 4 * k + 4, 3001 * (n - 2), 560_000)
    return results + [gates, sums, w]
