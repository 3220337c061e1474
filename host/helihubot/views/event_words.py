"""What is said of an events model, and of its scores."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from helihubot.learn.events.scoring import EventScores
from helihubot.learn.validation.results import TakeCount
from helihubot.sections import Listing, Section, counted, percent

_MOST_TAKES = 20


def events_sentence(scores: EventScores) -> str:
    return " ".join(_sentences(scores))


def _sentences(scores: EventScores) -> Iterator[str]:
    if scores.rows:
        yield (
            f"{percent(scores.accuracy)} of {counted(scores.rows, 'movement')} were found and "
            f"named rightly. Confused: {scores.confused:,}. Refused: {scores.refused:,}. "
            f"Missed: {sum(scores.missed):,}."
        )
    elif not scores.untaught:
        yield "The data holds no movement."
    if scores.untaught:
        yield (
            f"Of {counted(scores.untaught, 'movement')} that it was not taught, it gave "
            f"{scores.untaught_refused:,} no label."
        )
    pace = f"in {counted(scores.readings, 'reading')}"
    if scores.false_a_minute is not None:
        pace += f", or {scores.false_a_minute:.2g} a minute"
    yield f"False events: {scores.false:,} {pace}."


def movements_section(counts: Sequence[TakeCount]) -> Section:
    pairs = []
    for label, own in groupby(sorted(counts, key=lambda x: x.label), lambda x: x.label):
        takes = list(own)
        total, usual = sum(x.movements for x in takes), ""
        if len(takes) > _MOST_TAKES or all(x.movements == 1 for x in takes):
            found = [x.movements for x in takes]
            most = max(found, key=found.count)
            usual = f"{most:,} in each of {counted(found.count(most), 'take')}"
            takes = [x for x in takes if x.movements != most]
        each = [f"{x.movements:,} in take {x.take}" for x in takes[:_MOST_TAKES]]
        each += ["..."] * (len(takes) > _MOST_TAKES)
        pairs.append((label, f"{total:,} ({', '.join(filter(None, [usual, *each]))})"))
    about = "If you made another number, hold still for longer between gestures."
    return Section("Movements found", [Listing(pairs), about])
