"""How often `train` names a take that was given another label, and how often a sound one."""

from dataclasses import replace

import numpy as np

from helihubot.data.reading import read_table
from helihubot.learn.options import Options
from helihubot.learn.training import train_table
from tests.benchmarks.table import print_table, verdict
from tests.support import DATA

SETS = {
    "motion/aibo": Options(window=70),
    "motion/fan": Options(window=128),
    "motion/pebble": Options(window=100),
    "motion/uwave": Options(window=79),
    "motion/wiimote": Options(window=100),
    "motion/wrist": Options(window=206),
    "people/boreal": Options(window=128),
    "people/hapt": Options(window=64),
    "people/uhh": Options(events=True),
    "people/wand": Options(events=True),
}
SEPARATED, TARGET = 0.9, 0.9  # The held-out accuracy on the clean set; the share to be named.
DRAWS, SMALL_DRAWS = 2, 3


def relabelled(table, random):
    """One take in fifteen gets another class."""
    targets, takes = table.targets.copy(), np.unique(table.groups)
    wrong = random.choice(takes, max(1, round(len(takes) / 15)), replace=False)
    for take in wrong:
        targets[table.groups == take] += random.integers(1, len(table.classes))
    numbers = {table.take_list[take].number for take in wrong}
    return replace(table, targets=targets % len(table.classes)), numbers


def fifteen_takes(table, random):
    """Five takes each of three classes, as a first recording has."""
    classes = np.sort(random.choice(len(table.classes), 3, replace=False))
    takes = [random.permutation(np.unique(table.groups[table.targets == k]))[:5] for k in classes]
    part = table.select(np.flatnonzero(np.isin(table.groups, takes)))
    return replace(
        part,
        classes=tuple(table.classes[k] for k in classes),
        targets=classes.searchsorted(part.targets).astype(np.int32),
        takes=np.unique(part.takes, return_inverse=True)[1].astype(np.int32),
        joined_takes=part.groups,
    )


def named(table, options):
    training = train_table(table, options)
    return {x.take for x in training.takes if x.looks_like}, training.held_out.accuracy


def trial(table, options, random, draws):
    """The accuracy when clean, and the counts of the printed table."""
    accused, accuracy = named(table, options)
    counts = np.array([len(table.take_list), len(accused), 0, 0, 0])
    for _ in range(draws):
        spoiled, wrong = relabelled(table, random)
        found, _ = named(spoiled, options)
        counts[2:] += len(wrong), len(found & wrong), len(found - wrong)
    return accuracy, counts


def main():
    rows, small, separated, random = [], 0, 0, np.random.default_rng(1)
    for name, options in SETS.items():
        table = read_table([DATA / name / "train.csv"])
        accuracy, counts = trial(table, options, random, DRAWS)
        rows.append([name, f"{accuracy:.0%}", *counts.tolist()])
        separated += counts * (accuracy >= SEPARATED)
        if len(table.classes) > 2 and len(table.take_list) >= 10 * len(table.classes):
            for _ in range(SMALL_DRAWS):
                small += trial(fifteen_takes(table, random), options, random, 1)[1]
    rows.append(
        [
            f"Those above {SEPARATED:.0%}",
            verdict(separated[3] >= TARGET * separated[2]),
            *separated.tolist(),
        ]
    )
    rows.append(["Draws of 15 takes", verdict(small[3] >= TARGET * small[2]), *small.tolist()])
    header = ["Set", "Accuracy", "Takes", "Named when clean", "Relabelled", "Found", "Others named"]
    print_table("Mislabelled takes", header, rows)


if __name__ == "__main__":
    main()
