"""Columns that describe the recording and not the world: clocks, counters, the label again.

A model that learns from one of them scores well on the file and fails on the robot.
"""

import re
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from helihubot.data.names import is_model_output, is_sensor_name, words
from helihubot.data.roles.columns import SAMPLE_ROWS, Column
from helihubot.data.roles.labels import Labels, from_column, same_partition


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
    LABEL_COPY = "a second copy of the label"
    LABEL = "a label"
    IGNORED = "--ignore"
    NOT_CHOSEN = "not among --sensors"


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


SECONDS_PER_UNIT = {
    **dict.fromkeys(word_set("s sec secs second seconds sek sekunden"), 1.0),
    **dict.fromkeys(word_set("ms msec millis milliseconds millisekunden"), 1e-3),
    **dict.fromkeys(word_set("us µs μs usec micros microseconds"), 1e-6),
    **dict.fromkeys(word_set("ns nanos nanoseconds"), 1e-9),
}
# A name of nothing but these words settles it, even in a file whose rows were shuffled.
_ROLE_WORDS = {
    Role.ROW_NUMBER: word_set("index idx id row rownum unnamed zeile nr seq sequence lfd"),
    Role.CLOCK: word_set(
        "timestamp stamp date datetime datum uhrzeit zeitstempel epoch unix utc uptime millis"
        " year month day hour minute jahr monat tag stunde"
    ),
    Role.TAKE: word_set("take run trial session recording aufnahme versuch messung durchgang"),
    Role.PERSON: word_set("person subject user participant volunteer proband nutzer"),
    Role.REMARK: word_set(
        "comment comments note notes remark kommentar bemerkung notiz file filename"
    ),
}
_FILLER_WORDS = word_set("number num no nr id name time of") | set(SECONDS_PER_UNIT)
# These may also name a sensor (an echo's time, a temperature T), so the values must rise too.
_CLOCK_WORDS = word_set("time zeit t ts ticks clock elapsed") | _ROLE_WORDS[Role.CLOCK]
_COUNTER_WORDS = word_set(
    "count counter cnt total odometer odo odometry encoder enc steps step laps lap cumulative"
    " sample frame packet loop iteration n i zähler zaehler"
)
_LABEL_WORDS = word_set("label class klasse prediction predicted")
_ODOMETER_WORDS = word_set("distance dist left right")
DATE_TIME = re.compile(r"\d\d:\d\d|\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")
_FEWEST_RISES = 20  # Fewer happen by chance in a short log, unless they are evenly spaced.
_FEWEST_ODOMETER_RISES = 100
_DATE_SAMPLE_ROWS = 20
_FEWEST_STEPS = 8
_STEP_CORRELATION = 0.8


def role_by_name(column: Column, starts: NDArray[np.bool_]) -> Role | None:
    """What a column is by its name, or by dates in it. `starts` marks each take's first row."""
    if is_model_output(column.name):
        return Role.MODEL_OUTPUT
    name = _name_words(column)
    if column.is_text and _holds_dates(column):
        return Role.CLOCK
    for role, names in reversed(_ROLE_WORDS.items()):
        if name & names and name <= names | _FILLER_WORDS:
            return role
    if column.is_text:
        return None
    is_unit = name and name <= SECONDS_PER_UNIT.keys()
    if (name & _CLOCK_WORDS or is_unit) and _mostly_rises(column, starts):
        return Role.CLOCK
    if name & {"time", "zeit"} and name <= {"time", "zeit", "s", "ms"} and _all_differ(column):
        return Role.CLOCK
    # pandas and R leave the heading of the row numbers empty.
    headed = any(any(sheet.names) for sheet in column.sheets)
    if headed and column.position == 1 and column.name in ("", "#") and _is_whole(column.numbers):
        return Role.ROW_NUMBER
    return None


def is_clock_name(name: str) -> bool:
    """Whether the name alone says so. A `t` may be a temperature, and an `echo_time` a distance."""
    found = set(words(name))
    return bool(found & _CLOCK_WORDS - {"t"}) and found <= _CLOCK_WORDS | _FILLER_WORDS


def find_clock_steps(
    columns: list[Column], clocks: list[Column], takes: NDArray[np.int32]
) -> dict[Column, Role]:
    """Columns that hold the time since the last row or until the next, in any unit."""
    within = takes[1:] == takes[:-1]
    roles = {}
    for clock in (clock for clock in clocks if not clock.is_text):
        first = np.diff(clock.numbers[:SAMPLE_ROWS])
        for column in columns:
            scale = _step_scale(column.numbers[:SAMPLE_ROWS], first[within[: len(first)]])
            if scale and _follows(column, np.diff(clock.numbers) * scale, within):
                roles[column] = Role.CLOCK_STEP
    return roles


