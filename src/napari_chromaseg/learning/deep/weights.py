"""The pretrained weights: which they are, and where they come from."""

import hashlib
import os
import shutil
from contextvars import copy_context
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...errors import Cancelled, InputError
from ...progress import report
from ...storage.atomic import PathName, written_whole
from ...storage.user_data import data_folder

FOLDER_VARIABLE = "CHROMASEG_WEIGHTS"
_FILE = "model.safetensors"
_EXTRA = ("torch", "timm", "safetensors", "huggingface_hub")
_MEGABYTE = 10**6


@dataclass(frozen=True)
class Weights:
    """One safetensors file on the Hugging Face hub."""

    name: str  # in timm
    revision: str
    size: int
    sha256: str

    @property
    def repository(self) -> str:
        return f"timm/{self.name}"

    @property
    def address(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{_FILE}"

    def is_in(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


CONVNEXT = Weights(
    "convnext_atto.d2_in1k",
    "435c0a8d02d5b872e90c8cde36887465982cb399",
    14_794_436,
    "0f70bc49f1896c8c15af857d2d1d418abfaf097a62b4e29a35e6e65b752f5953",
)
DINO = Weights(
    "vit_small_patch14_reg4_dinov2.lvd142m",
    "c04b5193082a8d5b0c4856c7937384a48136c5de",
    88_245_200,
    "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d",
)
ALL_WEIGHTS = (CONVNEXT, DINO)


def check_extra() -> None:
    """Raise an `InputError` that says what to install, unless it is. Imports nothing."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise InputError(
            f"Deep features need {', '.join(missing)}, which the plain installation leaves out. "
            'Run pip install "napari-chromaseg[deep]" and start again, or switch deep features '
            "off: the filters need nothing more."
        )


def install_weights(folder: PathName) -> None:
    """Copy the pretrained weights from a folder, so that deep features need no network.

    Parameters
    ----------
    folder
        Holds the two .safetensors files, under any names, itself or in its subfolders.
    """
    for weights, source in [(w, _in_named_folder(w, Path(folder))) for w in ALL_WEIGHTS]:
        _own_folder().mkdir(parents=True, exist_ok=True)
        with written_whole(_own_folder() / f"{weights.name}.safetensors") as draft:
            shutil.copyfile(source, draft)


def locate(weights: Weights) -> Path:
    """A file with the right checksum: in the named folder, installed, or from the hub."""
    if named := os.environ.get(FOLDER_VARIABLE):
        return _in_named_folder(weights, Path(named).expanduser())
    return _in_folder(weights, _own_folder()) or _from_hub(weights)


def _own_folder() -> Path:
    return data_folder() / "weights"


def _in_folder(weights: Weights, folder: Path) -> Path | None:
    return next(filter(weights.is_in, folder.rglob("*.safetensors")), None)


def _in_named_folder(weights: Weights, folder: Path) -> Path:
    if path := _in_folder(weights, folder):
        return path
    raise InputError(
        f"The folder {folder} holds no intact copy of the pretrained weights {weights.name}. "
        f"Download {weights.address} into it, under any name that ends in .safetensors."
    )


def _from_hub(weights: Weights) -> Path:
    from huggingface_hub import hf_hub_download

    # With a fixed revision, a file that was downloaded before is found without the network.
    for afresh in (False, True):
        try:
            path = hf_hub_download(
                weights.repository,
                _FILE,
                revision=weights.revision,
                force_download=afresh,
                tqdm_class=_progress_bar(weights),
            )
        except Cancelled:
            raise
        except Exception as error:  # the hub's client passes on those of its own libraries
            raise _no_download(weights, type(error).__name__) from error
        if weights.is_in(Path(path)):
            return Path(path)
    raise _no_download(weights, "the file arrived damaged")


def _no_download(weights: Weights, cause: str) -> InputError:
    return InputError(
        f"The pretrained weights {weights.name} could not be downloaded ({cause}). Connect to the "
        "internet and try again, or switch deep features off: the filters need no download. To "
        f"work offline, fetch {' and '.join(each.address for each in ALL_WEIGHTS)} on another "
        f"computer, and put both files, under any names that end in .safetensors, in "
        f"{_own_folder()} or in a folder that the environment variable {FOLDER_VARIABLE} names."
    )


def _progress_bar(weights: Weights) -> Any:
    """The hub's own bar for terminals, which also reports to the caller's watcher."""
    from huggingface_hub.utils import tqdm

    caller = copy_context()  # the hub may call from a thread of its own
    stage = f"Downloading {weights.name} ({weights.size // _MEGABYTE} MB, only once)"

    class ReportingBar(tqdm):  # type: ignore[misc]
        received = 0

        def update(self, n: float = 1) -> None:
            super().update(n)
            self.received += int(n)
            caller.copy().run(report, stage, min(self.received, weights.size), weights.size)

    return ReportingBar
