"""classifier.h against the arithmetic written out in tests/models.py, on three processors."""

import math
import random
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helihubot.shared.perceptron_fixed import MAX_FIXED, NO_READING

from helihubot.export.printers.c.header import c_header
from helihubot.export.sources import linked
from helihubot.model.parameters import Sensor
from tests.c.processors import AVR, LAPTOP, M0, PROCESSORS, WARNINGS, stored_words
from tests.models import (
    anomaly_model,
    as_floats,
    estimator,
    events_model,
    fixed_rows,
    guarded,
    made_up_model,
    motion_model,
    reference_answers,
    sticking,
    teachable,
    with_prototypes,
)
from tests.support import ROOT, cli

MODELS = {
    "teachable": lambda: teachable(made_up_model(units=5, min_margin=0.2)),
    "one neuron": lambda: made_up_model(3, 2, min_margin=0.3),
    "units": lambda: guarded(made_up_model(9, 4, units=6, wild=True, seed=1, min_margin=0.2)),
    "narrow window": lambda: guarded(made_up_model(2, 3, units=3, window=(6, 2, 2))),
    "an anomaly": lambda: anomaly_model(sensors=5, wild=True),
    "an anomaly in a window": lambda: anomaly_model(2, window=(16, 3), further=6),
    "unfamiliar windows": lambda: with_prototypes(motion_model()),
    "wide window": lambda: made_up_model(3, 2, window=(5, 1), wild=True, seed=5),
    "events": events_model,
    "parts, patterns and bands": lambda: motion_model((40, 7, 4), units=2),
    "numbers": lambda: estimator(2, 5, wild=True),
    "a number of a window": lambda: estimator(1, 3, sensors=2, window=(6, 2)),
    "the same, of wild sensors": lambda: motion_model((33, 4), 2, 2, wild=True, seed=3),
}

DRIVER = """
#define CLASSIFIER_KEEP_SCORES 1
#include "classifier.h"
#include "classifier.h"

static void report(int answer) {
    emit(answer);
#if CLASSIFIER_OUTPUTS
    for (int k = 0; answer >= 0 && k < CLASSIFIER_OUTPUTS; k++) emit(classifier_numbers[k]);
#else
    for (int k = 0; answer >= 0 && k < CLASSIFIER_NEURONS; k++) emit(classifier_scores[k]);
#endif
}

static void run(void) {
    for (unsigned at = 0; at < sizeof floats / 4; at += CLASSIFIER_SENSORS) {
        float readings[CLASSIFIER_SENSORS];
        FETCH(readings, floats + at, sizeof readings);
        report(classifier_classify(readings));
    }
    classifier_restart();
    for (unsigned at = 0; at < sizeof integers / 4; at += CLASSIFIER_SENSORS) {
        int32_t fixed[CLASSIFIER_SENSORS];
        FETCH(fixed, integers + at, sizeof fixed);
        report(classifier_classify_fixed(fixed));
    }
}
"""


def board_fixed(reading, places):
    """What a board with 32-bit floats makes of a reading, or None if it refuses it."""
    with np.errstate(all="ignore"):
        product = float(np.float32(reading) * np.float32(10.0 ** max(places, 0)))
    if not math.isfinite(product):
        return None
    steps = math.floor(abs(Fraction(product)) / 10 ** max(-places, 0) + Fraction(1, 2))
    return int(math.copysign(steps, product)) if steps <= MAX_FIXED else None


def board_row(model, row):
    fixed = [board_fixed(x, sensor.places) for x, sensor in zip(row, model.sensors, strict=True)]
    return [NO_READING] * len(row) if None in fixed else fixed


def bits_of(floats):
    return np.array(floats, np.float32).view(np.int32).ravel().tolist()


def expected(model, rows):
    answers = reference_answers(model, rows)
    assert sum(any(z) for _, z in answers) >= 3
    return [n for answer, z in answers for n in [answer, *(z if answer >= 0 else [])]]


