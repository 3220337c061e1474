"""Every kind of input that a neuron can have: its arithmetic, bounds, cost and words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from fractions import Fraction
from functools import cache

from helihubot.errors import ModelError
from helihubot.model.kind import (
    PART_NAMES,
    SMALL_INT,
    Cost,
    Job,
    Kind,
    Routine,
    Scale,
    Source,
    has_part,
    part_edges,
    part_name,
    rounded,
)
from helihubot.model.parameters import NO_WINDOW, Input, Parameters, Sensor, Window
from helihubot.model.patterns import PATTERN
from helihubot.shared import perceptron_bands as bands
from helihubot.shared import perceptron_window as shared

SEGMENTS = (8, 16, 32, 64, 128, 256)  # A longer one's sums could overflow.
_SPREAD = "spread is the readings' average distance from their rounded mean"
_ROUGHNESS = "roughness is the readings' average distance from the reading before"
_DEFAULTS = {field.name: field.default for field in fields(Input)}


def _largest_sum(x: Source) -> int:
    return (x.span + 1) * x.window.size


STATISTICS = Routine(
    family="statistics",
    when_due=shared.statistics,
    outputs=shared.ROUGHNESS + 1,
    jobs=lambda x, rings: (Job((*rings, x.shift), Cost(when_due=113 * x.window.size)),),
    largest=_largest_sum,
    code_bytes=1200,
)


def _sum_bounds(x: Source) -> tuple[int, int]:
    return 0, x.span * x.window.size >> x.shift


def _statistic(output: int, scale: Callable[[Source], Scale], definition: str = "") -> Kind:
    bounds = (lambda x: (0, x.span)) if output in (shared.MIN, shared.MAX) else _sum_bounds
    return Kind(STATISTICS, output, bounds, scale, _statistic_name, definition)


def _statistic_name(x: Source) -> str:
    return f"{x.input.statistic}({x.sensor.name})"


def _mean_of(x: Source, terms: int, origin: int = 0) -> Scale:
    return Scale(x.sensor.places, origin, x.shift, terms)


def _part_length(x: Source) -> int:
    start, end = part_edges(x.input, x.window.size)
    return end - start


PARTS = Routine(
    family="parts",
    when_due=shared.parts,
    outputs=shared.PART_ROUGHNESS + 1,
    jobs=lambda x, rings: (
        Job((*rings, x.shift), Cost(when_due=400 + 81 * x.window.size)),
        Job((*part_edges(x.input, shared.EIGHTHS), _part_length(x)), Cost(when_due=270)),
    ),
    largest=lambda x: max(_largest_sum(x), _sum_bounds(x)[1] * x.window.size),
    code_bytes=1700,
    fields=("part", "parts"),
    is_possible=lambda x: has_part(x, x.window.size // 2),
    scratch=lambda window: shared.PART_STATE,
)


def _segment_count(x: Source) -> int:
    return 2 * x.window.size // x.input.segment - 1


@cache
def _cosines(length: int) -> tuple[int, ...]:
    turns = (phase / length for phase in range(length + length // 4))
    return tuple(round(bands.ONE * math.cos(math.tau * turn)) for turn in turns)


def _band_jobs(x: Source, rings: tuple[int, ...]) -> tuple[Job, ...]:
    length, segments = x.input.segment, _segment_count(x)
    each_ring, each_band = (47, 0) if length == bands.FFT_LENGTH else (76, 41)
    return (
        Job((length, *_cosines(length))),
        Job(rings, Cost(when_due=2600 + 50 * x.window.size + each_ring * length * segments)),
        Job((x.input.cycles,), Cost(when_due=450 + (each_band * length + 110) * segments)),
    )


def _band_bounds(x: Source) -> tuple[int, int]:
    most = ((x.span + 1) * x.input.segment) ** 2 * _segment_count(x)
    return 0, bands.STEPS * (most.bit_length() + bands.FLOOR_BITS)


def _decibels(x: Source) -> Scale:
    """Of the mean square, in the sensor's unit, of a tone in the middle of the band."""
    at_zero = 8 / (x.input.segment**2 * _segment_count(x) << bands.FLOOR_BITS)
    origin = 10 * math.log10(at_zero) - 20 * x.sensor.places
    return Scale(0, Fraction(origin), terms=Fraction(bands.STEPS / (10 * math.log10(2))))


def band_edges(input_: Input) -> tuple[float, float]:
    """In cycles a reading."""
    return (input_.cycles - 0.5) / input_.segment, min((input_.cycles + 0.5) / input_.segment, 0.5)


def _band_name(x: Source) -> str:
    low, high = (rounded(edge * (x.rate_hz or 1)) for edge in band_edges(x.input))
    return f"{x.sensor.name}, power at {low}–{high} {'Hz' if x.rate_hz else 'cycles a reading'}"


BANDS = Routine(
    family="bands",
    when_due=bands.band_powers,
    outputs=1,
    jobs=_band_jobs,
    largest=lambda x: max(x.span, x.input.segment << (bands.LEVEL_BITS + bands.ONE_BITS - 1)),
    code_bytes=6600,
    fields=("cycles", "segment"),
    # Hann's window keeps a steady level out of all bands from two cycles on.
    is_possible=lambda x: (
        x.input.segment in SEGMENTS and 4 <= 2 * x.input.cycles <= x.input.segment <= x.window.size
    ),
    scratch=lambda window: bands.READINGS + 3 * window.size,
)

