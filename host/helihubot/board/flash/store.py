"""The folder on the board that holds the runtime and the models.

    perceptron_store/
        r<digest>/                           the runtime's modules
        m<digest>/                           a model's modules, and its model file
        use_<number>_m<digest>..._r<digest>  an empty file; the highest number is in force

A folder is named after its content, so a new one never touches one in use. Creating the `use_`
file switches over in one step, with no need for an atomic rename, which FAT lacks.
"""

import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from helihubot.board.flash.bundle import (
    ABSENT,
    bundle,
    digest,
    native_bytes,
    without_native,
)
from helihubot.board.flash.filesystem import HEAP_FULL, Filesystem, Refusal
from helihubot.board.ports import Disconnected
from helihubot.board.repl import Garbled, RemoteError
from helihubot.errors import BoardError, ModelError
from helihubot.export.model_names import flash_command, in_words, name_among, named_modules
from helihubot.export.modules import model_files, runtime_files
from helihubot.model.model import Model, load

_RUNTIME, _MODEL = "r", "m"
_SWITCH = "use"
_NO_HEAP = "the board has too little memory for it"
_NO_MODEL = {"perceptron_model.py": ABSENT}
# Only the laptop reads it: for `pull`, and to write the modules anew for another runtime.
_MODEL_FILE = "model.json.z"

Files = Mapping[str, bytes]


def _folder_name(kind: str, files: Files) -> str:
    return kind + digest(repr(sorted(files.items())).encode())[:12]


_NO_MODEL_FOLDER = _folder_name(_MODEL, _NO_MODEL)


