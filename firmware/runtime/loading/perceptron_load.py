"""What `perceptron.load` does. It leaves the heap once the model is there."""

import gc
import sys

from helihubot.shared.perceptron_fixed import scale_for
from helihubot.shared.perceptron_net import GATES
from perceptron import PENDING, Model, NoModel, integers, speed_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load_model(name: str, viper: bool, roomy_bytes: int) -> Model:
    before = list(sys.modules)
    stem = "perceptron_%s_model" % name if name else "perceptron_model"
    try:
        facts: "Any" = __import__(stem)
    except ImportError:
        raise NoModel(__import__("perceptron_names").why_missing(name))
    looped = __import__(stem + "_looped")

    # Each model binds modules of its own, and what it does not need leaves the heap.
    del sys.modules[stem], sys.modules[stem + "_looped"]
    model = _looped_model(facts, looped)
    if "jobs_of_gates" not in model.bound:  # Only a teachable model has more use for them.
        facts = None  # A module keeps the literals of its arrays.
    if name:
        model.name = name
    if viper and not sys.maxsize >> 31:  # On 64 bits, viper loads no negative numbers.
        speed_up("perceptron_check_kernel", model, looped, stem + "_viper", "viper")
    if model.kernel == "viper":  # It has its own copy of all the shared code that it runs.
        for name in list(sys.modules):
            if name.startswith("perceptron_") and name not in before:
                del sys.modules[name]
    elif _free_bytes() > roomy_bytes:
        speed_up("perceptron_check_kernel", model, looped, stem + "_unrolled", "bytecode")
    if facts:
        model.lesson_file = __import__("perceptron_lesson_file").LessonFile(model, facts)
    return model


def _looped_model(facts: "Any", looped: "Any") -> Model:
    model = Model()
    model.sensors = facts.SENSORS
    model.labels = facts.LABELS
    model.checksum = facts.CHECKSUM
    model.rate_hz = facts.RATE_HZ
    model.places = facts.PLACES
    model.unused = facts.UNUSED
    model.refusal, model.min_margin = facts.REFUSAL, facts.MIN_MARGIN
    tables = dict(facts.TABLES)
    model.gates = tables.get("GATES") or tables["NET"][GATES]
    model.answers = model.labels + (PENDING, None)
    model.kernel = "bytecode"
    model.lesson_file = None
    scales = {places: scale_for(places) for places in model.places}
    model.scales = [scales[places] for places in model.places]
    model.encoded = integers(len(model.sensors))
    model.encoder = model.encode_carefully
    # Nothing writes to a window's jobs, which can be long, so they need no copy.
    jobs = {name: start for name, _, start in facts.BUFFERS if name.startswith("jobs")}
    model.buffers = [buffer for buffer in facts.BUFFERS if buffer[0] not in jobs]
    model.bound = {name: integers(size) for name, size, _ in model.buffers}
    model.bound.update(jobs, answers=model.answers, classify_carefully=model.classify)
    model.bound["encoded"] = model.encoded
    model.scores = model.bound["scores"]
    model.window = model.bound.get("window")
    model.runs = model.bound.get("runs")
    model.restart()
    looped.bind(dict(model.bound, **tables))
    model.classify_fixed = looped.classify_fixed
    model.score = looped.score
    return model


def _free_bytes() -> int:
    gc.collect()
    return getattr(gc, "mem_free", int)()  # CPython has none.
