"""Peak memory and time of `chromaseg segment` on images that are streamed from disk.

    python benchmarks/streaming.py [DATA_FOLDER]

The images are mosaics of the photos in DATA_FOLDER/pixels/seedlings, or of the bundled seedlings
sample. Prints a Markdown table. Needs Linux or macOS, and about 2 GB of temporary disk space.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

TILE = 512
INPUTS = {
    "tiled TIFF": ("tiled.tif", "mask.tif"),
    "OME-Zarr": ("image.zarr", "mask.zarr"),
    "TIFF in strips": ("strips.tif", "mask.tif"),
    "uncompressed TIFF": ("raw.tif", "mask.tif"),
}


def photos_and_strokes(data: Path | None) -> tuple[list, list]:
    import napari_chromaseg as cs
    from napari_chromaseg.samples import seedlings

    if data is None:
        samples = [seedlings(seed) for seed in range(4)]
        return [sample.image for sample in samples], [sample.strokes for sample in samples]
    files = sorted((data / "pixels" / "seedlings" / "images").iterdir())
    strokes = [cs.read_labels(file.parent.parent / "strokes" / file.name) for file in files]
    return [cs.read_image(file) for file in files], strokes


def train(data: Path | None, path: Path) -> None:
    import napari_chromaseg as cs

    photos, strokes = photos_and_strokes(data)
    cs.PixelClassifier().fit(photos[0], strokes[0]).save(path)


def write_mosaic(data: Path | None, side: int, path: Path) -> None:
    import numpy as np
    import tifffile

    from napari_chromaseg.files.writing import save_image

    photos, _ = photos_and_strokes(data)
    mosaic = np.empty((side, side, 3), np.uint8)
    for number, (row, column) in enumerate(np.ndindex(side // TILE, side // TILE)):
        photo = np.pad(photos[number % len(photos)], [(0, TILE), (0, TILE), (0, 0)], "symmetric")
        mosaic[row * TILE :, column * TILE :][:TILE, :TILE] = photo[:TILE, :TILE]
    if path.suffix == ".zarr":
        save_image(path, mosaic, "YXC")
    elif path.stem == "raw":
        tifffile.imwrite(path, mosaic)
    else:
        tile = (TILE, TILE) if path.stem == "tiled" else None
        tifffile.imwrite(path, mosaic, tile=tile, compression="zlib", compressionargs={"level": 1})


def segment(model: Path, image: Path, out: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "napari_chromaseg", "segment", model, image, "-o", out]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"chromaseg segment failed on {image}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--sides", nargs="+", type=int, default=[4096, 16384])
    arguments = parser.parse_args()
    print("| Input (RGB) | Output | Size | Time (s) | Per megapixel (ms) | Peak memory (MB) |")
    print("|---|---|---|--:|--:|--:|")
    # Inputs are made in another process, since a command inherits this one's peak memory.
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
        model, folder = Path(scratch, "model.chromaseg"), Path(scratch, "run")
        maker.submit(train, arguments.data, model).result()
        maker.submit(write_mosaic, arguments.data, TILE, Path(scratch, "raw.tif")).result()
        segment(model, Path(scratch, "raw.tif"), Path(scratch, "warm"))  # fills numba's cache
        for kind, (source, target) in INPUTS.items():
            for side in arguments.sides:
                folder.mkdir()
                maker.submit(write_mosaic, arguments.data, side, folder / source).result()
                seconds, peak = segment(model, folder / source, folder / target)
                shutil.rmtree(folder)
                print(
                    f"| {kind} | {target} | {side} × {side} | {seconds:.1f} "
                    f"| {seconds / side**2 * 1e9:.0f} | {peak:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
