"""What a user can say about how files are to be read."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name, or by their number from 1."""

    label: str | None = None
    label_from: Literal["file", "folder"] | None = None
    sensors: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
