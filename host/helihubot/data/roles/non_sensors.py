"""Columns that describe the recording and not the world: clocks, counters, the label again.

A model that learns from one of them scores well on the file and fails on the robot. The values
decide. A name only lowers the evidence that is needed, and never stands in for it.
"""

import re
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from helihubot.data.formats.cells import DATE_TIME
from helihubot.data.names import (
    has_names,
    has_word,
    is_model_output,
    is_sensor_name,
    is_switch_name,
    words,
)
from helihubot.data.roles.columns import SAMPLE_ROWS, Column
from helihubot.data.roles.labels import FEW_CODES, Labels, from_column

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Role(Enum):
    EMPTY = "it is empty"
    MODEL_OUTPUT = "a model's own output"
    ROW_NUMBER = "row numbers"
    CLOCK = "a clock"
    CLOCK_STEP = "the clock's step"
    TAKE = "the number of the take"
    PERSON = "who was recorded"
    COUNTER = "it only counts one way, as a clock or a counter does"
    REMARK = "remarks"
    TEXT = "text"
    LABEL_COPY = "it only restates the label"
    IGNORED = "--ignore"
    NOT_CHOSEN = "not among --sensors"


_UNITS = {
    "s sec secs second seconds sek sekunden": 1.0,
    "ms msec millis milliseconds millisekunden": 1e-3,
    "us µs μs usec micros microseconds": 1e-6,
    "ns nanos nanoseconds": 1e-9,
    "minutes": 60.0,
    "hours": 3600.0,
    "days": 86_400.0,
}
SECONDS_PER_UNIT = {word: seconds for names, seconds in _UNITS.items() for word in names.split()}
# A name suggests a role if it has one of these words, and besides only fillers.
_HINTS = {
    Role.REMARK: "comment comments note notes remark kommentar bemerkung notiz file filename",
    Role.PERSON: "person subject user participant volunteer proband nutzer",
    Role.TAKE: "take run trial session recording aufnahme versuch messung durchgang",
    Role.CLOCK_STEP: "dt delta interval period",
    Role.CLOCK: "time zeit timestamp stamp ts ticks clock elapsed date datetime datum uhrzeit"
    " zeitstempel epoch unix utc uptime millis year month day hour minute jahr monat tag stunde",
    Role.ROW_NUMBER: "index idx id row rownum zeile nr seq sequence lfd",
}
_FILLERS = " ".join(["number num no nr id name time t of", *_UNITS])
_COUNTER_WORDS = (
    "count counter cnt total odometer odo odometry encoder enc steps step laps lap cumulative"
    " sample frame packet loop iteration n i zähler zaehler"
)
_LABEL_WORDS = "label labels class klasse prediction predicted"
_FEWEST_RISES = 20  # Fewer happen by chance in a short log, unless they are evenly spaced.
_FEWEST_EVEN_STEPS = 7
_RISES_PER_RESTART = 5
_FEWEST_ROWS_OF_EACH = 4  # With fewer to a class or a take, any column may agree with it by chance.
_STEP_CORRELATION = 0.8
_SWEEP_CORRELATION = 0.9  # Of ranks. It leaves room for noise, and for a dead band at one end.
# Two steps in a row differ by half their sum in sorted measurements, and by far less at some pace.
_MOST_CHANGE_OF_PACE = 0.35
_UNIX_2001_S, _UNIX_2096_S = 1e9, 4e9


def hinted_role(name: str) -> Role | None:
    found = _name_words(name)
    for role, hints in _HINTS.items():
        if found.intersection(hints.split()) and found.issubset(f"{hints} {_FILLERS}".split()):
            return role
    return None