def check(model, processor, folder, unrolled=None, cpp=False):
    size = model.window.size if model.window else 1

    def rows(seed):
        # Clean rows first, so that even a long window gets to answer.
        hop = model.window.hop if model.window else 1
        clean = fixed_rows(model, size + 6 * hop, seed, strays=0)
        return clean + sticking(fixed_rows(model, 60, seed), seed) + clean[:size]

    floats, integers = as_floats(model, rows(1)), rows(2)
    for j, odd in enumerate([math.nan, math.inf, -math.inf, 3e38, -1e-40, -0.0] * 2):
        floats.append(list(floats[j]))
        floats[-1][-j % len(model.sensors)] = odd
    integers += [[end] * len(model.sensors) for end in (2**31 - 1, 1 - 2**31)]
    (folder / "classifier.h").write_text(c_header(model, unrolled=unrolled).source)
    data = stored_words("floats", bits_of(floats)) + stored_words("integers", np.ravel(integers))
    wanted = expected(model, [board_row(model, row) for row in floats]) + expected(model, integers)
    assert processor.results(folder, data + DRIVER, cpp=cpp) == wanted


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("form", ["unrolled", "looped"])
@pytest.mark.parametrize("name", MODELS)
def test_the_header_gives_the_laptops_integers(name, form, processor, tmp_path):
    for cpp in (False, True):
        check(MODELS[name](), PROCESSORS[processor], tmp_path, form == "unrolled", cpp)


def test_estimate_gives_floats_and_leaves_them_alone_for_a_dead_sensor(tmp_path):
    model = estimator(2, 4, sensors=2)
    (tmp_path / "classifier.h").write_text(c_header(model).source)
    driver = """
    #include "classifier.h"
    static void run(void) {
        float readings[2][2] = {{1.5f, 2.25f}, {1.5f, -7}}, numbers[2];
        for (int row = 0; row < 2; row++) {
            int32_t bits[2];
            emit(classifier_estimate(readings[row], numbers));
            FETCH(bits, numbers, sizeof bits);
            emit(bits[0]);
            emit(bits[1]);
        }
    }
    """
    numbers = bits_of(model.predict([[1.5, 2.25]]))
    assert LAPTOP.results(tmp_path, driver) == [0, *numbers, -1, *numbers]


@pytest.mark.parametrize("shape", [(25, 32, 0), (20, 32, 100)])
def test_a_large_model_fits_an_atmega(shape, tmp_path):
    for processor in (LAPTOP, AVR):
        check(made_up_model(*shape), processor, tmp_path)
    assert AVR.sizes(tmp_path)[0] < 32768


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_no_warnings_without_scores_or_at_other_levels(level, tmp_path):
    (tmp_path / "classifier.h").write_text(c_header(guarded(motion_model(further=9))).source)
    (tmp_path / "main.c").write_text('#include "classifier.h"\n')
    for processor in (M0, AVR):
        processor.build(tmp_path, *WARNINGS, "-Wshadow", level, "-c", "main.c")


PLACES = range(-22, 23)


def awkward_floats(places, count):
    """Of every size up to MAX_FIXED, and on either side of where rounding turns."""
    rng = random.Random(places)
    steps = [rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 7.99) for _ in range(count)]
    halves = np.float32([(int(x) + 0.5) / 10.0**places for x in steps])
    near = [*np.nextafter(halves, np.float32(0)), *np.nextafter(halves, halves * 2)]
    return [*(x / 10.0**places for x in steps), *halves, *near, 0, -1e-45]


@pytest.mark.parametrize(
    ("processor", "count", "places"),
    [(LAPTOP, 200, PLACES), (AVR, 8, PLACES[::2])],
    ids=["laptop", "avr"],
)
def test_c_turns_floats_into_that_fixed_point(processor, count, places, tmp_path):
    model = made_up_model(1, 2)
    extra = [Sensor(f"by{n}", n, 0, 9, 0, 9, stated=True) for n in places]
    model = replace(model, sensors=(*model.sensors, *extra))
    rows = np.transpose([awkward_floats(s.places, count) for s in model.sensors]).tolist()
    for j, sensor in enumerate(model.sensors):
        rows.append([0.0] * len(model.sensors))
        rows[-1][j] = (MAX_FIXED + j % 9 * 3 - 12) / 10.0**sensor.places
    driver = """static void run(void) {
        for (unsigned at = 0; at < sizeof floats / 4; at += CLASSIFIER_SENSORS) {
            float readings[CLASSIFIER_SENSORS];
            FETCH(readings, floats + at, sizeof readings);
            classifier_classify(readings);
            for (int j = 0; j < CLASSIFIER_SENSORS; j++) emit(classifier_encoded[j]);
        }
    }"""
    source = c_header(model).source + stored_words("floats", bits_of(rows)) + driver
    assert processor.results(tmp_path, source) == [x for r in rows for x in board_row(model, r)]


