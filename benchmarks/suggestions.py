"""How good a simulated user's mask gets with "Paint here next", and painting at random.

    python benchmarks/suggestions.py DATA

Both start from one dab in each class, and add six rounds of four dabs of the true class, on the
middle of each image. The score is the mean IoU after each round.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import Labelled, object_iou, read_set, set_names
from skimage.draw import disk

import napari_chromaseg as cs
from napari_chromaseg.learning.suggestions import suggest_places

RADIUS, SIDE = 4, 512
ROUNDS, DABS = 6, 4


def anywhere(region, rng):
    return np.unravel_index(rng.choice(np.flatnonzero(region)), region.shape)


def suggested(model, case, strokes, rng):
    return [place.position for place in suggest_places(model, [case.image], [strokes], DABS)]


def at_random(model, case, strokes, rng):
    return [anywhere(strokes == 0, rng) for _ in range(DABS)]


def middle(case):
    starts = [max(size - SIDE, 0) // 2 for size in case.mask.shape]
    return Labelled(*(part[tuple(slice(i, i + SIDE) for i in starts)] for part in case))


def paint(case, choose, seed):
    rng, strokes = np.random.default_rng(seed), np.zeros_like(case.mask)

    def trained_after(places):
        for place in places:
            pixels = disk(place, RADIUS, shape=strokes.shape)
            own = case.mask[pixels] == case.mask[place]
            strokes[pixels[0][own], pixels[1][own]] = case.mask[place]
        return cs.PixelClassifier().fit(case.image, strokes, labels_are="strokes")

    model = trained_after([anywhere(case.mask == label, rng) for label in np.unique(case.mask)])
    scores = []
    for _ in range(ROUNDS):
        model = trained_after(choose(model, case, strokes, rng))
        scores.append(object_iou(model.predict(case.image), case.mask))
    return {"mean IoU": np.mean(scores), "last IoU": scores[-1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, nargs="+", default=[0, 1, 2, 3], help="of each set")
    arguments = parser.parse_args()
    rows = []
    for name in set_names(arguments.data):
        cases = read_set(arguments.data, name)
        for number in arguments.images:
            for choose in (suggested, at_random):
                scores = paint(middle(cases[number]), choose, number)
                rows.append({"set": name, "user": choose.__name__} | scores)
    table = pd.DataFrame(rows)
    print(table.groupby(["set", "user"]).mean().unstack().round(3).to_string())
    print(table.drop(columns="set").groupby("user").mean().round(3).to_string())


if __name__ == "__main__":
    main()