def confirmed_role(column: Column, starts: Flags) -> Role | None:
    """The role that a name suggests and the values bear out. `starts` marks first rows of takes."""
    role, name = hinted_role(column.name), _name_words(column.name)
    if is_model_output(column.name):
        return Role.MODEL_OUTPUT
    if column.is_text:
        dates = [bool(DATE_TIME.search(cell)) for cell in column.words[:_FEWEST_RISES]]
        if sum(dates) * 2 > len(dates):
            return Role.CLOCK
    if role in (Role.TAKE, Role.PERSON, Role.REMARK) and _marks_parts(column):
        return role
    if column.is_text:
        return Role.REMARK if role else None
    # pandas and R leave the heading of the row numbers empty, and pandas reads that as `Unnamed`.
    is_index = column.position == 1 and re.fullmatch(r"#?|Unnamed: \d+", column.name)
    if is_index and any(any(sheet.names) for sheet in column.sheets) and _is_whole(column.numbers):
        return Role.ROW_NUMBER
    is_timed = role is Role.CLOCK or not name.isdisjoint(_HINTS[Role.CLOCK].split())
    if not (role or is_timed or "t" in name or (name and name <= SECONDS_PER_UNIT.keys())):
        return None
    values = column.numbers[: 100 * SAMPLE_ROWS]
    if role is Role.CLOCK_STEP:
        return role if _is_steady(values[1:]) else None  # The first row has no step.
    steps = _steps(values, starts)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    runs_on = falls * _RISES_PER_RESTART <= rises
    if role is None:  # A `T` may be a temperature that creeps up.
        is_clock = runs_on and rises >= (1 if is_timed else max(3, len(steps) / 2))
        return Role.CLOCK if is_clock else None
    if role is Role.CLOCK:
        return role if runs_on or unix_unit(values[0]) or _is_shuffled(column, True) else None
    is_numbering = runs_on or not rises or _is_shuffled(column, True)
    return Role.ROW_NUMBER if is_numbering and _is_whole(values) else None


def unix_unit(value: float) -> float | None:
    """The seconds per unit with which this would be a Unix time of our years."""
    units = (1, 1e-3, 1e-6, 1e-9)
    return next((unit for unit in units if _UNIX_2001_S < value * unit < _UNIX_2096_S), None)


def _marks_parts(column: Column) -> bool:
    """Whether each value stands for many rows: in a block of its own, or as one of a numbering."""
    cells, count = column.series, column.series.n_unique()
    blocks = int(cells.ne_missing(cells.shift()).sum())
    if column.is_text or column.is_empty:
        return min(blocks, count) <= max(3, len(cells) / 2)
    low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
    is_numbering = low >= 0 and high > 1 and (count <= FEW_CODES or high < count * 1.5)
    is_shuffled = is_numbering and count * _FEWEST_ROWS_OF_EACH <= len(cells)
    in_blocks = blocks <= min(2 * count - 1, max(1, len(cells) / 2))
    return bool(in_blocks or is_shuffled) and _is_whole(column.numbers)


def _is_steady(values: Floats) -> bool:
    """A loop's time is never negative, and takes a few values or stays near one."""
    few = len(np.unique(values[:SAMPLE_ROWS])) <= FEW_CODES
    return not (values < 0).any() and (few or _share_near_median(values) >= 0.8)


def find_non_sensors(
    columns: list[Column], labels: Labels | None, clocks: list[Column], starts: Flags
) -> dict[Column, Role]:
    """Of the other columns, those that must not be learned from, whatever they are called."""
    roles = {x: Role.TEXT if x.is_text else counting_role(x, starts) for x in columns}
    # Without a header, a clock that stalls is known only as a counter.
    clocks = [*clocks, *(x for x in columns if roles[x] is Role.CLOCK or (roles[x] and not x.name))]
    for column in (column for column in columns if not roles[column]):
        if any(_is_step_of(clock, column, starts) for clock in clocks if not clock.is_text):
            roles[column] = Role.CLOCK_STEP
        elif has_word(column.name, _LABEL_WORDS) and _may_be_classes(column, labels):
            roles[column] = Role.LABEL_COPY
    if labels:
        copies = _restating([column for column in columns if not roles[column]], labels)
        roles |= dict.fromkeys(copies, Role.LABEL_COPY)
    return {column: role for column, role in roles.items() if role}


