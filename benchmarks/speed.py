"""Time each method in Python, in its widget and as a command, beside its peer.

    xvfb-run -a python benchmarks/speed.py [DATA]

DATA holds pixels/<set>/{images,masks,strokes} and volume/{image,mask}.tif. Without it, generated
seedlings stand in. Prints a Markdown table. The forest needs 17 GB on the volume.
"""

import argparse
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import napari
import numpy as np
import peers
import psutil
from inputs import Input, flat, mosaic, read_set
from painting import wait
from timing import allocated_megabytes, seconds

import napari_chromaseg as cs
from napari_chromaseg import samples
from napari_chromaseg.learning.starter_strokes import starter_strokes

LARGEST_FOR_PEERS = 2**24  # pixels: the forest's features outgrow the memory beyond that


def grey(image):
    return (np.atleast_3d(image).mean(axis=-1) * 257).astype(np.uint16)


def six_channels(image):
    return np.dstack([image, np.roll(image, 3, axis=0)]).astype(np.float32) / 255


def tissue(_data):
    """No default was chosen on this image."""
    sample = samples.tissue()
    strokes = np.pad(sample.strokes, (0, 2048 - len(sample.strokes)))
    return Input(mosaic([sample.image], 2048), "YXC", strokes)


def volume(data):
    if data is None:
        image, mask, _ = read_set(None, "")[0]
        image, mask = np.ascontiguousarray(image[None, ..., 1]), mask[None]
    else:
        image = np.asarray(cs.read_image(data / "volume" / "image.tif"))
        mask = 1 + cs.read_labels(data / "volume" / "mask.tif").astype(np.uint8)
    padding = [(0, max(n - size, 0)) for n, size in zip((64, 512, 512), mask.shape, strict=True)]
    image, mask = (np.pad(a, padding, "symmetric")[:64, :512, :512].copy() for a in (image, mask))
    return Input(image, "ZYX", starter_strokes(mask), (50, 4.6, 4.6))


INPUTS = {
    "2048² RGB": partial(flat, name="seedlings", side=2048),
    "256² RGB": partial(flat, name="seedlings", side=256),
    "8192² RGB": partial(flat, name="seedlings", side=8192),
    "2048² tissue": tissue,
    "2048² grey uint16": partial(flat, name="em_mitochondria", side=2048, convert=grey),
    "2048² 6 × float32": partial(flat, name="nuclei_he", side=2048, convert=six_channels),
    "64 × 512²": volume,
}


class Work(NamedTuple):
    call: Callable[[Input], np.ndarray]
    widget: str
    settings: dict[str, object]
    command: str
    peers: dict[str, Callable[[Input, int], object]]  # given the number of our labels


def trained(make, on):
    geometry = {"axes": on.axes, "spacing": on.spacing}
    return make().fit(on.image, on.strokes, **geometry).predict(on.image, **geometry)


def clustered(make, on):
    return make().fit(on.image, axes=on.axes).predict(on.image, axes=on.axes)


def borders(on):
    return cs.rbf_borders(on.image, axes=on.axes, spacing=on.spacing)


FOREST = {"forest": lambda on, _: peers.forest(*on[:3])}
PERCEPTRON = {"MLP": lambda on, _: peers.perceptron(*on[:3])}
KMEANS = {"scikit-learn": lambda on, count: peers.kmeans(*on[:2], count)}
OPENCV = {"OpenCV": lambda on, count: peers.opencv_kmeans(*on[:2], count)}
CANNY = {"Canny": lambda on, _: peers.canny(*on[:2])}
WORK = {
    "Pixel Classifier": Work(
        partial(trained, cs.PixelClassifier), "Pixel Classifier", {}, "train", FOREST
    ),
    "Hybrid": Work(partial(trained, cs.Hybrid), "Hybrid", {}, "train --method hybrid", FOREST),
    "Published network": Work(
        partial(trained, cs.PixelClassifier.paper),
        "Pixel Classifier",
        {"published": True},
        "train --paper",
        PERCEPTRON,
    ),
    **{
        f"K-means, {count}": Work(
            partial(clustered, partial(cs.KMeans, count)),
            "K-means",
            {"clusters": count},
            f"kmeans --clusters {count}",
            KMEANS | OPENCV,
        )
        for count in (2, 12)
    },
    "LARFSOM": Work(partial(clustered, cs.Larfsom), "LARFSOM Quantization", {}, "quantize", KMEANS),
    "Borders": Work(borders, "RBF Borders", {}, "borders", CANNY),
}


