"""The way from any other dock to the Folder dock."""

from magicgui.widgets import Container
from napari import Viewer

from ..base import BaseWidget, open_dock
from ..layers.source import Source
from .setup import Prepare
from .widget import FolderWidget


def open_folder(
    viewer: Viewer, title: str = "", prepare: Prepare | None = None, source: Source | None = None
) -> FolderWidget:
    """Bring the dock to the front, set to the folder of `source` if it has none yet.

    With `prepare`, it runs that method under the name `title`, and otherwise the project's model.
    """
    widget = open_dock(viewer, FolderWidget, FolderWidget.title)
    widget.arrive(title, prepare, source)
    return widget


class FolderButton(Container):
    """A dock's last control. `host.picker`, if it has one, suggests the folder."""

    def __init__(self, host: BaseWidget, title: str = "", prepare: Prepare | None = None) -> None:
        def go() -> None:
            picker = getattr(host, "picker", None)
            open_folder(host.viewer, title, prepare, picker and picker.source)

        tooltip = "Do the same to a whole folder, review the masks, and write a report"
        super().__init__(widgets=[host.button("Next: Folder", go, tooltip)], labels=False)
        self.margins = (0, 0, 0, 0)