def _packed(model: Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        replace(model, provenance=None).save(path := Path(folder, "model.json"))
        return zlib.compress(path.read_bytes(), 9)


class Staged(NamedTuple):
    folders: list[str]
    kernels: dict[str, str]  # By the model's name.
    heap_bytes: int = 0


class Store:
    def __init__(self, disk: Filesystem) -> None:
        self._disk = disk
        self.folder = disk.path("perceptron_store")
        switches = [name for name in disk.names(self.folder) if name.startswith(_SWITCH + "_")]
        self._switch = max(switches, default="")
        self.sent_bytes = 0

    @property
    def in_use(self) -> list[str]:
        return self._switch.split("_")[2:]

    @cached_property
    def held(self) -> dict[str, str]:
        """Each model's folder by its name, as before any switch. One may have the name ""."""
        folders = (x for x in self.in_use if x.startswith(_MODEL) and x != _NO_MODEL_FOLDER)
        return dict(sorted((name_among(self._disk.names(self.path(x))), x) for x in folders))

    def model(self, name: str) -> Model | None:
        """As it was flashed. None if its model file is missing or damaged."""
        path = self.path(f"{self.held[name]}/{_MODEL_FILE}")
        with tempfile.TemporaryDirectory() as folder:
            try:
                content = zlib.decompress(self._disk.read(path))
                (copy := Path(folder, "model.json")).write_bytes(content)
                return load(copy)
            except (RemoteError, zlib.error, ModelError):
                return None

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _add(self, name: str, files: Files) -> None:
        """Whole files that an earlier flash left in the folder are not sent again."""
        self._disk.make_folder(self.path(name))
        for file_name in self._disk.names(self.path(name)):
            if file_name not in files:  # A stray .py would shadow its .mpy.
                self._disk.remove(self.path(f"{name}/{file_name}"))
        for file_name, content in files.items():
            self.sent_bytes += self._disk.write(self.path(f"{name}/{file_name}"), content)

    def switch_to(self, folders: list[str]) -> None:
        if folders != self.in_use:
            number = int(self._switch.split("_")[1]) + 1 if self._switch else 1
            switch = "_".join([_SWITCH, f"{number:08}", *folders])
            self._disk.write(self.path(switch), b"")
            self._switch = switch

    def remove_unused(self, keep: Sequence[str] = ()) -> None:
        """Old switches go before the folders that they name."""
        for name in sorted(self._disk.names(self.folder), reverse=True):
            ours = name.startswith((_SWITCH, _RUNTIME, _MODEL))
            if ours and name not in (self._switch, *self.in_use, *keep):
                self._disk.remove(self.path(name))

    def stage(
        self, new: Mapping[str, Model], kept: list[str], notify: Callable[[str], None]
    ) -> Staged:
        """Add the runtime and the `new` models beside what is in use, and load all models once."""
        runtime = bundle(runtime_files(), self._disk.target)
        runtimes = {_folder_name(_RUNTIME, files) for files in (runtime, without_native(runtime))}
        if runtimes.isdisjoint(self.in_use):  # Modules suit only the runtime that they came with.
            new, kept = {**{name: self._kept_model(name) for name in kept}, **new}, []
        parts: dict[str | None, Files] = {None: runtime}
        for name, model in new.items():
            modules = bundle(named_modules(model_files(model), name), self._disk.target)
            parts[name] = modules | {_MODEL_FILE: _packed(model)}

        # The newest model's native code is dropped first: the rest may be on the board already.
        droppable = [part for part in reversed(parts) if native_bytes(parts[part])]
        obstacle = None
        for part in droppable:
            if sum(map(native_bytes, parts.values())) > self._disk.target.native_room:
                obstacle = obstacle or _NO_HEAP
            else:
                try:
                    staged = self._add_and_load(parts, kept)
                    if part is None or staged.kernels[part] != "bytecode":
                        break
                    # Left in, it might just fit at another start, and leave no room for the rest.
                    obstacle = "it does not load on this board"
                except Refusal as error:
                    obstacle = obstacle or (_NO_HEAP if error.cause in HEAP_FULL else error.cause)
            parts[part] = without_native(parts[part])
        else:
            staged = self._add_and_load(parts, kept)
        if obstacle and "bytecode" in staged.kernels.values():
            notify(f"No native code, since {obstacle}. Bytecode is slower, with the same answers.")
        return staged

    def _kept_model(self, name: str) -> Model:
        if model := self.model(name):
            return model
        raise Refusal(
            f"the board's copy of {in_words(name)} is missing, damaged or from a newer helihubot",
            f"Run `{flash_command(name)}` first, or take it off with --remove-model.",
        )

    def _add_and_load(self, parts: Mapping[str | None, Files], kept: list[str]) -> Staged:
        """The runtime is the part without a name."""
        names = [*kept, *(name for name in parts if name is not None)]
        new = {
            _folder_name(_RUNTIME if name is None else _MODEL, files): files
            for name, files in parts.items()
        }
        if "" not in names:
            new[_NO_MODEL_FOLDER] = _NO_MODEL
        # The board searches the last one first, and most imports are of the runtime.
        folders = sorted([*new, *(self.held[name] for name in kept)])
        self.remove_unused(keep=folders)
        for folder, files in new.items():
            self._add(folder, files)
        # On a fresh heap, the board chooses the kernels that it will at boot.
        paths = list(map(self.path, reversed(folders)))
        try:
            if not names:
                self._disk.call("fresh_import", paths, helper="trial.py")
                return Staged(folders, {})
            kernels, heap_bytes = self._disk.call("try_models", paths, names, helper="trial.py")
            return Staged(folders, dict(zip(names, kernels, strict=True)), heap_bytes)
        except RemoteError as error:
            raise Refusal(
                f"the new files do not load on this board ({error.cause})",
                "Name the MODEL in the command, or update MicroPython.",
            ) from error
        except (Garbled, Disconnected) as error:
            self._disk.names(self.folder)  # If the link is at fault, this fails too.
            raise Refusal(
                "the board crashes or resets whenever it loads the new files",
                "Update its MicroPython, and switch off any watchdog in boot.py.",
            ) from error

    def check_import(self) -> None:
        """Import the module as any program will, and see that this leads to the store."""
        search_path = self._disk.call("fresh_import", [], helper="trial.py")
        if not set(map(self.path, self.in_use)) <= set(search_path):
            raise BoardError(
                "another module called perceptron hides the one that was flashed. Delete it from "
                f"the board; it is in one of {search_path}."
            )
