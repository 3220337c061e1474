"""Finds the two inputs that tell most, and asks the integer model for its answers across them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.model.inference import Stream
from helihubot.model.inputs import input_name, input_scale
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Parameters, Sensor
from helihubot.model.tables import net_of
from helihubot.views.report.examples import draw_sample

Integers = NDArray[np.int32]

_SHORTLIST = 6
_MOST_ANCHORS = 8
_CELLS = (320, 240)


class Axis(NamedTuple):
    """An input, in its sensor's unit."""

    name: str
    # The middle of each cell, and each dot.
    cells: NDArray[np.float64]
    dots: NDArray[np.float64]


@dataclass(frozen=True)
class Regions:
    # Across and up; only across where the model has one input.
    axes: tuple[Axis, ...]
    # The model's answer in each cell, by [up, across]: a class, or -1 for unknown.
    answers: NDArray[np.int8]
    # The true class of each dot.
    targets: Integers
    # Where the model's other inputs are held, by name.
    held: tuple[tuple[str, float], ...]
    # The share of dots whose answer stays the same when their other inputs are held there.
    agreement: float


def find_regions(model: Model, table: Table) -> Regions:
    """`table` is what the model was trained on."""
    net = _Net(model)
    dots, targets, *_ = draw_sample(model, table)
    shown, anchor, agreement = _best_slice(model, net, dots)
    cells = [_cells(dots[:, j], *net.bounds[j], n) for j, n in zip(shown, _CELLS, strict=False)]
    grid = np.stack(np.meshgrid(*map(np.rint, cells)), axis=-1).reshape(-1, _CELLS[0], len(shown))

    def axis(j: int, middles: NDArray[np.float64]) -> Axis:
        in_units = input_scale(model, model.inputs[j]).value
        return Axis(input_name(model, model.inputs[j]), in_units(middles), in_units(dots[:, j]))

    return Regions(
        axes=tuple(map(axis, shown, cells)),
        answers=np.array([net.answers(anchor, shown, line) for line in grid]),
        targets=targets,
        held=tuple(
            (input_name(model, x), input_scale(model, x).value(int(anchor[j])))
            for j, x in enumerate(model.inputs)
            if j not in shown
        ),
        agreement=agreement,
    )


class _Net:
    """The model with its inputs for sensors, so that a window's statistics can be set too."""

    def __init__(self, model: Model) -> None:
        self.bounds = [(gate.low, gate.high) for gate in net_of(model).gates]
        kept = "labels", "weights", "units", "unit_weights", "unit_level", "min_margin"
        bare = Parameters(
            sensors=tuple(Sensor("", 0, *ends, *ends) for ends in self.bounds),
            inputs=tuple(Input(j, centre=x.centre) for j, x in enumerate(model.inputs)),
            **{name: getattr(model, name) for name in kept},
        )
        self._stream = Stream(bare)

    def answers(self, anchor: Integers, varied: list[int], values: Any) -> NDArray[np.int8]:
        """Each row of `values` sets the `varied` inputs; the others stay as in `anchor`."""
        rows = np.tile(anchor.astype(float), (len(values), 1))
        rows[:, varied] = values
        return self._stream.answers(rows).classes


def _best_slice(model: Model, net: _Net, dots: Integers) -> tuple[list[int], Integers, float]:
    """The inputs to show, and values for the others, that keep most of the model's answers."""
    real = net.answers(dots[0], list(range(dots.shape[1])), dots)
    # With all else at its median, one unit may silence both inputs. So try other places too.
    others = dots[np.linspace(0, len(dots) - 1, _MOST_ANCHORS, dtype=int)]
    anchors = [np.median(dots, axis=0).astype(np.int32), *others]
    shortlist = np.argsort(-_sway(model, dots), kind="stable")[:_SHORTLIST].tolist()
    slices = (
        (shown, anchor, float(np.mean(net.answers(anchor, shown, dots[:, shown]) == real)))
        for shown in map(list, combinations(shortlist, min(2, len(shortlist))))
        for anchor in anchors
    )
    return max(slices, key=lambda found: found[2])


def _sway(model: Model, dots: Integers) -> NDArray[np.float64]:
    """Roughly how far each input moves the net inputs, itself and through the step units."""
    sway = np.linalg.norm(np.array(model.weights, float)[:, 1:], axis=0) * dots.std(axis=0)
    for unit, weights in zip(model.units, model.unit_weights, strict=True):
        fires = np.all([(dots[:, x.input] > x.threshold) == x.above for x in unit], axis=0)
        sway[[x.input for x in unit]] += np.linalg.norm(weights) * model.unit_level * fires.std()
    return np.asarray(sway)


def _cells(dots: Integers, low: int, high: int, count: int) -> NDArray[np.float64]:
    """Cell middles across the dots, less far outliers, and within the input's bounds."""
    least, first, last, most = np.percentile(dots, [0, 1, 99, 100])
    if reach := (last - first) / 2:
        least, most = max(least, first - reach), min(most, last + reach)
    border = max(0.04 * (most - least), 0.5)
    edges = np.linspace(max(least - border, low - 0.5), min(most + border, high + 0.5), count + 1)
    return np.asarray((edges[1:] + edges[:-1]) / 2)
