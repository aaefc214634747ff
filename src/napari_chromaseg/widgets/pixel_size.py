"""The boxes in which an image's pixel size is shown and typed."""

from magicgui.widgets import Container, Label, LineEdit

from ..errors import InputError
from ..images.axes import SPACE
from ..io.info import by_axis
from .base import BaseWidget
from .controls import Choice, column, note, row
from .layers.source import Source, source_of

UNITS = ("nm", "µm", "mm", "cm", "m", "inch")


class PixelSizeForm(Container):
    def __init__(self, host: BaseWidget) -> None:
        self._host = host
        self._source: Source | None = None
        self.sizes = {axis: LineEdit() for axis in SPACE}
        self.unit = Choice()
        self._rows = {axis: row(Label(value=axis), self.sizes[axis]) for axis in SPACE}
        self._caption = note()
        form = column(self._caption, row(*self._rows.values(), self.unit))
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self.unit.changed.connect(self._on_edited)
        for size in self.sizes.values():
            size.native.setMinimumWidth(36)
            size.native.editingFinished.connect(self._on_edited)

    def follow(self, source: Source | None) -> None:
        before, self._source = self._source, source
        self.native.setHidden(source is None)
        if source and source != before:  # and only then, or half-typed sizes would be wiped
            self._show(source)

    def _show(self, source: Source) -> None:
        known = by_axis(source.spacing)
        for axis, size in self.sizes.items():
            self._rows[axis].visible = axis in source.axes
            size.value = f"{known[axis]:.6g}" if axis in known else ""
        # X follows Y until it is given a size of its own.
        self.sizes["X"].native.setPlaceholderText(self.sizes["Y"].value)
        if self.sizes["X"].value == self.sizes["Y"].value:
            self.sizes["X"].value = ""
        units = dict.fromkeys([None, *UNITS, source.unit])
        self.unit.offer([(unit or "no unit", unit) for unit in units], source.unit)
        self._caption.value = (
            "The distance between planes is unknown, so voxels count as cubes. Enter it if not:"
            if lacks_plane_distance(source)
            else "Pixel size, from the layer or its file:"
            if source.spacing_is_given
            else "Pixel size, as you gave it:"
            if source.spacing
            else "Pixel size (optional):"
        )

    def _on_edited(self, *_: object) -> None:
        if (source := self._source) is None:
            return
        texts = {a: self.sizes[a].value.strip() for a in SPACE if a in source.axes}
        texts["Y"], texts["X"] = texts["Y"] or texts["X"], texts["X"] or texts["Y"]
        if any(texts.values()) and not all(texts.values()):
            return
        with self._host.reporting():
            spacing = tuple(map(_length, filter(None, texts.values())))
            shown = tuple(float(f"{size:.6g}") for size in source.spacing or ())
            if not (spacing or shown):
                return
            if (spacing, self.unit.value) != (shown, source.unit):
                self._host.workspace.set_pixel_size(source, spacing or None, self.unit.value)
        self._show(source_of(self._host.viewer, source.layer))


def lacks_plane_distance(source: Source) -> bool:
    return source.is_volume and "Z" not in by_axis(source.spacing)


def _length(text: str) -> float:
    try:
        length = float(text.replace(",", "."))
    except ValueError:
        length = 0
    if not 0 < length < float("inf"):
        raise InputError(f"'{text}' is not a pixel size. Enter a number above 0, such as 0.65.")
    return length
