"""What an Edge Impulse project says of its samples: their labels, and which are for testing."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from helihubot.data.formats.exports import class_name, parsing, with_labels
from helihubot.data.formats.sheet import Sheet
from helihubot.data.names import is_label_name, listing, split_named

_INFO, _STRUCTURED = INDEX_FILES = ("info.labels", "structured_labels.labels")
_DOCUMENTS = (".json", ".cbor")
# The label of a sample that was taken for live classification, and so says nothing of its class.
_LIVE = "testing"


class Project:
    """`files` maps the paths that the user knows to those on the disk."""

    def __init__(self, files: dict[Path, Path]) -> None:
        self._files = {shown: Path(os.path.abspath(file)) for shown, file in files.items()}
        folders = {folder for file in self._files.values() for folder in file.parents[:3]}
        known: dict[Path, dict[str, Any]] = {}
        for name in INDEX_FILES:
            for index in filter(os.path.isfile, (folder / name for folder in sorted(folders))):
                for file, entry in _read_index(index).items():
                    known.setdefault(file, {}).update(entry)
        self._entries = {shown: known[x] for shown, x in self._files.items() if x in known}

    def set_aside(self, found: Sequence[Path], for_model: bool) -> tuple[list[Path], list[str]]:
        """Which of these samples are not to be read, with notes. A model gets those for testing."""
        live = [path for path in found if self._is_sample(path) and self._name(path) == _LIVE]
        live = live if len(live) < len(self._files) else []
        notes = [f"Set aside as live samples, which have no class: {listing(live)}."] * bool(live)
        parts = {path: self._category(path) for path in found if path not in live}
        aside = [path for path, part in parts.items() if part == "post-processing"]
        scored = next((x for x in ("testing", "validation") if x in parts.values()), "")
        if scored and {"training", "split"} & {*parts.values()}:
            aside = [x for x in parts if (parts[x] == scored) != for_model or x in aside]
            hint = " `helihubot evaluate MODEL` with the same data scores on those."
            read, other = (scored, "other") if for_model else ("training", scored)
            notes.append(
                f"Read the project's {read} samples, and set aside its {len(aside):,} {other} "
                f"samples.{'' if for_model else hint}"
            )
        return [*live, *aside], notes

    def label(self, path: Path, sheet: Sheet) -> Sheet:
        """A sample that the lists leave out is labelled by its name, as the uploader does."""
        if not self._entries or any(map(is_label_name, sheet.names)):
            return sheet
        with parsing("sample's entry in the list of labels"):
            labels = np.full(sheet.rows, (name := self._name(path)) and class_name(name), object)
            for part in self._entries.get(path, {}).get("label", {}).get("labels", ()):
                if not 0 <= part["startIndex"] <= part["endIndex"] < sheet.rows:
                    raise ValueError(f"a label lies outside its {sheet.rows} readings")
                labels[part["startIndex"] : part["endIndex"] + 1] = class_name(str(part["label"]))
            return with_labels(sheet, labels.tolist())

    def _name(self, path: Path) -> str | None:
        """The label of a whole sample."""
        label = self._entries.get(path, {}).get("label", {"label": path.name.partition(".")[0]})
        return None if "label" not in label else str(label["label"])

    def _is_sample(self, path: Path) -> bool:
        return bool(self._entries) or path.suffix.lower() in _DOCUMENTS

    def _category(self, path: Path) -> str:
        """Older exports tell only by the folder."""
        by_folder = split_named(self._files[path].parent.name) if self._is_sample(path) else ""
        return str(self._entries.get(path, {}).get("category", by_folder))


def _read_index(index: Path) -> dict[Path, dict[str, Any]]:
    with parsing(f"list of labels, {index},"):
        text = index.read_text("utf-8-sig")
        if index.name == _STRUCTURED:
            parts = json.loads(text)["structuredLabels"].items()
            entries = [{"path": path, "label": {"labels": labels}} for path, labels in parts]
        elif '"__ndjson"' in text.partition("\n")[0]:  # A very large export has an entry a line.
            lines = [json.loads(line) for line in text.split("\n") if line.strip()]
            entries = [line["__item"] for line in lines if line.get("__key") == "files"]
        else:
            entries = json.loads(text)["files"]
        return {
            Path(os.path.normpath(index.parent / entry["path"].replace("\\", "/"))): entry
            | {"label": dict(entry["label"].items())}
            for entry in entries
        }
