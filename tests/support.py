"""What tests and benchmarks of every part need."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("HELIHUBOT_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "helihubot"]


def real_data(name):
    """The path of a public data set, which is not part of the project."""
    path = DATA / name
    if not path.exists():
        pytest.skip(f"{name} is missing: set HELIHUBOT_DATA to the folder of public data sets")
    return path


def cli(*arguments, status=0, **options):
    """Run a command as a user does, and check its exit status."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result
