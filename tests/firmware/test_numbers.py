"""Models that estimate, on emulated boards, against the arithmetic in tests/models.py."""

import ast

import numpy as np
import pytest

from helihubot.export.printers.standalone import standalone_source
from tests.firmware.test_kernels import RUN
from tests.models import as_floats, estimator, fixed_rows, guarded, install, reference_answers
from tests.support import cli

MODELS = {
    "straight": lambda: estimator(sensors=24, wild=True),
    "ramps": lambda: guarded(estimator(1, 40, sensors=3, seed=1)),
    "eight outputs": lambda: estimator(8, 6, seed=2),
    "a window": lambda: estimator(2, 4, sensors=2, window=(5, 2), seed=3),
    "patterns": lambda: estimator(3, 4, sensors=2, window=(12, 1), further=6, seed=6),
}
ESTIMATES = """
def plain(answer):
    return "wait" if answer is PENDING else answer
print([plain(estimate(row)) for row in {rows}])
"""


def expected_estimates(model, rows):
    def answer(index, fixed):
        numbers = [x / 10**output.places for x, output in zip(fixed, model.outputs, strict=True)]
        close = pytest.approx(numbers if len(numbers) > 1 else numbers[0], rel=1e-6)
        return {0: close, -1: None, -2: "wait"}[index]

    return [answer(*x) for x in reference_answers(model, rows)]


@pytest.mark.parametrize("name", MODELS)
def test_each_form_gives_the_references_numbers(m0, name):
    model = MODELS[name]()
    rows = fixed_rows(model, 20, strays=0) + fixed_rows(model, 20, seed=1)
    expected = reference_answers(model, rows)
    assert len({tuple(numbers) for _, numbers in expected}) > 4
    laptop = model.answers(as_floats(model, rows), scores=True)
    assert list(zip(laptop.classes.tolist(), laptop.scores.tolist(), strict=True)) == expected

    install(m0, model, serve=False)
    results = ast.literal_eval(m0.run(RUN.format(rows=rows), reset=True))
    assert results[0][0] == "viper"
    assert [scored for _, _, scored in results] == [expected] * 3


@pytest.mark.parametrize("name", ["ramps", "a window"])
def test_estimate_gives_a_number_none_or_pending(each_processor, name, tmp_path):
    model = MODELS[name]()
    rows = fixed_rows(model, 12, strays=0) + fixed_rows(model, 8, seed=1, strays=0.5)
    code, expected = ESTIMATES.format(rows=as_floats(model, rows)), expected_estimates(model, rows)
    assert None in expected
    model.save(path := tmp_path / "model.json")
    assert "viper" in cli("flash", path, "--port", each_processor.port).stdout
    for viper in (True, False):
        start = f"from perceptron import *\nestimate = load(viper={viper}).estimate"
        assert ast.literal_eval(each_processor.run(start + code, reset=True)) == expected
    each_processor.put({"classifier.py": standalone_source(model)})
    start = "PENDING = 0\nfrom classifier import *"
    assert ast.literal_eval(each_processor.run(start + code, reset=True)) == expected


def test_flash_verify_classify_and_report(m0, tmp_path):
    model = estimator(2, 5, sensors=3)
    model.save(path := tmp_path / "model.json")
    rows = as_floats(model, fixed_rows(model, 30))
    np.savetxt(data := tmp_path / "rows.csv", rows, "%.3f", ",", header="s0,s1,s2", comments="")
    cli("flash", path, "--port", m0.port)
    assert cli("verify", path, data, "--port", m0.port).stdout.startswith("Exact")
    for scores in ([], ["--scores"]):
        predicted = cli("predict", path, data, *scores).stdout
        assert cli("classify", data, "--port", m0.port, *scores).stdout == predicted
    first = predicted.split(",")[:2]
    assert list(map(float, first)) == model.predict(rows)[0].tolist()

    code = f"import perceptron; perceptron.reporter(perceptron.load()).estimate({rows[0]})"
    report = m0.run(code, reset=True).replace(" ", "")
    assert "model.y.y0:{},model.y.y1:{},model.class:0".format(*first) in report
