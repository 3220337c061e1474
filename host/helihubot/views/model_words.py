"""A model's integers in the user's words and units."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from helihubot.model.integer import Model
from helihubot.model.parts import Input, Sensor, Test, Unit, input_scale


class Term(NamedTuple):
    """What one input adds to each net input: weight × (value − centre), or weight if it fires."""

    name: str
    centre: float | None
    weights: list[float]


def decimal_text(steps: int, places: int) -> str:
    return f"{Decimal(f'{steps}e{-places}'):f}"


def range_text(sensor: Sensor, low: int, high: int) -> str:
    return f"{decimal_text(low, sensor.places)} to {decimal_text(high, sensor.places)}"


def input_name(model: Model, input_: Input) -> str:
    name = model.sensors[input_.sensor].name
    return f"{input_.statistic}({name})" if input_.statistic else name


def input_value(model: Model, input_: Input, fixed: Any) -> Any:
    """An input's integer, or an array of them, in the sensor's own unit."""
    origin, step = input_scale(input_, model.sensors[input_.sensor], model.window)
    return origin + fixed * step


def value_text(value: float) -> str:
    return f"{value:.8g}"


def condition(model: Model, unit: Unit) -> str:
    """Such as "front ≤ 0.90 and left > 0.49"."""
    return " and ".join(
        f"{input_name(model, model.inputs[test.input])} {'>' if test.above else '≤'} "
        f"{threshold_text(model, test)}"
        for test in dict.fromkeys(unit)
    )


def threshold_text(model: Model, test: Test) -> str:
    """A decimal that parts the input's possible values exactly where the integer test does."""
    input_ = model.inputs[test.input]
    sensor, window = model.sensors[input_.sensor], model.window
    if window is None:
        return decimal_text(test.threshold, sensor.places)
    if input_.statistic in ("min", "max"):
        return decimal_text(sensor.clamp_low + test.threshold, sensor.places)
    # The model tests a shifted sum. Find the largest sum that is not above the threshold.
    total = ((test.threshold + 1) << window.shift(sensor)) - 1
    terms = window.size - 1 if input_.statistic == "roughness" else window.size
    if input_.statistic == "mean":
        total += sensor.clamp_low * terms
    # Its average may not end as a decimal, but any number short of the next sum's will do.
    average, next_average = Fraction(total, terms), Fraction(total + 1, terms)
    extra = 0
    while math.ceil(average * 10**extra) >= next_average * 10**extra:
        extra += 1
    return decimal_text(math.ceil(average * 10**extra), sensor.places + extra)


def neuron_labels(model: Model) -> tuple[str, ...]:
    """The label that each neuron speaks for."""
    return model.label_texts[-len(model.weights) :]


def biases(model: Model) -> list[float]:
    return [row[0] / model.scale for row in model.weights]


def input_terms(model: Model) -> list[Term]:
    terms = []
    for j, input_ in enumerate(model.inputs, 1):
        _, step = input_scale(input_, model.sensors[input_.sensor], model.window)
        centre = input_value(model, input_, input_.centre)
        weights = [row[j] / step / model.scale for row in model.weights]
        terms.append(Term(input_name(model, input_), centre, weights))
    return terms


def unit_terms(model: Model) -> list[Term]:
    """The strongest unit comes first."""
    terms = [
        Term(condition(model, unit), None, [w * model.unit_level / model.scale for w in row])
        for unit, row in zip(model.units, model.unit_weights, strict=True)
    ]
    return sorted(terms, key=lambda term: -max(map(abs, term.weights)))
