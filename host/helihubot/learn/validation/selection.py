"""Model selection: which features, how many units, which margin, and what to prune.

Every such choice is made by `cheapest_as_good`, from scores on validation sets. Takes of one
sitting cannot tell a brittle model from a sound one, so half of a window's score comes from copies
that are turned, scaled and stretched.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.fitting import Hyperparameters, Learner
from helihubot.learn.inputs.pool import Features
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats, Indices, net_inputs, repeats_by_class, winners
from helihubot.limits import MAX_UNITS, MAX_WINDOW_INPUTS

# No one margin suits all data, so several are tried. A tie goes to the first.
_MARGINS, _QUICK_MARGIN = (8.0, 2.0, 32.0, 0.5), 2.0
_UNITS = (32, MAX_UNITS)
# For what a stretched copy would blur, such as a tone: bands alone of two widths, or all inputs.
_UNSTRETCHED = ((64, 64), (64, 16), (MAX_WINDOW_INPUTS, 0))
# Among fewer windows, or with less loss to mend, units add nothing to what drawn inputs do.
_MANY_WINDOWS, _ROOM_FOR_UNITS = 600, 0.02
_KEPT_PER_STEP = 0.7  # Of the weights. Smaller steps would take longer, and be lost in the noise.
# Neighbouring examples go wrong together, so standard errors are taken across blocks of them.
_BLOCKS = 25
_SHARPNESSES = 2 ** np.arange(-2, 8, 0.5, dtype=np.float32)
# Mistakes alone are too noisy to choose by, so the rest of the loss is the Brier score. That alone
# would keep half as many units again, for no fewer mistakes.
_WEIGHT_OF_MISTAKES = 0.25

# What a saving is worth in loss, which is about the share of wrong answers. A few weights are
# worth next to nothing, and half the window or most of its inputs a little.
NEGLIGIBLE, WORTH_OF_HALVING = 0.001, 0.004
# In standard errors. Thresholds suffer more than weights when sensors drift, which held-out rows
# seldom show, so units must lead. Anything else that replaces the usual model must lead clearly.
_LEAD, _CLEAR_LEAD = 1.0, 2.0
_RUINED_BY_COPIES = 0.25  # Half of the loss is theirs, so most of them are wrong.
_CLEARLY_NO_GUESS = 0.9  # Of a guess's loss: few examples cannot show a lead in standard errors.


class Score(NamedTuple):
    """How one candidate did on the validation sets."""

    params: Hyperparameters
    accuracy: float
    # For each block of examples: near 0 if they were clearly right, near 1 if clearly wrong.
    losses: Floats
    # The same without the copies.
    recorded: Floats
    # The most that any split had: weights of a neuron, and units.
    width: int = 0
    units: int = 0
    # The net inputs of the validation sets.
    z: Floats = np.zeros((0, 1))

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


class Split(NamedTuple):
    """A learner, and examples that it has not seen: as recorded, then any rounds of copies."""

    learner: Learner
    inputs: NDArray[np.int32]
    targets: Indices


def cheapest_as_good(
    by_cost: Sequence[Score], worth: float = NEGLIGIBLE, standard_errors: float = 0
) -> Score:
    """The first that the best does not lead by both `worth` and so many standard errors."""
    best = min(by_cost, key=lambda score: score.loss)
    return next(x for x in by_cost if not _leads(best.losses, x.losses, worth, standard_errors))


def _leads(lower: Floats, higher: Floats, worth: float, standard_errors: float) -> bool:
    if (gap := higher.mean() - lower.mean()) <= worth or not standard_errors:
        return bool(gap > worth)
    return bool(gap > standard_errors * (higher - lower).std() / math.sqrt(len(lower)))


def select(search: "Search") -> Score:
    """The margin and units for the readings, or for a window's five statistics."""
    chosen = search.best_margin(search.asked_units)
    if search.may_add_units and chosen.recorded.mean() > NEGLIGIBLE:
        with_units = cheapest_as_good(list(map(search.best_margin, _UNITS)))
        if search.beats_guessing(with_units):
            chosen = cheapest_as_good([chosen, with_units], standard_errors=_LEAD)
    return search.prune(chosen)


