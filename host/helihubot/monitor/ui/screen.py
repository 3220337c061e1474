"""The Textual screen. It draws what the session has gathered; it may skip frames, never data."""

import copy
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import zip_longest
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, SelectionList

from helihubot.data.live.recording import check_label
from helihubot.errors import HelihubotError
from helihubot.limits import MAX_MODELS
from helihubot.monitor.events import Event, Notice, Printed, Reading
from helihubot.monitor.session import Session
from helihubot.monitor.ui.drawing import Axis, fitted
from helihubot.monitor.ui.history import SECONDS, History, with_readings
from helihubot.monitor.ui.panels import CurrentClass, HealthBar, LogPane, NetInputs, Plots, RoomMap
from helihubot.simulation.robot import MOVES, Robot

_SPANS = (5, 15, 30, 60, SECONDS)
_UNSHOWN_BATCHES = 100  # A stalled terminal misses what is older.
_FRAME_SECONDS = 0.05
_LONGEST_FRAME_SECONDS = 0.4
# Drawing may take this share of a processor. The rest belongs to the readings.
_DRAWING_SHARE = 0.15


class ChooseSensors(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,escape,s", "done", priority=True),
        Binding("n", "none"),
    ]

    def __init__(self, plots: Plots) -> None:
        super().__init__()
        self._plots = plots
        self._list = SelectionList(*[(fitted(x, 40), x, x in plots.shown) for x in plots.strips])
        self._list.border_title = "Sensors to plot"
        self._list.border_subtitle = "space ticks · n none · enter done"

    def compose(self) -> ComposeResult:
        yield self._list

    def action_none(self) -> None:
        self._list.deselect_all()

    def action_done(self) -> None:
        self._plots.chosen = set(self._list.selected)
        self.dismiss()


class NameClass(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def compose(self) -> ComposeResult:
        yield Input(placeholder="Name a new class, and press enter")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class MonitorScreen(App[None]):
    CSS_PATH = "screen.tcss"
    TITLE = "helihubot monitor"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("1", "label(1)", "label", key_display="1-9"),
        *(Binding(str(key), f"label({key})", show=False) for key in range(2, 10)),
        Binding("0", "label(0)", "stop"),
        Binding("s", "choose_sensors", "sensors"),
        Binding("space,p", "pause", "pause", key_display="p"),
        Binding("a", "fix_axes", "axes"),
        Binding("plus,equals_sign", "zoom(-1)", "zoom", key_display="+-"),
        Binding("minus", "zoom(1)", show=False),
        Binding("left", "go_back(0.2)", show=False),
        Binding("right", "go_back(-0.2)", show=False),
        Binding("l", "toggle_class('LogPane', 'tall')", "log"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(
        self,
        session: Session,
        classes: Sequence[str] = (),
        axis: Axis | None = None,
        robot: Robot | None = None,
    ) -> None:
        super().__init__()
        self._session, self._robot = session, robot
        self._keys = [*classes]  # The class of each number key. The models' join them.
        self._unshown: deque[list[Event]] = deque(maxlen=_UNSHOWN_BATCHES)
        self._models: dict[str, History] = {}
        self._health, self._plots, self._messages = HealthBar(), Plots(axis), LogPane()
        self._panels = [(CurrentClass(), NetInputs()) for _ in range(MAX_MODELS)]
        self._side, self._room = Vertical(id="side"), RoomMap()
        self._drawn_at = self._spent = 0.0

    @contextmanager
    def session_running(self) -> Iterator[None]:
        """In a thread of its own, so that the log never waits for the terminal."""
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(self._session.run, self._unshown.append)
            try:
                yield
            finally:
                self._session.source.stop.set()
        running.result()

    def compose(self) -> ComposeResult:
        yield self._health
        yield Horizontal(*(answer for answer, _ in self._panels), id="answers")
        with Horizontal():
            # The map needs the full height.
            yield Vertical(self._plots, self._messages) if self._robot else self._plots
            with self._side:
                yield from (bars for _, bars in self._panels)
                if self._robot:
                    self._panels[0][1].styles.height = len(MOVES) + 2
                    yield self._room
        if not self._robot:
            yield self._messages
        yield Footer()

    def on_mount(self) -> None:
        self._draw()
        self.set_interval(_FRAME_SECONDS, self._draw_if_affordable)

    def _draw_if_affordable(self) -> None:
        if self._session.source.stop.is_set():
            self.exit()
        waited, spent = time.monotonic() - self._drawn_at, time.thread_time() - self._spent
        affordable = spent < _DRAWING_SHARE * waited and not self._session.source.behind
        if affordable or waited > _LONGEST_FRAME_SECONDS:
            self._drawn_at, self._spent = time.monotonic(), time.thread_time()
            self._draw()

    def on_key(self) -> None:
        self._drawn_at = 0.0

    def _draw(self) -> None:
        events = [event for _ in range(len(self._unshown)) for event in self._unshown.popleft()]
        self._models = with_readings(self._models, [x for x in events if isinstance(x, Reading)])
        classes = [label for x in self._models.values() if x.answer for label in x.answer.classes]
        self._keys = [*dict.fromkeys(self._keys + classes)]
        for (answer, bars), history in zip_longest(self._panels, self._models.values()):
            answer.display = bool(history or answer is self._panels[0][0])
            estimates = history and history.answer and history.answer.outputs
            bars.display = answer.display and not estimates
            if answer.display:
                answer.show(history, self._session.labeller)
                bars.show(history, self._keys, classes)
        self._side.display = any(bars.display for _, bars in self._panels)
        self._health.show(self._models, self._session)
        self._plots.show(self._models)
        self._messages.show([x for x in events if isinstance(x, Printed | Notice)])
        if self._robot:
            self._room.show(self._robot)

    def action_label(self, key: int) -> None:
        if key <= len(self._keys):
            self._session.source.mark(self._keys[key - 1] if key else None)
        else:
            self.push_screen(NameClass(), self._label_new_class)

    def _label_new_class(self, label: str | None) -> None:
        try:
            if label:
                check_label(label)
                self._keys.append(label)
                self._session.source.mark(label)
        except HelihubotError as error:
            self._messages.show([Notice(str(error))])

    def action_choose_sensors(self) -> None:
        if self._plots.strips:
            self.push_screen(ChooseSensors(self._plots))

    def action_pause(self) -> None:
        self._plots.paused = None if self._plots.paused else copy.deepcopy(self._models)
        self._plots.ago = 0

    def action_go_back(self, spans: float) -> None:
        plots = self._plots
        if spans and not plots.paused:
            self.action_pause()
        plots.ago = min(max(plots.ago + spans * plots.seconds, 0), SECONDS - plots.seconds)

    def action_zoom(self, steps: int) -> None:
        index = _SPANS.index(self._plots.seconds) + steps
        self._plots.seconds = _SPANS[min(max(index, 0), len(_SPANS) - 1)]
        self.action_go_back(0)

    def action_fix_axes(self) -> None:
        self._plots.fixed = not self._plots.fixed
