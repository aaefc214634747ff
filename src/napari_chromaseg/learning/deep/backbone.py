"""The two pretrained networks, which turn a picture into grids of features."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...progress import report
from .weights import CONVNEXT, DINO, Weights, check_extra, locate

# Each grid is float16 (rows, columns, features), and its cells divide the picture evenly.
Grids = tuple[np.ndarray, ...]

SIDE_MULTIPLE = 16  # a picture's sides must be multiples of this
FINEST_CELL = 4  # pixels: the first grid's
_CONVNEXT_STAGES = (0, 1, 2)  # cells of 4, 8 and 16 pixels
_DINO_BLOCKS = (8, 11)
_DINO_PATCH, _DINO_CELL = 14, 24  # the picture is shrunk so that a patch covers a cell
WIDTHS = (40, 80, 160, 384 * len(_DINO_BLOCKS))  # features in each grid
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_loading = threading.Lock()


@contextmanager
def _without_triton() -> Iterator[None]:
    """Importing timm loads triton, a compiler that we do not use, if it is installed.

    Its copy of LLVM crashes a process in which a viewer's OpenGL driver has loaded another.
    """
    if "vispy" not in sys.modules or "triton" in sys.modules:
        yield
        return
    sys.modules["triton"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["triton"]


class Backbone:
    """ConvNeXt for edges and texture, and DINOv2 for what a part of the picture is."""

    @_without_triton()
    def __init__(self) -> None:
        check_extra()
        files = {weights: locate(weights) for weights in (CONVNEXT, DINO)}
        report("Loading the pretrained networks", 0, 1)
        import torch

        self.device = _best_device()
        self._usual_threads = torch.get_num_threads()
        self._convnext = self._load(CONVNEXT, files[CONVNEXT])
        self._convnext.to(memory_format=torch.channels_last)
        self._dino = self._load(DINO, files[DINO], dynamic_img_size=True)
        self._gpu_turn = threading.Lock()

    @contextmanager
    def on_this_thread(self) -> Iterator[None]:
        """Keep torch off other threads: tiles fill the cores, and sums keep their order."""
        import torch

        torch.get_num_threads()  # a thread takes up the process's setting at its first call
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                yield
        finally:
            torch.set_num_threads(self._usual_threads)

    def grids(self, picture: np.ndarray) -> Grids:
        """The features of float32 (3, Y, X), in which 0 is black and 1 is white."""
        if self.device == "cpu":
            return self._measure(picture)
        with self._gpu_turn:  # bounds its memory
            return self._measure(picture)

    def _measure(self, picture: np.ndarray) -> Grids:
        import torch
        from torch.nn.functional import interpolate

        mean, spread = np.array([_IMAGENET_MEAN, _IMAGENET_SPREAD], np.float32)[..., None, None]
        patches = [max(round(side / _DINO_CELL), 1) * _DINO_PATCH for side in picture.shape[1:]]
        with self.on_this_thread():
            batch = torch.from_numpy((picture - mean) / spread)[None]
            shrunk = interpolate(batch, patches, mode="bilinear", antialias=True)
            stages = self._convnext.forward_intermediates(
                batch.to(self.device, memory_format=torch.channels_last),
                list(_CONVNEXT_STAGES),
                stop_early=True,
                intermediates_only=True,
            )
            blocks = self._dino.forward_intermediates(
                shrunk.to(self.device),
                list(_DINO_BLOCKS),
                norm=True,
                stop_early=True,
                intermediates_only=True,
            )
            return tuple(
                grid[0].permute(1, 2, 0).half().contiguous().cpu().numpy()
                for grid in (*stages, torch.cat(blocks, dim=1))
            )

    def _load(self, weights: Weights, path: Path, **options: Any) -> Any:
        import timm
        import torch
        from safetensors.torch import load_file

        with torch.device("meta"):  # spares drawing random weights, and the caller's random state
            network = timm.create_model(weights.name, **options)
        network.load_state_dict(load_file(path, device=self.device), assign=True)
        return network.eval()


def backbone() -> Backbone:
    """The process's one backbone. The first call may download, and reports its progress."""
    with _loading:
        return _loaded()


_loaded = cache(Backbone)


def _best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
