"""What Chromaseg is measured against."""

import warnings

import cv2
import numpy as np
from skimage import feature, util
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

MOST_FOREST_PIXELS = 40_000


def colours(image, axes):
    return util.img_as_float32(image).reshape(-1, image.shape[-1] if "C" in axes else 1)


def forest_features(image, axes):
    found = feature.multiscale_basic_features(image, channel_axis=-1 if "C" in axes else None)
    return found.reshape(-1, found.shape[-1])


def train_forest(features, labels, seed=0):
    """The recipe of ilastik, Labkit and Weka, on lists of `forest_features` and of labels."""
    known = np.concatenate([f[own.ravel() > 0] for f, own in zip(features, labels, strict=True)])
    answers = np.concatenate([own[own > 0] for own in labels])
    kept = np.random.default_rng(seed).permutation(len(answers))[:MOST_FOREST_PIXELS]
    trees = RandomForestClassifier(100, n_jobs=-1, random_state=seed)
    return trees.fit(known[kept], answers[kept])


def forest(image, axes, strokes):
    features = forest_features(image, axes)
    return train_forest([features], [strokes]).predict(features)


def perceptron(image, axes, strokes):
    pixels, painted = colours(image, axes), strokes.ravel()
    network = MLPClassifier((8,), "tanh", solver="lbfgs", random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(pixels[painted > 0], painted[painted > 0]).predict(pixels)


def kmeans(image, axes, clusters):
    return KMeans(clusters, random_state=0).fit_predict(colours(image, axes))


def opencv_kmeans(image, axes, clusters):
    until = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 1e-3)
    return cv2.kmeans(colours(image, axes), clusters, None, until, 1, cv2.KMEANS_PP_CENTERS)[1]


def canny(image, axes):
    grey = util.img_as_float32(image)
    grey = grey.mean(axis=-1) if "C" in axes else grey
    return [feature.canny(plane, sigma=3) for plane in grey.reshape(-1, *grey.shape[-2:])]
