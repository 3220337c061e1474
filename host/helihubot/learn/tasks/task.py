"""What a task of training is, and the one kind of result that all tasks give."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Protocol

from helihubot import __version__
from helihubot.data.table import Table
from helihubot.learn.options import Options
from helihubot.learn.validation.cross_validation import Progress
from helihubot.learn.validation.results import Curve, Finding, Merits
from helihubot.model.inputs import KINDS
from helihubot.model.model import Model
from helihubot.model.parameters import Entry, Label, Provenance
from helihubot.model.stages.order import model_cost
from helihubot.model.summary import order_sentence, ranges_section, size_sentence
from helihubot.sections import Caution, Section


@dataclass(frozen=True, kw_only=True)
class Training:
    """A task adds its own figures to these, and the words for them."""

    # Fitted to all rows, after any held-out ones were scored.
    model: Model
    findings: tuple[Finding, ...] = ()
    # Sentences for the user, such as what was left out. Python callers are warned of the cautions.
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    # For the report's pictures: how the last fit went, and the labelled rows that it saw.
    curve: Curve | None = None
    examples: Table | None = None

    def sections(self, details: bool) -> Iterator[Section]:
        model = self.model
        about = " ".join([*self.method(), size_sentence(model)])
        yield Section("Model", [about, order_sentence(model)])
        yield ranges_section(model, details)
        yield from self.figures(details)
        if self.findings:  # Last, where the eye rests.
            cautions = [Caution(x.message, x.command) for x in self.findings]
            yield Section("Before you rely on it", cautions)

    def method(self) -> Iterator[str]:
        yield from ()

    def figures(self, details: bool) -> Iterator[Section]:
        yield from ()

    def headlines(self) -> list[tuple[str, str]]:
        """The names and values of the figures that open the report."""
        return []

    def with_provenance(self, options: Iterable[str], **data: Any) -> "Training":
        figures = tuple(Entry(*x) for x in self.headlines())
        made = Provenance(__version__, tuple(options), figures=figures, **data)
        return replace(self, model=replace(self.model, provenance=made))

    def as_json(self) -> dict[str, object]:
        model = self.model
        checked = [model.sensors[j] for j in model.checked_sensors]
        facts: dict[str, object] = {
            "sensors": list(model.sensor_names),
            "unused_sensors": [model.sensor_names[j] for j in model.unused_sensors],
            "ranges": {x.name: [x.reading(x.low), x.reading(x.high)] for x in checked},
            "findings": list(map(asdict, self.findings)),
        }
        if window := model.window:
            facts |= {
                "window": window.size,
                "hop": window.hop,
                "kinds": Counter(KINDS[x.statistic].family for x in model.inputs),
                "heap_bytes": model_cost(model).heap_bytes,
            }
        return facts


class Scores(Protocol):
    """What `evaluate` finds."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    @property
    def merits(self) -> Merits | None: ...

    def brief(self) -> dict[str, str]:
        """The main figures by name, to stand beside another model's."""

    def sections(self) -> Iterator[Section]: ...

    def as_json(self) -> dict[str, object]: ...


# The labels stand in the model for the table's classes.
Fit = Callable[[Table, tuple[Label, ...], Options, Progress], Training]


@dataclass(frozen=True, kw_only=True)
class Task:
    fit: Fit
    # For a caller who wants the model alone, if that is quicker.
    fit_unscored: Fit | None = None
    evaluate: Callable[[Model, Table], Scores]
    # Whether a model is of this task.
    made: Callable[[Model], object]
    needs_labels: bool = True
    # The options that have no use here, because the task ...
    refuses: tuple[str, ...] = ()
    because: str = ""
    # Those of them that may be given all the same, as they say what it does.
    implied: Mapping[str, object] = field(default_factory=dict)


def all_options_but(*names: str) -> tuple[str, ...]:
    return tuple(x.name for x in fields(Options) if x.name not in names)
