"""The rate of live readings, beside the rate that their model was trained at."""

from collections import deque

from helihubot.limits import RATE_TOLERANCE
from helihubot.monitor.events import Event, Notice, Reading, titled

# Readings arrive in bunches, so a shorter stretch would raise false alarms.
_ENOUGH_SECONDS = 2.0
_ENOUGH_BUNCHES = 5


class Pace:
    def __init__(self) -> None:
        self.hz = 0.0
        self.is_off = False
        # When each bunch came, and how many readings came before it.
        self._bunches: deque[tuple[float, int]] = deque()
        self._count = 0

    def restart(self) -> None:
        self._bunches.clear()

    def count(self, reading: Reading) -> list[Event]:
        """A notice when the rate strays, and one when it is back."""
        bunches, now, trained_hz = self._bunches, reading.time, reading.trained_hz
        self._count += 1 + (reading.skipped or 0)
        if bunches and now <= bunches[-1][0]:
            return []
        bunches.append((now, self._count))
        while len(bunches) > _ENOUGH_BUNCHES and now - bunches[1][0] >= _ENOUGH_SECONDS:
            bunches.popleft()
        if seconds := now - bunches[0][0]:
            self.hz = (self._count - bunches[0][1]) / seconds
        if not trained_hz or seconds < _ENOUGH_SECONDS or len(bunches) < _ENOUGH_BUNCHES:
            return []
        # It counts as back only well inside the tolerance, or one at the edge would fill the log.
        tolerance, was_off = RATE_TOLERANCE * (0.75 if self.is_off else 1), self.is_off
        self.is_off = abs(self.hz / trained_hz - 1) > tolerance
        strayed = (
            f"The sample rate is {self.hz:.4g} readings a second, but the model was trained at "
            f"{trained_hz:.4g} Hz. Match the robot's loop to that, or train again."
        )
        back = f"The sample rate is back at {self.hz:.4g} readings a second."
        notice = Notice(titled(reading.model, back if was_off else strayed))
        return [] if self.is_off == was_off else [notice]
