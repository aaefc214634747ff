"""Every method on one image, each with its defaults, to be ranked against a reference."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..defaults import CLUSTERS
from ..images.image import Image


class Entry(NamedTuple):
    method: str
    labels: np.ndarray
    is_clusters: bool


def segment_by_each_method(image: Image, strokes: np.ndarray | None) -> Iterator[Entry]:
    """K-means gets a cluster per painted class. Without strokes, only the palettes take part."""
    from ..learning.classifier import PixelClassifier
    from ..learning.hybrid import Hybrid
    from ..palettes.kmeans import KMeans
    from ..palettes.larfsom import Larfsom

    clusters = CLUSTERS
    if strokes is not None:
        for method, model in (("Classifier", PixelClassifier()), ("Hybrid", Hybrid())):
            yield Entry(method, model.fit(image, strokes).plan(image).compute(), False)
        clusters = len(model.classes)
    for method, palette in (("LARFSOM", Larfsom()), ("K-means", KMeans(clusters))):
        yield Entry(method, palette.fit(image).plan(image).compute(), True)
