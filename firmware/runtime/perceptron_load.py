"""Loads a model's looped form, then a quicker one if that agrees with it. Then it leaves the heap.

Compilers have miscompiled viper, and a file copied by hand may be another model's.
"""

import gc
import sys
from array import array

from helihubot.shared.perceptron_entry import NO_LAYOUT, find_layout, link
from helihubot.shared.perceptron_events import end_next
from helihubot.shared.perceptron_fixed import scale_for
from helihubot.shared.perceptron_net import GATES
from helihubot.shared.perceptron_runs import MAX_ROW_RUN, forget_runs, near_limits
from helihubot.shared.perceptron_window import HOP, SIZE, UNTIL_DUE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from perceptron import Fixed, Model

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_PROBES = const(12)


def fill(model: "Model", imported: "Any", viper: bool, native_stays: bool, roomy: int) -> bool:
    """False if the board has no model of this one's name."""
    stem = "perceptron_%s_model" % model.name if model.name else "perceptron_model"
    try:
        facts = imported(stem, False)  # Each model binds modules of its own.
    except ImportError:
        return False
    looped = imported(stem + "_looped", False)
    _use_looped(model, facts, looped)
    if "teachable" not in model.stages:
        facts = None  # A module keeps the literals of its arrays.
    # Missing emitters, other architectures and full heaps all raise their own errors.
    try:
        if viper and not sys.maxsize >> 31:  # On 64 bits, viper loads no negative numbers.
            _use_viper(model, looped, imported(stem + "_viper", native_stays), native_stays)
    except Exception:
        model.restart()
    try:
        if model.kernel != "viper" and _free_bytes() > roomy:
            _use_unrolled(model, looped, imported(stem + "_unrolled", False))
    except Exception:
        model.restart()
    if facts:
        model.lesson_file = imported("perceptron_lesson_file").LessonFile(model, facts)
    return True


def _integers(count: int) -> "Fixed":
    return array("i", bytearray(4 * count))


def _free_bytes() -> int:
    gc.collect()
    return getattr(gc, "mem_free", int)()  # CPython has none.


def _use_looped(model: "Model", facts: "Any", looped: "Any") -> None:
    model.sensors, model.places, model.unused = facts.SENSORS, facts.PLACES, facts.UNUSED
    model.labels, model.checksum, model.rate_hz = facts.LABELS, facts.CHECKSUM, facts.RATE_HZ
    model.stages, model.refusal, model.min_margin = facts.STAGES, facts.REFUSAL, facts.MIN_MARGIN
    tables = dict(facts.TABLES)
    model.gates = tables.get("GATES") or tables["NET"][GATES]
    model.answers = model.labels + model.answers
    scales = {places: scale_for(places) for places in model.places}
    model.scales = [scales[places] for places in model.places]
    model.encoded = _integers(len(model.sensors))
    model.encoder = model.encode_carefully
    model.buffers = facts.BUFFERS
    model.bound = bound = {name: _integers(size) for name, size, _ in model.buffers}
    bound.update(facts.JOBS, answers=model.answers, classify_carefully=model.classify)
    bound["encoded"] = model.encoded
    model.scores, model.window, model.runs = bound["scores"], bound.get("window"), bound.get("runs")
    model.restart()
    looped.bind(dict(bound, **tables))
    model.classify_fixed, model.score = looped.classify_fixed, looped.score


def _use_viper(model: "Model", looped: "Any", form: "Any", stays: bool) -> None:
    copies, layout = _copies(model), find_layout(form)
    state = link(form, model, dict(model.bound, **copies), layout)
    _check(model, looped, form, copies, lambda values: form.respond_to(values, state))
    in_place = _encodes(model, form.encoder, model.encoded)
    in_place = in_place and _encodes(model, form.classify, model.encoded)
    link(form, model, model.bound, layout if in_place else NO_LAYOUT)
    if not stays:
        del form.word_of, form.address_of, form.peek, form.entry, form.BUFFERS
    model.classify_fixed, model.score, model.kernel = form.classify_fixed, form.score, "viper"
    model.encoder, model.index_of = form.encoder, form.index_of  # type: ignore[method-assign]
    if in_place:
        model.classify = form.classify  # type: ignore[method-assign]


def _use_unrolled(model: "Model", looped: "Any", form: "Any") -> None:
    copies = _copies(model)
    form.bind(dict(model.bound, **copies))
    _check(model, looped, form, copies, getattr(form, "respond_to", None))
    encodes = not hasattr(form, "encoded") or _encodes(model, form.classify, form.encoded)
    form.bind(model.bound)
    if encodes:
        model.classify = form.classify  # type: ignore[method-assign]
    model.classify_fixed, model.score = form.classify_fixed, form.score


