"""`train --events` with default options, scored against where the gestures truly are."""

import sys

import numpy as np
import pandas as pd

import helihubot
from helihubot.data.reading import read_table
from helihubot.learn.arrays import runs_of
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from helihubot.learn.validation.evaluation import evaluate
from tests.benchmarks.accuracy import at_least, at_most
from tests.benchmarks.motion import peer, table_of
from tests.benchmarks.people import FOLDER as PEOPLE
from tests.benchmarks.people import readings
from tests.benchmarks.table import print_table
from tests.emulator.boards import CortexM0
from tests.emulator.window_costs import measure
from tests.gestures import AT_REST, RATE_HZ, UNTAUGHT, answers_by_gesture, joined, made_up
from tests.support import DATA

# Gestures that rest inside or vary much in length, and speech. The defaults were adjusted to these.
HARDER = ("GunPoint", "PickupGestureWiimoteZ", "JapaneseVowels")
UNTOUCHED = ("BasicMotions",)  # Bursts of activity. Nothing may be tuned on them.
USUAL, QUICK = (60, 120), (40, 40)  # Readings between gestures, which are taken to be at 100 Hz.
NOISE = 0.02  # Of the readings' standard deviation.


def share(model, stream, wanted=None):
    """The percentage of gestures that got one answer, and the right one."""
    said, _ = answers_by_gesture(model.predict(stream.values, stream.takes), stream)
    pairs = zip(said, stream.truth, strict=True)
    return 100 * np.mean([answers == [wanted or label] for answers, (*_, label) in pairs])


def events_at_rest(model, level, noise):
    """In ten minutes, in which the sensors also sway slowly."""
    random, seconds = np.random.default_rng(0), np.arange(600 * RATE_HZ)[:, None] / RATE_HZ
    sway = 5 * noise * np.sin(seconds * random.uniform(0.1, 0.5, len(level)))
    rows = level + sway + random.normal(0, noise, sway.shape)
    return int(np.count_nonzero(model.predict(rows.round(3)) != "wait"))


def takes_of(table):
    starts, _ = runs_of(table.takes, table.takes)
    return np.split(table.values, starts[1:]), [table.classes[k] for k in table.targets[starts]]


def swipes():
    """The test file's gestures are cut out by their known level of rest, and joined anew."""
    training, test = (read_table([DATA / f"made_up/swipes_{x}.csv"]) for x in ("train", "test"))
    model = train_table(training, Options(events=True)).model
    away = np.flatnonzero(np.abs(test.values - AT_REST).max(axis=1) > 0.1)
    spans = np.split(away, np.flatnonzero(np.diff(away) > 20) + 1)
    takes = [np.vstack([AT_REST, test.values[x[0] : x[-1] + 1], AT_REST]) for x in spans]
    labels = [test.classes[test.targets[x[0]]] for x in spans]
    as_recorded = joined(takes, labels)._replace(
        values=test.values,
        takes=test.takes,
        truth=[(x[0], x[-1], label) for x, label in zip(spans, labels, strict=True)],
    )
    quick = joined(takes, labels, (38, 38), per_take=999, shuffled=True)
    others = joined(*made_up(UNTAUGHT, 25), shuffled=True)
    return [
        at_least(f"Made-up swipes, {len(takes)} as recorded", share(model, as_recorded), 95),
        at_least("The same, 0.4 s apart", share(model, quick), 95),
        at_least("Made-up other movements refused once", share(model, others, "unknown"), 90),
        at_most("Events in ten minutes at rest", events_at_rest(model, AT_REST, 0.01), 0),
    ]


def strange(takes, count=15):
    """Made-up waving, shaking, rattling and slow heaving, as long and large as the gestures."""
    random, values = np.random.default_rng(1), np.vstack(takes)
    t = np.linspace(0, 1, int(np.median(list(map(len, takes)))))[:, None]
    width, middle = values.shape[1], np.median(values, axis=0)
    shapes = [
        shape
        for _ in range(count)
        for shape in (
            np.sin(2 * np.pi * t * random.integers(5, 8, width)),
            np.sin(2 * np.pi * t * random.integers(9, 14, width)),
            random.normal(0, 0.75, (len(t), width)),
            np.sin(np.pi * t) ** 0.5 * random.choice([-1.5, 1.5], width),
        )
    ]
    return [middle + 2 * values.std(axis=0) * shape for shape in shapes], ["other"] * len(shapes)


def real(name, training, test):
    """A row of figures, and the targets. Each is a pair of takes and their labels."""
    noise = NOISE * np.vstack(training[0]).std()
    size = max(map(len, [*training[0], *test[0]]))
    windowed = train_table(table_of(*training), Options(window=size)).model
    cut = 100 * evaluate(windowed, table_of(*test)).accuracy
    streams = [joined(*test, x, noise, per_take=999, shuffled=True, seed=1) for x in (USUAL, QUICK)]
    others = joined(*strange(training[0]), USUAL, noise, shuffled=True)
    rows, targets = [], []
    for how, table in (
        ("with pauses", joined(*training, USUAL, noise).table()),
        ("cut", table_of(*training)),
    ):
        model = train_table(table, Options(events=True)).model
        usual, quick = (share(model, stream) for stream in streams)
        refused, at_rest = (
            share(model, others, "unknown"),
            events_at_rest(model, test[0][0][0], noise),
        )
        figures = (f"{x:.1f}" for x in (cut, usual, quick, refused))
        rows.append([f"{name}, taught {how}", *figures, at_rest])
        targets.append(at_least(f"{rows[-1][0]}, against cut less 3", min(usual, quick), cut - 3))
        targets.append(at_least(f"{rows[-1][0]}, others refused", refused, 90))
    return rows, targets