def select_features(
    search: Callable[[Features | None], "Search"],
    size: int,
    tilts: Sequence[float],
    *,
    always: bool = False,
) -> Score:
    """Features from the pool, or else a quick trial of the statistics, for windows of `size`.

    `tilts` has the widest first. `always` says that the statistics will not do.
    """
    plain = search(None)
    statistics = plain.quick()
    many = plain.count > _MANY_WINDOWS
    if plain.may_add_units and many and statistics.recorded.mean() > _ROOM_FOR_UNITS:
        statistics = cheapest_as_good([statistics, plain.best_margin(_UNITS[0])])
    if statistics.loss <= WORTH_OF_HALVING and not always:
        return statistics
    trial = cache(lambda features: search(features).quick())
    features = Features(MAX_WINDOW_INPUTS, warped=True, tilt=tilts[0], units=plain.asked_units)
    if (chosen := trial(features)).recorded.mean() > WORTH_OF_HALVING:
        features = upright = features._replace(tilt=tilts[-1])
        chosen = trial(upright)
        for most, segment in _UNSTRETCHED:
            if segment <= size and chosen.recorded.mean() > WORTH_OF_HALVING:
                rival = upright._replace(most=most, warped=False, segment=segment)
                if _costs(chosen, score := trial(rival)):
                    features, chosen = rival, score
        # A flawless model that a turn ruins tells the classes by their pose: any loss is a cost.
        by_pose = chosen.recorded.mean() <= NEGLIGIBLE and chosen.loss > _RUINED_BY_COPIES
        most_loss = WORTH_OF_HALVING if by_pose else math.inf
        turned = (trial(features._replace(tilt=tilt)) for tilt in tilts[:-1])
        free = (x for x in turned if x.recorded.mean() <= most_loss and not _costs(x, chosen))
        chosen = next(free, chosen)
    if always:
        return chosen
    if _costs(chosen, statistics) or not plain.beats_guessing(chosen):
        return statistics
    if statistics.recorded.mean() <= WORTH_OF_HALVING:
        return cheapest_as_good([statistics, chosen], WORTH_OF_HALVING)
    # Where both make mistakes, many inputs hold better on other people than a tie would suggest.
    return cheapest_as_good([chosen, statistics], standard_errors=_LEAD)


def _costs(candidate: Score, rival: Score) -> bool:
    """No gain on copies makes up for a clear loss on the windows as they were recorded."""
    return _leads(rival.recorded, candidate.recorded, WORTH_OF_HALVING, _CLEAR_LEAD)


def until_flawless(by_cost: Iterable[Score]) -> list[Score]:
    """Stops trying once no dearer candidate could be worth its cost."""
    scores = []
    for score in by_cost:
        scores.append(score)
        if score.loss <= WORTH_OF_HALVING:
            break
    return scores


