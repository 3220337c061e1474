"""Refuses a sensor, or a whole row, that repeats itself for longer than any did in training."""

from collections.abc import Iterable
from typing import Any

from helihubot.model.kind import SMALL_INT, Rows, decimal_text
from helihubot.model.parameters import Sensor
from helihubot.model.program import Moment, Step, buffer_of
from helihubot.model.stages.stage import Prober, Stage, changed, require, some_of
from helihubot.model.tables import empty_runs
from helihubot.sections import Block, Grid, Section
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_runs import count_runs


class FrozenSensors(Stage):
    name = "frozen_sensors"

    def is_present(self) -> bool:
        return bool(self.model.max_row_run or any(x.max_run for x in self.model.sensors))

    def check(self) -> None:
        model = self.model
        runs = [model.max_row_run, *(x.max_run for x in model.sensors)]
        levels = [level or 0 for x in model.sensors for level in (x.rests_low, x.rests_high)]
        require(
            model.window
            and all(0 <= run <= SMALL_INT for run in runs)
            and max(map(abs, levels)) <= MAX_FIXED,
            "a limit on equal readings is impossible",
        )

    def arrays(self) -> dict[str, Any]:
        return {"runs": buffer_of(empty_runs(self.model))}

    @classmethod
    def steps(cls) -> Iterable[Step]:
        lines = "moving = count_runs(runs, held)", "admitted &= moving"
        return [Step(Moment.READING, ("window", "runs"), lines, (count_runs,), hot=True)]

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        """One sensor, or all, stand still for one reading longer than they may."""
        sensors = self.model.sensors
        if self.model.max_row_run:
            takes.append(prober.scattered(1) * (self.model.max_row_run + 1))
        for j in some_of([j for j, x in enumerate(sensors) if x.max_run]):
            for level in (prober.scattered(1)[0][j], sensors[j].rests_low, sensors[j].rests_high):
                if level is not None:
                    rows = prober.scattered(sensors[j].max_run + 1)
                    takes.append([changed(row, j, level) for row in rows])
        return takes

    def sections(self, brief: bool) -> Iterable[Section]:
        word, row_run = self.model.refusal_word, self.model.max_row_run
        blocks: list[Block] = []
        if rows := [[x.name, f"{x.max_run:,}", _rests(x)] for x in self.model.sensors if x.max_run]:
            blocks += (
                f"The answer is also {word} once a sensor repeats a reading more often than this.",
                Grid(["Sensor", "Equal readings in a row", "May rest at"], rows),
            )
        if row_run:
            blocks.append(f"After more than {row_run:,} equal rows on end, the answer is {word}.")
        yield Section("Frozen sensors", blocks)

    def facts(self) -> dict[str, object]:
        return {"max_row_run": self.model.max_row_run or None}


def _rests(sensor: Sensor) -> str:
    ends = (("≤", sensor.rests_low), ("≥", sensor.rests_high))
    levels = [f"{sign} {decimal_text(x, sensor.places)}" for sign, x in ends if x is not None]
    return ", ".join(levels) or "-"
