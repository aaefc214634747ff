"""Naming many files or images in a short message."""

from collections.abc import Iterable

_MOST_NAMED = 3


def some_of(texts: Iterable[str], most: int = _MOST_NAMED) -> str:
    """Such as 'a, b, c and 4 more'. Each is named once."""
    distinct = list(dict.fromkeys(texts))
    more = len(distinct[most:])
    return ", ".join(distinct[:most]) + (f" and {more} more" if more else "")
