"""What a training run finds out. Shares and accuracies run from 0 to 1."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from helihubot.learn.rules import Rule


@dataclass(frozen=True)
class Candidate:
    """One way to train, and how it did in the cross-validation that made the choice."""

    rule: Rule
    # The lead that the averaged rule asks for, in mean squared input norms; 0 for other rules.
    margin: float
    units: int
    # Flattered by having been compared: never the model's accuracy. None if nothing was compared.
    score: float | None = None
    # Adaline with weight decay, run to its end.
    decay: bool = False


@dataclass(frozen=True)
class Curve:
    """How the final fit went, with a value per epoch."""

    kind: Literal["mistakes", "cost"]
    values: tuple[float, ...]


@dataclass(frozen=True)
class MarginTrade:
    """What one setting of `--min-margin` does to the held-out rows. The three shares add to 1."""

    min_margin: float
    right: float
    wrong: float
    unknown: float


@dataclass(frozen=True)
class RecallTrade:
    """What one setting of `--recall` does to the held-out rows."""

    label: str
    # None for no setting.
    share: float | None
    in_force: bool
    recall: float
    # The share of the other classes' rows that get this label.
    false_alarms: float
    accuracy: float


@dataclass(frozen=True)
class Merits:
    """How well each example was answered, so that models can be compared take by take."""

    # What the mean of the `values` is, such as "Accuracy".
    measure: str
    values: NDArray[Any]
    # For each example, a row of the table that lies in it.
    rows: NDArray[np.signedinteger[Any]]


@dataclass(frozen=True)
class Finding:
    """Something that the user should know before trusting the model."""

    kind: Literal[
        "too_small",
        "one_sitting",
        "one_person",
        "guessing",
        "weak_class",
        "overlap",
        "recall",
        "take_sensor",
        "window",
        "several_healthy",
        "unlike_takes",
        "suspect_takes",
    ]
    # Whole sentences, which may quote labels and sensor names as the user wrote them.
    message: str
    # Options that act on it, such as ("--window", "40", "--hop", "10").
    options: tuple[str, ...] = ()
    # The whole command with those options, when training was started by a command.
    command: str = ""


@dataclass(frozen=True)
class Turned:
    """The held-out accuracy with x, y and z turned by so many degrees."""

    degrees: float
    accuracy: float
    # The widest tilt of the copies that the model learned from.
    learned_up_to: float


@dataclass(frozen=True)
class AddedTakes:
    """The last takes, where a model without them gets them wrong, as it does corrections."""

    # Numbered from 1.
    first: int
    last: int
    # The accuracy on them of a model that lacks them, and of one that has their other parts.
    accuracy_without: float
    accuracy_with: float
    # The cross-validated accuracy on the takes before them.
    accuracy_of_earlier: float
