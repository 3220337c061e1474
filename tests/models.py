"""Made-up models, and the arithmetic written out in the plainest way as a reference."""

import cmath
import math
import random
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from itertools import pairwise

import numpy as np

from helihubot.export.modules import MAIN_SOURCE, model_files, runtime_files
from helihubot.model.inputs import (
    SEGMENTS,
    all_inputs,
    band_inputs,
    fits,
    input_bounds,
    part_inputs,
)
from helihubot.model.lessons import made_teachable
from helihubot.model.parameters import Events, Input, Novelty, Prototype, Sensor, Test, Window
from helihubot.model.patterns import TAPS
from helihubot.model.quantise import quantise, quantise_estimator

UNKNOWN, WAIT = -1, -2


def made_up_model(
    sensors=4,
    classes=3,
    units=0,
    window=None,
    seed=0,
    wild=False,
    min_margin=0.0,
    labels=None,
    further=0,
):
    """Distance sensors in metres or, if `wild`, sensors of every scale, sign and kind of range."""
    rng = random.Random(seed)
    window = window and Window(*window)
    described = [_sensor(rng, f"s{j}", wild) for j in range(sensors)]
    inputs = all_inputs(sensors, window)
    if further:
        inputs += drawn_inputs(rng, described, window, further)
    bounds = [input_bounds(item, described, window) for item in inputs]
    neurons = 1 if classes == 2 else classes

    def weight():
        return 0.0 if wild and rng.random() < 0.2 else rng.gauss(0, 1)

    def test():
        j = rng.randrange(len(inputs))
        low, high = bounds[j]
        margin = -2 if wild else (high - low) // 3
        return Test(j, rng.random() < 0.5, rng.randint(low + margin, high - margin))

    return quantise(
        sensors=described,
        labels=labels or [f"class{k}" for k in range(classes)],
        centres=[(low + high) // 2 for low, high in bounds],
        coef=[[weight() * 6 / (high - low + 1) for low, high in bounds] for _ in range(neurons)],
        intercept=[rng.gauss(0, 0.1) for _ in range(neurons)],
        units=[tuple(test() for _ in range(rng.randint(1, 3))) for _ in range(units)],
        unit_coef=[[weight() for _ in range(units)] for _ in range(neurons)],
        min_margin=min_margin,
        window=window,
        inputs=inputs,
    )


def estimator(outputs=1, ramps=0, seed=0, **options):
    """Its numbers are of every size, and often reach the ends of their ranges."""
    rng, base = np.random.default_rng(seed), made_up_model(seed=seed, **options)
    bounds = np.array([input_bounds(x, base.sensors, base.window) for x in base.inputs])
    sizes = 10.0 ** rng.integers(-3, 5, outputs)
    weights = rng.normal(size=(outputs + ramps, 1 + len(bounds))) / np.r_[3, np.ptp(bounds, 1) + 1]
    weights[:outputs] *= sizes[:, None]
    return quantise_estimator(
        sensors=base.sensors,
        names=[f"y{k}" for k in range(outputs)],
        ranges=[(-size, size / 2) for size in sizes],
        centres=bounds.sum(axis=1) // 2,
        weights=weights,
        ramp_weights=rng.normal(size=(ramps, outputs)) * sizes,
        window=base.window,
        inputs=base.inputs,
    )


def motion_model(window=(40, 7), sensors=3, classes=3, further=24, **options):
    """With parts, patterns and bands beside the five statistics."""
    return made_up_model(sensors, classes, window=window, further=further, **options)


def events_model(window=20, bridged=0, **options):
    """Its thresholds are so high that `fixed_rows` make a movement every dozen readings."""
    model = motion_model((window, window, bridged), **options)
    thresholds = tuple(1 + (s.clamp_high - s.clamp_low) * 2 // 3 for s in model.sensors)
    return replace(
        model, events=Events(thresholds, 3, 2, shortest=5, longest=24, weakest=2, other=True)
    )


def drawn_inputs(rng, sensors, window, count):
    def pattern():
        sensor, other = rng.randrange(len(sensors)), rng.choice([None, *range(len(sensors))])
        step = rng.choice([1, rng.randint(1, (window.size - 1) // 8), (window.size - 1) // 8])
        parts = rng.choice([n for n in (1, 1, 2, 4, 8) if n <= window.size - 8 * step])
        span = sensors[sensor].clamp_high - sensors[sensor].clamp_low
        return Input(
            sensor,
            "pattern",
            part=rng.randrange(parts),
            parts=parts,
            taps=rng.choice(TAPS),
            step=step,
            threshold=rng.choice([0, -1, rng.randint(-2 * span, 2 * span)]),
            other=other,
            factor=0 if other is None else rng.choice([1, -1, -10]),
        )

    patterns = [pattern() for _ in range(count)] if window.size > 8 else []
    pools = part_inputs(len(sensors), window), band_inputs(len(sensors), window, SEGMENTS), patterns
    drawn = [x for pool in pools for x in rng.sample(pool, min(len(pool), count // 3))]
    rng.shuffle(drawn)
    return [x for x in dict.fromkeys(drawn) if fits(x, sensors, window)]


def with_prototypes(model, alarm=False, seed=0):
    """`model`, to which about half of `fixed_rows` are unfamiliar: unknown, or its last label."""
    rng, size = random.Random(seed), model.window.size if model.window else 1
    rows = fixed_rows(model, size + 40, seed, strays=0)
    seen = [
        [reference_input(model.sensors, x, rows[at : at + size]) for x in model.inputs]
        for at in range(40)
    ]
    watched = tuple(rng.sample(range(len(model.inputs)), min(20, len(model.inputs))))
    spans = [max(x[j] for x in seen) - min(x[j] for x in seen) for j in watched]
    prototypes = tuple(
        Prototype(
            label,
            tuple(example[j] for j in watched),
            tuple(1 + span // rng.choice([4, 4, 8, 16, 200]) for span in spans),
        )
        for label in range(len(model.labels) - alarm)
        for example in rng.sample(seen, rng.randint(1, 3))
    )
    novelty = Novelty(watched, prototypes, 0, alarm)
    distances = sorted(min(_distances(novelty, x)) for x in seen)
    if alarm:
        weights = tuple((0,) * len(row) for row in model.weights)
        model = replace(model, weights=weights, units=(), unit_weights=(), min_margin=0)
    return replace(model, novelty=replace(novelty, limit=distances[24 if alarm else 32]))


def anomaly_model(healthy=1, seed=0, **options):
    labels = [*(f"ok{k}" for k in range(healthy)), "anomaly"]
    model = made_up_model(classes=healthy + 1, labels=labels, seed=seed, **options)
    return with_prototypes(model, alarm=True, seed=seed)


def guarded(model, seed=0):
    """`model` with two unused sensors, the last with a stated range; in a window, it can freeze."""
    rng = random.Random(seed)
    extra = Sensor("spare", 0, 0, 9, 0, 9), Sensor("front", 0, 20, 4000, 300, 900, stated=True)
    model = replace(model, sensors=model.sensors + extra)
    if not model.window:
        return model
    sensors = tuple(
        replace(
            s,
            max_run=rng.choice([0, 2, 3, 4]),
            rests_low=rng.choice([None, s.low]),
            rests_high=rng.choice([None, s.high]),
        )
        for s in model.sensors
    )
    return replace(model, sensors=sensors, max_row_run=rng.choice([0, 2, 3]))


def teachable(model, seed=0):
    """`model`, as if it had been trained with --teachable on random rows."""
    run = model.window.size + 3 * model.window.hop if model.window else 8
    targets = np.repeat(np.arange(len(model.labels), dtype=np.int32), run)
    rows = as_floats(model, fixed_rows(model, len(targets), seed, strays=0))
    if not model.window:  # As after training, it is right on them, so a lesson's mistakes count.
        rows = as_floats(model, fixed_rows(model, 400, seed, strays=0))
        targets = model.answers(rows).classes.astype(np.int32)
    return made_teachable(model, np.array(rows), targets, targets)


def sticking(rows, seed=0):
    """`rows`, in which now and then one sensor, or all, keep their reading for a while."""
    rng = random.Random(seed)
    rows = [list(row) for row in rows]
    for start in range(0, len(rows), 14):
        columns = rng.choice([range(len(rows[0])), *[[rng.randrange(len(rows[0]))]] * 2])
        for row in rows[start : start + rng.randint(2, 6)]:
            for j in columns:
                row[j] = rows[start][j]
    return rows


def _sensor(rng, name, wild):
    if not wild:
        high = rng.randint(9000, 9900)
        return Sensor(name, 3, 1, high, 1, high)
    span = rng.choice([0, 1, 255, 5000, 196605, 2**20])
    low = rng.choice([0, -span // 2, 10132500, -99_000_000])
    slack = rng.choice([0, 0, 3, 900_000])
    return Sensor(name, rng.randint(-3, 7), low - slack, low + span + slack, low, low + span)


def fixed_rows(model, count, seed=0, strays=0.05):
    """Fixed-point readings: at and between the limits, and now and then just past one."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        row = [
            rng.choice([s.low, s.high, *(rng.randint(s.clamp_low, s.clamp_high) for _ in "abcd")])
            for s in model.sensors
        ]
        if rng.random() < strays:
            j = rng.randrange(len(row))
            row[j] = rng.choice([model.sensors[j].low - 1, model.sensors[j].high + 1])
        rows.append(row)
    return rows


def as_text(model, row):
    return ",".join(
        f"{Decimal(value).scaleb(-sensor.places):f}"
        for value, sensor in zip(row, model.sensors, strict=True)
    )


def as_floats(model, rows):
    return [[float(cell) for cell in as_text(model, row).split(",")] for row in rows]


def reference_fixed(text, places):
    with localcontext(Context(prec=5000)):
        return int(Decimal(text).scaleb(places).to_integral_value(ROUND_HALF_UP))


def reference_answers(model, rows):
    """(class, net inputs) for each row of fixed-point readings."""
    if model.window and model.window.max_bridged:
        strict = replace(model, window=replace(model.window, max_bridged=0))
        return reference_answers(strict, reference_bridged(model, rows))
    if model.events:
        return _reference_events(model, rows)
    nothing = [0] * len(model.outputs or model.weights)
    answers = []
    accepted = [_accepted(model, row) and not _frozen(model, rows, i) for i, row in enumerate(rows)]
    for end in range(1, len(rows) + 1):
        size, hop = (model.window.size, model.window.hop) if model.window else (1, 1)
        if end < size or (end - size) % hop:
            answers.append((WAIT if accepted[end - 1] else UNKNOWN, nothing))
        elif not all(accepted[end - size : end]):
            answers.append((UNKNOWN, nothing))
        else:
            inputs = [
                reference_input(model.sensors, x, rows[end - size : end]) for x in model.inputs
            ]
            z = _net_inputs(model, inputs)
            # Prototypes see a single reading before it is clamped.
            seen = inputs if model.window else [rows[end - 1][x.sensor] for x in model.inputs]
            judged = _judged(model, seen, _winner(z, model.min_margin), z)
            answers.append((0, _numbers(model, z)) if model.outputs else judged)
    if model.novelty and model.novelty.alarm:
        return [(len(model.labels) - 1 if index == UNKNOWN else index, z) for index, z in answers]
    return answers


def reference_bridged(model, rows):
    """The rows, with the last good one in the place of each that is bridged."""
    good, mended = [_accepted(model, row) for row in rows], []
    for at, row in enumerate(rows):
        rare = good[: at + 1][-model.window.size :].count(False) <= model.window.max_bridged
        mended.append(mended[-1] if not good[at] and rare and any(good[:at][-2:]) else row)
    return mended


def _numbers(model, z):
    ramps = [max(0, net_input) // 2**14 for net_input in z[len(model.outputs) :]]
    numbers = []
    for k, output in enumerate(model.outputs):
        total = z[k] + sum(row[k] * x for row, x in zip(model.ramp_weights, ramps, strict=True))
        numbers.append(
            sorted([output.low, total // 2**output.shift + output.centre, output.high])[1]
        )
    return numbers


def _reference_events(model, rows):
    events, size, nothing = model.events, model.window.size, [0] * len(model.weights)
    sensors = tuple(replace(s, max_run=0) for s in model.sensors)
    plain = replace(model, events=None, sensors=sensors, max_row_run=0)
    accepted = [_accepted(model, row) and not _frozen(model, rows, i) for i, row in enumerate(rows)]
    other = len(model.labels) - 1 if events.other else None
    answers, strengths, remembered = [], [], 0  # `strengths` has the movement so far.
    for at, row in enumerate(rows):
        answers.append((WAIT if accepted[at] else UNKNOWN, nothing))
        if accepted[at]:
            earlier = zip(
                row, rows[max(at - events.lag, remembered)], events.thresholds, strict=True
            )
            strength = min(1000, max(abs(now - then) // least for now, then, least in earlier))
        else:
            strength, remembered = None, at + 1
        if strengths or strength != 0:
            strengths.append(strength)
        if len(strengths) < events.shortest or strengths[-events.quiet :] != [0] * events.quiet:
            continue
        if sum(filter(None, strengths)) >= events.weakest:
            window = [rows[max(i, at - len(strengths))] for i in range(at + 1 - size, at + 1)]
            clean = None not in strengths[-size:]
            answer, z = reference_answers(plain, window)[-1] if clean else (UNKNOWN, nothing)
            answers[-1], remembered = (
                (UNKNOWN if len(strengths) > events.longest or answer == other else answer, z),
                at + 1,
            )
        strengths = []
    return answers


def reference_lines(model, rows, scores=False):
    words = [*model.label_texts, "wait", "unknown"]
    return [
        ",".join([words[index], *map(str, z if scores else [])])
        for index, z in reference_answers(model, rows)
    ]


def _accepted(model, row):
    used = {j for item in model.inputs for j in (item.sensor, item.other)}
    return all(
        s.low <= row[j] <= s.high for j, s in enumerate(model.sensors) if s.stated or j in used
    )


def _frozen(model, rows, at):
    def before(count):
        return rows[at - count : at] if 0 < count <= at else []

    for j, (s, value) in enumerate(zip(model.sensors, rows[at], strict=True)):
        rests = s.rests_low is not None and value <= s.rests_low
        rests |= s.rests_high is not None and value >= s.rests_high
        if not rests and {row[j] for row in before(s.max_run)} == {value}:
            return True
    return set(map(tuple, before(model.max_row_run))) == {tuple(rows[at])}


def _levels(sensors, j, rows):
    low, high = sensors[j].clamp_low, sensors[j].clamp_high
    return [min(max(row[j], low), high) - low for row in rows]


def _part(item, values):
    count = len(values)
    return values[count * item.part // item.parts : count * (item.part + 1) // item.parts]


def _pattern(sensors, item, rows):
    signal = _levels(sensors, item.sensor, rows)
    if item.other is not None:
        others = _levels(sensors, item.other, rows)
        signal = [a + item.factor * b for a, b in zip(signal, others, strict=True)]
    kernel = [2 if tap in item.taps else -1 for tap in range(9)]
    responses = [
        sum(weight * signal[start + tap * item.step] for tap, weight in enumerate(kernel))
        for start in range(len(rows) - 8 * item.step)
    ]
    return sum(response > item.threshold for response in _part(item, responses))


def _band(item, values):
    """Rounded as the board rounds. test_kinds.py holds it against SciPy's Welch."""
    length, low, span = item.segment, min(values), max(values) - min(values)
    scaling = 12 - span.bit_length()
    scaled = [(value - low << 12) >> span.bit_length() for value in values]
    turns = [1024 * cmath.exp(2j * math.pi * n / length) for n in range(length)]
    cosines, sines = [round(z.real) for z in turns], [round(z.imag) for z in turns]
    power = halvings = 0
    for end in range(len(values), length - 1, -length // 2):
        tapered = [
            v * (1024 - c) >> 11 for v, c in zip(scaled[end - length : end], cosines, strict=True)
        ]
        a, b = (
            abs(sum(v * wave[n * item.cycles % length] for n, v in enumerate(tapered)))
            for wave in (cosines, sines)
        )
        while max(a, b) >> halvings >= 2**14 or power >= 2**29:
            power, halvings = power >> 2, halvings + 1
        power += (a >> halvings) ** 2 + (b >> halvings) ** 2
    if power < 16:
        return 0
    octaves = power.bit_length() - 1
    return max(0, 16 * (octaves + 2 * (halvings - scaling - 10) + 4) + (power << 4 >> octaves) - 16)


def reference_input(sensors, item, rows):
    sensor, values = sensors[item.sensor], _levels(sensors, item.sensor, rows)
    shift = Window(len(rows), 1).shift(sensor)
    match item.statistic:
        case None:
            return values[0] + sensor.clamp_low
        case "pattern":
            return _pattern(sensors, item, rows)
        case "band":
            return _band(item, values)
        case "part_mean":
            part = _part(item, values)
            return (sum(part) >> shift) * len(values) // len(part) - (sum(values) >> shift)
        case "part_roughness":
            return sum(_part(item, [0, *(abs(b - a) for a, b in pairwise(values))])) >> shift
    mean = reference_fixed(str(Decimal(sum(values)) / len(values)), 0)
    return {
        "mean": sum(values) >> shift,
        "min": min(values),
        "max": max(values),
        "spread": sum(abs(value - mean) for value in values) >> shift,
        "roughness": sum(abs(b - a) for a, b in pairwise(values)) >> shift,
    }[item.statistic]


def _net_inputs(model, inputs):
    fired = [all((inputs[t.input] > t.threshold) == t.above for t in unit) for unit in model.units]
    return [
        row[0]
        + sum(w * (v - i.centre) for w, v, i in zip(row[1:], inputs, model.inputs, strict=True))
        + sum(u[k] * model.unit_level for u, f in zip(model.unit_weights, fired, strict=True) if f)
        for k, row in enumerate(model.weights)
    ]


def _winner(z, min_margin):
    if len(z) == 1:
        return UNKNOWN if abs(z[0]) < min_margin else int(z[0] >= 0)
    second, best = sorted(z)[-2:]
    return UNKNOWN if best - second < min_margin else z.index(best)


def _distances(novelty, inputs):
    """For each class, to its nearest prototype."""

    def distance(prototype):
        terms = zip(novelty.inputs, prototype.centres, prototype.widths, strict=True)
        eighths = [min(abs(inputs[j] - c), 64 * w) * (2**23 // w) // 2**20 for j, c, w in terms]
        return sum(max(0, off - 12) ** 2 for off in eighths)

    labels = sorted({x.label for x in novelty.prototypes})
    return [min(distance(x) for x in novelty.prototypes if x.label == k) for k in labels]


def _judged(model, inputs, index, z):
    if not model.novelty or index == UNKNOWN:
        return index, z
    leads = [model.novelty.limit - x for x in _distances(model.novelty, inputs)]
    if not model.novelty.alarm:
        return index if leads[index] >= 0 else UNKNOWN, z
    z = [*leads, 0] if len(leads) > 1 else [-1 - leads[0]]
    return _winner(z, 0), z


def install(board, model, *, serve=True):
    """Put the exported files on an emulated board and, with `serve`, start its main.py."""
    board.put(runtime_files() | model_files(model) | ({"main.py": MAIN_SOURCE} if serve else {}))
    if serve and hasattr(board, "restart"):
        board.restart()
