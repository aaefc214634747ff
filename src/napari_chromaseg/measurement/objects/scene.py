"""What objects are measured against: their mask, image, regions and pixel size."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ...images.image import Frame, Image
from ...images.tiles import grid
from ...progress import report
from ..region_maps import Name, RegionMap
from ..runs import Runs, origin_of
from ..scale import Scale
from ..sizes import Moments, size_table
from .intensities import intensity_table
from .stacks import tile_at


@dataclass(frozen=True, eq=False)
class Scene:
    mask: Image
    image: Image | None
    regions: RegionMap
    scale: Scale
    ring: float = 0
    stains: str | None = None
    has_unclassified: bool = False  # the mask is 0 where its image had no value
    # The regions that each entry of the column `region` stands for: several, where they overlap.
    members: dict[Name, tuple[Name, ...]] = field(default_factory=dict)

    def measured(self, objects: Runs, neighbours: Runs | None = None) -> pd.DataFrame:
        """A row per object, with all but its label and kind."""
        table = size_table(objects, self.scale)
        if self.image is not None:
            light = (objects, self.image, self.scale, self.ring, self.stains, neighbours)
            table = table.join(intensity_table(*light))
        table["on_edge"] = objects.on_edge
        table["region"] = pd.Series(self.regions_of(objects), dtype=object)
        return table

    def holds(self, objects: Runs) -> np.ndarray:
        return np.asarray(pd.notna(self.regions_of(objects)))

    def regions_of(self, objects: Runs) -> np.ndarray:
        """The region that holds each object's centre, or None."""
        found = np.full(len(objects), None, object)
        centres = np.floor(Moments.of(objects).centres + 0.5).astype(int)
        for batch in objects.batches(np.arange(len(objects))):
            frame = int(objects.bounds[batch[0], 0, 0])
            corners = centres[batch].min(axis=0).tolist(), (centres[batch].max(axis=0) + 1).tolist()
            window = (slice(frame, frame + 1), *map(slice, *corners))
            places = tuple((centres[batch] - origin_of(window)[1:]).T)
            for name, inside in self.regions.masks(tile_at(self.mask, window)):
                held = batch[inside[places]]
                found[held] = [self._also_in(earlier, name) for earlier in found[held]]
        return found

    @cached_property
    def region_pixels(self) -> dict[tuple[Frame, Name], tuple[int, int]]:
        """By frame and region: its pixels, and how many of them are NaN or transparent."""
        totals = {(f, name): [0, 0] for f in self.mask.frames for name in self.regions.names}
        image = self.image
        has_gaps = image is not None and (image.has_alpha or image.data.dtype.kind == "f")
        tiles = list(filter(self.regions.touches, grid(self.mask)))
        for done, tile in enumerate(tiles):
            report("Measuring regions", done, len(tiles))
            missing = image.colours(image.read(*tile))[1] if image and has_gaps else None
            if image is None and self.has_unclassified:
                missing = np.asarray(self.mask.read(*tile)[0]) == 0
            for name, inside in self.regions.masks(tile):
                totals[tile.frame, name][0] += int(np.count_nonzero(inside))
                if missing is not None:
                    totals[tile.frame, name][1] += int(np.count_nonzero(inside & missing))
        return {key: (int(pixels), int(gaps)) for key, (pixels, gaps) in totals.items()}

    def _also_in(self, earlier: Name | None, name: Name) -> Name:
        entry = name if earlier is None else f"{earlier}; {name}"
        if entry not in self.members:
            self.members[entry] = (name,) if earlier is None else (*self.members[earlier], name)
        return entry
