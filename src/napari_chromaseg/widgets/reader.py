"""Opening a .chromaseg file by File > Open, or by dropping it on the window."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError

_NO_LAYERS = [(None,)]  # napari's sign that a reader has succeeded, and has nothing to add


def get_reader(path: str | list[str]) -> Callable[[str], list[tuple[None]]] | None:
    return _read if isinstance(path, str) and path.lower().endswith(".chromaseg") else None


def _read(path: str) -> list[tuple[None]]:
    from napari import current_viewer

    from .painting.handover import painting_dock

    if (viewer := current_viewer()) is None:
        raise InputError("A Chromaseg project opens in a napari window. In a script, use load.")
    painting_dock(viewer).open_project(Path(path))
    return _NO_LAYERS
