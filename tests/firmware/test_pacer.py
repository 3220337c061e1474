"""The pacer on the emulated Cortex-M0, with a clock that moves only when it is told to."""

import ast

import pytest

from helihubot.export.modules import runtime_files
from tests.emulator.boards import RemoteError
from tests.firmware.test_examples import CLOCK

SETUP = """
import perceptron
def paced(trained_hz, window, works_ms, *rate_hz):
    model = perceptron.Model()
    model.rate_hz, model.window = trained_hz, window and [window]
    pace, began, kept = perceptron.pacer(model, *rate_hz), clock.now, ""
    for ms in works_ms:
        kept += "-x"[not pace.wait()]
        ended = clock.now
        clock.now += int(ms * 1000)
    print((len(works_ms) * 1e6 / (ended - began), kept))
"""


def test_it_keeps_the_rate_and_tells_when_it_cannot(m0):
    m0.put(runtime_files())
    m0.run(CLOCK + SETUP)

    def paced(arguments):
        return ast.literal_eval(m0.run(f"paced({arguments})"))

    # An answer that takes three periods is made up for. So is a period that is no whole ms.
    hz, kept = paced("160, 64, [19, 1, 1, 1, 1, 1, 1, 1] * 20")
    assert hz == pytest.approx(160, 0.02) and "x" not in kept
    assert "x" not in paced("200, 64, [5.4] * 300")[1]
    kept = paced("200, 64, [6.25] * 100 + [1] * 20")[1]
    assert 20 < kept.index("x") < 64 and kept.lstrip("-").rstrip("-") == "x" * kept.count("x")
    assert kept.endswith("x" + "-" * 19)
    assert paced("200, 64, [1, 1, 900, 1, 1, 1]")[1] == "---x--"
    assert paced("1 / 3600, None, [5, 5]")[0] == pytest.approx(1 / 3600, 0.001)

    # A rate of the program's own serves unless a window has one.
    assert paced("200, 64, [1] * 9, 10")[0] == pytest.approx(200, 0.01)
    assert paced("200, None, [1] * 9, 10")[0] == pytest.approx(10, 0.01)
    assert "x" not in paced("200, None, [900] * 9, 10")[1]
    assert "x" in paced("200, None, [900] * 9")[1] and "x" in paced("None, 64, [900] * 9, 10")[1]
    with pytest.raises(RemoteError, match="--rate"):
        paced("None, 64, [1]")
