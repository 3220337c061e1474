"""Refuses a row with a reading outside its sensor's range, and clamps the others.

Before a window, where a refusal voids many answers, the last good row stands in for a rare bad one.
Later stages there read the row from `held`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from helihubot import limits
from helihubot.model.kind import Rows, decimal_text
from helihubot.model.parameters import Parameters, Sensor
from helihubot.model.program import Buffer, Moment, Program, Step, buffer_of, plus
from helihubot.model.stages.stage import Prober, Stage, changed, require, some_of, within
from helihubot.model.tables import Gate, entry_gates
from helihubot.sections import Grid, Section
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_net import admit
from helihubot.shared.perceptron_window import LONGEST_GAP, bridge, new_gaps

# Powers of ten up to here are exact as doubles, which exact rounding on the laptop relies on.
MAX_PLACES = 22
WRAPS_TO_SMALL = 2**32 + 410  # A likely reading, to a board that keeps only 32 bits of it.
_RANDOM_ROWS = 32
_BRIDGE = Step(
    Moment.READING,
    ("window", "gaps", "held", "entering"),
    ("admitted = bridge(gaps, fixed, held, entering, window, admitted)",),
    (bridge,),
    hot=True,
)


class RangeCheck(Stage):
    """Without a window in between, the neurons check each reading as they weigh it."""

    name = "range_check"

    @property
    def bridged(self) -> int:
        return self.model.window.max_bridged if self.model.window else 0

    def check(self) -> None:
        model = self.model
        within(len(model.sensors), 1, limits.MAX_SENSORS, "sensors")
        require(len(set(model.sensor_names)) == len(model.sensors), "two sensors have one name")
        for x in model.sensors:
            bounds = [-MAX_FIXED, x.low, x.clamp_low, x.clamp_high, x.high, MAX_FIXED]
            possible = abs(x.places) <= MAX_PLACES and bounds == sorted(bounds)
            require(possible, f"the range of {x.name!r} is impossible")
        require(model.rate_hz is None or 0 < model.rate_hz < math.inf, "its rate is impossible")
        most = 0 if model.alarms else model.span  # A bad reading is itself an anomaly.
        require(0 <= self.bridged <= most, "its limit on bridged readings is impossible")

    def arrays(self) -> dict[str, Any]:
        model, columns = self.model, len(self.model.sensors)
        if not model.window:
            return {}
        gaps = buffer_of(new_gaps(self.bridged, columns, model.span))
        return entry_arrays(entry_gates(model)) | {"gaps": gaps, "held": Buffer(columns)}

    @classmethod
    def steps(cls) -> Iterable[Step]:
        line = "admitted = admit(fixed, GATES, entering)"
        return [Step(Moment.READING, ("window", "GATES", "entering"), (line,), (admit,)), _BRIDGE]

    def write(self, program: Program) -> None:
        if program.teachable or not self.model.window:
            return program.take(_BRIDGE)
        if not program.unrolled:
            return super().write(program)
        lines = ["outside = 0"]
        for j, gate in enumerate(entry_gates(self.model), 1):
            lines += admit_one(program, gate, "fixed", "x0")
            lines.append(f"{program.use('entering')}[{j}] = x0")
        program.add(Moment.READING, [*lines, "admitted = 0 if outside < 0 else 1"])
        program.take(_BRIDGE)

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        rows, sensors = list(self._limits()), self.model.sensors
        if self.model.window:  # A first reading is never bridged: its refusal shows by itself.
            return takes + [[row] for row in rows] + list(self._gaps(prober))
        ties = halfway_up(prober.scattered(_RANDOM_ROWS), sensors)
        return [*takes, [*rows, *clamp_rows(sensors), *ties]]

    def _limits(self) -> Iterator[list[float]]:
        """One refusal hides another, so each needs a row. What is accepted can share one."""
        sensors, checked = self.model.sensors, self.model.checked_sensors
        yield [x.low for x in sensors]
        yield [x.high for x in sensors]
        row = [_shortest(x) for x in sensors]
        for step, columns in ((1, checked), (0.5, some_of(checked))):
            for j in columns:
                yield changed(row, j, sensors[j].low - step)
                yield changed(row, j, sensors[j].high + step)
        for value in (0, math.nan, WRAPS_TO_SMALL):
            yield changed(row, self.model.used_sensors[0], value)

    def _gaps(self, prober: Prober) -> Iterator[Rows]:
        """A gap too many, and one just before and after the first has left the window."""
        bad, most, size = refused_row(self.model), self.bridged, self.model.span
        for last in (2 * most + 1, size, size + 1) if most else ():
            rows = prober.scattered(max(last, 2 * most))
            rows[1 : 2 * most : 2] = [bad] * most
            yield [*rows, bad]

    def sections(self, brief: bool) -> Iterable[Section]:
        used = [self.model.sensors[j] for j in self.model.checked_sensors]
        clamps = any((x.low, x.high) != (x.clamp_low, x.clamp_high) for x in used)
        about = (
            "Each reading is first rounded to its sensor's step. Outside the accepted range the "
            f"answer is {self.model.refusal_word}{'; inside it, the reading is clamped' * clamps}."
        )
        if self.bridged:
            about += (
                f" The last good reading stands in for up to {min(self.bridged, LONGEST_GAP)} "
                f"missing or impossible ones in a row, and {self.bridged} in a window."
            )
        rows = [
            [x.name, decimal_text(1, x.places), range_text(x, x.low, x.high)]
            + [range_text(x, x.clamp_low, x.clamp_high)] * clamps
            for x in used
        ]
        header = ["Sensor", "Step", "Accepted"] + ["Clamped to"] * clamps
        yield Section("Sensors", [about, Grid(header, rows)])

    def facts(self) -> dict[str, object]:
        sensors = [
            {
                "name": x.name,
                "used": j in self.model.used_sensors,
                "checked": j in self.model.checked_sensors,
                "max_run": x.max_run or None,
                "step": x.reading(1),
                "min": x.reading(x.low),
                "max": x.reading(x.high),
                "clamp": [x.reading(x.clamp_low), x.reading(x.clamp_high)],
            }
            for j, x in enumerate(self.model.sensors)
        ]
        return {"sensors": sensors, "rate_hz": self.model.rate_hz, "max_bridged": self.bridged}


def entry_arrays(gates: tuple[Gate, ...]) -> dict[str, Any]:
    return {"GATES": gates, "entering": Buffer(1 + len(gates))}


def admit_one(program: Program, gate: Gate, source: str, x: str) -> Iterator[str]:
    """Read the gate's input into `x`, clamped and centred. Out of range, `outside` turns negative.

    The program goes on regardless, since Thumb code cannot jump further than 2 KB.
    """
    if program.native:  # No branch, and no harmless value: machine integers just wrap.
        yield f"{x} = {source}[{gate.column}]{plus(-gate.centre)}"
        low, high = gate.low - gate.centre, gate.high - gate.centre
        # With the variable last, nothing waits on the stack.
        yield f"outside = ({high} - {x}) | ({x}{plus(-low)}) | outside"
        yield from clamp(gate, x, gate.centre)
        return
    yield f"{x} = {source}[{gate.column}]"
    yield f"if {x} < {gate.low} or {x} > {gate.high}: outside = -1; {x} = {gate.low}"
    yield from clamp(gate, x)
    if gate.centre:
        yield f"{x} = {x}{plus(-gate.centre)}"


def clamp(gate: Gate, x: str, taken_off: int = 0) -> Iterator[str]:
    least, most = gate.clamp_low - taken_off, gate.clamp_high - taken_off
    if gate.clamp_low > gate.low:
        yield f"if {x} < {least}: {x} = {least}"
    if gate.clamp_high < gate.high:
        yield f"if {x} > {most}: {x} = {most}"


def clamp_rows(sensors: Sequence[Sensor]) -> Rows:
    return [[x.clamp_low for x in sensors], [x.clamp_high for x in sensors]]


def refused_row(model: Parameters) -> list[float]:
    return changed(clamp_rows(model.sensors)[0], model.used_sensors[0], WRAPS_TO_SMALL)


def halfway_up(rows: Rows, sensors: Sequence[Sensor]) -> Rows:
    """Ties in rounding."""
    return [[min(v + 0.5, x.clamp_high) for v, x in zip(row, sensors, strict=True)] for row in rows]


def range_text(sensor: Sensor, low: int, high: int) -> str:
    if high == -low == MAX_FIXED:
        return "any number"
    return f"{decimal_text(low, sensor.places)} to {decimal_text(high, sensor.places)}"


def _shortest(sensor: Sensor) -> float:
    """An accepted reading of few digits: lines of many sensors are slow to send."""
    rounded = (round((sensor.low + sensor.high) // 2, -digits) for digits in range(9, -1, -1))
    return next(value for value in rounded if sensor.low <= value <= sensor.high)
