"""Putting a model, a robot program or both on a board.

All that can fail for lack of space or memory happens first, beside the files in use. Then a few
single steps switch over, and after each of them the board has one whole model.
"""

import ast
import contextlib
import importlib.util
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from helihubot.board.flash.calls import Caller
from helihubot.board.flash.entry_points import SERVER, MainFile, Owner, loaders
from helihubot.board.flash.filesystem import Filesystem, NoRoom, Refusal
from helihubot.board.flash.lessons import remove_lesson, save_lesson
from helihubot.board.flash.store import Store
from helihubot.board.link import Link
from helihubot.board.ports import Port
from helihubot.board.repl import PROMPT, Repl, exception_on, ignore
from helihubot.data.names import listing
from helihubot.errors import BoardError, DataError
from helihubot.export.model_names import in_words
from helihubot.limits import MAX_MODELS
from helihubot.model.model import Model

BACKUPS = Path("helihubot-backups")
# Long enough for a program to load its model and take a first reading.
_WATCH_S = 1.5


@dataclass(frozen=True)
class Flashed:
    kernel: str | None  # "viper" or "bytecode", as the board chose; None if it loaded no such model
    main: Owner
    running: bool
    sent_bytes: int  # Of the runtime and the models; 0 where all were there already.
    heap_bytes: int  # That the module and all models take together, with their kernels.
    names: tuple[str, ...]  # Of the models that the board has now. One may have the name "".
    was_reset: bool


def read_program(path: Path) -> bytes:
    """A robot program as MicroPython needs it: UTF-8 with no byte order mark."""
    try:
        source = importlib.util.decode_source(path.read_bytes())
        ast.parse(source, path.name)
    except (SyntaxError, ValueError) as error:
        raise DataError(f"{path} is not a Python program in UTF-8: {error}. Mend it.") from error
    return source.encode()


def flash(
    port: Port,
    model: Model | None = None,
    *,
    name: str = "",
    program: bytes | None = None,
    replace_main: bool = False,
    remove_model: bool = False,
    run: bool = False,
    backups: Path = BACKUPS,
    notify: Callable[[str], None] = ignore,
) -> Flashed:
    """`model` or `remove_model` changes the model called `name`. The board keeps all others.

    The user's own main.py stays unless `replace_main` is set, and starts only if `run` is.
    """
    caller = Caller(port, notify)
    disk = Filesystem(caller)
    store = Store(disk)
    main = MainFile(disk, store)
    changes = bool(model) or remove_model
    new = {name: model} if model else {}
    kept = [other for other in store.held if not (changes and other == name)]
    names = tuple(sorted([*kept, *new]))

    def keep_copy(path: str) -> None:
        notify(f"Saved the board's {path} as {disk.back_up(path, backups)}.")

    refusal = None
    overwrites = program is not None and main.owner is Owner.USER and not main.holds(program)
    if remove_model and name not in store.held and (name or kept):
        held = listing([in_words(other) for other in kept] or ["none"])
        refusal = f"the board does not have {in_words(name)}; it has {held}. Check --name."
    elif len(names) > MAX_MODELS:
        refusal = f"a board holds at most {MAX_MODELS} models. Take one off with --remove-model."
    elif overwrites and not replace_main:
        refusal = (
            "the board has a main.py of its own, which is now stopped. Add --replace-main to "
            "save a copy of it on the laptop and install the program in its place."
        )
    if refusal:
        release(caller, main)
        raise BoardError(refusal)

    new_main = None
    if program is not None:
        new_main = program, Owner.PROGRAM
    elif "" in names and (replace_main or not main.is_users):
        new_main = SERVER, Owner.SERVER
    replaces = changes and name in store.held
    old = store.model(name) if replaces else None

    import_loaders = loaders(disk, store.folder)
    try:
        disk.make_folder(store.folder)
        if new_main:
            main.prepare(*new_main)
        for loader in import_loaders:
            loader.prepare(keep_copy)
        staged = store.stage(new, kept, notify)
        if new_main and main.is_users and not main.holds(new_main[0]):
            keep_copy(main.path)
        if changes:
            save_lesson(disk, name, old, backups, notify)
        store.switch_to(staged.folders)
    except Refusal as error:
        with contextlib.suppress(BoardError):  # The refusal matters more than the tidying.
            store.remove_unused()
            main.discard_drafts()
            for loader in import_loaders:
                loader.discard_drafts()
            release(caller, main)
        crowded = isinstance(error, NoRoom) and bool(new and kept)
        beside = f" It has to fit beside {listing(list(map(in_words, kept)))}." * crowded
        message = f"{error.cause}, so it keeps what it had.{beside} {error.remedy}"
        raise BoardError(message) from error

    for loader in import_loaders:
        loader.install(notify)
    main.install()
    if changes:
        remove_lesson(disk, name)
    store.remove_unused()
    store.check_import()
    if replaces and not (old and model and old.checksum == model.checksum):
        classes = f" (classes {listing(old.label_texts)})" if old else ""
        notify(f"{'Replaced' if model else 'Removed'} {in_words(name)}{classes}.")

    running = run if main.is_users else "" in names
    kernels = staged.kernels
    if not running:
        caller.persist(_stop)
    elif main.is_users:
        caller.persist(Repl.restart)
        _watch_start(port)
    else:
        kernels[""] = caller.persist(lambda repl: _start_server(repl, port, new.get("")))
    kernel, sent_bytes = kernels.get(name), store.sent_bytes
    return Flashed(
        kernel, main.owner, running, sent_bytes, staged.heap_bytes, names, caller.was_reset
    )


def release(caller: Caller, main: MainFile) -> None:
    """Leave the board serving if it was. The user's program stays stopped, since it may drive."""
    caller.persist(Repl.restart if main.owner is Owner.SERVER else _stop)


def _stop(repl: Repl) -> None:
    repl.soft_reset()
    repl.leave()


def _start_server(repl: Repl, port: Port, model: Model | None) -> str:
    """Returns the kernel that it chose."""
    repl.restart()
    return Link(port, model.checksum if model else None).greeting.kernel


def _watch_start(port: Port) -> None:
    deadline = time.monotonic() + _WATCH_S
    while not port.recent.endswith(PROMPT) and time.monotonic() < deadline:
        port.read(0.05)
    if traceback := exception_on(port):
        raise BoardError(
            "the board was flashed, but its program stopped at once. Mend it, and flash again:\n"
            + traceback
        )
