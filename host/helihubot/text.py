"""Keeping users' text as text."""

import os
import re
import shlex
from collections.abc import Sequence

# Control characters, line separators, lone surrogates and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` on one line, with all that could steer a terminal spelled as an escape."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def command_line(words: Sequence[str]) -> str:
    from subprocess import list2cmdline  # Too slow an import for every command.

    return list2cmdline(words) if os.name == "nt" else shlex.join(words)
