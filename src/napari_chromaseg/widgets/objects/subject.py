"""The mask and image that the dock works on, and the way between their pixels and the canvas."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ...images.axes import FRAME, SPACE
from ...images.image import Image
from ...measurement.objects.stacks import frame_number
from ...measurement.runs import Position
from ..layers.layout import Layout
from ..layers.outputs import is_output
from ..layers.placement import Placement
from ..layers.records import checksum_of
from ..layers.source import Source
from ..workspace import Workspace


@dataclass(frozen=True, eq=False)
class CountedMask:
    """At least one of `mask` and `source` is there: regions can be drawn before any mask."""

    workspace: Workspace
    mask: Layer | None
    source: Source | None
    layout: Layout

    @classmethod
    def of(
        cls, workspace: Workspace, mask: Layer | None, source: Source | None
    ) -> "CountedMask | None":
        if mask is not None:
            if source:
                source.check_fits(mask)
            return cls(workspace, mask, source, Layout.of([mask], source))
        if source is None:
            return None
        size = source.image().spacing, source.unit
        layout = Layout(source.output_axes, source.output_shape, *size, source.placement)
        return cls(workspace, None, source, layout)

    @cached_property
    def grid(self) -> Image:
        """The mask's axes and pixel size, with no pixels behind them."""
        layout = self.layout
        axes = "".join(axis for axis in layout.axes if axis in FRAME + SPACE)
        nothing = np.broadcast_to(np.uint8(0), layout.label_shape)
        return Image(nothing, axes, layout.spacing, layout.unit)

    @cached_property
    def image(self) -> Image | None:
        return self.source.image() if self.source else None

    @property
    def image_id(self) -> str:
        """What regions are kept under. Empty while the image is not in the project."""
        if self.source is None:
            return self._mask_id
        known = self.workspace.find(self.source)
        return known.id if known else ""

    def enrolled(self) -> str:
        """`image_id`, once the image is in the project."""
        if self.source and not self.image_id:
            self.workspace.image_for(self.source)
        return self.image_id

    @cached_property
    def edits_id(self) -> str:
        """Edits belong to the image if we made the mask, since retraining makes another."""
        assert self.mask is not None
        under = self.workspace.image_under(self.mask) if is_output(self.mask) else None
        return self.workspace.image_for(under).id if under else self._mask_id

    @property
    def level_factors(self) -> tuple[float, float]:
        """Full-size pixels per pixel of the mask, along Y and X."""
        if self.source is None:
            return 1.0, 1.0
        factors = dict(zip(self.source.layer_axes, self.source.level_factors, strict=True))
        return float(factors["Y"]), float(factors["X"])

    @property
    def flat_placement(self) -> Placement:
        """Of a layer that has only the mask's Y and X, and so shows in every plane."""
        return self.layout.placement.of_axes([self.layout.axes.index(axis) for axis in "YX"])

    def pixel(self, viewer: Viewer, world: Any) -> dict[str, int]:
        """By axis, the pixel at a point of the canvas. It may lie outside the mask."""
        placement = self.layout.placement.in_world_of(viewer)
        pixel = np.floor(placement.to_pixels(np.asarray(world)[-len(self.layout.axes) :]) + 0.5)
        return dict(zip(self.layout.axes, pixel.astype(int).tolist(), strict=True))

    def position(self, pixel: dict[str, int]) -> Position:
        """A pixel as objects know it, in the nearest frame that there is."""
        sizes = zip(self.grid.axes, self.grid.shape, strict=True)
        frame = tuple(min(max(pixel[a], 0), n - 1) for a, n in sizes if a in FRAME)
        return frame_number(self.grid, frame), *(pixel.get(axis, 0) for axis in SPACE)

    @property
    def _mask_id(self) -> str:
        assert self.mask is not None
        return f"mask {self.mask.source.path or checksum_of(self.mask)} {self.mask.name}"
