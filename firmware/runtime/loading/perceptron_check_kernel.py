"""Adopts a quicker form of a model's program once it has agreed with the looped one.

Compilers have miscompiled viper, and a file copied by hand may be another model's.
"""

import sys
from array import array

from helihubot.shared.perceptron_net import GATES
from perceptron import integers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from perceptron import Fixed, Model

_PROBES = 12


def adopt(model: "Model", looped: "Any", name: str, kernel: str) -> None:
    form = __import__(name)
    del sys.modules[name]  # Unless it is adopted, nothing keeps it in the heap.
    # These releases overwrite an index in viper, which can hang the board before any comparison.
    faulty_compiler = (1, 26) <= sys.implementation.version < (1, 28)
    if kernel == "viper" and faulty_compiler and not getattr(form, "__file__", "").endswith(".mpy"):
        return
    copies = {buffer: model.bound[buffer][:] for buffer, _, _ in model.buffers}
    form.bind(bound := dict(model.bound, **copies))
    if native := kernel == "viper":
        import perceptron_entry as entry

        del sys.modules["perceptron_entry"]
        entry.link(form, model, bound, layout := entry.find_layout(form))
    try:
        if not _agrees(model, looped, form, copies):
            return
        if native:
            quick = _encodes(model, form.encoder, model.encoded)
            quick = quick and _encodes(model, form.classify, model.encoded)
        else:
            quick = not hasattr(form, "encoded") or _encodes(model, form.classify, form.encoded)
    finally:
        model.restart()
    form.bind(model.bound)
    if native:
        entry.link(form, model, model.bound, layout if quick else entry.NO_LAYOUT)
        del form.word_of, form.address_of, form.peek, form.entry, form.bind, form.BUFFERS
        model.encoder = form.encoder
        model.index_of = form.index_of  # type: ignore[method-assign]
    model.classify_fixed, model.score, model.kernel = form.classify_fixed, form.score, kernel
    if quick:
        model.classify = form.classify  # type: ignore[method-assign]


def probes(gates: "Any", width: int, count: int) -> "Iterator[Fixed]":
    """Both ends of every range, then scattered readings: negative ones too, once centred."""
    fixed = integers(width)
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


def _agrees(model: "Model", looped: "Any", form: "Any", copies: "Any") -> bool:
    window: "Any" = model.window
    if window is None:
        width, plain, quick = len(model.sensors), looped.score, (form.classify_fixed, form.score)
    else:
        width, plain, quick = len(copies["values"]), looped.respond_to, (form.respond_to,) * 2
    for fixed in probes(looped.NET[GATES], width, _PROBES):
        if not plain(fixed) == quick[0](fixed) == quick[1](fixed):
            return False
        if copies["scores"] != model.scores:
            return False
    if window is None:
        return refuses(model, fixed, form.classify_fixed)
    from perceptron_check_window import window_agrees

    del sys.modules["perceptron_check_window"]
    return window_agrees(model, form, copies, probes, refuses)


def refuses(model: "Model", fixed: "Fixed", kernel: "Any") -> bool:
    for gate in model.gates:
        column = gate[0]
        kept = fixed[column]
        for outside in (gate[1] - 1, gate[2] + 1):
            fixed[column] = outside
            if kernel(fixed) != model.refusal:
                return False
        fixed[column] = kept
    return True
