"""Learning gestures from takes with pauses, judged by where the made-up gestures truly are."""

import json
from dataclasses import replace

import numpy as np
import pytest

import helihubot
from helihubot.errors import DataError, ModelError
from helihubot.learn.events.scoring import evaluate_events
from helihubot.learn.training import train_and_score
from tests.gestures import AT_REST, TAUGHT, answers_by_gesture, joined, made_up
from tests.host.data.test_record_command import recorder_on_socket
from tests.support import cli


def fresh(names=TAUGHT, count=10, **options):
    return joined(*made_up(names, count, seed=1), **{"shuffled": True, "seed": 1} | options)


def share_right(model, stream):
    said, before = answers_by_gesture(model.predict(stream.values, stream.takes), stream)
    assert not before
    return np.mean([x == [label] for x, (*_, label) in zip(said, stream.truth, strict=True)])


def train(stream, **options):
    return helihubot.train(*stream[:2], takes=stream.takes, rate_hz=100, events=True, **options)


def at_rest(count, level=AT_REST, noise=0.01):
    return (level + np.random.default_rng(0).normal(0, noise, (count, 3))).round(3)


def save(stream, path):
    rows = zip(stream.takes, stream.values.tolist(), stream.labels, strict=True)
    lines = (
        f"{10 * n},{take},{x},{y},{z},{label}" for n, (take, (x, y, z), label) in enumerate(rows)
    )
    path.write_text("\n".join(["time_ms,take,ax,ay,az,label", *lines]))
    return path


def test_the_movements_of_each_take_are_counted(training):
    assert [x.movements for x in training.movements] == [5] * 12
    assert training.held_out.rows == 60 and training.held_out.accuracy >= 0.95


@pytest.mark.parametrize("pauses", [(40, 40), (60, 200)])
def test_each_gesture_is_named_once(wand, pauses):
    assert share_right(wand, fresh(pauses=pauses, per_take=99)) >= 0.95


def test_the_answer_comes_soon_after_the_end(wand):
    stream = fresh(per_take=99)
    rows = np.flatnonzero(wand.predict(stream.values) != "wait")
    assert set(rows - [end for _, end, _ in stream.truth]) <= set(range(15, 35))


def test_an_untaught_movement_is_unknown_once(wand):
    stream = fresh(["wave", "lift", "shake"])
    said, _ = answers_by_gesture(wand.predict(stream.values, stream.takes), stream)
    assert all(len(x) == 1 for x in said) and said.count(["unknown"]) >= 25


def everyday(seed):
    """Half a minute without a pause. Its swings along x are those of left and right, but slower."""
    takes, _ = made_up(["left", "right", "wave", "lift"], 8, seed)
    random = np.random.default_rng(seed)
    slow = [x.repeat(1 + (k < 16), axis=0) for k, x in enumerate(takes)]
    values = np.vstack([slow[k] for k in random.permutation(len(slow))])
    return (values + random.normal(0, 0.01, values.shape)).round(3)


