"""Layers that show results: updated in place, but never once the user has edited them."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import ref

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer
from psygnal import Signal

from ...images.checksums import checksum
from .notes import notes_on
from .placement import PLACEMENT_EVENTS, Placement

# A layer that is not the finished result of the present inputs says so in its name, which is
# also the name that napari proposes when it is saved.
UPDATING = "updating"
INCOMPLETE = "incomplete"
OUT_OF_DATE = "out of date"
EMPTY = "empty"

PICTURE_KEY = "chromaseg_picture"  # in the metadata of Labels layers that show no mask

_CHECKSUM_UP_TO = 2**23  # bytes


def output_of(source: Layer, role: Hashable) -> "Output":
    """The one output with this `role` for a source layer, also after a dock is reopened."""
    outputs = notes_on(source).outputs
    if role not in outputs:
        outputs[role] = Output(source)
    return outputs[role]


def outputs_of(source: Layer) -> dict[Hashable, "Output"]:
    return dict(notes_on(source).outputs)


def is_output(layer: Layer) -> bool:
    return notes_on(layer).made_from is not None


def caveat(layer: Layer) -> str | None:
    """Why a layer is not a finished, current result, such as "out of date"; None if it is."""
    return notes_on(layer).caveat


class Output:
    """One result layer. When the user edits it, it is theirs, and the next run adds another.

    A layer with `HandEdits` stays ours instead, since those are put back on each new result.
    """

    handed_over = Signal(str)  # the layer's new name

    def __init__(self, source: Layer) -> None:
        self._source = ref(source)
        self._layer: ref[Layer] | None = None
        self._checksum: int | None = None
        self._name = ""
        self._writing = False
        self._grid = np.ones(0)  # the source's pixels per pixel of this layer
        source.events.data.connect(self.outdate)
        for name in PLACEMENT_EVENTS:
            getattr(source.events, name).connect(self._follow_source)

    def layer(self, viewer: Viewer) -> Layer | None:
        """The layer, if it is still in the viewer and still ours."""
        layer = self._own_layer
        return layer if layer is not None and layer in viewer.layers else None

    def is_shown_by(self, layer: Layer) -> bool:
        return layer is self._own_layer

    def show(
        self,
        viewer: Viewer,
        kind: type[Layer],
        data: Any,
        name: str,
        placement: Placement,
        *,
        caveat: str | None = None,
        **style: Any,
    ) -> Layer:
        """Put `data` in the layer, creating it if need be, and leave the selection as it is.

        `style` is for a new layer, so that the user's opacity and the like stay. Its colormap
        and features also go to an existing Labels layer, since they belong to the data.
        """
        layer = self.writable_layer(viewer)
        if layer is not None and (layer.data.ndim, layer.ndim) != (data.ndim, len(placement.scale)):
            viewer.layers.remove(layer)
            layer = None
        if layer is None:
            layer = kind(data, name=name, **placement.options(), **style)
            self._name = name
            self._add(viewer, layer)
        else:
            if hand_edits := notes_on(layer).hand_edits:
                hand_edits.detach()
            with self._own_change():
                layer.data = data
            placement.apply_to(layer)
            for key in ("colormap", "features") if kind is Labels else ("contrast_limits",):
                if key in style:
                    setattr(layer, key, style[key])
        self._remember_grid(layer)
        self._checksum = _checksum(data)
        self.mark(caveat)
        return layer

    def remove(self, viewer: Viewer) -> None:
        if (layer := self.writable_layer(viewer)) is not None:
            viewer.layers.remove(layer)

    def writable_layer(self, viewer: Viewer) -> Layer | None:
        """Like `layer`, but also notices edits that sent no event, such as another plugin's."""
        layer = self.layer(viewer)
        if layer is not None and _checksum(layer.data) != self._checksum:
            self._accept_edit(layer)
        return self.layer(viewer)

    @contextmanager
    def editing(self, layer: Layer) -> Iterator[Any]:
        """Yield the data of the `writable_layer`, to be changed in place."""
        yield layer.data
        self._checksum = _checksum(layer.data)

    @property
    def caveat(self) -> str | None:
        return None if (layer := self._own_layer) is None else caveat(layer)

    def mark(self, caveat: str | None) -> None:
        """Say in the layer's name why it is not a finished result, or take that note off."""
        layer = self._own_layer
        if layer is None or (before := self.caveat) == caveat:
            return
        notes_on(layer).caveat = caveat
        name = layer.name.replace(f" ({before})", "")
        layer.name = f"{name} ({caveat})" if caveat else name

    def outdate(self, _event: object = None) -> None:
        if self.caveat not in (EMPTY, INCOMPLETE):
            self.mark(OUT_OF_DATE)

    def rename(self, name: str) -> None:
        """Change the layer's name, unless the user has given it one."""
        layer = self._own_layer
        if layer is not None and name != self._name and layer.name.startswith(self._name):
            layer.name, self._name = name + layer.name.removeprefix(self._name), name

    @property
    def _own_layer(self) -> Layer | None:
        return self._layer() if self._layer else None

    def _add(self, viewer: Viewer, layer: Layer) -> None:
        self._layer = ref(layer)
        notes_on(layer).made_from = self._source
        for name in ("data", "paint", "labels_update"):
            if name in layer.events:
                getattr(layer.events, name).connect(self._on_edit)
        # Below the layer that the user is painting on, so that the strokes stay in view.
        layers, active = viewer.layers, viewer.layers.selection.active
        selected, position = list(layers.selection), len(layers)
        source = self._source()
        if isinstance(active, Labels) and not is_output(active) and source in layers:
            position = (
                layers.index(active) if layers.index(active) > layers.index(source) else position
            )
        mode = active.mode if active else None
        layers.insert(position, layer)
        if selected:
            layers.selection = selected
        if active:
            active.mode = mode

    def _on_edit(self, event: Any) -> None:
        if not self._writing and event.source is self._own_layer:
            self._accept_edit(event.source)

    def _accept_edit(self, layer: Layer) -> None:
        if (hand_edits := notes_on(layer).hand_edits) and hand_edits.fits:
            hand_edits.expect_change()
        else:
            self._hand_over()

    def _hand_over(self) -> None:
        layer = self._own_layer
        if layer is None:
            return
        unfinished = caveat(layer) in (UPDATING, INCOMPLETE)
        self.mark(INCOMPLETE if unfinished else None)
        notes_on(layer).caveat = None  # the user vouches for it now
        layer.name += " (edited)"
        self._layer = None
        self.handed_over.emit(layer.name)

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        self._writing = True
        try:
            yield
        finally:
            self._writing = False

    def _remember_grid(self, layer: Layer) -> None:
        if (source := self._source()) is not None and source.ndim >= layer.ndim:
            shared = range(source.ndim)[-layer.ndim :]
            self._grid = layer.scale / Placement.of(source).of_axes(shared).scale

    def _follow_source(self, _event: object) -> None:
        source, layer = self._source(), self._own_layer
        if source is not None and layer is not None and source.ndim >= layer.ndim:
            shared = range(source.ndim)[-layer.ndim :]
            Placement.of(source).of_axes(shared).coarser(list(self._grid)).apply_to(layer)


def _checksum(data: Any) -> int | None:
    if isinstance(data, np.ndarray) and data.nbytes <= _CHECKSUM_UP_TO:
        return checksum(data)
    return None
