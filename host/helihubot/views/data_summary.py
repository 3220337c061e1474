"""What `inspect` prints of data."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helihubot.data.table import Table
from helihubot.sections import Block, Grid, Section, narrowing, print_sections, take_name

# By its plural name, the rows that have something to point out.
Marks = Mapping[str, NDArray[np.bool_]]

_MOST_TAKES = 30
_GAP_STEPS = 3  # Usual steps of the clock. Jitter and one lost reading stay below this.


def summarise(table: Table) -> dict[str, Any]:
    """Figures of the rows that training would use."""
    usable = ~np.isnan(table.values).any(axis=1)
    if table.classes:
        usable &= table.targets >= 0
    values = table.values if usable.all() else table.values[usable]
    figures: list[Any] = [[None] * len(table.sensors)] * 3
    if len(values):
        # Scaling by a power of two is exact, and keeps the sum of huge readings finite.
        mean = np.array([(column / 2**24).mean() * 2**24 for column in values.T])
        figures = [values.min(axis=0).tolist(), values.max(axis=0).tolist(), mean.tolist()]
    counts = np.bincount(table.targets[usable] + 1, minlength=len(table.classes) + 1)[1:]
    return {
        "rows": len(values),
        "sensors": [
            {"name": name, "min": low, "max": high, "mean": mean}
            for name, low, high, mean in zip(table.sensors, *figures, strict=True)
        ],
        "labels": dict(zip(table.classes, counts.tolist(), strict=True)),
        "skipped": table.skipped,
        "takes": len(table.take_list),
        "rate_hz": table.rate_hz,
    }


def gaps(table: Table) -> NDArray[np.bool_]:
    """The rows that lack a reading, or that follow a hole in their take."""
    found = np.asarray(np.isnan(table.values).any(axis=1))
    broken = np.diff(table.takes) != 0
    if table.times is not None and (ticks := (steps := np.diff(table.times)) > 0).any():
        # The upper quartile, since readings that were sent in bursts have two usual steps.
        broken |= steps > _GAP_STEPS * np.quantile(steps[ticks], 0.75)
    found[1:] |= broken & (np.diff(table.groups) == 0)
    return found


def describe_takes(table: Table, marks: Marks) -> list[dict[str, Any]]:
    """In the order of `take_list`, with how many stretches of each take are marked."""
    groups, same = table.groups, np.r_[False, np.diff(table.takes) == 0]
    steps = np.zeros(len(groups)) if table.times is None else np.diff(table.times, prepend=0)
    timed = same & np.isfinite(steps)
    seconds, ticks = (np.bincount(groups, x) for x in (np.where(timed, steps, 0), timed))
    counts = {
        name: np.bincount(groups, x & ~(np.roll(x, 1) & same)).astype(int).tolist()
        for name, x in marks.items()
    }
    labels: dict[int, dict[str, None]] = {group: {} for group in table.take_list}
    firsts = (~same | (table.targets != np.roll(table.targets, 1))) & (table.targets >= 0)
    for group, target in zip(groups[firsts].tolist(), table.targets[firsts].tolist(), strict=True):
        labels[group][table.classes[target]] = None
    return [
        {
            "take": take.number,
            "labels": list(labels[k]),
            "file": str(take.file or ""),
            "lines": (take.first_line, take.last_line),
            "rows": take.rows,
            "seconds": seconds[k] if seconds[k] > 0 else None,
            "rate_hz": ticks[k] / seconds[k] if seconds[k] > 0 else None,
            **{name: x[k] for name, x in counts.items()},
        }
        for k, take in table.take_list.items()
    ]


def take_grid(takes: Sequence[dict[str, Any]], marks: Marks) -> Grid:
    header = ["Take", "File", "Lines", "Rows", "Seconds", "Hz", *map(str.title, marks)]
    rows = [
        [
            take_name(x["take"], x["labels"]),
            x["file"],
            "{:,} to {:,}".format(*x["lines"]),
            f"{x['rows']:,}",
            *(f"{x[key]:.4g}" if x[key] else "-" for key in ("seconds", "rate_hz")),
            *(f"{x[name]:,}" for name in marks),
        ]
        for x in takes
    ]
    brief = [[name, Path(file).name, *rest[1:]] for name, file, *rest in rows]
    return narrowing(Grid(header, rows), Grid([*header[:2], *header[3:]], brief))


def print_data(table: Table, as_json: bool, details: bool) -> None:
    listing = as_json or details or 1 < len(table.take_list) <= _MOST_TAKES
    marks = {"gaps": gaps(table)} if listing else {}
    takes = describe_takes(table, marks) if marks else []
    if as_json:
        print(json.dumps(summarise(table) | {"take_list": takes}))
        return
    title, blocks = data_section(table)
    listed = take_grid(takes, marks) if takes else "--report draws the takes; --details lists them."
    print_sections([Section(title, [*blocks, listed])])


def data_section(table: Table) -> Section:
    summary = summarise(table)
    rows, takes = summary["rows"], summary["takes"]
    rate = f" at {table.rate_hz:.4g} Hz" if table.rate_hz else ""
    heading = f"Rows: {rows:,}{rate}. Takes: {takes:,}. Lines left out: {table.skipped:,}."
    sensors = [
        [sensor["name"], *(_figure(sensor[key]) for key in ("min", "max", "mean"))]
        for sensor in summary["sensors"]
    ]
    blocks: list[Block] = [Grid(["Sensor", "Min", "Max", "Mean"], sensors)]
    if counts := summary["labels"].items():
        labels = [[label, f"{count:,}", f"{count / max(rows, 1):.1%}"] for label, count in counts]
        blocks.append(Grid(["Label", "Rows", "Share"], labels))
    return Section(heading, blocks)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.8g}" if abs(value) >= 1e4 else f"{value:.5g}"
