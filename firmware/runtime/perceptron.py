"""Classify sensor readings with a model that was trained by helihubot.

    model = perceptron.load()
    label = model.classify([0.438, 0.498, 3.625, 3.645])

The net input and the step are in `perceptron_model_looped`. All but the model is imported on first
use, to spare the heap, and none of it imports this module in turn.
"""

import array
import gc
import sys

from helihubot.shared.perceptron_fixed import encode
from helihubot.shared.perceptron_net import confidence_in, decide, first_outside
from helihubot.shared.perceptron_window import SIZE, UNTIL_CLEAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from perceptron_logger import Logger
    from perceptron_report import Reporter
    from perceptron_server import Server
    from perceptron_steady import Debouncer, Pacer
    from perceptron_teacher import Teacher
    from perceptron_why import Explainer

    Fixed = array.array[int]
    Kernel = Callable[[Fixed], int]

# Or each import of it would first look for a file of that name, in every folder of the path.
sys.modules["array"] = array

# Straight-line bytecode is a luxury: with less free heap, the server and the robot need it more.
_ROOMY_BYTES = 48 * 1024
# These copy native code to a RAM that only a reset frees, so each module of it is imported once.
_NATIVE_STAYS = sys.platform.startswith("esp")


class _Pending:
    def __repr__(self) -> str:
        return "PENDING"

    def __bool__(self) -> bool:
        return False


# The answer of `classify` while a window is filling, and between its hops.
PENDING = _Pending()


class NoModel(Exception):
    """No model of that name has been flashed."""


class Model:
    """`classify_fixed(fixed)` gives an index into `labels`, -1 for unknown or -2 for pending.

    `score(fixed)` does the same, and leaves each neuron's net input in `scores`. A quicker form of
    the model's program replaces these, `classify`, `index_of` and `encoder`.
    """

    name = ""
    sensors: "tuple[str, ...]"
    labels: "tuple[str, ...]"
    outputs: "tuple[tuple[int, int, int], ...]"  # Each number's places, least and most.
    checksum: str
    stages: "tuple[str, ...]"
    rate_hz: "Any"
    places: "tuple[int, ...]"
    unused: bytes
    watched: "tuple[str, ...]"  # The names of an anomaly model's inputs.
    refusal: int
    min_margin: int
    calibration: "tuple[int, ...]"
    gates: "Any"
    answers: "Any" = (PENDING, None)
    kernel = "bytecode"
    lesson_file: "Any" = None  # Of a teachable model.
    scales: "list[tuple[int, int, int]]"
    encoded: "Fixed"
    encoder: "Callable[[Any], object]"
    buffers: "Any"
    bound: "dict[str, Any]"  # All that a form of the model's program works on.
    scores: "Fixed"
    window: "Fixed | None"
    runs: "Fixed | None"
    classify_fixed: "Kernel"
    score: "Kernel"

    def encode(self, readings: "Sequence[float | None]") -> "Fixed":
        """The readings in fixed point, in a new array for `classify_fixed`."""
        self.encoder(readings)
        return self.encoded[:]

    def classify(self, readings: "Sequence[float | None]") -> "Any":
        """The label for one reading of each sensor, None for unknown, or PENDING."""
        self.encoder(readings)
        return self.answers[self.classify_fixed(self.encoded)]

    def estimate(self, readings: "Sequence[float | None]") -> "Any":
        """A number, or a tuple of several; None for unknown, or PENDING. `load` puts it here."""
        raise ValueError("this model gives labels: call classify, or train it with --estimate")

    def index_of(self, readings: "Sequence[float | None]") -> int:
        """As `score`, for readings, which it leaves in `encoded` in fixed point."""
        self.encoder(readings)
        return self.score(self.encoded)

    def confidence(self) -> int:
        """The chance in percent that the latest label is right. 0 before one, and for unknown."""
        if not self.calibration:
            raise ValueError("this model has no confidence: train a classifier, without --textbook")
        z = self.scores
        label = decide(z, self.min_margin)
        if self.answers[label] is None or (self.window and self.window[UNTIL_CLEAN]):
            return 0
        for net_input in z:
            if net_input:  # Refused readings leave zeros.
                return confidence_in(label, z, self.calibration)
        return 0

    def outside(self, fixed: "Fixed") -> int:
        """The index of the first sensor whose reading is out of range, or -1."""
        return first_outside(fixed, self.gates)

    def restart(self) -> None:
        """Forget the readings in the window, if there is one."""
        for name, _, start in self.buffers:
            buffer = self.bound[name]
            for j in range(len(start)):
                buffer[j] = start[j]

    def encode_carefully(self, readings: "Sequence[float | None]") -> None:
        fixed = self.encoded
        try:
            if len(readings) == len(fixed):
                encode(readings, self.scales, fixed)
                return
        except TypeError:
            raise TypeError("expected a list of %d numbers, got %r" % (len(fixed), readings))
        names = ", ".join(self.sensors)
        raise ValueError("expected %d readings (%s), got %d" % (len(fixed), names, len(readings)))

    def copy_fixed(self, fixed: "Sequence[int]") -> None:
        for j in range(len(self.encoded)):
            self.encoded[j] = fixed[j]

    def native(self, *names: str) -> "Any":
        """These functions of `perceptron_text_viper`, or None where they do not run."""
        try:
            if self.kernel == "viper":
                module = _imported("perceptron_text_viper", _NATIVE_STAYS)
                functions = [getattr(module, name) for name in names]
                if not _NATIVE_STAYS:
                    module.__dict__.clear()  # What nobody has taken leaves the heap.
                return functions
        except Exception:  # Faulty compilers, other architectures and full heaps raise their own.
            pass


