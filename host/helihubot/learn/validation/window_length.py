"""The lengths that `--window auto` tries, and the choice among them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from helihubot import limits
from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import runs_of
from helihubot.learn.inputs.examples import examples_of
from helihubot.learn.options import Options
from helihubot.learn.validation.cross_validation import CrossValidation, HeldOut, Progress
from helihubot.learn.validation.selection import (
    WORTH_OF_HALVING,
    Score,
    cheapest_as_good,
    until_flawless,
)
from helihubot.model.parameters import Label

_MOST_LENGTHS, _SHORTEST, _LONGEST_IN_A_LOG = 5, 8, 256
_WINDOWS_IN_A_RUN = 3
_TAKES_COVERED = 0.9
_TAKES_PER_CLASS = 2


def window_lengths(table: Table) -> list[int]:
    """Rising lengths, each half the next: up to a whole take, or a third of a label's usual run."""
    starts, lengths = runs_of(table.targets, table.takes)
    targets = table.targets[starts]
    targets, lengths = targets[targets >= 0], lengths[targets >= 0]
    if not len(lengths):
        return [_SHORTEST]
    longest = int(np.quantile(lengths, _TAKES_COVERED, method="higher"))
    take_each = len(starts) == table.takes[-1] + 1 >= _TAKES_PER_CLASS * len(table.classes)
    if not take_each or longest > limits.MAX_WINDOW:
        # The run in which a class's middle row lies, since many short runs hold few rows.
        runs = [np.sort(lengths[targets == target]) for target in np.unique(targets)]
        usual = min(x[x.cumsum().searchsorted(x.sum() / 2)] for x in runs)
        longest = min(_LONGEST_IN_A_LOG, 2 ** int(math.log2(max(2, usual / _WINDOWS_IN_A_RUN))))
    halves = [longest >> k for k in range(1, _MOST_LENGTHS) if longest >> k >= _SHORTEST]
    return [*reversed(halves), max(2, longest)]


def validations(
    table: Table, labels: tuple[Label, ...], options: Options, progress: Progress
) -> list[CrossValidation]:
    """One for each length that is worth trying; or just one, if there is no length to choose."""

    def validation(settings: Options) -> CrossValidation:
        return CrossValidation(examples_of(table, settings), labels, settings, progress)

    if options.window != "auto":
        return [validation(options)]
    found: list[CrossValidation] = []
    for size in window_lengths(table):
        try:
            found.append(validation(replace(options, window=size)))
        except DataError:  # Missing readings can leave a class without so long a window.
            if not found:
                raise
    folds = found[-1].folds.count
    return [cv for cv in found if cv.folds.count == folds] if folds else found[-1:]


def best_length(cvs: Sequence[CrossValidation], without: int | None = None) -> CrossValidation:
    """The shortest that is all but as good as the best, by all folds or `without` one."""
    if len(cvs) == 1:
        return cvs[0]

    def score(cv: CrossValidation) -> Score:
        """A longer window holds a bad reading more often, and is then refused."""
        chosen, refused = cv.feature_choice(without)[0], cv.examples.share_left_out
        return chosen._replace(losses=refused + (1 - refused) * chosen.losses)

    scores = until_flawless(map(score, cvs))
    chosen = cheapest_as_good(scores, WORTH_OF_HALVING)
    return next(cv for cv, score in zip(cvs, scores, strict=False) if score is chosen)


def held_out_by_own_length(cvs: Sequence[CrossValidation]) -> HeldOut | None:
    """Each fold's answers with the length that the other folds chose. Their examples differ."""
    picks = [best_length(cvs, fold) for fold in range(cvs[0].folds.count)]
    folds_of = {cv: [k for k, pick in enumerate(picks) if pick is cv] for cv in picks}
    parts = [held for cv, folds in folds_of.items() if (held := cv.predict(folds))]
    if not parts:
        return None
    *by_example, refused, sensors = zip(*parts, strict=True)
    scored, targets, answers, scores, folds = map(np.concatenate, by_example)
    used = sorted(set().union(*sensors))
    return HeldOut(scored, targets, answers, scores, folds, np.sum(refused, axis=0), used)
