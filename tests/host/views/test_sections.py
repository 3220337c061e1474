"""At any width, a table keeps its names and figures whole and apart."""

import re

import pytest
from rich.cells import cell_len

from helihubot.sections import Grid, Listing, Section, print_sections

NAMES = [
    "down",
    "handling",
    "salt and pepper",
    "左折する",
    "a very long name, as some folders have",
]
LONGEST = max(map(cell_len, NAMES))


def printed(capsys, monkeypatch, block, width):
    monkeypatch.setenv("COLUMNS", str(width))
    print_sections([Section("Title", [block])])
    lines = capsys.readouterr().out.splitlines()[1:]
    assert max(map(cell_len, lines)) <= max(width, LONGEST + 4)
    return lines


def cells(lines):
    return [cell for line in lines for cell in re.split("  +", line.strip()) if cell]


@pytest.mark.parametrize("count", [2, 5])
def test_a_grid_keeps_each_figure_by_its_name_and_under_its_heading(capsys, monkeypatch, count):
    names = NAMES[:count]
    expected = {(a, b): f"{7**k},{j}00" for k, a in enumerate(names) for j, b in enumerate(names)}
    grid = Grid(["Corner", *names], [[a, *(expected[a, b] for b in names)] for a in names])
    for width in range(1, 140):
        found = {}
        for part in "\n".join(printed(capsys, monkeypatch, grid, width)).split("\n\n"):
            texts = cells(part.splitlines())
            across = len(texts) // (count + 1)
            header, *rows = (texts[at : at + across] for at in range(0, len(texts), across))
            for name, *figures in rows:
                found |= {(name, x): y for x, y in zip(header[1:], figures, strict=True)}
        assert found == expected, width


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize(
    "value", ["30", "35 (1 in each of 35 takes)", "9 in take 1, " * 12 + "..."]
)
def test_a_listing_keeps_each_value_after_its_name(capsys, monkeypatch, count, value):
    listing = Listing([(name, value) for name in NAMES[:count]])
    for width in range(1, 200):
        texts = cells(printed(capsys, monkeypatch, listing, width))
        assert [x for x in texts if x in NAMES] == NAMES[:count], width
        assert " ".join(texts) == " ".join(f"{name} {value}" for name in NAMES[:count])


def test_a_long_condition_breaks_between_its_tests(capsys, monkeypatch):
    grid = Grid(["When", "Weight"], [["salt and pepper ≤ 0.90 and left > 0.49", "+1.50"]])
    lines = printed(capsys, monkeypatch, grid, 36)
    assert cells(lines[1:]) == ["salt and pepper ≤ 0.90", "and left > 0.49", "+1.50"]
