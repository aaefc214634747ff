"""Listing the images in files and folders: each series, and each set of files, once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..progress import report
from ..storage.atomic import PathName
from .folders import as_paths, entries, is_clutter, is_folder, is_image, shared_start
from .patterns import FilePattern
from .reading import series_in
from .references import ImageRef, absolute


class Found(NamedTuple):
    images: list[ImageRef]
    failed: dict[ImageRef, str]  # incomplete sets of files, with the cause
    others: list[Path]  # files that are no images, or channels that the pattern leaves out


def find_images(
    paths: PathName | Iterable[PathName],
    pattern: str | None = None,
    skip: Callable[[Path], bool] | None = None,
) -> Found:
    """The images in the named files, and in the named folders and their subfolders.

    Parameters
    ----------
    paths
        Files and folders. A file that cannot be read is listed, so that reading it reports it.
    pattern
        Joins a file per channel, plane or time, as in '*_w{C}.tif'. Files that do not fit it are
        images of their own.
    skip
        Says which of the files and folders inside the named folders to pass over.
    """
    roots: dict[Path, Path] = {}  # for each file, the folder that its name starts from
    others: list[Path] = []
    for path in as_paths(paths):
        if is_folder(path):
            files = list(_files_below(path.resolve(), skip, {path.resolve()}))
            if not any(map(is_image, files)):
                raise InputError(
                    f"{path}: this folder and its subfolders have no images (PNG, JPEG, BMP, TIFF, "
                    "OME-Zarr, CZI, ND2 or LIF)."
                )
            roots |= {f: path.resolve() for f in files if is_image(f) and f not in roots}
            others += [f for f in files if not is_image(f) and f.suffix.lower() != ".csv"]
        elif not is_clutter(absolute(path)):  # which a shell's * may have named
            roots.setdefault(absolute(path), absolute(path).parent)
    sets, unwanted, single = FilePattern(pattern).sets(roots) if pattern else ([], [], [*roots])
    places: dict[ImageRef, tuple[Path, Path]] = {}  # each image's folder and its root
    problems: dict[ImageRef, str] = {}
    for files_of_one in sets:
        whole = ImageRef(files_of_one.files, None, files_of_one.stacking, files_of_one.title)
        if files_of_one.problem:
            problems[whole] = files_of_one.problem
        for ref in [whole] if files_of_one.problem else _series_of_set(whole):
            places[ref] = files_of_one.folder, roots[whole.path]
    claimed: set[Path] = set()
    for number, file in enumerate(single):
        report("Finding images", number, len(single))
        if file not in claimed:
            for ref in _series_of_file(file, claimed):
                places.setdefault(ref, (file.parent, roots[file]))
    named = _with_folders(places)
    return Found(
        [ref for ref in named if ref not in problems],
        {ref: problems[ref] for ref in named if ref in problems},
        [file for file in others if file not in claimed] + unwanted,
    )


def _files_below(
    folder: Path, skip: Callable[[Path], bool] | None, visited: set[Path]
) -> Iterator[Path]:
    """A folder's own files, and then those of each subfolder. Links may lead in circles."""
    subfolders = []
    for entry in entries(folder):
        if skip and skip(entry):
            continue
        if is_folder(entry):
            subfolders.append(entry)
        else:
            yield entry
    for subfolder in subfolders:
        if (place := subfolder.resolve()) not in visited:
            visited.add(place)
            try:
                yield from _files_below(subfolder, skip, visited)
            except InputError:  # such as a drive's protected system folder
                yield subfolder


def _series_of_file(file: Path, claimed: set[Path]) -> list[ImageRef]:
    """The images of the data set that `file` is part of. Its other files become `claimed`."""
    try:
        found = series_in(file)
    except InputError:
        return [ImageRef.of(file)]
    claimed.update(part for series in found for part in series.files)
    return [
        ImageRef.of(
            series.files[0], None if series.stands_alone or len(found) == 1 else series.name
        )
        for series in found
    ] or [ImageRef.of(file)]


def _series_of_set(whole: ImageRef) -> list[ImageRef]:
    claimed: set[Path] = set()
    found = _series_of_file(whole.path, claimed)
    if claimed >= set(whole.files):  # their metadata join them already
        return found
    return [replace(whole, series=ref.series) for ref in found if ref.path == whole.path] or [whole]


def _with_folders(places: dict[ImageRef, tuple[Path, Path]]) -> list[ImageRef]:
    """Each image with its subfolder. Where two would be called the same, names start higher up."""
    refs = [
        replace(ref, folder="/".join(folder.parts[len(root.parts) :]))
        for ref, (folder, root) in places.items()
    ]
    if len({ref.relative_name.casefold() for ref in refs}) == len(refs):
        return refs
    shared = len(shared_start([folder.parts for folder, _ in places.values()]))
    return [
        replace(ref, folder="/".join(part.strip(":\\/") for part in folder.parts[shared:]))
        for ref, (folder, _) in places.items()
    ]
