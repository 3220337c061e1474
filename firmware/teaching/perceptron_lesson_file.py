"""Puts a saved lesson into a teachable model as it loads.

Lessons take turns in two files, so a power cut spoils only the one that is being written. A file is
the flashed model's checksum, the taught one's, a rising number in eight digits, then the tables.
"""

import gc
from array import array
from binascii import hexlify
from hashlib import sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_HEAD_BYTES = 40


class LessonFile:
    def __init__(self, model: "Any", facts: "Any") -> None:
        self.module = facts.__name__ + "_lesson"
        self.flashed: str = model.checksum
        # Beside the store, or beside the model's own files if they were copied by hand.
        root = facts.__file__.split("perceptron_store/")[0]
        root = root[: root.rfind("/") + 1] if "/" in root else root[: root.rfind("\\") + 1]
        stem = root + "perceptron_lesson_" + model.name
        self._paths = [stem + ".0", stem + ".1"]  # The newest whole one comes first.
        self._model = model
        self._teacher: "Any" = None
        gc.collect()  # The teacher's rows need one long gap, which a running program may not leave.
        self.rows = array("H", range(dict(facts.TABLES)["KEPT_VALUES"]))
        self._number, self.saved = 0, self.flashed
        for path in self._paths[:]:
            number, checksum = self._check(path)
            if number > self._number:
                self._number, self.saved = number, checksum
                if path != self._paths[0]:
                    self._paths.reverse()
        self.live = model.bound["jobs_of_gates"], model.bound["jobs_of_net"]
        self.read(self.live)
        self.adopt(self.live, self.saved)

    def teacher(self) -> "Any":
        """A model has only one, since it holds the rows that go with the model's weights."""
        self._teacher = self._teacher or __import__("perceptron_teacher").Teacher(self._model)
        return self._teacher

    def _check(self, path: str) -> "tuple[int, str]":
        """The file's number, which is 0 unless it is whole and of this model, and its checksum."""
        try:
            with open(path, "rb") as file:
                head, state = file.read(_HEAD_BYTES).decode(), sha256()
                while data := file.read(256):
                    state.update(data)
            if head[:32] == self.flashed + self.checksum(state):
                return int(head[32:]), head[16:32]
        except (OSError, ValueError):
            pass
        return 0, ""

    def checksum(self, state: "Any") -> str:
        """Of the model whose tables `state` has hashed."""
        return self.flashed[:8] + hexlify(state.digest()[:4]).decode()

    def read(self, tables: "Sequence[array[int]]") -> None:
        """Fill the tables from the saved lesson, if there is one."""
        if self._number:
            with open(self._paths[0], "rb") as file:
                file.read(_HEAD_BYTES)
                for table in tables:
                    file.readinto(table)

    def adopt(self, tables: "Sequence[array[int]]", checksum: str) -> None:
        """Have the model answer by these ranges and weights."""
        for live, table in zip(self.live, tables):
            if live is not table:
                live[:] = table
        gates = self.live[0]
        self._model.gates = [tuple(gates[at : at + 6]) for at in range(1, len(gates), 6)]
        self._model.checksum = checksum
        for name, _, start in self._model.buffers:
            if name == "runs":
                for runs in start, self._model.runs:
                    for column, low, *_ in self._model.gates:
                        at = 7 + 5 * column
                        runs[at], runs[at + 1] = sorted(runs[at : at + 2], reverse=low == -99999999)

    def write(self, tables: "Sequence[array[int]]", checksum: str) -> None:
        with open(self._paths[1], "wb") as file:
            file.write(("%s%s%08d" % (self.flashed, checksum, self._number + 1)).encode())
            for table in tables:
                file.write(table)
        if self._check(self._paths[1]) != (self._number + 1, checksum):
            raise OSError("the lesson was not saved: is the filesystem full?")
        self._paths.reverse()
        self._number += 1
        self.saved = checksum

    def remove(self) -> None:
        """The older file goes first, or a power cut would bring it back."""
        import os

        for path in reversed(self._paths):
            try:
                os.stat(path)
            except OSError:
                continue
            os.remove(path)
        self._number, self.saved = 0, self.flashed
