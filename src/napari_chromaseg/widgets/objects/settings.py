"""How a mask becomes objects, and what is measured."""

from magicgui.widgets import CheckBox, Label, SpinBox

from ...measurement.objects.intensities import STAINS
from ...measurement.objects.recipe import MAX_RING
from ..base import BaseWidget
from ..controls import Choice, Folded, labelled, row
from .census import Census

_SPLITTING = [("Where parts look whole", True), ("At every neck", "always"), ("Never", False)]
_AUTOMATIC = -1


class SettingsPanel(Folded):
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._census = host, census
        self.split = Choice(tooltip="When to cut touching objects apart")
        self.smallest = SpinBox(
            min=_AUTOMATIC,
            max=10**9,
            tooltip="Objects with fewer pixels are dropped. Below 0, the typical size decides.",
        )
        self.fill_holes = CheckBox(text="Fill holes")
        self.keep_edge = CheckBox(
            text="Count at the edge", tooltip="Count objects that the image's edge cuts"
        )
        self.ring = SpinBox(
            max=MAX_RING, tooltip="Also measure a ring this wide around each object"
        )
        self.ring.native.setSpecialValueText("none")
        self.stains = Choice(tooltip="Also measure each stain's amount, in an RGB image")
        self._is_showing = False
        super().__init__(
            "Settings",
            labelled("Split", self.split),
            labelled("Smallest", self.smallest, Label(value="pixels")),
            row(self.fill_holes, self.keep_edge),
            labelled("Ring", self.ring, Label(value="pixels")),
            labelled("Stains", self.stains),
        )
        self.refresh()
        for box in (self.smallest, self.ring):
            box.native.setKeyboardTracking(False)
        for name in ("split", "smallest", "fill_holes", "keep_edge", "ring", "stains"):
            getattr(self, name).changed.connect(self._on_changed)
        census.updated.connect(self.refresh)

    def refresh(self) -> None:
        recipe, found = self._census.recipe, self._census.found
        self._is_showing = True
        self.split.offer(_SPLITTING, recipe.split)
        is_known = found is not None and recipe.smallest is None
        automatic = f"automatic ({found.smallest})" if found and is_known else "automatic"
        self.smallest.native.setSpecialValueText(automatic)
        self.smallest.value = _AUTOMATIC if recipe.smallest is None else recipe.smallest
        self.fill_holes.value, self.keep_edge.value = recipe.fill_holes, recipe.keep_edge
        self.ring.value = round(recipe.ring)
        self.stains.offer([("None", None), *((name, name) for name in STAINS)], recipe.stains)
        self._is_showing = False

    def _on_changed(self) -> None:
        if not self._is_showing:
            with self._host.reporting():
                self._census.change(
                    split=self.split.value,
                    smallest=None if self.smallest.value == _AUTOMATIC else self.smallest.value,
                    fill_holes=self.fill_holes.value,
                    keep_edge=self.keep_edge.value,
                    ring=self.ring.value,
                    stains=self.stains.value,
                )
