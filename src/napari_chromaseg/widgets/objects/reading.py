"""Reading the mask for a count, off the GUI thread."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...batch.regions import tiles_near
from ...errors import InputError
from ...images.image import Image
from ...learning.classifier import PixelClassifier
from ...measurement.plain import LARGE_MASK
from ...measurement.region_maps import OBJECT_MARGIN
from ...measurement.regions import Regions
from ...project.training import with_bit_depth
from ..layers.masks import class_names
from ..layers.outputs import INCOMPLETE, caveat, outputs_of
from ..layers.placement import pixels_of
from .subject import CountedMask


class MaskReader(NamedTuple):
    read: Callable[[], Image]
    checksum: Callable[[], int]  # another one means another mask


def mask_reader(subject: CountedMask, regions: Regions) -> MaskReader:
    assert subject.mask is not None
    if caveat(subject.mask) == INCOMPLETE and (reader := _from_model(subject, regions)):
        return reader
    read, data = subject.layout.read(subject.mask), pixels_of(subject.mask)
    return MaskReader(lambda: _steady(read()), lambda: _checksum(data))


def _from_model(subject: CountedMask, regions: Regions) -> MaskReader | None:
    """A large image is segmented only where it was in view. This does the tiles of the regions."""
    mask, project = subject.mask, subject.workspace.project
    source = None if mask is None else subject.workspace.image_under(mask)
    if mask is None or source is None or not class_names(mask):
        return None
    model, own = project.model, subject.workspace.find(source)
    roles = [role for role, output in outputs_of(source.layer).items() if output.is_shown_by(mask)]
    is_ours = any(isinstance(role, tuple) and project.settings.method in role for role in roles)
    if not (is_ours and own and project.is_model_current and isinstance(model, PixelClassifier)):
        return None
    if not regions:
        raise InputError(
            "Only a part of this large image is segmented. Draw a region to count in, or apply the "
            "model to the whole image."
        )
    image, strokes = with_bit_depth(source.image(), project.bit_depth), own.teaches and own.strokes

    def read() -> Image:
        plan = model.plan(image, strokes=strokes or None)
        labels = np.zeros(plan.shape, plan.dtype)
        for index, values in plan.stream(tiles_near(plan, regions, OBJECT_MARGIN)):
            labels[index] = own.edits.applied(values, index) if own.edits else values
        return replace(subject.grid, data=labels)

    return MaskReader(read, lambda: hash((id(model), id(own.edits))))


def _checksum(data: Any) -> int:
    """A lazy array is not read: it is known by its identity, and by the events of painting."""
    is_in_memory = isinstance(data, np.ndarray)
    return zlib.crc32(np.ascontiguousarray(data).data) if is_in_memory else id(data)


def _steady(mask: Image) -> Image:
    """A copy, where that is cheap, since painting changes the layer in place."""
    is_small = isinstance(mask.data, np.ndarray) and mask.data.size <= LARGE_MASK
    return replace(mask, data=mask.data.copy()) if is_small else mask
