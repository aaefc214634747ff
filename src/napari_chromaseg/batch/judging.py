"""Gathering the evidence for an image's doubt while its mask is made."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from ..images.appearance import Appearance
from ..images.axes import Shape
from ..images.image import Box, Image
from ..images.tiles import Tile, TiledResult
from ..model import Model
from .doubt import doubt_of, misfit_of
from .methods import foreground
from .preview import Preview
from .records import Record

if TYPE_CHECKING:
    from ..learning.segmenter import Segmenter, TransformOf

_TILES_BESIDE_A_CLUSTER = 4


class UncertaintyTap:
    """A `Scorer` that notes, in the preview's pixels, how unsure the one that it wraps is."""

    def __init__(self, plan: TiledResult, preview: Preview) -> None:
        """`plan` is a classifier's. The tap's own `plan` gives the same labels."""
        segmenter = cast("Segmenter", plan.operation.compute)
        self._scorer = segmenter.scorer
        tapped = replace(segmenter, scorer=self)
        self.plan = replace(plan, operation=replace(plan.operation, compute=tapped))
        self._preview = preview
        self._values = np.full(preview.labels.shape, np.nan, np.float32)

    @property
    def margin(self) -> Shape:
        return self._scorer.margin

    @property
    def tile_shape(self) -> Shape:
        return self._scorer.tile_shape

    @property
    def transform_of(self) -> "TransformOf":
        return self._scorer.transform_of

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        scores = self._scorer.scores(block, inside, tile)
        if places := self._preview.places(tile):
            own, within = places
            shown = scores[:, *within]
            best, second = np.zeros_like(shown[0]), np.full_like(shown[0], -np.inf)
            for score in shown:
                best, second = np.maximum(best, score), np.maximum(second, np.minimum(best, score))
            self._values[own] = 1 - np.tanh((best - second) / 2)
        return scores

    def uncertainty(self) -> np.ndarray:
        """NaN where it is unknown. If a cluster made the mask, a few tiles are scored here."""
        if np.isnan(self._values).all():
            labels, places = self._preview.labels, self._preview.places
            tiles = [t for t in self.plan.tiles if (p := places(t)) and labels[p[0]].any()]
            step = -(-len(tiles) // _TILES_BESIDE_A_CLUSTER)
            for _ in self.plan.stream(tiles[step // 2 :: step]):
                pass
        return self._values


def judged(
    record: Record,
    image: Image,
    preview: Preview,
    names: dict[int, str],
    tap: UncertaintyTap | None,
    trained_elsewhere: Model | None,
) -> Record:
    """`record` with the doubt of a new mask. Results that have no classes have none."""
    if not names or not preview.labels.any():
        return record
    uncertainty = tap.uncertainty() if tap else None
    misfit = _misfit(trained_elsewhere, image) if trained_elsewhere else []
    doubt = doubt_of(preview.colours, preview.labels, foreground(names), uncertainty, misfit)
    return replace(record, doubt=doubt.value, reason=doubt.reason, is_misfit=doubt.is_misfit)


def _misfit(model: Model, image: Image) -> list[str]:
    if not model.signature.appearances:
        return []
    corrects_light = getattr(getattr(model, "settings", None), "corrects_light", False)
    seen = Appearance.of(image, image.intensity_ratio or 1.0)
    return misfit_of(seen, model.signature.appearances, corrects_light)
