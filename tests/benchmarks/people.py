"""Windows of other people and runs, also with the sensor turned, beside aeon's MiniRocket."""

import time

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from helihubot.learn.training import train_and_score
from helihubot.model.stages.order import model_cost
from tests.benchmarks.accuracy import at_least, at_most
from tests.benchmarks.motion import peer
from tests.benchmarks.table import print_table
from tests.support import DATA

FOLDER = DATA / "people"
DEGREES = 30
HEADER = ["Data", "Printed", "Ours", "MiniRocket", "Turned", "MiniRocket", "Seconds", "Heap, KB"]


def readings(frame):
    return frame.drop(columns=["take", "person", "time_ms", "label"])


def gesture_rows(frame, marks, size):
    """For each marked gesture, the rows of a window around it. A take's ends are held."""
    for mark in marks.itertuples():
        own = np.flatnonzero(frame["take"] == mark.take)
        middle = (mark.first + mark.end) // 2
        if mark.end - mark.first > 1.5 * size:  # The mark includes rest, so go by the motion.
            moved = readings(frame.iloc[own[mark.first : mark.end]]).diff()[1:]
            speeds = np.linalg.norm(moved, axis=1)
            way = np.maximum(speeds - np.median(speeds), 1e-9).cumsum()
            middle = mark.first + way.searchsorted(way[-1] / 2)
        yield own.take(middle - size // 2 + np.arange(size), mode="clip"), mark.label


def steady_rows(frame, size):
    """The windows of one label, a quarter of their length apart."""
    labels = frame.label.to_numpy()
    for own in frame.groupby("take").indices.values():
        for rows in np.lib.stride_tricks.sliding_window_view(own, size)[:: size // 4]:
            if len({*labels[rows]}) == 1:
                yield rows, labels[rows[0]]


def split(spec, name):
    """The file, and its windows as one take each."""
    frame = pd.read_csv(FOLDER / spec.name / f"{name}.csv")
    found = steady_rows(frame, spec.window)
    if spec.centred:
        marks = pd.read_csv(FOLDER / spec.name / "gestures.txt")
        found = gesture_rows(frame, marks[marks.file == name], spec.window)
    rows, labels = zip(*found, strict=True)
    takes = np.arange(len(rows)).repeat(spec.window)
    return frame, frame.iloc[np.concatenate(rows)].assign(take=takes, label=np.take(labels, takes))


def turned(windows):
    axes = np.random.default_rng(7).normal(size=(windows["take"].nunique(), 3))
    axes *= DEGREES / np.linalg.norm(axes, axis=1, keepdims=True)
    turns = Rotation.from_rotvec(axes, degrees=True).as_matrix()[windows["take"]]
    before = readings(windows)
    after = before.to_numpy().reshape(len(before), -1, 3) @ turns.swapaxes(1, 2)
    return windows.assign(**dict(zip(before, after.reshape(before.shape).T, strict=True)))


def figures(spec):
    size, (recording, known), (_, others) = spec.window, split(spec, "train"), split(spec, "test")
    given, tests = known if spec.centred else recording, [others, turned(others)]
    start = time.process_time()
    training = train_and_score(
        readings(given), given.label, takes=given["take"], persons=given.person, window=size
    )
    seconds = time.process_time() - start
    answers = (training.model.predict(readings(x), x["take"])[size - 1 :: size] for x in tests)
    ours = [np.mean(x == others.label[::size]) for x in answers]
    as_lists = [
        (readings(x).to_numpy(float).reshape(len(x) // size, size, -1).tolist(), [*x.label[::size]])
        for x in (known, *tests)
    ]
    theirs = peer("fit", given=as_lists)
    shares = np.array([training.held_out.accuracy, ours[0], theirs[0], ours[1], theirs[1]])
    return [*100 * shares, seconds, model_cost(training.model).heap_bytes / 1024], given.person


def main():
    table, flattery = {}, []
    for spec in pd.read_csv(FOLDER / "sets.csv").itertuples():
        table[spec.name], persons = figures(spec)
        if persons.nunique() >= 3:
            flattery.append(max(0, table[spec.name][0] - table[spec.name][1]))
    longest = max(row[5] for row in table.values())
    table["Mean"] = mean = np.mean(list(table.values()), axis=0)
    rows = [[name, *(f"{x:.1f}" for x in row)] for name, row in table.items()]
    print_table(f"Other people, in percent; turned by {DEGREES}°", HEADER, rows)
    targets = [
        at_least("Other people", mean[1], 86),
        at_least("Other people, turned", mean[3], 82),
        at_most("Printed above real, with three people or more", np.mean(flattery), 3),
        at_most("CPU seconds of the longest training", longest, 30),
    ]
    print_table("Targets for other people", ["What", "Ours", "Target", ""], targets)


if __name__ == "__main__":
    if FOLDER.exists():
        main()
    else:
        print("Skipping the sets of other people: set HELIHUBOT_DATA to their folder.")
