"""Sends readings to the board and gets each one's answer, once and in order, over a faulty link."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal
from typing import NamedTuple

from helihubot.board.channel import OVERHEAD, Channel, Greeting, frame, unframe
from helihubot.board.ports import Disconnected, Port
from helihubot.board.repl import PROMPT, ignore
from helihubot.errors import BoardError
from helihubot.export.model_names import flash_command
from helihubot.model.parameters import neuron_count
from helihubot.shared.perceptron_line import KEPT_ANSWERS, LAST_NUMBER, wire_text

UNKNOWN, WAIT = "unknown", "wait"
LASTING_DIGITS = 8  # Of a checksum. A lesson changes the rest.

# The board reads nine digits of a number and ignores the rest, so only those are sent.
_NINE_DIGITS = Context(prec=9, rounding=ROUND_DOWN)
# Too large for any sensor: the board answers unknown, and counts it in its window.
_MISSING = "9e99"
# What a damaged frame looks like, in either direction.
_DAMAGED = re.compile(rb"^error:|^N\d+ |\*[0-9A-F]{5}$|" + PROMPT)
_NUMBERS = re.compile(rb"[-\d.,]+").fullmatch
# Bytes that the receivers of real boards hold.
_USB_ROOM, _UART_ROOM, _SMALLEST_ROOM = 255, 63, 31
_BITS_A_BYTE = 10  # With the start and stop bits.
_LARGEST_BATCH = 64
# No movement that still gets a label, with the rest before it, is longer than so many windows.
_WINDOWS_OF_EVENTS = 4
# A fault adds strikes and an answer takes one off: a run of faults means an overflowing receiver.
_STRIKES_PER_FAULT = 6
_STRIKES_TO_SLOW_DOWN = 30
_FAULTS_TO_GIVE_UP = 40


class Answer(NamedTuple):
    label: str  # A class, numbers between commas, UNKNOWN, WAIT, or a text that starts "error".
    scores: tuple[int, ...] = ()  # Each neuron's net input.


@dataclass
class Health:
    connected: bool = True
    errors: int = 0  # Damaged or missing lines.
    resends: int = 0
    restarts: int = 0  # Times that the board lost its place, as in a reset.
    board_us: int = 0  # What a recent answer took, as of the last greeting.


class _Request(NamedTuple):
    text: bytes
    starts_take: bool = False
    replayed: bool = False  # Sent again only to refill the board's window.


class _Frame(NamedTuple):
    number: int
    data: bytes
    completes: _Request | None


def reading_line(values: Iterable[float]) -> str:
    """The shortest line that the board rounds as the laptop rounds `values`."""
    return ",".join(map(_number, values))


def _number(value: float) -> str:
    if not abs(value) < 1e31:
        return _MISSING
    text = repr(float(value)).removesuffix(".0")
    if len(text) < 11:
        return text
    # Below any sensor's last place; three digits of exponent could overfill the longest line.
    return "0" if abs(value) < 1e-30 else f"{float(_NINE_DIGITS.plus(Decimal(text))):.9g}"


class _History:
    """The readings that bring the board's window back after a reset. No window has size 0."""

    def __init__(self, size: int, hop: int) -> None:
        self._size, self._hop = size, hop
        self._texts: deque[bytes] = deque(maxlen=size + hop if hop else _WINDOWS_OF_EVENTS * size)
        self._position = 0  # Readings since the board's window was empty.

    def __len__(self) -> int:
        return len(self._texts)

    def restart(self) -> None:
        self._texts.clear()
        self._position = 0

    def add(self, text: bytes, got_label: bool) -> None:
        self._texts.append(text)
        self._position += 1
        if got_label and not self._hop:  # After an event, the board is as after a restart.
            self.restart()

    def to_replay(self) -> list[_Request]:
        count = len(self._texts)
        if self._hop:  # From a start that keeps the answers due at the same readings.
            hops = max(0, self._position - self._size + 1) // self._hop
            count = self._position - hops * self._hop
        return [_Request(text, replayed=True) for text in self._texts][len(self._texts) - count :]


