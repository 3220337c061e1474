"""Checks an installed helihubot. Run it with that environment's Python, outside the checkout."""

import importlib.metadata
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
HOMES = {
    "host/helihubot": "helihubot",
    "shared": "helihubot/shared",
    "firmware": "helihubot/firmware",
}


def helihubot(*arguments, folder):
    command = [Path(sys.executable).with_name("helihubot"), *arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_files():
    installed = {file.as_posix() for file in importlib.metadata.files("helihubot")}
    for source, package in HOMES.items():
        listing = subprocess.check_output(["git", "ls-files"], cwd=CHECKOUT / source, text=True)
        wanted = {f"{package}/{name}" for name in listing.split() if name != "mypy.ini"}
        assert wanted <= installed, f"not installed: {sorted(wanted - installed)}"
    top_level = {name.split("/")[0] for name in installed if "dist-info" not in name}
    assert top_level == {"helihubot", ".."}, top_level  # ".." holds the command.


def check_commands(folder):
    from tests.emulator.boards import CortexM0

    print(helihubot("demo", folder=folder))
    rows = (f"{i},{i * 7 % 13},{'near' if i < 60 else 'far'}\n" for i in range(20, 100))
    Path(folder, "readings.csv").write_text("front,side,label\n" + "".join(rows))
    helihubot("train", "readings.csv", "-o", "model.json", "--report", "model.html", folder=folder)
    helihubot("init", "robot", folder=folder)
    with CortexM0() as board:
        flashed = helihubot("flash", "model.json", "--port", board.port, folder=folder)
        assert "viper" in flashed, flashed
        print(flashed, helihubot("verify", "model.json", "--port", board.port, folder=folder))


if __name__ == "__main__":
    sys.path.append(str(CHECKOUT))  # For the emulator. It offers no package called helihubot.
    check_files()
    with tempfile.TemporaryDirectory() as scratch:
        check_commands(scratch)
