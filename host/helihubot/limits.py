"""The product's stated limits."""

MAX_SENSORS = 256
MAX_CLASSES = 32
MAX_OUTPUTS = 8  # Numbers that one model estimates.
MAX_UNITS = 128
MAX_WINDOW = 512
MAX_WINDOW_INPUTS = 256  # Beyond the five statistics of each sensor.
MAX_TEACHABLE_WEIGHTS = 4096  # Classes × (inputs + step units).
MAX_WIDTH = 2**23  # Of a prototype, in an input's own integers.
MAX_MODELS = 8  # On a board. The switch's name, which lists them, has at most 255 characters.
MAX_ROWS = 10_000_000
RATE_TOLERANCE = 0.1  # How far readings may come off the rate that a window was trained at.

# These words are answers of their own on the wire and in `predict`.
RESERVED_LABELS = ("unknown", "error", "wait")
# The class that `train --anomaly` adds.
ANOMALY = "anomaly"
