"""The Folder dock."""

from .panel import FolderPanel

__all__ = ["FolderPanel"]
