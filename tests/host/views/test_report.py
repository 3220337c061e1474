import os
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from helihubot.data.table import Table
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from helihubot.learn.validation.results import Finding
from helihubot.model.model import Model
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.views.report.page import write_report
from helihubot.views.report.pictures import draw_sample, spectra, typical_windows
from tests.support import cli


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())
        self.sources = [found["src"] for _, found in self.tags if "src" in found]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)


def blobs(sensors=("front", "left"), classes=("go", "turn"), rows=240):
    targets = (np.arange(rows) * len(classes) // rows).astype(np.int32)
    values = np.random.default_rng(0).normal(size=(rows, len(sensors))) + 3 * targets[:, None]
    return Table(values.round(2), sensors, classes, targets, np.zeros(rows, np.int32))


def trained(table, **options):
    return train_table(table, Options(**{"rule": "averaged", "units": 2, **options}))


def test_the_page_has_every_word_and_figure_of_the_terminal(tmp_path):
    data, model, path = tmp_path / "log.csv", tmp_path / "m.json", tmp_path / "report.html"
    table = blobs()
    rows = zip(table.values.tolist(), table.targets, strict=True)
    lines = [f"{a},{b},{table.classes[k]}\n" for (a, b), k in rows]
    data.write_text("front,left,label\n" + "".join(lines))
    summary = cli("train", data, "-o", model, "--units", 2, "--details", "--report", path).stdout
    described = cli("inspect", model).stdout
    page = Page(path)
    for text in (summary[summary.index("Held-out") :], described[described.index("Sensors") :]):
        for paragraph in text.split("\n\n"):
            assert " ".join(paragraph.split()) in page.text
    for part in ("Decision regions", "per epoch", "Bytes, without code", "Step units A unit"):
        assert part in page.text


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (blobs(("front",)), {"rule": "adaline"}, "Cost per epoch"),
        (blobs(("front",)), {"min_margin": 0.3, "epochs": 1}, "its only input"),
        (blobs(), {"window": 8}, "windows of the training data"),
        (blobs(classes=tuple(f"c{k}" for k in range(32)), rows=640), {}, "c31"),
        (blobs(rows=2), {"units": 0}, "accuracy is not known"),
        (replace(blobs(), values=np.ones((240, 2))), {}, "no better than guessing"),
    ],
)
def test_every_shape_of_model_gets_an_offline_page(tmp_path, table, options, expected):
    write_report(trained(table, **options), table, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert expected in page.text
    assert not any(tag in ("script", "link") or "href" in found for tag, found in page.tags)
    assert "url(" not in page.text
    assert len(page.sources) == (4 if "window" in options else 2)
    for source in page.sources:
        picture = b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(picture).tag.endswith("svg")


def test_a_motion_model_shows_its_windows_and_spectrum_in_the_users_units(tmp_path):
    targets = (np.arange(2048) // 1024).astype(np.int32)
    hum = 2 * np.sin(2 * np.pi * np.where(targets, 200, 50) / 800 * np.arange(2048))
    table = Table(hum.round(2)[:, None], ("ax",), ("slow", "fast"), targets, targets)
    model = Model(
        sensors=(Sensor("ax", 2, -900, 900, -900, 900),),
        labels=table.classes,
        inputs=(Input(0, "band", 300, cycles=4, segment=16),),
        weights=((0, 1),),
        window=Window(64, 16),
        rate_hz=800.0,
    )
    sample = draw_sample(model, table)
    [(_, spectrum)], [(_, windows)] = spectra(model, sample), typical_windows(model, sample)
    assert [x.get_xdata()[x.get_ydata().argmax()] for x in spectrum.lines] == [50, 200]
    assert spectrum.lines[1].get_ydata().max() == pytest.approx(3, abs=0.5)  # A mean square of 2.
    assert [(x.get_x(), x.get_width()) for x in spectrum.patches] == [(175, 50)]
    assert [x.lines[0].get_ydata().max() for x in windows.figure.axes] == [2, 2]
    assert windows.lines[0].get_xdata()[-1] == 63 / 800

    write_report(replace(trained(blobs()), model=model), table, tmp_path / "r.html")
    for words in ("Typical windows", "Spectrum", "ax, power at 175–225 Hz"):
        assert words in Page(tmp_path / "r.html").text


def test_an_alarms_report_can_be_written_again(tmp_path):
    data = tmp_path / "ok.csv"
    data.write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in blobs(classes=("ok",)).values))
    for share in ("0.02", "0.07"):
        options = ["--anomaly", "--false-alarms", share, "--report", tmp_path / "r.html"]
        cli("train", data, "-o", tmp_path / "m.json", *options)
        assert f"{share} (in force)" in Page(tmp_path / "r.html").text


def test_users_text_stays_text(tmp_path):
    sensors = ('$a_{$" onerror="x', "</title><b>圧力")
    classes = ("<script>alert(1)</script>", "tür\n&amp;\x1b\udcff")
    table = replace(blobs(sensors, classes), notes=("<i>note",))
    finding = Finding("window", "<u>message", command="train '<s>'")
    write_report(replace(trained(table), findings=(finding,)), table, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    for text in (*sensors, classes[0], r"tür\n&amp;\x1b\udcff", "<i>note", "<u>message", "'<s>'"):
        assert text in page.text
    assert not any(tag in ("script", "b", "u", "s") or "onerror" in x for tag, x in page.tags)


def test_a_page_repeats_exactly_and_an_interruption_leaves_it_whole(tmp_path, monkeypatch):
    table, path = blobs(), tmp_path / "r.html"
    training = trained(table)
    write_report(training, table, path)
    first = path.read_bytes()
    write_report(training, table, path)
    assert path.read_bytes() == first

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_report(replace(training, rows=1), table, path)
    assert path.read_bytes() == first
    assert list(tmp_path.iterdir()) == [path]
