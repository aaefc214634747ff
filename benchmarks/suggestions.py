"""How many strokes a simulated user needs with "Paint here next", and painting at random.

    python benchmarks/suggestions.py DATA

Both start from one dab in each class, and add dabs of the true class. The goal on an image is 95%
of the IoU that a model trained on its complete mask reaches.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import object_iou, read_set, set_names
from skimage.draw import disk

import napari_chromaseg as cs
from napari_chromaseg.learning.suggestions import suggest_places

RADIUS = 4
MOST_STROKES = 40


def anywhere(region, rng):
    return np.unravel_index(rng.choice(np.flatnonzero(region)), region.shape)


def suggested(model, case, strokes, rng):
    return suggest_places(model, [case.image], [strokes], count=1)[0].position


def at_random(model, case, strokes, rng):
    return anywhere(strokes == 0, rng)


def in_a_random_class(model, case, strokes, rng):
    return anywhere(case.mask == rng.choice(np.unique(case.mask)), rng)


def paint(case, choose, goal, seed):
    """The strokes needed to reach `goal`, up to the limit, and the IoU at that limit."""
    rng, strokes = np.random.default_rng(seed), np.zeros_like(case.mask)

    def dab(place):
        pixels = disk(place, RADIUS, shape=strokes.shape)
        own = case.mask[pixels] == case.mask[place]
        strokes[pixels[0][own], pixels[1][own]] = case.mask[place]

    classes = np.unique(case.mask)
    for label in classes:
        dab(anywhere(case.mask == label, rng))
    needed = MOST_STROKES
    for count in range(len(classes), MOST_STROKES + 1):
        model = cs.PixelClassifier().fit(case.image, strokes)
        if (iou := object_iou(model.predict(case.image), case.mask)) >= goal:
            needed = min(needed, count)
        dab(choose(model, case, strokes, rng))
    return {"strokes": needed, "reached": needed < MOST_STROKES, "last IoU": iou}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=3, help="of each set")
    arguments = parser.parse_args()
    rows = []
    for name in set_names(arguments.data):
        for seed, case in enumerate(read_set(arguments.data, name)[: arguments.images]):
            best = cs.PixelClassifier().fit(case.image, case.mask).predict(case.image)
            goal = 0.95 * object_iou(best, case.mask)
            for choose in (suggested, at_random, in_a_random_class):
                rows.append(
                    {"set": name, "user": choose.__name__} | paint(case, choose, goal, seed)
                )
    table = pd.DataFrame(rows)
    print(table.groupby(["set", "user"]).mean().unstack().round(2).to_string())
    print(table.drop(columns="set").groupby("user").mean().round(3).to_string())


if __name__ == "__main__":
    main()
