"""Tells why an answer or a model is missing, afterwards, so that nothing else pays for it."""

import sys
from array import array

from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING
from helihubot.shared.perceptron_net import UNKNOWN, decide
from helihubot.shared.perceptron_novelty import most_off, off_words
from helihubot.shared.perceptron_runs import FROZEN, NONE
from helihubot.shared.perceptron_window import OLDEST, SENSORS, SIZE, UNTIL_CLEAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from perceptron import Model


class Explainer:
    """`why` gives the reason, and leaves the sensor at fault in `sensor` and its `index`."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._knows_strangers = "novelty" in model.stages or "detector" in model.stages
        self._largest = [MAX_FIXED / 10**places for places in model.places]
        self._smallest = [-largest for largest in self._largest]
        self.sensor: "str | None" = None
        self.index = NONE
        # A refused reading is the reason until it has left the window. `_at` is its place there.
        self._reason: "str | None" = None
        self._culprit = self._at = NONE

    def why(self, answer: object, readings: "Sequence[Any]") -> "str | None":
        """For what `classify(readings)` has just answered. None if that needs no reason."""
        model, reason = self._model, None
        self.index = NONE
        if answer == model.answers[model.refusal]:
            reason = self._refused(readings) if model.window is None else self._spoiled(readings)
            if reason:
                self.index = self._culprit
            elif self._knows_strangers and decide(model.scores, model.min_margin) != UNKNOWN:
                reason = "unfamiliar"
            else:
                reason = "too close"
        self.sensor = None if self.index < 0 else model.sensors[self.index]
        return reason

    def most_off(self) -> "str | None":
        """After an anomaly that was "unfamiliar", such as "spread(az) is high". It allocates."""
        model = self._model
        if not model.watched:
            return None
        values = model.bound.get("values", model.encoded)
        table = array("i", model.bound["jobs_of_novelty"])  # Viper keeps it as bytes.
        return off_words(model.watched, most_off(table, values))

    def _spoiled(self, readings: "Sequence[Any]") -> "str | None":
        window: "Any" = self._model.window
        if not window[UNTIL_CLEAN]:
            return None
        at = (window[OLDEST] // window[SENSORS] + window[UNTIL_CLEAN]) % window[SIZE]
        if window[UNTIL_CLEAN] == window[SIZE]:
            self._reason, self._at = self._refused(readings), at
        elif at != self._at:
            self._reason, self._culprit = "refused earlier", NONE
        return self._reason

    def _refused(self, readings: "Sequence[Any]") -> "str | None":
        model = self._model
        if model.kernel != "viper":  # Straight-line bytecode keeps its integers to itself.
            model.encoder(readings)
        if model.encoded[0] == NO_READING:
            return self._void(readings)
        self._culprit = model.outside(model.encoded)
        if self._culprit >= 0:
            return "out of range"
        self._culprit = model.runs[FROZEN] if model.runs else NONE
        if self._culprit == NONE:
            return None
        self._culprit = max(self._culprit, NONE)  # All of them together have no index.
        return "frozen"

    def _void(self, readings: "Sequence[Any]") -> str:
        """One reading that fixed point cannot hold voids them all."""
        try:
            for j in range(len(readings)):
                self._culprit, reading = j, readings[j]
                if reading is None or reading != reading:
                    return "missing"
                if not self._smallest[j] <= reading <= self._largest[j]:
                    return "out of range"
        except MemoryError:  # Taking a float out of an array allocates, and the heap is locked.
            pass
        self._culprit = NONE
        return "missing"


def why_missing(name: str, imported: "Any") -> str:
    import os

    found = set()
    for folder in sys.path:
        try:
            modules = [file.rpartition(".")[0] for file in os.listdir(folder or os.getcwd())]
        except OSError:
            continue
        for module in modules:
            if module.startswith("perceptron_") and module.endswith("_model"):
                found.add(module[len("perceptron_") : -len("_model")])
    others = [repr(other) for other in sorted(found - {""})]
    try:  # A flash without a model leaves a module that refuses to be imported.
        imported("perceptron_model", False)
        others.append("one without a name")
    except ImportError:
        pass
    wanted = " named %r" % name if name else " without a name" * bool(others)
    held = ", which has " + ", ".join(others) if others else ""
    option = " --name %s" % name if name else ""
    return "no model%s on this board%s: run `helihubot flash MODEL%s`" % (wanted, held, option)
