"""Gathering the evidence for an image's doubt, at a small share of the cost of its mask."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..images.appearance import Appearance
from ..images.axes import SPACE
from ..images.image import Image, reordered
from .doubt import doubt_of, misfit_of
from .methods import foreground
from .preview import Preview
from .recipe import Recipe
from .records import Record

_SAMPLED_TILES = 3


def judged(
    record: Record,
    recipe: Recipe,
    image: Image,
    strokes: Any,
    preview: Preview,
    names: dict[int, str],
) -> Record:
    """`record` with the doubt of a new mask. Results that have no classes have none."""
    if not names or not preview.labels.any():
        return record
    uncertainty = _uncertainty(recipe, image, strokes, preview) if recipe.is_classifier else None
    misfit = [] if strokes is not None else _misfit(recipe, image)
    doubt = doubt_of(preview.colours, preview.labels, foreground(names), uncertainty, misfit)
    return replace(record, doubt=doubt.value, reason=doubt.reason, is_misfit=doubt.is_misfit)


def _misfit(recipe: Recipe, image: Image) -> list[str]:
    model = recipe.method.model
    if model is None or not model.signature.appearances:
        return []
    corrects_light = getattr(getattr(model, "settings", None), "corrects_light", False)
    seen = Appearance.of(image, image.intensity_ratio or 1.0)
    return misfit_of(seen, model.signature.appearances, corrects_light)


def _uncertainty(recipe: Recipe, image: Image, strokes: Any, preview: Preview) -> np.ndarray:
    """In the preview's pixels, for a few tiles that range from few borders to many."""
    plan = recipe.planner("plan_uncertainty")(image, strokes=strokes)
    places = {n: place for n, tile in enumerate(preview.tiles) if (place := preview.places(tile))}
    borders = {
        n: np.count_nonzero(np.diff(preview.labels[own]))
        for n, (own, _) in places.items()
        if preview.labels[own].any()
    }
    ranked = sorted(borders, key=lambda n: (borders[n], *(s.start for s in places[n][0])))
    # Tiles are chosen in proportion to their borders, since that is where the errors are.
    running = np.cumsum([borders[n] + 1 for n in ranked])
    marks = (np.arange(_SAMPLED_TILES) + 0.5) * running[-1] / _SAMPLED_TILES
    chosen = sorted({ranked[i] for i in np.searchsorted(running, marks)})
    values = np.full(preview.labels.shape, np.nan, np.float32)
    pieces = plan.stream([preview.tiles[n] for n in chosen])
    for n, (_, piece) in zip(chosen, pieces, strict=True):
        own, within = places[n]
        values[own] = reordered(piece, plan.axes, SPACE)[within]
    return values