def test_everyday_movement_is_learned_as_no_gesture(lesson, training):
    assert "cannot be known" in training.held_out.sentence()
    assert training.held_out.false_a_minute is None
    X = np.vstack([lesson.values, other := everyday(0)])
    y, takes = np.r_[lesson.labels, ["junk"] * len(other)], np.r_[lesson.takes, [99] * len(other)]
    taught = train_and_score(X, y, takes=takes, rate_hz=100, events=True, other="junk")
    assert taught.held_out.everyday == len(other) and "a minute" in taught.held_out.sentence()
    assert len(taught.movements) == 12 and share_right(taught.model, fresh()) >= 0.95
    pieces = everyday(1)
    assert "junk" not in (said := taught.model.predict(pieces, np.arange(len(pieces)) // 150))
    untold = training.model.predict(pieces, np.arange(len(pieces)) // 150)
    assert 2 * np.isin(said, list(TAUGHT)).sum() <= np.isin(untold, list(TAUGHT)).sum()
    assert np.sum(said == "unknown") >= 15
    with pytest.raises(DataError, match="--other names 'idle'"):
        train(lesson, other="idle")


def test_spikes_in_every_movement_do_not_stop_training(lesson):
    values = lesson.values.copy()
    values[[first + 9 for first, *_ in lesson.truth], 1] = 327.67
    with pytest.warns(UserWarning, match="327.67"):
        model = train(lesson._replace(values=values))
    assert (
        share_right(model, fresh()) >= 0.95
        and model.sensors[1].reading(model.sensors[1].high) < 327
    )


def test_so_is_one_that_goes_on_and_on(wand):
    waving = AT_REST + np.sin(np.arange(900)[:, None] / 9) * [1, 0, 0] + at_rest(900, 0)
    answers = wand.predict(np.vstack([at_rest(50), waving, at_rest(60, waving[-1])]))
    assert answers[answers != "wait"].tolist() == ["unknown"]


@pytest.mark.parametrize("level", [AT_REST, [0.7, 0, -0.7]], ids=["as taught", "turned over"])
def test_a_still_arm_is_neither_an_event_nor_frozen(wand, level):
    assert set(wand.predict(at_rest(60_000, level, noise=0.015))) == {"wait"}


def test_a_dead_sensor_is_unknown(wand):
    rows = at_rest(600)
    rows[100:, 1] = 0
    assert set(wand.predict(rows)[400:]) == {"unknown"}
    for fault in (np.nan, 1000):
        stream = fresh(["left"], 2, per_take=2)
        stream.values[stream.truth[0][0] + np.arange(10, 13), 0] = fault
        said, _ = answers_by_gesture(wand.predict(stream.values), stream)
        assert set(said[0]) == {"unknown"} and said[1] == ["left"]


def test_a_sensor_that_stood_still_in_the_pauses_may_do_so():
    model = train(joined(*made_up(TAUGHT, 10), noise=0))
    assert set(model.predict(at_rest(2000, noise=0))) == {"wait"}
    assert share_right(model, fresh(noise=0)) >= 0.9


def test_takes_that_are_cut_already():
    cut = joined(*made_up(TAUGHT, 15), pauses=(0, 0), per_take=1)
    model = train(cut)
    assert share_right(model, fresh(pauses=(40, 80))) >= 0.95
    said = model.predict(cut.values, cut.takes) == cut.labels
    assert said.sum() == evaluate_events(model, cut.table()).right >= 57


@pytest.mark.parametrize(("noise", "answer"), [(0.01, "unknown"), (0, "wait")])
def test_cut_takes_show_whether_a_still_sensor_is_frozen(noise, answer):
    model = train(joined(*made_up(TAUGHT, 15), pauses=(4, 4), noise=noise, per_take=1))
    rows = at_rest(600)
    rows[:, 1] = 0
    assert set(model.predict(rows)[400:]) == {answer}


def test_takes_cut_in_motion_teach_a_model_that_bears_noise_at_rest():
    random = np.random.default_rng(0)
    ends, labels = random.normal(size=(6, 2, 12)), np.repeat(list("abcdef"), 30)
    takes = [
        np.linspace(*x + random.normal(0, 0.5, x.shape), random.integers(10, 26))
        for x in ends.repeat(30, axis=0)
    ]
    model = train(joined(takes[::2], labels[::2], pauses=(0, 0), noise=0, per_take=1))
    assert share_right(model, joined(takes[1::2], labels[1::2], per_take=1)) >= 0.9


def test_a_gesture_may_rest_inside():
    takes, labels = made_up(["left", "right"], 20)
    twice = [np.vstack([x[::2], np.tile(AT_REST, (35, 1)), x[::2]]) for x in takes]
    stream = joined(twice, labels, pauses=(70, 160))
    assert share_right(train(stream), stream) >= 0.95


def test_a_class_with_few_movements_is_rest(lesson):
    labels = np.full(len(lesson.labels), "idle", object)
    for first, end, label in lesson.truth:
        labels[first:end] = label
    for first, end, _ in lesson.truth[::20]:  # Some strays.
        labels[first:end] = "idle"
    model = train(lesson._replace(labels=labels))
    assert model.labels == (*sorted(TAUGHT), "other") and share_right(model, fresh()) >= 0.95


def test_data_without_gestures_is_refused(lesson):
    with pytest.raises(DataError, match=r"no repeated movement.*--window"):
        helihubot.train(at_rest(2000), np.repeat(["a", "b"], 1000), events=True)
    with pytest.raises(DataError, match="--hop has no use"):
        train(lesson, hop=5)


@pytest.mark.parametrize(
    "change", [{"lag": 0}, {"thresholds": (1, 0, 1)}, {"thresholds": (1,)}, {"weakest": 2**30}]
)
def test_the_proof_covers_the_detector(wand, change):
    with pytest.raises(ModelError, match="movements"):
        replace(wand, events=replace(wand.events, **change))


def test_scores_tell_confused_missed_and_false_events(wand):
    stream = fresh(["left", "right", "wave"], 5, shuffled=False)
    labels = np.where(stream.labels == "right", "circle", stream.labels)
    scores = evaluate_events(wand, stream._replace(labels=labels).table())
    assert (scores.right, scores.confused, scores.false, scores.untaught_refused) == (5, 5, 0, 5)

    idle = stream._replace(labels=np.full(len(labels), "idle"))
    scores = evaluate_events(wand, idle.table())
    assert scores.false_a_minute == pytest.approx(10 / (len(labels) / 6000))

    deaf = replace(wand, events=replace(wand.events, quiet=200))
    assert sum(evaluate_events(deaf, stream.table()).missed) == 8  # The last of a take is heard.


def test_the_commands(lesson, tmp_path):
    data, model = save(lesson, tmp_path / "takes.csv"), tmp_path / "model.json"
    printed = cli("train", data, "--events", "-o", model, "--report", tmp_path / "r.html").stdout
    assert "15 (5 in take 1, 5 in take 2, 5 in take 3)" in printed and "Missed: 0" in printed
    test = save(stream := fresh(shuffled=False), tmp_path / "test.csv")
    events = json.loads(cli("evaluate", model, test, "--json").stdout)["events"]
    assert events["movements"] == 40 and events["right"] >= 38 and events["false"] == 0
    answers = cli("predict", model, test).stdout.split()
    assert answers == helihubot.load(model).predict(stream.values, stream.takes).tolist()
    still = stream._replace(values=at_rest(len(stream.values)))
    assert "holds no movement" in cli("evaluate", model, save(still, test)).stdout


def test_record_counts_the_movements(tmp_path):
    rows = fresh(["left"], 3).values.tolist()
    with recorder_on_socket(tmp_path / "t.csv", "--rows", str(len(rows))) as (process, board):
        board.sendall(b"\n" + "".join(f"{x},{y},{z}\n" for x, y, z in rows).encode())
        assert "It has 3 movements between pauses." in process.communicate(timeout=20)[1]
