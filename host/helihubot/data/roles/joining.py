"""One file a sensor, as phone apps save a recording: such files are found and joined by time."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from helihubot.data.formats.sheet import Sheet
from helihubot.data.formats.text_layout import Skip
from helihubot.data.names import distinct, is_label_name, listing
from helihubot.data.roles.columns import Column, align
from helihubot.data.roles.non_sensors import Role, confirmed_role
from helihubot.data.roles.takes import find_times, starts_in_files
from helihubot.errors import DataError

_INSTRUMENT = r"[a-z]{3,}(?:ometer|oscope)"
_ONLY_INSTRUMENT = re.compile(rf"(?i){_INSTRUMENT}[\W\d_]*")
_SENSOR = re.compile(rf"(?i)(.*)(?<![a-z])({_INSTRUMENT}|acc(?:el)?|gyro?|mag)(?![a-z])(.*)")
_MOST_NOTES = 3  # The rest would say the same.


class _Part(NamedTuple):
    """One sensor's file."""

    sensor: str
    sheet: Sheet
    readings: list[Column]
    # Seconds, or the clock's own numbers where their unit is unknown. None without a clock.
    times: NDArray[np.float64] | None


def join_sensor_files(sheets: list[Sheet], notes: list[str]) -> list[Sheet]:
    recordings = _find_recordings(sheets) if len(sheets) > 1 else {}
    kinds = {sensor[:3].lower() for files in recordings.values() for sensor, _ in files}
    if len(kinds) < 2 and all(len(files) == 1 for files in recordings.values()):
        return sheets
    parts = {path: [_part(*file) for file in files] for path, files in recordings.items()}
    owned = {
        (x.title, part.sensor) for own in parts.values() for part in own for x in part.readings
    }
    shared = {title for title, count in Counter(x for x, _ in owned).items() if count > 1}
    joined = {id(own[0].sheet): _join(path, own, shared) for path, own in parts.items()}
    used = {id(part.sheet) for own in parts.values() for part in own[1:]}
    told = [note for _, note in joined.values() if note]
    notes += told[:_MOST_NOTES]
    if len(told) > _MOST_NOTES:
        notes.append(f"{len(told) - _MOST_NOTES:,} more recordings were joined so.")
    return [joined.get(id(sheet), (sheet,))[0] for sheet in sheets if id(sheet) not in used]


def _find_recordings(sheets: list[Sheet]) -> dict[Path, list[tuple[str, Sheet]]]:
    """Each recording's sensors and their files, by a path with * in the sensor's place."""
    folders: dict[Path, list[Sheet]] = {}
    for sheet in sheets:
        folders.setdefault(sheet.path.parent, []).append(sheet)
    recordings: dict[Path, list[tuple[str, Sheet]]] = {}
    for folder, inside in folders.items():
        if len({sheet.path for sheet in inside}) < len(inside):
            continue  # A file of several takes.
        named = any(_ONLY_INSTRUMENT.fullmatch(sheet.path.stem) for sheet in inside)
        whole = len(inside) > 1 and _are_simultaneous(inside)
        for sheet in inside:
            name = sheet.path.stem
            if whole:
                path, sensor = folder / "*", name
            elif named:  # Accelerometer2 goes with Light2.
                sensor = re.sub(r"[\W\d_]*$", "", name)
                path = folder / f"*{name[len(sensor) :]}"
            elif found := _SENSOR.fullmatch(f"{folder.name}/{name}"):
                path, sensor = folder.parent / f"{found[1]}*{found[3]}".lstrip("/"), found[2]
            else:
                continue
            recordings.setdefault(path, []).append((sensor, sheet))
    return recordings


def _are_simultaneous(sheets: list[Sheet]) -> bool:
    """By their contents: Sensor Logger's at the same hour, or timed files of different columns."""
    from_app = all(sheet.names[:2] == ("time", "seconds_elapsed") for sheet in sheets)
    if not from_app and len({sheet.names for sheet in sheets}) < len(sheets):
        return False
    parts = [_part("", sheet) for sheet in sheets]
    spans = [(part.times[0], part.times[-1]) for part in parts if part.times is not None]
    if len(spans) < len(parts) or max(span[0] for span in spans) > min(span[1] for span in spans):
        return False
    titles = [column.title.lower() for part in parts for column in part.readings]
    return from_app or len(set(titles)) == len(titles)


