import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helihubot.learn.arrays import as_table
from helihubot.learn.inputs.examples import examples_of
from helihubot.learn.options import Options
from helihubot.learn.training import train_and_score
from helihubot.learn.validation.cross_validation import CrossValidation
from helihubot.learn.validation.duplicates import copied_rows
from tests.host.learn.samples import blobs, corridor, drift, findings, vibration


def validation_of(X, y, takes=None, **options):
    table, labels = as_table(X, y, takes, None)
    settings = Options(**options)
    return CrossValidation(examples_of(table, settings), labels, settings, lambda stage: None)


def test_noise_is_called_guessing():
    training = train_and_score(*blobs(200, 2, 30, distance=0))
    assert training.held_out.accuracy < 0.6
    assert not training.model.units
    assert "guessing" in findings(training)


def test_near_copies_do_not_flatter():
    training = train_and_score(*drift(), units=32)
    assert training.held_out.accuracy < 0.65  # Shuffled folds would give over 0.9.
    assert "guessing" in findings(training)


def test_a_log_pasted_twice_does_not_flatter():
    X, y = blobs(150, 2, 10, distance=0)
    training = train_and_score(np.vstack([X, X]), np.r_[y, y], units=64)
    assert training.held_out.accuracy < 0.6
    assert "repeats of earlier ones: 150 of the rows" in training.notes[0]


def test_the_accuracy_holds_on_fresh_rows():
    X, y = blobs(21_000, distance=2)
    training = train_and_score(X[:1000], y[:1000])
    fresh = np.mean(training.model.predict(X[1000:]) == y[1000:])
    assert training.held_out.accuracy == pytest.approx(fresh, abs=0.025)
    assert not training.findings


def test_held_out_labels_reach_neither_choice_nor_fit():
    X, y = corridor(300)
    first = validation_of(X, y)
    other = validation_of(X, y)
    held = other.folds.held_out(2)
    other.examples.targets[held] = np.roll(other.examples.targets[held], 7)
    assert first.fit_without(2) == other.fit_without(2)
    assert first.fit_without(1) != other.fit_without(1)


def test_a_held_out_reading_far_out_of_range_counts_as_unknown():
    X, y = blobs(classes=2, sensors=2)
    X[100] = 40
    held_out = train_and_score(X, y, units=0).held_out
    assert held_out.out_of_range == held_out.unknown == 1


def test_stretches_are_contiguous_within_each_class():
    X, y = blobs(500)
    cv = validation_of(X, y)
    assert cv.folds.count == 5
    for label in range(3):
        parts = [held[y[held] == label] for held in map(cv.folds.held_out, range(5))]
        assert np.array_equal(np.concatenate(parts), np.flatnonzero(y == label))
        assert min(map(len, parts)) > 28


@pytest.mark.parametrize("takes_per_class", [2, 3, 7])
@pytest.mark.parametrize("mixed", [False, True])
def test_takes_are_held_out_whole(takes_per_class, mixed):
    X, y = blobs(3 * 30 * takes_per_class)
    takes = np.arange(len(y)) // (90 if mixed else 30)
    cv = validation_of(X, y if mixed else takes % 3, takes)
    assert cv.folds.whole_takes
    assert cv.folds.count == min(5, takes_per_class)
    for fold in range(cv.folds.count):
        held, seen = cv.folds.held_out(fold), cv.folds.training(fold)
        assert not set(takes[held]) & set(takes[seen])
        assert len(set(cv.examples.targets[held])) == 3


@given(st.integers(2, 30), st.integers(1, 40), st.integers(1, 3))
def test_windows_that_overlap_never_fall_on_both_sides(window, hop, runs):
    X, y = vibration(runs=2 * runs, run=450)
    cv = validation_of(X, y, window=window, hop=hop)

    def covered(chosen):
        return {end - back for end in cv.examples.ends[chosen] for back in range(window)}

    assert cv.folds.count > 1
    for fold in range(cv.folds.count):
        held = cv.folds.held_out(fold)
        assert not covered(held) & covered(cv.folds.training(fold))
        assert cv.examples.rows_of(held).tolist() == sorted(covered(held))


def test_copies_are_found_and_chance_repeats_are_not():
    random = np.random.default_rng(0)
    fixed = random.integers(-500, 500, (1000, 3), np.int32)
    fixed[700:720] = fixed[100:120]
    fixed[300:340] = fixed[300]  # At rest.
    assert np.flatnonzero(copied_rows(fixed)).tolist() == list(range(700, 720))
    switches = random.integers(0, 2, (5000, 2), np.int32)
    assert not copied_rows(switches).any()
    coarse_walk = random.choice([-1, 1], (5000, 1)).cumsum(axis=0).astype(np.int32)
    assert copied_rows(coarse_walk).mean() < 0.1


@pytest.mark.parametrize("rows", [2, 6, 12, 30])
def test_little_data_is_called_too_small(rows):
    X, y = blobs(rows, 2)
    training = train_and_score(X, y)
    assert "too_small" in findings(training)
    assert (training.held_out is None) == (rows < 10)
    assert (training.model.predict(X) == y).all()


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=2, max_size=25))
def test_any_small_table_trains(rows):
    table = np.array([(0, 0, 0, 0), (0, 0, 1, 0), *rows])
    training = train_and_score(table[:, :2], table[:, 2], takes=table[:, 3], units=2)
    assert "too_small" in findings(training)


def people(count):
    """Three takes of two classes from each. Everyone has their own way to show the class."""
    takes = np.arange(6 * count).repeat(30)
    persons, y, random = takes // 6, takes % 2, np.random.default_rng(0)
    X = random.normal(size=(len(y), count))
    X[np.arange(len(y)), persons] += 8 * y - 4
    return X, y, takes, persons


def test_people_are_held_out_whole():
    X, y, takes, persons = people(4)
    by_take = train_and_score(X, y, takes=takes, units=0)
    by_person = train_and_score(X, y, takes=takes, persons=persons, units=0)
    assert by_person.held_out.accuracy < 0.7 < by_take.held_out.accuracy
    assert "whole people, in 4 folds" in by_person.holdout
    assert "one_person" not in findings(by_person)


def test_a_figure_from_one_person_is_called_that():
    X, y, takes, _ = people(1)
    training = train_and_score(X, y, takes=takes, persons=["Ada"] * len(y), units=0)
    assert training.figure_name == "Held-out accuracy for one person"
    assert "whole takes" in training.holdout


def test_a_class_of_one_person_is_held_out_by_takes_and_named():
    X, y, takes, persons = people(3)
    y = np.where((persons == 2) & (y == 1), 2, y)
    training = train_and_score(X, y, takes=takes, persons=persons, units=0)
    assert findings(training)["one_person"].message.startswith("2 has nearly all")
    assert training.held_out.recalls["2"] > 0
