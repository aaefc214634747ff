"""Layers as masks: which are on offer, and which is likely which."""

import re
from pathlib import Path

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from ..layers.channels import is_input_image
from ..layers.outputs import PICTURE_KEY, is_output
from ..layers.placement import pixels_of

# In a layer's metadata.
CLUSTERS_KEY = "holds_clusters"  # its numbers are arbitrary
OBJECTS_KEY = "holds_objects"  # it has one id per object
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


def seems_strokes(layer: Layer) -> bool:
    return is_given(layer) and _is_called(layer, "strokes|scribble")


def seems_reference(layer: Layer) -> bool:
    words = "truth|manual|annotat|instances|reference|(?<![a-z])(gt|ref)(?![a-z])"
    return is_given(layer) and looks_like_mask(layer) and _is_called(layer, words)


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


def _is_called(layer: Layer, words: str) -> bool:
    """Files of one image often share a name, and differ by their folder."""
    folder = Path(layer.source.path).parent.name if layer.source.path else ""
    return bool(re.search(words, f"{folder} {layer.name}".lower()))


def class_names(layer: Layer) -> dict[int, str]:
    names = layer.metadata.get("class_names")
    return names if isinstance(names, dict) else {}