def _part(sensor: str, sheet: Sheet) -> _Part:
    starts = starts_in_files([sheet])
    roles = {column: confirmed_role(column, starts) for column in align([sheet])}
    clocks = [column for column, role in roles.items() if role is Role.CLOCK]
    times = find_times([sheet], clocks, starts)
    if times is None and clocks and not clocks[0].is_text and sheet.rows > 1:
        times = clocks[0].numbers
    readings = [x for x, role in roles.items() if not role and not is_label_name(x.name)]
    return _Part(sensor, sheet, readings, times)


def _join(path: Path, parts: list[_Part], shared: set[str]) -> tuple[Sheet, str]:
    """Each row of the fastest sensor gets the others' latest readings, as a robot's loop would."""
    lead = max(parts, key=lambda part: part.sheet.rows)
    # Remarks, states and single values stand beside the sensors.
    rare = [part for part in parts if part.sheet.rows * 2 < lead.sheet.rows]
    aside = [x.sensor for x in rare if x.sheet.rows < 2 or any(c.is_text for c in x.readings)]
    parts = [part for part in parts if part.sensor not in aside]
    kept = np.ones(lead.sheet.rows, np.bool_)
    rows = [np.arange(len(kept)) if part is lead else _latest(part, lead) for part in parts]
    for part, latest in zip(parts, rows, strict=True):
        kept &= latest >= 0
        if np.count_nonzero(kept) * 2 < len(kept):
            raise _cannot_join(part, lead, "it covers too little of the same time")
    own = {column.position for column in lead.readings}
    others = [place for place in range(len(lead.sheet.names)) if place + 1 not in own]
    sheet = lead.sheet.select(np.flatnonzero(kept))
    names, columns = [sheet.names[at] for at in others], [sheet.columns[at] for at in others]
    for part, latest in zip(parts, rows, strict=True):
        for column in part.readings:
            names.append(f"{part.sensor}_{column.title}" if column.title in shared else column.name)
            columns.append(part.sheet.columns[column.position - 1][latest[kept]])
    sensors = listing([part.sensor for part in parts])
    note = f"{path}: joined {sensors} at the times of {lead.sensor}"
    if lost := len(kept) - sheet.rows:
        note += f", less {lost:,} rows at which not all were running"
    note += f". Passed over: {listing(aside)}." if aside else "."
    for other in (part.sheet for part in parts if part is not lead):
        if unread := sorted(other.skipped[Skip.DAMAGED] | other.skipped[Skip.TEXT]):
            note += f" {other.path}: lines without a usable row: {listing(unread)}."
    sheet = replace(sheet, path=path, names=distinct(names), columns=columns)
    return sheet, note if len(parts) > 1 or aside else ""


def _latest(part: _Part, lead: _Part) -> NDArray[np.intp]:
    """For each of the lead's rows, the part's latest row; -1 before it starts and after it ends."""
    if part.times is None or lead.times is None:
        raise _cannot_join(part, lead, "each needs a column of times")
    for times in (part.times, lead.times):
        if (np.diff(times) < (np.nanmin(times) - np.nanmax(times)) / 10).any():
            raise _cannot_join(part, lead, "a clock starts again in mid-file")
    order = np.argsort(part.times, kind="stable")[: np.count_nonzero(~np.isnan(part.times))]
    times, step = part.times[order], np.nanmedian(np.diff(lead.times))
    latest = order[np.maximum(np.searchsorted(times, lead.times + step / 1000, "right") - 1, 0)]
    # A sensor that reports only changes has not stopped when it falls silent.
    gaps = np.diff(times)
    is_steady = len(gaps) > 2 and np.quantile(gaps, 0.9) < 2 * np.quantile(gaps, 0.25)
    end = times[-1] + gaps.max() + step / 2 if is_steady else np.inf
    return np.where((lead.times >= times[0] - step) & (lead.times <= end), latest, -1)


def _cannot_join(part: _Part, lead: _Part, why: str) -> DataError:
    return DataError(
        f"{part.sheet.path} seems to be another sensor of the same recording as {lead.sheet.path}, "
        f"but cannot be joined to it: {why}. Name only the files to use, or move that one away."
    )
