"""Chooses a recipe by cross-validation, and prefers the smaller model on a tie."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.fitting import Learner, Recipe, repeats_by_class
from helihubot.learn.options import Options
from helihubot.learn.rules import Floats, Indices
from helihubot.limits import MAX_UNITS

_MARGINS = (3.0, 0.3, 30.0)
_UNITS = (0, 8, 32, MAX_UNITS)
_KEPT_PER_STEP = 0.7
# A smaller model ties with the best if it trails by less than this many standard errors,
_TIE = 0.5
# or by less than this much loss, which is about a share of wrong answers.
_NEGLIGIBLE = 0.0005
_SHARPNESSES = 2.0 ** np.arange(-2, 8, 0.5, dtype=np.float32)


class Trial(NamedTuple):
    """A learner, and examples that it has not seen."""

    learner: Learner
    inputs: NDArray[np.int32]
    targets: Indices


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    accuracy: float
    # For each example: near 0 if it was clearly right, near 1 if it was clearly wrong.
    losses: Floats
    # The most inputs and units that any trial's neurons had.
    width: int
    units: int

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def choose(
    trials: Sequence[Trial], classes: int, options: Options, tick: Callable[[], None]
) -> tuple[Recipe, list[Outcome]]:
    """The chosen recipe and all that were tried. `tick` is called after each fit."""
    contest = _Contest(trials, classes, tick)
    rule = "averaged" if options.rule == "auto" else options.rule
    margins = _MARGINS if rule == "averaged" else (0.0,)
    offers = _UNITS if options.units == "auto" else (int(options.units),)
    by_offer = [_best(contest.hold(Recipe(rule, m, units) for m in margins)) for units in offers]
    chosen = _first_to_tie(by_offer)
    if options.rule == "auto":
        units = chosen.recipe.units
        others = contest.hold([Recipe("adaline", 0.0, units), Recipe("rosenblatt", 0.0, units)])
        chosen = _first_to_tie([chosen, *others])

    pruned = [chosen]
    fewest = max(1, 0 if options.units == "auto" else chosen.units)
    while pruned[-1].width > fewest and any(_ties(x, _best(pruned)) for x in pruned[-2:]):
        kept = max(fewest, math.floor(pruned[-1].width * _KEPT_PER_STEP))
        pruned += contest.hold([chosen.recipe._replace(kept=kept)])
    return _first_to_tie(pruned[::-1]).recipe, contest.outcomes


def _best(outcomes: Sequence[Outcome]) -> Outcome:
    return min(outcomes, key=lambda outcome: outcome.loss)


def _first_to_tie(by_preference: Sequence[Outcome]) -> Outcome:
    best = _best(by_preference)
    return next(outcome for outcome in by_preference if _ties(outcome, best))


def _ties(outcome: Outcome, best: Outcome) -> bool:
    gaps = outcome.losses - best.losses
    return bool(gaps.mean() <= max(_NEGLIGIBLE, _TIE * gaps.std() / math.sqrt(len(gaps))))


class _Contest:
    def __init__(self, trials: Sequence[Trial], classes: int, tick: Callable[[], None]) -> None:
        self._trials, self._tick = trials, tick
        self._targets = np.concatenate([trial.targets for trial in trials])
        repeats = repeats_by_class(self._targets, classes)[self._targets]
        self._importance = (repeats / repeats.mean()).astype(np.float32)
        self.outcomes: list[Outcome] = []

    def hold(self, recipes: Iterable[Recipe]) -> list[Outcome]:
        outcomes = list(map(self._try, recipes))
        self.outcomes += outcomes
        return outcomes

    def _try(self, recipe: Recipe) -> Outcome:
        z, layers = [], []
        for trial in self._trials:
            neurons = trial.learner.fit(recipe)
            z.append(neurons.net_inputs(trial.inputs))
            layers.append(neurons.layer)
            self._tick()
        leads = _leads_of_right_class(np.concatenate(z), self._targets)
        # Counting mistakes is too noisy to choose by. This also counts how close the calls were.
        losses = (0.5 - 0.5 * np.tanh(_SHARPNESSES[:, None] * leads)) ** 2 * self._importance
        return Outcome(
            recipe,
            accuracy=float(np.mean(leads > 0)),
            losses=losses[losses.mean(axis=1).argmin()].copy(),
            width=max(layer.width for layer in layers),
            units=max(len(layer.units) for layer in layers),
        )


def _leads_of_right_class(z: Floats, targets: Indices) -> Floats:
    if z.shape[1] == 1:
        return np.where(targets, z[:, 0], -z[:, 0])
    by_neuron, right = z.T.copy(), (targets, np.arange(len(z)))
    own = by_neuron[right]
    by_neuron[right] = -np.inf
    return np.asarray(own - by_neuron.max(axis=0))
