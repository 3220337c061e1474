"""What a user can ask of training."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from helihubot import limits
from helihubot.errors import DataError
from helihubot.learn.rules import Rule
from helihubot.model.parameters import Label, Window
from helihubot.shared.perceptron_window import LONGEST_GAP

_HOPS_PER_WINDOW = 4


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of the `train` command. "auto" and None leave the matter to training."""

    rule: Rule | Literal["auto"] = "auto"
    units: int | Literal["auto"] = "auto"
    epochs: int | None = None
    eta: float | None = None
    window: int | Literal["auto"] | None = None
    hop: int | None = None
    heap_kb: int | None = None
    tilt: float | Literal["auto"] = "auto"
    events: bool = False
    other: Label | None = None
    ranges: Mapping[str, tuple[float, float]] | None = None
    min_margin: float = 0.0
    teachable: bool = False
    seed: int = 0
    textbook: bool = False
    estimate: bool = False
    anomaly: bool = False
    false_alarms: float | None = None
    recall: Mapping[Label, float] | None = None

    def __post_init__(self) -> None:
        if self.rule not in ("auto", *get_args(Rule)):
            rules = ", ".join(get_args(Rule))
            raise DataError(f"rule must be auto or one of {rules}, not {self.rule!r}.")
        if self.units != "auto":
            check_whole("units", self.units, 0, limits.MAX_UNITS)
        if self.epochs is not None:
            check_whole("epochs", self.epochs, 1)
        if self.eta is not None:
            check_eta(self.eta)
        if self.window not in (None, "auto"):
            check_whole("window", self.window, 2, limits.MAX_WINDOW)
        if self.hop is not None:
            check_whole("hop", self.hop, 1, limits.MAX_ROWS)
        if self.heap_kb is not None:
            check_whole("heap-kb", self.heap_kb, 1)
        if self.tilt != "auto" and not (
            isinstance(self.tilt, Real) and 0 <= float(self.tilt) <= 180
        ):
            raise DataError(f"tilt must be auto or from 0 to 180 degrees, not {self.tilt!r}.")
        if not 0 <= self.min_margin <= 100:
            raise DataError(f"min-margin must be from 0 to 100, not {self.min_margin!r}. Try 0.2.")
        check_whole("seed", self.seed, 0)
        if self.false_alarms is not None:
            _check_share("false-alarms", self.false_alarms, 0.02)
        for share in (self.recall or {}).values():
            _check_share("recall", share, 0.95)

    @property
    def windowed(self) -> bool:
        return bool(self.window or self.events)

    @property
    def sliding_window(self) -> Window | None:
        """None also while the length is still to be chosen."""
        if self.window is None or self.window == "auto":
            return None
        size = int(self.window)
        # A tenth of a window is rare; so is one whole gap, unless that is over a quarter of it.
        bridged = 0 if self.anomaly else min(max(size // 10, LONGEST_GAP), size // 4)
        return Window(size, int(self.hop or max(1, size // _HOPS_PER_WINDOW)), bridged)


def check_eta(eta: object) -> None:
    if not (isinstance(eta, Real) and 0 < float(eta) <= 1):
        raise DataError(f"eta must be above 0 and at most 1, not {eta!r}.")


def _check_share(name: str, share: object, example: float) -> None:
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise DataError(
            f"{name} must be a share between 0 and 1, such as {example}, not {share!r}."
        )


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        reach = "up" if most == math.inf else f"to the limit of {most:,}"
        raise DataError(f"{name} must be a whole number from {least} {reach}, not {value!r}.")
