"""Where a batch puts its results, and the records that let it resume."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..io.folders import IMAGE_SUFFIXES, image_name, is_folder, relative_name
from ..io.tables import Row, write_csv
from ..io.writing import FORMATS
from ..storage.atomic import written_whole

_RECORDS = ".chromaseg"


@dataclass(frozen=True)
class Record:
    """How one result was made. Paths are relative to its folder, which may therefore move."""

    source: str
    fingerprint: str  # of the method, its options and the source's content
    written: dict[str, str]  # the digest of each file
    tables: dict[str, list[Row]]


class Outputs:
    """The folder, or the one file, that the user named as the output."""

    def __init__(self, out: Path, file_format: str | None) -> None:
        suffixes = {kind: suffix for suffix, kind in reversed(FORMATS.items())}
        if file_format not in (None, *suffixes):
            raise InputError(f"The format must be one of {', '.join(suffixes)}, not {file_format}.")
        suffix = out.suffix.lower()
        self.file = out if suffix in IMAGE_SUFFIXES and not is_folder(out) else None
        self.folder = out.parent if self.file else out
        self._suffix = suffixes[file_format or "tiff"]
        if self.file and suffix not in FORMATS:
            raise InputError(f"{out}: results are written as .tif, .png or .zarr. Choose one.")
        if self.file and file_format not in (None, FORMATS[suffix]):
            raise InputError(f"{out}: this name does not fit the format {file_format}.")
        if self.folder.exists() and not is_folder(self.folder):
            raise InputError(f"{self.folder}: this is not a folder for results. Choose another.")
        records = (self.folder / _RECORDS).glob("*.json")
        self._records = {path.stem: record for path in records if (record := _read_record(path))}

    def assigned(self, sources: list[Path], named: list[Path]) -> dict[Path, Path]:
        """A result's path for each source. Earlier results count as sources only if `named`."""
        ours = {self.folder.resolve() / name for r in self._records.values() for name in r.written}
        ours -= {path.resolve() for path in named}
        inputs = {path: place for path in sources if (place := path.resolve()) not in ours}
        if not inputs:
            raise InputError("There are no images to work on. Name image files or their folder.")
        if self.file:
            if len(inputs) > 1:
                raise InputError(
                    f"{self.file}: one file cannot hold the results of {len(inputs)} images. "
                    "Name a folder as the output."
                )
            targets = dict.fromkeys(inputs, self.file)
        else:
            targets = self._free_names(inputs)
        places = set(inputs.values())
        for target in targets.values():
            for path in (target.resolve(), self.objects_path(target).resolve()):
                if places & {path, *path.parents}:
                    raise InputError(f"{path}: this would overwrite an input. Name another output.")
        return targets

    def objects_path(self, target: Path) -> Path:
        if self.file:
            return target.with_name(f"{image_name(target)}_objects{target.suffix}")
        return self.folder / "objects" / target.name

    def table_path(self, table: str) -> Path:
        return self.folder / (
            f"{image_name(self.file)}_{table}.csv" if self.file else f"{table}.csv"
        )

    def finished(self, target: Path, fingerprint: str) -> Record | None:
        """The record of `target`, if it was made in just this way and is still as written."""
        record = self._records.get(target.name)
        if record is None or record.fingerprint != fingerprint:
            return None
        paths = (self.folder / name for name in record.written)
        return record if all(self._is_as_written(path, target) for path in paths) else None

    def set_aside(self, path: Path, target: Path) -> Path | None:
        """Rename a file that is in the way and may hold someone's work, such as corrections."""
        if not path.exists() or self._is_as_written(path, target):
            return None
        return _backed_up(path)

    def clear_table(self, path: Path) -> Path | None:
        """Remove a table of ours. One that was edited or made elsewhere is set aside instead."""
        if path.exists() and not self._receipt(path, path).exists():
            return _backed_up(path)
        if path.exists():
            self._receipt(path, path).unlink()
            path.unlink()
        return None

    def write_table(self, path: Path, rows: list[Row]) -> None:
        with written_whole(path) as draft:
            write_csv(rows, draft)
            self._receipt(path, draft).touch()

    def record(
        self,
        source: Path,
        fingerprint: str,
        drafts: dict[Path, Path],
        tables: dict[str, list[Row]],
    ) -> None:
        """Note a result whose files (the target first) are about to be put in place."""
        written = {self._name(path): digest(draft) for path, draft in drafts.items()}
        record = Record(relative_name(source, self.folder), fingerprint, written, tables)
        with written_whole(self.folder / _RECORDS / f"{next(iter(drafts)).name}.json") as draft:
            draft.write_text(json.dumps(asdict(record)))

    def _receipt(self, table: Path, content: Path) -> Path:
        """An empty file whose name says that we wrote this content."""
        return self.folder / _RECORDS / f"{table.name}.{digest(content)[:16]}"

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _is_as_written(self, path: Path, target: Path) -> bool:
        record = self._records.get(target.name)
        if record is None or not path.exists():
            return False
        return record.written.get(self._name(path)) == digest(path)

    def _free_names(self, inputs: dict[Path, Path]) -> dict[Path, Path]:
        """The plainest name that is no other image's. A result keeps the name that it has."""
        folder = self.folder.resolve()
        owners = {
            name: record.source
            for name, record in self._records.items()
            if os.path.lexists(os.path.normpath(folder / record.source))
        }
        known = {source: name for name, source in owners.items() if name.endswith(self._suffix)}
        # Compared without case, as Windows and macOS do.
        neighbours = {place.name.casefold() for place in inputs.values() if place.parent == folder}
        taken = {name.casefold() for name in owners} | neighbours
        if neighbours:
            taken |= {path.name.casefold() for path in folder.iterdir()}
        wanted = Counter(stem.casefold() for path in inputs for stem in _stems(path))
        targets = {}
        for path in inputs:
            name = known.get(relative_name(path, folder))
            if name is None or name.casefold() in neighbours:
                name = next(n for n in self._candidates(path, wanted) if n.casefold() not in taken)
            taken.add(name.casefold())
            targets[path] = self.folder / name
        return targets

    def _candidates(self, source: Path, wanted: Counter[str]) -> Iterator[str]:
        stems = _stems(source)
        yield from (stem + self._suffix for stem in stems if wanted[stem.casefold()] == 1)
        yield from (f"{stems[1]}_{number}{self._suffix}" for number in count(1))


def source_of_result(result: Path) -> Path | None:
    """The image that a batch made `result` from, if it is still there."""
    record = _read_record(result.parent / _RECORDS / f"{result.name}.json")
    source = record and Path(os.path.normpath(result.parent.resolve() / record.source))
    return source if source and source.exists() else None


def _backed_up(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.backup{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def _read_record(path: Path) -> Record | None:
    try:
        return Record(**json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):  # its result is simply made again
        return None


def digest(path: Path) -> str:
    """A hash of a file's or a Zarr folder's content. Sizes and dates can stay the same."""
    total = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            total.update(os.fsencode(file.relative_to(path).as_posix()))
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def _stems(source: Path) -> list[str]:
    """For day1/a.png: a, a_png and day1_a_png."""
    typed = f"{image_name(source)}_{source.suffix[1:]}"
    return [image_name(source), typed, f"{source.absolute().parent.name}_{typed}"]
