"""What an integer model is made of. `model.Model` adds what it does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

Label = str | int | float | bool
Class = TypeVar("Class")

# Sums over a window are shifted right to this width, which leaves room for their weights.
_SUM_BITS = 18


@dataclass(frozen=True)
class Sensor:
    """A column of readings. Every bound is in fixed point: the reading × 10 ** places."""

    name: str
    places: int
    # Outside these, the answer is unknown.
    low: int
    high: int
    # Accepted readings are clamped to these.
    clamp_low: int
    clamp_high: int
    # The user gave `low` and `high`, so they hold even if the model does not need the sensor.
    stated: bool = False
    # With a window, more equal readings in a row mean that it is frozen. 0 for no limit.
    max_run: int = 0
    # At or beyond these it saturates, and may stay for any time.
    rests_low: int | None = None
    rests_high: int | None = None

    def reading(self, fixed: float) -> float:
        """A fixed-point value in the sensor's own unit."""
        return float(fixed / 10**self.places if self.places > 0 else fixed * 10**-self.places)


@dataclass(frozen=True)
class Window:
    """An answer is due after `size` readings, and then after every `hop`."""

    size: int
    hop: int
    # While at most so many of its readings are missing or impossible, the last good one stands in.
    max_bridged: int = 0

    def shift(self, sensor: Sensor) -> int:
        widest_sum = (sensor.clamp_high - sensor.clamp_low) * self.size
        return max(0, widest_sum.bit_length() - _SUM_BITS)


NO_WINDOW = Window(size=1, hop=1)


@dataclass(frozen=True)
class Events:
    """The window is due once for each movement, and not every `hop`. Times are in readings."""

    # A sensor moves if it is at least its threshold away from where it was `lag` readings ago.
    thresholds: tuple[int, ...]
    lag: int
    # A movement ends after so many still readings, once it is `shortest` long with them.
    quiet: int
    shortest: int
    # A longer one is unknown. One that adds up to fewer thresholds than `weakest` is ignored.
    longest: int
    weakest: int
    # Whether the last label stands for all that is no gesture, and is answered as unknown.
    other: bool = False


@dataclass(frozen=True)
class Input:
    """An input of the neurons: one of `inputs.KINDS`, taken of a sensor, less `centre`."""

    sensor: int
    statistic: str | None = None
    centre: int = 0
    # Of `parts` equal parts of the window, it sees this one. The oldest is 0.
    part: int = 0
    parts: int = 1
    # A pattern singles out three of nine readings that are `step` apart. The oldest is 0.
    taps: tuple[int, ...] = ()
    step: int = 0
    threshold: int = 0
    # Its signal is the sensor plus `factor` times this other one, both in fixed point.
    other: int | None = None
    factor: int = 0
    # A band lies around so many cycles in a segment of so many readings.
    cycles: int = 0
    segment: int = 0

    @property
    def sensors(self) -> tuple[int, ...]:
        """All that it reads."""
        return (self.sensor,) if self.other is None else (self.sensor, self.other)


class Test(NamedTuple):
    """`input > threshold` if `above`, else `input <= threshold`, before the centre is taken off."""

    input: int
    above: bool
    threshold: int


Test.__test__ = False  # type: ignore[attr-defined]  # Despite its name, not for pytest to collect.

Unit = tuple[Test, ...]
MAX_TESTS = 3  # In a step unit.


@dataclass(frozen=True)
class Teaching:
    """What a teachable model needs to learn on the board. A step unit counts as an input here."""

    # Each input's mean distance from its mean in training.
    spreads: tuple[int, ...]
    # Every lesson starts from these: each neuron's bias and weights, and `min_margin`.
    trained: tuple[tuple[int, ...], ...]
    trained_margin: int
    # For each class, how many of its kept rows were shown, not trained on; past all, which is next.
    shown: tuple[int, ...]
    # Centred inputs in 64ths of their spreads. Classes take turns; lessons fill the second half.
    rows: tuple[tuple[int, ...], ...]
    # The step units as they were trained, once a lesson has moved their thresholds.
    trained_units: tuple[Unit, ...] = ()


@dataclass(frozen=True)
class Prototype:
    """A typical example of a class, and how much each of the novelty's inputs varies around it."""

    label: int
    centres: tuple[int, ...]
    widths: tuple[int, ...]


@dataclass(frozen=True)
class Novelty:
    """What lies further than `limit` from the prototypes of the class that wins is unknown."""

    inputs: tuple[int, ...]
    prototypes: tuple[Prototype, ...]
    limit: int
    # The nearest prototype names the class instead, and the last label stands in for unknown.
    alarm: bool = False


class Output(NamedTuple):
    """A number that is estimated, × 10 ** places: (net input >> shift) + centre, within bounds."""

    places: int
    shift: int
    centre: int
    low: int
    high: int


class Entry(NamedTuple):
    name: str
    value: str


