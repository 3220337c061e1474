import json
import re

import numpy as np
import pytest

from helihubot.cli.main import main
from tests.host.views.test_report import Page
from tests.support import real_data

MARKUP = "<img src=x onerror='&amp;'>"


def inspect(tmp_path, text, *options):
    (data := tmp_path / "a&b.csv").write_text(text)
    assert main(["inspect", str(data), "--report", str(tmp_path / "r.html"), *options]) == 0
    return Page(tmp_path / "r.html")


def test_takes_are_listed_and_drawn_with_their_gaps_and_glitches(tmp_path, capsys):
    readings = np.random.default_rng(0).normal(50, 1, (3, 200)).round(2).astype(object)
    readings[1, 100], readings[2, 50] = 65535, ""
    times = 10 * np.arange(200)
    rows = [
        f"{k},{time + 500 * (k == 0 and time >= 1500)},{x},{x and 1 + time % 7},{label}\n"
        for k, label in enumerate(["go", MARKUP, "go"])
        for time, x in zip(times, readings[k], strict=True)
    ]
    text = f"take,time_ms,{MARKUP},left,label\n" + "".join(rows).replace(",,,", ",,3,")
    page = inspect(tmp_path, text, "--json")
    listed = json.loads(capsys.readouterr().out)["take_list"]
    assert [(x["take"], x["lines"], x["gaps"]) for x in listed] == [
        (1, [2, 201], 1),
        (2, [202, 401], 0),
        (3, [402, 601], 1),
    ]
    assert f"2: {MARKUP} {tmp_path / 'a&b.csv'} 202 to 401 200 1.99 100 0 1" in page.text
    assert "go: 2 takes Take 1, 2.49 s, a&b.csv Take 3" in page.text
    assert not page.sources
    marks = [(x["fill"], x["d"].split()[0]) for _, x in page.tags if "opacity" in x]
    assert marks == [("#332288", "M150"), ("#332288", "M50"), ("#e0001b", "M100")]
    # The glitch sets no scale, and the line is the readings, upside down as SVG counts.
    line = np.array(next(x["points"] for _, x in page.tags if "points" in x).split(), float)
    assert np.corrcoef(line[1::2], readings[0].astype(float))[0, 1] < -0.99


def test_the_movements_are_marked(tmp_path):
    page = inspect(tmp_path, real_data("made_up/swipes_train.csv").read_text(), "--events")
    assert [x["d"].count("M") for _, x in page.tags if "opacity" in x] == [5] * 12


@pytest.mark.parametrize("options", [[], ["--events"]])
@pytest.mark.parametrize(
    "text",
    [
        "a,b,label\n1,2,go\n",
        "a,b,label\n" + "".join(f"{k % 7}.5,{k % 5}.25,other\n" for k in range(40)),
        "a,b\n" + "".join(f"{k % 7}.5,{k % 5}.25\n" for k in range(40)),
        "a,b,label\n" + "1e30,,go\n-1e30,,go\n,2,stop\n,3,stop\n" * 5,
        "a,b,label\n" + "1,1,go\n1,1,\n1,1,stop\n" * 9,
    ],
    ids=["one row", "no gesture", "no labels", "no whole row", "constant"],
)
@pytest.mark.filterwarnings("error")
def test_odd_data_still_gets_a_page_which_may_be_written_again(tmp_path, text, options):
    for _ in range(2):
        page = inspect(tmp_path, text, *options)
    assert not re.search(
        r"nan|inf", " ".join(x.get("d", x.get("points", "")) for _, x in page.tags)
    )
    assert "List of takes" in page.text


def test_the_page_never_replaces_the_data(tmp_path, capsys):
    (data := tmp_path / "a.csv").write_text("a,label\n1,go\n2,stop\n")
    assert main(["inspect", str(data), "--report", str(data)]) == 1
    assert "stays as it is" in capsys.readouterr().err
