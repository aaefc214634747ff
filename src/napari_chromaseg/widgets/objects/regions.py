"""The list of regions, and the ways to make them."""

from dataclasses import replace
from typing import Any, cast

import shapely
from magicgui.widgets import CheckBox, Label, SpinBox
from napari.layers import Shapes
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QFileDialog, QHeaderView, QTreeWidget, QTreeWidgetItem

from ...errors import InputError
from ...images.image import Image
from ...io.outlines import OUTLINE_SUFFIXES
from ...io.regions import read_drawn_regions
from ...measurement.regions import Region, Regions, grid_of_regions
from ...project.project import CLASSES
from ...project.regions import SavedRegions
from ..base import BaseWidget
from ..controls import Choice, Folded, fit_rows, row, shortened
from ..jobs import JobRunner
from ..layers.masks import class_names, is_labels
from ..layers.placement import check_fits, pixels_of
from ..table import Table
from .census import Census
from .layer import OWN_KEY
from .region_layers import RegionEntry, RegionLayers
from .region_sources import regions_in_mask, regions_in_shapes

Key = tuple[str, bool, bool]  # a line of the list: its name, whether it excludes and is shared

_STATES = (Qt.CheckState.Unchecked, Qt.CheckState.Checked)


class RegionsPanel(Folded):
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._viewer, self._census = host, host.viewer, census
        self._jobs = host.status.follow(JobRunner())
        self.layers = RegionLayers(host, census)
        self.list, self.areas = _region_list(), Table(most_rows=4)
        self._keys: list[Key] = []
        self._areas_shown: object = None
        self.rows, self.columns = SpinBox(value=2, min=1, max=64), SpinBox(value=3, min=1, max=64)
        self.rows.tooltip, self.columns.tooltip = "Rows", "Columns"
        self.round = CheckBox(text="Round", tooltip="Circles, as for wells")
        self.origin = Choice(tooltip="A Shapes layer, a Labels layer, or one class of a mask")
        for box in (self.rows, self.columns):
            box.native.setButtonSymbols(box.native.ButtonSymbols.NoButtons)
            box.native.setStyleSheet("min-width: 24px; padding: 1px")
        button = host.button
        super().__init__(
            "Regions",
            row(
                button("Draw", lambda: self._draw(False), "Draw around a part to measure in"),
                button("Exclude", lambda: self._draw(True), "Draw around a fold, label or ruler"),
                button("Remove", self._remove, "Remove the regions that are selected in the list"),
                button("Import…", self._import, "ImageJ's ROIs, or QuPath's GeoJSON"),
            ),
            self.list,
            row(
                self.rows,
                Label(value="×"),
                self.columns,
                self.round,
                button("Grid", self._grid, "Fill the selected region, or the image, with a grid"),
            ),
            row(self.origin, button("Take", self._take, "Copy this layer's regions")),
            self.areas,
        )
        self.list.itemChanged.connect(self._on_item_changed)
        events = self._viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._offer_layers, position="last")
        host.project.changed.connect(self._on_project_changed)
        census.subject_changed.connect(self._on_subject_changed)
        census.updated.connect(self._show_areas)
        self._offer_layers()
        self._show_areas()

    @property
    def busy(self) -> bool:
        return self.layers.busy

    @property
    def _selected(self) -> set[Key]:
        return {self._keys[self.list.indexOfTopLevelItem(i)] for i in self.list.selectedItems()}

    def _on_subject_changed(self) -> None:
        self.layers.clear()
        self._refresh()

    def _on_project_changed(self, topic: str) -> None:
        if topic == SavedRegions.key:
            self._refresh()
        elif topic == CLASSES:
            self._offer_layers()

    def _refresh(self) -> None:
        self.layers.show()
        keys = list(dict.fromkeys(map(_key, self.layers.entries)))
        if keys != self._keys:
            self._keys = keys
            with QSignalBlocker(self.list):
                while self.list.topLevelItemCount() > len(keys):
                    self.list.takeTopLevelItem(len(keys))
                for line, (name, excludes, is_shared) in enumerate(keys):
                    item = self.list.topLevelItem(line) or QTreeWidgetItem(self.list)
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                    item.setText(0, name)
                    item.setCheckState(1, _STATES[excludes])
                    item.setCheckState(2, _STATES[is_shared])
        fit_rows(self.list, len(keys), extra=1)
        self.list.setVisible(bool(keys))
        self.retitle(f"Regions ({len(keys)})" if keys else "Regions")

    def _show_areas(self) -> None:
        found, areas = self._census.found, self._census.areas
        self.areas.setVisible(found is not None and not areas.empty)
        if found and not areas.empty and areas is not self._areas_shown:
            columns = [
                c for c in ("time", "position", "name", "share", "area", "unit") if c in areas
            ]
            self.areas.fill(areas.set_index("region")[columns], found.scene.scale.is_volume)
            self._areas_shown = areas

    def _offer_layers(self, _event: object = None) -> None:
        choices: list[tuple[str, Any]] = []
        for layer in reversed(self._viewer.layers):
            if OWN_KEY not in layer.metadata and (isinstance(layer, Shapes) or is_labels(layer)):
                name, classes = shortened(layer.name), class_names(layer)
                choices += [(f"{text} in {name}", (layer, i)) for i, text in classes.items()]
                choices += [] if classes else [(name, (layer, None))]
        values = [value for _, value in choices]
        kept = self.origin.value if self.origin.value in values else next(iter(values), None)
        self.origin.offer(choices, kept)

    def _on_item_changed(self, item: QTreeWidgetItem, column: int) -> None:
        """A tick goes to all selected lines."""
        key = self._keys[self.list.indexOfTopLevelItem(item)]
        keys = self._selected if column and key in self._selected else {key}
        is_ticked, name = item.checkState(column) == _STATES[True], item.text(0).strip()

        def changed(entry: RegionEntry) -> RegionEntry:
            if column == 2:
                return entry._replace(is_shared=is_ticked)
            change: Any = {"excludes": is_ticked} if column else {"name": name or key[0]}
            return entry._replace(region=replace(entry.region, **change))

        with self._host.reporting():
            entries = [changed(e) if _key(e) in keys else e for e in self.layers.entries]
            self.layers.store(entries)

    def _draw(self, excludes: bool) -> None:
        self.layers.draw(excludes)
        what = "leave out" if excludes else "measure in"
        self._host.status.say(f"Hold the mouse button, and draw around the part to {what}.")

    def _remove(self) -> None:
        if not (keys := self._selected):
            raise InputError("Select the regions to remove in the list.")
        self.layers.store([e for e in self.layers.entries if _key(e) not in keys])

    def _import(self) -> None:
        grid, (y, x) = self.layers.subject.grid, self.layers.subject.level_factors
        patterns = " ".join(f"*{suffix}" for suffix in OUTLINE_SUFFIXES)
        path, _ = QFileDialog.getOpenFileName(self.native, "Regions", "", f"Outlines ({patterns})")
        if path:
            self._add(read_drawn_regions(path, grid, (y, x)))

    def _grid(self) -> None:
        subject, keys, entries = self.layers.subject, self._selected, self.layers.entries
        (y, x), (height, width) = subject.level_factors, subject.grid.extent[1:]
        chosen = [entry.region.outline for entry in entries if _key(entry) in keys]
        bounds = shapely.total_bounds(chosen) if chosen else (0, 0, width * x, height * y)
        cells = grid_of_regions(list(bounds), self.rows.value, self.columns.value, self.round.value)
        names = {cell.name for cell in cells}
        kept = [e for e in entries if _key(e) not in keys and e.region.name not in names]
        self.list.clearSelection()
        self.layers.store([*(RegionEntry(cell, is_shared=True) for cell in cells), *kept])

    def _take(self) -> None:
        subject = self.layers.subject
        if self.origin.value is None:
            raise InputError("There is no Shapes or Labels layer to take regions from.")
        layer, class_id = self.origin.value

        def add(regions: list[Region]) -> None:
            if self._census.subject is subject:
                self._add(Regions(tuple(regions)).scaled(*subject.level_factors))

        if isinstance(layer, Shapes):
            add(regions_in_shapes(self._viewer, layer, subject))
            layer.visible = False
            return
        layout, names = subject.layout, class_names(layer)
        if layer.ndim == 2:  # it holds for all planes
            check_fits(layer, "the mask", subject.grid.extent[1:], subject.flat_placement)
            mask = Image(pixels_of(layer), "YX")
        else:
            check_fits(layer, "the mask", layout.shape, layout.placement)
            mask = layout.read(layer)()
        self._jobs.start(lambda: regions_in_mask(mask, names, class_id), add)

    def _add(self, regions: Regions) -> None:
        names = {region.name for region in regions.items}
        kept = [entry for entry in self.layers.entries if entry.region.name not in names]
        self.layers.store([*kept, *map(RegionEntry, regions.items)])


def _key(entry: RegionEntry) -> Key:
    return entry.region.name, entry.region.excludes, entry.is_shared


def _region_list() -> QTreeWidget:
    lines = QTreeWidget()
    lines.setHeaderLabels(["Name", "Excludes", "All images"])
    lines.setToolTip("Double-click a name to change it. Outlines of one name make one region.")
    lines.setRootIsDecorated(False)
    lines.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
    lines.setStyleSheet("::indicator:unchecked { border: 1px solid gray }")
    header = cast(QHeaderView, lines.header())
    header.setStretchLastSection(False)
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    lines.hide()
    return lines
