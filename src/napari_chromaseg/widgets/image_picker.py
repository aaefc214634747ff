"""The top of every form: which image, and how to read its axes, channels and pixel size."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from magicgui.widgets import Container
from napari.layers import Layer
from psygnal import Signal

from ..errors import InputError
from ..images.axes import CHANNEL
from ..io.finding import find_images
from ..io.references import ImageRef
from ..project.project import OPENED, SETTINGS
from .base import BaseWidget
from .controls import Choice, Folded, LayerChoice, TickList, column, labelled
from .evaluation.references import is_opened_mask
from .jobs import single_shot
from .layers.channel_files import channel_files, tint
from .layers.channels import is_input_image, possible_channels, sibling_channels
from .layers.notes import remembered
from .layers.origins import origin_of
from .layers.placement import PLACEMENT_EVENTS
from .layers.records import recover_origins
from .layers.rereading import open_images, unopened
from .layers.source import Source, channel_layers, readings, source_of
from .pixel_size import PixelSizeForm, lacks_plane_distance

_AXIS_WORDS = {"T": "time", "P": "position", "Z": "depth", "C": "channels", "S": "colours"}
_MASK_NAME = re.compile(r"(?i)(^|[^a-z])(masks?|labels?|reference|truth|gt|seg\w*)([^a-z]|$)")


class ImagePicker(Container):
    source_changed = Signal(bool)  # whether it is another image, or the same read differently

    def __init__(self, widget: BaseWidget) -> None:
        self._owner, self._viewer, self._workspace = widget, widget.viewer, widget.workspace
        self.source: Source | None = None
        self.layer = LayerChoice(self._viewer, is_input_image, tooltip="The image to work on")
        self.axes = Choice(tooltip="What each axis means. Time points are never mixed; depth is.")
        self.level = Choice(tooltip="The pyramid level to work on. Coarser is faster.")
        self.channels = TickList()
        self.channels.setToolTip("The channels to use. Other layers of the same size can be added.")
        self.pixel_size = PixelSizeForm(widget)
        self.sizes, self.unit = self.pixel_size.sizes, self.pixel_size.unit
        self.join = widget.button(
            "Join", self._join, "The names of these files differ only in the channel"
        )
        self.others = widget.button(
            "Others", self._open_others, "A folder run does every image of this file"
        )
        self._other_images: list[ImageRef] = []
        self.bit_depth = Choice(
            tooltip="The camera's range, for images whose files do not state it"
        )
        self._depth_row = labelled("Bit depth", self.bit_depth)
        self._depths: Mapping[str, int] = {}
        self._axes_row = labelled("Axes", self.axes)
        self._level_row = labelled("Resolution", self.level)
        self.details = Folded("Channels and pixel size", self.channels, self.pixel_size)
        rows = (self.join, self.others, self._axes_row, self._level_row, self._depth_row)
        form = column(labelled("Image", self.layer), *rows, self.details)
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)

        # Split channels arrive one layer at a time.
        self._settled = single_shot(self.native, self.refresh)
        self._connect()
        if likeliest := self._likeliest_layer():
            self.layer.value = likeliest
        self.refresh()
        self._show_bit_depth(OPENED)

    def ask_for_bit_depth(self, choices: Mapping[str, int]) -> None:
        self._depths = choices
        self._show_bit_depth(SETTINGS)

    def required_source(self) -> Source:
        self.refresh()
        return self.source or source_of(self._viewer, None)

    def refresh(self) -> None:
        self._settled.stop()
        before, self.source = self.source, None
        if self.layer.value is not None:
            with self._owner.reporting():
                layers = channel_layers(self._viewer, self.layer.value)
                if len(layers) > 1 and not (before and before.layers == layers):
                    recover_origins(layers)  # the file knows the axes and the pixel size
                self._workspace.recognise_layers()
                self.source = source_of(self._viewer, self.layer.value)
        self._show(self.source)
        if self.source != before:
            is_new = not (before and self.source and set(before.layers) & set(self.source.layers))
            if is_new and self.source and lacks_plane_distance(self.source):
                self.details.unfold()
            self.source_changed.emit(is_new)

    def _likeliest_layer(self) -> Layer | None:
        """The selected image, or the topmost. A mask that napari opened as an image comes last."""
        selection = self._viewer.layers.selection.active
        under = selection and self._workspace.image_under(selection)
        active = under.layer if under else selection

        def rank(layer: Layer) -> tuple[bool, bool]:
            is_mask = bool(_MASK_NAME.search(layer.name)) or is_opened_mask(self._viewer, layer)
            return is_mask, layer is not active

        return min(self.layer.choices, key=rank, default=None)

    def _show_bit_depth(self, topic: str) -> None:
        if topic in (OPENED, SETTINGS):
            bits = self._owner.project.bit_depth
            choices = {bits: f"{bits} bits" if bits else "Choose…", None: "Choose…"}
            choices |= {depth: text for text, depth in self._depths.items()}
            self.bit_depth.offer([(text, depth) for depth, text in choices.items()], bits)
            self._depth_row.visible = len(choices) > 1

    def _connect(self) -> None:
        self.bit_depth.changed.connect(self._owner.project.set_bit_depth)
        self._owner.project.changed.connect(self._show_bit_depth)
        self.layer.changed.connect(self._on_layer_chosen)
        self.axes.changed.connect(lambda axes: self._choose(axes=axes, channels=None))
        self.level.changed.connect(lambda level: self._choose(level=level))
        self.channels.ticked.connect(self._on_channels_ticked)
        self._workspace.reading_changed.connect(self.refresh)
        self._workspace.keeper.closing.connect(self._settled.stop)
        self._viewer.layers.events.inserted.connect(self._on_inserted)
        self._viewer.layers.events.removed.connect(self._refresh_soon)
        for layer in self._viewer.layers:
            self._watch(layer)

    def _watch(self, layer: Layer) -> None:
        if is_input_image(layer):
            for name in (*PLACEMENT_EVENTS, "data", "axis_labels", "name"):
                getattr(layer.events, name).connect(self._refresh_soon)

    def _on_inserted(self, event: Any) -> None:
        self._watch(event.value)
        if is_input_image(event.value):
            self._refresh_soon()

    def _refresh_soon(self, _event: object = None) -> None:
        self._settled.start(0)

    def _on_layer_chosen(self) -> None:
        by_hand = self.source is not None and self.source.layer in self._viewer.layers
        self.refresh() if by_hand else self._refresh_soon()

    def _choose(self, **choices: Any) -> None:
        if self.source:
            self._workspace.choose(self.source, **choices)

    def _show(self, source: Source | None) -> None:
        axes = readings(source.layers) if source else []
        self._axes_row.visible = bool(source and (len(axes) > 1 or source.axes_are_guessed))
        self._level_row.visible = bool(source and source.layer.multiscale)
        self.details.visible = source is not None
        self.pixel_size.follow(source)
        self._show_offers(source)
        if source is None:
            return
        self.axes.offer(
            [(_axes_text(a, source), a) for a in dict.fromkeys([source.axes, *axes])], source.axes
        )
        shapes = (" × ".join(map(str, shape)) for shape in source.layer.level_shapes)
        self.level.offer(
            [(f"Level {i}: {shape}", i) for i, shape in enumerate(shapes)], source.level
        )
        lines = self._channel_lines(source)
        self.channels.offer(lines)
        self.channels.setVisible(len(lines) > 1)
        used = sum(is_ticked for _, is_ticked in lines)
        title = f"Channels ({used} of {len(lines)}), pixel size" if len(lines) > 1 else "Pixel size"
        size = f": {source.spacing[-1]:.3g} {source.unit}" if source.spacing and source.unit else ""
        self.details.retitle(title + size)

    def _show_offers(self, source: Source | None) -> None:
        files = channel_files(self._viewer.layers, source.layer) if source else []
        self.join.visible = bool(source and set(files) - set(source.layers))
        self.join.text = f"Join {len(files)} files as channels of one image"
        origin = origin_of(source.layer) if source else None
        refs: list[ImageRef] = []
        if source and origin and (path := origin.path) and origin.series and not origin.joined:
            with suppress(InputError):
                refs = remembered(source.layers, "series", lambda: find_images(path).images)
        self._other_images = unopened(self._viewer, refs)
        self.others.visible = bool(self._other_images)
        self.others.text = f"Open the file's other images ({len(self._other_images):,})"

    def _join(self) -> None:
        source = self.required_source()
        layers = tuple(channel_files(self._viewer.layers, source.layer))
        self._workspace.choose(source, layers, channels=None)
        tint(layers)
        self.details.unfold()
        self._owner.status.say("All channels are measured. Untick any that the mask should ignore.")

    def _open_others(self) -> None:
        open_images(self._viewer, self._other_images)

    def _channel_layers(self, source: Source) -> list[Layer]:
        """The image's own layers, and those that could join them. Empty if it has a C axis."""
        if len(source.layers) == 1 and set(CHANNEL) & set(source.axes):
            return []
        others = possible_channels(self._viewer.layers, source.layer)
        return list(dict.fromkeys([*source.layers, *others]))

    def _channel_lines(self, source: Source) -> list[tuple[str, bool]]:
        count = source.channel_count
        names = [layer.name for layer in self._channel_layers(source)] or (
            ["Red", "Green", "Blue"]
            if source.layer.rgb and count == 3
            else [f"Channel {number}" for number in range(count)]
        )
        return [(name, i in (source.channels or range(count))) for i, name in enumerate(names)]

    def _on_channels_ticked(self) -> None:
        if (source := self.source) is None:
            return
        ticks = self.channels.ticks
        if not any(ticks):
            self._show(source)
            self._owner.status.warn("Keep at least one channel ticked.")
            return
        layers = source.layers
        if offered := self._channel_layers(source):
            # Unticked channels of one file stay in the image, so that the model fits that file.
            own = sibling_channels(self._viewer.layers, source.layer)
            files = channel_files(self._viewer.layers, source.layer)
            own += [layer for layer in files if layer in source.layers]
            ticked = [layer for layer, tick in zip(offered, ticks, strict=True) if tick]
            layers = tuple(layer for layer in offered if layer in ticked or layer in own)
            if set(layers) <= set(files):  # whichever was chosen first
                layers = tuple(layer for layer in files if layer in layers)
                tint(layers)
            ticks = [layer in ticked for layer in layers]
        channels = None if all(ticks) else tuple(i for i, tick in enumerate(ticks) if tick)
        self._workspace.choose(source, layers, channels=channels)


def _axes_text(axes: str, source: Source) -> str:
    sizes = zip(axes, source.data.shape, strict=True)
    words = ", ".join(f"{_AXIS_WORDS[axis]} {n}" for axis, n in sizes if axis in _AXIS_WORDS)
    guess = " (a guess)" if source.axes_are_guessed and axes == source.axes else ""
    return f"{axes}{guess}: {words}"
