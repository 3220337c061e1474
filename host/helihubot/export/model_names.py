"""Several models on one board: each has the same modules, with its name in their names."""

import re
from collections.abc import Iterable, Mapping

# FAT ignores case, and a dot would make a package of a module.
NAME = re.compile("[a-z0-9][a-z0-9_-]{0,15}")
_FACTS = re.compile(rf"perceptron_(?:({NAME.pattern})_)?model\.m?py")


def named_modules(modules: Mapping[str, str], name: str) -> dict[str, str]:
    """As `perceptron.load(name)` imports them. The model without a name has the name ""."""
    stem = f"perceptron_{name}_model" if name else "perceptron_model"
    return {file.replace("perceptron_model", stem, 1): source for file, source in modules.items()}


def renamed(code: str, name: str) -> str:
    """C, or a file's name, with `name` after each `classifier`, apart from any other model's."""
    stem = f"classifier_{name.replace('-', '_')}" if name else "classifier"
    return code.replace("classifier", stem).replace("CLASSIFIER", stem.upper())


def name_among(files: Iterable[str]) -> str:
    """The name of the model that these files belong to."""
    return next((found[1] or "" for found in map(_FACTS.fullmatch, files) if found), "")


def in_words(name: str) -> str:
    return f"the model {name!r}" if name else "the model without a name"


def flash_command(name: str) -> str:
    return f"helihubot flash MODEL --name {name}" if name else "helihubot flash MODEL"
