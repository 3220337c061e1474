"""Failures that the user can mend. Each message names the cause and the remedy."""


class HelihubotError(Exception):
    """The command line prints these without a traceback and exits with 1."""


class DataError(HelihubotError, ValueError):
    """Readings or options that cannot be read, learned from or classified."""


class ModelError(HelihubotError, ValueError):
    """A model that is damaged, too new or past a limit."""


class BoardError(HelihubotError):
    """A port or a board that does not do what was asked."""


class UsageError(HelihubotError):
    """Options that contradict each other. The command line exits with 2."""
