"""What `perceptron.teacher(model)` gives. The learning itself is in `perceptron_lesson`."""

import gc
import sys
import time
from array import array
from hashlib import sha256

from helihubot.shared.perceptron_runs import forget_runs
from helihubot.shared.perceptron_window import UNTIL_DUE
from helihubot.shared.teaching.perceptron_teachable import ONE
from perceptron_lesson import LOOPS, Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

_REPLY_MS = 100  # Well within a laptop's patience.


class _Course:
    """What a flashed model has been shown. All its loads share one, so none undoes another's."""

    def __init__(self, model: "Any") -> None:
        self.loops = _native_loops() if model.kernel == "viper" else LOOPS
        self.start_from_saved(model.lesson_file)

    def start_from_saved(self, file: "Any") -> None:
        self.lesson: "Any" = None
        self.learning: "Iterator[None] | None" = None
        self.checksum = ""  # Empty while some rows are not learned.
        gc.collect()
        tables: "Any" = __import__(file.module)
        del sys.modules[file.module]
        rows, at = file.rows, 0
        for piece in tables.ROW_PIECES:
            rows[at : at + len(piece) // 2] = array("H", piece)
            at += len(piece) // 2
        tables.STATE = tables.STATE[:3] + (rows,) + tables.STATE[4:]
        tables.ROW_PIECES = None
        checksum = file.read(tables.STATE, tables.UNITS)
        self.lesson, self.checksum = Lesson(tables, self.loops), checksum

    def learn(self, file: "Any") -> "Iterator[None]":
        yield from self.lesson.learn()
        state = sha256()
        for table in self.lesson.saved():
            for at in range(0, len(table), 256):
                state.update(memoryview(table)[at : at + 256])
                yield
        self.checksum = file.checksum(state)


_courses: "dict[str, _Course]" = {}


class Teacher:
    def __init__(self, model: "Any") -> None:
        self._model, self._file = model, model.lesson_file
        self._label = -1  # Of the latest reading in the window.
        self._window = None if model.window is None else _OwnWindow(model)
        key = self._file.key
        self._course = _courses[key] = _courses.get(key) or _Course(model)

    def show(self, readings: "Sequence[float | None]", label: object) -> bool:
        """Keep labelled readings for `learn`. False if one is missing, or may be a glitch."""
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
        course = self._course
        if not course.lesson.ranges.accept(fixed, label):
            self.restart()
            return False
        course.learning, course.checksum = None, ""
        if self._window:
            fixed = self._window.push(fixed, label != self._label)
            self._label = label
        if fixed is not None:
            course.lesson.keep(fixed, label)
        return True

    def restart(self) -> None:
        """End a take: no window will hold readings from both before and after this."""
        self._label = -1

    def learn(self, ms: "int | None" = None) -> bool:
        """Learn from what was shown, for about `ms` at most. True once it has all been learned."""
        began, course = time.ticks_us(), self._course
        if not course.checksum:
            self.restart()
            # Should this be interrupted, the next call starts afresh.
            learning, course.learning = course.learning or course.learn(self._file), None
            for _ in learning:
                if ms is not None and time.ticks_diff(time.ticks_us(), began) >= 1000 * ms:
                    course.learning = learning
                    return False
        if self._model.checksum != course.checksum:
            self._file.adopt(course.lesson.state, course.checksum)
        return True

    def helped(self) -> bool:
        """After `learn`: False if the rows showed no gain, so that it answers as it was trained."""
        return bool(self._course.lesson.helped)

    def save(self) -> None:
        """Finish learning, and keep the result for every later `perceptron.load()`."""
        self.learn()
        self._file.write(self._course.lesson.saved(), self._course.checksum)

    def forget(self) -> None:
        """Return to the model that was flashed, now and after a reset."""
        self._file.remove()
        self._drop_unsaved()

    def _drop_unsaved(self) -> None:
        self._course.start_from_saved(self._file)
        self.restart()
        self.learn()

    def obey(self, order: bytes, parse: "Callable[[bytes], int]", fixed: "Any") -> str:
        """The reply to a line of the protocol, less its `!`. `parse` reads a row into `fixed`."""
        number, *readings = order.split(None, 1) or [b""]
        if readings and number.isdigit() and int(number) < len(self._model.labels):
            if not parse(readings[0]) and self._show(fixed, int(number)):
                return "!shown"
            self.restart()
            return "!refused"
        if order == b"helped":
            return "!yes" if self.helped() else "!no"
        if order == b"begin":
            self._drop_unsaved()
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
    """The loops in viper, if that loads and agrees with the plain ones."""
    try:
        native = __import__("perceptron_lesson_viper").LOOPS
        return native if _exercise(native) == _exercise(LOOPS) else LOOPS
    except Exception:  # Missing emitters, other architectures and full heaps all raise their own.
        return LOOPS


def _exercise(loops: "Any") -> "list[Any]":
    """Two sensors and a step unit, with readings and weights of both signs and past the limits."""
    pass_gates, fire_units, put_row, add_row, take_row, lead_of, update = loops
    gates = array("i", [2, 1, 10, 900, 20, 800, 400, 0, -85_000, 95_000, -70_000, 70_000, 0])
    units = array("i", [3, 4, 1, 1, -50, -2, -5, 1, -99])
    spreads, plan = (
        array("i", [90, 7, 1]),
        array("i", [3, 3, 0, 0] + [32800] * 3 + [300, 1024, 4000]),
    )
    x, sums, rows = array("i", [ONE, 0, 0, 0]), array("i", [0] * 3), array("H", [0] * 6)
    w, results = array("i", range(-550_000, 600_000, 100_000)), []
    for n, reading in enumerate(((3, 500), (-40, 7), (90_000, 2000), (-80_000, -30), (0, 380))):
        k = n % 3
        results.append(pass_gates(gates, array("i", reading), x))
        fire_units(units, x)
        put_row(x, spreads, rows, n & 1, 3)
        add_row(sums, rows, n & 1, 3, 2 - n)
        take_row(x, plan, rows, n & 1)
        results += [lead_of(w, x, plan, k), list(plan)]
        update(w, x, 4 * k, 4 * k + 4, 3001 * (n - 2), 560_000)
    return results + [sums, w]
