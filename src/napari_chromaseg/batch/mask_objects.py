"""Objects, counts and areas of masks that are already on disk, from any program."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..images.image import Image
from ..io.finding import find_images
from ..io.info import layout_of
from ..io.outlines import write_outlines
from ..io.pairs import paired_by_name
from ..io.reading import describe, open_image, open_labels
from ..io.references import ImageRef
from ..io.tables import write_rows
from ..io.writing import write_image
from ..measurement.grid import mask_image
from ..measurement.measuring import areas_of
from ..measurement.objects.recipe import ObjectRecipe
from ..project.project import Project
from ..storage.faults import cause
from .objects import mostly_round
from .outputs import Outputs, source_of_result
from .records import RECORDS
from .regions import RegionSource
from .results import has_results

_MOST_LISTED = 8
_TABLES = ("objects", "counts", "areas")


@dataclass(frozen=True)
class MaskOptions:
    images: Path | None = None  # to measure in; by default, those that our masks were made from
    regions: Path | None = None
    outlines: str | None = None  # the suffix of files to write them to
    axes: str | None = None
    spacing: Sequence[float] | None = None
    unit: str | None = None


@dataclass
class MaskOutcome:
    tables: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    failed: dict[ImageRef, str] = field(default_factory=dict)
    backups: list[Path] = field(default_factory=list)  # of files that were in the way


def measure_masks(
    paths: list[Path], out: Path, recipe: ObjectRecipe, project: Project, options: MaskOptions
) -> MaskOutcome:
    """Write numbered objects to `out`, with objects.csv, counts.csv and areas.csv."""
    place = out.resolve()
    if has_results(out) or any(p.resolve().is_relative_to(place / "objects") for p in paths):
        raise InputError(f"{out}: this folder holds masks. Name another for their objects.")
    found = find_images(paths, skip=lambda p: p == place / "objects" or _is_by_product(p))
    outputs, outcome = Outputs(out), MaskOutcome(failed=dict(found.failed))
    if outputs.file:
        raise InputError(f"{out}: objects come with several tables. Name a folder for them.")
    regions = RegionSource(options.regions, project)
    images = _images_of(found.images, options.images)
    if recipe.are_round is None and len(found.images) > 1:
        are_round = mostly_round(found.images, partial(_look_round, recipe, options))
        recipe = replace(recipe, are_round=are_round)
    stems = Counter((ref.folder, ref.stem.casefold()) for ref in found.images)
    with outputs.claimed():
        for ref in found.images:
            try:
                if stems[ref.folder, ref.stem.casefold()] > 1:
                    raise InputError("another mask has this name too. Rename one of them.")
                if isinstance(image := images[ref], str):
                    raise InputError(f"it has no image in {options.images}: {image}")
                for name, table in _measure(ref, image, outputs, recipe, regions, options).items():
                    table.insert(0, "mask", ref.relative_name)
                    outcome.tables[name].append(table)
            except (InputError, OSError) as error:
                outcome.failed[ref] = cause(error, ref.path)
        if not any(source_of_result(ref.path) for ref in found.images):  # ours may lack a class
            _check_class(recipe.class_id, outcome.tables.get("areas", []))
        for name in _TABLES:
            path = outputs.table_path(name)
            if name in outcome.tables:
                outputs.publish(path, partial(_write_joined, outcome.tables[name]))
            elif outputs.has_published(path):  # it describes other masks
                outputs.clear(path)
    outcome.backups = outputs.backups
    return outcome


def _check_class(class_id: int | None, areas: list[pd.DataFrame]) -> None:
    """A count of 0 for the wrong number, such as 2 in masks of 0 and 255, would pass for true."""
    values = sorted({int(value) for table in areas for value in table.get("class", ())})
    if class_id and values and class_id not in values:
        raise InputError(
            f"No mask holds class {class_id}, only {', '.join(map(str, values[:_MOST_LISTED]))}. "
            "Give one of those, or leave the class out."
        )


def _write_joined(tables: list[pd.DataFrame], path: Path) -> None:
    columns = list(dict.fromkeys(str(column) for table in tables for column in table))
    rows = (
        dict(zip(names, row, strict=True))
        for table in tables
        for names in [list(map(str, table))]
        for row in table.itertuples(index=False, name=None)
    )
    write_rows(path, columns, rows)


def _is_by_product(path: Path) -> bool:
    is_ours = path.is_dir() and (path.parent / RECORDS).is_dir()
    return is_ours and path.name in ("objects", "probabilities", "uncertainty")


def _images_of(masks: list[ImageRef], place: Path | None) -> dict[ImageRef, ImageRef | str | None]:
    """Each mask's image, or why it has none."""
    if place is None:
        return {ref: source_of_result(ref.path) for ref in masks}
    taken = set(masks)
    images = [ref for ref in find_images(place).images if ref not in taken]
    if len(images) == len(masks) == 1:
        return {masks[0]: images[0]}
    pairs = paired_by_name(masks, images)
    return {ref: pairs.partners.get(ref) or pairs.unpaired[ref] for ref in masks}


def _open(ref: ImageRef, image_ref: ImageRef | None, options: MaskOptions) -> Image:
    info, labels = describe(ref), open_labels(ref, image_ref or ref)
    stated = "".join(axis for axis in info.axes or "" if axis not in "CS")
    axes = options.axes or (stated if len(stated) == labels.ndim else None)
    if axes is None and labels.ndim > 2:
        raise InputError("it does not say whether it is depth or time. Give --axes ZYX or TYX.")
    mask = mask_image(labels, axes, info.spacing, info.unit)
    return mask_image(mask, None, options.spacing, options.unit)


def _look_round(recipe: ObjectRecipe, options: MaskOptions, ref: ImageRef) -> bool | None:
    return recipe.look_round(_open(ref, None, options))


def _measure(
    ref: ImageRef,
    image_ref: ImageRef | None,
    outputs: Outputs,
    recipe: ObjectRecipe,
    source: RegionSource,
    options: MaskOptions,
) -> dict[str, pd.DataFrame]:
    info, mask = describe(ref), _open(ref, image_ref, options)
    image: Image | None = None
    if image_ref:
        image = open_image(image_ref, fits=lambda own, _: own.replace("C", "") == mask.axes)
    elif recipe.ring or recipe.stains:
        raise InputError("rings and stains are measured in its image. Give --images.")
    found = recipe.apply(mask, image, source.of(image_ref or ref, mask, 0))
    mask, target = found.scene.mask, outputs.folder / "objects" / ref.folder / f"{ref.stem}.tif"
    layout = layout_of(mask, mask.shape, mask.axes, info.is_tiled)
    outputs.publish(
        target, lambda draft: write_image(draft, layout, found.dtype, found.pieces(), labels=True)
    )
    if options.outlines:
        write = partial(write_outlines, outlines=found.outlines(), role="detection")
        outputs.publish(target.with_suffix(options.outlines), write)
    tables = {"objects": found.table, "counts": found.counts}
    if not found.are_numbered:
        areas = areas_of(mask, found.scene.regions)
        rows = pd.DataFrame(areas.rows(areas.values))
        tables["areas"] = rows.drop(columns=["name", "fraction", "missing_pixels"], errors="ignore")
    return tables
