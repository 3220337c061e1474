"""The model file: versioned JSON with a checksum."""

import hashlib
import json
import os
import re
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from helihubot.errors import ModelError
from helihubot.files import write_file
from helihubot.model.parameters import Parameters

FORMAT = "helihubot-model"
VERSION = 3
# Several times the largest model within the limits.
_MAX_BYTES = 16 * 2**20

# Version 1 wrote these even at their defaults. Any later field is left out of file and checksum at
# its default, so that an older model keeps the checksum by which a board knows it.
_ALWAYS_WRITTEN = (
    *("statistic", "centre", "units", "unit_weights", "unit_level"),
    *("min_margin", "scale", "window", "rate_hz"),
)

# Whether a file's first bytes are a model's. A damaged model is one too.
is_model = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"format"\s*:\s*"%s"' % FORMAT.encode()).match

Loaded = TypeVar("Loaded", bound=Parameters)
_types_of = cache(get_type_hints)


def checksum_of(model: Parameters) -> str:
    return _checksum(_to_json(model))


def provenance_of(model: Parameters) -> dict[str, Any]:
    return {**(_to_json(model.provenance) or {}), "taught": model.taught}


def write(model: Parameters, path: str | os.PathLike[str]) -> None:
    content = _to_json(model)
    document = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content)} | content
    if model.provenance:
        document["provenance"] = provenance_of(model)
    lines = (f' "{name}": {_one_item_a_line(value)}' for name, value in document.items())
    write_file(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode(), is_model)


def read(path: str | os.PathLike[str], model_class: type[Loaded]) -> Loaded:
    document = _read_document(Path(path))
    version = document.pop("version", None)
    if type(version) is int and version > VERSION:
        raise ModelError(
            f"{path} has format version {version}, which is newer than this helihubot reads "
            f"({VERSION}). Upgrade helihubot."
        )
    damaged = f"{path} is damaged or was edited: {{}}. Restore it from a copy, or train again."
    if type(version) is not int or version < 1:
        raise ModelError(damaged.replace("{}", "it has no valid format version"))
    provenance = document.pop("provenance", None)
    if document.pop("checksum", None) != _checksum(document):
        raise ModelError(damaged.replace("{}", "its checksum does not match"))
    if isinstance(provenance, dict):
        provenance.pop("taught", None)  # The model's own numbers say that.
    try:
        model: Loaded = _from_json(document | {"provenance": provenance}, model_class)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError):
        raise ModelError(damaged.replace("{}", "a field is missing, unknown or mistyped")) from None
    return model


def _read_document(path: Path) -> dict[str, Any]:
    remedy = "Give the file that `helihubot train -o MODEL` wrote, or train again."
    try:
        with path.open("rb") as file:
            document = json.loads(file.read(_MAX_BYTES))
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ModelError(f"{path} is not a helihubot model, or is damaged. {remedy}")
    return document


def _checksum(content: dict[str, Any]) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _one_item_a_line(value: object) -> str:
    if isinstance(value, tuple) and value:
        return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n ]"
    return json.dumps(value)


def _to_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_to_json, value))
    if not is_dataclass(value):
        return value
    return {
        field.name: _to_json(getattr(value, field.name))
        for field in fields(value)
        if field.name in _ALWAYS_WRITTEN
        or (field.compare and getattr(value, field.name) != field.default)
    }


def _from_json(value: Any, annotation: Any) -> Any:
    """These values end up in generated code, so nothing but the annotated type will do."""
    if type(value) is annotation:
        return value
    choices = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    if type(value) in choices or (type(value) is int and float in choices):
        return value
    wanted = choices[0]
    if type(value) is list and get_origin(wanted) is tuple:
        item_type, _ = get_args(wanted)
        return tuple(_from_json(item, item_type) for item in value)
    if type(value) is list and hasattr(wanted, "_fields"):  # A named tuple.
        return wanted(
            *(_from_json(*x) for x in zip(value, _types_of(wanted).values(), strict=True))
        )
    if type(value) is dict and hasattr(wanted, "__dataclass_fields__"):
        types = _types_of(wanted)
        names = {*value, *(name for name in _ALWAYS_WRITTEN if name in types)}
        return wanted(**{name: _from_json(value[name], types[name]) for name in names})
    raise TypeError
