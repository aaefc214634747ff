"""How well `doubt` ranks a folder's images by their real error, and names those that do not fit.

python benchmarks/doubt.py DATA [SET ...]

Each image in turn is the painted one. The figure is the Spearman correlation between `doubt` and
one less the IoU, over the set's other images. Then the painted image itself, turned half round, is
given other exposures, channel orders and magnifications.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from inputs import object_iou, read_set, set_names
from PIL import Image
from scipy.stats import spearmanr

import napari_chromaseg as cs
from napari_chromaseg.batch.run import segment_files

FEWEST_IMAGES = 6


def zoomed(image, factor):
    picture = Image.fromarray(image)
    return np.asarray(picture.resize([round(side * factor) for side in picture.size]))


CHANGES = {
    "unchanged": lambda image: image,
    "half the light": lambda image: image // 2,
    "swapped": lambda image: image[..., ::-1] if image.ndim == 3 else None,
    "2x": lambda image: zoomed(image, 2),
    "0.5x": lambda image: zoomed(image, 0.5),
}


def run(model, images):
    """Each image's result and mask, by name."""
    with tempfile.TemporaryDirectory() as name:
        for key, image in images.items():
            tifffile.imwrite(Path(name, f"{key}.tif"), image)
        results = segment_files(model, name, Path(name, "out")).results.images
        return {r.image.stem: (r.record, np.asarray(cs.read_labels(r.mask_path))) for r in results}


def measure(cases, kind, most_painted):
    correlations, named = [], {change: [] for change in [*CHANGES, "others"]}
    for painted in cases[:: -(-len(cases) // most_painted)]:
        others = {f"other{i}": case for i, case in enumerate(cases) if case is not painted}
        turned = np.ascontiguousarray(painted.image[::-1, ::-1])
        changed = {
            key: new for key, change in CHANGES.items() if (new := change(turned)) is not None
        }
        model = kind().fit(painted.image, painted.strokes)
        found = run(model, {key: case.image for key, case in others.items()} | changed)
        errors = [1 - object_iou(found[key][1], case.mask) for key, case in others.items()]
        correlations.append(spearmanr([found[key][0].doubt for key in others], errors)[0])
        for key, (record, _) in found.items():
            named[key if key in CHANGES else "others"].append(record.is_misfit)
    return np.mean(correlations), [f"{np.mean(own):.0%}" if own else "" for own in named.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--hybrid", action="store_true")
    parser.add_argument("--most-painted", type=int, default=16, help="models for each set")
    arguments = parser.parse_args()
    kind = cs.Hybrid if arguments.hybrid else cs.PixelClassifier
    print(f"| Set | Spearman | Named as misfit: {' | '.join(CHANGES)} | the set's others |")
    print("|---" * (len(CHANGES) + 3) + "|")
    for name in arguments.sets or set_names(arguments.data):
        if len(cases := read_set(arguments.data, name)) >= FEWEST_IMAGES:
            correlation, named = measure(cases, kind, arguments.most_painted)
            print(f"| {name} | {correlation:.2f} | {' | '.join(named)} |", flush=True)


if __name__ == "__main__":
    main()
