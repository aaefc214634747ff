"""A viewer's project, and all that keeps it in step with the layers and safe on disk."""

from .workspace import Workspace, workspace_of

__all__ = ["Workspace", "workspace_of"]
