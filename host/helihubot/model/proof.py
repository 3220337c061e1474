"""Bounds on the neurons' products and partial sums, in any order, for any accepted readings."""

from helihubot.model.inputs import input_bounds
from helihubot.model.parameters import Parameters
from helihubot.shared.perceptron_net import RAMP_SHIFT


def largest_intermediate(model: Parameters) -> int:
    reaches = [1]
    for input_ in model.inputs:
        low, high = input_bounds(input_, model.sensors, model.window)
        reaches.append(max(abs(low - input_.centre), abs(high - input_.centre), 1))
    bounds = [
        sum(abs(weight) * reach for weight, reach in zip(row, reaches, strict=True))
        + sum(abs(unit[neuron]) for unit in model.unit_weights) * model.unit_level
        for neuron, row in enumerate(model.weights)
    ]
    for weights, ramp in zip(model.ramp_weights, bounds[len(model.outputs) :], strict=False):
        for output, weight in enumerate(weights):
            bounds[output] += abs(weight) * (ramp >> RAMP_SHIFT)
    return model.min_margin + max(bounds)
