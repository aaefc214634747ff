"""One image of a batch, from its file to its mask, its numbers and its record."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..images.axes import Shape
from ..images.image import Image
from ..images.tiles import Piece, Tile, TiledResult, grid
from ..io.info import FileInfo, layout_of
from ..io.tables import Row
from ..io.writing import write_image
from ..measurement.areas import Areas
from ..measurement.counting import value_counts
from ..measurement.region_maps import OBJECT_MARGIN, RegionMap
from ..measurement.scale import Scale
from ..progress import report
from ..project.classes import Classes
from ..project.marks import marks_of
from ..storage.atomic import written_whole
from .cluster import stream_from
from .judging import UncertaintyTap, judged
from .methods import foreground
from .objects import ObjectStep, count_tables, write_table
from .options import OUTLINE_FORMATS
from .preview import Preview
from .recipe import Recipe
from .records import Record, digest
from .regions import blank_pieces, only_inside, tiles_near
from .results import Result, open_mask

_CERTAINTIES = ("probabilities", "uncertainty")


class KeptMask(NamedTuple):
    """A mask that the user accepted or corrected. It is measured, but never made again."""

    path: Path
    record: Record
    digest: str


class ImageJob:
    """Its files are drafts until `stack` closes."""

    def __init__(
        self,
        recipe: Recipe,
        result: Result,
        image: Image,
        info: FileInfo,
        regions: RegionMap | None,
        objects: ObjectStep | None,
        stack: ExitStack,
        client: Any,
    ) -> None:
        self._recipe, self._result, self._image = recipe, result, image
        self._outputs, self._is_tiled = result.results.outputs, info.is_tiled
        self._stack, self._client = stack, client
        self._drafts: dict[Path, Path] = {}
        self._totals: Counter[int] = Counter()
        self._kept_files: dict[str, str] = {}
        self._regions, self._objects = regions, objects

    def make(self, how: Row) -> Record:
        """Compute the mask, and all that follows from it."""
        recipe, ref = self._recipe, self._result.image
        strokes, edits = marks_of(recipe.correcting(ref, how["level"]), self._image.label_shape)
        plan, names = recipe.plan(self._image, strokes)
        image = self._image = plan.image
        preview, dtype = Preview(image, plan.axes), plan.dtype
        tap = UncertaintyTap(plan, preview) if recipe.is_classifier else None
        margin = OBJECT_MARGIN if self._objects else 0
        pieces: Iterable[Piece] = self._stream(
            tap.plan if tap and not self._client else plan, margin
        )
        if edits:
            dtype = np.promote_types(dtype, np.min_scalar_type(edits.ids.max()))
            pieces = ((i, edits.applied(v, i).astype(dtype, copy=False)) for i, v in pieces)
        areas = Areas(image, names, self._regions) if names else None
        self._write_mask(
            plan.shape, plan.axes, dtype, self._observed(pieces, areas, preview), names
        )
        self._write_certainties(strokes)
        how = how | {
            "axes_used": image.axes,
            "is_mask": preview.is_mask,
            "has_edits": edits is not None,
            "type": image.data.dtype.name,
            "intensity_ratio": image.intensity_ratio,
        }
        record = Record({}, "", {}, {}, made_by=recipe.made_by, reading=how)
        model = recipe.method.model if strokes is None else None
        return self._measured(
            judged(record, image, preview, names, tap, model), names, areas, preview
        )

    def keep(self, kept: KeptMask, how: Row) -> Record:
        """Measure a mask that is there already, in this folder or in another."""
        image, classes, names = self._image, self._recipe.method.classes, dict(kept.record.classes)
        names |= {i: name for i, name in (classes.names if classes else {}).items() if i in names}
        mask, target = open_mask(kept.path, image), self._result.mask_path
        areas, preview = Areas(image, names, self._regions), Preview(image, image.label_axes)
        pieces = self._observed(_tiles_of(mask, image), areas, preview)
        if kept.path == target:
            self._keep_in_place(kept)
        elif kept.path.suffix == target.suffix and kept.path.is_file():
            shutil.copyfile(kept.path, self._draft(target))
        else:
            self._write_mask(mask.shape, image.label_axes, np.dtype(mask.dtype), pieces, names)
        for _ in pieces:
            pass
        how = kept.record.reading | {key: how[key] for key in ("spacing", "unit", "size_from")}
        return self._measured(replace(kept.record, reading=how), names, areas, preview)

    def _write_mask(
        self,
        shape: Shape,
        axes: str,
        dtype: np.dtype,
        pieces: Iterable[Piece],
        names: dict[int, str],
    ) -> None:
        layout, draft = (
            layout_of(self._image, shape, axes, self._is_tiled),
            self._draft(self._result.mask_path),
        )
        write_image(draft, layout, dtype, pieces, self._colours(names) or None)

    def _colours(self, labels: Iterable[int]) -> dict[int, str]:
        return {label: self._result.results.classes.colour(label) for label in labels}

    def _measured(
        self, record: Record, names: dict[int, str], areas: Areas | None, preview: Preview
    ) -> Record:
        """`record` with the tables. The objects, outlines and thumbnail are written too."""
        # A hand may have painted with a number that the model does not know.
        names = Classes(names).only({*names, *filter(None, self._totals)}).names
        tables = {
            "areas": areas.rows(list(names)) if areas else [],
            "totals": self._total_rows(names),
        }
        columns = self._find_objects(self._objects, tables) if self._objects and names else []
        self._write_region_outlines()
        thumbnail = preview.thumbnail(self._colours(foreground(names) or [1]))
        self._draft(self._result.thumbnail_path).write_bytes(thumbnail)
        hidden, scale = (
            (self._result.thumbnail_path, self._result.objects_path),
            Scale.of(self._image),
        )
        drafts = {path: draft for path, draft in self._drafts.items() if path not in hidden}
        return replace(
            record,
            source=self._result.image.to_json(self._outputs.folder),
            written=self._kept_files
            | {self._outputs.name_of(p): digest(d) for p, d in drafts.items()},
            tables=tables,
            reading=record.reading | {"pixel_size": scale.size, "length_unit": scale.length_unit},
            classes=list(names.items()),
            object_columns=columns,
        )

    def make_way(self, record: Record) -> None:
        """Set aside what the user changed, and remove what this run no longer makes."""
        outputs, earlier = self._outputs, self._result.record
        names = {*record.written, *(earlier.written if earlier else ())}
        for path in (outputs.folder / name for name in names):
            if path in self._drafts:
                is_work = earlier and earlier.is_corrected and path == self._result.mask_path
                if path.exists() and (is_work or not outputs.is_as_written(path, earlier)):
                    outputs.set_aside(path)
            elif outputs.name_of(path) not in record.written and outputs.is_as_written(
                path, earlier
            ):
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _keep_in_place(self, kept: KeptMask) -> None:
        """Its probabilities stay with it."""
        outputs = self._outputs
        self._kept_files[outputs.name_of(kept.path)] = kept.digest
        for name in map(outputs.name_of, map(self._certainty_path, _CERTAINTIES)):
            if outputs.is_as_written(outputs.folder / name, kept.record):
                self._kept_files[name] = kept.record.written[name]

    def _draft(self, path: Path) -> Path:
        self._drafts[path] = self._stack.enter_context(written_whole(path))
        return self._drafts[path]

    def _extra(self, kind: str, suffix: str | None = None) -> Path:
        return self._draft(self._outputs.extra_path(self._result.mask_path, kind, suffix))

    def _stream(self, plan: TiledResult, margin: int = 0) -> Iterator[Piece]:
        tiles: Sequence[Tile] = tiles_near(plan, self._regions, margin)
        yield from stream_from(self._client, plan, tiles) if self._client else plan.stream(tiles)
        yield from blank_pieces(plan, tiles)

    def _observed(
        self, pieces: Iterable[Piece], areas: Areas | None, preview: Preview
    ) -> Iterator[Piece]:
        """Count and preview the pieces as they pass, and blank them outside the regions.

        Objects on a region's edge are measured whole, so with objects nothing is blanked.
        """
        for piece in areas.counted(pieces) if areas else pieces:
            inside = only_inside(piece, self._image, preview.axes, self._regions)
            preview.add(*inside)
            if areas and self._regions is not None:  # regions may overlap, so their sum is no total
                values, counts = value_counts(inside[1])
                self._totals.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
            yield piece if self._objects else inside
        if areas and self._regions is None:
            for row in areas.rows(areas.values):
                self._totals[row["class"]] += row["pixels"]

    def _total_rows(self, names: dict[int, str]) -> list[Row]:
        """Each class in all regions together, as the mean of the frames."""
        scale, frames = Scale.of(self._image), len(self._image.frames)
        classified = sum(self._totals[label] for label in names)
        return [
            {
                "class": label,
                "percent": 100 * self._totals[label] / classified if classified else None,
                "area": self._totals[label] * scale.pixel_area / frames,
                "unit": scale.area_unit,
            }
            for label in names
        ]

    def _find_objects(self, step: ObjectStep, tables: dict[str, list[Row]]) -> list[str]:
        """Write the objects of the mask as it is stored. Returns the columns of their table."""
        result, image, outlines = self._result, self._image, self._recipe.options.outlines
        mask = open_mask(self._drafts.get(result.mask_path, result.mask_path), image)
        found = step.apply(result.image, mask, image, self._regions)
        layout = layout_of(image, image.label_shape, image.label_axes, self._is_tiled)
        write_image(self._extra("objects"), layout, found.dtype, found.pieces(), labels=True)
        if outlines:
            from ..io.outlines import write_outlines

            path = self._extra("outlines", OUTLINE_FORMATS[outlines])
            write_outlines(path, found.outlines(), "detection")
        tables |= count_tables(found, len(image.frames))
        write_table(self._draft(result.objects_path), found)
        return list(found.table.columns)

    def _write_region_outlines(self) -> None:
        if (outlines := self._recipe.options.outlines) and self._regions is not None:
            from ..io.regions import write_regions
            from ..measurement.regions import Regions

            if isinstance(self._regions, Regions):  # a mask of regions is the user's own file
                write_regions(self._extra("regions", OUTLINE_FORMATS[outlines]), self._regions)

    def _certainty_path(self, kind: str) -> Path:
        target = self._result.mask_path
        return self._outputs.extra_path(target, kind, ".tif" if target.suffix == ".png" else None)

    def _write_certainties(self, strokes: Any) -> None:
        for kind in _CERTAINTIES:
            if getattr(self._recipe.options, kind):
                plan = self._recipe.planner(f"plan_{kind}")(self._image, strokes=strokes)
                layout = layout_of(self._image, plan.shape, plan.axes, self._is_tiled)
                if kind == "probabilities" and (classes := self._recipe.method.classes):
                    layout = replace(layout, channel_names=tuple(classes.names.values()))
                pieces = (
                    only_inside(piece, self._image, plan.axes, self._regions)
                    for piece in self._stream(plan)
                )
                write_image(self._draft(self._certainty_path(kind)), layout, plan.dtype, pieces)


def _tiles_of(mask: Any, image: Image) -> Iterator[Piece]:
    tiles = grid(image)
    for number, tile in enumerate(tiles):
        report("Measuring", number, len(tiles))
        index = image.index(tile.frame, tile.box, image.label_axes)
        yield index, np.asarray(mask[index])
