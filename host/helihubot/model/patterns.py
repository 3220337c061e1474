"""The kind of window input that counts how often a shape occurs, as MiniRocket does."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, count, islice, pairwise, product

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
_ROW = Cost(each_reading=24, heap_bytes=58)  # To find one of the rows that patterns read.


def positions(input_: Input, size: int) -> int:
    """At how many places a pattern's nine readings fit into a window."""
    return size - NEWEST_TAP * input_.step


def _pattern_jobs(x: Source, rings: tuple[int, ...]) -> tuple[Job, ...]:
    pattern, count = x.input, positions(x.input, x.window.size)
    start, end = part_edges(pattern, count)
    words = -(-x.window.size // BITS)
    signal = (rings[0], rings[-1], pattern.factor, pattern.step)
    counting = 295 + 98 * (end - start) // BITS
    reading = 56 + 64 * bool(pattern.factor) + 36 * (abs(pattern.factor) > 1)
    matching = 29 + words // 2
    words_of_pattern = (*pattern.taps, pattern.threshold, count - end, end - start)
    return (  # An instruction takes two bytes.
        Job((words,), Cost(300, 400)),
        Job(signal, Cost(reading, 60, 2 * reading + 30)),
        Job(words_of_pattern, Cost(matching, counting, 2 * matching), words),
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


def _unrolled(jobs: Sequence[int], state: str, window: str, size: int, row: int) -> Iterator[str]:
    """A quarter of the loop's instructions. Viper keeps `x0` in a register."""
    words, signals = jobs[shared.WORDS], list(_signals(jobs))
    word, bit = f"{state}[{NEWEST_WORD}]", f"{state}[{NEWEST_BIT}]"
    yield f"if {bit} == 0: {bit} = {BITS}; {word} = ({word} if {word} else {words}) - 1"
    yield f"{bit} -= 1; bit = 1 << {bit}; word = {word} + {shared.BIT_RINGS}"
    yield f"x0 = {window}[{NEWEST}] - {RINGS}; ago0 = x0"
    # Where each row starts that any pattern reads. Steps share many of them.
    for later, ago in pairwise(sorted({tap * x[-1] for x, _ in signals for tap in _TAPS})):
        yield f"x0 -= {(ago - later) * row}"
        yield f"if x0 >> {_SIGN_SHIFT}: x0 += {size * row}"
        yield f"ago{ago} = x0"
    offset = 0
    for (*rings, factor, step), patterns in signals:
        for tap in _TAPS:
            own, other = (f"{window}[ago{(NEWEST_TAP - tap) * step} + {RINGS + j}]" for j in rings)
            yield f"tap{tap} = {own}{plus(factor, f' * {other}').replace(' 1 * ', ' ')}"
        yield f"x0 = {' + '.join(f'tap{tap}' for tap in _TAPS)}"
        for _, a, b, c, threshold, *_ in patterns:
            if offset >= _NEAR_WORDS:
                yield f"word += {offset}"
                offset = 0
            # Negative if the pattern is missed. Its sign takes less code than a branch.
            excess = f"(tap{a} + tap{b} + tap{c}) * 3 - x0{plus(-threshold - 1)}"
            bits = f"{state}[word + {offset}]"
            yield f"{bits} = (({excess}) >> {_SIGN_SHIFT} ^ {bits}) & bit ^ {bits}"
            offset += words
    yield "return 0"


def _signals(jobs: Sequence[int]) -> Iterator[tuple[list[int], list[list[int]]]]:
    """Each signal's words, and those of its patterns."""
    words = iter(jobs[shared.FIRST_SIGNAL :])
    for _ in range(jobs[shared.SIGNALS]):
        *signal, patterns = islice(words, shared.SIGNAL)
        yield signal, [list(islice(words, shared.PATTERN)) for _ in range(patterns)]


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
    common=lambda x: {tap * x.input.step: _ROW for tap in _TAPS},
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
