"""Running a method over files and folders, for the commands and the widgets alike."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from contextvars import copy_context
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..defaults import MAX_MASK_PIXELS, SMALLEST_OBJECT
from ..errors import Cancelled, InputError
from ..images.axes import Shape
from ..images.image import Image
from ..images.tiles import Piece, TiledResult
from ..io.folders import as_paths, image_files
from ..io.info import FileInfo
from ..io.reading import checked_unit, describe, open_image
from ..io.tables import Row
from ..io.writing import assembled, in_one_piece, write_image
from ..measurement.areas import Areas
from ..model import Model
from ..progress import report, watching
from ..storage.atomic import PathName, written_whole
from ..storage.faults import cause, reading
from .cluster import connected, stream_from
from .outputs import Outputs, digest

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, list[Row]]


@dataclass(frozen=True)
class ObjectOptions:
    """Which class to turn into objects, and how. See `find_objects`."""

    class_id: int
    smallest: int = SMALLEST_OBJECT
    fill_holes: bool = True
    split: bool = True


@dataclass(frozen=True)
class BatchOptions:
    """`axes`, `spacing` and `unit` replace each file's own, and `level` is of its pyramid."""

    axes: str | None = None
    spacing: Sequence[float] | None = None
    unit: str | None = None
    level: int = 0
    file_format: str | None = None  # "tiff" (the default), "png" or "zarr"
    scheduler: str | None = None  # the address of a dask.distributed scheduler
    objects: ObjectOptions | None = None


class Method(NamedTuple):
    settings: Any  # all that the results depend on, as JSON values and arrays
    plan: Callable[[Image], tuple[TiledResult, dict[int, str]]]  # with the classes to measure
    fits: Callable[[str, Shape], bool] | None = None


@dataclass
class BatchReport:
    """What became of each input. `skipped` ones already had this very result."""

    outputs: dict[Path, Path]
    done: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)  # with the cause
    backups: list[Path] = field(default_factory=list)  # edited or unknown files in the way
    tables: dict[Path, list[Row]] = field(default_factory=dict)  # by CSV file, the areas first

    @property
    def table(self) -> "pd.DataFrame":
        """Each image's area per class."""
        import pandas as pd

        return pd.DataFrame(next(iter(self.tables.values()), []))


def segment_files(
    model: Model, inputs: PathName | Iterable[PathName], out: PathName, **options: Any
) -> BatchReport:
    """Write each image's mask, and a CSV of areas, to the folder (or the one file) `out`.

    The keywords are those of `BatchOptions`. A bad file is reported and does not stop the rest.
    """
    chosen = BatchOptions(**options)
    if chosen.objects and chosen.objects.class_id not in model.class_names:
        raise InputError(
            f"The model has no class {chosen.objects.class_id} to find objects in. Its classes "
            f"are {', '.join(f'{label} ({name})' for label, name in model.class_names.items())}."
        )
    method = Method(
        [model.kind, model.state()],
        lambda image: (model.plan(image), model.class_names),
        model.signature.fits,
    )
    return run_batch(method, inputs, out, chosen)


def run_batch(
    method: Method, inputs: PathName | Iterable[PathName], out: PathName, options: BatchOptions
) -> BatchReport:
    options = replace(options, unit=options.unit and checked_unit(options.unit))
    outputs, named = Outputs(Path(out), options.file_format), as_paths(inputs)
    result = BatchReport(outputs.assigned(image_files(named), named))
    with connected(options.scheduler) if options.scheduler else nullcontext() as client:
        batch = _Batch(method, options, outputs, result, client)
        for number, (source, target) in enumerate(result.outputs.items()):
            with _as_part_of_batch(source, number, len(result.outputs)):
                try:
                    batch.add(source, target)
                except Cancelled:
                    raise
                except Exception as error:  # whatever one file does, the others still run
                    result.failed[source] = cause(error, source)
    for path, rows in result.tables.items():
        result.backups += filter(None, [outputs.clear_table(path)])
        outputs.write_table(path, rows)
    return result


