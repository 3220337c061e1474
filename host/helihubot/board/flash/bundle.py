"""Turning modules into the files that one board can import: `.mpy` where it fits, else source."""

import hashlib
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

try:
    import mpy_cross
except ImportError:  # It has no build for some laptops.
    mpy_cross = None

# What mpy-cross writes. Bytecode needs only the version to match; native code needs both.
_MPY_VERSION, _MPY_SUB_VERSION = 6, 3
# The fields of `sys.implementation._mpy`, above the version in its lowest byte.
_SUB_VERSION_SHIFT, _ARCHITECTURE_SHIFT = 8, 10
# By their number in `sys.implementation._mpy`. The runtime uses no native code on 64-bit boards.
_ARCHITECTURES = {
    3: "armv6",
    4: "armv6m",
    5: "armv7m",
    6: "armv7em",
    7: "armv7emsp",
    8: "armv7emdp",
    9: "xtensa",
    10: "xtensawin",
    11: "rv32imc",
}
# Stands in for a module that is left out, or an import would go on to find a stale copy.
ABSENT = b"raise ImportError\n"


@dataclass(frozen=True)
class Target:
    """What a board's firmware accepts."""

    mpy: int  # `sys.implementation._mpy`, or 0 where it has none
    compiles_viper: bool
    native_room: int  # Bytes of heap that the module leaves for a model and native code

    @property
    def loads_bytecode(self) -> bool:
        return self.mpy & 0xFF == _MPY_VERSION

    @property
    def architecture(self) -> str | None:
        """The name that mpy-cross has for it, if the board can load native code from there."""
        if self.loads_bytecode and self.mpy >> _SUB_VERSION_SHIFT & 0b11 == _MPY_SUB_VERSION:
            return _ARCHITECTURES.get(self.mpy >> _ARCHITECTURE_SHIFT & 0b1111)
        return None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def is_native(name: str) -> bool:
    return name.rpartition(".")[0].endswith("_viper")


def compile_module(name: str, source: str, architecture: str | None = None) -> bytes | None:
    """The module as `.mpy`, or None where mpy-cross cannot make one."""
    if mpy_cross is None:
        return None
    # Line numbers, which -O3 leaves out, and a file name beside the module's would take heap.
    options = ["-O3", "-s", Path(name).stem, *([f"-march={architecture}"] if architecture else [])]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(source.encode())
        try:
            status = mpy_cross.run(*options, name, cwd=folder, stderr=subprocess.DEVNULL).wait()
        except OSError:  # Its program does not run on this laptop.
            return None
        return None if status else path.with_suffix(".mpy").read_bytes()


def bundle(sources: Mapping[str, str], target: Target) -> dict[str, bytes]:
    """The files to send for `sources`. Native modules are left out where they cannot run."""
    files = {}
    for name, source in sources.items():
        if not is_native(name):
            # No architecture here: these must still load after a firmware upgrade.
            compiled = compile_module(name, source) if target.loads_bytecode else None
        elif target.architecture:
            compiled = compile_module(name, source, target.architecture)
        else:
            compiled = None
        if compiled:
            files[name.removesuffix(".py") + ".mpy"] = compiled
        elif target.compiles_viper or not is_native(name):
            files[name] = source.encode()
    return files


def native_bytes(files: Mapping[str, bytes]) -> int:
    return sum(len(data) for name, data in files.items() if is_native(name) and data != ABSENT)


def without_native(files: Mapping[str, bytes]) -> dict[str, bytes]:
    plain = {name: content for name, content in files.items() if not is_native(name)}
    return plain | {f"{Path(name).stem}.py": ABSENT for name in files if is_native(name)}