def test_floats_give_the_fixed_point_that_micropython_does(m0):
    source = "from helihubot.shared.perceptron_fixed import encode, scale_for"
    m0.put({"perceptron_fixed.py": linked(source)})
    rng = random.Random(0)
    for places in (-12, -2, 0, 3, 7, 10):
        readings = [rng.uniform(-1, 1) * 10 ** (rng.uniform(0, 8) - places) for _ in range(60)]
        bits = bits_of(readings)
        printed = m0.run(f"""
            from array import array
            from perceptron_fixed import encode, scale_for
            fixed = [0] * 60
            encode(array("f", bytes(array("i", {bits}))), [scale_for({places})] * 60, fixed)
            print(*fixed)""")
        assert printed.split() == [str(board_fixed(x, places)) for x in readings]


@pytest.mark.parametrize("cpp", [False, True])
def test_labels_and_sensor_names_stay_text(cpp, tmp_path):
    texts = ['"; int x = 1; //', "??/", "*/ /*", "é7左🙂", "end\\", "$labels %s", "a\nb\u202e"]
    model = made_up_model(len(texts), len(texts), labels=texts)
    sensors = [replace(s, name=text) for s, text in zip(model.sensors, texts, strict=True)]
    source = c_header(replace(model, sensors=tuple(sensors))).source
    (tmp_path / "classifier.h").write_text(source, "ascii")
    driver = """#include "classifier.h"
        static void run(void) {
            for (int k = 0; k < CLASSIFIER_CLASSES; k++, emit(0))
                for (const char *at = classifier_labels[k]; *at; at++) emit((uint8_t)*at);
        }"""
    assert bytes(LAPTOP.results(tmp_path, driver, cpp=cpp)).decode().split("\0")[:-1] == texts
    assert re.findall(r"#\s*include.*", source) == ["#include <stdint.h>"]


def test_two_source_files_share_one_model_or_do_not_link(tmp_path):
    model = made_up_model(1, 2, window=(2, 1))
    (tmp_path / "classifier.h").write_text(c_header(model).source)
    (tmp_path / "other.c").write_text('#include "classifier.h"\n')
    driver = """#include "classifier.h"
        static void run(void) {
            int32_t fixed[] = {5};
            emit(classifier_classify_fixed(fixed));
        }"""
    with pytest.raises(AssertionError, match="multiple definition"):
        LAPTOP.results(tmp_path, driver, "other.c")
    driver = f"#define CLASSIFIER_DECLARATIONS_ONLY\n{driver}"
    assert LAPTOP.results(tmp_path, driver, "other.c") == [-2]


def test_a_second_model_is_not_silently_left_out(tmp_path):
    for seed in (0, 1):
        (tmp_path / f"{seed}.h").write_text(c_header(made_up_model(seed=seed)).source)
    with pytest.raises(AssertionError, match="a --name of its own"):
        LAPTOP.results(tmp_path, '#include "0.h"\n#include "1.h"\n')


@pytest.mark.parametrize("unrolled", [False, True])
def test_an_atmega_needs_the_ram_that_export_says(unrolled, tmp_path):
    header = c_header(guarded(made_up_model(3, 4, units=8, window=(128, 32))), unrolled=unrolled)
    (tmp_path / "main.c").write_text(
        f"#define CLASSIFIER_KEEP_SCORES 1\n{header.source}"
        "int main(void) { return *classifier_labels[classifier_classify((float *)256)]; }\n"
    )
    AVR.build(tmp_path, "main.c")
    assert AVR.sizes(tmp_path)[1] == pytest.approx(header.ram_bytes, abs=1)
    assert header.ram_bytes < 1300  # The readings alone are 768 as 16 bits.


