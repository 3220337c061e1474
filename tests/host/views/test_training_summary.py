import re
from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len
from sklearn.metrics import accuracy_score, confusion_matrix, recall_score

from helihubot.learn.tasks.classification import Classification
from helihubot.learn.validation.results import (
    AddedTakes,
    Candidate,
    Curve,
    Finding,
    MarginTrade,
    RecallTrade,
)
from helihubot.learn.validation.scores import Evaluation
from helihubot.sections import percent, print_sections
from tests.host.views.test_model_summary import wall_follower
from tests.models import made_up_model


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def guesses(classes):
    """True classes, and answers in which `classes` stands for unknown."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=900)
    return truth, np.where(rng.random(900) < 0.8, truth, rng.integers(classes + 1, size=900))


def scores_of(labels, **fields):
    matrix = confusion_matrix(*guesses(len(labels)), labels=range(len(labels) + 1))
    return Evaluation(tuple(labels), matrix[:-1], **fields)


def training_of(model, **fields):
    chosen = Candidate("averaged", 3.0, len(model.units))
    training = Classification(
        noun="row",
        model=model,
        rows=1234,
        chosen=chosen,
        candidates=(chosen, Candidate("adaline", 0, 0)),
        curve=Curve("mistakes", (9, 4)),
        held_out=scores_of(model.label_texts),
        holdout="Held out whole takes.",
        margins=(MarginTrade(0, 0.9, 0.1, 0), MarginTrade(0.2, 0.85, 0.04, 0.11)),
    )
    return replace(training, **fields)


def print_training(training, details=False):
    print_sections(training.sections(details))


def print_evaluation(scores):
    print_sections(scores.sections())


def words(capsys):
    return " ".join(capsys.readouterr().out.split())


def test_the_figures_are_scikit_learns(capsys):
    labels = ["go", "left", "right"]
    truth, answers = guesses(3)
    print_evaluation(scores_of(labels, out_of_range=5))
    text = words(capsys)
    counts = np.bincount(truth)
    assert f"{accuracy_score(truth, answers):.1%} of 900 rows" in text
    assert f"class, {labels[counts.argmax()]}, gets {counts.max() / 900:.1%}" in text
    assert f"5 out of range or missing, {np.sum(answers == 3) - 5} too close" in text
    assert "go left right unknown Recall" in text
    recalls = recall_score(truth, answers, labels=range(3), average=None)
    for label, row, recall in zip(labels, confusion_matrix(truth, answers), recalls, strict=False):
        assert " ".join([label, *map(str, row), f"{recall:.1%}"]) in text


def test_many_classes_show_recall_and_the_worst_mix_up(capsys):
    labels = [f"gesture{k}" for k in range(32)]
    truth, answers = guesses(32)
    print_evaluation(scores_of(labels))
    text = words(capsys)
    for k, label in enumerate(labels):
        given = answers[truth == k]
        wrong = np.bincount(given[given != k], minlength=33)
        worst = f"{[*labels, 'unknown'][wrong.argmax()]} ({wrong.max()})" if wrong.any() else "-"
        assert f"{label} {len(given)} {np.mean(given == k):.1%} {worst}" in text


def test_a_class_without_rows_has_no_recall(capsys):
    print_evaluation(Evaluation(("a", "b"), np.array([[3, 1, 0], [0, 0, 0]]), noun="window"))
    text = words(capsys)
    assert "75.0% of 4 windows" in text
    assert text.endswith("a 3 1 75.0% b 0 0 -")


def test_nearly_all_is_not_rounded_to_all():
    shares = (0, 0.0001, 0.5, 0.9999, 1)
    assert list(map(percent, shares)) == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]


def test_training_says_what_was_chosen_held_out_and_found(capsys):
    command = "helihubot train " + "long/" * 30 + "log.csv -o m.json --window 40"
    finding = Finding("window", "A window would help.", command=command)
    model = made_up_model(2, 3, units=4)
    print_training(training_of(model, findings=(finding,), min_margin=0.2))
    output = capsys.readouterr().out
    text = " ".join(output.split())
    assert "with the averaged perceptron (margin 3)" in text
    assert "2 of 2 sensors and 4 step units" in text
    assert f"s1 0.001 to {model.sensors[1].high / 1000:.3f}" in text
    assert "Held out whole takes. The saved model was then refitted on all 1,234 rows." in text
    assert "0 90.0% 10.0% 0.0% 0.2 (in force) 85.0% 4.0% 11.0%" in text
    assert output.endswith(f"  A window would help.\n    {command}\n")


def test_without_held_out_rows_no_accuracy_is_claimed(capsys):
    print_training(training_of(made_up_model(), held_out=None, margins=(), candidates=()))
    text = words(capsys)
    assert "accuracy is not known" in text
    assert "%" not in text
    assert "Cross-validation" not in text


@pytest.mark.parametrize("classes", [2, 6, 12, 32])
def test_the_summary_stays_short_and_within_80_columns(capsys, classes):
    labels = [f"Slight-Right-Turn-{k}" for k in range(classes)]
    print_training(training_of(made_up_model(256, classes, labels=labels)))
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 30


def test_tables_of_settings_come_when_asked_for(capsys):
    trades = (RecallTrade("c0", None, True, 0.5, 0.1, 0.8),)
    training = training_of(made_up_model(9, 7), recall_trades=trades)
    tables = ("Close calls", "Misses and false alarms", "Answered →", "s8 0.001 to")
    print_training(training)
    brief = words(capsys)
    print_training(training, details=True)
    full = words(capsys)
    assert [(x in brief, x in full) for x in tables] == [(False, True)] * 4
    recalls = training.held_out.recalls
    assert f"Most mistaken for {min(recalls, key=recalls.get)} " in brief
    print_training(replace(training, recall_trades=(replace(trades[0], share=0.9),)))
    assert "0.9 (in force)" in words(capsys)


def test_labels_stay_text_and_columns_stay_aligned(capsys):
    print_evaluation(scores_of(["[red]左折[/]", "a\nb\x1b[2J", "tür\u202e"]))
    output = capsys.readouterr().out
    assert not re.search("[\x1b\u202e]", output)
    table = output.splitlines()[-4:]
    assert [line.split()[0] for line in table[1:]] == ["[red]左折[/]", r"a\nb\x1b[2J", r"tür\u202e"]
    assert len(set(map(cell_len, table))) == 1


def test_the_order_of_sensors_and_the_unused_ones_are_named(capsys):
    print_training(training_of(wall_follower()))
    text = words(capsys)
    assert "in this order: front, rear, left." in text
    assert "Not used, though each keeps its place: rear." in text


@pytest.mark.parametrize(("after", "verdict"), [(0.98, "has learned from"), (0.1, "even after")])
def test_added_takes_show_before_and_after(capsys, after, verdict):
    print_training(training_of(made_up_model(), added_takes=AddedTakes(10, 10, 0.02, after, 0.996)))
    text = words(capsys)
    assert verdict in text
    assert "The earlier takes 99.6% Take 10, before learning it 2.0%" in text
    assert f"after learning the rest {after:.1%}" in text
