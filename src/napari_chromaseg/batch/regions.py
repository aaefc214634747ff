"""The regions that each image of a batch is measured in."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..images.axes import SPACE
from ..images.image import Image, reordered
from ..images.tiles import Piece, Tile, TiledResult
from ..io.folders import entries, image_name, is_folder
from ..io.reading import open_image
from ..io.references import ImageRef
from ..measurement.region_maps import RegionMap
from ..project.project import Project
from .preview import tile_at
from .records import digest

if TYPE_CHECKING:
    from ..measurement.regions import Regions

_ENDINGS = ("", "_regions", "_roi", "_rois", "_roiset", "_mask")  # after the image's own name


class RegionSource:
    """A file for all images, or a folder with a file for each. Without either, the project."""

    def __init__(self, place: str | Path | None, project: Project) -> None:
        self._place, self._project = Path(place) if place else None, project
        self._in_project = "regions" in project.part_states()
        self._listings: dict[Path, dict[str, Path]] = {}

    def state(self, ref: ImageRef) -> Any:
        """All that an image's regions depend on, without opening the image."""
        if self._place:
            return digest(self._file_for(ref, self._place))
        drawn = self._drawn(ref)
        return drawn.to_json() if drawn else None

    def of(self, ref: ImageRef, image: Image, level: int) -> RegionMap | None:
        if not (self._place or self._drawn(ref)):
            return None
        from ..io.outlines import OUTLINE_SUFFIXES
        from ..io.regions import read_drawn_regions, read_regions

        file = self._place and self._file_for(ref, self._place)
        if file and file.suffix.lower() not in OUTLINE_SUFFIXES:
            return read_regions(file, image)
        finest = open_image(ref, image.axes) if level else image  # outlines are in its pixels
        drawn = read_drawn_regions(file, finest) if file else self._drawn(ref)
        return drawn and drawn.scaled(*np.divide(image.extent, finest.extent)[1:])

    def _drawn(self, ref: ImageRef) -> "Regions | None":
        if not self._in_project:
            return None
        from ..project.regions import regions_for

        own = self._project.find(ref.files, ref.series)
        return regions_for(self._project, own.id if own else None)

    def _file_for(self, ref: ImageRef, place: Path) -> Path:
        if not is_folder(place):
            return place
        folder = place / ref.folder if is_folder(place / ref.folder) else place
        if folder not in self._listings:
            files = [path for path in entries(folder) if not is_folder(path)]
            self._listings[folder] = {image_name(path).casefold(): path for path in files}
        for ending in _ENDINGS:
            file = self._listings[folder].get(f"{ref.stem}{ending}".casefold())
            if file and file.resolve() not in ref.files:
                return file
        raise InputError(f"it has no regions in {folder}. Add a file such as {ref.stem}.geojson.")


def tiles_near(result: TiledResult, regions: RegionMap | None, margin: int) -> list[Tile]:
    """The tiles that are worth computing."""
    return [tile for tile in result.tiles if regions is None or regions.touches(tile, margin)]


def blank_pieces(result: TiledResult, computed: Sequence[Tile]) -> Iterator[Piece]:
    """Zeros for the rest."""
    done = {(tile.frame, *(side.start for side in tile.box)) for tile in computed}
    for tile in result.tiles:
        if (tile.frame, *(side.start for side in tile.box)) not in done:
            index = result.index(tile)
            shape = [len(range(n)[side]) for n, side in zip(result.shape, index, strict=True)]
            yield index, np.zeros(shape, result.dtype)


def only_inside(piece: Piece, image: Image, axes: str, regions: RegionMap | None) -> Piece:
    """A piece of a result with these axes, with 0 outside the regions."""
    if regions is None:
        return piece
    index, values = piece
    inside = reordered(regions.inside(tile_at(image, axes, index)), SPACE, axes)
    return index, np.where(inside, values, values.dtype.type(0))
