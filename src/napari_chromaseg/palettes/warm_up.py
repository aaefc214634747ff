"""Compiling the palette kernels before they are first needed."""

import numpy as np

from .kmeans import KMeans
from .regions import rbf_regions


def warm_up() -> None:
    """Compile what the default methods use. Call it in a background thread."""
    image = np.random.default_rng(0).random((16, 16, 3))
    KMeans().fit(image).quantize(image, interpolate=True)
    rbf_regions(image)
