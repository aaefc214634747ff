"""Pairing images, masks and labels by name."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ..errors import InputError
from ..storage.faults import reading
from .finding import find_images
from .folders import is_folder
from .outlines import OUTLINE_SUFFIXES
from .references import ImageRef

_LABEL_ROLES = (
    r"(cp[ _.-])?masks?|labels?|strokes|annotations?|instances|objects|gt|truth|ref(erence)?"
    r"|pred(iction|icted)?|(simple[ _.-])?seg(mentation)?|roiset|rois?"
)
_LABELS = re.compile(rf"(?<=.)[ _.-]+({_LABEL_ROLES})$")
_LABELS_FOLDER = re.compile(_LABEL_ROLES)
_IMAGES_FOLDER = re.compile("images?|imgs?|photos|raw")
_IMAGE = re.compile(r"(?<=.)[ _.-]+(img|image|raw)$")


class Pairs(NamedTuple):
    partners: dict[ImageRef, ImageRef]  # from the first list to the second, in the first's order
    unpaired: dict[ImageRef, str]  # of both lists, each with the reason


def paired_by_name(first: list[ImageRef], second: list[ImageRef]) -> Pairs:
    """a.png goes with a.png, else with a.tif, else with a_mask.tif. Rivals all stay unpaired.

    Files in subfolders pair only within subfolders of the same name, if the other list has such.
    """
    partners: dict[ImageRef, ImageRef] = {}
    doubts: dict[ImageRef, str] = {}
    sides = [first, second]
    shared = {_place(ref) for ref in first} & {_place(ref) for ref in second}
    for key in (_whole_name, _name_without_extension, _name_without_role):
        groups: dict[tuple[str, str], list[list[ImageRef]]] = defaultdict(lambda: [[], []])
        for side, refs in enumerate(sides):
            for ref in refs:
                groups[_place(ref) if shared else "", key(ref)][side].append(ref)
        sides = [[], []]
        for ones, others in groups.values():
            if len(ones) == len(others) == 1:
                partners[ones[0]] = others[0]
            elif ones and others:
                rivals = " and ".join(r.relative_name for r in (ones if ones[1:] else others))
                doubts |= dict.fromkeys(ones + others, f"the names of {rivals} fit equally well.")
            else:
                sides[0] += ones
                sides[1] += others
    lonely = dict.fromkeys(sides[0] + sides[1], "no file of this name goes with it.")
    return Pairs({ref: partners[ref] for ref in first if ref in partners}, doubts | lonely)


def label_files(paths: list[Path]) -> list[ImageRef]:
    """The masks and the files of outlines that are named, or in the named folders."""
    found: dict[ImageRef, None] = {}
    for path in paths:
        with reading(path):
            files = path.resolve().rglob("*") if is_folder(path) else ()
        # Any program may leave a .json file, so in folders only .geojson counts.
        drawn = [
            f
            for f in sorted(files)
            if f.suffix.lower() in {*OUTLINE_SUFFIXES} - {".json"} and not f.name.startswith(".")
        ]
        try:
            found |= dict.fromkeys(find_images(path).images)
        except InputError:
            if not drawn:
                raise
        for file in drawn:
            folder = "/".join(file.parent.relative_to(path.resolve()).parts)
            found[replace(ImageRef.of(file), folder=folder)] = None
    return list(found)


def is_drawn(ref: ImageRef) -> bool:
    """Whether it holds outlines, not pixels."""
    return ref.path.suffix.lower() in OUTLINE_SUFFIXES


def is_named_as_labels(ref: ImageRef) -> bool:
    """Whether its name ends in a word such as _mask, or its folder has such a name."""
    in_folder = any(map(_LABELS_FOLDER.fullmatch, _plain(ref.folder).split("/")))
    return in_folder or bool(_LABELS.search(_plain(ref.stem)))


def without_role(name: str) -> str:
    """'a' for a_mask and a_img, and for 'a.png - Labels' as napari may name it."""
    bare = re.sub(r"\.(png|jpe?g|bmp|(ome\.)?tiff?)$", "", _LABELS.sub("", _plain(name)))
    return _IMAGE.sub("", bare)


def _place(ref: ImageRef) -> str:
    """Its subfolders, but for those that only say what it is."""
    parts = _plain(ref.folder).split("/")
    return "/".join(
        p for p in parts if not (_LABELS_FOLDER.fullmatch(p) or _IMAGES_FOLDER.fullmatch(p))
    )


def _whole_name(ref: ImageRef) -> str:
    return _plain(ref.name)


def _name_without_extension(ref: ImageRef) -> str:
    return _plain(ref.stem)


def _name_without_role(ref: ImageRef) -> str:
    return without_role(ref.stem)


def _plain(name: str) -> str:
    return normalize("NFC", name).casefold()  # macOS stores é as two characters
