"""How near the spot check comes to the truth, with a simulated user who never errs.

    python benchmarks/spot_check.py DATA [--draws 200] [--training half|one|same] [SET ...]

`half` trains on the strokes of a set's first half and checks the second; `one` trains on the last
image alone and checks the first half; `same` checks the one image that was painted.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import read_set, set_names
from scipy.stats import binom

import napari_chromaseg as cs

ANSWERS = 200


def split(cases, training):
    half = len(cases) // 2
    return {
        "half": (cases[:half], cases[half:]),
        "one": (cases[-1:], cases[:half]),
        "same": (cases[:1], cases[:1]),
    }[training]


def figures(check, masks, references, draws):
    """Means over the draws and the classes other than the background."""
    predicted, true = (np.concatenate([m.ravel() for m in both]) for both in (masks, references))
    ids = [c for c in np.unique(true).tolist() if c > 1]
    share = np.array([np.mean(true == c) for c in ids])
    iou = [
        np.sum((predicted == c) & (true == c)) / np.sum((predicted == c) | (true == c)) for c in ids
    ]
    hits = np.arange(ANSWERS + 1)[:, None]
    uniform = (binom.pmf(hits, ANSWERS, share) * np.abs(hits / ANSWERS / share - 1)).sum(axis=0)
    rows = []
    for seed in range(draws):
        own = check.afresh(seed)
        for spot in own.spots(ANSWERS):
            own.answer(spot, references[spot.image][spot.position])
        table = own.classes.loc[ids]
        rows.append(
            {
                "mask alone": np.abs(table.mask_share / share - 1).mean(),
                "uniform points": uniform.mean(),
                "area error": np.abs(table.share / share - 1).mean(),
                "held the truth": ((table.share_low <= share) & (share <= table.share_high)).mean(),
                "IoU error": np.abs(table.iou - iou).mean(),
            }
        )
    return pd.DataFrame(rows).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--training", choices=["half", "one", "same"], default="half")
    args = parser.parse_intermixed_args()
    results = {"With the model": {}, "From the masks alone": {}}
    for name in args.sets or set_names(args.data):
        painted, checked = split(read_set(args.data, name), args.training)
        model = cs.PixelClassifier().fit([c.image for c in painted], [c.strokes for c in painted])
        images, references = [c.image for c in checked], [np.asarray(c.mask) for c in checked]
        masks = [model.predict(image) for image in images]
        checks = cs.SpotCheck(model, images), cs.SpotCheck(None, images, masks=masks)
        for rows, check in zip(results.values(), checks, strict=True):
            rows[name] = figures(check, masks, references, args.draws)
    for title, rows in results.items():
        table = pd.DataFrame(rows).T
        table.loc["mean"] = table.mean()
        print(title, table.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
