"""One image of a batch, from its file to its mask, its numbers and its record."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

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
from .judging import judged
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
        stack: ExitStack,
        client: Any,
    ) -> None:
        self._recipe, self._result, self._image = recipe, result, image
        self._outputs, self._is_tiled = result.results.outputs, info.is_tiled
        self._stack, self._client = stack, client
        self._drafts: dict[Path, Path] = {}
        self._totals: Counter[int] = Counter()
        self.regions: RegionMap | None = None

    def run(self, how: Row, kept: KeptMask | None, objects: ObjectStep | None) -> Record:
        recipe, result = self._recipe, self._result
        if kept:
            names = dict(kept.record.classes)
            known = recipe.method.classes.names if recipe.method.classes else {}
            names |= {label: name for label, name in known.items() if label in names}
            mask = open_mask(kept.path, self._image)
            axes, shape, dtype = self._image.label_axes, mask.shape, np.dtype(mask.dtype)
            pieces: Iterable[Piece] = _tiles_of(mask, self._image)
        else:
            own = recipe.correcting(result.image, how["level"])
            strokes, edits = marks_of(own, self._image.label_shape)
            plan, names = recipe.plan(self._image, strokes)
            self._image, axes, shape, dtype = plan.image, plan.axes, plan.shape, plan.dtype
            pieces = self._stream(plan, OBJECT_MARGIN if objects else 0)
            if edits:
                dtype = np.promote_types(dtype, np.min_scalar_type(edits.ids.max()))
                pieces = ((i, edits.applied(v, i).astype(dtype, copy=False)) for i, v in pieces)
        image = self._image
        colours = Classes({}, result.results.classes.colours).only(names).colours
        areas, preview = Areas(image, names, self.regions), Preview(image, axes)
        # Objects on a region's edge are measured whole, so their mask reaches beyond it.
        pieces = self._observed(pieces, axes, areas if names else None, preview, not objects)
        if kept and kept.path == result.mask_path:
            for _ in pieces:
                pass
        elif kept and kept.path.suffix == result.mask_path.suffix and kept.path.is_file():
            shutil.copyfile(kept.path, self._draft(result.mask_path))
            for _ in pieces:
                pass
        else:
            layout = layout_of(image, shape, axes, self._is_tiled)
            write_image(self._draft(result.mask_path), layout, dtype, pieces, colours or None)
        # A hand may have painted with a number that the model does not know.
        names = Classes(names).only({*names, *filter(None, self._totals)}).names
        tables = {"areas": areas.rows(list(names))} if names else {}
        tables["totals"] = self._total_rows(names)
        columns = self._find_objects(objects, tables) if objects and names else []
        self._write_region_outlines()
        shown = Classes({}, colours).only(foreground(names) or [1]).colours
        self._draft(result.thumbnail_path).write_bytes(preview.thumbnail(shown))
        if kept:
            record = kept.record
            how = record.reading | {key: how[key] for key in ("spacing", "unit", "size_from")}
        else:
            self._write_certainties(strokes)
            record = Record({}, "", {}, {}, made_by=recipe.made_by)
            record = judged(record, recipe, image, strokes, preview, names)
            how = how | {
                "axes_used": image.axes,
                "is_mask": preview.is_mask,
                "type": image.data.dtype.name,
                "intensity_ratio": image.intensity_ratio,
            }
        scale = Scale.of(image)
        return replace(
            record,
            source=result.image.to_json(self._outputs.folder),
            written=self._written(kept),
            tables=tables,
            reading=how | {"pixel_size": scale.size, "length_unit": scale.length_unit},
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

    def _written(self, kept: KeptMask | None) -> dict[str, str]:
        outputs, target = self._outputs, self._result.mask_path
        written = {}
        if kept and kept.path == target:  # its probabilities stay with it
            written = {outputs.name_of(target): kept.digest}
            for name in map(outputs.name_of, map(self._certainty_path, _CERTAINTIES)):
                if outputs.is_as_written(outputs.folder / name, kept.record):
                    written[name] = kept.record.written[name]
        hidden = (self._result.thumbnail_path, self._result.objects_path)
        drafts = {path: draft for path, draft in self._drafts.items() if path not in hidden}
        return written | {outputs.name_of(path): digest(draft) for path, draft in drafts.items()}

    def _draft(self, path: Path) -> Path:
        self._drafts[path] = self._stack.enter_context(written_whole(path))
        return self._drafts[path]

    def _extra(self, kind: str, suffix: str | None = None) -> Path:
        return self._draft(self._outputs.extra_path(self._result.mask_path, kind, suffix))

    def _stream(self, plan: TiledResult, margin: int = 0) -> Iterator[Piece]:
        tiles: Sequence[Tile] = tiles_near(plan, self.regions, margin)
        yield from stream_from(self._client, plan, tiles) if self._client else plan.stream(tiles)
        yield from blank_pieces(plan, tiles)

    def _observed(
        self, pieces: Iterable[Piece], axes: str, areas: Areas | None, preview: Preview, cut: bool
    ) -> Iterator[Piece]:
        """Count and preview the pieces as they pass. With `cut`, they are 0 outside the regions."""
        for piece in areas.counted(pieces) if areas else pieces:
            inside = only_inside(piece, self._image, axes, self.regions)
            preview.add(*inside)
            if areas and self.regions is not None:  # regions may overlap, so their sum is no total
                values, counts = value_counts(inside[1])
                self._totals.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
            yield inside if cut else piece
        if areas and self.regions is None:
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
        found = step.apply(result.image, mask, image, self.regions)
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
        if (outlines := self._recipe.options.outlines) and self.regions is not None:
            from ..io.regions import write_regions
            from ..measurement.regions import Regions

            if isinstance(self.regions, Regions):  # a mask of regions is the user's own file
                write_regions(self._extra("regions", OUTLINE_FORMATS[outlines]), self.regions)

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
                    only_inside(piece, self._image, plan.axes, self.regions)
                    for piece in self._stream(plan)
                )
                write_image(self._draft(self._certainty_path(kind)), layout, plan.dtype, pieces)


def _tiles_of(mask: Any, image: Image) -> Iterator[Piece]:
    tiles = grid(image)
    for number, tile in enumerate(tiles):
        report("Measuring", number, len(tiles))
        index = image.index(tile.frame, tile.box, image.label_axes)
        yield index, np.asarray(mask[index])
