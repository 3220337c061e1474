"""Copies a board's logs into recordings, and its models into model files."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from helihubot.board.flash.bundle import digest
from helihubot.board.flash.calls import Caller
from helihubot.board.flash.entry_points import MainFile
from helihubot.board.flash.filesystem import Filesystem
from helihubot.board.flash.flashing import release
from helihubot.board.flash.lessons import as_taught
from helihubot.board.flash.store import Store
from helihubot.board.ports import Port
from helihubot.board.pull.log_file import Take, read_log
from helihubot.board.pull.merging import merge
from helihubot.data.formats.cells import csv_line, escape_formula
from helihubot.data.live.recording import timestamp
from helihubot.data.names import listing
from helihubot.errors import BoardError, ModelError
from helihubot.export.model_names import flash_command, in_words
from helihubot.files import check_writable, write_file
from helihubot.model.model import Model, load
from helihubot.model.model_file import is_model
from helihubot.sections import counted

Notify = Callable[[str], None]


def pull(port: Port, folder: Path, *, clear: bool, notify: Notify) -> None:
    caller = Caller(port, notify)
    disk = Filesystem(caller)
    store = Store(disk)
    main = MainFile(disk, store)
    try:
        names = sorted(filter(str.isdecimal, disk.names(disk.path("perceptron_log"))), key=int)
        logs = [disk.path("perceptron_log", name) for name in names]
        if not (logs or store.held):
            raise BoardError(
                "the board has no log and no flashed model, so there is nothing to pull. A "
                "program logs with `perceptron.logger`."
            )
        folder.mkdir(parents=True, exist_ok=True)
        _pull_logs(disk, logs, folder, clear, notify)
        for name in store.held:
            if flashed := store.model(name):
                path = folder / (f"model_{name}.json" if name else "model.json")
                _save_model(as_taught(disk, name, flashed), path, notify)
                notify(f"Saved {in_words(name)} as {path}.")
            else:
                notify(
                    f"The board has no readable file of {in_words(name)}. Use your own; "
                    f"`{flash_command(name)}` puts it there."
                )
        if clear:  # Every row is on the laptop's disk by now.
            for log in logs:
                disk.remove(log)
        if logs:
            notify("Cleared the board's log." if clear else "The log stays until you add --clear.")
    finally:
        with suppress(BoardError):
            release(caller, main)
    if main.is_users:
        notify("Your program was stopped. `helihubot flash --run` or a reset starts it.")


def _pull_logs(
    disk: Filesystem, logs: list[str], folder: Path, clear: bool, notify: Notify
) -> None:
    by_sensors: dict[tuple[str, ...], list[Take]] = {}
    for number, path in enumerate(logs, 1):
        notify(f"Copying log {number} of {len(logs)} ...")
        # Each piece comes with a check, and the program that wrote the file is stopped.
        content = disk.read(path)
        log = read_log(content)
        if log.is_damaged:
            write_file(copy := folder / f"damaged-{digest(content)[:8]}.bin", content)
            notify(f"The board's {path} is damaged, and is read only that far. {copy} is a copy.")
        if log.takes:
            by_sensors.setdefault(log.sensors, []).extend(log.takes)
    for sensors, takes in by_sensors.items():
        saved, new, unproved = merge(sensors, takes, folder)
        known = f" Takes that it had already: {len(takes) - len(new):,}." * (len(new) < len(takes))
        notify(f"Added {_summary(new)} to {saved}.{known}")
        if clear and unproved:
            copy = _keep_as_logged(sensors, unproved, folder)
            notify(f"Takes that differ there from the log: {len(unproved):,}. {copy} keeps them.")
    if not by_sensors:
        notify("The board has logged no readings.")


def _keep_as_logged(sensors: tuple[str, ...], takes: list[Take], folder: Path) -> Path:
    """Under an ending that `train` passes over, or it would see these takes twice."""
    lines = [csv_line(map(escape_formula, ("timestamp", "take", *sensors, "label")))]
    for number, (label, rows) in enumerate(takes, 1):
        for time, cells in rows:
            lines.append(csv_line((timestamp(time), str(number), *cells, escape_formula(label))))
    content = "\n".join([*lines, ""]).encode(errors="replace")
    write_file(path := folder / f"as-logged-{digest(content)[:8]}.csv.bak", content)
    return path


def _summary(takes: list[Take]) -> str:
    if not takes:
        return "nothing"
    rows = sum(len(take.rows) for take in takes)
    labels = listing(list(dict.fromkeys(take.label or "no label" for take in takes)))
    text = f"{counted(len(takes), 'take')} ({labels}), {counted(rows, 'row')}"
    steps = [(b.time - a.time).total_seconds() for take in takes for a, b in pairwise(take.rows)]
    if sum(steps):
        text += f" at {len(steps) / sum(steps):,.1f} Hz, at most {max(steps) * 1000:,.0f} ms apart,"
    return text


def _save_model(model: Model, path: Path, notify: Notify) -> None:
    """Another model of that name may be the only copy, so it is moved aside."""
    check_writable(path, is_model)
    if path.exists():
        with suppress(ModelError):
            if load(path).checksum == model.checksum:
                return
        if old := path.read_bytes():
            write_file(copy := path.with_stem(f"{path.stem}-{digest(old)[:8]}"), old)
            notify(f"{path} held another model, which is now {copy}.")
    model.save(path)
