"""Gives a lesson to a board that serves the line protocol."""

from collections.abc import Iterable

from helihubot.board.link import Link, reading_line
from helihubot.errors import BoardError

# Readings, their label, and the number of their take.
Row = tuple[Iterable[float], str, int]

NO_HELP = (
    "The rows do not show that a change would help, so the board answers as it was trained. They "
    "count in the next lesson. If it is often wrong, show every class, from more places."
)
_SHOWN = "!shown"
_WAIT_S = 1.0
_MOST_PENDING = 64


class RemoteTeacher:
    """The board's teacher, from the lesson that it has saved. No readings may be under way."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._order("!begin")
        self._restarts = link.health.restarts

    def show(self, rows: Iterable[Row]) -> int:
        """Returns how many rows the board took."""
        link, shown, last_take = self._link, 0, None
        for readings, label, take in rows:
            if link.board.window and take != last_take:
                link.send("!restart")
            last_take = take
            link.send(f"!{link.board.labels.index(label)} {reading_line(readings)}")
            shown += self._replies(_MOST_PENDING).count(_SHOWN)
        return shown + self._replies().count(_SHOWN)

    def learn(self) -> str:
        """Learn and save. Returns the model's new checksum."""
        self._check_no_reset()
        while (reply := self._order("!learn")) == "!learning":
            pass
        self._check_no_reset()
        return reply.split()[-1]

    def helped(self) -> bool:
        """A board that an earlier release flashed takes every lesson, and knows no such order."""
        self._link.send("!helped")
        return self._answers()[-1] != "!no"

    def forget(self) -> None:
        self._order("!forget")

    def _check_no_reset(self) -> None:
        if self._link.health.restarts != self._restarts:
            raise BoardError(
                "the board reset during the lesson, and may have lost it. Check its power and "
                "any watchdog, and teach it again."
            )

    def _order(self, line: str) -> str:
        self._link.send(line)
        return self._replies()[-1]

    def _answers(self, most_pending: int = 0) -> list[str]:
        replies: list[str] = []
        while self._link.pending > most_pending:
            replies += (answer.label for answer in self._link.receive(_WAIT_S))
        return replies

    def _replies(self, most_pending: int = 0) -> list[str]:
        for reply in (replies := self._answers(most_pending)):
            if "lesson failed" in reply:
                raise BoardError(
                    f"{reply.removeprefix('error: ')}. The board keeps what it had saved. Free "
                    "some of its memory or its filesystem, or train a smaller model."
                )
            if not reply.startswith("!"):
                raise BoardError(
                    "the board's model cannot be taught. Train it with --teachable, and flash it."
                )
        return replies
