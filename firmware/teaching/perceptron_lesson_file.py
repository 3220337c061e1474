"""Puts a saved lesson into a teachable model as it loads.

Lessons take turns in two files, so a power cut spoils only the one that is being written. A file is
the flashed model's checksum, the taught one's, a rising number in eight digits, then the tables.
"""

import gc
from array import array
from binascii import hexlify
from hashlib import sha256

from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_runs import RECORD, RECORDS, RESTS_LOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_HEAD_BYTES = 40

_rows: "dict[str, array[int]]" = {}


class LessonFile:
    """It looks at the files anew each time, since another load of the model may have saved."""

    def __init__(self, model: "Any", facts: "Any") -> None:
        self.module = facts.__name__ + "_lesson"
        self._flashed: str = model.checksum
        # Beside the store, or beside the model's own files if they were copied by hand.
        root = facts.__file__.split("perceptron_store/")[0]
        root = root[: root.rfind("/") + 1] if "/" in root else root[: root.rfind("\\") + 1]
        self._stem = root + "perceptron_lesson_" + model.name
        self._model = model
        self._teacher: "Any" = None
        self._runs = [(start, start[:]) for name, _, start in model.buffers if name == "runs"]
        self.key = self._stem + self._flashed
        tables, bound = dict(facts.TABLES), model.bound
        if self.key not in _rows:
            gc.collect()  # The teacher's rows need one long gap, which a program may not leave.
            _rows[self.key] = array("H", range(tables["KEPT_VALUES"]))
        self.rows = _rows[self.key]
        self._live = gates, net, units = [bound["jobs_of_" + x] for x in ("gates", "net", "units")]
        state = gates, net, 4 * len(model.labels) + 2 * len(self.rows), units
        self.adopt(state, self.read(state, tables["TRAINED_UNITS"]))

    def teacher(self) -> "Any":
        self._teacher = self._teacher or __import__("perceptron_teacher").Teacher(self._model)
        return self._teacher

    def _files(self) -> "list[tuple[int, str, str]]":
        """The number, checksum and path of both, the newer last."""
        return sorted([self._check(self._stem + ".0"), self._check(self._stem + ".1")])

    def _check(self, path: str) -> "tuple[int, str, str]":
        """A file that is not whole, or of another model, stands for the flashed one."""
        try:
            with open(path, "rb") as file:
                head, state = file.read(_HEAD_BYTES).decode(), sha256()
                while data := file.read(256):
                    state.update(data)
            if head[:32] == self._flashed + self.checksum(state):
                return int(head[32:]), head[16:32], path
        except (OSError, ValueError):
            pass
        return 0, self._flashed, path

    def checksum(self, state: "Any") -> str:
        """Of the model whose tables `state` has hashed."""
        return self._flashed[:8] + hexlify(state.digest()[:4]).decode()

    def read(self, tables: "Sequence[Any]", trained_units: "array[int]") -> str:
        """Fill the tables from any saved lesson. Return their checksum. A number skips bytes."""
        number, checksum, path = self._files()[1]
        if number:
            with open(path, "rb") as file:
                file.read(_HEAD_BYTES)
                tables[-1][:] = trained_units  # Unless the file goes on.
                for table in tables:
                    if isinstance(table, int):
                        file.seek(table, 1)
                    else:
                        file.readinto(table)
        return checksum

    def adopt(self, tables: "Sequence[Any]", checksum: str) -> None:
        """Have the model answer by these ranges, weights and thresholds."""
        model, gates = self._model, tables[0]
        for live, table in zip(self._live, (gates, tables[1], tables[-1])):
            if live is not table:
                live[:] = table
        model.gates = [tuple(gates[at : at + 6]) for at in range(1, len(gates), 6)]
        model.checksum = checksum
        # With its range, a spare sensor gets the levels between which it may be frozen.
        for start, flashed in self._runs:
            for column, low, high, _, _, _ in model.gates:
                at = RECORDS + RECORD * column + RESTS_LOW
                levels = flashed[at : at + 2]
                spare = high == -low == MAX_FIXED
                start[at], start[at + 1] = levels if spare else sorted(levels)
                model.runs[at : at + 2] = start[at : at + 2]

    def write(self, tables: "Sequence[array[int]]", checksum: str) -> None:
        (_, _, path), (number, saved, _) = self._files()
        if checksum != saved:
            with open(path, "wb") as file:
                file.write(("%s%s%08d" % (self._flashed, checksum, number + 1)).encode())
                for table in tables:
                    file.write(table)
            if self._check(path) != (number + 1, checksum, path):
                raise OSError("the lesson was not saved: is the filesystem full?")

    def remove(self) -> None:
        """The older file goes first, or a power cut would bring it back."""
        import os

        for _, _, path in self._files():
            try:
                os.stat(path)
            except OSError:
                continue
            os.remove(path)
