"""The colours of objects: by number, by kind or by a measure."""

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap, ensure_colormap
from skimage.color import hsv2rgb

from ...measurement.objects.object_set import ObjectSet

KIND_COLOURS = ("#ffd21f", "#19d3f3", "#5ee05e", "#ff8ae2", "#ff9430", "#b69cff", "#ffffff")
SELECTED = "#ff2020"
SCALE = "viridis"

_GOLDEN = 0.618034  # hues that follow each other at this step stay far apart
_HUES = (0.1, 0.8)  # without red, which marks the selected object
_UNDEFINED = (0.6, 0.6, 0.6, 1)
_MOST_CYCLIC = 2**16 - 1  # napari's limit
_TAILS = (1, 99)  # percentiles at the ends of the colour scale


def colour_range(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, _TAILS) if finite.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def object_colours(found: ObjectSet, measure: str | None, selected: int) -> np.ndarray:
    """RGBA for each number. Without a measure: by kind if there are several, or else by number."""
    table, kinds = found.table, found.sorting.kinds
    colours = np.ones((max(len(found.shown), 2), 4), np.float32)
    labels = table["label"].to_numpy()
    if measure in table:
        values = table[measure].to_numpy(float)
        low, high = colour_range(values)
        colours[labels] = ensure_colormap(SCALE).map(np.nan_to_num((values - low) / (high - low)))
        colours[labels[np.isnan(values)]] = _UNDEFINED
    elif len(kinds) > 1:
        for rank, kind in enumerate(kinds):
            colours[labels[table["kind"] == kind]] = _rgba(kind_colour(rank))
    else:
        hsv = np.ones((len(colours), 3)) * (0, 0.85, 1)
        hsv[:, 0] = np.interp(np.arange(len(colours)) * _GOLDEN % 1, (0, 1), _HUES)
        colours[:, :3] = hsv2rgb(hsv)
    colours[selected] = _rgba(SELECTED)
    colours[0] = 0
    return colours


def kind_colour(rank: int) -> str:
    return KIND_COLOURS[rank % len(KIND_COLOURS)]


def as_colormap(colours: np.ndarray) -> CyclicLabelColormap | DirectLabelColormap:
    """A cycle as long as the numbers is a plain table, and far quicker than a dictionary."""
    if len(colours) <= _MOST_CYCLIC:
        return CyclicLabelColormap(colors=colours, controls=np.linspace(0, 1, len(colours) + 1))
    return DirectLabelColormap(color_dict=dict([(None, colours[1]), *enumerate(colours)]))


def _rgba(colour: str) -> tuple[float, ...]:
    return (*(part / 255 for part in bytes.fromhex(colour[1:])), 1.0)