def _step_scale(values: NDArray[np.float64], steps: NDArray[np.float64]) -> float | None:
    """The power of 1000 that brings the steps to the size of the values, if one does."""
    values, steps = values[values > 0], steps[steps > 0]
    if not len(values) or len(steps) < _FEWEST_STEPS:
        return None
    with np.errstate(all="ignore"):
        power = np.log10(values.mean() / steps.mean()) / 3
        return float(1000 ** power.round()) if abs(power - power.round()) < 0.03 else None


def _follows(column: Column, steps: NDArray[np.float64], within: NDArray[np.bool_]) -> bool:
    """It must share the clock's jitter, since 1013 hPa is no step of 1000 ms."""
    values = column.numbers
    for side in (values[1:], values[:-1]):
        known = within & np.isfinite(side) & np.isfinite(steps)
        ours, clocks = side[known], steps[known]
        if len(ours) < _FEWEST_STEPS:
            continue
        if np.ptp(ours) and np.ptp(clocks):
            with np.errstate(all="ignore"):
                if np.corrcoef(ours, clocks)[0, 1] > _STEP_CORRELATION:
                    return True
        elif ours[0] != 1 and np.allclose(ours, clocks) and not is_sensor_name(column.name):
            return True
    return False


def find_non_sensors(
    columns: list[Column],
    labels: Labels | None,
    starts: NDArray[np.bool_],
    takes: NDArray[np.int32],
) -> dict[Column, Role]:
    """Of columns that their names did not give away, those that must not be learned from."""
    roles = {column: Role.TEXT for column in columns if column.is_text}
    numeric = [column for column in columns if not column.is_text]
    copies = [column for column in numeric if labels and _copies_label(column, labels)]
    if len(copies) < len(numeric):  # Else these are sensors without any noise.
        roles |= dict.fromkeys(copies, Role.LABEL_COPY)
    for column in numeric:
        if column not in roles and (
            is_counter(column, starts) or _is_reversing_counter(column, takes)
        ):
            roles[column] = Role.COUNTER
    return roles


def _copies_label(column: Column, labels: Labels) -> bool:
    name = words(column.name)
    if not _LABEL_WORDS.isdisjoint(name):
        return True
    if len(labels.classes) < 2 or len(labels.targets) < 4 * len(labels.classes):
        return False
    sample = column.numbers[:SAMPLE_ROWS]
    if (sample % 1 > 0).any() or len(set(sample[~np.isnan(sample)].tolist())) > len(labels.classes):
        return False
    copy = from_column(column)
    if copy is None or len(copy.classes) < 2:
        return False
    # Files 0.txt to 7.txt, each with its own number and some rows of rest in the last column.
    if len(copy.classes) > 2 and set(copy.classes) == set(labels.classes):
        renumbered = np.array([*map(labels.classes.index, copy.classes), -1])[copy.targets]
        if len(np.unique(renumbered[renumbered != labels.targets])) <= 1:
            return True
    # `is_wall` or `wall` beside the label wall is that label once more, as 0 and 1.
    for index, label in enumerate(labels.classes):
        if words(label) and name in (words(label), ["is", *words(label)]):
            is_class = Labels(("no", "yes"), (labels.targets == index).astype(np.int32), "")
            if same_partition(is_class, copy) and (
                name[0] == "is" or not is_sensor_name(column.name)
            ):
                return True
    # A bumper may well be pressed in just the rows of one class.
    return same_partition(labels, copy) and not is_sensor_name(column.name)


