"""The Objects dock."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QTimer

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...evaluation.wording import shown
from ...measurement.counting import value_counts
from ...measurement.objects.object_set import ObjectSet
from ...measurement.objects.warm_up import warm_up
from ...measurement.plain import LARGE_MASK
from ...project.objects import recipe_of
from ...project.project import CLASSES, OPENED
from ..base import BaseWidget, compile_in_background, mark_as_main
from ..controls import Choice, LayerChoice, labelled, note
from ..folder import FolderButton
from ..layers.channels import is_input_image
from ..layers.masks import CLUSTERS_KEY, class_names, is_mask, looks_like_mask, picture_of
from ..layers.outputs import is_output
from ..layers.placement import PLACEMENT_EVENTS, Placement, pixels_of
from ..layers.source import source_of
from ..saving import SaveRow
from ..table import Table
from .census import Census
from .export import ExportPanel
from .kinds import KindsPanel
from .layer import OWN_KEY, ObjectsLayer
from .measures import MeasuresPanel
from .regions import RegionsPanel
from .ruler import PixelSizePanel
from .settings import SettingsPanel
from .subject import CountedMask
from .tools import Tools

_BACKGROUND = 1  # in the masks of our own models
_NO_MASK = "Make a mask first, as in the Pixel Classifier, or open one."


class ObjectsWidget(BaseWidget):
    """Count, measure, correct and sort the objects of any mask, inside regions."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        compile_in_background(warm_up)
        self.census = census = Census(self)
        self.mask = LayerChoice(self.viewer, self._is_offered, tooltip="The mask with the objects")
        self.class_id = Choice(tooltip="The class to count")
        self.image = LayerChoice(
            self.viewer, is_input_image, nothing="None", tooltip="The image to measure in"
        )
        self.count_button = self.button(
            "Count objects",
            self.count_objects,
            "From then on, the count follows every change",
            main=True,
        )
        self.headline, self.counts = note(), Table(most_rows=4)
        self.headline.native.setStyleSheet("font-size: 15pt; font-weight: bold")
        self.overlay = ObjectsLayer(self, census)
        self.tools = Tools(self, census, self.overlay)
        self.regions = RegionsPanel(self, census)
        self.pixel_size = PixelSizePanel(self, census)
        self.measures = MeasuresPanel(self, census, self.overlay)
        self.kinds = KindsPanel(self, census, self.tools)
        self.settings = SettingsPanel(self, census)
        self.export = ExportPanel(self, census, self.overlay)
        self.set_form(
            labelled("Mask", self.mask),
            labelled("Class", self.class_id),
            labelled("Image", self.image),
            self.count_button,
            self.headline,
            self.counts,
            self.tools,
            *(self.pixel_size, self.regions, self.measures, self.kinds, self.settings, self.export),
            SaveRow(self),
        )
        self.set_footer(FolderButton(self))
        self._watched: Layer | None = None
        self._was_live = False
        self._changed = QTimer(self.native)  # a layer's settings change several at a time
        self._changed.setSingleShot(True)
        self._changed.timeout.connect(self._follow_choices)
        self.mask.changed.connect(self._on_mask_chosen)
        self.image.changed.connect(self._follow_soon)
        self.class_id.changed.connect(self._on_class_chosen)
        self.workspace.reading_changed.connect(self._follow_soon)
        self.project.changed.connect(self._on_project_changed)
        self.jobs.failed.connect(self._on_failed)
        census.updated.connect(self._show)
        self._prefer_our_mask()
        self._on_mask_chosen()

    @property
    def busy(self) -> bool:
        parts = (self.census, self.overlay, self.regions, self.measures, self.tools.line)
        is_pending = self._changed.isActive() or self.pixel_size.ruler.line.busy
        return super().busy or is_pending or any(part.busy for part in parts)

    def count_objects(self) -> None:
        """Find the objects of the chosen class, and keep them up to date."""
        self._take_subject()
        self._count()

    def cancel(self) -> None:
        super().cancel()
        self.census.forget()

    def stop(self) -> None:
        self._was_live = self._was_live or self.census.is_live
        self.census.pause()
        self._changed.stop()
        self.tools.listen(False)
        self.status.cancel_jobs()

    def resume(self) -> None:
        self.tools.listen(True)
        self.census.is_live, self._was_live = self._was_live, False
        self._offer_classes()
        self._follow_soon()

    def _on_failed(self, message: str) -> None:
        self.census.forget()
        self.status.warn(message)  # or the advice to count would cover it

    def _is_offered(self, layer: Layer) -> bool:
        is_strokes = self.workspace.strokes.image_id_of(layer) is not None
        return OWN_KEY not in layer.metadata and not is_strokes and looks_like_mask(layer)

    def _prefer_our_mask(self) -> None:
        ours = [m for m in self.mask.choices if m and is_output(m) and class_names(m)]
        if ours:
            self.mask.value = next((mask for mask in ours if mask.visible), ours[0])

    def _take_subject(self) -> None:
        self._changed.stop()
        image, subject = self.image.value, None
        try:
            source = None if image is None else source_of(self.viewer, image)
            subject = CountedMask.of(self.workspace, self.mask.value, source)
        finally:
            self.census.work_on(subject)

    def _count(self) -> None:
        mask = self.mask.value
        is_ours = mask is not None and is_output(mask) and not mask.metadata.get(CLUSTERS_KEY)
        has_background = is_ours and _BACKGROUND in class_names(mask)
        self.census.count(
            class_id=self.class_id.value, background=_BACKGROUND if has_background else None
        )

    def _on_mask_chosen(self) -> None:
        mask = self.mask.value
        for layer, action in ((self._watched, "disconnect"), (mask, "connect")):
            if layer is not None:
                for name in PLACEMENT_EVENTS:
                    getattr(getattr(layer.events, name), action)(self._on_mask_moved)
        self._watched = mask
        pictures = [p for p in self.image.choices if p is not None and p is not mask]
        fitting = [p for p in pictures if self._fits(p, mask) and not looks_like_mask(p)]
        picture = picture_of(mask, pictures)
        self.image.value = picture if picture in pictures else next(iter(fitting), None)
        self._offer_classes()
        self._follow_soon()

    def _on_mask_moved(self, _event: Any = None) -> None:
        """Our layers follow at once, or napari would fit its view to where they were."""
        subject = self.census.subject
        mask = subject.mask if subject else None
        if subject and mask is not None and mask.ndim == len(subject.layout.axes):
            placement, flat = Placement.of(mask), [subject.layout.axes.index(a) for a in "YX"]
            for layer in self.viewer.layers:
                if OWN_KEY in layer.metadata and layer.ndim in (2, mask.ndim):
                    (placement if layer.ndim > 2 else placement.of_axes(flat)).apply_to(layer)
        self._follow_soon()

    def _fits(self, picture: Layer, mask: Layer | None) -> bool:
        try:
            CountedMask.of(self.workspace, mask, source_of(self.viewer, picture))
        except InputError:
            return False
        return True

    def _offer_classes(self) -> None:
        mask, recipe = self.mask.value, recipe_of(self.project)
        names = {} if mask is None else class_names(mask)
        classes = names or {value: f"Value {value}" for value in _few_values(mask)}
        first = next((class_id for class_id in names if class_id != _BACKGROUND), None)
        is_known = recipe is not None and recipe.class_id in classes
        self.class_id.offer(
            [*((name, i) for i, name in classes.items()), ("All objects", None)],
            recipe.class_id if recipe and is_known else first,
        )

    def _on_class_chosen(self) -> None:
        if self.census.is_live:
            with self.reporting():
                self._count()

    def _on_project_changed(self, topic: str) -> None:
        if topic in (CLASSES, OPENED):
            self._offer_classes()
        if topic == OPENED:
            self.settings.refresh()
            self._follow_soon()

    def _follow_soon(self, _event: Any = None) -> None:
        if not self._was_live:
            self._changed.start(0)

    def _follow_choices(self) -> None:
        with self.reporting():
            self._offer_classes()
            self._take_subject()
            if self.census.is_live and self.mask.value is not None:
                self._count()

    def _show(self) -> None:
        found = self.census.found
        mark_as_main(self.count_button, found is None)
        self.headline.native.setVisible(found is not None)
        self.counts.setVisible(found is not None and len(found.counts) > 1)
        if found is None:
            has_mask = self.mask.value is not None
            self.status.say("Click Count objects." if has_mask else _NO_MASK)
            return
        self.headline.value = _headline(found)
        if len(counts := found.counts) > 1:
            names = [c for c in ("time", "position", "region", "kind") if c in counts]
            names = [name for name in names if counts[name].nunique() > 1]
            figures = ["count", "share", "density"] if "kind" in names else ["count", "density"]
            table = counts.set_index(names[0])[[*names[1:], *figures]]
            self.counts.fill(table.rename(columns={"density": counts["density_unit"].iloc[0]}))
        if not self.tools.tool or self.status.is_problem:
            self.status.say(_summary(found, self.census.recipe.split is True))


