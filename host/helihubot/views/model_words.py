"""A model's integers in the user's words and units."""

from collections import Counter
from typing import NamedTuple

from helihubot.model.cost import model_cost
from helihubot.model.inputs import FAMILIES, KINDS, input_name, input_scale
from helihubot.model.kind import decimal_text
from helihubot.model.model import Model
from helihubot.model.parameters import Sensor, Test, Unit
from helihubot.sections import counted
from helihubot.shared.perceptron_fixed import MAX_FIXED


class Term(NamedTuple):
    """What one input adds to each net input: weight × (value − centre), or weight if it fires."""

    name: str
    centre: float | None
    weights: list[float]


def range_text(sensor: Sensor, low: int, high: int) -> str:
    if high == -low == MAX_FIXED:
        return "any number"
    return f"{decimal_text(low, sensor.places)} to {decimal_text(high, sensor.places)}"


def refusal_word(model: Model) -> str:
    return model.label_texts[-1] if model.alarms else "unknown"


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
    return input_scale(model, model.inputs[test.input]).threshold_text(test.threshold)


def kinds_kept(model: Model) -> str:
    """Such as "12 statistics, 8 parts and 96 patterns"."""
    kept = Counter(KINDS[x.statistic].family for x in model.inputs)
    *first, last = (counted(kept[x], x.removesuffix("s")) for x in FAMILIES if kept[x])
    return f"{', '.join(first)} and {last}" if first else last


def cost_words(model: Model) -> str:
    each_reading, when_due, heap_bytes = model_cost(model)
    return (
        f"On a Cortex-M0 it takes about {round(each_reading, -2):,} instructions a reading, "
        f"{round(each_reading + when_due, -3):,} when it answers, and {heap_bytes / 1024:.0f} KB "
        "of heap with its code (more while it loads); `flash` measures that."
    )


def biases(model: Model) -> list[float]:
    return [row[0] / model.scale for row in model.weights]


def input_terms(model: Model) -> list[Term]:
    terms = []
    for j, input_ in enumerate(model.inputs, 1):
        scale = input_scale(model, input_)
        weights = [row[j] / scale.step / model.scale for row in model.weights]
        terms.append(Term(input_name(model, input_), scale.value(input_.centre), weights))
    return terms


def prototype_rows(model: Model) -> list[tuple[str, list[tuple[float, float]]]]:
    """For each input that prototypes watch: its name, and its centre and width in each of them."""
    assert model.novelty
    rows, prototypes = [], model.novelty.prototypes
    for at, input_ in enumerate(model.inputs[j] for j in model.novelty.inputs):
        scale = input_scale(model, input_)
        cells = [(scale.value(x.centres[at]), x.widths[at] * scale.step) for x in prototypes]
        rows.append((input_name(model, input_), cells))
    return rows


def unit_terms(model: Model) -> list[Term]:
    """The strongest unit comes first."""
    terms = [
        Term(condition(model, unit), None, [w * model.unit_level / model.scale for w in row])
        for unit, row in zip(model.units, model.unit_weights, strict=True)
    ]
    return sorted(terms, key=lambda term: -max(map(abs, term.weights)))
