"""Accuracy of the trained methods beside a random forest, and the paper's comparison by AUMA.

    python benchmarks/accuracy.py DATA

DATA/pixels/<set>/ holds images/, masks/ (1 is background) and strokes/, with the same file names.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from inputs import object_iou, read_set, set_names

import napari_chromaseg as cs

PROTOCOLS = ["same", "new", "dense", "relit"]
GAINS = np.array([[0.5, 0.5, 0.55], [0.72, 0.8, 0.95], [1, 0.88, 0.68], [1.15, 1.15, 1.1]])
GAMMAS = [1, 0.8, 1, 1.35]


class Forest:
    def fit(self, images, labels):
        self.trees = peers.train_forest([self._features(image) for image in images], labels)
        return self

    def predict(self, image):
        return self.trees.predict(self._features(image)).reshape(image.shape[:2])

    def _features(self, image):
        return peers.forest_features(image, "YXC"[: image.ndim])


class VotedClusters:
    """K-means with a cluster for each class. A cluster takes the class most painted in it."""

    def fit(self, images, labels):
        painted = np.concatenate([own.ravel() for own in labels])
        column = np.concatenate([image.reshape(-1, 1, *image.shape[2:]) for image in images])
        self.model = cs.KMeans(len(np.unique(painted)) - 1).fit(column)
        found = self.model.predict(column).ravel()
        votes = np.zeros((len(self.model.palette) + 1, painted.max() + 1))
        np.add.at(votes, (found, painted), 1)
        self.classes = 1 + votes[:, 1:].argmax(axis=1)
        return self

    def predict(self, image):
        return self.classes[self.model.predict(image)]


METHODS = {
    "Pixel Classifier": cs.PixelClassifier,
    "Hybrid": cs.Hybrid,
    "Published network": cs.PixelClassifier.paper,
    "Published hybrid": cs.Hybrid.paper,
    "K-means": VotedClusters,
    "Random forest": Forest,
}


def trials(make, cases):
    """Yield each protocol with a prediction and its reference."""
    for image, mask, strokes in cases[:4]:
        yield "same", make().fit([image], [strokes]).predict(image), mask
    half = len(cases) // 2
    images = [case.image for case in cases[:half]]
    sparse = make().fit(images, [case.strokes for case in cases[:half]])
    dense = make is not VotedClusters and make().fit(images, [case.mask for case in cases[:half]])
    for image, mask, _ in cases[half:]:
        yield "new", sparse.predict(image), mask
        if dense:
            yield "dense", dense.predict(image), mask
        for gain, gamma in zip(GAINS, GAMMAS, strict=True) if image.ndim == 3 else ():
            relit = np.rint(255 * np.minimum(gain * (image / 255) ** gamma, 1)).astype(np.uint8)
            yield "relit", sparse.predict(relit), mask


def figures(prediction, mask):
    true, found = (np.bincount(a.ravel(), minlength=256)[2:] for a in (mask, prediction))
    error, true = np.abs(found - true)[true > 0], true[true > 0]
    return {
        "IoU": object_iou(prediction, mask),
        "AUMA": error.mean(),
        "RUMA": np.mean(error / true),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    arguments = parser.parse_args()
    rows = [
        {"set": name, "method": method, "protocol": protocol, **figures(prediction, mask)}
        for name in set_names(arguments.data)
        for method in arguments.methods
        for protocol, prediction, mask in trials(METHODS[method], read_set(arguments.data, name))
    ]
    by_set = pd.DataFrame(rows).groupby(["method", "set", "protocol"], sort=False).mean()
    means = by_set.groupby(["method", "protocol"], sort=False).mean()
    for figure, digits in {"IoU": 3, "RUMA": 2, "AUMA": 0}.items():
        table = means[figure].unstack(sort=False).reindex(columns=PROTOCOLS).round(digits)
        print(f"Mean {figure}\n{table.to_string()}\n")
    print(f"IoU by set\n{by_set['IoU'].unstack()[PROTOCOLS].round(3).to_string()}")


if __name__ == "__main__":
    main()
