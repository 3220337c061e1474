"""A simulated round robot with five noisy sonars in its room, and a rule that drives it.

Lengths are in metres, angles in radians, anticlockwise.
"""

import math
import random
from collections import deque

Point = tuple[float, float]

# Clockwise from the lower left: a room with a cupboard, a cut corner and a sofa.
CORNERS: tuple[Point, ...] = (
    (0.0, 0.0),
    (0.0, 3.6),
    (2.0, 3.6),
    (2.0, 2.8),
    (3.0, 2.8),
    (3.0, 3.6),
    (4.6, 3.6),
    (5.6, 2.6),
    (5.6, 0.0),
    (3.8, 0.0),
    (3.8, 0.7),
    (1.8, 0.7),
    (1.8, 0.0),
)
WALLS = tuple(zip(CORNERS, CORNERS[1:] + CORNERS[:1], strict=True))
WIDTH = max(x for x, _ in CORNERS)
DEPTH = max(y for _, y in CORNERS)

RATE_HZ = 20
RADIUS = 0.12
# Each sonar's direction, in degrees to the left of straight ahead.
SONARS = {"left": 90, "front_left": 45, "front": 0, "front_right": -45, "right": -90}
SONAR_RANGE = (0.02, 2.0)
# Each class as a speed (metres a second) and a turn to the left (radians a second).
MOVES = {
    "forward": (0.45, 0.0),
    "left": (0.35, 0.85),
    "right": (0.3, -0.9),
    "spin": (0.0, -1.8),
}

_START = 0.45, 0.8, math.pi / 2
_BEAM_DEGREES = (-15, 0, 15)
_NOISE = 0.012
_LOST_ECHOES = 1 / 1500


def _hits(x: float, y: float, angle: float) -> list[float]:
    """How far a ray travels to each wall that it crosses."""
    dx, dy = math.cos(angle), math.sin(angle)
    distances = []
    for (x0, y0), (x1, y1) in WALLS:
        crossing = dx * (y1 - y0) - dy * (x1 - x0)
        if crossing:
            along_ray = ((x0 - x) * (y1 - y0) - (y0 - y) * (x1 - x0)) / crossing
            along_wall = ((x0 - x) * dy - (y0 - y) * dx) / crossing
            if along_ray >= 0 and 0 <= along_wall <= 1:
                distances.append(along_ray)
    return distances


def distance_along(x: float, y: float, angle: float) -> float:
    return min(_hits(x, y, angle), default=math.inf)


def is_inside(x: float, y: float) -> bool:
    return len(_hits(x, y, 1.0)) % 2 == 1


def clearance(x: float, y: float) -> float:
    """The distance to the nearest wall."""
    distances = []
    for (x0, y0), (x1, y1) in WALLS:
        dx, dy = x1 - x0, y1 - y0
        along = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0), 1)
        distances.append(math.hypot(x0 + along * dx - x, y0 + along * dy - y))
    return min(distances)


class Robot:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self.x, self.y, self.heading = _START
        self.distance = 0.0
        self.collisions = 0
        self.trail: deque[Point] = deque(maxlen=15 * RATE_HZ)
        self.drift = 0.0  # Metres that the three sonars in front read too far.
        self.right_move = "forward"  # What the rule makes of the latest true distances.
        self._touching = False

    def sense(self) -> list[float]:
        """The sonars' distances from the robot's centre. One that loses its echo reads 0."""
        distances = [self._ping(degrees) for degrees in SONARS.values()]
        self.right_move = follow_the_wall(distances)
        for j, name in enumerate(SONARS):
            if distances[j] and "front" in name:
                distances[j] = round(min(distances[j] + self.drift, SONAR_RANGE[1]), 3)
        return distances

    def move(self, label: str | None) -> None:
        """Drive for one tick. Anything but a class of `MOVES` stops the motors."""
        speed, turn = MOVES.get(label or "", (0.0, 0.0))
        slip = self._random.gauss(0, 0.3 * speed)
        self.heading += (turn + slip) / RATE_HZ
        step = speed / RATE_HZ
        x, y = self.x + step * math.cos(self.heading), self.y + step * math.sin(self.heading)
        blocked = clearance(x, y) < RADIUS
        if blocked and not self._touching:
            self.collisions += 1
        self._touching = blocked
        if not blocked:
            self.x, self.y = x, y
            self.distance += step
        self.trail.append((self.x, self.y))

    def put_down_at_start(self) -> None:
        self.x, self.y, self.heading = _START

    def put_down_anywhere(self) -> None:
        self.heading = self._random.uniform(0, math.tau)
        while True:
            self.x = self._random.uniform(0, WIDTH)
            self.y = self._random.uniform(0, DEPTH)
            if is_inside(self.x, self.y) and RADIUS < clearance(self.x, self.y) < 0.7:
                return

    def _ping(self, degrees: int) -> float:
        if self._random.random() < _LOST_ECHOES:
            return 0.0
        nearest = min(
            distance_along(self.x, self.y, self.heading + math.radians(degrees + offset))
            for offset in _BEAM_DEGREES
        )
        return round(min(nearest + self._random.gauss(0, _NOISE), SONAR_RANGE[1]), 3)


def follow_the_wall(readings: list[float]) -> str:
    """The rule that the perceptron learns from: keep the wall on the left, and off the nose."""
    left, front_left, front, front_right, _ = readings
    if front < 0.5 or min(front_left, front_right) < 0.3:
        return "spin"
    if front_left < 0.42 or left < 0.25:
        return "right"
    return "left" if front_left > 0.6 else "forward"


def labelled_readings(rows: int, seed: int = 0) -> tuple[list[list[float]], list[str]]:
    """Let the rule drive, often from a new place, so that it also shows ways out of trouble."""
    robot = Robot(seed)
    readings: list[list[float]] = []
    labels: list[str] = []
    while len(readings) < rows:
        sensed = robot.sense()
        if min(sensed) > 0:
            readings.append(sensed)
            labels.append(robot.right_move)
            robot.move(labels[-1])
            if len(readings) % (2 * RATE_HZ) == 0:
                robot.put_down_anywhere()
    return readings, labels