@dataclass(frozen=True)
class Provenance:
    """What made a model. It holds no time and no folder, so training again gives the same file."""

    version: str
    # As words of the command; or as keywords, with no `data`, if Python was given arrays.
    options: tuple[str, ...]
    data: tuple[str, ...] = ()
    # By name: the SHA-256 of each data file, and the figures that training reported.
    files: tuple[Entry, ...] = ()
    figures: tuple[Entry, ...] = ()


def sensors_read(inputs: Sequence[Input]) -> tuple[int, ...]:
    return tuple(sorted({j for input_ in inputs for j in input_.sensors}))


def neuron_labels(labels: Sequence[Class]) -> tuple[Class, ...]:
    """The class that each neuron fires for. Two classes share the second one's neuron."""
    return tuple(labels[1:] if len(labels) == 2 else labels)


def neuron_count(classes: int) -> int:
    return len(neuron_labels(range(classes)))


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """All that the model file holds."""

    sensors: tuple[Sensor, ...]
    labels: tuple[Label, ...]
    inputs: tuple[Input, ...]
    # A row for each neuron: its bias, then a weight for each input.
    weights: tuple[tuple[int, ...], ...]
    units: tuple[Unit, ...] = ()
    # A row for each unit: its weight in each neuron. A unit that fires is an input of `unit_level`.
    unit_weights: tuple[tuple[int, ...], ...] = ()
    unit_level: int = 1
    # A winner that leads by less is unknown.
    min_margin: int = 0
    # A net input of 1.0 in training is this much in integers.
    scale: float = 1.0
    window: Window | None = None
    rate_hz: float | None = None
    # With a window, more equal rows in succession mean that all sensors froze. 0 for no limit.
    max_row_run: int = 0
    events: Events | None = None
    novelty: Novelty | None = None
    teaching: Teaching | None = None
    # With these, the answers are numbers, and `labels` names them. The first neurons are theirs.
    outputs: tuple[Output, ...] = ()
    # A row for each further neuron, which is a ramp unit: its weight in each output.
    ramp_weights: tuple[tuple[int, ...], ...] = ()
    # What is not compared is no part of the checksum either.
    provenance: Provenance | None = field(default=None, compare=False)
    # Its weights came for raw readings, and are shown so: the centres are only for the integers.
    as_given: bool = False
    # Each such lead doubles a class's odds. 0 if that is not known.
    doubling_lead: int = 0
    # What --recall added to each class's net input.
    recall_shifts: tuple[int, ...] = ()

    @property
    def sensor_names(self) -> tuple[str, ...]:
        return tuple(sensor.name for sensor in self.sensors)

    @property
    def label_texts(self) -> tuple[str, ...]:
        """The labels as files and the board spell them."""
        return tuple(map(str, self.labels))

    @property
    def classes(self) -> tuple[str, ...]:
        return () if self.outputs else self.label_texts

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.label_texts if self.outputs else ()

    @property
    def neuron_labels(self) -> tuple[str, ...]:
        return neuron_labels(self.label_texts)

    @property
    def calibration(self) -> tuple[int, ...]:
        """For `confidence_in`. Empty if there is none."""
        shifts = self.recall_shifts or (0,) * len(self.labels)
        return (self.doubling_lead, *shifts) if self.doubling_lead else ()

    @property
    def span(self) -> int:
        """The readings behind one answer. A model without a window acts as one with one of 1."""
        return (self.window or NO_WINDOW).size

    @property
    def hop(self) -> int:
        return (self.window or NO_WINDOW).hop

    @property
    def window_hz(self) -> float | None:
        """The rate that its readings must come at. Without a window, any will do."""
        return self.rate_hz if self.window else None

    @property
    def noun(self) -> str:
        """What it gives one answer for."""
        return "movement" if self.events else "window" if self.window else "row"

    @property
    def alarms(self) -> bool:
        """Whether it was trained on healthy readings alone, and its last label is the alarm."""
        return bool(self.novelty and self.novelty.alarm)

    @property
    def taught(self) -> bool:
        """Whether it has been shown anything since it was trained."""
        return bool(self.teaching and any(self.teaching.shown))

    @property
    def refusal(self) -> int:
        """The answer to what the model refuses: the alarm's index, or -1 for unknown."""
        return len(self.labels) - 1 if self.alarms else -1

    @property
    def refusal_word(self) -> str:
        return (*self.label_texts, "unknown")[self.refusal]

    @cached_property
    def used_sensors(self) -> tuple[int, ...]:
        """The sensors that reach a neuron."""
        return sensors_read(self.inputs)

    @property
    def unused_sensors(self) -> tuple[int, ...]:
        return tuple(j for j in range(len(self.sensors)) if j not in self.used_sensors)

    @cached_property
    def checked_sensors(self) -> tuple[int, ...]:
        """The sensors that make the answer unknown when they are out of range."""
        return tuple(j for j, s in enumerate(self.sensors) if s.stated or j in self.used_sensors)