class Link:
    """`board` describes the model on the board, and `greeting` names its checksum and kernel."""

    def __init__(
        self,
        port: Port,
        expected_checksum: str | None = None,
        on_text: Callable[[str], object] | None = None,
        on_notice: Callable[[str], object] | None = None,
        name: str = "",
    ) -> None:
        self.health = Health()
        self._port = port
        self._channel = Channel(port, on_text or ignore, on_notice or ignore, name)
        self._checksum = expected_checksum
        self._slowest_s = 0.0
        self._room = _USB_ROOM
        self.greeting = self._greet()
        self.board = self._channel.describe(self._patience_s())
        self._room = max(_SMALLEST_ROOM, self.greeting.room)
        self._labels = {wire_text(label): label for label in self.board.labels}
        self._neurons = len(self.board.outputs) or neuron_count(len(self.board.labels))

        self._queue: deque[_Request] = deque()
        self._framed = 0  # Bytes of the queue's first reading that are in frames already.
        self._flight: deque[_Frame] = deque()
        self._written = 0  # Bytes of the frames in flight that have been written.
        self._number = 0
        self._history = _History(*self.board.window or (0, 0))
        self._waiting_since = time.monotonic()
        self._strikes = self._faults_in_a_row = 0

    @property
    def pending(self) -> int:
        """How many readings have no answer yet."""
        return len(self._queue) + sum(sent.completes is not None for sent in self._flight)

    def send(self, line: str, *, scores: bool = False, starts_take: bool = False) -> None:
        """Queue a line of readings for `receive`. A new take empties the board's window."""
        text = (b"?" if scores else b"") + line.encode()
        self._queue.append(_Request(text, starts_take and self.board.window is not None))

    def receive(self, timeout_s: float) -> list[Answer]:
        """Work the link until there are answers, or for `timeout_s`. Repairs can take longer."""
        deadline = time.monotonic() + timeout_s
        answers: list[Answer] = []
        while True:
            try:
                if not self._exchange(0 if answers else deadline, answers):
                    return answers
            except Disconnected:
                self._repair()

    def classify(
        self, lines: Iterable[str], scores: bool = False, takes: Iterable[int] | None = None
    ) -> Iterator[Answer]:
        """An answer for each line. `takes` numbers the recording that each belongs to."""
        numbers = iter(takes) if takes is not None else None
        last_take = None
        for line in lines:
            take = next(numbers) if numbers else 0
            self.send(line, scores=scores, starts_take=take != last_take)
            last_take = take
            while len(self._queue) > 2 * KEPT_ANSWERS:
                yield from self.receive(1)
        while self.pending:
            yield from self.receive(1)

    def is_error(self, answer: Answer) -> bool:
        return answer.label.startswith("error:") and answer.label not in self.board.labels

    def refresh_health(self) -> None:
        """Ask the board for its time per answer. Does nothing while readings are under way."""
        if not self._flight:
            self._greet()

    def _exchange(self, deadline: float, answers: list[Answer]) -> bool:
        """Write what fits and handle one line. Return False if none came before `deadline`."""
        self._fill_flight()
        self._write()
        overdue = self._waiting_since + self._patience_s() if self._flight else deadline
        line = self._channel.line(max(0.0, min(deadline, overdue) - time.monotonic()))
        reply = unframe(line) if line else None
        if reply and reply[0] > LAST_NUMBER:
            return True  # A late answer to a repeated greeting.
        if reply and self._is_next(*reply):
            self._accept(reply[1], answers)
            return not answers or bool(
                self._flight and self._queue and len(answers) < _LARGEST_BATCH
            )
        if line and not reply:
            self._channel.pass_on(line)
        if self._flight and (time.monotonic() > overdue or (line and _DAMAGED.search(line))):
            self._repair()
            return True
        return line is not None and time.monotonic() < deadline

    def _is_next(self, number: int, text: bytes) -> bool:
        in_turn = not text.startswith(b"error: out of turn") or text in self._labels
        return bool(self._flight) and number == self._flight[0].number and in_turn

    def _fill_flight(self) -> None:
        # A part leaves a third of the room to the next, so the wire stays busy during an answer.
        longest = max(self._room * 2 // 3, _SMALLEST_ROOM) - OVERHEAD
        in_flight = sum(len(sent.data) for sent in self._flight)
        while self._queue and len(self._flight) < KEPT_ANSWERS and in_flight < self._room:
            reading = self._queue[0]
            starts_run = reading.starts_take and not self._framed
            # Frame 0 travels alone: were it lost, frame 1 could be answered from an older run.
            if self._flight and (starts_run or self._flight[0].number == 0):
                return
            if not self._flight:
                self._waiting_since = time.monotonic()
            if starts_run:
                self._number = 0
            rest = reading.text[self._framed :]
            if len(rest) > longest + 1 or rest.startswith(b"&"):
                sent = _Frame(self._number, frame(self._number, b"&" + rest[:longest]), None)
                self._framed += min(longest, len(rest))
            else:
                sent = _Frame(self._number, frame(self._number, rest), self._queue.popleft())
                self._framed = 0
            self._flight.append(sent)
            in_flight += len(sent.data)
            self._number = self._number % LAST_NUMBER + 1

    def _write(self) -> None:
        """Never let more bytes go unanswered than the board's receiver holds."""
        data = b"".join(sent.data for sent in self._flight)[self._written : self._room]
        if data:
            self._written += len(data)
            self._port.write(data)

    def _accept(self, text: bytes, answers: list[Answer]) -> None:
        sent = self._flight.popleft()
        self._written = max(0, self._written - len(sent.data))
        self._note_wait(self._waiting_since)
        self._strikes = max(0, self._strikes - 1)
        reading = sent.completes
        if reading is None or reading.replayed:
            return
        self._faults_in_a_row = 0
        if reading.starts_take:
            self._history.restart()
        answer = self._decode(text, reading.text.startswith(b"?"))
        if not (self.is_error(answer) or reading.text.startswith(b"!")):  # Lessons stay apart.
            self._history.add(reading.text, answer.label in self.board.labels)
        answers.append(answer)

    def _decode(self, text: bytes, scored: bool) -> Answer:
        label, *scores = text.rsplit(b",", self._neurons) if scored else [text]
        if label in self._labels or label.decode("latin-1") in (UNKNOWN, WAIT) or _NUMBERS(label):
            return Answer(self._labels.get(label) or label.decode(), tuple(map(int, scores)))
        return Answer(text.decode(errors="replace") or "error: no readings")

    def _repair(self) -> None:
        """Let the line fall quiet, then send again all that is unanswered."""
        self.health.errors += 1
        self.health.resends += len(self._flight)
        self._faults_in_a_row += 1
        if self._faults_in_a_row > _FAULTS_TO_GIVE_UP + 4 * len(self._history):
            raise BoardError(
                f"too many lines to and from {self._port.name} are damaged. Check the cable and "
                "--baud, and that no other program uses the port."
            )
        expected = self._greet().expected
        self._written = 0
        if expected != self._number:  # Otherwise the board got everything, and was only slow.
            self._strikes += _STRIKES_PER_FAULT
        if self._strikes >= _STRIKES_TO_SLOW_DOWN and self._room > _SMALLEST_ROOM:
            self._room = _UART_ROOM if self._room > _UART_ROOM else _SMALLEST_ROOM
            self._strikes = 0
            self._start_over()
        elif self._flight and self._flight[0].number == 0:
            pass  # Frame 0 is taken whatever the board expects.
        elif not expected or expected not in (self._number, *(f.number for f in self._flight)):
            self.health.restarts += 1
            self._start_over()

    def _start_over(self) -> None:
        """Begin a new run, with enough old readings to bring the window back as it was."""
        unanswered = [sent.completes for sent in self._flight if sent.completes] + list(self._queue)
        readings = [reading for reading in unanswered if not reading.replayed]
        if not (readings and readings[0].starts_take):
            readings[:0] = self._history.to_replay()
        self._queue = deque(readings)
        self._flight.clear()
        self._framed = self._number = 0

    def _greet(self) -> Greeting:
        greeting = self._channel.greet(self._patience_s())
        self._note_wait(time.monotonic() - self._channel.round_trip_s)
        self._checksum = self._checksum or greeting.checksum[:LASTING_DIGITS]
        if not greeting.checksum.startswith(wanted := self._checksum[: len(greeting.checksum)]):
            if greeting.checksum.startswith(self._checksum[:LASTING_DIGITS]):
                raise BoardError(
                    f"the board on {self._port.name} holds this model, but with another lesson. "
                    "`helihubot pull` fetches it as it is now; `helihubot flash MODEL` replaces it."
                )
            raise BoardError(
                f"the board on {self._port.name} holds a different model ({greeting.checksum}, not "
                f"{wanted}). Run `{flash_command(greeting.name)}`."
            )
        self.health.board_us = greeting.microseconds
        return greeting

    def _note_wait(self, since: float) -> None:
        self._waiting_since = time.monotonic()
        self._slowest_s = max(self._waiting_since - since, 0.98 * self._slowest_s)

    def _patience_s(self) -> float:
        on_the_wire_s = 2 * _BITS_A_BYTE * self._room / self._port.baud
        return 0.25 + on_the_wire_s + min(5.0, 3 * self._slowest_s)
