import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import helihubot
from helihubot.errors import ModelError
from helihubot.export.modules import model_files
from helihubot.model.parameters import Window
from tests.models import guarded, made_up_model

MODEL = guarded(made_up_model(2, 3, units=2, window=(4, 2), labels=["Tür", "a,b\n", "=1+1"]))
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(tmp_path):
    MODEL.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def signed(document):
    fields = {k: v for k, v in document.items() if k not in ("format", "version", "checksum")}
    canonical = json.dumps(fields, sort_keys=True, separators=(",", ":"))
    return json.dumps(document | {"checksum": hashlib.sha256(canonical.encode()).hexdigest()})


def test_a_model_comes_back_whole_however_its_json_is_laid_out(path):
    assert helihubot.load(path) == MODEL
    again = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    path.write_text(again, encoding="utf-8-sig", newline="\r\n")
    assert helihubot.load(path) == MODEL


@pytest.mark.parametrize(
    "answers_file", sorted(STORED.glob("*.answers.json")), ids=lambda x: x.name
)
def test_a_file_that_a_release_wrote_gives_the_answers_that_it_always_gave(answers_file):
    model = helihubot.load(STORED / answers_file.name.replace(".answers", ""))
    expected = json.loads(answers_file.read_text())
    assert model.checksum == expected.get("checksum", model.checksum)
    answers = model.answers(expected["readings"], scores=True)
    assert [answers.classes.tolist(), answers.scores.tolist()] == expected["answers"]


def test_a_model_of_version_1_keeps_the_checksum_by_which_its_board_knows_it(tmp_path):
    stored = json.loads((STORED / "version1.json").read_text())
    model = helihubot.load(STORED / "version1.json")
    model.save(tmp_path / "again.json")
    assert model.checksum == stored["checksum"]
    assert json.loads((tmp_path / "again.json").read_text()) == stored | {"version": 3}


@pytest.mark.parametrize(
    "change", [{"stated": True}, {"max_run": 9}, {"rests_low": 0}, {"rests_high": 0}]
)
def test_each_added_field_is_kept_and_changes_the_checksum(tmp_path, change):
    plain = made_up_model(1, 2, window=(4, 2))
    model = replace(plain, sensors=(replace(plain.sensors[0], **change),))
    model.save(tmp_path / "model.json")
    assert helihubot.load(tmp_path / "model.json") == model
    assert model.checksum != plain.checksum


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer.*Upgrade"),
        (lambda text: text.replace('"min_margin": 0', '"min_margin": 1'), "checksum"),
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "not a helihubot model"),
        (lambda text: "[" * 100_000, "not a helihubot model"),
        (lambda text: "front,label\n1,wall\n", "not a helihubot model"),
    ],
)
def test_damaged_and_newer_files_are_refused(path, change, message):
    path.write_text(change(path.read_text()))
    with pytest.raises(ModelError, match=message):
        helihubot.load(path)


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        made_up_model().save(path)
    assert helihubot.load(path) == MODEL
    assert list(path.parent.iterdir()) == [path]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=4), JSON)
def test_a_fuzzed_file_with_a_right_checksum_is_refused_or_works(tmp_path, route, value):
    (path := tmp_path / "model.json").unlink(missing_ok=True)
    MODEL.save(path)
    inner = document = json.loads(path.read_text())
    for choice in route:
        if inner and isinstance(inner, dict | list):
            outer, keys = inner, list(inner) if isinstance(inner, dict) else range(len(inner))
            key = keys[choice % len(keys)]
            inner = outer[key]
    outer[key] = value
    path.write_text(signed(document))
    try:
        model = helihubot.load(path)
    except ModelError:
        return
    assert len(model.predict([[1.0] * len(model.sensors)] * 5)) == 5
    for name, source in model_files(model).items():
        compile(source, name, "exec")


def test_weights_that_could_overflow_are_refused_at_the_exact_bound():
    model = made_up_model(1, 2)
    sensor, centre = model.sensors[0], model.inputs[0].centre
    reach = max(sensor.high - centre, centre - sensor.low)
    room = 2**30 - 1 - 1000 * reach
    assert replace(model, weights=((-room, 1000),)).weights[0][0] == -room
    with pytest.raises(ModelError, match="overflow"):
        replace(model, weights=((-room - 1, 1000),))


@pytest.mark.parametrize(
    ("most", "make"),
    [
        (256, lambda n: made_up_model(sensors=n)),
        (32, lambda n: made_up_model(classes=n)),
        (128, lambda n: made_up_model(units=n)),
        (512, lambda n: replace(made_up_model(window=(512, 1)), window=Window(n, 1))),
    ],
)
def test_limits(most, make):
    model = make(most)
    assert len(model.predict([[1.0] * len(model.sensors)])) == 1
    with pytest.raises(ModelError, match=f"limit is .* {most}"):
        make(most + 1)
