"""Loads the quickest form of a model that answers as the laptop does. Then it leaves the heap.

Compilers have miscompiled viper, and a file copied by hand may be another model's.
This is sent in one module with the model's facts, since an import takes millions of instructions.
"""

import gc
import sys
from array import array

from helihubot.shared.perceptron_entry import NO_LAYOUT, find_layout, link
from helihubot.shared.perceptron_events import end_next
from helihubot.shared.perceptron_fixed import NO_READING, scale_for
from helihubot.shared.perceptron_net import GATES
from helihubot.shared.perceptron_runs import MAX_ROW_RUN, forget_runs, near_limits
from helihubot.shared.perceptron_window import HOP, MOST_BRIDGED, SIZE, UNTIL_DUE, WAIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from perceptron import Fixed, Kernel, Model

const = int  # MicroPython's compiler writes out the value wherever such a constant is used.

_PROBES = const(6)
_PRIME = const(9_999_991)  # 31 times this is still a small integer.


def fill(
    model: "Model", facts: "Any", imported: "Any", viper: bool, native_stays: bool, roomy: int
) -> None:
    stem = facts.__name__
    tables = describe(model, facts)
    if model.outputs:
        model.answers = model.bound["answers"] = facts.Numbers(model)
    # The forms lie beside the facts, and each other folder costs a million instructions to search.
    sys.path.insert(0, facts.__file__.rpartition(stem)[0][:-1])
    # Missing emitters, other architectures and full heaps all raise their own errors.
    try:
        _require(viper and not sys.maxsize >> 31)  # On 64 bits, viper loads no negative numbers.
        _use_viper(model, imported(stem + "_viper", native_stays), facts, native_stays)
    except Exception:
        try:
            _require(_free_bytes() > roomy)
            bind(model, form := imported(stem + "_unrolled", False), {})
            _require(fingerprint(model, form.score) == facts.FINGERPRINT)
            model.classify = form.classify  # type: ignore[method-assign]
        except Exception:
            bind(model, imported(stem + "_looped", False), tables)
    finally:
        del sys.path[0]
    model.restart()
    if model.outputs:
        model.estimate = model.classify  # type: ignore[method-assign]
    if "teachable" in model.stages:
        model.lesson_file = imported("perceptron_lesson_file").LessonFile(model, facts)


def _integers(count: int) -> "Fixed":
    return array("i", bytearray(4 * count))


def _free_bytes() -> int:
    gc.collect()
    return getattr(gc, "mem_free", int)()  # CPython has none.


def describe(model: "Model", facts: "Any") -> "dict[str, Any]":
    """Give `model` its facts and buffers. Returns the tables, which only the looped form reads."""
    model.sensors, model.places, model.unused = facts.SENSORS, facts.PLACES, facts.UNUSED
    model.labels, model.checksum, model.rate_hz = facts.LABELS, facts.CHECKSUM, facts.RATE_HZ
    model.stages, model.refusal, model.min_margin = facts.STAGES, facts.REFUSAL, facts.MIN_MARGIN
    model.calibration, tables = facts.CALIBRATION, dict(facts.TABLES)
    model.gates = tables.get("GATES") or tables["NET"][GATES]
    model.answers = model.labels + model.answers
    scales = {places: scale_for(places) for places in model.places}
    model.scales = [scales[places] for places in model.places]
    model.encoded = _integers(len(model.sensors))
    model.encoder = model.encode_carefully
    model.buffers, model.watched = facts.BUFFERS, facts.WATCHED
    bound: "dict[str, Any]" = {name: _integers(size) for name, size, _ in model.buffers}
    bound.update(facts.JOBS, answers=model.answers, classify_carefully=model.classify)
    model.bound = bound
    model.outputs, model.window, model.runs = facts.OUTPUTS, bound.get("window"), bound.get("runs")
    model.scores = bound["numbers" if model.outputs else "scores"]
    if "teachable" in model.stages:
        _unpack_jobs(bound)
    return tables


def _use_viper(model: "Model", form: "Any", facts: "Any", stays: bool) -> None:
    link(form, model, find_layout(form))
    _require(fingerprint(model, form.score) == facts.FINGERPRINT)
    if _encodes(model, form.classify):
        model.classify = form.classify  # type: ignore[method-assign]
    else:
        link(form, model, NO_LAYOUT)
    if not stays:
        del form.word_of, form.address_of, form.peek, form.entry, form.BUFFERS
    model.classify_fixed, model.score, model.kernel = form.score, form.score, "viper"
    model.encoder, model.index_of = form.encoder, form.index_of  # type: ignore[method-assign]


