"""Fill to borders: one click paints the region under the pointer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Labels

from ...images.axes import CHANNEL
from ...learning.strokes import Strokes
from ...palettes.regions import region_at
from ...palettes.warm_up import warm_up
from ...project.edits import nothing, overlaid
from ..base import BaseWidget, compile_in_background
from ..image_picker import ImagePicker
from ..jobs import JobRunner
from ..layers.source import Source
from .strokes_panel import StrokesPanel

_CLICK_REACH = 4  # screen pixels; a longer drag pans the view


class BorderFill:
    def __init__(
        self,
        host: BaseWidget,
        picker: ImagePicker,
        strokes: StrokesPanel,
        ready_to_paint: Callable[[], Labels],
    ) -> None:
        self._host, self._picker, self._strokes = host, picker, strokes
        self._ready_to_paint = ready_to_paint
        self._runner = host.status.follow(JobRunner())
        self.box = CheckBox(
            text="Fill to borders",
            tooltip="In place of the brush: a click paints the whole region under the pointer",
        )
        self.box.changed.connect(self._on_toggled)

    def fill(self, source: Source, position: tuple[int, ...], class_id: int) -> None:
        """Paint the region around a pixel, as one step to undo. What is painted already stays."""
        workspace, image = self._host.workspace, source.image()
        image_id = workspace.image_for(source).id

        def find() -> Strokes:
            window, region = region_at(image, position)
            pixels = (
                along + side.start for along, side in zip(region.nonzero(), window, strict=True)
            )
            indices = np.ravel_multi_index(tuple(pixels), image.label_shape)
            ids = np.full(len(indices), class_id, np.min_scalar_type(class_id))
            return Strokes(image.label_shape, indices, ids)

        def paint(region: Strokes) -> None:
            workspace.strokes.read_all()
            if painted := workspace.project.image(image_id):
                own = painted.strokes or nothing(Strokes, region.shape)
                workspace.project.update(image_id, strokes=overlaid(region, own))

        self._runner.start(find, paint)

    def switch_off(self) -> None:
        """Without taking up the brush."""
        if self.box.value:
            with self.box.changed.blocked():
                self.box.value = False
            self._host.viewer.mouse_drag_callbacks.remove(self._on_press)

    def _on_toggled(self, is_on: bool) -> None:
        compile_in_background(warm_up)
        callbacks = self._host.viewer.mouse_drag_callbacks
        (callbacks.append if is_on else callbacks.remove)(self._on_press)
        with self._host.reporting():
            self._ready_to_paint().events.mode.connect(self._on_tool_chosen)

    def _on_tool_chosen(self, event: Any) -> None:
        if event.source.mode != "pan_zoom":
            self.switch_off()

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        pressed, world, is_left = np.array(event.pos), event.position, event.button == 1
        yield
        while event.type == "mouse_move":
            yield
        source, layer = self._picker.source, self._strokes.layer
        is_click = is_left and np.abs(event.pos - pressed).max() <= _CLICK_REACH
        if (
            is_click
            and source
            and layer is viewer.layers.selection.active
            and layer
            and layer.selected_label
        ):
            axes = source.output_axes
            pixel = source.placement.in_world_of(viewer).to_pixels(world[-len(axes) :])
            position = (
                round(i) for axis, i in zip(axes, pixel, strict=True) if axis not in CHANNEL
            )
            self.fill(source, tuple(position), layer.selected_label)
