"""Patterns of file names that join a file per channel, plane or time into one image.

In '*_w{C=1,2}.tif', `*` is what tells the images apart, and `{C=1,2}` the channel, with the values
that are wanted, in order. `{C}`, `{Z}` and `{T}` take all the values that there are. `{}` is text
to ignore. A '/' makes the pattern reach into the names of folders.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .folders import image_name, natural_order, shared_start
from .wording import some_of

Stacking = tuple[tuple[str, tuple[str, ...]], ...]  # each axis, with a name for each step along it

_AXES = "TZC"
_AXIS_NAMES = {"T": "time", "Z": "plane", "C": "channel"}
_FIELD = re.compile(r"(\*|\{[^{}]*\})")
_AXIS_FIELD = re.compile(r"\{([TZC])(?:=([^,]+(?:,[^,]+)*))?\}", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+|\d+|.")
# MetaXpress ends each name with an id of its own.
_UNIQUE_ID = re.compile(r"[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}(?=\.)", re.IGNORECASE)
_AXIS_LABEL = re.compile(r"(?i)((?<![a-z])(w|c|ch|channel|z|t|d|p|plane|time|frame))?[ _.-]*$")
_NOT_WITHIN_A_NUMBER = r"(?!(?<=\d)\d)"
_SEPARATORS = " _.-/"
_MOST_NAMED = 5


class FileSet(NamedTuple):
    """The files of one image. `problem` says why it is incomplete."""

    folder: Path
    title: str
    files: tuple[Path, ...]
    stacking: Stacking
    problem: str | None


class FilePattern:
    def __init__(self, text: str) -> None:
        self._text = text.replace("\\", "/")
        self._parts = _FIELD.split(self._text)  # text and fields in turn
        self._depth = self._text.count("/")
        fields = [_AXIS_FIELD.fullmatch(part) for part in self._parts[1::2] if len(part) > 2]
        self._wanted = {m[1].upper(): m[2].split(",") if m[2] else [] for m in fields if m}
        if (
            not fields
            or len(self._wanted) < len(fields)
            or {"{", "}"} & {*"".join(self._parts[::2])}
        ):
            raise InputError(
                f"'{text}' is not a pattern of file names. Put {{C}}, {{Z}} or {{T}}, each at most "
                "once, where the names give the channel, plane or time, and * for the rest, as in "
                "'*_w{C}.tif'."
            )
        self._axes = [axis for axis in _AXES if axis in self._wanted]
        self._regex = re.compile(_as_regex(self._parts), re.IGNORECASE)
        any_value = [_AXIS_FIELD.sub(r"{\1}", part) for part in self._parts]
        self._relaxed = re.compile(_as_regex(any_value), re.IGNORECASE)

    def sets(self, files: Iterable[Path]) -> tuple[list[FileSet], list[Path], list[Path]]:
        """The images, the files that only have an unwanted value, and those that do not fit."""
        groups: dict[tuple[Path, tuple[str, ...]], list[tuple[tuple[str, ...], Path]]] = {}
        titles = {}
        unwanted: list[Path] = []
        unmatched: list[Path] = []
        for file in files:
            tail = _UNIQUE_ID.sub("", "/".join(file.parts[-1 - self._depth :]))
            if match := self._regex.fullmatch(tail):
                texts = zip(self._parts[1::2], match.groups(), strict=True)
                key = file.parents[self._depth], tuple(text for f, text in texts if f == "*")
                place = tuple(self._spelt(axis, match[axis]) for axis in self._axes)
                groups.setdefault(key, []).append((place, file))
                titles[key] = self._title(key[1]) or key[0].name
            else:
                (unwanted if self._relaxed.fullmatch(tail) else unmatched).append(file)
        seen: dict[Path, set[tuple[str, ...]]] = defaultdict(set)
        for (folder, _), members in groups.items():
            seen[folder].update(place for place, _ in members)
        values = {folder: self._values(places) for folder, places in seen.items()}
        sets = [self._set(key[0], titles[key], groups[key], values[key[0]]) for key in groups]
        return sets, unwanted, unmatched

    def _spelt(self, axis: str, value: str) -> str:
        return next((v for v in self._wanted[axis] if v.casefold() == value.casefold()), value)

    def _values(self, places: Iterable[tuple[str, ...]]) -> list[list[str]]:
        return [
            self._wanted[axis] or sorted(set(found), key=natural_order)
            for axis, found in zip(self._axes, zip(*places, strict=True), strict=True)
        ]

    def _set(
        self,
        folder: Path,
        title: str,
        members: list[tuple[tuple[str, ...], Path]],
        in_folder: list[list[str]],
    ) -> FileSet:
        by_place = dict(members)
        steps = [
            values if axis == "C" or self._wanted[axis] else _unbroken(own, values)
            for axis, own, values in zip(self._axes, self._values(by_place), in_folder, strict=True)
        ]
        missing = [place for place in product(*steps) if place not in by_place]
        rivals = [(file, by_place[place]) for place, file in members if by_place[place] != file]
        problem = None
        if missing:
            named = some_of(map(self._described, missing), _MOST_NAMED)
            problem = f"its set of files is incomplete: there is none for {named}."
        elif rivals:
            one, other = rivals[0]
            problem = f"{one.name} and {other.name} fit the same place in '{self._text}'."
        files = tuple(by_place[place] for place in product(*steps) if place in by_place)
        stacking = tuple(zip(self._axes, map(tuple, steps), strict=True))
        return FileSet(folder, title, files, stacking, problem)

    def _described(self, place: tuple[str, ...]) -> str:
        return " ".join(f"{_AXIS_NAMES[a]} {v}" for a, v in zip(self._axes, place, strict=True))

    def _title(self, free_texts: Sequence[str]) -> str:
        texts = iter(free_texts)
        name = "".join(next(texts) if part == "*" else part for part in self._parts)
        return _without_fields(name)


def pattern_of(files: Sequence[Path], axis: str = "C") -> str | None:
    """The pattern that joins `files`, in this order, and likewise the files of other images."""
    split = _split_at_difference(files)
    if split is None:
        return None
    head, values, tail = split
    field = f"{{C={','.join(values)}}}" if axis == "C" else f"{{{axis}}}"
    # What stands right beside the field stays, and the rest is free to name the image.
    label = re.search(r"[ _.-]*[^\W\d_]*[ _.-]*$" if values[0][0].isdigit() else r"[ _.-]*$", head)
    start = label.start() if label and _AXIS_LABEL.fullmatch(label[0].lstrip(_SEPARATORS)) else None
    start = len(head.rstrip(_SEPARATORS)) if start is None else start
    ending = re.search(r"(\.ome)?\.[^./]+$", tail)
    end = ending.start() if ending else len(tail)
    between = re.sub(r"(?<=[ _./-]).+|^[^ _./-].*", "*", tail[:end], count=1)
    pattern = ("*" if start else "") + head[start:] + field + between + tail[end:]
    try:
        sets, _, _ = FilePattern(pattern).sets(files)
    except InputError:
        return None
    return pattern if [(s.files, s.problem) for s in sets] == [(tuple(files), None)] else None


def shared_and_own_names(files: Sequence[Path]) -> tuple[str, tuple[str, ...]]:
    """'B02_s1' and ('1', '2'), for B02_s1_w1.tif and B02_s1_w2.tif."""
    split = _split_at_difference(files)
    if split is None:
        return image_name(files[0]), tuple(map(image_name, files))
    head, values, tail = split
    return _without_fields(f"{head}{{C}}{tail}") or files[0].parent.name, tuple(values)


def _split_at_difference(files: Sequence[Path]) -> tuple[str, list[str], str] | None:
    """The words that all names start with, those in which they differ, and those they end with."""
    shared = len(shared_start([file.parent.parts for file in files]))
    names = [_UNIQUE_ID.sub("", "/".join(file.parts[shared:])) for file in files]
    words = [_WORD.findall(name) for name in names]
    head = shared_start(words)
    tail = shared_start([own[len(head) :][::-1] for own in words])[::-1]
    values = ["".join(own[len(head) : len(own) - len(tail)]) for own in words]
    if not all(values) or len(set(values)) < len(files) or set("".join(values)) & set(",/{}*"):
        return None
    return "".join(head), values, "".join(tail)


def _without_fields(name: str) -> str:
    """A file's name without its extension, its fields and their labels, such as '_w'."""
    *pieces, last = re.split(r"\{[^{}]*\}", re.sub(r"(?i)(\.ome)?\.\w+$", "", name))
    pieces = [*(_AXIS_LABEL.sub("", piece, count=1) for piece in pieces), last]
    kept = (piece.strip(_SEPARATORS).replace("/", "_") for piece in pieces)
    return "_".join(filter(None, kept))