def compare(title, sets):
    results = [real(name, *pair) for name, pair in sets.items()]
    header = ["Data", "Cut, by window", "With pauses", "0.4 s apart", "Others refused", "At rest"]
    print_table(f"Events, percent: {title}", header, [x for rows, _ in results for x in rows])
    return [x for _, targets in results for x in targets]


def public_sets(names=("pebble", "uwave")):
    def pair(name):
        return [takes_of(read_table([DATA / f"motion/{name}/{x}.csv"])) for x in ("train", "test")]

    return compare("sets that the defaults were tuned on", {name: pair(name) for name in names})


def other_people():
    """Real pauses, other people's gestures, and real movement that is no gesture."""
    figures = {}
    for spec in pd.read_csv(PEOPLE / "sets.csv").query("centred == 1").itertuples():
        taught, everyday, test, idle = (
            pd.read_csv(PEOPLE / spec.name / f"{name}.csv")
            for name in ("train", "other_train", "test", "other")
        )
        marks = pd.read_csv(PEOPLE / spec.name / "gestures.txt").query("file == 'test'")
        everyday["take"] += taught["take"].max()
        figures[spec.name], patience = [], round(2 * spec.rate)
        for rows in (pd.concat([taught, everyday]), taught):
            model = helihubot.train(
                readings(rows),
                rows.label,
                takes=rows["take"],
                persons=rows.person,
                rate_hz=spec.rate,
                events=True,
            )
            said, stray = (dict(events_by_take(model, x, patience)) for x in (test, idle))
            right = [x for k, own in marks.groupby("take") for x in named(said[k], own, patience)]
            minutes = len(idle) / spec.rate / 60
            figures[spec.name] += 100 * np.mean(right), sum(map(len, stray.values())) / minutes
    figures["Mean"] = mean = np.mean(list(figures.values()), axis=0)
    header = ["Data", "Right", "False a minute", "Right, with no other", "False a minute"]
    rows = [[name, *(f"{x:.1f}" for x in row)] for name, row in figures.items()]
    print_table("Other people's gestures", header, rows)
    return [
        at_least("Other people", mean[0], 85),
        at_most("False events a minute", mean[1], 0.7),
        at_least("Other people, with no other", mean[2], 80),
        at_most("False events a minute, with no other", mean[3], 1.5),
    ]


def events_by_take(model, frame, patience):
    """The labels by their row, with the sensors still for a while after each take."""
    for take, rows in frame.groupby("take"):
        values = np.pad(readings(rows).to_numpy(float), ((0, patience), (0, 0)), "edge")
        answers = pd.Series(model.predict(values))
        yield take, answers[~answers.isin(["wait", "unknown"])]


def named(events, marks, patience):
    """For each gesture, whether its label alone came between its middle and the next one's."""
    middles = ((marks["first"] + marks.end) // 2).tolist() if len(marks) > 1 else [0]
    ends = np.minimum(marks.end + patience, [*middles[1:], np.inf])
    for start, end, label in zip(middles, ends, marks.label, strict=True):
        yield events[(start <= events.index) & (events.index < end)].tolist() == [label]


def on_the_board():
    """The largest of these models, on the emulated Cortex-M0 with the heap locked."""
    takes = takes_of(read_table([DATA / "motion/uwave/train.csv"]))
    stream = joined(*takes, QUICK, NOISE)
    model = train_table(stream.table(), Options(events=True)).model
    with CortexM0(count_instructions=True) as board:
        cost = measure(board, model, stream.values[:170].tolist())
    return [
        at_most("uwave: instructions for an ordinary reading", cost.ordinary, 8_000),
        at_most("uwave: instructions for the worst", cost.worst, 200_000),
        at_most("uwave: heap, KB", cost.heap_bytes / 1024, 80),
    ]


def archive_sets(title, names):
    sets = {
        name: [(list(map(np.array, takes)), list(map(str, labels))) for takes, labels in pair]
        for name, pair in peer("sets", *names).items()
    }
    return compare(title, sets)


if __name__ == "__main__":
    if not DATA.exists():
        print("Skipping the public sets: set HELIHUBOT_DATA to their folder.", file=sys.stderr)
    targets = swipes() + other_people() + public_sets() + on_the_board() if DATA.exists() else []
    targets += archive_sets("harder sets, also tuned on", HARDER)
    targets += archive_sets("sets that nothing was tuned on", UNTOUCHED)
    print_table("Events targets", ["What", "Ours", "Target", ""], targets)