class _Batch:
    def __init__(
        self,
        method: Method,
        options: BatchOptions,
        outputs: Outputs,
        result: BatchReport,
        client: Any,
    ) -> None:
        self._method, self._options, self._outputs = method, options, outputs
        self._result, self._client = result, client
        effective = asdict(replace(options, scheduler=None, file_format=None))
        self._recipe = json.dumps(
            [version("napari-chromaseg"), method.settings, effective],
            default=lambda value: np.asarray(value).tolist(),
        )

    def add(self, source: Path, target: Path) -> None:
        report("Reading", 0, 1)
        info = describe(source, self._options.level)
        with reading(source):
            content = [digest(file) for file in (source, *info.companions)]
        fingerprint = hashlib.sha256(f"{self._recipe}{content}".encode()).hexdigest()
        if record := self._outputs.finished(target, fingerprint):
            tables = record.tables
            self._result.skipped.append(source)
        else:
            tables = self._make(source, info, target, fingerprint)
            self._result.done.append(source)
        for name, rows in tables.items():
            self._result.tables.setdefault(self._outputs.table_path(name), []).extend(
                {"image": source.name, "mask": target.name, **row} for row in rows
            )

    def _make(self, source: Path, info: FileInfo, target: Path, fingerprint: str) -> Tables:
        options, outputs = self._options, self._outputs
        image = open_image(
            source, options.axes, options.spacing, options.level, self._method.fits, options.unit
        )
        result, class_names = self._method.plan(image)
        layout = FileInfo(result.shape, result.axes, image.spacing, image.unit, 1, info.is_tiled)
        pieces: Iterable[Piece] = (
            stream_from(self._client, result) if self._client else result.stream()
        )
        areas = Areas(image, class_names)
        pieces = areas.counted(pieces) if class_names else pieces
        tables: Tables = {}
        with ExitStack() as files:
            drafts = {target: files.enter_context(written_whole(target))}
            if options.objects:
                pieces, labels, tables["objects"] = _with_objects(result, pieces, options.objects)
                path = outputs.objects_path(target)
                drafts[path] = files.enter_context(written_whole(path))
                write_image(drafts[path], layout, labels.dtype, in_one_piece(labels))
            write_image(drafts[target], layout, result.dtype, pieces)
            tables = {"areas": areas.rows(), **tables} if class_names else tables
            # The tables describe the results that are being replaced.
            stale = map(outputs.table_path, ("areas", "objects"))
            self._result.backups += filter(None, map(outputs.clear_table, stale))
            self._result.backups += filter(None, (outputs.set_aside(p, target) for p in drafts))
            outputs.record(source, fingerprint, drafts, tables)
        return tables


def _with_objects(
    result: TiledResult, pieces: Iterable[Piece], options: ObjectOptions
) -> tuple[list[Piece], np.ndarray, list[Row]]:
    """The mask again, its objects and their table. Objects cross tiles, so it is held whole."""
    from ..measurement.objects import find_objects

    if np.prod(result.shape) > MAX_MASK_PIXELS:
        raise InputError(
            f"objects are found in masks of up to {MAX_MASK_PIXELS:,} pixels, and this one has "
            f"shape {result.shape}. Choose a coarser pyramid level, or leave out the objects."
        )
    image, mask = result.image, assembled(result.shape, result.dtype, pieces)
    labels, table = find_objects(
        mask,
        **asdict(options),
        image=image,
        axes=result.axes,
        spacing=image.spacing,
        unit=image.unit,
    )
    smallest_type = np.promote_types(np.min_scalar_type(len(table)), np.uint16)
    return in_one_piece(mask), np.asarray(labels, smallest_type), table.to_dict("records")


def _as_part_of_batch(source: Path, number: int, files: int) -> AbstractContextManager[None]:
    """Pass one file's progress on to the caller's watcher, as a share of the whole run."""
    caller = copy_context()
    title = source.name + (f" ({number + 1} of {files})" if files > 1 else "")
    return watching(
        lambda stage, done, total: caller.run(
            report, f"{stage}: {title}", number * total + done, files * total
        )
    )
