"""The kind of window input that counts how often a shape occurs, as MiniRocket does."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, count, groupby, product
from typing import NamedTuple

from helihubot.model.kind import (
    Cost,
    Job,
    Kind,
    Routine,
    Rows,
    Scale,
    Source,
    has_part,
    part_edges,
    part_name,
    rounded,
)
from helihubot.model.parameters import Input, Sensor
from helihubot.model.program import plus
from helihubot.shared import perceptron_patterns as shared
from helihubot.shared.perceptron_patterns import BITS, NEWEST_BIT, NEWEST_TAP, NEWEST_WORD
from helihubot.shared.perceptron_window import NEWEST, RINGS

_TAPS = range(NEWEST_TAP + 1)
TAPS = tuple(combinations(_TAPS, 3))
_SIGN_SHIFT = 30  # Leaves -1 or 0 of a small integer.
_NEAR_WORDS = 32  # From a pointer, Thumb code reaches so many in one instruction.


def positions(input_: Input, size: int) -> int:
    """At how many places a pattern's nine readings fit into a window."""
    return size - NEWEST_TAP * input_.step


def _pattern_jobs(x: Source, rings: tuple[int, ...]) -> tuple[Job, ...]:
    pattern, count = x.input, positions(x.input, x.window.size)
    start, end = part_edges(pattern, count)
    words = -(-x.window.size // BITS)
    signal = (rings[0], rings[-1], pattern.factor, pattern.step)
    counting = 280 + 98 * (end - start) // BITS
    return (
        Job((words,), Cost(400, 400)),
        Job(signal, Cost(245, 60, 600) if pattern.factor else Cost(180, 60, 400)),
        Job(
            (*pattern.taps, pattern.threshold, count - end, end - start),
            Cost(36, counting, 80),
            words,
        ),
    )


def _is_pattern(x: Source) -> bool:
    return (
        x.input.taps in TAPS
        and x.input.step > 0
        and has_part(x, positions(x.input, x.window.size))
        and (x.input.other is None) == (x.input.factor == 0)
    )


def _largest_response(x: Source) -> int:
    other = x.sensors[-1]
    signal = x.span + abs(x.input.factor) * max(other.clamp_high - other.clamp_low, 1)
    return 9 * signal + abs(x.input.threshold) + 1


def _pattern_name(x: Source) -> str:
    pattern, signal, other = x.input, x.sensor.name, x.sensors[-1]
    if pattern.factor:
        times = abs(pattern.factor) * Fraction(10) ** (other.places - x.sensor.places)
        signal += f" {'+' if pattern.factor > 0 else '−'} {f'{float(times):g}·' * (times != 1)}"
        signal += other.name
    shape = "".join("^" if tap in pattern.taps else "." for tap in range(NEWEST_TAP + 1))
    steps = NEWEST_TAP * pattern.step
    length = f"{rounded(steps / x.rate_hz)} s" if x.rate_hz else f"{steps + 1} readings"
    # Three readings against six: the response is six times the difference of their means.
    height = rounded(x.sensor.reading(pattern.threshold / 6))
    where = f", {part_name(x)}" if pattern.parts > 1 else ""
    return f"{signal}, {shape} over {length} > {height}{where}"


class _Signal(NamedTuple):
    step: int
    ring: int
    other_ring: int
    factor: int
    first_pattern: int  # Counting those of all signals.
    patterns: list[Sequence[int]]


def _unrolled(jobs: Sequence[int], state: str, window: str, size: int, row: int) -> Iterator[str]:
    """A quarter of the loop's instructions. Viper keeps `x0` in a register."""
    words = jobs[shared.WORDS]
    word, bit = f"{state}[{NEWEST_WORD}]", f"{state}[{NEWEST_BIT}]"
    yield f"if {bit} == 0: {bit} = {BITS}; {word} = ({word} if {word} else {words}) - 1"
    yield f"{bit} -= 1; bit = 1 << {bit}; word = {word} + {shared.BIT_RINGS}"
    yield f"at{NEWEST_TAP} = {window}[{NEWEST}] - {RINGS}"
    reached = 0
    for step, signals in groupby(sorted(_signals(jobs)), lambda signal: signal.step):
        yield f"x0 = at{NEWEST_TAP}"
        for tap in reversed(range(NEWEST_TAP)):
            yield f"x0 -= {step * row}"
            yield f"if x0 >> {_SIGN_SHIFT}: x0 += {size * row}"
            yield f"at{tap} = x0"
        for signal in signals:
            yield from _read(signal, window)
            for k, (_, a, b, c, threshold, *_) in enumerate(signal.patterns, signal.first_pattern):
                if not 0 <= k * words - reached < _NEAR_WORDS:
                    yield f"word = word{plus(k * words - reached)}"
                    reached = k * words
                # Negative if the pattern is found. Its sign takes less code than a branch.
                lack = f"(tap{a} + tap{b} + tap{c}) * -3 + x0{plus(threshold)}"
                bits = f"{state}[word + {k * words - reached}]"
                yield f"{bits} = (({lack}) >> {_SIGN_SHIFT} ^ {bits}) & bit ^ {bits}"
    yield "return 0"


def _read(signal: _Signal, window: str) -> Iterator[str]:
    """A signal's nine readings, and in `x0` their sum."""
    for tap in _TAPS:
        own, other = (f"{window}[at{tap} + {RINGS + j}]" for j in (signal.ring, signal.other_ring))
        yield f"tap{tap} = {own}{plus(signal.factor, f' * {other}').replace(' 1 * ', ' ')}"
    yield f"x0 = {' + '.join(f'tap{tap}' for tap in _TAPS)}"


def _signals(jobs: Sequence[int]) -> Iterator[_Signal]:
    at, before = shared.FIRST_SIGNAL, 0
    for _ in range(jobs[shared.SIGNALS]):
        ring, other_ring, factor, step, count = jobs[at : at + shared.SIGNAL]
        at += shared.SIGNAL
        starts = range(at, at + count * shared.PATTERN, shared.PATTERN)
        patterns = [jobs[start : start + shared.PATTERN] for start in starts]
        yield _Signal(step, ring, other_ring, factor, before, patterns)
        at, before = starts.stop, before + count


def _probes(
    patterns: list[Input], sensors: Sequence[Sensor], draw: Callable[[], Rows]
) -> list[Rows]:
    """Windows in which each pattern once just misses its threshold, and once just passes it."""
    windows: list[Rows] = []
    taken: list[set[tuple[int, int]]] = []  # The readings that an earlier pattern has set.
    for pattern, excess in product(patterns, (0, 1)):
        for k in count():
            if k == len(windows):
                windows.append(draw())
                taken.append(set())
            starts = range(*part_edges(pattern, positions(pattern, len(windows[k]))))
            places = (_cell_weights(pattern, start) for start in starts)
            if cells := next(filter(taken[k].isdisjoint, places), None):
                _steer(windows[k], cells, sensors, pattern.threshold + excess)
                taken[k].update(cells)
                break
    return windows


def _cell_weights(pattern: Input, start: int) -> Counter[tuple[int, int]]:
    """What each (row, sensor) adds to the response of the pattern that starts at this row."""
    weights: Counter[tuple[int, int]] = Counter()
    for tap in _TAPS:
        for j, factor in zip(pattern.sensors, (1, pattern.factor), strict=False):
            weights[start + tap * pattern.step, j] += factor * (2 if tap in pattern.taps else -1)
    return weights


def _steer(
    window: Rows, weights: Counter[tuple[int, int]], sensors: Sequence[Sensor], response: int
) -> None:
    """Move those readings until they give `response`, as far as they can go."""
    missing = response - sum(weight * window[row][j] for (row, j), weight in weights.items())
    for (row, j), weight in sorted(weights.items(), key=lambda item: -abs(item[1])):
        before = window[row][j]
        wanted = before + (int(missing / weight) if weight else 0)
        window[row][j] = min(max(wanted, sensors[j].clamp_low), sensors[j].clamp_high)
        missing -= weight * (window[row][j] - before)


_ROUTINE = Routine(
    family="patterns",
    each_reading=shared.match_patterns,
    when_due=shared.count_matches,
    outputs=1,
    jobs=_pattern_jobs,
    largest=_largest_response,
    code_bytes=2000,
    fields=("part", "parts", "taps", "step", "threshold", "other", "factor"),
    is_possible=_is_pattern,
    unrolled=_unrolled,
    level=shared.level_patterns,
    probes=_probes,
    scratch=lambda window: shared.BIT_RINGS,
)
PATTERN = Kind(
    _ROUTINE,
    0,
    bounds=lambda x: (0, -(-positions(x.input, x.window.size) // x.input.parts)),
    scale=lambda x: Scale(0),
    name=_pattern_name,
    definition="a pattern such as .^^^..... > 2 counts how often, of nine evenly spaced "
    "readings, those at ^ average over 2 more than the others",
)
