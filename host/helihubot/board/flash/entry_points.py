"""The board's two ways in: main.py, and the perceptron.py that leads an import to the store."""

import enum
from collections.abc import Callable

from helihubot.board.flash.bundle import digest
from helihubot.board.flash.calls import firmware_source
from helihubot.board.flash.filesystem import Filesystem
from helihubot.board.flash.store import Store
from helihubot.export.modules import MAIN_SOURCE

SERVER = MAIN_SOURCE.encode()
_FACTORY = (b"", b"# main.py -- put your code here!\r\n", b"# main.py -- put your code here!\n")


class Owner(enum.Enum):
    NOBODY = "none"  # There is no main.py, or only the one that a pyboard comes with.
    SERVER = "server"  # Ours: it serves the line protocol.
    PROGRAM = "program"  # The user's, just as `flash --program` installed it.
    USER = "user"  # The user's, and perhaps the only copy.


class MainFile:
    """An empty file in the store, by_<owner>_<digest>, records what a flash installed."""

    def __init__(self, disk: Filesystem, store: Store) -> None:
        self._disk, self._store = disk, store
        self.path = disk.path("main.py")
        self._draft = self.path + ".new"
        self._digest = disk.digest(self.path)
        self._new: tuple[Owner, str] | None = None
        self._records = [name for name in disk.names(store.folder) if name.startswith("by_")]
        if self._digest in (None, *map(digest, _FACTORY)):
            self.owner = Owner.NOBODY
        elif self.holds(SERVER) or self._record(Owner.SERVER, self._digest) in self._records:
            self.owner = Owner.SERVER
        elif self._record(Owner.PROGRAM, self._digest) in self._records:
            self.owner = Owner.PROGRAM
        else:
            self.owner = Owner.USER

    @property
    def is_users(self) -> bool:
        return self.owner in (Owner.PROGRAM, Owner.USER)

    def holds(self, content: bytes) -> bool:
        return self._digest == digest(content)

    def prepare(self, content: bytes, owner: Owner) -> None:
        """Claim all the space that `install` needs."""
        self._new = owner, digest(content)
        self._disk.write(self._store.path(self._record(*self._new)), b"")
        if not self.holds(content):
            self._disk.write(self._draft, content)

    def install(self) -> None:
        """Put in place what was prepared, if anything."""
        if self._new:
            if self._new[1] != self._digest:
                self._disk.rename(self._draft, self.path)
            self.owner, self._digest = self._new
            self._keep_records([self._record(*self._new)])

    def discard_drafts(self) -> None:
        self._disk.remove(self._draft)
        self._keep_records(self._records)

    def _keep_records(self, kept: list[str]) -> None:
        for name in self._disk.names(self._store.folder):
            if name.startswith("by_") and name not in kept:
                self._disk.remove(self._store.path(name))

    @staticmethod
    def _record(owner: Owner, content_digest: str | None) -> str:
        return f"by_{owner.value}_{content_digest}"


class Loader:
    """firmware/install/loader.py as perceptron.py in one folder of the board's search path."""

    def __init__(self, disk: Filesystem, folder: str, store: str) -> None:
        self._disk = disk
        self._folder = folder
        self._source = firmware_source("loader.py").replace("/perceptron_store", store).encode()
        self._package = disk.path(folder, "perceptron")
        self._module = self._package + ".py"
        self._draft = self._package + ".new"
        self._cover = self._package + ".cover"
        found = disk.digest(self._module)
        self._current = found == digest(self._source)
        self._replaces = found is not None and not self._current

    def prepare(self, keep_copy: Callable[[str], None]) -> None:
        """Claim all the space that `install` needs. Nothing that the board imports changes."""
        if self._current:
            return
        self._disk.make_folder(self._folder)
        self._disk.write(self._draft, self._source)
        if self._replaces:
            keep_copy(self._module)
            self._disk.make_folder(self._cover)
            self._disk.write(self._cover + "/__init__.py", self._source)

    def install(self, notify: Callable[[str], None]) -> None:
        disk = self._disk
        if self._replaces and not disk.is_folder(self._package):
            # FAT deletes perceptron.py before it renames onto it. A package of the same name
            # comes first in an import, so it covers that moment.
            disk.rename(self._cover, self._package)
        if not self._current:
            disk.rename(self._draft, self._module)
        self.discard_drafts()
        if not disk.is_folder(self._package):
            return
        if disk.digest(self._package + "/__init__.py") == digest(self._source):
            disk.rename(self._package, self._cover)  # Half removed, it would be an empty package.
            disk.remove(self._cover)
        else:
            aside = self._package + "_old"
            while disk.call("is_folder", aside) is not None:
                aside += "_"
            disk.rename(self._package, aside)
            notify(f"The board's {self._package} would hide the new module. It is now {aside}.")

    def discard_drafts(self) -> None:
        self._disk.remove(self._draft)
        self._disk.remove(self._cover)


def loaders(disk: Filesystem, store: str) -> list[Loader]:
    """One beside main.py, and one in lib for a program that changes directory first."""
    folders = [disk.root]
    if disk.root not in disk.search_path and disk.path("lib") in disk.search_path:
        folders.append(disk.path("lib"))
    return [Loader(disk, folder, store) for folder in folders]
