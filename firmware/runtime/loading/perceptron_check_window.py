"""The part of `perceptron_check_kernel` that only a model with a window needs."""

from helihubot.shared.perceptron_events import end_next
from helihubot.shared.perceptron_runs import (
    MAX_ROW_RUN,
    MAX_RUN,
    RECORD,
    RECORDS,
    ROW_RUN,
    RUN,
    forget_runs,
)
from helihubot.shared.perceptron_window import HOP, SIZE, UNTIL_DUE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from perceptron import Fixed, Model


def window_agrees(
    model: "Model", form: "Any", copies: "Any", probes: "Any", refuses: "Any"
) -> bool:
    def same(fixed: "Fixed") -> bool:
        if form.classify_fixed(fixed) != model.score(fixed):
            return False
        return not model.runs or copies["runs"] == model.runs

    window: "Any" = model.window
    both_runs = (model.runs, copies["runs"]) if model.runs else ()
    window[HOP] = copies["window"][HOP] = 1  # So that a few more readings give a few more answers.
    size = window[SIZE]
    for n, fixed in enumerate(probes(model.gates, len(model.sensors), size + 2)):
        for runs in both_runs:  # A frozen probe would hide the sums.
            forget_runs(runs)
        if n >= size - 1 and "detector" in copies:
            for detector in (copies["detector"], model.bound["detector"]):
                end_next(detector)
        if 3 <= n < size - 6:  # The looped form would take seconds to fill a long window.
            form.classify_fixed(fixed)
            if n == size - 7:
                for name in copies:
                    model.bound[name][:] = copies[name]
        elif not same(fixed):
            return False
    # Only the looped form has a use for `centred`.
    if any(copies[name] != model.bound[name] for name in copies if name != "centred"):
        return False
    # Repeat a row across the limits, from just short of them, since they can be far off.
    for runs in both_runs:
        runs[ROW_RUN] = max(runs[MAX_ROW_RUN] - 2, 0)
        for at in range(RECORDS, len(runs), RECORD):
            runs[at + RUN] = runs[at + MAX_RUN] - 1
    if not (all(map(same, (fixed,) * 3)) and all(map(same, probes(model.gates, len(fixed), 2)))):
        return False
    if both_runs:
        copies["runs"][0] = copies["runs"][MAX_ROW_RUN] = 0  # Lest a run hide a missed range.
    # Between answers, only a refusal is unknown.
    copies["window"][UNTIL_DUE] = 4 * len(model.gates)
    return bool(refuses(model, fixed, form.classify_fixed))