def run_peer(peer, on, count):
    """Its result, seconds and added megabytes. Tracing would slow it, so its memory is sampled."""
    process, done, results = psutil.Process(), threading.Event(), []
    sizes = [process.memory_info().rss]

    def sample():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    times = [seconds(lambda: results.append(peer(on, count)))]
    done.set()
    if times[0] < 3:  # where a first run's set-up would count
        times += [seconds(lambda: peer(on, count)) for _ in range(2)]
    return results[0], statistics.median(times), (max(sizes) - sizes[0]) / 1e6


def twcv(on, labels):
    colours, labels = peers.colours(*on[:2]), labels.ravel()
    clusters = (colours[labels == label] for label in np.unique(labels))
    return sum(len(own) * own.var(axis=0, dtype=float).sum() for own in clusters)


def in_widget(work, on):
    """From the click to the finished layers, in a window that is on the screen."""
    viewer = napari.Viewer()
    is_rgb = "C" in on.axes and on.image.shape[-1] == 3
    layout = {"channel_axis": -1} if "C" in on.axes and not is_rgb else {"rgb": is_rgb}
    viewer.add_image(on.image, name="image", scale=on.spacing, **layout)
    _, widget = viewer.window.add_plugin_dock_widget("napari-chromaseg", work.widget)
    for name, value in work.settings.items():
        getattr(widget, name).value = value
    if is_trained := work.command.startswith("train"):
        widget.live.value = False
        widget.ready_to_paint().data = on.strokes.astype(np.uint16)

    def settle():
        wait(0.001)
        while widget.busy:
            wait(0.002)

    def click():
        if is_trained:
            widget.segment()
            wait(120, widget.mask_finished)
        else:
            widget.run()
            settle()

    times = []
    for _ in range(3):
        if is_trained:
            widget.seed.stepUp()  # or the last model would be used again
        wait(0.3)
        settle()
        times.append(seconds(click))
    viewer.close()
    return statistics.median(times)


def as_command(work, on):
    """From start to exit, files included. A trained method takes two commands."""
    from napari_chromaseg.io.writing import save_image  # late, for changes.py: it has moved

    size = f" --spacing {','.join(map(str, on.spacing))}" if on.spacing else ""
    source = f"image.tif --axes {on.axes}{size}"
    lines = [f"{work.command} {source} -o out"]
    if work.command.startswith("train"):
        model = "model.chromaseg"
        lines = [f"{work.command} {source} --labels strokes.tif -o {model}"]
        lines.append(f"segment {model} {source} -o out")
    with TemporaryDirectory() as folder:
        save_image(Path(folder, "image.tif"), on.image, on.axes)
        save_image(Path(folder, "strokes.tif"), on.strokes, on.axes.replace("C", ""))
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        command = [sys.executable, "-m", "napari_chromaseg"]
        return sum(seconds(partial(run, command + line.split())) for line in lines)


def compare(label, on, methods, interfaces):
    peer_on_input = cache(lambda peer, count: run_peer(peer, on, count))
    for name in methods:
        work = WORK[name]
        labels, call = work.call(on), partial(work.call, on)
        ours = statistics.median(seconds(call) for _ in range(5))
        cells = [label, name, f"{1000 * ours:.0f}", f"{allocated_megabytes(call):.0f}"]
        cells.append(f"{1000 * in_widget(work, on):.0f}" if "widget" in interfaces else "")
        cells.append(f"{as_command(work, on):.1f}" if "command" in interfaces else "")
        against = []
        for title, peer in work.peers.items() if on.strokes.size <= LARGEST_FOR_PEERS else ():
            result, theirs, memory = peer_on_input(peer, int(labels.max()))
            text = f"**{theirs / ours:.1f}×** {title} ({theirs:.3g} s, {memory:.0f} MB"
            if name.startswith("K-means"):
                text += f", our TWCV {twcv(on, labels) / twcv(on, result) - 1:+.1%}"
            against.append(text + ")")
        print("|", " | ".join([*cells, "; ".join(against)]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--inputs", nargs="+", default=list(INPUTS), choices=INPUTS)
    parser.add_argument("--methods", nargs="+", default=list(WORK), choices=WORK)
    parser.add_argument("--interfaces", nargs="*", default=["widget", "command"])
    arguments = parser.parse_args()
    print(
        "| Input | Method | Python (ms) | Added (MB) | Widget (ms) | Command (s) | Python against |"
    )
    print("|---|---|--:|--:|--:|--:|---|")
    for label in arguments.inputs:
        compare(label, INPUTS[label](arguments.data), arguments.methods, arguments.interfaces)


if __name__ == "__main__":
    main()
