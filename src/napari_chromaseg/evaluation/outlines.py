"""Drawn outlines as a reference."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..errors import InputError
from ..images.axes import Shape
from ..measurement.outlines import UNCLASSIFIED, Outline, outlines_to_labels

_BACKGROUND = 1
_UNRELATED = 101  # a number that is not taken for a predicted class's, so that overlap pairs them


class DrawnReference(NamedTuple):
    labels: np.ndarray
    class_names: dict[int, str]
    keywords: dict[str, Any]  # for `evaluate`: outlines leave nothing to guess


def kind_of(outline: Outline) -> str:
    return outline.kind or UNCLASSIFIED


def numbered_kinds(
    outlines: Iterable[Outline], class_names: Mapping[int, str], first_free: int
) -> dict[str, int]:
    """A class id for each kind: that of its name in `class_names`, or 1 for the background."""
    known = {} if _BACKGROUND in class_names else {"background": _BACKGROUND}
    known |= {name.casefold(): number for number, name in class_names.items()}
    free = (number for number in count(first_free) if number not in known.values())
    for kind in (kinds := sorted(set(map(kind_of, outlines)))):
        if kind.casefold() not in known:
            known[kind.casefold()] = next(free)
    return {kind: known[kind.casefold()] for kind in kinds}


def drawn_reference(
    outlines: Sequence[Outline],
    shape: Shape,
    axes: str | None,
    class_names: Mapping[int, str],
    series: Iterable[Outline] = (),
) -> DrawnReference:
    """Outlines of one kind, here and in the rest of the `series`, are objects. Several are classes.

    All else is background, unless the background was drawn too: then it is not annotated.
    """
    numbers = numbered_kinds([*outlines, *series], class_names, _UNRELATED)
    names: dict[int, str] = {}
    if len(numbers) <= 1:
        parts = [
            replace(o, geometry=part) for o in outlines for part in shapely.get_parts(o.geometry)
        ]
        labels, holds = outlines_to_labels(parts, shape, axes=axes), "objects"
    else:
        values = [numbers[kind_of(outline)] for outline in outlines]
        labels, holds = outlines_to_labels(outlines, shape, values, axes), "classes"
        names = {number: kind for kind, number in numbers.items()}
    if outlines and not labels.any():
        raise InputError(
            f"None of the reference's outlines lies on a mask of shape {shape}. Were they drawn "
            "on another image, or at another size?"
        )
    unannotated = 0 if _BACKGROUND in names else None
    return DrawnReference(labels, names, {"reference_holds": holds, "unannotated": unannotated})