def _as_regex(parts: list[str]) -> str:
    """Fields and text meet between numbers. Only ignored text may follow a digit at once."""
    kept = [part for part in parts if part]
    return "".join(
        (_NOT_WITHIN_A_NUMBER if "{" in before + part and part != "{}" else "")
        + _part_as_regex(part)
        for before, part in zip(["", *kept], kept, strict=False)
    )


def _part_as_regex(part: str) -> str:
    if part == "*":
        return "([^/]*)"
    if part == "{}":
        return "([^/]*?)"
    field = _AXIS_FIELD.fullmatch(part)
    if field is None:
        return re.escape(part)
    axis = field[1].upper()
    if field[2]:
        values = "|".join(map(re.escape, sorted(field[2].split(","), key=len, reverse=True)))
    else:
        values = "[^/]+?" if axis == "C" else r"\d+"
    return f"(?P<{axis}>{values})"


def _unbroken(own: list[str], in_folder: list[str]) -> list[str]:
    """The planes or times that a stack should have. It may be short, but may have no gap."""
    numbered = {int(value): value for value in in_folder if int(value) <= int(own[-1])}
    numbers = sorted(numbered)
    steps = [b - a for a, b in pairwise(numbers)]
    if steps.count(1) > len(steps) // 2 or sorted(steps) == [1, 2]:  # counted, not measured
        numbers = list(range(numbers[0], min(numbers[-1] + 1, numbers[0] + 2 * len(numbers))))
        numbers = sorted({*numbers, *numbered})
    return [numbered.get(number, str(number)) for number in numbers]