def export(model, folder, *options, status=0):
    model.save(path := folder.parent / "model.json")
    return cli("export", path, "-o", folder, "--c", *options, status=status).stderr


def test_export_writes_a_sketch_that_runs_and_keeps_the_users_files(tmp_path):
    folder = tmp_path / "rover"
    model = made_up_model(2, 3)
    assert "bytes of RAM" in export(model, folder)
    driver = '#include "arduino.h"\n#include "rover.ino"\n'
    answer, _ = reference_answers(model, [[2000, 3000]])[0]
    assert bytes(AVR.results(folder, driver, cpp=True)).decode() == f"class{answer}unknown"

    (folder / "rover.ino").rename(folder / "mine.ino")
    assert "too much for an Uno" in export(made_up_model(4, 2, window=(256, 1)), folder)
    assert [path.name for path in folder.glob("*.ino")] == ["mine.ino"]
    header = folder / "classifier.h"
    header.write_text(edited := header.read_text() + "// Mine.\n")
    assert "stays as it is" in export(model, folder, status=1)
    assert header.read_text() == edited


@pytest.mark.parametrize(("rate_hz", "start"), [(200.0, "class"), (300.0, "unknown")])
def test_the_sketch_answers_unknown_while_it_is_too_slow_for_a_window(tmp_path, rate_hz, start):
    export(replace(made_up_model(2, 3, window=(8, 2)), rate_hz=rate_hz), tmp_path / "rover")
    driver = '#include "arduino.h"\n#include "rover.ino"\n'  # Its loop runs at 200 Hz.
    printed = bytes(AVR.results(tmp_path / "rover", driver, cpp=True)).decode()
    assert printed.startswith(start) and printed.count("unknown") == 1


@pytest.mark.parametrize(("folder", "name"), [("my rover", "my_rover"), ("-Höhe.", "_H_he_")])
def test_a_sketch_gets_a_name_that_arduino_takes(tmp_path, folder, name):
    for _ in range(2):
        export(made_up_model(2, 3), tmp_path / folder)
    files = sorted(path for path in (tmp_path / folder).rglob("*") if path.is_file())
    assert files == sorted(tmp_path / folder / name / x for x in ("classifier.h", f"{name}.ino"))


def test_named_models_share_a_sketch_and_keep_their_own_windows_and_labels(tmp_path):
    folder = tmp_path / "rover"
    first = made_up_model(2, 3, labels=["classifier", "CLASSIFIER_H", "classifier_x"])
    others = {"": made_up_model(2, 4, window=(3, 1)), "9-b": motion_model((8, 1), 2, further=4)}
    for name, model in {"floor": first, **others}.items():
        export(model, folder, *["--name", name] * bool(name))
    driver = '#include "arduino.h"\n#include "classifier_9_b.h"\n#include "classifier.h"\n'
    printed = bytes(AVR.results(folder, driver + '#include "rover.ino"\n', cpp=True)).decode()
    assert printed == first.labels[reference_answers(first, [[2000, 3000]])[0][0]] + "unknown"

    rows = fixed_rows(first, 20, strays=0)
    driver = (
        "".join(f'#include "{path.name}"\n' for path in folder.glob("*.h"))
        + f"""
        static const int32_t rows[] = {{{", ".join(str(x) for row in rows for x in row)}}};
        static void run(void) {{
            for (const int32_t *row = rows; row < rows + 40; row += CLASSIFIER_9_B_SENSORS) {{
                emit(classifier_floor_classify_fixed(row));
                emit(classifier_classify_fixed(row));
                emit(classifier_9_b_classify_fixed(row));
            }}
        }}"""
    )
    answers = LAPTOP.results(folder, driver)
    for k, model in enumerate([first, *others.values()]):
        assert answers[k::3] == [answer for answer, _ in reference_answers(model, rows)]


def test_the_manuals_example_compiles(tmp_path):
    for name in ("floor", "arm"):
        (tmp_path / f"classifier_{name}.h").write_text(c_header(made_up_model(), name).source)
    manual = (ROOT / "docs" / "arduino.md").read_text("utf-8")
    (tmp_path / "main.c").write_text(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    AVR.build(tmp_path, *WARNINGS, "-c", "main.c")