def is_counter(column: Column, starts: NDArray[np.bool_]) -> bool:
    """Whether the values behave as row numbers, a clock or a counter do, whatever the name."""
    sample = column.numbers[:SAMPLE_ROWS]
    if _is_shuffled_numbering(column, sample):
        return True
    is_named = not _COUNTER_WORDS.isdisjoint(_name_words(column))
    steps = _steps(sample, starts)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    if min(rises, falls) * 10 > max(rises, falls, 50):
        return False
    values = column.numbers
    if np.sign(_steps(values, starts)).sum() < 0:  # An encoder that is mounted the other way round.
        if not is_named and _is_falling_level(column, values):
            return False
        values = -values
    steps = _steps(values, starts)
    rising = steps[steps > 0]
    if len(rising) < 3 or not _falls_only_to_restart(values, starts, len(rising)):
        return False
    if is_named:
        return True
    rising.sort()
    usual = rising[len(rising) // 2]
    even = np.count_nonzero(np.abs(steps - usual) <= usual * 0.25) >= len(steps) * 0.9
    # A sensor warms up, or the file is sorted by it. But a wheel's count may be called `left`.
    may_be_odometer = not _ODOMETER_WORDS.isdisjoint(words(column.name))
    if is_sensor_name(column.name) and not (
        may_be_odometer and len(rising) >= _FEWEST_ODOMETER_RISES
    ):
        return False
    if len(rising) < _FEWEST_RISES:
        by_ones = _is_whole(values) and rising.max() == 1 and np.nanmin(values) in (0, 1)
        return bool(len(rising) >= (4 if by_ones else 7) and (even or by_ones))
    # Sorting measurements leaves gaps of every size; what accumulates does so at some pace.
    typical = rising[: len(rising) * 95 // 100]
    return bool(even or _is_whole(values) or typical.std() < typical.mean() * 0.75)


def _is_reversing_counter(column: Column, takes: NDArray[np.int32]) -> bool:
    """An encoder, by its name, that counts up in some takes and down in the others."""
    if _COUNTER_WORDS.isdisjoint(_name_words(column)):
        return False
    values, within = column.numbers, takes[1:] == takes[:-1]
    rises = np.bincount(takes[1:], within & (values[1:] > values[:-1]))
    falls = np.bincount(takes[1:], within & (values[1:] < values[:-1]))
    return bool(not (rises * falls).any() and (rises + falls).max(initial=0) >= _FEWEST_RISES)


def _is_falling_level(column: Column, values: NDArray[np.float64]) -> bool:
    """A battery drains and a wall comes nearer, but never past 0, as a mirrored odometer does."""
    if np.nanmin(values) < 0:
        return False
    comes_back = np.count_nonzero(values[1:] > values[:-1]) > 1
    return not _is_whole(values) or (bool(comes_back) and is_sensor_name(column.name))


def _name_words(column: Column) -> set[str]:
    """In s1, t2 or no3 the letters tell nothing: such names come in rows of sensors."""
    shortest = 3 if re.search(r"\d", column.name) else 1
    return {word for word in words(column.name) if len(word) >= shortest}


def _steps(values: NDArray[np.float64], starts: NDArray[np.bool_]) -> NDArray[np.float64]:
    """From each row to the next within a take."""
    with np.errstate(over="ignore"):
        steps = np.diff(values)
    return steps[~starts[1 : len(values)] & np.isfinite(steps)]


def _falls_only_to_restart(
    values: NDArray[np.float64], starts: NDArray[np.bool_], rises: int
) -> bool:
    """A counter falls seldom, and then far: at a reset, or when it wraps."""
    falls = np.flatnonzero((values[1:] < values[:-1]) & ~starts[1:])
    lowest = np.nanmin(values)
    far = values[falls + 1] - lowest <= (values[falls] - lowest) / 2
    return bool(len(falls) * 5 <= rises and far.all())


def _mostly_rises(column: Column, starts: NDArray[np.bool_]) -> bool:
    steps = _steps(column.numbers[: 100 * SAMPLE_ROWS], starts)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if set(words(column.name)) & {"time", "zeit"} and not is_sensor_name(column.name):
        return bool(falls * 5 <= rises and (rises or not len(steps)))
    return bool(rises >= 3 and falls * 10 <= rises and rises * 2 > len(steps))


def _is_whole(values: NDArray[np.float64]) -> bool:
    return bool(((values == np.floor(values)) | np.isnan(values)).all())


def _all_differ(column: Column) -> bool:
    sample = column.numbers[:SAMPLE_ROWS]
    return len(set(sample.tolist())) == len(sample) >= _FEWEST_RISES


def _is_shuffled_numbering(column: Column, sample: NDArray[np.float64]) -> bool:
    if not _is_whole(sample) or not _all_differ(column):
        return False
    values = column.numbers
    return bool(values.min() in (0, 1) and (np.diff(np.sort(values)) == 1).all())


def _holds_dates(column: Column) -> bool:
    cells = column.words[:_DATE_SAMPLE_ROWS]
    return sum(bool(DATE_TIME.search(cell)) for cell in cells) * 2 > len(cells)
