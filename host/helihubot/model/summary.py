"""What `inspect`, `train` and the report say of a model. Each stage has its own words."""

import json
from collections.abc import Sequence

from helihubot.model.model import Model
from helihubot.model.model_file import provenance_of
from helihubot.model.stages.order import board_bytes, model_cost
from helihubot.model.stages.range_check import range_text
from helihubot.sections import Block, Command, Listing, Section, counted, print_sections
from helihubot.text import command_line

_MOST_NAMES, _MOST_RANGES, _MOST_FILES = 32, 6, 6  # Past these, a summary would not fit one screen.
_HASH_DIGITS = 16  # Enough to compare with what sha256sum prints.
# So that a program finds every key, whatever the model.
_ABSENT = dict.fromkeys(("window", "events", "max_row_run", "prototypes")) | {"units": ()}


def print_model(model: Model, as_json: bool, details: bool = False) -> None:
    if as_json:
        facts = {name: x for stage in model.stages for name, x in stage.facts().items()}
        size = {"board_bytes": board_bytes(model), "checksum": model.checksum}
        return print(json.dumps(_ABSENT | facts | size | {"provenance": provenance_of(model)}))
    answers = "Its classes are" if model.classes else "It estimates"
    overview = f"{size_sentence(model)} {answers} {', '.join(model.label_texts)}."
    heading = Section("Model", [overview, order_sentence(model)])
    print_sections([heading, *model_sections(model, details)])


def model_sections(model: Model, details: bool) -> list[Section]:
    own = (section for stage in model.stages for section in stage.sections(not details))
    return [_origin(model, details), *own]


def _origin(model: Model, details: bool) -> Section:
    since = " It has been taught since, which training does not repeat." * model.taught
    if not (made := model.provenance):
        unknown = "Not stored: it was converted, pulled from a board, or trained before 0.3.0."
        return Section("Origin", [unknown + since])
    figures = "".join(f" {name}: {value}." for name, value in made.figures)
    again = f"helihubot.train({', '.join(['X', 'y', *made.options])})"
    if made.data:
        again = command_line(["helihubot", "train", *made.data, "-o", "again.json", *made.options])
    about = f"Trained by helihubot {made.version}.{figures}{since} To make it again:"
    blocks: list[Block] = [about, Command(again)]
    if shown := made.files[: None if details else _MOST_FILES]:
        more = " --details lists all." * (shown != made.files)
        blocks.append(f"It learned from {counted(len(made.files), 'file')}, by SHA-256:{more}")
        blocks.append(Listing([(name, digest[:_HASH_DIGITS]) for name, digest in shown]))
    return Section("Origin", blocks)


def size_figures(model: Model) -> dict[str, str]:
    return {
        "Sensors used": f"{len(model.used_sensors)} of {len(model.sensors)}",
        "Units": str(len(model.units) + len(model.ramp_weights)),
        "Bytes, without code": f"{board_bytes(model):,}",
    }


def size_sentence(model: Model) -> str:
    parts = " and ".join(filter(None, (stage.part() for stage in model.stages))) or "no step units"
    size = (
        f"The model uses {len(model.used_sensors)} of {counted(len(model.sensors), 'sensor')} and "
        f"{parts}. Its weights, thresholds and ranges are {board_bytes(model):,} bytes."
    )
    return " ".join(filter(None, [size, *(x.sentence() for x in model.stages), _cost_words(model)]))


def _cost_words(model: Model) -> str:
    each_reading, when_due, heap_bytes = model_cost(model)
    due = f" {round(each_reading + when_due, -3):,} when it answers," * bool(when_due)
    return (
        f"On a Cortex-M0 it takes about {round(each_reading, -2):,} instructions a reading,{due} "
        f"and {heap_bytes / 1024:.0f} KB of heap (more while it loads)."
    )


def order_sentence(model: Model) -> str:
    """What a row of readings must hold, and which of it the model does not use."""

    def names(sensors: Sequence[int]) -> str:
        shown = ", ".join(model.sensor_names[j] for j in sensors[:_MOST_NAMES])
        more = len(sensors) - _MOST_NAMES
        return f"{shown} and {more} more (`inspect --json` has all)" if more > 0 else shown

    sentence = f"The board expects the readings in this order: {names(range(len(model.sensors)))}."
    if unused := model.unused_sensors:
        sentence += f" Not used, though each keeps its place: {names(unused)}."
    if not set(unused) <= set(model.checked_sensors):
        sentence += " An unused sensor is checked only if --range states its range."
    return sentence


def ranges_section(model: Model, details: bool) -> Section:
    used = [model.sensors[j] for j in model.checked_sensors]
    about = f"A reading outside its range is answered {model.refusal_word}; --range sets another."
    if model.max_row_run or any(x.max_run for x in used):
        about += " So is a sensor that freezes as it never did in training."
    if model.window and model.window.max_bridged:
        about += " For a rare bad reading, the last good one stands in."
    if len(used) > _MOST_RANGES and not details:
        return Section("Accepted ranges", [f"{about} --details lists all {len(used)}."])
    pairs = [(x.name, range_text(x, x.low, x.high)) for x in used]
    return Section("Accepted ranges", [about, Listing(pairs)])
