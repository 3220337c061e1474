"""One signal a line, as NanoEdge and many archives keep it: each line unfolds into a take."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from helihubot.data.formats.sheet import Sheet, too_many_rows
from helihubot.data.formats.text_layout import Skip
from helihubot.data.names import default_names, distinct, is_label_name, match_names
from helihubot.errors import DataError
from helihubot.limits import MAX_CLASSES, MAX_ROWS


def unfold(sheet: Sheet, axes: int, kept: Sequence[str]) -> Sheet:
    """A line holds x, y, z, x, y, z, ..., unless a header such as x0, x1, y0, y1 says otherwise.

    Text, and the columns that the user names in `kept`, stand for the whole signal.
    """
    if len(other := sheet.skipped[Skip.DAMAGED]) * 5 > sheet.rows:
        raise DataError(
            f"{sheet.path}: line {min(other)} and {len(other) - 1:,} more differ in length from "
            "the rest. Fill up the shorter signals with NaN."
        )
    whole = _other_columns(sheet, axes, kept)
    places = [at for at in range(len(sheet.names)) if at not in whole]
    stems = [re.sub(r"^\d+[\W_]*|[\W_]*\d+\W*$", "", sheet.names[at]) for at in places]
    names: Sequence[str] = [*dict.fromkeys(stems)]
    if len(names) == axes and all(names) and len({*map(stems.count, names)}) == 1:
        by_axis = [[at for at, x in zip(places, stems, strict=True) if x == name] for name in names]
    else:
        names, by_axis = default_names(axes), [places[axis::axes] for axis in range(axes)]
    if len(places) % axes or len(places) < 2 * axes:
        raise DataError(
            f"{sheet.path}: its lines hold {len(places):,} numbers, which are no signal of --axes "
            f"{axes}. Check that, and name any other column with --label or --ignore."
        )
    if sheet.rows * len(places) // axes > MAX_ROWS:
        raise too_many_rows()
    signals = np.array([[sheet.columns[at] for at in own] for own in by_axis]).transpose(0, 2, 1)
    # Shorter signals are filled up with nothing.
    is_read = np.logical_or.accumulate(~np.isnan(signals).all(axis=0)[:, ::-1], axis=1)[:, ::-1]
    is_read[:, 0] = True
    rest = replace(sheet, columns=[sheet.columns[at] for at in whole], stamps=None)
    rest = rest.select(np.nonzero(is_read)[0])
    names, columns = distinct([*names, *whole.values()]), [*signals[:, is_read], *rest.columns]
    return replace(rest, names=names, columns=columns, layout=None, is_example=True)


def _other_columns(sheet: Sheet, axes: int, kept: Sequence[str]) -> dict[int, str]:
    """The places of those that are no part of the signal, and the names that they get."""
    numbered = sum(bool(re.search(r"\d", name)) for name in sheet.names) * 2 > len(sheet.names)
    whole = {
        at: name or "label"
        for at, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True))
        if isinstance(cells, pl.Series)
        or (numbered and not re.search(r"\d", name))
        or is_label_name(name)
    }
    if (last := len(sheet.names) - 1) not in whole and np.isnan(sheet.columns[last]).all():
        whole[last] = ""  # Each line ends in a separator.
    for name, at in zip(kept, match_names(kept, sheet.names), strict=True):
        if at is None and name.isdecimal() and 0 < int(name) <= len(sheet.names):
            whole[int(name) - 1] = name
        elif at is not None:
            whole[at] = name
    # Archives put a class's number first or last. It is one too many, or whole beside fractions.
    places = [at for at in range(len(sheet.names)) if at not in whole]
    may_be_label = places[:: len(places) - 1] if len(places) > 2 and not any(whole.values()) else ()
    for at in may_be_label:
        codes, inner = np.unique(sheet.columns[at]), np.asarray(sheet.columns[places[1]])
        are_codes = not (codes % 1).any() and len(codes) <= min(MAX_CLASSES, (sheet.rows + 1) // 2)
        if are_codes and (
            len(places) % axes == 1 or (axes == 1 < len(codes) and (inner % 1).any())
        ):
            return whole | {at: "label"}
    return whole
