"""The examples that numbers are learned from, and the windows' inputs that are worth trying."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.learn.arrays import complete_rows
from helihubot.learn.inputs.budget import Budget
from helihubot.learn.inputs.examples import Examples, examples_of, named_ranges
from helihubot.learn.inputs.glitches import sound_readings
from helihubot.learn.inputs.pool import Pool
from helihubot.learn.options import Options
from helihubot.limits import MAX_WINDOW_INPUTS
from helihubot.model.inputs import all_inputs, band_inputs, fits, part_inputs
from helihubot.model.parameters import Input
from helihubot.sections import counted
from helihubot.shared.perceptron_bands import FFT_LENGTH

_LENGTHS = (8, 32, 128)  # For --window auto.
_WINDOWS_IN_A_TAKE = 3
_LONGEST_GLITCH = 2  # Rows. A far number that lasts longer, as at a stop, is real.


def offers(table: Table, options: Options, neurons: int) -> Iterator[tuple[Examples, list[Input]]]:
    """Examples and what their inputs are, the cheapest first.

    Patterns are not among them: they count, so a number would move in jumps.
    """
    lengths = [options.window]
    if options.window == "auto":
        longest = np.median(np.bincount(table.takes)[table.takes]) / _WINDOWS_IN_A_TAKE
        lengths = [length for length in _LENGTHS if length <= longest] or [2]
    for length in lengths:
        examples = _examples(table, replace(options, window=length))
        sensors, window, every = examples.sensors, examples.window, np.arange(len(examples))
        yield examples, (plain := all_inputs(len(sensors), window))
        if not window:
            return
        newest = [x for x in part_inputs(len(sensors), window) if x.part == x.parts - 1]
        newest = [x for x in newest if x.statistic == "part_mean"]
        bands = band_inputs(len(sensors), window, [FFT_LENGTH])
        for kinds in (newest, bands, newest + bands) if bands else [newest]:
            further = [x for x in kinds if fits(x, sensors, window)]
            affordable = Budget(examples, options, neurons).holds(plain + further, 0)
            if affordable and 0 < len(further) <= MAX_WINDOW_INPUTS:
                values = Pool(examples, every, options).values_of(every, further)
                yield replace(examples, inputs=np.c_[examples.inputs, values]), plain + further


def _examples(table: Table, options: Options) -> Examples:
    """A classifier's examples, as if of one class, that end at a sound number."""
    assert table.numbers is not None
    names = table.number_names
    table = replace(table, classes=("numbers",), targets=np.zeros(len(table.values), np.int32))
    ranges = named_ranges(options.ranges or {}, (*table.sensors, *names))
    own = {name: ranges.pop(name) for name in names if name in ranges}
    examples = examples_of(table, replace(options, ranges=ranges))
    table = examples.table
    assert table.numbers is not None
    given = complete_rows(table.numbers)
    if not given[examples.ends].any():
        raise DataError(f"no usable row has a number for each of {', '.join(names)}. Fill them in.")
    sound, cautions = _sound_numbers(table, given, own)
    kept, notes = sound[examples.ends], [*examples.notes, *cautions]
    if lacking := np.count_nonzero(~given[examples.ends]):
        notes.append(f"Left out {lacking:,} {examples.noun} without a number.")
    ends = examples.ends[kept]
    for name, column in zip(names, table.numbers[ends].T, strict=True):
        if not (len(column) and np.ptp(column)):
            raise DataError(f"{name!r} never varies, so there is nothing to estimate. Record more.")
    return replace(
        examples,
        inputs=examples.inputs[kept],
        targets=examples.targets[kept],
        ends=ends,
        left_out=examples.left_out[sound[examples.left_out]],
        notes=tuple(notes),
        cautions=(*examples.cautions, *cautions),
    )


def _sound_numbers(
    table: Table, given: NDArray[np.bool_], ranges: dict[str, tuple[float, float]]
) -> tuple[NDArray[np.bool_], list[str]]:
    """The rows whose numbers pass the rule for readings, and a word on the others."""
    assert table.numbers is not None
    as_sensors = replace(table, values=table.numbers, sensors=table.number_names)
    odd = given & ~sound_readings(as_sensors, given, ranges).rows
    runs = np.cumsum(~odd)
    odd &= np.bincount(runs, odd)[runs] <= _LONGEST_GLITCH
    for name, (low, high) in ranges.items():
        column = table.numbers[:, table.number_names.index(name)]
        odd |= (column < low) | (column > high)
    if not odd.any():
        return given, []
    example = ", ".join(f"{x:.10g}" for x in table.numbers[odd.argmax()])
    return given & ~odd, [
        f"Left out {counted(odd.sum(), 'row')} whose number lies far from the others, such as "
        f"{example}. If that is real, state the column's range with --range."
    ]
