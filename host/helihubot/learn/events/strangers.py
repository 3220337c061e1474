"""Makes up movements that are no gesture: excerpts of everyday movement, and smooth noise."""

import numpy as np
from numpy.random import Generator

from helihubot.data.table import Table
from helihubot.learn.arrays import runs_of
from helihubot.learn.events.movements import Floats, Movements, Rows, Settings
from helihubot.learn.inputs.copies import rotations, triples

_FEWEST = 400  # Or as many as there are gestures. Fewer lack variety, and more gain nothing.
# Lengths and sizes are multiples of a gesture's. Knocks and jolts need the short and the busy ones;
# more that are long or calm would look like gestures.
_LENGTHS, _SIZES, _BENDS = (0.15, 1.5), (0.2, 2), (3, 50)
_EXCERPT_LENGTHS, _EXCERPT_SIZES = (0.3, 1.5), (0.7, 1.4)
# So often the sensor starts in another pose, and so often it ends in one; and how many degrees off.
_TURNING, _MOST_TURN = 0.5, 90
# This share of the noises goes to and fro along one line, as in waving and walking.
_RHYTHMIC, _SWINGS = 0.4, (5, 20)


def made_up_strangers(
    table: Table, gestures: Movements, everyday: Movements, settings: Settings, random: Generator
) -> tuple[Table, Rows]:
    """A take for each, and the row of `table` at which its excerpt starts, or -1 for noise.

    Each is followed by the stillness after a real gesture, or that alone would tell them apart.
    """
    places = np.full(max(len(gestures.takes), _FEWEST), -1)
    if len(everyday.takes):  # Noise stays among them, for what the recording lacks.
        rows = np.concatenate(list(map(np.arange, everyday.firsts, everyday.lasts + 1)))
        places[::2] = random.choice(rows, len(places[::2])).clip(max=len(table.takes) - 1)
    take_ends = np.add(*runs_of(table.takes, table.takes))[gestures.takes]
    label_ends = np.add(*runs_of(table.targets, table.takes))
    to_and_fro = np.r_[: settings.quiet, settings.quiet : 0 : -1]
    to_and_fro = np.resize(to_and_fro, max(settings.lag + settings.quiet, settings.shortest))
    takes = []
    for place, k in zip(places, random.integers(len(take_ends), size=len(places)), strict=True):
        moving = table.values[gestures.firsts[k] : min(gestures.lasts[k] + 1, take_ends[k])]
        if place < 0:
            moving = _noise_like(moving, table.sensors, settings.thresholds, random)
        else:
            end = place + 2 + round(len(moving) * _between(_EXCERPT_LENGTHS, random))
            moving = table.values[place : min(end, label_ends[label_ends > place][0])]
            moving = moving[0] + (moving - moving[0]) * _between(_EXCERPT_SIZES, random)
        still = table.values[(gestures.lasts[k] + to_and_fro).clip(max=take_ends[k] - 1)]
        takes.append(np.vstack([moving, moving[-1] + still - still[0]]))
    numbers = np.arange(len(takes), dtype=np.int32).repeat(list(map(len, takes)))
    return Table(np.vstack(takes), table.sensors, (), np.full_like(numbers, -1), numbers), places


def _noise_like(
    gesture: Floats, names: tuple[str, ...], units: Floats, random: Generator
) -> Floats:
    times = np.linspace(0, 1, 3 + round(len(gesture) * _between(_LENGTHS, random)))[:, None]
    rhythmic = random.random() < _RHYTHMIC
    knots = np.linspace(0, 1, round(_between(_SWINGS if rhythmic else _BENDS, random)))
    bumps = np.exp(-(((times - knots) * len(knots)) ** 2)) * np.sin(np.pi * times) ** 0.5
    pushes = random.normal(size=(len(knots), len(names)))
    if rhythmic:  # Along a line that a gesture takes too, where a wave would pass for one.
        line = random.choice(gesture) - gesture.mean(axis=0) + pushes[0] * units
        pushes = np.outer((-1) ** np.arange(len(knots)), line / units)
    noise = bumps @ pushes
    sizes, poses = gesture.std(axis=0), gesture[[0, 0]]
    turns = rotations(random.uniform(0, _MOST_TURN, 2) * (random.random(2) < _TURNING), random)
    for axes in triples(names) or [list(range(len(names)))]:  # Also where no gesture goes.
        sizes[axes] = units[axes] * np.sqrt(np.mean((sizes / units)[axes] ** 2))
    for axes in triples(names):
        poses[:, axes] = turns[0] @ poses[0, axes], turns[1] @ turns[0] @ poses[0, axes]
    way = poses[0] + (poses[1] - poses[0]) * np.sin(np.pi / 2 * times) ** 2
    return np.asarray(way + noise / noise.std() * sizes * _between(_SIZES, random))


def _between(ends: tuple[float, float], random: Generator) -> float:
    """Evenly on a scale of ratios."""
    return float(np.exp(random.uniform(*np.log(ends))))
