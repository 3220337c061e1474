"""What `train --textbook` says: each epoch, and whether the rule converged."""

import json

from helihubot.learn.textbook import TextbookRun
from helihubot.sections import Grid, Section, counted, print_sections


def print_textbook(run: TextbookRun, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_as_json(run)))
        return
    labels = run.model.label_texts
    classes = "Each class has a neuron, and the largest net input wins."
    if len(labels) == 2:
        classes = f"The class {labels[0]} is y = −1. From z = 0 up, the answer is {labels[1]}."
    rule = f"Δw = η(y − ŷ)x with η = {run.eta:g}, from zero weights, on the rows in file order."
    fit = (
        f"The last weights get {run.right:,} of the {counted(run.rows, 'training row')} right. "
        "No rows were held out, so this says nothing of new ones."
    )
    print_sections(
        [
            Section("Rosenblatt's rule", [f"{rule} {classes}", _epochs(run)]),
            Section("Result", [_verdict(run), fit]),
        ]
    )


def _epochs(run: TextbookRun) -> Grid:
    neurons = run.model.neuron_labels
    several = len(neurons) > 1
    rows = [
        [f"{number}{f', {neuron}' * several}", f"{epoch.mistakes:,}", *(f"{w:.10g}" for w in row)]
        for number, epoch in enumerate(run.epochs, 1)
        for neuron, row in zip(neurons, epoch.weights, strict=True)
    ]
    return Grid([f"Epoch{', neuron' * several}", "Mistakes", "Bias", *run.model.sensor_names], rows)


def _verdict(run: TextbookRun) -> str:
    count = len(run.epochs)
    if run.converged:
        how = "made no mistake" if not run.epochs[-1].mistakes else "left no row wrong"
        return f"The rule converged: epoch {count:,} {how}."
    if run.cycle:
        earlier, later = run.cycle
        return (
            f"The rule did not converge, and never will: after epoch {later:,} the weights are as "
            f"{f'after epoch {earlier:,}' if earlier else 'at the start'}, so the same mistakes "
            "repeat for ever. It converges wherever straight lines can part the classes, so these "
            "are not linearly separable, as with XOR. Without --textbook, training adds step "
            "units, which bend the line."
        )
    return (
        f"The rule did not converge in {counted(count, 'epoch')}. That does not show whether a "
        "straight line can part the classes: a narrow gap takes many epochs. Raise --epochs, or "
        "train without --textbook, which also copes with classes that overlap."
    )


def _as_json(run: TextbookRun) -> dict[str, object]:
    return {
        "sensors": run.model.sensor_names,
        "labels": run.model.labels,
        "eta": run.eta,
        "epochs": [epoch._asdict() for epoch in run.epochs],
        "weights": run.epochs[-1].weights,
        "converged": run.converged,
        "separable": run.converged or (False if run.cycle else None),
        "rows": run.rows,
        "right": run.right,
    }
