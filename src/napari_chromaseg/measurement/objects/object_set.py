"""The objects of one mask, with their edits, measures and kinds."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...defaults import MAX_BYTES_IN_MEMORY
from ...errors import InputError
from ...images.array import ImageArray
from ...images.axes import SPACE
from ...images.image import Image, reordered
from ...images.tiles import Piece, Tile, grid
from ...progress import report
from ..areas import frame_columns
from ..geometry import outline_of_runs
from ..outlines import Outline
from ..runs import Runs, shape_of
from .columns import measure_columns
from .edits import Edit, Edited
from .intensities import channel_columns
from .scene import Scene
from .sorting import NOT_AN_OBJECT, Sorting
from .stacks import frame_number, window_of


@dataclass(frozen=True, eq=False)
class ObjectSet:
    """Editing or sorting gives a new set, and measures only the objects that have changed."""

    scene: Scene
    objects: Edited
    found_measures: pd.DataFrame  # of the objects before any edit
    are_numbered: bool  # the mask had one id per object
    smallest: int  # pixels; anything with fewer was dropped as a speck
    are_round: bool | None  # as they were taken to be; None if it did not matter
    edits: tuple[Edit, ...] = ()
    sorting: Sorting = field(default_factory=Sorting)
    keep_edge: bool = True
    _rows: dict[bytes, dict[Any, Any]] = field(default_factory=dict)  # of edited objects

    def edited(self, edits: Sequence[Edit]) -> "ObjectSet":
        """With these edits in place of the present ones."""
        edits, done = tuple(edits), len(self.edits)
        if edits == self.edits:
            return self
        goes_on = edits[:done] == self.edits
        objects = self.objects.copy() if goes_on else Edited(self.objects.found)
        for edit in edits[done:] if goes_on else edits:
            objects.apply(edit)
        return replace(self, objects=objects, edits=edits)

    def sorted_by(self, sorting: Sorting, keep_edge: bool) -> "ObjectSet":
        sorting = sorting.at(self.scene.scale, channel_columns(self.scene.image))
        result = replace(self, sorting=sorting, keep_edge=keep_edge)
        vars(result)["candidates"] = self.candidates
        return result

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every object by rising label, those that are left out included."""
        table = self.found_measures.assign(label=np.arange(1, len(self.found_measures) + 1))
        table = table[self.objects.is_intact]
        if changed := self.objects.changed:
            rows = [self._row(runs) | {"label": number} for number, runs in changed.items()]
            table = pd.concat([table, pd.DataFrame(rows).astype(table.dtypes)])
        return table[["label", *self.found_measures]].sort_values("label", ignore_index=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each object that counts."""
        table = self.candidates
        kinds = self.sorting.sorted(table, self.objects.marks)
        counts = (kinds != NOT_AN_OBJECT) & table["region"].notna()
        if not self.keep_edge:
            counts &= ~table["on_edge"]
        table = table.assign(kind=pd.Series(kinds, dtype=object), unit=self.scene.scale.area_unit)
        table = table[counts].reset_index(drop=True).infer_objects()
        return table if self.objects.found.shape[0] > 1 else table.drop(columns="frame")

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row per frame, region and kind. `share` is of the region's objects."""
        scene, table = self.scene, self.table
        frames = table["frame"] if "frame" in table else np.zeros(len(table), int)
        groups = table.groupby([frames, "region", "kind"])["area"].agg(["size", "sum"])
        count: Counter[tuple[Any, ...]] = Counter()
        area: Counter[tuple[Any, ...]] = Counter()
        for (frame, entry, kind), size, total in groups.itertuples():
            for region in scene.members[entry]:
                count.update({(frame, region, kind): size, (frame, region): size})
                area[frame, region, kind] += total
        kinds = list(dict.fromkeys([*self.sorting.kinds, *groups.index.unique(2)]))
        per, density_unit = scene.scale.density_unit
        rows = []
        for (frame, region), (pixels, missing) in scene.region_pixels.items():
            key = frame_number(scene.mask, frame), region
            region_area = (pixels - missing) * scene.scale.pixel_area
            rows += [
                {
                    **frame_columns(scene.mask, frame),
                    "region": region,
                    "kind": kind,
                    "count": count[*key, kind],
                    "share": count[*key, kind] / count[key] if count[key] else np.nan,
                    "density": count[*key, kind] * per / region_area if region_area else np.nan,
                    "density_unit": density_unit,
                    "area": float(area[*key, kind]),
                    "region_area": float(region_area),
                    "unit": scene.scale.area_unit,
                    "missing_pixels": missing,
                }
                for kind in kinds
            ]
        return pd.DataFrame(rows)

    @property
    def dtype(self) -> np.dtype:
        return np.promote_types(np.min_scalar_type(len(self.shown) - 1), np.uint16)

    @cached_property
    def shown(self) -> np.ndarray:
        """For each number: itself if its object counts, and otherwise 0."""
        numbers, labels = np.zeros_like(self.objects.numbers), self.table["label"].to_numpy()
        numbers[labels] = labels
        return numbers

    def block(self, tile: Tile, dtype: Any) -> np.ndarray:
        """The labels in a tile, as (Z, Y, X)."""
        window = window_of(self.scene.mask, tile)
        return np.asarray(
            self.objects.paint(np.zeros(shape_of(window), dtype), window, self.shown)[0]
        )

    def pieces(self) -> Iterator[Piece]:
        """The labels, a tile at a time."""
        mask = self.scene.mask
        for tile in grid(mask):
            yield mask.index(*tile), reordered(self.block(tile, self.dtype), SPACE, mask.axes)

    def labels(self, dtype: Any = np.int32) -> ImageArray:
        """The labels, in the mask's shape."""
        mask = self.scene.mask
        if np.prod(mask.shape) * np.dtype(dtype).itemsize > MAX_BYTES_IN_MEMORY:
            raise InputError(
                f"Objects of shape {mask.shape} are too large to hold in memory. Write them to a "
                "file with chromaseg objects."
            )
        labels = Image(np.zeros(mask.shape, dtype), mask.axes)
        for tile in grid(mask):
            if len(self.objects.changed) or len(self.objects.found.near(window_of(mask, tile))):
                labels.read(*tile)[0] = self.block(tile, dtype)
        return ImageArray(labels.data, mask.axes, mask.spacing, mask.unit)

    def outlines(self) -> Iterator[Outline]:
        """Each object with its kind and measures, as an outline for each of its planes."""
        frames, depth, height, _ = self.objects.found.shape
        names = measure_columns(self.table)
        for done, row in enumerate(self.table.to_dict("records")):
            report("Tracing outlines", done, len(self.table))
            stretches = self.objects.runs(row["label"]).stretches
            measures = {name: row[name] for name in names if math.isfinite(row[name])}
            planes, y = np.divmod(stretches[:, 0], height)
            for plane in np.unique(planes).tolist():
                yield Outline(
                    outline_of_runs(y[planes == plane], *stretches[planes == plane, 1:].T),
                    str(row["label"]),
                    row["kind"],
                    z=plane % depth if depth > 1 else None,
                    t=plane // depth if frames > 1 else None,
                    measures=measures,
                )

    def _row(self, runs: Runs) -> dict[Any, Any]:
        key = runs.stretches.tobytes()
        if key not in self._rows:
            self._rows[key] = self.scene.measured(runs, self.objects.found).to_dict("records")[0]
        return self._rows[key]
