"""Pictures of an evaluation: where the masks agree, and their outlines."""

import numpy as np

from ..images.array import ImageArray
from ..measurement.boundaries import outline
from ..measurement.counting import looked_up
from .result import Evaluation

AGREED, MISSED, EXTRA, WRONG_CLASS = 1, 2, 3, 4
NAMES = {AGREED: "Agreed", MISSED: "Missed", EXTRA: "Extra", WRONG_CLASS: "Wrong class"}
# From Okabe and Ito's palette, which stays distinct under every common colour blindness.
COLOURS = {AGREED: "#0072b2", MISSED: "#f0e442", EXTRA: "#d55e00", WRONG_CLASS: "#cc79a7"}

BOTH, REFERENCE, PREDICTION = AGREED, MISSED, EXTRA  # an outline has the colour of its error
OUTLINE_NAMES = {BOTH: "Both", REFERENCE: "Reference", PREDICTION: "Prediction"}


def overlay(result: Evaluation, class_id: int | None = None) -> ImageArray:
    """Labels from `NAMES`, for one class or for all but the background; 0 elsewhere."""
    predicted, true = result.class_stacks()
    in_prediction, in_reference = _shown(result, class_id, predicted, true)
    labels = np.zeros(true.shape, np.uint8)
    labels[in_reference] = MISSED
    labels[in_prediction] = EXTRA
    labels[in_reference & in_prediction] = WRONG_CLASS
    labels[in_reference & (predicted == true)] = AGREED
    if result.reading.scored is not None:
        labels *= result.reading.scored
    return result.grid.unstacked(labels)


def outlines(result: Evaluation, class_id: int | None = None) -> ImageArray:
    """Labels from `OUTLINE_NAMES` along the objects of both masks, drawn plane by plane."""
    shown = _shown(result, class_id, *result.class_stacks())
    predicted, true = (
        outline((objects * inside).reshape(-1, *inside.shape[-2:])).reshape(inside.shape)
        for objects, inside in zip(result.object_stacks(), shown, strict=True)
    )
    labels = np.zeros(true.shape, np.uint8)
    labels[true], labels[predicted], labels[true & predicted] = REFERENCE, PREDICTION, BOTH
    return result.grid.unstacked(labels)


def _shown(result: Evaluation, class_id: int | None, *stacks: np.ndarray) -> list[np.ndarray]:
    classes = result.classes
    wanted = ~classes["background"] if class_id is None else classes.index == class_id
    return [looked_up(np.append(wanted, False), stack) for stack in stacks]
