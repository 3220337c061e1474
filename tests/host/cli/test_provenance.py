import hashlib
import json
import re
import shlex
import shutil
import zlib
from dataclasses import replace

import numpy as np
import pytest

import helihubot
from helihubot.board.flash.store import _packed
from helihubot.cli.main import main
from helihubot.export.modules import model_files

X = (np.random.default_rng(0).normal(size=(2, 30, 2)) + np.array([0, 4])[:, None, None]).round(2)


@pytest.fixture
def home(tmp_path):
    for label, rows in zip(("go", "stop"), X, strict=True):
        (folder := tmp_path / "private" / "takes" / label).mkdir(parents=True)
        np.savetxt(folder / "1.csv", rows, "%g", ",", header="front,left", comments="")
    return tmp_path / "private"


def inspected(capsys, model, *options):
    capsys.readouterr()
    assert main(["inspect", str(model), *options]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("data", "first"),
    [(["takes"], "takes/go/1.csv"), (["takes/go/1.csv", "takes/stop/1.csv"], "go/1.csv")],
)
def test_the_command_that_is_shown_makes_the_same_file_elsewhere(
    home, tmp_path, capsys, monkeypatch, data, first
):
    model, options = home / "takes" / "m.json", ["--units=0", "--range", "front=-9:9"]
    paths = [str(home / name) for name in data]
    for more in ([], ["--json", "--report", str(home / "r.html")]):
        assert main(["train", *more, *options, *paths, "-o", str(model)]) == 0
    made = json.loads(inspected(capsys, model, "--json"))["provenance"]
    digest = hashlib.sha256((home / "takes/go/1.csv").read_bytes()).hexdigest()
    assert (made["files"][0], len(made["files"])) == ([first, digest], 2)
    assert (made["options"], made["version"]) == (options, helihubot.__version__)
    assert made["figures"][0][1] in (home / "r.html").read_text()
    assert "private" not in model.read_text()

    shutil.copytree(home, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy" / ("takes" if data[1:] else ""))
    (line,) = (x for x in inspected(capsys, model).splitlines() if "helihubot train" in x)
    assert main(shlex.split(line)[1:]) == 0
    with open("again.json") as again:
        assert again.read() == model.read_text()


def test_it_outlives_a_lesson_and_stays_off_the_board(tmp_path, capsys):
    rows, labels = X.reshape(-1, 2), np.repeat(["go", "stop"], 30)
    model = helihubot.train(rows, labels, units=0, teachable=True)
    bare = replace(model, provenance=None)
    assert (model.checksum, model_files(model)) == (bare.checksum, model_files(bare))
    assert b"provenance" not in zlib.decompress(_packed(model))
    for version, taught in ((model, False), (model.teach(rows + 1, labels), True)):
        version.save(path := tmp_path / "m.json")
        assert json.loads(path.read_text())["provenance"]["taught"] == taught
        text = " ".join(inspected(capsys, path).split())
        assert "helihubot.train(X, y, units=0, teachable=True)" in text
        assert ("taught since" in text) == taught


def test_evaluate_knows_a_training_file_under_any_name(home, capsys):
    model, takes = str(home / "m.json"), home / "takes"
    assert main(["train", str(takes), "-o", model, "--units=0"]) == 0
    (takes / "go/1.csv").rename(takes / "go/moved.csv")
    for file, known in (("stop/1.csv", ["moved.csv"]), ("go/moved.csv", [])):
        (takes / file).write_text((takes / file).read_text() + "1,1\n")
        capsys.readouterr()
        assert main(["evaluate", model, str(takes)]) == 0
        assert re.findall(r"was trained on \S*?(\w+\.csv), which", capsys.readouterr().err) == known


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"helihubot {helihubot.__version__}\n"