def bind(model: "Model", form: "Any", tables: "dict[str, Any]") -> None:
    """Have a form in bytecode answer."""
    _unpack_jobs(model.bound)
    form.__dict__.update(model.bound, **tables)
    model.classify_fixed = model.score = form.score


def _unpack_jobs(bound: "dict[str, Any]") -> None:
    """They come as bytes, which viper reads in place. Bytecode and lessons need arrays."""
    for name in list(bound):
        if isinstance(bound[name], bytes):
            bound[name] = array("i", bound[name])


def _require(agreement: object) -> None:
    if not agreement:
        raise ValueError


def fingerprint(model: "Model", score: "Kernel") -> int:
    """Of a form's answers and net inputs. The laptop takes that of the looped form."""
    model.restart()
    total = 0
    for fixed in _window_probes(model) if model.window else _probes(model, _PROBES):
        if (answer := score(fixed)) != WAIT:
            for value in [answer, sum(model.runs or ())] + list(model.scores):
                total = (total * 31 + value % _PRIME) % _PRIME
    for gate in model.gates:
        column = gate[0]
        kept = fixed[column]
        for outside in (gate[1] - 1, gate[2] + 1):
            fixed[column] = outside
            _require(score(fixed) == model.refusal)
        fixed[column] = kept
    return total


def _window_probes(model: "Model") -> "Iterator[Fixed]":
    """It ends on a sound reading, and between answers: then only a refusal is unknown."""
    window, runs = model.bound["window"], model.runs
    window[HOP] = 1  # So that a few more readings give a few more answers.
    for n, fixed in enumerate(_probes(model, window[SIZE] + _PROBES)):
        if runs:  # A frozen probe would hide the sums.
            forget_runs(runs)
        if n >= window[SIZE] - 1 and "detector" in model.stages:
            end_next(model.bound["detector"])
        yield fixed
    if model.bound["gaps"][MOST_BRIDGED]:
        yield array("i", [NO_READING] * len(fixed))
        model.bound["gaps"][MOST_BRIDGED] = 0
    if runs:
        near_limits(runs)
    yield from (fixed, fixed, fixed)
    yield from _probes(model, 2)
    if runs:
        runs[0] = runs[MAX_ROW_RUN] = 0  # Lest a run hide a missed range.
    window[UNTIL_DUE] = 4 * len(model.gates)


def _probes(model: "Model", count: int) -> "Iterator[Fixed]":
    """Both ends of every range, then scattered readings: negative ones too, once centred."""
    fixed = _integers(len(model.sensors))
    seed = 1
    for probe in range(count):
        for column, low, high, clamp_low, clamp_high, _ in model.gates:
            seed = (seed * 75 + 74) % 65537
            # Trained thresholds lie in the middle of a default range, so most probes go there.
            margin = (clamp_high - clamp_low) // 3 if probe & 3 else 0
            reach = clamp_high - clamp_low - 2 * margin
            # reach * seed >> 16, in parts that are too small to be allocated.
            along = (reach >> 16) * seed + ((reach & 0xFFFF) * (seed >> 2) >> 14)
            fixed[column] = clamp_low + margin + along if probe > 1 else high if probe else low
        yield fixed


def _encodes(model: "Model", classify: "Any") -> bool:
    """Whether `classify` leaves in `encoded` what `encode` does, for each kind of row it reads."""
    encoded = model.encoded
    below, above, large = [
        [(steps + j) / 10**places for j, places in enumerate(model.places)]
        for steps in (-1233.7, 77.3, 2**25)
    ]
    whole = [j % 7 - 3 for j in range(len(encoded))]
    # The rows of a group hold the same numbers.
    groups: "Any" = [[below], [above, array("f", above)], [large], [whole[1:] + [None]]]
    groups.append([tuple(whole), array("h", whole), array("i", whole)])
    groups.append([array("H", [40000] * len(whole))])
    for rows in groups:
        model.encode_carefully(rows[0])
        expected = encoded[:]
        for row in rows:
            encoded[0] ^= 1
            classify(row)
            if encoded != expected:
                return False
    return True
