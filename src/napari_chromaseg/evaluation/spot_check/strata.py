"""Sorting pixels into strata: by the mask's class, and by how safe that class seems there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...images.image import Image, reordered
from ...images.tiles import Tile, TiledResult, grid
from ...measurement.boundaries import outline
from ...measurement.counting import encoded, tally
from ...model import Model
from .inputs import CheckedImage

# Level 0 is on an outline or as good as a tie, and the last is far from both.
LEVELS = 5
_DISTANCES = (1, 3, 8, 16)  # pixels from the nearest outline, at which the next level begins
_UNCERTAINTIES = (0.3, 0.1, 0.04, 0.01)
_LEVEL_AT = np.digitize(np.arange(_DISTANCES[-1] + 1), _DISTANCES).astype(np.uint8)


class TileStrata(NamedTuple):
    classes: np.ndarray  # the mask's values in this tile
    counts: np.ndarray  # pixels, as (classes, LEVELS)
    codes: np.ndarray  # (Z, Y, X): the flat place in `counts`; one past the last if left out


class Stratifier:
    """One image, ready to give the strata of any of its tiles."""

    def __init__(self, source: CheckedImage, model: Model | None, counts_zero: bool) -> None:
        self.image, self._name, self._counts_zero = source.image(), source.name, counts_zero
        own = {} if source.strokes is None else {"strokes": source.strokes}
        plan_uncertainty = getattr(model, "plan_uncertainty", None)
        self._uncertainty = plan_uncertainty(self.image, **own) if plan_uncertainty else None
        self._labels: Callable[[Tile], np.ndarray]
        if source.mask is not None:
            self._labels = self._reader(source.mask())
            self.tiles = self._uncertainty.tiles if self._uncertainty else grid(self.image)
        else:
            assert model is not None
            plan = model.plan(self.image, **own)
            self._labels, self.tiles = lambda tile: _computed(plan, tile), plan.tiles
        self._regions = None
        if source.regions is not None:
            from ...measurement.regions import as_regions

            self._regions = as_regions(source.regions(self.image), self.image)
            self.tiles = list(filter(self._regions.touches, self.tiles))

    def strata(self, tile: Tile) -> TileStrata:
        classes, _, index = encoded(self._labels(tile))
        if len(classes) > MAX_CLASSES:
            raise too_many_classes(self._name)
        levels = _levels_by_distance(index)
        if self._uncertainty is not None:
            uncertainty = _computed(self._uncertainty, tile)
            for threshold in _UNCERTAINTIES:
                levels += uncertainty < threshold
            levels = (levels + 1) // 2
        left_out = len(classes) * LEVELS
        codes = index.astype(np.min_scalar_type(left_out)) * LEVELS + levels
        if classes[0] == 0 and not self._counts_zero:
            codes[index == 0] = left_out
        if self._regions is not None:
            codes[~self._regions.inside(tile)] = left_out
        counts = tally(codes, left_out + 1)[:-1].reshape(-1, LEVELS)
        return TileStrata(classes.astype(np.int64), counts, codes)

    def _reader(self, mask: Any) -> Callable[[Tile], np.ndarray]:
        data = mask.data if isinstance(mask, Image) else mask
        if tuple(data.shape) != self.image.label_shape or data.dtype.kind not in "bui":
            raise InputError(
                f"{self._name}: its mask must be whole numbers of shape {self.image.label_shape}, "
                f"not {data.dtype} of shape {tuple(data.shape)}."
            )
        labels = Image(data, self.image.label_axes)
        return lambda tile: np.ascontiguousarray(labels.read(*tile)[0])


def too_many_classes(name: str) -> InputError:
    return InputError(
        f"{name}: the mask has over {MAX_CLASSES} values. Check a mask of classes, not one with a "
        "number per object."
    )


def _computed(plan: TiledResult, tile: Tile) -> np.ndarray:
    return np.ascontiguousarray(reordered(plan.compute_tile(tile), plan.axes, "ZYX"))


def _levels_by_distance(index: np.ndarray) -> np.ndarray:
    """Outlines in other planes and tiles are not seen. That costs precision, and adds no bias."""
    levels = np.full(index.shape, LEVELS - 1, np.uint8)
    for plane, edges in zip(levels, outline(index + 1), strict=True):
        if edges.any():
            _LEVEL_AT.take(ndimage.distance_transform_cdt(~edges), out=plane, mode="clip")
    return levels