def _few_values(mask: Layer | None) -> list[int]:
    """The values of a mask that may hold classes, where they are quick to find."""
    data = None if mask is None or not is_mask(mask) else pixels_of(mask)
    if not isinstance(data, np.ndarray) or data.size > LARGE_MASK or getattr(mask, "rgb", False):
        return []
    values = value_counts(data)[0]
    return [int(value) for value in values if value] if len(values) <= MAX_CLASSES else []


def _headline(found: ObjectSet) -> str:
    count, counts = len(found.table), found.counts
    text = f"{count:,} object{'' if count == 1 else 's'}"
    is_one_region = len(found.scene.region_pixels) == 1 and found.scene.scale.unit
    if is_one_region and len(counts):
        text += f", {shown(counts['density'].sum())} {counts['density_unit'].iloc[0]}"
    return text


def _summary(found: ObjectSet, splits_if_round: bool) -> str:
    table, scale, parts = found.table, found.scene.scale, []
    if len(table):
        parts.append(f"Median size {shown(table['area'].median())} {scale.area_unit}.")
    if at_edge := int(table["on_edge"].sum()):
        parts.append(f"{at_edge:,} touch the edge.")
    if left_out := len(found.candidates) - len(table):
        parts.append(f"{left_out:,} more are left out.")
    if splits_if_round and found.are_round is False:
        parts.append("They count as not round, so few are split: see Settings.")
    return " ".join(parts) or "There are no objects of this class here."
