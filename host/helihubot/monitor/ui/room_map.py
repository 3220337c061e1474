"""The simulated robot's room from above, for the demo."""

import math
import re

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from helihubot.monitor.ui.drawing import CURVE, DIM, DOTS_ACROSS, DOTS_DOWN, INK, WARNING, braille
from helihubot.monitor.ui.panels import Panel
from helihubot.sections import counted
from helihubot.simulation import room
from helihubot.simulation.robot import Robot

_ARROWS = "→↗↑↖←↙↓↘"
_WALL_POINTS = np.concatenate([np.linspace(start, end, 200) for start, end in room.WALLS])


class RoomMap(Panel):
    def __init__(self, robot: Robot) -> None:
        super().__init__()
        self._robot = robot

    def show(self) -> None:
        robot = self._robot
        if not self.size.area:
            return
        walls = self._draw(_WALL_POINTS)
        trail = self._draw(np.array([*robot.trail.copy(), (robot.x, robot.y)]))
        ((x, y),) = self._dots(np.array([(robot.x, robot.y)]))
        arrow = _ARROWS[round(robot.heading / math.tau * len(_ARROWS)) % len(_ARROWS)]
        lines = []
        for wall_row, trail_row in zip(walls, trail, strict=True):
            pairs = zip(wall_row, trail_row, strict=True)
            line = Text("".join(track if wall == " " else wall for wall, track in pairs), DIM)
            for found in re.finditer(r"\S+", trail_row):
                line.stylize(CURVE, *found.span())
            lines.append(line)
        line, column = lines[y // DOTS_DOWN], x // DOTS_ACROSS
        marker = (arrow, f"bold {INK} on {WARNING}")
        lines[y // DOTS_DOWN] = Text.assemble(line[:column], marker, line[column + 1 :], style=DIM)
        progress = f"{robot.distance:.1f} m · {counted(robot.collisions, 'collision')}"
        self.draw(lines, "Simulated robot", progress)

    def _dots(self, points: NDArray[np.float64]) -> NDArray[np.int64]:
        """Metres as dots, centred and to scale: a Braille dot is about as wide as it is high."""
        last = np.array([self.size.width * DOTS_ACROSS, self.size.height * DOTS_DOWN]) - 1
        extent = np.array([room.WIDTH, room.DEPTH])
        centred = (points - extent / 2) * (1, -1) * min(last / extent)
        dots: NDArray[np.int64] = np.clip(np.rint(centred + last / 2), 0, last).astype(np.int64)
        return dots

    def _draw(self, points: NDArray[np.float64]) -> list[str]:
        canvas = np.zeros((self.size.height * DOTS_DOWN, self.size.width * DOTS_ACROSS), bool)
        across, down = self._dots(points).T
        canvas[down, across] = True
        return braille(canvas)
