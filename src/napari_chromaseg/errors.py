"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """A user's mistake. The message says what is wrong and what to do."""


class Cancelled(Exception):
    """Raised by a progress watcher to stop the work that it watches."""
