"""The Folder dock: run a method on a folder, review the masks, check the number and publish it."""

from .button import FolderButton, open_folder
from .widget import FolderWidget

__all__ = ["FolderButton", "FolderWidget", "open_folder"]
