"""What `inspect` prints of data."""

import json
from typing import Any

import numpy as np

from helihubot.data.table import Table
from helihubot.sections import Block, Grid, Section, print_sections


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
        "takes": int(table.groups.max()) + 1,
        "rate_hz": table.rate_hz,
    }


def print_data(table: Table, as_json: bool) -> None:
    summary = summarise(table)
    if as_json:
        print(json.dumps(summary))
        return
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
    print_sections([Section(heading, blocks)])


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.8g}" if abs(value) >= 1e4 else f"{value:.5g}"
