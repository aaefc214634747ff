"""Where Chromaseg keeps the user's own files between runs."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    """The system's place for a program's data, unless CHROMASEG_DATA names another."""
    return Path(os.environ.get("CHROMASEG_DATA") or user_data_path("chromaseg", appauthor=False))
