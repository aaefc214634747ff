"""Scoring a mask against a reference."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..defaults import ALL_MEASURES, BOUNDARY_TOLERANCE, MATCH_IOU, MEASURES
from ..errors import InputError
from ..measurement.shapes import intensity_planes
from .pairing import Pairing, pair
from .reading import read_masks
from .result import Evaluation


def evaluate(
    prediction: Any,
    reference: Any,
    *,
    measures: str | Iterable[str] = MEASURES,
    image: Any = None,
    pairing: str | Mapping[int, int | None] | Pairing = "auto",
    background: int | None = None,
    prediction_holds: str = "auto",
    reference_holds: str = "auto",
    unannotated: int | str | None = "auto",
    ignore: Any = None,
    regions: Any = None,
    match_iou: float = MATCH_IOU,
    tolerance: float = BOUNDARY_TOLERANCE,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    names: tuple[str, str] = ("The prediction", "the reference"),
) -> Evaluation:
    """Score `prediction` against `reference`, class by class and object by object.

    Parameters
    ----------
    measures
        Any of area, count, perimeter, form_factor, eccentricity, mean_intensity and boundary, or
        "all". Area, IoU, Dice, precision and recall are always given.
    image
        The picture whose mean intensity is measured, averaged over its channels.
    pairing
        "auto"; "numbers" to pair equal numbers; "clusters" if the predicted numbers are arbitrary;
        or {predicted value: reference class or None}, which overrides "auto" for those values.
    background
        The reference class that holds no objects and is left out of means. By default 0, or else 1;
        or the white ground of a mask that shows black shapes.
    prediction_holds, reference_holds
        "classes", "objects" (one id each) or "auto".
    unannotated
        The reference value of pixels that nobody annotated; None if there is none. "auto" takes
        0 only if the reference is plainly brush strokes, or ends along ruled lines.
    ignore
        Pixels where this array is not 0 are left out, such as the strokes that trained the model.
    regions
        Only pixels in these are scored: a mask that is 0 outside, or polygons by name.
    match_iou
        The least IoU at which two objects match.
    tolerance
        How far apart, in pixels, outlines may lie and still agree in the boundary F-score.
    axes, spacing, unit
        As for images. Masks with three unnamed axes are volumes.
    names
        What messages call the two masks.
    """
    chosen = _checked_measures(measures, image is not None)
    if not 0 < match_iou <= 1 or not tolerance >= 0:
        raise InputError("The matching IoU must be above 0 and at most 1, and the tolerance >= 0.")
    reading = read_masks(
        prediction,
        reference,
        names=names,
        prediction_holds=prediction_holds,
        reference_holds=reference_holds,
        unannotated=unannotated,
        ignore=ignore,
        regions=regions,
        background=background,
        clusters=pairing == "clusters",
        axes=axes,
        spacing=spacing,
        unit=unit,
    )
    if not isinstance(pairing, Pairing):
        pairing = pair(reading.table, pairing, reading.clues)
    planes = intensity_planes(image, reading.grid) if "mean_intensity" in chosen else []
    return Evaluation(reading, pairing, chosen, planes, match_iou, tolerance)


def _checked_measures(measures: str | Iterable[str], has_image: bool) -> tuple[str, ...]:
    asked = {measures} if isinstance(measures, str) else set(measures)
    if unknown := asked - {*ALL_MEASURES, "all"}:
        raise InputError(
            f"The measure '{min(unknown)}' is unknown. Use {', '.join(ALL_MEASURES)} or all."
        )
    if "mean_intensity" in asked and not has_image:
        raise InputError("Mean intensity is measured in an image. Choose the image as well.")
    if "all" in asked:
        asked = set(ALL_MEASURES) - (set() if has_image else {"mean_intensity"})
    return tuple(name for name in ALL_MEASURES if name in asked or name == "area")
