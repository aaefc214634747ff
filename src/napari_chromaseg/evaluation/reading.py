"""Two masks made comparable: on one grid, with their numbers understood and overlaps counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..images.image import Image
from ..measurement.counting import looked_up, overlaps
from ..measurement.grid import Grid, on_one_grid
from ..measurement.masks import Mask, read_mask
from ..measurement.numbering import (
    Side,
    check_classes,
    could_be_objects,
    evidently_objects,
    holds_objects,
)
from ..progress import report
from .pairing import Clues
from .reference import (
    background_of,
    could_be_unannotated,
    is_painted_in_strokes,
    zero_is_unannotated,
)

KINDS = ("auto", "classes", "objects")

_READ_AS_OBJECTS = "{} is read as one id per object, with all objects in one class."


@dataclass(frozen=True, eq=False)
class Reading:
    grid: Grid
    prediction: Side
    reference: Side
    unannotated: int | None
    is_strokes: bool  # whether the reference marks only bits of its objects
    scored: np.ndarray | None  # None where every pixel is
    table: pd.DataFrame  # scored pixels, by predicted value (rows) and reference class (columns)
    clues: Clues
    notes: list[str]


def read_masks(
    prediction: Any,
    reference: Any,
    *,
    names: tuple[str, str] = ("The prediction", "the reference"),
    prediction_holds: str = "auto",
    reference_holds: str = "auto",
    unannotated: int | str | None = "auto",
    ignore: Any = None,
    regions: Any = None,
    background: int | None = None,
    clusters: bool = False,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
) -> Reading:
    """See `evaluate` for the keywords."""
    if not {prediction_holds, reference_holds} <= set(KINDS):
        raise InputError(f"What a mask holds must be one of {', '.join(KINDS)}.")
    if isinstance(unannotated, str) and unannotated != "auto":
        raise InputError("The unannotated value must be a whole number, None or 'auto'.")
    masks = [(names[0], prediction), (names[1], reference)]
    grid, images = on_one_grid(masks, axes, spacing, unit)
    report("Reading masks", 0, 2)
    predicted = read_mask(images[0], grid, names[0])
    report("Reading masks", 1, 2)
    true = read_mask(images[1], grid, names[1][:1].upper() + names[1][1:])
    notes = [*predicted.notes, *true.notes]
    if grid.is_volume and not (axes or any(getattr(mask, "axes", None) for _, mask in masks)):
        notes.append(f"The axes are taken as {grid.axes}. For a time series, give the axes.")

    # Numbered objects can only be compared with objects, however few the reference has.
    is_numbered = prediction_holds == "objects" or (
        prediction_holds == "auto" and not clusters and evidently_objects(predicted)
    )
    if reference_holds == "auto" and is_numbered and could_be_objects(true):
        reference_holds = reference_holds if evidently_objects(true) else "objects"
    second, unannotated = _read_reference(true, reference_holds, unannotated, notes)
    outside = None if regions is None else _outside(regions, grid)
    scored = _scored(true, unannotated, ignore, outside, grid, notes)
    is_strokes = unannotated is not None and is_painted_in_strokes(true, unannotated)
    if is_strokes:
        notes.append(f"{true.name} holds strokes, not whole objects, so objects are not scored.")

    found = overlaps(predicted.codes, true.codes, None)
    has_ids = prediction_holds == "objects"
    if prediction_holds == "auto" and not clusters and unannotated != 0:
        has_ids = holds_objects(predicted, true, found)
        if has_ids:
            notes.append(_READ_AS_OBJECTS.format(predicted.name))
    if not has_ids:
        check_classes(predicted, clusters)
    first = Side(predicted, has_ids)
    if scored is not None:
        found = overlaps(predicted.codes, true.codes, scored)
    counts = np.zeros((len(first.values), len(second.values)), np.int64)
    cells = first.index_of_code[found.first], second.index_of_code[found.second]
    np.add.at(counts, cells, found.pixels)
    table = pd.DataFrame(counts, first.values, second.values)
    table = table.loc[:, table.sum() > 0]

    clues = Clues(
        comparable=first.has_object_ids == second.has_object_ids
        and predicted.is_colour == true.is_colour,
        prediction_is_bool=predicted.is_bool or first.has_object_ids,
        background=background_of(second, unannotated) if background is None else background,
    )
    return Reading(grid, first, second, unannotated, is_strokes, scored, table, clues, notes)


def _read_reference(
    mask: Mask, holds: str, unannotated: int | str | None, notes: list[str]
) -> tuple[Side, int | None]:
    """What the reference's numbers are, and which of them means that nobody annotated a pixel."""
    has_ids, is_guess = holds == "objects", unannotated == "auto"
    if is_guess:
        unannotated = 0 if not has_ids and zero_is_unannotated(mask) else None
    assert not isinstance(unannotated, str)
    if holds == "auto" and unannotated != 0:
        has_ids = evidently_objects(mask)
        if has_ids:
            notes.append(_READ_AS_OBJECTS.format(mask.name))
        elif could_be_objects(mask):
            notes.append(
                f"{mask.name} has too few patches to tell objects from classes, and is read as "
                "classes. If it has one id per object, say so."
            )
    if not has_ids:
        check_classes(mask, may_be_clusters=False)
        if is_guess and unannotated is None and could_be_unannotated(mask):
            notes.append(f"{mask.name} has 0 as its background. If 0 is not annotated, say so.")
    return Side(mask, has_ids), unannotated


def _outside(regions: Any, grid: Grid) -> np.ndarray | None:
    from ..measurement.regions import as_regions

    blank = Image(np.broadcast_to(False, grid.shape), grid.axes)
    inside = as_regions(regions, blank).selection(blank)
    return None if inside.all() else grid.stacked(~inside)


def _scored(
    reference: Mask,
    unannotated: int | None,
    ignore: Any,
    outside: np.ndarray | None,
    grid: Grid,
    notes: list[str],
) -> np.ndarray | None:
    left_out = {} if outside is None else {"lie outside the regions": outside}
    if reference.missing is not None:
        left_out["have no value in the reference"] = reference.missing
    if unannotated is not None and unannotated in reference.values.tolist():
        why = f"are {unannotated} in the reference, which is taken as not annotated"
        left_out[why] = looked_up(reference.values == unannotated, reference.codes)
    if ignore is not None:
        ignore = np.asarray(ignore)
        if ignore.shape != grid.shape:
            raise InputError(
                f"The pixels to leave out have shape {ignore.shape}, but the masks have shape "
                f"{grid.shape}. Choose strokes that were painted on the same image."
            )
        left_out["were painted or marked to be ignored"] = grid.stacked(ignore != 0)
    if not left_out:
        return None
    for why, pixels in left_out.items():
        notes.append(
            f"Left out: {np.count_nonzero(pixels):,} pixels ({pixels.mean():.1%}) that {why}."
        )
    scored: np.ndarray = ~np.logical_or.reduce(list(left_out.values()))
    if not scored.any():
        raise InputError("Every pixel is unannotated or left out, so there is nothing to score.")
    return scored
