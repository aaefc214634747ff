"""How a mask becomes objects, and what is measured."""

from magicgui.widgets import CheckBox, Label, SpinBox

from ...measurement.objects.intensities import STAINS
from ...measurement.objects.recipe import MAX_RING
from ..base import BaseWidget
from ..controls import Choice, Folded, labelled, row
from .census import Census

_SPLITTING = [("Where parts look whole", True), ("At every neck", "always"), ("Never", False)]
_SHAPES = [("Round, as nuclei", True), ("Not round, as leaves", False)]


class SettingsPanel(Folded):
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._census = host, census
        self.split = Choice(tooltip="When to cut touching objects apart")
        self.shape = Choice(tooltip="Round objects are split readily. It holds for all images.")
        self.smallest = SpinBox(max=10**9, tooltip="Objects with fewer pixels are dropped")
        self.smallest.native.setMinimumWidth(60)
        self.automatic = CheckBox(text="Auto", tooltip="Judge specks against the typical object")
        self.fill_holes = CheckBox(text="Fill holes")
        self.keep_edge = CheckBox(
            text="Count at the edge", tooltip="Count objects that the image's edge cuts"
        )
        self.ring = SpinBox(
            max=MAX_RING, tooltip="Also measure a ring this wide around each object"
        )
        self.stains = Choice(tooltip="Also measure each stain's amount, in an RGB image")
        self._is_showing = False
        super().__init__(
            "Settings",
            labelled("Split", self.split),
            labelled("Shape", self.shape),
            labelled("Smallest", self.smallest, Label(value="px"), self.automatic),
            row(self.fill_holes, self.keep_edge),
            labelled("Ring", self.ring, Label(value="px")),
            labelled("Stains", self.stains),
        )
        self.refresh()
        for box in (self.smallest, self.ring):
            box.native.setKeyboardTracking(False)
        boxes = (self.automatic, self.fill_holes, self.keep_edge)
        for control in (self.split, self.smallest, self.ring, self.stains, *boxes):
            control.changed.connect(self._on_changed)
        self.shape.changed.connect(self._on_shape_chosen)
        census.updated.connect(self.refresh)

    def refresh(self) -> None:
        recipe, found = self._census.recipe, self._census.found
        self._is_showing = True
        self.split.offer(_SPLITTING, recipe.split)
        judged = f"Auto: {'round' if recipe.are_round else 'not round'}"
        self.shape.offer(
            [(judged if recipe.judged_on else "Auto", None), *_SHAPES],
            None if recipe.judged_on else recipe.are_round,
        )
        self.automatic.value = recipe.smallest is None
        self.smallest.enabled = recipe.smallest is not None
        automatic = found.smallest if found else 0
        self.smallest.value = automatic if recipe.smallest is None else recipe.smallest
        self.fill_holes.value, self.keep_edge.value = recipe.fill_holes, recipe.keep_edge
        self.ring.value = round(recipe.ring)
        self.stains.offer([("None", None), *((name, name) for name in STAINS)], recipe.stains)
        self._is_showing = False

    def _on_shape_chosen(self) -> None:
        with self._host.reporting():
            self._census.change(are_round=self.shape.value, judged_on=None)

    def _on_changed(self) -> None:
        if not self._is_showing:
            self.smallest.enabled = not self.automatic.value
            with self._host.reporting():
                self._census.change(
                    split=self.split.value,
                    smallest=None if self.automatic.value else self.smallest.value,
                    fill_holes=self.fill_holes.value,
                    keep_edge=self.keep_edge.value,
                    ring=self.ring.value,
                    stains=self.stains.value,
                )
