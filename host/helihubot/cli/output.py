"""Results go to stdout; progress and messages go to stderr."""

import sys

from helihubot.text import printable


def say(message: str) -> None:
    """Tell the user something that is not the command's result."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
