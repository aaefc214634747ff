"""The name and place of one image on disk, which may be part of a file or span several."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..storage.atomic import PathName
from .folders import image_name, is_zarr, relative_name
from .patterns import Stacking, pattern_of, shared_and_own_names

_UNSAFE_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]+')


@dataclass(frozen=True)
class ImageRef:
    """One image on disk. Two are equal if they give the same pixels, whatever they are called.

    `series` names it among the images of its file: a scene, a position or a well. Several
    `files` are stacked along the axes of `stacking`, the last of which varies fastest.
    """

    files: tuple[Path, ...]  # absolute
    series: str | None = None
    stacking: Stacking = ()
    title: str = field(default="", compare=False)  # what the files have in common
    folder: str = field(default="", compare=False)  # below the folder that was searched

    @classmethod
    def of(cls, path: "PathName | ImageRef", series: str | None = None) -> "ImageRef":
        """The image in a file, or the one called `series` among several."""
        ref = path if isinstance(path, ImageRef) else cls((absolute(path),))
        return ref if series is None else replace(ref, series=series)

    @classmethod
    def of_files(cls, files: Sequence[PathName], axis: str = "C") -> "ImageRef":
        """The image whose channels ('C'), planes ('Z') or times ('T') are `files`, in order."""
        paths = tuple(map(absolute, files))
        if len(paths) == 1:
            return cls(paths)
        title, steps = shared_and_own_names(paths)
        return cls(paths, None, ((axis, steps),), title)

    @property
    def path(self) -> Path:
        return self.files[0]

    @property
    def name(self) -> str:
        """For people and tables: 'a.png', 'a.czi [Scene 1]', 'plate.zarr/B/2/0' or 'B02_s1'."""
        name = self.title or "/".join(self._parts)
        return f"{name} [{self.series}]" if self.series else name

    @property
    def stem(self) -> str:
        """For the files of results: 'a', 'a_Scene 1', 'plate_B_2_0' or 'B02_s1'."""
        stem = self.title or "_".join([image_name(Path(self._parts[0])), *self._parts[1:]])
        if self.series and not stem.endswith(f"_{self.series}"):
            return f"{stem}_{_UNSAFE_IN_FILE_NAMES.sub('_', self.series)}".rstrip(". ")
        return stem

    @property
    def relative_name(self) -> str:
        return f"{self.folder}/{self.name}" if self.folder else self.name

    @property
    def pattern(self) -> str | None:
        """The pattern that finds this image's files and those of its neighbours, if any does."""
        return pattern_of(self.files, self.stacking[0][0]) if len(self.stacking) == 1 else None

    def to_json(self, base: Path | None = None) -> dict[str, Any]:
        """JSON values. With the folder `base`, paths are relative to it, so that both may move."""
        return {
            "files": [relative_name(f, base) if base else f.as_posix() for f in self.files],
            "series": self.series,
            "stacking": [[axis, list(values)] for axis, values in self.stacking],
            "title": self.title,
            "folder": self.folder,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], base: Path | None = None) -> "ImageRef":
        start = (base or Path()).resolve()
        return cls(
            tuple(absolute(os.path.normpath(start / name)) for name in stored["files"]),
            stored.get("series"),
            tuple((axis, tuple(values)) for axis, values in stored.get("stacking", ())),
            stored.get("title", ""),
            stored.get("folder", ""),
        )

    @cached_property
    def _parts(self) -> tuple[str, ...]:
        """The file's name or, for a well or the like, its path from the Zarr folder around it."""
        around = takewhile(is_zarr, self.path.parents if not self.path.suffix else ())
        return self.path.parts[-1 - len(list(around)) :]

    def __str__(self) -> str:
        return (
            str(self.path.parents[len(self._parts) - 1] / self.name)
            if self.series or self.title
            else str(self.path)
        )


def absolute(path: PathName) -> Path:
    """The folder is resolved, but a link to a file keeps its own name."""
    path = Path(path)
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
