"""Two images to try the plugin on, with no download."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_erosion, gaussian_filter
from skimage import color, data, draw

from .learning.starter_strokes import starter_strokes

_FIELD = (512, 640)
_SOIL, _PLANT = 1, 2


@dataclass(frozen=True)
class Sample:
    """An image with starter strokes, which a program placed, and a reference mask if one exists."""

    name: str
    image: np.ndarray
    strokes: np.ndarray
    reference: np.ndarray | None
    class_names: dict[int, str]


def tissue() -> Sample:
    """Colon glands stained brown (DAB) with a blue counterstain (haematoxylin).

    A real micrograph from the Center for Microscopy and Molecular Imaging, bundled with
    scikit-image. The strokes lie where colour deconvolution leaves no doubt.
    """
    image = data.immunohistochemistry()
    haematoxylin, _, dab = np.moveaxis(gaussian_filter(color.rgb2hed(image), (2, 2, 0)), -1, 0)
    stain, weak_dab = haematoxylin + dab, dab < np.quantile(dab, 0.45)
    clear_cases = [
        stain < np.quantile(stain, 0.15),
        dab > np.quantile(dab, 0.65),
        weak_dab & (haematoxylin > np.quantile(haematoxylin[weak_dab], 0.8)),
    ]
    strokes = starter_strokes(np.select(clear_cases, [1, 2, 3]).astype(np.uint8))
    names = {1: "Background", 2: "Brown stain", 3: "Blue nuclei"}
    return Sample("Stained tissue", image, strokes, None, names)


def seedlings(seed: int = 0) -> Sample:
    """A generated field of seedlings on stony soil under uneven light, with its exact mask."""
    rng = np.random.default_rng(seed)

    def texture(sigma: float) -> np.ndarray:
        noise = gaussian_filter(rng.normal(size=_FIELD), sigma)
        return np.expand_dims(noise / noise.std(), -1)

    soil = np.array([0.47, 0.37, 0.28]) * (1 + 0.11 * texture(1) + 0.09 * texture(5))
    soil = np.where(texture(3.5) > 2.1, np.array([0.62, 0.6, 0.55]) + 0.03 * texture(1), soil)
    leaf = np.array([0.33, 0.52, 0.2]) * (1 + 0.08 * texture(2)) + [0.04, 0, 0] * texture(14)
    plants = _plants(rng)
    cast_shadow = gaussian_filter(np.roll(plants, (5, 7), (0, 1)).astype(float), 3)[..., None]
    scene = np.where(plants[..., None], leaf, soil * (1 - 0.45 * cast_shadow))

    rows, columns = np.indices(_FIELD)
    shade = 1 / (1 + np.exp((columns + 0.45 * rows - 330) / 35))[..., None]
    light = (1 - shade) * [1.3, 1.25, 1.15] + shade * [0.5, 0.56, 0.68]
    photo = gaussian_filter(scene * light, (0.6, 0.6, 0)) + rng.normal(0, 0.012, scene.shape)
    image = (photo.clip(0, 1) * 255).round().astype(np.uint8)

    reference = np.where(plants, _PLANT, _SOIL).astype(np.uint8)
    inside = binary_erosion(plants) | binary_erosion(~plants)
    strokes = starter_strokes(reference * inside, seed)
    return Sample(
        "Synthetic seedlings", image, strokes, reference, {_SOIL: "Soil", _PLANT: "Plant"}
    )


def _plants(rng: np.random.Generator) -> np.ndarray:
    """Rosettes of leaves in loose rows."""
    plants = np.zeros(_FIELD, bool)
    for place in np.ndindex(4, 5):
        centre = (np.add(place, 0.5) + rng.uniform(-0.18, 0.18, 2)) * 128
        leaves = rng.integers(2, 7)
        for angle in rng.uniform(0, np.pi) + np.arange(leaves) * 2 * np.pi / leaves:
            length = rng.uniform(12, 23)
            row, column = centre + 0.95 * length * np.array([np.cos(angle), np.sin(angle)])
            width = length * rng.uniform(0.3, 0.45)
            plants[draw.ellipse(row, column, length, width, _FIELD, rotation=angle)] = True
    return plants
