"""Layers as masks: which are on offer, and which is likely which."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Shapes

from ...io.pairs import without_role
from .channels import is_input_image, stem
from .colours import NAMES_KEY
from .notes import notes_on
from .outputs import PICTURE_KEY, is_output
from .placement import pixels_of
from .source import Source

if TYPE_CHECKING:
    from ...measurement.regions import Regions
    from ..workspace import Workspace

# In a layer's metadata.
CLUSTERS_KEY = "holds_clusters"  # its numbers are arbitrary
OBJECTS_KEY = "holds_objects"  # it has one id per object
READING_KEY = "chromaseg_reading"  # keywords for `evaluate` that say what a reference holds
METHOD_KEY = "chromaseg_method"  # what made it, in Compare methods

_SAMPLED_VALUES = 9973


def is_mask(layer: Layer) -> bool:
    """Masks in 8 or 16 bits open as Image layers."""
    return is_labels(layer) or is_input_image(layer)


def is_labels(layer: Layer) -> bool:
    return isinstance(layer, Labels) and PICTURE_KEY not in layer.metadata


def is_given(layer: Layer) -> bool:
    """Whether a mask was opened or painted, rather than made by one of our methods."""
    return is_mask(layer) and not is_output(layer)


def may_be_reference(layer: Layer) -> bool:
    return is_mask(layer) or isinstance(layer, Shapes)


def seems_strokes(layer: Layer) -> bool:
    return is_given(layer) and _is_called(layer, "strokes|scribble")


def seems_reference(layer: Layer) -> bool:
    words = "truth|manual|annotat|instances|reference|(?<![a-z])(gt|ref)(?![a-z])"
    is_drawn = isinstance(layer, Shapes)
    return (is_drawn or (is_given(layer) and looks_like_mask(layer))) and _is_called(layer, words)


def looks_like_mask(layer: Layer) -> bool:
    """Whether a layer is Labels, or a picture made of flat patches. Only for first guesses."""
    if not is_mask(layer) or seems_strokes(layer):
        return False
    data = pixels_of(layer)
    if not isinstance(layer, ImageLayer) or not isinstance(data, np.ndarray):
        return is_labels(layer)
    places = np.linspace(0, data.size - 1, _SAMPLED_VALUES).astype(np.intp)
    step = data.shape[-1] if layer.rgb else 1
    values, neighbours = data.flat[places], data.flat[np.maximum(places - step, 0)]
    is_lit = values > values.min()  # a dark ground may be flat in any picture
    is_flat = values == neighbours
    return bool(is_flat[is_lit].mean() > 0.75 if is_lit.any() else is_flat.all())


def made_from(layer: Layer) -> Layer | None:
    """The layer that one of our results, or a result of that, goes back to."""
    source = notes_on(layer).made_from
    earlier = source() if source else None
    return None if earlier is None else made_from(earlier) or earlier


def picture_of(layer: Layer | None, pictures: Sequence[Layer]) -> Layer | None:
    """The picture that a mask was made from or, failing that, is named after."""
    if layer is None:
        return None
    name = layer.name.casefold()

    def is_named(picture: Layer) -> bool:
        own = re.escape(without_role(stem(picture)))
        return bool(re.search(rf"(?<![^\W_]){own}(?![^\W_])", name))

    named = sorted(filter(is_named, pictures), key=lambda picture: -len(stem(picture)))
    return made_from(layer) or next(iter(named), None)


def _is_called(layer: Layer, words: str) -> bool:
    """Files of one image often share a name, and differ by their folder."""
    folder = Path(layer.source.path).parent.name if layer.source.path else ""
    return bool(re.search(words, f"{folder} {layer.name}".lower()))


def drawn_regions(workspace: "Workspace", source: Source | None) -> "Regions | None":
    """The project's regions for an image, in the pixels of its masks."""
    from ...project.regions import regions_for

    image = workspace.find(source) if source else None
    regions = regions_for(workspace.project, image.id if image else None)
    if source is None or not regions:
        return None
    factors = dict(zip(source.layer_axes, source.level_factors, strict=True))
    return regions.scaled(1 / factors["Y"], 1 / factors["X"])


def class_names(layer: Layer) -> dict[int, str]:
    names = layer.metadata.get(NAMES_KEY)
    return names if isinstance(names, dict) else {}
