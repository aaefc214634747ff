"""Which group each image belongs to: by subfolder, by a part of its name, or by a sample sheet."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..io.references import ImageRef
from ..storage.faults import cause

SUBFOLDER, NO_GROUPS, NAME_PART = "subfolder", "none", "name:"
GROUP = "group"

Labels = dict[str, str]  # an image's columns in the tables: its group, well, treatment...

_USUAL_COLUMNS = [GROUP, "treatment", "condition", "genotype"]
_WELL_AND_SITE = re.compile(r"(?:^|[_ -])(?P<well>[A-P][0-9]{2})[_ -]?[sf](?P<site>[0-9]+)")
_PLATE_FIELD = re.compile(r"(?P<well>[A-P]/?[0-9]{1,2})/(?P<site>[0-9]+)")


def is_sheet(rule: str) -> bool:
    return rule not in (SUBFOLDER, NO_GROUPS) and not rule.startswith(NAME_PART)


def labels_of(images: Sequence[ImageRef], rule: str, column: str | None = None) -> list[Labels]:
    """Each image's labels. Either all have a `group`, which may be empty, or none has.

    `rule` is "subfolder", "none", "name:2" for the second part of the name, or the path of a
    sample sheet. All of a sheet's columns are taken, and `column` names the one to group by.
    """
    if is_sheet(rule):
        groups = _from_sheet(images, Path(rule), column)
    elif rule.startswith(NAME_PART):
        groups = [{GROUP: _name_part(image, rule)} for image in images]
    else:
        is_split = rule == SUBFOLDER and any(image.folder for image in images)
        groups = [{GROUP: image.folder} if is_split else {} for image in images]
    return [group | _well(image) | group for group, image in zip(groups, images, strict=True)]


def sheet_columns(labels: Sequence[Labels]) -> list[str]:
    """The columns that these labels could be grouped by."""
    return list(dict.fromkeys(name for own in labels for name in own if name != GROUP))


def name_parts(image: ImageRef) -> list[str]:
    return re.split(r"[_ -]+", image.stem)


def _name_part(image: ImageRef, rule: str) -> str:
    number = rule.removeprefix(NAME_PART)
    if not number.isdecimal() or int(number) < 1:
        raise InputError(f"'{rule}' names no part of a file's name. For the first, give name:1.")
    return "".join(name_parts(image)[int(number) - 1 : int(number)])


def _well(image: ImageRef) -> Labels:
    found = _PLATE_FIELD.fullmatch(image.series or "") or _WELL_AND_SITE.search(image.stem)
    return {"well": found["well"].replace("/", ""), "site": found["site"]} if found else {}


def _from_sheet(images: Sequence[ImageRef], path: Path, column: str | None) -> list[Labels]:
    rows, keys = _read_sheet(path), [list(_keys(image)) for image in images]
    known = {key for own in keys for key in own}
    # The column that names the images is the one that tells the most of them apart.
    named = [len(known & set(map(_key, cells))) for cells in zip(*rows, strict=True)]
    if not any(named):
        raise InputError(
            f"{path}: no column names any of the images, such as {images[0].relative_name}. Give "
            "it a header in its first row, a column of file names or wells, and one of groups."
        )
    naming = named.index(max(named))
    above = list(takewhile(lambda row: _key(row[naming]) not in known, rows))
    if not above:
        raise InputError(f"{path}: it has no header. Add a first row such as: image,group")
    wanted = [column.casefold()] if column else _USUAL_COLUMNS
    header = next((row for row in above if {*wanted} & {*map(str.casefold, row)}), above[0])
    others = {name: i for i, name in enumerate(header) if name and i != naming}
    chosen = next((name for want in wanted for name in others if name.casefold() == want), None)
    if not others or (column and not chosen):
        raise InputError(
            f"{path}: it has no column '{column or GROUP}' to group by. Its first row has "
            f"{', '.join(header)}."
        )
    chosen = chosen or next(iter(others))
    by_key: dict[str, Labels] = {}
    for row in rows:
        labels = {GROUP: row[others[chosen]]}
        labels |= {name: row[i] for name, i in others.items() if name.casefold() != GROUP}
        if (key := _key(row[naming])) in known and by_key.setdefault(key, labels) != labels:
            raise InputError(f"{path}: {row[naming]} has two rows that differ. Remove one.")
    return [next((by_key[key] for key in own if key in by_key), {GROUP: ""}) for own in keys]


def _read_sheet(path: Path) -> list[list[str]]:
    """The rows that have two entries or more."""
    import pandas as pd

    try:
        table = pd.read_csv(
            path,
            sep=None,
            engine="python",
            header=None,
            dtype=str,
            keep_default_na=False,
            encoding="utf-8-sig",
        )
    except Exception as error:  # pandas, csv and the codecs each have their own
        raise InputError(
            f"{path}: this sample sheet cannot be read ({cause(error)}). Save it as 'CSV UTF-8', "
            "with the header in the first row."
        ) from error
    cells = ([" ".join(cell.split()) for cell in row] for row in table.fillna("").to_numpy())
    rows = [row for row in cells if sum(map(bool, row)) > 1]
    if len(rows) < 2:
        raise InputError(
            f"{path}: a sample sheet needs a header first, and then rows of two columns or more."
        )
    return rows


def _keys(image: ImageRef) -> Iterator[str]:
    """What a sheet may call an image, the most exact first."""
    in_folder = PurePosixPath(image.folder, image.stem).as_posix()
    names = [image.relative_name, in_folder, image.name, image.stem, image.path.name]
    return filter(None, map(_key, [*names, _well(image).get("well", ""), image.folder]))


def _key(name: str) -> str:
    """Spreadsheets drop leading zeros, so 007 is 7, and the well B02 is B2."""
    plain = " ".join(name.replace("\\", "/").casefold().split())
    return re.sub(r"^([a-p]?)0+(?=[0-9]+$)", r"\1", plain)
