"""Pairing two lists of files by name."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from .folders import image_name

_ROLE = re.compile(
    r"[ _.-]+(labels?|masks?|strokes|annotations?|instances|objects|gt|truth|ref(erence)?"
    r"|pred(iction|icted)?|seg(mentation)?)$"
)


class Pairs(NamedTuple):
    partners: dict[Path, Path]  # from the first list to the second, in the first's order
    unpaired: dict[Path, str]  # of both lists, each with the reason


def paired_by_name(first: list[Path], second: list[Path]) -> Pairs:
    """a.png goes with a.png, else with a.tif, else with a_mask.tif. Rivals all stay unpaired."""
    partners: dict[Path, Path] = {}
    doubts: dict[Path, str] = {}
    sides = [first, second]
    for key in (_whole_name, _name_without_extension, _name_without_role):
        groups: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
        for side, paths in enumerate(sides):
            for path in paths:
                groups[key(path)][side].append(path)
        sides = [[], []]
        for ones, others in groups.values():
            if len(ones) == len(others) == 1:
                partners[ones[0]] = others[0]
            elif ones and others:
                rivals = " and ".join(map(str, ones if len(ones) > 1 else others))
                doubts |= dict.fromkeys(ones + others, f"the names of {rivals} fit equally well.")
            else:
                sides[0] += ones
                sides[1] += others
    lonely = dict.fromkeys(sides[0] + sides[1], "no file of this name goes with it.")
    return Pairs({path: partners[path] for path in first if path in partners}, doubts | lonely)


def _whole_name(path: Path) -> str:
    return _plain(path.name)


def _name_without_extension(path: Path) -> str:
    return _plain(image_name(path))


def _name_without_role(path: Path) -> str:
    """'a' for a_mask.tif, and for 'a.png - Labels.tif' as napari may name it."""
    return re.sub(r"\.(png|jpe?g|bmp|(ome\.)?tiff?)$", "", _ROLE.sub("", _plain(image_name(path))))


def _plain(name: str) -> str:
    return normalize("NFC", name).casefold()  # macOS stores é as two characters
