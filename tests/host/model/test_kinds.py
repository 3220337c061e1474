"""Parts, patterns and bands: on the laptop, in the pool, and in every form on the board."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.signal import welch

from helihubot.board.link import reading_line
from helihubot.board.verify import probes
from helihubot.errors import ModelError
from helihubot.export.modules import model_files
from helihubot.export.printers.standalone import standalone_source
from helihubot.model.features import pattern_responses, pool_features
from helihubot.model.inputs import SEGMENTS, all_inputs, input_bounds, input_name, input_scale
from helihubot.model.model import Model, load
from helihubot.model.parameters import Input, Sensor, Window
from helihubot.model.patterns import TAPS
from helihubot.model.stages.order import model_cost
from tests.emulator.boards import CortexM0
from tests.emulator.forms import assert_every_form_answers_as_the_reference
from tests.emulator.window_costs import measure
from tests.models import (
    as_floats,
    drawn_inputs,
    fixed_rows,
    made_up_model,
    motion_model,
    reference_answers,
    reference_input,
)

SENSORS = (
    Sensor("ax", 2, -(10**6), 10**6, -(10**6), 10**6),
    Sensor("ay", 1, -9, 9, -2, 3),
    Sensor("az", 0, 0, 5000, 0, 5000),
)
PATTERN = Input(0, "pattern", taps=(0, 1, 2), step=1)
BAND = Input(0, "band", cycles=5, segment=32)


def model_of(*inputs, size=64, sensors=SENSORS, **fields):
    weights = ((0, *[1] * len(inputs)),)
    window = Window(size, 1)
    return Model(
        sensors=sensors, labels=("x", "y"), inputs=inputs, weights=weights, window=window, **fields
    )


def hard_windows(size):
    """Noise from quiet to beyond the clamps, a steady level, a step, and square waves."""
    rng, t = np.random.default_rng(size), np.arange(size)
    low, high = np.array([(s.low, s.high) for s in SENSORS]).T[:, :, None]
    noise = [rng.integers(-reach, reach + 1, (3, size)) for reach in (1, 40, 5000, 2 * 10**6)]
    shapes = [t < 0, t >= 0, t > size / 2, t == size // 2, t % 2 > 0, t % 8 > 3, t % 128 > 63]
    return np.array([*noise, *(np.where(up, high, low) for up in shapes)], np.int32)


@pytest.mark.parametrize("size", [4, 9, 26, 27, 53, 100, 256, 512])
def test_the_pool_gives_the_reference_integers_within_their_bounds(size):
    window, windows = Window(size, 1), hard_windows(size)
    inputs = all_inputs(3, window) + drawn_inputs(random.Random(size), SENSORS, window, 60)
    inputs += [replace(x, threshold=7) for x in inputs if x.taps]
    found = pool_features(np.tile(windows, (7, 1, 1)), SENSORS, inputs)
    expected = [[reference_input(SENSORS, x, w.T.tolist()) for x in inputs] for w in windows]
    assert found.tolist() == expected * 7
    low, high = np.array([input_bounds(x, SENSORS, window) for x in inputs]).T
    assert ((low <= found) & (found <= high)).all()


def test_a_pattern_counts_its_responses_above_the_threshold():
    windows = hard_windows(50)[1:3]
    patterns = [replace(PATTERN, step=5, other=2, factor=-1), replace(PATTERN, taps=(1, 4, 8))]
    for k, responses in enumerate(pattern_responses(windows, SENSORS, patterns)):
        ladder = [replace(patterns[k], threshold=int(x)) for x in responses]
        counts = pool_features(windows, SENSORS, ladder)[k]
        assert counts.tolist() == (responses > responses[:, None]).sum(axis=1).tolist()


@pytest.mark.parametrize("loudness", [0.03, 1, 5000])
@pytest.mark.parametrize("segment", SEGMENTS)
def test_a_band_is_welchs_power_in_decibels(segment, loudness):
    rng, t = np.random.default_rng(0), np.arange(300)
    signal = 7 + loudness * (np.sin(0.9 * t) + 0.2 * rng.normal(size=300))
    fixed = np.rint(100 * signal).astype(np.int32)
    bands = [replace(BAND, segment=segment, cycles=k) for k in range(2, segment // 2)]
    model = model_of(*bands, size=300)
    found = pool_features(fixed[None, None], SENSORS[:1], bands)[0]
    _, power = welch(fixed[300 % (segment // 2) :] / 100, nperseg=segment, scaling="spectrum")
    decibels = input_scale(model, bands[0]).value(found)
    expected = 10 * np.log10(power[2:-1])
    floor = expected.max() - 55  # Further down, the rounding shows.
    assert decibels.clip(floor) == pytest.approx(expected.clip(floor), abs=1)


def test_a_weak_tone_shows_beside_one_a_hundred_times_stronger():
    t = np.arange(128)
    strong, weak = 10_000 * np.sin(0.45 * t), 100 * np.sin(2 * np.pi * 12 / 32 * t)
    windows = np.array([[strong], [strong + weak]], np.int32)
    without, beside = pool_features(windows, SENSORS[:1], [replace(BAND, cycles=12)])[:, 0]
    assert input_scale(model_of(BAND), BAND).step * (beside - without) > 15


WINDOWS = [(9, 1), (27, 40), (32, 7), (78, 13)]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("rows", [150, 1500])  # In Python, and compiled.
def test_the_laptop_answers_as_the_reference_across_takes_and_refusals(window, rows):
    model = motion_model(window, wild=True, seed=window[0], units=3)
    takes = [fixed_rows(model, rows // 3 + k, k, strays=0.004) for k in (40, 1, 55)]
    numbers = np.repeat(range(3), [len(take) for take in takes])
    classes, scores = model.answers(
        as_floats(model, np.vstack(takes).tolist()), numbers, scores=True
    )
    expected = [answer for take in takes for answer in reference_answers(model, take)]
    assert list(zip(classes.tolist(), scores.tolist(), strict=True)) == expected
    assert scores.any()


@pytest.mark.parametrize("window", WINDOWS)
def test_every_form_on_the_board_answers_as_the_reference_without_allocating(m0, window):
    size, hop = window
    model = motion_model(window, wild=size % 2, seed=hop, further=15, units=3 * (size == 78))
    first, second = fixed_rows(model, size + 3, 1, 0), fixed_rows(model, 2 * size + 2 * hop, 2, 0)
    second[3] = [sensor.high + 1 for sensor in model.sensors]
    assert_every_form_answers_as_the_reference(m0, model, first, second)


@pytest.mark.parametrize("classes", [2, 32])  # Straight-line, and looped.
def test_the_standalone_file_answers_as_the_reference(m0, classes):
    model = motion_model((40, 1), classes=classes, further=33)
    rows = fixed_rows(model, 60, strays=0)
    m0.put({"classifier.py": standalone_source(model)})
    output = m0.run(f"""
        import classifier
        for row in {as_floats(model, rows)}:
            print(classifier.classify(row))
    """)
    words = [*model.labels, "wait", "None"]
    assert output.split() == [words[answer] for answer, _ in reference_answers(model, rows)]


@pytest.mark.parametrize("units", [0, 4])
def test_the_stated_costs_are_those_on_the_board_or_a_little_more(start_board, units):
    model = motion_model((100, 5), classes=5, further=45, units=units)
    rows = as_floats(model, fixed_rows(model, 106, strays=0))
    ordinary, worst, heap_bytes, _ = measure(
        start_board(CortexM0, count_instructions=True), model, rows
    )
    cost = model_cost(model)
    stated = np.array([cost.each_reading, cost.each_reading + cost.when_due, cost.heap_bytes])
    assert np.array([ordinary, worst, heap_bytes]) / stated == pytest.approx([0.9] * 3, abs=0.1)


def test_the_probes_tell_a_board_with_any_threshold_off_by_one():
    model = motion_model(further=45)
    rows, takes = probes(model)
    right = model.answers(rows, takes, scores=True).scores
    patterns = [j for j, x in enumerate(model.inputs) if x.taps and x.other != x.sensor]
    assert len(patterns) > 8
    for j, error in product(patterns, (-1, 1)):
        inputs = list(model.inputs)
        inputs[j] = replace(inputs[j], threshold=inputs[j].threshold + error)
        wrong = replace(model, inputs=tuple(inputs))
        assert (wrong.answers(rows, takes, scores=True).scores != right).any()


def test_the_probes_of_many_sensors_are_quick_to_send_and_pass_every_limit():
    model = made_up_model(sensors=200)
    rows, _ = probes(model)
    assert sum(len(reading_line(row)) for row in rows) < 500_000
    low, high = np.array([(s.reading(s.low), s.reading(s.high)) for s in model.sensors]).T
    alone = ((rows < low) | (rows > high)).sum(axis=1) == 1
    for outside, at_limit in ((rows < low, rows == low), (rows > high, rows == high)):
        assert outside[alone].any(axis=0).all()
        assert at_limit.all(axis=1).any()


def test_a_model_carries_only_the_code_of_its_kinds():
    def routines(model):
        code = "".join(model_files(model).values())
        return [x for x in ("statistics", "parts", "match_patterns", "band_powers") if x in code]

    assert routines(made_up_model()) == []
    assert routines(made_up_model(window=(64, 8))) == ["statistics"]
    assert routines(model_of(BAND)) == ["band_powers"]


@pytest.mark.parametrize(
    "input_",
    [
        Input(0, "mean", step=1),
        Input(0, "part_mean", part=2, parts=2),
        Input(0, "part_mean", parts=3),
        replace(PATTERN, step=8),
        replace(PATTERN, step=0),
        replace(PATTERN, taps=(0, 1, 9)),
        replace(PATTERN, factor=1),
        replace(PATTERN, other=3, factor=1),
        replace(PATTERN, other=2, factor=30_000),
        replace(PATTERN, threshold=2**30),
        replace(BAND, segment=128),
        replace(BAND, segment=24),
        replace(BAND, cycles=1),
        replace(BAND, cycles=17),
    ],
)
def test_an_impossible_input_is_refused(input_):
    with pytest.raises(ModelError, match="invalid model"):
        model_of(input_)


def test_256_inputs_beyond_the_statistics_are_the_limit():
    many = [replace(PATTERN, taps=TAPS[k % 84], threshold=k) for k in range(257)]
    model_of(*all_inputs(3, Window(64, 1)), *many[:256])
    with pytest.raises(ModelError, match="257 window inputs beyond the five statistics"):
        model_of(*many)


def test_the_model_file_keeps_every_kind(tmp_path):
    model = motion_model()
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model


def test_inputs_are_named_in_the_users_words_and_units():
    pattern = replace(PATTERN, step=2, threshold=900, other=1, factor=-10, part=1, parts=2)
    model = model_of(BAND, pattern, Input(2, "part_mean", part=2, parts=4), rate_hz=320.0)
    assert [input_name(model, x) for x in model.inputs] == [
        "ax, power at 45–55 Hz",
        "ax − ay, ^^^...... over 0.05 s > 1.5, 2nd half",
        "az, level of 3rd quarter",
    ]
