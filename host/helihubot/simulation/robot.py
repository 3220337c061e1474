"""A simulated round robot with five noisy sonars in its room, and a rule that drives it.

Places are complex numbers, in metres. Angles are in radians, anticlockwise.
"""

import cmath
import math
import random
from collections import deque
from itertools import pairwise

# Clockwise from the lower left: a room with a cupboard, a cut corner and a sofa.
_FAR_SIDE = 3.6j, 2 + 3.6j, 2 + 2.8j, 3 + 2.8j, 3 + 3.6j, 4.6 + 3.6j, 5.6 + 2.6j
_NEAR_SIDE = 5.6 + 0j, 3.8 + 0j, 3.8 + 0.7j, 1.8 + 0.7j, 1.8 + 0j
WALLS = tuple(pairwise((0j, *_FAR_SIDE, *_NEAR_SIDE, 0j)))
WIDTH, DEPTH = 5.6, 3.6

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

_START = 0.45 + 0.8j, math.pi / 2
_BEAM_DEGREES = (-15, 0, 15)
_NOISE = 0.012
_LOST_ECHOES = 1 / 1500


def hits(place: complex, angle: float) -> list[float]:
    """How far a ray travels to each wall that it crosses. From inside, that is an odd number."""
    turn = cmath.rect(1, -angle)  # Lays the ray along the real axis.
    ends = (((a - place) * turn, (b - place) * turn) for a, b in WALLS)
    across = ((a, b) for a, b in ends if (a.imag < 0) != (b.imag < 0))
    return [x for a, b in across if (x := (a + (b - a) * a.imag / (a - b).imag).real) >= 0]


def clearance(place: complex) -> float:
    """The distance to the nearest wall."""
    nearest = (a + (b - a) * min(max(((place - a) / (b - a)).real, 0), 1) for a, b in WALLS)
    return min(abs(point - place) for point in nearest)


class Robot:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self.place, self.heading = _START
        self.distance = 0.0
        self.collisions = 0
        self.trail: deque[complex] = deque(maxlen=15 * RATE_HZ)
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
        ahead = self.place + cmath.rect(step, self.heading)
        blocked = clearance(ahead) < RADIUS
        self.collisions += blocked and not self._touching
        self._touching = blocked
        if not blocked:
            self.place, self.distance = ahead, self.distance + step
        self.trail.append(self.place)

    def put_down_at_start(self) -> None:
        self.place, self.heading = _START

    def put_down_anywhere(self) -> None:
        self.heading = self._random.uniform(0, math.tau)
        while True:
            self.place = complex(self._random.uniform(0, WIDTH), self._random.uniform(0, DEPTH))
            if len(hits(self.place, 1.0)) % 2 and RADIUS < clearance(self.place) < 0.7:
                return

    def _ping(self, degrees: int) -> float:
        if self._random.random() < _LOST_ECHOES:
            return 0.0
        angles = (self.heading + math.radians(degrees + offset) for offset in _BEAM_DEGREES)
        nearest = min(x for angle in angles for x in hits(self.place, angle))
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
