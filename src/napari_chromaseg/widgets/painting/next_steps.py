"""The buttons that lead from a mask to the other docks. Those are imported when first wanted."""

from collections.abc import Callable

from magicgui.widgets import Container
from napari.layers import Layer

from ...errors import InputError
from ..base import BaseWidget, open_dock
from ..controls import row
from ..image_picker import ImagePicker
from .overlays import Overlays


class NextSteps(Container):
    """`publish` makes the dock's model the project's."""

    def __init__(
        self, host: BaseWidget, picker: ImagePicker, overlays: Overlays, publish: Callable[[], None]
    ) -> None:
        self._viewer, self._picker = host.viewer, picker
        self._overlays, self._publish = overlays, publish
        buttons = row(
            host.button("Check", self._check, "How right is the number? Answer some spots to see"),
            host.button("Next: Objects", self._objects, "Count, measure and sort them"),
            host.button("Next: Folder", self._folder, "Do the same to a whole folder"),
        )
        super().__init__(widgets=[buttons], labels=False)
        self.margins = (0, 0, 0, 0)

    def _check(self) -> None:
        from ..evaluation.widget import open_check

        open_check(self._viewer, self._mask())

    def _objects(self) -> None:
        from ..objects.widget import ObjectsWidget

        mask = self._mask()
        open_dock(self._viewer, ObjectsWidget, "Objects").mask.value = mask

    def _folder(self) -> None:
        from ..folder import open_folder

        self._publish()
        open_folder(self._viewer, source=self._picker.source)

    def _mask(self) -> Layer:
        output = self._overlays.mask(self._picker.required_source())
        mask = output.layer(self._viewer)
        if mask is None or output.caveat:
            raise InputError("This needs a finished mask. Paint two classes, and click Segment.")
        self._publish()
        return mask
