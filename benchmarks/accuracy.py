"""Accuracy of the trained methods beside a random forest, and the paper's comparison by AUMA.

    python benchmarks/accuracy.py DATA [--features deep] [--seeds 0 1 2] [--reverse] [--peers CSV]

DATA/pixels/<set>/ holds images/, masks/ (1 is background) and strokes/, with the same file names.

  same       train on one image's strokes, and segment that image (the first four of a set)
  new        train on the strokes of the first half of a set, and segment the second half
  dense      as `new`, but train on the complete masks
  relit      as `new`, under four other lights (colour sets only)
  corrected  as `same`, after a simulated user has dabbed the six worst errors, four times over
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import peers
from inputs import object_iou, read_set, set_names

import napari_chromaseg as cs

PROTOCOLS = ["same", "new", "dense", "relit", "corrected"]
GAINS = np.array([[0.5, 0.5, 0.55], [0.72, 0.8, 0.95], [1, 0.88, 0.68], [1.15, 1.15, 1.1]])
GAMMAS = [1, 0.8, 1, 1.35]
ROUNDS, DABS, DAB_RADIUS, DABS_APART = 4, 6, 5, 20


class Forest:
    def __init__(self, seed):
        self.seed = seed

    def fit(self, images, labels):
        self.trees = peers.train_forest(
            [self._features(image) for image in images], labels, self.seed
        )
        return self

    def predict(self, image):
        return self.trees.predict(self._features(image)).reshape(image.shape[:2])

    def _features(self, image):
        return peers.forest_features(image, "YXC"[: image.ndim])


class VotedClusters:
    """K-means with a cluster for each class. A cluster takes the class most painted in it."""

    def __init__(self, seed):
        self.seed = seed

    def fit(self, images, labels):
        painted = np.concatenate([own.ravel() for own in labels])
        column = np.concatenate([image.reshape(-1, 1, *image.shape[2:]) for image in images])
        self.model = cs.KMeans(len(np.unique(painted)) - 1, self.seed).fit(column)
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
TAKE_FEATURES = ["Pixel Classifier", "Hybrid"]


def segment_painted(make, image, strokes):
    """Our models keep an image's own strokes, as the widget does."""
    model = make().fit([image], [strokes])
    own = {"strokes": strokes} if isinstance(model, cs.PixelClassifier) else {}
    return model.predict(image, **own)


def with_dabs(strokes, prediction, mask):
    """`strokes`, with dabs of the right class where the prediction is most deeply wrong."""
    strokes, wrong = np.array(strokes), (prediction != mask) & (strokes == 0)
    parts = (np.uint8(wrong & (mask == label)) for label in range(1, mask.max() + 1))
    depth = sum(cv2.distanceTransform(part, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for part in parts)
    for _ in range(DABS):
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        near = tuple(slice(max(i - DABS_APART, 0), i + DABS_APART + 1) for i in (row, column))
        rows, columns = (np.arange(n)[side] for n, side in zip(mask.shape, near, strict=True))
        distance = np.hypot(rows[:, None] - row, columns - column)
        label = mask[row, column]
        strokes[near][(distance <= DAB_RADIUS) & (mask[near] == label)] = label
        depth[near][distance <= DABS_APART] = 0
    return strokes


def on_painted_images(make, cases, protocols):
    """Yield each protocol with a prediction and its reference."""
    for image, mask, strokes in cases[:4] if {"same", "corrected"} & protocols else ():
        prediction = segment_painted(make, image, strokes)
        yield "same", prediction, mask
        if "corrected" in protocols:
            for _ in range(ROUNDS):
                strokes = with_dabs(strokes, prediction, mask)
                prediction = segment_painted(make, image, strokes)
            yield "corrected", prediction, mask


def on_unseen_images(make, cases, protocols):
    half = len(cases) // 2
    images, masks, strokes = map(list, zip(*cases[:half], strict=True))
    if {"new", "relit"} & protocols:
        model = make().fit(images, strokes)
        for image, mask, _ in cases[half:]:
            yield "new", model.predict(image), mask
            is_relit = "relit" in protocols and image.ndim == 3
            for gain, gamma in zip(GAINS, GAMMAS, strict=True) if is_relit else ():
                relit = np.rint(255 * np.minimum(gain * (image / 255) ** gamma, 1))
                yield "relit", model.predict(relit.astype(np.uint8)), mask
    if "dense" in protocols and make.func is not VotedClusters:
        model = make().fit(images, masks)
        for image, mask, _ in cases[half:]:
            yield "dense", model.predict(image), mask


def figures(prediction, mask):
    true, found = (np.bincount(a.ravel(), minlength=256)[2:] for a in (mask, prediction))
    error, true = np.abs(found - true)[true > 0], true[true > 0]
    return {
        "IoU": object_iou(prediction, mask),
        "AUMA": error.mean(),
        "RUMA": np.mean(error / true),
    }


def show_peers(table, ours):
    """`ours` is the IoU by method, set and protocol."""
    recorded = pd.read_csv(table).set_index(["set", "protocol", "peer"]).iou.unstack()
    for method, own in ours.groupby("method", sort=False):
        own = own.droplevel("method")
        others = recorded.reindex(own.index)
        both = others.assign(best=others.max(axis=1), ours=own)
        means = both.groupby("protocol", sort=False).agg(lambda column: column.mean(skipna=False))
        print(f"{method} beside the peers\n{means.round(3).to_string()}\n")
        print(f"Where {method} loses\n{both[both.ours < both.best].round(3).to_string()}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--features", default="filters", choices=["filters", "deep"])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--protocols", nargs="+", default=PROTOCOLS, choices=PROTOCOLS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument(
        "--reverse", action="store_true", help="take each set's images last to first"
    )
    parser.add_argument(
        "--peers", type=Path, help="recorded scores, in the columns peer, set, protocol and iou"
    )
    arguments = parser.parse_args()
    protocols = [protocol for protocol in PROTOCOLS if protocol in arguments.protocols]
    rows = []
    for name in arguments.sets or set_names(arguments.data):
        cases = read_set(arguments.data, name)[:: -1 if arguments.reverse else 1]
        for method, seed in product(arguments.methods, arguments.seeds):
            features = {"features": arguments.features} if method in TAKE_FEATURES else {}
            make = partial(METHODS[method], seed=seed, **features)
            about = {"set": name, "method": method, "seed": seed}
            rows += [
                {**about, "protocol": protocol, **figures(prediction, mask)}
                for trials in (on_painted_images, on_unseen_images)
                for protocol, prediction, mask in trials(make, cases, set(protocols))
            ]
    by_set = pd.DataFrame(rows).groupby(["method", "seed", "set", "protocol"], sort=False).mean()

    def show(title, figure, by, digits):
        means = by_set[figure].groupby([*by, "protocol"], sort=False).mean()
        print(f"{title}\n{means.unstack().reindex(columns=protocols).round(digits).to_string()}\n")

    for figure, digits in {"IoU": 3, "RUMA": 2, "AUMA": 0}.items():
        show(f"Mean {figure}", figure, ["method"], digits)
    show("IoU by seed", "IoU", ["method", "seed"], 3)
    show("IoU by set", "IoU", ["method", "set"], 3)
    if arguments.peers:
        show_peers(arguments.peers, by_set.IoU.groupby(["method", "set", "protocol"]).mean())


if __name__ == "__main__":
    main()
