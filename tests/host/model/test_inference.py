import os
import subprocess
import sys

import numpy as np
import pytest

from helihubot.errors import DataError
from helihubot.model.features import encode, window_features
from tests.models import as_floats, fixed_rows, made_up_model, reference_answers


@pytest.mark.parametrize("window", [None, (6, 4)])
def test_compiled_and_threaded_answers_equal_the_reference(window):
    model = made_up_model(5, 4, units=9, window=window, wild=True, min_margin=0.3)
    rows = fixed_rows(model, 400)
    values = np.tile(as_floats(model, rows), (300, 1))
    answers = model.answers(values, np.arange(len(values)) // 400, scores=True)
    classes, scores = zip(*reference_answers(model, rows), strict=True)
    assert (answers.classes == np.tile(classes, 300)).all()
    assert (answers.scores == np.tile(scores, (300, 1))).all()


def test_a_stream_keeps_its_window_between_batches():
    model = made_up_model(2, 3, window=(5, 2))
    rows = fixed_rows(model, 30)
    stream = model.stream()
    got = [int(stream.answers([row]).classes[0]) for row in as_floats(model, rows)]
    assert got == [index for index, _ in reference_answers(model, rows)]


def test_training_windows_stay_within_takes():
    model = made_up_model(1, 2, window=(3, 2))
    values = np.array([[1.0], [4], [2], [2], [5], [7], [7], [7]])
    takes = np.array([0, 0, 0, 0, 1, 1, 1, 1], np.int32)
    features, ends = window_features(
        encode(values, model.sensors), takes, model.sensors, model.window
    )
    assert ends.tolist() == [2, 6]
    assert features[0].tolist() == [7000 - 3, 1000 - 1, 4000 - 1, 1333 + 1667 + 333, 3000 + 2000]


def test_labels_keep_their_type_beside_unknown():
    model = made_up_model(1, 2, labels=[-1, 1])
    assert model.predict([[1], [9]]).dtype.kind == "i"
    assert model.predict([[1], [np.nan]]).tolist() == [model.predict([[1]])[0], "unknown"]
    assert len(model.predict([])) == 0


def test_data_frames_are_matched_by_name():
    import pandas as pd

    model = made_up_model(2, 3)
    values = np.array(as_floats(model, fixed_rows(model, 20)))
    frame = pd.DataFrame({"label": "x", "S1": values[:, 1], "s0": values[:, 0]})
    assert (model.predict(frame) == model.predict(values)).all()
    with pytest.raises(DataError, match=r"takes 2 sensors \(s0, s1\)"):
        model.predict(pd.DataFrame(values, columns=["a", "b"]))


@pytest.mark.parametrize("readings", [[1, 2], [[1, 2, 3]], [["a", "b"]], [[1, 2], [1]]])
def test_readings_of_another_shape_are_refused(readings):
    with pytest.raises(DataError, match="rows of 2"):
        made_up_model(2, 3).predict(readings)


def test_compiling_is_announced_once_for_all_functions_and_commands(tmp_path):
    calls = (
        "encode(np.ones((1, 1)), sensors)",
        "pool_features(np.ones((1, 1, 9), int), sensors, pattern)",
    )
    code = """if True:
        import numpy as np
        from helihubot.model.features import encode
        from helihubot.model.parameters import Input, Sensor
        from helihubot.model.features import pool_features
        sensors = [Sensor("a", 0, 0, 9, 0, 9)]
        pattern = [Input(0, "pattern", taps=(0, 1, 2), step=1)]
        """
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "stderr": subprocess.STDOUT}
    said = [subprocess.check_output([sys.executable, "-c", code + x], **options) for x in calls]
    assert [text.count(b"Compiling") for text in said] == [1, 0]
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
