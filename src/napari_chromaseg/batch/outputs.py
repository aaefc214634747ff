"""Where a batch puts its results, without overwriting an input or anyone's work."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..io.folders import IMAGE_SUFFIXES, image_name, is_folder
from ..io.references import ImageRef
from ..io.writing import FORMATS
from ..storage.atomic import written_whole
from .records import FIGURES, RECORDS, SPOTS, Record, digest, hidden_path, read_records, record_of

TABLES = ("areas", "images", "objects", "counts", "groups")
EXTRAS = ("objects", "outlines", "regions", "probabilities", "uncertainty", FIGURES, SPOTS)


class Outputs:
    """The folder, or the one file, that the user named as the output."""

    def __init__(self, out: Path, file_format: str | None = None) -> None:
        suffixes = {kind: suffix for suffix, kind in reversed(FORMATS.items())}
        if file_format not in (None, *suffixes):
            raise InputError(f"The format must be one of {', '.join(suffixes)}, not {file_format}.")
        suffix = out.suffix.lower()
        self.file = out if suffix in IMAGE_SUFFIXES and not is_folder(out) else None
        self.folder = out.parent if self.file else out
        self.backups: list[Path] = []  # edited or unknown files that were in the way
        self._inputs: set[Path] = set()
        self._suffix = suffixes[file_format or "tiff"]
        if self.file and suffix not in FORMATS:
            raise InputError(f"{out}: results are written as .tif, .png or .zarr. Choose one.")
        if self.file and file_format not in (None, FORMATS[suffix]):
            raise InputError(f"{out}: this name does not fit the format {file_format}.")
        if self.folder.exists() and not is_folder(self.folder):
            raise InputError(f"{self.folder}: this is not a folder for results. Choose another.")

    def assigned(self, images: Sequence[ImageRef]) -> dict[ImageRef, Path]:
        """The path of each image's mask."""
        if self.file and len(images) > 1:
            raise InputError(
                f"{self.file}: one file cannot hold the results of {len(images)} images. "
                "Name a folder as the output."
            )
        inputs = {file.resolve() for image in images for file in image.files}
        targets = {images[0]: self.file} if self.file else self._free_names(images, inputs)
        for target in targets.values():
            path = target.resolve()
            if inputs.intersection([path, *path.parents]):
                raise InputError(f"{path}: this would overwrite an input. Name another output.")
        self._inputs = inputs
        return targets

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, and refuse at once if the results could not be written."""
        from filelock import FileLock, Timeout

        lock = FileLock(hidden_path(self.folder, self.named("lock").name), blocking=False)
        try:
            (self.folder / RECORDS).mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"{self.file or self.folder}: another run is writing its results here. Wait for "
                "it to end, or choose another output."
            ) from error
        except OSError as error:
            raise self._read_only(error.strerror) from error
        try:
            if not os.access(self.folder, os.W_OK):
                raise self._read_only("the folder is read-only")
            for table in filter(Path.is_file, map(self.table_path, TABLES)):
                with _in_use(table):
                    table.open("r+b").close()
            yield
        finally:
            lock.release()

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def named(self, name: str) -> Path:
        """A file of the whole run. Beside a single output, it is named after that."""
        return self.folder / (f"{image_name(self.file)}_{name}" if self.file else name)

    def table_path(self, table: str) -> Path:
        return self.named(f"{table}.csv")

    def extra_path(self, target: Path, kind: str, suffix: str | None = None) -> Path:
        """Where an image's result of one of the kinds in `EXTRAS` goes."""
        path = self.named(f"{kind}{target.suffix}")
        if not self.file:
            path = self.folder / kind / self.name_of(target)
        path = path.with_suffix(suffix or path.suffix)
        if path.resolve() in self._inputs:
            raise InputError(f"{path}: this would overwrite an input. Name another output.")
        return path

    def is_as_written(self, path: Path, record: Record | None) -> bool:
        written = record and record.written.get(self.name_of(path))
        return bool(written) and path.exists() and written == digest(path)

    def set_aside(self, path: Path) -> None:
        """Rename a file that is in the way and may hold someone's work."""
        names = (path.with_name(f"{path.name}.backup{number}") for number in count(1))
        with _in_use(path):
            self.backups.append(path.rename(next(name for name in names if not name.exists())))

    def has_published(self, path: Path) -> bool:
        """Whether `path` is a table or report of ours, still as we wrote it."""
        with _in_use(path):
            return path.is_file() and self._receipt(path, path).exists()

    def clear(self, path: Path) -> None:
        """Remove a table or report of ours. One that was edited or made elsewhere is set aside."""
        with _in_use(path):
            if path.exists() and not self.has_published(path):
                self.set_aside(path)
            elif path.exists():
                receipt = self._receipt(path, path)
                path.unlink()
                receipt.unlink()

    def publish(self, path: Path, write: Callable[[Path], object]) -> None:
        """Put a table or report in place, which `write(draft)` makes."""
        with written_whole(path) as draft:
            write(draft)
            self.clear(path)
            self._receipt(path, draft).touch()

    def _receipt(self, table: Path, content: Path) -> Path:
        """An empty file whose name says that we wrote this content."""
        return hidden_path(self.folder, f"{table.name}.{digest(content)[:16]}")

    def _read_only(self, why: str | None) -> InputError:
        return InputError(f"{self.folder}: results cannot be written here ({why}). Choose another.")

    def _free_names(self, images: Sequence[ImageRef], inputs: set[Path]) -> dict[ImageRef, Path]:
        """The plainest name that is no other image's. A result keeps the name that it has."""
        folder = self.folder.resolve()
        owners = {
            name: owner
            for name, record in read_records(folder).items()
            if os.path.lexists((owner := record.image(folder)).path)
        }
        known = {owner: name for name, owner in owners.items() if name.endswith(self._suffix)}
        inside = [path for path in inputs if path.is_relative_to(folder)]
        beside = [path for parent in {p.parent for p in inside} for path in parent.iterdir()]
        # Compared without case, as Windows and macOS do.
        neighbours, present = (
            {path.relative_to(folder).as_posix().casefold() for path in paths}
            for paths in (inside, beside)
        )
        taken = {name.casefold() for name in owners} | present
        wanted = Counter(stem.casefold() for image in images for stem in _stems(image))
        targets = {}
        for image in images:
            name = known.get(image)
            if name is None or name.casefold() in neighbours:
                name = next(n for n in self._candidates(image, wanted) if n.casefold() not in taken)
            taken.add(name.casefold())
            targets[image] = self.folder / name
        return targets

    def _candidates(self, image: ImageRef, wanted: Counter[str]) -> Iterator[str]:
        stems = _stems(image)
        yield from (stem + self._suffix for stem in stems if wanted[stem.casefold()] == 1)
        yield from (f"{stems[1]}_{number}{self._suffix}" for number in count(1))


def source_of_result(result: Path) -> ImageRef | None:
    """The image that a batch made `result` from, if it is still there."""
    found = record_of(result)
    image = found and found[1].image(found[0])
    return image if image and image.path.exists() else None


@contextmanager
def _in_use(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be replaced ({error.strerror}). If it is open in Excel or another "
            "program, close it and run again. Finished images are not done twice."
        ) from error


def _stems(image: ImageRef) -> list[str]:
    """For day1/a.png: day1/a and day1/a_png."""
    first, *rest = image.folder.split("/")
    folder = PurePosixPath(f"{first}_" if first.casefold() in EXTRAS else first, *rest)
    return [str(folder / stem) for stem in (image.stem, f"{image.stem}_{image.path.suffix[1:]}")]