def is_swept(column: Column, numbers: list[Column]) -> bool:
    """In a calibration the input is swept, as a clock would be, and a number to learn follows."""
    is_named = has_names([column.name]) and not has_word(column.name, _COUNTER_WORDS)
    if not (numbers and is_named) or column.is_text:
        return False
    rows = slice(None, None, len(column.numbers) // SAMPLE_ROWS + 1)
    ranks = [x.numbers[rows].argsort().argsort() for x in (column, *numbers)]
    return bool((abs(np.asarray(np.corrcoef(ranks))[0, 1:]) > _SWEEP_CORRELATION).any())


def _may_be_classes(column: Column, labels: Labels | None) -> bool:
    """As many values as there are classes, or a few that do not flicker as readings do."""
    is_calm = not labels or np.mean(np.diff(column.numbers[:SAMPLE_ROWS]) != 0) < 0.5
    return column.has_at_most(
        max(FEW_CODES * bool(is_calm), len(labels.classes) + 1 if labels else 0)
    )


def _is_step_of(clock: Column, column: Column, starts: Flags) -> bool:
    """The time since the last row or until the next, in any unit."""
    steps, values = np.diff(clock.numbers[:SAMPLE_ROWS]), column.numbers[:SAMPLE_ROWS]
    for side in (values[1:], values[:-1]):
        known = ~starts[1:SAMPLE_ROWS] & (side > 0) & (steps > 0)
        if len(ours := side[known]) <= _FEWEST_EVEN_STEPS:
            continue
        with np.errstate(all="ignore"):
            power = np.log10(ours.mean() / steps[known].mean()) / 3
            if not abs(power - power.round()) < 0.03:
                continue
            # It must share the clock's jitter, since 1013 hPa is no step of 1000 ms.
            is_same = ours[0] != 1 and np.allclose(ours, steps[known] * 1000 ** power.round())
            if is_same or np.corrcoef(ours, steps[known])[0, 1] > _STEP_CORRELATION:
                return True
    return False


def _restating(columns: list[Column], labels: Labels) -> list[Column]:
    """Columns with one value for each class, which together tell them all apart."""
    count = len(labels.classes)
    if not 1 < count <= len(labels.targets) / _FEWEST_ROWS_OF_EACH:
        return []
    copies, codes = list[Column](), dict[Column, NDArray[np.intp]]()
    for column in (column for column in columns if column.has_at_most(count + 1)):
        if not (own := from_column(column)) or len(own.classes) < 2:
            continue
        occurs = labels.crossed(own)
        name = [word for word in words(column.name) if word != "is"]
        is_named = bool(name) and name in map(words, labels.classes)
        # A bumper may well be pressed in just the rows of one class.
        if (occurs.sum(axis=1) <= 1).all() and (is_named or not is_switch_name(column.name)):
            codes[column] = occurs.argmax(axis=1)
            copies += [column] if is_named and not is_sensor_name(column.name) else []
        # Files 0.txt to 7.txt, each with its own number and some rows of rest in the last column.
        elif len(own.classes) >= max(3, count) and np.count_nonzero(occurs.sum(axis=0) > 1) == 1:
            copies += [column] if (occurs.sum(axis=1) <= 2).all() else []
    if len({*zip(*codes.values(), strict=True)}) == count:
        copies += codes
    # Where nothing else but switches is left, these are sensors without any noise.
    return [] if all(x in copies or x.has_at_most(2) for x in columns) else copies


def counting_role(column: Column, starts: Flags) -> Role | None:
    """Whether the values behave as row numbers, a clock or a counter do."""
    values = column.numbers
    if _is_whole(values[:SAMPLE_ROWS]) and (_counts_by_ones(values) or _is_shuffled(column)):
        return Role.COUNTER
    if not _name_words(column.name).isdisjoint(_COUNTER_WORDS.split()):
        # An encoder counts up in some takes and down in others.
        takes, steps = np.cumsum(starts)[1:], np.diff(values) * ~starts[1:]
        ways = np.sort([np.bincount(takes, steps > 0), np.bincount(takes, steps < 0)], axis=0)
        if ways[1].sum() >= max(3, ways[0].sum() * 10):
            return Role.COUNTER
    for part in (values[:SAMPLE_ROWS], values):  # The sample rules out most sensors.
        steps = _steps(part, starts)
        rises, falls = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
        if min(rises, falls) * _RISES_PER_RESTART > max(rises, falls, 25 * (part is not values)):
            return None
    if max(rises, falls) < _FEWEST_EVEN_STEPS:
        return None
    # A battery drains and a wall comes nearer, but never past 0, as a mirrored odometer does.
    comes_back = np.count_nonzero(values[1:] > values[:-1]) > 1
    if falls > rises and np.nanmin(values) >= 0 and (comes_back or not _is_whole(values)):
        return None
    return _rising_role(column, -steps if falls > rises else steps)


def _rising_role(column: Column, steps: Floats) -> Role | None:
    values, rising = column.numbers, steps[steps > 0]
    # What counts falls only far, when it restarts or wraps. Noise falls by little.
    if np.count_nonzero(steps[steps < 0] > -2.5 * np.median(rising)) * 100 > len(rising):
        return None
    from_zero, is_whole = np.nanmin(abs(values)) * 10 <= np.nanmax(abs(values)), _is_whole(values)
    if len(rising) * 2 > len(steps) and _share_near_median(steps[steps >= 0]) >= 0.9:
        # A short tooth, or one of fractions far from 0, may also be a sensor's ripple.
        longest = _FEWEST_EVEN_STEPS + 1 if from_zero or is_whole else len(rising)
        may_ripple = np.count_nonzero(steps < 0) * longest >= len(rising)
        return None if may_ripple and is_sensor_name(column.name) else Role.CLOCK
    # A sweep through some settings comes back to the same few.
    if len(rising) < _FEWEST_RISES or column.has_at_most(min(len(rising) // 10, SAMPLE_ROWS // 10)):
        return None
    waits = np.diff(np.flatnonzero(steps > 0))
    if np.mean(waits > 1) > 0.25:  # Whole seconds tick so. A sensor warms up, or sorts the file.
        ticks = _share_near_median(waits * 1.0) >= 0.9
        is_counter = is_whole and (ticks or (from_zero and not is_sensor_name(column.name)))
    else:
        change = np.median(abs(np.diff(rising)) / (rising[1:] + rising[:-1]))
        is_counter = change < _MOST_CHANGE_OF_PACE and (from_zero or is_whole)
    return Role.COUNTER if is_counter else None


def _counts_by_ones(values: Floats) -> bool:
    """0, 1, 2, ... for rows or for takes, and perhaps from the start again."""
    if values[0] not in (0, 1) or not np.diff(values[:SAMPLE_ROWS]).max(initial=0) <= 1:
        return False
    runs = values[np.diff(values, prepend=-1) != 0]
    rises, restarts = np.count_nonzero(np.diff(runs) == 1), np.count_nonzero(runs[1:] == runs[0])
    are_long = len(runs) * _RISES_PER_RESTART <= len(values)
    is_plain = rises + are_long >= 4 and (are_long or restarts * _RISES_PER_RESTART <= rises)
    return bool(is_plain and rises + restarts == len(runs) - 1 and runs.max() > runs[0] + 1)


def _is_shuffled(column: Column, may_have_gaps: bool = False) -> bool:
    """Whether the values, once in order, step evenly; or at least so closely, yet never meet."""
    if column.has_at_most(min(SAMPLE_ROWS, len(column.numbers)) - 1, SAMPLE_ROWS):
        return False
    gaps = np.diff(np.sort(column.numbers))
    if not may_have_gaps:
        return len(gaps) >= _FEWEST_RISES and bool((gaps == 1).all())
    # So many pairs of readings would be equal, were they as crowded.
    return len(gaps) > 1 and bool(len(gaps) ** 2 * gaps.min() / 2 >= 7 * gaps.sum())


def _share_near_median(values: Floats) -> float:
    usual = np.nanmedian(values)
    return float(np.mean(abs(values - usual) <= usual * 0.3))


def _name_words(name: str) -> set[str]:
    """In s1, t2 or no3 the letters tell nothing: such names come in rows of sensors."""
    shortest = 3 if re.search(r"\d", name) else 1
    return {word for word in words(name) if len(word) >= shortest}


def _steps(values: Floats, starts: Flags) -> Floats:
    """From each row to the next within a take."""
    with np.errstate(over="ignore"):
        steps = np.diff(values)
    return steps[~starts[1 : len(values)] & np.isfinite(steps)]


def _is_whole(values: Floats) -> bool:
    return bool(((values == np.floor(values)) | np.isnan(values)).all())
