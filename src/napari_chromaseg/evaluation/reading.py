"""Two masks made comparable: on one grid, with their numbers understood and overlaps counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..measurement.counting import Overlaps, looked_up, overlaps
from ..measurement.grid import Grid, on_one_grid
from ..measurement.masks import Mask, read_mask
from ..measurement.numbering import (
    Side,
    black_could_be_object,
    check_classes,
    holds_objects,
    is_painted_in_strokes,
    zero_is_unannotated,
)
from ..progress import report
from .pairing import Clues

KINDS = ("auto", "classes", "objects")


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

    found = overlaps(predicted.codes, true.codes, None)
    if unannotated == "auto":
        guess = reference_holds != "objects" and zero_is_unannotated(predicted, true, found)
        unannotated = 0 if guess else None
    assert not isinstance(unannotated, str)
    scored = _scored(true, unannotated, ignore, grid, notes)
    is_strokes = unannotated is not None and is_painted_in_strokes(true, unannotated)
    if is_strokes:
        notes.append(f"{true.name} holds strokes, not whole objects, so objects are not scored.")

    if clusters or unannotated == 0:  # neither clusters nor strokes are single objects
        prediction_holds = "classes" if prediction_holds == "auto" else prediction_holds
    if unannotated == 0 and reference_holds == "auto":
        reference_holds = "classes"
    swapped = Overlaps(found.second, found.first, found.pixels)
    first = _side(predicted, true, found, prediction_holds, clusters, notes)
    second = _side(true, predicted, swapped, reference_holds, False, notes)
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
        black_could_be_object=not second.has_object_ids and black_could_be_object(true),
    )
    return Reading(grid, first, second, unannotated, is_strokes, scored, table, clues, notes)


def _side(
    mask: Mask, other: Mask, found: Overlaps, holds: str, clusters: bool, notes: list[str]
) -> Side:
    has_ids = holds_objects(mask, other, found) if holds == "auto" else holds == "objects"
    if not has_ids:
        check_classes(mask, clusters)
    elif holds == "auto":
        notes.append(f"{mask.name} is read as one id per object, with all objects in one class.")
    return Side(mask, has_ids)


def _scored(
    reference: Mask, unannotated: int | None, ignore: Any, grid: Grid, notes: list[str]
) -> np.ndarray | None:
    left_out = {}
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
    scored = ~np.logical_or.reduce(list(left_out.values()))
    if not scored.any():
        raise InputError("Every pixel is unannotated or left out, so there is nothing to score.")
    return scored
