"""Each class's share of the image, counted in the mask that is shown."""

from typing import Any

from ...images.image import Image
from ...measurement.measuring import measure
from ..base import BaseWidget
from ..image_picker import ImagePicker
from ..jobs import JobRunner
from .class_list import ClassList
from .overlays import Overlays


class Shares:
    def __init__(
        self, host: BaseWidget, picker: ImagePicker, overlays: Overlays, classes: ClassList
    ) -> None:
        self._viewer, self._picker = host.viewer, picker
        self._overlays, self._classes = overlays, classes
        self._runner = host.status.follow(JobRunner())

    def count(self) -> None:
        if (mask := self._finished_mask()) is not None:
            self._runner.start(lambda: _shares(mask), self._classes.show_shares)

    def drop_if_stale(self) -> None:
        if self._finished_mask() is None:
            self.drop()

    def drop(self, *_: Any) -> None:
        self._runner.cancel()
        self._classes.show_shares({})

    def _finished_mask(self) -> Image | None:
        if (source := self._picker.source) is None:
            return None
        output = self._overlays.mask(source)
        layer = output.layer(self._viewer)
        return None if layer is None or output.caveat else Image(layer.data, source.output_axes)


def _shares(mask: Image) -> dict[int, float]:
    """Over all frames, and of the pixels that have a class."""
    pixels = measure(mask).groupby("class")["pixels"].sum().drop(0, errors="ignore")
    return dict(pixels / pixels.sum())
