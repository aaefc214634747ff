"""A figure for a paper: one image at full resolution, with its mask, a scale bar and a legend."""

import math
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

from ..defaults import MAX_DISPLAYED_PLANE
from ..errors import InputError
from ..images.tiles import grid
from ..images.units import conversion
from ..measurement.scale import Scale
from ..progress import report
from ..storage.atomic import written_whole
from .drawing import outlined, tinted
from .methods import foreground
from .preview import Preview
from .regions import only_inside
from .results import Result

SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pdf")

_BAR_SHARE = 0.25  # of the width, at most
_TEXT_SHARE, _SMALLEST_TEXT = 1 / 36, 12
_LINE_SHARE = 1 / 700
_UNITS = ("m", "cm", "mm", "µm", "nm")
_DOTS_PER_INCH = 300


def export_figure(result: Result, path: Path, tint: bool = False) -> None:
    """Write the middle plane of the first frame. The legend and the bar lie below the image."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a figure is a .png, .tif, .jpg or .pdf file. Choose one.")
    if path.resolve() in (*result.image.files, result.mask_path.resolve()):
        raise InputError(f"{path}: this would overwrite the image or its mask.")
    image = result.open_image()
    if math.prod(image.extent[1:]) > MAX_DISPLAYED_PLANE:
        raise InputError(f"{result.name} is too large for a figure. Run it at a coarser level.")
    mask, regions = result.open_mask(image), result.regions(image)
    plane = Preview(image, image.label_axes, side=None)
    tiles = list(filter(plane.places, grid(image)))
    for number, tile in enumerate(tiles):
        report("Drawing", number, len(tiles))
        index = image.index(tile.frame, tile.box, image.label_axes)
        plane.add(*only_inside((index, np.asarray(mask[index])), image, image.label_axes, regions))
    classes = result.classes
    classes = classes.only(foreground(classes.names) or [1])
    if tint:
        picture = tinted(plane.picture(), plane.labels, classes.colours)
    else:
        width = max(round(max(plane.labels.shape) * _LINE_SHARE), 1)
        picture = outlined(plane.picture(), plane.labels, classes.colours, width)
    legend = [(name, classes.colour(label)) for label, name in classes.names.items()]
    figure = _with_key(Picture.fromarray(picture), legend, Scale.of(image))
    with written_whole(path) as draft:
        figure.save(draft, dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))


def scale_bar(width: int, scale: Scale) -> tuple[int, str]:
    """The pixels and the text of a bar whose length is 1, 2 or 5 times a power of ten."""
    longest = width * _BAR_SHARE * scale.size[-1]
    units = [u for u in _UNITS if longest * conversion(scale.unit, u) >= 1]
    unit = units[0] if units and scale.unit in _UNITS else scale.unit
    factor = conversion(scale.unit, unit)
    power = 10 ** math.floor(math.log10(longest * factor))
    length = max(step * power for step in (1, 2, 5) if step * power <= longest * factor * 1.001)
    return max(
        round(length / factor / scale.size[-1]), 1
    ), f"{length:g} {unit or scale.length_unit}"


def _with_key(picture: Picture.Image, legend: list[tuple[str, str]], scale: Scale) -> Picture.Image:
    from matplotlib.font_manager import findfont

    size = max(round(picture.width * _TEXT_SHARE), _SMALLEST_TEXT)
    font, gap = ImageFont.truetype(findfont("DejaVu Sans"), size), size // 2
    bar, bar_text = scale_bar(picture.width, scale)
    bar_room = max(bar, round(font.getlength(bar_text))) + 2 * gap
    widths = [round(font.getlength(name)) + size + 3 * gap for name, _ in legend]
    width = max(picture.width, max(widths) + bar_room)
    places, x, line = [], gap, 0
    for entry in widths:
        if x > gap and x + entry > width - bar_room:
            x, line = gap, line + 1
        places.append((x, picture.height + gap + line * (size + gap)))
        x += entry
    height = picture.height + max((line + 1) * (size + gap), 2 * size) + gap
    figure = Picture.new("RGB", (width, height), "white")
    figure.paste(picture)
    draw = ImageDraw.Draw(figure)
    for (x, y), (name, colour) in zip(places, legend, strict=True):
        draw.rectangle((x, y, x + size, y + size), colour, "black")
        draw.text((x + size + gap, y + size // 2), " ".join(name.split()), "black", font, "lm")
    middle, top = width - bar_room // 2, picture.height + gap
    left = middle - bar // 2
    draw.rectangle((left, top, left + bar - 1, top + size // 4), "black")
    draw.text((middle, top + gap), bar_text, "black", font, "mt")
    return figure
