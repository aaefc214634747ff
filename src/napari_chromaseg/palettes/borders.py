"""Borders between colours: the published RBF rule, and a default that tunes itself."""

from collections.abc import Sequence
from typing import Any

from ..defaults import BORDER_ACTIVITY_THRESHOLD, BORDER_ALPHA, BORDER_P, SEED
from ..errors import InputError
from ..images.axes import SPACE
from ..images.image import Image, as_image
from ..images.tiles import Operation, TiledResult
from .larfsom import Larfsom, RoughLarfsom
from .mapping import Palette
from .palette import PaletteModel
from .published_borders import published_rule
from .settings import positive_number
from .tuned_borders import tuned_rule


def rbf_borders(
    image: Any,
    palette: PaletteModel | None = None,
    *,
    alpha: float | None = None,
    p: float | None = None,
    directions: str | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[int] | None = None,
    seed: int = SEED,
) -> Any:
    """True on the borders between colours. Lazy if `image` is a dask array.

    `palette` is a fitted `Larfsom` or `KMeans`; without one, a `Larfsom` is fitted to `image`.
    By default the rule tunes itself, and gives lines (in a volume, surfaces) one pixel thick.
    `alpha` or `p`, each above 0 and at most 1, selects the rule of Araújo and Costa as published.
    `directions`, such as "X" or "YX", limits the axes along which colours are compared.
    `axes`, `spacing`, `channels` and `seed` are as for `Larfsom` and its `fit`.
    """
    return plan_borders(
        image,
        palette,
        alpha=alpha,
        p=p,
        directions=directions,
        axes=axes,
        spacing=spacing,
        channels=channels,
        seed=seed,
    ).result()


def plan_borders(
    image: Any,
    palette: PaletteModel | None = None,
    *,
    alpha: float | None = None,
    p: float | None = None,
    directions: str | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[int] | None = None,
    seed: int = SEED,
) -> TiledResult:
    """`rbf_borders`, uncomputed."""
    is_tuned = alpha is None and p is None
    checked, colours = border_palette(image, palette, axes, spacing, channels, seed, is_tuned)
    return TiledResult(checked, border_rule(checked, colours, alpha, p, directions))


def border_rule(
    image: Image, palette: Palette, alpha: float | None, p: float | None, directions: str | None
) -> Operation:
    """The published rule if `alpha` or `p` is given, and otherwise the one that tunes itself."""
    compared = compared_axes(directions, image)
    if alpha is None and p is None:
        return tuned_rule(image, palette, compared).operation
    alpha = positive_number(BORDER_ALPHA if alpha is None else alpha, "alpha", 1)
    p = positive_number(BORDER_P if p is None else p, "p", 1)
    return published_rule(palette, alpha, p, compared)


def border_palette(
    image: Any,
    palette: PaletteModel | None,
    axes: str | None,
    spacing: Sequence[float] | None,
    channels: Sequence[int] | None,
    seed: int,
    is_tuned: bool,
) -> tuple[Image, Palette]:
    """The checked image and its colours: those of `palette`, or else its own."""
    if palette is None:
        image = as_image(image, axes, spacing, channels)
        # In a volume the objects are often too rare for a small sample.
        palette = (RoughLarfsom if is_tuned and not image.is_volume else Larfsom)(
            BORDER_ACTIVITY_THRESHOLD, seed
        ).fit(image)
    elif not isinstance(palette, PaletteModel):
        raise InputError(
            f"The palette must be a fitted Larfsom or KMeans, not {type(palette).__name__}."
        )
    elif channels is not None:
        raise InputError("A palette has its own channels. Choose them when you fit it.")
    return palette.matched(image, axes, spacing)


def compared_axes(directions: str | None, image: Image) -> tuple[int, ...]:
    """The chosen directions as positions in Z, Y, X."""
    possible = SPACE if image.is_volume else SPACE[1:]
    chosen = possible if directions is None else str(directions).upper()
    if not chosen or not set(chosen) <= set(possible):
        raise InputError(
            f"The directions {directions!r} do not fit this image (axes {image.axes}). "
            f"Give one or more of the letters {', '.join(possible)}."
        )
    return tuple(axis for axis, letter in enumerate(SPACE) if letter in chosen)
