"""Keeps in touch with the board's server through resets, stray Ctrl-Cs and pulled cables."""

import json
import random
import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice

from helihubot.board.ports import Disconnected, Port
from helihubot.board.repl import CLEAN_UP_S, PROMPT, Repl, no_answer, traceback_in
from helihubot.data.live.lines import LineSplitter
from helihubot.errors import BoardError
from helihubot.export.model_names import flash_command, in_words
from helihubot.shared.perceptron_line import CHECK_LENGTH, LAST_NUMBER, SLOT, crc_step, header, seal

# What a frame adds to the text of a part: `N999 &`, the check and the line's end.
OVERHEAD = len("N999 &") + CHECK_LENGTH + 1
_CRC_TABLE = [crc_step(byte) for byte in range(256)]

_GIVE_UP_S = 6.0
_REPLUG_S = 10.0
# A booting board, or a robot that polls slowly, gets this long before its program is stopped.
_QUIET_S = 1.5
_SWITCHES = 3  # A reset meanwhile brings main.py's model back.
# Questions are numbered apart from readings, so that their answers mark a point in the stream.
_QUESTION_NUMBERS = range(LAST_NUMBER + 1, 10_000)
_NO_MODULE = "no module named 'perceptron'"
_NO_MODEL = re.compile(r"NoModel: (no model(?: named '(.*?)')? .*): run `")


@dataclass(frozen=True)
class Greeting:
    checksum: str
    kernel: str
    room: int  # Bytes that the board's receiver holds.
    expected: int  # The number of the reading that it takes next.
    microseconds: int  # What a recent answer took.
    name: str = ""  # Of the model.


@dataclass(frozen=True)
class Description:
    sensors: tuple[str, ...]
    labels: tuple[str, ...]
    places: tuple[int, ...]
    ranges: dict[int, tuple[int, int]]  # Of the checked sensors, by index, in fixed point.
    window: tuple[int, int] | None  # Size and hop.
    rate_hz: float | None
    unused: tuple[int, ...] = ()  # Sensors that reach no neuron.
    # If it estimates: for each of `labels`, its places, and its least and most in fixed point.
    outputs: tuple[tuple[int, int, int], ...] = ()
    calibration: tuple[int, ...] = ()

    @property
    def sensor_names(self) -> tuple[str, ...]:
        return self.sensors

    @property
    def classes(self) -> tuple[str, ...]:
        return () if self.outputs else self.labels

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.labels if self.outputs else ()

    @property
    def span(self) -> int:
        return self.window[0] if self.window else 1

    @property
    def window_hz(self) -> float | None:
        return self.rate_hz if self.window else None


def frame(number: int, text: bytes) -> bytes:
    line = bytearray(b"N%d %s%s\n" % (number, text, bytes(CHECK_LENGTH)))
    seal(line, len(line) - 1 - CHECK_LENGTH, _CRC_TABLE)
    return bytes(line)


def unframe(line: bytes) -> tuple[int, bytes] | None:
    """The number and text of an undamaged frame, given without its line end."""
    end = len(line) - CHECK_LENGTH
    if end < 3 or not line.startswith(b"N"):
        return None
    buffer = bytearray(line)
    number, start = divmod(header(buffer), SLOT)
    return (number, line[start:end]) if 0 < start <= end and seal(buffer, end, _CRC_TABLE) else None


def _text_and_frame(line: bytes) -> list[bytes]:
    """A frame may follow what a program printed with no line end. The REPL echoes ours."""
    if not line.startswith((b"N", b"... ")) and PROMPT not in line:
        for found in islice(re.finditer(rb"N\d+ ", line), 4):
            if unframe(line[found.start() :]):
                return [line[: found.start()], line[found.start() :]]
    return [line]