def _copies(model: "Model") -> "dict[str, Any]":
    """What the form on trial works on."""
    return {name: model.bound[name][:] for name, _, _ in model.buffers}


def _require(agreement: object) -> None:
    if not agreement:
        raise ValueError


def _check(model: "Model", looped: "Any", form: "Any", copies: "Any", respond_to: "Any") -> None:
    """Raises ValueError unless `form` answers as `looped` does."""
    has_window = "window" in model.stages
    if has_window:
        width, plain, quick = len(copies["values"]), looped.respond_to, (respond_to,) * 2
    else:
        width, plain, quick = len(model.sensors), looped.score, (form.classify_fixed, form.score)
    for fixed in _probes(looped.NET[GATES], width, _PROBES):
        _require(plain(fixed) == quick[0](fixed) == quick[1](fixed))
        _require(copies["scores"] == model.scores)
    if has_window:
        fixed = _check_window(model, form, copies)
    for gate in model.gates:
        column = gate[0]
        kept = fixed[column]
        for outside in (gate[1] - 1, gate[2] + 1):
            fixed[column] = outside
            _require(form.classify_fixed(fixed) == model.refusal)
        fixed[column] = kept
    model.restart()


def _check_window(model: "Model", form: "Any", copies: "Any") -> "Fixed":
    """Returns a sound reading, and leaves `form` between answers: only a refusal is unknown."""

    def compare(fixed: "Fixed") -> None:
        _require(form.classify_fixed(fixed) == model.score(fixed))
        _require(copies.get("runs") == model.runs)

    bound, window = model.bound, copies["window"]
    both_runs = (bound["runs"], copies["runs"]) if "frozen_sensors" in model.stages else ()
    window[HOP] = bound["window"][HOP] = 1  # So that a few more readings give a few more answers.
    size = window[SIZE]
    for n, fixed in enumerate(_probes(model.gates, len(model.sensors), size + 2)):
        for runs in both_runs:  # A frozen probe would hide the sums.
            forget_runs(runs)
        if n >= size - 1 and "detector" in model.stages:
            end_next(copies["detector"])
            end_next(bound["detector"])
        if 3 <= n < size - 6:  # The looped form would take seconds to fill a long window.
            form.classify_fixed(fixed)
            if n == size - 7:
                for name in copies:
                    bound[name][:] = copies[name]
        else:
            compare(fixed)
    for name in copies:
        _require(name == "centred" or copies[name] == bound[name])  # Only loops use that one.
    for runs in both_runs:
        near_limits(runs)
    for _ in range(3):
        compare(fixed)
    for other in _probes(model.gates, len(fixed), 2):
        compare(other)
    for runs in both_runs:
        runs[0] = runs[MAX_ROW_RUN] = 0  # Lest a run hide a missed range.
    window[UNTIL_DUE] = 4 * len(model.gates)
    return fixed


def _probes(gates: "Any", width: int, count: int) -> "Iterator[Fixed]":
    """Both ends of every range, then scattered readings: negative ones too, once centred."""
    fixed = _integers(width)
    seed = 1
    for probe in range(count):
        for column, low, high, clamp_low, clamp_high, _ in gates:
            seed = (seed * 75 + 74) % 65537
            # Trained thresholds lie in the middle of a default range, so most probes go there.
            margin = (clamp_high - clamp_low) // 3 if probe & 3 else 0
            reach = clamp_high - clamp_low - 2 * margin
            # reach * seed >> 16, in parts that are too small to be allocated.
            along = (reach >> 16) * seed + ((reach & 0xFFFF) * (seed >> 2) >> 14)
            fixed[column] = clamp_low + margin + along if probe > 1 else high if probe else low
        yield fixed


def _encodes(model: "Model", quick: "Any", encoded: "Any") -> bool:
    """Whether `quick` leaves in `encoded` what `encode` does, for each kind of row it reads."""
    rows: "list[Any]" = []
    for steps in (-1234, 77):
        rows.append([(steps + j + 1 / 3) / 10**places for j, places in enumerate(model.places)])
    if encoded is model.encoded:
        whole = [j % 7 - 3 for j in range(len(encoded))]
        large = [2**25 / 10**places for places in model.places]
        rows += [array("f", rows[1]), tuple(whole), array("h", whole), array("i", whole), large]
        rows += [array("H", [40000] * len(whole)), whole[1:] + [None]]
    for row in rows:
        model.encode_carefully(row)
        expected = list(model.encoded)
        encoded[0] ^= 1
        quick(row)
        if list(encoded) != expected:
            return False
    return True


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
