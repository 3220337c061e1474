"""Every form of an events model gives the same events, which are those of the plain reference."""

from dataclasses import replace

import numpy as np
import pytest

from helihubot.board.verify import probes
from helihubot.export.printers.standalone import standalone_source
from helihubot.model.stages.order import model_cost
from tests.emulator.boards import CortexM0
from tests.emulator.forms import assert_every_form_answers_as_the_reference
from tests.emulator.window_costs import measure
from tests.firmware.test_report import as_monitor_reads, reports
from tests.gestures import TAUGHT, joined, made_up
from tests.host.board.test_link import RESET, check_answers
from tests.models import as_floats, events_model, fixed_rows, install, reference_answers
from tests.relay import Relay
from tests.support import cli


@pytest.mark.parametrize("count", [200, 6000])  # In Python, and compiled.
@pytest.mark.parametrize("wild", [False, True])
def test_the_laptop(count, wild):
    model = events_model(wild=wild, seed=4, units=2)
    takes = [fixed_rows(model, count // 2, seed, strays=0.01) for seed in (1, 2)]
    rows, numbers = as_floats(model, takes[0] + takes[1]), np.repeat([0, 1], count // 2)
    classes, scores = model.answers(rows, numbers, scores=True)
    expected = [answer for take in takes for answer in reference_answers(model, take)]
    assert list(zip(classes.tolist(), scores.tolist(), strict=True)) == expected
    assert (classes >= 0).any()


def test_each_form_on_the_board_without_allocating(m0):
    model = events_model()
    rows = fixed_rows(model, 200, strays=0.01)
    assert_every_form_answers_as_the_reference(m0, model, rows)
    m0.put({"classifier.py": standalone_source(model)})
    answers = reference_answers(model, rows)
    alone = f"import classifier\nfor x in {as_floats(model, rows)}: print(classifier.classify(x))"
    words = [*model.labels, "wait", "None"]
    assert m0.run(alone, reset=True).split() == [words[answer] for answer, _ in answers]


def test_resets_of_the_board_lose_no_event_and_add_none(m0):
    install(m0, model := events_model())
    with Relay(m0.port) as relay:
        faults = dict.fromkeys((30, 157, 301, 444), lambda: relay.inject(RESET))
        assert check_answers(relay.port, model, 600, faults).restarts >= 3


def test_classify_answers_cut_takes_as_predict_does(m0, tmp_path):
    install(m0, model := events_model())
    model.save(tmp_path / "model.json")
    rows = as_floats(model, fixed_rows(model, 60, strays=0))
    lines = [",".join(map(str, [n // 10, *row])) for n, row in enumerate(rows)]
    (data := tmp_path / "cut.csv").write_text(
        "\n".join([f"take,{','.join(model.sensor_names)}", *lines])
    )
    predicted = cli("predict", tmp_path / "model.json", data, "--scores").stdout
    assert cli("classify", data, "--port", m0.port, "--scores").stdout == predicted
    assert sum(not x.startswith("wait") for x in predicted.splitlines()[9::10]) >= 3


def test_the_reporter_prints_each_event_once_however_seldom_it_reports(steady_m0):
    model = events_model()
    rows = fixed_rows(model, 150, strays=0)
    lines, _ = reports(steady_m0, model, as_floats(model, rows), interval_ms=50_000)
    printed = [x.answer for x in as_monitor_reads(lines) if x.answer.label != "wait"]
    words = [*model.labels, "wait", "unknown"]
    events = [(words[k], tuple(z)) for k, z in reference_answers(model, rows) if k != -2]
    assert [(x.label, x.scores) for x in printed] == events and len(events) > 5


@pytest.mark.parametrize("field", ["thresholds", "lag", "quiet", "shortest", "longest"])
@pytest.mark.parametrize("error", [-1, 1])
def test_the_probes_tell_a_detector_that_is_off_by_one(wand, field, error):
    model = replace(wand, events=replace(wand.events, other=False))
    rows, takes = probes(model)
    value = getattr(model.events, field)
    value = (value[0] + error, *value[1:]) if field == "thresholds" else value + error
    wrong = replace(model, events=replace(model.events, **{field: value}))
    assert (wrong.answers(rows, takes).classes != model.answers(rows, takes).classes).any()


def test_a_trained_model_takes_what_it_states_and_keeps_to_the_limits(start_board, wand):
    rows = joined(*made_up(TAUGHT, 1), pauses=(40, 40), shuffled=True).values[:200].tolist()
    ordinary, worst, heap, _ = measure(start_board(CortexM0, count_instructions=True), wand, rows)
    cost = model_cost(wand)
    stated = np.array([cost.each_reading, cost.each_reading + cost.when_due, cost.heap_bytes])
    assert np.array([ordinary, worst, heap]) / stated == pytest.approx([0.88] * 3, abs=0.12)
    assert ordinary <= 15_000 and worst <= 200_000
