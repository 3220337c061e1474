"""A new stage, and a new kind of input, need no edit to the source."""

import subprocess
import sys

from tests.support import ROOT


def test_made_up_ones_run_on_the_laptop_as_viper_and_as_c():
    """In a process of its own, since they must be there before the laptop's loop is written."""
    command = [sys.executable, "-m", "pytest", "-q", "tests/host/model/made_up_stage.py"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
