"""Compiling the palette kernels before they are first needed."""

import numpy as np

from ..images.image import as_image
from .kmeans import KMeans
from .one_pass import OnePass
from .regions import rbf_regions


def warm_up() -> None:
    """Compile what the default methods use. Call it in a background thread."""
    image = np.random.default_rng(0).random((16, 16, 3))
    model = KMeans().fit(image)
    model.quantize(image, interpolate=True)
    photo = (255 * image).astype(np.uint8)
    OnePass(KMeans().fit(photo), as_image(photo)).quantized.compute()
    rbf_regions(image)
