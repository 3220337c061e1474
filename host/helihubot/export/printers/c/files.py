"""What `export --c` writes."""

import os
import re
from pathlib import Path

from helihubot.export.generated import write_generated
from helihubot.export.printers.c.header import Header
from helihubot.export.sources import FIRMWARE
from helihubot.files import write_file

_SKETCHES = {".ino", ".pde"}
_SOURCES = {".c", ".cpp", ".h", *_SKETCHES}
_LONGEST_SKETCH_NAME = 63


def export_c(header: Header, folder: str | os.PathLike[str]) -> list[Path]:
    """Write classifier.h and, unless the folder has a sketch, one that uses it.

    Arduino wants a sketch named after its folder, in few characters. If that name will not do,
    and the folder holds no program yet, both go into one below it: `my rover/my_rover`.
    """
    folder, wanted = Path(folder), Path(os.path.abspath(folder)).name
    name = re.sub(r"^[.-]|\.$|[^\w.-]", "_", wanted[:_LONGEST_SKETCH_NAME], flags=re.ASCII)
    if name != wanted and _endings(folder).isdisjoint(_SOURCES):
        folder /= name
    paths = write_generated(folder, {"classifier.h": header.source})
    if _endings(folder).isdisjoint(_SKETCHES):  # It compiles all sketches of a folder together.
        paths.append(folder / f"{name}.ino")
        write_file(paths[-1], (FIRMWARE / "templates" / "robot.ino").read_bytes())
    return paths


def _endings(folder: Path) -> set[str]:
    return {path.suffix.lower() for path in folder.glob("*")}
