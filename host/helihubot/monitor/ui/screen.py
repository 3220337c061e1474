"""The Textual screen. It draws what the session has gathered; it may skip frames, never data."""

import copy
import time
from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, SelectionList

from helihubot.errors import HelihubotError
from helihubot.limits import MAX_MODELS
from helihubot.monitor.events import Notice
from helihubot.monitor.session import Session
from helihubot.monitor.ui.panels import CurrentClass, HealthBar, LogPane, NetInputs, RoomMap
from helihubot.monitor.ui.plots import Axis, Plots
from helihubot.monitor.ui.state import State
from helihubot.simulation.robot import MOVES, Robot
from helihubot.text import printable

_FRAME_SECONDS = 0.05
_LONGEST_FRAME_SECONDS = 0.4
# Drawing may take this share of a processor. The rest belongs to the readings.
_DRAWING_SHARE = 0.15
_STYLES = """
Screen { background: #10141c; color: #dde3ee; }
Static { text-wrap: nowrap; text-overflow: clip; }

CurrentClass, Plots, NetInputs, RoomMap, RichLog, RichLog:focus {
    border: round #3b4458;
    border-title-color: #aab4c8;
    border-subtitle-color: #aab4c8;
    background: #10141c;
    background-tint: transparent;
}

HealthBar { height: 1; padding: 0 1; text-overflow: ellipsis; }
#answers { height: 5; }
CurrentClass { width: 1fr; height: 5; text-align: center; }
#main { width: 1fr; }
#side { width: 33%; max-width: 56; }
Plots, NetInputs, RoomMap { height: 1fr; }
RichLog { height: 20%; min-height: 4; max-height: 10; }
RichLog { overflow: hidden auto; scrollbar-size-vertical: 1; }
RichLog.tall { height: 3fr; max-height: 100%; }
Footer { background: #1b2230; }

ModalScreen { align: center middle; background: #10141c 60%; }
ModalScreen > SelectionList, ModalScreen > Input {
    width: 46;
    max-height: 90%;
    border: round #62b8ff;
}
"""


class ChooseSensors(ModalScreen[set[str]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,escape,s", "done", priority=True),
        Binding("n", "none"),
    ]

    def __init__(self, sensors: Sequence[str], shown: Sequence[str]) -> None:
        super().__init__()
        self._list = SelectionList(*[(Text(printable(s)), s, s in shown) for s in sensors])
        self._list.border_title = "Sensors to plot"
        self._list.border_subtitle = "space ticks · n none · enter done"

    def compose(self) -> ComposeResult:
        yield self._list

    def action_none(self) -> None:
        self._list.deselect_all()

    def action_done(self) -> None:
        self.dismiss(set(self._list.selected))


class NameClass(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, key: int) -> None:
        super().__init__()
        self._input = Input()
        self._input.border_title = f"Name the class for key {key}"
        self._input.border_subtitle = "enter starts labelling · esc cancels"

    def compose(self) -> ComposeResult:
        yield self._input

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class MonitorScreen(App[None]):
    CSS = _STYLES
    TITLE = "helihubot monitor"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("1", "label(1)", "label", key_display="1-9"),
        *(Binding(str(key), f"label({key})", show=False) for key in range(2, 10)),
        Binding("0", "stop_labelling", "stop"),
        Binding("s", "choose_sensors", "sensors"),
        Binding("space,p", "pause", "pause", key_display="p"),
        Binding("a", "fix_axes", "axes"),
        Binding("plus,equals_sign", "zoom(-1)", "zoom", key_display="+-"),
        Binding("minus", "zoom(1)", show=False),
        Binding("left", "go_back(0.2)", show=False),
        Binding("right", "go_back(-0.2)", show=False),
        Binding("l", "tall_log", "log"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(
        self, session: Session, axis: Axis | None = None, robot: Robot | None = None
    ) -> None:
        super().__init__()
        self.session = session
        self.state = State()
        self.plots = Plots(axis)
        self._health = HealthBar()
        self._panels = [(CurrentClass(), NetInputs()) for _ in range(MAX_MODELS)]
        self._room = RoomMap(robot) if robot else None
        if robot:
            self._panels[0][1].styles.height = len(MOVES) + 2
        self._side, self._messages = Vertical(id="side"), LogPane()
        self._drawn_at = self._spent = 0.0

    def compose(self) -> ComposeResult:
        yield self._health
        yield Horizontal(*(answer for answer, _ in self._panels), id="answers")
        with Horizontal():
            with Vertical(id="main"):
                yield self.plots
                if self._room:  # The map needs the full height.
                    yield self._messages
            with self._side:
                yield from (bars for _, bars in self._panels)
                if self._room:
                    yield self._room
        if not self._room:
            yield self._messages
        yield Footer()

    def on_mount(self) -> None:
        self._draw()
        self.session.deliver_to(self.state.add)
        self.set_interval(_FRAME_SECONDS, self._draw_if_affordable)

    def _draw_if_affordable(self) -> None:
        if self.session.failure:
            self.exit()
        waited, spent = time.monotonic() - self._drawn_at, time.thread_time() - self._spent
        affordable = spent < _DRAWING_SHARE * waited and not self.session.behind
        if affordable or waited > _LONGEST_FRAME_SECONDS:
            self._drawn_at, self._spent = time.monotonic(), time.thread_time()
            self._draw()

    def on_key(self) -> None:
        self._drawn_at = 0.0

    def _draw(self) -> None:
        state = self.state
        with state.lock:
            self._health.show(state, self.session)
            keys = self._keys()
            for (answer, bars), watched in zip_longest(self._panels, state.models.values()):
                answer.display = bool(watched or answer is self._panels[0][0])
                estimates = watched and watched.answer and watched.answer.outputs
                bars.display = answer.display and not estimates
                if answer.display:
                    answer.show(watched, self.session.labeller)
                    bars.show(watched, keys, state.classes)
            self._side.display = any(bars.display for _, bars in self._panels)
            self.plots.show(state)
            messages = [state.messages.popleft() for _ in range(len(state.messages))]
        if self._room:
            self._room.show()
        self._messages.show(messages)

    def _keys(self) -> list[str]:
        """The class of each number key: those that the user named, then the models'."""
        keys = self.session.labeller.classes
        keys += [label for label in self.state.classes if label not in keys]
        return keys

    def action_label(self, key: int) -> None:
        keys = self._keys()
        if key <= len(keys):
            self.session.mark(keys[key - 1])
        else:
            self.push_screen(NameClass(len(keys) + 1), self._label_new_class)

    def _label_new_class(self, label: str | None) -> None:
        try:
            if label:
                self.session.labeller.add_class(label)
                self.session.mark(label)
        except HelihubotError as error:
            self.state.add([Notice(str(error))])

    def action_stop_labelling(self) -> None:
        self.session.mark(None)

    def action_choose_sensors(self) -> None:
        def choose(sensors: set[str] | None) -> None:
            self.plots.chosen = sensors or set()

        if self.plots.strips:
            self.push_screen(ChooseSensors([*self.plots.strips], self.plots.shown), choose)

    def action_pause(self) -> None:
        with self.state.lock:
            self.plots.paused = None if self.plots.paused else copy.deepcopy(self.state.models)
        self.plots.ago = 0

    def action_go_back(self, spans: float) -> None:
        if not self.plots.paused:
            self.action_pause()
        self.plots.go_back(spans)

    def action_fix_axes(self) -> None:
        self.plots.fixed = not self.plots.fixed

    def action_zoom(self, steps: int) -> None:
        self.plots.zoom(steps)

    def action_tall_log(self) -> None:
        self._messages.toggle_class("tall")
