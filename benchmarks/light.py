"""The hybrid on images with blank margins, and on crops that are empty or full.

    python benchmarks/light.py DATA [SET ...]

Margins are a quarter of the image's width, around the painted image and around unseen ones; their
cost is the IoU lost within the picture. Crops are the two largest squares of background, and of
objects, in each unseen image; their error is the share of wrong pixels.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import object_iou, read_set, set_names
from scipy.ndimage import distance_transform_cdt

import napari_chromaseg as cs

MODELS = {"classifier": cs.PixelClassifier, "hybrid": cs.Hybrid}
MARGINS = {"black": (0, 0), "white": (255, 0), "glass": (242, 3)}  # level and noise
SMALLEST_CROP = 16


def margin_costs(model, case):
    width = case.image.shape[1] // 4
    shape = (*np.add(case.mask.shape, 2 * width), *case.image.shape[2:])
    inside = (slice(width, -width),) * 2
    alone = object_iou(model.predict(case.image), case.mask)
    for level, noise in MARGINS.values():
        padded = np.random.default_rng(0).normal(level, noise, shape)
        padded = padded.round().clip(0, 255).astype(np.uint8)
        padded[inside] = case.image
        yield alone - object_iou(model.predict(padded)[inside], case.mask)


def largest_squares(region):
    room = distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]
    for _ in range(2):
        centre, half = np.unravel_index(room.argmax(), room.shape), room.max() - 1
        if 2 * half + 1 >= SMALLEST_CROP:
            square = tuple(slice(i - half, i + half + 1) for i in centre)
            room[square] = 0
            yield square


def measure(make, cases, seed):
    known, unseen = cases[: len(cases) // 2], cases[len(cases) // 2 :]
    images, _, strokes = map(list, zip(*known, strict=True))
    model = make(seed=seed).fit(images, strokes)
    yield "margin, painted", margin_costs(make(seed=seed).fit(images[0], strokes[0]), known[0])
    for case in unseen:
        yield "margin, unseen", margin_costs(model, case)
        for test, region in (("empty", case.mask == 1), ("full", case.mask > 1)):
            squares = largest_squares(region)
            yield test, [np.mean(model.predict(case.image[s]) != case.mask[s]) for s in squares]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    table = pd.DataFrame(
        {"set": name, "test": test, "model": model, "value": value}
        for name in arguments.sets or set_names(arguments.data)
        for model, make in MODELS.items()
        for test, values in measure(make, read_set(arguments.data, name), arguments.seed)
        for value in values
    )
    is_margin = table.test.str.startswith("margin")
    for title, part, summary in (
        ("The greatest cost of a margin", table[is_margin], "max"),
        ("The mean error on crops", table[~is_margin], "mean"),
    ):
        summed = part.pivot_table("value", "set", ["test", "model"], summary)
        print(title, summed.round(3).to_string(), sep="\n", end="\n\n")
    costly = (table[is_margin].value > 0.03).groupby(table.model).agg(["sum", "count"])
    print("Margins that cost over 0.03", costly.to_string(), sep="\n")


if __name__ == "__main__":
    main()
