"""The chromaseg command. Each command imports what it needs when it runs, so --help is quick."""

from .app import main

__all__ = ["main"]
