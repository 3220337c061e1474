"""The rate of readings. A window counts readings, so at another rate it sees another signal."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.errors import DataError
from helihubot.limits import RATE_TOLERANCE

_FEWEST_STEPS = 5
# A stall, or lines that arrived in a burst, may make up this share of a take that shows its rate.
_STALL_SHARE = RATE_TOLERANCE / 2
# A few odd takes are pointed out, and are no reason to refuse all the others.
_ODD_SHARE = 0.05
_WIDEST_RATIO = 12  # Beyond this, a clock is more likely to count in another unit.


def take_rates(table: Table) -> NDArray[np.float64]:
    """For each row, the readings a second in its take. NaN where the clock cannot tell."""
    if table.times is None or not len(table.times):
        return np.full(len(table.takes), np.nan)
    firsts = np.flatnonzero(np.diff(table.takes, prepend=-1))
    rows = np.diff(firsts, append=len(table.takes))
    steps = np.diff(table.times, append=np.nan)
    steps[firsts + rows - 1] = np.nan
    timed = np.add.reduceat(np.isfinite(steps), firsts)
    seconds = np.add.reduceat(np.nan_to_num(steps), firsts)
    stall = np.fmax.reduceat(steps, firsts) - seconds / np.maximum(timed, 1)
    is_even = (timed >= _FEWEST_STEPS) & (stall < _STALL_SHARE * seconds)
    return np.repeat(timed / np.where(is_even, seconds, np.nan), rows)


def check_rate(table: Table, trained_hz: float) -> list[str]:
    """Refuse data that came at another rate. Notes, if only a little of it did."""
    if np.isnan(rates := take_rates(table)).all():
        rates[:] = table.rate_hz or np.nan
    if not len(odd := rates[_is_off(rates, trained_hz)]):
        return []
    rows = "the data" if len(odd) == np.isfinite(rates).sum() else f"{len(odd):,} rows of the data"
    fault = f"model's window was trained at {trained_hz:.4g} Hz, but {rows} came at {_span(odd)}"
    if len(odd) <= _ODD_SHARE * len(rates):
        return [f"The {fault}."]
    raise DataError(
        f"the {fault}. Record at the model's rate, or train on this data. If its clock is wrong, "
        f"give --rate {trained_hz:.4g}."
    )


def at_one_rate(table: Table) -> tuple[Table, tuple[str, ...]]:
    """The table with every take at the rate of the median one, and a note of what that changed."""
    rates = take_rates(table)
    known = np.sort(rates[(np.diff(table.takes, prepend=-1) != 0) & np.isfinite(rates)])
    if not len(known):
        return table, ()
    rate_hz = float(f"{known[(len(known) - 1) // 2]:.6g}")
    table, is_off = replace(table, rate_hz=rate_hz), _is_off(rates, rate_hz)
    if not is_off.any():
        return table, ()
    if known[-1] > _WIDEST_RATIO * known[0]:
        raise DataError(
            f"the takes came at {_span(known)}, too far apart for one window. Leave some out, or, "
            "if a clock is wrong, give --rate HZ."
        )
    # Each tick takes the nearest reading. A blend of two would be smoother than any sensor, and
    # could turn a glitch into a likely value.
    ticks = np.rint(np.cumsum(np.where(is_off, rate_hz / rates, 1)) + 1e-6)
    rows = np.repeat(np.arange(len(rates)), np.diff(ticks, prepend=0).astype(np.intp))
    return table.select(rows), (
        f"Brought the takes that were recorded at {_span(rates[is_off])} to the usual "
        f"{rate_hz:.4g} Hz, which is the rate that the robot must keep.",
    )


def _is_off(rates: NDArray[np.float64], rate_hz: float) -> NDArray[np.bool_]:
    return np.abs(rates / rate_hz - 1).round(3) > RATE_TOLERANCE


def _span(rates: NDArray[np.float64]) -> str:
    return " to ".join(dict.fromkeys(f"{x:.4g}" for x in (rates.min(), rates.max()))) + " Hz"
