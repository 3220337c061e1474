import json

import numpy as np
import pytest

from helihubot.cli.main import main
from helihubot.learn.training import train_and_score
from tests.support import real_data

LABELS = ("floor", "wall", "cliff")


def recording(apart, seed=0):
    """Fifteen takes of 40 rows, each at a level of its own."""
    random, targets = np.random.default_rng(seed), np.arange(15) % 3
    levels = apart * np.eye(3)[targets] + random.normal(0, 0.4, (15, 3))
    return (levels[:, None] + random.normal(size=(15, 40, 3))).round(2), targets


def train(capsys, words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("options", [[], ["--window", 16]], ids=["rows", "windows"])
def test_the_wrong_label_is_named_and_skipping_it_mends_the_model(tmp_path, capsys, options):
    takes, targets = recording(apart=5)
    takes = [*takes[:14], takes[14][:14]]  # One is shorter than the window.
    targets[7] = 2
    for name, own in (("a.csv", range(6)), ("b.csv", range(6, 15))):
        rows = (f"{k},{x},{y},{z},{LABELS[targets[k]]}\n" for k in own for x, y, z in takes[k])
        (tmp_path / name).write_text("take,front,left,down,label\n" + "".join(rows))
    words = ["train", tmp_path, "-o", tmp_path / "m.json", "--skip-takes", 2, *options]
    result = train(capsys, words)
    (finding,) = (x for x in result["findings"] if x["kind"] not in ("too_small", "guessing"))
    place = f"Take 8 ({tmp_path / 'b.csv'}, lines 42 to 81)"
    assert f"{place} is labelled 'cliff' but looks like 'wall'" in finding["message"]
    assert [(x["take"], x["looks_like"]) for x in result["takes"] if x["looks_like"]] == [
        (8, "wall")
    ]
    assert [x["take"] for x in result["takes"]] == [1, *range(3, 16)]
    mended = train(capsys, [*words, "--skip-takes", 8])
    assert mended["accuracy"] > result["accuracy"]
    assert not any(x["looks_like"] for x in mended["takes"])


@pytest.mark.parametrize("apart", [5, 0.7])
def test_right_labels_are_not_doubted_even_where_takes_get_wrong_answers(apart):
    takes, targets = recording(apart)
    training = train_and_score(takes.reshape(-1, 3), targets.repeat(40), takes=np.arange(600) // 40)
    assert any(x.accuracy < 0.4 for x in training.takes) == (apart < 1)
    assert not any(x.looks_like for x in training.takes)


def test_real_gestures_keep_their_takes_numbers(tmp_path, capsys):
    """Some of these takes hold no movement."""
    header, *lines = real_data("people/wand/train.csv").read_text().splitlines()
    rows = [line.split(",") for line in lines]
    number, take = 200, list(dict.fromkeys(row[0] for row in rows))[199]
    true = next(row[-1] for row in rows if row[0] == take)
    wrong = next(row[-1] for row in rows if row[-1] != true)
    lines = [",".join([*row[:-1], wrong if row[0] == take else row[-1]]) for row in rows]
    (data := tmp_path / "wand.csv").write_text("\n".join([header, *lines]))
    result = train(capsys, ["train", data, "-o", tmp_path / "m.json", "--events"])
    assert (number, true) in [(x["take"], x["looks_like"]) for x in result["takes"]]
    assert "other" not in [x["looks_like"] for x in result["takes"]]
    assert sum(x["unknown"] for x in result["takes"]) == result["unknown"]
    own = [line for line, row in enumerate(rows, 2) if row[0] == take]
    assert f"lines {own[0]:,} to {own[-1]:,})" in str(result["findings"])
