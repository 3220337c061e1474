"""Lets movements, and not a count of readings, decide when the window is due."""

from collections.abc import Iterator
from typing import Any

from helihubot import limits
from helihubot.model.inputs import routines
from helihubot.model.kind import Cost, Rows
from helihubot.model.parameters import Events
from helihubot.model.program import Buffer, Moment, Step
from helihubot.model.stages.range_check import clamp_rows
from helihubot.model.stages.stage import HALF_SMALL_INT, Prober, Stage, changed, require
from helihubot.model.stages.window import WORD_BYTES, routine_step
from helihubot.shared import perceptron_events as shared
from helihubot.shared.perceptron_fixed import MAX_FIXED
from helihubot.shared.perceptron_window import UNKNOWN, UNTIL_DUE, level_window

_SOME_SENSORS = 4  # Each takes two whole movements to probe.


class Detector(Stage):
    name = "detector"

    @property
    def events(self) -> Events:
        assert self.model.events
        return self.model.events

    def is_present(self) -> bool:
        return bool(self.model.events)

    def check(self) -> None:
        model, events = self.model, self.events
        require(
            model.window
            and not model.teaching
            and len(events.thresholds) == len(model.sensors)
            and all(1 <= threshold <= MAX_FIXED for threshold in events.thresholds)
            and 1 <= events.lag <= limits.MAX_WINDOW
            and 1 <= events.quiet <= limits.MAX_WINDOW
            and 0 <= events.shortest <= events.longest <= HALF_SMALL_INT
            and 0 <= events.weakest <= HALF_SMALL_INT,
            "its way to find movements is impossible",
        )

    def arrays(self) -> dict[str, Any]:
        x = self.events
        other = len(self.model.labels) - 1 if x.other else UNKNOWN
        fields = [x.lag, x.quiet, x.shortest, x.longest, x.weakest, len(x.thresholds), other]
        fields += [0] * (shared.THRESHOLDS - len(fields)) + list(x.thresholds)
        return {"detector": Buffer(len(fields) + x.lag * len(x.thresholds), tuple(fields))}

    @classmethod
    def steps(cls) -> Iterator[Step]:
        arrays, begun = ("window", "detector"), f"if phase == {shared.BEGUN}:"
        follow = (
            "strength = strength_of(detector, held, admitted)",
            "phase = follow(detector, strength)",
            f"window[{UNTIL_DUE}] = 1 if phase >= {shared.ENDED} else 2",
        )
        yield Step(Moment.READING, arrays, follow, (shared.strength_of, shared.follow), hot=True)
        yield Step(Moment.READING, arrays, (f"{begun} level_window(window)",), (level_window,))
        for number, routine in enumerate(routines()):
            if routine.level:
                step = routine_step(Moment.READING, number, routine.level)
                yield step._replace(
                    arrays=(*step.arrays, "detector"), lines=(f"{begun} {step.lines[0]}",)
                )
        no_gesture = f"phase == {shared.OVERLONG} or answer == detector[{shared.OTHER}]"
        yield Step(Moment.LAST, arrays, (f"if {no_gesture}: answer = {UNKNOWN}",))

    def cost(self) -> Cost:
        return detector_cost(len(self.model.sensors), self.events.lag)

    def probes(self, takes: list[Rows], prober: Prober) -> list[Rows]:
        """It answers only when a movement has ended, so each of the takes gets a rest after it."""
        assert self.model.window
        events, size, sensors = self.events, self.model.window.size, self.model.sensors
        rest, scattered = events.lag + events.quiet, prober.scattered

        def then_still(rows: Rows, count: int = max(rest, events.shortest)) -> Rows:
            return rows + rows[-1:] * count

        takes = [then_still(take, rest) for take in takes]
        # Two movements with the least pause, one that is as long as may be, and a longer one.
        takes.append(then_still(scattered(size // 2), rest) + then_still(scattered(size // 4 + 1)))
        takes += [then_still(scattered(max(2, events.longest - rest + more))) for more in (2, 3)]
        # A step that adds up to the weakest movement, and one that falls just short.
        low = clamp_rows(sensors)[0]
        for j, threshold in enumerate(events.thresholds[:_SOME_SENSORS]):
            fits = (sensors[j].high - sensors[j].low) // threshold
            times = max(1, min(fits, shared.MOST_A_READING, -(-events.weakest // events.lag)))
            for step in (times * threshold, times * threshold - 1):
                takes.append(then_still([changed(low, j, sensors[j].low + x) for x in (0, step)]))
        return takes

    def sentence(self) -> str:
        other = self.model.label_texts[-1]
        return f"Where {other} wins, it answers unknown." if self.events.other else ""

    def facts(self) -> dict[str, object]:
        return {"events": vars(self.events)}


def detector_cost(sensors: int, lag: int) -> Cost:
    """Clearing the window as a movement begins takes less than an answer does."""
    return Cost(700 + 260 * sensors, 4000, 5500 + sensors * WORD_BYTES * (2 + lag))
