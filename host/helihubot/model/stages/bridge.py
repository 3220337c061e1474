"""Lets the last good reading stand in for a rare bad one, which would void a whole window."""

from collections.abc import Iterable
from typing import Any

from helihubot.model.kind import Rows
from helihubot.model.program import Buffer, Moment, Step, buffer_of
from helihubot.model.stages.range_check import refused_row
from helihubot.model.stages.stage import Prober, Stage, require
from helihubot.shared.perceptron_window import LONGEST_GAP, bridge, new_gaps


class Bridge(Stage):
    """Later stages read the row from `held`, so a window that bridges nothing has it too."""

    name = "bridge"

    @property
    def most(self) -> int:
        return self.model.window.max_bridged if self.model.window else 0

    def is_present(self) -> bool:
        return bool(self.model.window)

    def check(self) -> None:
        most = 0 if self.model.alarms else self.model.span  # A bad reading is itself an anomaly.
        require(0 <= self.most <= most, "its limit on bridged readings is impossible")

    def arrays(self) -> dict[str, Any]:
        columns = len(self.model.sensors)
        gaps = new_gaps(self.most, columns, self.model.span)
        return {"gaps": buffer_of(gaps), "held": Buffer(columns)}

    @classmethod
    def steps(cls) -> Iterable[Step]:
        line = "admitted = bridge(gaps, fixed, held, entering, window, admitted)"
        arrays = "window", "gaps", "held", "entering"
        return [Step(Moment.READING, arrays, (line,), (bridge,), hot=True)]

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        """A gap too long, a gap too many, and one just before and after the first has left."""
        if not self.most:
            return takes
        bad, size = refused_row(self.model), self.model.span
        takes.append(prober.scattered(1) + [bad] * (LONGEST_GAP + 1))
        for last in (2 * self.most + 1, size, size + 1):
            rows = prober.scattered(max(last, 2 * self.most))
            rows[1 : 2 * self.most : 2] = [bad] * self.most
            takes.append([*rows, bad])
        return takes

    def facts(self) -> dict[str, object]:
        return {"max_bridged": self.most}

    def sentence(self) -> str:
        return bool(self.most) * (
            f"The last good reading stands in for up to {min(self.most, LONGEST_GAP)} missing or "
            f"impossible ones in a row, and {self.most} in a window."
        )
