"""The hidden files beside the results that say how each was made, so that a run can resume."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..io.references import ImageRef
from ..io.tables import Row
from ..storage.atomic import written_whole

RECORDS = ".chromaseg"
FIGURES, SPOTS = "figures", "check"  # folders of pictures
REPORT, PROVENANCE, CHECK = "report.html", "provenance.json", "check.csv"


@dataclass(frozen=True)
class Record:
    """How one result was made. Paths are relative to its folder, which may therefore move."""

    source: dict[str, Any]  # an ImageRef
    fingerprint: str  # of all that the result depends on
    written: dict[str, str]  # the digest of each file, the mask first
    tables: dict[str, list[Row]]  # the objects' rows are too many, and have a file of their own
    content: str = ""  # a digest of the image's files
    made_by: Row = field(default_factory=dict)  # method, model and version
    reading: Row = field(default_factory=dict)  # axes, level, pixel size, type and intensity ratio
    classes: list[tuple[int, str]] = field(default_factory=list)
    object_columns: list[str] = field(default_factory=list)
    doubt: float | None = None
    reason: str = ""
    is_misfit: bool = False
    is_corrected: bool = False  # by hand, in the file itself
    is_released: bool = False  # the user has given those corrections up

    @property
    def mask_digest(self) -> str:
        return next(iter(self.written.values()))

    def image(self, folder: Path) -> ImageRef:
        return ImageRef.from_json(self.source, folder)


def hidden_path(folder: Path, name: str, suffix: str = "") -> Path:
    """Where a record, or another file of ours, lies for the mask called `name`."""
    return folder / RECORDS / f"{name}{suffix}"


def read_records(folder: Path) -> dict[str, Record]:
    """By the name of each mask. One that cannot be read is left out, and so made again."""
    start = folder / RECORDS
    return {
        path.relative_to(start).as_posix().removesuffix(".json"): record
        for path in start.rglob("*.json")
        if (record := _read_record(path))
    }


def record_of(mask: Path) -> tuple[Path, Record] | None:
    """The folder of results that `mask` belongs to, and its record."""
    mask = mask.absolute()
    for folder in mask.parents:
        name = mask.relative_to(folder).as_posix()
        if record := _read_record(hidden_path(folder, name, ".json")):
            return folder, record
    return None


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    with written_whole(path) as draft:
        draft.write_text(json.dumps(content, indent=indent))


def own_results(named: Iterable[Path], out: Path) -> Callable[[Path], bool]:
    """A test for the files that a run wrote, to be asked of each folder before its contents.

    A folder of results that was named on purpose, and holds none of their images, is an input.
    """
    ours: set[Path] = set()

    def learn(folder: Path, is_named: bool = False) -> None:
        records = read_records(folder).values()
        if not is_named or any(folder in r.image(folder).path.parents for r in records):
            ours.update(folder / name for record in records for name in record.written)
            ours.update(folder / name for name in (FIGURES, SPOTS, REPORT, PROVENANCE))

    def is_ours(path: Path) -> bool:
        if path not in known and (path / RECORDS).is_dir():
            learn(path)
        return path in ours

    known = dict.fromkeys((path.resolve() for path in named), True) | {out.resolve(): False}
    for folder, is_named in known.items():
        if (folder / RECORDS).is_dir():
            learn(folder, is_named)
    return is_ours


def digest(path: Path) -> str:
    """A hash of a file's or a Zarr folder's content. Sizes and dates can stay the same."""
    total = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            total.update(os.fsencode(file.relative_to(path).as_posix()))
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def digest_of_values(values: Any) -> str:
    """A hash of JSON values, arrays and objects that hold such."""

    def plain(value: Any) -> Any:
        if not hasattr(value, "tobytes"):
            return str(value)
        return hashlib.sha256(value.tobytes()).hexdigest() if value.ndim else value.item()

    return hashlib.sha256(json.dumps(values, default=plain).encode()).hexdigest()


def _read_record(path: Path) -> Record | None:
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields["source"], str):  # from version 0.1
            fields["source"] = {"files": [fields["source"]]}
        return Record(**fields)
    except (OSError, KeyError, TypeError, ValueError):
        return None
