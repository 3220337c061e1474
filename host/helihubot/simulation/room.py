"""The simulated robot's room. Lengths are in metres, angles in radians, anticlockwise."""

import math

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
