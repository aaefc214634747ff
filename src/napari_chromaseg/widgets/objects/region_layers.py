"""The project's regions as layers: shapes that can be edited, and a picture of the others."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import shapely
from napari.layers import Labels, Shapes
from qtpy.QtCore import QTimer

from ...errors import InputError
from ...measurement.outlines import from_napari, to_napari
from ...measurement.regions import Region, Regions
from ...project.regions import SavedRegions
from ..base import BaseWidget
from ..layers.outputs import PICTURE_KEY
from .census import Census
from .layer import OWN_KEY
from .lines import line_width
from .subject import CountedMask

_INCLUDED, _EXCLUDED = "#00e5ff", "#ff7043"
_MOST_CORNERS = 2000  # of a shape; napari is slow to triangulate more
_DRAWING = "add_polygon_lasso"
_FINISHED = ("added", "changed", "removed")


class RegionEntry(NamedTuple):
    region: Region  # in the pixels of the full-size image
    is_shared: bool = False  # by all images

    @property
    def is_editable(self) -> bool:
        outline = self.region.outline
        is_simple = (
            outline.geom_type == "Polygon" and shapely.count_coordinates(outline) <= _MOST_CORNERS
        )
        return is_simple and self.region.plane is None and self.region.frame is None


class RegionLayers:
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._viewer, self._census = host, host.viewer, census
        self.draws_exclusions = False
        self._shapes: Shapes | None = None
        self._picture: Labels | None = None
        self._pictured: tuple[object, ...] = ()
        self._shown: list[tuple[bytes, RegionEntry]] = []  # for each shape, its corners and meaning
        self._is_writing = False
        self._edited = QTimer(host.native)
        self._edited.setSingleShot(True)
        self._edited.timeout.connect(self._read)

    @property
    def busy(self) -> bool:
        return self._edited.isActive()

    @property
    def subject(self) -> CountedMask:
        if self._census.subject is None:
            raise InputError("Open an image or a mask first.")
        return self._census.subject

    @property
    def shapes(self) -> Shapes | None:
        return self._shapes if self._shapes in self._viewer.layers else None

    @property
    def entries(self) -> list[RegionEntry]:
        saved, subject = self._host.project.get(SavedRegions), self._census.subject
        own = saved.own(subject.image_id if subject else None)
        return [*(RegionEntry(r, True) for r in saved.shared.items), *map(RegionEntry, own.items)]

    def store(self, entries: list[RegionEntry]) -> None:
        own, shared = (
            Regions(tuple(entry.region for entry in entries if entry.is_shared == is_shared))
            for is_shared in (False, True)
        )
        saved = self._host.project.get(SavedRegions)
        if (changed := saved.with_regions(self.subject.enrolled(), own, shared)) != saved:
            self._host.project.put(changed)

    def draw(self, excludes: bool) -> None:
        self.draws_exclusions = excludes
        self.show(even_if_empty=True)
        assert self._shapes is not None
        self._viewer.layers.selection.active = self._shapes
        self._shapes.selected_data = set()
        self._shapes.current_edge_color = _EXCLUDED if excludes else _INCLUDED
        self._shapes.visible, self._shapes.mode = True, _DRAWING

    def show(self, even_if_empty: bool = False) -> None:
        """Bring the layers up to date. Taking one off the screen removes no region."""
        subject = self._census.subject
        entries = self.entries if subject else []
        editable = [entry for entry in entries if entry.is_editable]
        self._show_picture(tuple(entry.region for entry in entries if not entry.is_editable))
        if self.shapes is None and not (editable or even_if_empty):
            return
        self._is_writing = True
        try:
            layer = self._add() if self.shapes is None else self.shapes
            shown = [entry for _, entry in self._shown if entry.region.outline.area]
            if set(shown) != set(editable) or len(layer.data) != len(self._shown):
                self._write(layer, editable)
            if subject:
                subject.flat_placement.apply_to(layer)
            self._style(layer)
        finally:
            self._is_writing = False

    def clear(self) -> None:
        """Before another image's regions are shown, which may lie on another grid."""
        self._edited.stop()
        self._shown, self._pictured = [], ()
        if (layer := self.shapes) is not None and layer.data:
            self._is_writing, layer.data = True, []
            self._is_writing = False

    def _add(self) -> Shapes:
        options = self.subject.flat_placement.options()
        self._shapes = layer = Shapes(ndim=2, name="regions", metadata={OWN_KEY: True}, **options)
        layer.opacity, layer.current_face_color = 1, "transparent"
        layer.current_edge_width = line_width(self._host, self.subject)
        layer.events.data.connect(self._on_data)
        self._shown = []
        self._viewer.add_layer(layer)
        return layer

    def _write(self, layer: Shapes, entries: list[RegionEntry]) -> None:
        layer.text = {"string": {"constant": ""}}
        layer.data = []
        if entries:
            outlines = self._on_screen(tuple(entry.region for entry in entries)).items
            layer.add_polygons([to_napari(region.outline)[0] for region in outlines])
        self._shown = list(zip(map(np.ndarray.tobytes, layer.data), entries, strict=True))

    def _style(self, layer: Shapes) -> None:
        regions = [entry.region for _, entry in self._shown]
        if regions:
            layer.edge_color = [_EXCLUDED if region.excludes else _INCLUDED for region in regions]
            layer.features = {"name": [region.name for region in regions]}
            layer.text = {"string": "name", "color": _INCLUDED, "anchor": "upper_left", "size": 9}

    def _show_picture(self, regions: tuple[Region, ...]) -> None:
        if regions == self._pictured and (regions or self._picture is None):
            return
        if self._picture in self._viewer.layers:
            self._viewer.layers.remove(self._picture)
        self._picture, self._pictured = None, regions
        if regions and (subject := self._census.subject):
            visible = self._on_screen(tuple(replace(r, excludes=False) for r in regions))
            self._picture = self._viewer.add_labels(
                visible.selection(subject.grid).reshape(subject.layout.shape),
                name="traced regions",
                opacity=0.2,
                colormap={None: "transparent", 1: _INCLUDED},
                metadata={OWN_KEY: True, PICTURE_KEY: True},
                **subject.layout.placement.options(),
            )
            self._picture.editable = False

    def _on_screen(self, regions: tuple[Region, ...]) -> Regions:
        y, x = self.subject.level_factors
        return Regions(regions).scaled(1 / y, 1 / x)

    def _on_data(self, event: Any) -> None:
        if not self._is_writing and event.action in _FINISHED:
            self._edited.start(0)

    def _read(self) -> None:
        """A shape is known by its corners, or else by its place in the list."""
        layer, subject = self.shapes, self._census.subject
        if layer is None or subject is None:
            return
        known, before, self._shown = dict(self._shown), self._shown, []
        others = [entry for entry in self.entries if not entry.is_editable]
        for index, (corners, kind) in enumerate(zip(layer.data, layer.shape_type, strict=True)):
            if (entry := known.pop(corners.tobytes(), None)) is None:
                is_old = index < len(before) <= len(layer.data)
                entry = before[index][1] if is_old else RegionEntry(self._new_region())
                region = replace(entry.region, outline=from_napari(corners, kind))
                (region,) = Regions((region,)).scaled(*subject.level_factors).items
                entry = entry._replace(region=region)
            self._shown.append((corners.tobytes(), entry))
        with self._host.reporting():
            self.store([*(e for _, e in self._shown if e.region.outline.area), *others])
        if layer.mode == _DRAWING:  # a selected shape does not show its colour
            layer.selected_data = set()

    def _new_region(self) -> Region:
        taken = {e.region.name for e in (*self.entries, *(entry for _, entry in self._shown))}
        word = "Excluded" if self.draws_exclusions else "Region"
        names = (f"{word} {number}" for number in range(1, len(taken) + 2))
        name = next(name for name in names if name not in taken)
        return Region(name, shapely.Polygon(), self.draws_exclusions)