class Search:
    """Tries candidates on splits that hold `features`, adds them to `tried`, and calls `tick`."""

    def __init__(
        self,
        splits: Sequence[Split],
        features: Features | None,
        classes: int,
        options: Options,
        tick: Callable[[], None],
        tried: list[Score],
    ) -> None:
        self._splits, self._features, self._options = splits, features, options
        self._tick, self._tried = tick, tried
        self.may_add_units = options.units == "auto"
        self.asked_units = 0 if options.units == "auto" else options.units
        self._targets = np.concatenate([split.targets for split in splits])
        self.count = len(self._targets)
        repeats = repeats_by_class(self._targets, classes)[self._targets]
        blocks = np.arange(len(repeats)) * _BLOCKS // len(repeats)
        if len(splits[0].inputs) > len(splits[0].targets):  # Windows of a class and fold are alike.
            blocks = np.concatenate([k * classes + x.targets for k, x in enumerate(splits)])
        kinds, self._blocks = np.unique(blocks, return_inverse=True)
        self._class_weights = (repeats * len(kinds) / repeats.sum()).astype(np.float32)

    def quick(self) -> Score:
        """A single fit by the rule that suits the features, unless the options ask for epochs."""
        options, units = self._options, self.asked_units
        if options.rule != "auto" or options.epochs or options.eta:
            return self.best_margin(units)
        if self._features:
            return self._try([Hyperparameters("adaline", 0, units, decay=self._features.decay)])[0]
        return self._try([Hyperparameters("averaged", _QUICK_MARGIN, units)])[0]

    def best_margin(self, units: int) -> Score:
        rule = "averaged" if self._options.rule == "auto" else self._options.rule
        margins = _MARGINS if rule == "averaged" else (0.0,)
        return cheapest_as_good(self._try([Hyperparameters(rule, x, units) for x in margins]), 0)

    def prune(self, whole: Score) -> Score:
        """The fewest inputs and units that do as well. Units that were asked for stay."""
        by_cost, count = [whole], whole.width
        fewest = 1 if self.may_add_units else max(1, whole.units)
        while count > fewest:
            count = max(fewest, math.floor(count * _KEPT_PER_STEP))
            by_cost[:0] = self._try([whole.params._replace(kept=count)])
            still_good = cheapest_as_good(by_cost, standard_errors=_CLEAR_LEAD)
            if all(still_good is not score for score in by_cost[:2]):
                break
        # Among so many steps a small model that merely ties is often lucky.
        return cheapest_as_good(by_cost)

    def beats_guessing(self, score: Score) -> bool:
        """Between models that do not beat the commonest class, the better score is chance."""
        counts = np.bincount(self._targets, minlength=2)
        z = np.zeros((len(self._targets), len(counts)), np.float32)
        z[:, counts.argmax()] = 1
        guess = self._losses(z)
        leads = _leads(score.recorded, guess, NEGLIGIBLE, _CLEAR_LEAD)
        return leads or bool(score.recorded.mean() < _CLEARLY_NO_GUESS * guess.mean())

    def _try(self, grid: Sequence[Hyperparameters]) -> list[Score]:
        """Try candidates that share their inputs and units."""
        z, layers, grid = [], [], [params._replace(features=self._features) for params in grid]
        for split in self._splits:
            fits = split.learner.fit(grid)
            X = fits[0].layer.outputs(split.inputs)
            own = np.array([net_inputs(neurons.weights, X) for neurons in fits])
            z.append(own.reshape(len(grid), -1, len(split.targets), own.shape[2]))
            layers.append(fits[0].layer)
            self._tick()
        width, units = np.max([(x.width, len(x.units)) for x in layers], 0).tolist()
        for params, rounds in zip(grid, np.concatenate(z, axis=2), strict=True):
            recorded, *copied = map(self._losses, rounds)
            losses = (recorded + np.mean(copied, axis=0)) / 2 if copied else recorded
            accuracy = float(np.mean(winners(rounds[0]) == self._targets))
            self._tried.append(Score(params, accuracy, losses, recorded, width, units, rounds[0]))
        return self._tried[-len(grid) :]

    def _losses(self, z: Floats) -> Floats:
        leads = _leads_of_right_class(z, self._targets)
        # The Brier score, at the sharpness that suits these leads best.
        briers = (0.5 - 0.5 * np.tanh(_SHARPNESSES[:, None] * leads)) ** 2 * self._class_weights
        losses = (1 - _WEIGHT_OF_MISTAKES) * briers[briers.sum(axis=1).argmin()]
        losses = losses + _WEIGHT_OF_MISTAKES * (leads <= 0) * self._class_weights
        return np.bincount(self._blocks, losses)


def _leads_of_right_class(z: Floats, targets: Indices) -> Floats:
    if z.shape[1] == 1:
        return np.where(targets, z[:, 0], -z[:, 0])
    by_neuron, right = z.T.copy(), (targets, np.arange(len(z)))
    own = by_neuron[right]
    by_neuron[right] = -np.inf
    return np.asarray(own - by_neuron.max(axis=0))
