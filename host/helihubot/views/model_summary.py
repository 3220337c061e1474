"""What `inspect` and the report say of a model."""

import json
import math
from collections.abc import Iterator, Sequence

from helihubot.model.inputs import FAMILIES, KINDS, STATISTICS, input_definitions
from helihubot.model.kind import decimal_text
from helihubot.model.model import Model
from helihubot.model.parameters import Novelty, Sensor
from helihubot.model.tables import board_bytes
from helihubot.sections import Block, Grid, Section, counted, narrowing, print_sections
from helihubot.shared.perceptron_novelty import SLACK, STEPS
from helihubot.views import model_words as words
from helihubot.views.model_words import Term

_MOST_DECIMALS = 6
_MOST_NAMES = 32
_MOST_OF_A_FAMILY = 10


def print_model(model: Model, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_as_json(model)))
    else:
        overview = f"{size_sentence(model)} Its classes are {', '.join(model.label_texts)}."
        print_sections(
            [
                Section("Model", [overview, order_sentence(model)]),
                *model_sections(model, brief=True),
            ]
        )


def size_sentence(model: Model) -> str:
    parts = counted(len(model.units), "step unit") if model.units else "no step units"
    if model.novelty and model.alarms:
        parts = counted(len(model.novelty.prototypes), "prototype")
    sentence = (
        f"The model uses {len(model.used_sensors)} of {counted(len(model.sensors), 'sensor')} and "
        f"{parts}. Its weights, thresholds and ranges are {board_bytes(model):,} bytes."
    )
    if model.teaching:
        sentence += " It can be taught on the board, where an input with no weight may gain one."
    if not (window := model.window):
        return f"{sentence} With its code it takes 10 KB of heap or more; `flash` measures that."
    hop = "reading" if window.hop == 1 else f"{window.hop:,} readings"
    when = f"every {hop}"
    if events := model.events:
        when = f"once for each movement, {events.lag + events.quiet} readings after its end"
    sentence += f" It answers {when}, from the last {window.size}"
    if model.rate_hz:
        sentence += f" ({window.size / model.rate_hz:.3g} s at {model.rate_hz:.4g} Hz)"
    return f"{sentence}. Its inputs are {words.kinds_kept(model)}. {words.cost_words(model)}"


def order_sentence(model: Model) -> str:
    """What a row of readings must hold, and which of it the model does not use."""

    def names(sensors: Sequence[int]) -> str:
        shown = ", ".join(model.sensor_names[j] for j in sensors[:_MOST_NAMES])
        more = len(sensors) - _MOST_NAMES
        return f"{shown} and {more} more (`inspect --json` has all)" if more > 0 else shown

    sentence = f"The board expects the readings in this order: {names(range(len(model.sensors)))}."
    if unused := model.unused_sensors:
        sentence += f" Not used, though each keeps its place: {names(unused)}."
    if not set(unused) <= set(model.checked_sensors):
        sentence += " An unused sensor is checked only if --range states its range."
    return sentence


def model_sections(model: Model, *, brief: bool = False) -> Iterator[Section]:
    yield Section("Sensors", list(_sensors(model)))
    if not model.alarms:
        yield Section("Weights", list(_weights(model, brief)))
    if model.novelty:
        yield Section("What is familiar", list(_prototypes(model, model.novelty)))
    if model.units:
        yield Section("Step units", list(_units(model)))


def _sensors(model: Model) -> Iterator[Block]:
    used = [model.sensors[j] for j in model.checked_sensors]
    clamps = any((x.low, x.high) != (x.clamp_low, x.clamp_high) for x in used)
    yield (
        "Each reading is first rounded to its sensor's step. Outside the accepted range the answer "
        f"is {words.refusal_word(model)}{'; inside it, the reading is clamped' if clamps else ''}."
    )
    shown = 4 if clamps else 3
    header = ["Sensor", "Step", "Accepted", "Clamped to"]
    yield Grid(header[:shown], [_sensor_row(sensor)[:shown] for sensor in used])
    yield from _frozen_limits(model)


def _frozen_limits(model: Model) -> Iterator[Block]:
    word = words.refusal_word(model)
    if limited := [sensor for sensor in model.sensors if sensor.max_run]:
        yield f"The answer is also {word} once a sensor repeats one reading more often than this."
        rows = [[x.name, f"{x.max_run:,}", _rests(x)] for x in limited]
        yield Grid(["Sensor", "Equal readings in a row", "May rest at"], rows)
    if model.max_row_run:
        yield f"After more than {model.max_row_run:,} equal rows on end, the answer is {word}."


def _rests(sensor: Sensor) -> str:
    ends = (("≤", sensor.rests_low), ("≥", sensor.rests_high))
    levels = [f"{sign} {decimal_text(x, sensor.places)}" for sign, x in ends if x is not None]
    return ", ".join(levels) or "-"


def _sensor_row(sensor: Sensor) -> list[str]:
    return [
        sensor.name,
        decimal_text(1, sensor.places),
        words.range_text(sensor, sensor.low, sensor.high),
        words.range_text(sensor, sensor.clamp_low, sensor.clamp_high),
    ]


