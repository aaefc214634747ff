"""LARFSOM against its paper's table, and both palettes against scikit-learn's K-means.

    python benchmarks/palette_accuracy.py FOLDER

FOLDER holds house.png, peppers.png and baboon.png, from the USC-SIPI Image Database. The exit
code is 1 if a target is missed. Each published row is a single run, and so can lie outside
the spread of 60 seeds by chance: --paper-seeds tells that from a real difference.
"""

import argparse
import math
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans as ReferenceKMeans

import napari_chromaseg as cs

# Araújo and Costa's single runs: iterations, nodes and PSNR, by image and activity threshold.
PUBLISHED = {
    ("house", 2.65): (977, 12, 29.49),
    ("house", 1.65): (157, 5, 25.29),
    ("house", 1.0): (32, 2, 19.45),
    ("peppers", 2.65): (9018, 26, 28.12),
    ("peppers", 1.65): (236, 5, 21.26),
    ("peppers", 1.0): (222, 4, 20.10),
    ("baboon", 2.65): (2453, 26, 25.98),
    ("baboon", 1.65): (364, 7, 21.47),
    ("baboon", 1.0): (224, 4, 19.39),
}
PAPER_SEEDS, SEEDS = 60, 20
MOST_LOSS, MOST_SPREAD = 0.3, 1.5  # dB
MOST_EXTRA_TWCV = 0.01
RARE_SHARE = 0.005
RARE_COLOURS = [(0, 0, 255), (255, 0, 255), (0, 255, 255), (0, 255, 0)]
OWN_NODE = 10  # the farthest that a node may lie from a rare colour, in 8-bit steps


def reference_twcv(image, clusters):
    pixels = image.reshape(-1, 3).astype(np.float32)
    return ReferenceKMeans(clusters, n_init=3, random_state=0).fit(pixels).inertia_


def published_table(images, seeds):
    print(f"Published run, and least / median / most of {seeds} seeds of Larfsom.paper")
    for (name, threshold), published in PUBLISHED.items():
        models = [cs.Larfsom.paper(threshold, seed).fit(images[name]) for seed in range(seeds)]
        runs = [(m.iterations, len(m.palette), m.measure(images[name]).psnr) for m in models]
        spreads = np.quantile(runs, [0, 0.5, 1], axis=0).T
        cells = zip(("iterations", "nodes", "PSNR"), published, spreads, strict=True)
        texts = (
            f"{what} {one} ({' / '.join(f'{round(v, 2):g}' for v in s)})" for what, one, s in cells
        )
        is_inside = (spreads[:, 0] <= published) & (published <= spreads[:, 2])
        yield f"{name}, {threshold}: {', '.join(texts)}", is_inside.all()


def default_larfsom(images):
    print(f"Default Larfsom, {SEEDS} seeds, against scikit-learn's best of 3 with as many colours")
    losses = []
    for name, image in images.items():
        models = [cs.Larfsom(seed=seed).fit(image) for seed in range(SEEDS)]
        sizes = [len(model.palette) for model in models]
        qualities = [model.measure(image) for model in models]
        reference = {size: reference_twcv(image, size) for size in set(sizes)}
        pairs = zip(qualities, sizes, strict=True)
        losses.append(np.mean([10 * math.log10(q.twcv / reference[size]) for q, size in pairs]))
        psnr = [quality.psnr for quality in qualities]
        yield (
            f"{name}: {min(sizes)} to {max(sizes)} colours, PSNR {np.mean(psnr):.2f} dB, "
            f"spread {np.ptp(psnr):.2f} dB, loss {losses[-1]:.3f} dB",
            np.ptp(psnr) <= MOST_SPREAD,
        )
    yield f"mean loss {np.mean(losses):.3f} dB", np.mean(losses) <= MOST_LOSS


def rare_colours(images):
    print(f"A square of a foreign colour over {RARE_SHARE:.1%} of the image gets its own node")
    for name, image in images.items():
        side, found = math.isqrt(int(RARE_SHARE * image[..., 0].size)), []
        for seed in range(SEEDS):
            for colour in RARE_COLOURS:
                marked = image.copy()
                marked[seed : seed + side, seed : seed + side] = colour
                palette = cs.Larfsom(seed=seed).fit(marked).palette
                found.append(np.linalg.norm(palette - colour, axis=1).min() <= OWN_NODE)
        yield f"{name}: {sum(found)} of {len(found)} colours and seeds", all(found)


def kmeans(images):
    print(f"KMeans, {SEEDS} seeds: TWCV above that of scikit-learn's best of 3")
    for name, image in images.items():
        for clusters in (2, 12):
            twcv = [
                cs.KMeans(clusters, seed).fit(image).measure(image).twcv for seed in range(SEEDS)
            ]
            extra = np.divide(twcv, reference_twcv(image, clusters)) - 1
            yield (
                f"{name}, {clusters} clusters: mean {extra.mean():+.2%}, worst {extra.max():+.2%}",
                extra.max() <= MOST_EXTRA_TWCV,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--paper-seeds", type=int, default=PAPER_SEEDS)
    arguments = parser.parse_args()
    folder, table = arguments.folder, partial(published_table, seeds=arguments.paper_seeds)
    images = {name: np.asarray(cs.read_image(folder / f"{name}.png")) for name, _ in PUBLISHED}
    misses = 0
    for check in (table, default_larfsom, rare_colours, kmeans):
        for text, is_met in check(images):
            print(f"  {'ok  ' if is_met else 'MISS'} {text}", flush=True)
            misses += not is_met
    raise SystemExit(misses > 0)


if __name__ == "__main__":
    main()
