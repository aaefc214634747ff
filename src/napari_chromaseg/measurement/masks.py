"""Reading whatever is called a mask (bool, float, colour, soft-edged) as whole-number values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from skimage.measure import label

from ..defaults import MAX_CLASSES
from ..errors import InputError
from ..images.axes import CHANNEL
from ..images.image import Image
from .counting import encoded, looked_up, overlaps, tally
from .grid import Grid

_SOLID_SHARE = 0.3  # of a value's pixels start a uniform 2 x 2 block; at a soft edge almost none do


@dataclass(frozen=True, eq=False)
class Mask:
    """A stack of `codes`, which are indices into the sorted `values`."""

    name: str
    values: np.ndarray
    counts: np.ndarray
    codes: np.ndarray
    missing: np.ndarray | None = None  # where the mask held NaN
    is_bool: bool = False
    is_colour: bool = False  # the values are 0xRRGGBB
    notes: list[str] = field(default_factory=list)

    def name_of(self, value: int) -> str:
        return f"#{value:06x}" if self.is_colour else str(value)

    @cached_property
    def pieces(self) -> np.ndarray:
        """For each value, how many connected pieces it has in a frame that holds it, on average."""
        pieces, frames = np.zeros((2, len(self.values)))
        for frame in self.codes:
            in_frame = np.bincount(pieces_of(frame)[0], minlength=len(self.values))
            pieces += in_frame
            frames += in_frame > 0
        return pieces / frames


def pieces_of(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The code and the size of every connected piece of one frame."""
    found = overlaps(codes, label(codes, background=-1), None)
    return found.first, found.pixels


def read_mask(image: Image, grid: Grid, name: str) -> Mask:
    data = np.asarray(image.data)
    channel = next((i for i, axis in enumerate(image.axes) if axis in CHANNEL), None)
    planes = [data] if channel is None else list(np.moveaxis(data, channel, 0))
    planes = [grid.stacked(plane) for plane in planes]
    notes: list[str] = []
    pixels, is_colour = _one_plane(planes, image.has_alpha, name)
    missing = None
    if pixels.dtype.kind == "f":
        pixels, missing = _whole_numbers(pixels, name, notes)
    is_bool = pixels.dtype == bool
    values, counts, codes = encoded(pixels.astype(np.uint8) if is_bool else pixels)
    mask = Mask(name, values, counts, codes, missing, is_bool, is_colour, notes)
    return _with_hard_edges(mask)


def _one_plane(planes: list[np.ndarray], has_alpha: bool, name: str) -> tuple[np.ndarray, bool]:
    if has_alpha:
        *planes, alpha = planes
        if not (shown := alpha > 0).all():
            if not any(plane[shown].any() for plane in planes):  # black on a clear sheet
                return alpha, False
            planes = [plane * shown for plane in planes]
    if all(np.array_equal(planes[0], plane, equal_nan=True) for plane in planes[1:]):
        return planes[0], False
    if len(planes) != 3:
        raise InputError(
            f"{name} has {len(planes)} channels. A mask has one, or is an RGB picture."
        )
    top = max(np.nanmax(plane) for plane in planes)
    scale = 255 if top <= 1 else 1 if top <= 255 else 255 / 65535
    packed: np.ndarray = np.zeros(planes[0].shape, np.uint32)
    for plane in planes:
        level = plane if scale == 1 else np.rint(np.nan_to_num(plane * float(scale)))
        packed = packed << 8 | level.astype(np.uint8)
    return packed, True


def _whole_numbers(
    pixels: np.ndarray, name: str, notes: list[str]
) -> tuple[np.ndarray, np.ndarray | None]:
    finite = np.isfinite(pixels)
    missing = None if finite.all() else ~finite
    if missing is not None:
        pixels = np.where(finite, pixels, 0)
    if (pixels == np.rint(pixels)).all():
        return pixels.astype(np.int64), missing
    top = float(pixels.max())
    full = 1.0 if top <= 1 else top
    if len(np.unique(pixels)) <= MAX_CLASSES and pixels.min() >= 0:
        notes.append(f"{name} holds fractions, which are read as grey levels from 0 to 255.")
        return np.rint(pixels * (255 / full)).astype(np.uint8), missing
    if np.mean((pixels > 0.2 * full) & (pixels < 0.8 * full)) > 0.3:
        raise not_a_mask(name)
    notes.append(f"{name} holds fractions. Pixels above {full / 2:g} count as object.")
    return pixels > full / 2, missing


def not_a_mask(name: str) -> InputError:
    return InputError(
        f"{name} looks like a picture, not a mask: it has many values, scattered over the image. "
        "Choose a mask with one value per class or per object."
    )


def _with_hard_edges(mask: Mask) -> Mask:
    """Give the in-between values of anti-aliasing or JPEG to the nearest real value."""
    values, counts = mask.values, mask.counts
    is_full_scale = values[0] >= 0 and int(values[-1]) in (255, 65535)
    # `read_labels` gives colours as 0xRRGGBB too.
    has_colours = mask.is_colour or (values.dtype == np.uint32 and 65535 < values[-1] <= 0xFFFFFF)
    if len(values) < 3 or not (has_colours or is_full_scale):
        return mask
    corner, rest = mask.codes[..., :-1, :-1], mask.codes[..., 1:, 1:]
    uniform = (corner == rest) & (corner == mask.codes[..., 1:, :-1])
    uniform &= corner == mask.codes[..., :-1, 1:]
    real = tally(corner[uniform], len(values)) >= _SOLID_SHARE * counts
    if real.all():
        return mask
    commonest_soft = counts[~real].max()
    real &= counts > commonest_soft
    if not has_colours:
        real[-1] |= counts[-1] >= commonest_soft  # white objects may be thin lines
    soft = counts[~real].sum()
    if (
        not 2 <= real.sum() <= MAX_CLASSES
        or not (real.mean() < 0.5 if has_colours else real[0] and real[-1])
        or soft > counts.sum() / 2
        or ((~real).sum() < 3 and soft > 0.02 * counts[real].min())  # a thin class of its own
    ):
        return mask
    levels = values.astype(np.int64)[:, None]
    places = (levels >> np.array([16, 8, 0])) & 255 if has_colours else levels
    nearest = KDTree(places[real]).query(places)[1].astype(np.uint8)
    kept = ", ".join(map(mask.name_of, values[real].tolist()))
    note = (
        f"{mask.name} has soft edges: {soft:,} pixels with {(~real).sum():,} in-between values "
        f"were given to the nearest of {kept}."
    )
    return replace(
        mask,
        values=values[real],
        counts=np.bincount(nearest, counts).astype(np.int64),
        codes=looked_up(nearest, mask.codes),
        notes=[*mask.notes, note],
    )