def _tidily(function: "Any", *arguments: object) -> "Any":
    """What is loaded amid garbage splits the free heap for good, so a small heap collects often."""
    threshold: "Any" = getattr(gc, "threshold", lambda *_: 0)
    before = threshold()
    if before < 0:  # Neither the program nor an outer call has set one. CPython has none.
        gc.collect()
        threshold(gc.mem_free() // 8)
    try:
        return function(*arguments)
    finally:
        threshold(before)


def _imported(name: str, stays: bool = True) -> "Any":
    """Unless a module `stays`, it leaves the heap once nothing refers to it."""
    module = _tidily(__import__, name)
    if not stays:
        del sys.modules[name]
    return module


def load(name: str = "", viper: bool = True) -> Model:
    """The flashed model, in the quickest form that loads and answers as the laptop does."""
    if not isinstance(name, str):
        raise TypeError("a model's name is text: for bytecode, call load(viper=False)")
    return _tidily(_loaded, name, viper)  # type: ignore[no-any-return]


def _loaded(name: str, viper: bool) -> Model:
    try:  # Each load binds modules of its own.
        facts = _imported("perceptron_%s_model" % name if name else "perceptron_model", False)
    except ImportError:
        raise NoModel(_imported("perceptron_why").why_missing(name, _imported))
    model = Model()
    model.name = name
    facts.fill(model, facts, _imported, viper, _NATIVE_STAYS, _ROOMY_BYTES)
    facts.__dict__.clear()  # Or an estimator's answers would keep the loader in the heap.
    return model


def server(model: "Model | None" = None, uart: "Any" = None, **options: "Any") -> "Server":
    """Answers lines of readings on USB or `uart`, through `run`, `poll` or `run_async`."""
    model = model or load()
    module = _imported("perceptron_server")
    return module.Server(model, _imported, debouncer, uart, **options)  # type: ignore[no-any-return]


def serve(model: "Model | None" = None, uart: "Any" = None, **options: "Any") -> None:
    """Answer lines of readings until Ctrl-C."""
    server(model, uart, **options).run()


def debouncer(count: int, on_change: "Callable[[Any], object] | None" = None) -> "Debouncer":
    """Its `update(label)` follows a new label only after `count` equal answers."""
    from perceptron_steady import Debouncer

    return Debouncer(count, on_change, PENDING)


def pacer(model: "Model | None", rate_hz: float = 0) -> "Pacer":
    """Its `wait()` keeps the rate of training. `rate_hz` gives way only to that of a window."""
    from perceptron_steady import Pacer

    span = model.window[SIZE] if model and model.window else 0
    if model and model.rate_hz and (span or not rate_hz):
        return Pacer(model.rate_hz, span or 1)
    if rate_hz <= 0:
        raise ValueError("the rate is not known: train with --rate HZ, or give rate_hz")
    return Pacer(rate_hz, span)


def logger(sensors: "Sequence[str]") -> "Logger":
    """Its `add(readings, label)` keeps them in the board's flash, for `helihubot pull`."""
    from perceptron_logger import Logger

    return Logger(sensors)


def teacher(model: Model) -> "Teacher":
    """Its `show(readings, label)`, `learn()` and `save()` teach the model; `forget()` undoes it."""
    if not model.lesson_file:
        raise ValueError("this model cannot be taught: train it with --teachable")
    return _tidily(model.lesson_file.teacher)  # type: ignore[no-any-return]


def explainer(model: Model) -> "Explainer":
    """Its `why(answer, readings)` tells why `classify` has just answered None or "anomaly"."""
    from perceptron_why import Explainer

    return Explainer(model)


def reporter(model: Model, interval_ms: int = 100) -> "Reporter":
    """Its `classify(readings)` also prints what the model sees, for a monitor or a plotter."""
    from perceptron_report import Reporter

    return Reporter(model, interval_ms)
