"""How well borders agree with boundaries that people drew, beside scikit-image's detectors.

    python benchmarks/border_accuracy.py FOLDER

FOLDER holds images/ and boundaries/, with the same file names. A pixel of a boundary file counts
the people who marked it. The score is the mean F-measure of the thinned borders, where a border
and a boundary agree if they are within 3 pixels. That is simpler than the BSDS benchmark's
one-to-one matching, so the figures compare only with each other.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from skimage import color, feature, filters, morphology

import napari_chromaseg as cs
from napari_chromaseg.defaults import BORDER_ALPHA, BORDER_P

TOLERANCE = 3
TARGET = 0.5


def is_near(points, others):
    return KDTree(others).query(points)[0] <= TOLERANCE


def precision_recall_f(borders, votes):
    found, drawn = np.argwhere(morphology.skeletonize(borders)), np.argwhere(votes)
    if not len(found):
        return 0.0, 0.0, 0.0
    precision = is_near(found, drawn).mean()
    recall = np.average(is_near(drawn, found), weights=votes[votes > 0])
    return precision, recall, 2 * precision * recall / (precision + recall or 1)


def grey(image):
    return color.rgb2gray(image) if image.ndim == 3 else image


def canny(sigma, image):
    return feature.canny(grey(image), sigma)


def sobel(image):
    slope = filters.sobel(grey(image))
    return slope > filters.threshold_otsu(slope)


DETECTORS = {
    "RBF borders, automatic": cs.rbf_borders,
    "RBF borders, published": partial(cs.rbf_borders, alpha=BORDER_ALPHA, p=BORDER_P),
    **{f"Canny, sigma {sigma}": partial(canny, sigma) for sigma in (1, 2, 3, 4)},
    "Sobel with Otsu": sobel,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    pairs = [
        [np.asarray(cs.read_image(folder / part / path.name)) for part in ("images", "boundaries")]
        for path in sorted((folder / "images").glob("*.*"))
    ]
    if not pairs:
        parser.error(f"there are no images in {folder / 'images'}")
    print(f"{f'Means of {len(pairs)} images':26}precision  recall       F")
    scores = {}
    for name, detect in DETECTORS.items():
        means = np.mean(
            [precision_recall_f(detect(image), votes) for image, votes in pairs], axis=0
        )
        print(f"{name:26}{means[0]:9.3f}{means[1]:8.3f}{means[2]:8.3f}")
        scores[detect] = means[2]
    if scores[cs.rbf_borders] < TARGET:
        raise SystemExit(f"The automatic borders miss their target of {TARGET}.")


if __name__ == "__main__":
    main()
