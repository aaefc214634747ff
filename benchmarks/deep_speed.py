"""Time and memory of deep features, beside the random forest.

    python benchmarks/deep_speed.py [DATA]

DATA is a folder with pixels/seedlings/{images,masks,strokes}. Without it the synthetic seedlings
are used. The weights should be downloaded already.
"""

import argparse
import resource
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from inputs import flat

import napari_chromaseg as cs
from napari_chromaseg.learning.deep.backbone import backbone

STROKES = 15


def timed(action):
    """Seconds on the clock, and seconds of processor time."""
    start = np.array([time.perf_counter(), time.process_time()])
    action()
    return np.array([time.perf_counter(), time.process_time()]) - start


def show(name, times):
    print(f"{name:48}{times[0]:7.3f} s  ({times[1]:.3f} s of processor time)", flush=True)


def segment(kind, image, strokes, features="deep"):
    return kind(features=features).fit(image, strokes).predict(image, strokes=strokes)


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--no-forest", action="store_true")
    arguments = parser.parse_args()
    small, painted, large = (flat(arguments.data, "seedlings", n) for n in (200, 1024, 2048))

    show("Importing torch and loading the weights", timed(backbone))
    segment(cs.PixelClassifier, small.image[::-1], small.strokes[::-1])  # compiles
    deep = timed(lambda: segment(cs.PixelClassifier, large.image, large.strokes))
    show("2048 x 2048 RGB, nothing cached to whole mask", deep)
    print(f"Peak memory of the process: {peak_megabytes():.0f} MB")

    for kind in (cs.PixelClassifier, cs.Hybrid):
        for features in ("deep", "filters"):
            strokes, times = painted.strokes.copy(), []
            segment(kind, painted.image, strokes, features)
            for index in np.random.default_rng(0).choice(np.flatnonzero(strokes), STROKES):
                strokes.flat[index] = 0
                times.append(
                    timed(lambda k=kind, s=strokes, f=features: segment(k, painted.image, s, f))
                )
            median = [statistics.median(column) for column in zip(*times, strict=True)]
            show(f"A stroke at 1024 x 1024, {kind.__name__}, {features}", median)

    if not arguments.no_forest:
        import peers

        forest = timed(lambda: peers.forest(large.image, large.axes, large.strokes))
        show("2048 x 2048 RGB, random forest", forest)
        print(f"Deep features are {forest[0] / deep[0]:.1f} times as fast")


if __name__ == "__main__":
    main()
