"""Every method on one image, each given a fair try, to be ranked against a reference."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..defaults import ACTIVITY_THRESHOLD, CLUSTERS
from ..images.image import Image
from ..model import Model

# A class seldom is one colour, and the objects may be a small share of the pixels.
CLUSTER_COUNTS = (CLUSTERS, 4, 8, 16)
ACTIVITY_THRESHOLDS = (ACTIVITY_THRESHOLD, 2 * ACTIVITY_THRESHOLD)
_WORTHWHILE_GAIN = 0.01  # in IoU, for which a larger palette replaces a smaller one


class Entry(NamedTuple):
    method: str
    labels: np.ndarray
    is_clusters: bool
    setting: str = ""  # what the method got, such as "8 clusters"


def segment_by_each_method(
    image: Image, strokes: np.ndarray | None, overlap: Callable[[np.ndarray], float]
) -> Iterator[Entry]:
    """The learners, if there are strokes; and each palette at the size whose `overlap` is best."""
    from ..learning.settings import METHODS, ModelSettings
    from ..palettes.kmeans import KMeans
    from ..palettes.larfsom import Larfsom

    def best(models: list[Model]) -> tuple[np.ndarray, int]:
        kept, score = (np.zeros(0), 0), -np.inf
        for model in models:
            labels = model.plan(image).compute()
            if (own := np.nan_to_num(overlap(labels))) > score + _WORTHWHILE_GAIN:
                kept, score = (labels, len(model.class_names)), own
        return kept

    for method in METHODS if strokes is not None else ():
        learner = ModelSettings(method).new_model().fit(image, strokes, labels_are="strokes")
        yield Entry(method.capitalize(), learner.plan(image, strokes=strokes).compute(), False)
    labels, count = best([Larfsom(threshold).fit(image) for threshold in ACTIVITY_THRESHOLDS])
    yield Entry("LARFSOM", labels, True, f"{count} colours")
    labels, count = best([KMeans(clusters).fit(image) for clusters in CLUSTER_COUNTS])
    yield Entry("K-means", labels, True, f"{count} clusters")