def _weights(model: Model, brief: bool) -> Iterator[Block]:
    total = "the bias, plus weight × (value − centre) for each input"
    if model.units:
        total += ", plus the weights of the step units that fire"
    if len(model.weights) == 1:
        below, above = model.label_texts
        rule = f"The net input is {total}. From 0 up the answer is {above}; below 0 it is {below}."
    else:
        rule = f"A class's net input is {total}. The largest wins."
    if model.min_margin:
        rule += f" A lead of less than {model.min_margin / model.scale:.3g} is answered unknown."
    yield rule
    if definitions := input_definitions(model):
        yield definitions
    terms, left_out = [Term("(bias)", None, words.biases(model))], 0
    weighted = [  # The others only feed units.
        (KINDS[x.statistic].family, term)
        for x, term in zip(model.inputs, words.input_terms(model), strict=True)
        if any(term.weights)
    ]
    for family in FAMILIES:
        own = [term for found, term in weighted if found == family]
        if model.window and family != STATISTICS.family:
            own.sort(key=lambda term: -max(map(abs, term.weights)))
            if brief:
                left_out += len(own[_MOST_OF_A_FAMILY:])
                del own[_MOST_OF_A_FAMILY:]
        terms += own
    names = [[x.name, "" if x.centre is None else words.value_text(x.centre)] for x in terms]
    yield _weight_grid(model, ["Input", "Centre"], names, terms)
    if left_out:
        yield f"Left out: {counted(left_out, 'input')} with smaller weights. --json has all."


def _prototypes(model: Model, novelty: Novelty) -> Iterator[Block]:
    whose = "" if model.alarms else " of the winning class"
    yield (
        f"The answer is {words.refusal_word(model)} unless the inputs are near a prototype{whose}. "
        f"One input alone may lie {(math.sqrt(novelty.limit) + SLACK) / STEPS:.3g} widths from its "
        "centre, and several together less. --json has each prototype."
    )
    rows = []
    for name, cells in words.prototype_rows(model):
        spans = (
            {f"{x:.4g}": 0 for x in (min(each), max(each))} for each in zip(*cells, strict=True)
        )
        rows.append([name, *map(" to ".join, spans)])
    yield Grid(["Input", "Centres", "Widths"], rows)
    if model.alarms and (definitions := input_definitions(model)):
        yield definitions


def _units(model: Model) -> Iterator[Block]:
    yield "A unit adds its weights when all its tests hold. The strongest come first."
    terms = words.unit_terms(model)
    strongest = max(map(abs, terms[0].weights)) or 1
    grid = _weight_grid(model, ["When"], [[term.name] for term in terms], terms)
    yield grid._replace(shades=[[w / strongest for w in term.weights] for term in terms])


def _weight_grid(
    model: Model, header: list[str], names: list[list[str]], terms: Sequence[Term]
) -> Grid:
    """A column for each neuron; then with numbers for names; then only each row's extremes."""
    labels = model.neuron_labels

    def grid(columns: Sequence[str], cells: Sequence[Sequence[str]]) -> Grid:
        rows = [[*name, *row] for name, row in zip(names, cells, strict=True)]
        return Grid([*header, *columns], rows)

    figures = [_figures(term.weights) for term in terms]
    if len(labels) == 1:
        return grid(["Weight"], figures)

    def brief(classes: Sequence[str], key: str) -> Grid:
        cells = [
            [f"{classes[k]}: {row[k]}" for k in map(weights.index, (max(weights), min(weights)))]
            for (_, _, weights), row in zip(terms, figures, strict=True)
        ]
        return grid(["Largest weight", "Smallest weight"], cells)._replace(key=key)

    numbers = [str(k + 1) for k in range(len(labels))]
    key = ", ".join(map("{}: {}".format, numbers, labels))
    no_room = "There is no room for every class; --json has all weights."
    return narrowing(
        grid(labels, figures),
        grid(numbers, figures)._replace(key=key),
        brief(labels, no_room),
        brief(numbers, f"{no_room} {key}"),
    )


def _figures(weights: Sequence[float]) -> list[str]:
    """Three digits of the largest weight, and as many decimals for the others."""
    places = max(0, 2 - math.floor(math.log10(max(map(abs, weights)) or 1)))
    form = f"+.{places}f" if places <= _MOST_DECIMALS else "+.2e"
    return [format(weight, form) if weight else "0" for weight in weights]


def _as_json(model: Model) -> dict[str, object]:
    return {
        "labels": list(model.labels),
        "sensors": [
            {
                "name": sensor.name,
                "used": j in model.used_sensors,
                "checked": j in model.checked_sensors,
                "max_run": sensor.max_run or None,
                "step": sensor.reading(1),
                "min": sensor.reading(sensor.low),
                "max": sensor.reading(sensor.high),
                "clamp": [sensor.reading(sensor.clamp_low), sensor.reading(sensor.clamp_high)],
            }
            for j, sensor in enumerate(model.sensors)
        ],
        "window": model.window and {"size": model.window.size, "hop": model.window.hop},
        "events": model.events and vars(model.events),
        "max_row_run": model.max_row_run or None,
        "rate_hz": model.rate_hz,
        "neurons": list(model.neuron_labels),
        "bias": words.biases(model),
        "inputs": [term._asdict() for term in words.input_terms(model)],
        "units": [{"when": x.name, "weights": x.weights} for x in words.unit_terms(model)],
        "min_margin": model.min_margin / model.scale,
        "prototypes": model.novelty
        and {
            "labels": [model.labels[x.label] for x in model.novelty.prototypes],
            "centres_and_widths": dict(words.prototype_rows(model)),
        },
        "scale": model.scale,
        "board_bytes": board_bytes(model),
        "checksum": model.checksum,
    }
