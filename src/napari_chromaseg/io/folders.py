"""What folders hold, and what their files are called."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from ..storage.atomic import PathName
from ..storage.faults import reading

VENDOR_SUFFIXES = (".czi", ".nd2", ".lif")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".zarr"),
    *(".tif", ".tiff", ".btf", ".svs", ".stk", ".lsm"),
    *VENDOR_SUFFIXES,
)
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_THUMBNAIL = re.compile(r"(?i)_[A-Z]\d+_thumb[0-9A-F-]*$")  # MetaXpress puts one beside each image
_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


def as_paths(paths: PathName | Iterable[PathName]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def is_zarr(path: Path) -> bool:
    return any((path / marker).exists() for marker in _ZARR_MARKERS)


def is_folder(path: Path) -> bool:
    """Whether `path` is an ordinary folder, rather than a file or a Zarr image."""
    return path.is_dir() and path.suffix.lower() != ".zarr" and not is_zarr(path)


def image_name(path: Path) -> str:
    """The file's name without its extension: 'a' for both a.png and a.ome.tif."""
    return re.sub(r"(?i)(?<=.)\.ome$", "", path.stem)


def relative_name(path: PathName, folder: Path) -> str:
    """How to find `path` from `folder`, on any system and after both have moved."""
    target = Path(path).parent.resolve() / Path(path).name
    if target.drive != folder.resolve().drive:
        return target.as_posix()
    return Path(os.path.relpath(target, folder.resolve())).as_posix()


def entries(folder: Path) -> list[Path]:
    with reading(folder):
        found = [path for path in folder.iterdir() if not is_clutter(path)]
    return sorted(found, key=lambda path: natural_order(path.name))


def is_image(path: Path) -> bool:
    is_named_as_one = path.suffix.lower() in IMAGE_SUFFIXES and not _THUMBNAIL.search(path.stem)
    return is_named_as_one and not is_folder(path)


def is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES


def natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def shared_start(sequences: Iterable[Sequence[str]]) -> list[str]:
    steps = takewhile(lambda step: len(set(step)) == 1, zip(*sequences, strict=False))
    return [step[0] for step in steps]