class Channel:
    """`on_text` gets what else the board prints; `on_notice`, what was done to reach it.

    The board is made to serve the model called `name`.
    """

    def __init__(
        self,
        port: Port,
        on_text: Callable[[str], object],
        on_notice: Callable[[str], object],
        name: str = "",
    ) -> None:
        self.port = port
        self._name = name
        self._on_text = on_text
        self._on_notice = on_notice
        self.round_trip_s = 0.0  # Of the last question.
        self._lines: deque[bytes] = deque()
        self._splitter = LineSplitter()
        self._last_heard_at = 0.0
        # A random start keeps answers to an earlier command from passing for ours.
        first = random.randrange(len(_QUESTION_NUMBERS))
        self._numbers = islice(cycle(_QUESTION_NUMBERS), first, None)

    def line(self, timeout_s: float) -> bytes | None:
        """The next line without its end. The REPL's prompt counts as one."""
        deadline = time.monotonic() + timeout_s
        while not self._lines:
            data = self.port.read(deadline - time.monotonic())
            if not data:
                return None
            self._last_heard_at = time.monotonic()
            self._split(data)
            if not self._lines and self._last_heard_at > deadline:
                return None
        return self._lines.popleft()

    def _split(self, data: bytes) -> None:
        whole = self._splitter.split(data)
        if self._splitter.partial.endswith(PROMPT):
            whole += self._splitter.flush()
        for line in whole:
            self._lines.extend(_text_and_frame(line))

    def pass_on(self, line: bytes) -> None:
        if line and not line.startswith((b"error:", PROMPT)):
            self._on_text(line.decode(errors="replace"))

    def greet(self, patience_s: float) -> Greeting:
        """Once this returns, the board has worked through all that was sent before."""
        for _ in range(_SWITCHES):
            _, checksum, kernel, *rest = self._ask(b"hello", patience_s).decode().split()
            room, expected, microseconds = map(int, rest[:3])
            if (served := "".join(rest[3:])) == self._name:
                return Greeting(checksum, kernel, room, expected, microseconds, served)
            if not self._serve_anew():
                break
            self._on_notice(
                f"The board was serving {in_words(served)}, so its program was stopped. "
                "Reset the board to run main.py again."
            )
        raise BoardError(
            f"the board on {self.port.name} keeps serving {in_words(served)}, not "
            f"{in_words(self._name)}. Check that its program lets Ctrl-C through."
        )

    def describe(self, patience_s: float) -> Description:
        facts = json.loads(self._ask(b"describe", patience_s))
        if "unused" not in facts:
            raise BoardError(
                f"the board on {self.port.name} was flashed by an early helihubot. "
                f"Run `{flash_command(self._name)}` again."
            )
        while (known := len(facts["sensors"])) < facts["count"]:
            more = json.loads(self._ask(b"describe %d" % known, patience_s))
            for name in facts.keys() & {"sensors", "places", "ranges", "unused"}:
                facts[name] += more[name]
        return Description(
            sensors=tuple(facts["sensors"]),
            labels=tuple(facts["labels"]),
            places=tuple(facts["places"]),
            ranges={sensor: (low, high) for sensor, low, high in facts["ranges"]},
            window=facts["window"] and tuple(facts["window"]),
            rate_hz=facts["rate_hz"],
            unused=tuple(facts["unused"]),
            outputs=tuple(map(tuple, facts.get("outputs", ()))),
            calibration=tuple(facts.get("calibration", ())),
        )

    def _ask(self, question: bytes, patience_s: float) -> bytes:
        deadline = None
        while True:
            try:
                return self._ask_until_answered(question, patience_s)
            except Disconnected:
                if deadline is None:
                    deadline = time.monotonic() + _REPLUG_S
                    self._on_notice(f"Lost {self.port.name}; waiting for it to come back...")
                time.sleep(0.2)  # A port that is going can still be opened.
                left_s = deadline - time.monotonic()
                if left_s < 0 or not self.port.reopen(left_s):
                    raise

    def _ask_until_answered(self, question: bytes, patience_s: float) -> bytes:
        """Ask until the server answers, and start it where the board sits at the REPL."""
        began = time.monotonic()
        stop_at = began + _QUIET_S + 2 * patience_s
        self.port.recent = b""
        asked: dict[int, float] = {}
        started = False
        while time.monotonic() < began + _GIVE_UP_S + 4 * patience_s:
            asked[number := next(self._numbers)] = time.monotonic()
            # The line end closes whatever half line the board may hold. CR suits the REPL too.
            self.port.write(b"\r" + frame(number, question)[:-1] + b"\r\n")
            reply = self._await_reply(asked, patience_s)
            if isinstance(reply, bytes):
                return reply
            self._check_flashed()
            # The raw REPL is silent, so a board that says nothing may be there.
            if reply or time.monotonic() > stop_at:
                if b"KeyboardInterrupt" in self.port.recent:
                    self._on_notice("Noise on the link stopped the board's program; serving anew.")
                elif traceback := traceback_in(self.port.recent):
                    if started:
                        raise BoardError(
                            f"the server does not start on {self.port.name}. Run "
                            f"`{flash_command(self._name)}` again. The board said:\n{traceback}"
                        )
                    self._on_notice(f"Serving anew, since the board's program raised:\n{traceback}")
                if (started := self._serve_anew()) and not reply:
                    self._on_notice(
                        "The board was not serving readings, so any program on it was stopped. "
                        "Reset the board to run that again."
                    )
                    began = min(time.monotonic(), began + CLEAN_UP_S)
                stop_at = time.monotonic() + CLEAN_UP_S
        raise no_answer(self.port, "readings", f"run `{flash_command(self._name)}`")

    def _await_reply(self, asked: dict[int, float], patience_s: float) -> bytes | bool:
        """The reply's text, or else whether the REPL spoke instead."""
        deadline = time.monotonic() + patience_s
        while True:
            line = self.line(max(0.0, deadline - time.monotonic()))
            if line is None:
                arriving = (
                    self._splitter.partial.startswith(b"N") and self._last_heard_at > deadline - 0.1
                )
                if not arriving:
                    return False
                deadline = time.monotonic() + 0.2  # A description can take seconds on the wire.
            elif (reply := unframe(line)) and not reply[1].startswith((b"hello", b"describe")):
                if reply[0] in asked:
                    self.round_trip_s = time.monotonic() - asked[reply[0]]
                    return reply[1]
            else:
                self.pass_on(line)
                if PROMPT in line:
                    return True
                if time.monotonic() > deadline and not self._lines:
                    return False

    def _check_flashed(self) -> None:
        heard = self.port.recent.decode(errors="replace")
        board, remedy = f"the board on {self.port.name}", f"Run `{flash_command(self._name)}`."
        if _NO_MODULE in heard:
            raise BoardError(f"{board} has no model. {remedy}")
        for lack, name in _NO_MODEL.findall(heard):
            if name == self._name:  # As it starts, main.py may ask for another.
                lack, _, others = lack.partition(" on this board")
                others = others.replace(", which has ", "; it has ", 1)
                choice = "Choose one with --name, or run" if others else "Run"
                raise BoardError(f"{board} has {lack}{others}. {choice} `{flash_command(name)}`.")

    def _serve_anew(self) -> bool:
        """Stop whatever runs and start the server. False if the prompt is not to be had."""
        model = b"perceptron.load(name=%r)" % self._name if self._name else b""
        try:
            repl = Repl(self.port)
            output = repl.start(b"import perceptron;perceptron.serve(%s)" % model)
        except Disconnected:
            raise
        except BoardError:
            return False
        self._split(repl.last_words + b"\n")
        while self._lines:
            self.pass_on(self._lines.popleft())
        self._split(output)
        return True