# By `Input.statistic`, which is also the word in the model file.
KINDS: dict[str | None, Kind] = {
    None: Kind(
        routine=None,
        output=0,
        bounds=lambda x: (x.sensor.clamp_low, x.sensor.clamp_high),
        scale=lambda x: Scale(x.sensor.places),
        name=lambda x: x.sensor.name,
    ),
    "mean": _statistic(shared.MEAN, lambda x: _mean_of(x, x.window.size, x.sensor.clamp_low)),
    "min": _statistic(shared.MIN, lambda x: Scale(x.sensor.places, x.sensor.clamp_low)),
    "max": _statistic(shared.MAX, lambda x: Scale(x.sensor.places, x.sensor.clamp_low)),
    "spread": _statistic(shared.SPREAD, lambda x: _mean_of(x, x.window.size), _SPREAD),
    "roughness": _statistic(shared.ROUGHNESS, lambda x: _mean_of(x, x.window.size - 1), _ROUGHNESS),
    "part_mean": Kind(
        PARTS,
        shared.PART_MEAN,
        bounds=lambda x: (-_sum_bounds(x)[1], _sum_bounds(x)[1]),
        scale=lambda x: _mean_of(x, x.window.size),
        name=lambda x: f"{x.sensor.name}, level of {part_name(x)}",
        definition="a part's level is its mean less the whole window's",
    ),
    "part_roughness": Kind(
        PARTS,
        shared.PART_ROUGHNESS,
        bounds=lambda x: (0, x.span * _part_length(x) >> x.shift),
        scale=lambda x: _mean_of(x, _part_length(x) - (not x.input.part)),
        name=lambda x: f"{x.sensor.name}, roughness of {part_name(x)}",
        definition=_ROUGHNESS,
    ),
    "pattern": PATTERN,
    "band": Kind(BANDS, 0, _band_bounds, _decibels, _band_name, definition="power is in decibels"),
}


def families() -> list[str]:
    return list(dict.fromkeys(kind.family for kind in KINDS.values()))


def routines() -> list[Routine]:
    return list(dict.fromkeys(kind.routine for kind in KINDS.values() if kind.routine))


def look_up(
    input_: Input, sensors: Sequence[Sensor], window: Window | None, rate_hz: float | None = None
) -> tuple[Kind, Source]:
    """An input's entry in the table, and what the entry's functions take."""
    kind = KINDS.get(input_.statistic)
    if kind is None or (kind.routine is None) != (window is None):
        raise ModelError(
            f"invalid model: {input_.statistic!r} is no kind of input "
            f"{'with' if window else 'without'} a window. Upgrade helihubot, or train it again."
        )
    return kind, Source(
        input_, tuple([sensors[j] for j in input_.sensors]), window or NO_WINDOW, rate_hz
    )


def is_possible(input_: Input, sensors: Sequence[Sensor], window: Window | None) -> bool:
    """Whether an input's fields make sense for its kind, with no others set."""
    kind, source = look_up(input_, sensors, window)
    routine = kind.routine
    own = ("sensor", "statistic", "centre", *(routine.fields if routine else ()))
    is_plain = all(x in own or getattr(input_, x) == default for x, default in _DEFAULTS.items())
    return is_plain and (not routine or routine.is_possible(source))


def fits(input_: Input, sensors: Sequence[Sensor], window: Window | None) -> bool:
    """Whether every intermediate of an input is a small integer on the board."""
    kind, source = look_up(input_, sensors, window)
    return not kind.routine or kind.routine.largest(source) <= SMALL_INT


def all_inputs(sensor_count: int, window: Window | None) -> list[Input]:
    """Each sensor's reading or statistics, in the order of the columns that training sees."""
    routine = STATISTICS if window else None
    names = [name for name, kind in KINDS.items() if kind.routine is routine]
    return [Input(sensor, name) for sensor in range(sensor_count) for name in names]


def part_inputs(sensor_count: int, window: Window) -> list[Input]:
    return [
        Input(sensor, name, part=part, parts=count)
        for sensor in range(sensor_count)
        for count in PART_NAMES
        if 1 < count <= window.size // 2
        for part in range(count)
        for name in ("part_mean", "part_roughness")
    ]


def band_inputs(
    sensor_count: int, window: Window, segments: Sequence[int] = (16, 32, 64)
) -> list[Input]:
    return [
        Input(sensor, "band", cycles=cycles, segment=segment)
        for sensor in range(sensor_count)
        for segment in segments
        if segment <= window.size
        for cycles in range(2, segment // 2 + 1)
    ]


def input_bounds(
    input_: Input, sensors: Sequence[Sensor], window: Window | None
) -> tuple[int, int]:
    """The least and the most that an input can be, before its centre is taken off."""
    kind, source = look_up(input_, sensors, window)
    return kind.bounds(source)


def input_scale(model: Parameters, input_: Input) -> Scale:
    kind, source = look_up(input_, model.sensors, model.window)
    return kind.scale(source)


def input_name(model: Parameters, input_: Input) -> str:
    kind, source = look_up(input_, model.sensors, model.window, model.rate_hz)
    return kind.name(source)


def input_definitions(model: Parameters) -> str:
    """A sentence on those of the model's inputs that need one, or nothing."""
    kept = {input_.statistic for input_ in model.inputs}
    clauses = dict.fromkeys(k.definition for name, k in KINDS.items() if name in kept)
    sentence = "; ".join(filter(None, clauses))
    return f"Over the window, {sentence}." if sentence else ""
