"""The lessons that a board has saved. firmware/teaching/perceptron_lesson_file.py writes them."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from helihubot.board.flash.bundle import digest
from helihubot.board.flash.filesystem import Filesystem
from helihubot.model.model import Model
from helihubot.model.stages.teachable import tables_of, with_state

_HEAD_BYTES = 40


def as_taught(disk: Filesystem, name: str, flashed: Model) -> Model:
    """The model that `perceptron.load(name)` gives now."""
    return _newest(_files(disk, name), flashed) or flashed


def save_lesson(
    disk: Filesystem, name: str, flashed: Model | None, backups: Path, notify: Callable[[str], None]
) -> None:
    """Keep a copy on the laptop: as a model if it can be read as one, else as the files are."""
    files = _files(disk, name)
    if model := flashed and _newest(files, flashed):
        backups.mkdir(parents=True, exist_ok=True)
        model.save(copy := backups / f"{name or 'model'}-taught-{model.checksum[:16]}.json")
        notify(f"The board had been taught. Saved its model as {copy}, which `flash` takes.")
    else:
        for path in files:
            notify(f"Saved a lesson that the board did not use as {disk.back_up(path, backups)}.")


def remove_lesson(disk: Filesystem, name: str) -> None:
    for path in _files(disk, name):
        disk.remove(path)


def _files(disk: Filesystem, name: str) -> dict[str, bytes]:
    """The older first."""
    names = {f"perceptron_lesson_{name}.{slot}" for slot in "01"} & set(disk.names(disk.root))
    files = [(path, disk.read(path)) for path in map(disk.path, names)]
    return dict(sorted(files, key=lambda file: file[1][32:_HEAD_BYTES]))


def _newest(files: dict[str, bytes], flashed: Model) -> Model | None:
    for content in reversed(files.values()) if flashed.teaching else ():
        body, checksum = content[_HEAD_BYTES:], flashed.checksum
        if content.startswith(f"{checksum[:16]}{checksum[:8]}{digest(body)[:8]}".encode()):
            tables = tables_of(flashed)
            state = tables.STATE._replace(units=tables.UNITS)  # Unless the file goes on.
            file = BytesIO(body)
            for table in state:
                file.readinto(table)
            return with_state(flashed, state)
    return None
